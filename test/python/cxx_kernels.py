"""The raw kernels of the GPU tests. As a script, it caches them for a machine with no clang."""

import ast
import sys
import warnings
from pathlib import Path

import ptxguard

SOURCE = """
__constant__ float bias[4];

extern "C" __global__ void poke(float *target, int at) {
  target[at] = 7 + bias[1]; // poke
}

extern "C" __global__ void reverse(float *values) {
  extern __shared__ float staged[];
  staged[threadIdx.x] = values[threadIdx.x]; // stage
  __syncthreads();
  values[threadIdx.x] = staged[blockDim.x - 1 - threadIdx.x];
}

extern "C" __global__ void total(double *out, char a, double b, short c, long long d, float *none) {
  *out = a + b + c + d + (none ? 100 : 0);
}
"""

TEMPLATES = """
#include <cupy/complex.cuh>

template <typename T> __global__ void twice(T *values) {
  values[threadIdx.x] += values[threadIdx.x];
}
"""
INSTANCES = ("twice<int>", "twice<complex<float>>")

COOPERATIVE = """
#include <cooperative_groups.h>

extern "C" __global__ void mirror(int *first, int *second) {
  auto grid = cooperative_groups::this_grid();
  first[grid.thread_rank()] = grid.thread_rank();
  grid.sync();
  second[grid.thread_rank()] = first[grid.size() - 1 - grid.thread_rank()];
}
"""


def source_of_example(name):
    tree = ast.parse((Path(__file__).parents[2] / "examples" / f"{name}.py").read_text())
    return next(each.value.value for each in tree.body if isinstance(each, ast.Assign))


if __name__ == "__main__":
    (arch,) = sys.argv[1:]
    warnings.simplefilter("ignore", ptxguard.KernelWarning)
    examples = map(source_of_example, ("pooled_overrun_cupy", "wide_tiles_cupy"))
    for code in (SOURCE, COOPERATIVE, *examples):
        ptxguard.precompile_cupy(code, arch)
    ptxguard.precompile_cupy(TEMPLATES, arch, name_expressions=INSTANCES)
    for code in (SOURCE, source_of_example("heavy_frame_pycuda")):
        ptxguard.precompile_pycuda(code, arch)
