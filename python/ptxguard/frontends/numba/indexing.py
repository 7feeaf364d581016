"""Marks each index that Numba applies to an array, so that it is checked against its axis."""

import re
from collections.abc import Callable
from typing import Any

from llvmlite import ir as llvm
from numba.cuda import cgutils
from numba.cuda.cpython import slicing
from numba.cuda.np import arrayobj

from ptxguard import _hooks
from ptxguard.frontends.jit import index_mark

_WORD, _BYTES = llvm.IntType(64), llvm.IntType(8).as_pointer()
# Numba's IR also goes to libNVVM and to the user, so until it is guarded a mark is a comment.
_NOTE = re.compile(r"; ptxguard index: (.*)\n *(%\S+) = add (i64 .*?), 0")


def mark(text: str) -> str:
    """Turns the notes in the text of a module into marks."""
    text, count = _NOTE.subn(r"\2 = call i64 @__ptxguard_index(\3, \1)", text)
    return text + index_mark.DEFINITION if count else text


def _noted(builder: Any, index: Any, extent: Any, axis: int, data: Any, wraps: bool) -> Any:
    if index.type != _WORD or not hasattr(builder.module, "ptxguard_lower"):
        return index
    array = builder.bitcast(data, _BYTES).get_reference()
    builder.comment(
        f"ptxguard index: i64 {extent.get_reference()}, i32 {axis}, i8* {array}, i32 {int(wraps)}"
    )
    return builder.add(index, _WORD(0))


def _note_integer_index(
    stock: Callable[..., Any], context: Any, builder: Any, kind: Any, *rest: Any
) -> Any:
    """The start of a slice reaches the address in the same way, but may equal its extent."""
    index = stock(context, builder, kind, *rest)
    index.ptxguard_wraps = kind.signed
    return index


def _element_pointer(
    stock: Callable[..., Any],
    context: Any,
    builder: Any,
    data: Any,
    shape: Any,
    strides: Any,
    layout: str,
    inds: Any,
    wraparound: bool = False,
    boundscheck: bool = False,
) -> Any:
    indices = list(inds)
    if wraparound:
        indices = [slicing.fix_index(builder, *each) for each in zip(indices, shape, strict=False)]
    for axis, (index, extent) in enumerate(zip(indices, shape, strict=False)):
        if (wraps := wraparound or getattr(index, "ptxguard_wraps", None)) is not None:
            indices[axis] = _noted(builder, index, extent, axis, data, wraps)
    return stock(context, builder, data, shape, strides, layout, indices, False, boundscheck)


def _flat_iterator(stock: Callable[..., Any], kind: Any) -> Any:
    """Past the end of an array that is not contiguous, `flat` would start again."""

    def access(
        method: Any, flat: Any, context: Any, builder: Any, of: Any, array: Any, at: Any, *rest: Any
    ) -> Any:
        at = _noted(builder, at, array.nitems, 0, array.data, False)
        return method(flat, context, builder, of, array, at, *rest)

    made = stock(kind)
    made.getitem = _hooks.hooked(made.getitem, access)
    made.setitem = _hooks.hooked(made.setitem, access)
    return made


def attach() -> None:
    _hooks.wrap(arrayobj, "fix_integer_index", _note_integer_index)
    _hooks.wrap(cgutils, "get_item_pointer2", _element_pointer)
    _hooks.wrap(arrayobj, "make_array_flat_cls", _flat_iterator)
