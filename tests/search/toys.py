"""Tiny learners with every sharing protocol, which count the calls made to them."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin

from tenfold.base.sweep import CannotShare, values_of
from tenfold.runtime.arrays import PreparedRows

calls = Counter()


@dataclass
class Sums:
    """Raw weighted sums of the columns (1, x, y), which is accurate enough for these tests."""

    products: np.ndarray

    def merge(self, other):
        return Sums(self.products + other.products)

    def column_moments(self):
        total, mean = self.products[0, 0], self.products[0, 1:-1] / self.products[0, 0]
        return total, mean, np.diag(self.products)[1:-1] / total - mean**2


class ToyRidge(RegressorMixin, BaseEstimator):
    def __init__(self, alpha=1.0, shares=True):
        self.alpha = alpha
        self.shares = shares

    def fit(self, X, y, sample_weight=None):
        calls["fit"] += 1
        return self.fit_summary(self._sums(X, y, sample_weight))

    def fit_summary(self, summary):
        self.coef_ = self._solve(summary, self.alpha, 1.0)
        return self

    def predict(self, X):
        return self.coef_[0] + np.asarray(X) @ self.coef_[1:]

    def sweepable(self):
        return frozenset({"alpha"})

    def summarise(self, X, y, sample_weight=None, classes=None):
        if not self.shares:
            raise CannotShare
        calls["rows summarised"] += len(X)
        return self._sums(X, y, sample_weight)

    def sweep_summary(self, summary, scaling, queries, settings, methods):
        scale = 1.0 if scaling is None else scaling.scale
        coefs = np.array(
            [self._solve(summary, alpha, scale) for alpha in values_of(self, settings, "alpha")]
        )
        return {"predict": coefs[:, :1] + coefs[:, 1:] @ np.asarray(queries).T}

    def sweep(self, X, y, queries, settings, methods, sample_weight=None):
        calls["sweep"] += 1
        return self.sweep_summary(self._sums(X, y, sample_weight), None, queries, settings, methods)

    def _sums(self, X, y, weights):
        columns = np.column_stack([np.ones(len(X)), X, y])
        return Sums((columns.T * (1.0 if weights is None else weights)) @ columns)

    def _solve(self, summary, alpha, scale):
        if alpha < 0:
            raise ValueError("alpha is negative")
        gram, xty = summary.products[:-1, :-1], summary.products[:-1, -1]
        penalty = np.r_[0, np.full(len(xty) - 1, alpha) * scale**2]
        return np.linalg.solve(gram + np.diag(penalty), xty)


class ToyCentroids(ClassifierMixin, BaseEstimator):
    """The nearest class mean, after shrinking the means towards zero."""

    def __init__(self, shrink=0.0, power=2):
        self.shrink = shrink
        self.power = power

    def fit(self, X, y, sample_weight=None):
        calls["fit"] += 1
        self.classes_, self.means_ = self._means(X, y, sample_weight)
        return self

    def predict(self, X):
        return self.classes_[self._answer(self.means_, self.shrink, X, "predict")]

    def predict_proba(self, X):
        return self._answer(self.means_, self.shrink, X, "predict_proba")

    def decision_function(self, X):
        return self._answer(self.means_, self.shrink, X, "decision_function")

    def sweepable(self):
        return frozenset({"shrink"})

    def sweep(self, X, y, queries, settings, methods, sample_weight=None):
        calls["sweep"] += 1
        _, means = self._means(X, y, sample_weight)
        shrinks = values_of(self, settings, "shrink")
        return {m: np.stack([self._answer(means, s, queries, m) for s in shrinks]) for m in methods}

    def _means(self, X, y, weights):
        X, y = np.asarray(X), np.asarray(y)
        weights = np.ones(len(y)) if weights is None else np.asarray(weights)
        classes = np.unique(y)
        return classes, np.array([np.average(X, 0, weights * (y == c)) for c in classes])

    def _answer(self, means, shrink, X, method):
        gaps = np.abs(np.asarray(X)[:, None] - (1 - shrink) * means)
        closeness = -(gaps**self.power).sum(axis=2)
        if method == "predict":
            return closeness.argmax(axis=1)
        if method == "predict_proba":
            return softmax(closeness, axis=1)
        return closeness[:, 1] - closeness[:, 0] if len(means) == 2 else closeness


class Parsed(PreparedRows):
    def __init__(self, numbers):
        self.numbers = numbers

    def __len__(self):
        return len(self.numbers)

    def __getitem__(self, rows):
        return Parsed(self.numbers[rows])


class ToyParser(TransformerMixin, BaseEstimator):
    """Reads lines of numbers, and keeps the first `width` columns, centred."""

    def __init__(self, width=1):
        self.width = width

    def prepare_rows(self, X):
        if isinstance(X, Parsed):
            return X
        calls["lines parsed"] += len(X)
        return Parsed(np.array([line.split() for line in X], dtype=float))

    def fit(self, X, y=None):
        self.mean_ = self.prepare_rows(X).numbers.mean(axis=0)
        return self

    def transform(self, X):
        return (self.prepare_rows(X).numbers - self.mean_)[:, : self.width]

    def sweepable(self):
        return frozenset({"width"})

    def sweep_transform(self, X, y, queries, settings):
        calls["sweep_transform"] += 1
        widest = ToyParser(None).fit(X)
        train, valid = widest.transform(X), widest.transform(queries)
        for width in values_of(self, settings, "width"):
            yield train[:, :width], valid[:, :width]


class Shift(TransformerMixin, BaseEstimator):
    """Knows no protocol, and writes to its input."""

    def __init__(self, by=1.0):
        self.by = by

    def fit(self, X, y=None):
        calls["shift"] += 1
        self.fitted_ = True
        return self

    def transform(self, X):
        X += self.by
        return X
