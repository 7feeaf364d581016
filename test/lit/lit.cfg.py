# ruff: noqa: F821
"""The lit suite. Tests that compile CUDA say `REQUIRES: cuda`."""

import os
import platform
from pathlib import Path
from shlex import quote

import lit.formats

config.name = "ptxguard"
config.test_format = lit.formats.ShTest()
config.test_source_root = str(Path(__file__).parent)
config.suffixes = [".ll", ".cu", ".test"]
config.excludes = ["Inputs"]
# conda keeps FileCheck and its companions apart.
test_tools = str(Path(config.llvm_bin).parent / "libexec/llvm")
own_tools = [f"{config.build_root}/bin", config.llvm_bin, test_tools, f"{config.cuda}/bin"]
config.environment["PATH"] = os.pathsep.join([*own_tools, os.environ["PATH"]])
config.available_features.add(f"llvm-{config.llvm_major}")
config.available_features.add(platform.machine())
if Path(config.cuda, "bin/ptxas").exists():
    config.available_features.add("cuda")
# The front end of nvcc crashes with the sanitizer's library preloaded.
if "asan" in os.environ.get("LD_PRELOAD", ""):
    config.available_features.add("asan")

plugin = quote(f"{config.build_root}/lib/libPTXGuard.so")
cuda = quote(config.cuda)
stock = (
    f"clang++ -x cuda -std=c++17 --cuda-gpu-arch=sm_90 --cuda-path={cuda} -Wno-unknown-cuda-version"
    f" -isystem {cuda}/include/cccl -I{quote(config.source_root)}/include"
)
guarded = f"{stock} -fpass-plugin={plugin}"
if config.llvm_major == 21:
    # It loads a pass plugin only after it has read the options and the source.
    dialect = quote(f"{config.build_root}/lib/libPTXGuardDialect.so")
    guarded += f" -fplugin={plugin} -fplugin={dialect}"
config.substitutions += [
    ("%opt", f"opt -load-pass-plugin={plugin} -verify-each"),
    ("%llc", "llc -mcpu=sm_90 -mattr=+ptx80"),
    # Device code alone, as PTX, with the verifier on.
    ("%device", f"{guarded} -fverify-intermediate-code -gline-tables-only --cuda-device-only -S"),
    ("%clang", guarded),
    ("%stock", stock),
    ("%cudart", f"-L{cuda}/lib64 -Wl,-rpath,{cuda}/lib64 -lcudart"),
    ("%host", f"{platform.machine()}-unknown-linux-gnu"),
    ("%llvm-major", str(config.llvm_major)),
    ("%plugin", plugin),
    ("%root", quote(config.source_root)),
]

other_llvms = sorted(
    opt
    for opt in Path("/usr/lib").glob("llvm-*/bin/opt")
    if opt.parts[-3] != f"llvm-{config.llvm_major}"
)
if other_llvms:
    config.available_features.add("other-llvm")
    config.substitutions.append(("%other-opt", str(other_llvms[-1])))

# lit pastes its own paths into a command as they are.
if " " in config.test_source_root + config.test_exec_root:
    config.substitutions += [(rf"%{path}\b", f"'%{path}'") for path in "sSpt"]
