"""The warning `unset-read`, on kernels that the real numba-cuda compiles."""

import inspect
import math
import re
import warnings

import numpy as np
import pytest
from marks import line_in
from numba import cuda
from test_numba_compile import ROOT, build, definitions_of, without_a_device  # noqa: F401

import ptxguard

SIGNATURE = "void(int64[::1], float32[::1])"
POINT = np.dtype([("x", np.float32), ("y", np.float32)])


def unset_reads(function, signature=SIGNATURE, **flags):
    """The line of each warning, with the name of its array."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        build(function, signature, **flags)
    found = [each for each in caught if "[ptxguard-unset-read]" in str(each.message)]
    assert all(each.category is ptxguard.KernelWarning for each in found)
    return sorted((each.lineno, re.search("'(.*?)'", str(each.message))[1]) for each in found)


def marked(*functions):
    """The same, as the comments in some functions expect."""
    return sorted(
        (at, match[1])
        for lines, first in (inspect.getsourcelines(getattr(f, "py_func", f)) for f in functions)
        for at, line in enumerate(lines, first)
        if (match := re.search(r"# unset: (\w+)", line))
    )


def never_filled(picks, out):
    i = cuda.grid(1)
    small = cuda.local.array(4, np.float32)
    large = cuda.local.array((500, 3), np.float64)
    tile = cuda.shared.array((8, 8), np.float32)
    points = cuda.local.array(4, POINT)
    walked = cuda.local.array(4, np.float32)
    out[0] = small[0]  # unset: small
    out[1] = large[picks[i], 2]  # unset: large
    out[2] = tile[:, 1][i]  # unset: tile
    out[3] = points[i].y  # unset: points
    for value in walked:  # unset: walked
        out[4] += value


def only_updated(picks, out):
    totals = cuda.local.array(8, np.float32)
    counts = cuda.local.array(8, np.int32)
    highest = cuda.local.array(8, np.float32)
    lowest = cuda.local.array(8, np.float32)
    waves = cuda.local.array(8, np.complex64)
    for k in range(picks.size):
        at = picks[k]
        totals[at] += out[k]  # unset: totals
        counts[at] = counts[at] + 1  # unset: counts
        waves[at] += 1j * out[k]  # unset: waves
        highest[at] = max(highest[at], out[k])  # unset: highest
        if out[k] < lowest[at]:  # unset: lowest
            lowest[at] = out[k]
    out[0] = totals[1] / counts[1] + highest[1] - lowest[1] + abs(waves[1])


def through_mathematics(picks, out):
    squares = cuda.local.array(4, np.float64)
    norms = cuda.local.array(4, np.float32)
    inverses = cuda.local.array(4, np.float64)
    angles = cuda.local.array(4, np.float64)
    ones = cuda.local.array(4, np.float64)
    for k in range(picks.size):
        at = picks[k]
        squares[at] = squares[at] ** 2 + out[k]  # unset: squares
        norms[at] = math.sqrt(norms[at] ** 2 + out[k])  # unset: norms
        inverses[at] = inverses[at] ** -3 + out[k]  # unset: inverses
        angles[at] = math.tanh(angles[at]) + out[k]  # unset: angles
        ones[at] = ones[at] ** 0
    out[0] = squares[1] + norms[1] + inverses[1] + angles[1] + ones[1]


def atomics(picks, out):
    i = cuda.threadIdx.x
    bins = cuda.shared.array(32, np.int32)
    sums = cuda.shared.array(0, np.float32)
    peaks = cuda.shared.array(32, np.float32)
    cuda.atomic.add(bins, picks[i], 1)  # unset: bins
    cuda.atomic.add(sums, picks[i], out[i])  # unset: sums
    cuda.atomic.max(peaks, picks[i], out[i])  # unset: peaks
    cuda.syncthreads()
    out[i] = sums[i] / bins[i] + peaks[i]


@cuda.jit
def length(vector):
    total = 0.0
    for k in range(vector.shape[0]):
        total += vector[k] ** 2  # unset: rows
    return math.sqrt(total)


def through_a_call(picks, out):
    rows = cuda.local.array((4, 3), np.float32)
    out[0] = length(out) + length(rows[picks[0]])


@pytest.mark.parametrize("flags", [{}, {"lineinfo": True}, {"debug": True, "opt": False}], ids=str)
@pytest.mark.parametrize(
    "functions",
    [
        (never_filled,),
        (only_updated,),
        (through_mathematics,),
        (atomics,),
        (through_a_call, length),
    ],
    ids=lambda functions: functions[0].__name__,
)
def test_warns_at_the_first_read(functions, flags):
    assert unset_reads(functions[0], **flags) == marked(*functions) != []


@cuda.jit
def fill(vector, value):
    for k in range(vector.size):
        vector[k] = value


def correct(picks, out):
    i = cuda.threadIdx.x
    looped = cuda.local.array(4, np.float32)
    sliced = cuda.local.array(4, np.float32)
    column = cuda.local.array((4, 4), np.float32)
    viewed = cuda.local.array(4, np.int32)
    ping, pong = cuda.local.array(4, np.float32), cuda.local.array(4, np.float32)
    chosen = cuda.local.array(4, np.float32)
    floats, words = cuda.shared.array(0, np.float32), cuda.shared.array(0, np.int32)
    bins = cuda.shared.array(32, np.int32)
    for k in range(4):
        looped[k] = ping[k] = out[k]
    sliced[:] = 0
    fill(column[:, 1], 2)
    viewed.view(np.float32)[i] = 1
    (chosen if picks[0] else looped)[i] = 1
    for _ in range(picks[1]):
        pong[i] = ping[i] + 1
        ping, pong = pong, ping
    words[i] = bins[i] = 0
    cuda.syncthreads()
    cuda.atomic.add(bins, picks[i], 1)
    sliced[i] += (1.0, 2.0, float(out[0]) + 0.5)[picks[2]] + out.shape[picks[3]]
    out[i] = looped[i] + sliced[i] + column[i, 1] + viewed[i] + chosen[i] + ping[i] + floats[i]
    out[0] = bins[i]


@pytest.mark.parametrize("flags", [{}, {"debug": True, "opt": False}], ids=str)
def test_arrays_that_are_set_get_no_warning(flags):
    assert unset_reads(correct, **flags) == []


def test_it_can_be_switched_off():
    with ptxguard.enable(unset_read="off"):
        assert unset_reads(through_a_call) == []


def test_the_example():
    file = ROOT / "examples/never_filled.py"
    found = unset_reads(definitions_of(file)["row_means"], "(float32[:, ::1], float32[::1])")
    assert found == [(line_in(file, "WARN"), "weights")]
