"""Marks each index that numba-cuda-mlir applies to an array, to be checked against its axis.

In MLIR a mark is a comment of PTX that passes the index on, so the stock way can still compile it.
"""

import re
import threading
from typing import Any

from numba_cuda_mlir._mlir import ir
from numba_cuda_mlir._mlir.dialects import arith, llvm, memref

from ptxguard import _settings
from ptxguard._hooks import Function
from ptxguard.frontends.jit import index_mark

_COMMENT = "// ptxguard-index"


def _pointer_of(array: Any) -> Any:
    """Its view's offset is left out, since that of an argument is not known to be zero."""
    kind = ir.MemRefType(array.type)
    if kind.memory_space is not None:
        generic = ir.MemRefType.get(kind.shape, kind.element_type, kind.layout)
        array = memref.memory_space_cast(generic, array)
    numbers = f"array<{kind.rank} x i64>"
    fields = ir.Type.parse(f"!llvm.struct<(ptr, ptr, i64, {numbers}, {numbers})>")
    cast = ir.Operation.create("builtin.unrealized_conversion_cast", [fields], [array])
    return llvm.extractvalue(llvm.PointerType.get(), cast.result, [1])


class _Subscript(threading.local):
    """The marked indices of the statement that is being lowered."""

    indices: tuple[Any, ...] | None = None  # None where nothing is to be marked.


_subscript = _Subscript()


def lower_statement(stock: Function, lower: Any, statement: Any) -> Any:
    # A mark would keep libNVVM from turning a local array of cuda.compile's into registers.
    is_wanted = _settings.current is not None and not lower.targetoptions.get("_compile_output")
    outer, _subscript.indices = _subscript.indices, () if is_wanted else None
    try:
        return stock(lower, statement)
    finally:
        _subscript.indices = outer


def _gather_before(mark: Any) -> None:
    """A report has the whole subscript only if all of its indices precede its first mark."""
    for index in _subscript.indices or ():
        if not list(index.uses) and index.owner.operation.block == mark.operation.block:
            index.owner.operands[0].owner.operation.move_before(mark.operation)
            index.owner.operation.move_before(mark.operation)


def normalize_index(stock: Function, array: Any, written: Any, axis: int, kind: Any = None) -> Any:
    index = stock(array, written, axis, kind)
    if _subscript.indices is None:
        return index
    word = ir.IntegerType.get_signless(64)
    extent = memref.dim(array, arith.constant(index.type, axis))
    operands = [arith.index_cast(word, index), arith.index_cast(word, extent), _pointer_of(array)]
    comment = f"{_COMMENT} {axis} {int(getattr(kind, 'signed', True))}"
    mark = llvm.inline_asm(word, operands, comment, "=l,0,l,l")
    marked = arith.index_cast(index.type, mark)
    _gather_before(mark.owner)
    _subscript.indices += (marked,)
    return marked


def to_calls(text: str) -> str:
    """Turns the comments in some IR into the marks that the passes know."""
    text, count = re.subn(
        rf'asm "{_COMMENT} (\d+) (\d)", "=l,0,l,l"\((i64 [^,]*, i64 [^,]*), (.*)\)(?=, !dbg)',
        r"@__ptxguard_index(\3, i32 \1, \4, i32 \2)",
        text,
    )
    return text + index_mark.DEFINITION if count else text
