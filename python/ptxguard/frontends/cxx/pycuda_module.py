"""Stands in for PyCUDA's Module and Function, which do not give out their handles."""

import contextlib
import ctypes
import threading
import weakref
from collections.abc import Iterator, Sequence
from ctypes import byref, c_int, c_size_t, c_uint64, c_void_p
from typing import Any

import numpy
from pycuda import driver

from ptxguard import _arrays, _driver, _launch
from ptxguard._errors import LaunchError
from ptxguard._language import Language

_PYCUDA = Language({"shared-size": "shared="})
_OUT_OF_MEMORY = 2
_LAUNCH_FAILURES = (701, 702, 703, 719)


@contextlib.contextmanager
def _as_pycuda_errors() -> Iterator[None]:
    try:
        yield
    except LaunchError as problem:
        kind = driver.LaunchError if problem.code in _LAUNCH_FAILURES else driver.LogicError
        raise (driver.MemoryError if problem.code == _OUT_OF_MEMORY else kind)(
            str(problem)
        ) from None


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
    values: Sequence[Any] = ()


_passed = _Passed()


@contextlib.contextmanager
def passing(values: Sequence[Any]) -> Iterator[None]:
    """Gives the block's launches the bounds of the GPUArrays whose `gpudata` they are passed."""
    outer, _passed.values = _passed.values, values
    try:
        yield
    finally:
        _passed.values = outer


def _array(parameter: int, value: Any) -> _arrays.Argument | None:
    """None leaves a pointer the bounds of its allocation."""
    # Views that start at one address each have an object of their own for it.
    if owners := [each for each in _passed.values if getattr(each, "gpudata", each) is value]:
        value = max(owners, key=lambda each: getattr(each, "nbytes", 0))
    if isinstance(value, driver.ArgumentHandler):
        array = _arrays.from_interface(parameter, numpy.asarray(value.array).__array_interface__)
        return array._replace(pointer=int(value.get_device_alloc()))
    if isinstance(value, driver.PooledDeviceAllocation):
        return _arrays.Argument(parameter, int(value), _arrays.Layout((), (), len(value)))
    interface = getattr(value, "__cuda_array_interface__", None)
    return _arrays.from_interface(parameter, interface) if interface else None


class _Call:
    """What PyCUDA's own methods take for a function. It knows the arguments that they pack."""

    def __init__(self, function: "Function", arguments: Sequence[Any]) -> None:
        self._function, self._arguments = function, arguments

    def __getattr__(self, name: str) -> Any:
        return getattr(self._function, name)

    def _set_block_shape(self, *extents: int) -> None:
        """The launch gives it again."""

    def _launch_kernel(
        self, grid: Any, block: Any, packed: bytes, shared: int, stream: Any
    ) -> None:
        shape = _launch.Shape(
            _launch.dim3(grid), _launch.dim3(block), shared, stream.handle if stream else 0
        )
        self._function.launch_packed(shape, packed, self._arguments)


class Function:
    def __init__(self, module: Module, name: str, handle: int) -> None:
        self._module = module  # It must stay loaded.
        self._handle = c_void_p(handle)
        self._kernel = _launch.Kernel(name, lambda: handle, _PYCUDA)
        self._parameters = _driver.parameters_of(handle)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return driver.Function.__call__(_Call(self, args), *args, **kwargs)

    def prepare(self, *args: Any, **kwargs: Any) -> Any:
        return driver.Function.prepare(self, *args, **kwargs)

    def prepared_call(self, grid: Any, block: Any, *args: Any, **kwargs: Any) -> Any:
        return driver.Function.prepared_call(_Call(self, args), grid, block, *args, **kwargs)

    def prepared_timed_call(self, grid: Any, block: Any, *args: Any, **kwargs: Any) -> Any:
        return driver.Function.prepared_timed_call(_Call(self, args), grid, block, *args, **kwargs)

    def prepared_async_call(self, grid: Any, block: Any, stream: Any, *args: Any, **kw: Any) -> Any:
        call = _Call(self, args)
        return driver.Function.prepared_async_call(call, grid, block, stream, *args, **kw)

    @_as_pycuda_errors()
    def launch_packed(self, shape: _launch.Shape, packed: bytes, arguments: Sequence[Any]) -> None:
        needed = self._parameters[-1].stop if self._parameters else 0
        if len(packed) < needed:
            message = f"the kernel takes {needed} bytes of arguments, and got {len(packed)}"
            raise LaunchError(message, _driver.INVALID_VALUE)
        buffer = ctypes.create_string_buffer(packed)
        starts = [ctypes.addressof(buffer) + each.start for each in self._parameters]
        arrays = []
        # A struct may be given field by field, and then arguments and parameters do not pair up.
        if len(arguments) == len(starts):
            for at, value in enumerate(arguments):
                if array := _array(at, value):
                    arrays.append(array)
        self._kernel.launch(shape, (c_void_p * len(starts))(*starts), arrays)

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
