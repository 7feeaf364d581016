"""Comments that lead from a line of generated Python to the user's lines that it was made of."""

import linecache
import os
import re
from collections.abc import Sequence
from urllib.parse import quote, unquote_to_bytes

from ptxguard._places import Place

_OPENING = "  # ptxguard: from"
_MARK = re.compile(rf"{_OPENING}((?: \S+:\d+)+)$")


def marked(line: str, places: Sequence[Place]) -> str:
    """The result is fit to stand in a string literal, if `line` is."""
    if not places or line.endswith("\\"):
        return line
    spelled = (f"{quote(os.fsencode(file))}:{number}" for file, number in places)
    return " ".join([line + _OPENING, *spelled])


def places_of(file: str, line: int) -> list[Place]:
    mark = _MARK.search(linecache.getline(file, line))
    parts = (each.rpartition(":") for each in (mark[1].split() if mark else ()))
    return [Place(os.fsdecode(unquote_to_bytes(name)), int(number)) for name, _, number in parts]


def notes_on(file: str, line: int) -> list[str]:
    """What a report has to add, once it has named the first place of a marked line.

    A line that is a copy of the user's needs nothing.
    """
    places = places_of(file, line)
    code = _MARK.sub("", linecache.getline(file, line)).strip()
    if not places or code == linecache.getline(*places[0]).strip():
        return []
    notes = [f"the access is in generated code, at {file}:{line}\n    {code}"]
    if others := ", ".join(f"{each.file}:{each.line}" for each in places[1:]):
        notes.append(f"that may also come from {others}")
    return notes
