"""Coordinate descent on 1/2 ||y - Xw||^2 + l1 ||w||_1 + l2/2 ||w||^2, stopped on the duality gap.

References
----------
Friedman, Hastie and Tibshirani (2010), Regularization paths for generalized linear models via
coordinate descent, 2.1 to 2.5.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg
from sklearn.exceptions import ConvergenceWarning

from tenfold.runtime.arrays import Floats, Ints, readonly
from tenfold.runtime.jit import kernel
from tenfold.runtime.threads import check_cancelled
from tenfold.runtime.warning_log import warn

# Multiplications in one call of a kernel, which then returns within milliseconds.
SLICE = 20_000_000


class Penalty(NamedTuple):
    l1: float
    l2: float
    positive: bool = False


class Stopping(NamedTuple):
    """Stop at a duality gap of `tol` times ||y||^2, or after `max_iter` passes over the columns."""

    tol: float
    max_iter: int


@dataclass(frozen=True)
class Path:
    """For each penalty: the coefficients, the duality gap and the passes that it took."""

    coef: Floats
    gap: Floats
    n_iter: Ints


@kernel(inline=True)
def shrink(pull: float, l1: float, positive: bool) -> float:
    if pull > l1:
        return pull - l1
    return pull + l1 if pull < -l1 and not positive else 0.0


@kernel(reorder=True)
def _gram_passes(
    gram: Floats,
    l1: Floats,
    l2: float,
    positive: bool,
    coef: Floats,
    slope: Floats,
    tol: float,
    passes: int,
) -> int:
    """Update `coef` and `slope` = X'(y - Xw) until the fit settles. Return the passes made."""
    for made in range(1, passes + 1):
        largest = change = 0.0
        for j in range(len(coef)):
            square = gram[j, j]
            pull = shrink(slope[j] + square * coef[j], l1[j], positive)
            value = pull / (square + l2) if square > 0 else 0.0
            step = value - coef[j]
            if step != 0:
                coef[j] = value
                for k in range(len(coef)):
                    slope[k] -= step * gram[j, k]
            if square * step * step > change:
                change = square * step * step
            if square * value * value > largest:
                largest = square * value * value
        if change <= tol * tol * largest:
            return made
    return passes


