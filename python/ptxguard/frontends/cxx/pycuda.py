"""Guards PyCUDA's SourceModule, and the elementwise, reduction and scan kernels made with it."""

import functools
import importlib
import inspect
import sys
import weakref
from collections.abc import Callable
from types import FrameType
from typing import Any

from pycuda import compiler, driver

from ptxguard import _hooks, _places, _settings
from ptxguard._errors import UnguardableError, warn_unguarded
from ptxguard._sources import Generated, Source
from ptxguard.frontends.cxx import dialects, ownership, pycuda_module

_GENERATORS = (
    ("pycuda.elementwise", "ElementwiseKernel"),
    ("pycuda.reduction", "ReductionKernel"),
    ("pycuda.scan", "_ScanKernelBase"),
)
# The parameters by which they take the user's C++.
_STRINGS = (
    "operation",
    "loop_prep",
    "after_loop",
    "preamble",
    "map_expr",
    "reduce_expr",
    "scan_expr",
    "neutral",
)

_hooked: set[type] = set()
# The generated kernels, modules and functions that need no warning, or have had it.
_known: weakref.WeakSet[Any] = weakref.WeakSet()


def _compile(source: Source, request: dict[str, Any]) -> bytes:
    """`request` holds the arguments of SourceModule."""
    arch = request["arch"] or "sm_{}{}".format(*driver.Context.get_device().compute_capability())
    options = compiler.DEFAULT_NVCC_FLAGS if request["options"] is None else request["options"]
    if request["code"]:
        options = [*options, f"-code={request['code']}"]
    return dialects.compile_for_pycuda(
        source, arch, options, request["no_extern_c"], request["include_dirs"]
    ).cubin


def _check_origin(kernel: Any) -> None:
    kernel.ptxguard_is_known = True
    if kernel not in _known and not ownership.pycuda_frames():
        subject = f"this {type(kernel).__name__}"
        warn_unguarded(_places.caller(), subject, "it was compiled before enable()")


def _passing_arrays(stock: Callable[..., Any]) -> Callable[..., Any]:
    """Gives a generated kernel the bounds of its arrays. The usual wrapper is too slow for it."""
    passed = pycuda_module.passed

    @functools.wraps(stock)
    def call(kernel: Any, *args: Any, **kwargs: Any) -> Any:
        outer, passed.values = passed.values, (*args, *kwargs.values()) if kwargs else args
        try:
            result = stock(kernel, *args, **kwargs)
        finally:
            passed.values = outer
        if _settings.current is not None and not hasattr(kernel, "ptxguard_is_known"):
            _check_origin(kernel)
        return result

    return call


def _hook_generators() -> None:
    """A module may still be importing the one that we attach to, and then lacks its class."""
    for module, name in _GENERATORS:
        owner = getattr(sys.modules.get(module), name, None)
        if owner and owner not in _hooked:
            _hooked.add(owner)
            _hooks.replace(owner, "__call__", _passing_arrays(owner.__call__))


def _source_of(text: str, frames: list[FrameType]) -> Source | None:
    """None for one of PyCUDA's own."""
    if not frames:
        return Source(text)
    selves = (frame.f_locals.get("self") for frame in frames)
    _known.update(each for each in selves if isinstance(each, tuple(_hooked)))
    if ownership.is_pycudas_kernel(frames):
        return None
    values = map(frames[0].f_locals.get, _STRINGS)
    return Generated(text, [each for each in values if isinstance(each, str)])


def _create(stock: Callable[..., None], self: Any, *args: Any, **kwargs: Any) -> None:
    _hook_generators()
    if _settings.current is not None:
        request = inspect.signature(stock).bind(self, *args, **kwargs)
        request.apply_defaults()
        frames = ownership.pycuda_frames()
        if source := _source_of(request.arguments["source"], frames):
            try:
                self.module = pycuda_module.Module(_compile(source, request.arguments))
            except (UnguardableError, driver.Error) as reason:
                _known.add(self)
                subject = "this generated kernel" if frames else "this SourceModule"
                warn_unguarded(_places.caller(), subject, reason)
            else:
                self.get_global = self.module.get_global
                return
    stock(self, *args, **kwargs)


def _link(stock: Callable[..., Any], self: Any) -> Any:
    if _settings.current is not None:
        _known.add(self)
        warn_unguarded(_places.caller(), "this DynamicModule", "it is relocatable device code")
    return stock(self)


def _get_function(stock: Callable[..., Any], module: Any, name: str) -> Any:
    function = stock(module, name)
    if module in _known:
        _known.add(function)
    return function


def _launch(stock: Callable[..., Any], function: Any, /, *args: Any, **kwargs: Any) -> Any:
    is_stock = isinstance(function, driver.Function)
    if is_stock and _settings.current is not None and function not in _known:
        _known.add(function)
        if not ownership.pycuda_frames():
            reason = "it is from a file or a buffer, or was compiled before enable()"
            warn_unguarded(_places.caller(), "this PyCUDA function", reason)
    return stock(function, *args, **kwargs)


def attach() -> None:
    for owner in (driver.Context, driver.Stream, driver.Event):
        _hooks.report_after(owner, "synchronize")
    _hooks.report_after(driver, *(name for name in vars(driver) if name.startswith("memcpy_")))
    _hooks.wrap(compiler.DynamicModule, "link", _link)
    _hooks.wrap(compiler.SourceModule, "__init__", _create)
    _hooks.wrap(compiler.CudaModule, "get_function", _get_function)
    for name in ("__call__", "prepared_call", "prepared_timed_call", "prepared_async_call"):
        _hooks.wrap(driver.Function, name, _launch)
    # Its kernels are compiled in their first call, which is too late to hook that.
    importlib.import_module("pycuda.elementwise")
    _hook_generators()
