"""The kernels that CuPy generates."""

import warnings

import numpy as np
import pytest
from marks import place

import ptxguard
from ptxguard.frontends.cxx.unit import Unit

cupy = pytest.importorskip("cupy")
jit = pytest.importorskip("cupyx.jit")
pytestmark = pytest.mark.filterwarnings("ignore:cupyx.jit.rawkernel is experimental")


def fault_of(launch):
    with pytest.raises(ptxguard.OutOfBoundsError) as caught:
        launch()
        cupy.cuda.Device().synchronize()
    print(caught.value)
    return caught.value


def where(fault):
    return fault.filename, fault.lineno


def test_a_raw_argument_has_its_own_bounds_and_the_line_of_the_operation():
    step = cupy.ElementwiseKernel(
        "raw T x, T scale",
        "T y",
        """
        T here = x[i];
        T next = x[i + 1]; // next
        y = (next - here) * scale
        """,
        "step",
    )
    x = cupy.arange(200, dtype="f")[:100]
    fault = fault_of(lambda: step(x, 2, cupy.empty(100, "f")))
    assert (fault.function, fault.array, fault.shape, fault.index) == ("step", "x", (100,), (100,))
    assert where(fault) == place("next")
    assert "\n    T next = x[i + 1];" in str(fault)
    assert list(step(x, 2, cupy.empty(99, "f")).get()) == [2] * 99


def test_an_ordinary_argument_goes_by_the_users_name_whatever_the_kernel_is_called():
    operation = "(&out)[1] = x"  # beside
    spill = cupy.ElementwiseKernel("int32 x", "int32 out", operation, "cupy_spill")
    fault = fault_of(lambda: spill(cupy.ones(5, "i")))
    assert (fault.array, fault.kind, where(fault)) == ("out", "write", place("beside"))


def test_views_broadcasts_and_scalars_give_what_numpy_gives():
    mix = cupy.ElementwiseKernel("T x, T y, T a", "T z", "z = a * x + y", "mix")
    pairs = []
    for dtype in ("e", "D"):
        x = (np.arange(120) % 7).astype(dtype).reshape(4, 5, 6)
        y = np.arange(3).astype(dtype)
        view = (slice(None, None, -1), slice(1, None), slice(None, None, 2))
        pairs.append((mix(cupy.array(x)[view], cupy.array(y), 3), 3 * x[view] + y))
    pairs.append((mix(cupy.array(2), cupy.array(1), -3), -5))
    for result, expected in pairs:
        np.testing.assert_array_equal(result.get(), expected)


def test_a_preamble_has_its_lines_and_needs_no_execution_space():
    pick = cupy.ElementwiseKernel(
        "int32 at",
        "float32 y",
        "y = weight(at)",
        preamble="""
        __constant__ float weights[3] = {1, 2, 3};
        float weight(int at) {
          return weights[at]; // weight
        }""",
    )
    fault = fault_of(lambda: pick(cupy.array([0, 3], "i")))
    assert (fault.array, where(fault)) == ("weights", place("weight"))
    assert list(pick(cupy.array([2, 0], "i")).get()) == [3, 1]


def test_a_fault_in_cupys_headers_has_the_users_line():
    power = cupy.ElementwiseKernel(
        "raw complex128 x, int32 ahead",
        "complex128 y",
        """
        y = tanh(x[i]);
        y += tanh(x[i + ahead]); // tanh
        y += tanh(y);
        """,
    )
    fault = fault_of(lambda: power(cupy.ones(4, "D"), 1, cupy.empty(4, "D")))
    assert (fault.array, where(fault)) == ("x", place("tanh"))


