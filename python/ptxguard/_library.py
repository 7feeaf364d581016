"""The C library, as include/ptxguard/ptxguard.h declares it."""

import ctypes
import functools
import hashlib
import importlib.util
import os
import re
import struct
from ctypes import (
    POINTER,
    Structure,
    c_char_p,
    c_int,
    c_int64,
    c_size_t,
    c_uint,
    c_uint64,
    c_void_p,
)
from pathlib import Path
from types import ModuleType
from typing import Any

from ptxguard._errors import Error

INVALID_ARGUMENT = 1
SEVERITIES = ("error", "warning", "note", "remark")


class Input(Structure):
    _fields_ = (("name", c_char_p), ("data", c_char_p), ("size", c_size_t))


class Field(Structure):
    _fields_ = (("key", c_char_p), ("value", c_char_p))


class FrontEnd(Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("library_paths", POINTER(c_char_p)),
        ("library_path_count", c_size_t),
        ("terms", POINTER(Field)),
        ("term_count", c_size_t),
        ("names", POINTER(Field)),
        ("name_count", c_size_t),
        ("hidden_first", c_uint),
        ("hidden_last", c_uint),
        ("index_base", c_int),
        ("column_major", c_int),
        ("numbers_arguments", c_size_t),
        ("blocks_per_program", c_size_t),
    )


class Diagnostic(Structure):
    _fields_ = (
        ("severity", c_int),
        ("name", c_char_p),
        ("message", c_char_p),
        ("file", c_char_p),
        ("line", c_uint),
        ("column", c_uint),
        ("function", c_char_p),
        ("fields", POINTER(Field)),
        ("field_count", c_size_t),
    )


ARRAY = struct.Struct("N P I I I I Q Q P P")


class Array(Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("name", c_char_p),
        ("parameter", c_uint),
        ("offset", c_uint),
        ("argument", c_uint),
        ("rank", c_uint),
        ("data", c_uint64),
        ("element_size", c_uint64),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
    )


class Frame(Structure):
    _fields_ = (
        ("function", c_char_p),
        ("file", c_char_p),
        ("line", c_uint),
        ("column", c_uint),
        ("role", c_int),
    )


class Fault(Structure):
    _fields_ = (
        ("report", c_char_p),
        ("cause", c_char_p),
        ("space", c_char_p),
        ("kind", c_char_p),
        ("file", c_char_p),
        ("line", c_uint),
        ("column", c_uint),
        ("function", c_char_p),
        ("object", c_char_p),
        ("help", c_char_p),
        ("parameter", c_int),
        ("context_lost", c_int),
        ("bytes", c_uint64),
        ("offset", c_int64),
        ("size", c_uint64),
        ("address", c_uint64),
        ("block", c_uint * 3),
        ("thread", c_uint * 3),
        ("grid_dim", c_uint * 3),
        ("block_dim", c_uint * 3),
        ("shared_bytes", c_uint),
        ("message", c_char_p),
        ("object_kind", c_char_p),
        ("name", c_char_p),
        ("argument", c_uint),
        ("field_offset", c_uint),
        ("origin", Frame),
        ("frames", POINTER(Frame)),
        ("frame_count", c_size_t),
        ("advice", c_char_p),
        ("array", POINTER(Array)),
        ("index", POINTER(c_int64)),
        ("is_ambiguous", c_int),
        ("axis", c_int),
        ("axis_index", c_int64),
        ("axis_size", c_uint64),
        ("is_linear", c_int),
        ("launch_sites", POINTER(Frame)),
        ("launch_site_count", c_size_t),
        ("alignment", c_uint),
        ("misalignment", c_uint),
        ("other_kind", c_char_p),
        ("other_frames", POINTER(Frame)),
        ("other_frame_count", c_size_t),
        ("other_thread", c_uint * 3),
        ("depth", c_uint64),
    )


class Amendment(Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("function", c_char_p),
        ("name", c_char_p),
        ("array", c_char_p),
        ("frames", POINTER(Frame)),
        ("origin", POINTER(Frame)),
        ("source_line", c_char_p),
        ("argument", c_size_t),
        ("other_frames", POINTER(Frame)),
        ("other_source_line", c_char_p),
    )


