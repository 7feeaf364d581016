"""How Numba's language differs from CUDA C++, by the keys of Terms.def."""

TERMS = {
    "assume": "",
    "ballot": "cuda.ballot_sync",
    "barrier": "cuda.syncthreads()",
    "warp-barrier": "cuda.syncwarp()",
    "block-index": "cuda.blockIdx",
    "constant-cure": "you can pass it to the kernel as a device array, from cuda.to_device",
    "device-copy": "cuda.to_device",
    "early-return": "if i >= n: return",
    "grid-sync": "use cuda.cg.this_grid().sync()",
    "line-tables": "enable ptxguard before the kernel is compiled",
    "mapped-memory": "cuda.mapped_array",
    "shared-size": "the last item of kernel[grid, block, stream, bytes]",
    "thread-index": "cuda.threadIdx",
}
