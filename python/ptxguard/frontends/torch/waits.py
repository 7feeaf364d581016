"""Raises a pending fault from whatever makes PyTorch wait for the device.

Every operator that brings a value to the host ends in one call of cudaStreamSynchronize. The C
library makes that call fail while a fault is pending, as it would have after the bad access itself.
PyTorch turns the failure into an AcceleratorError, and that is where the fault takes its place. So
no method of a tensor is wrapped, and an operator that does not wait costs nothing more.
"""

import contextlib
import operator
import sys
import threading
from typing import Any

from ptxguard import _faults, _hooks
from ptxguard._library import library

# These reach CUDA through libc10_cuda. That is left alone: its allocator cannot survive a failure.
_EXPLICIT_WAITS = (
    ("_C", "_cuda_synchronize"),
    ("_C", "_accelerator_synchronizeDevice"),
    *((owner, "synchronize") for owner in ("cuda.Stream", "cuda.Event", "Stream", "Event")),
)


_thread = threading.local()


def _fault_or_new(kind: type[Exception], /, *args: Any) -> BaseException:
    """PyTorch's call must not fail. Python follows it with one that converts the result."""
    __tracebackhide__ = True
    substitute: BaseException | None = vars(_thread).pop("substitute", None)
    if substitute is not None and args and args[0] is substitute:
        # Python 3.10 would go on taking the result for one of the class that it has called.
        if sys.version_info < (3, 11):
            raise substitute
        return substitute
    try:
        if args and str(args[0]).startswith("CUDA error"):
            _faults.raise_pending()
    except BaseException as fault:
        _thread.substitute = fault
        return fault.with_traceback(None)
    return RuntimeError.__new__(kind, *args)


def attach(torch: Any) -> None:
    for owner, name in _EXPLICIT_WAITS:
        # Each release has only some of these.
        with contextlib.suppress(AttributeError):
            _hooks.report_after(operator.attrgetter(owner)(torch), name)
    # That class came with PyTorch 2.8, and a build may have CUDA's runtime linked statically.
    if hasattr(torch, "AcceleratorError") and library().ptxguard_fail_waits_of(b"libtorch_cuda.so"):
        torch.AcceleratorError.__new__ = staticmethod(_fault_or_new)
    else:
        _hooks.report_after(torch.Tensor, "cpu", "item", "tolist")
