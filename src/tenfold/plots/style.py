"""The axes and labels that all pictures share, and a `Chart` drawn on them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.lines import Line2D
from matplotlib.ticker import Formatter, MaxNLocator
from numpy.typing import ArrayLike

from tenfold.charts.chart import BLUE, FAINT, GRID, MUTED, Chart, Mark, sample_note
from tenfold.columns.ticks import tick_labels
from tenfold.runtime.wording import printable, shorten

FONT_SIZE = 10


def label(text: object, limit: int = 40) -> str:
    r"""Return users' text on one short line, with no dollar sign left to start mathematics.

    >>> print(label("cost in $\nor $"))
    cost in \$ or \$
    """
    return shorten(printable(text), limit).replace("$", r"\$")


class PlainNumbers(Formatter):
    def __call__(self, x: float, pos: int | None = None) -> str:
        return tick_labels([x])[0]

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        return tick_labels(values)


def _dress_axis(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    axis.set_major_formatter(PlainNumbers())
    axis.label.set(color=MUTED, fontsize=FONT_SIZE)
    axis.labelpad = 5


def _dress(ax: Axes) -> Axes:
    """Give new axes our look, one property at a time so that no global setting changes."""
    ax.set(facecolor="white", axisbelow=True)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set(color=FAINT, linewidth=0.8, visible=True)
    ax.tick_params(which="both", left=False, bottom=False, top=False, right=False, length=0)
    ax.tick_params(pad=5, labelsize=FONT_SIZE - 1, labelcolor=MUTED)
    ax.grid(color=GRID, linewidth=0.7, linestyle="-", alpha=1)
    _dress_axis(ax.xaxis)
    _dress_axis(ax.yaxis)
    return ax


def axes(
    ax: Axes | None,
    xlabel: object = None,
    ylabel: object = None,
    size: tuple[float, float] = (5.6, 4.0),
) -> Axes:
    """Return the caller's axes, whose look is theirs, or ours on a new pyplot figure."""
    if ax is None:
        # Importing pyplot picks a backend, which the caller's own axes have no need of.
        from matplotlib import pyplot

        ax = _dress(pyplot.figure(figsize=size, layout="constrained", facecolor="white").gca())
    if xlabel is not None:
        ax.set_xlabel(label(xlabel, 56))
    if ylabel is not None:
        ax.set_ylabel(label(ylabel))
    return ax


def axes_of_rows(ax: Axes | None, names: Sequence[object], xlabel: str) -> Axes:
    """Return axes with a named row at y = 0, 1, ... from the top down."""
    ax = axes(ax, xlabel, size=(6.0, 1.0 + 0.28 * len(names)))
    ax.set_yticks(range(len(names)), [label(name, 32) for name in names])
    ax.set_ylim(max(len(names), 1) - 0.4, -0.6)
    ax.grid(False, axis="y")
    return ax


def legend(ax: Axes, handles: Sequence[Artist], names: Sequence[object], **options: Any) -> None:
    """Name the handles. Names go in directly, as Matplotlib skips labels that start with `_`."""
    look: dict[str, Any] = {"fontsize": FONT_SIZE - 1, "handlelength": 1.4, "columnspacing": 1.2}
    look |= {
        "frameon": True,
        "facecolor": ax.get_facecolor(),
        "edgecolor": "none",
        "framealpha": 0.8,
    }
    ink = ax.xaxis.label.get_color()
    key = ax.legend(handles, [label(n, 28) for n in names], labelcolor=ink, **(look | options))
    # A dot that is faint for the sake of a crowd has to be recognised alone here.
    for sample in key.get_lines():
        if sample.get_linestyle() == "None":
            sample.set(alpha=1, markersize=max(sample.get_markersize(), 5))


