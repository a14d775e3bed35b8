"""A chart as inline SVG, whose text is left to the browser. Its styles are in `style.css`."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from markupsafe import Markup, escape
from numpy.typing import ArrayLike

from tenfold.charts.chart import FAINT, GRID, Axis, Chart, Mark, MarkKind
from tenfold.runtime.arrays import Floats
from tenfold.runtime.wording import printable, shorten

# The width and height at which a chart in one of two columns has text as large as the page's.
HALF_PAGE = (400, 260)
_FONT = 11
_LINE = 15
_DENSITY_HEIGHT = 20
# One path is painted once however its dots overlap, so a crowd takes several to look dense.
_LAYERS = 8


def width_in_ems(text: str) -> float:
    """Estimate generously: the reader's fonts are unknown."""
    return sum(
        1.0 if unicodedata.east_asian_width(letter) in "WF" else 0.7 if letter.isupper() else 0.56
        for letter in text
    )


@dataclass(frozen=True)
class _Scale:
    """Places an axis's values from `low` to `high` on the pixels from `start` to `end`."""

    axis: Axis
    low: float
    high: float
    start: float
    end: float

    def __call__(self, values: ArrayLike) -> Floats:
        spaced = np.log if self.axis.is_log else np.asarray
        low, high = spaced([self.low, self.high])
        shares = (spaced(np.asarray(values, dtype=float)) - low) / (high - low)
        if self.axis.is_rows:
            shares = 1 - shares
        return self.start + shares * (self.end - self.start)


def _text(words: str, x: float, y: float, anchor: str = "middle") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(printable(words))}</text>'


def _points(x: Floats, y: Floats) -> list[str]:
    is_known = np.isfinite(x + y)
    return list(map("{:.1f} {:.1f}".format, x[is_known].tolist(), y[is_known].tolist()))


def _path(steps: Iterable[str], colour: str, width: float, more: str = "") -> str:
    return f'<path d="{"".join(steps)}" stroke="{colour}" stroke-width="{width:.2g}"{more}/>'


def _lines(mark: Mark, across: _Scale, up: _Scale) -> Iterator[str]:
    points = _points(across(mark.x), up(mark.y))
    if mark.kind == "dashes":
        yield _path(["M", " ".join(points)], mark.colour, 1.3, ' stroke-dasharray="4"')
    else:
        yield _path(["M", " ".join(points)], mark.colour, 2 if mark.kind == "trace" else 1.6)
    if mark.kind == "trace":
        yield _path((f"M{point}h0" for point in points), mark.colour, 5)


def _dots(mark: Mark, across: _Scale, up: _Scale) -> Iterator[str]:
    dots = [f"M{point}h0" for point in _points(across(mark.x), up(mark.y))]
    size, opacity = (5, 0.7) if len(dots) <= 500 else (3.5, 0.4)
    for layer in range(min(_LAYERS, len(dots))):
        yield _path(dots[layer::_LAYERS], mark.colour, size, f' opacity="{opacity}"')


def _estimates(mark: Mark, across: _Scale, up: _Scale) -> Iterator[str]:
    x = across(mark.x)
    bars = map("M{:.1f} {:.1f}V{:.1f}".format, x, up(mark.low), up(mark.high))
    yield _path(bars, mark.colour, 2, ' opacity=".3"')
    for point, size in zip(_points(x, up(mark.y)), np.ravel(mark.sizes), strict=True):
        yield _path(f"M{point}h0", mark.colour, 5 + 4 * size**0.5)


def _rules(mark: Mark, across: _Scale, up: _Scale) -> Iterator[str]:
    yield _path((f"M{x:.1f} {up.start}V{up.end}" for x in across(mark.x)), mark.colour, 1.2)


def _rectangles(x: Floats, y: Floats, end_x: Floats, end_y: Floats, colour: str) -> str:
    outlines = map("M{0:.1f} {1:.1f}V{3:.1f}H{2:.1f}V{1:.1f}z".format, x, y, end_x, end_y)
    return f'<path d="{"".join(outlines)}" fill="{colour}"/>'


def _density(mark: Mark, across: _Scale, up: _Scale) -> Iterator[str]:
    edges = across(mark.x)
    heights = (_DENSITY_HEIGHT - 4) * np.divide(mark.y, np.max(mark.y))
    floor = np.full(len(heights), up.start + _DENSITY_HEIGHT)
    yield _rectangles(edges[:-1], floor, edges[1:] - 1, floor - heights, mark.colour)


def _bars(mark: Mark, across: _Scale, up: _Scale) -> Iterator[str]:
    yield _rectangles(across(mark.x), up(mark.y), across(mark.end_x), up(mark.end_y), mark.colour)


def _band(mark: Mark, across: _Scale, up: _Scale) -> Iterator[str]:
    x = across(mark.x)
    outline = [*_points(x, up(mark.low)), *_points(x, up(mark.high))[::-1]]
    yield f'<path d="M{" ".join(outline)}z" fill="{mark.colour}" opacity=".15"/>'


