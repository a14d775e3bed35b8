"""Keeps, from float32 scores, every row that could be among a query's k nearest.

A score never exceeds the sum of powers D that it stands for (see `screens`), and because a row's
size is at most twice the query's size plus 2 D,

    D <= (score + 6 error * query size) * (1 + 8 error).

So the k-th lowest score gives a limit that no score of the true k nearest rows can pass. Scores
are compared as the integers that share their bits, which are in the same order from zero up.
"""

from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types

from tenfold.runtime.arrays import Array, Floats, Ints
from tenfold.runtime.jit import kernel
from tenfold.runtime.primitives import address_of, instruction, lowest_bit, repeated, step

# The candidates' scores and rows, each (n_queries, room), and each query's count and limit.
Lists: TypeAlias = tuple[Ints, Ints, Ints, Ints]

# Scores are compared this many at a time.
LANES = 16
# A limit beyond this could rest on clipped values, so it is not used.
TRUSTED = 1e10
_UNDERFLOW = 1e-30
_NO_LIMIT = np.iinfo(np.int32).max


class Shortlist:
    """The candidates of each query q are `rows[q, :counts[q]]`."""

    def __init__(self, query_sizes: Floats, error: float, k: int, tile_width: int) -> None:
        n_queries = len(query_sizes)
        self._k, self._crowd = k, 2 * k + 16
        self._slack, self._growth = 6 * error * query_sizes + _UNDERFLOW, 1 + 8 * error
        self._limits = np.full(n_queries, _NO_LIMIT, np.int32)
        # There is room for a whole tile on top of a crowd, in case all its rows tie.
        self._scores = np.empty((n_queries, self._crowd + tile_width), np.int32)
        self.rows = np.empty(self._scores.shape, np.intp)
        self.counts = np.zeros(n_queries, np.intp)

    @property
    def lists(self) -> Lists:
        return self._scores, self.rows, self.counts, self._limits

    def is_due(self, *, last: bool) -> bool:
        """Prune after a tile. If this returns True, the candidates must be `settled` next."""
        crowd, spare = (self._k, 0) if last else (self._crowd, self._k // 4)
        return prune(*self.lists, self._slack, self._growth, self._k, crowd, spare) > crowd or last

    def settled(self, worst: Floats) -> None:
        """Drop the candidates, now that they are ranked and `worst` is each query's k-th D."""
        self.counts[:] = 0
        limits = np.minimum(worst * self._growth + _UNDERFLOW, TRUSTED).astype(np.float32)
        np.minimum(self._limits, limits.view(np.int32), out=self._limits, where=worst < TRUSTED / 2)


@instruction
def _lanes_within(_: Any, scores: Any, start: Any, limit: Any) -> Any:
    """Return a word whose bit j says `scores[start + j] <= limit`, by one vector comparison.

    The compiler does not find this form from a loop.
    """

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        array, start, limit = arguments
        vector = ir.VectorType(ir.IntType(32), LANES)
        lanes = builder.load(address_of(context, builder, scores, array, start, vector), align=4)
        within = builder.icmp_signed("<=", lanes, repeated(builder, limit, LANES))
        return builder.zext(builder.bitcast(within, ir.IntType(LANES)), ir.IntType(64))

    return types.int64(scores, types.intp, types.int32), generate


@step
def collect(
    lists: Lists, query: int, scores: Array, start: int, first_row: int, end_row: int
) -> None:
    """Keep those of `LANES` scores from `start` on that are within a query's limit.

    They belong to the rows from `first_row` on. Any from `end_row` on are padding.
    """
    kept, rows, counts, limits = lists
    hits = _lanes_within(scores, start, limits[query])
    while hits:
        lane = lowest_bit(hits)
        hits &= hits - 1
        if first_row + lane < end_row:
            bits = np.float32(scores[start + lane]).view(np.int32)
            kept[query, counts[query]] = bits if bits > 0 else 0
            rows[query, counts[query]] = first_row + lane
            counts[query] += 1


@kernel(allocates=False)
def prune(
    scores: Ints,
    rows: Ints,
    counts: Ints,
    limits: Ints,
    slack: Floats,
    growth: float,
    k: int,
    crowd: int,
    spare: int,
) -> int:
    """Lower the limit of each list longer than `crowd`, and return the longest list left."""
    longest = 0
    for query in range(len(counts)):
        count = counts[query]
        if count > crowd:
            low = high = scores[query, 0]
            for position in range(count):
                score = scores[query, position]
                low, high = (score if score < low else low), (score if score > high else high)
            # Bisect for a score with k to k + spare at or below it. Counting has no branches.
            while low < high:
                middle = np.int32(low + (high - low) // 2)
                below = 0
                for position in range(count):
                    below += scores[query, position] <= middle
                low, high = (np.int32(middle + 1), high) if below < k else (low, middle)
                if k <= below <= k + spare:
                    break
            bound = (np.int32(high).view(np.float32) + slack[query]) * growth
            limit = np.float32(bound).view(np.int32)
            if bound < TRUSTED and limit < limits[query]:
                limits[query] = limit
                kept = 0
                for position in range(count):
                    score = scores[query, position]
                    scores[query, kept], rows[query, kept] = score, rows[query, position]
                    kept += score <= limit
                count = counts[query] = kept
        longest = count if count > longest else longest
    return longest
