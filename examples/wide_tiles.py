"""A tile of doubles takes 80,000 bytes, and a kernel may declare 49,152."""

import numpy as np
from numba import cuda

SIDE = 100


@cuda.jit
def transpose(matrix):
    tile = cuda.shared.array((SIDE, SIDE), np.float64)
    x = cuda.threadIdx.x
    for y in range(SIDE):
        tile[y, x] = matrix[y, x]
    cuda.syncthreads()
    for y in range(SIDE):
        matrix[y, x] = tile[x, y]


values = np.arange(float(SIDE * SIDE)).reshape(SIDE, SIDE)
on_device = cuda.to_device(values)
transpose[1, SIDE](on_device)
print("PASS" if (on_device.copy_to_host() == values.T).all() else "FAIL")
