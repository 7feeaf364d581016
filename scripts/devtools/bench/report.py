"""The results of a run, and their table."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import geometric_mean

from devtools.bench.measure import Times
from devtools.remarks import COUNTS, Accesses

MEAN = "geometric mean"


@dataclass(frozen=True)
class Results:
    device: str
    accesses: dict[str, Accesses]
    """Has a key for each kernel that was run."""
    times: dict[str, Times]
    """For stock, and for each tool."""
    bookkeeping_bytes: int

    def slowdowns(self) -> dict[str, dict[str, float]]:
        """For each tool, its time over stock's for each kernel, and their mean if it has all."""
        stock = self.times["stock"]
        slowdowns = {
            tool: {
                kernel: times[kernel] / stock[kernel] for kernel in self.accesses if kernel in times
            }
            for tool, times in self.times.items()
            if tool != "stock"
        }
        for ratios in slowdowns.values():
            if len(ratios) == len(self.accesses):
                ratios[MEAN] = geometric_mean(ratios.values())
        return slowdowns


def markdown(results: Results) -> str:
    stock, slowdowns = results.times["stock"], results.slowdowns()
    rows = [["kernel", "stock, µs", *slowdowns, *COUNTS.values()]]
    for kernel in (*results.accesses, MEAN):
        accesses = results.accesses.get(kernel, {})
        rows.append(
            [
                kernel,
                f"{stock[kernel]:.0f}" if kernel in stock else "",
                *(ratio(tool[kernel]) if kernel in tool else "" for tool in slowdowns.values()),
                *(str(accesses.get(count, "")) for count in COUNTS),
            ]
        )
    launch, guarded_launch = stock["launch"], results.times["guarded"]["launch"]
    return (
        f"Time over stock on {results.device}, and the accesses in each kernel's code.\n\n"
        f"{_table(rows)}\n\n"
        f"Host time for a launch: {launch:.2f} µs stock, {guarded_launch:.2f} µs guarded"
        f" ({guarded_launch - launch:+.2f} µs).\n"
        f"Device memory in use, guarded less stock: {results.bookkeeping_bytes / 1024:.0f} KiB"
        " (the driver allocates in steps of 2 MiB).\n"
    )


def comparison(stock: dict[str, float], guarded: dict[str, float]) -> str:
    rows = [["", "stock", "guarded", "ratio"]]
    for title in stock | guarded:
        before, after = stock.get(title), guarded.get(title)
        cells = ["" if value is None else f"{value:.2f}" for value in (before, after)]
        rows.append([title, *cells, ratio(after / before) if before and after else ""])
    return _table(rows) + "\n"


def ratio(value: float) -> str:
    return f"{value:.2f}" if value < 10 else f"{value:.0f}"


def _table(rows: Sequence[Sequence[str]]) -> str:
    first, *rest = widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rule = ["-" * first, *(":".rjust(width, "-") for width in rest)]
    return "\n".join(
        f"| {' | '.join([row[0].ljust(first), *map(str.rjust, row[1:], widths[1:])])} |"
        for row in (rows[0], rule, *rows[1:])
    )
