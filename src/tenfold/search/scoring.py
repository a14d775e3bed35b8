"""Scores a fold's candidates: all at once from their predictions, or one model at a time."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from tenfold.base.sweep import Method, Predictions
from tenfold.metrics.metric import Metric
from tenfold.runtime.arrays import Array, Floats, Ints, Matrix
from tenfold.search.readers import ModelReader, Readings
from tenfold.search.rows import FoldRows, Target, take, take_params
from tenfold.search.sharing import reraise_interrupt

# Scores are filed under ("test" or "train", the scorer's name), where a lone scorer is UNNAMED.
UNNAMED = ""
PREDICTIONS, MODELS = "predictions", "models"


@dataclass(frozen=True)
class Stacked:
    """A scorer as the table of metrics computes it, for all candidates at once."""

    metric: Metric
    average: str | None = None
    positive: int | None = None

    @property
    def is_binary(self) -> bool:
        return self.metric.formula.is_by_class and self.average is None

    @property
    def methods(self) -> tuple[Method, ...]:
        """The scorer calls the first of these that a learner has."""
        if self.metric.judges != "probabilities":
            return ("predict",)
        return ("decision_function", "predict_proba") if self.is_binary else ("predict_proba",)


def scored_parts(fold: FoldRows, with_train: bool) -> dict[str, Ints]:
    return {"test": fold.valid, "train": fold.train} if with_train else {"test": fold.valid}


def scored_rows(fold: FoldRows, with_train: bool) -> Ints:
    return np.concatenate(list(scored_parts(fold, with_train).values()))


@dataclass(frozen=True)
class StackScorer:
    forms: Mapping[str, Stacked]
    target: Target
    weights: Floats | None
    with_train: bool
    keeps_predictions: bool

    def queries(self, fold: FoldRows) -> Ints:
        return scored_rows(fold, self.with_train)

    def methods(self, learner: Any) -> Collection[Method]:
        return methods_for(self.forms.values(), learner)

    def read(self, predictions: Predictions, fold: FoldRows) -> tuple[Readings, None]:
        values: Readings = {}
        start = 0
        for part, rows in scored_parts(fold, self.with_train).items():
            for name, form in self.forms.items():
                outputs = outputs_for(form, predictions)[:, start : start + len(rows)]
                values[part, name] = self.score(form, outputs, rows)
            start += len(rows)
        if self.keeps_predictions and "predict" in predictions:
            kind = np.min_scalar_type(self.target.n_classes) if self.target.n_classes else float
            values[PREDICTIONS] = predictions["predict"][:, : len(fold.valid)].astype(kind)
        return values, None

    def score(self, form: Stacked, outputs: Array, rows: Ints) -> Floats:
        return form.metric.sign * form.metric.score(
            self.target.truth[rows],
            outputs,
            n_classes=self.target.n_classes,
            positive=form.positive,
            weights=take(self.weights, rows),
            average=form.average,
            force_finite=True,
        )


def methods_for(forms: Iterable[Stacked], learner: Any) -> list[Method]:
    methods: dict[Method, None] = {}
    for form in forms:
        offered = [method for method in form.methods if hasattr(learner, method)]
        if not offered:
            raise AttributeError(
                f"{type(learner).__name__} has no {' or '.join(form.methods)}, "
                f"which {form.metric.name} needs."
            )
        methods[offered[0]] = None
    return list(methods)


def outputs_for(form: Stacked, predictions: Predictions) -> Array:
    outputs = next(predictions[method] for method in form.methods if method in predictions)
    if form.metric.name == "log_loss" and outputs.shape[-1] == 2:
        # scikit-learn's scorer reads the second column alone, which rounds a tiny first one.
        return np.stack([1 - outputs[..., 1], outputs[..., 1]], axis=-1)
    return outputs


@dataclass(frozen=True)
class ModelScorer(ModelReader):
    """Calls any scorer as scikit-learn does, with the whole model and the rows as given."""

    scorer: Any
    y: Any
    params: Mapping[str, Any]
    with_train: bool
    raises: bool
    keeps_models: bool = False

    def read_model(
        self, model: Any, fold: FoldRows, rows_of: Callable[[Ints], Matrix], train: Matrix = None
    ) -> tuple[Readings, str | None]:
        values: Readings = {MODELS: [model]} if self.keeps_models else {}
        failure = None
        for part, rows in scored_parts(fold, self.with_train).items():
            y = [] if self.y is None else [take(self.y, rows)]
            params = take_params(self.params, rows, fold.n_rows)
            X = train if part == "train" and train is not None else rows_of(rows)
            try:
                scores = self.scorer(model, X, *y, **params)
            except Exception as error:
                reraise_interrupt(error)
                if self.raises:
                    raise
                failure = f"{type(error).__name__}: {error}"
                continue
            for name, score in (scores if isinstance(scores, dict) else {UNNAMED: scores}).items():
                if isinstance(score, str) and name != UNNAMED:
                    # One of several scorers that fails gives its traceback as its score.
                    failure = f"{name}: {score.strip()}"
                else:
                    values[part, name] = _as_score(score)
        return values, failure


def _as_score(score: Any) -> Floats:
    number = score.item() if getattr(score, "size", None) == 1 else score
    if not isinstance(number, Real):
        raise ValueError(f"scoring must return a number, got {score!r}.")
    return np.array([number], dtype=np.float64)
