"""Searches under distances that are not Minkowski or cosine."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from tenfold.inference.neighbors.ranking import Ranking, consecutive
from tenfold.inference.neighbors.search import TILE_ROWS, Neighbours
from tenfold.runtime.arrays import Matrix
from tenfold.runtime.threads import check_cancelled, row_blocks

# A metric written in Python is slow, so it gets few rows between two checks for Ctrl-C.
_CALLED_ROWS = 64


class MetricScan:
    """Visits every row under any other metric of `sklearn.metrics.pairwise_distances`."""

    def __init__(self, rows: Matrix, metric: Any, options: Mapping[str, Any]) -> None:
        self._rows, self._metric, self._options = rows, metric, options

    def __call__(self, queries: Matrix, k: int) -> Neighbours:
        from sklearn.metrics import pairwise_distances  # Slow to import.

        ranking = Ranking(queries.shape[0], k)
        size = _CALLED_ROWS if callable(self._metric) else TILE_ROWS
        for rows in row_blocks(self._rows.shape[0], size):
            check_cancelled()
            distances = pairwise_distances(queries, self._rows[rows], self._metric, **self._options)
            ranking.offer(distances, *consecutive(len(distances), rows))
        return ranking.finish()


def search_precomputed(distances: Matrix, k: int) -> Neighbours:
    """Rank given distances. In a sparse graph, only the stored entries are neighbours."""
    n_queries, n_rows = distances.shape
    ranking = Ranking(n_queries, k)
    if sparse.issparse(distances):
        counts = np.diff(distances.indptr)
        stored = np.arange(counts.max()) < counts[:, None]
        values, rows = np.zeros(stored.shape), np.zeros(stored.shape, np.intp)
        values[stored], rows[stored] = distances.data, distances.indices
        ranking.offer(values, rows, counts)
    else:
        ranking.offer(distances, *consecutive(n_queries, slice(0, n_rows)))
    return ranking.finish()
