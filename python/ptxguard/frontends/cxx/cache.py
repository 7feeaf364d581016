"""Compiled modules on disk. A key holds no path, so a cache can be copied to another machine.

Each key has a folder, with one entry for each build of ptxguard that has compiled the module.
"""

import contextlib
import hashlib
import json
import os
import tempfile
from pathlib import Path
from typing import NamedTuple

from ptxguard import _library


class Entry(NamedTuple):
    cubin: bytes
    log: str
    symbols: dict[str, str]  # Of each name expression.


def folder() -> Path:
    base = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("PTXGUARD_CACHE_DIR") or base / "ptxguard")


def _file_of(key: str) -> Path:
    return folder() / "v2" / key / _library.build_id()


def _read(file: Path) -> Entry | None:
    """A damaged entry counts as absent."""
    try:
        digest, _, content = file.read_bytes().partition(b"\n")
    except OSError:
        return None
    if digest != hashlib.sha256(content).hexdigest().encode():
        return None
    header, _, cubin = content.partition(b"\n")
    return Entry(cubin, *json.loads(header))


def load(key: str) -> Entry | None:
    return _read(_file_of(key))


def load_from_any_build(key: str) -> Entry | None:
    """The newest entry. Version 1 of the cache had a single one for a key."""
    files: list[Path] = []
    with contextlib.suppress(OSError):
        files = sorted(_file_of(key).parent.iterdir(), key=os.path.getmtime, reverse=True)
    return next(filter(None, map(_read, [*files, folder() / "v1" / key])), None)


def load_refusal(key: str) -> str | None:
    """The compiler's log, if some build has failed to compile the module."""
    with contextlib.suppress(OSError):
        return (folder() / "refused" / key).read_text(encoding="utf-8", errors="replace")
    return None


def store_refusal(key: str, log: str) -> None:
    with contextlib.suppress(OSError):
        write(folder() / "refused" / key, log.encode())


def write(file: Path, content: bytes) -> None:
    """Other processes see all of the file, or none."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder()) as scratch:
        whole = Path(scratch, file.name)
        whole.write_bytes(content)
        whole.replace(file)


def store(key: str, entry: Entry) -> None:
    content = json.dumps([entry.log, entry.symbols]).encode() + b"\n" + entry.cubin
    write(_file_of(key), hashlib.sha256(content).hexdigest().encode() + b"\n" + content)
