"""Attaches ptxguard to each front end that the program imports."""

import functools
import importlib
from typing import NamedTuple

from ptxguard import _hooks, _imports
from ptxguard._errors import UnguardableError, UntestedVersionWarning, warn_at, warn_unguarded
from ptxguard._places import caller
from ptxguard.frontends import unguarded
from ptxguard.frontends.torch import hooks as torch_hooks


class FrontEnd(NamedTuple):
    title: str
    trigger: str  # The module whose import brings it in.
    adapter: str
    version: str  # MODULE.ATTRIBUTE
    tested: tuple[str, ...]


FRONT_ENDS = (
    FrontEnd(
        "numba-cuda",
        "numba.cuda",
        "ptxguard.frontends.numba.hooks",
        "numba_cuda.__version__",
        ("0.30",),
    ),
    FrontEnd(
        "numba-cuda-mlir",
        "numba_cuda_mlir",
        "ptxguard.frontends.mlir.hooks",
        "numba_cuda_mlir.__version__",
        ("0.6",),
    ),
    FrontEnd(
        "CuPy", "cupy", "ptxguard.frontends.cxx.cupy", "cupy.__version__", ("13.6", "14.2", "14.3")
    ),
    FrontEnd(
        "PyCUDA",
        "pycuda.compiler",
        "ptxguard.frontends.cxx.pycuda",
        "pycuda.VERSION_TEXT",
        ("2026.1",),
    ),
    FrontEnd(
        "Triton", "triton", "ptxguard.frontends.triton.hooks", "triton.__version__", ("3.6", "3.9")
    ),
    FrontEnd(
        "PyTorch",
        "torch.utils.cpp_extension",
        "ptxguard.frontends.torch.extensions",
        "torch.__version__",
        ("2.11",),
    ),
    FrontEnd(
        "PyTorch",
        "torch._inductor",
        "ptxguard.frontends.torch.inductor.hooks",
        "torch.__version__",
        ("2.11",),
    ),
)


def attach(front_end: FrontEnd) -> None:
    tested = f"{front_end.title} {' or '.join(front_end.tested)}"

    def give_up(problem: Exception) -> None:
        misfit = f"it needs {tested} ({type(problem).__name__}: {problem})"
        reason = problem if isinstance(problem, UnguardableError) else misfit
        warn_unguarded(caller(), front_end.trigger, reason)

    attachment = _hooks.Attachment(give_up)
    with attachment.attaching():
        module, _, attribute = front_end.version.partition(".")
        version = getattr(importlib.import_module(module), attribute)
        if not any(f"{version}.".startswith(f"{each}.") for each in front_end.tested):
            attachment.is_tested = False
            message = f"ptxguard is tested with {tested}, not {version}"
            warn_at(caller(), UntestedVersionWarning, message)
        importlib.import_module(front_end.adapter).attach()


def watch() -> None:
    unguarded.watch()
    torch_hooks.watch()
    for front_end in FRONT_ENDS:
        _imports.when_imported(front_end.trigger, functools.partial(attach, front_end))
