"""Brings the predictions of sweeps and of fitted learners to one form, aligned to all classes."""

from collections.abc import Collection
from typing import Any

import numpy as np

from tenfold.base.sweep import Method, Predictions
from tenfold.runtime.arrays import Array, Ints, Matrix
from tenfold.search.rows import private_copy


def predict_alone(
    learner: Any, queries: Matrix, methods: Collection[Method], classes: Array | None
) -> Predictions:
    """Return a fitted learner's predictions as a stack of one."""
    outputs = {m: np.asarray(getattr(learner, m)(private_copy(queries)))[None] for m in methods}
    if classes is None:
        return align(outputs, None, 0)
    labels = outputs.pop("predict", None)
    known = _positions(np.asarray(learner.classes_), classes) if outputs else None
    outputs = align(outputs, known, len(classes))
    if labels is not None:
        outputs["predict"] = _positions(labels.reshape(1, -1), classes)
    return outputs


def align(predictions: Predictions, known: Ints | None, n_classes: int) -> Predictions:
    """Check predictions, and widen them from the classes `known` to a fold to all classes."""
    for method, outputs in predictions.items():
        if outputs.dtype.kind == "f" and not np.isfinite(outputs).all():
            raise ValueError(f"{method} gave NaN or infinity.")
    if known is None or np.array_equal(known, np.arange(n_classes)):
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
