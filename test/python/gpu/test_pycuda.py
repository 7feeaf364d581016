import gc

import cxx_kernels
import numpy as np
import pytest
from marks import line_in, place

import ptxguard

ONE = {"grid": (1, 1), "block": (1, 1, 1)}


@pytest.fixture
def cuda(guarded):
    driver = pytest.importorskip("pycuda.driver")
    driver.init()
    context = driver.Device(0).make_context()
    yield driver
    ptxguard.synchronize()
    # A memory pool that outlives its context aborts the process.
    gc.collect()
    context.pop()


@pytest.fixture
def module(cuda):
    from pycuda.compiler import SourceModule

    return SourceModule(cxx_kernels.SOURCE)


def fault_of(wait):
    with pytest.raises(ptxguard.OutOfBoundsError) as caught:
        wait()
    return caught.value


def test_an_array_in_a_pool_has_bounds_of_its_own(module):
    from pycuda import gpuarray, tools

    whole = gpuarray.to_gpu(np.zeros(8, "f"), allocator=tools.DeviceMemoryPool().allocate)
    for at in (3, 4):
        module.get_function("poke")(whole[2:6], np.int32(at), **ONE)  # launch
    fault = fault_of(whole.get)
    assert fault.launched_at == ((__file__, line_in(__file__, "launch")),)
    assert (fault.array, fault.shape, fault.index) == ("target", (4,), (4,))
    assert fault.lineno == line_in(cxx_kernels.__file__, "poke")
    assert list(np.flatnonzero((whole + 0).get())) == [5]


def test_a_block_of_a_pool_has_the_size_that_was_asked_for(cuda, module):
    from pycuda import tools

    block = tools.DeviceMemoryPool().allocate(4 * 1001)
    module.get_function("poke")(block, np.int32(1001), **ONE)
    assert "which has 4004 bytes" in str(fault_of(cuda.Context.synchronize))


def test_a_host_array_that_is_copied_for_the_call(cuda, module):
    poke, host = module.get_function("poke"), np.zeros((2, 2), "f")
    poke(cuda.InOut(host), np.int32(3), **ONE)
    assert host[1, 1] == 7
    assert fault_of(lambda: poke(cuda.InOut(host), np.int32(4), **ONE)).index == (2, 0)


def test_prepared_calls_get_the_bounds_of_the_allocation(cuda, module):
    poke, memory, stream = (
        module.get_function("poke").prepare("Pi"),
        cuda.mem_alloc(8),
        cuda.Stream(),
    )
    assert poke.prepared_timed_call((1, 1), (1, 1, 1), memory, 1)() > 0
    assert cuda.from_device(memory, 2, "f")[1] == 7
    poke.prepared_call((1, 1), (1, 1, 1), memory, 2)
    assert "byte 8" in str(fault_of(cuda.Context.synchronize))
    poke.prepared_async_call((1, 1), (1, 1, 1), stream, memory, 3)
    assert "byte 12" in str(fault_of(stream.synchronize))


def test_scalars_variables_and_attributes(cuda, module):
    out, total = np.zeros(1), module.get_function("total")
    scalars = (np.int8(1), np.float64(0.5), np.int16(-20), np.int64(1 << 40), np.uintp(0))
    total(cuda.Out(out), *scalars, **ONE)
    assert out[0] == (1 << 40) - 18.5
    assert total.num_regs > 0

    cuda.memcpy_htod(module.get_global("bias")[0], np.arange(4, dtype="f"))
    module.get_function("poke")(cuda.Out(out := np.zeros(1, "f")), np.int32(0), **ONE)
    assert out[0] == 8


def test_dynamic_shared_memory(cuda, module):
    reverse, values = module.get_function("reverse"), np.arange(4, dtype="f")
    reverse(cuda.InOut(values), block=(4, 1, 1), shared=16)
    assert list(values) == [3, 2, 1, 0]
    assert fault_of(lambda: reverse(cuda.InOut(values), block=(4, 1, 1))).array == "staged"


def test_errors_are_those_of_pycuda(cuda, module):
    with pytest.raises(cuda.LogicError):
        module.get_function("absent")
    with pytest.raises(cuda.LogicError, match="2048 threads"):
        module.get_function("poke")(cuda.mem_alloc(4), np.int32(0), block=(2048, 1, 1))


