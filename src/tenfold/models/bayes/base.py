"""What all naive Bayes models share: they learn from a summary, and normalise in log space."""

from collections.abc import Callable, Collection, Sequence
from copy import copy
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from tenfold.base.fitting import all_or_nothing
from tenfold.base.inputs import is_dask
from tenfold.base.streaming import lazily, summarise_blocks
from tenfold.base.sweep import CannotShare, Method, Predictions, Scaling, Setting
from tenfold.base.validation import check_is_fitted, validate_data
from tenfold.inference.bayes import with_priors
from tenfold.inference.links import log_softmax, softmax
from tenfold.models.bayes.labels import Labels
from tenfold.models.bayes.summary import ClassSummary
from tenfold.runtime.arrays import Array, Floats, Matrix
from tenfold.runtime.threads import check_cancelled


class NaiveBayes(ClassifierMixin, BaseEstimator):
    """P(class | row) is proportional to P(class) times the product of P(value | class).

    A row that is impossible under every class gets the priors. A subclass gives the four methods
    that are left open here.
    """

    class_log_prior_: Floats

    def _checked(self, X: Matrix) -> Any:
        """Return the rows in the form that the next two methods take."""
        raise NotImplementedError

    def _statistics(self, rows: Any, labels: Labels) -> Any:
        raise NotImplementedError

    def _log_likelihood(self, rows: Any) -> Floats:
        raise NotImplementedError

    def _learn(self, statistics: Any) -> None:
        """Check the smoothing and priors, and set the fitted attributes that depend on them."""
        raise NotImplementedError

    @all_or_nothing
    def fit(self, X: Matrix, y: Any, sample_weight: Any = None) -> Self:
        """Learn from rows in memory, or from a Dask array in one pass."""
        if is_dask(X):
            return self.fit_summary(summarise_blocks(self, X, y, sample_weight))
        self.fit_summary(self.summarise(X, y, sample_weight))
        self._match_columns(X, reset=True)
        return self

    def partial_fit(
        self, X: Matrix, y: Any, classes: Any = None, sample_weight: Any = None
    ) -> Self:
        """Learn from more rows, as `fit` would from all so far. The first call names `classes`."""
        if not hasattr(self, "_summary"):
            if classes is None:
                raise ValueError(
                    "The first call to partial_fit needs classes=, the list of all labels."
                )
            self.fit_summary(self.summarise(X, y, sample_weight, classes))
            self._match_columns(X, reset=True)
            return self
        if classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise ValueError(
                f"classes={classes} differs from the earlier partial_fit, which had "
                f"{self.classes_}. Call fit to start again."
            )
        more = self.summarise(self._more_rows(X), y, sample_weight, self.classes_)
        return self._adopt_summary(self._summary.merge(more))

    def summarise(
        self, X: Matrix, y: Any, sample_weight: Any = None, classes: Array | None = None
    ) -> ClassSummary:
        if is_dask(X):
            raise TypeError("Only fit reads a Dask array. Pass it there, or one block at a time.")
        rows = self._checked(X)
        n_rows, n_features = rows.shape
        labels = Labels.of(y, n_rows, sample_weight, classes)
        statistics = self._statistics(rows, labels)
        return ClassSummary(labels.classes, labels.class_count, n_features, statistics)

    def fit_summary(self, summary: Any) -> Self:
        self.__dict__.pop("feature_names_in_", None)
        return self._adopt_summary(summary)

    def _adopt_summary(self, summary: ClassSummary) -> Self:
        self.classes_, self.class_count_ = summary.classes, summary.class_count
        self.n_features_in_ = summary.n_features
        self._learn(summary.statistics)
        self._summary = summary
        return self

    def _match_columns(self, X: Matrix, *, reset: bool) -> None:
        validate_data(self, X, reset=reset, skip_check_array=True)

    def _more_rows(self, X: Matrix) -> Matrix:
        self._match_columns(X, reset=False)
        return X

    def _queries(self, X: Matrix) -> Any:
        rows = self._checked(X)
        self._match_columns(X, reset=False)
        return rows

    def _set_priors(self, priors: Floats) -> None:
        with np.errstate(divide="ignore"):
            self.class_log_prior_ = np.log(priors)

    def _checked_priors(self, given: Any, *, sum_to_one: bool) -> Floats:
        """Return the priors that were given, or else the share of each class."""
        if given is None:
            return self.class_count_ / self.class_count_.sum()
        priors = np.array(given, dtype=np.float64)
        if priors.shape != self.classes_.shape:
            raise ValueError(
                f"Number of priors must match number of classes: give {len(self.classes_)}."
            )
        if not (np.isfinite(priors).all() and (priors >= 0).all() and priors.any()):
            raise ValueError(f"Priors must be non-negative, finite and not all 0, got {given}.")
        if sum_to_one and not np.isclose(priors.sum(), 1.0):
            raise ValueError(f"The sum of the priors should be 1, got {priors.sum():g}.")
        return priors

    def predict(self, X: Matrix) -> Array:
        return self._answer(X, lambda rows: self.classes_[self._scores(rows).argmax(axis=1)])

    def predict_proba(self, X: Matrix) -> Floats:
        return self._answer(X, lambda rows: softmax(self._scores(rows)))

    def predict_log_proba(self, X: Matrix) -> Floats:
        return self._answer(X, lambda rows: log_softmax(self._scores(rows)))

    def predict_joint_log_proba(self, X: Matrix) -> Floats:
        """Return log P(class) + log P(row | class), before normalising."""
        return self._answer(X, lambda rows: self._log_likelihood(rows) + self.class_log_prior_)

    def _answer(self, X: Matrix, answer: Callable[[Any], Array]) -> Array:
        check_is_fitted(self)
        if is_dask(X):
            return lazily(partial(self._answer, answer=answer), X)
        return answer(self._queries(X))

    def _scores(self, rows: Any) -> Floats:
        return with_priors(self._log_likelihood(rows), self.class_log_prior_)

    def sweep(
        self,
        X: Matrix,
        y: Array,
        queries: Matrix,
        settings: Sequence[Setting],
        methods: Collection[Method],
        sample_weight: Floats | None = None,
    ) -> Predictions:
        """Count once; each setting only smooths the counts again."""
        return self._sweep(self.summarise(X, y, sample_weight), queries, settings, methods)

    def sweep_summary(
        self,
        summary: ClassSummary,
        scaling: Scaling | None,
        queries: Matrix,
        settings: Sequence[Setting],
        methods: Collection[Method],
    ) -> Predictions:
        if not summary.class_count.all():
            raise CannotShare("a class that these rows lack would still take a share of the priors")
        if scaling is not None:
            # Only moments can stand in for a scaler, and scaling changes none of their posteriors.
            summary.column_moments()
        return self._sweep(summary, queries, settings, methods)

    def _sweep(
        self,
        summary: ClassSummary,
        queries: Matrix,
        settings: Sequence[Setting],
        methods: Collection[Method],
    ) -> Predictions:
        if "decision_function" in methods:
            raise CannotShare("naive Bayes has no decision function")
        rows, scores = self._sweep_queries(summary, queries), []
        for setting in settings:
            check_cancelled()
            variant = copy(self)
            variant.__dict__.update(setting)
            scores.append(variant._adopt_summary(summary)._scores(rows))
        stack = np.stack(scores)
        return {
            method: stack.argmax(axis=2) if method == "predict" else softmax(stack)
            for method in methods
        }

    def _sweep_queries(self, summary: ClassSummary, queries: Matrix) -> Any:
        rows = self._checked(queries)
        if rows.shape[1] != summary.n_features:
            raise ValueError(f"X has {rows.shape[1]} features, not {summary.n_features}.")
        return rows

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "class_log_prior_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
