"""Device arrays that a Numba kernel does not take as arguments."""

import collections
import types

import numpy as np
import pytest
from device import fault, on_device
from marks import place
from numba import cuda

import ptxguard

WHOLE = np.arange(64.0)
TABLE = on_device(WHOLE[8:18])
PAIR = (on_device(WHOLE[:2]), on_device(WHOLE[:4]))
NAMED = collections.namedtuple("Tables", "gain bias")(*PAIR)
config = types.ModuleType("config")
config.LIMITS = on_device(WHOLE[20:23])


@cuda.jit
def look_up(at):
    return TABLE[at]  # look up


@cuda.jit
def item_of(values, at):
    return values[at]


def as_global(out, at):
    out[0, 0] = look_up(at)


def in_tuple(out, at):
    out[0, 0] = PAIR[1][at]


def in_named_tuple(out, at):
    out[0, 0] = NAMED.gain[at]


def in_module(out, at):
    out[0, 0] = item_of(config.LIMITS, at)


def chosen(out, at):
    out[0, 0] = PAIR[at % 2][at]


@pytest.mark.parametrize(
    "flags", [{}, {"debug": True, "opt": False}], ids=["optimised", "unoptimised"]
)
@pytest.mark.parametrize(
    ("function", "name", "size", "last"),
    [
        (as_global, "TABLE", 10, 17),
        (in_tuple, "PAIR[1]", 4, 3),
        (in_named_tuple, "NAMED.gain", 2, 1),
        (in_module, "LIMITS", 3, 22),
    ],
)
def test_each_has_its_name_and_bounds(numba_kernel, function, name, size, last, flags):
    run = numba_kernel(function, flags)
    run((1, 1), size - 1)
    ptxguard.synchronize()
    assert run.memory[0] == last
    run((1, 1), size)
    error = fault()
    assert (error.space, error.array, error.shape, error.index) == (
        "global",
        name,
        (size,),
        (size,),
    )
    assert f"device array '{name}'" in str(error)


def test_the_fault_is_at_the_access(numba_kernel):
    numba_kernel(as_global)((1, 1), 10)
    error = fault()
    assert (error.filename, error.lineno) == place("look up")


def test_a_choice_between_two_that_start_together(numba_kernel):
    run = numba_kernel(chosen)
    run((1, 1), 3)
    ptxguard.synchronize()
    run((1, 1), 2)
    assert fault().array == "PAIR[0]"


@pytest.mark.parametrize("inner_bounds", [True, False])
@pytest.mark.parametrize("view", [np.s_[8:24:2], np.s_[15:7:-1], np.s_[30:6:-3]], ids=str)
def test_a_view_in_a_closure(numba_kernel, view, inner_bounds):
    whole, expected = np.zeros(32), np.zeros(32)
    target = on_device(whole[view])

    def poke(out, at):
        target[at] = 7

    run = numba_kernel(poke, options={"inner_bounds": inner_bounds})
    for at in (0, 7, 8):
        run((1, 1), at)
    error = fault()
    assert (error.array, error.shape) == ("target", (8,))
    assert error.axis_index == 8 if inner_bounds else error.index == (8,)
    expected[view][[0, 7]] = 7
    assert np.array_equal(whole, expected)


def test_an_empty_one_has_no_element(numba_kernel):
    nothing = on_device(WHOLE[:0])

    def read(out, at):
        out[0, 0] = nothing[at]

    numba_kernel(read)((1, 1), 0)
    assert fault().array == "nothing"


def test_views_may_overlap(numba_kernel):
    whole = np.zeros(4)
    first, second = on_device(whole), on_device(whole[1:])

    def overwrite(out, at):
        first[1] = 1
        second[0] = 2
        out[0, 0] = first[1]

    run = numba_kernel(overwrite)
    run((1, 1), 0)
    ptxguard.synchronize()
    assert run.memory[0] == 2
