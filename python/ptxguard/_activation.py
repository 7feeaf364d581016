"""Turns ptxguard on and off."""

import atexit
import functools
import sys

from ptxguard import _faults, _front_ends, _settings
from ptxguard._compiler import Option, compile_modules, spell_options
from ptxguard._errors import OutOfBoundsError
from ptxguard._library import library


def _report_at_exit() -> None:
    try:
        _faults.synchronize()
    except OutOfBoundsError as fault:
        print(f"ptxguard: error: {fault}", file=sys.stderr)


@functools.cache
def _watch_front_ends() -> None:
    atexit.register(_report_at_exit)
    _front_ends.watch()


def _check(settings: tuple[str, ...]) -> None:
    for setting in settings:
        # The rest of what the C library accepts is the front end's to choose.
        name = setting.partition("=")[0]
        if library().ptxguard_is_compiler_option(name.encode()):
            raise ValueError(f"'{name}' is not an option of the passes")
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
        _settings.current = self._earlier
        if exception[0] is not KeyboardInterrupt:
            _faults.synchronize()


def enable(**options: Option) -> Scope:
    """Guards kernels from now on or, as a context manager, for one block.

    The options are those of the passes, with `_` for `-`. A bad one raises ValueError.
    """
    settings = spell_options(options)
    _check(settings)
    _watch_front_ends()
    scope = Scope(_settings.current)
    _settings.current = settings
    return scope


def disable() -> None:
    """Leaves new kernels unguarded. Those that were compiled with checks keep them."""
    _settings.current = None


def is_enabled() -> bool:
    return _settings.current is not None


def parse_option(setting: str) -> tuple[str, str]:
    """Splits the NAME=VALUE of a command line."""
    name, equals, value = setting.partition("=")
    if not equals:
        raise ValueError(f"expected NAME=VALUE, not '{setting}'")
    return name, value
