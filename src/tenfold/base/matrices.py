"""Rows that may be dense or sparse: their layout, and centring that keeps them sparse."""

from typing import TypeAlias

import numpy as np
from scipy import sparse

from tenfold.runtime.arrays import Floats, Ints, Matrix, readonly

# The values, columns and row starts of a CSR matrix, as kernels take them.
Compressed: TypeAlias = tuple[Floats, Ints, Ints]

# Dense products beat sparse ones on rows this narrow, or this full.
_NARROW = 256
_FULL = 0.1


def suitable_layout(X: Matrix) -> Matrix:
    """Return a C-ordered array, or canonical CSR if the rows are wide and mostly zero."""
    if not sparse.issparse(X):
        return np.ascontiguousarray(X)
    n_rows, width = X.shape
    return X.toarray() if width <= _NARROW or X.nnz > _FULL * n_rows * width else canonical(X)


def like(rows: Matrix, queries: Matrix) -> Matrix:
    """Return the queries in the layout of the rows."""
    if sparse.issparse(rows):
        return canonical(queries)
    return dense(queries)


def dense(X: Matrix) -> Matrix:
    return X.toarray() if sparse.issparse(X) else X


def compressed(rows: Matrix) -> Compressed:
    return readonly(rows.data), readonly(rows.indices, np.intp), readonly(rows.indptr, np.intp)


def compressed_rows(X: Matrix) -> Compressed:
    """Return rows of either layout for a kernel that takes both. Dense ones list no columns."""
    if sparse.issparse(X):
        return compressed(X.tocsr())
    starts = np.arange(len(X) + 1) * X.shape[1]
    return readonly(X).reshape(-1), readonly([], np.intp), readonly(starts, np.intp)


def canonical(X: Matrix) -> Matrix:
    """Return a CSR copy with checked, sorted and distinct indices of the platform's size."""
    rows = sparse.csr_array(X, dtype=np.float64, copy=True)
    rows.check_format()
    rows.sum_duplicates()
    rows.indices, rows.indptr = rows.indices.astype(np.intp), rows.indptr.astype(np.intp)
    return rows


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
    shift[full] = exact_mean(columns, shares)
    return X - sparse.csr_array(np.ones((X.shape[0], 1))) @ sparse.csr_array(shift[None]), shift


def exact_mean(X: Floats, shares: Floats) -> Floats:
    rough = shares @ X
    return rough + shares @ (X - rough)


def marked(places: Ints, width: int) -> Matrix:
    """Return CSR rows with a 1 in each of their `places` that is not negative."""
    present = places >= 0
    starts = np.concatenate([[0], np.cumsum(np.count_nonzero(present, axis=1))])
    starts = starts.astype(np.int32 if places.size < 2**31 else np.int64)
    return sparse.csr_array((np.ones(starts[-1]), places[present], starts), (len(places), width))
