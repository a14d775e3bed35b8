"""The layout, dense or sparse, in which learners that compare rows with rows hold them."""

from typing import TypeAlias

import numpy as np
import sklearn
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


def as_sparse_output(X: Matrix) -> Matrix:
    """Return CSR of the kind, matrix or array, that scikit-learn is configured to hand out."""
    as_array = sklearn.get_config()["sparse_interface"] == "sparray"
    return sparse.csr_array(X) if as_array else sparse.csr_matrix(X)


def compressed(rows: Matrix) -> Compressed:
    return readonly(rows.data), readonly(rows.indices, np.intp), readonly(rows.indptr, np.intp)


def canonical(X: Matrix) -> Matrix:
    """Return a CSR copy with checked, sorted and distinct indices of the platform's size."""
    rows = sparse.csr_array(X, dtype=np.float64, copy=True)
    rows.check_format()
    rows.sum_duplicates()
    rows.indices, rows.indptr = rows.indices.astype(np.intp), rows.indptr.astype(np.intp)
    return rows
