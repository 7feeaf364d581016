"""Declares a function of C that returns nothing as C does.

Numba gives it a result. Link-time optimisation drops that, but guarded code is linked as PTX,
where nvJitLink finds that the prototypes differ, and can then crash.
"""

import re
from collections.abc import Callable, Iterable
from typing import Any

from numba.cuda import types
from numba.cuda.cudadrv.linkable_code import CUSource


def note_call(
    stock: Callable[..., Any], convention: Any, builder: Any, callee: Any, result: Any, *rest: Any
) -> Any:
    if result == types.none:
        vars(builder.module).setdefault("ptxguard_void", set()).add(callee.name)
    return stock(convention, builder, callee, result, *rest)


def drop_results(texts: list[str], modules: Iterable[Any], linked: Iterable[Any]) -> list[str]:
    """Only for source code: a function that Numba has compiled does have that result."""
    if not all(isinstance(each, CUSource) or str(each).endswith(".cu") for each in linked):
        return texts
    for name in {name for each in modules for name in getattr(each, "ptxguard_void", ())}:
        function = re.escape(f'@"{name}"(')
        if any(re.search(rf"(?m)^define [^@]*{function}", text) for text in texts):
            continue
        for stock, void in (
            (rf"declare i8\* ({function})", r"declare void \1"),
            (rf"(%\S+) = call i8\* ({function})", r"\1 = bitcast i8* null to i8*\n  call void \2"),
        ):
            texts = [re.sub(stock, void, text) for text in texts]
    return texts
