"""Six Triton kernels of different habits, with arguments of exact sizes."""

# Triton reads the annotations of a kernel, and its decorator has no types.
# mypy: allow-untyped-defs, allow-untyped-decorators, allow-incomplete-defs

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
import triton
import triton.language as tl


@triton.jit
def add(out, x, y, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = at < n
    tl.store(out + at, tl.load(x + at, inside) + tl.load(y + at, inside), inside)


@triton.jit
def softmax(out, x, width, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    start = tl.program_id(0) * width
    row = tl.load(x + start + at, at < width, other=-float("inf"))
    powers = tl.exp(row - tl.max(row))
    tl.store(out + start + at, powers / tl.sum(powers), at < width)


@triton.jit
def gather(out, table, picks, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = at < n
    tl.store(out + at, tl.load(table + tl.load(picks + at, inside), inside), inside)


@triton.jit
def histogram(out, picks, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = at < n
    tl.atomic_add(out + tl.load(picks + at, inside), 1, inside, sem="relaxed")


@triton.jit
def product(out, a, b, M, N, K, TILE: tl.constexpr, STEP: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    k = tl.arange(0, STEP)
    left, right = a + rows % M * K + k[None, :], b + k[:, None] * N + columns % N
    total = tl.zeros((TILE, TILE), tl.float32)
    for step in range(tl.cdiv(K, STEP)):
        rest = K - step * STEP
        x = tl.load(left, k[None, :] < rest, other=0.0)
        total = tl.dot(x, tl.load(right, k[:, None] < rest, other=0.0), total)
        left += STEP
        right += STEP * N
    tl.store(out + rows * N + columns, total, (rows < M) & (columns < N))


@triton.jit
def attention(out, q, k, v, n, TILE: tl.constexpr, WIDTH: tl.constexpr):
    head = tl.program_id(1) * n * WIDTH
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    across = tl.arange(0, WIDTH)
    queries = tl.load(q + head + rows * WIDTH + across[None, :], rows < n)
    top = tl.full((TILE,), -float("inf"), tl.float32)
    weight, total = tl.zeros((TILE,), tl.float32), tl.zeros((TILE, WIDTH), tl.float32)
    for first in range(0, n, 64):
        at = first + tl.arange(0, 64)
        keys = tl.load(k + head + at[None, :] * WIDTH + across[:, None], at[None, :] < n, 0.0)
        scores = tl.where(at[None, :] < n, tl.dot(queries, keys), -float("inf"))
        higher = tl.maximum(top, tl.max(scores, 1))
        powers, fade = tl.exp2(scores - higher[:, None]), tl.exp2(top - higher)
        values = tl.load(v + head + at[:, None] * WIDTH + across[None, :], at[:, None] < n, 0.0)
        total = tl.dot(powers.to(tl.float16), values, total * fade[:, None])
        weight, top = weight * fade + tl.sum(powers, 1), higher
    tl.store(out + head + rows * WIDTH + across[None, :], total / weight[:, None], rows < n)


class Case(NamedTuple):
    name: str
    out: Any
    launch: Callable[[], Any]


def _case(kernel: Any, grid: tuple[int, ...], out: Any, *rest: Any, **options: int) -> Case:
    return Case(kernel.__name__, out, lambda: kernel[grid](out, *rest, **options))


def cases() -> list[Case]:
    """Every kernel's first argument is its result."""

    def floats(*shape: int, dtype: Any = torch.float32) -> Any:
        return torch.randn(shape, dtype=dtype, device="cuda")

    def halves(*shape: int) -> Any:
        return floats(*shape, dtype=torch.float16)

    n, bins, side, tokens = 30_000_016, 1 << 18, 4096, 4000
    picks = torch.randint(bins, (n,), dtype=torch.int32, device="cuda")
    counts = torch.zeros(bins, dtype=torch.int32, device="cuda")
    grid, tiled = (triton.cdiv(n, 1024),), {"num_warps": 8, "num_stages": 3}
    matrices = [halves(side, side) for _ in range(3)]
    heads = [halves(32, tokens, 64) for _ in range(4)]
    return [
        _case(add, grid, floats(n), floats(n), floats(n), n, 1024),
        _case(softmax, (8192,), floats(8192, 4000), floats(8192, 4000), 4000, 4096),
        _case(gather, grid, floats(n), floats(bins), picks, n, 1024),
        _case(histogram, grid, counts, picks, n, 1024),
        _case(product, (side // 128, side // 128), *matrices, side, side, side, 128, 64, **tiled),
        _case(attention, (triton.cdiv(tokens, 128), 32), *heads, tokens, 128, 64, **tiled),
    ]
