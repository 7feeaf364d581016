"""Guards the processes that the program starts, and sees that their faults are heard of."""

import functools
import json
import operator
import os
import runpy
import sys
import threading
from collections.abc import Callable, MutableMapping
from pathlib import Path
from typing import Any

from ptxguard import _faults, _hooks, _imports, _library, _settings
from ptxguard._errors import warn_unguarded
from ptxguard._places import caller

# What _startup/sitecustomize.py reads.
_VARIABLE = "PTXGUARD_INHERITED"
_STARTUP = Path(__file__).resolve().with_name("_startup")


def _inheritance() -> str:
    root = str(_library.root().absolute())
    return json.dumps({"prefix": sys.prefix, "root": root, "settings": _settings.current})


def export_to(environment: MutableMapping[str, str]) -> None:
    """Makes a Python that starts with these variables take the present state."""
    paths = environment["PYTHONPATH"].split(os.pathsep) if environment.get("PYTHONPATH") else []
    paths = [each for each in paths if each != str(_STARTUP)]
    if _settings.current is not None:
        environment[_VARIABLE] = _inheritance()
        paths.insert(0, str(_STARTUP))
    elif environment.pop(_VARIABLE, None) is None:
        return
    environment["PYTHONPATH"] = os.pathsep.join(paths)
    if not paths:
        del environment["PYTHONPATH"]


def _popen(stock: _hooks.Function, popen: Any, /, *rest: Any, **options: Any) -> Any:
    """A program may start this Python with variables of its own making."""
    command, given = rest[0] if rest else options.get("args"), options.get("env")
    is_this_python = isinstance(command, list | tuple) and sys.executable in command[:1]
    if is_this_python and given is not None and _settings.current is not None:
        options["env"] = {os.fsdecode(key): os.fsdecode(text) for key, text in given.items()}
        export_to(options["env"])
    return stock(popen, *rest, **options)


class _Bequest:
    """Passes the state on by being unpickled, which happens before the child has its sys.path.

    The variables are not enough for multiprocessing: a fork server keeps those that it started
    with, and `python -I` hands its flag down.
    """

    def __reduce__(self) -> tuple[Any, ...]:
        return runpy.run_path, (str(_STARTUP / "inherit.py"), {"INHERITED": _inheritance()})


class Task:
    """A function for a worker of any age. It is unpickled there after the state of that moment."""

    def __init__(self, function: _hooks.Function) -> None:
        self._function = function

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._function(*args, **kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.getitem, ((_Bequest(), self._function), 1)


def _prepare(stock: _hooks.Function, name: str) -> dict[str, Any]:
    return {**stock(name), "ptxguard": _Bequest()}


def _bootstrap(stock: _hooks.Function, *args: Any, **kwargs: Any) -> Any:
    """Gives the exit code of a Process, which may end without running `atexit`."""
    code = stock(*args, **kwargs)
    return (code or 1) if _faults.print_pending() else code


def _run_task(function: _hooks.Function, /, *args: Any, **kwargs: Any) -> Any:
    """A pool kills its workers, so a fault has to go back with the task that made it."""
    __tracebackhide__ = True
    try:
        return function(*args, **kwargs)
    finally:
        _faults.synchronize()


def _guard_pool_task(task: tuple[Any, ...]) -> tuple[Any, ...]:
    job, number, function, *arguments = task
    return job, number, functools.partial(_run_task, function), *arguments


def _guard_call_item(item: Any) -> Any:
    item.fn = functools.partial(_run_task, item.fn)
    return item


class _Tasks:
    """A worker's queue."""

    def __init__(self, queue: Any, guard: Callable[[Any], Any]) -> None:
        self._queue, self._guard = queue, guard

    def __getattr__(self, name: str) -> Any:
        return getattr(self._queue, name)

    def get(self, *args: Any, **kwargs: Any) -> Any:
        task = self._queue.get(*args, **kwargs)
        return None if task is None else self._guard(task)


def _worker(guard: Callable[[Any], Any]) -> _hooks.Function:
    def work(stock: _hooks.Function, queue: Any, *args: Any, **kwargs: Any) -> Any:
        # A ThreadPool has the same function, and shares its faults with the program.
        is_process = threading.current_thread() is threading.main_thread()
        return stock(_Tasks(queue, guard) if is_process else queue, *args, **kwargs)

    return work


_HOOKS = (
    ("subprocess", "Popen", "__init__", _popen),
    ("multiprocessing.spawn", "", "get_preparation_data", _prepare),
    ("multiprocessing.process", "BaseProcess", "_bootstrap", _bootstrap),
    ("multiprocessing.pool", "", "worker", _worker(_guard_pool_task)),
    ("concurrent.futures.process", "", "_process_worker", _worker(_guard_call_item)),
    ("loky.process_executor", "", "_process_worker", _worker(_guard_call_item)),
    ("joblib.externals.loky.process_executor", "", "_process_worker", _worker(_guard_call_item)),
)


def _attach(module: str, holder: str, name: str, hook: _hooks.Function) -> None:
    owner = sys.modules[module]
    # These are no hooks of the front end whose import may have brought the module in.
    with _hooks.Attachment(
        lambda problem: warn_unguarded(caller(), f"a part of {module}", problem)
    ).attaching():
        _hooks.wrap(getattr(owner, holder) if holder else owner, name, hook)


def watch() -> None:
    os.register_at_fork(after_in_child=_faults.forget)
    for entry in _HOOKS:
        _imports.when_imported(entry[0], functools.partial(_attach, *entry))
