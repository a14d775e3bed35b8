"""Linear machines under the squared hinge, solved for the weights directly.

The loss is sum_i cost_i max(0, 1 - sign_i w.x_i)^2. Each solver returns the weights, the
iterations made, and whether they converged.
"""

from typing import TypeAlias

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from tenfold.runtime.arrays import Floats, Matrix
from tenfold.runtime.threads import check_cancelled, row_blocks

Fit: TypeAlias = tuple[Floats, int, bool]
# Up to this width, dense rows get their Newton steps from a factorisation.
NARROW = 500


def newton(
    X: Matrix,
    signs: Floats,
    costs: Floats,
    weights: Floats,
    tolerance: float,
    max_iter: int,
    bend: float = np.inf,
) -> Fit:
    """Minimise |w|^2 / 2 + loss, which is quadratic while the same rows are inside the margin.

    The duality gap is |gradient|^2 / 2; it must fall below `tolerance`^2 of the objective. Past
    a slack of `bend`, a row's loss goes on in a straight line.

    References
    ----------
    Keerthi and DeCoste (2005), A modified finite Newton method for fast solution of large scale
    linear SVMs, JMLR 6.
    """
    for iteration in range(max_iter):
        check_cancelled()
        slack = 1 - signs * (X @ weights)
        curved = slack.clip(0, bend)
        objective = weights @ weights / 2 + costs @ (curved * (2 * slack - curved))
        gradient = weights - (2 * costs * signs * curved) @ X
        if gradient @ gradient / 2 <= tolerance**2 * objective:
            return weights, iteration, True
        inside = np.flatnonzero((slack > 0) & (slack < bend))
        direction = -_solve_hessian(X[inside], 2 * costs[inside], gradient)
        # On columns in large units, rounding hides a gradient that small, but not the lack of gain.
        if -gradient @ direction <= 1e-15 * objective:
            return weights, iteration, True
        length = _best_length(weights, direction, slack, signs * (X @ direction), costs, bend)
        weights = weights + length * direction
    return weights, max_iter, False


def rounded_hinge(X: Matrix, signs: Floats, costs: Floats, tolerance: float, max_iter: int) -> Fit:
    """Minimise |w|^2 / 2 + the plain hinge, rounding its corner less and less (Chapelle 2007)."""
    weights, steps, bend = np.zeros(X.shape[1]), 0, 2.0
    while True:
        weights, more, converged = newton(
            X, signs, costs / (2 * bend), weights, tolerance, max_iter - steps, bend
        )
        steps += more
        if bend <= tolerance or not converged:
            return weights, steps, converged
        bend /= 4


def _solve_hessian(rows: Matrix, curvatures: Floats, gradient: Floats) -> Floats:
    """Solve (I + X' diag(curvatures) X) d = gradient: exactly if narrow, otherwise roughly."""
    width = len(gradient)
    if not sparse.issparse(rows) and width <= NARROW:
        hessian = np.eye(width)
        for block in row_blocks(len(rows), 4096):
            check_cancelled()
            scaled = rows[block] * np.sqrt(curvatures[block, None])
            hessian += scaled.T @ scaled
        # Rounding can swallow the identity beside large dependent columns.
        hessian.flat[:: width + 1] *= 1 + 1e-15 * width
        return np.asarray(np.linalg.solve(hessian, gradient), np.float64)

    def multiply(vector: Floats) -> Floats:
        check_cancelled()
        return vector + transposed @ (curvatures * (rows @ vector))

    transposed, scaling = rows.T, sparse.diags_array(1 / (1 + 0.01 * (curvatures @ rows**2)))
    operator = LinearOperator((width, width), multiply, dtype=np.float64)
    return cg(operator, gradient, rtol=0.05, maxiter=500, M=scaling)[0]


def _best_length(
    weights: Floats, direction: Floats, slack: Floats, gains: Floats, costs: Floats, bend: float
) -> float:
    """Find the lowest point along the direction, by Newton's method within a bracket."""
    low, length, high, pulls = 0.0, 1.0, np.inf, 2 * costs * gains
    for _ in range(50):
        left = slack - length * gains
        curved = left.clip(0, bend)
        slope = (weights + length * direction) @ direction - pulls @ curved
        low, high = (length, high) if slope < 0 else (low, length)
        step = float(-slope / (direction @ direction + pulls @ (gains * (curved == left))))
        if abs(step) <= 1e-6 * length:
            return length
        length = length + step if low < length + step < high else (low + high) / 2
    return low
