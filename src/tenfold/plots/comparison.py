"""Pictures of the search: how the families compare, and what settings and more rows change."""

import math
from collections.abc import Sequence

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from tenfold.metrics.table import metric_named
from tenfold.plots.style import BLUE, FAINT, ORANGE, axes, axes_of_rows, legend
from tenfold.results.study import Curve, Entry


def _title(metric: str) -> str:
    title = metric_named(metric).title
    return title[:1].upper() + title[1:]


def leaderboard(
    entries: pl.DataFrame | Sequence[Entry], *, metric: str = "score", ax: Axes | None = None
) -> Axes:
    """Draw a study's leaderboard with standard errors. Grey scores are clearly behind the first."""
    if isinstance(entries, pl.DataFrame):
        entries = [Entry(**row) for row in entries.iter_rows(named=True)]
    scored = [(entry, entry.cv_score) for entry in entries if entry.cv_score is not None]
    names = [entry.title for entry, _ in scored]
    ax = axes_of_rows(ax, names, f"{_title(metric)} in cross-validation")
    for row, (entry, score) in enumerate(scored):
        ink = BLUE if entry.tied or row == 0 else FAINT
        ax.errorbar(score, row, xerr=entry.cv_std_error, fmt="o", color=ink, linewidth=1.8)
    return ax


def _two_scores(ax: Axes, x: ArrayLike, curve: Curve, chosen: float | None) -> Axes:
    marker = "o" if len(curve.values) <= 15 else ""
    (train,) = ax.plot(x, curve.train, color=ORANGE, linewidth=1.3, linestyle="--")
    (valid,) = ax.plot(
        x, curve.validation, color=BLUE, linewidth=1.8, marker=marker, markersize=3.5
    )
    handles: dict[str, Line2D] = {"training": train, "validation": valid}
    if chosen is not None:
        handles["chosen"] = ax.axvline(chosen, color=FAINT, linewidth=1.2, zorder=1)
    above = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0, "borderpad": 0.2}
    legend(ax, list(handles.values()), list(handles), ncols=3, frameon=False, **above)
    return ax


def _setting(value: float) -> str:
    if math.isinf(value):
        return "no limit"
    return f"{value:,.0f}" if 10 <= abs(value) < 1e6 else f"{value:.2g}"


def setting_curve(curve: Curve, *, metric: str = "score", ax: Axes | None = None) -> Axes:
    """Draw training and validation score at each value tried, spaced evenly as grids are meant."""
    ax = axes(ax, curve.parameter, _title(metric))
    places = np.arange(len(curve.values))
    chosen = curve.values.index(curve.chosen) if curve.chosen in curve.values else None
    stride = max(1, -(-len(places) // 6))
    ticks = places[(chosen or 0) % stride :: stride]
    ax.set_xticks(ticks, [_setting(curve.values[tick]) for tick in ticks])
    return _two_scores(ax, places, curve, chosen)


def learning_curve(curve: Curve, *, metric: str = "score", ax: Axes | None = None) -> Axes:
    """Draw training and validation score against the number of training rows."""
    return _two_scores(axes(ax, "Training rows", _title(metric)), curve.values, curve, None)
