"""Marks each index into a CArray of generated code with its axis, for the option inner-bounds."""

import re

_OPEN, _CLOSE = "/*ptxguard axes(*/", "/*ptxguard axes)*/"
# A `raw` argument of several dimensions. CuPy gives the others a name that starts with _raw_.
_RAW = re.compile(r"CArray<[^,()]+, (?:[2-9]|\d\d)(?:, \d+)+>(?= (?!_raw_)\w+[,)])")
_KERNEL = re.compile(r'extern "C" __global__ void \w+\(.*, CIndexer<.*')


def checked(array: str) -> str:
    """For an array that is about to be subscripted. To CuPy's own compiler, it is unchanged."""
    return f"{_OPEN}{array}{_CLOSE}"


def mark(source: str) -> str:
    marked = source.replace(_OPEN, "__ptxguard::subscripted(").replace(_CLOSE, ")")
    marked = _KERNEL.sub(lambda head: _RAW.sub(r"__ptxguard::Raw<\g<0>>", head[0]), marked)
    if marked == source:
        return source
    # CuPy puts its headers first.
    start = re.split(r"(?m)^(?!#include)", marked, maxsplit=1)[0]
    return f"{start}#include <ptxguard_cupy_axes.h>\n{marked.removeprefix(start)}"
