"""A chart as inline SVG, whose text is left to the browser. Its styles are in `style.css`."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from markupsafe import Markup, escape
from numpy.typing import ArrayLike

from tenfold.charts.chart import FAINT, GRID, Axis, Chart, Mark
from tenfold.columns.ticks import round_ticks, tick_labels
from tenfold.runtime.arrays import Floats
from tenfold.runtime.wording import shorten

_FONT, _LINE = 11, 15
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
    """Places the values from `low` to `high` on the pixels from `start` to `end`."""

    low: float
    high: float
    start: float
    end: float

    def __call__(self, values: ArrayLike) -> Floats:
        shares = (np.asarray(values, dtype=float) - self.low) / (self.high - self.low)
        return self.start + shares * (self.end - self.start)


def _limits(axis: Axis, values: Iterable[ArrayLike]) -> tuple[float, float]:
    known = np.concatenate([np.ravel(each) for each in (axis.span or (), *values)])
    known = known[np.isfinite(known)]
    low, high = (known.min(), known.max()) if len(known) else (0.0, 1.0)
    # Values that differ only in their last bits are one value.
    margin = 0.025 * (high - low) if high - low > 1e-12 * abs(high) else abs(high) / 20 or 0.05
    return low - margin, high + margin


def _ticks(axis: Axis, low: float, high: float) -> dict[float, str]:
    if axis.ticks is not None:
        return {at: text for at, text in axis.ticks.items() if low <= at <= high}
    values = round_ticks(low, high)
    texts = [f"{x}%" for x in tick_labels(100 * values)] if axis.is_share else tick_labels(values)
    return dict(zip(values.tolist(), texts, strict=True))


def _text(words: str, x: float, y: float, anchor: str = "middle") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def _path(steps: Iterable[str], colour: str, width: float, more: str = "") -> str:
    return f'<path d="{"".join(steps)}" stroke="{colour}" stroke-width="{width:.2g}"{more}/>'


def _drawn(mark: Mark, across: _Scale, up: _Scale) -> Iterator[str]:
    x, kind, colour = across(mark.x).tolist(), mark.kind, mark.colour
    if kind == "rule":
        yield _path((f"M{at:.1f} {up.start}V{up.end}" for at in x), colour, 1.2)
        return
    if kind == "density":
        heights = (_DENSITY_HEIGHT - 4) * np.divide(mark.y, np.max(mark.y))
        bars = "".join(
            f"M{left:.1f} {up.start + _DENSITY_HEIGHT}v-{height:.1f}H{right - 1:.1f}v{height:.1f}z"
            for left, right, height in zip(x, x[1:], heights, strict=False)
        )
        yield f'<path d="{bars}" fill="{colour}"/>'
        return
    points = [f"{a:.1f} {b:.1f}" for a, b in zip(x, up(mark.y).tolist(), strict=True)]
    dots = [f"M{point}h0" for point in points]
    if kind == "dots":
        size, opacity = (5, 0.7) if len(dots) <= 500 else (3.5, 0.4)
        for layer in range(min(_LAYERS, len(dots))):
            yield _path(dots[layer::_LAYERS], colour, size, f' opacity="{opacity}"')
    elif kind == "estimates":
        ends = zip(x, up(mark.low), up(mark.high), strict=True)
        yield _path((f"M{a:.1f} {b:.1f}V{c:.1f}" for a, b, c in ends), colour, 2, ' opacity=".3"')
        for dot, size in zip(dots, np.ravel(mark.sizes), strict=True):
            yield _path(dot, colour, 5 + 4 * size**0.5)
    elif kind == "dashes":
        yield _path(["M", " ".join(points)], colour, 1.3, ' stroke-dasharray="4"')
    else:
        yield _path(["M", " ".join(points)], colour, 2 if kind == "trace" else 1.6)
        if kind == "trace":
            yield _path(dots, colour, 5)


def _legend(marks: Sequence[Mark], note: str) -> Markup:
    key = Markup('<span><i class="{}" style="color:{}"></i><bdi>{}</bdi></span> ')
    keys = [
        key.format(mark.kind, mark.colour, shorten(mark.name, 28)) for mark in marks if mark.name
    ]
    return Markup('<p class="legend">{}{}</p>').format(Markup().join(keys), note)


def _x_labels(ticks: dict[float, str], across: _Scale, y: float, width: int) -> Iterator[str]:
    """Leave out as many labels as it takes for the others to stand clear."""
    places, texts = across(list(ticks)), list(ticks.values())
    room = _FONT * max(map(width_in_ems, texts), default=0)
    stride = int((room + 6) // np.diff(places).min(initial=np.inf)) + 1
    for place, text in zip(places[::stride], texts[::stride], strict=True):
        yield _text(text, min(place, width - _FONT * width_in_ems(text) / 2), y)


def as_svg(chart: Chart, width: int = 300, height: int = 200) -> Markup:
    """Return the picture, which scales with its page, and its legend."""
    placed = [mark for mark in chart.marks if mark.kind != "density"]
    beneath = _DENSITY_HEIGHT * (len(placed) < len(chart.marks))
    x_limits = _limits(chart.x, (mark.x for mark in chart.marks))
    y_limits = _limits(chart.y, (y for mark in placed for y in (mark.y, mark.low, mark.high)))
    x_ticks, y_ticks = _ticks(chart.x, *x_limits), _ticks(chart.y, *y_limits)
    longest = _FONT * max(map(width_in_ems, y_ticks.values()), default=0)
    left = round(longest) + 8 + (_LINE + 2) * bool(chart.y.label)
    floor = height - 5 - _LINE * (1 + bool(chart.x.label))
    across, up = _Scale(*x_limits, left, width - 6), _Scale(*y_limits, floor - beneath, 6)

    levels = up(list(y_ticks))
    grid = [f"M{left} {y:.1f}H{across.end}" for y in levels]
    grid += [f"M{x:.1f} {up.start}V{up.end}" for x in across(list(x_ticks))]
    y_label = _text(shorten(chart.y.label, height // 7), -(up.start + up.end) / 2, _FONT)
    parts = [
        _path(grid, GRID, 1),
        _path(f"M{left} {floor}H{across.end}", FAINT, 1),
        *(_text(t, left - 5, y + 4, "end") for t, y in zip(y_ticks.values(), levels, strict=True)),
        *_x_labels(x_ticks, across, floor + _LINE, width),
        _text(shorten(chart.x.label, width // 7), (left + across.end) / 2, height - 3),
        f'<g transform="rotate(-90)">{y_label}</g>',
        *(part for mark in chart.marks for part in _drawn(mark, across, up)),
    ]
    picture = Markup(f'<svg viewBox="0 0 {width} {height}" role="img">{"".join(parts)}</svg>')
    return Markup('<div class="chart">{}{}</div>').format(picture, _legend(chart.marks, chart.note))
