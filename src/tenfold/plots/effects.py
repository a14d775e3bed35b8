"""Pictures of a regression's terms, and of how well it fits."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import NullLocator

from tenfold.charts.chart import BLUE, FAINT, GRID, INK, MUTED, ORANGE
from tenfold.plots.style import axes, label, legend, points
from tenfold.results.effects import (
    CurvedRelation,
    EffectTerm,
    ResidualRanges,
    RowDiagnostics,
    bounds_of,
    with_interval,
)
from tenfold.runtime.wording import shorten

_RATIO_STEPS = (1.01, 1.02, 1.05, 1.1, 1.25, 1.5, 2, 5, 10, 100, 1e4, 1e10)


def _row_title(term: EffectTerm, room: int) -> str:
    """Of long names, keep what tells one row from the next: the level or the step."""
    tail = "" if term.level is None else f" = {shorten(term.level, room * 2 // 3)}"
    tail += f", per {term.per}" if term.per else ""
    title = shorten(term.column, max(room - len(tail), 8)) + tail
    compared = f"{title} vs {term.reference}"
    return compared if term.level and term.reference and len(compared) <= room else title


def forest(terms: Sequence[EffectTerm], xlabel: str = "", *, ax: Axes | None = None) -> Axes:
    """Draw each estimate with its interval: blue if that excludes no effect, and otherwise grey.

    Ratios go on a log scale. A number's effect is that of a round step, which its label gives.
    """
    terms = [term for term in terms if term.column is not None and term.low is not None]
    ax = axes(ax, xlabel, size=(6.0, 1.0 + 0.42 * len(terms)))
    are_ratios = any(term.ratio is not None for term in terms)
    none = float(are_ratios)
    bounds = np.array([bounds_of(term, term.step) for term in terms]).reshape(-1, 3)
    if are_ratios:
        bounds = bounds.clip(1e-30, 1e30)
        ax.set_xscale("log")
        ax.xaxis.set_minor_locator(NullLocator())
        low, high = np.log([bounds.min(initial=1), bounds.max(initial=1)])
        step = next((step for step in _RATIO_STEPS if high - low < 7 * np.log(step)), 1e10)
        ticks = step ** np.arange(np.ceil(low / np.log(step)), high / np.log(step) + 1e-9)
        ax.set_xticks(ticks, [f"{float(f'{tick:.3g}'):,g}" for tick in ticks])
    ax.axvline(none, color=FAINT, linewidth=1, linestyle="--")
    # Labels go above their lines, so that long ones need no room at the side.
    across = ax.get_yaxis_transform()
    for row, (term, (size, low, high)) in enumerate(zip(terms, bounds, strict=True)):
        colour = FAINT if low <= none <= high else BLUE
        if row % 2 == 0:
            ax.axhspan(row - 0.7, row + 0.3, color=GRID, alpha=0.5, linewidth=0, zorder=0)
        ax.plot([low, high], [row, row], color=colour, linewidth=2)
        ax.plot(size, row, "s", color=colour, markersize=5)
        numbers = " ".join(with_interval(term, term.step))
        title = label(_row_title(term, max(66 - len(numbers), 20)), 66)
        for x, text, side, ink in ((0.01, title, "left", INK), (0.99, numbers, "right", MUTED)):
            ax.text(x, row - 0.25, text, ha=side, color=ink, size=9, transform=across)
    ax.set(ylim=(len(terms) - 0.7, -0.7), yticks=[])
    ax.grid(False)
    ax.spines["left"].set_visible(False)
    return ax


def pearson_residuals(rows: RowDiagnostics, *, ax: Axes | None = None) -> Axes:
    ax = axes(ax, "Fitted", "Pearson residual")
    points(ax, rows.fitted, rows.residuals)
    ax.axhline(0, color=MUTED, linewidth=1, linestyle="--")
    return ax


def binned_residuals(ranges: ResidualRanges, *, ax: Axes | None = None) -> Axes:
    ax = axes(ax, "Fitted", "Mean of actual − fitted")
    ax.fill_between(ranges.fitted, -ranges.margins, ranges.margins, color=BLUE, alpha=0.12, lw=0)
    points(ax, ranges.fitted, ranges.residuals)
    ax.axhline(0, color=MUTED, linewidth=1, linestyle="--")
    return ax


def influence(rows: RowDiagnostics, *, ax: Axes | None = None) -> Axes:
    ax = axes(ax, "Leverage", "Cook's distance")
    named = len(rows.names)
    points(ax, rows.leverage[named:], rows.cooks_distances[named:])
    points(ax, rows.leverage[:named], rows.cooks_distances[:named], ORANGE)
    return ax


def curved_relation(curve: CurvedRelation, ylabel: str = "", *, ax: Axes | None = None) -> Axes:
    ax = axes(ax, curve.column, ylabel)
    places = curve.places.astype("M8[us]") if curve.is_date else curve.places
    if curve.is_date:
        ax.xaxis.set_major_locator(ticks := AutoDateLocator(minticks=2, maxticks=6))  # type: ignore[no-untyped-call]
        ax.xaxis.set_major_formatter(ConciseDateFormatter(ticks))  # type: ignore[no-untyped-call]
    (line,) = ax.plot(places, curve.line, "--", color=FAINT)
    (seen,) = ax.plot(places, curve.observed, "o-", color=BLUE, markersize=4)
    legend(
        ax, [seen, line], ["data", "fitted line"], loc="lower left", bbox_to_anchor=(0, 1), ncols=2
    )
    return ax
