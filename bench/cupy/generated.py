"""Times CuPy's generated kernels, stock and guarded, and prints a table."""

import statistics
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

import cupy
from cupyx import jit

import ptxguard

MODES: tuple[Callable[[], object], ...] = (ptxguard.disable, ptxguard.enable)
ROW = 256
TURNS, LAUNCHES = 15, 20

Kernel = Callable[[Any, Any], Any]


def elementwise(name: str) -> Kernel:
    kernel: Kernel = cupy.ElementwiseKernel("T x, T y", "T z", "z = 2 * x + y", name)
    return kernel


def reduction(name: str) -> Kernel:
    kernel = cupy.ReductionKernel("T x, T y", "T sum", "x * y", "a + b", "sum = a", "0", name)
    return lambda x, y: kernel(x, y, axis=1)


def rawkernel(name: str) -> Kernel:
    def axpy(x: Any, y: Any, z: Any) -> None:
        i, j = jit.blockIdx.x, jit.threadIdx.x
        z[i, j] = 2 * x[i, j] + y[i, j]

    kernel = jit.rawkernel()(axpy)

    def launch(x: Any, y: Any) -> Any:
        kernel[len(x), ROW](x, y, z := cupy.empty_like(x))
        return z

    return launch


def microseconds(kernels: list[Kernel], rows: int) -> list[float]:
    """The median of a launch in each mode."""
    x = (cupy.arange(rows * ROW) % 7).astype(cupy.float32).reshape(rows, ROW)
    samples: list[list[float]] = [[], []]
    results = {}
    for _ in range(TURNS):
        for mode, switch in enumerate(MODES):
            switch()
            cupy.cuda.Device().synchronize()
            start = time.perf_counter()
            for _ in range(LAUNCHES):
                results[mode] = kernels[mode](x, x)
            cupy.cuda.Device().synchronize()
            samples[mode].append((time.perf_counter() - start) / LAUNCHES * 1e6)
    if (results[0] != results[1]).any():
        sys.exit("a guarded kernel gives another result")
    return list(map(statistics.median, samples))


def main() -> None:
    warnings.simplefilter("ignore", FutureWarning)
    warnings.simplefilter("error", ptxguard.UnguardedWarning)
    print("| Kernel | 2^26 elements: stock (µs) | Guarded | 256 elements: stock (µs) | Guarded |")
    print("|---|--:|--:|--:|--:|")
    for make in (elementwise, reduction, rawkernel):
        kernels = [make("stock"), make("guarded")]
        times = [*microseconds(kernels, 2**26 // ROW), *microseconds(kernels, 1)]
        print("|", " | ".join([make.__name__, *(f"{each:.0f}" for each in times)]), "|")


if __name__ == "__main__":
    main()
