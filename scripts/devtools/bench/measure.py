"""Times a bundle of benchmarks. bench/driver/main.cu describes the requests sent here."""

import re
import shutil
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from devtools.errors import ScriptError
from devtools.process import Command, execute

Times = dict[str, float]
"""Median microseconds for each request."""

_RESULT = re.compile(r"^result (\S+) (\S+)$", re.MULTILINE)
_FIGURE = re.compile(r"^figure (\S+) (.+)$", re.MULTILINE)
_SANITIZER_REPETITIONS = 3


class _Server:
    """A build of the benchmarks that stays alive between requests."""

    def __init__(self, program: Path) -> None:
        self._name = program.name
        self.process = subprocess.Popen(
            [program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def ask(self, request: str) -> float:
        assert self.process.stdin and self.process.stdout
        print(request, file=self.process.stdin, flush=True)
        for line in self.process.stdout:
            if result := _RESULT.match(line):
                return float(result[2])
            print(line, end="")
        raise ScriptError(f"the {self._name} build failed at {request}")


def time_in_turns(
    folder: Path, builds: Sequence[str], requests: Sequence[str], rounds: int
) -> dict[str, Times]:
    """Times the builds in turns, so that drifting clocks hit all alike."""
    servers = {build: _Server(folder / build) for build in builds}
    times: dict[str, Times] = {build: {} for build in servers}
    with ExitStack() as running:
        for server in servers.values():
            running.enter_context(server.process)
        # The first request prepares inputs on the host, which all can do at once.
        with ThreadPoolExecutor(len(servers)) as pool:
            list(pool.map(lambda server: list(map(server.ask, requests)), servers.values()))
        for request in requests:
            samples = [
                {b: server.ask(request) for b, server in servers.items()} for _ in range(rounds)
            ]
            for build in servers:
                times[build][request] = median(sample[build] for sample in samples)
    return times


def time_under_sanitizer(program: Path, kernels: Sequence[str], timeout: float) -> Times:
    """Returns the times of as many kernels as compute-sanitizer finishes in time."""
    tool = shutil.which("compute-sanitizer") or shutil.which(
        "/usr/local/cuda/bin/compute-sanitizer"
    )
    if not tool:
        raise ScriptError("compute-sanitizer is not installed")
    if not program.exists():
        raise ScriptError(f"{program.name} was not built")
    command: Command = [tool, "--tool=memcheck", "--error-exitcode=1", program]
    answers: dict[str, list[float]] = {}
    # Its launches slow with every live allocation, so one kernel's must not burden the next.
    for kernel in kernels:
        answers |= _ask_once(command, [f"{kernel}:once"] * _SANITIZER_REPETITIONS, timeout)
    return {request.removesuffix(":once"): median(times) for request, times in answers.items()}


def figures(output: str) -> dict[str, float]:
    """What a program printed through bench/driver/figures.h, by title."""
    return {title: float(value) for value, title in _FIGURE.findall(output)}


def bookkeeping_bytes(folder: Path) -> int:
    """The driver counts memory for the whole device, so each build runs there alone."""
    stock, guarded = (
        _ask_once([folder / build], ["memory"], None)["memory"][0] for build in ("stock", "guarded")
    )
    return round(guarded - stock)


def _ask_once(
    command: Command, requests: Sequence[str], timeout: float | None
) -> dict[str, list[float]]:
    outcome = execute([*command, *requests], timeout=timeout)
    answers: dict[str, list[float]] = {}
    for request, value in _RESULT.findall(outcome.output):
        answers.setdefault(request, []).append(float(value))
    if outcome.status or not answers:
        complaints = _RESULT.sub("", outcome.output).strip()[:2000]
        raise ScriptError(f"{Path(command[0]).name} {outcome.ending}\n{complaints}")
    return answers
