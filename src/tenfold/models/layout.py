"""The layout, dense or sparse, in which learners that compare rows with rows hold them."""

import numpy as np
from scipy import sparse

from tenfold.runtime.arrays import Matrix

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
    return queries.toarray() if sparse.issparse(queries) else queries


def canonical(X: Matrix) -> Matrix:
    """Return a CSR copy with checked, sorted and distinct indices of the platform's size."""
    rows = sparse.csr_array(X, dtype=np.float64, copy=True)
    rows.check_format()
    rows.sum_duplicates()
    rows.indices, rows.indptr = rows.indices.astype(np.intp), rows.indptr.astype(np.intp)
    return rows
