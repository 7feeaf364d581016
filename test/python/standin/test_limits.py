"""Shared memory past 48 KiB."""

import numpy as np
from numba import cuda

import ptxguard


def wide(table, at):
    tile = cuda.shared.array((100, 100), np.float64)
    for row in range(100):
        tile[row, row] = row
    cuda.syncthreads()
    table[0, 0] = tile[at, at]


def test_a_large_shared_array_moves(numba_kernel):
    run = numba_kernel(wide)
    run((1, 1), 99)
    ptxguard.synchronize()
    assert run.memory[0] == 99
