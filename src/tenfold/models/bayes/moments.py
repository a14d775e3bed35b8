"""A normal distribution for each class and column: its moments, and its log density."""

from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np

from tenfold.inference.bayes import refuse_infinity
from tenfold.models.bayes.labels import Labels
from tenfold.runtime.arrays import EPSILON, Floats, Ints, readonly
from tenfold.runtime.jit import kernel
from tenfold.runtime.threads import row_blocks, thread_map

_CELLS_PER_BLOCK = 1 << 20
_SMALLEST_VARIANCE = 1e-270
# A class with less than this share of a column's variance does not vary there. It is given the
# second share of the variance within classes.
_FLAT, _FLAT_STAND_IN = 1e-16, 1e-3


@dataclass(frozen=True)
class Moments:
    """Weight, mean and sum of squared deviations of the values present: (n_classes, n_features).

    References
    ----------
    Chan, Golub and LeVeque (1983), Algorithms for computing the sample variance.
    """

    weight: Floats
    mean: Floats
    squares: Floats

    @classmethod
    def of(cls, X: Floats, labels: Labels) -> Self:
        # Each block has its own statistics, which must stay small beside its rows.
        size = max(_CELLS_PER_BLOCK // max(1, X.shape[1]), 32 * len(labels.classes))
        blocks = row_blocks(len(X), size)
        parts = thread_map(lambda rows: cls._of_block(X[rows], labels.select(rows)), blocks)
        return reduce(cls.merge, parts)

    @classmethod
    @np.errstate(over="ignore", invalid="ignore")
    def _of_block(cls, X: Floats, labels: Labels) -> Self:
        """Sum in one pass, about an origin close enough to each mean that little cancels."""
        X = readonly(X)
        origin, sums, squares = np.zeros((3, len(labels.classes), X.shape[1]))
        _copy_heaviest_rows(X, labels.codes, labels.weights, origin)
        _add_deviations(X, labels.codes, labels.weights, origin, sums, squares)
        weight = np.broadcast_to(labels.class_count[:, None], origin.shape)
        if not np.isfinite(squares).all():
            refuse_infinity(X)
            present = ~np.isnan(X)
            weight = labels.sums(present)
            origin = _share(labels.sums(np.where(present, X, 0.0)), weight)
            filled = readonly(np.where(present, X, origin[labels.codes]))
            sums, squares = np.zeros((2, *origin.shape))
            _add_deviations(filled, labels.codes, labels.weights, origin, sums, squares)
        offset = _share(sums, weight)
        return cls(weight, origin + offset, np.maximum(squares - sums * offset, 0.0))

    @np.errstate(over="ignore", invalid="ignore")
    def merge(self, other: Self) -> Self:
        weight = self.weight + other.weight
        gap, share = other.mean - self.mean, _share(other.weight, weight)
        squares = self.squares + other.squares + self.weight * share * gap * gap
        return type(self)(weight, self.mean + share * gap, squares)

    @np.errstate(over="ignore", invalid="ignore")
    def pooled(self) -> tuple[Floats, Floats]:
        """Return each column's mean and variance over all classes."""
        total = self.weight.sum(axis=0)
        origin = self.mean[self.weight.argmax(axis=0), np.arange(len(total))]
        mean = origin + _share((self.weight * (self.mean - origin)).sum(axis=0), total)
        gap = self.mean - mean
        return mean, _share((self.squares + self.weight * gap * gap).sum(axis=0), total)

    def smoothed(self, smoothing: float) -> tuple[Floats, Floats, Floats]:
        """Return the means, the variances, and the share of each column's variance added to them.

        A column that is constant up to rounding gets variance 0, which leaves it out. A class with
        no value in a column takes that of all classes.
        """
        mean, variance = self.pooled()
        is_seen, rounding = self.weight > 0, 4 * EPSILON * np.abs(mean)
        means = np.where(is_seen, self.mean, mean)
        varies = np.sqrt(variance) > rounding
        vanishes = (variance < _SMALLEST_VARIANCE) & (np.ptp(means, axis=0) > 2 * rounding)
        if (extreme := vanishes | ~np.isfinite(variance)).any():
            raise ValueError(
                f"The variance of column {extreme.argmax()} is too large or too small for "
                "floating point. Rescale the column, for example with TableEncoder."
            )
        # Even without smoothing, a class whose values are all equal needs a finite density.
        added = np.where(varies, max(smoothing, EPSILON**2) * variance, 0.0)
        own = np.where(is_seen, _share(self.squares, self.weight), variance)
        if smoothing:
            # Otherwise its density is a spike, and a few such columns outvote all the others.
            within = _share(self.squares.sum(axis=0), self.weight.sum(axis=0))
            own = np.where(own < _FLAT * variance, np.maximum(own, _FLAT_STAND_IN * within), own)
        return means, np.where(varies, own + added, 0.0), added


def _share(part: Floats, whole: Floats) -> Floats:
    return part / np.where(whole > 0, whole, np.inf)


@kernel
def _copy_heaviest_rows(X: Floats, codes: Ints, weights: Floats, origin: Floats) -> None:
    heaviest = np.zeros(len(origin))
    for row in range(len(X)):
        if weights[row] > heaviest[codes[row]]:
            heaviest[codes[row]] = weights[row]
            for column in range(X.shape[1]):
                origin[codes[row], column] = X[row, column]


@kernel(allocates=False)
def _add_deviations(
    X: Floats, codes: Ints, weights: Floats, origin: Floats, sums: Floats, squares: Floats
) -> None:
    for row in range(len(X)):
        code, weight = np.uint64(codes[row]), weights[row]
        for column in range(X.shape[1]):
            deviation = X[row, column] - origin[code, column]
            sums[code, column] += weight * deviation
            squares[code, column] += weight * deviation * deviation
