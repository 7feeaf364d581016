"""The row and the column are swapped. No address leaves the array, so only the axis shows it."""

import cupy
from cupyx import jit


@jit.rawkernel()
def mark_first_column(image):
    row = jit.threadIdx.x
    image[0, row] = 1  # FAULT


image = cupy.zeros((8, 4), cupy.int32)
mark_first_column[1, 8](image)
print(image.get())
