"""The native launch layer, from tools/Python. `_library.launcher()` loads it.

A `stream` is a CUstream. A launch that the driver refuses raises LaunchError.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ptxguard._arrays import Argument, Descriptor

class Kernel: ...

class Bound:
    def __init__(
        self, kernel: Kernel, formats: str, threads: int, shared_bytes: int, attributes: bytes
    ) -> None: ...
    def __call__(self, *grid_stream_and_values: Any) -> None: ...

class Described:
    def __init__(self, kernel: Kernel, descriptors: Iterable[Descriptor]) -> None: ...
    def launch(
        self,
        grid: Sequence[int],
        block: Sequence[int],
        shared_bytes: int,
        stream: int,
        is_cooperative: bool,
        values: Iterable[Any],
        pack_other: Callable[[tuple[Any]], Any],
        /,
    ) -> None:
        """A value is an int, a scalar of ctypes, or for `pack_other`, as for a ParamHolder."""

def noting_dispatcher(stock: Callable[..., Any]) -> Callable[..., Any]:
    """Wraps a method of an object with a `_dispatcher`, whose launches are then diverted."""

def divert_launches(
    launch: int, launch_ex: int, find: Callable[[Any, int], Described | None]
) -> tuple[int, int]:
    """Takes the addresses of cuLaunchKernel and cuLaunchKernelEx, and gives two to use instead.

    Those look the function up in the dispatcher's `ptxguard_described`, or else ask `find`. None
    leaves it to the driver.
    """

class TooFewArgumentsError(TypeError): ...

class CuPyCall:
    def __init__(
        self,
        kernel: Kernel,
        sizes: Sequence[int],
        kinds: tuple[type, type, type, type],
        read_other: Callable[[int, Any], tuple[bytes, Argument | None]],
    ) -> None:
        """`kinds` are cupy.ndarray, Indexer, CPointer and numpy.number."""

    def launch(
        self,
        grid: Sequence[int],
        block: Sequence[int],
        values: Iterable[Any],
        shared_bytes: int,
        stream: int,
        is_cooperative: bool,
        is_generated: bool,
        /,
    ) -> None: ...

# The methods `__call__` and `linear_launch` of `cupy_module.Function`, whose `_call` is a CuPyCall.
def cupy_call(function: Any, *args: Any, **kwargs: Any) -> None: ...
def cupy_linear_launch(function: Any, *args: Any, **kwargs: Any) -> None: ...

class PyCUDACall:
    def __init__(
        self,
        kernel: Kernel,
        parameters: Sequence[range],
        kinds: tuple[type, type, type, type],
        read_other: Callable[[int, Any], Argument | None],
        passed: Any,
    ) -> None:
        """`kinds` are GPUArray, DeviceAllocation, numpy.number and numpy.uintp.

        An argument that is the `gpudata` of one of `passed.values` stands for that array.
        """

    def with_addresses(self, values: tuple[Any, ...]) -> list[Any]: ...
    def launch(
        self,
        grid: Sequence[int],
        block: Sequence[int],
        packed: bytes,
        shared_bytes: int,
        stream: Any,
        values: tuple[Any, ...],
    ) -> None:
        """`stream` is PyCUDA's, or None."""

class PyCUDAStandIn:
    def __init__(self, function: Any, call: PyCUDACall, values: tuple[Any, ...]) -> None: ...
