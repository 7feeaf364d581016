"""For ctest: `run.py PYTHON compile|standin|gpu` runs one part of the tests, or says why not."""

import ctypes
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent


def has_gpu():
    try:
        return ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
    except OSError:
        return False


def skip(reason):
    print(f"SKIPPED: {reason}")
    sys.exit(77)


if __name__ == "__main__":
    python, part = sys.argv[1:]
    if part == "gpu" and not has_gpu():
        skip("the Python package's GPU tests, since this machine has no GPU")
    probe = [python, "-c", "import numba_cuda, pytest"]
    if not shutil.which(python) or subprocess.run(probe, capture_output=True).returncode:
        skip(f"the Python package's tests, since {python} lacks scripts/requirements/python.txt")
    # A process has room for one driver, so the stand-in's tests run apart.
    chosen = sorted(HERE.glob("test_*.py")) if part == "compile" else [HERE / part]
    # What an earlier build cached would have this build's version.
    with tempfile.TemporaryDirectory() as os.environ["PTXGUARD_CACHE_DIR"]:
        sys.exit(subprocess.run([python, "-m", "pytest", "-q", *chosen]).returncode)
