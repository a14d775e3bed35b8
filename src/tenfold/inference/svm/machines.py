"""Fitted machines that share their support vectors, and their values on new rows."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TypeVar

import numpy as np
from scipy import sparse

from tenfold.base.matrices import Compressed, compressed, dense, like
from tenfold.inference.form import Form, require, require_shape
from tenfold.inference.svm.functions import FORMULAS, Kernel
from tenfold.inference.svm.points import Embedding, Points, centre_of, centred
from tenfold.runtime.arrays import Floats, Ints, Matrix, readonly
from tenfold.runtime.jit import kernel
from tenfold.runtime.primitives import unsigned
from tenfold.runtime.threads import check_cancelled, row_blocks, thread_map

Result = TypeVar("Result")
_BLOCK_QUERIES = 256
_TILE_VECTORS = 384
_BLOCK_VALUES = 2**20
_FEW_CELLS = 2**15


@dataclass(frozen=True, eq=False)
class Machines(Form):
    """Machine m gives sum_s coefs[m, s] K(vectors[s], x) + intercepts[m]. `coefs` is sparse.

    Several machines are one for each pair of classes. `support` holds the vectors' training rows,
    which a precomputed kernel needs. Vectors that `are_centres` each stand for several rows.
    """

    kernel: Kernel
    vectors: Matrix
    coefs: Matrix
    intercepts: Floats
    support: Ints
    by_margin: bool = False
    are_centres: bool = False

    @property
    def holds_rows(self) -> bool:
        return not self.are_centres

    def check(self) -> None:
        require_shape((None,), intercepts=self.intercepts)
        require_shape((len(self.intercepts), self.vectors.shape[0]), coefs=self.coefs)
        is_known = self.kernel.name in FORMULAS and self.kernel.gamma >= 0 <= self.kernel.degree
        require(is_known and sparse.issparse(self.coefs), "the kernel is unknown")
        require(math.comb(self.n_classes, 2) == len(self.intercepts), "a machine is missing")

    @property
    def n_classes(self) -> int:
        return math.isqrt(2 * len(self.intercepts)) + 1

    def apply(self, rows: Matrix) -> Floats:
        """Return the one machine's value, or each class's `tournament` score or `narrowest`."""
        require_shape((None, self.vectors.shape[1]), rows=rows)

        def scores(values: Floats) -> Floats:
            if len(values) == 1:
                return values
            if self.by_margin:
                return narrowest(values[None], self.n_classes)[0]
            return tournament(values[None], self.n_classes)[1][0]

        return np.hstack(self.evaluate(rows, scores)).T

    def planes(self) -> Matrix:
        """Return each machine's column weights under a linear kernel."""
        # Coefficients sum to zero, so centring changes nothing but the rounding.
        return self.coefs @ centred(self.vectors, centre_of(self.vectors))

    def evaluate(self, queries: Matrix, finish: Callable[[Floats], Result]) -> list[Result]:
        """Pass the values (n_machines, n) of each block of n queries through `finish`."""
        size = min(max(1, _BLOCK_VALUES // len(self.intercepts)), _BLOCK_QUERIES)

        def evaluate_block(block: slice) -> Result:
            own = queries if queries.shape[0] <= size else queries[block]
            values = self._expand(own) + self.intercepts[:, None]
            if not np.isfinite(values).all():
                raise ValueError("The kernel overflows on these rows. Check them for huge values.")
            return finish(values)

        return thread_map(evaluate_block, row_blocks(queries.shape[0], size))

    @cached_property
    def _planes(self) -> Matrix:
        return self.planes()

    @cached_property
    def _dense_coefs(self) -> Floats:
        """Every machine uses every centre, whereas few share a support vector."""
        return dense(self.coefs)

    @cached_property
    def _embedded(self) -> tuple[Embedding, Points, Compressed]:
        embed = Embedding(self.vectors, self.kernel)
        return embed, embed(self.vectors), compressed(self.coefs)

    def _expand(self, queries: Matrix) -> Floats:
        if self.kernel.name == "precomputed":
            return self.coefs @ queries[:, self.support].T
        if self.kernel.name == "linear":
            return dense(self._planes @ queries.T)
        embed, points, coefs = self._embedded
        # Sparse arithmetic takes long to start, so a few rows are quicker dense.
        is_few = queries.shape[0] * queries.shape[1] <= _FEW_CELLS
        placed = embed(dense(queries) if is_few else like(self.vectors, queries))
        if self.are_centres:
            return self._dense_coefs @ self.kernel.apply(points.against(slice(None), placed))
        cursors = coefs[2][:-1].copy()
        totals = np.zeros((len(cursors), queries.shape[0]))
        # Few queries take longer tiles, so that each call still has enough to do.
        length = _TILE_VECTORS * max(_BLOCK_QUERIES // queries.shape[0], 1)
        for tile in row_blocks(self.vectors.shape[0], length):
            check_cancelled()
            values = self.kernel.apply(points.against(tile, placed))
            _accumulate(coefs, cursors, readonly(values), tile.start, totals)
        return totals


@cache
def _pairs(n_classes: int) -> tuple[Ints, ...]:
    return np.triu_indices(n_classes, 1)


def tournament(values: Floats, n_classes: int) -> tuple[Floats, Floats]:
    """Turn values (n_settings, n_pairs, n) into wins and scores (n_settings, n_classes, n)."""
    first, second = _pairs(n_classes)
    shape = len(values), n_classes, n_classes, values.shape[2]
    won, against = np.zeros(shape, bool), np.zeros(shape)
    won[:, first, second], won[:, second, first] = values >= 0, values < 0
    against[:, first, second], against[:, second, first] = values, -values
    wins, margins = won.sum(axis=2, dtype=float), against.sum(axis=2)
    return wins, wins + margins / (3 * (np.abs(margins) + 1))


def narrowest(values: Floats, n_classes: int) -> Floats:
    """Return each class's margin over its strongest rival, shaped as the scores of `tournament`."""
    margins, start = np.full((len(values), n_classes, values.shape[2]), np.inf), 0
    for first in range(n_classes - 1):
        against_later = values[:, start : (start := start + n_classes - 1 - first)]
        margins[:, first] = np.minimum(margins[:, first], against_later.min(axis=1))
        margins[:, first + 1 :] = np.minimum(margins[:, first + 1 :], -against_later)
    return margins


@kernel(reorder=True, allocates=False)
def _accumulate(coefs: Compressed, cursors: Ints, tile: Floats, first: int, totals: Floats) -> None:
    """Add the terms of the vectors from `first` on; `cursors` hold each machine's next term."""
    values, vectors, starts = coefs
    for machine in range(len(cursors)):
        cursor, total, end = cursors[machine], totals[machine], starts[machine + 1]
        if len(total) == 1 and cursor < end and len(tile) > vectors[end - 1] - first:
            # A lone query's sum stays in a register.
            own = 0.0
            for term in range(unsigned(cursor), unsigned(end)):
                own += values[term] * tile[unsigned(vectors[term] - first), 0]
            total[0], cursor = total[0] + own, end
        while cursor < end and vectors[cursor] < first + len(tile):
            coef, row = values[cursor], tile[vectors[cursor] - first]
            for query in range(len(total)):
                total[query] += coef * row[query]
            cursor += 1
        cursors[machine] = cursor