def _rings(mark: Mark, across: _Scale, up: _Scale) -> Iterator[str]:
    for x, y in zip(across(mark.x), up(mark.y), strict=True):
        yield f'<circle cx="{x:.1f}" cy="{y:.1f}" r="6" stroke="{mark.colour}" stroke-width="2"/>'


def _segments(mark: Mark, across: _Scale, up: _Scale) -> Iterator[str]:
    starts = across(mark.x) + 1j * up(mark.y)
    ends = across(mark.end_x) + 1j * up(mark.end_y)
    if mark.kind == "arrows":
        # Each head is two short strokes, turned to either side of the shaft.
        back = 6 * np.exp(1j * np.angle(starts - ends))
        starts = np.r_[starts, ends + back * np.exp(0.4j), ends + back * np.exp(-0.4j)]
        ends = np.tile(ends, 3)
    strokes = map("M{} {}".format, _points(starts.real, starts.imag), _points(ends.real, ends.imag))
    yield _path(strokes, mark.colour, 1.3)


def _labels(mark: Mark, across: _Scale, up: _Scale) -> Iterator[str]:
    texts = map(partial(_text, anchor=mark.anchor), mark.texts, across(mark.x), up(mark.y) + 4)
    yield f'<g class="labels" style="color:{mark.colour}">{"".join(texts)}</g>'


_PAINTERS: dict[MarkKind, Callable[[Mark, _Scale, _Scale], Iterator[str]]] = {
    "line": _lines,
    "trace": _lines,
    "dashes": _lines,
    "dots": _dots,
    "estimates": _estimates,
    "rule": _rules,
    "density": _density,
    "band": _band,
    "rings": _rings,
    "bars": _bars,
    "segments": _segments,
    "arrows": _segments,
    "labels": _labels,
}


def _legend(marks: Sequence[Mark], note: str) -> Markup:
    key = Markup('<span><i class="{}" style="color:{}"></i><bdi>{}</bdi></span> ')
    keys = [
        key.format(mark.kind, mark.colour, shorten(mark.name, 28)) for mark in marks if mark.name
    ]
    return Markup('<p class="legend">{}{}</p>').format(Markup().join(keys), note)


def _x_labels(ticks: dict[float, str], across: _Scale, y: float, width: int) -> Iterator[str]:
    """Leave out as many labels as it takes for the others to stand clear."""
    places = across(list(ticks))
    texts = list(ticks.values())
    room = _FONT * max(map(width_in_ems, texts), default=0)
    stride = int((room + 6) // np.diff(places).min(initial=np.inf)) + 1
    for place, text in zip(places[::stride], texts[::stride], strict=True):
        yield _text(text, min(place, width - _FONT * width_in_ems(text) / 2), y)


def as_svg(chart: Chart, width: int = 300, height: int = 200) -> Markup:
    """Return the picture, which scales with its page, and its legend."""
    beneath = _DENSITY_HEIGHT * any(mark.kind == "density" for mark in chart.marks)
    x_limits, y_limits = chart.limits()
    x_ticks = chart.x.ticks_within(*x_limits)
    y_ticks = chart.y.ticks_within(*y_limits)
    longest = _FONT * max(map(width_in_ems, y_ticks.values()), default=0)
    left = round(longest) + 8 + (_LINE + 2) * bool(chart.y.label)
    floor = height - 5 - _LINE * (1 + bool(chart.x.label))
    across = _Scale(chart.x, *x_limits, left, width - 6)
    up = _Scale(chart.y, *y_limits, floor - beneath, 6)

    levels = up(list(y_ticks))
    grid = [f"M{left} {y:.1f}H{across.end}" for y in levels if not chart.y.is_rows]
    grid += [f"M{x:.1f} {up.start}V{up.end}" for x in across(list(x_ticks))]
    y_label = _text(shorten(chart.y.label, height // 7), -(up.start + up.end) / 2, _FONT)
    parts = [
        _path(grid, GRID, 1),
        _path(f"M{left} {floor}H{across.end}", FAINT, 1),
        *(_text(t, left - 5, y + 4, "end") for t, y in zip(y_ticks.values(), levels, strict=True)),
        *_x_labels(x_ticks, across, floor + _LINE, width),
        _text(shorten(chart.x.label, width // 7), (left + across.end) / 2, height - 3),
        f'<g transform="rotate(-90)">{y_label}</g>',
        *(part for mark in chart.marks for part in _PAINTERS[mark.kind](mark, across, up)),
    ]
    picture = Markup(f'<svg viewBox="0 0 {width} {height}" role="img">{"".join(parts)}</svg>')
    return Markup('<div class="chart">{}{}</div>').format(picture, _legend(chart.marks, chart.note))
