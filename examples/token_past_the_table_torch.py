"""One token lies past the table, and Inductor's own assertions are off, as they are in servers."""

import torch
import torch._inductor.config

torch._inductor.config.assert_indirect_indexing = False


@torch.compile
def embed(table, tokens):
    rows = table[tokens]  # FAULT
    return rows.relu() * 2


table = torch.ones((50, 24), device="cuda")
print(embed(table, torch.tensor([0, 7, 50], device="cuda")).sum())
