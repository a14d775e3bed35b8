"""Linear machines by coordinate descent on the dual, which suits wide and sparse rows.

References
----------
Hsieh, Chang, Lin, Keerthi and Sundararajan (2008), A dual coordinate descent method for
large-scale linear SVM, ICML.
"""

import numpy as np

from tenfold.base.matrices import Compressed
from tenfold.runtime.arrays import Floats, Ints
from tenfold.runtime.jit import kernel
from tenfold.runtime.threads import check_cancelled


class DualDescent:
    """Holds `weights` = sum_i alpha_i sign_i x_i, so each `run` starts where the last one ended."""

    def __init__(
        self, rows: Compressed, squares: Floats, width: int, signs: Floats, *, squared: bool
    ) -> None:
        self._rows, self._squares, self._signs, self._squared = rows, squares, signs, squared
        self._alphas, self.weights = np.zeros(len(signs)), np.zeros(width)
        self._random = np.random.default_rng(0)

    def run(self, costs: Floats, tolerance: float, max_passes: int) -> tuple[int, bool]:
        """Return the passes made, and whether they converged. `costs` must not fall between runs.

        A pass is as many visits as there are rows, however many rows have been set aside.
        """
        everyone = np.flatnonzero(costs)
        # The hinge bounds alpha by the cost; its square adds a ridge instead.
        ceilings, ridges = costs, np.zeros(len(costs))
        if self._squared:
            ceilings, ridges[everyone] = np.full(len(costs), np.inf), 0.5 / costs[everyone]
        problem = self._signs, ceilings, ridges, self._squares
        active, extremes, visits = everyone.copy(), np.array([-np.inf, np.inf]), 0
        while visits < max_passes * len(everyone):
            check_cancelled()
            self._random.shuffle(active)
            was_everyone = len(active) == len(everyone)
            visits += max(len(active), len(everyone) // 20 + 1)
            kept = _visit(self._rows, problem, active, self._alphas, self.weights, extremes)
            active = active[:kept]
            if extremes[1] - extremes[0] <= tolerance:
                if was_everyone:
                    return -(-visits // len(everyone)), True
                active, extremes = everyone.copy(), np.array([-np.inf, np.inf])
        return max_passes, False


@kernel(reorder=True, allocates=False)
def _visit(
    rows: Compressed,
    problem: tuple[Floats, Floats, Floats, Floats],
    active: Ints,
    alphas: Floats,
    weights: Floats,
    extremes: Floats,
) -> int:
    """Optimise each active row's alpha in turn, and return how many rows stay active.

    `extremes` holds the last visit's range of projected gradients. A row that is pressed against
    its bound harder than that is set aside.
    """
    values, columns, starts = rows
    signs, ceilings, ridges, squares = problem
    lowest = highest = 0.0
    kept, is_dense = 0, len(columns) == 0
    for row in active:
        margin = 0.0
        # Unsigned indices spare the check for negative ones.
        first, end = np.uintp(starts[row]), np.uintp(starts[row + 1])
        for entry in range(first, end):
            column = entry - first if is_dense else np.uintp(columns[entry])
            margin += weights[column] * values[entry]
        alpha = alphas[row]
        gradient = signs[row] * margin - 1 + ridges[row] * alpha
        if (alpha == 0 and gradient > 0) or (alpha == ceilings[row] and gradient < 0):
            if gradient > extremes[1] > 0 or gradient < extremes[0] < 0:
                continue
        elif gradient != 0:
            lowest, highest = min(lowest, gradient), max(highest, gradient)
            moved = alpha - gradient / (squares[row] + ridges[row])
            alphas[row] = min(max(moved, 0.0), ceilings[row])
            change = (alphas[row] - alpha) * signs[row]
            for entry in range(first, end):
                column = entry - first if is_dense else np.uintp(columns[entry])
                weights[column] += change * values[entry]
        active[kept] = row
        kept += 1
    extremes[0], extremes[1] = lowest, highest
    return kept
