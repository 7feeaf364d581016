"""How Numba differs from CUDA C++, for the wording of messages."""

from pathlib import Path

import numba
import numba_cuda

from ptxguard._language import Language

NUMBA = Language(
    terms={
        "ballot": "cuda.ballot_sync",
        "block-index": "cuda.blockIdx",
        "device-copy": "cuda.to_device",
        "early-return": "if i >= n: return",
        "grid-sync": "use cuda.cg.this_grid().sync()",
        "line-tables": "enable ptxguard before the kernel is compiled",
        "mapped-memory": "cuda.mapped_array",
        "shared-size": "the last item of kernel[grid, block, stream, bytes]",
        "thread-index": "cuda.threadIdx",
    },
    library_paths=[str(Path(each.__file__).parent) for each in (numba, numba_cuda)],
)
