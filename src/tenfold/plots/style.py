"""The colours, axes and labels that all pictures share."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.lines import Line2D
from matplotlib.ticker import Formatter, MaxNLocator
from numpy.typing import ArrayLike

from tenfold.runtime.arrays import Floats, Ints

INK, MUTED, FAINT, GRID = "#1d2733", "#5d6b7a", "#a9b4c0", "#e6eaee"
BLUE, ORANGE = "#2563a8", "#d9772b"
# Neighbouring colours differ in lightness too, for grey print and colour-blind readers.
PALETTE = (
    *(BLUE, ORANGE, "#2a9d8f", "#b5446e", "#e0b13a"),
    *("#6f58a8", "#6cb4e4", "#7a5c3e", "#8fb339", MUTED),
)
FONT_SIZE = 10
MAX_POINTS = 1500


def colour(position: int) -> str:
    return PALETTE[position % len(PALETTE)]


def shorten(text: object, limit: int = 80) -> str:
    """Cut the middle out of long text, since long names often differ only at the end.

    >>> shorten("temperature_of_sensor_12", limit=13)
    'temperat…r_12'
    """
    whole = str(text)
    if len(whole) <= limit:
        return whole
    tail = limit // 3
    return f"{whole[: limit - 1 - tail]}…{whole[len(whole) - tail :]}"


def label(text: object, limit: int = 40) -> str:
    r"""Return users' text on one short line, with no dollar sign left to start mathematics.

    >>> print(label("cost in $\nor $"))
    cost in \$ or \$
    """
    line = re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", str(text))
    return shorten(line, limit).replace("$", r"\$")


class PlainNumbers(Formatter):
    """Tick labels that stand alone, with no offset or power of ten in a corner.

    >>> PlainNumbers().format_ticks([0, 0.25, 0.5]), PlainNumbers().format_ticks([0, 2e5, 4e5])
    (['0', '0.25', '0.5'], ['0', '200k', '400k'])
    """

    def __call__(self, x: float, pos: int | None = None) -> str:
        return f"{x:.6g}".replace("-", "−")

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        ticks = np.asarray(values, dtype=float)
        step = np.diff(ticks).min() if len(ticks) > 1 else 0.0
        if step <= 0:
            return [self(tick) for tick in ticks]
        unit, suffix = 1.0, ""
        for size, letter in ((1e3, "k"), (1e6, "M"), (1e9, "B")):
            if max(size, 1e4) <= np.abs(ticks).max() < 1e3 * size and step >= size / 10:
                unit, suffix = size, letter
        # A tick meant to be zero can miss it by rounding.
        return [
            "0" if abs(tick) < step * 1e-6 else f"{tick / unit:.13g}{suffix}".replace("-", "−")
            for tick in ticks
        ]


def _dress_axis(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    axis.set_major_formatter(PlainNumbers())
    axis.label.set(color=MUTED, fontsize=FONT_SIZE)
    axis.labelpad = 5


def dress(ax: Axes) -> Axes:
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
        # Importing pyplot picks a backend, which a report has no need of.
        from matplotlib import pyplot

        ax = dress(pyplot.figure(figsize=size, layout="constrained", facecolor="white").gca())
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


def sample_rows(n_rows: int, limit: int = MAX_POINTS) -> Ints:
    """Return at most `limit` row positions in order, the same on every call."""
    if n_rows <= limit:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, limit, replace=False))


def thin(x: Floats, y: Floats, cells: int = 400) -> tuple[Floats, Floats]:
    """Drop the points of a curve that stay in the same cell of a fine grid as both neighbours.

    >>> x = np.linspace(0, 1, 100_000)
    >>> len(thin(x, x**2)[0]) < 2000
    True
    """
    if len(x) <= cells:
        return x, y
    grid = [np.floor((each - each.min()) / (np.ptp(each) or 1) * cells) for each in (x, y)]
    moves = np.diff(grid).any(axis=0)
    keep = np.append(moves, True) | np.insert(moves, 0, True)
    return x[keep], y[keep]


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
        note(ax, f"a random {shown:,} of {n_rows:,} rows")
