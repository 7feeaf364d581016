from pathlib import Path

import pytest
from marks import line_in

EXAMPLES = Path(__file__).parents[3] / "examples"
STOCK = (
    "import numpy, runpy, sys; vars(numpy).setdefault('row_stack', numpy.vstack); "
    "runpy.run_path(sys.argv[1])"
)


def example(name):
    for front_end in ("cupy", "triton", "pycuda"):
        if name.endswith(front_end):
            pytest.importorskip(front_end)
    return EXAMPLES / f"{name}.py"


@pytest.mark.parametrize(
    ("name", "report"),
    [
        ("thin_tile", "of shared array 'tile', which has shape (1, 32)"),
        ("past_the_row", "index 32 is out of bounds for axis 1 with size 32"),
        ("no_dynamic_shared", "of dynamic shared memory 'staged', which has shape (0,)"),
        (
            "row_past_the_end",
            "read of element [12, 0] of argument 'table', which has shape (10, 3)",
        ),
        ("pooled_overrun_cupy", "of argument 'out', which has shape (1000,)"),
        ("neighbour_elementwise_cupy", "of argument 'heights', which has shape (1000,)"),
        ("store_without_mask_triton", "element [1022] of argument 'target'"),
        ("swapped_axes_jit_cupy", "index 4 is out of bounds for axis 1 with size 4"),
    ],
)
def test_faults(python, name, report):
    done = python("-m", "ptxguard", script := example(name))
    print(done.stderr)
    assert (done.returncode, done.stdout) == (1, "")
    assert report in done.stderr
    assert f"at {script}:{line_in(script, 'FAULT')}\n" in done.stderr


@pytest.mark.parametrize(
    ("name", "tag"),
    [
        ("chained_products", "cross-block-barrier"),
        ("leave_then_wait", "exit-before-barrier"),
        ("never_filled", "unset-read"),
    ],
)
def test_warns(python, name, tag):
    done = python("-m", "ptxguard", script := example(name))
    assert done.returncode == 0, done.stderr
    assert f"{script}:{line_in(script, 'WARN')}: KernelWarning" in done.stderr
    assert f"[ptxguard-{tag}]" in done.stderr


MOVES = [
    ("captured_table", "moved constant 'gain'", "nvJitLinkError"),
    ("heavy_frame", "moved 'history'", None),
    ("wide_tiles_cupy", "to dynamic shared memory", "too much shared data"),
    ("heavy_frame_pycuda", "moved 'forward'", "out of memory"),
]


@pytest.mark.parametrize(("name", "warning"), [each[:2] for each in MOVES])
def test_runs(python, name, warning):
    done = python("-m", "ptxguard", example(name))
    print(done.stderr)
    assert (done.returncode, done.stdout) == (0, "PASS\n")
    assert warning in done.stderr


@pytest.mark.parametrize(("name", "error"), [each[::2] for each in MOVES if each[2]])
def test_fails_without_ptxguard(python, name, error):
    done = python("-c", STOCK, example(name))
    print(done.stderr)
    assert done.returncode == 1
    assert error in done.stderr