@pytest.mark.parametrize("index", ["at", "{0, column}"])
def test_each_index_of_a_raw_argument_has_its_axis(index):
    operation = f"int at[] = {{0, column}}; y = table[{index}]"
    take = cupy.ElementwiseKernel("raw int32 table, int32 column", "int32 y", operation)
    table = cupy.arange(12, dtype="i").reshape(3, 4)
    fault = fault_of(lambda: take(table, cupy.array([4], "i")))
    assert "index 4 is out of bounds for axis 1 with size 4" in str(fault)
    assert take(table, cupy.array([3], "i")).item() == 3


def test_a_flat_index_of_a_transposed_raw_argument():
    copy = cupy.ElementwiseKernel("raw int32 x, int32 ahead", "int32 y", "y = x[i + ahead]")
    x, y = np.arange(24, dtype="i").reshape(4, 6), cupy.zeros(24, "i")
    fault = fault_of(lambda: copy(cupy.array(x).T, 1, y))
    assert "index 6 is out of bounds for axis 0 with size 6" in str(fault)
    np.testing.assert_array_equal(copy(cupy.array(x).T, 0, y).get(), x.T.ravel())


WINDOWS = """
extern "C" __global__ void
total(const double *window, int size, double *out) {
  *out = 0;
  for (int at = 0; at < size + (window[0] < 0); ++at)
    *out += window[at]; // window
}

extern "C" __global__ void
pairs(const double *line, int size, double *out, int count) {
  for (int at = 0; at < count; ++at)
    out[at] = line[at] + line[at + 1 + (line[0] < 0)]; // pairs
}
"""


def test_a_raw_kernel_in_a_generic_filter():
    from cupyx.scipy.ndimage import generic_filter, generic_filter1d

    total, pairs = (cupy.RawKernel(WINDOWS, name) for name in ("total", "pairs"))
    x = cupy.ones((6, 6))
    assert where(fault_of(lambda: generic_filter(-x, total, size=3))) == place("window")
    assert where(fault_of(lambda: generic_filter1d(-x, pairs, 2))) == place("pairs")
    for view in (x, x[::-1].T):
        assert (generic_filter(view, total, size=3).get() == 9).all()
        assert (generic_filter1d(view, pairs, 2).get() == 2).all()


def test_a_reduction_kernel_in_a_generic_filter():
    from cupyx.scipy.ndimage import generic_filter

    preamble = "__constant__ int costs[2] = {1, 2};"
    cost = cupy.ReductionKernel("T x", "T y", "costs[x]", "a + b", "y = a", "0", preamble=preamble)
    x = cupy.ones((6, 6), "i")
    assert "costs" in fault_of(lambda: generic_filter(x + 1, cost, size=3)).array
    assert (generic_filter(x, cost, size=3).get() == 18).all()


def test_a_reduction_has_the_line_of_the_expression():
    weigh = cupy.ReductionKernel(
        "int32 label, raw float32 weights",
        "float32 total",
        "weights[label]",  # map
        "a + b",
        "total = a",
        "0",
        "weigh",
    )
    labels, weights = cupy.arange(1000, dtype="i"), cupy.ones(1000, "f")
    fault = fault_of(lambda: weigh(labels, weights[:999]))
    assert (fault.array, fault.index, where(fault)) == ("weights", (999,), place("map"))
    assert weigh(labels, weights).item() == 1000


def test_a_reduction_along_an_axis():
    dot = cupy.ReductionKernel("T x, T y", "T total", "x * y", "a + b", "total = a", "0", "dot")
    x = np.arange(3000).reshape(10, 20, 15)
    result = dot(cupy.array(x), cupy.array(x[0]), axis=1)
    np.testing.assert_array_equal(result.get(), (x * x[0]).sum(axis=1))


def test_a_reduction_that_cupy_gives_to_cub():
    count = cupy.ReductionKernel(
        "int32 label",
        "int32 total",
        "sizes[label]",  # cub
        "a + b",
        "total = a",
        "0",
        "count",
        preamble="__constant__ int sizes[2] = {1, 2};",
    )
    labels = cupy.ones(5000, "i")
    total = count(labels)
    assert where(fault_of(lambda: count(labels * 2))) == place("cub")
    assert total.item() == 10000


