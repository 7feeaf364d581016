"""Launches a kernel with the bounds of its arrays."""

import ctypes
import functools
import struct
import sys
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from ptxguard import _driver, _faults, _hooks
from ptxguard._arrays import Argument, Layout, pack
from ptxguard._errors import UnguardedWarning, warn_at
from ptxguard._language import Language
from ptxguard._library import LAUNCH_CONFIG, library, text
from ptxguard._places import caller

# A CUlaunchAttribute: CU_LAUNCH_ATTRIBUTE_COOPERATIVE, then its value.
_COOPERATIVE = (ctypes.c_uint64 * 9)(2, 1)

Dim3 = tuple[int, ...]


class Shape(NamedTuple):
    grid: Dim3
    block: Dim3
    shared_bytes: int
    stream: int
    is_cooperative: bool = False
    attributes: tuple[int, int] = (0, 0)  # The address of some CUlaunchAttribute, and how many.


def dim3(extents: Sequence[int]) -> Dim3:
    return (*map(int, extents), 1, 1, 1)[:3]


def _check(code: int) -> None:
    if code:
        raise _driver.error(text(library().ptxguard_last_error()), code)


@functools.cache
def _report_after_torch_waits() -> None:
    torch: Any = sys.modules["torch"]
    _hooks.report_after(torch.Tensor, "cpu", "item", "tolist")
    for owner in (torch.cuda, torch.cuda.Stream, torch.cuda.Event):
        _hooks.report_after(owner, "synchronize")


def launched_since_wait() -> list["Kernel"]:
    """The kernels that have been launched since faults were last collected."""
    return list(_faults.launched)


def _tensor(at: int, parameter: int, value: Any, whole: bool) -> tuple[int, Argument | None]:
    if value is None or isinstance(value, int):
        return value or 0, None
    address, reached = value.data_ptr(), ctypes.c_uint64()
    if address and _driver.status_of(
        "cuPointerGetAttribute", ctypes.byref(reached), 3, ctypes.c_uint64(address)
    ):
        raise ValueError(f"Pointer argument (at {at}) cannot be accessed from Triton (cpu tensor?)")
    if not all(hasattr(value, name) for name in ("stride", "shape", "element_size")):
        return address, None
    size = value.element_size()
    layout = Layout(tuple(value.shape), tuple(size * each for each in value.stride()), size)
    if whole:
        storage = value.untyped_storage()
        span = size + sum((n - 1) * step for n, step in zip(*layout[:2], strict=True))
        if (storage.data_ptr(), storage.nbytes()) != (address, span):
            layout = Layout((storage.nbytes() // size,), (size,), size)
            return address, Argument(parameter, storage.data_ptr(), layout)
    return address, Argument(parameter, address, layout)


def _scalar(code: str, value: Any) -> bytes:
    if code == "E":
        return bytes(ctypes.c_float(value))[2:]
    if code == "f":
        return bytes(ctypes.c_float(value))
    if code == "T":
        return ctypes.string_at(value, 128)
    return struct.pack(code, value) if code in "de" else bytes(ctypes.c_uint64(value))


class Kernel:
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
        self._find_function = find_function
        self._opened: dict[int | None, ctypes.c_void_p] = {}
        self._losses: set[int] = set()  # Those that have had their warning.

    def _handle(self, context: int | None) -> ctypes.c_void_p:
        if context not in self._opened:
            handle = ctypes.c_void_p()
            _check(
                library().ptxguard_kernel_open_for(self._front_end, self._find_function(), handle)
            )
            weakref.finalize(self, library().ptxguard_kernel_close, handle).atexit = False
            self._opened[context] = handle
        return self._opened[context]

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
        """Gives `launch(grid_x, grid_y, grid_z, stream, *values)`."""
        held = ctypes.create_string_buffer(attributes)
        home = ctypes.c_void_p()
        _driver.status_of("cuCtxGetCurrent", ctypes.byref(home))

        def launch(x: int, y: int, z: int, stream: int, *values: Any) -> None:
            if x * y * z == 0:
                return
            if _driver.context_id() is None:
                _driver.call("cuCtxSetCurrent", home)
            cells: list[bytes] = []
            arrays, given = [], enumerate(values)
            for code in formats:
                at, value = (0, 0) if code == "0" else next(given)
                if code in "PS":
                    value, array = _tensor(at, len(cells), value, code == "S")
                    arrays += [array] if array else []
                if code != "-":
                    cells.append(_scalar(code, value))
            extra = ctypes.addressof(held), len(attributes) // 72
            shape = Shape((x, y, z), (threads, 1, 1), shared_bytes, stream, False, extra)
            self.launch(shape, (ctypes.c_char_p * len(cells))(*cells), arrays)

        return launch

    def launch(self, shape: Shape, parameters: Any, arrays: Sequence[Argument]) -> None:
        """`parameters` is a `void **`, as for cuLaunchKernel."""
        grid, block, shared_bytes, stream, is_cooperative, attributes = shape
        if is_cooperative:
            attributes = ctypes.addressof(_COOPERATIVE), 1
        try:
            config = LAUNCH_CONFIG.pack(*grid, *block, shared_bytes, stream, *attributes)
        except struct.error:
            message = f"cannot launch {grid} blocks of {block} with {shared_bytes} shared bytes"
            raise _driver.error(message, _driver.INVALID_VALUE) from None
        described, _owners = pack(arrays)
        if "torch.cuda" in sys.modules:
            _report_after_torch_waits()
        lost_checks = ctypes.c_int()
        context = _driver.context_id()
        with _faults.lock:
            handle = self._handle(context)
            _faults.prepare_launch(context, stream)
            _faults.launched.add(self)
            _check(
                library().ptxguard_launch_arrays(
                    handle, config, parameters, described, len(arrays), lost_checks
                )
            )
        if lost_checks and lost_checks.value not in self._losses:
            self._losses.add(lost_checks.value)
            warn_at(caller(), UnguardedWarning, text(library().ptxguard_last_loss()))
