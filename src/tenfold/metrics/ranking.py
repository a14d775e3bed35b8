"""Metrics of scores and probabilities. Names and parameters mean what they do in scikit-learn."""

from collections.abc import Callable
from itertools import combinations
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from tenfold.base.inputs import check_choice, check_number, check_weights
from tenfold.metrics import formulas
from tenfold.metrics.formulas import RankedRows, ratio
from tenfold.metrics.inputs import (
    check_labels,
    check_numbers,
    check_same_rows,
    positions_of,
    warn_undefined,
    with_parameters,
)
from tenfold.metrics.positive import affirmative_class
from tenfold.runtime.arrays import Array, Floats, Ints
from tenfold.runtime.warning_log import warn

AreaAverage: TypeAlias = Literal["micro", "macro", "weighted"] | None


@with_parameters
def roc_curve(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
    drop_intermediate: bool = True,
) -> tuple[Floats, Floats, Floats]:
    """Return false-positive rates, true-positive rates and the falling thresholds that give them.

    `y_score` rises with the class `pos_label`, which by default is 1, true or yes.

    Examples
    --------
    >>> roc_curve([0, 1, 1], [0.2, 0.1, 0.9])
    (array([0., 0., 1., 1.]), array([0. , 0.5, 0.5, 1. ]), array([inf, 0.9, 0.2, 0.1]))
    """
    ranking = _rank_positive(y_true, y_score, pos_label, sample_weight)
    points = np.flatnonzero(ranking.last_of_tie)
    if drop_intermediate and len(points) > 2:
        alarms, hits = ranking.false_positives[points], ranking.true_positives[points]
        points = points[np.r_[True, (np.diff(alarms, 2) != 0) | (np.diff(hits, 2) != 0), True]]
    alarms, hits = (
        np.r_[0.0, x[points]] for x in (ranking.false_positives, ranking.true_positives)
    )
    if not (alarms[-1] and hits[-1]):
        warn_undefined("y_true has only one class, so one axis of the ROC curve is NaN.")
    return ratio(alarms, alarms[-1]), ratio(hits, hits[-1]), np.r_[np.inf, ranking.scores[points]]


@with_parameters
def precision_recall_curve(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
    drop_intermediate: bool = False,
) -> tuple[Floats, Floats, Floats]:
    """Return precisions, recalls and rising thresholds. A last point, (1, 0), has no threshold.

    `pos_label` is as for `roc_curve`.
    """
    ranking = _rank_positive(y_true, y_score, pos_label, sample_weight)
    points = np.flatnonzero(ranking.last_of_tie)[::-1]
    hits = ranking.true_positives
    if drop_intermediate and len(points) > 2:
        changes = np.diff(hits[points]) != 0
        points = points[np.r_[True, changes[:-1] | changes[1:], True]]
    if not hits[-1]:
        warn_undefined("y_true has no positive row, so recall is given as 1 throughout.")
    return (
        np.r_[formulas.precisions(ranking)[points], 1.0],
        np.r_[ratio(hits[points], hits[-1], 1.0), 0.0],
        ranking.scores[points],
    )


@with_parameters
def roc_auc_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    average: AreaAverage = "macro",
    sample_weight: ArrayLike | None = None,
    max_fpr: float | None = None,
    multi_class: Literal["raise", "ovr", "ovo"] = "raise",
    labels: ArrayLike | None = None,
) -> Any:
    """Return the chance that a random positive row outscores a random negative one; ties halve.

    For two classes, `y_score` rises with the class that sorts last. For more it has a column for
    each, and `multi_class` sets each against the rest ("ovr") or each other ("ovo"). `max_fpr`
    gives the area up to that false-positive rate, rescaled so that chance stays 0.5.

    References
    ----------
    Hand and Till (2001), A simple generalisation of the area under the ROC curve.
    McClish (1989), Analyzing a portion of the ROC curve.

    Examples
    --------
    >>> roc_auc_score([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    0.75
    """
    truth, scores, weights = _checked(y_true, y_score, sample_weight)
    classes = np.unique(truth)
    if len(classes) == 1:
        warn_undefined("y_true has only one class, so ROC AUC is undefined.")
        return np.nan
    if scores.ndim == 1:
        _check_two_classes(classes)
        if max_fpr is not None:
            limit = check_number("max_fpr", max_fpr, 0, 1, above=True)
            curve = roc_curve(truth, scores, pos_label=classes[-1], sample_weight=weights)
            return _partial_auc(curve[0], curve[1], limit)
        return float(formulas.roc_auc(formulas.rank(truth == classes[-1], scores, weights)))
    advice = "For two classes, pass the second column of the scores alone."
    check_choice("multi_class", multi_class, ["ovr", "ovo"], advice=advice)
    check_choice("max_fpr", max_fpr, [None, 1], advice="A partial area needs two classes.")
    positions = _columns_of(truth, labels, scores.shape[1])
    if multi_class == "ovr":
        return _against_rest(formulas.roc_auc, positions, scores, weights, average)
    check_choice("average", average, ["macro", "weighted"])
    return _pairwise_auc(positions, scores, weights, weighted=average == "weighted")