def descend_on_gram(
    gram: Floats, linear: Floats, l1: Floats, penalty: Penalty, coef: Floats, stopping: Stopping
) -> int:
    """Lower 1/2 w'Gw - linear'w + penalty in place, with an `l1` weight for each coefficient.

    Coordinate descent finds the signs quickly but crawls when columns are correlated, so a
    Newton step on the non-zero coefficients follows it. Return the passes made.
    """
    check_cancelled()
    passes = max(1, min(stopping.max_iter, max(20, len(coef) // 10), SLICE // gram.size))
    slope = linear - gram @ coef
    made = _gram_passes(
        readonly(gram),
        readonly(l1),
        penalty.l2,
        penalty.positive,
        coef,
        slope,
        stopping.tol,
        passes,
    )
    # Each step that would change a sign stops at zero and drops that coefficient.
    for _ in range(8):
        support = coef.nonzero()[0]
        if not support.size:
            break
        values, curvature = coef[support], gram.take(support, 0).take(support, 1)
        downhill = slope[support] - penalty.l2 * values - l1[support] * np.sign(values)
        # The small excess keeps dependent columns solvable.
        curvature.flat[:: len(support) + 1] = curvature.diagonal() * (1 + 1e-12) + penalty.l2
        _, step, failed = linalg.lapack.dposv(curvature.T, downhill, lower=True, overwrite_a=True)
        if failed:
            break
        signed = (l1[support] > 0) | penalty.positive
        crossing = (signed & (values * (values + step) < 0)).nonzero()[0]
        if not crossing.size:
            coef[support] += step
            break
        shares = -values[crossing] / step[crossing]
        coef[support] += shares.min() * step
        coef[support[crossing[shares.argmin()]]] = 0.0
        slope = linear - gram @ coef
    return made


class Problem:
    """One target's least-squares problem. `squares` and `total` are ||X_j||^2 and ||y||^2."""

    squares: Floats
    total: float

    def _improve(self, coef: Floats, penalty: Penalty, stopping: Stopping) -> int:
        """Lower the objective in place, and return the passes made."""
        raise NotImplementedError

    def _residual(self, coef: Floats) -> tuple[Floats, float]:
        """Return X'r and ||r||^2 for the residual r of these coefficients."""
        raise NotImplementedError

    def solve_path(
        self, penalties: Sequence[Penalty], stopping: Stopping, start: Floats | None = None
    ) -> Path:
        """Solve for each penalty, from the strongest down, starting each at the last solution."""
        count, width = len(penalties), len(self.squares)
        path = Path(np.zeros((count, width)), np.zeros(count), np.zeros(count, dtype=int))
        coef = np.zeros(width) if start is None else np.where(self.squares > 0, start, 0.0)
        goal = max(stopping.tol, 1e-14) * self.total
        for position in sorted(range(count), key=penalties.__getitem__, reverse=True):
            is_warm = coef.any()
            gap, n_iter = self._solve(coef, penalties[position], stopping, goal, start is not None)
            if gap > goal and is_warm and start is None:
                coef[:] = 0.0
                gap, n_iter = self._solve(coef, penalties[position], stopping, goal, False)
            if gap > goal:
                warn(
                    f"Objective did not converge. After {n_iter} passes the duality gap is "
                    f"{gap:.3g}, and should be under {goal:.3g}. Raise max_iter or alpha.",
                    ConvergenceWarning,
                )
            path.coef[position], path.gap[position], path.n_iter[position] = coef, gap, n_iter
        return path

    def _solve(
        self, coef: Floats, penalty: Penalty, stopping: Stopping, goal: float, is_given: bool
    ) -> tuple[float, int]:
        gap, n_iter, tol = self._gap(coef, penalty) if is_given else np.inf, 0, stopping.tol
        while gap > goal and n_iter < stopping.max_iter:
            n_iter += self._improve(coef, penalty, Stopping(tol, stopping.max_iter - n_iter))
            gap = self._gap(coef, penalty)
            tol /= 2
        return gap, n_iter

    def _gap(self, coef: Floats, penalty: Penalty) -> float:
        """Return a bound on how far the objective is above its minimum."""
        slope, error = self._residual(coef)
        l1, l2, positive = penalty
        rounding = 1e-13 * np.sqrt(self.squares * self.total)

        def size(values: Floats) -> Floats:
            return np.maximum((values if positive else np.abs(values)) - rounding, 0.0)

        if l1 == l2 == 0:
            # Without a penalty there is no dual point, so take what single steps could still gain.
            live = self.squares > 0
            unmet = np.where(coef == 0, size(slope), slope)
            return float(np.sum(unmet[live] ** 2 / self.squares[live]))
        length, square, overlap = np.abs(coef).sum(), coef @ coef, slope @ coef
        # The residual, shrunk until it is feasible for the equivalent lasso on extended rows.
        steepest = size(slope - l2 * coef).max()
        share = l1 / steepest if steepest > l1 else 1.0
        gap = (error + l2 * square) * (1 - share) ** 2 / 2
        gap += l1 * length - share * (overlap - l2 * square)
        if l2 > 0:
            # With an L2 part, the residual is itself a dual point.
            excess = np.maximum(size(slope) - l1, 0.0)
            gap = min(gap, l1 * length + l2 * square / 2 + excess @ excess / (2 * l2) - overlap)
        return max(float(gap), 0.0)


class GramProblem(Problem):
    """The problem given X'X, X'y and y'y."""

    def __init__(self, gram: Floats, linear: Floats, total: float) -> None:
        self.gram, self.linear, self.total = readonly(gram), linear, total
        self.squares = np.maximum(gram.diagonal(), 0.0)

    def _improve(self, coef: Floats, penalty: Penalty, stopping: Stopping) -> int:
        l1 = np.full(len(coef), penalty.l1)
        return descend_on_gram(self.gram, self.linear, l1, penalty, coef, stopping)

    def _residual(self, coef: Floats) -> tuple[Floats, float]:
        slope = self.linear - self.gram @ coef
        return slope, max(self.total - float(coef @ (self.linear + slope)), 0.0)