def points(
    ax: Axes, x: ArrayLike, y: ArrayLike, color: str = BLUE, *, among: int = 0, **options: Any
) -> Line2D:
    """Draw dots of one colour, smaller and fainter if they are many, or are `among` many."""
    few = max(np.size(x), among) <= 500
    look: dict[str, Any] = {"marker": "o", "linestyle": "", "color": color, "markeredgewidth": 0}
    look |= {"markersize": 4.5 if few else 3, "alpha": 0.75 if few else 0.45}
    return ax.plot(x, y, **(look | options))[0]


def note(ax: Axes, text: str) -> None:
    """Write a small remark above the top right corner."""
    ax.text(
        1, 1.02, label(text, 70), transform=ax.transAxes, ha="right", va="bottom",
        fontsize=FONT_SIZE - 2, color=ax.xaxis.label.get_color(),
    )  # fmt: skip


def note_sample(ax: Axes, shown: int, n_rows: int) -> None:
    if shown < n_rows:
        note(ax, sample_note(shown, n_rows))


def _draw_mark(ax: Axes, mark: Mark) -> Artist | None:
    """Return what stands for the mark in a legend."""
    x = np.asarray(mark.x)
    y = np.asarray(mark.y)
    colour = mark.colour
    match mark.kind:
        case "line" | "trace" | "dashes":
            style = {"line": "-", "trace": "o-", "dashes": "--"}[mark.kind]
            return ax.plot(x, y, style, color=colour, linewidth=1.5, markersize=3.5)[0]
        case "dots" if len(x):
            return points(ax, x, y, colour)
        case "rule":
            return ax.axvline(x[0], color=colour, linewidth=1.2, zorder=1)
        case "estimates":
            ax.vlines(x, mark.low, mark.high, color=colour, alpha=0.3, linewidth=2)
            ax.scatter(x, y, 16 + 54 * np.asarray(mark.sizes), colour, linewidths=0, zorder=3)
        case "band":
            ax.fill_between(x, mark.low, mark.high, color=colour, alpha=0.15, linewidth=0)
        case "rings":
            ax.plot(x, y, "o", markersize=11, markerfacecolor="none", color=colour, mew=2)
        case "bars":
            ax.bar(x, mark.end_y - y, mark.end_x - x, y, align="edge", color=colour, zorder=2)
        case "segments":
            ax.plot(np.c_[x, mark.end_x].T, np.c_[y, mark.end_y].T, color=colour, linewidth=1.3)
        case "arrows":
            head = {"arrowstyle": "-|>", "color": colour, "shrinkA": 0, "shrinkB": 0}
            for start, end in zip(np.c_[x, y], np.c_[mark.end_x, mark.end_y], strict=True):
                ax.annotate("", tuple(end), tuple(start), arrowprops=head)
        case "labels":
            side = {"start": "left", "middle": "center", "end": "right"}[mark.anchor]
            for text, place in zip(mark.texts, np.c_[x, y].tolist(), strict=True):
                ax.annotate(label(text, 66), place, ha=side, va="center", color=colour, size=8.5)
    return None


def draw(chart: Chart, ax: Axes | None, size: tuple[float, float] = (5.6, 4.0)) -> Axes:
    ax = axes(ax, chart.x.label, chart.y.label, size)
    drawn = {mark.name: _draw_mark(ax, mark) for mark in chart.marks}
    if chart.x.is_log:
        ax.set_xscale("log")
        ax.minorticks_off()
    x_limits, y_limits = chart.limits()
    for axis, own, limits in ((ax.xaxis, chart.x, x_limits), (ax.yaxis, chart.y, y_limits)):
        if own.ticks is not None or own.is_share:
            ticks = own.ticks_within(*limits)
            axis.set_ticks(list(ticks), list(map(label, ticks.values())))
    ax.set(xlim=x_limits, ylim=y_limits[::-1] if chart.y.is_rows else y_limits)
    if chart.y.is_rows:
        ax.grid(False, axis="y")
    if named := {name: artist for name, artist in drawn.items() if name and artist}:
        legend(ax, list(named.values()), list(named), loc="best")
    if chart.note:
        note(ax, chart.note)
    return ax
