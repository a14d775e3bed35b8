"""Metrics of predicted labels. Names and parameters mean what they do in scikit-learn."""

from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from tenfold.base.inputs import check_choice, check_weights
from tenfold.metrics import formulas
from tenfold.metrics.formulas import ratio
from tenfold.metrics.inputs import encode_labels, positions_of, warn_undefined, with_parameters
from tenfold.metrics.positive import positive_class
from tenfold.runtime.arrays import Array, Floats, Ints
from tenfold.runtime.warning_log import warn

RateAverage: TypeAlias = Literal["binary", "micro", "macro", "weighted"] | None


@with_parameters
def confusion_matrix(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    normalize: Literal["true", "pred", "all"] | None = None,
) -> Array:
    """Count rows by actual class (rows) and predicted class (columns), in sorted or given order.

    `normalize` gives shares of each actual class, of each predicted one, or of all rows.

    Examples
    --------
    >>> confusion_matrix(["cat", "cat", "dog"], ["cat", "dog", "dog"])
    array([[1, 1],
           [0, 1]])
    """
    check_choice("normalize", normalize, ["true", "pred", "all", None])
    classes, truth, predicted = encode_labels(y_true, y_pred)
    # The spare row and column of zeros serve labels that never occur.
    size = len(classes) + 1
    weights = check_weights(sample_weight, len(truth))
    matrix = np.bincount(truth * size + predicted, weights, size * size).reshape(size, size)
    kept = positions_of(classes if labels is None else labels, classes)
    if not np.isin(kept, truth).any():
        raise ValueError(f"None of labels={labels!r} occurs in y_true, which has {classes}.")
    matrix = matrix[np.ix_(kept, kept)]
    if normalize is None:
        return matrix
    axis = {"true": 1, "pred": 0, "all": None}[normalize]
    return ratio(matrix, matrix.sum(axis=axis, keepdims=True), 0.0)


@with_parameters
def accuracy_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    normalize: bool = True,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the share of rows predicted rightly, or their number if not `normalize`."""
    _, truth, predicted = encode_labels(y_true, y_pred)
    weights = check_weights(sample_weight, len(truth))
    if normalize:
        return float(formulas.accuracy(truth, predicted, weights))
    return float(np.sum((truth == predicted) * (1 if weights is None else weights)))


@with_parameters
def zero_one_loss(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    normalize: bool = True,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the share of rows predicted wrongly, or their number if not `normalize`."""
    perfect = accuracy_score(y_true, y_true, normalize=normalize, sample_weight=sample_weight)
    return perfect - accuracy_score(
        y_true, y_pred, normalize=normalize, sample_weight=sample_weight
    )


@with_parameters
def balanced_accuracy_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    adjusted: bool = False,
) -> float:
    """Return the mean recall of the classes in `y_true`; `adjusted` rescales chance to 0."""
    classes, truth, predicted = encode_labels(y_true, y_pred)
    weights = check_weights(sample_weight, len(truth))
    counts = formulas.tally(truth, predicted, len(classes), weights)
    score = formulas.balanced_accuracy(counts)
    chance = 1 / np.count_nonzero(counts.actual)
    return float(ratio(score - chance, 1 - chance) if adjusted else score)


@with_parameters
def cohen_kappa_score(
    y1: ArrayLike,
    y2: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    weights: Literal["linear", "quadratic"] | None = None,
    sample_weight: ArrayLike | None = None,
    replace_undefined_by: float = np.nan,
) -> float:
    """Return how far `y1` and `y2` agree beyond chance: (observed - expected) / (1 - expected).

    The expected agreement comes from the margins of the confusion matrix. With `weights`, a
    disagreement costs the distance between the classes, or its square. One class alone gives
    `replace_undefined_by`.

    References
    ----------
    Cohen (1960), A coefficient of agreement for nominal scales.

    Examples
    --------
    >>> cohen_kappa_score([0, 0, 1, 1], [0, 1, 1, 1])
    0.5
    """
    check_choice("weights", weights, ["linear", "quadratic", None])
    matrix = confusion_matrix(y1, y2, labels=labels, sample_weight=sample_weight).astype(float)
    distance = np.abs(np.subtract(*np.indices(matrix.shape)))
    cost = distance > 0 if weights is None else distance ** (1 if weights == "linear" else 2)
    by_chance = ratio(np.outer(matrix.sum(axis=1), matrix.sum(axis=0)), matrix.sum(), 0.0)
    score = formulas.chance_corrected((cost * matrix).sum(), (cost * by_chance).sum())
    if np.isnan(score):
        warn_undefined(f"Kappa is undefined for one class; giving {replace_undefined_by}.")
        return replace_undefined_by
    return float(score)


