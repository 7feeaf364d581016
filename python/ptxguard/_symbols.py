"""Carries the name and shape of a Python array through the compiler, in the name of its symbol.

They then need no table beside the code, and survive Numba's disk cache.
"""

import re

from ptxguard._arrays import Layout

_SYMBOL = re.compile(r"py\$([\w$]*?)\$\$(\d+)([CF])([\dx]*)\$\$\w+(?:\.\d+|_\$_\d+)*", re.ASCII)
# Numba passes an array as several parameters, of which the fifth is its pointer.
_PARAMETER = re.compile(r"(\w+)((?:\.\d+)*?)(?:\.4)?")
# Numba tags each function with its version and flags.
_DEMANGLED = re.compile(r"(?:\w+::)*(\w+)(?:\[abi:\w+\]?)+.*")
_DEFINITION = re.compile(r'^define [^@]*@"?(_Z[^"(]*)|[@%]"?(py\$[\w$]+)', re.MULTILINE)


def encode(name: str, shape: tuple[int, ...], itemsize: int, order: str, serial: object) -> str:
    escaped = re.sub(r"\W", lambda match: f"${ord(match[0]):06x}", name, flags=re.ASCII)
    return f"py${escaped}$${itemsize}{order}{'x'.join(map(str, shape))}$${serial}"


def decode(symbol: str) -> tuple[str, Layout | None]:
    """The name in the source, and the layout if the symbol holds one."""
    if match := _SYMBOL.fullmatch(symbol):
        name = re.sub(r"\$(.{6})", lambda escape: chr(int(escape[1], 16)), match[1])
        shape = [int(extent) for extent in match[4].split("x") if extent]
        return name, Layout.contiguous(shape, int(match[2]), match[3])
    return symbol, None


def argument_of(parameter: str) -> str:
    """The argument, or the item of a tuple, that a pointer parameter is part of."""
    match = _PARAMETER.fullmatch(parameter)
    return match[1] + re.sub(r"\.(\d+)", r"[\1]", match[2]) if match else parameter


def function_of(demangled: str) -> str:
    """The name in the source, if the function is one of Numba's."""
    match = _DEMANGLED.fullmatch(demangled)
    return match[1] if match else demangled


def _innermost_name(mangled: str) -> str:
    name, rest = mangled, mangled.removeprefix("_Z").removeprefix("N")
    while length := re.match(r"\d+", rest):
        end = length.end() + int(length[0])
        name, rest = rest[length.end() : end], rest[end:]
    return name


def names_in(module: str) -> dict[str, str]:
    """The name in the source of each function and array of some IR, by its symbol."""
    return {
        function or array: _innermost_name(function) if function else decode(array)[0]
        for function, array in _DEFINITION.findall(module)
    }
