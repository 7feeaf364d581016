"""Takes over from numba-cuda-mlir's native launcher, once that has packed the arguments.

It calls the driver through pointers that its library exports, and these are pointed at us.
"""

import ctypes
import functools
from collections.abc import Iterator, Sequence
from ctypes import c_char_p, c_void_p
from typing import Any, NamedTuple

from numba_cuda_mlir import _cext
from numba_cuda_mlir.array_storage import ArrayStorageLayout
from numba_cuda_mlir.numba_cuda import types

from ptxguard import _driver, _hooks, _launch, _settings
from ptxguard._arrays import Descriptor
from ptxguard._errors import warn_unguarded
from ptxguard._library import text
from ptxguard._places import caller
from ptxguard.frontends.jit.verdict import Verdict
from ptxguard.frontends.mlir.language import MLIR


class Array(NamedTuple):
    """A memref: its allocation, its pointer, then an offset, a shape and strides in units."""

    name: str
    pointer: int
    ndim: int
    unit: int
    itemsize: int

    def descriptor(self) -> Descriptor:
        at = self.pointer
        return Descriptor(at, self.ndim, at + 2, self.itemsize, offset=at + 1, unit=self.unit)


class Parameters(NamedTuple):
    total: int
    arrays: list[Array]


def _leaves(name: str, kind: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(kind, types.BaseTuple):
        for at, member in enumerate(kind):
            yield from _leaves(f"{name}.{at}", member)
    elif not isinstance(kind, types.Omitted | types.NoneType):
        yield name, kind


def find_parameters(names: Sequence[str], kinds: Sequence[Any]) -> Parameters:
    total, arrays = 0, []
    for argument in zip(names, kinds, strict=True):
        for name, kind in _leaves(*argument):
            if isinstance(kind, types.Array):
                storage = ArrayStorageLayout(kind)
                arrays.append(
                    Array(name, total + 1, kind.ndim, storage.unit_bytes, storage.itemsize)
                )
                total += 2 + 2 * kind.ndim
            total += 1
    return Parameters(total, arrays)


class Guarded(NamedTuple):
    """What is kept in the metadata of a compiled kernel."""

    verdict: Verdict
    parameters: Parameters


def _describe(handle: int, symbol: str, guarded: Guarded) -> Any:
    find = functools.partial(_driver.handle_from, "cuKernelGetFunction", c_void_p(handle))
    return _launch.native.Described(
        _launch.Kernel(symbol, find, MLIR, guarded.verdict.name),
        map(Array.descriptor, guarded.parameters.arrays),
    )


def _find(dispatcher: Any, handle: int) -> Any:
    """What launches a CUkernel, or None for one that was compiled the stock way."""
    known: dict[int, Any] = vars(dispatcher).setdefault("ptxguard_described", {})
    name = c_char_p()
    _driver.call("cuKernelGetName", ctypes.byref(name), c_void_p(handle))
    symbol = text(name.value or b"")
    compiled = (each.metadata for each in dispatcher._inspectable_overloads().values())
    found = [each.get("ptxguard") for each in compiled if each.get("func_name") == symbol]
    if guarded := next(filter(None, found), None):
        known[handle] = None if guarded.verdict.refusal else _describe(handle, symbol, guarded)
    elif _settings.current is not None:
        known[handle] = None
        subject = f"kernel '{dispatcher.py_func.__name__}'"
        warn_unguarded(caller(), subject, "it was compiled before enable()")
    return known.get(handle)


class _Pointer:
    """One of the launcher's pointers, as an attribute that a hook can replace and put back."""

    address: int

    def __init__(self, name: str) -> None:
        cell = c_void_p.in_dll(ctypes.CDLL(_cext.__file__), name)
        vars(self).update(cell=cell, address=cell.value or 0)

    def __setattr__(self, name: str, address: int) -> None:
        vars(self)[name] = vars(self)["cell"].value = address


def intercept(marshaller: Any) -> None:
    noting = _launch.native.noting_dispatcher
    if _hooks.is_tested():
        _hooks.replace(marshaller, "_launch", noting(marshaller._launch))
    else:
        _hooks.wrap(marshaller, "_launch", lambda stock, *args: noting(stock)(*args))
    plain, extended = _Pointer("g_cuLaunchKernel"), _Pointer("g_cuLaunchKernelEx")
    ours = _launch.native.divert_launches(plain.address, extended.address, _find)
    for pointer, address in zip((plain, extended), ours, strict=True):
        # There is none without a driver.
        if pointer.address:
            _hooks.replace(pointer, "address", address)
