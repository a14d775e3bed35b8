"""The parameters that the public functions share, and their checks."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import UndefinedMetricWarning

from tenfold.runtime.arrays import Array, Floats, Ints
from tenfold.runtime.warning_log import warn

Function = TypeVar("Function", bound=Callable[..., Any])

_PARAMETERS = {
    "y_true": "The actual class or number of each row.",
    "y_pred": "What was predicted for each row.",
    "y_score": "A probability or other score for each row, or for each row and class.",
    "labels": "The classes to take into account; by default, all that occur.",
    "sample_weight": "How much each row counts; by default, all the same.",
    "average": (
        '"macro" for the mean over classes, "weighted" for that by their sizes, "micro" to pool '
        "them, or None for each."
    ),
    "multioutput": 'Of several targets: "uniform_average", "raw_values" or a weight for each.',
    "zero_division": 'What a zero denominator gives: 0, 1 or NaN; "warn" gives 0 and a warning.',
    "drop_intermediate": "Leave out the points that do not change the curve's shape.",
}


def with_parameters(function: Function) -> Function:
    """Add the parameters that mean the same in every metric to its docstring."""
    names = [name for name in inspect.signature(function).parameters if name in _PARAMETERS]
    entries = "".join(f"\n{name}\n    {_PARAMETERS[name]}" for name in names)
    function.__doc__ = f"{inspect.getdoc(function)}\n\nParameters\n----------{entries}"
    return function


def check_labels(name: str, values: ArrayLike) -> Array:
    """Return one class label for each row."""
    labels = np.asarray(values)
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim != 1 or not len(labels):
        raise ValueError(f"{name} has shape {labels.shape}; give one label for each row.")
    if labels.dtype == object:
        if all(isinstance(label, str) for label in labels):
            return labels.astype(str)
        labels = np.array(labels.tolist()) if _all_numbers(labels) else labels
    if labels.dtype == object or (labels.dtype.kind == "f" and np.isnan(labels).any()):
        raise ValueError(f"{name} has missing or mixed labels. Leave those rows out.")
    if labels.dtype.kind == "f" and (labels != np.round(labels)).any():
        raise ValueError(f"{name} holds fractions, and this metric needs class labels.")
    return labels


def check_numbers(name: str, values: ArrayLike) -> Floats:
    """Return finite float64 values, in which small integer types cannot wrap around."""
    numbers = np.asarray(values, dtype=np.float64)
    if numbers.ndim not in (1, 2) or not numbers.size:
        raise ValueError(f"{name} has shape {numbers.shape}; give a value for each row.")
    if not np.isfinite(numbers).all():
        raise ValueError(f"{name} holds NaN or infinity. Leave those rows out or fill them in.")
    return numbers


def check_same_rows(truth: Array, predicted: Array) -> None:
    if len(truth) != len(predicted):
        raise ValueError(
            f"There are {len(truth)} true values and {len(predicted)} predictions; "
            "give one of each for every row."
        )


def encode_labels(y_true: ArrayLike, y_pred: ArrayLike) -> tuple[Array, Ints, Ints]:
    """Return the sorted labels of both, and the truth and the prediction as positions in them."""
    truth, predicted = check_labels("y_true", y_true), check_labels("y_pred", y_pred)
    check_same_rows(truth, predicted)
    if (truth.dtype.kind in "US") != (predicted.dtype.kind in "US"):
        raise ValueError(
            f"y_true has labels such as {truth[0].item()!r} and y_pred such as "
            f"{predicted[0].item()!r}. Make both text or both numbers."
        )
    classes, positions = np.unique(np.concatenate([truth, predicted]), return_inverse=True)
    return classes, positions[: len(truth)], positions[len(truth) :]


def positions_of(labels: ArrayLike, classes: Array) -> Ints:
    """Return each label's position among `classes`, or one past the end if it is not there."""
    known = {label: position for position, label in enumerate(classes.tolist())}
    return np.array([known.get(label, len(known)) for label in np.asarray(labels).tolist()], int)


def warn_undefined(message: str) -> None:
    warn(message, UndefinedMetricWarning)


def _all_numbers(labels: Array) -> bool:
    return all(isinstance(label, int | float | np.number | np.bool_) for label in labels)
