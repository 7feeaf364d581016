import numpy as np
import pytest
from marks import line_in
from numba import cuda

import ptxguard

SOURCE = r"""
extern "C" __global__ void mirror(int *row, int synchronises) {
  __shared__ int held[64];
  held[threadIdx.x] = row[threadIdx.x];  // fill
  if (synchronises) __syncthreads();
  row[threadIdx.x] = held[63 - threadIdx.x];  // use
}
"""


def numba_mirror(row, synchronises):
    @cuda.jit
    def mirror(row, synchronises):
        held = cuda.shared.array(64, np.int32)
        held[cuda.threadIdx.x] = row[cuda.threadIdx.x]  # numba fill
        if synchronises:
            cuda.syncthreads()
        row[cuda.threadIdx.x] = held[63 - cuda.threadIdx.x]  # numba use

    on_device = cuda.to_device(row)
    mirror[1, 64](on_device, synchronises)
    return on_device.copy_to_host()


def cupy_mirror(row, synchronises):
    cupy = pytest.importorskip("cupy")
    on_device = cupy.asarray(row)
    cupy.RawKernel(SOURCE, "mirror")((1,), (64,), (on_device, np.int32(synchronises)))
    return on_device.get()


def pycuda_mirror(row, synchronises):
    pytest.importorskip("pycuda.autoprimaryctx")
    from pycuda import compiler, gpuarray

    on_device = gpuarray.to_gpu(row)
    kernel = compiler.SourceModule(SOURCE, no_extern_c=True).get_function("mirror")
    kernel(on_device, np.int32(synchronises), block=(64, 1, 1))
    return on_device.get()


@pytest.mark.parametrize(
    ("mirror", "prefix"), [(numba_mirror, "numba "), (cupy_mirror, ""), (pycuda_mirror, "")]
)
def test_a_race_is_raised_and_the_context_lives(mirror, prefix):
    row = np.arange(64, dtype=np.int32)
    with ptxguard.enable(races=True, missing_barrier="off"):
        with pytest.raises(ptxguard.RaceError) as caught:
            mirror(row, 0)
        assert list(mirror(row, 1)) == list(reversed(row))
    race = caught.value
    assert (race.filename, race.lineno) == (__file__, line_in(__file__, prefix + "use"))
    assert (race.other_filename, race.other_lineno) == (
        __file__,
        line_in(__file__, prefix + "fill"),
    )
    assert race.thread[0] + race.other_thread[0] == 63
