"""Boosting that starts from a plane, so that a trend goes on beyond the rows seen."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin, clone

from tenfold.base.fitting import keep_parameters
from tenfold.base.sweep import Method, Predictions, Setting
from tenfold.inference.linear import Linear
from tenfold.inference.trees.sloped import SlopedTrees, on_plane
from tenfold.models.linear import Ridge
from tenfold.runtime.arrays import Floats


class SlopedBoosting(RegressorMixin, BaseEstimator):
    """Fit a ridge regression to the numbers, and the boosting `estimator` to what that leaves.

    The rows are dense. Only the estimator's categories, given by position, may have gaps.
    """

    def __init__(self, estimator: Any, max_iter: int = 100, max_leaf_nodes: int = 31) -> None:
        keep_parameters(locals())

    def _boosting(self) -> Any:
        sizes = {"max_iter": self.max_iter, "max_leaf_nodes": self.max_leaf_nodes}
        return clone(self.estimator).set_params(**sizes)

    def _plane(self, X: Floats, y: Floats, weights: Floats | None) -> Linear:
        numbers = X.copy()
        numbers[:, self.estimator.categorical_features or []] = 0.0
        scales = np.where(np.ptp(numbers, axis=0) > 0, numbers.std(axis=0), np.inf)
        plane = Ridge(1 + X.shape[1] / 10).fit(numbers / scales, y, weights).fitted_form()
        return replace(plane, coefficients=plane.coefficients / scales)

    def fit(self, X: Floats, y: Floats, sample_weight: Floats | None = None) -> Self:
        plane = self._plane(X, y, sample_weight)
        trees = self._boosting().fit(X, y - on_plane(plane, X)[:, 0], sample_weight)
        self.form_ = SlopedTrees(plane, trees.fitted_form())
        return self

    def fit_watching(
        self, X: Floats, y: Floats, sample_weight: Floats | None, held: tuple[Any, ...], tol: float
    ) -> Self:
        plane = self._plane(X, y, sample_weight)
        X_val, y_val, weights_val = held
        held = X_val, y_val - on_plane(plane, X_val)[:, 0], weights_val
        left = y - on_plane(plane, X)[:, 0]
        trees = self._boosting().fit_watching(X, left, sample_weight, held, tol)
        self.n_iter_ = trees.n_iter_
        self.form_ = SlopedTrees(plane, trees.fitted_form())
        return self

    def predict(self, X: Floats) -> Floats:
        return self.form_.apply(X)[:, 0]

    def fitted_form(self) -> SlopedTrees:
        return self.form_

    def sweepable(self) -> frozenset[str]:
        return frozenset({"max_iter"})

    def sweep(
        self,
        X: Floats,
        y: Floats,
        queries: Floats,
        settings: Sequence[Setting],
        methods: Collection[Method],
        sample_weight: Floats | None = None,
    ) -> Predictions:
        plane = self._plane(X, y, sample_weight)
        left = y - on_plane(plane, X)[:, 0]
        rest = self._boosting().sweep(X, left, queries, settings, methods, sample_weight)
        return {"predict": rest["predict"] + on_plane(plane, queries)[:, 0]}
