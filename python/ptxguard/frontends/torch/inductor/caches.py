"""Keeps guarded and stock code apart in Inductor's caches.

The key of a graph covers the AOTAutograd cache, the FX graph cache and the kernels that are bundled
in both. The hash of the back end is written into each kernel's source, which is the key of all that
Inductor keeps of a single kernel, such as its best configuration.
"""

import functools
from typing import Any

from ptxguard import _hooks, _settings
from ptxguard._hooks import Function
from ptxguard._library import build_id
from ptxguard.frontends.torch.inductor import model_lines

# The state in which each key of the AOTAutograd cache was made.
_settings_of: dict[str, tuple[str, ...] | None] = {}


def _describe_graph(stock: Function, details: Any, *args: Any, **kwargs: Any) -> None:
    stock(details, *args, **kwargs)
    if _settings.current is not None:
        # The cached code names the model's lines, which an edit moves without changing the graph.
        details.ptxguard = repr((build_id(), _settings.current, model_lines.of_graph(details.gm)))


def _make_key(stock: Function, *args: Any, **kwargs: Any) -> Any:
    key, *_ = made = stock(*args, **kwargs)
    _settings_of[key] = _settings.current
    return made


def _save(stock: Function, key: str, *args: Any, **kwargs: Any) -> None:
    """A backward graph is compiled when it first runs, and saved under its forward graph's key."""
    if _settings_of.get(key) == _settings.current:
        stock(key, *args, **kwargs)


def _attach_to_graphs(module: Any) -> None:
    _hooks.wrap(module.FxGraphHashDetails, "__init__", _describe_graph)


def _attach_to_autograd(module: Any) -> None:
    _hooks.wrap(module, "autograd_cache_key", _make_key)
    _hooks.wrap(module.AOTAutogradCache, "save", _save)


def _attach_to_kernels(module: Any) -> None:
    """Triton's hash follows the state, but PyTorch would ask for it only once."""
    compute = module.triton_hash_with_backend.__wrapped__
    in_state = functools.cache(lambda _settings: compute())
    _hooks.wrap(module, "triton_hash_with_backend", lambda _stock: in_state(_settings.current))
    module.triton_hash_with_backend.cache_clear = in_state.cache_clear


ACTIONS = (
    ("torch._inductor.codecache", _attach_to_graphs),
    ("torch._functorch._aot_autograd.autograd_cache", _attach_to_autograd),
    ("torch.utils._triton", _attach_to_kernels),
)
