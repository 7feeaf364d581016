"""Places in the user's Python source."""

import sys
from collections.abc import Iterator
from types import FrameType
from typing import NamedTuple

_MACHINERY = {
    *("ptxguard", "importlib", "contextlib"),
    *("numba", "numba_cuda", "numba_cuda_mlir", "cupy", "cupyx", "pycuda", "triton", "cuda"),
    *("torch", "setuptools", "distutils"),
}


class Place(NamedTuple):
    file: str
    line: int


def package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def is_machinery(frame: FrameType) -> bool:
    # Such as the launchers and graphs that torch.compile passes to exec().
    is_generated = "__name__" not in frame.f_globals and frame.f_code.co_filename.startswith("<")
    return is_generated or package_of(frame) in _MACHINERY


def callers() -> Iterator[Place]:
    """The calls that led here, innermost first, without those in ptxguard and the front ends."""
    frame: FrameType | None = sys._getframe()
    while frame:
        if not is_machinery(frame):
            yield Place(frame.f_code.co_filename, frame.f_lineno)
        frame = frame.f_back


def caller() -> Place:
    return next(callers(), Place("<unknown>", 0))
