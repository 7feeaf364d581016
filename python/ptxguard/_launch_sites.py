"""Where the program started a kernel of a front end's own, such as that of `cuda.reduce`.

Such a kernel has no line of the user's, so its faults are placed at that call.
"""

import functools
from collections.abc import Callable

from ptxguard._language import Language
from ptxguard._places import Place, caller

_sites: dict[str, tuple[Language, set[Place]]] = {}
_not_waited_for: set[str] = set()


def note(kernel: str, language: Language) -> None:
    if kernel not in _not_waited_for:
        _sites[kernel] = language, set()
        _not_waited_for.add(kernel)
    _sites[kernel][1].add(caller())


def noting(kernel: str, file: str, language: Language) -> Callable[[], None] | None:
    """What to call at each launch of a kernel that is defined in `file`, if anything."""
    return functools.partial(note, kernel, language) if language.owns(file) else None


def note_wait() -> None:
    _not_waited_for.clear()


def in_place_of(kernel: str, file: str) -> Place | None:
    """The call to name for a fault in `file`, unless several could have led to it."""
    language, calls = _sites.get(kernel, (None, set()))
    return min(calls) if language and language.owns(file) and len(calls) == 1 else None
