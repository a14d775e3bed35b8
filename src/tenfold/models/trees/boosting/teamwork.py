"""Filling a histogram on several threads, which take its groups of features one at a time.

A tree needs dozens of histograms of microseconds each, so helpers wait in compiled code. The
grower never waits for a helper to arrive, only for a group that one has taken. A thread with
nothing to do offers its core to others, and a helper that cannot keep one is soon left out.
"""

import time
from collections.abc import Callable
from functools import partial

from tenfold.models.trees.boosting.binning import ByRow
from tenfold.models.trees.boosting.histograms import fill_group, row_cost
from tenfold.models.trees.boosting.records import IS_GROWING, N_FILLED, N_OFFERED, Work
from tenfold.runtime.atomics import add_to_counter, poll_counter, set_counter, yield_core
from tenfold.runtime.jit import kernel
from tenfold.runtime.primitives import signed, step
from tenfold.runtime.threads import cores, thread_count, thread_map

# Fewer cells than this are filled sooner than their sums could pass between cores.
_OFFERED_CELLS = 30_000
# A helper leaves after so many idle turns, which take a millisecond or two on a free core. The
# grower may have lost its own core, or met Ctrl-C.
_PATIENCE = 5000
# A helper with a core of its own is done within these seconds of the grower.
_PROMPT = 0.001
# After a longer delay the grower works alone for this many times as long, which bounds the loss.
_REST_PER_DELAY = 40


class Helpers:
    """The spare threads that help one fit, for as long as the machine has cores for them."""

    def __init__(self) -> None:
        self._resting_until = 0.0

    def thread_count(self) -> int:
        """Return how many threads should work on the next tree, the grower included."""
        if time.perf_counter() < self._resting_until:
            return 1
        return min(thread_count(), cores())

    def run(self, advance: Callable[[], bool], by_row: ByRow, work: Work) -> bool:
        """Call the grower's kernel once, while any spare threads help it to fill histograms."""
        n_helpers = min(self.thread_count(), len(by_row.bounds) - 1) - 1
        if n_helpers < 1:
            return advance()
        finished_at = 0.0

        def lead() -> bool:
            nonlocal finished_at
            try:
                return advance()
            finally:
                work.counters[IS_GROWING] = False
                finished_at = time.perf_counter()

        work.counters[IS_GROWING] = True
        roles: list[Callable[[], object]] = [lead, *[partial(assist, by_row, work)] * n_helpers]
        is_done = thread_map(lambda role: role(), roles)[0]
        delay = time.perf_counter() - finished_at
        if delay > _PROMPT:
            self._resting_until = finished_at + _REST_PER_DELAY * delay
        return bool(is_done)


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
        if not _take_group(by_row, work):
            yield_core()


@kernel(allocates=False)
def assist(by_row: ByRow, work: Work) -> None:
    """Fill groups as they are offered, until the grower is done or has long been silent."""
    n_idle = 0
    while n_idle < _PATIENCE and poll_counter(work.counters, IS_GROWING):
        if _take_group(by_row, work):
            n_idle = 0
        else:
            n_idle += 1
            yield_core()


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
