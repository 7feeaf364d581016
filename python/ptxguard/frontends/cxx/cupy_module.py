"""CuPy's Module and Function for guarded code. They launch it with the bounds of its arrays."""

import ctypes
import struct
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import cupy
import numpy
from cupy._core import _carray
from cupy.cuda import driver, function, texture

from ptxguard import _arrays, _driver, _launch, _places
from ptxguard._errors import LaunchError, UnguardableError, UnguardedWarning, warn_at
from ptxguard._language import Language
from ptxguard._sources import Source
from ptxguard.frontends.cxx import dialects

_CUPY = Language({"shared-size": "shared_mem="})
_MAX_BLOCKS = 2**31 - 1
_POINTER_BYTES = ctypes.sizeof(ctypes.c_void_p)


def _address_in(pointer: Any) -> int:
    """A CPointer has this one field, which CuPy 13 does not show to Python."""
    return ctypes.c_void_p.from_address(id(pointer) + object.__basicsize__).value or 0


def check_layout() -> None:
    if function.CPointer.__basicsize__ != object.__basicsize__ + _POINTER_BYTES:
        raise UnguardableError("this release lays out the arguments of kernels in another way")


def _words(*values: int) -> bytes:
    return struct.pack(f"Q{len(values) - 1}q", *values)


def _bytes_of(value: Any) -> bytes:
    """A parameter as CuPy's own launcher passes it."""
    if isinstance(value, cupy.ndarray):
        # A kernel takes either a pointer, or the CArray that starts with it.
        return _words(value.data.ptr, value.size, *value.shape, *value.strides)
    if isinstance(value, _carray.Indexer):
        return _words(value.size, *value.shape, *[0] * value.ndim)
    if isinstance(value, cupy.cuda.MemoryPointer | texture.TextureObject | texture.SurfaceObject):
        return _words(value.ptr)
    if value is None:
        return _words(0)
    if isinstance(value, int | float | complex | numpy.generic | numpy.ndarray):
        scalar = numpy.asarray(value)
        if scalar.size == 1 and not scalar.dtype.hasobject:
            return bytes(scalar.tobytes())
    raise TypeError(f"an argument is of the type {type(value).__name__}")


def _array(parameter: int, value: Any) -> _arrays.Argument | None:
    if isinstance(value, cupy.ndarray):
        layout = _arrays.Layout(value.shape, value.strides, value.itemsize)
        return _arrays.Argument(parameter, value.data.ptr, layout)
    # The block that the pool lent. Memory that CuPy does not own may have no size.
    if isinstance(value, cupy.cuda.MemoryPointer) and value.mem.size:
        return _arrays.Argument(parameter, value.mem.ptr, _arrays.Layout((), (), value.mem.size))
    return None


class _Call(NamedTuple):
    shape: _launch.Shape
    arguments: Sequence[Any]
    is_generated: bool  # Then a struct of another size shows that CuPy has changed its layout.


def _grid_call(
    grid: Sequence[int],
    block: Sequence[int],
    args: Sequence[Any],
    shared_mem: int = 0,
    stream: Any = None,
    enable_cooperative_groups: bool = False,
) -> _Call:
    shape = _launch.Shape(
        _launch.dim3([max(extent, 1) for extent in grid]),
        _launch.dim3([max(extent, 1) for extent in block]),
        shared_mem,
        (cupy.cuda.get_current_stream() if stream is None else stream).ptr,
        enable_cooperative_groups,
    )
    return _Call(shape, list(args), is_generated=False)


