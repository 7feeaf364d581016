"""Marks the C++ that cupyx.jit generates with the Python statements that it comes from.

A mark is a comment, so the source stays valid for CuPy's own compiler. It is taken out before
ours sees the source, which then has the same key wherever the function is.
"""

import ast
import inspect
import re
import weakref
from collections.abc import Callable
from typing import Any

from cupyx.jit import _compile, _cuda_types, _interface, _internal_types

from ptxguard import _hooks, _settings
from ptxguard._language import Language
from ptxguard._places import Place
from ptxguard.frontends.cxx import cupy_axes

LANGUAGE = Language(
    {
        "block-index": "jit.blockIdx",
        "early-return": "if i >= n: return",
        "shared-size": "shared_mem=",
        "thread-index": "jit.threadIdx",
    }
)

_MARK = "// ptxguard statement "
_PLACE = "ptxguard_place"  # The attribute of a statement that holds its index in `_places`.

_places: list[Place] = []
_users_scopes: weakref.WeakSet[Any] = weakref.WeakSet()


def _is_wanted(function: Any) -> bool:
    package = str(getattr(function, "__module__", "")).partition(".")[0]
    return _settings.current is not None and package not in ("cupy", "cupyx")


def _parse(stock: Callable[..., Any], function: Any) -> Any:
    tree, source = stock(function)
    if _is_wanted(function):
        file = inspect.unwrap(function).__code__.co_filename
        # CuPy parses the whole file for a lambda, and only the definition otherwise.
        shift = 0 if function.__name__ == "<lambda>" else inspect.getsourcelines(function)[1] - 1
        for node in ast.walk(tree):
            if isinstance(node, ast.stmt) and node is not tree:
                line = next(each.lineno for each in ast.walk(node) if hasattr(each, "lineno"))
                setattr(node, _PLACE, len(_places))
                _places.append(Place(file, line + shift))
    return tree, source


def _transpile(stock: Callable[..., Any], statement: ast.stmt, is_top: bool, scope: Any) -> Any:
    if not hasattr(statement, _PLACE):
        return stock(statement, is_top, scope)
    _users_scopes.add(scope)
    return [f"{_MARK}{getattr(statement, _PLACE)}", *stock(statement, is_top, scope)]


def _index(stock: Callable[..., Any], array: Any, index: Any, scope: Any) -> Any:
    is_array = isinstance(array, _internal_types.Data) and isinstance(
        array.ctype, _cuda_types.CArray
    )
    if is_array and array.ctype._ndim and scope in _users_scopes:
        array = _internal_types.Data(cupy_axes.checked(array.code), array.ctype)
    return stock(array, index, scope)


def is_marked(source: str) -> bool:
    return _MARK in source


def take_marks(source: str) -> tuple[str, dict[int, Place]]:
    """The source without marks, and the places of its lines."""
    lines: list[str] = []
    places, place = {}, None
    for line in source.split("\n"):
        if mark := re.fullmatch(rf"\s*{_MARK}(\d+)", line):
            # The source may have been pickled by another process.
            place = _places[int(mark[1])] if int(mark[1]) < len(_places) else None
            continue
        lines.append(line)
        if line == "}":
            place = None
        if place:
            places[len(lines)] = place
    return "\n".join(lines), places


def users_names(source: str) -> tuple[str, dict[str, str]]:
    """The source, and the Python name of each of its device functions and shared arrays."""
    names = dict(re.findall(r"(?m)^__device__ .*?\b((\w+)_\d+)\(", source))
    functions = source.split("\n}")
    for at, function in enumerate(functions):
        # CuPy numbers the arrays of each function from 1.
        for name, array in re.findall(r"(\w+) = (_smem\d+);", function):
            functions[at] = re.sub(rf"\b{array}\b", f"{array}_{at}", functions[at])
            names[f"{array}_{at}"] = name
    return "\n}".join(functions), names


# How many signatures each kernel had after its last call with ptxguard on.
_counts: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()


def _call(stock: Callable[..., Any], kernel: Any, *args: Any, **kwargs: Any) -> Any:
    """What was compiled with ptxguard off is compiled again."""
    if not _is_wanted(kernel._func):
        return stock(kernel, *args, **kwargs)
    if _counts.get(kernel) != len(kernel._cache):
        kernel._cache.clear()
        kernel._cached_codes.clear()
    try:
        return stock(kernel, *args, **kwargs)
    finally:
        _counts[kernel] = len(kernel._cache)


def attach() -> None:
    _hooks.wrap(_compile, "_parse_function_object", _parse)
    _hooks.wrap(_compile, "_transpile_stmt", _transpile)
    _hooks.wrap(_compile, "_indexing", _index)
    _hooks.wrap(_interface._JitRawKernel, "__call__", _call)
