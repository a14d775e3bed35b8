"""Pictures of clusters and components."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike
from scipy.optimize import isotonic_regression

from tenfold.charts.chart import BLUE, FAINT, INK, MUTED, ORANGE
from tenfold.plots.distributions import scatter
from tenfold.plots.style import axes, label, legend
from tenfold.results.clustering import CountTrial
from tenfold.results.reduction import RowMap, ScoreCurve
from tenfold.runtime.arrays import Floats, Ints

_ABOVE = {"loc": "lower left", "bbox_to_anchor": (0, 1), "ncols": 3, "borderaxespad": 0.1}


def _curve(ax: Axes, counts: ArrayLike, values: ArrayLike, chosen: int | None) -> None:
    """Draw values along whole numbers, and ring the chosen one."""
    across, up = np.asarray(counts), np.asarray(values)
    ax.plot(across, up, color=BLUE, marker="o" if len(across) <= 30 else "", markersize=4)
    ring = across == chosen
    ax.plot(across[ring], up[ring], "o", clip_on=False, ms=11, mfc="none", mec=ORANGE, mew=2)
    _whole_ticks(ax, len(across))


def _whole_ticks(ax: Axes, count: int) -> None:
    bins = 13 if count <= 12 else 6
    ax.xaxis.set_major_locator(MaxNLocator(bins, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))


def _percentages(ax: Axes, top: float | None = None) -> None:
    ax.set_ylim(0, top)
    ax.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")


def elbow(
    trials: Sequence[CountTrial], chosen: int | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw the share of the spread that is left inside the clusters, for each number of them."""
    ax = axes(ax, "Clusters", "Spread left")
    _curve(ax, [1, *(t.k for t in trials)], [1, *(t.spread_left for t in trials)], chosen)
    _percentages(ax, 1.05)
    return ax


def silhouette(
    trials: Sequence[CountTrial], chosen: int | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw the mean silhouette for each number of clusters, beside what chance reaches."""
    ax = axes(ax, "Clusters", "Silhouette")
    counts = [trial.k for trial in trials]
    (chance,) = ax.plot(counts, [t.by_chance for t in trials], ".--", color=FAINT)
    _curve(ax, counts, [trial.silhouette for trial in trials], chosen)
    ax.set_ylim(bottom=min(0, ax.get_ylim()[0]))
    legend(ax, [ax.lines[-2], chance], ["your data", "without clusters"], **_ABOVE)
    return ax


def row_map(rows: RowMap, *, ax: Axes | None = None) -> Axes:
    """Draw the rows along two components, coloured by cluster or target."""
    across, up = rows.points.T
    if not rows.axes[1]:
        # There is one dimension only, so the rows are spread out at random to be seen.
        up = np.random.default_rng(0).uniform(-1, 1, len(up))
    ax = scatter(
        across,
        up,
        rows.axes,
        colour_by=rows.colour_by,
        groups=rows.groups,
        n_rows=rows.n_rows,
        ax=ax,
    )
    if not rows.axes[1]:
        ax.set(ylim=(-3, 3), yticks=[])
    return ax


def _apart(heights: Floats, gap: float) -> Floats:
    """Move labels up or down as little as keeps them `gap` apart."""
    ranks = heights.argsort(kind="stable").argsort()
    return (
        isotonic_regression(np.sort(heights) - gap * np.arange(len(ranks))).x[ranks] + gap * ranks
    )


def _longest_arrows(arrows: Floats, limit: int) -> Ints:
    """Choose the longest arrows; of too many, only the longest in each direction."""
    lengths = np.hypot(*arrows.T)
    order = np.argsort(-lengths, kind="stable")
    if len(order) <= limit:
        return order
    order = order[lengths[order] >= lengths.max() / 4]
    sectors = np.degrees(np.arctan2(*arrows[order].T)) // 12
    return order[np.sort(np.unique(sectors, return_index=True)[1])[:limit]]


def biplot(
    rows: RowMap,
    loadings: ArrayLike,
    names: Sequence[str],
    *,
    limit: int = 10,
    ax: Axes | None = None,
) -> Axes:
    """Draw the map of rows, with an arrow for each of the features that load most on its axes."""
    ax = row_map(rows, ax=ax)
    for dots in ax.lines:
        dots.set_alpha(0.4)
    arrows = np.asarray(loadings, dtype=float)[:2].T
    shown = _longest_arrows(arrows, limit)
    reach = np.quantile(np.abs(rows.points), 0.995, axis=0)
    reach = np.where(reach > 0, reach, 1.0)
    tips = arrows[shown] * 0.85 / np.abs(arrows[shown] / reach).max()
    room = np.sign(tips) * np.ptp(rows.points, axis=0) * (0.25, 0.04)
    ax.update_datalim(tips + room)
    ax.autoscale_view()
    spans = np.ptp([ax.get_xlim(), ax.get_ylim()], axis=1)
    halo = {"boxstyle": "round,pad=0.12", "facecolor": "white", "alpha": 0.8, "linewidth": 0}
    style = {"arrowstyle": "-|>", "color": INK, "linewidth": 0.9, "shrinkA": 0, "shrinkB": 0}
    for side, align in ((1, "left"), (-1, "right")):
        own = (tips[:, 0] >= 0) == (side > 0)
        heights = _apart(tips[own, 1], 0.05 * spans[1])
        for (x, y), height, place in zip(tips[own], heights, shown[own], strict=True):
            ax.annotate("", (x, y), (0, 0), arrowprops=style)
            start = x + side * 0.025 * spans[0]
            ax.plot([x, start], [y, height], color=MUTED, linewidth=0.5)
            text = label(names[place], 24)
            ax.text(start, height, text, ha=align, va="center", color=INK, size=8.5, bbox=halo)
    return ax


def scree(shares: ArrayLike, kept: int | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw each principal component's share of the variance, those kept in blue."""
    heights = np.asarray(shares, dtype=float)[:40]
    ax = axes(ax, "Component", "Share of variance")
    numbers = np.arange(1, len(heights) + 1)
    ax.bar(numbers, heights, 0.75, color=np.where(numbers <= (kept or len(heights)), BLUE, FAINT))
    ax.set_xlim(0.4, len(heights) + 0.6)
    ax.grid(False, axis="x")
    _whole_ticks(ax, len(heights))
    _percentages(ax)
    return ax


def cumulative_variance(
    shares: ArrayLike, kept: int | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw the share of the variance that the first principal components hold together."""
    totals = np.cumsum(shares)
    ax = axes(ax, "Components", "Variance kept")
    _curve(ax, np.arange(1, len(totals) + 1), totals, kept)
    _percentages(ax, 1.05)
    return ax


def component_scores(curve: ScoreCurve, *, ax: Axes | None = None) -> Axes:
    """Draw the cross-validated score against the number of components, with its standard error."""
    ax = axes(ax, "Components", "R²" if curve.metric == "r2" else "Accuracy")
    scores, errors = np.array(curve.scores), np.array(curve.std_errors)
    ax.fill_between(curve.counts, scores - errors, scores + errors, color=BLUE, alpha=0.15, lw=0)
    guess = ax.axhline(curve.baseline, color=FAINT, linestyle="--")
    _curve(ax, curve.counts, scores, curve.enough)
    _whole_ticks(ax, curve.counts[-1])
    legend(ax, [ax.lines[-2], guess], ["linear model", "guessing"], **_ABOVE)
    return ax
