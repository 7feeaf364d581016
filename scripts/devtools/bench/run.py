"""Runs a bundle of benchmarks, and writes out what it measured."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

from devtools import bundle
from devtools.bench import chart, measure, report
from devtools.driver import Device
from devtools.errors import ScriptError
from devtools.process import execute
from devtools.remarks import Accesses

_SANITIZERS = {"compute-sanitizer": "stock", "nvcc --sanitize": "nvcc-memcheck"}
"""Each tool, and the build that compute-sanitizer runs for it."""

_COMPARISON_TIMEOUT = 90


@dataclass(frozen=True)
class Runner:
    folder: Path
    results: Path
    quick: bool
    """Leaves out nvcc, the sanitizers and the programs that time themselves."""
    rounds: int
    timeout: float
    processes: int
    """How often each build of a program that is compared with stock runs."""

    def run_all(self, wanted: Callable[[str], bool]) -> bool:
        """Returns whether everything could be measured."""
        index, device = bundle.read_index(self.folder), Device().name
        kernels = {name: counts for name, counts in index["kernels"].items() if wanted(name)}
        programs = [] if self.quick else list(filter(wanted, index["programs"]))
        if not kernels and not programs:
            raise ScriptError("no benchmark that was built has such a name")
        self.results.mkdir(parents=True, exist_ok=True)
        succeeded = [self._time_kernels(device, kernels)] if kernels else []
        succeeded += map(self._run_program, programs)
        return all(succeeded)

    def _time_kernels(self, device: str, kernels: dict[str, Accesses]) -> bool:
        builds = ["stock", "guarded"]
        if not self.quick and (self.folder / "nvcc").exists():
            builds.append("nvcc")
        times = measure.time_in_turns(self.folder, builds, [*kernels, "launch"], self.rounds)
        results = report.Results(device, kernels, times, measure.bookkeeping_bytes(self.folder))
        complete = True
        for tool, build in () if self.quick else _SANITIZERS.items():
            try:
                times[tool] = measure.time_under_sanitizer(
                    self.folder / build, list(kernels), self.timeout
                )
            except ScriptError as error:
                print(f"Not measured: {tool}: {error}")
            complete &= len(times.get(tool, {})) == len(kernels)
        table = report.markdown(results)
        print(table, flush=True)
        (self.results / "bench.md").write_text(table)
        (self.results / "bench.svg").write_text(chart.svg(results))
        (self.results / "bench.json").write_text(json.dumps(asdict(results), indent=1))
        return complete

    def _compare_program(self, name: str) -> bool:
        """Takes the least of each figure, since processes differ more than rounds in one do."""
        least: dict[str, dict[str, float]] = {f"{name}-stock": {}, name: {}}
        complete = True
        for _ in range(self.processes):
            for build, figures in least.items():
                outcome = execute([self.folder / build], timeout=_COMPARISON_TIMEOUT)
                for title, value in measure.figures(outcome.output).items():
                    figures[title] = min(value, figures.get(title, value))
                if not outcome.ok:
                    print(f"{build} {outcome.ending}:\n{outcome.output[-2000:]}")
                    complete = False
            if not complete:
                break
        table = report.comparison(*least.values())
        print(f"{name}:\n{table}", flush=True)
        (self.results / f"{name}.md").write_text(table)
        return complete

    def _run_program(self, name: str) -> bool:
        if (self.folder / f"{name}-stock").exists():
            return self._compare_program(name)
        outcome = execute([self.folder / name], timeout=self.timeout)
        print(f"{name} {outcome.ending}:\n{outcome.output}", flush=True)
        (self.results / f"{name}.txt").write_text(outcome.output)
        return outcome.ok
