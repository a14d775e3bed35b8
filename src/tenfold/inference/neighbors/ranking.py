"""The k nearest rows offered so far, ordered by distance and then by row number."""

import numpy as np

from tenfold.runtime.arrays import Floats, Ints, readonly
from tenfold.runtime.jit import kernel

NO_ROW = np.iinfo(np.intp).max


class Ranking:
    """One heap for each query, with the worst of its k rows on top."""

    def __init__(self, n_queries: int, k: int) -> None:
        self._distances = np.full((n_queries, k), np.inf)
        self._rows = np.full((n_queries, k), NO_ROW)

    def offer(self, distances: Floats, rows: Ints, counts: Ints) -> None:
        """Consider the first `counts[q]` distances and rows of each query q."""
        offered = readonly(distances), readonly(rows, np.intp), readonly(counts, np.intp)
        _offer(*offered, self._distances, self._rows)

    def worst(self) -> Floats:
        """Return each query's k-th distance, which is infinite until it has k rows."""
        return self._distances[:, 0]

    def finish(self) -> tuple[Floats, Ints]:
        """Return distances and rows, nearest first. Nothing may be offered afterwards."""
        _sort_heaps(self._distances, self._rows)
        return self._distances, self._rows


def consecutive(n_queries: int, rows: slice) -> tuple[Ints, Ints]:
    """Return the rows and counts that make a whole range the candidates of every query."""
    numbers = np.arange(rows.start, rows.stop)
    return np.tile(numbers, (n_queries, 1)), np.full(n_queries, len(numbers))


@kernel(inline=True, allocates=False)
def _precedes(distance: float, row: int, other_distance: float, other_row: int) -> bool:
    return (distance < other_distance) | ((distance == other_distance) & (row < other_row))


@kernel(inline=True, allocates=False)
def _replace_top(
    distances: Floats, rows: Ints, query: int, size: int, distance: float, row: int
) -> None:
    parent = 0
    while 2 * parent + 1 < size:
        left = 2 * parent + 1
        right = min(left + 1, size - 1)
        child = left + _precedes(
            distances[query, left], rows[query, left], distances[query, right], rows[query, right]
        )
        if not _precedes(distance, row, distances[query, child], rows[query, child]):
            break
        distances[query, parent] = distances[query, child]
        rows[query, parent] = rows[query, child]
        parent = child
    distances[query, parent] = distance
    rows[query, parent] = row


@kernel(allocates=False)
def _offer(offered: Floats, candidates: Ints, counts: Ints, distances: Floats, rows: Ints) -> None:
    for query in range(len(counts)):
        for position in range(counts[query]):
            distance, row = offered[query, position], candidates[query, position]
            if _precedes(distance, row, distances[query, 0], rows[query, 0]):
                _replace_top(distances, rows, query, rows.shape[1], distance, row)


@kernel(allocates=False)
def _sort_heaps(distances: Floats, rows: Ints) -> None:
    for query in range(len(rows)):
        for last in range(rows.shape[1] - 1, 0, -1):
            distance, row = distances[query, last], rows[query, last]
            distances[query, last] = distances[query, 0]
            rows[query, last] = rows[query, 0]
            _replace_top(distances, rows, query, last, distance, row)
