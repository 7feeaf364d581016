"""Finds the arrays among the parameters that Numba has prepared, and launches with their bounds."""

from collections.abc import Iterator, Sequence
from ctypes import c_void_p
from typing import Any, NamedTuple

from cuda.core._kernel_arg_handler import ParamHolder
from numba.cuda import types
from numba.cuda.descriptor import cuda_target

from ptxguard import _driver, _launch, _launch_sites
from ptxguard._arrays import Descriptor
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
        handle = c_void_p(int(function.handle))
        self.kernel = _launch.Kernel(
            kernel.entry_name,
            lambda: _driver.handle_from("cuKernelGetFunction", handle),
            NUMBA,
            kernel.library.verdict.name,
        )
        self._verdict = kernel.library.verdict
        self._is_numbas = NUMBA.owns(self._verdict.place.file)
        parameters = find_parameters(kernel.argument_types)
        self._total = parameters.total
        self._launch = _launch.native.Described(self.kernel, parameters.descriptors()).launch

    def launch(self, stream: Any, config: Any, values: tuple[Any, ...]) -> None:
        if len(values) < self._total:
            raise TypeError("the kernel was given too few arguments")
        if self._is_numbas:
            _launch_sites.note(self._verdict.name, NUMBA)
        parameters = ParamHolder(values)
        self._launch(
            config.grid,
            config.block,
            config.shmem_size,
            stream.__cuda_stream__()[1],
            config.is_cooperative,
            parameters.ptr,
        )
