"""Shows what the passes found as Python warnings."""

from collections.abc import Iterable

from ptxguard._compiler import Diagnostic
from ptxguard._errors import KernelWarning, warn_at
from ptxguard._places import Place


def warn_of(diagnostics: Iterable[Diagnostic], default: Place) -> None:
    for each in diagnostics:
        if each.severity == "warning":
            # Every launch from Python gets a pool of its own size.
            notes = [str(note) for note in each.notes if note.name != "static-pool"]
            message = "\n  ".join([each.tagged_message, *notes])
            warn_at(Place(each.file, each.line) if each.line else default, KernelWarning, message)
