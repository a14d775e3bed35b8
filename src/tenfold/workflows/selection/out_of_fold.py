"""A candidate's predictions for rows that it did not learn from, under each of its settings."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from tenfold.base.sweep import Method
from tenfold.inference.ensemble import TargetScale, per_class
from tenfold.inference.links import softmax
from tenfold.metrics.table import METRICS
from tenfold.runtime.arrays import Array, Floats, Ints
from tenfold.search.engine import predict_folds
from tenfold.search.job import Executor
from tenfold.workflows.data.dataset import Dataset
from tenfold.workflows.data.splitting import Fold
from tenfold.workflows.selection.candidate import Candidate
from tenfold.workflows.selection.domain import Domain
from tenfold.workflows.selection.objective import Objective

_TRAINING_ROWS_SCORED = 500
# Boosting that still gains after so many rounds gains little, and makes a slow model.
_MOST_ROUNDS = 3_000
# How far the Brier score counts beside the metric, where probabilities mean what they say and not.
_BRIER_WEIGHTS = {True: 1.0, False: 0.02}


class FitFailed(Exception):
    """No setting of a candidate could be fitted in every fold."""


@dataclass(frozen=True, eq=False)
class OutOfFold:
    """`raw`, shape (n_settings, n_rows, n_outputs), is the learner's own output for `rows`.

    `rows` are positions in `dataset`, fold after fold. `seen` is the same for some rows that each
    fit did learn from. `pilot` is the screening that led to this candidate. `fitted` is the one
    fit that gave `raw`, if that was kept.
    """

    candidate: Candidate
    dataset: Dataset
    rows: Ints
    raw: Floats
    seconds: float = 0.0
    note: str = ""
    seen: "OutOfFold | None" = None
    pilot: "OutOfFold | None" = None
    fitted: Pipeline | None = None

    @property
    def y(self) -> Array:
        return self.dataset.y[self.rows]

    @property
    def weights(self) -> Floats | None:
        return self.dataset.weights_of(self.rows)

    @property
    def gives_probabilities(self) -> bool:
        return self.candidate.method(is_classes=True) != "decision_function"

    def take(self, places: Array | slice) -> "OutOfFold":
        return replace(self, rows=self.rows[places], raw=self.raw[:, places])

    def rough_answers(self) -> Floats:
        """Return every setting's answers before calibration, which are enough to rank them."""
        if not self.dataset.n_classes:
            answers = target_scale(self.candidate, self.dataset).apply(self.raw)
            return answers.clip(*answer_limits(self.dataset))
        return self.raw if self.gives_probabilities else softmax(np.arcsinh(self.raw))

    def best_setting(self, objective: Objective) -> int:
        """A heavily penalised model can order rows well with nearly constant probabilities, which
        no calibration stretches reliably. So the Brier score counts as well as the metric."""
        if len(self.raw) == 1:
            return 0
        y = self.y
        weights = self.weights
        answers = self.rough_answers()
        objective = objective.before_thresholds()
        is_likelihood = self.candidate.is_likelihood
        if objective.metric.name == "log_loss" and not is_likelihood:
            objective = replace(objective, metric=METRICS["roc_auc"])
        merits = objective.metric.sign * objective.scores(y, answers, weights)
        errors = np.average(objective.losses(y, answers), axis=1, weights=weights)
        if not np.isfinite(merits).any():
            merits = -errors
        elif objective.n_classes and objective.metric.name in METRICS:
            guessing = max(1 - np.sum((np.bincount(y) / len(y)) ** 2), 1 / len(y))
            merits -= _BRIER_WEIGHTS[is_likelihood] * np.minimum(errors / guessing, 1)
        merits = np.where(np.isfinite(merits) & np.isfinite(errors), merits, -np.inf)
        # Equal scores can differ in the last bits, and must still go to the first.
        return int(np.argmax(merits >= merits.max() - 1e-12 * abs(merits.max())))


def target_scale(candidate: Candidate, dataset: Dataset) -> TargetScale:
    y = dataset.y
    if candidate.target in ("plain", "rate"):
        return TargetScale(0.0, float(y.mean()) if candidate.target == "rate" else 1.0)
    if candidate.target == "standard":
        return TargetScale(float(y.mean()), float(y.std()))
    logs = np.log(y[y > 0])
    # One odd row must not be exponentiated, though growth over time may go on a little.
    ceiling = logs.max() + (np.log(2) if dataset.time else 0.0)
    return TargetScale(float(logs.mean()), float(logs.std()) or 1.0, float(ceiling))


