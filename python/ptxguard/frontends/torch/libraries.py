"""Notices each guarded extension that is loaded, whoever has built it."""

import ctypes
import os
import sys
from importlib.machinery import ExtensionFileLoader
from typing import Any

from ptxguard import _faults, _hooks
from ptxguard.frontends.torch import allocator

# Every version of the host runtime has this function of Allocator.h.
_SIGN = "__ptxguard_v1_declare"


def _inspect(file: str) -> None:
    try:
        loaded = ctypes.CDLL(file, os.RTLD_NOLOAD | os.RTLD_LAZY)
    except OSError:
        return
    if hasattr(loaded, _SIGN):
        allocator.track()


def _create_module(stock: _hooks.Function, loader: Any, spec: Any) -> Any:
    module = stock(loader, spec)
    _inspect(spec.origin)
    return module


def _load_library(stock: _hooks.Function, operators: Any, *args: Any, **kwargs: Any) -> None:
    earlier = set(operators.loaded_libraries)
    stock(operators, *args, **kwargs)
    for file in operators.loaded_libraries - earlier:
        _inspect(file)


def attach(torch: Any) -> None:
    _faults.supervise_libraries()
    _hooks.wrap(ExtensionFileLoader, "create_module", _create_module)
    _hooks.wrap(type(torch.ops), "load_library", _load_library)
    for file in list(torch.ops.loaded_libraries):
        _inspect(file)
    for module in list(sys.modules.values()):
        loader = getattr(module, "__dict__", {}).get("__loader__")
        if isinstance(loader, ExtensionFileLoader):
            _inspect(loader.path)
