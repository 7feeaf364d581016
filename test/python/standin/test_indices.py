"""Each index is held against its own axis. NumPy runs the same functions, and is the oracle."""

import random

import numpy as np
import pytest
from device import fault
from marks import place
from numba import cuda

import ptxguard

SHAPE = (6, 9)
UNOPTIMISED = {"opt": False}


def column(table, at):
    table[0, 0] = table[1, at]


def row(table, at):
    table[at, 2] = 1


def neighbours(table, at):
    table[0, 0] = table[2, at - 1] + table[2, at + 1] + table[3, at]


def chained(table, at):
    table[0, 0] = table[2][at] + table[at][2]


def part(table, at):
    table[1, 2:7][at] = 1


def every_other(table, at):
    table[0, 0] = table[::2, ::-3][1, at]


def taken_column(table, at):
    values = table[:, at]
    for k in range(values.shape[0]):
        values[k] = k


def filled_column(table, at):
    table[:, at] = 3


def transposed(table, at):
    table.T[1, at] = 1


def walk(table, at):
    total = 0.0
    for k in range(at):
        total += table[1, k]
    table[0, 0] = total


def diagonal(table, at):
    total = 0.0
    for k in range(at):
        total += table[k, k + 4]
    table[0, 0] = total


def invariant(table, at):
    total = 0.0
    for k in range(table.shape[1]):
        total += table[1, k] * table[at, 3]
    table[0, 0] = total


def gathered(table, at):
    table[0, 0] = table[1, int(table[0, 1]) + at]


def gathered_twice(table, at):
    total = 0.0
    for k in range(5):
        total += table[int(table[0, int(table[0, k]) + at]) - 4, 0]
    table[5, 0] = total


def contents():
    return np.arange(np.prod(SHAPE), dtype=float).reshape(SHAPE)


def outcome_of(run, threads=1):
    def attempt(at):
        run.memory[: np.prod(SHAPE)] = contents().ravel()
        run(SHAPE, at, threads=threads)
        try:
            ptxguard.synchronize()
        except ptxguard.OutOfBoundsError as error:
            return str(error).splitlines()[0]
        return list(run.memory[: np.prod(SHAPE)])

    return attempt


def numpys_outcome(function, at):
    table = contents()
    try:
        function(table, at)
    except IndexError as error:
        return str(error)
    return list(table.ravel())


@pytest.mark.parametrize("flags", [{}, UNOPTIMISED], ids=["optimised", "unoptimised"])
@pytest.mark.parametrize(
    "function",
    [
        *(column, row, neighbours, chained, part, every_other, taken_column, filled_column),
        *(transposed, walk, diagonal, invariant, gathered, gathered_twice),
    ],
)
def test_it_says_what_numpy_says(numba_kernel, function, flags):
    attempt = outcome_of(numba_kernel(function, flags))
    expected = {at: numpys_outcome(function, at) for at in range(-11, 12)}
    assert {type(each) for each in expected.values()} == {str, list}
    assert {at: attempt(at) for at in expected} == expected


def random_kernel(dice):
    """One access in a loop, whose indices come from the thread, an argument and memory."""

    def index(depth=2):
        if not depth or dice.random() < 0.3:
            return dice.choice(["at", "k", "t", "t", "1", "int(table[0, k])", "table.shape[0]"])
        inner, small = index(depth - 1), dice.randint(2, 5)
        return dice.choice(
            [
                *(f"({inner} {sign} {index(depth - 1)})" for sign in "+-"),
                *(f"({inner} {sign} {small})" for sign in ("+", "-", "*", "//", "%", "&")),
                f"min({inner}, {small})",
                f"np.uint32(abs({inner}))",
            ]
        )

    x, y = index(), index()
    guard = dice.choice(["True", f"{x} < table.shape[1]", f"0 <= {y} < table.shape[0]", "t < at"])
    access = dice.choice([f"table[{y}, {x}]", f"table[{y}][{x}]", f"table[1:, 2:][{y}, {x}]"])
    return f"""
def kernel(table, at):
    t = cuda.threadIdx.x
    total = 0.0
    for k in range({dice.choice(["3", "min(at, 9)", "t"])}):
        if {guard}:
            total += {access}
    if total < 0:
        table[5, 8] = total
"""


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("seed", range(25))
def test_no_proof_hides_a_bad_index(numba_kernel, seed):
    source = random_kernel(random.Random(seed))
    on_device = {"cuda": cuda, "np": np, "__name__": __name__}
    exec(source, on_device)
    run = numba_kernel(on_device["kernel"])
    # Numba widens an unsigned integer at once, where NumPy would let it wrap.
    on_host = {}
    exec(source.replace("np.uint32", "").replace("cuda.threadIdx.x", "thread"), on_host)
    for threads in (1, 2, 4, 8):
        for at in (-7, -1, 0, 1, 2, 5, 8, 9):
            faults = set()
            for on_host["thread"] in range(threads):
                if isinstance(found := numpys_outcome(on_host["kernel"], at), str):
                    faults.add(found)
            found = outcome_of(run, threads)(at)
            assert isinstance(found, str) == bool(faults), (source, threads, at, found, faults)


