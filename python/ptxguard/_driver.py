"""The few calls of the CUDA driver that no front end makes for us."""

import contextlib
import ctypes
import functools
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from typing import Any

from ptxguard._errors import LaunchError

INVALID_VALUE = 1


@functools.cache
def _cuda() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def status_of(name: str, *arguments: Any) -> int:
    return int(getattr(_cuda(), name)(*arguments))


def error(what: str, code: int) -> LaunchError:
    name = c_char_p()
    status_of("cuGetErrorName", code, byref(name))
    return LaunchError(f"{what}: {(name.value or b'unknown error').decode()}", code)


def meaning_of(code: int) -> str:
    words = c_char_p()
    status_of("cuGetErrorString", code, byref(words))
    return (words.value or b"unknown error").decode()


def call(name: str, *arguments: Any) -> None:
    if code := status_of(name, *arguments):
        raise error(f"{name} failed", code)


def handle_from(name: str, *arguments: Any) -> int:
    """Calls a function that returns a handle through its first parameter."""
    handle = c_void_p()
    call(name, byref(handle), *arguments)
    return handle.value or 0


def context_id() -> int | None:
    """Of the current context, if there is one. Unlike a handle, it is never reused."""
    number = c_uint64()
    return None if _cuda().cuCtxGetId(None, byref(number)) else number.value


def current_context() -> int | None:
    context = c_void_p()
    with contextlib.suppress(OSError):  # There is no driver.
        status_of("cuCtxGetCurrent", byref(context))
    return context.value


def is_capturing(stream: int) -> bool:
    state = c_int()
    return bool(status_of("cuStreamIsCapturing", c_void_p(stream), byref(state)) or state.value)


def parameters_of(function: int) -> list[range]:
    """The bytes of each parameter in a kernel's argument buffer."""
    found: list[range] = []
    offset, size = c_size_t(), c_size_t()
    while not status_of(
        "cuFuncGetParamInfo", c_void_p(function), c_size_t(len(found)), byref(offset), byref(size)
    ):
        found.append(range(offset.value, offset.value + size.value))
    return found
