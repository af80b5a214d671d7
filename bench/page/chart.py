"""The chart: for each family and mode, the range of speed-ups and their geometric mean, on a logarithmic axis."""

import math
from collections.abc import Iterator
from itertools import cycle

from bench.page.figures import Figure, Figures, mean_speedup
from bench.page.markdown import number

_WIDTH, _LEFT, _RIGHT, _TOP = 760, 110, 690, 76
_LINE, _GAP = 12, 12
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#555555")
_TEXT, _GRID = "#222222", "#dddddd"


def draw(figures: Figures) -> str:
    families = {family: by_mode for family, by_mode in figures.headline().items() if by_mode}
    overall = families.get("all", {})
    colours = dict(zip(overall, cycle(_COLOURS)))
    speedups = [1.0, 10.0, *(figure.speedup for found in overall.values() for figure in found)]
    low, high = math.floor(math.log10(min(speedups))), math.ceil(math.log10(max(speedups)))
    band = len(colours) * _LINE + _GAP
    bottom = _TOP + len(families) * band

    def x(speedup: float) -> float:
        return round(_LEFT + (math.log10(speedup) - low) / (high - low) * (_RIGHT - _LEFT), 1)

    def spread(found: list[Figure], y: float, colour: str) -> Iterator[str]:
        mean, each = mean_speedup(found), [figure.speedup for figure in found]
        yield _line(x(min(each)), y, x(max(each)), y, colour)
        yield _dot(x(mean), y, colour)
        yield _text(_WIDTH - 16, y + 4, number(mean), "end", colour)

    shapes = [
        f'<rect width="{_WIDTH}" height="{bottom + 30}" fill="white"/>',
        _text(16, 24, "Speed-up over the fastest CPU peer: the geometric mean, and the least to the greatest"),
        _text(_WIDTH - 16, _TOP - 6, "mean", "end"),
    ]
    for place, (mode, colour) in enumerate(colours.items()):
        shapes += [_dot(20 + place * 148, 46, colour), _text(30 + place * 148, 50, mode)]
    for power in range(low, high + 1):
        at = x(10**power)
        shapes += [
            _line(at, _TOP, at, bottom, _GRID if power else _TEXT),
            _text(at, bottom + 18, f"{10**power:g}", "middle"),
        ]
    for place, (family, by_mode) in enumerate(families.items()):
        top = _TOP + place * band
        shapes += [_line(16, top, _WIDTH - 16, top, _GRID), _text(16, top + band / 2 + 4, family)]
        for line, (mode, colour) in enumerate(colours.items()):
            if mode in by_mode:
                shapes += spread(by_mode[mode], top + _GAP / 2 + (line + 0.5) * _LINE, colour)
    size = f'width="{_WIDTH}" height="{bottom + 30}" font-family="sans-serif" font-size="12"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *shapes, "</svg>\n"])


def _line(x1: float, y1: float, x2: float, y2: float, colour: str) -> str:
    return f'<line x1="{x1}" y1="{y1}" x2="{x2}" y2="{y2}" stroke="{colour}"/>'


def _dot(x: float, y: float, colour: str) -> str:
    return f'<circle cx="{x}" cy="{y}" r="4" fill="{colour}"/>'


def _text(x: float, y: float, text: str, anchor: str = "start", colour: str = _TEXT) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{colour}">{text}</text>'
