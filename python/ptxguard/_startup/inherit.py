"""Gives this process the state of its parent, if both have the same installation of Python.

It is run by its path, with the global INHERITED, so the package need not be on sys.path.
"""

import importlib.util
import json
import os
import sys
from pathlib import Path


def _import_package() -> None:
    file = Path(__file__).parents[1] / "__init__.py"
    spec = importlib.util.spec_from_file_location("ptxguard", file)
    if spec and spec.loader:
        sys.modules["ptxguard"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["ptxguard"])


def _inherit(prefix: str, root: str, settings: list[str] | None) -> None:
    if prefix != sys.prefix or (settings is None and "ptxguard" not in sys.modules):
        return
    if "ptxguard" not in sys.modules:
        _import_package()
    from ptxguard import _library
    from ptxguard._activation import switch

    # The child may have another working folder, or variables of the program's making.
    if _library.root().absolute() != Path(root):
        os.environ["PTXGUARD_ROOT"] = root

    switch(None if settings is None else tuple(settings))


_inherit(**json.loads(globals()["INHERITED"]))
