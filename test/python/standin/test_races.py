"""A kernel that is compiled with `races` raises RaceError."""

import numpy as np
from device import fault
from marks import place
from numba import cuda

import ptxguard


def swap(table, synchronises):
    tile = cuda.shared.array((2, 2), np.float64)
    own = cuda.threadIdx.x
    if own == 0:
        tile[1, 0] = 7  # write
    if synchronises:
        cuda.syncthreads()
    if own == 1:
        table[0, 0] = tile[1, 0]  # read


def test_both_accesses_are_named(numba_kernel):
    run = numba_kernel(swap, options={"races": True, "missing_barrier": "off"})
    run((1, 1), 0, threads=2)  # launch
    error = fault()
    assert isinstance(error, ptxguard.RaceError)
    assert (error.cause, error.kind, error.other_kind) == ("race", "read", "write")
    assert (error.filename, error.lineno, error.thread) == (*place("read"), (1, 0, 0))
    assert (error.other_filename, error.other_lineno) == place("write")
    assert (error.other_thread, error.index, error.context_lost) == ((0, 0, 0), (1, 0), False)
    assert str(error).split("\n  ") == [
        "race in a shared read of element [1, 0] of shared array 'tile', which has shape (2, 2)",
        "at {}:{}".format(*place("read")),
        "  table[0, 0] = tile[1, 0]  # read",
        "in swap, block (0, 0, 0) of (1, 1, 1), thread (1, 0, 0) of (2, 1, 1)",
        "nothing orders it with the write by thread (0, 0, 0)",
        "at {}:{}".format(*place("write")),
        "  tile[1, 0] = 7  # write",
        "launched at {}:{}".format(*place("launch")),
        "help: put cuda.syncthreads() between the two, where all threads reach it; these two are "
        "of one warp, for which cuda.syncwarp() will do",
    ]


def test_with_its_barrier_it_is_quiet(numba_kernel):
    run = numba_kernel(swap, options={"races": True, "missing_barrier": "off"})
    run((1, 1), 1, threads=2)
    ptxguard.synchronize()
    assert run.memory[0] == 7
