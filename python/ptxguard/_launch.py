"""The Python half of the launch layer: what a kernel needs once, or when something goes wrong."""

import ctypes
import weakref
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from ptxguard import _driver, _faults, _library
from ptxguard._errors import KernelWarning, UnguardedWarning, warn_at
from ptxguard._language import Language
from ptxguard._library import library, text
from ptxguard._places import caller

if TYPE_CHECKING:
    from ptxguard import _launcher

    native = _launcher
else:
    native = _library.launcher()

_OPTED_IN = 5  # PTXGUARD_OPTED_IN


def _check(code: int) -> None:
    if code:
        raise _driver.error(text(library().ptxguard_last_error()), code)


class Kernel(native.Kernel):
    """`find_function` gives the CUfunction for the current context.

    `name` is what the user calls the kernel, and `names` what they call its arrays.
    """

    def __init__(
        self,
        symbol: str,
        find_function: Callable[[], int],
        language: Language,
        name: str = "",
        names: Mapping[str, str] | None = None,
    ) -> None:
        self._front_end = language.describe({**(names or {}), **({symbol: name} if name else {})})
        self.language = language
        self._find_function = find_function
        self._opened: dict[int | None, ctypes.c_void_p] = {}
        self._losses: set[int] = set()  # Those that have had their warning.
        self._home = _driver.current_context()

    def _handle(self, context: int | None) -> ctypes.c_void_p:
        if context not in self._opened:
            handle = ctypes.c_void_p()
            _check(
                library().ptxguard_kernel_open_for(self._front_end, self._find_function(), handle)
            )
            weakref.finalize(self, library().ptxguard_kernel_close, handle).atexit = False
            self._opened[context] = handle
            self._home = _driver.current_context()
        return self._opened[context]

    def _make_context_current(self) -> None:
        """PyTorch leaves only the threads of its first device without one."""
        if not _driver.current_context():
            self._home = self._home or _driver.handle_from("cuDevicePrimaryCtxRetain", 0)
            _driver.call("cuCtxPushCurrent_v2", ctypes.c_void_p(self._home))

    def _complain(self, code: int, lost_checks: int) -> None:
        _check(code)
        if lost_checks not in self._losses:
            self._losses.add(lost_checks)
            category = KernelWarning if lost_checks == _OPTED_IN else UnguardedWarning
            warn_at(caller(), category, text(library().ptxguard_last_loss()))

    def limit_occupancy(self, blocks: int, threads: int, shared_bytes: int) -> int:
        """Lowers the blocks on a multiprocessor to what the kernel's checked forms reach."""
        limited = ctypes.c_int(blocks)
        with _faults.lock:
            handle = self._handle(_driver.context_id())
        _check(library().ptxguard_limit_occupancy(handle, threads, shared_bytes, limited))
        return limited.value

    def bind(
        self, formats: str, threads: int, shared_bytes: int, attributes: bytes = b""
    ) -> Callable[..., None]:
        """Gives `launch(grid_x, grid_y, grid_z, stream, *values)`. An empty grid launches nothing.

        `attributes` is an array of CUlaunchAttribute. `formats` has a character for each value:

            b B h H i I q Q   an integer, which wraps as in C
            f d e E           a float, a double, a half, a bfloat16
            P                 None, an address, or a tensor, which has its own bounds
            S                 the same, but a tensor has the bounds of its whole storage
            T                 the address of a tensor map, which is passed by value
            -                 a value that is no parameter
            0                 a null pointer that takes no value
        """
        return native.Bound(self, formats, threads, shared_bytes, attributes)
