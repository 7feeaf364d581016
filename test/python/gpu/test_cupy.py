import cxx_kernels
import numpy as np
import pytest
from cxx_kernels import SOURCE
from marks import line_in

import ptxguard

cupy = pytest.importorskip("cupy")


def poke(target, at, **launch):
    cupy.RawKernel(SOURCE, "poke")((1,), (1,), (target, np.int32(at)), **launch)  # launch


def fault_of(wait):
    with pytest.raises(ptxguard.OutOfBoundsError) as caught:
        wait()
    return caught.value


def test_a_view_in_the_pool_has_bounds_of_its_own():
    whole = cupy.zeros((4, 4), "f")
    poke(whole[1:3], 7)
    poke(whole[1:3], 9)
    fault = fault_of(whole.get)
    assert (fault.array, fault.shape, fault.index) == ("target", (2, 4), (2, 1))
    assert fault.filename == cxx_kernels.__file__
    assert fault.lineno == line_in(fault.filename, "poke")
    assert fault.launched_at == ((__file__, line_in(__file__, "launch")),)
    assert list(np.flatnonzero(whole.get())) == [11]


def test_a_reversed_view_reaches_backwards():
    whole = cupy.zeros(8, "f")
    poke(whole[5:1:-1], -3)
    assert list(np.flatnonzero(whole.get())) == [2]
    poke(whole[5:1:-1], -4)
    assert fault_of(whole.get).index == (4,)


def test_a_memory_pointer_reaches_its_whole_block():
    whole = cupy.zeros(128, "f")
    poke(whole[:2].data, 127)
    assert whole.get()[127] == 7
    poke(whole[:2].data, 128)
    assert "byte 512" in str(fault_of(whole.get))


@pytest.mark.parametrize(
    "wait",
    [
        lambda array: cupy.asnumpy(array),
        lambda array: float(array[0]),
        lambda _: cupy.cuda.Device().synchronize(),
        lambda _: cupy.cuda.get_current_stream().synchronize(),
        lambda _: cupy.cuda.get_current_stream().record().synchronize(),
        lambda _: cupy.cuda.runtime.deviceSynchronize(),
    ],
)
def test_each_wait_raises(wait):
    with cupy.cuda.Stream(non_blocking=True):
        poke(array := cupy.zeros(2, "f"), 2)
        assert fault_of(lambda: wait(array)).index == (2,)


def test_dynamic_shared_memory_beyond_the_default_limit():
    reverse, values = cupy.RawKernel(SOURCE, "reverse"), cupy.arange(32, dtype="f")
    reverse((1,), (32,), (values,), shared_mem=128)
    reverse.max_dynamic_shared_size_bytes = 60_000
    reverse((1,), (16,), (values,), shared_mem=60_000)
    assert list(values.get()) == [*range(16, 32), *range(15, -1, -1)]
    reverse((1,), (32,), (values,))
    assert "give its size as shared_mem=" in str(fault_of(values.get))


def test_scalars_arrive():
    out = cupy.zeros(1)
    arguments = (out, np.int8(1), 0.5, np.int16(-20), 1 << 40, None)
    cupy.RawKernel(SOURCE, "total")((1,), (1,), arguments)
    assert out.item() == (1 << 40) - 18.5


def test_the_kernels_of_a_module_share_its_variables():
    module = cupy.RawModule(code=SOURCE)
    bias, out = cupy.ndarray(4, "f", module.get_global("bias")), cupy.zeros(1, "f")
    bias[1] = 2
    module.get_function("poke")((1,), (1,), (out, np.int32(0)))
    bias[1] = 0
    assert out.item() == 9


def test_templates():
    module = cupy.RawModule(code=cxx_kernels.TEMPLATES, name_expressions=cxx_kernels.INSTANCES)
    for name, dtype in zip(cxx_kernels.INSTANCES, ("i", "F"), strict=True):
        values = cupy.ones(3, dtype)
        module.get_function(name)((1,), (4,), (values,))
        assert fault_of(values.get).index == (3,)
        assert list(values.get()) == [2, 2, 2]


def test_a_cooperative_launch():
    mirror = cupy.RawKernel(cxx_kernels.COOPERATIVE, "mirror", enable_cooperative_groups=True)
    first, second = cupy.zeros(1024, "i"), cupy.zeros(1024, "i")
    mirror((8,), (128,), (first, second))
    assert list(second.get()) == list(range(1023, -1, -1))


