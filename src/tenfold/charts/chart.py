"""What a chart is made of: two axes, and marks at positions along them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from tenfold.columns.ticks import round_ticks, tick_labels
from tenfold.runtime.arrays import Floats
from tenfold.runtime.wording import shorten

INK = "#1d2733"
MUTED = "#5d6b7a"
FAINT = "#a9b4c0"
GRID = "#e6eaee"
BLUE = "#2563a8"
ORANGE = "#d9772b"
# Neighbouring colours differ in lightness too, for grey print and colour-blind readers.
PALETTE = (
    *(BLUE, ORANGE, "#2a9d8f", "#b5446e", "#e0b13a"),
    *("#6f58a8", "#6cb4e4", "#7a5c3e", "#8fb339", MUTED),
)
MAX_POINTS = 1500
MarkKind = Literal[
    "line", "trace", "dashes", "dots", "estimates", "rule", "density",
    "band", "rings", "bars", "segments", "arrows", "labels",
]  # fmt: skip


@dataclass(frozen=True)
class Axis:
    """It reaches over its `span` and every mark. Without `ticks` it gets round ones.

    An axis that `is_rows` has names for ticks, runs from the top down, and has no grid lines.
    """

    label: str = ""
    ticks: Mapping[float, str] | None = None
    span: tuple[float, float] | None = None
    is_share: bool = False
    is_rows: bool = False
    is_log: bool = False

    def limits(self, values: Iterable[ArrayLike]) -> tuple[float, float]:
        """Return the ends of the axis, a little beyond its span and these values."""
        known = np.concatenate([np.ravel(each) for each in (self.span or (), *values)])
        known = known[np.isfinite(known)]
        known = np.log(known) if self.is_log else known
        low, high = (known.min(), known.max()) if len(known) else (0.0, 1.0)
        # Values that differ only in their last bits are one value.
        is_spread = high - low > 1e-12 * abs(high)
        margin = 0.025 * (high - low) if is_spread else abs(high) / 20 or 0.05
        low = low - margin
        high = high + margin
        return (np.exp(low), np.exp(high)) if self.is_log else (low, high)

    def ticks_within(self, low: float, high: float) -> dict[float, str]:
        if self.ticks is not None:
            return {at: text for at, text in self.ticks.items() if low <= at <= high}
        values = round_ticks(low, high)
        texts = tick_labels(values)
        if self.is_share:
            texts = [f"{text}%" for text in tick_labels(100 * values)]
        return dict(zip(values.tolist(), texts, strict=True))


@dataclass(frozen=True, eq=False)
class Mark:
    """A mark with a `name` is in the legend.

    A "trace" is a line with a dot at each point, and a "rule" crosses the chart at each `x`.
    "estimates" are dots of some `sizes` from 0 to 1, each on a bar from `low` to `high`. A
    "density" has bars beneath the chart, of heights `y` on their own scale, between the edges `x`.
    A "band" fills from `low` to `high`, and "rings" single points out. "bars" are rectangles, and
    "segments" and "arrows" lines, from each point to its `end_x` and `end_y`. "labels" are `texts`
    that have their `anchor` at each point.
    """

    kind: MarkKind
    x: ArrayLike
    y: ArrayLike = ()
    colour: str = BLUE
    name: str = ""
    low: ArrayLike = ()
    high: ArrayLike = ()
    sizes: ArrayLike = ()
    end_x: ArrayLike = ()
    end_y: ArrayLike = ()
    texts: Sequence[str] = ()
    anchor: Literal["start", "middle", "end"] = "middle"


@dataclass(frozen=True)
class Chart:
    x: Axis
    y: Axis
    marks: Sequence[Mark]
    note: str = ""

    def limits(self) -> tuple[tuple[float, float], tuple[float, float]]:
        """Return the ends of the x axis and of the y axis."""
        placed = [mark for mark in self.marks if mark.kind != "density"]
        across = (x for mark in self.marks for x in (mark.x, mark.end_x))
        up = (y for mark in placed for y in (mark.y, mark.low, mark.high, mark.end_y))
        return self.x.limits(across), self.y.limits(up)


def named_rows(names: Sequence[str]) -> Axis:
    """Return an axis with a row for each name, at 0, 1 and so on."""
    ticks = {float(row): shorten(name, 24) for row, name in enumerate(names)}
    return Axis(ticks=ticks, span=(-0.5, len(names) - 0.5), is_rows=True)


def colour(position: int) -> str:
    return PALETTE[position % len(PALETTE)]


def sample_note(shown: int, n_rows: int) -> str:
    return f"a random {shown:,} of {n_rows:,} rows" if shown < n_rows else ""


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
