"""A quick learner that measures whether rows are harder to predict when held out in some way."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from tenfold.features.encoder.estimator import tree_encoder
from tenfold.features.relevance import relevance
from tenfold.models.trees.extra import ExtraTreesClassifier, ExtraTreesRegressor
from tenfold.runtime.arrays import Floats, Ints
from tenfold.runtime.streams import stream
from tenfold.workflows.data.dataset import Dataset
from tenfold.workflows.data.splitting import Fold, shuffled_folds

N_FOLDS = 4
# So many rows, columns and trees show a clear fall in a small part of the time that a fit takes.
MOST_ROWS = 2_000
_MOST_COLUMNS = 30
_N_TREES = 16
_COLUMNS_A_SPLIT = 12
# Rarer classes are merged with the last of these, as each class makes the trees slower.
_MOST_CLASSES = 6
# A fall matters if RMSE rises by this factor, by this many standard errors, and the squared error
# by this share of the target's variance, which leaves out errors that are both next to nothing.
_RISE = 1.15
_STANDARD_ERRORS = 3
_LEAST_SHARE = 0.001
# Most of the error about a class is chance, so it rises less: by this as AUC falls by about 0.05.
_RISE_FOR_CLASSES = 1.05


def targets_of(rows: Dataset) -> Floats:
    """Return the target, or a column for each class, scaled to a total variance of 1."""
    if rows.n_classes:
        by_size = np.argsort(np.argsort(-np.bincount(rows.y), kind="stable"))
        classes = np.minimum(by_size, _MOST_CLASSES - 1)[rows.y]
        targets = np.eye(classes.max() + 1)[classes]
    else:
        targets = rows.y[:, None]
    return targets / (np.sqrt(targets.var(axis=0).sum()) or 1.0)


def sample_whole(dataset: Dataset, codes: Ints, fewest: int, purpose: str) -> Dataset:
    """Draw about `fewest` codes or more, and then rows, so that a row keeps its fellows."""
    n_codes = codes.max() + 1
    share = max(MOST_ROWS / len(dataset), fewest / n_codes)
    is_drawn = stream(purpose, dataset.seed).random(n_codes) < share
    return dataset.take(dataset.sample(MOST_ROWS, np.flatnonzero(is_drawn[codes])))


def squared(residuals: Floats) -> Floats:
    return np.square(residuals).sum(axis=1)


def falls(usual: Floats, held_out: Floats, rise: float = _RISE) -> bool:
    """Say whether the same rows' squared errors are higher by enough to matter."""
    is_large = held_out.mean() > max(rise**2 * usual.mean(), usual.mean() + _LEAST_SHARE)
    # Squares show a fall in a part of the rows best, and their roots one that a few rows rule.
    excesses = np.array([held_out - usual, np.sqrt(held_out) - np.sqrt(usual)])
    errors = excesses.std(axis=1) / np.sqrt(len(usual))
    return bool(is_large and np.any(excesses.mean(axis=1) > _STANDARD_ERRORS * errors))


class Probe:
    """Extra trees, which remember whatever tells some rows from the others, as a winner may."""

    def __init__(self, rows: Dataset) -> None:
        self.rows = rows
        encoder = tree_encoder(max_words=_MOST_COLUMNS, missing="impute")
        X = np.nan_to_num(encoder.fit_transform(rows.features), nan=-1.0)
        # A category's codes are in no order, so its relevance would say nothing.
        merits = relevance(X, rows.y) + (np.asarray(encoder.roles_) == "code")
        kept = np.argsort(-merits, kind="stable")[:_MOST_COLUMNS]
        self._X = X[:, kept]
        self._sources = np.resize(encoder.sources_, X.shape[1])[kept]
        self._targets = targets_of(rows)

    @cached_property
    def shuffled(self) -> Floats:
        """The residuals under an ordinary split, against which every other is set."""
        return self.residuals(shuffled_folds(self.rows, N_FOLDS))

    def falls(self, usual: Floats, held_out: Floats) -> bool:
        return falls(usual, held_out, _RISE_FOR_CLASSES if self.rows.n_classes else _RISE)

    def residuals(self, folds: Sequence[Fold], without: str | None = None) -> Floats:
        """Return the residuals of the rows that the folds hold out, and 0 for any others."""
        X = np.where(self._sources == without, 0.0, self._X)
        residuals = np.zeros_like(self._targets)
        for train, held_out in folds:
            residuals[held_out] = self._targets[held_out] - self._predict(X, train, held_out)
        return residuals

    def _predict(self, X: Floats, train: Ints, held_out: Ints) -> Floats:
        targets = self._targets
        settings: dict[str, Any] = {
            "n_estimators": _N_TREES,
            "min_samples_leaf": 2,
            "max_features": min(X.shape[1], _COLUMNS_A_SPLIT),
        }
        if not self.rows.n_classes:
            forest = ExtraTreesRegressor(**settings, random_state=0).fit(
                X[train], targets[train, 0]
            )
            return forest.predict(X[held_out])[:, None]
        classifier = ExtraTreesClassifier(**settings, random_state=0)
        classifier.fit(X[train], targets[train].argmax(axis=1))
        predicted = np.zeros_like(targets[held_out])
        predicted[:, classifier.classes_] = classifier.predict_proba(X[held_out]) * targets.max()
        return predicted
