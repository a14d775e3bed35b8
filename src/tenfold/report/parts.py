"""Small pieces that several sections of a page are made of."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from markupsafe import Markup


@dataclass(frozen=True)
class Picture:
    title: str
    caption: str
    svg: Markup


@dataclass(frozen=True)
class Ruler:
    """Places numbers along a table cell, for bars and whiskers that need no picture."""

    low: float
    high: float

    @classmethod
    def spanning(cls, values: Iterable[float]) -> "Ruler":
        finite = [value for value in values if math.isfinite(value)] or [0.0]
        return cls(min(finite), max(finite))

    def place(self, value: float) -> float:
        """Return the percentage of the way along, which stops at either end."""
        if self.high == self.low:
            return 50.0
        return min(max(0.0, 100 * (value - self.low) / (self.high - self.low)), 100.0)

    def css(self, start: float, end: float) -> str:
        """Return the style of a box that runs between two values.

        >>> Ruler(-1, 3).css(0, -1)
        'left:0.0%;width:25.0%'
        """
        left, right = sorted((self.place(start), self.place(end)))
        return f"left:{left:.1f}%;width:{right - left:.1f}%"


@dataclass(frozen=True)
class Estimates:
    """What a column of values with standard errors shares: one ruler and one number of digits."""

    ruler: Ruler
    typical_error: float

    @classmethod
    def of(cls, pairs: Sequence[tuple[float, float]], origin: float = math.nan) -> "Estimates":
        """The ruler reaches every value, give or take its error, and the origin if there is one."""
        ends = [value + side * error for value, error in pairs for side in (-1, 0, 1)]
        errors = [error for _, error in pairs if error > 0]
        return cls(Ruler.spanning([origin, *ends]), fmean(errors) if errors else 0.0)
