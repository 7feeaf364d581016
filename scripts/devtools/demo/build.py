"""Compiles each program of the demo twice, and keeps what the compilers said."""

import os
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from pathlib import Path

from devtools import bundle, directives
from devtools.gputests.expectation import parse
from devtools.process import execute
from devtools.remarks import REMARK_FLAGS, count_accesses
from devtools.toolchain import SOURCE_ROOT, Toolchain

_PTXAS_STATISTICS = re.compile(r"^(ptxas info .*| +\d+ bytes stack frame.*)\n", re.MULTILINE)


@dataclass(frozen=True)
class Compilation:
    accepted: bool
    diagnostics: str
    facts: list[str] = field(default_factory=list)
    program: str | None = None
    """The file in the bundle, if there is a whole program to run."""


def build_all(
    toolchain: Toolchain, folder: Path, source: Path | None, flags: Sequence[str]
) -> None:
    """Builds the user's source or, without one, the examples."""
    bundle.create(folder, toolchain)
    examples = SOURCE_ROOT / "examples"

    def build(path: Path) -> dict[str, object]:
        # Examples go by their bare names in messages, and the user's file as it was named.
        cwd, name = (None, path) if source else (examples, Path(path.name))
        options = [] if source else directives.flags(path)
        builds = {
            kind: asdict(_compile(toolchain, name, given, folder / f"{path.stem}-{kind}", cwd))
            for kind, given in (("stock", flags), ("guarded", [*flags, *options]))
        }
        return {
            "name": str(name),
            "story": "" if source else path.read_text().split("// EXPECT")[0].replace("// ", ""),
            "expected": None if source else asdict(parse(path)),
            **builds,
        }

    sources = [source] if source else sorted(examples.glob("*.cu"))
    print(f"Compiling for {toolchain.arch}, with and without the plugin...", flush=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        bundle.write_index(folder, list(pool.map(build, sources)))


def _compile(
    toolchain: Toolchain, source: Path, flags: Sequence[str], program: Path, cwd: Path | None
) -> Compilation:
    guarded = program.name.endswith("-guarded")
    compiled = Path(f"{program}.o")
    clang = [*toolchain.clang(guarded=guarded), "-O2", "-Xcuda-ptxas", "-v", *REMARK_FLAGS, *flags]
    outcome = execute([*clang, "-Qunused-arguments", "-c", "-o", compiled, "--", source], cwd=cwd)
    diagnostics = _PTXAS_STATISTICS.sub("", outcome.output)
    if not outcome.ok:
        return Compilation(False, diagnostics)

    facts = list(_memory_used(outcome.output))
    if accesses := count_accesses(compiled):
        counts = "{Proved} proved safe, {Checked} checked, {Unchecked} unchecked"
        facts.append(f"memory accesses: {counts.format_map(accesses)}")
    linker = toolchain.llvm / "clang++"
    link = execute([linker, compiled, *toolchain.link_flags(), *flags, "-o", program], cwd=cwd)
    if link.ok:
        return Compilation(True, diagnostics, facts, program.name)
    if re.search(r"undefined (reference to .|symbol: )main\b", link.output):
        return Compilation(True, diagnostics, [*facts, "it has no main(), so nothing is run"])
    return Compilation(False, diagnostics + link.output, facts)


def _memory_used(ptxas_output: str) -> Iterator[str]:
    for statistic, fact in (
        ("stack frame", "largest frame: {:,} bytes a thread"),
        (r"cmem\[3\]", "constant bank: {:,} bytes"),
    ):
        if size := max(map(int, re.findall(rf"(\d+) bytes {statistic}", ptxas_output)), default=0):
            yield fact.format(size)
