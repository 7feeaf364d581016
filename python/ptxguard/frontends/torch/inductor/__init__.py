"""Carries the checks of Triton's kernels through torch.compile."""
