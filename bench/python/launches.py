"""Times the host's share of a launch in each front end that is installed, stock and guarded.

Usage: python bench/python/launches.py [NAME...]
"""

import contextlib
import importlib.util
import multiprocessing
import os
import statistics
import sys
import time
import warnings
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

import numpy

import ptxguard

TURNS, LAUNCHES, KERNELS, THREADS = 41, 96, 4, 128
# The kernel and the number of elements of each launch in a loop.
LOOPS = {
    "One launch": [(0, 1024)],
    "Two sizes": [(0, 1024), (0, 2048)],
    "Two sizes, one grid": [(0, 1024), (0, 1008)],
    "Four kernels": [(number, 1024) for number in range(KERNELS)],
}
SOURCE = "".join(
    f"""
    extern "C" __global__ void add{number}(const float *x, const float *y, float *z, int n) {{
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < n)
        z[i] = x[i] + y[i];
    }}"""
    for number in range(KERNELS)
)


class FrontEnd(NamedTuple):
    upload: Callable[[Any], Any]
    download: Callable[[Any], Any]  # It waits for the device.
    launch: Callable[[int, int, Any, Any, Any, int], Any]  # The kernel, the blocks, x, y, z and n.


def _numba(cuda: Any) -> FrontEnd:
    def add(x: Any, y: Any, z: Any, n: int) -> None:
        i = cuda.grid(1)
        if i < n:
            z[i] = x[i] + y[i]

    kernels = [cuda.jit(add) for _ in range(KERNELS)]
    return FrontEnd(
        cuda.to_device,
        lambda array: array.copy_to_host(),
        lambda at, blocks, *values: kernels[at][blocks, THREADS](*values),
    )


def numba_cuda() -> FrontEnd:
    # numba-cuda 0.30 needs this with NumPy 2.5.
    vars(numpy).setdefault("row_stack", numpy.vstack)
    return _numba(importlib.import_module("numba.cuda"))


def numba_cuda_mlir() -> FrontEnd:
    return _numba(importlib.import_module("numba_cuda_mlir.cuda"))


def cupy_raw() -> FrontEnd:
    import cupy

    kernels = [cupy.RawKernel(SOURCE, f"add{number}") for number in range(KERNELS)]

    def launch(at: int, blocks: int, x: Any, y: Any, z: Any, n: int) -> None:
        kernels[at]((blocks,), (THREADS,), (x, y, z, numpy.int32(n)))

    return FrontEnd(cupy.asarray, cupy.asnumpy, launch)


def cupy_elementwise() -> FrontEnd:
    import cupy

    kernels = [
        cupy.ElementwiseKernel("T x, T y", "T z", "z = x + y", f"add{number}")
        for number in range(KERNELS)
    ]
    return FrontEnd(cupy.asarray, cupy.asnumpy, lambda at, _, x, y, z, n: kernels[at](x, y, z))


def _pycuda(launch: Callable[..., Any]) -> FrontEnd:
    from pycuda import gpuarray

    return FrontEnd(gpuarray.to_gpu, lambda array: array.get(), launch)


def pycuda_source() -> FrontEnd:
    importlib.import_module("pycuda.autoinit")
    module = importlib.import_module("pycuda.compiler").SourceModule(SOURCE)
    kernels = [module.get_function(f"add{number}") for number in range(KERNELS)]

    def launch(at: int, blocks: int, x: Any, y: Any, z: Any, n: int) -> None:
        kernels[at](x, y, z, numpy.int32(n), grid=(blocks, 1), block=(THREADS, 1, 1))

    return _pycuda(launch)


def pycuda_elementwise() -> FrontEnd:
    importlib.import_module("pycuda.autoinit")
    make = importlib.import_module("pycuda.elementwise").ElementwiseKernel
    kernels = [make("float *x, float *y, float *z", "z[i] = x[i] + y[i]") for _ in range(KERNELS)]
    return _pycuda(lambda at, _, x, y, z, n: kernels[at](x, y, z))


