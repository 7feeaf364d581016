import math
import threading
import types

import numpy as np
import pytest
from marks import place
from numba import cuda
from numba.cuda import random

import ptxguard

TABLE = np.arange(12.0).reshape(3, 4)
LARGE = np.arange(10_000.0)
POINT = np.dtype([("x", np.float32), ("tag", np.int64)], align=True)


def fault_of(launch):
    with pytest.raises(ptxguard.OutOfBoundsError) as caught:
        launch()
        cuda.synchronize()
    assert not caught.value.context_lost
    return caught.value


def where(fault):
    return fault.filename, fault.lineno


def make_poke():
    @cuda.jit
    def poke(target, at):
        target[at] = 7  # poke

    return poke


poke = make_poke()


def test_a_fault_says_where_what_and_who():
    @cuda.jit
    def fill(out):
        out[cuda.grid(1)] = 1  # fill

    out = cuda.to_device(np.zeros(63))
    fill[2, 32](out)
    with pytest.raises(IndexError) as caught:
        out.copy_to_host()
    fault = caught.value
    assert where(fault) == place("fill")
    assert (fault.space, fault.kind, fault.function) == ("global", "write", "fill")
    assert (fault.array, fault.shape, fault.index) == ("out", (63,), (63,))
    assert (fault.block, fault.thread) == ((1, 0, 0), (31, 0, 0))
    assert "if i >= n: return" in str(fault)
    assert out.copy_to_host().sum() == 63


def test_the_same_line_faults_again_and_the_context_goes_on():
    array = cuda.to_device(np.zeros(4))
    for at in (4, 9, -5):
        fault = fault_of(lambda at=at: poke[1, 1](array, at))
        assert fault.index == (at,)
        poke[1, 1](array, -1)
        assert list(array.copy_to_host()) == [0, 0, 0, 7]


def exported(array):
    """Hides DLPack, which Numba prefers, and through which negative strides do not arrive."""
    return types.SimpleNamespace(__cuda_array_interface__=array.__cuda_array_interface__)


@pytest.mark.parametrize(
    "view", [np.s_[8:16], np.s_[8:24:2], np.s_[15:7:-1], np.s_[30:6:-3]], ids=str
)
def test_a_view_has_bounds_of_its_own(view):
    cupy = pytest.importorskip("cupy")
    whole, expected = cupy.zeros(32), np.zeros(32)
    for at in (0, 7):
        poke[1, 1](exported(whole[view]), at)
        expected[view][at] = 7
    fault = fault_of(lambda: poke[1, 1](exported(whole[view]), 8))
    assert (fault.array, fault.shape, fault.index) == ("target", (8,), (8,))
    assert np.array_equal(whole.get(), expected)


@pytest.mark.parametrize(("order", "at"), [("C", (5, 1)), ("F", (1, 6))])
def test_the_element_is_found_in_either_order(order, at):
    array = cuda.to_device(np.zeros((4, 5), np.int16, order))
    fault = fault_of(lambda: poke[1, 1](array, at))
    assert (fault.shape, fault.index) == ((4, 5), at)


def test_an_empty_array_has_no_element():
    assert fault_of(lambda: poke[1, 1](cuda.device_array(0), 0)).array == "target"


def test_a_host_array_faults_as_it_is_copied_back():
    with pytest.warns(match="copy overhead"), pytest.raises(ptxguard.OutOfBoundsError):
        make_poke()[1, 1](np.zeros(3), 3)


def test_a_tensor_in_the_pool_of_pytorch():
    torch = pytest.importorskip("torch")
    whole = torch.zeros(4, 8, device="cuda")
    make_poke()[1, 1](whole[1], 8)
    with pytest.raises(ptxguard.OutOfBoundsError) as caught:
        whole.cpu()
    assert (caught.value.shape, caught.value.index) == ((8,), (8,))
    assert whole.sum().item() == 0


def test_an_array_in_a_tuple():
    @cuda.jit
    def second(scale, pair):
        pair[1][2] = scale * pair[0][2]

    fault = fault_of(lambda: second[1, 1](2j, (cuda.device_array(3), cuda.device_array(2, "c16"))))
    assert (fault.array, fault.shape, fault.index) == ("pair[1]", (2,), (2,))


