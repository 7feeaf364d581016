"""Turns ptxguard on and off."""

import atexit
import functools
import os

from ptxguard import _children, _faults, _front_ends, _settings
from ptxguard._compiler import Option, compile_modules, spell_options
from ptxguard._library import library, text


@functools.cache
def _watch() -> None:
    atexit.register(_faults.print_pending)
    _children.watch()
    _front_ends.watch()


def switch(settings: tuple[str, ...] | None) -> None:
    """Takes settings that have been checked, or None to disable."""
    if settings is not None:
        _watch()
    _settings.current = settings
    _children.export_to(os.environ)


def _check(settings: tuple[str, ...]) -> None:
    for setting in settings:
        # The rest of what the C library accepts is the front end's to choose.
        name = setting.partition("=")[0]
        if library().ptxguard_is_compiler_option(name.encode()):
            raise ValueError(f"'{name}' is not an option of the passes")
    if library().ptxguard_read_options():
        raise ValueError(text(library().ptxguard_last_error()))
    compile_modules(
        ['target triple = "nvptx64-nvidia-cuda"'], [*settings, "arch=sm_90", "emit=none"]
    )


class Scope:
    """Waits for the device at the end of a `with` block, and restores the earlier state."""

    def __init__(self, earlier: tuple[str, ...] | None) -> None:
        self._earlier = earlier

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        switch(self._earlier)
        if exception[0] is not KeyboardInterrupt:
            _faults.synchronize()


def enable(**options: Option) -> Scope:
    """Guards kernels from now on or, as a context manager, for one block.

    The options are those of the passes, with `_` for `-`. A bad one raises ValueError, as do
    bad PTXGUARD_OPTIONS and a bad file of suppressions.
    """
    settings = spell_options(options)
    _check(settings)
    scope = Scope(_settings.current)
    switch(settings)
    return scope


def disable() -> None:
    """Leaves new kernels and processes unguarded. Those that have checks keep them."""
    switch(None)


def is_enabled() -> bool:
    return _settings.current is not None


def parse_option(setting: str) -> tuple[str, str]:
    """Splits the NAME=VALUE of a command line."""
    name, equals, value = setting.partition("=")
    if not equals:
        raise ValueError(f"expected NAME=VALUE, not '{setting}'")
    return name, value
