"""Times the kernels of tiles.py under stock Triton and under ptxguard, and prints a table."""

import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable

import torch
import triton
from tiles import Case, cases

import ptxguard

MODES: tuple[Callable[[], object], ...] = (ptxguard.disable, ptxguard.enable)


def in_turns(turns: int, measure: Callable[[], float]) -> list[float]:
    """The median for each mode."""
    samples: list[list[float]] = [[], []]
    for _ in range(turns):
        for switch, taken in zip(MODES, samples, strict=True):
            switch()
            taken.append(measure())
    return list(map(statistics.median, samples))


def time_case(case: Case) -> tuple[list[float], list[float]]:
    """Microseconds to run, and milliseconds to compile."""
    results, kernels = [], []
    for switch in MODES:
        switch()
        case.out.zero_()
        kernels.append(case.launch())
        results.append(case.out.clone())
    if not torch.equal(*results) or not hasattr(kernels[1].metadata, "ptxguard"):
        sys.exit(f"{case.name} is not guarded, or its result is not stock's")

    def run() -> float:
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        # The device sleeps while the host queues the launches.
        torch.cuda._sleep(2_000_000)
        start.record()
        for _ in range(8):
            case.launch()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) / 8 * 1e3

    def compile_once() -> float:
        tuning = {name: getattr(kernels[0].metadata, name) for name in ("num_warps", "num_stages")}
        start = time.perf_counter()
        triton.compile(kernels[0].src, options=tuning)
        return (time.perf_counter() - start) * 1e3

    return in_turns(15, run), in_turns(3, compile_once)


def main() -> None:
    print(f"{torch.cuda.get_device_name()}, Triton {triton.__version__}\n")
    print("| Kernel | Stock, µs | Guarded | Stock, ms to compile | Guarded |")
    print("|---|--:|--:|--:|--:|")
    ratios = []
    for case in cases():
        (stock, guarded), (stock_ms, guarded_ms) = time_case(case)
        ratios.append((guarded / stock, guarded_ms / stock_ms))
        row = f"{stock:.0f} | {ratios[-1][0]:.2f} | {stock_ms:.0f} | {ratios[-1][1]:.2f}"
        print(f"| {case.name} | {row} |")
    to_run, to_compile = map(statistics.geometric_mean, zip(*ratios, strict=True))
    print(f"| **Geometric mean** | | **{to_run:.2f}** | | **{to_compile:.2f}** |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["TRITON_CACHE_DIR"]:
        triton.knobs.compilation.always_compile = True
        main()
