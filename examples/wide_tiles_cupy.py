"""A tile of doubles takes 80,000 bytes, and a kernel may declare 49,152."""

import cupy

SOURCE = """
extern "C" __global__ void transpose(double *matrix) {
  __shared__ double tile[100][100];
  int x = threadIdx.x;
  for (int y = 0; y < 100; ++y) tile[y][x] = matrix[100 * y + x];
  __syncthreads();
  for (int y = 0; y < 100; ++y) matrix[100 * y + x] = tile[x][y];
}
"""

matrix = cupy.arange(10_000.0).reshape(100, 100)
before = matrix.get()
cupy.RawKernel(SOURCE, "transpose")((1,), (100,), (matrix,))
print("PASS" if (matrix.get() == before.T).all() else "FAIL")
