"""Makes the waits of Numba's driver raise faults. numba-cuda-mlir has a copy of that driver."""

import functools
import re
from collections.abc import Callable, Iterable
from typing import Any

from ptxguard import _hooks

_WAIT = re.compile(r"cuMemcpy|cu\w+(Synchronize|Query)")


def _bind(stock: _hooks.Function, owner: Any, name: str) -> Any:
    function = stock(owner, name)
    if _WAIT.match(name):
        function = functools.partial(_hooks.call_and_report, function)
        setattr(owner, name, function)
    return function


def _elements(order: Callable[[range], Iterable[int]]) -> _hooks.Function:
    """Python would index until an IndexError, and so take a fault for the end of the array."""
    return lambda array: map(array.__getitem__, order(range(len(array))))


def report_after_those_of(module: Any, device_array: type) -> None:
    _hooks.add(device_array, "__iter__", _elements(iter))
    _hooks.add(device_array, "__reversed__", _elements(reversed))
    _hooks.wrap(module.Driver, "_cuda_python_wrap_fn", _bind, may_retry=False)
    for bound_earlier in list(filter(_WAIT.match, vars(module.driver))):
        delattr(module.driver, bound_earlier)
