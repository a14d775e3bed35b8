"""Ordinary least squares."""

from collections.abc import Sequence

import numpy as np
from scipy import optimize, sparse
from sklearn.utils import Tags

from tenfold.base.centring import CentredRows
from tenfold.base.fitting import keep_parameters
from tenfold.base.inputs import check_choice, check_number
from tenfold.base.moments import Factor, Moments
from tenfold.base.sweep import Setting
from tenfold.base.validation import check_is_fitted
from tenfold.models.linear.inference import Evidence, RegressionSummary, summarise_fit
from tenfold.models.linear.krylov import least_squares_by_lsqr
from tenfold.models.linear.rank import solve_least_squares
from tenfold.models.linear.regressor import Solutions, SquaredErrorRegressor
from tenfold.runtime.arrays import Floats, Matrix


class LinearRegression(SquaredErrorRegressor):
    """Minimise ||y - Xw - b||^2. Where columns are dependent, return the shortest such w.

    The rank is decided on scaled columns, so it does not depend on their units. The attributes
    are scikit-learn's.

    Parameters
    ----------
    fit_intercept
        False forces the fit through the origin.
    positive
        Keep every coefficient at 0 or more. This needs dense rows.
    tol
        Steers only the iterative solver for wide sparse rows.
    n_jobs
        Threads; all cores by default.
    copy_X
        Has no effect: X is never changed.

    Examples
    --------
    >>> X, y = [[1], [2], [3], [4], [5]], [2.1, 3.9, 6.2, 7.8, 10.1]
    >>> LinearRegression().fit(X, y).summary()
                 Estimate  Std. error       t         p   95% low  95% high
    (Intercept)      0.05      0.1981  0.2524     0.817  -0.58036   0.68036
    x0               1.99     0.05972   33.32  5.94e-05    1.7999    2.1801
    <BLANKLINE>
    Residual standard error 0.1889 on 3 degrees of freedom
    R-squared 0.9973, adjusted 0.9964
    F 1110 on 1 and 3 degrees of freedom, p 5.94e-05
    """

    _moments = _full_moments = Factor
    # What `summary` needs, or the reason why there can be none.
    _evidence: Evidence | str

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        tol: float = 1e-6,
        n_jobs: int | None = None,
        positive: bool = False,
    ) -> None:
        keep_parameters(locals())

    def sweepable(self) -> frozenset[str]:
        return frozenset()

    def summary(self, level: float = 0.95, *, target: int | None = None) -> RegressionSummary:
        """Return the coefficients with their tests and intervals, R² and the F test.

        Sample weights count as inverse variances, as in R. `target` picks one column of y.
        """
        check_is_fitted(self)
        if isinstance(self._evidence, str):
            raise ValueError(f"This fit has no summary: {self._evidence}.")
        n_targets = len(self._evidence.total_squares)
        target = 0 if target is None and n_targets == 1 else target
        target = check_choice("target", target, range(n_targets), advice="It is a column of y.")
        numbered = [f"x{column}" for column in range(self.n_features_in_)]
        names = list(getattr(self, "feature_names_in_", numbered))
        return summarise_fit(self._evidence, names, level, target)

    def _from_rows(
        self, X: Matrix, y: Floats, weights: Floats | None, settings: Sequence[Setting]
    ) -> Solutions:
        check_number("tol", self.tol)
        if not sparse.issparse(X):
            return self._from_moments(Factor.of(X, y, weights), settings)
        if self.positive:
            raise TypeError(
                "Sparse data was passed for X, but dense data is required. positive=True needs "
                "X.toarray()."
            )
        return super()._from_rows(X, y, weights, settings)

    def _solve(self, moments: Moments, settings: Sequence[Setting]) -> Solutions:
        assert isinstance(moments, Factor)
        columns, targets = np.hsplit(moments.scatter, [moments.n_features])
        evidence: Evidence | str
        if self.positive:
            evidence = "the usual tests do not hold with positive=True"
            coef = np.array([nonnegative_least_squares(columns, y) for y in targets.T])
            return Solutions(np.array([coef] * len(settings)), {"_evidence": evidence})
        solution = solve_least_squares(moments)
        evidence = Evidence.of(moments, solution, has_intercept=bool(self.fit_intercept))
        if evidence.df_residual < 1:
            evidence = "it needs more rows than coefficients, to estimate the noise"
        singular = np.zeros(min(moments.n_rows, moments.n_features))
        found = solution.singular
        found = np.linalg.svd(columns, compute_uv=False) if found is None else found
        singular[: len(found)] = found[: len(singular)]
        attributes = {"rank_": solution.rank, "singular_": singular, "_evidence": evidence}
        return Solutions(np.array([solution.coef.T] * len(settings)), attributes)

    def _solve_wide(self, rows: CentredRows, y: Floats, settings: Sequence[Setting]) -> Solutions:
        # LSQR's test is relative to the norm of the whole matrix, which is lenient when it is wide.
        coef = [least_squares_by_lsqr(rows, target, self.tol / 100) for target in y.T]
        reason = "wide sparse data is solved without a factorisation. Pass X.toarray()"
        return Solutions(np.array([coef] * len(settings)), {"_evidence": reason})

    def _is_flat(self, target_shape: tuple[int, ...]) -> bool:
        return not target_shape

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = not self.positive
        return tags


def nonnegative_least_squares(columns: Floats, y: Floats) -> Floats:
    """Minimise ||y - columns @ w|| over w >= 0, whatever the columns' units."""
    if not len(y):
        return np.zeros(columns.shape[1])
    norms = np.linalg.norm(columns, axis=0)
    norms[norms == 0] = 1.0
    return optimize.nnls(columns / norms, y)[0] / norms
