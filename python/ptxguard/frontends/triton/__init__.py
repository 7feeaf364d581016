"""Guards the kernels of Triton."""
