"""Guards PyCUDA's SourceModule."""

import inspect
import sys
from collections.abc import Callable
from typing import Any

from pycuda import compiler, driver

from ptxguard import _hooks, _places, _settings
from ptxguard._errors import UnguardableError, warn_unguarded
from ptxguard.frontends.cxx import dialects
from ptxguard.frontends.cxx.pycuda_module import Module


def _compile(request: dict[str, Any]) -> bytes:
    """`request` holds the arguments of SourceModule."""
    arch = request["arch"] or "sm_{}{}".format(*driver.Context.get_device().compute_capability())
    options = compiler.DEFAULT_NVCC_FLAGS if request["options"] is None else request["options"]
    if request["code"]:
        options = [*options, f"-code={request['code']}"]
    return dialects.compile_for_pycuda(
        request["source"], arch, options, request["no_extern_c"], request["include_dirs"]
    ).cubin


def _is_wanted() -> bool:
    """PyCUDA's own kernels are left alone. Between it and us lie a hook and its wrapper."""
    return _settings.current is not None and _places.package_of(sys._getframe(3)) != "pycuda"


def _create(stock: Callable[..., None], self: Any, *args: Any, **kwargs: Any) -> None:
    if _is_wanted():
        request = inspect.signature(stock).bind(self, *args, **kwargs)
        request.apply_defaults()
        try:
            self.module = Module(_compile(request.arguments))
        except (UnguardableError, driver.Error) as reason:
            warn_unguarded(_places.caller(), "this SourceModule", reason)
        else:
            self.get_global = self.module.get_global
            return
    stock(self, *args, **kwargs)


def _link(stock: Callable[..., Any], self: Any) -> Any:
    if _settings.current is not None:
        warn_unguarded(_places.caller(), "this DynamicModule", "it is relocatable device code")
    return stock(self)


def attach() -> None:
    for owner in (driver.Context, driver.Stream, driver.Event):
        _hooks.report_after(owner, "synchronize")
    _hooks.report_after(driver, *(name for name in vars(driver) if name.startswith("memcpy_")))
    _hooks.wrap(compiler.DynamicModule, "link", _link)
    _hooks.wrap(compiler.SourceModule, "__init__", _create)