def triton_jit() -> FrontEnd:
    global tl
    torch, triton, tl = map(importlib.import_module, ("torch", "triton", "triton.language"))

    def add(x, y, z, n):  # type: ignore[no-untyped-def]
        i = tl.program_id(0) * 128 + tl.arange(0, 128)
        tl.store(z + i, tl.load(x + i, i < n) + tl.load(y + i, i < n), i < n)

    kernels = [triton.jit(add) for _ in range(KERNELS)]
    return FrontEnd(
        lambda values: torch.from_numpy(values).cuda(),
        lambda tensor: tensor.cpu().numpy(),
        lambda at, blocks, *values: kernels[at][(blocks,)](*values),
    )


tl: Any = None  # Triton looks for its language among a kernel's globals.

# With the package that each needs.
FRONT_ENDS = {
    "numba-cuda": ("numba_cuda", numba_cuda),
    "numba-cuda-mlir": ("numba_cuda_mlir", numba_cuda_mlir),
    "cupy-raw": ("cupy", cupy_raw),
    "cupy-elementwise": ("cupy", cupy_elementwise),
    "pycuda-source": ("pycuda", pycuda_source),
    "pycuda-elementwise": ("pycuda", pycuda_elementwise),
    "triton": ("triton", triton_jit),
}


def serve(name: str, is_guarded: bool, pipe: Connection) -> None:
    """Times each loop that it is asked for. A stock process has none of ptxguard's hooks."""
    warnings.simplefilter("ignore")
    warnings.simplefilter("error", ptxguard.UnguardedWarning)
    if is_guarded:
        ptxguard.enable()
    upload, download, launch = FRONT_ENDS[name][1]()
    calls: dict[str, list[tuple[Any, ...]]] = {title: [] for title in LOOPS}
    for title, loop in LOOPS.items():
        for kernel, n in loop:
            x, y, z = (upload(numpy.full(n, value, "f")) for value in (1, 2, 0))
            calls[title].append((kernel, -(-n // THREADS), x, y, z, n))
            launch(*calls[title][-1])
            if (download(z) != 3).any():
                sys.exit(f"{name} gives a wrong result")
    # Cores differ in speed, and the two processes never run at once.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    pipe.send(None)
    while title := pipe.recv():
        turn = calls[title] * (LAUNCHES // len(calls[title]))
        start = time.perf_counter()
        for call in turn:
            launch(*call)
        seconds = time.perf_counter() - start
        download(z)
        pipe.send(seconds / len(turn) * 1e6)


def start(name: str, is_guarded: bool) -> Connection:
    ours, theirs = multiprocessing.Pipe()
    spawn = multiprocessing.get_context("spawn")
    spawn.Process(target=serve, args=(name, is_guarded, theirs), daemon=True).start()
    theirs.close()
    return ours


def measure(title: str, pair: list[Connection]) -> tuple[float, float]:
    """The median of stock's time, and that of what the guarded launch adds."""
    stock, added = [], []
    for _ in range(TURNS):
        times = []
        for pipe in pair:
            pipe.send(title)
            times.append(pipe.recv())
        stock.append(times[0])
        added.append(times[1] - times[0])
    return statistics.median(stock), statistics.median(added)


def is_ready(pipe: Connection) -> bool:
    with contextlib.suppress(EOFError):
        return pipe.recv() is None
    return False


def main() -> None:
    installed = [name for name, (needs, _) in FRONT_ENDS.items() if importlib.util.find_spec(needs)]
    if unknown := set(sys.argv[1:]) - set(installed):
        sys.exit(f"no front end {min(unknown)}; those installed are: {', '.join(installed)}")
    pairs = {name: [start(name, False), start(name, True)] for name in sys.argv[1:] or installed}
    failed = [name for name, pair in pairs.items() if sum(map(is_ready, pair)) < len(pair)]
    print("| Front end | Stock, µs | Added: " + " | ".join(LOOPS) + " |")
    print("|---|--:|" + "--:|" * len(LOOPS))
    for name, pair in pairs.items():
        if name not in failed:
            figures = [measure(title, pair) for title in LOOPS]
            added = " | ".join(f"{each:.1f}" for _, each in figures)
            print(f"| {name} | {figures[0][0]:.1f} | {added} |", flush=True)
    # A process that is ending would take time from those that are being measured.
    for name in pairs.keys() - failed:
        for pipe in pairs[name]:
            pipe.send(None)
    if failed:
        sys.exit(f"these did not start: {', '.join(failed)}")


if __name__ == "__main__":
    main()
