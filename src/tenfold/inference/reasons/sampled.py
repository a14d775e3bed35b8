"""Shapley values of a user's own learner, from a fixed sample of the orders of the columns.

References
----------
Štrumbelj and Kononenko (2014), Explaining prediction models and individual predictions with
feature contributions. Mitchell, Cooper, Frank and Holmes (2022), Sampling permutations for Shapley
value estimation, section 2.4.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from tenfold.inference.form import Form
from tenfold.inference.reasons.background import Background
from tenfold.inference.reasons.features import Features, applied
from tenfold.runtime.arrays import Bools, Floats, Matrix
from tenfold.runtime.streams import stream
from tenfold.runtime.threads import check_cancelled

_AVERAGED = 256
_MOST_ORDERS = 16
# Each order and its reverse take two predictions for each column, so many columns get few orders.
_PREDICTIONS = 600
MOST_SAMPLED_COLUMNS = 100


class SampledParts:
    """Walks from background rows to the row, a column at a time, in some order and its reverse.

    All rows share the walks. A column's parts should average 0 over the background, so what they
    do average is the error of these few starts, and is taken off.
    """

    def __init__(self, steps: Sequence[Form], features: Features, background: Background) -> None:
        self._score, self._owners = applied(steps), features.owners
        self._n_columns, used = len(background.shares), np.unique(features.owners)
        averaged = features.drawn(background, _AVERAGED)
        count = (
            int(np.clip(_PREDICTIONS // (2 * len(used)), 1, _MOST_ORDERS)) if len(used) > 1 else 1
        )
        self._starts = features.drawn(background, count)
        random = stream("orders of columns", 0)
        self._orders = [random.permutation(used) for _ in range(count)]
        self.base = self._score(averaged).mean(axis=0)
        self._errors = np.zeros((len(self.base), self._n_columns))
        for column, change in self._changes(averaged):
            self._errors[:, column] += change.mean(axis=0)

    def parts(self, features: Matrix, slopes: Floats) -> Floats:
        parts = -slopes @ self._errors
        for column, change in self._changes(features):
            parts[:, column] += (change * slopes).sum(axis=1)
        return parts

    def _changes(self, features: Matrix) -> Iterator[tuple[int, Floats]]:
        """Yield each step's column, and its share of the mean change in the scores."""
        end, share = self._score(features), 0.5 / len(self._orders)
        for position, forward in enumerate(self._orders):
            start = self._starts[[position]]
            for order in (forward, forward[::-1]):
                before, is_own = self._score(start), np.zeros(len(self._owners), bool)
                for column in order:
                    check_cancelled()
                    is_own |= self._owners == column
                    after = end if is_own.all() else self._score(_mixed(features, start, is_own))
                    yield column, (after - before) * share
                    before = after


def _mixed(features: Matrix, start: Matrix, is_own: Bools) -> Matrix:
    if not sparse.issparse(features):
        return np.where(is_own, features, start)
    every_row = sparse.csr_array(np.ones((features.shape[0], 1)))
    own, others = (sparse.diags_array(mask, dtype=np.float64) for mask in (is_own, ~is_own))
    return (features @ own + every_row @ (start @ others)).sorted_indices()
