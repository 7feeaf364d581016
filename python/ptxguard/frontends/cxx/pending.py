"""Leaves in the cache the units that this machine cannot compile, for one that can.

Each comes with its headers, so the other machine needs neither the program nor its front end.
"""

import json
import os
import tempfile
from pathlib import Path

from ptxguard._errors import UnguardableError
from ptxguard.frontends.cxx import cache, nvcc
from ptxguard.frontends.cxx.unit import Search, Unit


def _folder() -> Path:
    return cache.folder() / "pending"


def files() -> list[Path]:
    return sorted(_folder().glob("*.json"))


def leave(key: str, unit: Unit) -> None:
    own, search = Path(unit.folder).resolve(), Search.of(unit.flags)

    def resolved(paths: list[str]) -> list[str]:
        return [str((own / path).resolve()) for path in paths]

    search = search._replace(
        folders=resolved(search.folders), system_folders=resolved(search.system_folders)
    )
    record = {
        "unit": unit._replace(flags=search.flags(), folder=str(own))._asdict(),
        "headers": {str(path): text for path, text in (unit.headers() or {}).items()},
    }
    cache.write(_folder() / f"{key}.json", json.dumps(record).encode())


def _unpack(file: Path, root: str) -> Unit:
    """Lays out the other machine's files as if `root` were the root of its file system."""

    def moved(path: str) -> str:
        return root + os.path.normpath(f"/{path.lstrip('/')}")

    record = json.loads(file.read_bytes())
    unit = Unit(**record["unit"])
    search = Search.of(unit.flags)
    search = search._replace(
        folders=list(map(moved, search.folders)),
        system_folders=list(map(moved, search.system_folders)),
        forced_headers=[moved(each) if each[:1] == "/" else each for each in search.forced_headers],
    )
    unit = unit._replace(name=Path(unit.name).name, flags=search.flags(), folder=moved(unit.folder))
    for folder in (unit.folder, *search.folders, *search.system_folders):
        Path(folder).mkdir(parents=True, exist_ok=True)
    for path, text in record["headers"].items():
        header = Path(moved(path))
        header.parent.mkdir(parents=True, exist_ok=True)
        header.write_text(text, encoding="latin-1")
    return unit


def compile_file(file: Path) -> None:
    """Makes an entry of it."""
    with tempfile.TemporaryDirectory(prefix="ptxguard-") as scratch:
        root = os.path.realpath(scratch)
        try:
            unit = _unpack(file, root)
            key = unit.key()
        except (AttributeError, LookupError, TypeError, ValueError) as problem:
            raise UnguardableError(f"it is damaged ({problem})") from None
        if key != file.stem:
            raise UnguardableError(
                "it was changed, or it includes a header by an absolute path or a symbolic link"
            )
        # Reports are read on the other machine.
        flags = [*unit.flags, f"-Xcompiler=-fdebug-prefix-map={root}/=/"]
        try:
            entry = nvcc.compile_unit(unit._replace(flags=flags))
        except nvcc.RefusalError as refusal:
            cache.store_refusal(file.stem, refusal.log.replace(root, ""))
            raise
    cache.store(file.stem, entry._replace(log=entry.log.replace(root, "")))
    file.unlink()
