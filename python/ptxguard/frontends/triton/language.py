"""How Triton's users speak of their kernels."""

from pathlib import Path

import triton

from ptxguard._language import Language

TRITON = Language(
    terms={
        "device-copy": "tensor.cuda()",
        "line-tables": "unset TRITON_DISABLE_LINE_INFO",
        "mapped-memory": "tensor.pin_memory()",
        "widen-index": "`.to(tl.int64)`",
    },
    library_paths=[str(Path(triton.__file__).parent)],
    blocks_per_program=1,
)
