"""Finds what the user calls the pointers among a kernel's parameters.

LLVM's IR has no names for them, and Triton's has that of the last variable that they were put in.
"""

import re
from collections.abc import Iterator
from typing import Any


def _leaves(name: str, path: tuple[int, ...], kind: Any) -> Iterator[tuple[str, Any, str]]:
    if isinstance(kind, tuple):
        for at, each in enumerate(kind):
            yield from _leaves(f"{name}[{at}]", (*path, at), each)
    else:
        yield name, path, kind


def names_of(source: Any, module: str) -> dict[str, str]:
    """By `%0`, `%1` and so on. `module` is the text of the kernel's last IR before LLVM's."""
    header = re.search(r"tt\.func public @(\w+).*", module)
    # A file of IR has no source, and is given that of an earlier kernel.
    if not header or not source or not header[1].startswith(source.name):
        return {}
    types = re.findall(r"%[\w.$-]+: (\S+)", header[0])
    pointers = [f"%{at}" for at, each in enumerate(types) if each.startswith("!tt.ptr")]
    # Without the hardware for it, a tensor descriptor becomes a pointer and some numbers.
    has_tensor_maps = any("tensordesc" in each for each in types)
    names = [
        name
        for argument, whole in source.signature.items()
        for name, path, kind in _leaves(argument, (source.fn.arg_names.index(argument),), whole)
        if path not in source.constants
        and (kind.startswith("*") or (kind.startswith("tensordesc") and not has_tensor_maps))
    ]
    return dict(zip(pointers, names, strict=True)) if len(pointers) == len(names) else {}
