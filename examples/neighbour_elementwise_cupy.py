"""Each element takes the next one, and so does the last. CuPy's pool has memory there."""

import cupy

slope = cupy.ElementwiseKernel(
    "raw float32 heights, float32 spacing",
    "float32 rise",
    "rise = (heights[i + 1] - heights[i]) / spacing",  # FAULT
    "slope",
)

heights = cupy.linspace(0, 1, 1000, dtype=cupy.float32)
print(slope(heights, 0.001, size=heights.size).get()[-3:])
