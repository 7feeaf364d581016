"""What numba-cuda and its successor numba-cuda-mlir have in common. It imports neither."""
