"""Tells apart the kernels that a front end compiles from one function."""

import weakref
from collections.abc import Iterable

_described: weakref.WeakKeyDictionary[object, tuple[str, str]] = weakref.WeakKeyDictionary()


def describe(kernel: object, function: str, description: str) -> None:
    _described[kernel] = function, description


def description_of(function: str, suspects: Iterable[object]) -> str | None:
    """That of the function's kernels among `suspects`, if they all have the same."""
    known = filter(None, map(_described.get, suspects))
    found = {description for name, description in known if name == function}
    return found.pop() if len(found) == 1 else None
