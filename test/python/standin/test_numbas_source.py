"""A fault inside Numba's own Python is placed at the user's line."""

from pathlib import Path

import pytest
from device import fault
from marks import place
from numba import cuda
from numba.cuda import extending, random

from ptxguard.frontends.numba.language import NUMBA

FLAGS = pytest.mark.parametrize(
    "flags",
    [{}, {"debug": True, "opt": False}, {"lineinfo": True}],
    ids=["plain", "debug", "lineinfo"],
)


def as_numbas(source):
    """A function whose file is in Numba's folder."""
    names = {"__name__": "numba.made_up"}
    exec(compile(source, str(Path(NUMBA.library_paths[0], "made_up.py")), "exec"), names)
    return names["function"]


def draw(out, at):
    states = cuda.shared.array(2, random.xoroshiro128p_type)
    out[0, 0] = random.xoroshiro128p_uniform_float64(states, at)  # draw


@FLAGS
def test_too_few_random_states(numba_kernel, flags):
    numba_kernel(draw, flags)((1, 1), 2)
    error = fault()
    assert (error.filename, error.lineno, error.array) == (*place("draw"), "states")
    assert "inside xoroshiro128p_next at random.py" in str(error)


@FLAGS
@pytest.mark.parametrize("inline", ["never", "always"])
def test_an_overload(numba_kernel, inline, flags):
    def head_of(rows, at):
        pass

    implementation = as_numbas(
        "def function(rows, at):\n    if at > 1:\n        return rows[at, 0]\n    return 0.0"
    )
    extending.overload(head_of, inline=inline)(lambda rows, at: implementation)

    def twice(out, at):
        first = head_of(out, at - 1)
        second = head_of(out, at)  # second
        out[0, 0] = first + second

    numba_kernel(twice, flags)((4, 1), 4)
    error = fault()
    assert (error.filename, error.lineno) == place("second")


def test_a_kernel_of_numbas_own_is_placed_at_its_launch(numba_kernel):
    run = numba_kernel(as_numbas("def function(out, at):\n    out[at, 0] = 1"))
    run((1, 1), 1)  # launch
    error = fault()
    assert (error.filename, error.lineno) == place("launch")
    assert "# launch" in str(error)

    run((1, 1), 1)
    run((1, 1), 1)
    assert fault().filename.endswith("made_up.py"), "either of two calls may have made it"
