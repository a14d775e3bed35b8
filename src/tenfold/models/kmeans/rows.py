"""Distances from dense or sparse rows to a set of centres, whatever the columns' offsets."""

from collections.abc import Callable
from functools import cached_property
from typing import TypeAlias

import numpy as np
from scipy import sparse

from tenfold.base.matrices import Compressed, compressed_rows
from tenfold.models.kmeans import kernels
from tenfold.runtime.arrays import Array, Floats, Ints, Matrix, readonly
from tenfold.runtime.lanes import WIDTH
from tenfold.runtime.threads import row_blocks, thread_map

# A table of this many distances stays in the processor's cache.
_TILE_CELLS = 2**17
_FEW_CENTRES = 12
# So few terms are summed sooner than a thread can be called in.
_UNSHARED_TERMS = 2**23
# Estimates serve as distances where their error is certainly below this share.
_ACCURACY = 1e-8
# Squares between this and its inverse neither overflow nor vanish in single precision.
_SINGLE_RANGE = 1e25

# Takes positions. Returns a table and the rows' norms, whose sum is the squared distance, and the
# share of that distance plus the norm by which it may be wrong.
DistanceEstimate: TypeAlias = Callable[[Ints], tuple[Array, Floats, float]]


class Ruler:
    """Distances to one set of centres: `estimates` from rough to fine, and the `exact` values."""

    _rows: "Rows"

    def estimates(self) -> list[DistanceEstimate]:
        return [self._as_estimate]

    def _as_estimate(self, positions: Ints) -> tuple[Array, Floats, float]:
        return self.exact(positions), np.zeros(len(positions)), self._rows.error

    def exact(self, positions: Ints) -> Floats:
        raise NotImplementedError


class _DenseRuler(Ruler):
    """Estimates by a matrix product; differences decide whatever that leaves in doubt."""

    _rows: "DenseRows"

    def __init__(self, rows: "DenseRows", centres: Floats) -> None:
        self._rows, self._centres = rows, readonly(centres)

    @cached_property
    def _factors(self) -> Floats:
        shifted = self._centres - self._rows.origin
        factors = np.empty((len(shifted), shifted.shape[1] + 1))
        factors[:, :-1], factors[:, -1] = -2 * shifted, np.einsum("ij,ij->i", shifted, shifted)
        return factors

    def estimates(self) -> list[DistanceEstimate]:
        rows, count = self._rows, len(self._centres)
        # A product needs shifted copies, which few centres or few rows do not repay.
        if rows.singles is None and (count <= _FEW_CENTRES or count * rows.X.size < _TILE_CELLS):
            return [self._as_estimate]
        if rows.singles is None or not self._factors[:, -1].max() < _SINGLE_RANGE:
            return [self._in_double]
        (shifted, norms), factors = rows.singles, self._factors.astype(np.float32)

        def in_single(positions: Ints) -> tuple[Array, Floats, float]:
            table = factors @ shifted.take(positions, axis=0).T
            return table, norms.take(positions), rows.error * 2**29

        return [in_single, self._in_double]

    def _in_double(self, positions: Ints) -> tuple[Array, Floats, float]:
        shifted, norms = self._rows.shifted(positions)
        return self._factors @ shifted.T, norms, self._rows.error

    def exact(self, positions: Ints) -> Floats:
        table = np.empty((len(self._centres), len(positions)))
        kernels.dense_distances(self._rows.X, positions, self._centres, table)
        return table


