"""CuPy's Module and Function for guarded code. They launch it with the bounds of its arrays."""

import ctypes
import math
import struct
import warnings
from collections.abc import Sequence
from typing import Any

import cupy
import numpy
from cupy._core import _carray
from cupy.cuda import driver, function, get_current_stream, texture

from ptxguard import _arrays, _driver, _launch, _places
from ptxguard._errors import LaunchError, UnguardableError, UnguardedWarning, warn_at
from ptxguard._language import Language
from ptxguard._sources import Source
from ptxguard.frontends.cxx import dialects

_CUPY = Language({"shared-size": "shared_mem="})
_POINTER_BYTES = ctypes.sizeof(ctypes.c_void_p)


def check_layout() -> None:
    if function.CPointer.__basicsize__ != object.__basicsize__ + _POINTER_BYTES:
        raise UnguardableError("this release lays out the arguments of kernels in another way")


def _read_other(parameter: int, value: Any) -> tuple[bytes, _arrays.Argument | None]:
    """A parameter of a rarer kind, as CuPy's own launcher passes it, and what it points to."""
    # The block that the pool lent. Memory that CuPy does not own may have no size.
    if isinstance(value, cupy.cuda.MemoryPointer) and value.mem.size:
        block = _arrays.Argument(parameter, value.mem.ptr, _arrays.Layout((), (), value.mem.size))
        return struct.pack("Q", value.ptr), block
    if isinstance(value, cupy.cuda.MemoryPointer | texture.TextureObject | texture.SurfaceObject):
        return struct.pack("Q", value.ptr), None
    if value is None:
        return struct.pack("Q", 0), None
    if isinstance(value, int | float | complex | numpy.generic | numpy.ndarray):
        scalar = numpy.asarray(value)
        if scalar.size == 1 and not scalar.dtype.hasobject:
            return bytes(scalar.tobytes()), None
    raise TypeError(f"an argument is of the type {type(value).__name__}")


class Function(function.Function):
    __call__ = _launch.native.cupy_call
    linear_launch = _launch.native.cupy_linear_launch
    _current_stream = staticmethod(get_current_stream)

    def __init__(self, module: "Module", name: str) -> None:
        super().__init__(module, name)
        handle = self.ptr
        self._name, self._has_warned = name, False
        self._kernel = _launch.Kernel(name, lambda: handle, module.language, names=module.names)
        sizes = list(map(len, _driver.parameters_of(handle)))
        kinds = (cupy.ndarray, _carray.Indexer, function.CPointer, numpy.number)
        self._call = _launch.native.CuPyCall(self._kernel, sizes, kinds, _read_other)

    def _fit_on_device(
        self, grid: Sequence[int], block: Sequence[int], shared_bytes: int
    ) -> Sequence[int]:
        """CuPy shortens a cooperative grid of one dimension to the blocks that can run at once."""
        if _driver.context_id() is None:
            # This thread has not used CUDA yet.
            cupy.cuda.Device().use()
        threads = math.prod(max(int(extent), 1) for extent in block[:3])
        blocks = driver.occupancyMaxActiveBlocksPerMultiprocessor(self.ptr, threads, shared_bytes)
        blocks = self._kernel.limit_occupancy(blocks, threads, shared_bytes)
        most = blocks * cupy.cuda.Device().attributes["MultiProcessorCount"]
        if any(extent > 1 for extent in grid[1:3]) or grid[0] <= most:
            return grid
        warnings.warn(f"The grid size will be reduced from {grid[0]} to {most}", stacklevel=2)
        return (most,)

    def _recover(self, problem: Exception, method: str, args: Any, kwargs: Any) -> None:
        if isinstance(problem, LaunchError):
            raise driver.CUDADriverError(problem.code) from problem
        if isinstance(problem, _launch.native.TooFewArgumentsError):
            raise TypeError(*problem.args) from None
        # Either CuPy has its own error for this call, or it knows more than we do.
        try:
            getattr(function.Function, method)(self, *args, **kwargs)
        except Exception as own:
            raise own from None
        if not self._has_warned:
            self._has_warned = True
            message = f"the arguments of '{self._name}' are not checked: {problem}"
            warn_at(_places.caller(), UnguardedWarning, message)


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
