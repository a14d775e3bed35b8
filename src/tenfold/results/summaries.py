"""What one column holds, by kind."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Box:
    """A box plot. `stats` is whisker, hinge, median, hinge, whisker. `outliers` counts the values
    beyond the whiskers, and `shown` is a few of them, the extremes included."""

    count: int
    mean: float
    stats: list[float]
    outliers: int
    shown: list[float]


@dataclass(frozen=True)
class BinCounts:
    """A bin holds its right edge, and the first one its left edge too."""

    breaks: list[float]
    counts: list[int]


@dataclass(frozen=True)
class NumberSummary:
    """`var` and `sd` divide by n - 1. `values` counts each value, if there are only a few."""

    count: int
    min: float
    q1: float
    median: float
    mean: float
    q3: float
    max: float
    range: float
    iqr: float
    var: float
    sd: float
    trimmed_mean_10: float
    trimmed_mean_20: float
    quantiles: dict[float, float]
    skew: float
    shape: str
    boxplot: Box
    histogram: BinCounts
    values: dict[float, int]

    @property
    def digits(self) -> int:
        """The significant digits that show how the values differ, even far from zero."""
        offset = abs(self.median) / self.range if self.range else 0.0
        return min(4 + int(math.log10(max(offset, 1.0))), 15)


@dataclass(frozen=True)
class Level:
    name: str
    count: int
    share: float


@dataclass(frozen=True)
class CategorySummary:
    """The commonest levels, and how many rows the others hold. Shares leave out missing cells."""

    count: int
    levels: list[Level]
    other_levels: int
    other_rows: int


@dataclass(frozen=True)
class TextSummary:
    """Lengths are in characters. Each of `words` has the rows that contain it."""

    count: int
    shortest: int
    median_length: float
    longest: int
    mean_words: float
    words: list[Level]


@dataclass(frozen=True)
class DateSummary:
    count: int
    first: str
    median: str
    last: str
    span_days: float


ColumnSummary = NumberSummary | CategorySummary | TextSummary | DateSummary
