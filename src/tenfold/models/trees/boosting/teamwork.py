"""Filling a histogram on several threads, which take its groups of features one at a time.

A tree needs dozens of histograms of microseconds each, so helpers wait in compiled code. The
grower never waits for a helper to arrive, only for a group that one has taken.
"""

from tenfold.models.trees.boosting.binning import ByRow
from tenfold.models.trees.boosting.histograms import fill_group, row_cost
from tenfold.models.trees.boosting.records import IS_GROWING, N_FILLED, N_OFFERED, Work
from tenfold.runtime.atomics import add_to_counter, poll_counter, set_counter
from tenfold.runtime.jit import kernel
from tenfold.runtime.primitives import signed, step

# Fewer cells than this are filled sooner than their sums could pass between cores.
_OFFERED_CELLS = 30_000
# Polls, which last some milliseconds in all. The grower may have lost its core, or met Ctrl-C.
_PATIENCE = 100_000


@step
def fill_histogram(by_row: ByRow, work: Work) -> None:
    """Fill the smaller new leaf's histogram, and leave the rest of its parent's to the other."""
    n_groups, small = len(by_row.bounds) - 1, work.leaves[work.cursor[0]["small"]]
    if (small["stop"] - small["start"]) * row_cost(by_row) < _OFFERED_CELLS:
        for group in range(n_groups):
            _fill(by_row, work, group)
        return
    set_counter(work.counters, N_FILLED, 0)
    set_counter(work.counters, N_OFFERED, n_groups)
    while poll_counter(work.counters, N_FILLED) < n_groups:
        _take_group(by_row, work)


@kernel(allocates=False)
def assist(by_row: ByRow, work: Work) -> None:
    """Fill groups as they are offered, until the grower is done or has long been silent."""
    n_idle = 0
    while n_idle < _PATIENCE and poll_counter(work.counters, IS_GROWING):
        n_idle = 0 if _take_group(by_row, work) else n_idle + 1


@step
def _take_group(by_row: ByRow, work: Work) -> bool:
    n_left = poll_counter(work.counters, N_OFFERED)
    if n_left > 0:
        n_left = add_to_counter(work.counters, N_OFFERED, -1)
    if n_left > 0:
        _fill(by_row, work, signed(len(by_row.bounds) - 1 - n_left))
        add_to_counter(work.counters, N_FILLED, 1)
    return n_left > 0


@step
def _fill(by_row: ByRow, work: Work, group: int) -> None:
    small, large = work.leaves[work.cursor[0]["small"]], work.leaves[work.cursor[0]["large"]]
    rows, is_root = work.rows[0][small["start"] : small["stop"]], small["depth"] == 0
    pairs, parent = work.pairs[1 - is_root], -1 if is_root else large["histogram"]
    fill_group(by_row, group, rows, pairs, work.sums, small["histogram"], parent)
