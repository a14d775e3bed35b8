"""Cuts the rows into blocks such that a training part is mostly whole blocks.

Each block is then summarised once. A fold merges the blocks before a gap, the blocks after it, and
whatever rows it has inside the gap. Under k-fold the gap is its own validation block and it has no
such rows; under leave-one-out a block serves several folds. Nothing is ever subtracted.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from tenfold.base.streaming import merge_summaries
from tenfold.base.sweep import Summary
from tenfold.runtime.arrays import Ints
from tenfold.search.rows import FoldRows

_MOST_BLOCKS = 64
# For the summaries, which are taken to be p-by-p, and four to a block once they are merged.
_BUDGET_BYTES = 1 << 29


class Gap(NamedTuple):
    """The blocks from `start` up to `stop`, which a training part does not have in full."""

    start: int
    stop: int


@dataclass(frozen=True)
class Blocks:
    block_of_row: Ints
    sizes: Ints

    def rows(self) -> list[Ints]:
        # A stable sort of small integers is a counting sort.
        order = np.argsort(self.block_of_row, kind="stable")
        return np.split(order, np.cumsum(self.sizes)[:-1])

    def gap(self, fold: FoldRows) -> Gap:
        if fold.listed_train is None:
            left_out = self.block_of_row[fold.valid]
        else:
            left_out = self.block_of_row[np.bincount(fold.train, minlength=fold.n_rows) != 1]
        return Gap(int(left_out.min()), int(left_out.max()) + 1) if len(left_out) else Gap(0, 0)

    def rows_in_gap(self, train: Ints, gap: Gap) -> Ints:
        blocks = self.block_of_row[train]
        return train[(blocks >= gap.start) & (blocks < gap.stop)]


def most_blocks(n_columns: int) -> int:
    return min(_MOST_BLOCKS, _BUDGET_BYTES // (32 * max(1, n_columns) ** 2))


def cut_blocks(folds: Sequence[FoldRows], at_most: int) -> Blocks:
    """Put a row with the first fold that validates it. Block 0 has those that none does."""
    folds_per_block = -(-len(folds) // at_most)
    block_of_row = np.zeros(folds[0].n_rows, dtype=np.int16)
    for number in reversed(range(len(folds))):
        block_of_row[folds[number].valid] = 1 + number // folds_per_block
    return Blocks(block_of_row, np.bincount(block_of_row))


def around_gaps(
    summaries: Sequence[Summary | None], gaps: Sequence[Gap]
) -> dict[Gap, Summary | None]:
    """Merge the blocks outside each gap, in a number of merges that is linear in the blocks."""
    before = list(accumulate([None, *summaries], merge_summaries))
    backwards = accumulate([None, *summaries[::-1]], lambda rest, one: merge_summaries(one, rest))
    after = list(backwards)[::-1]
    return {gap: merge_summaries(before[gap.start], after[gap.stop]) for gap in set(gaps)}
