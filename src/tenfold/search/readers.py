"""What is read from a fold's candidates: predictions, aligned to all classes, or fitted models."""

from collections.abc import Callable, Collection
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from tenfold.base.sweep import Method, Predictions
from tenfold.runtime.arrays import Array, Ints, Matrix
from tenfold.search.rows import FoldRows, private_copy

# Arrays with one entry for each of some candidates.
Readings: TypeAlias = dict[Any, Any]


class PredictionReader(Protocol):
    """Keeps what is wanted from stacked predictions: themselves, or their scores."""

    def queries(self, fold: FoldRows) -> Ints:
        """Return the rows to predict."""

    def methods(self, learner: Any) -> Collection[Method]:
        """Name the methods to call."""

    def read(self, predictions: Predictions, fold: FoldRows) -> tuple[Readings, str | None]:
        """Return the values, and why any of them is missing."""


class ModelReader:
    """Needs each candidate as a fitted model, so its plan must be made without `sweeping`."""

    def read_model(
        self, model: Any, fold: FoldRows, rows_of: Callable[[Ints], Matrix], train: Matrix = None
    ) -> tuple[Readings, str | None]:
        """`train` is what the model was fitted to, if that is at hand."""
        raise NotImplementedError


class Collector(NamedTuple):
    wanted: tuple[Method, ...]

    def queries(self, fold: FoldRows) -> Ints:
        return fold.valid

    def methods(self, learner: Any) -> Collection[Method]:
        return self.wanted

    def read(self, predictions: Predictions, fold: FoldRows) -> tuple[Readings, None]:
        return {method: predictions[method] for method in self.wanted}, None


def predict_alone(
    learner: Any, queries: Matrix, methods: Collection[Method], classes: Array | None
) -> Predictions:
    """Return a fitted learner's predictions as a stack of one."""
    outputs = {m: np.asarray(getattr(learner, m)(private_copy(queries)))[None] for m in methods}
    if classes is None:
        return align(outputs)
    labels = outputs.pop("predict", None)
    known = _positions(np.asarray(learner.classes_), classes) if outputs else None
    outputs = align(outputs, known, len(classes))
    if labels is not None:
        outputs["predict"] = _positions(labels.reshape(1, -1), classes)
    return outputs


def align(predictions: Predictions, known: Ints | None = None, n_classes: int = 0) -> Predictions:
    """Check predictions, and widen them from the classes `known` to a fold to all classes."""
    for method, outputs in predictions.items():
        if outputs.dtype.kind == "f" and not np.isfinite(outputs).all():
            raise ValueError(f"{method} gave NaN or infinity.")
    if known is None or (len(known) == n_classes and (known[1:] > known[:-1]).all()):
        return predictions
    aligned: Predictions = {}
    for method, outputs in predictions.items():
        if method == "predict":
            aligned[method] = known[outputs]
            continue
        if outputs.ndim == 2:
            outputs = np.stack([-outputs, outputs], axis=-1)
        never = 0.0 if method == "predict_proba" else -np.inf
        aligned[method] = np.full((*outputs.shape[:2], n_classes), never)
        aligned[method][..., known] = outputs
    return aligned


def _positions(labels: Array, classes: Array) -> Ints:
    positions = np.searchsorted(classes, labels).clip(max=len(classes) - 1)
    if (classes[positions] != labels).any():
        raise ValueError(f"The classifier gave a label that is not among {classes.tolist()}.")
    return positions
