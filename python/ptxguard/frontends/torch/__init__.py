"""Guards the extensions and the compiled kernels of PyTorch, and raises faults at its waits."""
