"""Compiles a kernel's IR with checks, and keeps what became of it."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from ptxguard import _findings, _hooks, _library, _settings, _symbols
from ptxguard._compiler import CompileError, Diagnostic, compile_modules
from ptxguard._errors import UnguardableError, UnguardedWarning, warn_at, warn_unguarded
from ptxguard._language import Language
from ptxguard._places import Place, caller

_FAST_MATH = ("ftz=on", "prec-div=off", "prec-sqrt=off")


def _without_columns(diagnostic: Diagnostic) -> Diagnostic:
    """Numba's are all the same."""
    notes = list(map(_without_columns, diagnostic.notes))
    return dataclasses.replace(diagnostic, column=0, notes=notes)


@dataclasses.dataclass
class Verdict:
    """It is stored with the kernel in Numba's disk cache."""

    name: str
    place: Place
    settings: tuple[str, ...]
    wants_lto: bool = False
    diagnostics: list[Diagnostic] = dataclasses.field(default_factory=list)
    refusal: str = ""  # Why the kernel was compiled the stock way, if it was.
    captures_device_arrays: bool = False  # In code that has no names and bounds for them.

    def compile(
        self,
        modules: Sequence[str],
        language: Language,
        *,
        arch: str,
        opt_level: int,
        libdevice: str | None,
        fastmath: bool,
    ) -> str:
        """Gives the PTX. Raises CompileError for a finding, and else UnguardableError."""
        options = [
            f"arch={arch}",
            f"opt-level={opt_level}",
            *([f"libdevice={libdevice}"] if libdevice else ()),
            *(_FAST_MATH if fastmath else ()),
            # A launch gives the bounds of its arrays, and a captured one keeps them.
            "graph-entries=off",
            *self.settings,
        ]
        front_end = language.describe(_symbols.names_in("\n".join(modules)))
        try:
            compilation = compile_modules(modules, options, front_end)
        except ValueError as problem:
            raise UnguardableError(problem) from None
        except CompileError as problem:
            diagnostics = list(map(_without_columns, problem.diagnostics))
            if problem.is_finding:
                raise CompileError(diagnostics) from None
            reason = next(each.message for each in diagnostics if each.severity == "error")
            raise UnguardableError(reason) from None
        self.diagnostics = list(map(_without_columns, compilation.diagnostics))
        return compilation.ptx

    def refuse(self, reason: object) -> None:
        self.refusal, self.diagnostics = str(reason), []

    def warn(self, language: Language) -> None:
        place = caller() if language.owns(self.place.file) else self.place
        _findings.warn_of(self.diagnostics, place)
        if self.refusal:
            warn_unguarded(place, f"kernel '{self.name}'", self.refusal)
        elif self.captures_device_arrays:
            message = (
                f"the device arrays that kernel '{self.name}' captures are not checked, "
                "since the code that names them was compiled before enable()"
            )
            warn_at(place, UnguardedWarning, message)


def cache_key(stock: _hooks.Function, *args: Any) -> Any:
    """Keeps guarded code apart from stock code, and from that of other builds."""
    if _settings.current is None:
        return stock(*args)
    return (*stock(*args), ("ptxguard", _library.build_id(), _settings.current))
