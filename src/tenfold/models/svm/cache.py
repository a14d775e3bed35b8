"""Rows of the kernel matrix, computed in batches and kept within a fixed number of bytes."""

import math

import numpy as np

from tenfold.inference.svm.functions import Kernel
from tenfold.inference.svm.points import Measures
from tenfold.runtime.arrays import Floats, Ints
from tenfold.runtime.threads import check_cancelled, row_blocks, thread_map

# Values computed at once: few enough to stay in a core's own cache until they are stored.
_TILE = 2**17
_FEWEST_ROWS = 16
_FEWEST_COLUMNS = 256
_TYPICAL_ROUNDING = 2.0**-26
# Rows are huddled if their squared distances in feature space are this small beside their lengths.
_HUDDLED = 1 / 8


class RowCache:
    """Keeps the rows used last, rounded to float32 as LIBSVM does, which halves the traffic.

    Rows may huddle far from the origin of the feature space: under a tiny gamma, every kernel value
    is nearly 1. Rounding would then erase their differences, so the origin moves to the first row,
    and the cache holds K(x, z) - lift(x) - lift(z). Since the coefficients sum to zero, that is the
    same problem, with an intercept larger by `lifts @ coefs`.
    """

    def __init__(self, measures: Measures, kernel: Kernel, n_bytes: float) -> None:
        self.measures, self.kernel, self.n_bytes = measures, kernel, n_bytes
        diagonal = kernel.apply(measures.diagonal.copy())
        n_rows = len(diagonal)
        lifts = kernel.apply(measures.block(slice(1), slice(None)).copy())[0] - diagonal[0] / 2
        moved = diagonal - 2 * lifts
        spread, largest = float(abs(moved).max()), float(abs(diagonal).max())
        self._is_moved = spread < _HUDDLED * largest
        self._largest = spread if self._is_moved else largest
        self.lifts = lifts if self._is_moved else np.zeros(n_rows)
        self.diagonal = (moved if self._is_moved else diagonal).astype(np.float32)
        self.capacity = min(n_rows, max(_FEWEST_ROWS, int(n_bytes / (4 * n_rows))))
        self.values = np.empty((self.capacity, n_rows), np.float32)
        self._slot_of = np.full(n_rows, -1)
        self._row_in = np.empty(self.capacity, np.intp)
        self._last_used = np.zeros(self.capacity, np.intp)
        self._n_filled = self._clock = 0

    def load(self, rows: Ints) -> Ints:
        """Return where in `values` these rows are. They are distinct, and at most `capacity`."""
        self._clock += 1
        slots = self._slot_of[rows]
        absent = slots < 0
        self._last_used[slots[~absent]] = self._clock
        missing = rows[absent]
        if len(missing):
            slots[absent] = self._slot_of[missing] = vacant = self._vacate(len(missing))
            self._row_in[vacant], self._last_used[vacant] = missing, self._clock
            self._compute(missing, vacant)
        return slots

    def exact_product(self, coefs: Floats) -> Floats:
        """Return the kernel matrix times `coefs`, computed afresh in float64."""
        support = np.flatnonzero(coefs)

        def multiply(columns: slice) -> Floats:
            total = np.zeros(columns.stop - columns.start)
            for batch in row_blocks(len(support), _TILE // _FEWEST_COLUMNS):
                check_cancelled()
                rows = support[batch]
                total += coefs[rows] @ self._exact(rows, columns)
            return total

        return np.concatenate(thread_map(multiply, row_blocks(len(coefs), _FEWEST_COLUMNS)))

    def rounding(self, coefs: Floats) -> float:
        """Estimate how far the product of the cached rows with `coefs` is from the exact one."""
        return _TYPICAL_ROUNDING * math.sqrt(self._largest * coefs.dot(coefs * abs(self.diagonal)))

    def _exact(self, rows: Ints, columns: slice) -> Floats:
        values = self.kernel.apply(self.measures.block(rows, columns))
        if self._is_moved:
            values -= self.lifts[rows, None] + self.lifts[columns]
        return values

    def _vacate(self, count: int) -> Ints:
        filled, self._n_filled = self._n_filled, min(self._n_filled + count, self.capacity)
        unused = np.arange(filled, self._n_filled)
        if len(unused) == count:
            return unused
        oldest = np.argsort(self._last_used[:filled], kind="stable")[: count - len(unused)]
        self._slot_of[self._row_in[oldest]] = -1
        return np.concatenate([unused, oldest])

    def _compute(self, rows: Ints, slots: Ints) -> None:
        def fill(columns: slice) -> None:
            if self._is_moved:
                self.values[slots, columns] = self._exact(rows, columns)
            else:
                self.kernel.store(self.measures.block(rows, columns), self.values, slots, columns)

        size = max(_FEWEST_COLUMNS, _TILE // len(rows))
        thread_map(fill, row_blocks(len(self.diagonal), size))
