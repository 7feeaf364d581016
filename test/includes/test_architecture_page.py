"""The architecture page lets a newcomer place each file of the passes and the runtime."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGE = (ROOT / "docs/architecture.md").read_text()
# The page describes these in a sentence.
IN_PROSE = {"Pipeline", "Plugin", "Printer"}


def listed():
    rows = re.findall(r"^\| `([\w/]+)` \|[^|]*\|([^|]*)\|$", PAGE, re.MULTILINE)
    return {(folder, name) for folder, files in rows for name in re.findall(r"`(\w+)`", files)}


def present():
    return {
        (path.parent.relative_to(ROOT).as_posix().removeprefix("passes/"), path.stem)
        for top in ("passes", "runtime", "include/ptxguard/abi")
        for path in (ROOT / top).rglob("*")
        if path.suffix in {".h", ".cpp"} and path.stem not in IN_PROSE
    }


class ArchitecturePage(unittest.TestCase):
    def test_names_each_file_in_its_folder(self):
        self.assertEqual(listed(), present())
