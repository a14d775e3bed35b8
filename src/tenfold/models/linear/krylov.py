"""Ridge and least squares by products with the rows alone, for wide sparse data."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import aslinearoperator, lsqr
from sklearn.exceptions import ConvergenceWarning

from tenfold.base.centring import CentredRows
from tenfold.runtime.arrays import Floats
from tenfold.runtime.warning_log import warn


def ridge_by_conjugate_gradients(
    rows: CentredRows, y: Floats, alphas: Floats, tol: float, max_iter: int
) -> tuple[Floats, int]:
    """Return coefficients, shape (n_alphas, n_features), and the number of steps.

    Solves (XX' + alpha I) a = y and returns X'a. In this dual form a residual below `tol` times
    |y| bounds the error of the fitted values by as much, whatever the columns' units. The residuals
    of all alphas are multiples of one vector, so one sequence of products serves them all.

    References
    ----------
    Frommer and Maass (1999), Fast CG-based methods for Tikhonov-Phillips regularization.
    """
    seed = alphas.min()
    solutions = np.zeros((len(alphas), len(y)))
    open_, shifts = np.arange(len(alphas)), alphas - seed
    ratios: Floats = np.ones(len(alphas))
    earlier, partial, directions = ratios, solutions.copy(), np.tile(y, (len(alphas), 1))
    residual, direction, size = y.copy(), y.copy(), float(y @ y)
    goal, step, turn, n_iter = tol**2 * size, 1.0, 0.0, 0
    while True:
        done = (ratios**2 * size <= goal) | (n_iter == max_iter)
        if done.any():
            solutions[open_[done]] = partial[done]
            open_, shifts, ratios = open_[~done], shifts[~done], ratios[~done]
            earlier, partial, directions = earlier[~done], partial[~done], directions[~done]
        if not open_.size:
            break
        n_iter += 1
        product = rows.matvec(rows.rmatvec(direction)) + seed * direction
        last_step, step = step, size / float(direction @ product)
        shrink = 1 / (1 + step * shifts + step * turn / last_step * (1 - ratios / earlier))
        earlier, ratios = ratios, ratios * shrink
        partial += (step * shrink)[:, None] * directions
        residual -= step * product
        last_size, size = size, float(residual @ residual)
        turn = size / last_size
        direction = residual + turn * direction
        directions *= (turn * shrink**2)[:, None]
        directions += ratios[:, None] * residual
    coef, converged = rows.rmatmat(solutions.T).T, size <= goal
    # Under a tiny penalty the dual solution can be so long that X'a is mostly rounding, and an
    # unfinished one can be far worse than none. LSQR lowers the objective at every step.
    for position in np.flatnonzero((alphas < 1e-10 * rows.squares.sum()) | (not converged)):
        alpha, stopping = alphas[position], {"atol": tol**2, "btol": tol, "iter_lim": max_iter}
        other = lsqr(rows, y, np.sqrt(alpha), conlim=0, **stopping)[0]
        costs = [np.sum((y - rows @ w) ** 2) + alpha * (w @ w) for w in (coef[position], other)]
        if not costs[0] <= costs[1]:
            coef[position] = other
    if not converged:
        _warn_unconverged(n_iter)
    return coef, n_iter


def least_squares_by_lsqr(rows: CentredRows, y: Floats, tol: float) -> Floats:
    """Return least-squares coefficients.

    The columns are first taken as they are, so that a solution that is not unique is the shortest.
    If some could drown the others, or be drowned, a second run scales them and fits what is left.
    """
    norms = np.sqrt(rows.squares)
    if not norms.any():
        return np.zeros_like(norms)
    typical = np.median(norms[norms > 0])
    bounded = np.clip(norms, typical / 100, typical * 100)
    scale = np.divide(bounded, norms, out=np.ones_like(norms), where=norms > 0)
    stopping = {"atol": tol, "btol": tol, "conlim": 0, "iter_lim": max(1000, 10 * min(rows.shape))}
    coef, reason, n_iter, *_ = lsqr(rows, y, **stopping)
    if (scale != 1).any():
        scaled = rows @ aslinearoperator(sparse.diags_array(scale))
        coef, reason, n_iter, *_ = lsqr(scaled, y, x0=coef / scale, **stopping)
    if reason == 7:
        _warn_unconverged(n_iter)
    return coef * scale


def _warn_unconverged(n_iter: int) -> None:
    warn(
        f"The sparse solver had not converged after {n_iter} steps. "
        "Scale the columns, or use a larger ridge penalty.",
        ConvergenceWarning,
    )
