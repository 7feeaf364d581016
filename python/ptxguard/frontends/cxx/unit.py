"""A translation unit: all that a module is compiled from, and the key that this gives it."""

import codecs
import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ptxguard.frontends.cxx import nvrtc

_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include\b[ \t]*(?:"([^"\n]*)"|<([^>\n]*)>)?', re.MULTILINE)
_BYTE_ORDER_MARK = codecs.BOM_UTF8.decode("latin-1")
_FOLDER = ("-I", "--include-path")
_SYSTEM_FOLDER = ("-isystem", "--system-include")
_FILE = ("-include", "--pre-include")
# The first release put its version in each key. Keeping that lets any release find any entry.
_SALT = "0.1.0"


class Search(NamedTuple):
    """A unit's flags, with those that name paths apart."""

    folders: list[str]
    system_folders: list[str]
    forced_headers: list[str]
    other_flags: list[str]

    @classmethod
    def of(cls, flags: Sequence[str]) -> "Search":
        folders, rest = _take_values(flags, _FOLDER)
        system_folders, rest = _take_values(rest, _SYSTEM_FOLDER)
        return cls(folders, system_folders, *_take_values(rest, _FILE))

    def flags(self) -> list[str]:
        return [
            *self.other_flags,
            *(f"{_FOLDER[1]}={folder}" for folder in self.folders),
            *(f"{_SYSTEM_FOLDER[1]}={folder}" for folder in self.system_folders),
            *(f"{_FILE[1]}={header}" for header in self.forced_headers),
        ]


def _take_values(flags: Sequence[str], names: Sequence[str]) -> tuple[list[str], list[str]]:
    """The values of the flags with these names, and all other flags."""
    values, others, rest = [], [], iter(flags)
    for flag in rest:
        name = next((name for name in names if flag.startswith(name)), None)
        if name is None:
            others.append(flag)
        else:
            values += (flag.removeprefix(name).removeprefix("=") or next(rest, "")).split(",")
    return values, others


class _ComputedIncludeError(Exception):
    pass


def _included(
    text: str, own: Path, folders: list[Path], seen: set[Path]
) -> Iterator[tuple[Path, str]]:
    for quoted, angled in _INCLUDE.findall(text):
        if not (quoted or angled):
            raise _ComputedIncludeError
        paths = [each / (quoted or angled) for each in ([own] if quoted else []) + folders]
        path = next((path.resolve() for path in paths if path.is_file()), None)
        if path and path not in seen:
            seen.add(path)
            header = path.read_text(encoding="latin-1")
            yield path, header
            yield from _included(header.removeprefix(_BYTE_ORDER_MARK), path.parent, folders, seen)


class Unit(NamedTuple):
    name: str  # Of the file that holds the text.
    text: str
    main: str  # The text of the file that includes that one.
    flags: Sequence[str]  # As nvcc takes them.
    expressions: Sequence[str] = ()  # They name kernels in C++.
    is_for_nvrtc: bool = False
    folder: str = "."  # The working directory.

    def headers(self) -> dict[Path, str] | None:
        """Each that might be included but the toolkit's, or None if only clang can tell."""
        search, own = Search.of(self.flags), Path(self.folder)
        # In the order of clang's search. A build adds -I. to the flags.
        folders = [own / each for each in (*search.folders, ".", *search.system_folders)]
        forced = "".join(f'#include "{name}"\n' for name in search.forced_headers)
        try:
            return dict(_included(forced + self.text, own, folders, set()))
        except _ComputedIncludeError:
            return None

    def key(self) -> str | None:
        if (headers := self.headers()) is None:
            return None
        search = Search.of(self.flags)
        forced = [Path(name).name for name in search.forced_headers]
        inputs = [self.text, search.other_flags, forced, list(headers.values())]
        parts = [_SALT, *inputs, [self.main, self.expressions]]
        own = nvrtc.own_headers(headers).values()
        if self.is_for_nvrtc and nvrtc.View([self.text, *own], self.flags).differs_from_nvcc:
            parts.append("nvrtc")
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()
