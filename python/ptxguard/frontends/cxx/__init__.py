"""Guards the kernels that CuPy and PyCUDA compile from CUDA C++."""