@pytest.fixture
def compiled(monkeypatch):
    """The sources that ptxguard is asked for."""
    sources, key = [], Unit.key
    monkeypatch.setattr(Unit, "key", lambda unit: sources.append(unit.text) or key(unit))
    return sources


def test_fused_and_vectorised_functions(compiled):
    @cupy.fuse
    def squares(x, y):
        return cupy.sum((x - y) ** 2)

    @cupy.fuse
    def centred(x):
        return x - cupy.sum(x)

    x = cupy.arange(4.0)
    results = squares(x, x + 1), centred(x), cupy.vectorize(lambda v: v if v > 1 else -v)(x)
    assert len(compiled) == 3
    assert [each.get().tolist() for each in results] == [4, [-6, -5, -4, -3], [0, -1, 2, 3]]


def test_cupys_own_kernels_stay_stock(compiled):
    x = cupy.arange(300.0)
    x[x > 298] = 1
    x.fill(2)
    assert cupy.nanvar(x) == 0 and cupy.count_nonzero(x) == 300
    assert x[cupy.array([1, 2])].max() == 2 and cupy.tri(3).sum() == 6
    assert cupy.bincount(cupy.array([1, 1]))[1] == 2
    assert not compiled


def test_a_kernel_that_cupy_calls_for_the_user():
    from cupyx.profiler import benchmark

    late = cupy.ElementwiseKernel("raw int32 x", "int32 y", "y = x[i + 2]")
    x = cupy.ones(2, "i")
    assert fault_of(lambda: benchmark(late, (x, x.copy()), n_repeat=1, n_warmup=1)).array == "x"


def test_kernels_that_ran_before_enable_are_guarded_after():
    @jit.rawkernel()
    def poke(values, at):
        values[at] = 1

    peek = cupy.ElementwiseKernel("raw int32 x, int32 at", "int32 y", "y = x[at]")
    x, y = cupy.zeros(4, "i"), cupy.zeros(1, "i")
    ptxguard.disable()
    poke[1, 1](x[:2], 2)
    peek(x[:2], 2, y)
    ptxguard.enable()
    faults = fault_of(lambda: poke[1, 1](x[:2], 2)), fault_of(lambda: peek(x[:2], 2, y))
    assert [(each.array, each.shape) for each in faults] == [("values", (2,)), ("x", (2,))]
    assert y.item() == 1


def test_what_clang_refuses_runs_the_stock_way():
    preamble = "#if __has_include(<unistd.h>)\n#error only for NVRTC\n#endif"
    double = cupy.ElementwiseKernel("T x", "T y", "y = 2 * x", "twice", preamble=preamble)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ptxguard.UnguardedWarning)
        assert double(double(cupy.ones(1))).item() == 4
    (warning,) = caught
    assert str(warning.message).startswith("the kernel 'twice' runs without ptxguard: ")
    assert warning.filename == __file__


def test_a_jit_kernel_has_the_line_of_its_statement():
    @jit.rawkernel(device=True)
    def after(values, at):
        return values[at + 1]  # after

    @jit.rawkernel()
    def shift(source, target, count):
        for i in range(jit.grid(1), count, jit.gridsize(1)):
            if i % 2:
                target[i] = after(source, i)
            else:
                target[i] += 1  # even

    source, target, count = cupy.arange(9), cupy.zeros(8, "l"), np.uint32(8)
    read = fault_of(lambda: shift[1, 4](source[:8], target, count))
    write = fault_of(lambda: shift[1, 4](source, target[:6], np.uint32(7)))
    assert (read.function, read.array, where(read)) == ("shift", "source", place("after"))
    assert (write.array, where(write)) == ("target", place("even"))
    assert "\n    target[i] += 1" in str(write)
    shift[1, 4](source, target := cupy.zeros(8, "l"), count)
    assert list(target.get()) == [1, 2, 1, 4, 1, 6, 1, 8]
    assert "after was called at" in str(read)


