"""Which cluster each row is in, kept up to date as the centres move."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tenfold.models.kmeans import kernels
from tenfold.models.kmeans.rows import Rows
from tenfold.runtime.arrays import Floats, Ints
from tenfold.runtime.threads import check_cancelled, row_blocks, thread_map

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
        self._rows, self._weights = rows, weights
        self.origin = rows.origin
        self.forget()

    def forget(self) -> None:
        """Make the next round start from nothing."""
        self.labels = np.zeros(self._rows.count, dtype=np.intp)
        self._margins = np.zeros(self._rows.count)
        self._centres: Floats | None = None
        self._sums: Floats | None = None

    def assign(self, centres: Floats) -> list[tuple[Ints, Ints]]:
        """Label every row, and return the positions and old labels of those that changed."""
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

        def assign_block(block: slice) -> tuple[Ints, Ints]:
            labels, margins = self.labels[block], self._margins[block]
            before, doubtful = labels.copy(), np.empty_like(labels)
            doubtful = doubtful[: kernels.reopen(labels, margins, closing, block.start, doubtful)]
            for estimate in estimates:
                for tile in tiles(doubtful):
                    kernels.two_nearest(*estimate(tile), tile, self.labels, self._margins)
                doubtful = block.start + (~(margins > 0)).nonzero()[0]
            for tile in tiles(doubtful):
                self.labels[tile] = ruler.exact(tile).argmin(axis=0)
            (changed,) = (before != labels).nonzero()
            return block.start + changed, before[changed]

        return thread_map(assign_block, row_blocks(self._rows.count, size * _TILES_IN_A_BLOCK))

    def tally(self, centres: Floats) -> Tally:
        """Assign the rows. Only those that changed cluster are read again for the sums."""
        changes = self.assign(centres)
        if self._sums is None:
            self._sums = np.zeros(centres.shape)
            everyone = np.arange(self._rows.count)
            self._rows.add_to(self._sums, everyone, self._weights.copy(), self.labels)
        else:
            positions, before = map(np.concatenate, zip(*changes, strict=True))
            weights = self._weights[positions]
            self._rows.add_to(self._sums, positions, -weights, before)
            self._rows.add_to(self._sums, positions, weights, self.labels[positions])
        return Tally(np.bincount(self.labels, self._weights, len(centres)), self._sums)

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
