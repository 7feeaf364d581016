"""Where ptxguard attaches to Triton."""

import functools
import hashlib
from contextvars import ContextVar
from typing import Any

from triton.backends.nvidia.compiler import CUDABackend
from triton.backends.nvidia.driver import CudaLauncher
from triton.compiler import ASTSource
from triton.runtime import jit
from triton.runtime.autotuner import Autotuner

from ptxguard import _faults, _hooks, _settings
from ptxguard._errors import OutOfBoundsError, warn_unguarded
from ptxguard._hooks import Function
from ptxguard._library import build_id
from ptxguard._places import caller
from ptxguard.frontends.triton.launch import Launcher
from ptxguard.frontends.triton.stages import Compilation

# Triton looks for a source in its cache, and then sets up stages that are not given it.
_source: ContextVar[Any] = ContextVar("source", default=None)


def _add_stages(stock: Function, backend: Any, stages: Any, options: Any, *rest: Any) -> None:
    stock(backend, stages, options, *rest)
    if _settings.current is not None:
        Compilation(stages, backend, options, _settings.current, _source.get())


def _hash_backend(stock: Function, backend: Any) -> str:
    if _settings.current is None:
        return str(stock(backend))
    return f"{stock(backend)}-ptxguard-{build_id()}-{_settings.current}"


def _hash_source(stock: Function, source: Any) -> str:
    """Triton shares a kernel among files that have the same text, but a report names its file."""
    if _settings.current is None:
        return str(stock(source))
    _source.set(source)
    key = f"{stock(source)}-{source.fn.fn.__code__.co_filename!a}"
    return hashlib.sha256(key.encode()).hexdigest()


@functools.cache
def _guarded_key(key: str, settings: tuple[str, ...]) -> str:
    """A string that is kept is hashed only once."""
    return f"{key}ptxguard{' '.join(settings)}"


def _separate_kernels_in_memory() -> None:
    stock = jit.compute_cache_key

    # This runs at each launch, so it does without the usual wrapper.
    def compute_cache_key(known: Any, specialization: Any, options: Any) -> Any:
        key = stock(known, specialization, options)
        return key if _settings.current is None else _guarded_key(key, _settings.current)

    _hooks.replace(jit, "compute_cache_key", compute_cache_key)


def _make_launcher(stock: Function, launcher: Any, source: Any, metadata: Any) -> None:
    if hasattr(metadata, "ptxguard"):
        launcher.__class__ = Launcher
        launcher.adopt(source, metadata)
    else:
        stock(launcher, source, metadata)
        launcher.ptxguard_metadata = metadata


def _launch_stock(stock: Function, launcher: Any, *args: Any) -> None:
    if _settings.current is not None and not hasattr(launcher, "ptxguard_has_warned"):
        launcher.ptxguard_has_warned = True
        metadata = getattr(launcher, "ptxguard_metadata", None)
        reason = getattr(metadata, "ptxguard_refusal", "it was not compiled while ptxguard was on")
        warn_unguarded(caller(), f"'{metadata.name}'" if metadata else "a Triton kernel", reason)
    stock(launcher, *args)


def _try_configuration(stock: Function, tuner: Any, *args: Any, config: Any, **meta: Any) -> Any:
    __tracebackhide__ = True
    # A fault of earlier work is not this configuration's.
    _faults.synchronize()
    try:
        times = stock(tuner, *args, config=config, **meta)
        _faults.synchronize()
    except OutOfBoundsError as fault:
        fault.args = (f"{fault}\n  note: the autotuner was trying the configuration {config}",)
        raise
    return times


def attach() -> None:
    _hooks.wrap(CUDABackend, "add_stages", _add_stages)
    _hooks.wrap(CUDABackend, "hash", _hash_backend)
    _hooks.wrap(ASTSource, "hash", _hash_source)
    _separate_kernels_in_memory()
    _hooks.wrap(CudaLauncher, "__init__", _make_launcher, may_retry=False)
    _hooks.wrap(CudaLauncher, "__call__", _launch_stock, may_retry=False)
    _hooks.wrap(Autotuner, "_bench", _try_configuration, may_retry=False)
