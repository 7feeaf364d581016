"""Compiles the benchmarks into a bundle."""

import hashlib
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from devtools import bundle, directives
from devtools.process import require
from devtools.remarks import REMARK_FLAGS, count_accesses
from devtools.toolchain import SOURCE_ROOT, Toolchain

BENCH = SOURCE_ROOT / "bench"


@dataclass(frozen=True)
class Builder:
    toolchain: Toolchain
    folder: Path
    cache: Path
    """Keeps objects between builds, so that only what a change reaches is compiled again."""
    guarded_flags: Sequence[str]

    def build_all(self, kernels: Sequence[Path], programs: Sequence[Path], *, quick: bool) -> None:
        """Links all kernels into one program for each build, and each program by itself."""
        bundle.create(self.folder, self.toolchain)
        self.cache.mkdir(parents=True, exist_ok=True)
        builds = ["stock", "guarded"]
        if quick:
            programs = []
        else:
            builds += ["nvcc", "nvcc-memcheck"]
        objects = {
            build: self._link(build, build, [*kernels, BENCH / "driver/main.cu"])
            for build in (builds if kernels else ())
        }
        for program in programs:
            self._link(program.stem, "guarded", [program])
            if directives.read(program, "COMPARE"):
                self._link(f"{program.stem}-stock", "stock", [program])
        accesses = {
            kernel.stem: count_accesses(compiled)
            for kernel, compiled in zip(kernels, objects.get("guarded", ()), strict=False)
        }
        index = {"kernels": accesses, "programs": [program.stem for program in programs]}
        bundle.write_index(self.folder, index)

    def _link(self, name: str, build: str, sources: Sequence[Path]) -> list[Path]:
        print(f"Building {name}", flush=True)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            objects = list(pool.map(partial(self._compile, build), sources))
        linker = self.toolchain.llvm / "clang++"
        require([linker, *objects, *self.toolchain.link_flags(), "-s", "-o", self.folder / name])
        return objects

    def _compile(self, build: str, source: Path) -> Path:
        headers = [f"-I{BENCH}/driver", f"-I{SOURCE_ROOT}/include"]
        command = [*self._compiler(build), "-O3", *headers, *directives.flags(source)]
        if build == "guarded":
            command += directives.flags(source, "GUARDED")
        digest = hashlib.sha256(repr(command).encode()).hexdigest()[:12]
        compiled = self.cache / f"{source.stem}-{digest}.o"
        inputs = [source, *BENCH.rglob("*.h"), SOURCE_ROOT / "examples/check.h"]
        if source.parent == BENCH:
            inputs += BENCH.glob("kernels/*.cu")
        if build == "guarded":
            inputs.append(self.toolchain.plugin)
        newest = max(path.stat().st_mtime for path in inputs)
        if not compiled.exists() or compiled.stat().st_mtime < newest:
            print(require([*command, "-c", source, "-o", compiled]), end="")
        return compiled

    def _compiler(self, build: str) -> list[str]:
        if build.startswith("nvcc"):
            nvcc, arch = self.toolchain.cuda / "bin/nvcc", self.toolchain.arch
            checks = ["--sanitize=memcheck"] if build == "nvcc-memcheck" else []
            return [str(nvcc), "-std=c++17", "-lineinfo", f"-arch={arch}", *checks]
        if build == "guarded":
            return [*self.toolchain.clang(guarded=True), *REMARK_FLAGS, *self.guarded_flags]
        return self.toolchain.clang(guarded=False)