@pytest.fixture
def on_gpu(cuda):
    """Arrays that lie within a larger allocation."""
    from pycuda import gpuarray

    return lambda values, dtype: gpuarray.to_gpu(np.array([*values, 0, 0], dtype))[:-2]


def test_an_elementwise_kernel(cuda, on_gpu):
    from pycuda.elementwise import ElementwiseKernel

    step = ElementwiseKernel(
        "float *y, const float *x",
        "y[i] = x[i + 1] - x[i]",  # step
        "step",
    )
    x, y = on_gpu(range(100), "f"), on_gpu([0] * 100, "f")
    step(y, x, slice=slice(0, 50, 1))
    step(y[:99], x)
    assert list(y.get()) == [1] * 99 + [0]
    step(y, x)
    fault = fault_of(cuda.Context.synchronize)
    assert (fault.function, fault.array, fault.shape, fault.index) == ("step", "x", (100,), (100,))
    assert (fault.filename, fault.lineno) == place("step")


def test_a_fault_in_pycudas_headers_has_the_users_line(cuda, on_gpu):
    from pycuda.elementwise import ElementwiseKernel

    operation = """
        y[i] = tanh(x[i]);
        y[i] += tanh(x[i + 1]); // tanh
        y[i] += tanh(y[i])"""
    kernel = ElementwiseKernel("pycuda::complex<double> *y, pycuda::complex<double> *x", operation)
    kernel(on_gpu([1], "D"), on_gpu([1], "D"))
    fault = fault_of(cuda.Context.synchronize)
    assert (fault.array, fault.filename, fault.lineno) == ("x", *place("tanh"))


def test_a_reduction_kernel(cuda, on_gpu):
    from pycuda.reduction import ReductionKernel

    weigh = ReductionKernel(
        np.float32,
        "0",
        "a + b",
        "weights[labels[i]]",  # map
        "const int *labels, const float *weights",
    )
    labels, weights = on_gpu(range(5000), "i"), on_gpu([1] * 5000, "f")
    assert weigh(labels, weights).get() == 5000
    fault = fault_of(weigh(labels, weights[:4999]).get)
    assert (fault.array, fault.index) == ("weights", (4999,))
    assert (fault.filename, fault.lineno) == place("map")


@pytest.mark.parametrize(("kind", "first"), [("Inclusive", 1), ("Exclusive", 0)])
def test_scan_kernels(on_gpu, kind, first):
    from pycuda import scan

    kernel = getattr(scan, f"{kind}ScanKernel")(
        np.int32,
        "a + b + nothing[b < 0]",  # scan
        "0",
        preamble="__device__ int nothing[1];",
    )
    for count in (1, 767, 768, 5000, 400_000):
        assert list(kernel(on_gpu([1] * count, "i")).get()) == list(range(first, first + count))
    fault = fault_of(lambda: kernel(on_gpu([1, -1], "i")).get())
    assert (fault.array, fault.filename, fault.lineno) == ("nothing", *place("scan"))


def test_pycudas_own_kernels_stay_stock(on_gpu, monkeypatch):
    from pycuda import gpuarray

    monkeypatch.delattr("ptxguard.frontends.cxx.build.build")
    assert gpuarray.sum(on_gpu([1, 2], "f") * 2).get() == 6


def test_a_kernel_that_was_made_before_enable_says_so(on_gpu):
    from pycuda.reduction import ReductionKernel

    ptxguard.disable()
    total = ReductionKernel(np.int32, "0", "a + b", arguments="const int *in")
    with ptxguard.enable(), pytest.warns(ptxguard.UnguardedWarning, match="before enable"):
        assert total(on_gpu([1, 2], "i")).get() == 3


def test_a_function_that_is_not_guarded_says_so_once(cuda):
    from pycuda import compiler

    code, out = "__global__ void one(int *out) { *out = 1; }", np.zeros(1, "i")
    one = cuda.module_from_buffer(compiler.compile(code)).get_function("one")
    with pytest.warns(ptxguard.UnguardedWarning, match="from a file or a buffer") as caught:
        one(cuda.Out(out), **ONE)
        one(cuda.Out(out), **ONE)
    assert (len(caught), out[0]) == (1, 1)

    with pytest.warns(ptxguard.UnguardedWarning, match="this SourceModule"):
        refused = compiler.SourceModule(f"#ifdef __clang__\n#error only for nvcc\n#endif\n{code}")
    refused.get_function("one")(cuda.Out(out), **ONE)
