"""The form of a nearest-neighbour model."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from tenfold.inference.form import Form, require, require_positions, require_shape
from tenfold.inference.neighbors.search import Search, SpaceSearch, in_blocks
from tenfold.inference.neighbors.votes import means, tallies, weigh
from tenfold.runtime.arrays import Floats, Matrix


@dataclass(frozen=True, eq=False)
class NearestRows(Form):
    """The mean of the `k` nearest rows' `targets`, or with `n_classes` the shares of their votes.

    `p` is the power of the Minkowski distance, and None for Chebyshev's.
    """

    rows: Matrix
    targets: Floats
    n_classes: int
    k: int
    weights: Literal["uniform", "distance"]
    p: float | None
    cosine: bool
    column_weights: Floats

    holds_rows = True

    def check(self) -> None:
        require_shape((None, None), rows=self.rows)
        require_shape(self.rows.shape[:1], targets=self.targets)
        require_shape(self.rows.shape[1:], column_weights=self.column_weights)
        require(0 < self.k <= len(self.targets) >= self.n_classes, "there are too few rows")
        is_distance = self.p is None or self.p > 0
        require(is_distance and self.column_weights.min() >= 0, "the distance is unknown")
        if self.n_classes:
            require_positions(self.n_classes, targets=self.targets.astype(np.intp))

    @cached_property
    def _search(self) -> Search:
        return SpaceSearch(self.rows, self.p or math.inf, self.column_weights, self.cosine)

    def apply(self, rows: Matrix) -> Floats:
        require_shape((None, self.rows.shape[1]), rows=rows)
        distances, nearest = in_blocks(self._search, rows, self.k, None)
        targets, weights = self.targets[nearest], weigh(distances, self.weights)
        if not self.n_classes:
            return means(targets[:, :, None], weights, [self.k])[0]
        tally = next(tallies(targets.astype(np.intp), weights, self.n_classes, [self.k]))
        return tally / tally.sum(axis=1, keepdims=True)
