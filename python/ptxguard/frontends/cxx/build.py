"""Compiles CUDA C++ to a guarded cubin with ptxguard-nvcc, which runs clang and the plugin."""

import re
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from ptxguard import _findings, _library, _sources
from ptxguard._compiler import CompileError, Diagnostic
from ptxguard._errors import UnguardableError
from ptxguard.frontends.cxx import cache

_DIAGNOSTIC = re.compile(
    r"^(?:(.*?):(\d+):\d+: |[^:\n]*: )?(?:fatal )?(error|warning|note): "
    r"(.*?)(?: \[ptxguard-([\w-]+)\])?$",
    re.MULTILINE,
)
_PROBE = "__ptxguard_kernel_"


def _parse(log: str) -> list[Diagnostic]:
    found: list[Diagnostic] = []
    for file, line, severity, message, name in _DIAGNOSTIC.findall(log):
        each = Diagnostic(severity, name, message, *_sources.locate(file, int(line or 0)))
        (found[-1].notes if severity == "note" and found else found).append(each)
    return found


def _run(source: _sources.Source, main: str, flags: Sequence[str]) -> tuple[bytes, str]:
    """The output and the log. `main` is the file that includes the source."""
    try:
        with tempfile.TemporaryDirectory(prefix="ptxguard-") as scratch:
            unit, output = Path(scratch, "module.cu"), Path(scratch, "output")
            unit.write_text(main, encoding="utf-8")
            Path(scratch, source.name).write_text(source.text, encoding="utf-8")
            # The names of parameters make it into the reports.
            own = ["-I.", "-Xcompiler=-fno-discard-value-names", "-o", str(output), str(unit)]
            done = subprocess.run(
                [str(_library.root() / "bin" / "ptxguard-nvcc"), *flags, *own],
                capture_output=True,
                text=True,
                errors="replace",
            )
            if not done.returncode and output.exists():
                return output.read_bytes(), done.stderr
    except OSError as problem:
        raise UnguardableError(problem) from None
    errors = [each for each in _parse(done.stderr) if each.severity == "error"]
    if errors and (problem_found := CompileError(errors)).is_finding:
        raise problem_found
    if "error while loading shared libraries" in done.stderr:
        raise UnguardableError("it is not in the cache, and compiling it needs clang")
    raise UnguardableError(
        errors[0] if errors else done.stderr.strip() or "ptxguard-nvcc gave no cubin"
    )


def _compile(
    source: _sources.Source, main: str, flags: Sequence[str], expressions: Sequence[str]
) -> cache.Entry:
    def naming_kernels(attribute: str) -> str:
        """Taking a kernel's address instantiates it; on the device, the PTX then has its symbol."""
        return main + "".join(
            f"\n{attribute} void *{_PROBE}{at} = (void *)({expression});"
            for at, expression in enumerate(expressions)
        )

    cubin, log = _run(source, naming_kernels(""), ["-cubin", *flags])
    symbols = {}
    if expressions:
        plain = [f"--ptxguard-{name}=off" for name in ("barriers", "bounds", "locals")]
        ptx = _run(source, naming_kernels("__device__"), ["-ptx", *flags, *plain])[0].decode()
        for at, symbol in re.findall(rf"{_PROBE}(\d+) = (?:generic\()?([\w$]+)", ptx):
            symbols[expressions[int(at)]] = symbol
    return cache.Entry(cubin, log, symbols)


def build(
    source: _sources.Source,
    flags: Sequence[str],
    settings: Sequence[str],
    *,
    is_extern_c: bool = False,
    expressions: Sequence[str] = (),
) -> cache.Entry:
    """`flags` are nvcc's. `expressions` name kernels in C++. Warns of what the passes found."""
    if any(re.fullmatch(r"-dc|--device-c|(-rdc|--relocatable-device-code)=true", f) for f in flags):
        raise UnguardableError("it is relocatable device code")
    main = f'#include "{source.name}"\n'
    if is_extern_c:
        main = f'extern "C" {{\n{main}}}\n'
    flags = [*flags, *(f"--ptxguard-{setting}" for setting in settings)]
    key = cache.key_of(source.text, flags, main, expressions)
    entry = cache.load(key) if key else None
    if entry is None:
        entry = _compile(source, main, flags, expressions)
        if key:
            cache.store(key, entry)
    _findings.warn_of((each for each in _parse(entry.log) if each.name), source.origin)
    return entry
