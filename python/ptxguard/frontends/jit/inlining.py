"""Numba keeps no record of a call that it inlines, so its own code takes the place of that call."""

import functools
from typing import Any

from ptxguard import _hooks, _settings
from ptxguard._language import Language


def _inline(
    language: Language,
    stock: _hooks.Function,
    worker: Any,
    caller: Any,
    block: Any,
    at: int,
    *args: Any,
    **kwargs: Any,
) -> Any:
    call, earlier = block.body[at].loc, set(caller.blocks)
    result = stock(worker, caller, block, at, *args, **kwargs)
    if _settings.current is not None and not language.owns(call.filename):
        for label in caller.blocks.keys() - earlier:
            for statement in caller.blocks[label].body:
                if language.owns(statement.loc.filename):
                    statement.loc = call
    return result


def attach(module: Any, language: Language) -> None:
    _hooks.wrap(module.InlineWorker, "inline_ir", functools.partial(_inline, language))
