"""Lowers the arrays that a kernel takes from a global or a closure, with their names and bounds."""

import functools
import hashlib
from collections.abc import Callable
from typing import Any

from llvmlite import ir as llvm
from numba.cuda import types
from numba.cuda.cudadrv import nvvm

from ptxguard import _arrays, _symbols
from ptxguard._arrays import Layout
from ptxguard.frontends.jit import captured
from ptxguard.frontends.numba.lowering import Lower, variable_of

# With an array's id, its key among the objects that a library keeps alive.
_CHECKED = "ptxguard"


def _identify(lower: Lower, array: Any) -> tuple[str, str]:
    """What the user calls an array, and what kind of variable that is if it can be told."""
    found = captured.identify(array, lower.statement, lower.fndesc)
    return found or (variable_of(lower), "")


def _array_at(context: Any, builder: Any, kind: Any, data: Any, layout: Layout) -> Any:
    number = functools.partial(context.get_constant, types.intp)
    array = context.make_array(kind)(context, builder)
    context.populate_array(
        array,
        data=builder.bitcast(data, array.data.type),
        shape=list(map(number, layout.shape)),
        strides=list(map(number, layout.strides)),
        itemsize=number(layout.itemsize),
        meminfo=None,
    )
    return array._getvalue()


def copy_host_array(
    stock: Callable[..., Any], context: Any, builder: Any, kind: Any, values: Any
) -> Any:
    """Numba would make a copy for each mention, and an object for each of its bytes."""
    module = builder.module
    if not (lower := getattr(module, "ptxguard_lower", None)):
        return stock(context, builder, kind, values)
    order = "F" if values.flags.fnc else "C"
    layout = Layout.contiguous(values.shape, values.itemsize, order)
    data = bytearray(values.tobytes(order))
    name, source = _identify(lower, values)
    symbol = _symbols.encode(name, layout, hashlib.sha256(data).hexdigest()[:16])
    if not (variable := module.globals.get(symbol)):
        content = llvm.Constant(llvm.ArrayType(llvm.IntType(8), len(data)), data)
        variable = llvm.GlobalVariable(module, content.type, symbol, nvvm.ADDRSPACE_CONSTANT)
        variable.initializer, variable.global_constant = content, True
        variable.linkage = "internal"
        variable.align = 1 << (values.itemsize - 1).bit_length()
    if source:
        vars(module).setdefault("ptxguard_captured", {})[symbol] = source
    start = builder.addrspacecast(variable, context.get_value_type(types.voidptr))
    return _array_at(context, builder, kind, start, layout)


def refer_to_device_array(
    stock: Callable[..., Any], context: Any, builder: Any, kind: Any, array: Any
) -> Any:
    if not (lower := getattr(builder.module, "ptxguard_lower", None)):
        return stock(context, builder, kind, array)
    context.active_code_library.referenced_objects[_CHECKED, id(array)] = array
    _, address, layout = _arrays.from_interface(0, array.__cuda_array_interface__)
    below, stated = captured.state_buffer(_identify(lower, array)[0], layout)
    pointer = context.get_value_type(types.voidptr)
    lowest = context.get_constant(types.uintp, address - below).inttoptr(pointer)
    start = builder.asm(llvm.FunctionType(pointer, [pointer]), "", "=l,0", [lowest], False)
    # `add` would refuse what llvmlite does not know.
    start.attributes.update([stated])
    first = builder.gep(start, [context.get_constant(types.intp, below)])
    return _array_at(context, builder, kind, first, layout)


def has_unchecked(library: Any) -> bool:
    """Whether a library refers to a device array from code that was lowered the stock way."""
    return any(
        isinstance(key, int) and hasattr(each, "__cuda_array_interface__")
        for key, each in library.referenced_objects.items()
    )