def scaled_target(candidate: Candidate, dataset: Dataset) -> Array:
    """Return the target as the learner sees it."""
    if dataset.n_classes:
        return dataset.y
    scale = target_scale(candidate, dataset)
    y = dataset.y
    # Rows that came after the choice of this candidate may be out of its domain.
    if candidate.target == "log":
        y = np.log(np.maximum(y, y[y > 0].min()))
    return (np.maximum(y, 0) if candidate.target == "rate" else y - scale.shift) / scale.scale


def answer_limits(dataset: Dataset) -> tuple[float, float]:
    """A trend may go on for the width of the targets seen, but not past the target's limits."""
    low, high = float(dataset.y.min()), float(dataset.y.max())
    domain = Domain.of(dataset.y, dataset.target.name)
    floor = 0.0 if domain.never_negative else -math.inf
    return max(2 * low - high, floor), min(2 * high - low, domain.ceiling or math.inf)


def cross_validate(
    candidate: Candidate,
    dataset: Dataset,
    folds: Sequence[Fold],
    max_rows: int | None = None,
    executor: Executor | None = None,
    *,
    with_seen: bool = False,
) -> OutOfFold:
    """Fit on at most `max_rows` of each fold's training rows. A setting that fails has NaN."""
    trained = [dataset.sample(max_rows, train) for train, _ in folds]
    share = _TRAINING_ROWS_SCORED // len(folds) + 1
    seen = [train[:: len(train) // share + 1] if with_seen else train[:0] for train in trained]
    asked = [np.r_[valid, own] for (_, valid), own in zip(folds, seen, strict=True)]
    method = candidate.method(dataset.n_classes > 0)
    results = predict_folds(
        candidate.pipeline(),
        [candidate.parameters(setting) for setting in candidate.settings],
        dataset.features,
        scaled_target(candidate, dataset),
        list(zip(trained, asked, strict=True)),
        [method],
        sample_weight=dataset.weights,
        executor=executor,
    )
    errors = {i: error for result in results for i, error in result.errors.items()}
    if len(errors) == len(candidate.settings):
        raise FitFailed(errors[0].strip().splitlines()[-1])
    raw = np.concatenate([result.outputs[method] for result in results], axis=1)
    raw = _as_raw(raw, method, dataset.y, dataset.n_classes)
    raw[list(errors)] = np.nan

    size = len(trained[0])
    is_sample = len(trained[0]) < len(folds[0][0])
    note = f"fitted on a sample of about {float(f'{size:.2g}'):,.0f} rows" if is_sample else ""
    seconds = sum(result.seconds for result in results)
    whole = OutOfFold(candidate, dataset, np.concatenate(asked), raw, seconds, note)
    if not with_seen:
        return whole
    sizes = [len(rows) for fold, own in zip(folds, seen, strict=True) for rows in (fold[1], own)]
    is_seen = np.repeat(np.tile([False, True], len(folds)), sizes)
    return replace(whole.take(~is_seen), seen=whole.take(is_seen))


def _as_raw(outputs: Array, method: Method, y: Array, n_classes: int) -> Floats:
    """Give each setting's outputs one column for a number, or a column for every class."""
    raw = outputs.reshape(*outputs.shape[:2], -1).astype(np.float64, copy=False)
    if not n_classes:
        return raw
    classes = np.unique(y)
    raw = 1.0 * (raw == np.arange(len(classes))) if method == "predict" else raw
    return per_class(raw, classes, n_classes, method != "decision_function")


def fit_until_stalled(candidate: Candidate, dataset: Dataset, fold: Fold, tol: float) -> OutOfFold:
    """Fit boosting once, for as long as the fold's validation rows gain, and keep that fit."""
    start = time.perf_counter()
    train, valid = fold
    y = scaled_target(candidate, dataset)
    setting = {**candidate.settings[-1], "max_iter": _MOST_ROUNDS}
    pipeline = clone(candidate.pipeline()).set_params(**candidate.parameters(setting))
    encoder, learner = pipeline[:-1], pipeline[-1]
    X = encoder.fit_transform(dataset.features[train], y[train])
    # Nothing can be learned about a class that the training rows lack.
    watched = valid[np.isin(y[valid], y[train])] if dataset.n_classes else valid
    held = encoder.transform(dataset.features[watched]), y[watched], dataset.weights_of(watched)
    learner.fit_watching(X, y[train], dataset.weights_of(train), held, tol)
    method = candidate.method(dataset.n_classes > 0)
    outputs = getattr(learner, method)(encoder.transform(dataset.features[valid]))
    raw = _as_raw(outputs[None], method, y[train], dataset.n_classes)
    grid = {name: [value] for name, value in candidate.settings[-1].items()}
    found = replace(candidate, grid={**grid, "max_iter": [learner.n_iter_]})
    return OutOfFold(found, dataset, valid, raw, time.perf_counter() - start, fitted=pipeline)
