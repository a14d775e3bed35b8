"""The rows that each tree of a forest draws."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np

from tenfold.base.inputs import check_integer, check_number
from tenfold.runtime.arrays import Array, Floats, Ints, readonly
from tenfold.runtime.jit import kernel
from tenfold.runtime.primitives import draw_below, draw_share, scramble
from tenfold.runtime.threads import check_cancelled

_DRAWS_PER_CALL = 200_000


@dataclass(frozen=True)
class Bootstrap:
    """Draws with replacement. `cumulative` holds running weights, or nothing if all are equal."""

    n_rows: int
    n_draws: int
    cumulative: Floats

    @classmethod
    def of(cls, weights: Floats, max_samples: Any) -> Self:
        if max_samples is None:
            n_draws = len(weights)
        elif isinstance(max_samples, Integral):
            n_draws = check_integer("max_samples", max_samples)
        else:
            n_draws = int(check_number("max_samples", max_samples, above=True) * weights.sum())
        is_even = weights.min() == weights.max()
        return cls(len(weights), max(n_draws, 1), np.empty(0) if is_even else np.cumsum(weights))

    def counts(self, seeds: Ints) -> Floats:
        """Return how often each tree draws each row, shape (n_trees, n_rows)."""
        counts = np.zeros((len(seeds), self.n_rows))
        for first in range(0, self.n_draws, _DRAWS_PER_CALL):
            check_cancelled()
            stop = min(first + _DRAWS_PER_CALL, self.n_draws)
            _draw(readonly(seeds, np.int64), readonly(self.cumulative), first, stop, counts)
        return counts


@kernel(allocates=False)
def _draw(seeds: Ints, cumulative: Floats, first: int, stop: int, counts: Floats) -> None:
    for tree in range(len(seeds)):
        key = scramble(~seeds[tree])
        for draw in range(first, stop):
            if len(cumulative) == 0:
                counts[tree, draw_below(key + draw, counts.shape[1])] += 1
                continue
            point = draw_share(key + draw) * cumulative[-1]
            row, span = 0, len(cumulative)
            while span > 1:
                half = span // 2
                row += half * (cumulative[row + half - 1] <= point)
                span -= half
            counts[tree, row] += 1


def balancing(y: Array, weights: Floats | None) -> Floats:
    """Return factors that give the classes in each column of `y` the same total weight.

    >>> balancing(np.array([["a"], ["b"], ["b"]]), None)
    array([1.5 , 0.75, 0.75])
    """
    factors = np.ones(len(y))
    for labels in y.T:
        positions = np.unique(labels, return_inverse=True)[1]
        totals = np.bincount(positions, weights)
        factors *= (totals[totals > 0].mean() / np.where(totals > 0, totals, np.inf))[positions]
    return factors
