"""Maps the lines of a CUDA source in a string back to the Python file that holds the string."""

import hashlib
import linecache
import sys
import sysconfig
from collections.abc import Iterator

from ptxguard._places import Place, callers

# How many lines on each side help to tell equal lines apart.
_CONTEXT = 8


def _own_modules() -> Iterator[str]:
    """The files of the loaded modules that are not installed."""
    installed = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
    for module in list(sys.modules.values()):
        file = getattr(module, "__dict__", {}).get("__file__")
        if isinstance(file, str) and file.endswith(".py") and not file.startswith(installed):
            yield file


class Source:
    def __init__(self, text: str) -> None:
        self.text = text
        # Compiled code knows the source by this name, which is the same on every machine.
        self.name = f"python-{hashlib.sha256(text.encode()).hexdigest()[:16]}.cu"
        self._callers = list(callers()) or [Place("<unknown>", 0)]
        self.origin = self._callers[0]
        _by_name[self.name] = self

    def text_of(self, line: int) -> str:
        return "".join(self.text.split("\n")[max(line - 1, 0) : line]).strip()

    def place_of(self, line: int) -> Place:
        """The line of Python that spells it or, failing that, the one that had it compiled.

        Formatting may have changed any part of the string, so this goes by the lines' text.
        """
        lines = [each.strip() for each in self.text.split("\n")]
        if not self.text_of(line):
            return self.origin
        around = range(max(line - _CONTEXT, 1), min(line + _CONTEXT, len(lines)) + 1)
        best, best_score = self.origin, 0
        for file in dict.fromkeys([*(each.file for each in self._callers), *_own_modules()]):
            python = linecache.getlines(file)
            for at, candidate in enumerate(python):
                if lines[line - 1] not in candidate:
                    continue
                score = sum(
                    0 <= at + other - line < len(python)
                    and lines[other - 1] in python[at + other - line]
                    for other in around
                )
                if score > best_score:
                    best, best_score = Place(file, at + 1), score
        return best


_by_name: dict[str, Source] = {}


def named(file: str) -> Source | None:
    return _by_name.get(file.rpartition("/")[2])


def locate(file: str, line: int) -> Place:
    """For any file that a diagnostic or a fault names."""
    source = named(file)
    return source.place_of(line) if source else Place(file, line)
