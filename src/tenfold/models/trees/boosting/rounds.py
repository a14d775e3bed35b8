"""Adds one round of trees after another, on as many threads as pay."""

from functools import partial

import numpy as np

from tenfold.inference.trees.nodes import Trees
from tenfold.inference.trees.walking import NODE, SUBSET_BYTES
from tenfold.models.trees.boosting.binning import Binned
from tenfold.models.trees.boosting.derivatives import TrainingLoss, derive
from tenfold.models.trees.boosting.leafwise import grow
from tenfold.models.trees.boosting.losses import Loss, blocks_of
from tenfold.models.trees.boosting.records import Output, Rules, Work, new_work
from tenfold.models.trees.boosting.teamwork import Helpers, assist
from tenfold.runtime.arrays import Array, Floats, Ints, readonly
from tenfold.runtime.threads import check_cancelled, row_blocks, thread_count, thread_map

# A tree, or a round of several, is shared among threads once it has this many cells to read.
_SHARED_CELLS = 100_000
# A shard of fewer rows saves less time than it takes to merge its histograms.
_SHARD_ROWS = 8_000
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
        weights = np.ones(len(y)) if weights is None else weights
        derivatives = np.empty((2, *scores.shape))
        self._objective = TrainingLoss(
            loss.kind, loss.slopes(), readonly(y), readonly(weights), scores, *derivatives
        )
        self._per_round, self._blocks = len(scores), blocks_of(scores)
        self._helpers = Helpers()
        n_drawn = int(rules.subsample * len(y))
        self._n_shards = max(min(thread_count() // len(scores), n_drawn // _SHARD_ROWS), 1)
        self._idle: list[Work] = []
        self._finished: list[Trees] = []
        self._start_output()

    def _start_output(self) -> None:
        per_round, room = self._per_round, 2 * self._rules.max_leaves - 1
        n_trees = per_round * min(128, 1 + _NODES_PER_OUTPUT // (per_round * room))
        n_subsets = 1 + n_trees * room * bool(self._binned.is_categorical.any())
        self._out = out = Output(
            np.zeros((n_trees, room), NODE),
            np.zeros((n_trees * room, 1)),
            np.zeros((n_subsets, SUBSET_BYTES), np.uint8),
            np.zeros(n_trees, np.int64),
            np.zeros(n_trees * room),
        )
        starts = np.arange(n_trees + 1) * room
        # Boosting measures no impurity, and weighs a node by its rows.
        statistics = np.broadcast_to(out.counts[:, None], (len(out.counts), 2))
        self._roomy = Trees(out.nodes.reshape(-1), starts, out.subsets, out.values, statistics)
        self._n_placed = 0

    def _packed(self) -> Trees:
        is_used = np.arange(self._out.nodes.shape[1]) < self._out.sizes[: self._n_placed, None]
        return self._roomy.part(0, self._n_placed).keeping(is_used.reshape(-1))

    def trees(self) -> Trees:
        return Trees.join([*self._finished, self._packed()])

    def last_round(self) -> Trees:
        return self._roomy.part(self._n_placed - self._per_round, self._n_placed)

    def add_rounds(self, keys: Ints) -> None:
        """Add a round for each key: on a small table, many in one call of the kernel."""
        count, n_cells = self._per_round, self._binned.by_feature.size
        parts = row_blocks(count, 1 + _SHARED_CELLS // n_cells)
        is_shared = len(parts) > 1
        is_singly = is_shared or not self._rules.updates_scores
        keys = readonly(keys, np.int64)
        while len(keys):
            check_cancelled()
            if self._n_placed == len(self._out.sizes):
                self._finished.append(self._packed())
                self._start_output()
            own = keys[: 1 if is_singly else (len(self._out.sizes) - self._n_placed) // count]
            if is_shared:
                thread_map(self._derive, self._blocks)
                thread_map(partial(self._grow, own), parts)
            else:
                self._grow(own, slice(0, count))
            self._n_placed += count * len(own)
            keys = keys[len(own) :]

    def _derive(self, rows: slice) -> None:
        derive(self._objective, rows.start, rows.stop)

    def _grow(self, keys: Ints, trees: slice) -> None:
        try:
            work = self._idle.pop()
        except IndexError:
            work = new_work(self._binned, self._rules, self._n_shards)
        work.cursor[0]["round"], work.cursor[0]["tree"] = 0, trees.start
        state = self._binned, self._rules, self._objective, work
        advance = partial(grow, *state, self._out, self._n_placed, trees.stop, keys)
        if self._binned.by_feature.size >= _SHARED_CELLS:
            n_parts = max(self._n_shards, len(self._binned.by_row.bounds) - 1)
            advance = partial(self._helpers.run, advance, partial(assist, *state), n_parts, work)
        while not advance():
            check_cancelled()
        if not self._rules.updates_scores:
            self._refit_leaves(work)
        self._idle.append(work)

    def _refit_leaves(self, work: Work) -> None:
        y, weights, (scores,) = self._objective.y, self._objective.weights, self._objective.scores
        nodes = self._out.nodes[self._n_placed]
        for position in np.flatnonzero(nodes["left"][: self._out.sizes[self._n_placed]] == 0):
            rows = np.concatenate([work.rows[0, slice(*span)] for span in work.spans[:, position]])
            best = self._loss.start(y[rows] - scores[rows], weights[rows])
            self._out.values[nodes["value"][position]] = value = self._rules.learning_rate * best
            scores[rows] += value
