"""Takes over from numba-cuda-mlir's native launcher, once that has packed the arguments.

It calls the driver through pointers that its library exports, and these are pointed at us.
"""

import ctypes
import functools
import threading
from collections.abc import Iterator, Sequence
from ctypes import POINTER, c_char_p, c_int, c_int64, c_uint, c_void_p
from typing import Any, NamedTuple

from numba_cuda_mlir import _cext
from numba_cuda_mlir.array_storage import ArrayStorageLayout
from numba_cuda_mlir.numba_cuda import types

from ptxguard import _driver, _hooks, _launch, _launch_sites, _settings
from ptxguard._arrays import Argument, Layout
from ptxguard._errors import LaunchError, warn_unguarded
from ptxguard._library import LAUNCH_CONFIG, text
from ptxguard._places import caller
from ptxguard.frontends.jit.verdict import Verdict
from ptxguard.frontends.mlir.language import MLIR

_UNKNOWN_ERROR = 999
_LAUNCH = ctypes.CFUNCTYPE(c_int, c_void_p, *[c_uint] * 7, c_void_p, c_void_p, c_void_p)
_LAUNCH_EX = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p, c_void_p, c_void_p)


class Array(NamedTuple):
    """A memref: its allocation, its pointer, then an offset, a shape and strides in units."""

    name: str
    pointer: int
    ndim: int
    unit: int
    itemsize: int

    def among(self, parameters: Any) -> Argument:
        cells = ctypes.cast(parameters, POINTER(POINTER(c_int64)))
        start, offset, *rest = (cells[self.pointer + at][0] for at in range(2 + 2 * self.ndim))
        strides = tuple(each * self.unit for each in rest[self.ndim :])
        layout = Layout(tuple(rest[: self.ndim]), strides, self.itemsize)
        return Argument(self.pointer, start + offset * self.unit, layout)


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


class _Launcher:
    def __init__(self, handle: int, symbol: str, guarded: Guarded) -> None:
        self._verdict, self._arrays = guarded.verdict, guarded.parameters.arrays
        self._is_numbas = MLIR.owns(self._verdict.place.file)
        find = functools.partial(_driver.handle_from, "cuKernelGetFunction", c_void_p(handle))
        self._kernel = _launch.Kernel(symbol, find, MLIR, self._verdict.name)

    def launch(self, shape: _launch.Shape, parameters: int) -> None:
        if self._is_numbas:
            _launch_sites.note(self._verdict.name, MLIR)
        self._kernel.launch(shape, parameters, [each.among(parameters) for each in self._arrays])


def _launcher_of(dispatcher: Any, handle: int) -> _Launcher | None:
    """None for a kernel that was compiled the stock way. `handle` is a CUkernel."""
    known: dict[int, _Launcher | None] = vars(dispatcher).setdefault("ptxguard_launchers", {})
    if handle not in known:
        name = c_char_p()
        _driver.call("cuKernelGetName", ctypes.byref(name), c_void_p(handle))
        symbol = text(name.value or b"")
        compiled = (each.metadata for each in dispatcher._inspectable_overloads().values())
        found = [each.get("ptxguard") for each in compiled if each.get("func_name") == symbol]
        if guarded := next(filter(None, found), None):
            known[handle] = None if guarded.verdict.refusal else _Launcher(handle, symbol, guarded)
        elif _settings.current is not None:
            known[handle] = None
            subject = f"kernel '{dispatcher.py_func.__name__}'"
            warn_unguarded(caller(), subject, "it was compiled before enable()")
    return known.get(handle)


class _Launching(threading.local):
    dispatcher: Any = None
    problem: BaseException | None = None  # It cannot pass through the native launcher.


_launching = _Launching()


def _submit(handle: int, shape: _launch.Shape, parameters: int) -> int | None:
    """A CUresult, or None to leave the launch to the driver."""
    try:
        dispatcher = _launching.dispatcher
        if dispatcher is None or not (launcher := _launcher_of(dispatcher, handle)):
            return None
        launcher.launch(shape, parameters)
    except LaunchError as problem:
        return problem.code or _UNKNOWN_ERROR
    except BaseException as problem:
        _launching.problem = problem
        return _UNKNOWN_ERROR
    return 0


def _launch_kernel(stock: Any, handle: int, *rest: Any) -> int:
    shared_bytes, stream, parameters, _ = rest[6:]
    shape = _launch.Shape(rest[:3], rest[3:6], shared_bytes, stream or 0)
    code = _submit(handle, shape, parameters)
    return int(stock(handle, *rest)) if code is None else code


def _launch_kernel_ex(stock: Any, config: int, handle: int, parameters: int, extra: int) -> int:
    fields = LAUNCH_CONFIG.unpack(ctypes.string_at(config, LAUNCH_CONFIG.size))
    shape = _launch.Shape(fields[:3], fields[3:6], fields[6], fields[7], attributes=fields[8:])
    code = _submit(handle, shape, parameters)
    return int(stock(config, handle, parameters, extra)) if code is None else code


def prepare_and_launch(stock: _hooks.Function, marshaller: Any, *args: Any) -> Any:
    __tracebackhide__ = True
    outer, _launching.dispatcher = _launching.dispatcher, marshaller._dispatcher
    try:
        return stock(marshaller, *args)
    finally:
        _launching.dispatcher = outer
        problem, _launching.problem = _launching.problem, None
        if problem:
            raise problem from None


class _Pointer:
    """One of the launcher's pointers, as an attribute that a hook can replace and put back."""

    def __init__(self, name: str, prototype: Any) -> None:
        cell = c_void_p.in_dll(ctypes.CDLL(_cext.__file__), name)
        vars(self).update(cell=cell, function=prototype(cell.value or 0))

    def __setattr__(self, name: str, function: Any) -> None:
        vars(self)[name] = function
        vars(self)["cell"].value = ctypes.cast(function, c_void_p).value


# The native launcher holds no reference to the callbacks.
_pointers: list[_Pointer] = []


def intercept() -> None:
    for name, prototype, hook in (
        ("g_cuLaunchKernel", _LAUNCH, _launch_kernel),
        ("g_cuLaunchKernelEx", _LAUNCH_EX, _launch_kernel_ex),
    ):
        _pointers.append(pointer := _Pointer(name, prototype))
        # There is none without a driver.
        if stock := vars(pointer)["function"]:
            _hooks.replace(pointer, "function", prototype(functools.partial(hook, stock)))
