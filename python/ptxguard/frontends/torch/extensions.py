"""Has torch.utils.cpp_extension build with ptxguard-nvcc, or else the stock way with a warning."""

import contextlib
import copy
import inspect
import os
import re
import shlex
import subprocess
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from setuptools.errors import CompileError as BuildError
from torch.utils import cpp_extension

from ptxguard import _hooks, _settings, _sources
from ptxguard._errors import UnguardableError, warn_unguarded
from ptxguard._hooks import Function
from ptxguard._places import caller
from ptxguard.frontends.torch.build_folder import BuildFolder

_VARIABLE = "PYTORCH_NVCC"
_NOT_LOADED = re.compile("undefined symbol|cannot open shared object")


class _Thread(threading.local):
    compiler: Path | None = None


_thread = _Thread()
_environment_lock = threading.Lock()

# The settings with which an extension is built, or why it has none.
_Choice = tuple[str, ...] | UnguardableError
_TOO_LATE = UnguardableError("this process has built it before ptxguard was on")

# What each name was last built from, and how. Built in another way, the same sources would be
# loaded again, and PyTorch aborts when operators are registered twice.
_built: dict[str, tuple[int, _Choice]] = {}


@contextlib.contextmanager
def _building_in(folder: BuildFolder) -> Iterator[None]:
    if cpp_extension.CUDA_HOME is None:
        raise UnguardableError("PyTorch has found no CUDA toolkit")
    with _environment_lock:
        stock = os.environ.get(_VARIABLE) or shlex.quote(f"{cpp_extension.CUDA_HOME}/bin/nvcc")
    folder.prepare(stock, str(Path(torch.__file__).with_name("include")))
    _thread.compiler = folder.compiler
    try:
        yield
    finally:
        _thread.compiler = None


def _join_cuda_home(stock: Function, *parts: str) -> Any:
    """A build without ninja finds nvcc this way."""
    return str(_thread.compiler) if _thread.compiler and parts == ("bin", "nvcc") else stock(*parts)


def _write_ninja_file(stock: Function, *args: Any, **kwargs: Any) -> None:
    with _environment_lock:
        earlier = os.environ.get(_VARIABLE)
        if _thread.compiler:
            os.environ[_VARIABLE] = shlex.quote(str(_thread.compiler)).replace("$", "$$")
        try:
            stock(*args, **kwargs)
        finally:
            os.environ.pop(_VARIABLE, None)
            os.environ.update({} if earlier is None else {_VARIABLE: earlier})


def _has_cuda(sources: list[str]) -> bool:
    return any(cpp_extension._is_cuda_file(os.fspath(each)) for each in sources)


def _warn(name: str, reason: object) -> None:
    warn_unguarded(caller(), f"the extension '{name}'", reason)


def _load_in(folder: BuildFolder, stock: Function, given: dict[str, Any]) -> Any:
    name, versions = given["name"], cpp_extension.JIT_EXTENSION_VERSIONER.entries
    earlier = {name: versions[name]} if name in versions else {}
    try:
        with _building_in(folder):
            return stock(**{**given, "build_directory": str(folder.path)})
    except (ImportError, OSError, RuntimeError) as failure:
        is_refused = isinstance(failure.__cause__, subprocess.CalledProcessError)
        if not is_refused and not _NOT_LOADED.search(f"{failure} {failure.__cause__}"):
            raise
        # Or the stock build would count as a second version, and get another name.
        versions.pop(name, None)
        versions.update(earlier)
        raise folder.explain(failure, given["sources"]) from None


def _load_guarded(stock: Function, given: dict[str, Any], settings: tuple[str, ...]) -> Any:
    # This is where load_inline() has put its strings.
    if (inline := Path(given["build_directory"], "cuda.cu")) in map(Path, given["sources"][1:]):
        _sources.Source(inline.read_text()).lies_in(str(inline))
    loaded = _load_in(folder := BuildFolder(given["build_directory"], settings), stock, given)
    folder.warn_of_findings(given["sources"])
    return loaded


def _choose(name: str, inputs: int) -> _Choice:
    if name not in _built and name in cpp_extension.JIT_EXTENSION_VERSIONER.entries:
        return _TOO_LATE
    earlier, choice = _built.get(name, (None, _TOO_LATE))
    if inputs == earlier:
        return choice
    return _TOO_LATE if _settings.current is None else _settings.current


def _jit_compile(stock: Function, *args: Any, **kwargs: Any) -> Any:
    given = inspect.signature(stock).bind(*args, **kwargs).arguments
    name, sources = given["name"], given["sources"]
    if not _has_cuda(sources):
        return stock(**given)
    flags = [value for key, value in given.items() if key.startswith("extra_")]
    inputs = hash((repr(flags), *(Path(each).read_bytes() for each in sources)))
    _built[name] = inputs, (choice := _choose(name, inputs))
    if isinstance(choice, tuple):
        try:
            return _load_guarded(stock, given, choice)
        except UnguardableError as problem:
            _built[name] = inputs, (choice := problem)
    loaded = stock(**given)
    if _settings.current is not None:
        _warn(name, choice)
    return loaded


def _build_guarded(stock: Function, command: Any, extension: Any, folder: BuildFolder) -> None:
    # The threads of a parallel build share the command.
    command = copy.copy(command)
    command.build_temp, command.force = str(folder.path), True
    try:
        with _building_in(folder):
            stock(command, extension)
    except (BuildError, RuntimeError) as failure:
        raise folder.explain(failure, extension.sources) from None
    # The library has the stock one's place. Without ninja, a stock build would take it for current.
    oldest = min(Path(each).stat().st_mtime for each in extension.sources) - 2
    os.utime(command.get_ext_fullpath(extension.name), (max(oldest, 0),) * 2)
    folder.warn_of_findings(extension.sources)


def _build_extension(stock: Function, command: Any, extension: Any) -> None:
    if _settings.current is None or not _has_cuda(extension.sources):
        stock(command, extension)
        return
    # What copies the library into place goes by its age otherwise.
    command.force = True
    try:
        folder = BuildFolder(command.build_temp, _settings.current)
        _build_guarded(stock, command, extension, folder)
        return
    except UnguardableError as problem:
        reason = problem
    stock(command, extension)
    _warn(extension.name, reason)


def attach() -> None:
    if not torch.version.cuda:
        return
    _hooks.wrap(cpp_extension, "_jit_compile", _jit_compile)
    _hooks.wrap(cpp_extension, "_join_cuda_home", _join_cuda_home)
    _hooks.wrap(cpp_extension, "_write_ninja_file", _write_ninja_file)
    _hooks.wrap(cpp_extension.BuildExtension, "build_extension", _build_extension)
