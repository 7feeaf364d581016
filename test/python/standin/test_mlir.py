"""The real numba-cuda-mlir compiles kernels, and the executor runs their guarded IR."""

import ctypes
import pickle
import types

import numpy as np
import pytest
from device import allocate, fault, launch_described, load, on_device
from marks import place

import ptxguard
from ptxguard._compiler import compile_modules
from ptxguard.frontends.jit import verdict

cuda = pytest.importorskip("numba_cuda_mlir.cuda")

from numba_cuda_mlir import caching  # noqa: E402
from numba_cuda_mlir import types as kinds  # noqa: E402
from numba_cuda_mlir.numba_cuda.cudadrv import devices  # noqa: E402

from ptxguard.frontends.mlir import translation  # noqa: E402
from ptxguard.frontends.mlir.language import MLIR  # noqa: E402

SIGNATURE = (kinds.float64[:, ::1], kinds.int64)
SMALL, LARGE = np.arange(6.0).reshape(3, 2), np.arange(9_000.0)
BACKWARDS = on_device(np.arange(32.0)[20:10:-2])


@pytest.fixture(autouse=True)
def guarded_ir(start_disabled, monkeypatch):
    """Holds that of each kernel that was compiled."""
    device, made = types.SimpleNamespace(compute_capability=(9, 0)), []
    monkeypatch.setattr(devices, "get_context", lambda: types.SimpleNamespace(device=device))

    def both(modules, options, rest):
        made.append(compile_modules(modules, [*options, "emit=ir"], rest).ptx)
        return compile_modules(modules, options, rest)

    monkeypatch.setattr(verdict, "compile_modules", both)
    ptxguard.enable()
    return made


def build(function, signature=SIGNATURE, **flags):
    return cuda.jit(**flags)(function).compile(signature)


@pytest.fixture
def run(guarded_ir):
    def start(function, shape, at, shared_bytes=0, **flags):
        metadata = build(function, **flags).metadata
        assert b"$manifest" in metadata["cubin"]
        kernel = load(guarded_ir[-1], metadata["func_name"], MLIR, function.__name__)
        data = allocate()
        values = [data, data, 0, *shape, shape[1], 1, at]
        arrays = [each.descriptor() for each in metadata["ptxguard"].parameters.arrays]
        launch_described(kernel, values, arrays, shared_bytes=shared_bytes)
        return ctypes.c_double.from_address(data)

    return start


@cuda.jit(device=True, inline="never")
def fetch(rows, at):
    return rows[at, 0]  # fetch


def pick(table, at):
    table[0, 0] = fetch(table, at)  # pick


@pytest.mark.parametrize("flags", [{}, {"debug": True, "opt": False}, {"lineinfo": True}], ids=str)
def test_an_argument(run, flags):
    run(pick, (10, 3), 12, **flags)
    error = fault()
    assert (error.array, error.shape, error.index) == ("table", (10, 3), (12, 0))
    assert (error.filename, error.lineno, error.function) == (*place("fetch"), "pick")
    assert "fetch was called at {}:{}".format(*place("pick")) in str(error)


def by_thread(out, at):
    out[cuda.grid(1), 0] = at


def test_a_threads_index_can_be_proved(guarded_ir):
    build(by_thread)
    assert "@llvm.nvvm.read.ptx.sreg.ctaid.x()" in guarded_ir[-1]
    assert "%ctaid.x;" not in guarded_ir[-1]


def local(out, at):
    mine = cuda.local.array((2, 3), np.int32)
    mine[at, 1] = 5
    out[0, 0] = mine[1, 1]


def shared(out, at):
    tile = cuda.shared.array((4, 2), np.float32)
    tile[at, 1] = 5
    out[0, 0] = tile[3, 1]


def dynamic(out, at):
    staged = cuda.shared.array(0, np.float64)
    staged[at] = 5
    out[0, 0] = staged[1]


def constant(out, at):
    out[0, 0] = SMALL[at, 1]


def captured(out, at):
    out[0, 0] = BACKWARDS[at] - 7


@pytest.mark.parametrize(
    ("function", "space", "name", "shape"),
    [
        (local, "local", "mine", (2, 3)),
        (shared, "shared", "tile", (4, 2)),
        (dynamic, "shared", "staged", (2,)),
        (constant, "constant", "SMALL", (3, 2)),
        (captured, "global", "BACKWARDS", (5,)),
    ],
)
def test_each_kind_of_array(run, function, space, name, shape):
    result = run(function, (1, 1), shape[0] - 1, shared_bytes=16)
    ptxguard.synchronize()
    assert result.value == 5
    run(function, (1, 1), shape[0], shared_bytes=16)
    error = fault()
    assert (error.space, error.array, error.shape) == (space, name, shape)
    assert (error.axis, error.axis_index) == (0, shape[0])


