"""Usage: check_hooks.py PLUGIN INCLUDE-FOLDER...

Holds the host runtime's declarations to a toolkit's headers. Then compiles a use of every function
of its runtime API, and prints the plugin's warnings and the hooks that nothing led to.
"""

import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[3]


def clang(source: str, *flags: str) -> str:
    headers = [f"-isystem{folder}" for folder in sys.argv[2:]]
    command = [
        "clang++",
        "-std=c++17",
        "-Wno-deprecated-declarations",
        *headers,
        *flags,
        "-xc++",
        "-",
    ]
    return subprocess.run(
        command, input=source, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def routed(*flags: str) -> str:
    header = "#include <cuda_runtime_api.h>\n"
    names = re.findall(r"cudaError_t\s+(cuda\w+)\s*\(", clang(header, *flags, "-E"))
    uses = ", ".join(f"(void *){name}" for name in names)
    plugin = f"-fpass-plugin={sys.argv[1]}"
    return clang(f"{header}void *all[] = {{{uses}}};", *flags, plugin, "-S", "-emit-llvm", "-o-")


def main() -> None:
    declarations = (HERE / "declarations.cpp").read_text()
    clang(declarations, "-fsyntax-only", f"-I{ROOT}/include", f"-I{ROOT}/runtime")
    code = routed() + routed("-DCUDA_API_PER_THREAD_DEFAULT_STREAM")
    hooks = set(re.findall(r"@__ptxguard_v2_(cuda\w+)", code))
    wrappers = "".join(
        re.findall(r"^define [^\n]*\.guarded\(.*?^}", code, re.MULTILINE | re.DOTALL)
    )
    print("unused:", *sorted(hooks - set(re.findall(r"@__ptxguard_v2_(\w+)", wrappers))))


main()
