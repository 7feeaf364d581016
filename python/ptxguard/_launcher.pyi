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
        parameters: int,
        /,
    ) -> None:
        """`parameters` is a `void **`, as for cuLaunchKernel."""

def divert_launches(
    launch: int,
    launch_ex: int,
    find: Callable[[int], Described | None],
    code_of: Callable[[BaseException], int],
) -> tuple[int, int]:
    """Takes the addresses of cuLaunchKernel and cuLaunchKernelEx, and gives two to use instead.

    Those launch through what `find` gives for the function, or else call the driver. If that
    raises, `code_of` says which CUresult they return.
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

class PyCUDACall:
    def __init__(
        self,
        kernel: Kernel,
        parameters: Sequence[range],
        kinds: tuple[type, type, type],
        read_other: Callable[[int, Any], Argument | None],
    ) -> None:
        """`kinds` are GPUArray, DeviceAllocation and numpy.number."""

    def launch(
        self,
        grid: Sequence[int],
        block: Sequence[int],
        packed: bytes,
        shared_bytes: int,
        stream: int,
        values: tuple[Any, ...],
        passed: Sequence[Any],
        /,
    ) -> None:
        """A value that is the `gpudata` of one of `passed` stands for that."""
