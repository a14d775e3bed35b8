"""Shapley values of any learner, from a fixed sample of the orders of the columns.

References
----------
Štrumbelj and Kononenko (2014), Explaining prediction models and individual predictions with
feature contributions. Mitchell, Cooper, Frank and Holmes (2022), Sampling permutations for Shapley
value estimation, section 2.4.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from tenfold.base.matrices import dense
from tenfold.inference.form import Form
from tenfold.inference.linear import Linear
from tenfold.inference.polynomials import Polynomials
from tenfold.inference.reasons.background import Background
from tenfold.inference.reasons.features import Features, applied
from tenfold.runtime.arrays import Bools, Floats, Matrix
from tenfold.runtime.streams import stream
from tenfold.runtime.threads import check_cancelled

_AVERAGED, _MOST_STARTS, _MOST_FITTED, _MOST_COLUMNS = 256, 16, 1500, 100
# The multiplications that one row should take and may take, and what any prediction amounts to.
_BUDGET, _MOST_WORK, _OVERHEAD = 1.2e7, 2e8, 2e4


def can_be_sampled(steps: Sequence[Form], features: Features) -> bool:
    """Each order takes a prediction for every column, which can be too many or too slow."""
    n_columns = len(np.unique(features.owners))
    return n_columns < 10 or (n_columns <= _MOST_COLUMNS and _work(steps, n_columns) <= _MOST_WORK)


class SampledParts:
    """Walks from background rows to the row, a column at a time, in some order and its reverse.

    All rows share the walks. A column's parts should average 0 over the background, so what they
    do average is the error of these few starts, and is taken off.
    """

    def __init__(self, steps: Sequence[Form], features: Features, background: Background) -> None:
        self._score, self._owners = applied(steps), features.owners
        self._n_columns, used = len(background.shares), np.unique(features.owners)
        averaged = features.drawn(background, _AVERAGED)
        work = _work(steps, len(used))
        count = int(np.clip(_BUDGET // work, 1, _MOST_STARTS)) if len(used) > 1 else 1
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


def _stored_rows(step: Form) -> Matrix | None:
    return getattr(step, "vectors", getattr(step, "rows", None))


def _work(steps: Sequence[Form], n_columns: int) -> float:
    """Return roughly the multiplications of one order and its reverse."""
    work = _OVERHEAD
    for step in steps:
        if (rows := _stored_rows(step)) is not None:
            work += rows.size + 20 * rows.shape[0]
        work += 100 * len(step.terms) if isinstance(step, Polynomials) else 0
    return 2 * n_columns * work


def linear_stand_in(steps: Sequence[Form], features: Features, background: Background) -> Linear:
    """Fit a ridge regression to the learner's scores, on the rows that it holds."""
    if (rows := _stored_rows(steps[0])) is None:
        rows = features.drawn(background, _MOST_FITTED)
    rows = rows[np.arange(0, rows.shape[0], rows.shape[0] // _MOST_FITTED + 1)]
    scores, means = applied(steps)(rows), np.asarray(rows.mean(axis=0))
    products = dense(rows @ rows.T)
    products -= products.mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    ridge = (0.1 * products.diagonal().mean() or 1.0) * np.eye(len(products))
    weights = np.linalg.solve(products + ridge, scores - scores.mean(axis=0))
    coefficients = (rows.T @ weights).T
    return Linear(coefficients, scores.mean(axis=0) - coefficients @ means)
