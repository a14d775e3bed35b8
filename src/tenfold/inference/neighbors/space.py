"""The training rows, and the float64 distances to them that decide every search.

A distance is summed from differences, column by column in order. So it ignores offsets, and has
the same bits whichever algorithm asks for it and whether the rows are dense or sparse.
"""

import math

import numpy as np
from scipy import sparse

from tenfold.base.matrices import Compressed, compressed, like, suitable_layout
from tenfold.runtime.arrays import Floats, Ints, Matrix, readonly
from tenfold.runtime.jit import kernel
from tenfold.runtime.threads import check_cancelled, row_blocks

_SAMPLE_ROWS = 64
# Bounds the time between checks for Ctrl-C.
_TERMS_PER_CALL = 2**22


class Space:
    """Rows under the distance (sum_j w_j |x_j - y_j|^p)^(1/p), or under 1 - cosine.

    Attributes
    ----------
    centre, unit
        A typical row and a power of two near a typical distance. Measuring in that unit keeps
        powers within range, and changes no bits.
    factors
        What each column's differences are multiplied by: w^(1/p) / unit.
    """

    def __init__(self, X: Matrix, p: float, weights: Floats, *, cosine: bool = False) -> None:
        self.p, self.cosine = p, cosine
        self._stretch = weights ** (1 / p) if p < math.inf else np.sign(weights)
        self.rows = suitable_layout(X)
        self.centre, self.unit = np.zeros(X.shape[1]), 1.0
        self.factors = np.ones(X.shape[1])
        if cosine:
            self.rows = self.admit(self.rows)
        else:
            self.centre, self.unit = _typical(self.rows, self._stretch)
            self.factors = self._stretch / self.unit

    def admit(self, queries: Matrix) -> Matrix:
        """Put a block of queries in the form of the training rows."""
        queries = like(self.rows, queries)
        return _directions(queries, self._stretch) if self.cosine else queries

    def distances(self, queries: Matrix, candidates: Ints, counts: Ints) -> Floats:
        """Return the distances from each admitted query q to its first `counts[q]` candidates."""
        out = np.empty(candidates.shape)
        candidates, counts = readonly(candidates, np.intp), readonly(counts, np.intp)
        metric = readonly(self.factors), self.p, self.unit, self.cosine
        terms = counts.max(initial=1) * (self.rows.size // self.rows.shape[0] + 1)
        for block in row_blocks(len(counts), max(1, _TERMS_PER_CALL // terms)):
            check_cancelled()
            task = candidates[block], counts[block], *metric, out[block]
            if sparse.issparse(queries):
                _sparse_distances(compressed(queries[block]), compressed(self.rows), *task)
            else:
                _dense_distances(readonly(queries[block]), readonly(self.rows), *task)
        return out

    def reduced(self, distances: Floats) -> Floats:
        """Return the sums of powers from which these distances came."""
        return 2 * distances if self.cosine else (distances / self.unit) ** self.p


def _typical(rows: Matrix, stretch: Floats) -> tuple[Floats, float]:
    """Medians of a sample, since one outlier would drag a mean away from all other rows."""
    sample = rows[:: max(1, rows.shape[0] // _SAMPLE_ROWS)]
    if sparse.issparse(sample):
        centre = np.zeros(rows.shape[1])
        spreads = np.abs(sample.data) * stretch[sample.indices]
    else:
        centre = np.sort(sample, axis=0)[len(sample) // 2]
        spreads = (np.abs(sample - centre) * stretch).max(axis=1)
    spreads = np.sort(spreads[spreads > 0])
    exponent = math.frexp(spreads[len(spreads) // 2])[1] if len(spreads) else 0
    return centre, 2.0 ** min(max(exponent, -1000), 1000)


def _directions(rows: Matrix, stretch: Floats) -> Matrix:
    """Return the stretched rows at unit length. A row of zeros stays as it is."""
    if sparse.issparse(rows):
        values = rows.data * stretch[rows.indices]
        _normalise(values, readonly(rows.indptr, np.intp))
        rows = rows.copy()
        rows.data = values
        return rows
    values = (rows * stretch).ravel()
    _normalise(values, readonly(np.arange(len(rows) + 1) * rows.shape[1], np.intp))
    return values.reshape(rows.shape)


@kernel(allocates=False)
def _normalise(values: Floats, starts: Ints) -> None:
    for row in range(len(starts) - 1):
        entries = values[starts[row] : starts[row + 1]]
        largest = total = 0.0
        for value in entries:
            largest = max(largest, abs(value))
        if largest > 0:
            for value in entries:
                total += (value / largest) ** 2
            for entry in range(len(entries)):
                entries[entry] = entries[entry] / largest / math.sqrt(total)


@kernel(inline=True, allocates=False)
def _add_power(total: float, difference: float, p: float) -> float:
    if p == 2:
        return total + difference * difference
    if p == 1:
        return total + abs(difference)
    return max(total, abs(difference)) if p == math.inf else total + abs(difference) ** p


@kernel(inline=True, allocates=False)
def _distance(total: float, product: float, p: float, unit: float, cosine: bool) -> float:
    if cosine:
        # Differences resolve small angles; the product ties all perpendicular rows at exactly 1.
        return total / 2 if product > 0.5 else 1 - product
    if p == 2:
        return unit * math.sqrt(total)
    return unit * (total if p == 1 or p == math.inf else total ** (1 / p))


@kernel(allocates=False)
def _dense_distances(
    queries: Floats,
    rows: Floats,
    candidates: Ints,
    counts: Ints,
    factors: Floats,
    p: float,
    unit: float,
    cosine: bool,
    out: Floats,
) -> None:
    for query in range(len(counts)):
        for position in range(counts[query]):
            row = candidates[query, position]
            total = product = 0.0
            for column in range(len(factors)):
                ours, theirs = queries[query, column], rows[row, column]
                total = _add_power(total, (ours - theirs) * factors[column], p)
                product += ours * theirs
            out[query, position] = _distance(total, product, p, unit, cosine)


@kernel(allocates=False)
def _sparse_distances(
    queries: Compressed,
    rows: Compressed,
    candidates: Ints,
    counts: Ints,
    factors: Floats,
    p: float,
    unit: float,
    cosine: bool,
    out: Floats,
) -> None:
    query_values, query_columns, query_starts = queries
    values, columns, starts = rows
    width = len(factors)
    for query in range(len(counts)):
        for position in range(counts[query]):
            row = candidates[query, position]
            left, left_end = query_starts[query], query_starts[query + 1]
            right, right_end = starts[row], starts[row + 1]
            total = product = 0.0
            while left < left_end or right < right_end:
                left_column = query_columns[left] if left < left_end else width
                right_column = columns[right] if right < right_end else width
                column = min(left_column, right_column)
                ours = query_values[left] if left_column == column else 0.0
                theirs = values[right] if right_column == column else 0.0
                left += left_column == column
                right += right_column == column
                total = _add_power(total, (ours - theirs) * factors[column], p)
                product += ours * theirs
            out[query, position] = _distance(total, product, p, unit, cosine)
