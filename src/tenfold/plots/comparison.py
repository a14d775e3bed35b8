"""Pictures of the search: how the families compare, and what settings and more rows change."""

from collections.abc import Sequence

import polars as pl
from matplotlib.axes import Axes

from tenfold.charts import scores
from tenfold.charts.chart import BLUE, FAINT
from tenfold.metrics.table import metric_named
from tenfold.plots.style import axes_of_rows, draw
from tenfold.results.study import Curve, Entry
from tenfold.runtime.wording import capital


def leaderboard(
    entries: pl.DataFrame | Sequence[Entry], *, metric: str = "score", ax: Axes | None = None
) -> Axes:
    """Draw a study's leaderboard with standard errors. Grey scores are clearly behind the first."""
    if isinstance(entries, pl.DataFrame):
        entries = [Entry(**row) for row in entries.iter_rows(named=True)]
    scored = [(entry, entry.cv_score) for entry in entries if entry.cv_score is not None]
    names = [entry.title for entry, _ in scored]
    ax = axes_of_rows(ax, names, f"{capital(metric_named(metric).title)} in cross-validation")
    for row, (entry, score) in enumerate(scored):
        ink = BLUE if entry.tied or row == 0 else FAINT
        ax.errorbar(score, row, xerr=entry.cv_std_error, fmt="o", color=ink, linewidth=1.8)
    return ax


def setting_curve(curve: Curve, *, metric: str = "score", ax: Axes | None = None) -> Axes:
    """Draw training and validation score at each value tried, spaced evenly as grids are meant."""
    return draw(scores.setting_curve(curve, metric), ax)


def learning_curve(curve: Curve, *, metric: str = "score", ax: Axes | None = None) -> Axes:
    """Draw training and validation score against the number of training rows."""
    return draw(scores.learning_curve(curve, metric), ax)
