"""Wraps the functions of a front end, with all of its hooks or with none.

Hooks that fit stay for good, since guarded kernels do.
"""

import contextlib
import ctypes
import functools
import gc
import threading
from collections.abc import Callable, Iterator
from typing import Any

from ptxguard import _faults, _imports
from ptxguard._errors import Error

_IMMUTABLE_TYPE = 1 << 8
_ABSENT: Any = object()
# What comes of code that was written for another release.
_MISFITS = (AttributeError, ImportError, LookupError, TypeError, ValueError)

Function = Callable[..., Any]


def _set(owner: Any, name: str, value: Any) -> None:
    if isinstance(owner, type) and owner.__flags__ & _IMMUTABLE_TYPE:
        # Cython's classes refuse setattr, though their methods are found in a plain dict.
        members = gc.get_referents(vars(owner))[0]
        members[name] = value
        if value is _ABSENT:
            del members[name]
        ctypes.pythonapi.PyType_Modified(ctypes.py_object(owner))
    elif value is _ABSENT:
        delattr(owner, name)
    else:
        setattr(owner, name, value)


class _Thread(threading.local):
    attaching: "Attachment | None" = None
    is_on_trial = False


_thread = _Thread()


class Attachment:
    """The hooks of one front end. `on_misfit` is told why, if they have to come off."""

    def __init__(self, on_misfit: Callable[[Exception], None]) -> None:
        self._on_misfit = on_misfit
        self._changes: list[tuple[Any, str, Any, Any]] = []
        self.is_tested = True
        self.is_on = True

    @contextlib.contextmanager
    def attaching(self) -> Iterator[None]:
        """Owns the hooks that the block makes, and takes them off if it fails."""
        outer, _thread.attaching = _thread.attaching, self
        try:
            yield
        except Exception as problem:
            self._switch(False)
            if isinstance(problem, Warning):
                raise
            self._on_misfit(problem)
        finally:
            _thread.attaching = outer

    def record(self, owner: Any, name: str, value: Any) -> None:
        self._changes.append((owner, name, vars(owner).get(name, _ABSENT), value))

    def _switch(self, on: bool) -> None:
        if on != self.is_on:
            self.is_on = on
            for owner, name, stock, ours in self._changes[:: 1 if on else -1]:
                _set(owner, name, ours if on else stock)

    def retry(self, problem: Exception, call_stock: Callable[[], Any]) -> Any:
        """If the call fails without the hooks too, the mistake is the program's, and they stay."""
        self._switch(False)
        try:
            result = call_stock()
        except BaseException as again:
            self._switch(True)
            again.__suppress_context__ |= again.__context__ is problem
            raise
        self._on_misfit(problem)
        return result


def when_imported(module: str, attach: Callable[[], None]) -> None:
    """Leaves some hooks of the front end that is being attached until it has imported a module."""
    attachment = _thread.attaching
    assert attachment

    def resume() -> None:
        if attachment.is_on:
            with attachment.attaching():
                attach()

    _imports.when_imported(module, resume)


def replace(owner: Any, name: str, value: Any) -> None:
    """Gives a new value to an attribute that the front end has."""
    getattr(owner, name)
    add(owner, name, value)


def add(owner: Any, name: str, value: Any) -> None:
    if _thread.attaching:
        _thread.attaching.record(owner, name, value)
    _set(owner, name, value)


def hooked(stock: Function, hook: Function, *, may_retry: bool = True) -> Function:
    """A function that calls `hook(stock, ...)`.

    With a release that is not tested, a call that fails as a misfit would is made again the stock
    way. The outermost hook does that, so that no kernel is compiled half with the hooks.
    """
    attachment = _thread.attaching

    @functools.wraps(stock)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        if attachment and not attachment.is_on:
            return stock(*args, **kwargs)
        if not attachment or attachment.is_tested or not may_retry or _thread.is_on_trial:
            return hook(stock, *args, **kwargs)
        results = []

        @functools.wraps(stock)
        def noting(*args: Any, **kwargs: Any) -> Any:
            results.append(stock(*args, **kwargs))
            return results[-1]

        _thread.is_on_trial = True
        try:
            return hook(noting, *args, **kwargs)
        except _MISFITS as problem:
            if isinstance(problem, Error):
                raise
            # What has been done, such as a launch, must not be done twice.
            return attachment.retry(
                problem, lambda: results[-1] if results else stock(*args, **kwargs)
            )
        finally:
            _thread.is_on_trial = False

    return wrapper


def wrap(owner: Any, name: str, hook: Function, *, may_retry: bool = True) -> None:
    """From now on, `owner.name(...)` calls `hook(stock, ...)`."""
    wrapper = hooked(getattr(owner, name), hook, may_retry=may_retry)
    is_static = isinstance(vars(owner).get(name), staticmethod)
    replace(owner, name, staticmethod(wrapper) if is_static else wrapper)


def is_tested() -> bool:
    """Whether the release that is being attached to is one whose code is known."""
    return not _thread.attaching or _thread.attaching.is_tested


def call_and_report(stock: Function, /, *args: Any, **kwargs: Any) -> Any:
    __tracebackhide__ = True
    try:
        return stock(*args, **kwargs)
    finally:
        # If the wait itself failed, a fault is the better explanation.
        _faults.raise_pending()


def report_after(owner: Any, *names: str) -> None:
    """Makes functions that wait for the device raise its faults."""
    for name in names:
        wrap(owner, name, call_and_report, may_retry=False)
