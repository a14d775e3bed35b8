"""Finds the k nearest training rows, block by block, without a matrix of all distances.

A k-d tree or a float32 screen only proposes candidates. `Space` measures them and `Ranking`
orders them, so the answer does not depend on the algorithm.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
from scipy import sparse

from tenfold.inference.neighbors.ranking import NO_ROW, Ranking, consecutive
from tenfold.inference.neighbors.screens import DenseScreen, SparseScreen
from tenfold.inference.neighbors.shortlist import Shortlist
from tenfold.inference.neighbors.space import Space
from tenfold.runtime.arrays import Floats, Ints, Matrix
from tenfold.runtime.threads import check_cancelled, row_blocks, thread_map

# Distances and rows, each of shape (n_queries, k), nearest first.
Neighbours: TypeAlias = tuple[Floats, Ints]
Search: TypeAlias = Callable[[Matrix, int], Neighbours]

# The queries of a block stay in a core's own cache. Their shortlists are pruned after each tile.
_BLOCK_QUERIES = 252
TILE_ROWS = 512
_BLOCK_CELLS = 2**17
# With more columns, float32 sums are too rough to rule anything out.
_WIDEST_SCREEN = 100_000


def in_blocks(search: Search, queries: Matrix, k: int, n_jobs: int | None) -> Neighbours:
    """Search for blocks of queries on several threads."""
    n_queries = queries.shape[0]
    distances, rows = np.empty((n_queries, k)), np.empty((n_queries, k), np.intp)
    # Wide queries are much work each, so that even a few are worth sharing out.
    fitting = _BLOCK_CELLS * n_queries // max(queries.size, 1)
    size = min(max(fitting, _BLOCK_QUERIES // 4), _BLOCK_QUERIES)
    is_whole = n_queries <= size

    def fill(block: slice) -> None:
        distances[block], rows[block] = search(queries if is_whole else queries[block], k)

    thread_map(fill, row_blocks(n_queries, size), n_jobs)
    if (rows[:, -1] == NO_ROW).any():
        raise ValueError(
            f"Some rows have a defined distance to fewer than {k} training rows. Check that the "
            "metric gives no NaN, or that a sparse graph stores enough neighbours for each row."
        )
    return distances, rows


@dataclass(frozen=True, eq=False)
class SpaceSearch:
    """A search in a `Space`, which is prepared for the first query and not before."""

    rows: Matrix
    p: float
    column_weights: Floats
    cosine: bool
    algorithm: str = "auto"
    leaf_size: int = 30

    def __call__(self, queries: Matrix, k: int) -> Neighbours:
        return self._prepared(queries, k)

    @cached_property
    def _prepared(self) -> Search:
        """Choose how to search. The rows at which a tree starts to pay triple with each column."""
        space = Space(self.rows, self.p, self.column_weights, cosine=self.cosine)
        n_rows, width = space.rows.shape
        can_index = not (sparse.issparse(space.rows) or space.cosine) and space.p >= 1
        # A screened scan is much harder to beat than one that measures every row.
        worth_it = n_rows >= (200 if space.p in (1, 2) else 2) * 3 ** min(width, 64)
        if can_index and (worth_it if self.algorithm == "auto" else self.algorithm != "brute"):
            return TreeSearch(space, self.leaf_size)
        return Scan(space)


class Scan:
    """Visits every row: through a screen where the distance has one, otherwise in full."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self._screen: DenseScreen | SparseScreen | None = None
        if sparse.issparse(space.rows):
            self._screen = SparseScreen(space) if space.p in (1, 2) else None
        elif space.p in (1, 2) and space.rows.shape[1] <= _WIDEST_SCREEN:
            self._screen = DenseScreen(space)

    def __call__(self, queries: Matrix, k: int) -> Neighbours:
        space, queries = self._space, self._space.admit(queries)
        n_queries, n_rows = queries.shape[0], space.rows.shape[0]
        ranking = Ranking(n_queries, k)

        def rank(candidates: Ints, counts: Ints) -> None:
            ranking.offer(space.distances(queries, candidates, counts), candidates, counts)

        if self._screen is None:
            for rows in row_blocks(n_rows, TILE_ROWS):
                rank(*consecutive(n_queries, rows))
            return ranking.finish()

        # Few queries take wider tiles, so that each call still has enough to do.
        width = min(TILE_ROWS * max(1, _BLOCK_QUERIES // max(n_queries, 32)), n_rows)
        scorer = self._screen.scorer(queries)
        shortlist = Shortlist(scorer.query_sizes, scorer.error, k, width)
        for rows in row_blocks(n_rows, width):
            check_cancelled()
            scorer.scan(rows, shortlist.lists)
            if shortlist.is_due(last=rows.stop == n_rows):
                rank(shortlist.rows, shortlist.counts)
                shortlist.settled(space.reduced(ranking.worst()))
        return ranking.finish()


class TreeSearch:
    """Asks SciPy's k-d tree for more rows than k, until the last is clearly beyond the k-th."""

    def __init__(self, space: Space, leaf_size: int) -> None:
        from scipy.spatial import KDTree  # Slow to import, and most models never need it.

        self._space, self._scan = space, Scan(space)
        self._tree = KDTree(self._placed(space.rows), leaf_size, balanced_tree=False)

    def _placed(self, rows: Floats) -> Floats:
        return (rows - self._space.centre) * self._space.factors

    def __call__(self, queries: Matrix, k: int) -> Neighbours:
        space, queries = self._space, self._space.admit(queries)
        placed, n_rows = self._placed(queries), len(space.rows)
        distances, rows = np.empty((len(queries), k)), np.empty((len(queries), k), np.intp)
        pending = np.arange(len(queries))
        for wanted in (k + 1, 4 * k + 16):
            if wanted > n_rows or not len(pending):
                break
            rough, candidates = self._tree.query(placed[pending], wanted, p=space.p)
            rounding = 1e-12 * (rough[:, k - 1] + np.abs(placed[pending]).sum(axis=1))
            clear = (rough[:, -1] > rough[:, k - 1] + rounding) & (rough[:, -1] < np.inf)
            done, pending, candidates = pending[clear], pending[~clear], candidates[clear]
            ranking, counts = Ranking(len(done), k), np.full(len(done), wanted)
            ranking.offer(space.distances(queries[done], candidates, counts), candidates, counts)
            distances[done], rows[done] = ranking.finish()
        # What is left has masses of ties, of which the tree cannot find the earliest rows.
        if len(pending):
            distances[pending], rows[pending] = self._scan(queries[pending], k)
        return distances, rows
