"""Guards CuPy's RawKernel and RawModule."""

import ctypes
import struct
import sys
import threading
import warnings
from collections.abc import Callable
from typing import Any

import cupy
import numpy
from cupy._core import _scalar, core, raw
from cupy.cuda import driver, function, texture

from ptxguard import _arrays, _driver, _hooks, _launch, _places, _settings
from ptxguard._errors import LaunchError, UnguardableError, warn_unguarded
from ptxguard._language import Language
from ptxguard.frontends.cxx import dialects

_CUPY = Language({"shared-size": "shared_mem="})


def _marshal(value: Any) -> Any:
    """An object whose `ptr` points to the parameter, as CuPy's own launcher makes it."""
    if isinstance(value, cupy.ndarray):
        # A kernel takes either a pointer, or the CArray that starts with it.
        fields = (value.data.ptr, value.size, *value.shape, *value.strides)
        packed = struct.pack(f"Q{len(fields) - 1}q", *fields)
        return function.CNumpyArray(numpy.frombuffer(packed, numpy.uint8))
    if value is None:
        return function.CIntptr(0)
    if isinstance(value, cupy.cuda.MemoryPointer | texture.TextureObject | texture.SurfaceObject):
        return function.CUIntMax(value.ptr)
    if isinstance(value, function.CPointer):
        return value
    if isinstance(value, numpy.ndarray):
        if value.size != 1:
            raise TypeError(
                f"a numpy.ndarray of shape {value.shape} cannot be passed by value; "
                "to pass a pointer, use a cupy.ndarray"
            )
        return function.CNumpyArray(value)
    return _scalar.CScalar(value)


def _array(parameter: int, value: Any) -> _arrays.Argument | None:
    if isinstance(value, cupy.ndarray):
        layout = _arrays.Layout(value.shape, value.strides, value.itemsize)
        return _arrays.Argument(parameter, value.data.ptr, layout)
    # The block that the pool lent. Memory that CuPy does not own may have no size.
    if isinstance(value, cupy.cuda.MemoryPointer) and value.mem.size:
        return _arrays.Argument(parameter, value.mem.ptr, _arrays.Layout((), (), value.mem.size))
    return None


class _Function(function.Function):
    def __init__(self, module: Any, name: str) -> None:
        super().__init__(module, name)
        handle = self.ptr
        self._kernel = _launch.Kernel(name, lambda: handle, _CUPY)
        self._count = len(_driver.parameters_of(handle))

    def _fit_on_device(self, shape: _launch.Shape) -> _launch.Shape:
        """CuPy shortens a cooperative grid of one dimension to the blocks that can run at once."""
        threads = shape.block[0] * shape.block[1] * shape.block[2]
        blocks = driver.occupancyMaxActiveBlocksPerMultiprocessor(
            self.ptr, threads, shape.shared_bytes
        )
        blocks = self._kernel.limit_occupancy(blocks, threads, shape.shared_bytes)
        most = blocks * cupy.cuda.Device().attributes["MultiProcessorCount"]
        if shape.grid[1:] != (1, 1) or shape.grid[0] <= most:
            return shape
        warnings.warn(f"The grid size will be reduced from {shape.grid[0]} to {most}", stacklevel=3)
        return shape._replace(grid=(most, 1, 1))

    def __call__(
        self,
        grid: tuple[int, ...],
        block: tuple[int, ...],
        args: Any,
        shared_mem: int = 0,
        stream: Any = None,
        enable_cooperative_groups: bool = False,
    ) -> None:
        if len(args) < self._count:
            raise TypeError(f"the kernel takes {self._count} arguments, and got {len(args)}")
        values = list(map(_marshal, args))
        parameters = (ctypes.c_void_p * len(values))(*(value.ptr for value in values))
        arrays = [
            array for at, value in enumerate(args[: self._count]) if (array := _array(at, value))
        ]
        shape = _launch.Shape(
            _launch.dim3([max(extent, 1) for extent in grid]),
            _launch.dim3([max(extent, 1) for extent in block]),
            shared_mem,
            (cupy.cuda.get_current_stream() if stream is None else stream).ptr,
            enable_cooperative_groups,
        )
        if _driver.context_id() is None:
            # This thread has not used CUDA yet.
            cupy.cuda.Device().use()
        if shape.is_cooperative:
            shape = self._fit_on_device(shape)
        try:
            self._kernel.launch(shape, parameters, arrays)
        except LaunchError as problem:
            raise driver.CUDADriverError(problem.code) from problem


class _Module(function.Module):
    def get_function(self, name: str | bytes) -> _Function:
        return _Function(self, name.decode() if isinstance(name, bytes) else name)


class _Request(threading.local):
    """Whether this thread is loading a module for the user, and has been told of a refusal."""

    is_guarded = False
    has_warned = False


_request = _Request()


def _refuse(reason: object) -> None:
    _request.has_warned = True
    warn_unguarded(_places.caller(), "this CuPy module", reason)


def _compile(stock: Callable[..., Any], code: str, *args: Any, **kwargs: Any) -> Any:
    if _request.is_guarded:
        try:
            arch = f"sm_{cupy.cuda.Device().compute_capability}"
            entry = dialects.compile_for_cupy(code, arch, args[0], kwargs["name_expressions"])
            module = _Module()
            module.load(entry.cubin)
        except (UnguardableError, driver.CUDADriverError) as reason:
            _refuse(reason)
        else:
            module._set_mapping(entry.symbols)
            return module
    return stock(code, *args, **kwargs)


# The stock modules that have had their warning.
_refused: set[Any] = set()


def _get_module(stock: Callable[..., Any], code: str | None, *rest: Any) -> Any:
    """CuPy keeps each module for good. Loading one anew would lose what its variables hold."""
    # Two frames up are this function's wrapper, and then the caller of CuPy's compiled code.
    if _settings.current is None or _places.package_of(sys._getframe(2)) in ("cupy", "cupyx"):
        return stock(code, *rest)
    _request.is_guarded, _request.has_warned = True, False
    try:
        module = stock(code, *rest)
    finally:
        _request.is_guarded = False
    if not isinstance(module, _Module) and module not in _refused:
        _refused.add(module)
        if not _request.has_warned:
            _refuse("it was loaded before enable()" if code else "it is compiled already")
    return module


def attach() -> None:
    # Every copy to the host ends in the wait of a stream.
    for owner in (cupy.cuda.stream._BaseStream, cupy.cuda.Event, cupy.cuda.Device):
        _hooks.report_after(owner, "synchronize")
    waits = ("deviceSynchronize", "streamSynchronize", "eventSynchronize", "memcpy")
    _hooks.report_after(cupy.cuda.runtime, *waits)
    _hooks.wrap(core, "compile_with_cache", _compile)
    _hooks.wrap(raw, "_get_raw_module", _get_module)
