"""Quick float32 scores for queries by rows, each a proven lower bound on a distance.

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
from tenfold.inference.neighbors import patches
from tenfold.inference.neighbors.shortlist import LANES, Lists, collect
from tenfold.inference.neighbors.space import Space
from tenfold.runtime.arrays import Array, Floats, Ints, Matrix, readonly
from tenfold.runtime.jit import kernel

# Clipping here keeps squares finite and never raises a score. See `shortlist.TRUSTED`.
_FAR = 1e16


class Scorer(NamedTuple):
    """`scan(rows, lists)` scores a block of queries against consecutive ranges of rows in turn."""

    scan: Callable[[slice, Lists], None]
    query_sizes: Floats
    error: float


def _error(n_terms: int) -> float:
    return (n_terms + 8) * float(np.finfo(np.float32).eps)


class DenseScreen:
    """A Euclidean score is |q|^2 + |x|^2 - 2 q.x, and a Manhattan score is the sum of |q - x|.

    A range of rows must start at a multiple of `LANES`.
    """

    def __init__(self, space: Space) -> None:
        self._space = space
        self._error = _error(space.rows.shape[1])
        self._rows, _ = self._packed(space.rows, LANES)

    def scorer(self, queries: Matrix) -> Scorer:
        packed, sizes = self._packed(queries, patches.QUERIES)
        is_euclidean = self._space.p == 2
        if is_euclidean:
            packed[:, 1:] *= -2
        patch = np.empty(patches.QUERIES * LANES, np.float32)

        def scan(rows: slice, lists: Lists) -> None:
            _scan_dense(packed, self._rows, rows.start, rows.stop, is_euclidean, patch, lists)

        return Scorer(scan, sizes, self._error)

    def _packed(self, rows: Floats, group_size: int) -> tuple[Array, Floats]:
        """Return the rows in groups, as `patches` reads them, and their sizes."""
        space = self._space
        n_rows, width = rows.shape
        n_groups = -(-n_rows // group_size)
        packed = np.zeros((n_groups, width + 1, group_size), np.float32)
        sizes = np.zeros(n_groups * group_size)
        _pack(
            readonly(rows), readonly(space.centre), readonly(space.factors), space.p, packed, sizes
        )
        if space.cosine:
            sizes[:] = 1.0
        # A sum of absolute differences does not contain the sizes, as the expanded square does.
        packed[:, 0] = sizes.reshape(n_groups, -1) * ((space.p == 2) - self._error)
        return packed, sizes[:n_rows]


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

        def scan(rows: slice, lists: Lists) -> None:
            row_sizes = self._sizes[rows] * (1 - error)
            scores = np.empty(len(row_sizes) + LANES, np.float32)
            _scan_sparse(*parts, row_sizes, rows.start, self._space.p, scores, lists)

        return Scorer(scan, sizes, error)

    def _scaled(self, rows: Matrix) -> tuple[Matrix, Floats]:
        values = np.clip(rows.data * self._space.factors[rows.indices], -_FAR, _FAR)
        rows = sparse.csr_array((values, rows.indices, rows.indptr), shape=rows.shape)
        if self._space.cosine:
            return rows, np.ones(rows.shape[0])
        return rows, abs(rows).power(self._space.p).sum(axis=1)


@kernel(reorder=True, allocates=False)
def _pack(
    rows: Floats, centre: Floats, factors: Floats, p: float, packed: Array, sizes: Floats
) -> None:
    for row in range(len(rows)):
        group, place = divmod(row, packed.shape[2])
        size = 0.0
        for column in range(len(centre)):
            value = min(max((rows[row, column] - centre[column]) * factors[column], -_FAR), _FAR)
            packed[group, column + 1, place] = value
            size += value * value if p == 2 else abs(value)
        sizes[row] = size


@kernel(allocates=False)
def _scan_dense(
    queries: Array,
    rows: Array,
    first_row: int,
    end_row: int,
    is_euclidean: bool,
    patch: Array,
    lists: Lists,
) -> None:
    n_queries = len(lists[2])
    for row in range(first_row, end_row, LANES):
        for group in range(len(queries)):
            if is_euclidean:
                patches.sum_products(queries[group], rows[row // LANES], patch)
            else:
                patches.sum_differences(queries[group], rows[row // LANES], patch)
            for place in range(patches.QUERIES):
                query = group * patches.QUERIES + place
                if query < n_queries:
                    collect(lists, query, patch, place * LANES, row, end_row)


@kernel(allocates=False)
def _scan_sparse(
    queries: Compressed,
    by_column: Compressed,
    cursors: Ints,
    query_sizes: Floats,
    row_sizes: Floats,
    first_row: int,
    p: float,
    scores: Array,
    lists: Lists,
) -> None:
    """`cursors` hold how far each value of the queries has got in its column's list."""
    query_values, columns, query_starts = queries
    values, rows, starts = by_column
    end_row = first_row + len(row_sizes)
    for query in range(len(query_sizes)):
        for row in range(len(row_sizes)):
            scores[row] = query_sizes[query] + row_sizes[row]
        for entry in range(query_starts[query], query_starts[query + 1]):
            ours, cursor, end = query_values[entry], cursors[entry], starts[columns[entry] + 1]
            while cursor < end and rows[cursor] < end_row:
                theirs = values[cursor]
                shared = (
                    2 * ours * theirs if p == 2 else abs(ours) + abs(theirs) - abs(ours - theirs)
                )
                scores[rows[cursor] - first_row] -= shared
                cursor += 1
            cursors[entry] = cursor
        for start in range(0, len(row_sizes), LANES):
            collect(lists, query, scores, start, first_row + start, end_row)
