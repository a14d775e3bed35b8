"""One fitted pipeline of a model, with what turns its raw output into an answer."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.feature_selection import SelectorMixin
from sklearn.pipeline import Pipeline

from tenfold.base.state import State, Storable
from tenfold.base.sweep import Method
from tenfold.runtime.arrays import Floats, Ints, Matrix
from tenfold.workflows.supervised.calibration import Calibrator, per_class


def raw_method(learner: Any, is_classes: bool) -> Method:
    if not is_classes:
        return "predict"
    return "predict_proba" if hasattr(learner, "predict_proba") else "decision_function"


@dataclass(frozen=True)
class TargetScale:
    """Learners see (y - shift) / scale, or the same of log y, so one grid suits any units.

    `ceiling` bounds the logarithm, since one odd row would otherwise be exponentiated.
    """

    shift: float
    scale: float
    ceiling: float | None = None

    @classmethod
    def fit(cls, y: Floats, log: bool) -> Self:
        y = np.log(y) if log else y
        spread = float(y.std()) or 1.0
        return cls(float(y.mean()), spread, float(y.max()) if log else None)

    def apply(self, y: Floats) -> Floats:
        return ((y if self.ceiling is None else np.log(y)) - self.shift) / self.scale

    def __call__(self, predictions: Floats) -> Floats:
        y = predictions * self.scale + self.shift
        return y if self.ceiling is None else np.exp(np.minimum(y, self.ceiling))

    def to_state(self) -> dict[str, Any]:
        return vars(self)

    @classmethod
    def from_state(cls, state: State) -> Self:
        ceiling = state.number("ceiling") if state.has("ceiling") else None
        return cls(state.number("shift"), state.number("scale"), ceiling)


@dataclass(frozen=True)
class ColumnSubset(Storable):
    """What a fitted scikit-learn selector comes down to."""

    stored_as = "column_subset"

    columns: Ints
    width: int

    def transform(self, X: Matrix) -> Matrix:
        if X.shape[1] != self.width:
            raise ValueError(f"X has {X.shape[1]} columns, where {self.width} were expected.")
        return X[:, self.columns]

    def to_state(self) -> dict[str, Any]:
        return vars(self)

    @classmethod
    def from_state(cls, state: State) -> Self:
        width = state.integer("width")
        return cls(state.integers("columns", (None,), high=width - 1), width)


@dataclass(frozen=True)
class Member:
    steps: list[Any]
    finish: Calibrator | TargetScale
    weight: float

    @classmethod
    def of(cls, fitted: Pipeline, finish: Calibrator | TargetScale, weight: float) -> Self:
        steps = [
            ColumnSubset(step.get_support(indices=True), step.n_features_in_)
            if isinstance(step, SelectorMixin)
            else step
            for _, step in fitted.steps
        ]
        return cls(steps, finish, weight)

    def predict(self, rows: Matrix) -> Floats:
        """Return probabilities, shape (n_rows, n_classes), or numbers in the target's units."""
        *transformers, learner = self.steps
        for step in transformers:
            rows = step.transform(rows)
        if isinstance(self.finish, TargetScale):
            return self.finish(learner.predict(rows))
        scores = getattr(learner, raw_method(learner, is_classes=True))(rows)
        n_classes, form = len(self.finish.biases), self.finish.are_probabilities
        return self.finish(per_class(scores, learner.classes_, n_classes, form))

    def to_state(self) -> dict[str, Any]:
        return {"steps": self.steps, "finish": self.finish.to_state(), "weight": self.weight}

    @classmethod
    def from_state(cls, state: State, n_classes: int) -> Self:
        part = state.part("finish")
        finish = (
            Calibrator.from_state(part, n_classes) if n_classes else TargetScale.from_state(part)
        )
        steps = [step.restore(Storable) for step in state.parts("steps")]
        return cls(steps, finish, state.number("weight", 0, 1))
