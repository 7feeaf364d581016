import math

import numpy as np
import pytest
from marks import place

import ptxguard

cuda = pytest.importorskip("numba_cuda_mlir.cuda")
pytestmark = pytest.mark.filterwarnings("ignore:Grid size")

LARGE = np.arange(10_000.0)


def fault_of(launch):
    with pytest.raises(ptxguard.OutOfBoundsError) as caught:
        launch()
        cuda.synchronize()
    assert not caught.value.context_lost
    return caught.value


def poke(target, at):
    target[at] = 7  # poke


@pytest.mark.parametrize("flags", [{}, {"debug": True, "opt": False}, {"lto": True}], ids=str)
def test_a_view_has_bounds_of_its_own(flags):
    kernel, whole = cuda.jit(**flags)(poke), cuda.to_device(np.zeros(8))
    fault = fault_of(lambda: kernel[1, 1](whole[2:6], 4))  # launch
    assert fault.launched_at == (place("launch"),)
    assert (fault.filename, fault.lineno, fault.function) == (*place("poke"), "poke")
    assert (fault.array, fault.shape, fault.index) == ("target", (4,), (4,))
    kernel[1, 1](whole[2:6], 3)
    assert list(whole.copy_to_host()) == [0, 0, 0, 0, 0, 7, 0, 0]


def test_an_index_past_its_row():
    array = cuda.to_device(np.zeros((4, 3)))

    @cuda.jit
    def store(rows, column):
        rows[1, column] = 7

    fault = fault_of(lambda: store[1, 1](array, 3))
    assert "index 3 is out of bounds for axis 1 with size 3" in str(fault)
    store[1, 1](array, -1)
    assert np.argwhere(array.copy_to_host()).tolist() == [[1, 2]]


def test_a_copy_and_a_stream_raise():
    kernel, array, stream = cuda.jit(poke), cuda.device_array(2), cuda.stream()
    for wait in (stream.synchronize, array.copy_to_host):
        kernel[1, 1, stream](array, 2)
        with pytest.raises(ptxguard.OutOfBoundsError):
            wait()


def test_a_reduction_in_dynamic_shared_memory():
    @cuda.jit
    def total(out, pair):
        staged = cuda.shared.array(0, np.float64)
        t = cuda.threadIdx.x
        staged[t] = math.sqrt(pair[0][cuda.grid(1)]) * pair[1]
        cuda.syncthreads()
        cuda.atomic.add(out, 0, staged[cuda.blockDim.x - 1 - t])

    out, squares = cuda.to_device(np.zeros(1)), cuda.to_device(np.arange(256.0) ** 2)
    total[4, 64, 0, 60_000](out, (squares, 2.0))
    assert out.copy_to_host()[0] == 256 * 255
    assert fault_of(lambda: total[4, 64, 0, 64](out, (squares, 2.0))).array == "staged"
    assert fault_of(lambda: total[5, 64, 0, 512](out, (squares, 2.0))).array == "pair[0]"


def test_captured_arrays():
    table = cuda.to_device(np.arange(8.0))[2:6]

    @cuda.jit
    def add(out, a, b):
        out[0] = table[a] + LARGE[b]

    out = cuda.device_array(1)
    with pytest.warns(ptxguard.KernelWarning, match="moved constant 'LARGE'"):
        add[1, 1](out, 3, 9_999)
    assert out.copy_to_host()[0] == 5 + 9_999
    assert fault_of(lambda: add[1, 1](out, 4, 0)).array == "table"
    assert fault_of(lambda: add[1, 1](out, 0, 10_000)).array == "LARGE"


def test_a_grid_sync():
    @cuda.jit
    def mirror(first, second):
        i = cuda.grid(1)
        first[i] = i
        cuda.cg.this_grid().sync()
        second[i] = first[first.size - 1 - i]

    first, second = cuda.device_array(512, np.int64), cuda.device_array(512, np.int64)
    mirror[4, 128](first, second)
    assert np.array_equal(second.copy_to_host(), np.arange(512)[::-1])


def test_a_cluster():
    @cuda.jit
    def fill(out):
        out[cuda.grid(1)] = 1

    out = cuda.to_device(np.zeros(63))
    assert fault_of(lambda: fill[2, 32, None, 0, 2](out)).index == (63,)
    assert out.copy_to_host().sum() == 63


def test_an_assertion_is_still_raised():
    @cuda.jit(debug=True, opt=False)
    def insist(value):
        if value <= 0:
            raise AssertionError

    insist[1, 1](1)
    with pytest.raises(AssertionError):
        insist[1, 1](0)


def test_a_bad_launch_raises_what_it_does_without_ptxguard():
    kinds = []
    for switch in (ptxguard.enable, ptxguard.disable):
        switch()
        with pytest.raises(Exception, match="INVALID_VALUE") as caught:
            cuda.jit(poke)[1, 2048](cuda.device_array(1), 0)
        kinds.append(caught.type)
        assert ("2048 threads" in str(caught.value.__cause__)) == ptxguard.is_enabled()
    assert kinds[0] is kinds[1]


def test_a_kernel_compiled_earlier_is_warned_of():
    ptxguard.disable()
    kernel, array = cuda.jit(poke), cuda.to_device(np.zeros(2))
    kernel[1, 1](array, 0)
    ptxguard.enable()
    with pytest.warns(ptxguard.UnguardedWarning, match="'poke' .* before enable"):
        kernel[1, 1](array, 1)
    assert list(array.copy_to_host()) == [7, 7]


def test_the_disk_cache_keeps_guarded_and_stock_code_apart(python):
    script = """
        from numba_cuda_mlir import cuda

        @cuda.jit(cache=True)
        def poke(target):
            target[2] = 7

        whole = cuda.device_array(4)
        poke[1, 1](whole[:2])
        print("hit" if sum(poke.stats.cache_hits.values()) else "miss", flush=True)
        cuda.synchronize()
    """
    python("-c", "", script=script)
    for state in ("miss", "hit"):
        stock, guarded = python("script.py"), python("-m", "ptxguard", "script.py")
        assert (stock.stdout.strip(), stock.returncode) == (state, 0), stock.stderr
        assert (guarded.stdout.strip(), guarded.returncode) == (state, 1), guarded.stderr
        assert "element [2] of argument 'target'" in guarded.stderr
