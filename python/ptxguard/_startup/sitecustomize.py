"""The first thing that a Python runs which a guarded program has started.

Any Python may find this on its path, so it keeps to what the oldest can read.
"""

# ruff: noqa: PTH100, PTH118, PTH120

import os
import sys


def _start():
    # type: () -> None
    folder = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [each for each in sys.path if os.path.abspath(each) != folder]
    # This module hides any other of its name. The import that is under way needs one left.
    this = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as problem:
        if "sitecustomize" not in str(problem):
            raise
    finally:
        sys.modules.setdefault("sitecustomize", this)
        inherited = os.environ.get("PTXGUARD_INHERITED")
        if inherited and sys.version_info >= (3, 10):
            import runpy

            runpy.run_path(os.path.join(folder, "inherit.py"), {"INHERITED": inherited})


_start()
