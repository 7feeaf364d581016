"""The folder in which an extension is built with checks, apart from its stock objects."""

import hashlib
import os
import shlex
import subprocess
from pathlib import Path

from ptxguard import _findings, _library
from ptxguard._compiler import DEFAULTS, CompileError, Diagnostic
from ptxguard._errors import UnguardableError
from ptxguard._places import caller
from ptxguard.frontends.cxx import nvcc

# PyTorch drops what a successful build prints, and ninja does not repeat it. So this keeps it.
_SCRIPT = """#!/bin/sh
for each do
  [ "$previous" = -o ] && log=$each.ptxguard-log
  previous=$each
done
{command} "$@" 2>"$log"
status=$?
cat "$log" >&2
exit $status
"""
# Reports get the names of parameters, and paths that do not start from the build's folder.
_FOR_REPORTS = ("-Xcompiler=-fno-discard-value-names", "-Xcompiler=-fdebug-compilation-dir=/")


def _stand_in_for(stock: str) -> list[str]:
    """`stock` is the command that PyTorch would run."""
    program = (_library.root() / "bin" / "ptxguard-nvcc").absolute()
    words = shlex.split(stock)
    names = [Path(each).name for each in words]
    if program.name in names:
        return words
    if names not in (["nvcc"], ["ccache", "nvcc"], ["sccache", "nvcc"]):
        raise UnguardableError(f"PYTORCH_NVCC is '{stock}', which ptxguard cannot stand in for")
    return [str(program), *words]


def _check_that_it_runs(command: list[str]) -> None:
    """A build would take long to find out, since it compiles the host's sources first."""
    done = subprocess.run([*command, "--version"], capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise UnguardableError(f"ptxguard-nvcc cannot run here ({done.stderr.strip()})")


class BuildFolder:
    """There is one for each build of ptxguard and each choice of options."""

    def __init__(self, parent: str, settings: tuple[str, ...]) -> None:
        key = hashlib.sha256(f"{_library.build_id()}{settings}".encode()).hexdigest()
        self.path = Path(parent, f"ptxguard-{key[:12]}").absolute()
        self.compiler = self.path / "nvcc"
        self._settings = settings

    def prepare(self, stock_compiler: str, own_headers: str) -> None:
        """Writes `compiler`. A fault in `own_headers` is placed at the user's call."""
        command = _stand_in_for(stock_compiler)
        given = dict(each.split("=", 1) for each in (*DEFAULTS, *self._settings))
        given["library-paths"] = ":".join(filter(None, [given.get("library-paths"), own_headers]))
        flags = [f"--ptxguard-{name}={value}" for name, value in given.items()]
        try:
            _check_that_it_runs(command)
            self.path.mkdir(parents=True, exist_ok=True)
            # Another process may be running the script.
            draft = self.compiler.with_suffix(f".{os.urandom(8).hex()}")
            draft.write_bytes(
                os.fsencode(_SCRIPT.format(command=shlex.join([*command, *flags, *_FOR_REPORTS])))
            )
            draft.chmod(0o755)
            draft.replace(self.compiler)
        except OSError as problem:
            raise UnguardableError(problem) from None

    def _diagnostics_of(self, sources: list[str]) -> list[Diagnostic]:
        """The folder may have the logs of other extensions, and of sources that are gone."""
        stems = {Path(each).name.partition(".")[0] for each in sources}
        logs = sorted(self.path.glob("**/*.ptxguard-log"))
        found = [
            each
            for log in logs
            if log.name.partition(".")[0] in stems
            for each in nvcc.parse(log.read_text(errors="replace"))
        ]
        # Each architecture has the same to say.
        return list({str(each): each for each in found}.values())

    def warn_of_findings(self, sources: list[str]) -> None:
        _findings.warn_of((each for each in self._diagnostics_of(sources) if each.name), caller())

    def explain(self, failure: Exception, sources: list[str]) -> Exception:
        """A CompileError if the options have made errors of findings, else an UnguardableError."""
        errors = [each for each in self._diagnostics_of(sources) if each.severity == "error"]
        if errors and (finding := CompileError(errors)).is_finding:
            return finding
        reason = errors[0] if errors else str(failure).strip().partition("\n")[0]
        return UnguardableError(f"building it with ptxguard-nvcc failed: {reason}")
