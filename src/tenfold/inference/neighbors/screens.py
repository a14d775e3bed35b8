"""Quick float32 scores for a tile of queries by rows, each a proven lower bound on a distance.

With p = 1 or 2, let D be the sum of powers behind a distance, and a row's size its own sum of
powers from the centre. In float32, D comes out within `error * (query size + row size)`, where
`error` grows with the number of terms (Higham 2002, Accuracy and Stability of Numerical
Algorithms, 3.1). A score is that result with the whole margin taken off.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tenfold.base.matrices import Compressed, compressed
from tenfold.inference.neighbors.space import Space
from tenfold.runtime.arrays import Array, Floats, Ints, Matrix, readonly
from tenfold.runtime.jit import kernel

# Clipping here keeps squares finite and never raises a score. See `shortlist.TRUSTED`.
_FAR = 1e16


class Scorer(NamedTuple):
    """`fill(rows, tile)` scores a block of queries against consecutive ranges of rows in turn."""

    fill: Callable[[slice, Array], object]
    query_sizes: Floats
    error: float


def _error(n_terms: int) -> float:
    return (n_terms + 8) * float(np.finfo(np.float32).eps)


class DenseScreen:
    """Euclidean scores are one matrix product: [-2q, 1, |q|^2] . [x, |x|^2, 1]."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self._error = _error(space.rows.shape[1])
        self._rows, sizes = self._narrowed(space.rows)
        self._rows[:, -2], self._rows[:, -1] = self._without_margin(sizes), 1.0

    def scorer(self, queries: Matrix) -> Scorer:
        narrowed, sizes = self._narrowed(queries)
        narrowed[:, -2], narrowed[:, -1] = 1.0, self._without_margin(sizes)

        def by_product(rows: slice, tile: Array) -> None:
            np.matmul(narrowed, self._rows[rows].T, out=tile[:, : rows.stop - rows.start])

        def by_differences(rows: slice, tile: Array) -> None:
            _manhattan_scores(narrowed, readonly(self._rows[rows].T, np.float32), tile)

        if self._space.p == 1:
            return Scorer(by_differences, sizes, self._error)
        narrowed[:, :-2] *= -2
        return Scorer(by_product, sizes, self._error)

    def _without_margin(self, sizes: Floats) -> Floats:
        # A sum of absolute differences does not contain the sizes, as the expanded square does.
        return sizes * ((self._space.p == 2) - self._error)

    def _narrowed(self, rows: Floats) -> tuple[Array, Floats]:
        space = self._space
        narrowed, sizes = np.empty((len(rows), rows.shape[1] + 2), np.float32), np.empty(len(rows))
        centre, factors = readonly(space.centre), readonly(space.factors)
        _narrow(readonly(rows), centre, factors, space.p, narrowed, sizes)
        return narrowed, np.ones(len(rows)) if space.cosine else sizes


class SparseScreen:
    """Scores start from the two sizes; each column's list of rows corrects those that share it."""

    def __init__(self, space: Space) -> None:
        self._space = space
        rows, self._sizes = self._scaled(space.rows)
        self._by_column = compressed(rows.tocsc())

    def scorer(self, queries: Matrix) -> Scorer:
        queries, sizes = self._scaled(queries)
        error = _error(np.diff(queries.indptr).max())
        cursors = self._by_column[2][queries.indices]
        parts = compressed(queries), self._by_column, cursors, sizes * (1 - error)

        def fill(rows: slice, tile: Array) -> None:
            _sparse_scores(*parts, self._sizes[rows] * (1 - error), rows.start, self._space.p, tile)

        return Scorer(fill, sizes, error)

    def _scaled(self, rows: Matrix) -> tuple[Matrix, Floats]:
        values = np.clip(rows.data * self._space.factors[rows.indices], -_FAR, _FAR)
        rows = sparse.csr_array((values, rows.indices, rows.indptr), shape=rows.shape)
        if self._space.cosine:
            return rows, np.ones(rows.shape[0])
        return rows, abs(rows).power(self._space.p).sum(axis=1)


@kernel(reorder=True, allocates=False)
def _narrow(
    rows: Floats, centre: Floats, factors: Floats, p: float, out: Array, sizes: Floats
) -> None:
    for row in range(len(rows)):
        size = 0.0
        for column in range(len(centre)):
            value = min(max((rows[row, column] - centre[column]) * factors[column], -_FAR), _FAR)
            out[row, column] = value
            size += value * value if p == 2 else abs(value)
        sizes[row] = size


@kernel(allocates=False)
def _manhattan_scores(queries: Array, columns: Array, tile: Array) -> None:
    width, n_rows = len(columns) - 2, columns.shape[1]
    for query in range(len(queries)):
        margin = queries[query, width + 1]
        for row in range(n_rows):
            tile[query, row] = margin + columns[width, row]
        for column in range(width):
            value = queries[query, column]
            for row in range(n_rows):
                tile[query, row] += abs(value - columns[column, row])


@kernel(allocates=False)
def _sparse_scores(
    queries: Compressed,
    by_column: Compressed,
    cursors: Ints,
    query_sizes: Floats,
    row_sizes: Floats,
    first_row: int,
    p: float,
    tile: Array,
) -> None:
    """`cursors` hold how far each value of the queries has got in its column's list."""
    query_values, columns, query_starts = queries
    values, rows, starts = by_column
    for query in range(len(query_sizes)):
        for row in range(len(row_sizes)):
            tile[query, row] = query_sizes[query] + row_sizes[row]
        for entry in range(query_starts[query], query_starts[query + 1]):
            ours, cursor, end = query_values[entry], cursors[entry], starts[columns[entry] + 1]
            while cursor < end and rows[cursor] < first_row + len(row_sizes):
                theirs = values[cursor]
                shared = (
                    2 * ours * theirs if p == 2 else abs(ours) + abs(theirs) - abs(ours - theirs)
                )
                tile[query, rows[cursor] - first_row] -= shared
                cursor += 1
            cursors[entry] = cursor
