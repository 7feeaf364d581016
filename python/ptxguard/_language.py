"""Describes a front end to the C library, which words messages for its users."""

import ctypes
import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ptxguard import _library


def _fields(values: Mapping[str, str]) -> tuple[Any, int]:
    pairs = [(key.encode(), value.encode()) for key, value in values.items()]
    return (_library.Field * len(pairs))(*(_library.Field(*pair) for pair in pairs)), len(pairs)


class Language(NamedTuple):
    terms: Mapping[str, str]  # By the keys of Terms.def.
    library_paths: Sequence[str] = ()
    blocks_per_program: int = 0  # For a language of tiles.

    def owns(self, file: str) -> bool:
        """Whether a file is the front end's own source."""
        return any(file.startswith(f"{folder}/") for folder in self.library_paths)

    def describe(self, names: Mapping[str, str]) -> _library.FrontEnd:
        """`names` gives what the user calls each symbol."""
        paths = (ctypes.c_char_p * len(self.library_paths))(*map(os.fsencode, self.library_paths))
        size = ctypes.sizeof(_library.FrontEnd)
        terms_and_names = (*_fields(self.terms), *_fields(names))
        return _library.FrontEnd(
            size, paths, len(paths), *terms_and_names, blocks_per_program=self.blocks_per_program
        )
