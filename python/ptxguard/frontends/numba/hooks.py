"""Where ptxguard enters numba-cuda's compiler, cache, launcher and driver."""

import functools
import math
import threading
from collections.abc import Callable
from typing import Any

from numba import cuda
from numba.cuda import compiler, cudaimpl, dispatcher, target
from numba.cuda.core import callconv, inline_closurecall
from numba.cuda.cudadrv import devicearray, driver
from numba.cuda.lowering import CUDALower
from numba.cuda.np import arrayobj

from ptxguard import _hooks, _settings
from ptxguard._places import Place, caller
from ptxguard.frontends.jit import inlining, waits
from ptxguard.frontends.jit.verdict import cache_key
from ptxguard.frontends.numba import captures, indexing, lowering, void_calls
from ptxguard.frontends.numba.language import NUMBA, source_file
from ptxguard.frontends.numba.launch import Launcher
from ptxguard.frontends.numba.library import GuardedLibrary

Stock = Callable[..., Any]


class _Launching(threading.local):
    """The guarded kernel whose `launch` this thread is in."""

    kernel: Any = None


_launching = _Launching()


def _identify(function: Any) -> tuple[str, Place]:
    name, code = function.__name__, function.__code__
    return name, Place(source_file(name, code.co_filename), code.co_firstlineno)


def _compile(stock: Stock, function: Any, *args: Any, **kwargs: Any) -> Any:
    result = stock(function, *args, **kwargs)
    if (settings := _settings.current) is not None:
        GuardedLibrary.adopt(result.library, *_identify(function), settings)
    return result


def _shallow_copy(original: Any) -> Any:
    # copy.copy would go through Numba's serialisation.
    copy = object.__new__(type(original))
    vars(copy).update(vars(original))
    return copy


def _guarded_twin(kernel: Any, settings: tuple[str, ...]) -> Any:
    """Of a kernel compiled before enable(). Its IR is reused, as its globals may have changed."""
    if kernel.ptxguard_twin is None:
        twin = _shallow_copy(kernel)
        twin._codelibrary = library = _shallow_copy(kernel._codelibrary)
        for cache in ("ptx", "ltoir", "cubin", "linkerinfo", "cufunc"):
            setattr(library, f"_{cache}_cache", {})
        if hasattr(kernel, "py_func"):
            GuardedLibrary.adopt(library, *_identify(kernel.py_func), settings)
        else:
            GuardedLibrary.adopt(library, library.name, caller(), settings)
        twin.bind()
        kernel.ptxguard_twin = twin
    return kernel.ptxguard_twin


def _as_launched(kernel: Any) -> Any:
    """The guarded form that a launch now would take, or None."""
    if isinstance(kernel.library, GuardedLibrary):
        return kernel
    return None if _settings.current is None else _guarded_twin(kernel, _settings.current)


def _prepare_and_launch(stock: Stock, kernel: Any, *args: Any, **kwargs: Any) -> Any:
    __tracebackhide__ = True
    guarded = _as_launched(kernel)
    outer, _launching.kernel = _launching.kernel, guarded
    try:
        return stock(guarded or kernel, *args, **kwargs)
    finally:
        _launching.kernel = outer


def _launcher_of(kernel: Any, function: Any) -> Launcher | None:
    """`function` is the code of `kernel`, as a Kernel of cuda.core."""
    if not kernel.library.is_guarded:
        return None
    launchers: dict[Any, Launcher] = vars(kernel).setdefault("ptxguard_launchers", {})
    return launchers.get(function) or launchers.setdefault(function, Launcher(kernel, function))


def _submit(stock: Stock, stream: Any, config: Any, function: Any, *values: Any) -> None:
    if launcher := _launching.kernel and _launcher_of(_launching.kernel, function):
        launcher.launch(
            config.grid, config.block, config.shmem_size, stream, config.is_cooperative, values
        )
    else:
        stock(stream, config, function, *values)


def _with_shortcut(hooked: Stock) -> Stock:
    """The two hooks above cost more than the checks. Most launches can do without them.

    Numba's `launch` then only prepares the arguments, and copies back those from the host.
    """

    @functools.wraps(hooked)
    def launch(
        kernel: Any, args: Any, griddim: Any, blockdim: Any, stream: Any = 0, sharedmem: int = 0
    ) -> Any:
        __tracebackhide__ = True
        guarded = kernel if _settings.current is None else kernel.ptxguard_twin or kernel
        launcher = (
            guarded.ptxguard_launchers
            and not (guarded.debug or guarded.cooperative or isinstance(stream, int))
            and type(griddim) is type(blockdim) is tuple
            and min(griddim + blockdim) > 0
            and guarded.ptxguard_launchers.get(guarded._codelibrary.get_cufunc().kernel)
        )
        if launcher:
            copies: list[Callable[[], None]] = []
            values: list[Any] = []
            for kind, value in zip(guarded.argument_types, args):  # noqa: B905
                guarded._prepare_args(kind, value, stream, copies, values)
            launcher.launch(griddim, blockdim, sharedmem or 0, stream, False, values)
            for copy_back in copies:
                copy_back()
            return None
        return hooked(kernel, args, griddim, blockdim, stream, sharedmem)

    return launch


def _largest_grid(stock: Stock, kernel: Any, blockdim: Any, dynsmemsize: int = 0) -> int:
    """A cooperative grid of this size has to be resident with its checks too."""
    guarded = _as_launched(kernel)
    blocks: int = stock(guarded or kernel, blockdim, dynsmemsize)
    if launcher := guarded and _launcher_of(guarded, guarded.library.get_cufunc().kernel):
        count: int = cuda.get_current_device().MULTIPROCESSOR_COUNT
        threads = math.prod(blockdim) if isinstance(blockdim, tuple) else blockdim
        blocks = count * launcher.kernel.limit_occupancy(blocks // count, threads, dynsmemsize)
    return blocks


def attach() -> None:
    waits.report_after_those_of(driver, devicearray.DeviceNDArray)
    inlining.attach(inline_closurecall, NUMBA)
    indexing.attach()
    _hooks.wrap(callconv.CUDACABICallConv, "call_function", void_calls.note_call)
    _hooks.wrap(cudaimpl, "_generic_array", lowering.make_shared_or_local_array)
    _hooks.wrap(target.CUDATargetContext, "make_constant_array", captures.copy_host_array)
    _hooks.wrap(arrayobj, "_lower_constant_device_array", captures.refer_to_device_array)
    lower = property(lambda _: CUDALower if _settings.current is None else lowering.Lower)
    _hooks.replace(compiler.CUDANativeLowering, "lowering_class", lower)
    _hooks.wrap(dispatcher, "launch", _submit)
    _hooks.wrap(dispatcher.CUDACache, "_index_key", cache_key)
    _hooks.wrap(dispatcher._Kernel, "launch", _prepare_and_launch)
    for name in ("ptxguard_launchers", "ptxguard_twin"):
        _hooks.add(dispatcher._Kernel, name, None)
    if _hooks.is_tested():
        _hooks.replace(dispatcher._Kernel, "launch", _with_shortcut(dispatcher._Kernel.launch))
    _hooks.wrap(dispatcher._Kernel, "max_cooperative_grid_blocks", _largest_grid)
    _hooks.wrap(dispatcher, "compile_cuda", _compile)
    # Code is generated after compile_cuda has returned, and a misfit there has to start anew.
    _hooks.wrap(dispatcher.CUDADispatcher, "compile", lambda stock, *a, **k: stock(*a, **k))
