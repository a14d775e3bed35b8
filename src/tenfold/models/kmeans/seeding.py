"""Where the centres start."""

import numpy as np

from tenfold.models.kmeans.rows import Rows
from tenfold.runtime.arrays import Floats, Ints

# Dense rows beyond this many cells are sampled for the start, in memory and on Dask alike.
SAMPLE_CELLS = 2**24


def sample_positions(
    shape: tuple[int, int], n_clusters: int, random: np.random.RandomState
) -> Ints | slice:
    """Choose the rows from which the starts and the tolerance are worked out."""
    size = max(SAMPLE_CELLS // shape[1], 100 * n_clusters)
    if shape[0] <= size:
        return slice(None)
    generator = np.random.default_rng(random.randint(2**31 - 1))
    return np.sort(generator.choice(shape[0], size, replace=False))


def _draw(odds: Floats, uniform: Floats) -> Ints:
    running = np.cumsum(odds)
    return np.minimum(running.searchsorted(uniform * running[-1], "right"), len(odds) - 1)


def spread_out(
    rows: Rows, weights: Floats, n_clusters: int, random: np.random.RandomState
) -> Floats:
    """Greedy k-means++: draw a few rows in proportion to their squared distance from the nearest
    centre so far, and keep the one that lowers the inertia most.

    References
    ----------
    Arthur and Vassilvitskii (2007), k-means++: the advantages of careful seeding.
    """
    trials = 2 + int(np.log(n_clusters))
    centres = [rows.take(_draw(weights, random.uniform(size=1)))]
    (nearest,) = rows.squared_distances(centres[0])
    for _ in range(1, n_clusters):
        candidates = rows.take(_draw(weights * nearest, random.uniform(size=trials)))
        table = rows.squared_distances(candidates)
        np.minimum(table, nearest, out=table)
        best = (table @ weights).argmin()
        centres.append(candidates[[best]])
        nearest = table[best]
    return np.concatenate(centres)


def at_random(
    rows: Rows, weights: Floats, n_clusters: int, random: np.random.RandomState
) -> Floats:
    too_few = bool(np.count_nonzero(weights) < n_clusters)
    return rows.take(random.choice(rows.count, n_clusters, too_few, weights / weights.sum()))
