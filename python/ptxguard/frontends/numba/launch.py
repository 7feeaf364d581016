"""Finds the arrays among the parameters that Numba has prepared, and launches with their bounds."""

from collections.abc import Iterator, Sequence
from ctypes import c_void_p
from typing import Any, NamedTuple

from cuda.core._kernel_arg_handler import ParamHolder
from cuda.core._utils.cuda_utils import CUDAError
from numba.cuda import types
from numba.cuda.descriptor import cuda_target

from ptxguard import _driver, _launch
from ptxguard._arrays import Descriptor
from ptxguard._errors import LaunchError
from ptxguard.frontends.numba.language import NUMBA

# An array is passed as meminfo, parent, size, itemsize, data, then its shape and strides.
_ITEMSIZE, _DATA, _SHAPE = 3, 4, 5


def _count(argument_type: Any) -> int:
    return sum(map(_count, argument_type)) if isinstance(argument_type, tuple | list) else 1


def _leaves(kind: Any) -> Iterator[tuple[Any, int]]:
    """The types that make up an argument, each with its number of parameters."""
    model = cuda_target.target_context.data_model_manager[kind]
    members = kind if isinstance(kind, types.BaseTuple) else getattr(model, "_members", None)
    if members is None or isinstance(kind, types.Array):
        yield kind, _count(model.get_argument_type())
    else:
        for member in members:
            yield from _leaves(member)


class Parameters(NamedTuple):
    total: int
    arrays: list[tuple[int, int]]  # The first parameter of each, and its number of axes.
    records: list[tuple[int, int]]  # The parameter of each, and its size.

    def descriptors(self) -> Iterator[Descriptor]:
        for at, size in self.records:
            yield Descriptor(at, 0, 0, itemsize=size)
        for at, ndim in self.arrays:
            yield Descriptor(at + _DATA, ndim, at + _SHAPE, itemsize_at=at + _ITEMSIZE)


def find_parameters(argument_types: Sequence[Any]) -> Parameters:
    total, arrays, records = 0, [], []
    for argument_type in argument_types:
        for kind, count in _leaves(argument_type):
            if isinstance(kind, types.Array):
                arrays.append((total, kind.ndim))
            elif isinstance(kind, types.Record):
                records.append((total, kind.size))
            total += count
    return Parameters(total, arrays, records)


class Launcher:
    def __init__(self, kernel: Any, function: Any) -> None:
        """`kernel` is Numba's. `function` is cuda.core's, and belongs to no one context."""
        handle, verdict = c_void_p(int(function.handle)), kernel.library.verdict
        self.kernel = _launch.Kernel(
            kernel.entry_name,
            lambda: _driver.handle_from("cuKernelGetFunction", handle),
            NUMBA,
            verdict.name,
        )
        parameters = find_parameters(kernel.argument_types)
        self._total = parameters.total
        self._described = _launch.native.Described(self.kernel, parameters.descriptors())

    def launch(
        self,
        grid: Sequence[int],
        block: Sequence[int],
        shared_bytes: int,
        stream: Any,
        is_cooperative: bool,
        values: Sequence[Any],
    ) -> None:
        if len(values) < self._total:
            raise TypeError("the kernel was given too few arguments")
        handle = stream.__cuda_stream__()[1]
        try:
            self._described.launch(
                grid, block, shared_bytes, handle, is_cooperative, values, ParamHolder
            )
        except LaunchError as problem:
            # A program that catches the error of a bad launch must go on doing so.
            raise CUDAError(str(problem)) from None
