"""Compiles the CUDA C++ that a machine with no clang has left in a cache folder."""

import argparse
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ptxguard._errors import Error
from ptxguard.frontends.cxx import cache, nvcc, pending


def _problem_with(file: Path) -> str | None:
    try:
        pending.compile_file(file)
    except nvcc.MissingToolError as problem:
        return f"{file}: {problem}, which this machine lacks too"
    except (Error, OSError) as problem:
        return f"{file}: {problem}"
    return None


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m ptxguard.precompile", description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=cache.folder())
    parser.add_argument("-j", type=int, default=os.cpu_count() or 1, help="how many at a time")
    arguments = parser.parse_args()
    if not arguments.folder.is_dir():
        parser.error(f"there is no folder '{arguments.folder}'")
    if arguments.j < 1:
        parser.error("-j must be at least 1")
    os.environ["PTXGUARD_CACHE_DIR"] = str(arguments.folder)
    files = pending.files()
    with ThreadPoolExecutor(arguments.j) as pool:
        problems = list(filter(None, pool.map(_problem_with, files)))
    for problem in problems:
        print(f"ptxguard: error: {problem}", file=sys.stderr)
    print(f"{len(files) - len(problems)} compiled, {len(problems)} failed")
    sys.exit(1 if problems else 0)


if __name__ == "__main__":
    main()
