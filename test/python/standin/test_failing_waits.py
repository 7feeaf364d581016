"""A library that knows nothing of ptxguard sees its wait fail, as PyTorch's does."""

import ctypes
import os
import subprocess

import pytest
from device import fault, launch, storing_kernel

from ptxguard._library import library

RUNTIME = """
int cuCtxSynchronize(void);
int cudaStreamSynchronize(void *stream) { return stream ? 400 : cuCtxSynchronize(); }
"""
FRAMEWORK = """
int cudaStreamSynchronize(void *);
int await(void *stream) { return cudaStreamSynchronize(stream); }
"""


def build(file, source, *flags):
    command = ["cc", "-shared", "-fPIC", "-o", file, "-xc", "-", "-xnone", *flags]
    subprocess.run(command, input=source, text=True, check=True)
    return file


@pytest.fixture(scope="module")
def runtime(tmp_path_factory):
    ctypes.CDLL("libcuda.so.1", ctypes.RTLD_GLOBAL)
    return build(tmp_path_factory.mktemp("cuda") / "libruntime.so", RUNTIME)


@pytest.mark.parametrize("flag", ["-Wl,-z,lazy", "-Wl,-z,relro,-z,now", "-fno-plt"])
def test_it_fails_until_the_fault_is_taken(tmp_path, runtime, flag):
    file = build(tmp_path / "libframework.so", FRAMEWORK, runtime, flag)
    # Numba may have loaded the real runtime.
    wait = ctypes.CDLL(str(file), os.RTLD_DEEPBIND)["await"]
    assert [library().ptxguard_fail_waits_of(bytes(file)) for _ in range(2)] == [1, 1]
    kernel = storing_kernel("a.cu")
    assert wait(None) == 0
    launch(kernel, [0])
    assert (wait(None), wait(None), wait(ctypes.c_void_p(1))) == (700, 700, 400)
    assert fault().cause == "null-pointer"
    assert wait(None) == 0


@pytest.mark.parametrize("name", [None, b"libabsent.so", b"libc.so.6"])
def test_other_libraries_are_refused(name):
    assert library().ptxguard_fail_waits_of(name) == 0