def test_a_device_function_is_named_with_its_caller():
    @cuda.jit
    def fetch(values, at):
        return math.sqrt(values[at])  # fetch

    @cuda.jit
    def root(out, source, at):
        out[0] = fetch(source, at)

    out, source = cuda.device_array(1), cuda.to_device(np.array([4.0, 9.0]))
    root[1, 1](out, source, 1)
    assert out[0] == 3
    fault = fault_of(lambda: root[1, 1](out, source, 2))
    assert (where(fault), fault.array, fault.kind) == (place("fetch"), "source", "read")


@pytest.mark.parametrize("dtype", [np.int32, np.float32, np.float64])
@pytest.mark.parametrize("operation", ["add", "max"])
def test_atomics(dtype, operation):
    @cuda.jit
    def count(bins, last, is_add):
        at = min(cuda.grid(1), last)
        if is_add:
            cuda.atomic.add(bins, at, 1)  # add
        else:
            cuda.atomic.max(bins, at, 1)  # max

    bins, is_add = cuda.to_device(np.zeros(4, dtype)), operation == "add"
    count[1, 8](bins, 3, is_add)
    assert list(bins.copy_to_host()) == [1, 1, 1, 5 if is_add else 1]
    fault = fault_of(lambda: count[1, 8](bins, 4, is_add))
    assert (where(fault), fault.index) == (place(operation), (4,))


def test_each_kind_of_array_has_its_name_and_shape():
    @cuda.jit
    def reach(out, a, b, c, d, e):
        mine = cuda.local.array((2, 3), np.int32)
        tile = cuda.shared.array((4, 2), np.float32)
        staged = cuda.shared.array(0, np.float64)
        mine[a, 1] = 1
        tile[b, 1] = 2
        staged[c] = 3
        out[0] = mine[1, 1] + tile[3, 1] + staged[4] + TABLE[d, 2] + LARGE[e]

    out, good = cuda.device_array(1), [1, 3, 4, 2, 9_999]
    with pytest.warns(ptxguard.KernelWarning, match="moved constant 'LARGE'"):
        reach[1, 1, 0, 40](out, *good)
    assert out[0] == 1 + 2 + 3 + 10 + 9_999
    expected = [
        ("local", "mine", (2, 3), (2, 1)),
        ("shared", "tile", (4, 2), (4, 1)),
        ("shared", "staged", (5,), (5,)),
        ("constant", "TABLE", (3, 4), (3, 2)),
        ("constant", "LARGE", (10_000,), (10_000,)),
    ]
    for at, wanted in enumerate(expected):
        bad = [value + (other == at) for other, value in enumerate(good)]
        fault = fault_of(lambda bad=bad: reach[1, 1, 0, 40](out, *bad))
        assert (fault.space, fault.array, fault.shape, fault.index) == wanted


@pytest.mark.parametrize(
    "table", [TABLE, TABLE.T, TABLE[::-1, ::2], TABLE.T[1:2], TABLE.astype(np.complex64)]
)
def test_a_captured_array_of_any_layout(table):
    @cuda.jit
    def copy(out):
        x, y = cuda.grid(2)
        out[x, y] = table[x, y] + table[x][y]

    out = cuda.device_array(table.shape, table.dtype)
    copy[1, table.shape](out)
    assert np.array_equal(out.copy_to_host(), 2 * table)


def test_a_promoted_array_is_still_checked():
    @cuda.jit
    def recall(out, at):
        history = cuda.local.array(8192, np.int32)
        for step in range(8192):
            history[step] = step + cuda.grid(1)
        out[cuda.grid(1)] = history[at]

    out = cuda.device_array(4096, np.int32)
    with pytest.warns(ptxguard.KernelWarning, match="moved 'history'"):
        recall[32, 128](out, 8191)
    assert np.array_equal(out.copy_to_host(), np.arange(4096) + 8191)
    fault = fault_of(lambda: recall[32, 128](out, 8192))
    assert (fault.array, fault.index) == ("history", (8192,))
    # Every thread faults, and more blocks wait for slots than the pool holds.
    out = cuda.device_array(1 << 19, np.int32)
    fault_of(lambda: recall[4096, 128](out, 8192))
    recall[4096, 128](out, 5)
    assert np.array_equal(out.copy_to_host(), np.arange(out.size) + 5)


@pytest.mark.parametrize(
    "steps", [(-3, 3, 2), (3, -4, -3), (2**63 - 9, 2**63 - 1, 3), (4 - 2**63, -(2**63), -3)]
)
def test_a_range_at_its_limits(steps):
    @cuda.jit
    def walk(out, start, stop, step):
        for i in range(start, stop, step):
            out[i % 7] += i

    out, expected = cuda.to_device(np.zeros(7, np.int64)), [0] * 7
    walk[1, 1](out, *steps)
    walk.py_func(expected, *steps)
    assert list(out.copy_to_host()) == expected


