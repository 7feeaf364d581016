"""Tells the barrier check how the strides of a contiguous argument follow from its shape.

Numba indexes such an array by its shape, and a view of it by its strides. Only with the relation
between them does an element have one address either way. The generated code does not change.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from numba.cuda import types


def _products(context: Any, kinds: Sequence[Any]) -> Iterator[str]:
    """For each parameter, nothing, or a constant and how far before it the other factors are."""
    for kind in kinds:
        if isinstance(kind, types.BaseTuple):
            yield from _products(context, list(kind))
            continue
        count = len(context.get_arg_packer([kind]).argument_types)
        rank = kind.ndim if isinstance(kind, types.Array) and kind.layout in "CF" else 0
        # The parameters of an array end with its shape and its strides.
        yield from [""] * (count - rank)
        for axis in range(rank):
            itemsize = context.get_abi_sizeof(context.get_data_type(kind.dtype))
            inner = range(axis + 1, rank) if kind.layout == "C" else range(axis)
            yield ",".join(map(str, (itemsize, *(rank + axis - each for each in inner))))


def note(context: Any, function: Any, kinds: Sequence[Any]) -> None:
    function.module.ptxguard_strides = function.name, list(_products(context, kinds))


def state(module: Any, text: str) -> str:
    """The text of a module, with an attribute on each stride that was noted for it."""
    name, products = getattr(module, "ptxguard_strides", ("", []))

    def mark(header: re.Match[str]) -> str:
        # A device function has a further parameter in front, for its result.
        parts = re.split(r'(?=%"[^"]*"[,)])', header[0])
        for at, product in zip(reversed(range(1, len(parts))), reversed(products), strict=False):
            if product:
                parts[at] = f'"ptxguard-product"="{product}" {parts[at]}'
        return "".join(parts)

    return re.sub(rf'(?m)^define [^@]*@"{re.escape(name)}"\(.*$', mark, text)