# The result, then the parameters.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "version": (c_char_p,),
    "compile_for": (
        c_int,
        POINTER(FrontEnd),
        POINTER(Input),
        c_size_t,
        POINTER(c_char_p),
        c_size_t,
        POINTER(c_void_p),
    ),
    "is_compiler_option": (c_int, c_char_p),
    "result_output": (c_void_p, c_void_p, POINTER(c_size_t)),
    "result_diagnostic": (POINTER(Diagnostic), c_void_p, c_size_t),
    "result_free": (None, c_void_p),
    "last_error": (c_char_p,),
    "read_options": (c_int,),
    "suppression_summary": (c_char_p,),
    "last_loss": (c_char_p,),
    "kernel_open_for": (c_int, POINTER(FrontEnd), c_void_p, POINTER(c_void_p)),
    "kernel_close": (None, c_void_p),
    "limit_occupancy": (c_int, c_void_p, c_int, c_size_t, POINTER(c_int)),
    "take_fault": (POINTER(Fault),),
    "fault_amend": (c_int, POINTER(Fault), POINTER(Amendment)),
    "fault_free": (None, POINTER(Fault)),
    "rearm": (c_int,),
    "supervise_libraries": (None,),
    "supervised_count": (c_size_t,),
    "note_part": (None, c_uint64, c_uint64),
    "fail_waits_of": (c_int, c_char_p),
}


def root() -> Path:
    """The folder that holds ptxguard's `bin` and `lib`."""
    return Path(os.environ.get("PTXGUARD_ROOT") or Path(__file__).with_name("_native"))


def _not_built(problem: Exception) -> Error:
    return Error(
        f"cannot load ptxguard's library: {problem}; install the package with pip, "
        "or set PTXGUARD_ROOT to a build folder"
    )


@functools.cache
def library() -> ctypes.CDLL:
    try:
        loaded = ctypes.CDLL(str(root() / "lib" / "libptxguard-c.so.0"))
    except OSError as problem:
        raise _not_built(problem) from None
    for name, (result, *parameters) in _SIGNATURES.items():
        function = getattr(loaded, f"ptxguard_{name}")
        function.restype, function.argtypes = result, parameters
    return loaded


@functools.cache
def launcher() -> ModuleType:
    """The module that `_launcher.pyi` declares."""
    library()
    file = root() / "lib" / "ptxguard-python.abi3.so"
    spec = importlib.util.spec_from_file_location("ptxguard._launcher", file.absolute())
    assert spec and spec.loader
    try:
        module = importlib.util.module_from_spec(spec)
    except ImportError as problem:
        raise _not_built(problem) from None
    spec.loader.exec_module(module)
    return module


def text(raw: bytes) -> str:
    return raw.decode(errors="replace")


def version() -> str:
    return text(library().ptxguard_version())


_BINARIES = (
    "lib/libptxguard-c.so.0",
    "lib/libPTXGuard.so",
    "lib/libPTXGuardDialect.so",
    "bin/ptxguard-nvcc",
)
# The head of an ELF note of the type NT_GNU_BUILD_ID, with the size of what follows it.
_BUILD_ID = re.compile(rb"\x04\0\0\0([\x08-\x40])\0\0\0\x03\0\0\0GNU\0")


def _identity_of(file: Path) -> bytes:
    """A build ID spares reading a binary, and outlasts `strip`. It lies on the first page."""
    try:
        with file.open("rb") as stream:
            start = stream.read(4096)
            if start.startswith(b"\x7fELF") and (note := _BUILD_ID.search(start)):
                return start[note.end() :][: ord(note[1])]
            return start + stream.read()
    except OSError:
        return b""


@functools.cache
def build_id() -> str:
    """Changes with all that makes a kernel's code, and not with where that is installed."""
    files = [
        *(root() / name for name in _BINARIES),
        *sorted((root() / "lib" / "ptxguard").glob("**/*")),
        *sorted(Path(__file__).parent.glob("**/*.py")),
    ]
    digests = (hashlib.sha256(_identity_of(file)).digest() for file in files)
    return hashlib.sha256(b"".join(digests)).hexdigest()[:32]