def test_records():
    @cuda.jit
    def label(points, model, at):
        points[at].tag = model.tag

    points = cuda.to_device(np.zeros(3, POINT))
    model = cuda.to_device(np.array([(1, 5)], POINT)[0])
    label[1, 1](points, model, 2)
    assert list(points.copy_to_host()["tag"]) == [0, 0, 5]
    assert fault_of(lambda: label[1, 1](points, model, 3)).index == (3,)


def test_the_low_byte_of_a_float():
    @cuda.jit
    def low_byte(out, x):
        out[0] = np.float32(x * x).view(np.int32)

    out, x = cuda.device_array(1, np.uint8), np.float32(1.1)
    low_byte[1, 1](out, x)
    assert out[0] == (x * x).view(np.int32) & 255


def test_a_kernel_with_linked_code():
    @cuda.jit
    def double(values, at):
        values[at] = cuda.fp16.hadd(values[0], values[0])

    values = cuda.to_device(np.ones(2, np.float16))
    assert fault_of(lambda: double[2, 1](values, 2)).index == (2,)
    double[1, 1](values, 1)
    assert values[1] == 2
    (ptx,) = double.inspect_lto_ptx().values()
    assert "add.f16" in ptx
    assert "$manifest" in ptx


@pytest.mark.parametrize("view", [np.s_[8:16], np.s_[8:24:2], np.s_[15:7:-1]], ids=str)
def test_a_captured_device_array(view):
    cupy = pytest.importorskip("cupy")
    whole, expected = cupy.zeros(32), np.zeros(32)
    captured = whole[view]

    @cuda.jit
    def store(at):
        captured[at] = 7  # store

    @cuda.jit
    def write(at):
        store(at)

    write[1, 1](7)
    fault = fault_of(lambda: write[1, 1](8))
    assert (where(fault), fault.array, fault.shape) == (place("store"), "captured", (8,))
    expected[view][7] = 7
    assert np.array_equal(whole.get(), expected)


def test_too_few_random_states():
    @cuda.jit
    def draw(states, out):
        i = cuda.grid(1)
        out[i] = random.xoroshiro128p_normal_float32(states, i)  # draw

    states = random.create_xoroshiro128p_states(31, seed=1)
    fault = fault_of(lambda: draw[1, 32](states, cuda.device_array(32)))
    assert (where(fault), fault.array) == (place("draw"), "states")


def test_a_fault_in_numbas_own_kernel_is_placed_at_the_call():
    total = cuda.reduce(lambda a, b: a + b)
    assert total(cuda.to_device(np.arange(1000.0))) == 499_500
    kernel, one = total._compile(np.dtype(np.float64)), cuda.device_array(1)
    kernel[2, 128](cuda.device_array(256), one, 0.0, True)  # total
    assert where(fault_of(lambda: None)) == place("total")


def test_vectorize():
    @cuda.vectorize(["float64(int64)"])
    def look_up(key):
        return TABLE[key, 0]  # look up

    assert list(look_up(cuda.to_device(np.arange(3))).copy_to_host()) == [0, 4, 8]
    fault = fault_of(lambda: look_up(cuda.to_device(np.arange(4))))
    assert (where(fault), fault.array) == (place("look up"), "TABLE")
    assert "<" not in str(fault), "it names generated source"


def test_guvectorize():
    @cuda.guvectorize(["void(float64[:], float64[:])"], "(n)->(n)")
    def shift(row, out):
        for i in range(row.size):
            out[i] = row[i + 1]  # shift

    assert where(fault_of(lambda: shift(cuda.to_device(np.zeros((2, 3)))))) == place("shift")


@pytest.mark.parametrize("wait", ["stream", "event"])
def test_the_wait_of_a_stream_raises(wait):
    stream, event = cuda.stream(), cuda.event()
    poke[1, 1, stream](cuda.device_array(2, stream=stream), 2)
    with pytest.raises(ptxguard.OutOfBoundsError):
        event.record(stream)
        (stream if wait == "stream" else event).synchronize()


def test_faults_at_two_lines_come_in_one_exception():
    @cuda.jit
    def both(a, b):
        if cuda.blockIdx.x == 0:
            a[a.size] = 1
        else:
            b[b.size + 1] += 1

    fault = fault_of(lambda: both[2, 1](cuda.device_array(2), cuda.device_array(3)))
    found = {each.array: each.index for each in (fault, *fault.others)}
    assert found == {"a": (2,), "b": (4,)}


