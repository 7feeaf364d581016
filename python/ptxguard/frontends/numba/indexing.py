"""Marks each index that Numba applies to an array, so that it is checked against its axis."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir as llvm
from numba.cuda import cgutils
from numba.cuda.cpython import slicing
from numba.cuda.np import arrayobj

from ptxguard import _hooks

_MARK = "__ptxguard_index"
_WORD, _HALF, _BYTES = llvm.IntType(64), llvm.IntType(32), llvm.IntType(8).as_pointer()


def _mark_in(module: Any) -> Any:
    """It returns its index, so the module stays fit for libNVVM."""
    if _MARK not in module.globals:
        signature = llvm.FunctionType(_WORD, [_WORD, _WORD, _HALF, _BYTES, _HALF])
        function = llvm.Function(module, signature, _MARK)
        function.linkage = "linkonce_odr"
        function.attributes.add("alwaysinline")
        llvm.IRBuilder(function.append_basic_block()).ret(function.args[0])
    return module.globals[_MARK]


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
    if not hasattr(builder.module, "ptxguard_lower"):
        return stock(context, builder, data, shape, strides, layout, inds, wraparound, boundscheck)
    indices = list(inds)
    if wraparound:
        indices = [slicing.fix_index(builder, *each) for each in zip(indices, shape, strict=False)]
    array = builder.bitcast(data, _BYTES)
    for axis, (index, extent) in enumerate(zip(indices, shape, strict=False)):
        wraps = wraparound or getattr(index, "ptxguard_wraps", None)
        if wraps is not None and index.type == _WORD:
            arguments = [index, extent, _HALF(axis), array, _HALF(int(wraps))]
            indices[axis] = builder.call(_mark_in(builder.module), arguments)
    return stock(context, builder, data, shape, strides, layout, indices, False, boundscheck)


def attach() -> None:
    _hooks.wrap(arrayobj, "fix_integer_index", _note_integer_index)
    _hooks.wrap(cgutils, "get_item_pointer2", _element_pointer)
