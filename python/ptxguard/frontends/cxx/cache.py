"""Compiled modules on disk. A key holds no path, so a cache can be copied to another machine."""

import contextlib
import hashlib
import json
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ptxguard import _library

_VERSION = 1
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include\b[ \t]*(?:"([^"\n]*)"|<([^>\n]*)>)?', re.MULTILINE)
_FOLDER = ("-I", "--include-path")
_SYSTEM_FOLDER = ("-isystem", "--system-include")
_FILE = ("-include", "--pre-include")


class Entry(NamedTuple):
    cubin: bytes
    log: str
    symbols: dict[str, str]  # Of each name expression.


class _ComputedIncludeError(Exception):
    pass


def folder() -> Path:
    base = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("PTXGUARD_CACHE_DIR") or base / "ptxguard") / f"v{_VERSION}"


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


def _headers(text: str, own: Path, folders: list[Path], seen: set[Path]) -> Iterator[str]:
    """The text of every header that might be included, except those of the toolkit."""
    for quoted, angled in _INCLUDE.findall(text):
        if not (quoted or angled):
            raise _ComputedIncludeError
        paths = [each / (quoted or angled) for each in ([own] if quoted else []) + folders]
        path = next((path.resolve() for path in paths if path.is_file()), None)
        if path and path not in seen:
            seen.add(path)
            header = path.read_text(encoding="latin-1")
            yield header
            yield from _headers(header, path.parent, folders, seen)


def key_of(text: str, flags: Sequence[str], *others: object) -> str | None:
    """None if only the preprocessor can tell what the source includes."""
    # ptxguard-nvcc adds these.
    before, after = (os.environ.get(f"NVCC_{end}_FLAGS", "") for end in ("PREPEND", "APPEND"))
    flags = [*before.split(), *flags, *after.split()]
    own, flags = _take_values(flags, _FOLDER)
    system, flags = _take_values(flags, _SYSTEM_FOLDER)
    # In the order of clang's search. A build adds -I. to the flags.
    folders = [*own, ".", *system]
    forced, flags = _take_values(flags, _FILE)
    whole = "".join(f'#include "{name}"\n' for name in forced) + text
    try:
        headers = list(_headers(whole, Path.cwd(), list(map(Path, folders)), set()))
    except _ComputedIncludeError:
        return None
    names = [Path(name).name for name in forced]
    parts = [_library.version(), text, flags, names, headers, others]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def load(key: str) -> Entry | None:
    """A damaged entry counts as absent."""
    try:
        digest, _, content = (folder() / key).read_bytes().partition(b"\n")
    except OSError:
        return None
    if digest != hashlib.sha256(content).hexdigest().encode():
        return None
    header, _, cubin = content.partition(b"\n")
    return Entry(cubin, *json.loads(header))


def store(key: str, entry: Entry) -> None:
    content = json.dumps([entry.log, entry.symbols]).encode() + b"\n" + entry.cubin
    # A cache that cannot be written only costs time.
    with contextlib.suppress(OSError):
        folder().mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder()) as scratch:
            whole = Path(scratch, key)
            whole.write_bytes(hashlib.sha256(content).hexdigest().encode() + b"\n" + content)
            whole.replace(folder() / key)
