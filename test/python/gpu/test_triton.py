import os
import warnings
from pathlib import Path

import pytest
from marks import place

import ptxguard

torch = pytest.importorskip("torch")
triton = pytest.importorskip("triton")
tl = pytest.importorskip("triton.language")
pytestmark = pytest.mark.filterwarnings("error::ptxguard.UnguardedWarning")


def ones(*shape, dtype=torch.float32):
    return torch.ones(shape, dtype=dtype, device="cuda")


def fault_of(launch):
    with pytest.raises(ptxguard.OutOfBoundsError) as caught:
        launch()
        ptxguard.synchronize()
    assert not caught.value.context_lost
    assert ones(3).sum().item() == 3
    return caught.value


@triton.jit
def copy(source, target, reads, writes, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(source + at, at < reads, other=5)  # read
    tl.store(target + at, values, at < writes)  # write


@triton.jit
def pick(table, picks, out, width):
    row = tl.load(picks + tl.program_id(0))
    at = tl.arange(0, 8)
    tl.store(out + tl.program_id(0) * 8 + at, tl.load(table + row * width + at))  # pick


@triton.jit
def product(a, b, c, K, DEPTH, TILE: tl.constexpr):
    rows, columns = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None], tl.arange(0, TILE)[None]
    total = tl.zeros((TILE, TILE), tl.float32)
    for first in range(0, K, 64):
        k = first + tl.arange(0, 64)
        left = tl.load(a + rows * K + k[None], k[None] < K, other=0.0)
        right = tl.load(b + k[:, None] * TILE + columns, k[:, None] < DEPTH, other=0.0)  # tail
        total = tl.dot(left, right, total)
    tl.store(c + rows * TILE + columns, total)


def test_a_report_is_in_tritons_words():
    whole = torch.zeros(400, device="cuda")
    fault = fault_of(lambda: copy[(3,)](ones(301), whole[:300], 301, 301, 128))  # launch
    assert fault.launched_at == (place("launch"),)
    assert (fault.filename, fault.lineno) == place("write")
    assert (fault.array, fault.index, fault.shape) == ("target", (300,), (300,))
    assert "in copy, program (2, 0, 0) of (3, 1, 1)" in str(fault)
    assert "add a mask" in str(fault)
    assert "BLOCK=128, num_warps=4" in str(fault)
    assert whole.tolist() == [1] * 300 + [0] * 100


def test_a_masked_lane_is_no_fault_and_a_bad_read_gives_zero():
    out = ones(128)
    copy[(1,)](ones(10), out, 10, 128, 128)
    assert out.tolist() == [1] * 10 + [5] * 118
    fault = fault_of(lambda: copy[(1,)](ones(20)[:10], out, 11, 128, 128))
    assert (fault.lineno, fault.kind) == (place("read")[1], "read")
    assert out[9:12].tolist() == [1, 0, 5]


def test_a_wide_access_is_reported_at_its_first_bad_element():
    assert fault_of(lambda: copy[(1,)](ones(512), ones(510), 512, 512, 512)).index == (510,)


@pytest.mark.parametrize("sentinel", [-1, -100])
def test_a_sentinel_is_recognised(sentinel):
    picks = torch.tensor([3, sentinel], device="cuda")
    fault = fault_of(lambda: pick[(2,)](ones(4, 8), picks, ones(16), 8))
    assert fault.index[0] == sentinel
    assert f"an index is {sentinel}" in str(fault)


def test_an_overflow_is_recognised():
    table = torch.empty((2050, 1 << 20), dtype=torch.int8, device="cuda")
    picks = torch.tensor([2049], dtype=torch.int32, device="cuda")
    fault = fault_of(lambda: pick[(1,)](table, picks, ones(8), 1 << 20))
    assert "overflowed 32 bits" in str(fault)


@pytest.mark.parametrize("options", [{}, {"num_ctas": 2}, {"launch_pdl": True}])
def test_a_tensor_core_kernel_keeps_its_context(options):
    a, b, c = ones(256, 208, dtype=torch.half), ones(208, 128, dtype=torch.half), ones(256, 128)
    product[(2,)](a, b, c, 208, 208, 128, **options)
    assert (c == 208).all()
    fault = fault_of(lambda: product[(2,)](a, b, c, 208, 224, 128, **options))
    assert (fault.lineno, fault.array) == (place("tail")[1], "b")
    assert "of (2, 1, 1)" in str(fault)


def test_pointers_keep_their_tensor_through_shared_memory():
    @triton.jit
    def scatter(a, out):
        at = tl.arange(0, 64)
        tile = tl.load(a + at[:, None] * 64 + at[None])
        where = out + tl.dot(tile, tile).to(tl.int32)
        tl.store(where, tl.load(where - 1))

    a, whole = ones(64, 64, dtype=torch.half), torch.arange(100.0, device="cuda")
    assert fault_of(lambda: scatter[(1,)](a, whole[:64])).array == "out"
    assert whole[64].item() == 64
    scatter[(1,)](a, whole[:65])
    assert whole[64].item() == 63


@triton.jit
def find(values, wanted, out):
    at = 0
    while tl.load(values + at) != wanted:
        at += 1
    tl.store(out, at)


def test_a_loop_that_a_zero_ends_keeps_the_context():
    assert fault_of(lambda: find[(1,)](ones(8)[:3], 0, ones(1))).index == (3,)


