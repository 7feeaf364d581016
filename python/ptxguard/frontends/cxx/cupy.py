"""Attaches to CuPy, and guards its RawKernel and RawModule."""

import gc
import threading
from collections.abc import Callable
from typing import Any

import cupy
from cupy._core import core, raw

from ptxguard import _hooks, _places, _settings
from ptxguard._errors import UnguardableError, warn_unguarded
from ptxguard._sources import Source
from ptxguard.frontends.cxx import cupy_generated, cupy_jit, cupy_module, ownership


class _Request(threading.local):
    """Whether this thread is loading a module for the user, and has been told of a refusal."""

    is_guarded = False
    has_warned = False


_request = _Request()


def _refuse(reason: object) -> None:
    _request.has_warned = True
    warn_unguarded(_places.caller(), "this CuPy module", reason)


def _compile(stock: Callable[..., Any], source: str, *args: Any, **kwargs: Any) -> Any:
    if _request.is_guarded:
        options = args[0]
        if ownership.GENERIC_FILTER_1D in source:
            # CuPy 13 adds this, and the toolkit's headers need a later C++.
            options = [each for each in options if each != "--std=c++11"]
        try:
            expressions, backend = kwargs["name_expressions"], kwargs["backend"]
            return cupy_module.Module(Source(source), options, expressions, backend)
        except UnguardableError as reason:
            _refuse(reason)
    elif _settings.current is not None and cupy_jit.is_marked(source):
        with cupy_generated.guarding("this cupyx.jit kernel"):
            return stock(source, *args, **kwargs)
    return stock(source, *args, **kwargs)


# The stock modules that have had their warning.
_refused: set[Any] = set()


def _get_module(stock: Callable[..., Any], code: str | None, *rest: Any) -> Any:
    """CuPy keeps each module for good. Loading one anew would lose what its variables hold."""
    if _settings.current is None or ownership.is_cupys_module(code):
        return stock(code, *rest)
    _request.is_guarded, _request.has_warned = True, False
    try:
        module = stock(code, *rest)
    finally:
        _request.is_guarded = False
    if not isinstance(module, cupy_module.Module) and module not in _refused:
        _refused.add(module)
        if not _request.has_warned:
            _refuse("it was loaded before enable()" if code else "it is compiled already")
    return module


def _forget_functions() -> None:
    """Makes the kernels that have run already ask for their functions again."""
    for each in gc.get_objects():
        # Unlike isinstance, this wakes no lazy proxy.
        if issubclass(type(each), cupy.ElementwiseKernel) and each._elementwise_kernel_memo:
            each._elementwise_kernel_memo.clear()
        elif issubclass(type(each), cupy.RawKernel):
            # Its list of a function for each device is hidden from Python.
            for part in gc.get_referents(each):
                if type(part) is list and any(type(f) is cupy.cuda.Function for f in part):
                    part[:] = [None] * len(part)


def attach() -> None:
    cupy_module.check_layout()
    # Every copy to the host ends in the wait of a stream.
    for owner in (cupy.cuda.stream._BaseStream, cupy.cuda.Event, cupy.cuda.Device):
        _hooks.report_after(owner, "synchronize")
    waits = ("deviceSynchronize", "streamSynchronize", "eventSynchronize", "memcpy")
    _hooks.report_after(cupy.cuda.runtime, *waits)
    _hooks.wrap(core, "compile_with_cache", _compile)
    _hooks.wrap(raw, "_get_raw_module", _get_module)
    cupy_generated.attach()
    cupy_jit.attach()
    _forget_functions()
