"""Centring that keeps sparse rows sparse and loses no digits to a column's offset."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator
from sklearn.utils import assert_all_finite

from tenfold.base.matrices import Compressed, shift_full_columns
from tenfold.runtime.arrays import EPSILON, Bools, Floats, Matrix, readonly
from tenfold.runtime.jit import kernel
from tenfold.runtime.primitives import unsigned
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
        self._cells: Compressed | None = None
        if sparse.issparse(X):
            rows = self.stored
            if self.mean[~varies].any() or squares[~varies].any():
                rows.data *= varies[rows.indices]
            # Short indices keep more of the rows in the cache.
            places = readonly(rows.indices, np.uint32), readonly(rows.indptr, np.intp)
            self._cells = readonly(rows.data), *places
        else:
            self.stored[:, ~varies] = 0.0

    def to_dense(self) -> Floats:
        if not sparse.issparse(self.stored):
            return self.stored
        return self.stored.toarray() - np.outer(self.roots, self.rest)

    def _matmat(self, columns: Floats) -> Floats:
        check_cancelled()
        if self._cells is None or columns.ndim > 1:
            return self.stored @ columns - np.multiply.outer(self.roots, self.rest @ columns)
        product = self.roots * -self.rest.dot(columns)
        _add_product(self._cells, readonly(columns), product, False)
        return product

    def _rmatmat(self, columns: Floats) -> Floats:
        if self._cells is None or columns.ndim > 1:
            return self.stored.T @ columns - np.multiply.outer(self.rest, self.roots @ columns)
        product = self.rest * -self.roots.dot(columns)
        _add_product(self._cells, readonly(columns), product, True)
        return product

    # The inherited checks of shape would take as long as a small product.
    matvec, rmatvec = _matvec, _rmatvec = _matmat, _rmatmat


@kernel(reorder=True, allocates=False)
def _add_product(rows: Compressed, vector: Floats, out: Floats, is_transposed: bool) -> None:
    """Add the rows, or their transpose, times a vector. Solvers do little else."""
    values, columns, starts = rows
    for row in range(len(starts) - 1):
        entries = range(unsigned(starts[row]), unsigned(starts[row + 1]))
        if is_transposed:
            factor = vector[row]
            for entry in entries:
                out[unsigned(columns[entry])] += factor * values[entry]
        else:
            total = 0.0
            for entry in entries:
                total += values[entry] * vector[unsigned(columns[entry])]
            out[row] += total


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
    if (weights != 1).any():
        rows.data *= np.sqrt(weights).repeat(np.diff(rows.indptr))
    squares = np.bincount(rows.indices, rows.data**2, width).astype(float)
    return rows, shift + rest, rest, squares
