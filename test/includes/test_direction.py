"""Holds each folder of passes/ and runtime/ to the headers that it may include."""

import os
import re
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# Each of these may use those before it. Every other folder of passes/ is a pass, which may use
# them all.
SHARED = ["Support", "NVPTX", "Analysis", "Flatten", "Kernel"]


def may_include(source: Path, header: Path) -> bool:
    """Both paths are relative to the root of the tree."""
    if header.parts[0] == "include":
        return True
    # This one is a pass plugin of its own, and has to build with each LLVM.
    if source == Path("runtime/openmp/LinkAdapter.cpp") and header.name == "Compat.h":
        return True
    if source.parts[0] != header.parts[0]:
        return False
    if source.parts[0] == "runtime":
        return "core" not in source.parts or "process" not in header.parts
    # The pipeline and the plugin, which lie in passes/ itself, put the passes together.
    user, used = source.parts[1], header.parts[1]
    if len(source.parts) == 2 or user == used:
        return True
    return used in (SHARED[: SHARED.index(user)] if user in SHARED else SHARED)


def includes(root: Path) -> list[tuple[Path, Path]]:
    """Each file, with each of the project's own headers that it includes."""
    found = []
    for top in ("include", "passes", "runtime"):
        for source in sorted((root / top).rglob("*")):
            if source.suffix not in (".h", ".cpp", ".def"):
                continue
            text = source.read_text(encoding="utf-8")
            folders = [
                source.parent,
                *(root / f for f in ("include", "passes", "runtime", "tools")),
            ]
            for name in re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', text, re.MULTILINE):
                header = next((f / name for f in folders if (f / name).is_file()), None)
                if header:
                    found.append((source.relative_to(root), Path(os.path.relpath(header, root))))
    return found


def wrong_includes(root: Path) -> list[str]:
    return [f"{s} includes {h}" for s, h in includes(root) if not may_include(s, h)]


class Direction(unittest.TestCase):
    def test_the_project_keeps_it(self) -> None:
        self.assertTrue(includes(ROOT))
        self.assertEqual(wrong_includes(ROOT), [])

    def test_each_kind_of_mistake_is_found(self) -> None:
        for source, name, header in [
            ("passes/Support/A.h", "NVPTX/B.h", "passes/NVPTX/B.h"),
            ("passes/Analysis/A.cpp", "Bounds/Preserve/B.h", "passes/Bounds/Preserve/B.h"),
            ("passes/Locals/A.cpp", "../Constants/B.h", "passes/Constants/B.h"),
            ("runtime/host/core/A.cpp", "host/process/B.h", "runtime/host/process/B.h"),
            ("runtime/device/A.cpp", "Support/B.h", "passes/Support/B.h"),
            ("include/ptxguard/A.h", "Support/B.h", "passes/Support/B.h"),
        ]:
            with self.subTest(source), tempfile.TemporaryDirectory() as folder:
                root = Path(folder)
                for path, text in ((source, f'#include "{name}"\n'), (header, "")):
                    (root / path).parent.mkdir(parents=True, exist_ok=True)
                    (root / path).write_text(text, encoding="utf-8")
                self.assertEqual(wrong_includes(root), [f"{source} includes {header}"])