def past_the_row(out, at):
    tile = cuda.shared.array((4, 2), np.float32)
    tile[0, 0] = 0
    tile[0, at] = 1
    out[0, 0] = tile[0, 0]


def past_the_last_row(out, at):
    out[0, 0] = out[at, at - 2]


def in_a_row(out, at):
    out[1][at] = 1


def in_a_slice(out, at):
    out[1:, 1:][0, at] = 1


@pytest.mark.parametrize(
    ("function", "at", "axis", "size", "index"),
    [
        (past_the_row, 2, 1, 2, (0, 2)),
        (past_the_row, -3, 1, 2, (0, -3)),
        (past_the_last_row, 4, 0, 4, (4, 2)),
        (in_a_row, 3, 0, 3, None),
        (in_a_slice, 2, 1, 2, None),
    ],
)
def test_each_index_is_checked_against_its_axis(run, function, at, axis, size, index):
    run(function, (4, 3), size - 1)
    ptxguard.synchronize()
    run(function, (4, 3), at)
    error = fault()
    assert f"index {at} is out of bounds for axis {axis} with size {size}" in str(error)
    assert error.index == index


def careless(out, at):
    if cuda.threadIdx.x < 4:
        cuda.syncthreads()  # barrier
    out[0, 0] = LARGE[at]  # large


def test_findings_have_lines_and_come_again_from_the_disk_cache():
    with pytest.warns(ptxguard.KernelWarning) as caught:
        result = build(careless)
    assert [(each.filename, each.lineno) for each in caught] == [place("barrier"), place("large")]
    assert "a global of the module 'test_mlir'" in str(caught[1].message)
    cache = caching.MLIRCacheImpl(careless)
    stored = pickle.dumps(cache.reduce(result)["ptxguard"])
    with pytest.warns(ptxguard.KernelWarning) as again:
        cache.rebuild(None, {**cache.reduce(result), "ptxguard": pickle.loads(stored)})
    assert len(again) == 2


def test_the_arrays_are_found_among_the_parameters():
    def mixed(number, nothing, pair, matrix):
        matrix[0, 0] = number.imag + pair[1][0]

    pair = kinds.Tuple((kinds.boolean, kinds.int8[:]))
    found = build(mixed, (kinds.complex128, kinds.none, pair, SIGNATURE[0])).metadata["ptxguard"]
    assert [each[:3] for each in found.parameters.arrays] == [("pair.1", 3, 1), ("matrix", 8, 2)]


@pytest.mark.parametrize(
    ("damage", "reason"), [("nonsense", "top-level entity"), ('module asm "no"', "does not link")]
)
def test_what_cannot_be_guarded_is_compiled_the_stock_way(monkeypatch, damage, reason):
    to_llvm = translation.to_llvm
    monkeypatch.setattr(translation, "to_llvm", lambda *rest: to_llvm(*rest) + damage)
    with pytest.warns(ptxguard.UnguardedWarning, match=f"(?s)kernel 'pick' .*{reason}"):
        assert "NVIDIA NVVM Compiler" in build(pick).metadata["ptx"]


def test_other_code_is_left_alone():
    ptx, _ = cuda.compile_ptx(local, kinds.void(*SIGNATURE))
    assert "NVIDIA NVVM Compiler" in ptx
    assert "// ptxguard" not in ptx
    ptxguard.disable()
    assert "NVIDIA NVVM Compiler" in build(pick).metadata["ptx"]


@cuda.jit(device=True)
def check_and_wait(value):
    if value < 0:
        raise ValueError("negative")
    cuda.syncthreads()


def raises_then_waits(a, at):
    t = cuda.threadIdx.x
    if a[t, 0] == 1:
        raise AssertionError
    if a[t, 1] > at:
        raise IndexError("too large")
    check_and_wait(a[t, 2])
    cuda.syncthreads()
    a[t, 0] = 1


def returns_then_waits(a, at):
    t = cuda.threadIdx.x
    if a[t, 0] == 1:
        raise AssertionError
    if a[t, 1] > at:
        return
    cuda.syncthreads()
    a[t, 0] = 1


@pytest.mark.parametrize("flags", [{}, {"debug": True, "opt": False}], ids=str)
def test_a_raise_is_no_exit_before_a_barrier(flags, recwarn):
    build(raises_then_waits, **flags)
    assert [str(each.message) for each in recwarn if "[ptxguard-" in str(each.message)] == []
    with pytest.warns(ptxguard.KernelWarning, match="exit-before-barrier"):
        build(returns_then_waits, **flags)
