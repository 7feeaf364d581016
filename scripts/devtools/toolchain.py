"""The compilers that a build tree was configured with, and how to call them."""

import argparse
import configparser
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from devtools.driver import Device
from devtools.errors import ScriptError, UnavailableError

SOURCE_ROOT = Path(__file__).resolve().parents[2]
DEFAULT_ARCH = "sm_90"


@dataclass(frozen=True)
class Toolchain:
    llvm: Path
    cuda: Path
    plugin: Path
    arch: str

    @staticmethod
    def add_arguments(parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "--build", type=Path, default=SOURCE_ROOT / "build", help="the build tree"
        )
        parser.add_argument(
            "--arch", help=f"the GPU to compile for (default: this machine's, or {DEFAULT_ARCH})"
        )

    @classmethod
    def load(cls, build: Path, arch: str | None) -> "Toolchain":
        plugin = build.resolve() / "lib/libPTXGuard.so"
        settings = configparser.ConfigParser(interpolation=None)
        if not settings.read(build / "toolchain.ini") or not plugin.exists():
            raise ScriptError(f"{build} holds no build of ptxguard; run scripts/build")
        llvm, cuda = (Path(settings["toolchain"][key]) for key in ("llvm", "cuda"))
        if not (cuda / "bin/ptxas").exists():
            raise UnavailableError("there is no CUDA toolkit; scripts/build fetches one")
        return cls(llvm, cuda, plugin, arch or _local_arch())

    def clang(self, *, guarded: bool) -> list[str]:
        """The start of a command that compiles CUDA source."""
        return [
            str(self.llvm / "clang++"),
            "-std=c++17",
            "-gline-tables-only",
            "-fno-crash-diagnostics",
            f"--cuda-gpu-arch={self.arch}",
            f"--cuda-path={self.cuda}",
            "-Wno-unknown-cuda-version",
            # clang would search /usr/local/include first, where another toolkit may have links.
            f"-isystem{self.cuda}/include",
            f"-isystem{self.cuda}/include/cccl",
            # clang 21 knows the plugin's options only if -fplugin has loaded it.
            *([f"-fpass-plugin={self.plugin}", f"-fplugin={self.plugin}"] if guarded else []),
        ]

    def nvcc(self, flags: Sequence[str]) -> list[str]:
        """The start of a ptxguard-nvcc command. The flags may name architectures of their own."""
        targets = ("-arch", "--gpu-architecture", "-gencode", "--generate-code")
        return [
            str(self.plugin.parents[1] / "bin/ptxguard-nvcc"),
            str(self.cuda / "bin/nvcc"),
            *([] if any(flag.startswith(targets) for flag in flags) else [f"-arch={self.arch}"]),
            *("-cudart", "shared"),
            *flags,
        ]

    def link_flags(self) -> list[str]:
        """Links the CUDA runtime, which the program first looks for beside itself."""
        libraries = self.cuda / "lib64"
        search = ["-Xlinker", "-rpath", "-Xlinker", f"$ORIGIN:{libraries}"]
        return [f"-L{libraries}", f"-L{libraries}/stubs", *search, "-lcudart"]


def _local_arch() -> str:
    try:
        return Device().arch
    except UnavailableError:
        return DEFAULT_ARCH
