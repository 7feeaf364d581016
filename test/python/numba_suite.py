"""Runs numba-cuda's own `cudapy` tests on a GPU, and compares a stock run with a guarded one.

    numba_suite.py stock FOLDER [PYTEST-ARGUMENT...]
    numba_suite.py guarded FOLDER [PYTEST-ARGUMENT...]
    numba_suite.py compare FOLDER

The tests need the packages filecheck and cffi. This file is also their pytest plugin.
"""

import collections
import importlib.util
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ACCESSES = ("Proved", "Checked", "Unchecked")
# numba-cuda 0.30 needs this with NumPy 2.5.
NUMPY_ALIAS = "import numpy; vars(numpy).setdefault('row_stack', numpy.vstack)\n"

_counts = collections.Counter()
_warnings = []


def _watch_ptxguard():
    """Counts at both ends of the hooks, so that no launch can go the stock way unnoticed."""
    from numba.cuda import dispatcher

    from ptxguard import _activation, _findings, _hooks, _launch, _settings
    from ptxguard.frontends.jit import verdict
    from ptxguard.frontends.numba.launch import Launcher

    def counting(name):
        def hook(stock, *args, **kwargs):
            _counts[name] += 1
            return stock(*args, **kwargs)

        return hook

    def noting(stock, *args):
        _warnings.append(str(args[-1]))
        return stock(*args)

    def counting_accesses(stock, kernel, *args):
        for remark in kernel.diagnostics:
            _counts.update({key: int(remark.fields.get(key, 0)) for key in ACCESSES})
            if remark.name.endswith("/Unchecked"):
                _warnings.append(remark.message)
        return stock(kernel, *args)

    _activation.switch((*_settings.current, "remarks=on"))
    _hooks.wrap(verdict.Verdict, "warn", counting_accesses)
    _hooks.wrap(dispatcher._Kernel, "launch", counting("launches"))
    _hooks.wrap(Launcher, "launch", counting("guarded"))
    for module in (_findings, _launch, verdict):
        _hooks.wrap(module, "warn_at", noting)
    _hooks.wrap(verdict, "warn_unguarded", noting)


def pytest_sessionstart(session):
    if session.config.option.ptxguard:
        _watch_ptxguard()


class _Module(pytest.Module):
    """The tests lie under numba_cuda/, and have to be imported from numba."""

    def _getobj(self):
        return importlib.import_module(f"numba.cuda.tests.cudapy.{self.path.stem}")


def pytest_pycollect_makemodule(module_path, parent):
    return _Module.from_parent(parent, path=module_path)


def pytest_collect_directory(path, parent):
    return pytest.Dir.from_parent(parent, path=path)


@pytest.fixture(scope="class")
def initialize_from_pytest_config(request):
    """The tests ask for this, but their conftest.py is not in numba-cuda's wheel."""
    request.cls._dump_failed_filechecks = False


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if call.when == "call" or not report.passed:
        record = {
            "test": report.nodeid.rpartition("/")[2],
            "outcome": report.outcome,
            "seconds": round(report.duration, 2),
            "error": report.longreprtext[-3000:] if report.failed else "",
            "warnings": _warnings,
            **_counts,
        }
        with Path(os.environ["NUMBA_SUITE_LOG"]).open("a") as log:
            log.write(json.dumps(record) + "\n")
        _counts.clear()
        _warnings.clear()
    return report


def run(mode, folder, arguments):
    # The two runs may overlap, so each has a folder of its own.
    own = folder / mode
    own.mkdir(parents=True, exist_ok=True)
    log = folder / f"{mode}.jsonl"
    log.write_text("")
    tests = Path(importlib.util.find_spec("numba_cuda").origin).parent / "numba/cuda/tests"
    # The processes that tests start need this too.
    (own / "sitecustomize.py").write_text(NUMPY_ALIAS)
    paths = [
        str(own),
        str(Path(__file__).resolve().parent),
        *filter(None, [os.environ.get("PYTHONPATH")]),
    ]
    environment = {
        **os.environ,
        "NUMBA_SUITE_LOG": str(log),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTHONPATH": os.pathsep.join(paths),
    }
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", f"--rootdir={tests}"]
    for plugin in ("ptxguard.pytest_plugin", "numba_suite", "no:cacheprovider"):
        command += ["-p", plugin]
    command += ["--ptxguard"] * (mode == "guarded")
    command += ["--pyargs", "numba.cuda.tests.cudapy", *arguments]
    subprocess.run(command, cwd=own, env=environment)


def read(log):
    """A test has a record for each subtest that fails, and fails if any does."""
    tests = {}
    for record in map(json.loads, log.read_text().splitlines()):
        tests.setdefault(record["test"], []).append(record)
    return tests


def passed(records):
    outcomes = {each["outcome"] for each in records}
    return "passed" in outcomes and "failed" not in outcomes


def compare(folder):
    stock, guarded = (read(folder / f"{mode}.jsonl") for mode in ("stock", "guarded"))
    wanted = sorted(name for name, records in stock.items() if passed(records))
    good, totals = 0, collections.Counter()
    for name in wanted:
        records = guarded.get(name, [])
        keys = ("launches", "guarded", *ACCESSES)
        counts = {key: sum(each.get(key, 0) for each in records) for key in keys}
        totals.update(counts)
        if not passed(records):
            print("FAILED" if records else "NOT RUN", name)
        elif counts["launches"] != counts["guarded"]:
            print("FELL BACK", name)
        else:
            good += 1
        for warning in dict.fromkeys(text for each in records for text in each["warnings"]):
            print(f"  in {name}: {warning.splitlines()[0]}")
    print(f"{totals['guarded']} of {totals['launches']} launches were guarded")
    print("accesses:", ", ".join(f"{totals[key]} {key.lower()}" for key in ACCESSES))
    print(f"{good} of {len(wanted)} tests ({good / len(wanted):.1%}) pass with no fallback")
    return good >= 0.97 * len(wanted)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["stock" | "guarded" as mode, folder, *arguments]:
            run(mode, Path(folder).resolve(), arguments)
        case ["compare", folder]:
            sys.exit(not compare(Path(folder)))
        case _:
            sys.exit(__doc__)
