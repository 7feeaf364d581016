"""Compiles the GPU tests into a bundle, and judges what the compiler says of them."""

import os
import shutil
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path

from devtools import bundle, directives
from devtools.gputests.expectation import Expectation, judge_compilation, parse
from devtools.gputests.tally import Tally
from devtools.process import Command, Outcome, execute
from devtools.toolchain import SOURCE_ROOT, Toolchain

_EXAMPLES = SOURCE_ROOT / "examples"
_TESTS = SOURCE_ROOT / "test/gpu"


@dataclass(frozen=True)
class Test:
    name: str
    source: Path
    level: str
    expected: Expectation
    launcher: Path | None = None
    """A Python script that starts the kernels from PTX, in place of the source's host code."""

    @property
    def file_name(self) -> str:
        return self.name.replace("/", "-")

    @property
    def arguments(self) -> Command:
        """Those that clang and nvcc spell alike."""
        headers = [f"-I{SOURCE_ROOT}/{folder}" for folder in ("include", "runtime")]
        others = [self.source.parent / name for name in directives.flags(self.source, "WITH")]
        return [f"-O{self.level}", *headers, self.source, *others, *self.expected.flags]


def discover(levels: Sequence[str]) -> Iterator[Test]:
    programs = [(_EXAMPLES.name, source, None) for source in sorted(_EXAMPLES.glob("*.cu"))]
    programs += [(source.parent.name, source, None) for source in sorted(_TESTS.glob("*/*.cu"))]
    standalone = [
        (launcher.parent.name, _EXAMPLES / f"{launcher.stem}.cu", launcher)
        for launcher in sorted(_TESTS.glob("standalone/*.py"))
    ]
    for area, source, launcher in (*programs, *standalone):
        expected = parse(source)
        variants = {"": expected}
        if expected.places and "FIXED" in source.read_text():
            variants[".fixed"] = expected.corrected()
        for level in levels:
            for suffix, variant in variants.items():
                name = f"{area}/{source.stem}{suffix}.O{level}"
                yield Test(name, source, level, variant, launcher)


@dataclass(frozen=True)
class Builder:
    toolchain: Toolchain
    folder: Path

    def build_all(self, tests: Sequence[Test], tally: Tally, jobs: int) -> None:
        bundle.create(self.folder, self.toolchain)
        index = []
        with ThreadPoolExecutor(jobs) as pool:
            for test, outcome in zip(tests, pool.map(self._build, tests), strict=True):
                tally.record(test.name, judge_compilation(test.expected, outcome), outcome.output)
                if test.expected.verdict != "warning":
                    expected = asdict(test.expected.after_compiling(outcome.output))
                    index.append({"name": test.name, "file": test.file_name, "expected": expected})
        bundle.write_index(self.folder, index)

    def _build(self, test: Test) -> Outcome:
        if test.launcher:
            return self._build_standalone(test, test.launcher)
        program = self.folder / test.file_name
        if directives.read(test.source, "NVCC"):
            return self._build_with_nvcc(test, program)
        clang = self._clang(test, guarded=True)
        if test.expected.verdict == "warning":
            return execute([*clang, "--cuda-device-only", "-c", "-o", os.devnull])
        return execute([*clang, *self.toolchain.link_flags(), "-s", "-o", program])

    def _build_with_nvcc(self, test: Test, program: Path) -> Outcome:
        nvcc = self.toolchain.nvcc(directives.flags(test.source, "NVCC"))
        # nvcc's -O is for host code alone.
        debug = ["-G"] if test.level == "0" else []
        link = [*self.toolchain.link_flags(), "-Xlinker", "-s"]
        ending = ["-c"] if test.expected.verdict == "warning" else link
        return execute([*nvcc, *debug, *test.arguments, *ending, "-o", program])

    def _build_standalone(self, test: Test, launcher: Path) -> Outcome:
        """Takes the route of a front end that is not clang: IR through opt and llc."""
        llvm, arch = self.toolchain.llvm, self.toolchain.arch
        stock, guarded, ptx = (
            self.folder / f"{test.file_name}.{suffix}" for suffix in ("bc", "guarded.bc", "ptx")
        )
        plugin = f"-load-pass-plugin={self.toolchain.plugin}"
        clang = self._clang(test, guarded=False)
        outcome = _execute_in_turn(
            [*clang, "--cuda-device-only", "-emit-llvm", "-c", "-o", stock],
            [llvm / "opt", plugin, "-passes=ptxguard", stock, "-o", guarded],
            [llvm / "llc", f"-O{test.level}", f"-mcpu={arch}", guarded, "-o", ptx],
            [self.toolchain.cuda / "bin/ptxas", f"-arch={arch}", ptx, "-o", os.devnull],
        )
        stock.unlink(missing_ok=True)
        guarded.unlink(missing_ok=True)
        shutil.copy(launcher, self.folder / test.file_name)
        return outcome

    def _clang(self, test: Test, *, guarded: bool) -> Command:
        return [*self.toolchain.clang(guarded=guarded), *test.arguments]


def _execute_in_turn(*commands: Command) -> Outcome:
    output = ""
    for command in commands:
        outcome = execute(command)
        output += outcome.output
        if not outcome.ok:
            return Outcome(outcome.status, output)
    return Outcome(0, output)
