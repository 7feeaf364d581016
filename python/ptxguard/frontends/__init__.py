"""One adapter for each library whose kernels ptxguard guards. None is a public interface."""
