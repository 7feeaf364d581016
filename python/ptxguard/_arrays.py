"""Describes arrays to the C library."""

import ctypes
import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

from ptxguard._library import ARRAY


class Layout(NamedTuple):
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    itemsize: int

    @classmethod
    def contiguous(cls, shape: Sequence[int], itemsize: int, order: str = "C") -> "Layout":
        direction = -1 if order == "C" else 1
        strides, step = [], itemsize
        for extent in shape[::direction]:
            strides.append(step)
            step *= extent
        return cls(tuple(shape), tuple(strides[::direction]), itemsize)


@functools.lru_cache(maxsize=1024)
def _numbers_of(layout: Layout) -> Any:
    return (ctypes.c_int64 * (2 * len(layout.shape)))(*layout.shape, *layout.strides)


class Argument(NamedTuple):
    """An array whose first element a kernel parameter points to."""

    parameter: int
    pointer: int
    layout: Layout


class Descriptor(NamedTuple):
    """The parameters, of 8 bytes each, by which a kernel is given an array."""

    pointer: int
    rank: int
    shape: int  # The first of the extents, which the strides follow.
    itemsize: int = 0  # In bytes, unless it is the parameter `itemsize_at`.
    itemsize_at: int = -1
    offset: int = -1  # That of the first element from the pointer, if there is one.
    unit: int = 1  # How many bytes an offset or a stride of 1 is.


def pack(arrays: Sequence[Argument]) -> tuple[bytes, list[Any]]:
    """An array of ptxguard_array, and what must stay alive while that is used."""
    packed, owners = b"", []
    for parameter, pointer, layout in arrays:
        owners.append(_numbers_of(layout))
        rank, shape = len(layout.shape), ctypes.addressof(owners[-1])
        packed += ARRAY.pack(
            ARRAY.size, 0, parameter, 0, 0, rank, pointer, layout.itemsize, shape, shape + 8 * rank
        )
    return packed, owners


def from_interface(parameter: int, interface: dict[str, Any]) -> Argument:
    """Reads a `__cuda_array_interface__` or an `__array_interface__`."""
    import numpy

    shape, strides = tuple(interface["shape"]), interface.get("strides")
    itemsize = numpy.dtype(interface["typestr"]).itemsize
    layout = (
        Layout(shape, tuple(strides), itemsize) if strides else Layout.contiguous(shape, itemsize)
    )
    return Argument(parameter, interface["data"][0] or 0, layout)
