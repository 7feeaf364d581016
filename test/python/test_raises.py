"""A path that raises an exception is no exit before a barrier.

PYTEST_DONT_REWRITE, since Numba has to compile an `assert`.
"""

import re
import warnings

import numpy as np
import pytest
from numba import cuda
from test_numba_compile import build, without_a_device  # noqa: F401

import ptxguard

SIGNATURE = "void(float64[::1], float64[::1])"
each_mode = pytest.mark.parametrize(
    "flags", [{}, {"lineinfo": True}, {"debug": True, "opt": False}], ids=str
)


def warnings_of(function, **flags):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        build(function, SIGNATURE, **flags)
    return [tag for each in caught for tag in re.findall(r"\[ptxguard-(.*?)\]", str(each.message))]


def hidden(a, out):
    t = cuda.threadIdx.x
    s = cuda.shared.array(64, np.float64)
    x, y, z = a[3 * t : 3 * t + 3]
    s[2 * t : 2 * t + 2] = (x, y)
    s[2 * t] += x / y + z % y + abs(1j / complex(x, z)) + max(a[t:]) + (1.0, 2.0, 3.0)[int(z)]
    cuda.syncthreads()
    out[t] = s[63 - t]


def stated(a, out):
    t = cuda.threadIdx.x
    for k in range(4):
        assert a[t + k] != 1
        if a[t] < k:
            raise ValueError("too small")
        cuda.syncthreads()
    out[t] = 1


@cuda.jit
def pick_and_wait(a, t):
    value = (1.0, 2.0, 3.0)[int(a[t])]
    cuda.syncthreads()
    return value


@cuda.jit
def halve(n):
    if n < 0:
        raise ValueError("negative")
    return n // 2


UNSEEN = """.version 8.0
.target sm_90
.address_size 64
.visible .func (.param .b32 status) unseen(.param .b64 result, .param .b64 n) { ret; }
"""
# Its status is unknown, as is that of a function too large to be inlined.
unseen = cuda.declare_device("unseen", "int64(int64)", link=cuda.PTXSource(UNSEEN.encode()))


def in_calls(a, out):
    t = cuda.threadIdx.x
    out[t] = pick_and_wait(a, t) + unseen(int(a[t]))
    out[t] += halve(int(a[t]))
    cuda.syncthreads()


@each_mode
@pytest.mark.parametrize("kernel", [hidden, stated, in_calls])
def test_a_raise_gets_no_warning(kernel, flags):
    assert warnings_of(kernel, **flags) == []


def returns(a, out):
    t = cuda.threadIdx.x
    x, y = a[2 * t : 2 * t + 2]
    if x / y > 1:
        return
    cuda.syncthreads()
    out[t] = x


@cuda.jit
def returns_or_waits(a, t):
    x, y = a[2 * t : 2 * t + 2]
    if x > y:
        return
    cuda.syncthreads()


def returns_in_a_call(a, out):
    returns_or_waits(a, cuda.threadIdx.x)
    out[0] = 1


@each_mode
@pytest.mark.parametrize(
    ("kernel", "tag"), [(returns, "exit-before-barrier"), (returns_in_a_call, "divergent-barrier")]
)
def test_a_return_beside_a_raise_still_does(kernel, tag, flags):
    assert warnings_of(kernel, **flags) == [tag]


def test_the_ir_that_numba_shows_has_no_mark():
    assert "throws" not in build(hidden, SIGNATURE).inspect_llvm()


def test_a_device_function_may_be_older_than_enable():
    ptxguard.disable()
    early = cuda.jit("float64(float64[::1], int32)", device=True)(pick_and_wait.py_func)
    ptxguard.enable()

    def late(a, out):
        out[0] = early(a, cuda.threadIdx.x)

    assert warnings_of(late) == []
