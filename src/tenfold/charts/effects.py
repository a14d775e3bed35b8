"""Charts of a regression's terms, and of how well it fits."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tenfold.charts.chart import BLUE, FAINT, INK, MUTED, ORANGE, Axis, Chart, Mark
from tenfold.columns.ticks import date_ticks
from tenfold.results.effects import (
    CurvedRelation,
    EffectTerm,
    ResidualRanges,
    RowDiagnostics,
    bounds_of,
    with_interval,
)
from tenfold.runtime.arrays import Floats
from tenfold.runtime.wording import shorten

_RATIO_STEPS = (1.01, 1.02, 1.05, 1.1, 1.25, 1.5, 2, 5, 10, 100, 1e4, 1e10)
# The powers of a smaller step are not round numbers.
_WHOLE_STEP = 2
_MOST_TICKS = 7
# The characters that fit across a forest plot, which a row's title shares with its numbers.
_LINE_LENGTH = 66
_SHORTEST_TITLE = 20
# How far above its line a row's words stand, in rows.
_ABOVE = 0.4


def _row_title(term: EffectTerm, room: int) -> str:
    """Of long names, keep what tells one row from the next: the level or the step."""
    if term.label:
        return shorten(term.label + (term.per and f", per {term.per}"), room)
    tail = "" if term.level is None else f" = {shorten(term.level, room * 2 // 3)}"
    tail += f", per {term.per}" if term.per else ""
    title = shorten(term.column, max(room - len(tail), 8)) + tail
    compared = f"{title} vs {term.reference}"
    return compared if term.level and term.reference and len(compared) <= room else title


def _ratio_axis(label: str, ratios: Floats) -> Axis:
    low, high = np.log([ratios.min(initial=1), ratios.max(initial=1)])
    fitting = (step for step in _RATIO_STEPS if high - low < _MOST_TICKS * np.log(step))
    step = next(fitting, _RATIO_STEPS[-1])
    powers = np.arange(np.floor(low / np.log(step)), np.ceil(high / np.log(step)) + 1)
    places = (step**powers).tolist()
    if step < _WHOLE_STEP:
        # Keep only the digits that tell a tick from the next: 0.3, 0.4 and 0.7 for powers of 1.5.
        places = [round(tick, -math.floor(math.log10(tick * (step - 1)))) for tick in places]
    ticks = {tick: f"{float(f'{tick:.3g}'):,g}" for tick in places}
    return Axis(label, ticks, is_log=True)


def forest(terms: Sequence[EffectTerm], label: str = "") -> Chart:
    terms = [term for term in terms if term.column is not None and term.low is not None]
    are_ratios = any(term.ratio is not None for term in terms)
    no_effect = float(are_ratios)
    bounds = np.array([bounds_of(term, term.step) for term in terms]).reshape(-1, 3)
    across = Axis(label)
    if are_ratios:
        bounds = bounds.clip(1e-30, 1e30)
        across = _ratio_axis(label, bounds)
    across = replace(across, span=(bounds.min(initial=no_effect), bounds.max(initial=no_effect)))

    rows = np.arange(len(terms), dtype=np.float64)
    ends = (-2 * _ABOVE, len(terms) - 0.5)
    marks = [Mark("dashes", [no_effect] * 2, ends, FAINT)]
    sizes, lows, highs = bounds.T
    is_clear = (lows > no_effect) | (highs < no_effect)
    for own, colour in ((is_clear, BLUE), (~is_clear, FAINT)):
        marks.append(
            Mark("segments", lows[own], rows[own], colour, end_x=highs[own], end_y=rows[own])
        )
        marks.append(Mark("dots", sizes[own], rows[own], colour))

    # Words go above their lines, so that long ones need no room at the side.
    numbers = [" ".join(with_interval(term, term.step)) for term in terms]
    rooms = (max(_LINE_LENGTH - len(text), _SHORTEST_TITLE) for text in numbers)
    titles = list(map(_row_title, terms, rooms))
    left, right = (np.full(len(terms), end) for end in across.limits([]))
    marks.append(Mark("labels", left, rows - _ABOVE, INK, texts=titles, anchor="start"))
    marks.append(Mark("labels", right, rows - _ABOVE, MUTED, texts=numbers, anchor="end"))
    return Chart(across, Axis(ticks={}, is_rows=True), marks)


def _zero_line(fitted: Floats) -> Mark:
    return Mark("dashes", [fitted.min(), fitted.max()], [0, 0], MUTED)


def pearson_residuals(rows: RowDiagnostics) -> Chart:
    marks = [Mark("dots", rows.fitted, rows.residuals), _zero_line(rows.fitted)]
    return Chart(Axis("Fitted"), Axis("Pearson residual"), marks)


def binned_residuals(ranges: ResidualRanges) -> Chart:
    marks = [
        Mark("band", ranges.fitted, low=-ranges.margins, high=ranges.margins),
        Mark("dots", ranges.fitted, ranges.residuals),
        _zero_line(ranges.fitted),
    ]
    return Chart(Axis("Fitted"), Axis("Mean of actual − fitted"), marks)


def influence(rows: RowDiagnostics) -> Chart:
    named = len(rows.names)
    marks = [
        Mark("dots", rows.leverage[named:], rows.cooks_distances[named:]),
        Mark("dots", rows.leverage[:named], rows.cooks_distances[:named], ORANGE),
    ]
    return Chart(Axis("Leverage"), Axis("Cook's distance"), marks)


def curved_relation(curve: CurvedRelation, label: str) -> Chart:
    places = curve.places
    ticks = None
    if curve.is_date:
        places = places / 1e6  # Microseconds to seconds.
        ticks = date_ticks(places.min(), places.max())
    marks = [
        Mark("trace", places, curve.observed, name="data"),
        Mark("dashes", places, curve.line, FAINT, "fitted line"),
    ]
    return Chart(Axis(curve.column, ticks), Axis(label), marks)
