"""A least-squares classifier that answers as a set of pairwise machines does."""

from collections.abc import Collection, Sequence
from typing import Self

import numpy as np
from scipy import linalg
from sklearn.base import BaseEstimator, ClassifierMixin

from tenfold.base.sweep import Method, Predictions, Setting, values_of
from tenfold.inference.svm.machines import narrowest
from tenfold.runtime.arrays import Array, Floats


class LeastSquaresMachine(ClassifierMixin, BaseEstimator):
    """Ridge regression on 1 for a row's class and 0 for the others.

    `coef_` and `intercept_` are the differences for each pair of classes, laid out as in `SVC`.
    """

    def __init__(self, alpha: float = 1.0) -> None:
        self.alpha = alpha

    def fit(self, X: Floats, y: Array, sample_weight: Floats | None = None) -> Self:
        self.classes_ = np.unique(y)
        ((self.coef_, self.intercept_),) = _planes(X, y, sample_weight, [self.alpha])
        return self

    def decision_function(self, X: Floats) -> Floats:
        return _margins(X, self.coef_, self.intercept_, len(self.classes_))

    def sweepable(self) -> frozenset[str]:
        return frozenset({"alpha"})

    def sweep(
        self,
        X: Floats,
        y: Array,
        queries: Floats,
        settings: Sequence[Setting],
        methods: Collection[Method],
        sample_weight: Floats | None = None,
    ) -> Predictions:
        planes = _planes(X, y, sample_weight, values_of(self, settings, "alpha"))
        margins = [_margins(queries, *plane, len(np.unique(y))) for plane in planes]
        return {"decision_function": np.array(margins)}


def _planes(
    X: Floats, y: Array, weights: Floats | None, alphas: Sequence[float]
) -> list[tuple[Floats, Floats]]:
    weights = np.ones(len(y)) if weights is None else weights
    is_own = 1.0 * (y[:, None] == np.unique(y))
    first, second = np.triu_indices(is_own.shape[1], 1)
    if len(first) == 1:
        # A lone machine is positive for the second class.
        first, second = second, first
    means = np.average(X, axis=0, weights=weights)
    shares = np.average(is_own, axis=0, weights=weights)
    roots = np.sqrt(weights)[:, None]
    centred = (X - means) * roots
    products = centred.T @ centred
    moments = centred.T @ (is_own * roots)
    planes = []
    for alpha in alphas:
        factor = linalg.cho_factor(products + alpha * np.eye(len(products)))
        coefs = linalg.cho_solve(factor, moments).T
        intercepts = shares - coefs @ means
        planes.append((coefs[first] - coefs[second], intercepts[first] - intercepts[second]))
    return planes


def _margins(X: Floats, coefs: Floats, intercepts: Floats, n_classes: int) -> Floats:
    values = coefs @ X.T + intercepts[:, None]
    return values[0] if n_classes == 2 else narrowest(values[None], n_classes)[0].T