@with_parameters
def average_precision_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    average: AreaAverage = "macro",
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
) -> Any:
    """Return the precision at each threshold, weighted by the recall gained there.

    For two classes, `y_score` rises with `pos_label`, which by default is 1, true or yes. For
    more it has a column for each.
    """
    truth, scores, weights = _checked(y_true, y_score, sample_weight)
    if scores.ndim == 2:
        positions = _columns_of(truth, None, scores.shape[1])
        return _against_rest(formulas.average_precision, positions, scores, weights, average)
    _check_two_classes(np.unique(truth))
    score = float(formulas.average_precision(_rank_positive(truth, scores, pos_label, weights)))
    if np.isnan(score):
        warn_undefined("y_true has no positive row, so average precision is given as 0.")
        return 0.0
    return score


@with_parameters
def log_loss(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    normalize: bool = True,
    sample_weight: ArrayLike | None = None,
    labels: ArrayLike | None = None,
) -> float:
    """Return the mean of -ln(probability of the true class), or the sum if not `normalize`.

    `y_proba` has a column for each sorted class, or is the probability of the second of two.
    Give all classes as `labels` if `y_true` may lack some.
    """
    truth, probabilities, weights = _checked(y_true, y_proba, sample_weight)
    if probabilities.min() < 0 or probabilities.max() > 1:
        raise ValueError("y_proba has values outside 0 to 1; pass what predict_proba returns.")
    if np.asarray(y_proba).dtype == np.float32:
        probabilities = np.asarray(probabilities, dtype=np.float32)
    if probabilities.ndim == 1:
        probabilities = np.column_stack([1 - probabilities, probabilities])
    if not np.allclose(probabilities.sum(axis=1), 1, rtol=np.finfo(probabilities.dtype).eps ** 0.5):
        warn("The rows of y_proba do not sum to 1.")
    positions = _columns_of(truth, labels, probabilities.shape[1])
    total = 1 if normalize else len(truth) if weights is None else weights.sum()
    return float(total * formulas.log_loss(positions, probabilities, weights))


def _checked(
    y_true: ArrayLike, y_score: ArrayLike, sample_weight: ArrayLike | None
) -> tuple[Array, Floats, Floats | None]:
    truth, scores = check_labels("y_true", y_true), check_numbers("y_score", y_score)
    check_same_rows(truth, scores)
    scores = scores[:, 0] if scores.shape[1:] == (1,) else scores
    return truth, scores, check_weights(sample_weight, len(truth))


def _check_two_classes(classes: Array) -> None:
    if len(classes) > 2:
        raise ValueError(f"y_true has {len(classes)} classes; give a column of scores for each.")


def _rank_positive(
    y_true: ArrayLike, y_score: ArrayLike, pos_label: Any, sample_weight: ArrayLike | None
) -> RankedRows:
    truth, scores, weights = _checked(y_true, y_score, sample_weight)
    if scores.ndim != 1:
        raise ValueError("Give one score for each row: the column of the positive class.")
    classes = np.unique(truth).tolist()
    if pos_label is None:
        # The rarer class is no safe guess here: the scores may belong to the other one.
        affirmative = affirmative_class(classes)
        if len(classes) > 2 or (affirmative is None and classes not in ([0], [-1])):
            raise ValueError(f"Set pos_label to the one of {classes} that the scores rise with.")
        pos_label = 1 if affirmative is None else classes[affirmative]
    elif len(classes) > 1 and pos_label not in classes:
        raise ValueError(f"pos_label={pos_label!r} is not one of the labels {classes}.")
    if weights is not None:
        truth, scores, weights = truth[weights > 0], scores[weights > 0], weights[weights > 0]
    return formulas.rank(truth == pos_label, scores, weights)


def _columns_of(truth: Array, labels: ArrayLike | None, n_columns: int) -> Ints:
    """Return the column that belongs to each row's class."""
    present, positions = np.unique(truth, return_inverse=True)
    classes = present if labels is None else np.unique(labels)
    columns = positions_of(present, classes)
    if len(classes) != n_columns or (columns == len(classes)).any():
        raise ValueError(
            f"The scores have {n_columns} columns, y_true has the classes {present.tolist()} and "
            f"labels is {labels!r}. There must be one column for each class."
        )
    return columns[positions]


def _against_rest(
    area: Callable[[RankedRows], Floats],
    truth: Ints,
    scores: Floats,
    weights: Floats | None,
    average: AreaAverage,
) -> Any:
    check_choice("average", average, ["micro", "macro", "weighted", None])
    if average == "micro":
        is_positive = truth[:, None] == np.arange(scores.shape[1])
        repeated = None if weights is None else np.repeat(weights, scores.shape[1])
        return float(area(formulas.rank(is_positive.ravel(), scores.ravel(), repeated)))
    areas = formulas.one_against_rest(area, truth, scores, weights, average)
    return areas if average is None else float(areas)


def _pairwise_auc(truth: Ints, scores: Floats, weights: Floats | None, *, weighted: bool) -> float:
    areas, sizes = [], []
    weights = np.ones(len(truth)) if weights is None else weights
    for pair in combinations(np.unique(truth), 2):
        rows = np.isin(truth, pair)
        both = truth[rows], scores[rows], weights[rows]
        areas.append(formulas.one_against_rest(formulas.roc_auc, *both, "macro"))
        sizes.append(weights[rows].sum())
    return float(np.average(areas, weights=sizes if weighted else None))


def _partial_auc(alarms: Floats, hits: Floats, limit: float) -> float:
    inside = alarms <= limit
    height = np.interp(limit, alarms, hits)
    area = np.trapezoid(np.r_[hits[inside], height], np.r_[alarms[inside], limit])
    by_chance = limit**2 / 2
    return float((1 + (area - by_chance) / (limit - by_chance)) / 2)
