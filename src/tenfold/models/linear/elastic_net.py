"""Least squares with an L1 penalty, alone or mixed with an L2 penalty."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy import sparse

from tenfold.base.centring import CentredRows
from tenfold.base.fitting import keep_parameters
from tenfold.base.inputs import check_choice, check_integer, check_number
from tenfold.base.moments import Moments
from tenfold.base.sweep import Setting, values_of
from tenfold.base.validation import check_X_y
from tenfold.models.linear.descent import GramProblem, Penalty, Problem, Stopping
from tenfold.models.linear.regressor import Solutions, SquaredErrorRegressor
from tenfold.models.linear.working_set import RowProblem
from tenfold.runtime.arrays import Array, Floats, Matrix
from tenfold.runtime.threads import using_threads


class ElasticNet(SquaredErrorRegressor):
    """Minimise ||y - Xw - b||^2 / 2n + alpha (l1_ratio ||w||_1 + (1 - l1_ratio) ||w||^2 / 2).

    The attributes are scikit-learn's. Coordinate descent leaves exact zeros.

    Parameters
    ----------
    alpha, l1_ratio
        The weight of the penalty, and the share of it that is L1.
    fit_intercept
        False forces the fit through the origin.
    positive
        Keep every coefficient at 0 or more.
    tol, max_iter
        Stop once `dual_gap_` is under `tol` times the variance of y, or warn after so many passes.
    warm_start
        Start from the last fit's coefficients.
    precompute, selection, copy_X, random_state
        Have no effect: the data decides whether to work on cross-products.

    Examples
    --------
    >>> X = [[-1, 1], [-1, -1], [1, 1], [1, -1]]
    >>> ElasticNet(alpha=1.0).fit(X, [-1.9, -2.1, 2.1, 1.9]).coef_
    array([1., 0.])
    """

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        l1_ratio: float = 0.5,
        fit_intercept: bool = True,
        precompute: Any = False,
        max_iter: int = 1000,
        copy_X: bool = True,
        tol: float = 1e-4,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        keep_parameters(locals())

    def sweepable(self) -> frozenset[str]:
        return frozenset({"alpha", "l1_ratio"})

    def fit(
        self, X: Matrix, y: Array, sample_weight: Floats | None = None, check_input: bool = True
    ) -> Self:
        """Fit to dense, sparse or Dask rows. They are always checked, since that costs no pass."""
        return super().fit(X, y, sample_weight)

    @property
    def sparse_coef_(self) -> Matrix:
        return sparse.csr_matrix(np.atleast_2d(self.coef_))

    @classmethod
    def path(
        cls,
        X: Matrix,
        y: Array,
        *,
        eps: float = 1e-3,
        alphas: Any = 100,
        return_n_iter: bool = False,
        **parameters: Any,
    ) -> tuple[Any, ...]:
        """Return falling alphas, the coefficients at each (on the last axis) and the duality gaps.

        As in scikit-learn, no intercept is fitted. `alphas` is a list, or a count of values from
        the smallest that leaves every coefficient zero down to `eps` times that.
        """
        model = cls(**{"fit_intercept": False, **parameters})
        X, y = check_X_y(X, y, accept_sparse="csr", dtype=np.float64, multi_output=True)
        if y.ndim > 1:
            raise ValueError("path takes one target; call it for each column of y.")
        if isinstance(alphas, Integral):
            advice = "Without an L1 part no alpha gives all zeros, so pass a list of alphas."
            ratio = check_number("l1_ratio", model.l1_ratio, 0, 1, above=True, advice=advice)
            top = np.abs((y - model.fit_intercept * y.mean()) @ X).max() / (len(y) * ratio)
            alphas = top * np.geomspace(1, check_number("eps", eps, above=True), int(alphas))
        alphas = np.sort(alphas)[::-1]
        with using_threads():
            found = model._from_rows(X, y.astype(np.float64), None, [{"alpha": a} for a in alphas])
        gaps, n_iter = found.attributes["_path"]
        results = alphas, found.coef[:, 0].T, gaps[0]
        return (*results, n_iter[0].tolist()) if return_n_iter else results

    def _solve(self, moments: Moments, settings: Sequence[Setting]) -> Solutions:
        width, scatter = moments.n_features, moments.scatter
        problems = (
            GramProblem(scatter[:width, :width], scatter[target, :width], scatter[target, target])
            for target in range(width, len(scatter))
        )
        return self._solve_each(problems, moments.weight, settings)

    def _solve_wide(self, rows: CentredRows, y: Floats, settings: Sequence[Setting]) -> Solutions:
        return self._solve_each((RowProblem(rows, target) for target in y.T), rows.weight, settings)

    def _solve_each(
        self, problems: Iterable[Problem], weight: float, settings: Sequence[Setting]
    ) -> Solutions:
        check_choice("selection", self.selection, ["cyclic", "random"])
        penalties = []
        alphas, ratios = (values_of(self, settings, name) for name in ("alpha", "l1_ratio"))
        for alpha, ratio in zip(alphas, ratios, strict=True):
            size = weight * check_number("alpha", alpha, advice="It is the weight of the penalty.")
            l1 = size * check_number("l1_ratio", ratio, 0, 1)
            penalties.append(Penalty(l1, size - l1, bool(self.positive)))
        stopping = Stopping(check_number("tol", self.tol), check_integer("max_iter", self.max_iter))
        is_warm = self.warm_start and hasattr(self, "coef_")
        starts = np.atleast_2d(self.coef_) if is_warm else np.empty((0, 0))
        paths = []
        for target, problem in enumerate(problems):
            fits = target < len(starts) and len(starts[target]) == len(problem.squares)
            paths.append(problem.solve_path(penalties, stopping, starts[target] if fits else None))
        gaps = np.array([path.gap for path in paths]) / weight
        n_iter = np.array([path.n_iter for path in paths])
        return Solutions(np.stack([path.coef for path in paths], axis=1), {"_path": (gaps, n_iter)})

    def _keep(self, solutions: Solutions, target_shape: tuple[int, ...]) -> Self:
        gaps, n_iter = (values[:, 0] for values in solutions.attributes.pop("_path"))
        self.dual_gap_ = gaps if len(gaps) > 1 else gaps[0]
        self.n_iter_ = n_iter.tolist() if len(gaps) > 1 else int(n_iter[0])
        return super()._keep(solutions, target_shape)


class Lasso(ElasticNet):
    """Minimise ||y - Xw - b||^2 / 2n + alpha ||w||_1: `ElasticNet` with `l1_ratio=1`.

    Parameters
    ----------
    alpha, fit_intercept, positive, tol, max_iter, warm_start
    precompute, selection, copy_X, random_state
        As in `ElasticNet`.

    Examples
    --------
    >>> X = [[-1, 1], [-1, -1], [1, 1], [1, -1]]
    >>> Lasso(alpha=0.5).fit(X, [-1.9, -2.1, 2.1, 1.9]).coef_
    array([1.5, 0. ])
    """

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        fit_intercept: bool = True,
        precompute: Any = False,
        copy_X: bool = True,
        max_iter: int = 1000,
        tol: float = 1e-4,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        keep_parameters(locals())
        self.l1_ratio = 1.0

    def sweepable(self) -> frozenset[str]:
        return frozenset({"alpha"})
