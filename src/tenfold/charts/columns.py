"""Charts of single columns, and of how two go together."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from tenfold.charts.chart import (
    BLUE,
    FAINT,
    INK,
    MAX_POINTS,
    MUTED,
    ORANGE,
    Axis,
    Chart,
    Mark,
    colour,
    named_rows,
    sample_note,
)
from tenfold.columns.ticks import round_ticks, tick_labels
from tenfold.results.summaries import Box, NumberSummary
from tenfold.runtime.arrays import Floats
from tenfold.runtime.streams import draw_rows

_PALE = "#b9d1ec"
_SHADES = ("#a3c9ea", "#5f9bd3", BLUE, "#12294a")
# A matrix of more columns has no room for its values.
_MOST_VALUED = 12


def _boxes(boxes: Sequence[Box], rows: Floats, thickness: float) -> list[Mark]:
    low, left, median, right, high = np.array([box.stats for box in boxes]).T
    bottom = rows - thickness / 2
    top = rows + thickness / 2
    outliers = [value for box in boxes for value in box.shown]
    return [
        Mark("segments", low, rows, MUTED, end_x=high, end_y=rows),
        Mark("bars", left, bottom, _PALE, end_x=right, end_y=top),
        Mark("segments", median, bottom, INK, end_x=median, end_y=top),
        Mark("dots", outliers, np.repeat(rows, [len(box.shown) for box in boxes]), ORANGE),
    ]


def distribution(summary: NumberSummary) -> Chart:
    """A histogram over a box plot. A column with few values gets a bar for each."""
    places = np.array(list(summary.values))
    if len(places) > 1 and np.diff(places).min() > summary.range / 40:
        counts = list(summary.values.values())
        half = 0.35 * np.diff(places).min()
    else:
        breaks = np.array(summary.histogram.breaks)
        counts = summary.histogram.counts
        places = breaks[:-1] / 2 + breaks[1:] / 2
        half = 0.48 * (breaks[1] - breaks[0])
    bars = Mark("bars", places - half, np.zeros(len(counts)), end_x=places + half, end_y=counts)
    tallest = max(counts)
    box = _boxes([summary.boxplot], np.array([-0.13 * tallest]), 0.11 * tallest)
    ticks = [tick for tick in round_ticks(0, tallest, 4).tolist() if tick % 1 == 0]
    rows = Axis(ticks=dict(zip(ticks, tick_labels(ticks), strict=True)))
    return Chart(Axis(), rows, [bars, *box])


def box_plots(boxes: Mapping[str, Box], name: str) -> Chart:
    marks = _boxes(list(boxes.values()), np.arange(len(boxes), dtype=float), 0.55)
    return Chart(Axis(name), named_rows(list(boxes)), marks)


def _shade(correlation: float) -> str:
    """Mix white with blue for a positive correlation, and with orange for a negative one."""
    ink = np.array(list(bytes.fromhex((BLUE if correlation > 0 else ORANGE)[1:])))
    return "#" + bytes(np.round(255 + abs(correlation) * (ink - 255)).astype(np.uint8)).hex()


def correlation_matrix(correlations: Floats, names: Sequence[str]) -> Chart:
    """The columns are numbered, as their names are in the rows."""
    marks = []
    for (y, x), value in np.ndenumerate(correlations):
        if not np.isfinite(value):
            continue
        shade = _shade(min(max(value, -1), 1))
        marks.append(
            Mark("bars", [x - 0.48], [y - 0.48], shade, end_x=[x + 0.48], end_y=[y + 0.48])
        )
        if x != y and len(names) <= _MOST_VALUED:
            text = f"{round(value, 2) + 0:.2f}".replace("-", "−")
            marks.append(Mark("labels", [x], [y], "#ffffff" if value > 0.6 else INK, texts=[text]))
    numbers = Axis(ticks={place: str(place + 1) for place in range(len(names))})
    return Chart(numbers, named_rows([f"{n} ({i})" for i, n in enumerate(names, 1)]), marks)


def _quarters(values: Floats) -> tuple[Floats, list[str]]:
    """Cut numbers into quarters, and name each by its range."""
    cuts = np.unique(np.nanquantile(values, [0.25, 0.5, 0.75]))
    spelled = [f"{cut:,.0f}" if abs(cut) >= 1000 else f"{cut:.4g}" for cut in cuts]
    names = [*(f"up to {cut}" for cut in spelled), f"over {spelled[-1]}"]
    return np.where(np.isnan(values), np.nan, cuts.searchsorted(values)), names


def scatter(
    x: ArrayLike,
    y: ArrayLike,
    names: Sequence[str],
    colour_by: ArrayLike | None = None,
    groups: Sequence[str] = (),
    n_rows: int | None = None,
) -> Chart:
    """One column against another, as `tenfold.plots.scatter` describes it."""
    rows = draw_rows(np.size(x), MAX_POINTS)
    across = np.asarray(x, dtype=float)[rows]
    up = np.asarray(y, dtype=float)[rows]
    codes = np.full(len(rows), np.nan) if colour_by is None else np.asarray(colour_by, float)[rows]
    is_plain = np.isnan(codes)
    marks = [Mark("dots", across[is_plain], up[is_plain], BLUE if is_plain.all() else FAINT)]
    colours: Sequence[str] = [colour(position) for position in range(len(groups))]
    if not (groups or is_plain.all()):
        codes, groups = _quarters(codes)
        colours = _SHADES
    for code in np.unique(codes[~is_plain]).astype(int).tolist():
        is_own = codes == code
        marks.append(Mark("dots", across[is_own], up[is_own], colours[code], groups[code]))
    note = sample_note(len(rows), n_rows or np.size(x))
    return Chart(Axis(names[0]), Axis(names[1]), marks, note)
