"""Guarded kernels run on the executor behind the stand-in driver, and fault as on a GPU."""

import functools

import numpy as np
import pytest
from device import fault, launch, storing_kernel
from marks import place
from numba import cuda

import ptxguard
from ptxguard._sources import Source


@cuda.jit
def fetch(rows, at):
    return rows[at, 0]  # fetch


def pick(table, at):
    table[0, 0] = fetch(table, at)  # pick


def test_an_argument(numba_kernel):
    numba_kernel(pick)((10, 3), 12)  # launch
    error = fault()
    assert isinstance(error, IndexError)
    assert (error.array, error.shape, error.index) == ("table", (10, 3), (12, 0))
    assert (error.filename, error.lineno, error.function) == (*place("fetch"), "pick")
    assert str(error).split("\n  ") == [
        "index 12 is out of bounds for axis 0 with size 10",
        "out-of-bounds global read of element [12, 0] of argument 'table', which has shape (10, 3)",
        "at {}:{}".format(*place("fetch")),
        "  return rows[at, 0]  # fetch",
        "fetch was called at {}:{}".format(*place("pick")),
        "in pick, block (0, 0, 0) of (1, 1, 1), thread (0, 0, 0) of (1, 1, 1)",
        "launched at {}:{}".format(*place("launch")),
    ]


def test_each_call_of_a_function_is_a_site_of_its_own(numba_kernel):
    run = numba_kernel(pick)
    for first, second, wanted in [(0, 0, None), (12, 0, "first"), (0, 12, "second")]:
        try:
            run((10, 3), first)  # first
            ptxguard.synchronize()
            run((10, 3), second)  # second
            ptxguard.synchronize()
        except ptxguard.OutOfBoundsError as error:
            assert error.launched_at == (place(wanted),)
        else:
            assert wanted is None


def test_sites_stay_right_when_code_comes_and_goes(numba_kernel):
    run = numba_kernel(pick)
    # Each round has 500 new code objects of a front end, and one of the user's.
    for number in range(10):
        launch = functools.partial(run, (1, 1), 1)
        for _ in range(500):
            launch = eval("lambda: inner()", {"__name__": "numba", "inner": launch})
        exec(compile("launch()", f"{number}.py", "exec"), {"__name__": "user", "launch": launch})
        assert fault().launched_at == ((f"{number}.py", 1),)


def test_between_two_shapes_it_gives_bytes(numba_kernel):
    run = numba_kernel(pick, options={"inner_bounds": False})
    run((10, 3), 12)
    run((3, 10), 0)
    error = fault()
    assert (error.array, error.shape, error.index) == ("table", None, None)
    assert "byte 288 of argument 'table', which has 240 bytes" in str(error)


def raise_to_one(table, at):
    cuda.atomic.max(table, (at, 0), 1)


def raise_to_index(table, at):
    cuda.atomic.nanmax(table, (at, 0), at)


@pytest.mark.parametrize("function", [raise_to_one, raise_to_index])
def test_a_maximum_waits_for_no_other_thread(numba_kernel, function):
    numba_kernel(function)((4, 1), 4)
    error = fault()
    assert (error.index, error.context_lost) == ((4, 0), False)


def stage(out, at):
    tile = cuda.shared.array((4, 2), np.float32)
    staged = cuda.shared.array(0, np.float64)
    tile[at, 1] = 1
    staged[at] = 2
    out[0, 0] = tile[3, 1] + staged[0]


@pytest.mark.parametrize(
    ("at", "shared_bytes", "wanted", "text"),
    [
        (4, 80, ("tile", (4, 2), (4, 1)), "element [4, 1] of shared array 'tile'"),
        (3, 16, ("staged", (2,), (3,)), "dynamic shared memory 'staged', which has shape (2,)"),
        (0, 0, ("staged", (0,), (0,)), "the last item of kernel[grid, block, stream, bytes]"),
    ],
)
def test_a_shared_array(numba_kernel, at, shared_bytes, wanted, text):
    numba_kernel(stage)((1, 1), at, shared_bytes=shared_bytes)
    error = fault()
    assert (error.array, error.shape, error.index) == wanted
    assert text in str(error)


def follow(table, at):
    # No launch can prove an index that is read from memory.
    table[0, 0] = table[int(table[0, 0]) + at, 0]


def test_a_loss_of_checks_is_warned_of_once(numba_kernel):
    run = numba_kernel(follow, max_threads=4)
    run.memory[0] = 0
    with pytest.warns(ptxguard.UnguardedWarning) as caught:
        for threads in (4, 8, 8):
            run((1, 1), 0, threads=threads)
    ptxguard.synchronize()
    assert [str(each.message) for each in caught] == [
        "the arguments of 'follow' are not checked: "
        "its checked form cannot start with blocks of (8, 1, 1)"
    ]


def test_a_null_pointer_without_lines():
    launch(storing_kernel(""), [0])
    error = fault()
    assert (error.cause, error.filename, error.index) == ("null-pointer", None, None)
    assert "null-pointer global write of address 0x0, meant for argument 'p'" in str(error)
    assert "help: compile with -gline-tables-only" in str(error)


def test_a_line_of_cxx_leads_back_to_python():
    source = Source(f"""
        void first() {{
          same();
        }}
        void second(int size = {2 + 2}) {{
          other(); // other
          same();
          last();
        }}
    """)
    launch(storing_kernel(source.name), [0])
    error = fault()
    assert (error.filename, error.lineno) == (__file__, place("other")[1] + 1)
    assert "\n    same();\n" in str(error)
