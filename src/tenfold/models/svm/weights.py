"""Checks on class and row weights that the machines share."""

from typing import Any

import numpy as np
from sklearn.utils.class_weight import compute_class_weight

from tenfold.base.inputs import check_weights
from tenfold.runtime.arrays import Array, Floats, Ints


def class_weights(
    rule: Any, classes: Array, y: Array, sample_weight: Floats | None = None
) -> Floats:
    if rule is None:
        return np.ones(len(classes))
    with np.errstate(divide="ignore"):
        weights = compute_class_weight(rule, classes=classes, y=y, sample_weight=sample_weight)
    if rule == "balanced":
        # A class whose rows all weigh nothing has no share to balance.
        weights[np.isinf(weights)] = 0.0
    if not np.all((weights >= 0) & (weights < np.inf)):
        raise ValueError(f"class_weight must hold finite weights, 0 or more, got {rule!r}.")
    return weights


def row_weights(sample_weight: Any, n_rows: int) -> Floats:
    """Return a checked weight for each row."""
    if sample_weight is not None and np.all(np.asarray(sample_weight, float) <= 0):
        raise ValueError("Invalid input - all samples have zero or negative weights.")
    weights = check_weights(sample_weight, n_rows)
    return np.ones(n_rows) if weights is None else weights


def require_two_classes(labels: Ints, weights: Floats) -> None:
    count = np.count_nonzero(np.bincount(labels, weights))
    if count < 2:
        raise ValueError(
            f"There is {count} class among the rows that have a weight. A margin needs something "
            "on each side."
        )
