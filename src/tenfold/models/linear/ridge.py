"""Least squares with an L2 penalty."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy import linalg, sparse

from tenfold.base.centring import CentredRows
from tenfold.base.fitting import keep_parameters
from tenfold.base.inputs import check_choice, check_integer, check_number
from tenfold.base.moments import Factor, IllConditioned, Moments, cholesky, triangle_of
from tenfold.base.streaming import summarise_blocks
from tenfold.base.sweep import Setting, values_of
from tenfold.models.linear.descent import Penalty, Stopping
from tenfold.models.linear.krylov import least_squares_by_lsqr, ridge_by_conjugate_gradients
from tenfold.models.linear.least_squares import LinearRegression, nonnegative_least_squares
from tenfold.models.linear.rank import solve_least_squares
from tenfold.models.linear.regressor import Solutions, SquaredErrorRegressor
from tenfold.models.linear.working_set import RowProblem
from tenfold.runtime.arrays import Array, Floats, Matrix
from tenfold.runtime.threads import check_cancelled

# Normal equations keep six digits of the least certain coefficient up to this condition number.
_CONDITION = 1e10
# An eigendecomposition costs about as much as this many Cholesky factorisations.
_EIGEN_COST = 8
_SOLVERS = "auto", "svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga", "lbfgs"


def ridge_path(gram: Floats, targets: Floats, alphas: Floats) -> Floats:
    """Solve (gram + alpha I) w = target for each alpha, as (n_alphas, n_targets, n_features).

    With gram = V diag(s) V', w = V diag(1 / (s + alpha)) V' target, so each further alpha costs
    O(n_features^2). That loses small eigenvalues if columns differ greatly in size. Such alphas,
    and short lists, get a Cholesky factorisation each, which units do not affect.

    References
    ----------
    Hastie, Tibshirani and Friedman (2009), The Elements of Statistical Learning, 3.4.1.

    Examples
    --------
    >>> ridge_path(np.array([[3.0]]), np.array([[8.0]]), np.array([1.0, 13.0])).ravel()
    array([2. , 0.5])
    """
    coef = np.empty((len(alphas), *targets.T.shape))
    solved = np.zeros(len(alphas), dtype=bool)
    if len(alphas) > _EIGEN_COST:
        spectrum, basis = np.linalg.eigh(gram)
        solved = (spectrum[0] + alphas) * _CONDITION > 100 * spectrum[-1]
        rotated = targets.T @ basis / (spectrum + alphas[solved, None, None])
        coef[solved] = (rotated.reshape(-1, len(gram)) @ basis.T).reshape(rotated.shape)
    for position in np.flatnonzero(~solved):
        check_cancelled()
        upper = cholesky(gram + alphas[position] * np.eye(len(gram)), _CONDITION)
        coef[position] = linalg.cho_solve((upper, False), targets, check_finite=False).T
    return coef


class Ridge(SquaredErrorRegressor):
    """Minimise ||y - Xw - b||^2 + alpha ||w||^2.

    The attributes are those of scikit-learn's `Ridge`. The data chooses the solver:
    normal equations where the conditioning allows, QR where it does not, and conjugate gradients
    for wide sparse rows. Under `solver="auto"`, `solver_` names the one that ran.

    Parameters
    ----------
    alpha
        The weight of the penalty: one number, or one for each target.
    fit_intercept
        False forces the fit through the origin.
    positive
        Keep every coefficient at 0 or more.
    tol, max_iter
        Steer only the iterative solvers for wide rows.
    solver, copy_X, random_state
        Change no answer.

    Examples
    --------
    >>> Ridge(alpha=2.0).fit([[-1], [0], [1]], [-2, 0, 2]).coef_
    array([1.])
    """

    _full_moments = Factor

    def __init__(
        self,
        alpha: Any = 1.0,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float = 1e-4,
        solver: str = "auto",
        positive: bool = False,
        random_state: Any = None,
    ) -> None:
        keep_parameters(locals())

    def sweepable(self) -> frozenset[str]:
        return frozenset({"alpha"})

    def _alphas(self, settings: Sequence[Setting], n_targets: int) -> Floats:
        """Return the penalties, shape (n_settings, n_targets)."""
        check_choice("solver", self.solver, _SOLVERS)
        if self.positive and self.solver not in ("auto", "lbfgs"):
            self._refuse_solver("positive fitting")
        advice = "It is the weight of the penalty: try alpha=1.0, or search over several."
        alphas = np.empty((len(settings), n_targets))
        for row, alpha in zip(alphas, values_of(self, settings, "alpha"), strict=True):
            values = np.ravel(alpha).tolist()
            if len(values) not in (1, n_targets):
                raise ValueError(
                    f"Got {len(values)} penalties for {n_targets} targets. Give one alpha, or one "
                    "for each target."
                )
            row[:] = [check_number("alpha", value, advice=advice) for value in values]
        return alphas

    def _refuse_solver(self, task: str) -> None:
        raise ValueError(f"solver={self.solver!r} does not support {task}. Leave it as 'auto'.")

    def _keep(self, solutions: Solutions, target_shape: tuple[int, ...]) -> Self:
        if self.solver != "auto":
            solutions.attributes["solver_"] = self.solver
        return super()._keep(solutions, target_shape)

    def _from_rows(
        self, X: Matrix, y: Floats, weights: Floats | None, settings: Sequence[Setting]
    ) -> Solutions:
        if sparse.issparse(X) and self.fit_intercept and self.solver in ("svd", "cholesky", "saga"):
            self._refuse_solver("fitting the intercept on sparse data")
        try:
            return super()._from_rows(X, y, weights, settings)
        except IllConditioned:
            return self._from_moments(Factor.of(X, y, weights), settings)

    def _summarise_blocks(self, X: Matrix, y: Array, sample_weight: Floats | None) -> Any:
        # A factor serves any conditioning, so that one pass is always enough.
        return summarise_blocks(LinearRegression(), X, y, sample_weight)

    def _solve(self, moments: Moments, settings: Sequence[Setting]) -> Solutions:
        width = moments.n_features
        alphas = self._alphas(settings, len(moments.mean) - width)
        if isinstance(moments, Factor):
            coef = np.array([self._solve_factor(moments, row) for row in alphas])
            return _solutions(coef, "qr")
        gram, targets = np.hsplit(moments.scatter[:width], [width])
        if self.positive:
            raise IllConditioned("positive=True is solved from a factor of the rows.")
        return _solutions(_each_target(gram, targets, alphas), "cholesky")

    def _solve_factor(self, factor: Factor, alphas: Floats) -> Floats:
        """Solve least squares with sqrt(alpha) I as further rows, in the space the rows span."""
        width = factor.n_features
        columns, targets = np.hsplit(factor.scatter, [width])
        basis = None
        if len(columns) < width and not self.positive:
            basis, triangle = np.linalg.qr(columns.T)
        coef = np.zeros((len(alphas), width))
        for target, alpha in enumerate(alphas):
            check_cancelled()
            if alpha == 0 and not self.positive:
                coef[target] = solve_least_squares(factor).coef[:, target]
                continue
            spanned = columns if basis is None else triangle.T
            size = spanned.shape[1]
            stacked = np.vstack([spanned, np.sqrt(alpha) * np.eye(size)])
            y = np.concatenate([targets[:, target], np.zeros(size)])
            if self.positive:
                coef[target] = nonnegative_least_squares(stacked, y)
            elif size:
                scatter = triangle_of(np.column_stack([stacked, y]))
                zeros = np.zeros(size + 1)
                padded = replace(
                    factor, scatter=scatter, n_features=size, origin=zeros, offset=zeros
                )
                solved = solve_least_squares(padded).coef[:, 0]
                coef[target] = solved if basis is None else basis @ solved
        return coef

    def _solve_wide(self, rows: CentredRows, y: Floats, settings: Sequence[Setting]) -> Solutions:
        alphas = self._alphas(settings, y.shape[1])
        if not sparse.issparse(rows.stored) and not self.positive:
            centred = rows.to_dense()
            dual = _each_target(centred @ centred.T, y, alphas)
            return _solutions(np.tensordot(dual, centred, axes=1), "cholesky")
        # A hundredth of `tol` keeps the predictions for new rows within about `tol` too.
        tol = max(check_number("tol", self.tol) / 100, 1e-15)
        limit = max(1000, 10 * min(rows.shape)) if self.max_iter is None else self.max_iter
        limit = check_integer("max_iter", limit)
        coef = np.empty((*alphas.shape, rows.shape[1]))
        n_iter = np.ones(y.shape[1], dtype=int)
        for target, (values, penalties) in enumerate(zip(y.T, alphas.T, strict=True)):
            if self.positive:
                path = [Penalty(0.0, alpha, positive=True) for alpha in penalties]
                found = RowProblem(rows, values).solve_path(path, Stopping(tol, limit))
                coef[:, target], n_iter[target] = found.coef, found.n_iter[0]
                continue
            zero = penalties == 0
            if zero.any():
                coef[zero, target] = least_squares_by_lsqr(rows, values, tol / 1000)
            if not zero.all():
                coef[~zero, target], n_iter[target] = ridge_by_conjugate_gradients(
                    rows, values, penalties[~zero], tol, limit
                )
        return _solutions(coef, "coordinate_descent" if self.positive else "sparse_cg", n_iter)


def _each_target(gram: Floats, targets: Floats, alphas: Floats) -> Floats:
    """Run `ridge_path` with alphas of shape (n_settings, n_targets)."""
    if (alphas == alphas[:, :1]).all():
        return ridge_path(gram, targets, alphas[:, 0])
    paths = [ridge_path(gram, targets[:, [k]], alphas[:, k]) for k in range(alphas.shape[1])]
    return np.concatenate(paths, axis=1)


def _solutions(coef: Floats, solver: str, n_iter: Array | None = None) -> Solutions:
    """A direct solve counts as one iteration."""
    n_iter = np.ones(coef.shape[1], dtype=int) if n_iter is None else n_iter
    return Solutions(coef, {"solver_": solver, "n_iter_": n_iter})