def shared_tile(table, at):
    tile = cuda.shared.array((4, 32), np.float32)
    tile[0, at] = 1  # tile
    table[0, 0] = tile[1, 0]


def test_a_shared_tile(numba_kernel):
    numba_kernel(shared_tile)(SHAPE, 32)
    error = fault()
    assert str(error).split("\n  ")[:3] == [
        "index 32 is out of bounds for axis 1 with size 32",
        "out-of-bounds shared write of element [0, 32] of shared array 'tile', "
        "which has shape (4, 32)",
        "at {}:{}".format(*place("tile")),
    ]
    assert (error.axis, error.axis_index, error.axis_size) == (1, 32, 32)
    assert (error.array, error.shape, error.index) == ("tile", (4, 32), (0, 32))


WEIGHTS = np.ones((2, 3, 4))


def constant_table(table, at):
    table[0, 0] = WEIGHTS[1, at, 2]


def local_array(table, at):
    mine = cuda.local.array((2, 3), np.float64)
    for k in range(3):
        mine[0, k] = mine[1, k] = k
    table[0, 0] = mine[0, at]


def atomic(table, at):
    cuda.atomic.add(table, (1, at), 1)


@pytest.mark.parametrize("flags", [{}, UNOPTIMISED], ids=["optimised", "unoptimised"])
@pytest.mark.parametrize(
    ("function", "at", "expected"),
    [
        (constant_table, 3, ("WEIGHTS", "constant", "read", (1, 3, 2))),
        (constant_table, -4, ("WEIGHTS", "constant", "read", (1, -4, 2))),
        (local_array, 3, ("mine", "local", "read", (0, 3))),
        (atomic, -10, ("table", "global", "atomic", (1, -10))),
        (walk, 500, ("table", "global", "read", (1, 9))),
        (diagonal, 500, ("table", "global", "read", (5, 9))),
        (gathered, 8, ("table", "global", "read", (1, 9))),
        (part, 5, ("table", "global", "write", None)),
        (every_other, 3, ("table", "global", "read", None)),
    ],
)
def test_the_array_and_its_element(numba_kernel, function, at, expected, flags):
    run = numba_kernel(function, flags)
    run.memory[1] = 1
    run(SHAPE, at)
    error = fault()
    assert (error.array, error.space, error.kind, error.index) == expected
    assert ("a view of argument 'table'" in str(error)) == (error.index is None)


@cuda.jit
def first_of(values, is_wanted):
    return values[0] if is_wanted else 0.0  # first


def column_before_its_guard(table, at):
    values = table[:, at]  # view
    table[0, 0] = first_of(values, at != 9)


def test_the_index_of_a_view_counts_only_if_it_is_used(numba_kernel):
    run = numba_kernel(column_before_its_guard)
    run(SHAPE, 9)
    ptxguard.synchronize()
    run(SHAPE, 10)
    error = fault()
    assert (error.axis, error.lineno) == (1, place("view")[1])
    assert "the access is at {}:{}".format(*place("first")) in str(error)


def flat(table, at):
    table.T.flat[at] = 1


def test_a_flat_index_does_not_start_again(numba_kernel):
    attempt = outcome_of(numba_kernel(flat))
    assert attempt(53) == numpys_outcome(flat, 53)
    assert attempt(54) == "index 54 is out of bounds for axis 0 with size 54"


def by_thread(table, at):
    table[at, cuda.threadIdx.x] = 1


def test_spare_threads_are_stopped_alone(numba_kernel):
    run = numba_kernel(by_thread)
    run.memory[:] = 0
    run(SHAPE, 1, threads=16)
    assert "more threads than the axis has elements" in str(fault())
    assert list(np.flatnonzero(run.memory)) == list(range(9, 18))


def test_without_the_option_only_addresses_are_checked(numba_kernel):
    run = numba_kernel(column, options={"inner_bounds": False})
    run(SHAPE, 9)
    ptxguard.synchronize()
    run(SHAPE, 45)
    error = fault()
    assert (error.axis, error.index) == (None, (6, 0))
