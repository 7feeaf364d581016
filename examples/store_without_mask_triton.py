"""The load has a mask, but the store has none, and the last block is not full."""

import torch
import triton
import triton.language as tl


@triton.jit
def halve(source, target, count, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(target + at, tl.load(source + at, at < count) / 2)  # FAULT


source = torch.ones(1022, device="cuda")
target = torch.empty_like(source)
halve[(4,)](source, target, 1022, BLOCK=256)
print(target.cpu())
