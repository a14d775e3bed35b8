"""Scores the stacked predictions of many candidates in one vectorised step."""

import numpy as np

from tenfold.base.inputs import check_choice
from tenfold.metrics import formulas
from tenfold.metrics.inputs import ratio
from tenfold.runtime.arrays import Array, Floats, Ints

_RATES = {
    "precision": formulas.precision,
    "recall": formulas.recall,
    "specificity": formulas.specificity,
    "f1": formulas.f1,
}
AREAS = {"roc_auc": formulas.roc_auc, "average_precision": formulas.average_precision}

LABEL_METRICS = ("accuracy", "balanced_accuracy", "kappa", *_RATES)
SCORE_METRICS = (*AREAS, "log_loss")
NUMBER_METRICS = ("mse", "rmse", "mae", "max_error", "r2", "explained_variance")


def score_stack(
    metric: str,
    truth: Array,
    outputs: Array,
    *,
    n_classes: int | None = None,
    positive: int | None = None,
    sample_weight: Floats | None = None,
    average: str | None = None,
    force_finite: bool = False,
) -> Floats:
    """Return each candidate's score, with its natural sign, and NaN where it is undefined.

    Parameters
    ----------
    metric
        One of `LABEL_METRICS`, `SCORE_METRICS` or `NUMBER_METRICS`.
    truth
        Numbers, or positions among the sorted classes.
    outputs
        Shape (n_candidates, n_rows, ...): numbers, class positions for `LABEL_METRICS`, or
        probabilities for `SCORE_METRICS`. The two areas also take decision values, which for
        two classes are one value a row that rises with the second class.
    positive
        The class that a one-class metric is about; of two classes, the second unless given.
    average
        "macro", "weighted" or (for rates) "micro". More than two classes get "macro" unless
        `positive` is given. A class that is never predicted counts as 0 in an average.
    force_finite
        Follow scikit-learn, which gives 0 for a rate with no denominator or an average precision
        with no positives, and 0 or 1 for the R² of a constant truth.

    Examples
    --------
    >>> score_stack("accuracy", np.array([0, 1, 1, 0]), np.array([[0, 1, 1, 0], [0, 0, 0, 0]]))
    array([1. , 0.5])
    """
    check_choice("metric", metric, LABEL_METRICS + SCORE_METRICS + NUMBER_METRICS)
    if metric in NUMBER_METRICS:
        return _score_numbers(metric, truth, outputs, sample_weight, force_finite)
    if metric == "accuracy":
        return formulas.accuracy(truth, outputs, sample_weight)
    if metric == "log_loss":
        return formulas.log_loss(truth, outputs, sample_weight)

    if metric in AREAS:
        n_classes = outputs.shape[2] if outputs.ndim == 3 else 2
    elif n_classes is None:
        n_classes = max(2, int(truth.max()) + 1, int(outputs.max()) + 1)
    if average is None and positive is None and n_classes > 2:
        average = "macro"
    positive = 1 if positive is None else positive
    undefined = 0.0 if force_finite else np.nan

    if metric in AREAS:
        areas = _score_area(metric, truth, outputs, sample_weight, positive, average)
        return np.nan_to_num(areas, nan=undefined) if metric == "average_precision" else areas
    counts = formulas.tally(truth, outputs, n_classes, sample_weight)
    return score_tally(metric, counts, None if average else positive, undefined, average)


def score_tally(
    metric: str,
    counts: formulas.Tally,
    positive: int | None,
    undefined: float,
    average: str | None = None,
) -> Floats:
    """Return one of `LABEL_METRICS` from counts with any leading axes.

    A rate is that of the class `positive`, or without one an average, "macro" unless given.
    """
    if metric == "accuracy":
        return ratio(counts.hits.sum(axis=-1), counts.total[..., 0])
    if metric == "balanced_accuracy":
        return formulas.balanced_accuracy(counts)
    if metric == "kappa":
        return formulas.kappa(counts)
    parts = _RATES[metric](counts)
    if positive is not None:
        return ratio(*parts, undefined)[..., positive]
    return formulas.average_rate(parts, counts.actual, counts.seen, average or "macro", 0.0)


def _score_area(
    metric: str,
    truth: Ints,
    outputs: Floats,
    weights: Floats | None,
    positive: int,
    average: str | None,
) -> Floats:
    area = AREAS[metric]
    if outputs.ndim == 2:
        scores = outputs if positive == 1 else -outputs
        areas = area(formulas.rank(truth == positive, scores, weights))
    elif average is None or outputs.shape[2] == 2:
        areas = area(formulas.rank(truth == positive, outputs[..., positive], weights))
    else:
        areas = formulas.one_against_rest(area, truth, outputs, weights, average)
    return np.where(np.isnan(outputs.reshape(len(outputs), -1)).any(axis=1), np.nan, areas)


def _score_numbers(
    metric: str, truth: Array, outputs: Array, weights: Floats | None, force_finite: bool
) -> Floats:
    truth = np.asarray(truth, dtype=np.float64).reshape(len(truth), -1)
    outputs = outputs.reshape(len(outputs), *truth.shape)
    if metric == "mae":
        scores = formulas.mae(truth, outputs, weights)
    elif metric == "max_error":
        scores = formulas.max_error(truth, outputs)
    elif metric == "explained_variance":
        unexplained = formulas.variance(outputs - truth, weights)
        scores = formulas.explained_share(unexplained, truth, weights, force_finite)
    else:
        mse = formulas.mse(truth, outputs, weights)
        return score_from_mse(metric, mse, truth, weights, force_finite)
    return scores.mean(axis=-1)


def score_from_mse(
    metric: str, mse: Floats, truth: Floats, weights: Floats | None, force_finite: bool
) -> Floats:
    """Return "mse", "rmse" or "r2" from mean squared errors shaped (n_candidates, n_targets)."""
    if metric == "r2":
        return formulas.explained_share(mse, truth, weights, force_finite).mean(axis=-1)
    return (np.sqrt(mse) if metric == "rmse" else mse).mean(axis=-1)
