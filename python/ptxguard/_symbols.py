"""Carries the name and shape of a Python array through the compiler, in the name of its symbol.

They then need no table beside the code, and survive Numba's disk cache.
"""

import re

from ptxguard._arrays import Layout

# The name, the size of an item, the order, the shape, and any strides, with `m` for a minus.
_SYMBOL = re.compile(
    r"py\$([\w$]*?)\$\$(\d+)([CF])([\dx]*)(?:s([\dxm]+))?\$\$\w+(?:\.\d+|_\$_\d+)*", re.ASCII
)
# Numba passes an array as several parameters, of which the fifth is its pointer.
_PARAMETER = re.compile(r"(\w+)((?:\.\d+)*?)(?:\.4)?")
# Numba tags each function with its version and flags.
_DEMANGLED = re.compile(r"(?:\w+::)*(\w+)(?:\[abi:\w+\]?)+.*")
# Triton adds the module and the types to a function that it does not inline.
_SPECIALISED = re.compile(r"(?:[\w<>]+\.)+(\w+?)__\w*")
_DEFINITION = re.compile(r'^define [^@]*@"?(_Z[^"(]*)|[@%]"?(py\$[\w$]+)', re.MULTILINE)


def _spell(numbers: tuple[int, ...]) -> str:
    return "x".join(map(str, numbers)).replace("-", "m")


def _read(numbers: str) -> tuple[int, ...]:
    return tuple(int(each) for each in numbers.replace("m", "-").split("x") if each)


def encode(name: str, layout: Layout, serial: object) -> str:
    escaped = re.sub(r"\W", lambda match: f"${ord(match[0]):06x}", name, flags=re.ASCII)
    is_plain = layout == Layout.contiguous(layout.shape, layout.itemsize)
    strides = "" if is_plain else f"s{_spell(layout.strides)}"
    return f"py${escaped}$${layout.itemsize}C{_spell(layout.shape)}{strides}$${serial}"


def decode(symbol: str) -> tuple[str, Layout | None]:
    """The name in the source, and the layout if the symbol holds one."""
    if match := _SYMBOL.fullmatch(symbol):
        name = re.sub(r"\$(.{6})", lambda escape: chr(int(escape[1], 16)), match[1])
        layout = Layout.contiguous(_read(match[4]), int(match[2]), match[3])
        return name, layout._replace(strides=_read(match[5])) if match[5] else layout
    return symbol, None


def argument_of(parameter: str) -> str:
    """The argument, or the item of a tuple, that a pointer parameter is part of."""
    match = _PARAMETER.fullmatch(parameter)
    return match[1] + re.sub(r"\.(\d+)", r"[\1]", match[2]) if match else parameter


def function_of(demangled: str) -> str:
    """The name in the source, if the function is one of Numba's or Triton's."""
    match = _DEMANGLED.fullmatch(demangled) or _SPECIALISED.fullmatch(demangled)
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
