"""Guards the kernels that CuPy generates for the user: elementwise, reducing and fused ones.

CuPy's compiled code calls out to Python twice on the way: to a memoised function that makes the
kernel, where we learn whose it is, and to its compiler, where we see the whole source.
"""

import contextlib
import functools
import inspect
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import cupy
from cupy._core import _cub_reduction, _fusion_kernel, _kernel, _reduction
from cupy.cuda import compiler, function

from ptxguard import _hooks, _places, _settings
from ptxguard._errors import UnguardableError, warn_unguarded
from ptxguard._sources import Generated
from ptxguard.frontends.cxx import cupy_axes, cupy_jit, cupy_module, ownership

# The functions that make kernels, with the position of the kernel's name among their arguments.
_MAKERS = (
    (_kernel, "_get_elementwise_kernel", 4),
    (_reduction, "_ReductionKernel_get_cached_function", 5),
    (_cub_reduction, "_SimpleCubReductionKernel_get_cached_function", 7),
    (_fusion_kernel, "_cuda_compile", 1),
)


class _Request(threading.local):
    """The user's kernel that this thread is about to compile, if any."""

    subject: str | None = None
    strings: Sequence[str] = ()


_request = _Request()


@contextlib.contextmanager
def _requesting(subject: str | None, strings: Sequence[str] = ()) -> Iterator[None]:
    outer = _request.subject, _request.strings
    _request.subject, _request.strings = subject, strings
    try:
        yield
    finally:
        _request.subject, _request.strings = outer


@contextlib.contextmanager
def guarding(subject: str, strings: Sequence[str] = ()) -> Iterator[None]:
    """Guards the module that the block compiles. `strings` are those that the user wrote of it."""
    with _requesting(subject, strings):
        yield
        if _request.subject:
            warn_unguarded(_places.caller(), subject, "this CuPy compiles it in an unknown way")


def _is_cupys_flag(flag: str) -> bool:
    """ptxguard-nvcc has the toolkit's headers, which need a later C++ than CuPy 13 asks for."""
    if not flag.startswith("-I"):
        return bool(re.fullmatch(r"--?std=c\+\+(11|14|17)", flag))
    folder = Path(flag.removeprefix("-I"))
    return folder.is_relative_to(cupy.__path__[0]) or (folder / "cuda_runtime.h").exists()


def _compile(
    stock: Callable[..., Any], source: str, options: Sequence[str] = (), *args: Any, **kwargs: Any
) -> Any:
    subject, _request.subject = _request.subject, None
    if subject:
        text, places = cupy_jit.take_marks(cupy_axes.mark(source))
        text, names = cupy_jit.users_names(text) if places else (text, {})
        names |= {f"_raw_{name}": name for name in re.findall(r"\b_raw_(\w+)", text)}
        names |= dict(re.findall(r"void ((\w+)_pass[12])\(", text))
        generated = Generated(text, _request.strings, places)
        generated.names = names
        flags = [flag for flag in options if not _is_cupys_flag(flag)]
        if "-DCUPY_JIT_MODE" in flags:
            # Without it, CuPy's headers take the tuples that only NVRTC is given.
            flags.append("-DCUPY_JIT_NVCC")
        try:
            language = cupy_jit.LANGUAGE if places else None
            return cupy_module.Module(generated, flags, language=language)
        except UnguardableError as reason:
            warn_unguarded(_places.caller(), subject, reason)
    return stock(source, options, *args, **kwargs)


class _Unguarded(function.Function):
    """An ElementwiseKernel keeps its function for good, so this one asks anew at each launch."""

    def __init__(self, make: Callable[[], Any]) -> None:
        self._make = make

    def linear_launch(self, *args: Any, **kwargs: Any) -> None:
        self._make().linear_launch(*args, **kwargs)


class _Maker:
    """The hook of one of `_MAKERS`. CuPy's own memo holds only stock kernels."""

    def __init__(self, name_at: int) -> None:
        self._name_at = name_at
        self._is_users: dict[Any, bool] = {}
        self._guarded: dict[Any, Any] = {}

    def _make(self, stock: Callable[..., Any], key: Any, /, *args: Any, **kwargs: Any) -> Any:
        if key in self._guarded:
            return self._guarded[key]
        if _settings.current is None:
            return stock(*args, **kwargs)
        strings = [each for each in (*args, *kwargs.values()) if isinstance(each, str)]
        with guarding(f"the kernel '{args[self._name_at]}'", strings):
            return self._guarded.setdefault(key, inspect.unwrap(stock)(*args, **kwargs))

    def __call__(self, stock: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        key = (cupy.cuda.runtime.getDevice(), args, *kwargs.items())
        if (is_users := self._is_users.get(key)) is None:
            is_users = self._is_users[key] = not ownership.is_cupys_kernel(args[self._name_at])
        if not is_users:
            if _request.subject is None:
                return stock(*args, **kwargs)
            # CuPy may run a kernel of its own to generate one of the user's.
            with _requesting(None):
                return stock(*args, **kwargs)
        make = functools.partial(self._make, stock, key, *args, **kwargs)
        is_kept = stock.__name__ == _MAKERS[0][1]
        return _Unguarded(make) if is_kept and _settings.current is None else make()


def attach() -> None:
    _hooks.wrap(compiler, "_compile_module_with_cache", _compile)
    for module, name, name_at in _MAKERS:
        _hooks.wrap(module, name, _Maker(name_at))
