"""Words a fault for the author of a Python program."""

import linecache
import re
from typing import Any

from ptxguard import _sources, _symbols, _wording
from ptxguard._arrays import Layout
from ptxguard._errors import OutOfBoundsError
from ptxguard._history import History
from ptxguard._library import text
from ptxguard._places import Place


def _identify(fault: Any, history: History) -> tuple[str, str | None, Layout | None]:
    """What to call the object, its bare name, and its layout."""
    phrase = text(fault.object)
    quoted = re.search(r"'(.*)'", phrase)
    name, layout = _symbols.decode(quoted[1]) if quoted else (None, None)
    phrase = _wording.for_numba(phrase)
    if fault.parameter >= 0 and phrase.startswith("the buffer of argument"):
        launch = text(fault.function), tuple(fault.grid_dim), tuple(fault.block_dim)
        layout = history.layout_of(*launch, fault.parameter, fault.size)
        name = name and _symbols.argument_of(name)
        phrase = f"argument '{name}'" if name else f"argument {fault.parameter + 1}"
    elif layout and layout.shape == (0,):
        layout = Layout.contiguous([fault.size // layout.itemsize], layout.itemsize)
    return phrase, name, layout


def _place(fault: Any) -> tuple[Place | None, str]:
    """The line of the access, and its text."""
    file = text(fault.file)
    if source := _sources.named(file):
        return source.place_of(fault.line), source.text_of(fault.line)
    if not fault.line:
        return None, ""
    return Place(file, fault.line), linecache.getline(file, fault.line).strip()


def _advice(fault: Any) -> list[str]:
    advice = [text(fault.help)] if fault.help else []
    if not fault.line:
        advice.append("compile with -gline-tables-only to see the line")
    if fault.context_lost:
        advice.append("the whole kernel had to be stopped, and that ended its CUDA context")
    return [f"help: {line}" for line in advice]


def _calls(fault: Any) -> list[str]:
    found = re.findall(r"^  (.*) was called at (.*):(\d+):\d+$", text(fault.report), re.MULTILINE)
    places = [(name, _sources.locate(file, int(line))) for name, file, line in found]
    return [f"{name} was called at {place.file}:{place.line}" for name, place in places]


def describe(fault: Any, history: History) -> OutOfBoundsError:
    """`fault` is a ptxguard_fault."""
    reword = _wording.for_numba if _wording.is_numbas(text(fault.function)) else _wording.for_cxx
    error = OutOfBoundsError()
    error.cause, error.space, error.kind = map(text, (fault.cause, fault.space, fault.kind))
    error.block, error.thread = tuple(fault.block), tuple(fault.thread)
    error.context_lost = bool(fault.context_lost)
    error.function = reword(text(fault.function))
    place, code = _place(fault)
    error.filename, error.lineno = place or (None, None)

    phrase, error.array, layout = _identify(fault, history)
    error.shape = layout.shape if layout else None
    error.index = None
    if error.cause != "out-of-bounds":
        reached = f"address {fault.address:#x}, meant for {phrase}"
    elif layout and (index := layout.index_at(fault.offset)):
        error.index = index
        reached = f"element {list(index)} of {phrase}, which has shape {layout.shape}"
    else:
        reached = f"byte {fault.offset} of {phrase}, which has {fault.size} bytes"

    lines = [
        f"{error.cause} {error.space} {error.kind} of {reached}",
        *([f"at {place.file}:{place.line}"] if place else []),
        *([f"  {code}"] if code else []),
        *map(reword, _calls(fault)),
        f"in {error.function}, block {error.block} of {tuple(fault.grid_dim)}, "
        f"thread {error.thread} of {tuple(fault.block_dim)}",
        *map(reword, _advice(fault)),
    ]
    error.args = ("\n  ".join(lines),)
    return error
