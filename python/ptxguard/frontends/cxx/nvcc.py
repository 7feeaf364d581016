"""Compiles a unit to a guarded cubin with ptxguard-nvcc, which runs clang and the plugin."""

import json
import os
import re
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from ptxguard import _library, _sources
from ptxguard._compiler import DEFAULTS, CompileError, Diagnostic
from ptxguard._errors import UnguardableError
from ptxguard.frontends.cxx import nvrtc
from ptxguard.frontends.cxx.cache import Entry
from ptxguard.frontends.cxx.unit import Unit

# What ptxguard-nvcc would add to the flags. A unit has them already.
FLAG_VARIABLES = ("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS")

_DIAGNOSTIC = re.compile(
    r"^(?:(.*?):(\d+):\d+: |[^:\n]*: )?(?:fatal )?(error|warning|note): "
    r"(.*?)(?: \[ptxguard-([\w-]+)\])?$",
    re.MULTILINE,
)
_NO_TOOLS = re.compile(r"error while loading shared libraries|found no clang|PTXGUARD_CLANG is")
_NO_TOOLKIT = re.compile(r"found no CUDA toolkit|which is not a CUDA toolkit")
_LIBRARY_PATHS = "--ptxguard-library-paths="
_HEADER_FOLDERS = ("cupy/_core/include", "pycuda/cuda")
# A fault has the user's line only where the function is inlined, and these have large ones.
_INLINED_HEADERS = ("cupy/complex.cuh", "cupy/atomics.cuh", "pycuda-complex.hpp")
_INLINING = """#pragma clang attribute push(__attribute__((always_inline)), apply_to = function)
#include_next <{}>
#pragma clang attribute pop
"""
_PROBE = "__ptxguard_kernel_"


class MissingToolError(UnguardableError):
    """This machine can compile no unit."""


class RefusalError(UnguardableError):
    """clang, or ptxguard-nvcc, does not take this unit."""

    def __init__(self, log: str) -> None:
        first = next((each for each in parse(log) if each.severity == "error"), log)
        # A front end's compiler would refuse the -Xcompiler that ptxguard-nvcc advises.
        super().__init__(re.sub(r";[^;\n]*-Xcompiler.*", "", f"compiling it failed: {first}"))
        self.log = log


def parse(log: str) -> list[Diagnostic]:
    found: list[Diagnostic] = []
    for file, line, severity, message, name in _DIAGNOSTIC.findall(log):
        each = Diagnostic(severity, name, message, *_sources.locate(file, int(line or 0)))
        (found[-1].notes if severity == "note" and found else found).append(each)
    return found


def _failure(log: str) -> Exception:
    errors = [each for each in parse(log) if each.severity == "error"]
    if errors and (finding := CompileError(errors)).is_finding:
        return finding
    if _NO_TOOLS.search(log):
        return MissingToolError("it is not in the cache, and compiling it needs clang")
    if _NO_TOOLKIT.search(log):
        return MissingToolError("it is not in the cache, and compiling it needs a CUDA toolkit")
    if errors:
        return RefusalError(log)
    return UnguardableError(log.strip() or "ptxguard-nvcc gave no cubin")


def _with_own_flags(flags: Sequence[str]) -> list[str]:
    """These belong to the build and not to the key, so that other builds find the entry."""
    paths = [each.removeprefix(_LIBRARY_PATHS) for each in flags if each.startswith(_LIBRARY_PATHS)]
    return [
        *(f"--ptxguard-{setting}" for setting in DEFAULTS),
        *(flag for flag in flags if not flag.startswith(_LIBRARY_PATHS)),
        _LIBRARY_PATHS + ":".join([*paths[-1:], *_HEADER_FOLDERS]),
        "-I.",
        # The names of parameters make it into the reports.
        "-Xcompiler=-fno-discard-value-names",
    ]