@pytest.mark.parametrize("flags", [{"debug": True, "opt": False}, {"lineinfo": True}], ids=str)
def test_with_numbas_own_debug_information(flags):
    kernel = cuda.jit(**flags)(poke.py_func)
    fault = fault_of(lambda: kernel[1, 1](cuda.device_array(2), 2))
    assert (where(fault), fault.array, fault.index) == (place("poke"), "target", (2,))


def test_a_kernel_compiled_earlier_is_guarded_only_while_enabled():
    ptxguard.disable()
    kernel, whole = make_poke(), cuda.to_device(np.zeros(4))
    kernel[1, 1](whole[:2], 0)
    with pytest.raises(ptxguard.OutOfBoundsError), ptxguard.enable():
        kernel[1, 1](whole[:2], 2)
    kernel[1, 1](whole[:2], 3)
    assert list(whole.copy_to_host()) == [7, 0, 0, 7]


def test_a_grid_sync_at_the_largest_grid():
    @cuda.jit("void(int64[::1], int64[::1])")
    def mirror(first, second):
        i = cuda.grid(1)
        first[i] = i
        cuda.cg.this_grid().sync()
        second[i] = first[first.size - 1 - i]

    (overload,) = mirror.overloads.values()
    size = overload.max_cooperative_grid_blocks(256) * 256
    first, second = cuda.device_array(size, np.int64), cuda.device_array(size, np.int64)
    mirror[size // 256, 256](first, second)
    assert np.array_equal(second.copy_to_host(), np.arange(size)[::-1])


def test_a_bad_launch_raises_what_it_does_without_ptxguard():
    kinds = []
    for switch in (ptxguard.enable, ptxguard.disable):
        switch()
        with pytest.raises(Exception, match="INVALID_VALUE") as caught:
            make_poke()[1, 2048](cuda.device_array(1), 0)
        kinds.append(caught.type)
        assert ("2048 threads" in str(caught.value)) == ptxguard.is_enabled()
    assert kinds[0] is kinds[1]


def test_launches_from_several_threads():
    array = cuda.to_device(np.zeros(8))
    threads = [threading.Thread(target=poke[1, 1], args=(array, at)) for at in range(8)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert list(array.copy_to_host()) == [7] * 8


def test_the_disk_cache_keeps_guarded_and_stock_code_apart(python):
    script = """
        import numpy
        vars(numpy).setdefault("row_stack", numpy.vstack)
        from numba import cuda

        @cuda.jit(cache=True)
        def poke(target):
            target[2] = 7

        whole = cuda.device_array(4)
        poke[1, 1](whole[:2])
        print("hit" if poke.stats.cache_hits else "miss", flush=True)
        cuda.synchronize()
    """
    python("-c", "", script=script)
    for state in ("miss", "hit"):
        stock, guarded = python("script.py"), python("-m", "ptxguard", "script.py")
        assert (stock.stdout.strip(), stock.returncode) == (state, 0), stock.stderr
        assert (guarded.stdout.strip(), guarded.returncode) == (state, 1), guarded.stderr
        assert "element [2] of argument 'target'" in guarded.stderr
        assert "script.py:7" in guarded.stderr


@pytest.mark.parametrize("order", [iter, reversed])
def test_iterating_does_not_take_a_fault_for_the_end(order):
    @cuda.jit
    def shift(values):
        values[cuda.grid(1) + 1] = cuda.grid(1)

    ptxguard.enable()
    values = cuda.to_device(np.zeros(4))
    shift[1, 4](values)
    with pytest.raises(ptxguard.OutOfBoundsError):
        sum(order(values))
    assert list(order(values)) == list(order([0, 0, 1, 2]))


def test_a_suppressed_fault_is_only_counted(python, tmp_path):
    main = """
        from numba import cuda

        @cuda.jit
        def spill(values):
            values[cuda.grid(1)] = 1

        values = cuda.device_array(30)
        spill[1, 32](values)
        print(values.copy_to_host().sum())
    """
    (tmp_path / "known.supp").write_text("kernel:spill")
    env = {"PTXGUARD_OPTIONS": "suppressions=known.supp"}
    done = python("-m", "ptxguard", "main.py", env=env, main=main)
    assert (done.returncode, done.stdout) == (0, "30.0\n"), done.stderr
    assert "suppressed: 2 faults by kernel:spill (known.supp:1)" in done.stderr
