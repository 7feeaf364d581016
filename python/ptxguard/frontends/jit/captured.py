"""Tells the passes of the arrays that a kernel takes from a global or a closure."""

import re
from collections.abc import Mapping
from typing import Any

from ptxguard import _symbols
from ptxguard._arrays import Layout
from ptxguard.frontends.jit.ir_text import quoted


def _path_to(array: Any, holder: Any) -> str | None:
    """Such as `[1]` or `.gain`. Numba lowers a captured tuple as a whole."""
    if holder is array:
        return ""
    for at, item in enumerate(holder if isinstance(holder, tuple) else ()):
        if (rest := _path_to(array, item)) is not None:
            fields = getattr(holder, "_fields", None)
            return (f".{fields[at]}" if fields else f"[{at}]") + rest
    return None


def _global_of(module: str) -> str:
    is_script = module in ("__main__", "__mp_main__")
    return "a global of the script" if is_script else f"a global of the module '{module}'"


def identify(array: Any, statement: Any, function: Any) -> tuple[str, str] | None:
    """The name of an array and its kind of variable, if this statement of Numba's IR reads it."""
    value: Any = getattr(statement, "value", None)
    # There are three copies of these classes, in as many packages.
    kind = type(value).__name__
    if kind == "FreeVar":
        name, holder, source = value.name, value.value, "a variable of an enclosing function"
    elif kind == "Global":
        name, holder, source = value.name, value.value, _global_of(function.modname)
    elif kind == "Expr" and value.op == "getattr":
        if not (module := getattr(function.typemap[value.value.name], "pymod", None)):
            return None
        name, holder, source = value.attr, getattr(module, value.attr), _global_of(module.__name__)
    else:
        return None
    path = _path_to(array, holder)
    return None if path is None else (name + path, source)


def state_sources(text: str, sources: Mapping[str, str]) -> str:
    """Adds to some IR the kind of variable that each constant copies, by its symbol."""

    def state(definition: re.Match[str]) -> str:
        source = sources.get(definition[1])
        return f'{definition[0]} "ptxguard-captured"={quoted(source)}' if source else definition[0]

    return re.sub(r'(?m)^@"([^"]*)" = .*', state, text)


def state_buffer(name: str, layout: Layout) -> tuple[int, str]:
    """How far a device array reaches below its first element, and the attributes that state it.

    They go on an empty statement of PTX, through which the lowest address passes. A variable could
    not stand for the array: LLVM takes it that two never overlap, and views do.
    """
    below = size = 0
    if 0 not in layout.shape:
        axes = zip(layout.shape, layout.strides, strict=True)
        spans = [(extent - 1) * stride for extent, stride in axes]
        below = -sum(span for span in spans if span < 0)
        size = sum(map(abs, spans)) + layout.itemsize
    symbol = _symbols.encode(name, layout, 0)
    stated = f'"ptxguard-buffer-name"="{symbol}" "ptxguard-buffer-size"="{size}"'
    return below, f"nounwind readnone {stated}"
