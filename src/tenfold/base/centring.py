"""Centring that keeps sparse rows sparse and loses no digits to a column's offset."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator
from sklearn.utils import assert_all_finite

from tenfold.base.matrices import exact_mean, shift_full_columns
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
        shares = weights / self.weight
        shift, rest, rows = np.zeros(X.shape[1]), np.zeros(X.shape[1]), X
        with np.errstate(all="ignore"):
            if centre and sparse.issparse(X):
                rows, shift = shift_full_columns(X, weights)
                rest = shares @ rows
            elif centre:
                shift = exact_mean(X, shares)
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
