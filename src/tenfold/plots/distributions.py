"""Pictures of single columns, and of how two go together."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.transforms import offset_copy
from numpy.typing import ArrayLike

from tenfold.charts.chart import BLUE, INK, MUTED, ORANGE, PALETTE, colour, sample_rows
from tenfold.plots.style import axes, axes_of_rows, label, legend, note_sample, points
from tenfold.results.summaries import Box, NumberSummary
from tenfold.runtime.arrays import Floats

_PALE = "#cfdff1"
_SIGNED = LinearSegmentedColormap.from_list("signed", [ORANGE, "white", BLUE])


def _draw_boxes(ax: Axes, boxes: Sequence[Box], heights: ArrayLike, thickness: float) -> None:
    rows = np.asarray(heights, dtype=float)
    low, left, median, right, high = np.array([box.stats for box in boxes]).T
    top, bottom = rows + thickness / 2, rows - thickness / 2
    ax.hlines(rows, low, high, MUTED, linewidth=1, zorder=2)
    ax.barh(rows, right - left, thickness, left, color=_PALE, edgecolor=BLUE, lw=0.8, zorder=3)
    ax.vlines(median, bottom, top, INK, linewidth=1.6, zorder=4)
    strays = [(value, row) for box, row in zip(boxes, rows, strict=True) for value in box.shown]
    if strays:
        across, up = np.transpose(strays)
        points(ax, across, up, ORANGE, markersize=3.5)
    ax.use_sticky_edges = False


def distribution(summary: NumberSummary, *, ax: Axes | None = None) -> Axes:
    """Draw a histogram over a box plot. A column with few values gets a bar for each."""
    ax = axes(ax)
    if len(summary.values) > 1 and min(np.diff(list(summary.values))) > summary.range / 40:
        places, counts = list(summary.values), list(summary.values.values())
        ax.bar(places, counts, 0.7 * min(np.diff(places)), color=BLUE)
        if max(len(f"{place:g}") for place in places) * len(places) <= 24:
            ax.set_xticks(places, [f"{place:g}" for place in places])
    else:
        breaks, counts = summary.histogram.breaks, summary.histogram.counts
        ax.stairs(counts, breaks, fill=True, color=BLUE, zorder=2)
        ax.vlines(breaks, 0, max(counts), "white", linewidth=0.8, zorder=2)
    tallest = max(counts)
    _draw_boxes(ax, [summary.boxplot], [-0.13 * tallest], 0.11 * tallest)
    ax.set_ylim(-0.26 * tallest, 1.04 * tallest)
    ax.set_yticks([tick for tick in ax.get_yticks() if 0 <= tick <= tallest and tick % 1 == 0])
    ax.grid(False, axis="x")
    return ax


def box_plots(boxes: Mapping[str, Box], name: str = "", *, ax: Axes | None = None) -> Axes:
    """Draw a box plot of the column `name` for each group."""
    ax = axes_of_rows(ax, list(boxes), name)
    _draw_boxes(ax, list(boxes.values()), range(len(boxes)), 0.55)
    return ax


def correlation_matrix(
    correlations: ArrayLike, names: Sequence[str], *, ax: Axes | None = None
) -> Axes:
    """Draw correlations from -1 in orange to 1 in blue, with their values if there is room."""
    values = np.asarray(correlations, dtype=float)
    ax = axes(ax, size=(6.4, 5.6))
    edges = np.arange(len(names) + 1) - 0.5
    ax.pcolormesh(edges, edges, values, cmap=_SIGNED, vmin=-1, vmax=1, ec="white", lw=0.5)
    texts = [label(name, 24) for name in names]
    ax.set_xticks(range(len(names)), texts, rotation=90)
    ax.set_yticks(range(len(names)), texts)
    ax.set_ylim(edges[-1], edges[0])
    ax.grid(False)
    ax.spines[:].set_visible(False)
    for (row, column), value in np.ndenumerate(values if len(names) <= 12 else []):
        if row != column and np.isfinite(value):
            text = f"{round(value, 2) + 0:.2f}".replace("-", "−")
            ink = "white" if value > 0.6 else INK
            ax.text(column, row, text, ha="center", va="center", color=ink, fontsize=8)
    return ax


def _bands(values: Floats) -> tuple[Floats, list[str]]:
    """Cut numbers into quarters, and name each by its range."""
    cuts = np.unique(np.nanquantile(values, [0.25, 0.5, 0.75]))
    spelled = [f"{cut:,.0f}" if abs(cut) >= 1000 else f"{cut:.4g}" for cut in cuts]
    names = [*(f"up to {cut}" for cut in spelled), f"over {spelled[-1]}"]
    return np.where(np.isnan(values), np.nan, cuts.searchsorted(values)), names


def scatter(
    x: ArrayLike,
    y: ArrayLike,
    names: Sequence[str] = ("", ""),
    *,
    colour_by: ArrayLike | None = None,
    groups: Sequence[str] = (),
    n_rows: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw one column against another; a sample, if there are many rows.

    `colour_by` holds positions in `groups`, or without `groups` a number to shade by. `n_rows` is
    the size of the table, if the values are already a sample.
    """
    across, up = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
    rows = sample_rows(len(across))
    ax = axes(ax, names[0], names[1])
    note_sample(ax, len(rows), n_rows or len(across))
    across, up = across[rows], up[rows]
    codes = np.full(len(rows), np.nan) if colour_by is None else np.asarray(colour_by, float)[rows]
    if np.isnan(codes).all():
        points(ax, across, up)
        return ax
    colours = [colour(position) for position in range(len(groups))]
    if not groups:
        codes, groups = _bands(codes)
        colours = ["#a3c9ea", "#5f9bd3", BLUE, "#12294a"]
    look: dict[str, Any] = {
        "markersize": 4.5 if len(rows) <= 400 else 3.2,
        "alpha": 0.75 if len(rows) <= 400 else 0.6,
    }
    points(ax, across[np.isnan(codes)], up[np.isnan(codes)], "#c5ccd4", **look)
    shown = np.unique(codes[~np.isnan(codes)]).astype(int)
    dots = [
        points(
            ax, across[codes == code], up[codes == code], colours[code],
            marker="os^D"[code // len(PALETTE) % 4], **look,
        )
        for code in shown
    ]  # fmt: skip
    if len(shown) <= 4 * len(PALETTE):
        texts = [groups[code] for code in shown]
        columns = int(np.clip(44 // (min(max(map(len, texts)), 28) + 4), 1, 10))
        below = offset_copy(ax.transAxes, ax.get_figure(root=True), y=-33, units="points")
        place = {"loc": "upper left", "bbox_to_anchor": (0, 0), "bbox_transform": below}
        legend(
            ax,
            dots,
            texts,
            ncols=columns,
            markerscale=1.6,
            handletextpad=0.2,
            borderaxespad=0,
            **place,
        )
    return ax
