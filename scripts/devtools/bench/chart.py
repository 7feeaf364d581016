"""Draws each tool's slowdown as a dot on a logarithmic axis, in SVG."""

import math
from html import escape

from devtools.bench.report import MEAN, Results, ratio

_COLOURS = ("#0072b2", "#d55e00", "#009e73")
_WIDTH, _LEFT, _RIGHT, _TOP, _ROW = 820, 150, 50, 72, 24


def svg(results: Results) -> str:
    # Plain nvcc checks nothing, and its dots would hide ptxguard's.
    slowdowns = {tool: ratios for tool, ratios in results.slowdowns().items() if tool != "nvcc"}
    rows = {name: _TOP + _ROW * (n + 0.5) for n, name in enumerate([*results.accesses, MEAN])}
    bottom = _TOP + _ROW * len(rows)
    values = [value for tool in slowdowns.values() for value in tool.values()]
    low, high = min(0.8, *values), max(2, *values)

    def x_of(value: float) -> float:
        return _LEFT + (_WIDTH - _LEFT - _RIGHT) * math.log(value / low, high / low)

    title = f"Run time as a multiple of the unchecked kernel's, on {results.device}"
    shapes = [_text(16, 22, title, 'font-size="15" font-weight="bold"')]
    for tick in (step * 10**power for power in range(5) for step in (1, 2, 5)):
        if tick <= high:
            x, colour = x_of(tick), "#777" if tick == 1 else "#e4e4e4"
            shapes.append(f'<path d="M{x:.1f} {_TOP}V{bottom}" stroke="{colour}"/>')
            shapes.append(_text(x, bottom + 14, str(tick), 'text-anchor="middle"'))
    for name, y in rows.items():
        weight = "bold" if name == MEAN else "normal"
        shapes.append(_text(_LEFT - 16, y, name, f'text-anchor="end" font-weight="{weight}"'))
    for n, ((tool, ratios), colour) in enumerate(zip(slowdowns.items(), _COLOURS, strict=False)):
        shapes.append(_dot(_LEFT + 180 * n, 50, tool, colour))
        shapes += [_dot(x_of(v), rows[name], ratio(v), colour) for name, v in ratios.items()]
    body = "\n".join(shapes)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{bottom + 32}"'
        ' font-family="sans-serif" font-size="12">\n'
        f'<rect width="100%" height="100%" fill="white"/>\n{body}\n</svg>\n'
    )


def _text(x: float, y: float, text: str, attributes: str) -> str:
    return f'<text x="{x:.1f}" y="{y + 4:.1f}" {attributes}>{escape(text)}</text>'


def _dot(x: float, y: float, label: str, colour: str) -> str:
    fill = f'fill="{colour}"'
    return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="4.5" {fill}/>{_text(x + 8, y, label, fill)}'
