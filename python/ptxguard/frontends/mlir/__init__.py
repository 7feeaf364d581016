"""Guards the kernels of numba-cuda-mlir."""

# Its modules import each other in a cycle, which resolves from here.
import numba_cuda_mlir.cuda  # noqa: F401
