"""Adds one round of trees after another, on as many threads as pay."""

from functools import partial

import numpy as np

from tenfold.models.trees.boosting.binning import Binned
from tenfold.models.trees.boosting.histograms import Rules, fill_histogram
from tenfold.models.trees.boosting.leafwise import (
    DONE,
    NEEDS_HISTOGRAM,
    Output,
    Round,
    Work,
    grow,
    new_work,
)
from tenfold.models.trees.boosting.losses import Loss, Pinball, blocks_of, map_blocks
from tenfold.models.trees.nodes import Trees
from tenfold.models.trees.walking import NODE, SUBSET_BYTES
from tenfold.runtime.arrays import Array, Floats
from tenfold.runtime.threads import check_cancelled, row_blocks, thread_count, thread_map

# A round of several trees is shared among threads once it reads this many cells.
_SHARED_CELLS = 300_000
_NODES_PER_OUTPUT = 50_000


class Booster:
    """The state of one fit. `scores`, shape (n_trees_per_round, n_rows), is updated in place."""

    def __init__(
        self,
        binned: Binned,
        rules: Rules,
        loss: Loss,
        y: Array,
        weights: Floats | None,
        scores: Floats,
    ) -> None:
        self._binned, self._rules, self._loss = binned, rules, loss
        self._y, self._weights = y, weights
        weights = np.ones(len(y)) if weights is None else weights
        self._sums = Round(np.empty(scores.shape), np.tile(weights, (len(scores), 1)), scores)
        self._blocks = [
            tuple(own[..., rows] for own in (y, weights, *self._sums)) for rows in blocks_of(scores)
        ]
        self._idle: list[Work] = []
        self._finished: list[Trees] = []
        self._start_output()

    def _start_output(self) -> None:
        per_round, room = len(self._sums.scores), 2 * self._rules.max_leaves - 1
        n_trees = per_round * min(128, 1 + _NODES_PER_OUTPUT // (per_round * room))
        n_subsets = 1 + n_trees * room * bool(self._binned.is_categorical.any())
        self._out = out = Output(
            np.zeros((n_trees, room), NODE),
            np.zeros((n_trees * room, 1)),
            np.zeros((n_subsets, SUBSET_BYTES), np.uint8),
            np.zeros(n_trees, np.int64),
        )
        starts = np.arange(n_trees + 1) * room
        self._roomy = Trees(out.nodes.reshape(-1), starts, out.subsets, out.values)
        self._n_placed = 0

    def _packed(self) -> Trees:
        is_used = np.arange(self._out.nodes.shape[1]) < self._out.sizes[: self._n_placed, None]
        return self._roomy.part(0, self._n_placed).keeping(is_used.reshape(-1))

    def trees(self) -> Trees:
        return Trees.join([*self._finished, self._packed()])

    def last_round(self) -> Trees:
        return self._roomy.part(self._n_placed - len(self._sums.scores), self._n_placed)

    def add_round(self, key: int) -> None:
        if self._n_placed == len(self._out.sizes):
            self._finished.append(self._packed())
            self._start_output()
        count = len(self._sums.scores)
        check_cancelled()
        map_blocks(self._derive, self._blocks)
        if count > 1 and count * self._binned.by_feature.size > _SHARED_CELLS:
            shares = row_blocks(count, 1 + _SHARED_CELLS // self._binned.by_feature.size)
            thread_map(partial(self._grow, key), shares)
        else:
            self._grow(key, slice(0, count))
        self._n_placed += count

    def _derive(self, block: tuple[Array, ...]) -> None:
        y, weights, gradients, hessians, scores = block
        self._loss.derive(y, scores, gradients, hessians)
        if self._weights is not None:
            gradients *= weights
            if not self._loss.is_flat:
                hessians *= weights

    def _grow(self, key: int, trees: slice) -> None:
        try:
            work = self._idle.pop()
        except IndexError:
            work = new_work(self._binned, self._rules.max_leaves)
        work.cursor[0]["tree"] = trees.start
        arguments = self._binned, self._rules, self._sums, work, self._out, self._n_placed
        while (reason := grow(*arguments, trees.stop, key)) != DONE:
            check_cancelled()
            if reason == NEEDS_HISTOGRAM:
                self._fill_histogram(work)
        if isinstance(self._loss, Pinball):
            self._refit_leaves(work)
        self._idle.append(work)

    def _fill_histogram(self, work: Work) -> None:
        """Share out features, not rows, so that no sum depends on the number of threads."""
        leaf, by_row = work.leaves[work.cursor[0]["small"]], self._binned.by_row
        rows, table = work.rows[0, leaf["start"] : leaf["stop"]], work.histograms[leaf["histogram"]]
        fill = partial(fill_histogram, by_row, rows, work.pairs, table)
        n_groups = len(by_row.groups) + bool(len(by_row.thin))
        size = min(-(-n_groups // thread_count()), 1 + 2_000_000 // len(rows))
        thread_map(lambda own: fill(own.start, own.stop), row_blocks(n_groups, size))

    def _refit_leaves(self, work: Work) -> None:
        (scores,), nodes = self._sums.scores, self._out.nodes[self._n_placed]
        for position in np.flatnonzero(nodes["left"][: self._out.sizes[self._n_placed]] == 0):
            rows = work.rows[0, work.leaves[position]["start"] : work.leaves[position]["stop"]]
            weights = None if self._weights is None else self._weights[rows]
            best = self._loss.start(self._y[rows] - scores[rows], weights)
            self._out.values[nodes["value"][position]] = value = self._rules.learning_rate * best
            scores[rows] += value
