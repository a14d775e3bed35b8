"""Which cluster each row is in, kept up to date as the centres move."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tenfold.models.kmeans import kernels
from tenfold.models.kmeans.rows import DistanceEstimate, Rows
from tenfold.runtime.arrays import Floats, Ints, readonly
from tenfold.runtime.threads import check_cancelled, row_blocks, thread_count, thread_map

_TILES_IN_A_BLOCK = 8


class Tally(NamedTuple):
    """Each cluster's total weight, and the weighted sum of its rows about the origin."""

    weights: Floats
    sums: Floats


class Strays(NamedTuple):
    """The rows furthest from their centres, furthest first, with their squared distances."""

    distances: Floats
    points: Floats
    weights: Floats
    labels: Ints


class Assignment:
    """Nearest centres, with most distances skipped by the triangle inequality.

    Each row keeps a margin: at least how much further its second centre is than its first. A
    round narrows that by no more than the movement of its own centre plus the largest movement of
    another, so a row with some margin left has not changed cluster. A tie goes to the first centre.

    References
    ----------
    Hamerly (2010), Making k-means even faster. The margin is his lower bound less his upper one.
    """

    def __init__(self, rows: Rows, weights: Floats) -> None:
        self._rows, self._weights = rows, readonly(weights)
        self.forget()

    @property
    def origin(self) -> Floats:
        return self._rows.origin

    def forget(self) -> None:
        """Make the next round start from nothing."""
        self.labels = np.zeros(self._rows.count, dtype=np.int32)
        self._margins = np.zeros(self._rows.count)
        self._centres: Floats | None = None
        self._tally: Tally | None = None

    def assign(self, centres: Floats) -> None:
        """Bring `labels` up to date."""
        closing = np.zeros(len(centres))
        if self._centres is not None and len(centres) > 1:
            steps = centres - self._centres
            moved = np.sqrt(np.einsum("ij,ij->i", steps, steps)) * (1 + self._rows.error)
            second, first = moved.argsort()[-2:]
            closing = moved + moved[first]
            closing[first] = moved[first] + moved[second]
        self._centres = centres
        ruler, size = self._rows.ruler(centres), self._rows.tile_size(len(centres))
        estimates = ruler.estimates()

        def tiles(positions: Ints) -> Iterator[Ints]:
            for start in range(0, len(positions), size):
                check_cancelled()
                yield positions[start : start + size]

        def settle(estimate: DistanceEstimate, tile: Ints) -> Ints:
            return tile[: kernels.two_nearest(*estimate(tile), tile, self.labels, self._margins)]

        def assign_block(block: slice) -> None:
            labels, margins = self.labels[block], self._margins[block]
            doubtful = np.empty(len(labels), dtype=np.intp)
            doubtful = doubtful[: kernels.reopen(labels, margins, closing, block.start, doubtful)]
            for estimate in estimates:
                if len(doubtful):
                    doubtful = np.concatenate([settle(estimate, tile) for tile in tiles(doubtful)])
            for tile in tiles(doubtful):
                self.labels[tile] = ruler.exact(tile).argmin(axis=0)

        # Labels are exact however the rows are cut up, so the cut may follow the thread count.
        share = -(-self._rows.count // thread_count())
        block_size = min(max(share, size), size * _TILES_IN_A_BLOCK)
        thread_map(assign_block, row_blocks(self._rows.count, block_size))

    def tally(self, centres: Floats) -> Tally:
        """Assign the rows. Only those that changed cluster are read again for the sums."""
        before = np.full_like(self.labels, -1) if self._tally is None else self.labels.copy()
        self.assign(centres)
        sums = np.zeros(centres.shape) if self._tally is None else self._tally.sums
        self._tally = Tally(np.zeros(len(centres)), sums)
        kernels.move(self._rows.cells, self.origin, self._weights, before, self.labels, self._tally)
        return self._tally

    def strays(self, centres: Floats, count: int) -> Strays:
        self.assign(centres)
        distances = self._rows.own_distances(centres, self.labels) * (self._weights > 0)
        far = np.argsort(-distances, kind="stable")[:count]
        return Strays(distances[far], self._rows.take(far), self._weights[far], self.labels[far])

    def inertia(self, centres: Floats) -> tuple[float, Ints]:
        """Return the weighted sum of squared distances, and the rows in each cluster."""
        self.assign(centres)
        total = (self._rows.own_distances(centres, self.labels) * self._weights).sum()
        return float(total), np.bincount(self.labels, minlength=len(centres))
