"""Memory and barrier checks for the CUDA kernels of Triton, PyTorch, Numba, CuPy and PyCUDA.

A process may import this before pytest does, and it has no assertions: PYTEST_DONT_REWRITE
"""

from ptxguard._activation import disable, enable, is_enabled
from ptxguard._compiler import Compilation, CompileError, Diagnostic, compile
from ptxguard._errors import (
    Error,
    KernelWarning,
    LaunchError,
    OutOfBoundsError,
    RaceError,
    UnguardableError,
    UnguardedWarning,
    UntestedVersionWarning,
)
from ptxguard._faults import synchronize
from ptxguard.frontends.cxx.dialects import precompile_cupy, precompile_pycuda

__all__ = [
    "Compilation",
    "CompileError",
    "Diagnostic",
    "Error",
    "KernelWarning",
    "LaunchError",
    "OutOfBoundsError",
    "RaceError",
    "UnguardableError",
    "UnguardedWarning",
    "UntestedVersionWarning",
    "compile",
    "disable",
    "enable",
    "is_enabled",
    "precompile_cupy",
    "precompile_pycuda",
    "synchronize",
]
