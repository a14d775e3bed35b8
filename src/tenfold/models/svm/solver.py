"""Solves the dual problem that classification and regression share:

    maximise    y'b - epsilon |b|_1 - b'Kb / 2
    subject to  sum(b) = 0  and  -C down_i <= b_i <= C up_i.

The prediction is sum_i b_i K(x_i, x) + intercept. In classification y is 1 or -1, epsilon is 0,
and each b_i may move only towards its y_i.

Each round takes a working set of the free coefficients and those that most want to move, computes
their kernel rows in one batch, improves them by SMO (Platt 1998), and then updates all residuals.
Rows that rest at a bound thus cost nothing between rounds. Where kernel rows are too long for the
cache to hold a working set, they are shrunk out of the rounds too (Joachims 1999), and checked
afterwards.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tenfold.inference.svm.functions import Kernel
from tenfold.inference.svm.points import Measures
from tenfold.models.svm import smo
from tenfold.models.svm.cache import RowCache
from tenfold.runtime.arrays import Floats, Ints
from tenfold.runtime.threads import check_cancelled, row_blocks

# A round ends when this share of the gap is left: going further polishes a stale working set.
_LEFT_BY_ROUND = 0.1
_LEFT_BY_SHRUNKEN = 0.01
# So few rows all make one working set, which only float32 can make stale.
_FEW_ROWS = 600
_LEFT_BY_WHOLE = 1e-4
# A gap within this many times the rounding noise may be made of nothing else.
_NOISE_FLOOR = 30
_MOST_FALSE_FINISHES = 10
# Stands for an infinite C: no coefficient reaches it, yet zero times it is zero.
HARD_MARGIN = 1e100


class SolverLimits(NamedTuple):
    """`max_steps` is None for the default, which only a hopeless problem reaches."""

    tolerance: float
    max_steps: int | None
    cache_bytes: float
    shrinking: bool


class Solution(NamedTuple):
    """The rows with a coefficient other than zero, and the rest of a fitted machine."""

    support: Ints
    coefs: Floats
    intercept: float
    steps: int
    converged: bool


def solve_path(
    measures: Measures,
    kernel: Kernel,
    targets: Floats,
    reach: Floats,
    path: Sequence[tuple[float, float]],
    limits: SolverLimits,
) -> Iterator[Solution]:
    """Solve for each (C, epsilon) in turn, from the last answer and with the same kernel cache.

    `reach`, of shape (2, n_rows), holds `up` and `down`. C must not decrease along the path.
    """
    n_rows = len(targets)
    shrinks = (
        limits.shrinking and 4 * n_rows * min(n_rows, smo.LARGEST_WORKING_SET) > limits.cache_bytes
    )
    solver = _Solver(
        RowCache(measures, kernel, limits.cache_bytes / (2 if shrinks else 1)), shrinks
    )
    max_steps = max(10**7, 100 * n_rows) if limits.max_steps is None else limits.max_steps
    # Only the intercept depends on the level of the targets, and digits are better spent elsewhere.
    lowest, highest = float(targets.min()), float(targets.max())
    level = lowest / 2 + highest / 2
    targets, tolerance = targets - level, max(limits.tolerance, 1e-11 * (highest - level))

    dual, last_C = None, 0.0
    for C, epsilon in path:
        converged = False
        # Under a user's limit on steps, or with local optima, the start would change the answer.
        is_free = limits.max_steps is None and C < HARD_MARGIN
        if dual is not None and is_free and kernel.is_convex():
            dual = _warm_start(dual, targets, reach, last_C, C, epsilon)
            steps, converged = solver.solve(dual, targets, tolerance, max_steps)
        if dual is None or not converged:
            dual = smo.Dual(np.zeros(n_rows), targets.copy(), C * reach, epsilon)
            steps, converged = solver.solve(dual, targets, tolerance, max_steps)
        (support,) = dual.coefs.nonzero()
        intercept = level + solver.intercept(dual)
        yield Solution(support, dual.coefs[support], intercept, steps, converged)
        dual, last_C = dual if converged else None, C


def _warm_start(
    last: smo.Dual, targets: Floats, reach: Floats, last_C: float, C: float, epsilon: float
) -> smo.Dual:
    """Coefficients at a bound tend to grow with C and free ones to stay, so follow the majority."""
    coefs, residuals, sizes = last.coefs, last.residuals, np.abs(last.coefs)
    widest = np.maximum(*reach)
    at_bound = (sizes == last_C * widest) & (sizes > 0)
    if 2 * np.count_nonzero(at_bound) > np.count_nonzero(sizes):
        coefs = np.copysign(np.where(at_bound, C * widest, C / last_C * sizes), coefs)
        residuals = targets - C / last_C * (targets - residuals)
    return smo.Dual(coefs, residuals, C * reach, epsilon)


class _Solver:
    """The rounds, and the memory that they reuse."""

    def __init__(self, cache: RowCache, shrinks: bool) -> None:
        self._cache, self._shrinks = cache, shrinks
        n_rows = len(cache.diagonal)
        self._capacity = min(smo.LARGEST_WORKING_SET, cache.capacity)
        # Larger batches compute faster, but more of their rows turn out not to be needed.
        self._n_new = min(max(64, n_rows // 16), 256, max(4, self._capacity // 2))
        self._pulls, self._tops = np.empty((2, n_rows)), np.empty(2)
        self._scratch = np.zeros(n_rows + smo.BINS, np.intp)
        self._block = np.empty(self._capacity**2, np.float32)

    def solve(
        self, dual: smo.Dual, targets: Floats, tolerance: float, max_steps: int
    ) -> tuple[int, bool]:
        """Improve `dual` in place. Return the steps taken, and whether the gap closed.

        The cached kernel values are rounded. Where that could account for what is left of the
        gap, or hide some of it, the residuals are computed exactly and the search goes on.
        """
        steps, false_finishes, verified = 0, 0, np.zeros(len(targets))
        stint = 100 * len(targets) + 10_000
        while True:
            more, gap = self._run(dual, tolerance, min(stint, max_steps - steps))
            steps, noise = steps + more, self._cache.rounding(dual.coefs - verified)
            if gap < tolerance and noise <= tolerance:
                return steps, True
            false_finishes += gap < tolerance
            if steps >= max_steps or false_finishes > _MOST_FALSE_FINISHES or not gap < np.inf:
                return steps, False
            if gap < _NOISE_FLOOR * noise:
                verified = dual.coefs.copy()
                dual.residuals[:] = targets - self._cache.exact_product(verified)

    def _run(self, dual: smo.Dual, tolerance: float, max_steps: int) -> tuple[int, float]:
        """Make rounds until the gap closes or the steps run out. Return the steps and the gap."""
        steps = 0
        working: Ints = dual.coefs.nonzero()[0]
        while True:
            check_cancelled()
            gap = smo.measure_pulls(*dual, self._pulls, self._tops)
            if steps >= max_steps or not tolerance <= gap < np.inf:
                return steps, gap
            if self._shrinks and len(working) > 0.9 * self._capacity:
                unsettled = np.flatnonzero((self._pulls >= -self._tops[::-1, None]).any(axis=0))
                if 3 * len(unsettled) <= len(dual.coefs):
                    goal = max(0.9 * tolerance, _LEFT_BY_SHRUNKEN * gap)
                    steps += max(1, self._run_on(unsettled, dual, goal, max_steps - steps))
                    continue
            is_whole = len(dual.coefs) <= min(_FEW_ROWS, self._capacity)
            working = np.arange(len(dual.coefs)) if is_whole else self._choose(dual, working)
            share = max(0.9 * tolerance / gap, _LEFT_BY_WHOLE if is_whole else _LEFT_BY_ROUND)
            steps += max(1, self._optimise(dual, working, share, max_steps - steps))

    def _choose(self, dual: smo.Dual, previous: Ints) -> Ints:
        # When all rows fit, no free one need make way for the new.
        n_kept = self._capacity - self._n_new * (self._capacity < len(dual.coefs))
        chosen = np.empty(n_kept + self._n_new, np.intp)
        ranking = self._pulls, self._tops, previous, self._n_new
        return chosen[: smo.choose(dual.coefs, *ranking, chosen, self._scratch)]

    def _optimise(self, dual: smo.Dual, working: Ints, share: float, max_steps: int) -> int:
        size, cache = len(working), self._cache
        rows = cache.values, cache.diagonal, cache.load(working)
        block = self._block[: size * size].reshape(size, size)
        scratch = block, np.empty((4, size), np.float32), np.empty(size)
        allowed = min(20 * size + 10_000, max_steps)
        return smo.optimise(dual, rows, working, scratch, self._tops, share, allowed)

    def _run_on(self, rows: Ints, dual: smo.Dual, tolerance: float, max_steps: int) -> int:
        """Solve for these rows alone, whose kernel rows are short, then update all residuals."""
        cache, bounds = self._cache, dual.bounds.take(rows, axis=1)
        part = smo.Dual(dual.coefs[rows], dual.residuals[rows], bounds, dual.epsilon)
        smaller = RowCache(cache.measures.take(rows), cache.kernel, cache.n_bytes)
        steps, _ = _Solver(smaller, shrinks=False)._run(part, tolerance, max_steps)
        changes = part.coefs - dual.coefs[rows]
        dual.coefs[rows] = part.coefs
        rows, changes = rows[changes != 0], changes[changes != 0]
        for batch in row_blocks(len(rows), self._n_new):
            check_cancelled()
            smo.subtract_rows(dual.residuals, cache.values, cache.load(rows[batch]), changes[batch])
        return steps

    def intercept(self, dual: smo.Dual) -> float:
        """After a run: free rows lie on the margin. With none, take the middle of what is valid."""
        rises = self._pulls[0]
        free = rises[(rises + self._pulls[1] > -np.inf) & (dual.coefs != 0)]
        if not len(free):
            ends = self._tops * [1, -1]
            free = ends[np.isfinite(ends)]
        return float(free.sum() / max(len(free), 1) - self._cache.lifts @ dual.coefs)
