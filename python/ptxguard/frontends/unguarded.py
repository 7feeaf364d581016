"""Says once of each compiler that ptxguard does not support that its kernels are not guarded."""

import functools
import operator
import sys
from typing import Any

from ptxguard import _hooks, _imports, _settings
from ptxguard._errors import warn_unguarded
from ptxguard._places import caller, package_of

# Whose kernels they are, and a module with the functions that compile or start them.
_SIGNS = (
    ("cuda.core", "cuda.core", ("Program.compile",)),
    ("cuda.core", "cuda.core.experimental", ("Program.compile",)),
    ("NVRTC", "cuda.bindings.nvrtc", ("nvrtcCompileProgram",)),
)
# These answer for what they compile.
_USERS_OF_NVRTC = ("cuda", "cupy", "numba", "numba_cuda", "numba_cuda_mlir")

_announced: set[str] = set()


def _announce(title: str, stock: _hooks.Function, /, *args: Any, **kwargs: Any) -> Any:
    # Two frames up, past this function's wrapper, is the caller.
    if (
        title not in _announced
        and _settings.current is not None
        and package_of(sys._getframe(2)) not in _USERS_OF_NVRTC
    ):
        _announced.add(title)
        reason = "ptxguard does not support it, and says so only once"
        warn_unguarded(caller(), f"every kernel that {title} compiles", reason)
    return stock(*args, **kwargs)


def _attach(title: str, module: str, functions: tuple[str, ...]) -> None:
    for function in functions:
        path, _, name = function.rpartition(".")
        # Each release has only some of these.
        with _hooks.Attachment(lambda _: None).attaching():
            owner = operator.attrgetter(path)(sys.modules[module]) if path else sys.modules[module]
            _hooks.wrap(owner, name, functools.partial(_announce, title))


def watch() -> None:
    for sign in _SIGNS:
        _imports.when_imported(sign[1], functools.partial(_attach, *sign))
