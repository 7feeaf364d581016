"""Stands in for PyCUDA's Module and Function, which do not give out their handles."""

import contextlib
import inspect
import threading
import weakref
from collections.abc import Iterator, Sequence
from ctypes import byref, c_int, c_size_t, c_uint64, c_void_p
from typing import Any

import numpy
from pycuda import driver
from pycuda._pvt_struct import pack

from ptxguard import _arrays, _driver, _launch
from ptxguard._errors import LaunchError
from ptxguard._language import Language

_PYCUDA = Language({"shared-size": "shared="})
_OUT_OF_MEMORY = 2
_LAUNCH_FAILURES = (701, 702, 703, 719)


def _pycudas(problem: LaunchError) -> Any:
    kind = driver.LaunchError if problem.code in _LAUNCH_FAILURES else driver.LogicError
    return (driver.MemoryError if problem.code == _OUT_OF_MEMORY else kind)(str(problem))


@contextlib.contextmanager
def _as_pycuda_errors() -> Iterator[None]:
    try:
        yield
    except LaunchError as problem:
        raise _pycudas(problem) from None


def _unload(module: c_void_p, context: int | None) -> None:
    # Otherwise it goes with its context.
    if _driver.context_id() == context:
        _driver.status_of("cuModuleUnload", module)


class Module:
    @_as_pycuda_errors()
    def __init__(self, cubin: bytes) -> None:
        self._handle = c_void_p(_driver.handle_from("cuModuleLoadData", cubin))
        weakref.finalize(self, _unload, self._handle, _driver.context_id()).atexit = False

    @_as_pycuda_errors()
    def get_function(self, name: str) -> "Function":
        handle = _driver.handle_from("cuModuleGetFunction", self._handle, name.encode())
        return Function(self, name, handle)

    @_as_pycuda_errors()
    def get_global(self, name: str) -> tuple[int, int]:
        address, size = c_uint64(), c_size_t()
        _driver.call(
            "cuModuleGetGlobal_v2", byref(address), byref(size), self._handle, name.encode()
        )
        return address.value, size.value


class _Passed(threading.local):
    """The arguments of a generated kernel, which passes on only the `gpudata` of its arrays."""

    values: Sequence[Any] = ()


passed = _Passed()


def _read_other(parameter: int, value: Any) -> _arrays.Argument | None:
    """None leaves a pointer the bounds of its allocation."""
    if isinstance(value, driver.ArgumentHandler):
        array = _arrays.from_interface(parameter, numpy.asarray(value.array).__array_interface__)
        return array._replace(pointer=int(value.get_device_alloc()))
    if isinstance(value, driver.PooledDeviceAllocation):
        return _arrays.Argument(parameter, int(value), _arrays.Layout((), (), len(value)))
    interface = getattr(value, "__cuda_array_interface__", None)
    return _arrays.from_interface(parameter, interface) if interface else None


# Without the hook that watches for functions that are not guarded.
_stock_call = inspect.unwrap(driver.Function.__call__)
_StandIn = _launch.native.PyCUDAStandIn


class Function:
    def __init__(self, module: Module, name: str, handle: int) -> None:
        # It imports the module that we attach to.
        from pycuda.gpuarray import GPUArray

        self._module = module  # It must stay loaded.
        self._handle = c_void_p(handle)
        self._call = _launch.native.PyCUDACall(
            _launch.Kernel(name, lambda: handle, _PYCUDA),
            _driver.parameters_of(handle),
            (GPUArray, driver.DeviceAllocation, numpy.number, numpy.uintp),
            _read_other,
            passed,
        )

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        call = self._call
        try:
            return _stock_call(_StandIn(self, call, args), *call.with_addresses(args), **kwargs)
        except LaunchError as problem:
            raise _pycudas(problem) from None

    def prepare(self, *args: Any, **kwargs: Any) -> Any:
        return driver.Function.prepare(self, *args, **kwargs)

    def prepared_call(self, grid: Any, block: Any, *args: Any, shared_size: int = 0) -> None:
        self.prepared_async_call(grid, block, None, *args, shared_size=shared_size)

    def prepared_async_call(
        self, grid: Any, block: Any, stream: Any, *args: Any, shared_size: int = 0
    ) -> None:
        try:
            self._call.launch(grid, block, pack(self.arg_format, *args), shared_size, stream, args)
        except LaunchError as problem:
            raise _pycudas(problem) from None

    @_as_pycuda_errors()
    def prepared_timed_call(self, grid: Any, block: Any, *args: Any, **kwargs: Any) -> Any:
        stand_in = _StandIn(self, self._call, args)
        return driver.Function.prepared_timed_call(stand_in, grid, block, *args, **kwargs)

    @_as_pycuda_errors()
    def get_attribute(self, attribute: int) -> int:
        value = c_int()
        _driver.call("cuFuncGetAttribute", byref(value), int(attribute), self._handle)
        return value.value

    @_as_pycuda_errors()
    def set_attribute(self, attribute: int, value: int) -> None:
        _driver.call("cuFuncSetAttribute", self._handle, int(attribute), int(value))

    @_as_pycuda_errors()
    def set_cache_config(self, config: int) -> None:
        _driver.call("cuFuncSetCacheConfig", self._handle, int(config))

    @_as_pycuda_errors()
    def set_shared_config(self, config: int) -> None:
        _driver.call("cuFuncSetSharedMemConfig", self._handle, int(config))

    def __getattr__(self, name: str) -> int:
        """`num_regs` and the like."""
        return self.get_attribute(getattr(driver.function_attribute, name.upper()))
