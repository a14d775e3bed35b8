"""The metrics that scikit-learn lacks, and the few places where its own need help."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn import metrics
from sklearn.utils.multiclass import unique_labels

from tenfold.metrics import formulas
from tenfold.metrics.positive import affirmative_class, positive_class
from tenfold.runtime.arrays import Floats
from tenfold.runtime.warning_log import warn

Score = Callable[..., Any]


def _of_positive_class(score: Score) -> Score:
    """Where neither of two labels is 1, take true or yes for it, or else the rarer, and say so."""

    @functools.wraps(score)
    def wrapper(y_true: ArrayLike, y_pred: ArrayLike, **options: Any) -> Any:
        if options.get("pos_label") is None and options.get("average", "binary") == "binary":
            classes = unique_labels(y_true, y_pred).tolist()
            options["pos_label"] = 1
            if len(classes) <= 2 and 1 not in classes and classes not in ([0], [-1]):
                sizes = [np.sum(np.asarray(y_true) == label) for label in classes]
                label = options["pos_label"] = classes[positive_class(classes, sizes)]
                warn(f"Taking {label!r} as the positive class; set pos_label to choose.")
        return score(y_true, y_pred, **options)

    return wrapper


def _of_affirmative_class(score: Score) -> Score:
    """The rarer class is no safe guess for scores, which may rise with the other one."""

    @functools.wraps(score)
    def wrapper(y_true: ArrayLike, y_score: ArrayLike, **options: Any) -> Any:
        classes = np.unique(y_true).tolist()
        position = affirmative_class(classes) if len(classes) == 2 else None
        if options.get("pos_label") is None and position is not None:
            options["pos_label"] = classes[position]
        return score(y_true, y_score, **options)

    return wrapper


def _exact_for_a_constant(score: Score) -> Score:
    """Rounding gives a constant truth a tiny variance, and dividing by that gives -1.7e31."""

    @functools.wraps(score)
    def wrapper(y_true: ArrayLike, y_pred: ArrayLike, **options: Any) -> Any:
        truth = np.asarray(y_true, dtype=np.float64)
        predicted = np.asarray(y_pred, dtype=np.float64)
        weights = options.get("sample_weight")
        weights = None if weights is None else np.asarray(weights, dtype=np.float64)
        if not truth.size or truth.size != predicted.size:
            return score(y_true, y_pred, **options)
        if len(truth) == 1:
            return metrics.r2_score(y_true, y_pred)  # NaN, with a warning that says why.
        truth, predicted = truth.reshape(len(truth), -1), predicted.reshape(len(truth), -1)
        origin = truth[0 if weights is None else weights.argmax()]
        is_constant = formulas.variance(truth, weights) == 0
        return score(np.where(is_constant, 0.0, truth - origin), predicted - origin, **options)

    return wrapper


precision_score = _of_positive_class(metrics.precision_score)
recall_score = sensitivity_score = _of_positive_class(metrics.recall_score)
f1_score = _of_positive_class(metrics.f1_score)
roc_curve = _of_affirmative_class(metrics.roc_curve)
precision_recall_curve = _of_affirmative_class(metrics.precision_recall_curve)
average_precision_score = _of_affirmative_class(metrics.average_precision_score)
r2_score = _exact_for_a_constant(metrics.r2_score)
explained_variance_score = _exact_for_a_constant(metrics.explained_variance_score)
error_rate = metrics.zero_one_loss


@_of_positive_class
def specificity_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    pos_label: Any = None,
    average: str | None = "binary",
    sample_weight: ArrayLike | None = None,
    zero_division: Any = "warn",
) -> float | Floats:
    """Return TN / (TN + FP): the share of `y_true`'s negatives that `y_pred` calls negative.

    `labels`, `pos_label`, `average`, `sample_weight` and `zero_division` are `recall_score`'s.

    >>> specificity_score([0, 0, 1, 1], [0, 1, 1, 1])
    0.5
    """
    classes = unique_labels(y_true, y_pred)
    if average == "binary":
        if len(classes) > 2 or (len(classes) == 2 and pos_label not in classes.tolist()):
            raise ValueError(f"Choose an average, or a pos_label among two of {classes.tolist()}.")
        labels, average = [pos_label], "macro"
    classes = classes if labels is None else np.asarray(labels)
    is_other = [np.ravel(y)[:, None] != classes for y in (y_true, y_pred)]
    rates = functools.partial(
        metrics.recall_score, sample_weight=sample_weight, zero_division=zero_division
    )
    if average == "micro":
        weights = None if sample_weight is None else np.repeat(sample_weight, len(classes))
        return rates(*map(np.ravel, is_other), sample_weight=weights)
    each = np.array([rates(*pair) for pair in zip(*(own.T for own in is_other), strict=True)])
    weights = None if sample_weight is None else np.asarray(sample_weight)
    sizes = np.average(~is_other[0], axis=0, weights=weights)
    averages = {
        None: each,
        "macro": float(np.nanmean(each)),
        "weighted": each @ sizes / sizes.sum(),
    }
    return averages[average]


def false_positive_rate(y_true: ArrayLike, y_pred: ArrayLike, **options: Any) -> float | Floats:
    """Return FP / (TN + FP) of `y_pred` against `y_true`. `options` are `specificity_score`'s."""
    return 1 - specificity_score(y_true, y_pred, **options)


def max_error(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """Return the largest gap between `y_true` and `y_pred`. Small integers do not wrap around."""
    return metrics.max_error(np.asarray(y_true, np.float64), np.asarray(y_pred, np.float64))


def sum_squared_error(
    y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """Return the squared errors of `y_pred` from `y_true`, summed by any `sample_weight`."""
    means = metrics.mean_squared_error(
        y_true, y_pred, sample_weight=sample_weight, multioutput="raw_values"
    )
    total = np.shape(y_true)[0] if sample_weight is None else np.sum(sample_weight)
    return float(total * means.sum())
