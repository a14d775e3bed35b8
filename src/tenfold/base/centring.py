"""Centring that keeps sparse rows sparse and loses no digits to a column's offset."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator
from sklearn.utils import assert_all_finite

from tenfold.base.matrices import shift_full_columns
from tenfold.runtime.arrays import EPSILON, Bools, Floats, Matrix
from tenfold.runtime.threads import check_cancelled


class OverflowedSquares(ValueError):
    """The values are finite, but their squares are not."""


def is_constant(mean: Floats, deviation: Floats) -> Bools:
    """Say which columns vary by no more than the rounding of their values."""
    return deviation <= 4 * EPSILON * np.abs(mean)


def require_finite(statistics: Floats, X: Matrix) -> None:
    """Check the rows through statistics of them, which NaN and infinity always reach."""
    if not np.isfinite(statistics).all():
        assert_all_finite(X, input_name="X")
        raise OverflowedSquares(
            "Some values are so large (about 1e150 or more) that their squares overflow. "
            "Divide those columns by a power of ten."
        )


class CentredRows(LinearOperator):
    """The matrix sqrt(weights) * (X - mean), for solvers that only multiply by it.

    It is held as `stored - outer(roots, rest)`, where `stored` is sparse if `X` is. `squares` has
    each column's sum of squares. A column that is constant up to rounding counts as zero.
    """

    def __init__(self, X: Matrix, weights: Floats | None = None, *, centre: bool = True) -> None:
        super().__init__(np.float64, X.shape)
        weights = np.ones(X.shape[0]) if weights is None else weights
        self.weight = float(weights.sum())
        self.roots = np.sqrt(weights)
        take = _sparse_rows if sparse.issparse(X) else _dense_rows
        with np.errstate(all="ignore"):
            self.stored, self.mean, rest, squares = take(X, weights, centre)
            squares = np.maximum(squares - self.weight * rest**2, 0.0)
        require_finite(squares, X)
        varies = ~is_constant(self.mean, np.sqrt(squares / self.weight))
        self.squares, self.rest = squares * varies, rest * varies
        if sparse.issparse(X):
            self.stored.data *= varies[self.stored.indices]
        else:
            self.stored[:, ~varies] = 0.0
        self._transposed = self.stored.T

    def to_dense(self) -> Floats:
        if not sparse.issparse(self.stored):
            return self.stored
        return self.stored.toarray() - np.outer(self.roots, self.rest)

    def _matmat(self, columns: Floats) -> Floats:
        check_cancelled()
        return self.stored @ columns - np.multiply.outer(self.roots, self.rest @ columns)

    def _rmatmat(self, columns: Floats) -> Floats:
        return self._transposed @ columns - np.multiply.outer(self.rest, self.roots @ columns)

    # The inherited checks of shape would take as long as a small product.
    matvec, rmatvec = _matvec, _rmatvec = _matmat, _rmatmat


def _dense_rows(X: Floats, weights: Floats, centre: bool) -> tuple[Matrix, Floats, Floats, Floats]:
    """Return new weighted rows, their mean, the part of it left in, and their sums of squares."""
    shares, zeros = weights / weights.sum(), np.zeros(X.shape[1])
    mean = shares @ X if centre else zeros
    rows = X - mean
    if centre:
        rounding = shares @ rows
        rows -= rounding
        mean = mean + rounding
    if (weights != 1).any():
        rows *= np.sqrt(weights)[:, None]
    return rows, mean, zeros, np.einsum("ij,ij->j", rows, rows)


def _sparse_rows(X: Matrix, weights: Floats, centre: bool) -> tuple[Matrix, Floats, Floats, Floats]:
    width = X.shape[1]
    rows, shift = shift_full_columns(X, weights) if centre else (X, np.zeros(width))
    rows = sparse.csr_array(rows, dtype=np.float64, copy=True)
    rows.sum_duplicates()
    rest = (weights / weights.sum()) @ rows if centre else shift
    rows.data *= np.sqrt(weights).repeat(np.diff(rows.indptr))
    squares = np.bincount(rows.indices, rows.data**2, width).astype(float)
    return rows, shift + rest, rest, squares
