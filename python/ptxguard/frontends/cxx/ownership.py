"""Tells the user's kernels from those that CuPy and PyCUDA make for their own functions."""

import re
import sys
from collections.abc import Iterator
from types import FrameType

from ptxguard import _sources
from ptxguard._places import package_of

# These only pass on what the user gave them.
_CUPY_RELAYS = ("cupyx.profiler", "cupy._functional.vectorize", "cupy._core._gufuncs")
# cupyx.scipy.ndimage pastes the user's kernel into these: how a name starts, and part of a text.
_GENERIC_FILTER, GENERIC_FILTER_1D = "cupyx_scipy_ndimage_generic_", "namespace raw_kernel {"
_PYCUDA_GENERATORS = ("pycuda.elementwise", "pycuda.reduction", "pycuda.scan")


def _frames() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe()
    while frame:
        if package_of(frame) not in ("ptxguard", "pytools"):
            yield frame
        frame = frame.f_back


def _module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def _is_called_by_cupy() -> bool:
    """CuPy's compiled code has no frames, so this sees only its Python."""
    callers = (each for each in _frames() if not _module_of(each).startswith(_CUPY_RELAYS))
    return next(map(package_of, callers), None) in ("cupy", "cupyx")


def is_cupys_module(code: str | None) -> bool:
    return _is_called_by_cupy() and GENERIC_FILTER_1D not in (code or "")


def is_cupys_kernel(name: str) -> bool:
    """CuPy's compiled code gives its kernels a prefix, which the user is free to take too."""
    if _is_called_by_cupy():
        return not name.startswith(_GENERIC_FILTER)
    if name == "cupy_vectorize" or not name.startswith(("cupy_", "cupyx_", "_")):
        return False
    name = re.escape(re.sub(r"_pass[12]$", "", name))
    return not _sources.is_in_program(rf"""["']{name}["']|\bdef {name}\(""")


def pycuda_frames() -> list[FrameType]:
    """Those between this call and the user's, innermost first."""
    found = []
    for frame in _frames():
        if package_of(frame) != "pycuda":
            break
        found.append(frame)
    return found


def is_pycudas_kernel(frames: list[FrameType]) -> bool:
    return any(_module_of(frame) not in _PYCUDA_GENERATORS for frame in frames)