def test_a_loop_that_a_zero_prolongs_is_stopped(python):
    main = """
        from test_triton import find, ones
        find[(1,)](ones(8)[:3], 7, ones(1))
    """
    path = f"{Path(__file__).parent}:{Path(__file__).parents[1]}:{os.getenv('PYTHONPATH', '')}"
    done = python("-m", "ptxguard", "main.py", main=main, env={"PYTHONPATH": path})
    assert "element [3] of argument 'values'" in done.stderr
    assert "ended its CUDA context" in done.stderr


def test_a_table_of_pointers_has_the_bounds_of_its_tensors():
    @triton.jit
    def poke(addresses, step):
        tl.store(tl.load(addresses).to(tl.pointer_type(tl.int8)) + step, 1)

    target, neighbour = (torch.zeros(100, dtype=torch.int8, device="cuda") for _ in range(2))
    addresses = torch.tensor([target.data_ptr()], device="cuda")
    poke[(1,)](addresses, 99)
    assert target[99].item() == 1
    assert "byte 100 of" in str(fault_of(lambda: poke[(1,)](addresses, 100)))
    fault_of(lambda: poke[(1,)](addresses, neighbour.data_ptr() - target.data_ptr()))
    assert not neighbour.any()


def test_a_tile_behind_a_table_loses_only_its_bad_elements():
    @triton.jit
    def fill(addresses):
        tl.store(tl.load(addresses).to(tl.pointer_type(tl.int8)) + tl.arange(0, 512), 1)

    target = torch.zeros(300, dtype=torch.int8, device="cuda")
    fault = fault_of(lambda: fill[(1,)](torch.tensor([target.data_ptr()], device="cuda")))
    assert "which has 300 bytes" in str(fault)
    assert target.all()


def test_tuples_descriptors_and_scalars_arrive():
    from triton.tools.tensor_descriptor import TensorDescriptor

    @triton.jit
    def mix(pair, tiles, half: tl.float16, wide, flag, absent):
        at = tl.arange(0, 16)
        if absent is None and flag:
            tl.store(
                pair[1] + at, tl.load(pair[0] + at) * half + wide % 7 + tl.sum(tiles.load([0, 0]))
            )

    out, tiles = ones(16), TensorDescriptor.from_tensor(ones(4, 8), [4, 8])
    mix[(1,)]((ones(16), out), tiles, 1.5, 1 << 40, True, None)
    assert out.tolist() == [1.5 + 2 + 32] * 16
    fault = fault_of(lambda: mix[(1,)]((ones(16), out[:12]), tiles, 1.5, 1 << 40, True, None))
    assert (fault.array, fault.shape) == ("pair[1]", (12,))


def test_the_autotuner_names_its_configuration():
    configurations = [triton.Config({"BLOCK": size}) for size in (64, 256)]
    tuned = triton.autotune(configurations, key=[])(copy)
    fault = fault_of(lambda: tuned[(1,)](ones(256), ones(64), 256, 256))
    assert "the autotuner was trying the configuration BLOCK: 256" in str(fault)


def test_a_graph_keeps_its_tensors_bounds():
    table, out, picks = ones(8, 8)[:4], ones(8), torch.tensor([3], device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        pick[(1,)](table, picks, out, 8, num_warps=2)
    graph.replay()
    ptxguard.synchronize()
    picks += 1
    assert fault_of(graph.replay).lineno == place("pick")[1]


def test_a_tensor_without_storage_is_a_null_pointer():
    source = ones(8)
    source.untyped_storage().resize_(0)
    assert fault_of(lambda: copy[(1,)](source, ones(8), 8, 8, 8)).cause == "null-pointer"


def test_a_function_that_is_not_inlined_has_its_name():
    @triton.jit(noinline=True)
    def poke(where):
        tl.store(where + 3, 1)

    @triton.jit
    def outer(first, second):
        chosen = first if tl.program_id(0) else second
        poke(chosen)

    fault = fault_of(lambda: outer[(2,)](ones(4), ones(3)))
    assert (fault.function, fault.array) == ("poke", "second")


@pytest.mark.parametrize("dtype", [torch.bool, torch.float16, torch.int64], ids=str)
def test_a_strided_parameter_has_its_shape(dtype):
    target = torch.nn.Parameter(ones(8, 6, dtype=dtype)[:4].T, requires_grad=False)
    fault = fault_of(lambda: copy[(1,)](ones(32, dtype=dtype), target, 25, 25, 32))
    assert (fault.shape, fault.index) == ((6, 4), (0, 4))


def test_a_refused_launch_has_tritons_error_and_its_cause():
    with pytest.raises(RuntimeError, match=r"^Triton Error \[CUDA\]: invalid argument$") as caught:
        copy[(1, 70_000)](ones(8), ones(8), 8, 8, 8)
    assert "70000 blocks along y, and the limit is 65535" in str(caught.value.__cause__)


def test_a_cpu_tensor_is_refused_as_triton_does():
    with pytest.raises(ValueError, match="cpu tensor"):
        copy[(1,)](torch.ones(8), ones(8), 8, 8, 8)


def test_kernels_follow_the_switch():
    source, target = ones(64), ones(64)
    ptxguard.disable()
    stock = copy[(1,)](source, target[:40], 64, 64, 64)
    ptxguard.synchronize()
    ptxguard.enable()
    fault_of(lambda: copy[(1,)](source, target[:40], 64, 64, 64))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(2):
            stock[(1, 1, 1)](source, target, 64, 64, 64)
    assert ["'copy' runs without ptxguard" in str(each.message) for each in caught] == [True]
