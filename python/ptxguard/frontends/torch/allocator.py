"""Gives the bounds of each block of PyTorch's caching allocator to code that has only pointers.

Only C++ can follow that allocator, and its interface changes with each release. So Tracker.cpp is
compiled against the PyTorch in use, once.
"""

import contextlib
import ctypes
import functools
import hashlib
import importlib
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from ptxguard._errors import UnguardableError, UnguardedWarning, warn_at
from ptxguard._library import library, text
from ptxguard._places import caller
from ptxguard.frontends.cxx import cache

_SOURCE = Path(__file__).with_name("Tracker.cpp")


def _warn(reason: object) -> None:
    message = f"extensions and tables of pointers miss overruns between tensors: {reason}"
    warn_at(caller(), UnguardedWarning, message)


def _compile(torch: Any, output: Path) -> None:
    extensions = importlib.import_module("torch.utils.cpp_extension")
    command = [
        *extensions.get_cxx_compiler().split(),
        *("-std=c++2a", "-O1", "-shared", "-fPIC", "-fvisibility=hidden"),
        f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}",
        *(f"-isystem{folder}" for folder in extensions.include_paths("cuda")),
        *(_SOURCE, "-o", output, f"-L{extensions.TORCH_LIB_PATH}", "-lc10", "-lc10_cuda"),
    ]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        errors = (line for line in done.stderr.splitlines() if "error" in line)
        raise UnguardableError(next(errors, done.stderr.strip()))


def _load(torch: Any) -> ctypes.CDLL:
    """A cache that cannot be written only costs time."""
    release = f"{torch.__version__} {torch.version.git_version} {torch.compiled_with_cxx11_abi()}"
    key = hashlib.sha256(release.encode() + _SOURCE.read_bytes()).hexdigest()[:32]
    cached = cache.folder() / "torch" / f"tracker-{key}.so"
    with contextlib.suppress(OSError):
        return ctypes.CDLL(str(cached))
    with tempfile.TemporaryDirectory(prefix="ptxguard-") as scratch:
        _compile(torch, built := Path(scratch, cached.name))
        with contextlib.suppress(OSError):
            cache.write(cached, built.read_bytes())
        return ctypes.CDLL(str(built))


def _start(torch: Any, tracker: ctypes.CDLL) -> None:
    # The driver knows each allocation of that one.
    if torch.cuda.get_allocator_backend() == "cudaMallocAsync":
        return
    tracker.startTracking.restype = ctypes.c_char_p
    if problem := tracker.startTracking(library().ptxguard_note_part):
        _warn(text(problem))


@functools.cache
def track() -> None:
    torch: Any = sys.modules["torch"]
    try:
        tracker = _load(torch)
    except (ImportError, OSError, UnguardableError) as problem:
        _warn(f"following PyTorch's allocator needs a C++ compiler and CUDA's headers ({problem})")
    else:
        # The allocator has no devices before CUDA has started.
        torch.cuda._lazy_call(functools.partial(_start, torch, tracker))
