"""Starts the kernels that Inductor launches by itself, and says which ones have no checks."""

import importlib
from typing import Any

from ptxguard import _hooks, _settings
from ptxguard._errors import warn_unguarded
from ptxguard._hooks import Function
from ptxguard._places import caller

_TRITON = "ptxguard.frontends.triton.launch"
_GENERATED_MODULES = "torch._inductor.runtime.compile_tasks."
_FORMATS = {"l": "q", "K": "Q"}


def _pointer_format(stock: Function, source: Any) -> Any:
    """Generated code may leave the view that it is passed, since it indexes as `as_strided` does.

    A user's kernel is copied into the same modules, but keeps its name.
    """
    function = getattr(source, "fn", None)
    module, name = (getattr(function, each, "") for each in ("__module__", "__name__"))
    is_generated = module.startswith(_GENERATED_MODULES) and name.startswith("triton_")
    return "S" if is_generated else stock(source)


def _make_static(stock: Function, static: Any, kernel: Any) -> None:
    """What is set here is pickled with the kernel, by compile workers and by the caches."""
    stock(static, kernel)
    if guarded := getattr(kernel.metadata, "ptxguard", None):
        static.ptxguard = guarded, importlib.import_module(_TRITON).pointer_format(kernel.src)
    elif refusal := getattr(kernel.metadata, "ptxguard_refusal", None):
        static.ptxguard_refusal = refusal


def _bind(static: Any) -> Any:
    guarded, pointer = static.ptxguard
    formats = "".join({**_FORMATS, "O": pointer}.get(each, each) for each in static.arg_tys)
    scratch = "0" * (static.has_global_scratch + static.has_profile_scratch)
    kernel = importlib.import_module(_TRITON).open_kernel(guarded, static.name, static.function)
    return kernel.bind(formats + scratch, 32 * static.num_warps, static.shared)


def _make_launcher(stock: Function, result: Any) -> Any:
    launcher = stock(result)
    if hasattr(result.kernel, "ptxguard"):
        if "runner" not in launcher.__globals__:
            raise LookupError("its static launcher has no runner")
        launcher.__globals__["runner"] = launcher.ptxguard = _bind(result.kernel)
    return launcher


def _warn_if_stock(tuner: Any) -> None:
    """Triton's own launcher speaks for itself."""
    launcher = tuner.launchers[0] if tuner.launchers else None
    if getattr(launcher, "_is_static", False) and not hasattr(launcher, "ptxguard"):
        refusals = (getattr(each.kernel, "ptxguard_refusal", "") for each in tuner.compile_results)
        reason = max(refusals, default="") or (
            "it was not compiled while ptxguard was on; torch.compiler.reset() compiles anew"
        )
        if tuner.device_props.type == "cuda":
            warn_unguarded(caller(), f"'{tuner.fn.__name__}'", reason)


def _attach_to_static_kernels(module: Any) -> None:
    _hooks.wrap(module.StaticallyLaunchedTritonKernel, "__init__", _make_static)


def _attach_to_launchers(module: Any) -> None:
    stock = module.CachingAutotuner.run
    seen = "ptxguard_has_run"

    # This runs at each launch, so it does without the usual wrapper.
    def run(tuner: Any, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        result = stock(tuner, *args, **kwargs)
        if _settings.current is not None and not hasattr(tuner, seen):
            setattr(tuner, seen, True)
            _warn_if_stock(tuner)
        return result

    _hooks.replace(module.CachingAutotuner, "run", run)
    _hooks.wrap(module.StaticTritonCompileResult, "make_launcher", _make_launcher)


ACTIONS = (
    (_TRITON, lambda module: _hooks.wrap(module, "pointer_format", _pointer_format)),
    ("torch._inductor.runtime.static_triton_launcher", _attach_to_static_kernels),
    ("torch._inductor.runtime.triton_heuristics", _attach_to_launchers),
)
