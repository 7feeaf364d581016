"""The exceptions and warnings of guarded kernels."""

import warnings

from ptxguard._places import Place


class Error(Exception):
    """The base of ptxguard's exceptions."""


class UnguardableError(Error):
    """Says why some code cannot be compiled with checks."""


class LaunchError(Error, RuntimeError):
    """The CUDA driver refused a call. `code` is its CUresult."""

    def __init__(self, message: str, code: int = 0) -> None:
        super().__init__(message)
        self.code = code


class OutOfBoundsError(Error, IndexError):
    """A kernel was stopped before a bad access. Whatever is not known is None."""

    cause: str  # As the first line of a report has it, such as "out-of-bounds".
    space: str  # "global", "shared", "local" or "constant"
    kind: str  # "read", "write" or "atomic"
    filename: str | None
    lineno: int | None
    function: str
    array: str | None
    shape: tuple[int, ...] | None
    index: tuple[int, ...] | None
    axis: int | None = None  # That of an index which is out of bounds.
    axis_index: int | None = None
    axis_size: int | None = None
    alignment: int | None = None  # That which a misaligned access needs.
    depth: int | None = None  # Of a recursion that has overflowed its stack.
    block: tuple[int, ...]
    thread: tuple[int, ...]
    launched_at: tuple[Place, ...] = ()  # Several if any of them could have started the kernel.
    context_lost: bool
    others: tuple["OutOfBoundsError", ...] = ()  # The faults at other places since the last wait.


class RaceError(OutOfBoundsError):
    """Two threads used one element of shared memory with nothing to order them.

    Its cause is "race". The kernel was not stopped.
    """

    other_kind: str
    other_filename: str | None
    other_lineno: int | None
    other_thread: tuple[int, ...]


class KernelWarning(UserWarning):
    """A finding of the passes. Its text ends in `[ptxguard-NAME]`."""


class UnguardedWarning(UserWarning):
    """A kernel runs without some or all of its checks."""


class UntestedVersionWarning(UserWarning):
    """ptxguard has not been tried with this release of a front end."""


def warn_at(place: Place, category: type[Warning], message: str) -> None:
    warnings.warn_explicit(message, category, place.file, place.line)


def warn_unguarded(place: Place, subject: str, reason: object) -> None:
    warn_at(place, UnguardedWarning, f"{subject} runs without ptxguard: {reason}")