_BINARY = """

With `average="binary"` it is that of the class `pos_label`. By default that is 1; where the labels
are not 0 and 1 it is true or yes, otherwise the rarer class, and a warning names it.
"""


def _class_rate(name: str, formula: formulas.Rate, summary: str) -> Callable[..., Any]:
    """Make a metric of one class against the rest; they differ only in their formula."""

    def metric(
        y_true: ArrayLike,
        y_pred: ArrayLike,
        *,
        labels: ArrayLike | None = None,
        pos_label: Any = None,
        average: RateAverage = "binary",
        sample_weight: ArrayLike | None = None,
        zero_division: float | Literal["warn"] = "warn",
    ) -> float | Floats:
        check_choice("average", average, ["binary", "micro", "macro", "weighted", None])
        if zero_division == zero_division:  # Anything but NaN.
            check_choice("zero_division", zero_division, ["warn", 0, 1, np.nan])
        undefined = 0.0 if zero_division == "warn" else zero_division
        classes, truth, predicted = encode_labels(y_true, y_pred)
        weights = check_weights(sample_weight, len(truth))
        # The spare class stands for any label that never occurs.
        counts = formulas.tally(truth, predicted, len(classes) + 1, weights)
        if average == "binary":
            kept = _positive_position(classes, truth, pos_label)
        else:
            kept = positions_of(classes if labels is None else labels, classes)
        numerator, denominator = (part[kept] for part in formula(counts))
        is_undefined = not (denominator.any() if average == "micro" else denominator.all())
        if is_undefined and zero_division == "warn":
            warn_undefined(f"{name} divides by zero for a class and gives 0; see zero_division.")
        if average is None:
            return ratio(numerator, denominator, undefined)
        parts, included = (numerator, denominator), np.ones(len(kept), dtype=bool)
        return float(
            formulas.average_rate(parts, counts.actual[kept], included, average, undefined)
        )

    metric.__name__ = metric.__qualname__ = name
    metric.__doc__ = summary + _BINARY
    return with_parameters(metric)


def _positive_position(classes: Array, truth: Ints, pos_label: Any) -> Ints:
    if len(classes) > 2:
        raise ValueError(
            f"There are {len(classes)} classes but average='binary'. "
            "Choose average='macro', 'weighted', 'micro' or None."
        )
    if pos_label is None:
        pos_label = 1
        if 1 not in classes.tolist() and classes.tolist() not in ([0], [-1]):
            sizes = np.bincount(truth, minlength=len(classes))
            pos_label = classes.tolist()[positive_class(classes, sizes)]
            warn(
                f"Taking {pos_label!r} as the positive class; set pos_label to choose.",
            )
    if len(classes) == 2 and pos_label not in classes.tolist():
        raise ValueError(f"pos_label={pos_label!r} is not one of the labels {classes.tolist()}.")
    return positions_of([pos_label], classes)


precision_score = _class_rate(
    "precision_score", formulas.precision, "Return TP / (TP + FP): how often an alarm is right."
)
recall_score = _class_rate(
    "recall_score", formulas.recall, "Return TP / (TP + FN): the share of positives found."
)
f1_score = _class_rate(
    "f1_score", formulas.f1, "Return 2PR / (P + R), the harmonic mean of precision and recall."
)
specificity_score = _class_rate(
    "specificity_score", formulas.specificity, "Return TN / (TN + FP): the recall of negatives."
)
false_positive_rate = _class_rate(
    "false_positive_rate", formulas.false_positive_rate, "Return FP / (TN + FP), 1 - specificity."
)
sensitivity_score = recall_score
error_rate = zero_one_loss
