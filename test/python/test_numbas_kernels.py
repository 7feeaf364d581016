"""The kernels that Numba writes for its user are guarded, and draw no warning."""

import importlib
import types

import numpy as np
import pytest
from numba import cuda
from numba.cuda import dispatcher, random
from test_numba_compile import build, without_a_device  # noqa: F401

import ptxguard


def assert_quiet(kernel):
    assert kernel.library.is_guarded
    assert kernel.library.verdict.diagnostics == []


def larger(a, b):
    return max(a, b)


REDUCTION = "(int32[:], int32[::1], int32, boolean)"


def test_a_reduction():
    assert_quiet(build(cuda.reduce(larger)._compile(np.dtype(np.int32)), REDUCTION))


def test_the_users_part_of_a_reduction_is_still_checked():
    def waits(a, b):
        cuda.syncthreads()
        return a + b

    with pytest.warns(ptxguard.KernelWarning, match="barrier") as caught:
        build(cuda.reduce(waits)._compile(np.dtype(np.int32)), REDUCTION)
    assert [(each.filename, each.lineno) for each in caught] == [
        (__file__, waits.__code__.co_firstlineno + 1)
    ]


def test_a_transpose(monkeypatch):
    module = importlib.import_module("numba.cuda.kernels.transpose")
    device = types.SimpleNamespace(MAX_THREADS_PER_BLOCK=1024)
    monkeypatch.setattr(module, "driver", types.SimpleNamespace(get_device=lambda: device))
    launched = []
    monkeypatch.setattr(
        dispatcher.CUDADispatcher,
        "__getitem__",
        lambda kernel, _: lambda *_: launched.append(kernel),
    )
    matrix = types.SimpleNamespace(shape=(64, 64), dtype=np.dtype(np.float32))
    module.transpose(matrix, matrix)
    (kernel,) = launched
    assert_quiet(build(kernel, "(float32[:, ::1], float32[:, ::1])"))


def test_a_ufunc():
    ufunc = cuda.vectorize(["float32(float32, float32)"], target="cuda")(larger)
    ((_, kernel),) = ufunc.functions.values()
    assert_quiet(build(kernel, f"({'float32[::1], ' * 3})"))


def test_a_generalised_ufunc(monkeypatch):
    def cumulate(row, out):
        out[0] = row[0]
        for k in range(1, len(row)):
            out[k] = out[k - 1] + row[k]

    monkeypatch.setattr(dispatcher._Kernel, "bind", lambda kernel: kernel.library.get_cubin())
    ufunc = cuda.guvectorize(["void(int64[:], int64[:])"], "(n)->(n)", target="cuda")(cumulate)
    ((_, function),) = ufunc.kernelmap.values()
    (kernel,) = function.overloads.values()
    assert_quiet(kernel)


def test_random_numbers():
    def draw(states, out):
        i = cuda.grid(1)
        random.init_xoroshiro128p_state(states, i, 7)
        cuda.syncthreads()
        random.xoroshiro128p_jump(states, i)
        out[i] = random.xoroshiro128p_normal_float64(states, i)

    assert_quiet(build(draw, (random.xoroshiro128p_type[::1], cuda.types.float64[::1])))
