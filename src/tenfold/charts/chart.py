"""What a chart is made of: two axes, and marks at positions along them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from tenfold.runtime.arrays import Floats, Ints

INK, MUTED, FAINT, GRID = "#1d2733", "#5d6b7a", "#a9b4c0", "#e6eaee"
BLUE, ORANGE = "#2563a8", "#d9772b"
# Neighbouring colours differ in lightness too, for grey print and colour-blind readers.
PALETTE = (
    *(BLUE, ORANGE, "#2a9d8f", "#b5446e", "#e0b13a"),
    *("#6f58a8", "#6cb4e4", "#7a5c3e", "#8fb339", MUTED),
)
MAX_POINTS = 1500


@dataclass(frozen=True)
class Axis:
    """It reaches over its `span` and every mark. Without `ticks` it gets round ones."""

    label: str = ""
    ticks: Mapping[float, str] | None = None
    span: tuple[float, float] | None = None
    is_share: bool = False


@dataclass(frozen=True, eq=False)
class Mark:
    """A mark with a `name` is in the legend.

    A "trace" is a line with a dot at each point, and a "rule" crosses the chart at each `x`.
    "estimates" are dots of some `sizes` from 0 to 1, each on a bar from `low` to `high`. A
    "density" has bars beneath the chart, of heights `y` on their own scale, between the edges `x`.
    """

    kind: Literal["line", "trace", "dashes", "dots", "estimates", "rule", "density"]
    x: ArrayLike
    y: ArrayLike = ()
    colour: str = BLUE
    name: str = ""
    low: ArrayLike = ()
    high: ArrayLike = ()
    sizes: ArrayLike = ()


@dataclass(frozen=True)
class Chart:
    x: Axis
    y: Axis
    marks: Sequence[Mark]
    note: str = ""


def colour(position: int) -> str:
    return PALETTE[position % len(PALETTE)]


def sample_rows(n_rows: int, limit: int = MAX_POINTS) -> Ints:
    """Return at most `limit` row positions in order, the same on every call."""
    if n_rows <= limit:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, limit, replace=False))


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
