"""Runs triton_compile/ with each release of Triton, which needs a process of its own."""

import os
from pathlib import Path

import pytest


@pytest.mark.parametrize("release", ["oldest", "newest"])
def test_triton(python, tmp_path, release):
    packages = Path(os.environ["PTXGUARD_ROOT"], "packages", f"triton-{release}")
    if not packages.exists():
        pytest.skip(f"scripts/test has not fetched {packages}")
    here = Path(__file__).parent
    path = os.pathsep.join([str(packages), str(here), os.environ["PYTHONPATH"]])
    environment = {"PYTHONPATH": path, "TRITON_CACHE_DIR": str(tmp_path)}
    done = python("-m", "pytest", "-q", here / "triton_compile", env=environment)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "skipped" not in done.stdout