def test_a_jit_kernel_checks_each_axis():
    @jit.rawkernel()
    def touch(cube, i, j, k):
        first, second = cube.shape[0] - 1, 0
        jit.atomic_add(cube, (i, second, second), 1)
        cube[first, j][0] += 1
        plane = cube[0]
        plane[0, k] = 5

    cube = cupy.zeros((2, 3, 4), "i")
    for at, message in [
        ((0, -1, 0), "index -1 is out of bounds for axis 1 with size 3"),
        ((0, 0, 4), "index 4 is out of bounds for axis 1 with size 4"),
        ((2, 0, 0), "index 2 is out of bounds for axis 0 with size 2"),
    ]:
        assert message in str(fault_of(lambda at=at: touch[1, 1](cube, *at)))
    touch[1, 1](cube := cupy.zeros((2, 3, 4), "i"), 1, 2, 3)
    assert list(np.flatnonzero(cube.get())) == [3, 12, 20]


def test_shared_memory_of_a_jit_kernel_has_its_name():
    @jit.rawkernel()
    def reverse(values):
        staged = jit.shared_memory(np.float32, 32)
        staged[jit.threadIdx.x] = values[jit.threadIdx.x]  # staged
        jit.syncthreads()
        values[jit.threadIdx.x] = staged[jit.blockDim.x - 1 - jit.threadIdx.x]

    values = cupy.arange(64, dtype="f")
    reverse[1, 32](values)
    assert list(values.get()[:32]) == list(range(31, -1, -1))
    fault = fault_of(lambda: reverse[1, 33](values))
    assert (fault.array, where(fault)) == ("staged", place("staged"))


def test_a_finding_in_a_jit_kernel_has_its_line():
    @jit.rawkernel()
    def wait(values):
        if jit.threadIdx.x < 64:
            jit.syncthreads()  # barrier
        values[0] = 1

    with pytest.warns(ptxguard.KernelWarning, match="divergent-barrier") as caught:
        wait[1, 32](cupy.zeros(1, "i"))
    assert [(each.filename, each.lineno) for each in caught] == [place("barrier")]


def test_messages_on_a_jit_kernel_are_in_pythons_words():
    @jit.rawkernel()
    def count(values):
        bins = jit.shared_memory(np.int32, 16)
        jit.atomic_add(bins, 0, 1)
        jit.syncthreads()
        values[jit.grid(1)] = bins[0]

    with pytest.warns(ptxguard.KernelWarning, match="reads shared array 'bins'"):
        count[1, 30](values := cupy.zeros(30, "i"))
    assert "`if i >= n: return`" in str(fault_of(lambda: count[1, 32](values)))


def test_a_kernel_that_passes_the_hooks_by_says_so(monkeypatch):
    compiler = cupy.cuda.compiler
    stock = compiler._compile_module_with_cache.__wrapped__
    monkeypatch.setattr(compiler, "_compile_module_with_cache", stock)
    with pytest.warns(ptxguard.UnguardedWarning, match="'past' .* in an unknown way"):
        assert cupy.ElementwiseKernel("T x", "T y", "y = -x", "past")(cupy.ones(1)).item() == -1


def test_strided_views_in_a_jit_kernel_give_what_numpy_gives():
    @jit.rawkernel()
    def add_rows(cube, out):
        i, j = jit.blockIdx.x, jit.threadIdx.x
        row = cube[i][j]
        for k in range(row.size):
            out[i, j] += row[k] + cube[i, j][k] + cube[i, j, k]

    view = (slice(None, None, -1), slice(1, None), slice(None, None, 2))
    cube, out = np.arange(120).reshape(4, 5, 6), cupy.zeros((4, 4), "l", order="F")
    add_rows[4, 4](cupy.array(cube)[view], out)
    np.testing.assert_array_equal(out.get(), 3 * cube[view].sum(axis=2))
