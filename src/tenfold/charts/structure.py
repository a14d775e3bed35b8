"""Charts of clusters and components."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from tenfold.charts.chart import FAINT, INK, MUTED, ORANGE, Axis, Chart, Mark
from tenfold.charts.columns import scatter
from tenfold.columns.ticks import round_ticks
from tenfold.results.clustering import CountTrial
from tenfold.results.reduction import RowMap, ScoreCurve
from tenfold.runtime.arrays import Floats, Ints
from tenfold.runtime.wording import shorten

_MOST_BARS = 40
_MOST_DOTS = 30


def _counts(label: str, first: int, last: int) -> Axis:
    """Return an axis of whole numbers."""
    ticks = range(first, last + 1) if last - first < 12 else round_ticks(first, last).tolist()
    return Axis(label, {tick: f"{tick:,.0f}" for tick in ticks})


def _curve(counts: ArrayLike, values: ArrayLike, chosen: int | None, name: str = "") -> list[Mark]:
    """Return values along whole numbers, with a ring around the chosen one."""
    across = np.asarray(counts)
    up = np.asarray(values)
    line = Mark("trace" if len(across) <= _MOST_DOTS else "line", across, up, name=name)
    return [line, Mark("rings", across[across == chosen], up[across == chosen], ORANGE)]


def elbow(trials: Sequence[CountTrial], chosen: int | None) -> Chart:
    counts = [1, *(trial.k for trial in trials)]
    marks = _curve(counts, [1, *(trial.spread_left for trial in trials)], chosen)
    left = Axis("Spread left", span=(0, 1), is_share=True)
    return Chart(_counts("Clusters", 1, counts[-1]), left, marks)


def silhouette(trials: Sequence[CountTrial], chosen: int | None) -> Chart:
    counts = [trial.k for trial in trials]
    chance = Mark("dashes", counts, [own.by_chance for own in trials], FAINT, "without clusters")
    found = _curve(counts, [trial.silhouette for trial in trials], chosen, "your data")
    clusters = _counts("Clusters", counts[0], counts[-1])
    return Chart(clusters, Axis("Silhouette", span=(0, 0)), [*found, chance])


def row_map(rows: RowMap) -> Chart:
    across, up = rows.points.T
    if rows.axes[1]:
        return scatter(across, up, rows.axes, rows.colour_by, rows.groups, rows.n_rows)
    # There is one dimension only, so the rows are spread out at random to be seen.
    up = np.random.default_rng(0).uniform(-1, 1, len(up))
    chart = scatter(across, up, rows.axes, rows.colour_by, rows.groups, rows.n_rows)
    return replace(chart, y=Axis(ticks={}, span=(-3, 3)))


def _apart(heights: Floats, gap: float) -> Floats:
    """Move labels up or down as little as keeps them `gap` apart."""
    from scipy.optimize import isotonic_regression  # Slow to import.

    ranks = heights.argsort(kind="stable").argsort()
    closed_up = isotonic_regression(np.sort(heights) - gap * np.arange(len(ranks))).x
    return closed_up[ranks] + gap * ranks


def _longest_arrows(arrows: Floats, limit: int) -> Ints:
    """Choose the longest arrows; of too many, only the longest in each direction."""
    lengths = np.hypot(*arrows.T)
    order = np.argsort(-lengths, kind="stable")
    if len(order) <= limit:
        return order
    order = order[lengths[order] >= lengths.max() / 4]
    sectors = np.degrees(np.arctan2(*arrows[order].T)) // 12
    return order[np.sort(np.unique(sectors, return_index=True)[1])[:limit]]


def biplot(rows: RowMap, loadings: ArrayLike, names: Sequence[str], limit: int = 10) -> Chart:
    chart = row_map(rows)
    arrows = np.asarray(loadings, dtype=float)[:2].T
    shown = _longest_arrows(arrows, limit)
    reach = np.quantile(np.abs(rows.points), 0.995, axis=0)
    reach = np.where(reach > 0, reach, 1.0)
    x, y = (arrows[shown] * 0.85 / np.abs(arrows[shown] / reach).max()).T
    width, height = np.ptp(np.r_[rows.points, np.c_[x, y]], axis=0)
    marks = [*chart.marks, Mark("arrows", 0 * x, 0 * y, INK, end_x=x, end_y=y)]
    sides: dict[Literal["start", "end"], int] = {"start": 1, "end": -1}
    for anchor, side in sides.items():
        is_own = (x >= 0) == (side > 0)
        starts = x[is_own] + side * 0.03 * width
        heights = _apart(y[is_own], 0.06 * height)
        texts = [shorten(names[place], 24) for place in shown[is_own]]
        marks.append(Mark("segments", x[is_own], y[is_own], MUTED, end_x=starts, end_y=heights))
        marks.append(Mark("labels", starts, heights, INK, texts=texts, anchor=anchor))
    # The labels need room beyond the arrows.
    span = (x.min() - 0.4 * width * (x.min() < 0), x.max() + 0.4 * width * (x.max() >= 0))
    return replace(chart, x=replace(chart.x, span=span), marks=marks)


def scree(shares: ArrayLike, kept: int | None) -> Chart:
    heights = np.asarray(shares, dtype=float)[:_MOST_BARS]
    numbers = np.arange(1, len(heights) + 1)
    is_kept = numbers <= (kept or len(heights))

    def bars(x: Ints, y: Floats) -> Mark:
        return Mark("bars", x - 0.375, 0 * y, end_x=x + 0.375, end_y=y)

    others = replace(bars(numbers[~is_kept], heights[~is_kept]), colour=FAINT)
    marks = [bars(numbers[is_kept], heights[is_kept]), others]
    components = _counts("Component", 1, len(heights))
    return Chart(components, Axis("Share of variance", is_share=True), marks)


def cumulative_variance(shares: ArrayLike, kept: int | None) -> Chart:
    totals = np.cumsum(shares)
    marks = _curve(np.arange(1, len(totals) + 1), totals, kept)
    variance = Axis("Variance kept", span=(0, 1), is_share=True)
    return Chart(_counts("Components", 1, len(totals)), variance, marks)


def component_scores(curve: ScoreCurve) -> Chart:
    scores = np.array(curve.scores)
    errors = np.array(curve.std_errors)
    ends = [curve.counts[0], curve.counts[-1]]
    marks = [
        Mark("band", curve.counts, low=scores - errors, high=scores + errors),
        *_curve(curve.counts, scores, curve.enough, "linear model"),
        Mark("dashes", ends, [curve.baseline] * 2, FAINT, "guessing"),
    ]
    return Chart(
        _counts("Components", *ends), Axis("R²" if curve.metric == "r2" else "Accuracy"), marks
    )
