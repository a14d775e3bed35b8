"""Coordinate descent on rows whose columns are too many for cross-products.

References
----------
Massias, Gramfort and Salmon (2018), Celer: a fast solver for the lasso with dual extrapolation, 4.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from tenfold.base.centring import CentredRows
from tenfold.models.linear.descent import SLICE, Penalty, Problem, Stopping, descend_on_gram, shrink
from tenfold.runtime.arrays import Floats, Ints, readonly
from tenfold.runtime.jit import kernel
from tenfold.runtime.threads import check_cancelled


@kernel(reorder=True)
def _column_passes(
    columns: tuple[Floats, Ints, Ints],
    moments: tuple[Floats, Floats, float],
    penalty: tuple[float, float, bool],
    coef: Floats,
    residual: Floats,
    tol: float,
    passes: int,
) -> int:
    """Descend on sparse columns, whose means are taken off through one running number."""
    values, rows, starts = columns
    squares, rest, weight = moments
    l1, l2, positive = penalty
    owed = 0.0  # The true residual is `residual` plus `owed` times the root weights.
    for made in range(1, passes + 1):
        largest = change = 0.0
        for j in range(len(coef)):
            slope = owed * weight * rest[j]
            for k in range(starts[j], starts[j + 1]):
                slope += values[k] * residual[rows[k]]
            value = shrink(slope + squares[j] * coef[j], l1, positive) / (squares[j] + l2)
            step = value - coef[j]
            if step != 0:
                coef[j] = value
                owed += step * rest[j]
                for k in range(starts[j], starts[j + 1]):
                    residual[rows[k]] -= step * values[k]
            if squares[j] * step * step > change:
                change = squares[j] * step * step
            if squares[j] * value * value > largest:
                largest = squares[j] * value * value
        if change <= tol * tol * largest:
            return made
    return passes


class RowProblem(Problem):
    """The problem given wide rows. Passes visit only a working set of likely columns."""

    def __init__(self, rows: CentredRows, y: Floats) -> None:
        self.rows, self.y = rows, y
        self.squares, self.total = rows.squares, float(y @ y)
        self.columns = rows.stored.tocsc() if sparse.issparse(rows.stored) else rows.stored
        self._measured = np.full(len(self.squares), np.nan)

    def _residual(self, coef: Floats) -> tuple[Floats, float]:
        if not np.array_equal(coef, self._measured):
            self._measured, self.residual = coef.copy(), self.y - self.rows.matvec(coef)
            self.slope = self.rows.rmatvec(self.residual)
        return self.slope, float(self.residual @ self.residual)

    def _improve(self, coef: Floats, penalty: Penalty, stopping: Stopping) -> int:
        slope, _ = self._residual(coef)
        excess = (slope if penalty.positive else np.abs(slope)) - penalty.l1
        wanted, support = np.flatnonzero((excess > 0) & (coef == 0)), np.flatnonzero(coef)
        gains = excess[wanted] ** 2 / (self.squares[wanted] + penalty.l2)
        added = wanted[np.argsort(-gains, kind="stable")[: max(100, len(support))]]
        chosen = np.sort(np.concatenate([support, added]))
        if not chosen.size:
            return 1
        # While columns wait outside the set, a rough solution is enough to choose the next set.
        passes = min(stopping.max_iter, 5 if len(added) < len(wanted) else 50)
        part, values, rest = self.columns[:, chosen], coef[chosen], self.rows.rest[chosen]
        if len(chosen) ** 2 <= 4 * part.size:
            gram = part.T @ part - self.rows.weight * np.outer(rest, rest)
            l1, linear = np.full(len(chosen), penalty.l1), slope[chosen] + gram @ values
            made = descend_on_gram(
                gram, linear, l1, penalty, values, Stopping(stopping.tol, passes)
            )
        else:
            part = sparse.csc_array(part)
            passes = max(1, min(passes, SLICE // part.nnz))
            rows, starts = readonly(part.indices, np.uint64), readonly(part.indptr, np.uint64)
            made = _column_passes(
                (readonly(part.data), rows, starts),
                (self.squares[chosen], rest, self.rows.weight),
                (penalty.l1, penalty.l2, penalty.positive),
                values,
                self.residual.copy(),
                stopping.tol,
                passes,
            )
            if made == passes and len(added) == len(wanted):
                coef[chosen] = values
                self._newton_step(coef, penalty)
                values = coef[chosen]
        coef[chosen] = values
        # A pass over the working set is a fraction of a pass over all columns.
        return max(1, made * len(chosen) // len(coef))

    def _newton_step(self, coef: Floats, penalty: Penalty) -> None:
        """Move the non-zero coefficients together, for when single steps crawl."""
        support = np.flatnonzero(coef)
        part, rest, values = self.columns[:, support], self.rows.rest[support], coef[support]

        def curve(step: Floats) -> Floats:
            check_cancelled()
            centring = self.rows.weight * (rest @ step) * rest
            return part.T @ (part @ step) - centring + penalty.l2 * step

        def gain(step: Floats) -> float:
            return float(step @ (downhill - curve(step) / 2))

        slope, _ = self._residual(coef)
        downhill = slope[support] - penalty.l2 * values - penalty.l1 * np.sign(values)
        curvature = LinearOperator((len(support), len(support)), curve, dtype=np.float64)
        with np.errstate(all="ignore"):
            step, _ = cg(curvature, downhill, rtol=1e-3, maxiter=50)
            for length in 0.5 ** np.arange(10):
                move = length * step
                if penalty.l1 > 0 or penalty.positive:
                    move = np.where(values * (values + move) < 0, -values, move)
                if gain(move) > 0:
                    coef[support] += move
                    return
