"""Turns the faults that kernels have left into an exception."""

import sys
import threading
import weakref
from typing import Any

from ptxguard import _driver
from ptxguard._errors import OutOfBoundsError
from ptxguard._library import library, text
from ptxguard._report import to_error

# The native launch layer holds this and the next two, so they must never be rebound.
# No thread may launch while a fault log is cleared.
lock = threading.RLock()

# The contexts with guarded launches, and whether their places may have reported already.
_needs_rearming: dict[int | None, bool] = {}

launched: set[weakref.ref[Any]] = set()


# How many of the supervised libraries are a parent process's, or None while there can be none.
_inherited_libraries: int | None = None


def supervise_libraries() -> None:
    """From now on, the faults of shared libraries that were built with the plugin are raised."""
    global _inherited_libraries
    library().ptxguard_supervise_libraries()
    _inherited_libraries = _inherited_libraries or 0


def _allow_for_libraries() -> None:
    """They launch unseen, so any context may have had a guarded launch."""
    known = _inherited_libraries
    if known is not None and library().ptxguard_supervised_count() > known:
        _needs_rearming.setdefault(_driver.context_id(), False)


def launched_since_wait() -> list[Any]:
    """The kernels that have been launched since faults were last collected."""
    return [kernel for each in tuple(launched) if (kernel := each()) is not None]


def prepare_launch(context: int | None, stream: int) -> None:
    """Lets every place report again. That waits for the device, which a capture forbids."""
    if _needs_rearming.setdefault(context, False) and not _driver.is_capturing(stream):
        _needs_rearming[context] = bool(library().ptxguard_rearm())


def _take_all() -> list[OutOfBoundsError]:
    taken = []
    while fault := library().ptxguard_take_fault():
        try:
            taken.append(to_error(fault.contents, launched_since_wait()))
        finally:
            library().ptxguard_fault_free(fault)
    return taken


def raise_pending() -> None:
    """Raises the faults that have arrived. It does not wait for more."""
    __tracebackhide__ = True
    _allow_for_libraries()
    if not _needs_rearming:
        return
    with lock:
        if not (taken := _take_all()):
            launched.clear()
            return
        _needs_rearming.update(dict.fromkeys(_needs_rearming, True))
        # A graph is replayed with no launch that we see, so the next launch may be too late.
        if (context := _driver.context_id()) in _needs_rearming:
            _needs_rearming[context] = bool(library().ptxguard_rearm())
            taken += _take_all()
        launched.clear()
    first, *others = taken
    first.others = tuple(others)
    first.args = ("\nalso: ".join(map(str, taken)),)
    raise first


def synchronize() -> None:
    """Waits for the current CUDA context, and raises OutOfBoundsError if a kernel faulted."""
    __tracebackhide__ = True
    _allow_for_libraries()
    if _needs_rearming and _driver.context_id() in _needs_rearming:
        # Any other failure stays with the context, for the front end to report.
        _driver.status_of("cuCtxSynchronize")
    raise_pending()


def print_pending() -> bool:
    """For the end of a process. Counts the suppressed faults, and says if there was another."""
    try:
        synchronize()
    except OutOfBoundsError as fault:
        print(f"ptxguard: error: {fault}", file=sys.stderr, flush=True)
        return True
    finally:
        if _needs_rearming:
            sys.stderr.write(text(library().ptxguard_suppression_summary()))
            # A Process comes here again if it runs `atexit`.
            forget()
    return False


def forget() -> None:
    """A forked process has neither the contexts of its parent nor its faults."""
    global _inherited_libraries
    _needs_rearming.clear()
    if _inherited_libraries is not None:
        _inherited_libraries = library().ptxguard_supervised_count()