def _overlay(headers: Mapping[Path, str], scratch: str) -> list[str]:
    """The flags that have clang read these texts in place of the files."""
    roots = []
    for at, (path, text) in enumerate(headers.items()):
        (copy := Path(scratch, f"header-{at}")).write_text(text, encoding="latin-1")
        roots.append({"type": "file", "name": str(path), "external-contents": str(copy)})
    overlay = {"version": 0, "use-external-names": False, "roots": roots}
    file = Path(scratch, "overlay.json")
    file.write_text(json.dumps(overlay, ensure_ascii=False), encoding="utf-8")
    return [f'-Xcompiler="-ivfsoverlay{file}"'] if roots else []


def _run(
    unit: Unit, main: str, flags: Sequence[str], headers: Mapping[Path, str]
) -> tuple[bytes, str]:
    """The output and the log."""
    program = (_library.root() / "bin" / "ptxguard-nvcc").absolute()
    if not program.exists():
        raise MissingToolError(f"it is not in the cache, and compiling it needs {program}")
    try:
        with tempfile.TemporaryDirectory(prefix="ptxguard-") as scratch:
            file, output = Path(scratch, "module.cu"), Path(scratch, "output")
            file.write_text(main, encoding="utf-8")
            Path(scratch, unit.name).write_text(unit.text, encoding="utf-8")
            Path(scratch, "inlining", "cupy").mkdir(parents=True)
            for header in _INLINED_HEADERS:
                Path(scratch, "inlining", header).write_text(_INLINING.format(header))
            flags = [*unit.flags, *flags, *_overlay(headers, scratch), f"-I{scratch}/inlining"]
            done = subprocess.run(
                [program, *_with_own_flags(flags), "-o", output, file],
                cwd=unit.folder,
                env={name: os.environ[name] for name in os.environ if name not in FLAG_VARIABLES},
                capture_output=True,
                text=True,
                errors="replace",
            )
            if not done.returncode and output.exists():
                return output.read_bytes(), done.stderr
    except OSError as problem:
        raise UnguardableError(problem) from None
    raise _failure(done.stderr)


def _compile(unit: Unit, headers: Mapping[Path, str]) -> Entry:
    def naming_kernels(attribute: str) -> str:
        """Taking a kernel's address instantiates it; on the device, the PTX then has its symbol."""
        return unit.main + "".join(
            f"\n{attribute} void *{_PROBE}{at} = (void *)({expression});"
            for at, expression in enumerate(unit.expressions)
        )

    cubin, log = _run(unit, naming_kernels(""), ["-cubin"], headers)
    symbols = {}
    if unit.expressions:
        plain = [f"--ptxguard-{name}=off" for name in ("barriers", "bounds", "locals")]
        ptx = _run(unit, naming_kernels("__device__"), ["-ptx", *plain], headers)[0].decode()
        for at, symbol in re.findall(rf"{_PROBE}(\d+) = (?:generic\()?([\w$]+)", ptx):
            symbols[unit.expressions[int(at)]] = symbol
    return Entry(cubin, log, symbols)


def _compile_as_nvrtc(unit: Unit) -> Entry:
    own = nvrtc.own_headers(unit.headers() or {})
    view = nvrtc.View([unit.text, *own.values()], unit.flags)
    headers = {path: new for path, text in own.items() if (new := view.rename(text)) != text}
    text, main = view.rename(unit.text), unit.main
    while True:
        try:
            attempt = unit._replace(text=text, main=view.prologue() + main, flags=view.flags())
            return _compile(attempt, headers)
        except RefusalError as refusal:
            if view.hide_clashes(refusal.log):
                continue
            if "__host__ function" not in refusal.log or main != unit.main:
                raise
        # As CuPy runs NVRTC, a function with no execution space is for the device. That is a last
        # resort here, since it also changes the functions of the system's headers.
        pragma = "#pragma clang force_cuda_host_device"
        main = f"{pragma} begin\n{main}{pragma} end\n"


def compile_unit(unit: Unit) -> Entry:
    return _compile_as_nvrtc(unit) if unit.is_for_nvrtc else _compile(unit, {})
