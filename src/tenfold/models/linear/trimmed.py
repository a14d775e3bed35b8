"""Regression that sets aside the rows it fits worst."""

from collections.abc import Collection, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, get_tags

from tenfold.base.fitting import all_or_nothing
from tenfold.base.inputs import check_integer, check_number, refuse_dask
from tenfold.base.sweep import Method, Predictions, Setting, values_of
from tenfold.base.validation import check_array, check_is_fitted, check_X_y, validate_data
from tenfold.inference.form import Form
from tenfold.models.linear.least_squares import LinearRegression
from tenfold.models.scoring import Regressor
from tenfold.runtime.arrays import Array, Bools, Floats, Matrix
from tenfold.runtime.threads import check_cancelled
from tenfold.runtime.warning_log import warn

# Whether values may be missing is for the inner estimator to say.
_ROWS = {"accept_sparse": "csr", "ensure_all_finite": False}


class TrimmedRegressor(MetaEstimatorMixin, Regressor, BaseEstimator):
    """Fit, set aside the rows with the largest residuals, and refit until that set is stable.

    Every round ranks all the rows afresh, so the share set aside does not compound and a row can
    come back. This resists wild targets; a cluster of rows far out in X can still capture the fit.

    Parameters
    ----------
    estimator
        Any regressor. None means `LinearRegression`.
    trim
        The share of rows to set aside, from 0 to 0.5, rounded down to whole rows.
    max_iter
        The most rounds of refitting.

    Attributes
    ----------
    estimator_
        The estimator fitted to the rows that were kept.
    trimmed_
        The positions of the rows set aside, in rising order.
    n_iter_
        The number of fits.

    References
    ----------
    Rousseeuw and Van Driessen (2006), Computing LTS regression for large data sets.

    Examples
    --------
    >>> X, y = np.arange(10.0)[:, None], 2 * np.arange(10.0)
    >>> y[3] = 100
    >>> model = TrimmedRegressor().fit(X, y)
    >>> model.trimmed_, model.estimator_.coef_
    (array([3]), array([2.]))
    """

    def __init__(self, estimator: Any = None, trim: float = 0.1, *, max_iter: int = 100) -> None:
        self.estimator = estimator
        self.trim = trim
        self.max_iter = max_iter

    def _inner(self) -> Any:
        return LinearRegression() if self.estimator is None else clone(self.estimator)

    @all_or_nothing
    def fit(self, X: Matrix, y: Array) -> Self:
        refuse_dask(self, X)
        X, y = validate_data(self, X, y, y_numeric=True, **_ROWS)
        first = self._inner().fit(X, y)
        self.estimator_, kept, self.n_iter_ = self._concentrate(first, X, y, self.trim)
        self.trimmed_ = np.flatnonzero(~kept)
        return self

    def predict(self, X: Matrix) -> Floats:
        check_is_fitted(self)
        return self.estimator_.predict(validate_data(self, X, reset=False, **_ROWS))

    def fitted_form(self) -> Form:
        return self.estimator_.fitted_form()

    def sweepable(self) -> frozenset[str]:
        # Other parameters lead to other rows from the first round on, so they share nothing.
        return frozenset({"trim"})

    def sweep(
        self,
        X: Matrix,
        y: Array,
        queries: Matrix,
        settings: Sequence[Setting],
        methods: Collection[Method],
        sample_weight: Floats | None = None,
    ) -> Predictions:
        if sample_weight is not None:
            raise TypeError("TrimmedRegressor takes no sample_weight.")
        X, y = check_X_y(X, y, y_numeric=True, **_ROWS)
        first, queries = self._inner().fit(X, y), check_array(queries, **_ROWS)
        fits = (self._concentrate(first, X, y, t)[0] for t in values_of(self, settings, "trim"))
        return {"predict": np.array([model.predict(queries) for model in fits])}

    def _concentrate(self, model: Any, X: Matrix, y: Floats, trim: Any) -> tuple[Any, Bools, int]:
        """Refit from a fit to all rows. Return the last model, its rows and the number of fits."""
        trim = check_number("trim", trim, 0, 0.5, advice="For a tenth of the rows, pass trim=0.1.")
        # The small excess keeps 0.29 * 100 from rounding down to 28.
        n_kept = len(y) - int(trim * len(y) + 1e-9)
        kept = np.ones(len(y), dtype=bool)
        seen = {np.packbits(kept).tobytes()}
        # In an exact fit the residuals are rounding noise, which would rank anew in every round.
        noise = 1e-12 * np.median(np.abs(y))
        for _ in range(check_integer("max_iter", self.max_iter) + 1):
            check_cancelled()
            best = _smallest(np.maximum(np.abs(y - model.predict(X)), noise), n_kept)
            key = np.packbits(best).tobytes()
            # A set met before is stable, or else begins a cycle that further rounds would repeat.
            if key in seen:
                break
            if len(seen) > self.max_iter:
                warn(
                    f"The rows to set aside were still changing after {self.max_iter} rounds. "
                    "Raise max_iter.",
                    ConvergenceWarning,
                )
                break
            seen.add(key)
            model, kept = self._inner().fit(X[best], y[best]), best
        return model, kept, len(seen)

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), get_tags(self._inner())
        tags.input_tags.sparse = inner.input_tags.sparse
        tags.input_tags.allow_nan = inner.input_tags.allow_nan
        return tags


def _smallest(values: Floats, count: int) -> Bools:
    """Mark the `count` smallest values. Among equal ones, earlier rows come first."""
    limit = np.partition(values, count - 1)[count - 1]
    marked = values < limit
    marked[np.flatnonzero(values == limit)[: count - marked.sum()]] = True
    return marked
