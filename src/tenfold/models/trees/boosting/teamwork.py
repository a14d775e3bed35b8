"""Sharing a tree's jobs among threads, which claim their parts one at a time.

A tree has dozens of jobs of microseconds each, so helpers wait in compiled code. The grower never
waits for a helper to arrive, only for a part that one has claimed. A thread with nothing to do
offers its core to others, and a helper that cannot keep one is soon left out.
"""

import time
from collections.abc import Callable
from functools import partial

from tenfold.models.trees.boosting.binning import Binned
from tenfold.models.trees.boosting.derivatives import TrainingLoss
from tenfold.models.trees.boosting.jobs import N_JOBS, count_parts, do_part
from tenfold.models.trees.boosting.records import CLAIMS, IS_GROWING, N_DONE, OFFER, Rules, Work
from tenfold.runtime.atomics import (
    add_to_counter,
    poll_counter,
    raise_counter,
    set_counter,
    yield_core,
)
from tenfold.runtime.jit import kernel
from tenfold.runtime.primitives import signed, step
from tenfold.runtime.threads import cores, thread_count, thread_map

# A job of fewer cells than this is done sooner than its data could pass between cores.
_OFFERED_CELLS = 10_000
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

    def run(
        self, advance: Callable[[], bool], assist: Callable[[float], None], n_parts: int, work: Work
    ) -> bool:
        """Call the grower's kernel once, while spare threads `assist`: at most one to a part."""
        n_threads = min(self.thread_count(), n_parts)
        if n_threads < 2:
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
        helpers = [partial(assist, seat / n_threads) for seat in range(1, n_threads)]
        roles: list[Callable[[], object]] = [lead, *helpers]
        is_done = thread_map(lambda role: role(), roles)[0]
        delay = time.perf_counter() - finished_at
        if delay > _PROMPT:
            self._resting_until = finished_at + _REST_PER_DELAY * delay
        return bool(is_done)


@step
def share(
    job: int, n_cells: float, binned: Binned, rules: Rules, objective: TrainingLoss, work: Work
) -> None:
    """Do a job, with any helpers that are there if its `n_cells` are worth offering.

    An offer is a number that rises with each job, and whose remainder says which job it is.
    """
    counters, n_parts = work.counters, count_parts(job, binned.by_row, work)
    is_offered = n_cells >= _OFFERED_CELLS and counters[IS_GROWING] != 0
    offer = 0
    if is_offered:
        offer = (counters[OFFER] // N_JOBS + 1) * N_JOBS + job
        set_counter(counters, N_DONE, 0)
        set_counter(counters, OFFER, offer)
    n_left = n_parts
    for part in range(n_parts):
        if not is_offered or _claims(part, offer, work):
            do_part(job, part, binned, rules, objective, work)
            n_left -= 1
    while n_left and poll_counter(counters, N_DONE) < n_left:
        yield_core()


@kernel(allocates=False, unrolls=False)
def assist(binned: Binned, rules: Rules, objective: TrainingLoss, work: Work, seat: float) -> None:
    """Do parts as they are offered, until the grower is done or has long been silent.

    A helper always starts the same share of the way through the parts, its `seat`, so that it
    mostly gets the rows that its core already holds.
    """
    n_idle = seen = 0
    while n_idle < _PATIENCE and poll_counter(work.counters, IS_GROWING):
        offer = poll_counter(work.counters, OFFER)
        if offer == seen:
            n_idle += 1
            yield_core()
            continue
        n_idle, seen = 0, offer
        job = offer % N_JOBS
        n_parts = count_parts(job, binned.by_row, work)
        for turn in range(n_parts):
            part = (signed(seat * n_parts) + turn) % n_parts
            if _claims(part, offer, work):
                do_part(job, part, binned, rules, objective, work)
                add_to_counter(work.counters, N_DONE, 1)


@step
def _claims(part: int, offer: int, work: Work) -> bool:
    """Say whether this thread is the first to ask for the part. A late one finds it taken."""
    return raise_counter(work.counters, CLAIMS + 8 * part, offer) < offer
