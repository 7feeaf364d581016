"""Where ptxguard attaches to PyTorch itself.

Many programs use it only for its tensors, so nothing here depends on its release.
"""

import sys
from typing import Any

from ptxguard import _hooks, _imports
from ptxguard._errors import UnguardedWarning, warn_at
from ptxguard._places import caller
from ptxguard.frontends.torch import libraries, waits


def _hide_from_dynamo() -> None:
    """It would compile the hooks that run between the graphs of a compiled function."""
    sys.modules["torch._dynamo.trace_rules"].add("ptxguard")


def _give_up(problem: Exception) -> None:
    message = (
        "PyTorch's waits raise no faults, and its extensions miss overruns between tensors: "
        f"this release does not fit ptxguard ({type(problem).__name__}: {problem})"
    )
    warn_at(caller(), UnguardedWarning, message)


def _attach() -> None:
    torch: Any = sys.modules["torch"]
    with _hooks.Attachment(_give_up).attaching():
        if getattr(getattr(torch, "version", None), "cuda", None):
            waits.attach(torch)
            libraries.attach(torch)
            _hooks.when_imported("torch._dynamo.trace_rules", _hide_from_dynamo)


def watch() -> None:
    _imports.when_imported("torch", _attach)
