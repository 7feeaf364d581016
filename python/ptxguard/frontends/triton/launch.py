"""Starts a guarded Triton kernel."""

import ctypes
import struct
import sys
from collections.abc import Callable
from typing import Any

from triton.backends.nvidia.driver import CudaLauncher
from triton.runtime import _allocation

from ptxguard import _driver, _launch, _variants
from ptxguard._errors import KernelWarning, LaunchError, warn_at
from ptxguard._places import Place, caller
from ptxguard.frontends.torch import allocator
from ptxguard.frontends.triton import arguments
from ptxguard.frontends.triton.language import TRITON

# A CUlaunchAttribute, and the numbers that cuda.h gives to those that Triton uses.
_ATTRIBUTE = struct.Struct("i 4x 3I 52x")
_COOPERATIVE, _CLUSTER_DIMENSION, _CLUSTER_POLICY, _DEPENDENT_LAUNCH = 2, 4, 5, 6
_SPREAD = 1
_MOST_PORTABLE_CLUSTER, _ALLOW_LARGER_CLUSTERS = 8, 14


def pointer_format(source: Any) -> str:
    """Which bounds a kernel's tensors get, as a format of `Kernel.bind`."""
    return "P"


def open_kernel(guarded: dict[str, Any], name: str, function: int) -> _launch.Kernel:
    """`guarded` is the field `ptxguard` of the kernel's metadata."""
    for message, file, line in guarded["warnings"]:
        warn_at(Place(file, line) if line else caller(), KernelWarning, message)
    if guarded["loads_pointers"] and "torch" in sys.modules:
        allocator.track()
    language = TRITON._replace(blocks_per_program=guarded["blocks_per_program"])
    return _launch.Kernel(name, lambda: function, language)


def _attributes_of(metadata: Any) -> bytes:
    wanted = [
        (metadata.launch_pdl, (_DEPENDENT_LAUNCH, 1, 0, 0)),
        (metadata.launch_cooperative_grid, (_COOPERATIVE, 1, 0, 0)),
        (metadata.num_ctas > 1, (_CLUSTER_DIMENSION, metadata.num_ctas, 1, 1)),
        (metadata.num_ctas > 1, (_CLUSTER_POLICY, _SPREAD, 0, 0)),
    ]
    return b"".join(_ATTRIBUTE.pack(*fields) for is_set, fields in wanted if is_set)


def _configuration_of(source: Any, metadata: Any) -> str:
    names = getattr(getattr(source, "fn", None), "arg_names", ())
    # An integer that happens to be 1 is a constant too, but none that the user chose.
    chosen = [
        f"{names[path[0]]}={getattr(value, 'value', value)}"
        for path, value in getattr(source, "constants", {}).items()
        if len(path) == 1 and source.fn.params[path[0]].is_constexpr
    ]
    tuning = (f"{name}={getattr(metadata, name)}" for name in ("num_warps", "num_stages"))
    return ", ".join([*chosen, *tuning])


class Launcher(CudaLauncher):
    """Has the interface of Triton's, and needs no C compiler."""

    def adopt(self, source: Any, metadata: Any) -> None:
        self._source, self._metadata = source, metadata
        self._kinds = list(source.signature.values())
        self._is_plain = all(map(arguments.is_plain, self._kinds))
        self._pointer = pointer_format(source)
        self._launch: Callable[..., None] | None = None
        self.num_ctas = metadata.num_ctas
        self.global_scratch_size = metadata.global_scratch_size

    def _bind(self, function: int, formats: str) -> Callable[..., None]:
        metadata = self._metadata
        if self.num_ctas > _MOST_PORTABLE_CLUSTER:
            _driver.call("cuFuncSetAttribute", ctypes.c_void_p(function), _ALLOW_LARGER_CLUSTERS, 1)
        kernel = open_kernel(metadata.ptxguard, metadata.name, function)
        _variants.describe(kernel, metadata.name, _configuration_of(self._source, metadata))
        # The last two parameters lead to scratch memory, and to that of a profiler.
        self._launch = kernel.bind(
            f"{formats}P0", 32 * metadata.num_warps, metadata.shared, _attributes_of(metadata)
        )
        return self._launch

    def _plain_formats(self) -> str:
        return "".join(arguments.format_of(kind, self._pointer) for kind in self._kinds)

    def __call__(
        self,
        x: int,
        y: int,
        z: int,
        stream: int,
        function: int,
        _packed: Any,
        about: Any,
        on_enter: Any,
        on_exit: Any,
        *values: Any,
    ) -> None:
        x *= self.num_ctas
        scratch = None
        if self.global_scratch_size:
            size, align = x * y * z * self.global_scratch_size, self._metadata.global_scratch_align
            scratch = _allocation._allocator.get()(size, align, stream)
        if on_enter is not None:
            on_enter(about)
        if self._is_plain:
            launch = self._launch or self._bind(function, self._plain_formats())
        else:
            descriptors = getattr(self._metadata, "tensordesc_meta", None)
            flat = arguments.Flattened(self._kinds, values, descriptors, self._pointer)
            launch, values = self._launch or self._bind(function, flat.formats), (*flat.values,)
        try:
            launch(x, y, z, stream, *values, scratch)
        except LaunchError as why:
            raise RuntimeError(f"Triton Error [CUDA]: {_driver.meaning_of(why.code)}") from why
        if on_exit is not None:
            on_exit(about)
