"""Tells the C library what only Python knows of a fault, and makes an exception of it."""

import ctypes
import linecache
import os
from collections.abc import Sequence
from typing import Any

from ptxguard import _marks, _sources, _symbols, _variants
from ptxguard._arrays import Argument, Layout, pack
from ptxguard._errors import Error, OutOfBoundsError, RaceError
from ptxguard._library import Amendment, Frame, library, text
from ptxguard._places import Place


def _in_python(frame: Any) -> Frame:
    """A column would be one of the generated source."""
    file, line = _sources.locate(os.fsdecode(frame.file), frame.line)
    function = _symbols.function_of(text(frame.function))
    if source := _sources.named(os.fsdecode(frame.file)):
        function = source.with_users_names(function)
    return Frame(function.encode(), os.fsencode(file), line if frame.line else 0)


def _source_line(file: str, line: int) -> str:
    source = _sources.named(file)
    return (
        source.text_of(line) if source else linecache.getline(*_sources.locate(file, line)).strip()
    )


def _identify(fault: Any) -> tuple[str, Layout | None]:
    """The object's name in the source, and its layout if no launch gave that."""
    if fault.argument:
        return _symbols.argument_of(text(fault.name)), None
    name, layout = _symbols.decode(text(fault.name))
    if layout and fault.object_kind == b"dynamic-shared":
        layout = Layout.contiguous([fault.shared_bytes // layout.itemsize], layout.itemsize)
    return name, layout


def _launch_sites(fault: Any) -> tuple[Place, ...]:
    sites = fault.launch_sites[: fault.launch_site_count]
    return tuple(Place(os.fsdecode(each.file), each.line) for each in sites)


def _other_place(fault: Any) -> Place:
    """The user's line of the other access of a race."""
    frames = fault.other_frames[: fault.other_frame_count]
    places = (Place(os.fsdecode(each.file), each.line) for each in frames if not each.role)
    return next(places, Place("", 0))


def _amend(fault: Any, launched: Sequence[Any]) -> None:
    name, layout = _identify(fault)
    array, _owners = pack([Argument(0, 0, layout)] if layout else [])
    frames = list(map(_in_python, fault.frames[: fault.frame_count]))
    others = list(map(_in_python, fault.other_frames[: fault.other_frame_count]))
    other = _other_place(fault)
    file, line = os.fsdecode(fault.file), fault.line
    # A kernel of a front end's own, such as that of `cuda.reduce`, has no line of the user's.
    if fault.launch_site_count == 1 and any(each.language.owns(file) for each in launched):
        file, line = _launch_sites(fault)[0]
        frames[0].file, frames[0].line = os.fsencode(file), line
    amendment = Amendment(
        ctypes.sizeof(Amendment),
        function=_symbols.function_of(text(fault.function)).encode(),
        name=name.encode(),
        array=array or None,
        frames=(Frame * len(frames))(*frames),
        origin=ctypes.pointer(_in_python(fault.origin)),
        source_line=_source_line(file, line).encode(),
        other_frames=(Frame * len(others))(*others),
        other_source_line=_source_line(other.file, other.line).encode() if other.line else None,
    )
    if library().ptxguard_fault_amend(fault, amendment):
        raise Error(text(library().ptxguard_last_error()))


def to_error(fault: Any, launched: Sequence[Any] = ()) -> OutOfBoundsError:
    """`fault` is a ptxguard_fault, of one of the kernels that were `launched` or of a graph."""
    notes = _marks.notes_on(os.fsdecode(fault.file), fault.line)
    _amend(fault, launched)
    lines = text(fault.message).split("\n")
    # Nobody can take advice on code that they have not written.
    if notes and fault.help:
        lines = [each for each in lines if not each.endswith(text(fault.help))]
    if variant := _variants.description_of(text(fault.function), launched):
        notes.append(f"it was launched with {variant}")
    kind = RaceError if fault.cause == b"race" else OutOfBoundsError
    error = kind("\n  note: ".join(["\n".join(lines), *notes]))
    if isinstance(error, RaceError):
        other = _other_place(fault)
        error.other_kind, error.other_thread = text(fault.other_kind), tuple(fault.other_thread)
        error.other_filename, error.other_lineno = other.file or None, other.line or None
    error.cause, error.space, error.kind = map(text, (fault.cause, fault.space, fault.kind))
    error.filename, error.lineno = os.fsdecode(fault.file) or None, fault.line or None
    error.function, error.array = text(fault.function), text(fault.name) or None
    error.block, error.thread = tuple(fault.block), tuple(fault.thread)
    error.launched_at = _launch_sites(fault)
    error.alignment, error.depth = fault.alignment or None, fault.depth or None
    error.context_lost = bool(fault.context_lost)
    error.shape = error.index = None
    if fault.array:
        array = fault.array.contents
        error.shape = tuple(array.shape[: array.rank])
        error.index = tuple(fault.index[: array.rank]) if fault.index else None
    if fault.axis >= 0:
        error.axis, error.axis_index, error.axis_size = (
            fault.axis,
            fault.axis_index,
            fault.axis_size,
        )
    return error
