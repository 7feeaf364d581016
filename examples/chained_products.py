"""The second of two matrix products reads what other blocks wrote in the first.

A block barrier is all that stands between them.
"""

import numpy as np
from numba import cuda

N = 256
TILE = 16


@cuda.jit("void(float64[:, :], float64[:, :], float64[:, :])", device=True)
def multiply(a, b, c):
    row = cuda.blockIdx.x * TILE + cuda.threadIdx.x
    col = cuda.blockIdx.y * TILE + cuda.threadIdx.y
    if row < c.shape[0] and col < c.shape[1]:
        total = 0.0
        for k in range(a.shape[1]):
            total += a[row, k] * b[k, col]
        c[row, col] = total
    cuda.syncthreads()  # WARN


@cuda.jit
def cube(a, square, result):
    multiply(a, a, square)
    multiply(square, a, result)


a = cuda.to_device(np.ones((N, N), order="F"))
square, result = cuda.to_device(np.zeros((N, N), order="F")), cuda.device_array_like(a)
cube[(N // TILE, N // TILE), (TILE, TILE)](a, square, result)
print(np.count_nonzero(result.copy_to_host() != N * N), "elements are wrong")
