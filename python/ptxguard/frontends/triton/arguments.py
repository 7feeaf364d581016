"""Turns the arguments of a Triton kernel into the values of its parameters."""

import inspect
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from triton.backends.nvidia import driver

# A type such as "*fp16", or a tuple of those.
Kind = str | tuple["Kind", ...]

_FORMATS = {
    "constexpr": "-",
    **{"i1": "b", "i8": "b", "i16": "h", "i32": "i", "i64": "q"},
    **{"u1": "B", "u8": "B", "u16": "H", "u32": "I", "u64": "Q"},
    **{"fp16": "e", "bf16": "E", "fp32": "f", "f32": "f", "fp64": "d"},
}
_TENSOR_MAP_BYTES = 128
# Later releases pass a further argument, which they do not use.
_UNUSED = [None] * (len(inspect.signature(driver.make_tensordesc_arg).parameters) - 2)


def is_plain(kind: Kind) -> bool:
    """Whether such an argument is passed as it is."""
    return isinstance(kind, str) and (kind[0] == "*" or kind in _FORMATS)


def format_of(kind: Kind, pointer: str) -> str:
    return pointer if kind[0] == "*" else _FORMATS[str(kind)]


def _address_of(tensor_map: Any) -> int:
    """The object ends in a CUtensorMap."""
    return id(tensor_map) + int(type(tensor_map).__basicsize__) - _TENSOR_MAP_BYTES


class Flattened:
    """The values behind tuples and tensor descriptors. It keeps the tensor maps alive."""

    def __init__(
        self, kinds: Sequence[Kind], arguments: Sequence[Any], descriptors: Any, pointer: str
    ) -> None:
        self.formats = ""
        self.values: list[Any] = []
        self._tensor_maps: list[Any] = []
        self._descriptors: Iterator[Any] = iter(descriptors or itertools.repeat(None))
        self._pointer = pointer
        self._add(tuple(kinds), arguments)

    def _add(self, kind: Kind, argument: Any) -> None:
        if isinstance(kind, tuple):
            for each in zip(kind, argument, strict=True):
                self._add(*each)
        elif kind.startswith("tensordesc"):
            self._add_descriptor(argument)
        elif kind == "nvTmaDesc":
            self.formats += "T"
            self.values.append(_address_of(argument))
        else:
            self.formats += format_of(kind, self._pointer)
            self.values.append(argument)

    def _add_descriptor(self, descriptor: Any) -> None:
        layout, rank = next(self._descriptors), len(descriptor.shape)
        first, *rest = driver.make_tensordesc_arg(descriptor, layout, *_UNUSED)
        if layout:
            self._tensor_maps.append(first)
            self.formats += "T"
        else:
            # Without the hardware for it, a descriptor is a pointer, a layout and some flags.
            self.formats += "S" + "q" * 2 * rank + "b" * (len(rest) - 4 * rank)
        self.formats += "i" * rank + "q" * rank
        self.values += [_address_of(first) if layout else first, *rest]
