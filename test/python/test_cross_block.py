"""Block barriers used as grid barriers, in Numba's kernels for arrays of each layout."""

import inspect
import warnings

import pytest
from numba import cuda
from test_numba_compile import build, without_a_device  # noqa: F401

TILE = 16


@cuda.jit
def product(a, b, c):
    i = cuda.blockIdx.x * TILE + cuda.threadIdx.x
    j = cuda.blockIdx.y * TILE + cuda.threadIdx.y
    if i < c.shape[0] and j < c.shape[1]:
        total = 0.0
        for k in range(a.shape[1]):
            total += a[i, k] * b[k, j]
        c[i, j] = total


@cuda.jit
def product_and_wait(a, b, c):
    product(a, b, c)
    cuda.syncthreads()  # WARN


def powers(a, b):
    for _ in range(10):
        product_and_wait(a, a, b)
        product_and_wait(b, b, a)


def swaps(a, b):
    i, j = cuda.grid(2)
    for _ in range(100):
        if 0 < i < a.shape[0] - 1 and 0 < j < a.shape[1] - 1:
            b[i, j] = a[i - 1, j] + a[i + 1, j] + a[i, j - 1] + a[i, j + 1]
        cuda.syncthreads()  # WARN
        a, b = b, a


def transposes(a, b):
    i = cuda.blockIdx.x * 20 + cuda.threadIdx.x
    j = cuda.blockIdx.y * 12 + cuda.threadIdx.y
    a[i, j] = i
    cuda.syncthreads()  # WARN
    b[i, j] = a.T[i, j]


def sums_a_column(a, b):
    i, j = cuda.blockIdx.x, cuda.threadIdx.x
    a[i][j] = j
    cuda.syncthreads()  # WARN
    for value in a[:, j]:
        b[i, j] += value


def shifts_by_a_slice(a, b):
    i, j = cuda.grid(2)
    below = a[1:, :]
    a[i, j] = i
    cuda.syncthreads()  # WARN
    if i < below.shape[0]:
        b[i, j] = below[i, j]


def counts_from_the_end(a, b):
    i = cuda.blockIdx.x * 96 + cuda.threadIdx.x
    if i < a.size:
        a[i] = i
    cuda.syncthreads()  # WARN
    if i < a.size:
        b[i] = a[-1 - i]


def reverses_by_a_slice(a, b):
    i = cuda.grid(1)
    if i < len(a):
        a[i] = i
    cuda.syncthreads()  # WARN
    if i < len(a):
        b[i] = a[::-1][i]


def four_for_each_thread(a, b):
    first = (cuda.blockIdx.x << 9) + cuda.threadIdx.x
    for i in range(first, first + 512, 128):
        a[i] = i
    cuda.syncthreads()  # WARN
    for i in range(first, first + 512, 128):
        b[i] = a[i + 1]


def strides_over_the_grid(a, b):
    for i in range(cuda.grid(1), a.size, cuda.gridsize(1)):
        a[i] = i
    cuda.syncthreads()  # WARN
    for i in range(cuda.grid(1), a.size - 1, cuda.gridsize(1)):
        b[i] = a[i + 1]


def normalises(a, b):
    i = cuda.blockIdx.x * 256 + cuda.threadIdx.x
    cuda.atomic.add(b, 0, a[i])
    cuda.syncthreads()  # WARN
    a[i] /= b[0]


def smooths_a_volume(a, b):
    i = cuda.blockIdx.x * 8 + cuda.threadIdx.x
    j = cuda.blockIdx.y * 8 + cuda.threadIdx.y
    k = cuda.blockIdx.z * 4 + cuda.threadIdx.z
    inside = i < a.shape[0] and j < a.shape[1] and k < a.shape[2] - 1
    if inside:
        a[i, j, k] = i
    cuda.syncthreads()  # WARN
    if inside:
        b[i, j, k] = a[i, j, k + 1]


def mixes_channels(a, b):
    image, channel, i, j = cuda.blockIdx.y, cuda.blockIdx.x, cuda.threadIdx.y, cuda.threadIdx.x
    a[image, channel, i, j] = i
    cuda.syncthreads()  # WARN
    for other in range(a.shape[1]):
        b[image, channel, i, j] += a[image, other, i, j]


def finds_its_row_by_dividing(a, b):
    i, j = divmod(cuda.blockIdx.x * 256 + cuda.threadIdx.x, a.shape[1])
    if i < a.shape[0]:
        a[i, j] = i
    cuda.syncthreads()  # WARN
    if i < a.shape[0] - 1:
        b[i, j] = a[i + 1, j]


def one_product(a, b):
    product_and_wait(a, a, b)


def turns_its_tile(a, b):
    i, j = cuda.blockIdx.x * TILE, cuda.blockIdx.y * TILE
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    a[i + x, j + y] = x
    cuda.syncthreads()
    b[i + x, j + y] = a[i + y, j + TILE - 1 - x]


def turns_a_slice(a, b):
    i, j = cuda.blockIdx.x * 12, cuda.blockIdx.y * 12
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    tile = a[i : i + 12, j : j + 12]
    tile[x, y] = x
    cuda.syncthreads()
    b[i + x, j + y] = tile[y - 1, -1 - x]


