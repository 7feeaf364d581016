"""A fault in another process reaches the parent, or is printed."""

import os
from pathlib import Path

import pytest

WORK = """
    import sys

    def work():
        assert sys.modules["ptxguard"].is_enabled()
        from device import launch, storing_kernel
        launch(storing_kernel("kernel.cu"), [0])
"""
PATH = {"PYTHONPATH": os.pathsep.join([str(Path(__file__).parent), os.environ["PYTHONPATH"]])}
METHODS = ["spawn", "forkserver", "fork"]
POOLS = {
    "Pool": "context.Pool(1).apply(work)",
    "futures": "ProcessPoolExecutor(1, context).submit(work).result()",
    "joblib": "__import__('joblib').Parallel(2)([(work, (), {})])",
}


@pytest.mark.parametrize(
    ("pool", "method"),
    [*(("Pool", each) for each in METHODS), ("futures", "spawn"), ("joblib", "spawn")],
)
def test_a_task_raises_the_fault_that_it_did_not_wait_for(python, pool, method):
    if pool == "joblib":
        pytest.importorskip("joblib")
    main = f"""
        import multiprocessing, ptxguard
        from concurrent.futures import ProcessPoolExecutor
        from work import work

        if __name__ == "__main__":
            ptxguard.enable()
            context = multiprocessing.get_context("{method}")
            try:
                {POOLS[pool]}
            except ptxguard.OutOfBoundsError as fault:
                print(fault.cause, fault.filename, fault.lineno, fault.thread, str(fault)[:19])
    """
    done = python("main.py", env=PATH, main=main, work=WORK)
    assert done.stdout == "null-pointer kernel.cu 7 (0, 0, 0) null-pointer global\n", done.stderr
    assert "ptxguard: error" not in done.stderr


@pytest.mark.parametrize("method", METHODS)
def test_a_process_prints_it_once_and_fails(python, method):
    main = f"""
        import multiprocessing
        from work import work

        if __name__ == "__main__":
            process = multiprocessing.get_context("{method}").Process(target=work)
            process.start()
            process.join()
            print(process.exitcode)
    """
    done = python("-m", "ptxguard", "main.py", env=PATH, main=main, work=WORK)
    assert done.stdout == "1\n"
    assert done.stderr.count("ptxguard: error: null-pointer global write") == 1, done.stderr


def test_a_subprocess_prints_it(python):
    main = """
        import subprocess, sys
        subprocess.run([sys.executable, "-c", "import work; work.work()"])
    """
    done = python("-m", "ptxguard", "main.py", env=PATH, main=main, work=WORK)
    assert "ptxguard: error: null-pointer global write" in done.stderr