def _linear_call(
    size: int,
    args: Sequence[Any],
    shared_mem: int = 0,
    block_max_size: int = 128,
    stream: Any = None,
    enable_cooperative_groups: bool = False,
) -> _Call:
    grid, block = min(-(-size // block_max_size), _MAX_BLOCKS), min(size, block_max_size)
    call = _grid_call([grid], [block], args, shared_mem, stream, enable_cooperative_groups)
    return call._replace(is_generated=True)


class _TooFewArgumentsError(TypeError):
    """CuPy's own launcher would crash."""


class Function(function.Function):
    def __init__(self, module: "Module", name: str) -> None:
        super().__init__(module, name)
        handle = self.ptr
        self._name, self._has_warned = name, False
        self._kernel = _launch.Kernel(name, lambda: handle, module.language, names=module.names)
        self._sizes = list(map(len, _driver.parameters_of(handle)))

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
        warnings.warn(f"The grid size will be reduced from {shape.grid[0]} to {most}", stacklevel=5)
        return shape._replace(grid=(most, 1, 1))

    def _pack(self, call: _Call) -> Any:
        """The `void **` of a launch."""
        if len(call.arguments) < len(self._sizes):
            raise _TooFewArgumentsError(
                f"the kernel takes {len(self._sizes)} arguments, and got {len(call.arguments)}"
            )
        parameters: list[Any] = []  # Addresses, and bytes.
        for value, size in zip(call.arguments, self._sizes, strict=False):
            if isinstance(value, function.CPointer):
                parameters.append(_address_in(value))
                continue
            packed = _bytes_of(value)
            is_odd = call.is_generated and size not in (len(packed), _POINTER_BYTES)
            if is_odd and isinstance(value, cupy.ndarray | _carray.Indexer):
                raise ValueError(f"a parameter has {size} bytes, not {len(packed)}")
            parameters.append(packed.ljust(size, b"\0"))
        return (ctypes.c_char_p * len(parameters))(*parameters)

    def _start(
        self, read: Callable[..., _Call], stock: Callable[..., None], *args: Any, **kwargs: Any
    ) -> None:
        try:
            call = read(*args, **kwargs)
            parameters = self._pack(call)
            passed = enumerate(call.arguments[: len(self._sizes)])
            arrays = [array for at, value in passed if (array := _array(at, value))]
        except _TooFewArgumentsError as problem:
            raise TypeError(*problem.args) from None
        except (AttributeError, TypeError, ValueError) as problem:
            reason = str(problem)
        else:
            self._queue(call.shape, parameters, arrays)
            return
        # Either CuPy has its own error for this call, or it knows more than we do.
        stock(*args, **kwargs)
        if not self._has_warned:
            self._has_warned = True
            message = f"the arguments of '{self._name}' are not checked: {reason}"
            warn_at(_places.caller(), UnguardedWarning, message)

    def _queue(self, shape: _launch.Shape, parameters: Any, arrays: list[_arrays.Argument]) -> None:
        if _driver.context_id() is None:
            # This thread has not used CUDA yet.
            cupy.cuda.Device().use()
        if shape.is_cooperative:
            shape = self._fit_on_device(shape)
        try:
            self._kernel.launch(shape, parameters, arrays)
        except LaunchError as problem:
            raise driver.CUDADriverError(problem.code) from problem

    def __call__(self, *args: Any, **kwargs: Any) -> None:
        self._start(_grid_call, super().__call__, *args, **kwargs)

    def linear_launch(self, *args: Any, **kwargs: Any) -> None:
        self._start(_linear_call, super().linear_launch, *args, **kwargs)


class Module(function.Module):
    def __init__(
        self,
        source: Source,
        options: Sequence[str],
        name_expressions: Sequence[str] | None = None,
        backend: str = "nvrtc",
        language: Language | None = None,
    ) -> None:
        super().__init__()
        self.names, self.language = source.names, language or _CUPY
        arch = f"sm_{cupy.cuda.Device().compute_capability}"
        entry = dialects.compile_for_cupy(source, arch, options, name_expressions, backend)
        try:
            self.load(entry.cubin)
        except driver.CUDADriverError as problem:
            raise UnguardableError(problem) from None
        self._set_mapping(entry.symbols)

    def get_function(self, name: str | bytes) -> Function:
        return Function(self, name.decode() if isinstance(name, bytes) else name)