def rotates_its_row(a, b):
    row = a[cuda.blockIdx.x]
    for k in range(cuda.threadIdx.x, len(row), cuda.blockDim.x):
        row[k] = k
    cuda.syncthreads()
    for k in range(cuda.threadIdx.x, len(row), cuda.blockDim.x):
        b[cuda.blockIdx.x, k] = row[k - 1]


def sums_its_column(a, b):
    t, j = cuda.threadIdx.x, cuda.blockIdx.x
    half = a.shape[0] // 2
    while half:
        if t < half:
            a[t, j] += a[t + half, j]
        cuda.syncthreads()
        half //= 2
    b[0, j] = a[0, j]


def reads_a_halo_of_its_input(a, b):
    i, j = cuda.grid(2)
    b[i, j] = a[i, j]
    cuda.syncthreads()
    b[i, j] += a[i - 1, j] + a[i, j + 1]


def reads_another_column(a, b):
    i = cuda.grid(1)
    a[i, 0] = i
    cuda.syncthreads()
    b[i, 0] = a[i + 1, 1]


def has_one_block(a, b):
    i, j = cuda.threadIdx.x, cuda.threadIdx.y
    a[i, j] = i
    cuda.syncthreads()
    b[i, j] = a[j, i]


def folds_its_tile(a, b):
    i = cuda.blockIdx.x * 256 + cuda.threadIdx.x
    a[i] += a[i + 128]
    cuda.syncthreads()
    if cuda.threadIdx.x < 64:
        b[cuda.blockIdx.x * 64 + cuda.threadIdx.x] = a[i] + a[i + 64]


def reads_the_other_colour(a, b):
    i = 2 * cuda.grid(1)
    for _ in range(b.size):
        a[i] += a[i - 1] + a[i + 1]
        cuda.syncthreads()


def waits_for_the_grid(a, b):
    i = cuda.blockIdx.x * 128 + cuda.threadIdx.x
    a[i] = i
    cuda.syncthreads()
    cuda.cg.this_grid().sync()
    b[i] = a[i + 1]


def transposes_each_matrix(a, b):
    n, i, j = cuda.blockIdx.x, cuda.threadIdx.y, cuda.threadIdx.x
    a[n, i, j] = i
    cuda.syncthreads()
    b[n, i, j] = a[n, j, i]


def lines_warned(kernel, rank, layout, **flags):
    array = cuda.types.Array(cuda.types.float64, rank, layout)
    with warnings.catch_warnings(action="ignore"):
        library = build(kernel, (array, array), **flags).library
    assert library.is_guarded
    return [each.line for each in library.verdict.diagnostics if each.name == "cross-block-barrier"]


def marked_line(function):
    lines, first = inspect.getsourcelines(function)
    (found,) = [at for at, line in enumerate(lines, first) if line.endswith("# WARN\n")]
    return found


def cases(*kernels):
    """Each with its rank, and the layouts to try."""
    return [
        pytest.param(kernel, rank, layout, id=f"{kernel.__name__}-{layout}")
        for kernel, rank, layouts in kernels
        for layout in layouts
    ]


@pytest.mark.parametrize(
    ("kernel", "rank", "layout"),
    cases(
        (swaps, 2, "A"),
        (transposes, 2, "F"),
        (sums_a_column, 2, "C"),
        (shifts_by_a_slice, 2, "ACF"),
        (finds_its_row_by_dividing, 2, "C"),
        (counts_from_the_end, 1, "A"),
        (reverses_by_a_slice, 1, "C"),
        (four_for_each_thread, 1, "A"),
        (strides_over_the_grid, 1, "A"),
        (normalises, 1, "A"),
        (smooths_a_volume, 3, "AF"),
        (mixes_channels, 4, "AC"),
    ),
)
def test_a_read_of_another_block_is_warned_of(kernel, rank, layout):
    assert lines_warned(kernel, rank, layout) == [marked_line(kernel)]


@pytest.mark.parametrize(
    ("layout", "flags"),
    [("A", {}), ("C", {}), ("F", {}), ("A", {"debug": True, "opt": False})],
    ids=["A", "C", "F", "debug"],
)
def test_a_barrier_in_a_device_function_is_warned_of(layout, flags):
    assert lines_warned(powers, 2, layout, **flags) == [marked_line(product_and_wait.py_func)]


def test_the_coordinates_that_an_exception_records_change_nothing():
    kernel = finds_its_row_by_dividing
    assert lines_warned(kernel, 2, "A", debug=True, opt=False) == [marked_line(kernel)]


@pytest.mark.parametrize(
    ("kernel", "rank", "layout"),
    cases(
        (one_product, 2, "A"),
        (turns_its_tile, 2, "AC"),
        (turns_a_slice, 2, "A"),
        (rotates_its_row, 2, "CF"),
        (sums_its_column, 2, "A"),
        (reads_a_halo_of_its_input, 2, "A"),
        (reads_another_column, 2, "AF"),
        (has_one_block, 2, "A"),
        (folds_its_tile, 1, "A"),
        (reads_the_other_colour, 1, "A"),
        (waits_for_the_grid, 1, "A"),
        (transposes_each_matrix, 3, "A"),
    ),
)
def test_blocks_that_keep_to_themselves_are_not(kernel, rank, layout):
    assert lines_warned(kernel, rank, layout) == []