def test_a_captured_graph_keeps_its_bounds():
    array = cupy.zeros(2, "f")
    with cupy.cuda.Stream(non_blocking=True) as stream:
        poke(array, 0)
        stream.begin_capture()
        poke(array, 2)
        graph = stream.end_capture()
        for _ in range(2):
            graph.launch()
            assert fault_of(stream.synchronize).index == (2,)


def test_what_clang_refuses_runs_the_stock_way():
    code = """
        #if __has_include(<unistd.h>)
        #error only for NVRTC
        #endif
        extern "C" __global__ void one(int *out) { *out = 1; }
    """
    out = cupy.zeros(1, "i")
    with pytest.warns(ptxguard.UnguardedWarning, match="only for NVRTC|needs clang") as caught:
        cupy.RawKernel(code, "one")((1,), (1,), (out,))
    assert [each.filename for each in caught] == [__file__]
    assert out.item() == 1


def test_a_source_for_nvrtc_is_guarded_and_gives_the_same():
    code = """
        typedef long long int64_t;
        const float M_PI = 3;
        __constant__ float time;
        extern "C" __global__ void put(float *out, int64_t at) {
        #ifdef __CUDACC_RTC__
          out[at] = M_PI + time;
        #endif
        }
    """
    module, out = cupy.RawModule(code=code, options=("-default-device",)), cupy.zeros(1, "f")
    cupy.ndarray(1, "f", module.get_global("time"))[0] = 2
    for at in (0, 1):
        module.get_function("put")((1,), (1,), (out, at))
    assert fault_of(out.get).index == (1,)
    assert out.item() == 5


def test_a_module_loaded_earlier_keeps_its_variables():
    ptxguard.disable()
    module, out = cupy.RawModule(code=SOURCE + "// earlier"), cupy.zeros(1, "f")
    cupy.ndarray(4, "f", module.get_global("bias"))[1] = 3
    with ptxguard.enable(), pytest.warns(ptxguard.UnguardedWarning, match="before enable"):
        module.get_function("poke")((1,), (1,), (out, np.int32(0)))
    assert out.item() == 10


def test_bad_launches_raise():
    kernel, out = cupy.RawKernel(SOURCE, "poke"), cupy.zeros(1, "f")
    with pytest.raises(TypeError, match="takes 2 arguments, and got 1"):
        kernel((1,), (1,), (out,))
    with pytest.raises(cupy.cuda.driver.CUDADriverError, match="INVALID_VALUE") as caught:
        kernel((1,), (2048,), (out, np.int32(0)))
    assert "2048 threads" in str(caught.value.__cause__)


def test_an_argument_that_cupy_refuses_gets_its_error():
    with pytest.raises(TypeError, match="Unsupported type"):
        poke("text", 0)
    with pytest.raises(TypeError, match="size one"):
        poke(np.zeros(2), 0)


def test_a_launch_that_does_not_fit_runs_the_stock_way(monkeypatch):
    def refuse(parameter, value):
        raise AttributeError("no such field")

    monkeypatch.setattr("ptxguard.frontends.cxx.cupy_module._read_other", refuse)
    out = cupy.zeros(1, "f")
    with pytest.warns(ptxguard.UnguardedWarning, match="of 'poke' are not checked: no such field"):
        poke(out.data, 0)
    assert out.item() == 7


def test_kernels_that_ran_before_the_first_enable(python):
    main = """
        import cupy, ptxguard
        raw = cupy.RawKernel('extern "C" __global__ void idle() {}', "idle")
        peek = cupy.ElementwiseKernel("raw int32 x, int32 at", "int32 y", "y = x[at]")
        x, y = cupy.zeros(4, "i"), cupy.zeros(1, "i")
        for _ in range(2):
            raw((1,), (1,), ())
            peek(x[:2], 2, y)
            ptxguard.enable()
        y.get()
    """
    errors = python("main.py", main=main).stderr
    assert "main.py:6: UnguardedWarning: this CuPy module runs without ptxguard" in errors
    assert "OutOfBoundsError: out-of-bounds global read of element [2] of argument 'x'" in errors


def test_a_misaligned_access_keeps_the_context():
    source = 'extern "C" __global__ void wide(float4 *out) { *out = make_float4(1, 2, 3, 4); }'
    values = cupy.zeros(8, "f")
    cupy.RawKernel(source, "wide")((1,), (1,), (values[1:],))
    fault = fault_of(values.get)
    assert (fault.cause, fault.alignment, fault.array) == ("misaligned", 16, "out")
    assert not values.get().any()
