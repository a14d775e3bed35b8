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
class ClassMoments:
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
        weight = labels.class_count.repeat(X.shape[1]).reshape(origin.shape)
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

    def pooled(self) -> tuple[Floats, Floats]:
        """Return each column's mean and variance over all classes."""
        mean, variance = np.empty((2, self.mean.shape[1]))
        _pool(*self._arrays(), mean, variance)
        return mean, variance

    def _arrays(self) -> tuple[Floats, Floats, Floats]:
        return readonly(self.weight), readonly(self.mean), readonly(self.squares)

    def smoothed(self, smoothing: float) -> tuple[Floats, Floats, Floats]:
        """Return the means, the variances, and the share of each column's variance added to them.

        A column that is constant up to rounding gets variance 0, which leaves it out. A class with
        no value in a column takes that of all classes.
        """
        arrays, (means, variances) = self._arrays(), np.empty((2, *self.mean.shape))
        mean, variance, added = np.empty((3, self.mean.shape[1]))
        _pool(*arrays, mean, variance)
        extreme = _smooth(*arrays, mean, variance, float(smoothing), means, variances, added)
        if extreme >= 0:
            raise ValueError(
                f"The variance of column {extreme} is too large or too small for "
                "floating point. Rescale the column, for example with TableEncoder."
            )
        return means, variances, added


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


@kernel(allocates=False)
def _pool(weight: Floats, means: Floats, squares: Floats, mean: Floats, variance: Floats) -> None:
    for column in range(len(mean)):
        total, heaviest = 0.0, 0
        for code in range(len(weight)):
            total += weight[code, column]
            if weight[code, column] > weight[heaviest, column]:
                heaviest = code
        origin, shift, spread = means[heaviest, column], 0.0, 0.0
        for code in range(len(weight)):
            shift += weight[code, column] * (means[code, column] - origin)
        total = total if total > 0 else np.inf
        mean[column] = origin + shift / total
        for code in range(len(weight)):
            gap = means[code, column] - mean[column]
            spread += squares[code, column] + weight[code, column] * gap * gap
        variance[column] = spread / total


@kernel(allocates=False)
def _smooth(
    weight: Floats,
    seen_means: Floats,
    squares: Floats,
    mean: Floats,
    variance: Floats,
    smoothing: float,
    means: Floats,
    variances: Floats,
    added: Floats,
) -> int:
    """Fill the last three, and return the first column that floating point cannot hold, or -1."""
    for column in range(len(mean)):
        pooled, rounding = variance[column], 4 * EPSILON * abs(mean[column])
        lowest, highest, total, within = np.inf, -np.inf, 0.0, 0.0
        for code in range(len(weight)):
            centre = seen_means[code, column] if weight[code, column] > 0 else mean[column]
            means[code, column] = centre
            lowest, highest = min(lowest, centre), max(highest, centre)
            total += weight[code, column]
            within += squares[code, column]
        vanishes = pooled < _SMALLEST_VARIANCE and highest - lowest > 2 * rounding
        if vanishes or not pooled < np.inf:
            return column
        varies = np.sqrt(pooled) > rounding
        # Even without smoothing, a class whose values are all equal needs a finite density.
        added[column] = max(smoothing, EPSILON * EPSILON) * pooled if varies else 0.0
        for code in range(len(weight)):
            own = (
                squares[code, column] / weight[code, column] if weight[code, column] > 0 else pooled
            )
            if smoothing > 0 and own < _FLAT * pooled:
                # Otherwise its density is a spike, and a few such columns outvote all the others.
                own = max(own, _FLAT_STAND_IN * (within / total))
            variances[code, column] = own + added[column] if varies else 0.0
    return -1
