"""Maps the lines of a CUDA source in a string back to the Python file that holds the string."""

import ast
import hashlib
import linecache
import os
import re
import sys
import sysconfig
import warnings
from collections.abc import Iterable, Iterator, Mapping

from ptxguard import _marks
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


def _files_around(calls: Iterable[Place]) -> list[str]:
    return list(dict.fromkeys([*(each.file for each in calls), *_own_modules()]))


def is_in_program(pattern: str) -> bool:
    """Whether the Python that is running, or a module beside it, has a match."""
    texts = ("".join(linecache.getlines(file)) for file in _files_around(callers()))
    return any(re.search(pattern, text) for text in texts)


def _literals_of(text: str, file: str) -> list[range]:
    """The lines of each string literal with this value."""
    # For CUB, CuPy renames the arguments of a reduction.
    pattern = re.compile(re.sub("in0|out0", r"\\w+", re.escape(text)))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse("".join(linecache.getlines(file)))
    except (SyntaxError, ValueError):
        return []
    return [
        range(node.lineno, (node.end_lineno or node.lineno) + 1)
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant)
        and isinstance(node.value, str)
        and pattern.fullmatch(node.value)
    ]


def _match(lines: list[str], at: int, file: str, among: Iterable[int]) -> tuple[int, int]:
    """A score for the line of the file that is most like `lines[at]`, and its number."""
    python = linecache.getlines(file)
    around = range(max(at - _CONTEXT, 0), min(at + _CONTEXT + 1, len(lines)))

    def score(line: int) -> int:
        shift = line - 1 - at
        return sum(0 <= n + shift < len(python) and lines[n] in python[n + shift] for n in around)

    found = (line for line in among if lines[at] in python[line - 1])
    return max(((score(line), line) for line in found), key=lambda each: each[0], default=(0, 0))


def _find(text: str, at: int, calls: list[Place]) -> Place:
    """The line of Python that spells line `at` of a string, from 0, or else the innermost call."""
    lines, files = [each.strip() for each in text.split("\n")], _files_around(calls)
    if at >= len(lines) or not lines[at]:
        return calls[0]
    for file in files:
        if literals := _literals_of(text, file):
            # A kernel is most often made just before it is used.
            call = next((each.line for each in calls if each.file == file), 0)
            literal = min(
                literals, key=lambda each: (each[0] > call + _CONTEXT, abs(each[0] - call))
            )
            return Place(file, _match(lines, at, file, literal)[1] or literal[0])
    # Formatting may have changed any part of the string, so this goes by the lines' text.
    best, best_score = calls[0], 0
    for file in files:
        score, line = _match(lines, at, file, range(1, len(linecache.getlines(file)) + 1))
        if score > best_score:
            best, best_score = Place(file, line), score
    return best


class Source:
    """CUDA C++ that the user wrote whole."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.names: Mapping[str, str] = {}  # What the user calls each name that they did not write.
        # Compiled code knows the source by this name, which is the same on every machine.
        self.name = f"python-{hashlib.sha256(text.encode()).hexdigest()[:16]}.cu"
        self._calls = list(callers()) or [Place("<unknown>", 0)]
        self.origin = self._calls[0]
        _by_name[self.name] = self

    def lies_in(self, file: str) -> None:
        """For a front end that writes the source to a file of its own choice."""
        _by_name[os.path.realpath(file)] = self

    def with_users_names(self, message: str) -> str:
        return re.sub(r"\w+", lambda word: self.names.get(word[0], word[0]), message)

    def text_of(self, line: int) -> str:
        return "".join(self.text.split("\n")[max(line - 1, 0) : line]).strip()

    def place_of(self, line: int) -> Place:
        """The line of Python that spells it or, failing that, the one that had it compiled."""
        return _find(self.text, line - 1, self._calls) if line > 0 else self.origin


class Generated(Source):
    """CUDA C++ that a front end made of the user's strings, or of the statements at `places`."""

    def __init__(
        self, text: str, strings: Iterable[str], places: Mapping[int, Place] | None = None
    ) -> None:
        super().__init__(text)
        # A name or a number accesses nothing, and may occur anywhere.
        self._strings = [each for each in strings if not re.fullmatch(r"[\w.\s-]*", each)]
        self._places = places or {}

    def _strings_on(self, line: int) -> Iterator[tuple[str, int]]:
        """Each string that reaches onto a line, with the index of its own line there."""
        for string in self._strings:
            for found in re.finditer(re.escape(string), self.text):
                at = line - 1 - self.text.count("\n", 0, found.start())
                if 0 <= at <= string.count("\n") and string.split("\n")[at].strip():
                    yield string, at

    def _macros_on(self, line: int) -> Iterator[int]:
        """The lines that define the macros which a line uses, also through other macros."""
        definitions = {
            found[1]: self.text.count("\n", 0, found.start()) + 1
            for found in re.finditer(r"#define (\w+)\(", self.text)
        }
        lines = [line]
        for each in lines:
            for word in re.findall(r"\w+", super().text_of(each)):
                if word in definitions:
                    lines.append(definitions.pop(word))
                    yield lines[-1]

    def _string_of(self, line: int) -> tuple[str, int] | None:
        """What the user wrote of a line. Code from a macro has the line of the macro's use."""
        found = list(self._strings_on(line)) or [
            each for macro in self._macros_on(line) for each in self._strings_on(macro)
        ]
        # Of a reduction's two expressions on one line, the one that indexes is the likelier.
        return max(found, key=lambda each: ("[" in each[0], len(each[0])), default=None)

    def text_of(self, line: int) -> str:
        place = self.place_of(line)
        if line in self._places or place != self.origin:
            return linecache.getline(*place).strip()
        found = self._string_of(line)
        return found[0].split("\n")[found[1]].strip() if found else super().text_of(line)

    def place_of(self, line: int) -> Place:
        if line in self._places:
            return self._places[line]
        found = self._string_of(line)
        return _find(*found, self._calls) if found else self.origin


_by_name: dict[str, Source] = {}


def named(file: str) -> Source | None:
    return _by_name.get(file.rpartition("/")[2]) or _by_name.get(os.path.realpath(file))


def locate(file: str, line: int) -> Place:
    """For any file that a diagnostic or a fault names."""
    if source := named(file):
        return source.place_of(line)
    return next(iter(_marks.places_of(file, line)), Place(file, line))
