"""Compiles a unit to a guarded cubin with ptxguard-nvcc, which runs clang and the plugin."""

import os
import re
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from ptxguard import _library, _sources
from ptxguard._compiler import DEFAULTS, CompileError, Diagnostic
from ptxguard._errors import UnguardableError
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


class _HostCallError(UnguardableError):
    pass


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
    kind = _HostCallError if "__host__ function" in log else UnguardableError
    return kind(errors[0] if errors else log.strip() or "ptxguard-nvcc gave no cubin")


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


def _run(unit: Unit, main: str, flags: Sequence[str]) -> tuple[bytes, str]:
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
            flags = _with_own_flags([*unit.flags, *flags, f"-I{scratch}/inlining"])
            done = subprocess.run(
                [program, *flags, "-o", output, file],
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


def _compile(unit: Unit) -> Entry:
    def naming_kernels(attribute: str) -> str:
        """Taking a kernel's address instantiates it; on the device, the PTX then has its symbol."""
        return unit.main + "".join(
            f"\n{attribute} void *{_PROBE}{at} = (void *)({expression});"
            for at, expression in enumerate(unit.expressions)
        )

    cubin, log = _run(unit, naming_kernels(""), ["-cubin"])
    symbols = {}
    if unit.expressions:
        plain = [f"--ptxguard-{name}=off" for name in ("barriers", "bounds", "locals")]
        ptx = _run(unit, naming_kernels("__device__"), ["-ptx", *plain])[0].decode()
        for at, symbol in re.findall(rf"{_PROBE}(\d+) = (?:generic\()?([\w$]+)", ptx):
            symbols[unit.expressions[int(at)]] = symbol
    return Entry(cubin, log, symbols)


def compile_unit(unit: Unit) -> Entry:
    try:
        return _compile(unit)
    except _HostCallError:
        if not unit.is_for_nvrtc:
            raise
    # As CuPy runs NVRTC, a function with no execution space is for the device. That is a last
    # resort here, since it also changes the functions of the system's headers.
    pragma = "#pragma clang force_cuda_host_device"
    return _compile(unit._replace(main=f"{pragma} begin\n{unit.main}{pragma} end\n"))
