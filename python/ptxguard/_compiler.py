"""From LLVM IR to guarded PTX."""

import ctypes
import dataclasses
import itertools
import os
from collections.abc import Mapping, Sequence
from typing import Any

from ptxguard import _library
from ptxguard._errors import Error
from ptxguard._library import library, text

Option = str | int | bool


@dataclasses.dataclass(frozen=True)
class Diagnostic:
    severity: str  # "error", "warning", "note" or "remark"
    name: str  # The NAME of [ptxguard-NAME], or PASS/NAME for a remark. May be empty.
    message: str
    file: str
    line: int  # From 1, or 0 if unknown; so is the column.
    column: int = 0
    function: str = ""
    fields: dict[str, str] = dataclasses.field(default_factory=dict)
    notes: list["Diagnostic"] = dataclasses.field(default_factory=list)

    @property
    def tagged_message(self) -> str:
        tag = self.name.partition("/")[0]
        return f"{self.message} [ptxguard-{tag}]" if tag else self.message

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line, self.column) if part)
        first = ": ".join(filter(None, (place, self.severity, self.tagged_message)))
        return "\n".join([first, *map(str, self.notes)])


@dataclasses.dataclass(frozen=True)
class Compilation:
    ptx: str
    diagnostics: list[Diagnostic]


class CompileError(Error):
    """The input was refused, for the reasons in `diagnostics`."""

    def __init__(self, diagnostics: list[Diagnostic]) -> None:
        super().__init__(diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return "\n".join(str(each) for each in self.diagnostics if each.severity == "error")

    @property
    def is_finding(self) -> bool:
        """Whether the only errors are warnings that an option made errors."""
        return all(each.name for each in self.diagnostics if each.severity == "error")


# Where Python's defaults differ from those of the passes. Those for C++ stay as they are.
DEFAULTS = ("inner-bounds=marked",)


def spell_options(options: Mapping[str, Option]) -> tuple[str, ...]:
    """Each as NAME=VALUE."""
    return tuple(
        f"{name.replace('_', '-')}={('off', 'on')[value] if isinstance(value, bool) else value}"
        for name, value in options.items()
    )


def _convert(raw: Any) -> Diagnostic:
    return Diagnostic(
        _library.SEVERITIES[raw.severity],
        name=text(raw.name),
        message=text(raw.message),
        file=text(raw.file),
        line=raw.line,
        column=raw.column,
        function=text(raw.function),
        fields={text(each.key): text(each.value) for each in raw.fields[: raw.field_count]},
    )


def _diagnostics_of(result: ctypes.c_void_p) -> list[Diagnostic]:
    found: list[Diagnostic] = []
    entries = (library().ptxguard_result_diagnostic(result, at) for at in itertools.count())
    for entry in itertools.takewhile(bool, entries):
        each = _convert(entry.contents)
        (found[-1].notes if each.severity == "note" else found).append(each)
    return found


def compile_modules(
    modules: Sequence[str | bytes],
    settings: Sequence[str],
    front_end: _library.FrontEnd | None = None,
) -> Compilation:
    if not isinstance(modules, Sequence) or not all(isinstance(m, str | bytes) for m in modules):
        raise TypeError("the IR is to be given as str or bytes, or as a list of those")
    if any("\0" in each for each in settings):
        raise ValueError("an option holds a zero character")
    data = [module.encode() if isinstance(module, str) else module for module in modules]
    inputs = (_library.Input * len(data))(
        *(_library.Input(b"<ir>", each, len(each)) for each in data)
    )
    settings = [*DEFAULTS, *settings]
    options = (ctypes.c_char_p * len(settings))(*map(os.fsencode, settings))
    result, size = ctypes.c_void_p(), ctypes.c_size_t()
    status = library().ptxguard_compile_for(
        front_end, inputs, len(inputs), options, len(options), result
    )
    try:
        diagnostics = _diagnostics_of(result)
        output = ctypes.string_at(library().ptxguard_result_output(result, size), size.value)
    finally:
        library().ptxguard_result_free(result)
    if status == _library.INVALID_ARGUMENT:
        raise ValueError(diagnostics[-1].message)
    if status:
        raise CompileError(diagnostics)
    return Compilation(text(output), diagnostics)


def compile(
    ir: str | bytes | Sequence[str | bytes], arch: str | None = None, **options: Option
) -> Compilation:
    """Guards one module of NVPTX IR, as text or bitcode, or a list of them, and generates PTX.

    `arch` defaults to the one recorded in the IR. The options are those of the C library, with `_`
    for `-`. Raises CompileError for a bad module, and ValueError for a bad option.
    """
    if options.get("emit", "ptx") != "ptx":
        raise ValueError("compile() emits only PTX")
    settings = spell_options({"arch": arch, **options} if arch else options)
    return compile_modules([ir] if isinstance(ir, str | bytes) else ir, settings)
