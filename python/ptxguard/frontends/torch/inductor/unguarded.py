"""Says which of Inductor's kernels run without checks."""

import functools
import inspect
from typing import Any

from ptxguard import _hooks, _settings
from ptxguard._errors import warn_unguarded
from ptxguard._hooks import Function
from ptxguard._places import caller

# The methods of AsyncCompile that take kernels in another language than Triton.
_OTHER_LANGUAGES = {"cuda": "CUTLASS", "cutedsl": "CuTe DSL", "nv_universal_gemm": "CUTLASS"}


def _warn_of_cpp(subject: str, device: str) -> None:
    if _settings.current is not None and device.startswith("cuda"):
        reason = "it launches its kernels from C++, which passes no bounds"
        warn_unguarded(caller(), subject, reason)


def _given_device(subject: str, parameter: str, stock: Function, /, *args: Any, **rest: Any) -> Any:
    _warn_of_cpp(subject, inspect.signature(stock).bind(*args, **rest).arguments.get(parameter, ""))
    return stock(*args, **rest)


def _load_wrapper(stock: Function, cache: Any, *args: Any, **kwargs: Any) -> Any:
    subject = "a graph that is compiled with cpp_wrapper"
    return _given_device(subject, "device_type", stock, cache, *args, **kwargs)


def _load_package(stock: Function, model: Any, loader: Any) -> None:
    stock(model, loader)
    _warn_of_cpp("a model of AOTInductor", loader.get_metadata().get("AOTI_DEVICE_KEY", ""))


def _compile_other(language: str, stock: Function, /, *args: Any, **kwargs: Any) -> Any:
    if _settings.current is not None:
        reason = "ptxguard supports only its Triton kernels"
        warn_unguarded(caller(), f"a {language} kernel of torch.compile", reason)
    return stock(*args, **kwargs)


def _attach_to_cpp_wrapper(module: Any) -> None:
    owner, name = module.CppWrapperCodeCache, "load_pybinding_async"
    wrapper = _hooks.hooked(getattr(owner, name).__func__, _load_wrapper)
    _hooks.replace(owner, name, classmethod(wrapper))


def _attach_to_packages(module: Any) -> None:
    _hooks.wrap(module.AOTICompiledModel, "__init__", _load_package)


def _attach_to_libraries(module: Any) -> None:
    hook = functools.partial(_given_device, "a model of AOTInductor", "device")
    _hooks.wrap(module, "aot_load", hook)


def _attach_to_other_languages(module: Any) -> None:
    for name, language in _OTHER_LANGUAGES.items():
        _hooks.wrap(module.AsyncCompile, name, functools.partial(_compile_other, language))


ACTIONS = (
    ("torch._inductor.async_compile", _attach_to_other_languages),
    ("torch._inductor.codecache", _attach_to_cpp_wrapper),
    ("torch.export.pt2_archive._package", _attach_to_packages),
    ("torch._export", _attach_to_libraries),
)
