import pytest

KERNEL = """
    from numba import cuda

    @cuda.jit
    def poke(target, at):
        target[at] = 7

    def launch(at):
        poke[1, 1](cuda.device_array(2), at)
"""


def test_the_runner_reports_a_fault_that_nothing_waited_for(python):
    done = python(
        "-m", "ptxguard", "main.py", kernel=KERNEL, main="import kernel; kernel.launch(2)"
    )
    assert done.returncode == 1
    assert "write of element [2]" in done.stderr.partition("ptxguard.OutOfBoundsError: ")[2]


def test_enable_reports_such_a_fault_at_exit(python):
    done = python(
        "-c", "import kernel, ptxguard; ptxguard.enable(); kernel.launch(2)", kernel=KERNEL
    )
    assert "write of element [2]" in done.stderr.partition("ptxguard: error: ")[2]


def test_pytest_fails_only_the_test_that_faults(python):
    tests = """
        from kernel import launch
        def test_before(): launch(0)
        def test_faulting(): launch(2)
        def test_after(): launch(1)
    """
    done = python(
        *("-m", "pytest", "-p", "ptxguard.pytest_plugin", "--ptxguard"),
        env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        kernel=KERNEL,
        test_kernel=tests,
    )
    assert "FAILED test_kernel.py::test_faulting" in done.stdout
    assert "1 failed, 2 passed" in done.stdout


@pytest.mark.parametrize(
    "task",
    [
        "multiprocessing.get_context('spawn').Pool(1).apply(launch, [2])",
        "multiprocessing.get_context('forkserver').Pool(1).apply(launch, [2])",
        "ProcessPoolExecutor(1).submit(launch, 2).result()",
        "__import__('joblib').Parallel(2)([(launch, [2], {})])",
    ],
    ids=["spawn", "forkserver", "futures", "joblib"],
)
def test_the_fault_of_a_worker_reaches_the_parent(python, task):
    if "joblib" in task:
        pytest.importorskip("joblib")
    main = f"""
        import multiprocessing
        from concurrent.futures import ProcessPoolExecutor
        from kernel import launch
        if __name__ == "__main__":
            {task}
    """
    done = python("-m", "ptxguard", "main.py", kernel=KERNEL, main=main)
    assert done.returncode == 1
    assert "element [2] of argument 'target'" in done.stderr.partition("OutOfBoundsError")[2]


def test_a_subprocess_prints_its_fault(python):
    main = """
        import subprocess, sys
        subprocess.run([sys.executable, "-c", "import kernel; kernel.launch(2)"])
    """
    done = python("-m", "ptxguard", "main.py", kernel=KERNEL, main=main)
    assert "element [2] of argument 'target'" in done.stderr.partition("ptxguard: error:")[2]
