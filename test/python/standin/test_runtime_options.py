"""What PTXGUARD_OPTIONS and a job's launcher change. A process reads them once."""

import os
import re
import socket
from pathlib import Path

from device import fault, launch, storing_kernel

PATH = os.pathsep.join([str(Path(__file__).parent), os.environ["PYTHONPATH"]])
KERNELS = """
    from numba import cuda

    @cuda.jit
    def fetch(rows, at):
        return rows[at, 0]

    def by_kernel(table, at):
        table[at, 0] = 1

    def by_function(table, at):
        table[0, 0] = fetch(table, at)

    def by_line(table, at):
        table[at, 0] = 2

    def new(table, at):
        table[at, 0] = 3
"""
TESTS = """
    import kernels, pytest

    @pytest.mark.parametrize("name", ["by_kernel", "by_function", "by_line", "new"])
    def test(numba_kernel, name):
        run = numba_kernel(getattr(kernels, name))
        run((2, 1), 2, threads=3)
        run((2, 1), 2, threads=2)
"""


def test_pytest_fails_only_for_a_fault_that_is_not_known(python, tmp_path):
    known = "\ufeffkernel:by_kernel \r\nfunction:fetch\r\nfile:kernels.py:14\r\nkernel:by\r\n"
    (tmp_path / "known.supp").write_bytes(known.encode())
    done = python(
        *("-m", "pytest", "-p", "ptxguard.pytest_plugin", "--ptxguard"),
        env={
            "PYTHONPATH": PATH,
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "PTXGUARD_OPTIONS": "suppressions=known.supp",
        },
        kernels=KERNELS,
        test_kernels=TESTS,
        conftest=Path(__file__).with_name("conftest.py").read_text(),
    )
    assert re.findall(r"FAILED \S+::(\S+)", done.stdout) == ["test[new]"], done.stdout
    assert "1 failed, 3 passed" in done.stdout
    assert re.findall(r"suppressed: \d+ faults? by (.*)", done.stderr) == [
        "kernel:by_kernel (known.supp:1)",
        "function:fetch (known.supp:2)",
        "file:kernels.py:14 (known.supp:3)",
    ]


def test_a_kernel_goes_by_its_users_name_and_each_thread_counts(python, tmp_path):
    main = """
        import os, ptxguard
        from device import launch, storing_kernel
        os.chdir("/")
        kernel = storing_kernel("kernel.cu", name="store!")
        for _ in range(3):
            launch(kernel, [0], threads=4)
            ptxguard.synchronize()
    """
    (tmp_path / "known.supp").write_text("kernel:store!")
    env = {"PYTHONPATH": PATH, "PTXGUARD_OPTIONS": "suppressions=known.supp"}
    done = python("-m", "ptxguard", "main.py", env=env, main=main)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("ptxguard: suppressed: 12 faults by kernel:store! ") == 1


def test_a_malformed_file_is_refused_with_its_line(python, tmp_path):
    (tmp_path / "bad.supp").write_text("kernel:a\nkernal:b\n")
    env = {"PTXGUARD_OPTIONS": "suppressions=bad.supp"}
    done = python("-m", "ptxguard", "main.py", env=env, main="print('ran')")
    assert (done.returncode, done.stdout) == (2, "")
    assert "bad.supp:2: " in done.stderr


def test_an_error_names_its_rank(monkeypatch):
    monkeypatch.setenv("RANK", "3")
    monkeypatch.setenv("WORLD_SIZE", "8")
    launch(storing_kernel("kernel.cu"), [0])
    last = str(fault()).splitlines()[-1]
    assert last.startswith(f"  on rank 3 of 8, host {socket.gethostname()}, pid {os.getpid()}, ")
    assert "device 0" in last
