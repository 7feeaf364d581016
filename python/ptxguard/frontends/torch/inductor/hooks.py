"""Where ptxguard attaches to Inductor, whose modules are imported one by one as it needs them."""

import functools
import sys
from collections.abc import Callable
from typing import Any

from ptxguard import _children, _hooks
from ptxguard.frontends.torch.inductor import caches, launch, model_lines, unguarded


def _attach_to_workers(module: Any) -> None:
    """A worker outlasts `enable()` and `disable()`, so each task brings the state along."""
    _hooks.replace(module, "_worker_compile_triton", _children.Task(module._worker_compile_triton))


_ACTIONS: tuple[tuple[str, Callable[[Any], None]], ...] = (
    ("torch._inductor.async_compile", _attach_to_workers),
    *caches.ACTIONS,
    *launch.ACTIONS,
    *model_lines.ACTIONS,
    *unguarded.ACTIONS,
)


def _attach_to(name: str) -> None:
    for module, action in _ACTIONS:
        if module == name:
            action(sys.modules[name])


def attach() -> None:
    if sys.modules["torch"].version.cuda:
        for name in dict(_ACTIONS):
            _hooks.when_imported(name, functools.partial(_attach_to, name))
