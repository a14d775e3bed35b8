"""Tables of counts by class, their smoothing, and the likelihoods that follow."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tenfold.inference.bayes import one_hot
from tenfold.models.bayes.labels import Labels
from tenfold.runtime.arrays import Bools, Floats, Ints

_MOST_CELLS = 50_000_000


@dataclass(frozen=True)
class Counts:
    """Counts whose shape is the same for any rows."""

    table: Floats

    def merge(self, other: Self) -> Self:
        return type(self)(self.table + other.table)


@dataclass(frozen=True)
class LevelCounts:
    """Counts by class and level, with the `sizes` levels of each column laid side by side."""

    table: Floats
    sizes: Ints

    @classmethod
    def of(cls, codes: Ints, sizes: Ints, labels: Labels) -> Self:
        if len(labels.classes) * sizes.sum(dtype=float) > _MOST_CELLS:
            raise ValueError(
                f"Column {sizes.argmax()} needs {sizes.max():,} categories, which is too many. "
                "Number the categories from 0 without gaps, for example with OrdinalEncoder."
            )
        return cls(labels.sums(one_hot(codes, sizes)), sizes)

    def merge(self, other: Self) -> Self:
        sizes = np.maximum(self.sizes, other.sizes)
        table = np.zeros((len(self.table), sizes.sum()))
        for part in (self, other):
            shift = np.repeat(_starts(sizes) - _starts(part.sizes), part.sizes)
            table[:, np.arange(len(shift)) + shift] += part.table
        return type(self)(table, sizes)


@np.errstate(over="ignore", divide="ignore", invalid="ignore")
def log_shares(
    counts: Floats, alpha: float | Floats, sizes: Ints, counted: Bools | None = None
) -> Floats:
    """Return log((count + alpha) / (total + alpha * levels)) within each group of `sizes` columns.

    A group without any count or smoothing is uniform, which is the limit as alpha falls to 0.
    Levels outside `counted` take no share, and get 0 so that they drop out of a product.

    Examples
    --------
    >>> np.exp(log_shares(np.array([[3.0, 0.0]]), 1.0, np.array([2])))
    array([[0.8, 0.2]])
    """
    smoothed = counts + alpha if counted is None else (counts + alpha) * counted
    totals = np.add.reduceat(smoothed, _starts(sizes), axis=1)
    if not np.isfinite(totals).all():
        raise ValueError("The counts are too large to add up. Rescale X or the sample weights.")
    if not totals.all():
        smoothed += np.repeat(totals == 0, sizes, axis=1) * (1.0 if counted is None else counted)
        totals = np.add.reduceat(smoothed, _starts(sizes), axis=1)
    shares = np.log(smoothed, out=smoothed)
    shares -= np.repeat(np.log(totals), sizes, axis=1)
    return shares if counted is None else np.where(counted, shares, 0.0)


def _starts(sizes: Ints) -> Ints:
    return np.cumsum(sizes) - sizes
