"""Tables that resemble the user's but hold no clusters, to show what k-means finds by chance.

No single reference is fair to all data, so there are two. Both keep the numbers' spread and
correlation: one as an evenly filled box, the other as a single blob (a Gaussian copula) with each
column's own skew and tails.
Categories are shuffled one by one, and words are dealt out again among the rows.

References
----------
Tibshirani, Walther and Hastie (2001), Estimating the number of clusters in a data set via the gap
statistic, for the box along the principal axes.
"""

from typing import Literal

import numpy as np
from scipy import sparse
from scipy.optimize import isotonic_regression
from scipy.special import ndtri
from scipy.stats import rankdata
from sklearn.preprocessing import normalize

from tenfold.base.matrices import dense
from tenfold.columns.describe import FEW_VALUES
from tenfold.runtime.arrays import Floats, Matrix
from tenfold.workflows.unsupervised.space import RowSpace

Outline = Literal["box", "blob"]


def with_one_peak(ordered: Floats) -> Floats:
    """Respace sorted values so that their density has a single peak, filling in any valleys.

    Under such a density the gaps between neighbours first narrow and then widen.

    >>> with_one_peak(np.array([0.0, 1, 2, 3, 4, 5, 6, 7, 14, 15, 16]))[-4:]
    array([ 7., 10., 13., 16.])
    """
    gaps = np.diff(ordered)
    distinct = np.count_nonzero(gaps) + 1
    # The steps of a score or a yes/no column are how it was recorded, and not valleys.
    if distinct <= min(FEW_VALUES, len(ordered) // 5):
        return ordered
    fits = []
    for peak in np.unique(np.linspace(0, len(gaps), 21).astype(int)):
        sides = isotonic_regression(gaps[:peak], increasing=False), isotonic_regression(gaps[peak:])
        fits.append(ordered[0] + np.cumsum(np.concatenate([[0], sides[0].x, sides[1].x])))
    return min(fits, key=lambda fit: np.abs(fit - ordered).sum())


def _spread(values: Floats) -> Floats:
    """Return the principal axes as rows, each as long as the deviation along it."""
    _, lengths, directions = np.linalg.svd(values - values.mean(axis=0), full_matrices=False)
    return lengths[:, None] * directions / np.sqrt(len(values))


class References:
    def __init__(self, points: Matrix, space: RowSpace) -> None:
        plain = dense(points[:, : space.first_word])
        numbers = plain[:, : space.n_numbers]
        self._count = len(plain)
        sources = space.sources[space.n_numbers : space.first_word]
        starts = 1 + np.flatnonzero(sources[1:] != sources[:-1])
        self._categories = np.hsplit(plain[:, space.n_numbers :], starts)
        self._words = sparse.csr_array(points[:, space.first_word :]) if space.n_words else None
        self._axes = _spread(numbers)
        self._rank_axes = _spread(ndtri((rankdata(numbers, axis=0) - 0.5) / self._count))
        self._margins = np.sort(numbers, axis=0)
        for column in self._margins.T:
            column[:] = with_one_peak(column)

    def _numbers(self, shape: Outline, random: np.random.Generator) -> Floats:
        size = (self._count, len(self._axes))
        if shape == "box":
            return random.uniform(-np.sqrt(3), np.sqrt(3), size) @ self._axes
        ranks = (random.normal(size=size) @ self._rank_axes).argsort(axis=0).argsort(axis=0)
        return np.take_along_axis(self._margins, ranks, axis=0)

    def draw(self, shape: Outline, random: np.random.Generator) -> Matrix:
        shuffled = [random.permutation(block) for block in self._categories]
        plain = np.hstack([self._numbers(shape, random), *shuffled])
        if self._words is None:
            return plain
        order = random.permutation(self._words.nnz)
        dealt = (self._words.data[order], self._words.indices[order], self._words.indptr.copy())
        words = sparse.csr_array(dealt, shape=self._words.shape)
        words.sum_duplicates()
        return sparse.hstack([sparse.csr_array(plain), normalize(words)], format="csr")
