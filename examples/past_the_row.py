"""The last column reads its right-hand neighbour, and gets the start of the next row."""

import numpy as np
from numba import cuda


@cuda.jit
def slope(heights, out):
    x, y = cuda.grid(2)
    if y < out.shape[0] and x < out.shape[1]:
        out[y, x] = heights[y, x + 1] - heights[y, x]  # FAULT


heights = cuda.to_device(np.arange(20 * 32, dtype=np.float32).reshape(20, 32))
out = cuda.device_array((19, 32), np.float32)
slope[(2, 2), (16, 16)](heights, out)
print(out.copy_to_host())
