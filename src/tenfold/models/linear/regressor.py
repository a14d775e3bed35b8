"""The shell of the regressors that minimise squared error, and so need only moments."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import MultiOutputMixin

from tenfold.base.centring import CentredRows
from tenfold.base.fitting import all_or_nothing
from tenfold.base.inputs import check_choice, check_weights, is_dask
from tenfold.base.moments import CrossProducts, Moments, is_narrow
from tenfold.base.streaming import lazily, summarise_blocks
from tenfold.base.sweep import CannotShare, Method, Predictions, Scaling, Setting
from tenfold.base.validation import check_X_y, validate_data
from tenfold.models.linear.model import (
    UNCHECKED_ROWS,
    LinearModel,
    check_queries,
    checked_scores,
    stacked_scores,
)
from tenfold.models.scoring import Regressor
from tenfold.runtime.arrays import Array, Floats, Matrix
from tenfold.runtime.threads import using_threads

_TARGETS = {"multi_output": True, "y_numeric": True}


@dataclass
class Solutions:
    """Coefficients, shape (n_settings, n_targets, n_features), and what `fit` exposes with them."""

    coef: Floats
    attributes: dict[str, Any] = field(default_factory=dict)
    intercept: Floats = field(init=False)

    def through(self, mean: Floats) -> Self:
        """Set the intercepts so that each fit passes through the mean of features and targets."""
        width = self.coef.shape[2]
        self.intercept = mean[width:] - self.coef @ mean[:width]
        return self


class SquaredErrorRegressor(MultiOutputMixin, Regressor, LinearModel):
    """A subclass solves from moments and, where columns are too many for those, from rows."""

    _moments: ClassVar[type[Moments]] = CrossProducts
    # The moments from which every setting can be solved, whatever the conditioning.
    _full_moments: ClassVar[type[Moments]] = CrossProducts
    fit_intercept: bool
    positive: bool

    def _solve(self, moments: Moments, settings: Sequence[Setting]) -> Solutions:
        raise NotImplementedError

    def _solve_wide(self, rows: CentredRows, y: Floats, settings: Sequence[Setting]) -> Solutions:
        """`y` has a column for each target, centred and weighted as `rows` are."""
        raise NotImplementedError

    def _from_moments(
        self, moments: Moments, settings: Sequence[Setting], scaling: Scaling | None = None
    ) -> Solutions:
        self._check_flags()
        moments = moments.prepared(scaling, centre=self.fit_intercept)
        return self._solve(moments, settings).through(moments.mean)

    def _from_rows(
        self, X: Matrix, y: Floats, weights: Floats | None, settings: Sequence[Setting]
    ) -> Solutions:
        if is_narrow(X):
            return self._from_moments(self._moments.of(X, y, weights), settings)
        self._check_flags()
        rows = CentredRows(X, weights, centre=self.fit_intercept)
        targets = CentredRows(y.reshape(len(y), -1), weights, centre=self.fit_intercept)
        solutions = self._solve_wide(rows, targets @ np.eye(targets.shape[1]), settings)
        return solutions.through(np.concatenate([rows.mean, targets.mean]))

    def _check_flags(self) -> None:
        check_choice("fit_intercept", self.fit_intercept, [True, False])
        check_choice("positive", self.positive, [True, False])

    def _keep(self, solutions: Solutions, target_shape: tuple[int, ...]) -> Self:
        self.coef_, self.intercept_ = solutions.coef[0], solutions.intercept[0]
        if self._is_flat(target_shape):
            self.coef_ = self.coef_[0]
        if not target_shape or not self.fit_intercept:
            self.intercept_ = self.intercept_[0]
        self.n_features_in_ = solutions.coef.shape[2]
        self.__dict__.update(solutions.attributes)
        return self

    def _is_flat(self, target_shape: tuple[int, ...]) -> bool:
        """Say whether predictions have one dimension, which for y of one column they do."""
        return target_shape in [(), (1,)]

    @all_or_nothing
    def fit(self, X: Matrix, y: Array, sample_weight: Floats | None = None) -> Self:
        """Fit to dense or sparse rows, or to a Dask array, which is read block by block."""
        if is_dask(X):
            self.__dict__.pop("feature_names_in_", None)
            return self.fit_summary(self._summarise_blocks(X, y, sample_weight))
        X, y = validate_data(self, X, y, **UNCHECKED_ROWS, **_TARGETS)
        weights = check_weights(sample_weight, len(y))
        with using_threads(getattr(self, "n_jobs", None)):
            return self._keep(self._from_rows(X, _numbers(y), weights, [{}]), y.shape[1:])

    def _summarise_blocks(self, X: Matrix, y: Array, sample_weight: Floats | None) -> Any:
        return summarise_blocks(self, X, y, sample_weight)

    def predict(self, X: Matrix) -> Floats:
        """Return shape (n_rows,) or (n_rows, n_targets); lazily, for a Dask array."""
        return lazily(self.predict, X) if is_dask(X) else checked_scores(self, X)

    def summarise(
        self,
        X: Matrix,
        y: Array | None,
        sample_weight: Floats | None = None,
        classes: Array | None = None,
    ) -> Moments:
        X, y = check_X_y(X, y, **UNCHECKED_ROWS, **_TARGETS)
        # A block is a small part of all the rows, so it may be wider than it is tall.
        if not is_narrow(X, slack=16):
            raise CannotShare(
                f"A block of {X.shape[0]} rows is too short for its {X.shape[1]} columns. "
                "Use taller blocks, or pass the rows in memory."
            )
        return self._moments.of(X, _numbers(y), _block_weights(sample_weight, len(y)))

    def summarise_in_full(
        self,
        X: Matrix,
        y: Array | None,
        sample_weight: Floats | None = None,
        classes: Array | None = None,
    ) -> Moments:
        """Summarise a block of any shape so that `sweep_summary` never needs the rows."""
        X, y = check_X_y(X, y, **UNCHECKED_ROWS, **_TARGETS)
        return self._full_moments.of(X, _numbers(y), _block_weights(sample_weight, len(y)))

    def fit_summary(self, summary: Moments) -> Self:
        with using_threads():
            return self._keep(self._from_moments(summary, [{}]), summary.target_shape)

    def sweep(
        self,
        X: Matrix,
        y: Array,
        queries: Matrix,
        settings: Sequence[Setting],
        methods: Collection[Method],
        sample_weight: Floats | None = None,
    ) -> Predictions:
        X, y = check_X_y(X, y, **UNCHECKED_ROWS, **_TARGETS)
        with using_threads():
            weights = check_weights(sample_weight, len(y))
            solutions = self._from_rows(X, _numbers(y), weights, settings)
            return self._predictions(solutions, check_queries(queries), y.shape[1:])

    def sweep_summary(
        self,
        summary: Moments,
        scaling: Scaling | None,
        queries: Matrix,
        settings: Sequence[Setting],
        methods: Collection[Method],
    ) -> Predictions:
        with using_threads():
            solutions = self._from_moments(summary, settings, scaling)
            queries = check_queries(queries)
            if scaling is not None:
                queries = queries - scaling.shift if np.any(scaling.shift) else queries
                solutions.coef /= scaling.scale
            return self._predictions(solutions, queries, summary.target_shape)

    def _predictions(
        self, solutions: Solutions, queries: Matrix, target_shape: tuple[int, ...]
    ) -> Predictions:
        scores = stacked_scores(queries, solutions.coef, solutions.intercept)
        return {"predict": scores[:, 0] if self._is_flat(target_shape) else scores.swapaxes(1, 2)}


def _block_weights(weights: Floats | None, n_rows: int) -> Floats | None:
    """Unlike all the rows, one block of them may have no weight."""
    return check_weights(weights, n_rows) if weights is not None and np.any(weights) else weights


def _numbers(y: Any) -> Floats:
    return np.asarray(y, dtype=np.float64)
