"""Records what numba-cuda-mlir leaves out of its MLIR: lines, and the names of arrays."""

import itertools
import re
from typing import Any

from numba_cuda_mlir._mlir import ir
from numba_cuda_mlir._mlir.dialects import llvm
from numba_cuda_mlir.array_storage import ArrayStorageLayout
from numba_cuda_mlir.numba_cuda import types

from ptxguard import _arrays, _settings, _symbols
from ptxguard._arrays import Layout
from ptxguard._hooks import Function
from ptxguard._places import Place
from ptxguard.frontends.jit import captured
from ptxguard.frontends.jit.ir_text import THROWS

# What precedes the attributes of a device array in a comment of PTX, which MLIR passes on.
BUFFER_MARK = "// ptxguard "
# The key of a function's place in its metadata, if it was lowered with lines.
DEFINITION = "ptxguard_definition"

# A device function reaches its callers as text, so these are kept by what that text holds.
functions: dict[Place, str] = {}
symbols: dict[str, str] = {}
sources: dict[str, str] = {}

_serials = itertools.count()


def _statement(lower: Any) -> Any:
    return vars(lower).get("ptxguard_statement")


def _variable_of(statement: Any) -> str:
    name: str = getattr(getattr(statement, "target", None), "name", "$").partition(".")[0]
    return "<unnamed>" if name.startswith("$") else name


def lower_statement(stock: Function, lower: Any, statement: Any) -> Any:
    if _settings.current is None:
        return stock(lower, statement)
    place = Place(statement.loc.filename, max(statement.loc.line, 0))
    functions.setdefault(place, lower.func_ir.func_id.func_name)
    lower.ptxguard_statement = statement
    lower.metadata[DEFINITION] = Place(lower.func_ir.loc.filename, lower.func_ir.loc.line)
    had_dynamic = lower._shared_memory_global is not None
    with ir.Location.file(*place, 0):
        result = stock(lower, statement)
    if not had_dynamic and lower._shared_memory_global is not None:
        _note_dynamic_shared(lower, statement)
    return result


def _note_dynamic_shared(lower: Any, statement: Any) -> None:
    kind = hasattr(statement, "target") and lower.fndesc.typemap[statement.target.name]
    if isinstance(kind, types.Array):
        layout = Layout.contiguous([0], ArrayStorageLayout(kind).itemsize)
        symbol = _symbols.encode(_variable_of(statement), layout, next(_serials))
        symbols[lower._shared_memory_global.sym_name.value] = symbol


def print_module(stock: Function, metadata: dict[str, Any]) -> Any:
    if DEFINITION in metadata:
        metadata["_mlir_has_debug_info"] = True
    return stock(metadata)


def store_variable(stock: Function, lower: Any, variable: Any, value: Any) -> Any:
    """Names a shared or local array after the variable that it is first stored in."""
    maker: Any = getattr(value, "owner", None)
    kind = lower.fndesc.typemap.get(getattr(variable, "name", None))
    if (
        _statement(lower)
        and hasattr(maker, "operation")
        and isinstance(kind, types.Array)
        and maker.operation.name in ("memref.alloca", "memref.get_global")
        and value.type.has_static_shape
    ):
        layout = Layout.contiguous(value.type.shape, ArrayStorageLayout(kind).unit_bytes)
        symbol = _symbols.encode(_variable_of(_statement(lower)), layout, next(_serials))
        if maker.operation.name == "memref.get_global":
            symbols.setdefault(maker.attributes["name"].value, symbol)
        elif not isinstance(maker.location, ir.NameLoc):
            maker.operation.location = ir.Location.name(symbol, maker.location)
    return stock(lower, variable, value)


def _identify(lower: Any, array: Any) -> tuple[str, str]:
    """An array is lowered where it is used, which is after the statement that names it."""
    statements = (each for block in lower.blocks.values() for each in block.body)
    found = (captured.identify(array, each, lower.fndesc) for each in statements)
    return next(filter(None, found), ("<unnamed>", ""))


def copy_host_array(stock: Function, lower: Any, array: Any, *rest: Any) -> Any:
    result = stock(lower, array, *rest)
    made = lower._constant_array_globals[id(array)]
    if _statement(lower) and made not in symbols:
        name, source = _identify(lower, array)
        layout = Layout.contiguous(array.shape, array.itemsize)
        symbols[made] = _symbols.encode(name, layout, next(_serials))
        if source:
            sources[symbols[made]] = source
    return result


def _moved(pointer: Any, distance: int) -> Any:
    word = ir.IntegerType.get_signless(64)
    constant = llvm.mlir_constant(ir.IntegerAttr.get(word, distance))
    address = llvm.add(llvm.ptrtoint(word, pointer), constant, llvm.IntegerOverflowFlags.none)
    return llvm.inttoptr(pointer.type, address)


def refer_to_device_array(stock: Function, lower: Any, target: Any, array: Any) -> Any:
    if not _statement(lower):
        return stock(lower, target, array)
    layout = _arrays.from_interface(0, array.__cuda_array_interface__).layout
    below, stated = captured.state_buffer(_identify(lower, array)[0], layout)
    describe = lower._build_memref_descriptor

    def describe_with_bounds(first: Any, *rest: Any) -> Any:
        comment = BUFFER_MARK + stated.encode().hex()
        start = llvm.inline_asm(first.type, [_moved(first, -below)], comment, "=l,0")
        return describe(_moved(start, below) if below else start, *rest)

    lower._build_memref_descriptor = describe_with_bounds
    try:
        return stock(lower, target, array)
    finally:
        del lower._build_memref_descriptor


def mark_raises(text: str) -> str:
    """In LLVM text. A raise records its code and returns, which would pass for an early exit."""
    return re.sub(
        r"(?m)^  .*\bcmpxchg .*@__numba_cuda_mlir_error_code\b.*",
        r"\g<0>" + THROWS,
        text,
    )
