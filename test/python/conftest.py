import os
import subprocess
import sys
import textwrap

import numpy
import pytest
from run import has_gpu

import ptxguard
from ptxguard import _activation, _settings

# numba-cuda 0.30 needs this with NumPy 2.5, also where ptxguard is not enabled.
vars(numpy).setdefault("row_stack", numpy.vstack)
os.environ["NUMBA_CUDA_LOW_OCCUPANCY_WARNINGS"] = "0"


def pytest_runtest_setup(item):
    if item.path.parent.name == "gpu" and not has_gpu():
        pytest.skip("this machine has no GPU")


@pytest.fixture(autouse=True)
def start_disabled():
    yield
    ptxguard.disable()


@pytest.fixture
def python(tmp_path):
    """Runs Python in a scratch folder, after writing each keyword argument to NAME.py."""

    def run(*arguments, env=None, **files):
        for name, text in files.items():
            (tmp_path / f"{name}.py").write_text(textwrap.dedent(text).lstrip("\n"))
        # Or the new Python would be guarded whenever the test is.
        settings = _settings.current
        ptxguard.disable()
        try:
            return subprocess.run(
                [sys.executable, *map(str, arguments)],
                cwd=tmp_path,
                env={**os.environ, **(env or {})},
                capture_output=True,
                text=True,
                timeout=120,
            )
        finally:
            _activation.switch(settings)

    return run
