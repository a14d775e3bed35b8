"""Centring that keeps sparse rows sparse and loses no digits to a column's offset."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator
from sklearn.utils import assert_all_finite

from tenfold.runtime.arrays import Bools, Floats, Matrix
from tenfold.runtime.threads import check_cancelled

EPSILON = float(np.finfo(np.float64).eps)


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


def shift_full_columns(X: Matrix, weights: Floats) -> tuple[Matrix, Floats]:
    """Centre the columns of sparse `X` that are over half full. Return the rows and the shift.

    Any other column has a mean below its deviation, which can be taken off later without
    cancelling. The number of stored values at most doubles.
    """
    X = sparse.csr_array(X)
    shares = weights / weights.sum()
    filled = np.bincount(X.indices, np.repeat(shares, np.diff(X.indptr)), X.shape[1])
    full = np.flatnonzero(filled > 0.5)
    shift = np.zeros(X.shape[1])
    if not full.size:
        return X, shift
    columns = X[:, full].toarray()
    shift[full] = _exact_mean(columns, shares)
    return X - sparse.csr_array(np.ones((X.shape[0], 1))) @ sparse.csr_array(shift[None]), shift


def _exact_mean(X: Floats, shares: Floats) -> Floats:
    rough = shares @ X
    return rough + shares @ (X - rough)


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
        shares = weights / self.weight
        shift, rest, rows = np.zeros(X.shape[1]), np.zeros(X.shape[1]), X
        with np.errstate(all="ignore"):
            if centre and sparse.issparse(X):
                rows, shift = shift_full_columns(X, weights)
                rest = shares @ rows
            elif centre:
                shift = _exact_mean(X, shares)
                rows = X - shift
                rest = shares @ rows
            rows = sparse.csr_array(rows) if sparse.issparse(rows) else rows
            variance = np.maximum(shares @ (rows * rows) - rest**2, 0.0)
        require_finite(variance, X)
        self.mean = shift + rest
        varies = ~is_constant(self.mean, np.sqrt(variance))
        self.squares = self.weight * variance * varies
        self.rest = rest * varies
        stored = rows * self.roots[:, None] * varies
        self.stored = stored.tocsr() if sparse.issparse(stored) else stored

    def to_dense(self) -> Floats:
        return np.asarray(self.stored - np.outer(self.roots, self.rest))

    def _matmat(self, columns: Floats) -> Floats:
        check_cancelled()
        return self.stored @ columns - np.multiply.outer(self.roots, self.rest @ columns)

    def _rmatmat(self, columns: Floats) -> Floats:
        return self.stored.T @ columns - np.multiply.outer(self.rest, self.roots @ columns)

    _matvec, _rmatvec = _matmat, _rmatmat
