"""What the linear models share: scores from coefficients."""

from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from tenfold.base.matrices import dense
from tenfold.base.validation import check_array, check_by_results, check_is_fitted, validate_data
from tenfold.inference.linear import Linear, linear_scores
from tenfold.inference.links import Link
from tenfold.runtime.arrays import Floats, Matrix

# NaN and infinity are left to the pass that computes the rows' statistics, which reveals them.
UNCHECKED_ROWS = {"accept_sparse": "csr", "dtype": np.float64, "ensure_all_finite": False}


class LinearModel(BaseEstimator):
    """An estimator whose scores are `X @ coef_.T + intercept_`."""

    coef_: Any
    intercept_: Any
    _link: ClassVar[Link] = "identity"

    def fitted_form(self) -> Linear:
        coefficients = np.atleast_2d(dense_coef(self))
        return Linear(coefficients, self.intercept_ + np.zeros(len(coefficients)), self._link)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def dense_coef(model: Any) -> Floats:
    return model.coef_ if type(model.coef_) is np.ndarray else np.asarray(dense(model.coef_))


def checked_scores(model: Any, X: Matrix) -> Floats:
    """Return the scores of a model whose form is `Linear`: a column for each row of `coef_`."""
    check_is_fitted(model)
    X = validate_data(model, X, accept_sparse=["csr", "csc"], ensure_all_finite=False, reset=False)
    scores = linear_scores(X, dense_coef(model), model.intercept_)
    check_by_results(scores, X, model)
    return scores


def stacked_scores(queries: Matrix, coef: Floats, intercept: Floats) -> Floats:
    """Score rows under many settings in one product, as (n_settings, n_outputs, n_queries).

    `coef` has shape (n_settings, n_outputs, n_features).
    """
    scores = coef.reshape(-1, coef.shape[2]) @ queries.T
    scores += intercept.reshape(-1, 1)
    return scores.reshape(*intercept.shape, -1)


def check_queries(queries: Matrix) -> Matrix:
    return check_array(queries, accept_sparse="csr", dtype=np.float64, input_name="X")