class _SparseRuler(Ruler):
    _rows: "SparseRows"

    def __init__(self, rows: "SparseRows", centres: Floats) -> None:
        self._rows, self._count = rows, len(centres)
        self._by_column = np.zeros((centres.shape[1], -(-len(centres) // WIDTH) * WIDTH))
        self._by_column[:, : len(centres)] = centres.T
        self._norms = np.zeros(self._by_column.shape[1]), np.zeros(self._by_column.shape[1])
        kernels.split_norms(self._by_column, *self._norms)

    def exact(self, positions: Ints) -> Floats:
        table = np.empty((len(positions), self._by_column.shape[1]))
        kernels.sparse_distances(self._rows.cells, positions, self._by_column, self._norms, table)
        return np.ascontiguousarray(table.T[: self._count])


class Rows:
    """Checked rows. Sums of rows are taken about `origin`, a point among them."""

    def __init__(self, X: Matrix, near: Floats) -> None:
        self.X, self._near = X, near
        self.count = int(X.shape[0])
        # Bounds the rounding in a product of this length, with room for the shift and the sums.
        self.error = 5 * (X.shape[1] + 4) * 2.0**-53

    @cached_property
    def origin(self) -> Floats:
        # Middle values, because one wild row would carry a mean far from all the others.
        few = np.sort(self._near[:: 1 + len(self._near) // 32], axis=0)
        return readonly(few[len(few) // 2])

    @cached_property
    def cells(self) -> Compressed:
        return compressed_rows(self.X)

    def expect_many_rounds(self) -> None:
        """Make whatever pays only if the rows are read many times."""

    def ruler(self, centres: Floats) -> Ruler:
        raise NotImplementedError

    def take(self, positions: Ints) -> Floats:
        raise NotImplementedError

    def tile_size(self, n_centres: int) -> int:
        raise NotImplementedError

    def squared_distances(self, centres: Floats) -> Floats:
        """Return shape (n_centres, n_rows)."""
        ruler, result = self.ruler(centres), np.empty((len(centres), self.count))
        finest = ruler.estimates()[-1]

        def measure(tile: slice) -> None:
            positions = np.arange(tile.start, tile.stop)
            table, norms, error = finest(positions)
            table += norms
            doubtful = ~(table.min(axis=0) * _ACCURACY >= error * norms)
            if doubtful.any():
                table[:, doubtful] = ruler.exact(positions[doubtful])
            result[:, tile] = table

        thread_map(measure, row_blocks(self.count, self.tile_size(len(centres))))
        return result

    def own_distances(self, centres: Floats, labels: Ints) -> Floats:
        """Return each row's squared distance from the centre that it is assigned to."""
        raise NotImplementedError


class DenseRows(Rows):
    # The shifted rows in single precision, and their norms.
    singles: tuple[Array, Floats] | None = None

    def shifted(self, positions: Ints) -> tuple[Floats, Floats]:
        """Return some rows as (x - origin, 1), and their squared norms."""
        shifted, norms = np.empty((len(positions), self.X.shape[1] + 1)), np.empty(len(positions))
        kernels.gather(self.X, positions, self.origin, shifted, norms)
        return shifted, norms

    def expect_many_rounds(self) -> None:
        width = self.X.shape[1]
        # Longer sums lose too many digits to settle anything, and few rows are quick anyway.
        if width > 2000 or self.X.size < _TILE_CELLS:
            return
        shifted, norms = np.empty((self.count, width + 1), np.float32), np.empty(self.count)

        def convert(tile: slice) -> None:
            positions = np.arange(tile.start, tile.stop)
            kernels.gather(self.X, positions, self.origin, shifted[tile], norms[tile])

        thread_map(convert, row_blocks(self.count, self.tile_size(1)))
        if norms.max() < _SINGLE_RANGE:
            self.singles = shifted, norms + 1 / _SINGLE_RANGE

    def ruler(self, centres: Floats) -> Ruler:
        return _DenseRuler(self, centres)

    def take(self, positions: Ints) -> Floats:
        return self.X[positions]

    def tile_size(self, n_centres: int) -> int:
        if self.X.size * n_centres <= _UNSHARED_TERMS:
            return self.count
        return max(128, _TILE_CELLS // max(n_centres, self.X.shape[1]))

    def own_distances(self, centres: Floats, labels: Ints) -> Floats:
        def measure(tile: slice) -> Floats:
            gaps = centres.take(labels[tile], axis=0)
            gaps -= self.X[tile]
            return np.einsum("ij,ij->i", gaps, gaps)

        return np.concatenate(thread_map(measure, row_blocks(self.count, self.tile_size(1))))


class SparseRows(Rows):
    def __init__(self, X: Matrix) -> None:
        if not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
        super().__init__(X, np.zeros((1, X.shape[1])))

    def ruler(self, centres: Floats) -> Ruler:
        return _SparseRuler(self, centres)

    def take(self, positions: Ints) -> Floats:
        return np.asarray(self.X[positions].toarray(), dtype=np.float64)

    def tile_size(self, n_centres: int) -> int:
        return max(128, _TILE_CELLS // n_centres)

    def own_distances(self, centres: Floats, labels: Ints) -> Floats:
        ruler = self.ruler(centres)

        def measure(tile: slice) -> Floats:
            table = ruler.exact(np.arange(tile.start, tile.stop))
            return table[labels[tile], np.arange(table.shape[1])]

        tiles = row_blocks(self.count, self.tile_size(len(centres)))
        return np.concatenate(thread_map(measure, tiles))


def as_rows(X: Matrix, near: Matrix) -> Rows:
    """Wrap a checked array or CSR matrix. `near` holds points that lie among its rows."""
    return SparseRows(X) if sparse.issparse(X) else DenseRows(readonly(X), near)
