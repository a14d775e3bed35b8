"""Squared distances or inner products between rows, a block at a time, by matrix products."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy import sparse

from tenfold.base.matrices import dense
from tenfold.inference.svm.functions import Kernel
from tenfold.runtime.arrays import Floats, Ints, Matrix
from tenfold.runtime.threads import check_cancelled, row_blocks

Rows: TypeAlias = Ints | slice
# Expanding |x - z|^2 loses about eps * x^2 for each column. While gamma * x^2 stays below this,
# that moves a kernel value by about 1e-10.
_SAFE_TO_EXPAND = 1e5


@dataclass(frozen=True)
class Points:
    """Rows as factors: the measure between i and j is left[i] . right[j] + |far[i] - far[j]|^2."""

    left: Matrix
    right: Matrix
    far: Floats
    diagonal: Floats

    def take(self, rows: Rows) -> "Points":
        return Points(
            *(_part(own, rows) for own in (self.left, self.right, self.far, self.diagonal))
        )

    def block(self, rows: Rows, columns: slice) -> Floats:
        return self.against(rows, self, columns)

    def tabulate(self) -> "Precomputed":
        """Compute every measure, once for each unordered pair."""
        table = np.empty((len(self.diagonal),) * 2)
        for rows in row_blocks(len(table), 128):
            check_cancelled()
            later = slice(rows.start, None)
            table[rows, later] = measures = self.block(rows, later)
            table[later, rows] = measures.T
        return Precomputed(table)

    def against(self, rows: Rows, other: "Points", columns: slice = slice(None)) -> Floats:
        measures = dense(_part(self.left, rows) @ _part(other.right, columns).T)
        for column in range(self.far.shape[1]):
            measures += np.square(self.far[rows, column, None] - other.far[columns, column])
        return measures


def _part(X: Matrix, rows: Rows) -> Matrix:
    """Spare sparse rows the copy that selecting all of them would make."""
    if isinstance(rows, slice):
        return X if rows.indices(X.shape[0]) == (0, X.shape[0], 1) else X[rows]
    return X.take(rows, 0) if isinstance(X, np.ndarray) else X[rows]


@dataclass(frozen=True)
class Precomputed:
    """Measures that are already known for every pair of rows."""

    measures: Floats

    @property
    def diagonal(self) -> Floats:
        return self.measures.diagonal()

    def take(self, rows: Ints) -> "Precomputed":
        return Precomputed(self.measures[np.ix_(rows, rows)])

    def block(self, rows: Rows, columns: slice) -> Floats:
        return self.measures[rows, columns]


Measures: TypeAlias = Points | Precomputed


class Embedding:
    """Turns rows into `Points` for one kernel, in a way that large offsets cannot spoil.

    The rows are centred where that leaves the model the same, which it does under the RBF and
    linear kernels. Columns too spread out even then are kept `far`, for true differences.
    """

    def __init__(self, X: Matrix, kernel: Kernel) -> None:
        self._by_distance = kernel.name == "rbf"
        self.centre = centre_of(X) if kernel.name in ("rbf", "linear") else np.zeros(X.shape[1])
        self._far = np.zeros(X.shape[1], bool)
        if self._by_distance and kernel.gamma > 0:
            reach = np.sqrt(_SAFE_TO_EXPAND / kernel.gamma)
            if sparse.issparse(X):
                self._far[X.indices[np.abs(X.data - self.centre[X.indices]) > reach]] = True
                self._far |= np.abs(self.centre) > reach
            else:
                self._far = (np.abs(X - self.centre) > reach).any(axis=0)

    def __call__(self, X: Matrix) -> Points:
        centre, far = self.centre, np.empty((X.shape[0], 0))
        if self._far.any():
            far, X, centre = dense(X[:, self._far]), X[:, ~self._far], centre[~self._far]
        X = centred(X, centre)
        squares = X.power(2).sum(axis=1) if sparse.issparse(X) else np.einsum("ij,ij->i", X, X)
        if not self._by_distance:
            return Points(X, X, far, squares)
        ends = np.column_stack([squares, np.ones(len(squares))])
        left, right = beside(X, ends), beside(-2 * X, ends[:, ::-1])
        return Points(left, right, far, np.zeros(len(squares)))


def centre_of(X: Matrix) -> Floats:
    """Return the column means; of sparse rows only those that will not fill the matrix."""
    centre = X.sum(axis=0) / max(X.shape[0], 1)
    if sparse.issparse(X):
        centre[2 * np.bincount(X.indices, minlength=X.shape[1]) <= X.shape[0]] = 0.0
    return centre


def centred(X: Matrix, centre: Floats) -> Matrix:
    if not sparse.issparse(X):
        return X - centre
    if not centre.any():
        return X
    return X - sparse.csr_array(np.ones((X.shape[0], 1))) @ sparse.csr_array(centre[None])


def beside(X: Matrix, columns: Floats) -> Matrix:
    """Append columns, keeping the layout."""
    if sparse.issparse(X):
        X, (n_rows, count) = X.tocsr(), columns.shape
        ends, new = X.indptr[1:].repeat(count), np.tile(X.shape[1] + np.arange(count), n_rows)
        parts = np.insert(X.data, ends, columns.ravel()), np.insert(X.indices, ends, new)
        starts = X.indptr + count * np.arange(n_rows + 1)
        return sparse.csr_array((*parts, starts), (n_rows, X.shape[1] + count))
    return np.hstack([X, columns])
