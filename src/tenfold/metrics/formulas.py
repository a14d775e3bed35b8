"""Each metric's arithmetic, without checks. Leading axes of a prediction are candidates."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from tenfold.runtime.arrays import EPSILON, Array, Bools, Floats, Ints


def ratio(numerator: Any, denominator: Any, undefined: float = np.nan) -> Floats:
    """Divide, giving `undefined` where the denominator is zero."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(denominator == 0, undefined, np.divide(numerator, denominator))


def median(values: Floats, weights: Floats) -> Any:
    return np.quantile(values, 0.5, weights=weights, method="inverted_cdf")


def row_mean(values: Array, weights: Floats | None, axis: int = -1) -> Floats:
    if weights is None:
        return values.mean(axis=axis, dtype=np.float64)
    return (np.moveaxis(values, axis, -1) * weights).sum(axis=-1) / weights.sum()


# Class labels.


@dataclass(frozen=True)
class ClassCounts:
    """The diagonal and margins of confusion matrices, each shaped (..., n_classes)."""

    hits: Floats
    actual: Floats
    predicted: Floats
    seen: Bools  # Whether the class occurs at all, whatever its weight.

    @property
    def total(self) -> Floats:
        return self.actual.sum(axis=-1, keepdims=True)


def tally(truth: Ints, predicted: Ints, n_classes: int, weights: Floats | None) -> ClassCounts:
    """Count predictions of shape (..., n_rows) against the truth; both are class positions."""
    shape = (*predicted.shape[:-1], n_classes)
    size = int(np.prod(shape))
    cells = predicted + np.arange(0, size, n_classes).reshape(*shape[:-1], 1)

    def count(row_weights: Array | None) -> Floats:
        flat = None if row_weights is None else np.broadcast_to(row_weights, cells.shape).ravel()
        return np.bincount(cells.ravel(), flat, size).reshape(shape).astype(np.float64)

    right, times_predicted = predicted == truth, count(None)
    return ClassCounts(
        hits=count(right if weights is None else right * weights),
        actual=np.broadcast_to(np.bincount(truth, weights, n_classes).astype(np.float64), shape),
        predicted=times_predicted if weights is None else count(weights),
        seen=times_predicted + np.bincount(truth, minlength=n_classes) > 0,
    )


def accuracy(truth: Ints, predicted: Ints, weights: Floats | None) -> Floats:
    return row_mean(predicted == truth, weights)


def balanced_accuracy(counts: ClassCounts) -> Floats:
    return ratio(*recall(counts), 0.0).sum(axis=-1) / (counts.actual > 0).sum(axis=-1)


def kappa(counts: ClassCounts) -> Floats:
    total = counts.total[..., 0]
    by_chance = (counts.actual * (counts.total - counts.predicted)).sum(axis=-1) / total
    one_class = (counts.actual + counts.predicted > 0).sum(axis=-1) == 1
    return 1 - ratio(total - counts.hits.sum(axis=-1), np.where(one_class, 0, by_chance))


# A rate gives each class's numerator and denominator, so that classes can be pooled.
Rate: TypeAlias = Callable[[ClassCounts], tuple[Floats, Floats]]


def precision(counts: ClassCounts) -> tuple[Floats, Floats]:
    return counts.hits, counts.predicted


def recall(counts: ClassCounts) -> tuple[Floats, Floats]:
    return counts.hits, counts.actual


def f1(counts: ClassCounts) -> tuple[Floats, Floats]:
    return 2 * counts.hits, counts.actual + counts.predicted


def false_positive_rate(counts: ClassCounts) -> tuple[Floats, Floats]:
    return counts.predicted - counts.hits, counts.total - counts.actual


def specificity(counts: ClassCounts) -> tuple[Floats, Floats]:
    false_alarms, negatives = false_positive_rate(counts)
    return negatives - false_alarms, negatives


def average_rate(
    parts: tuple[Floats, Floats], actual: Floats, included: Bools, average: str, undefined: float
) -> Floats:
    """Average a rate over the included classes. If `undefined` is NaN, such classes drop out."""
    if average == "micro":
        numerator, denominator = ((part * included).sum(axis=-1) for part in parts)
        return ratio(numerator, denominator, undefined)
    rates = ratio(*parts, undefined)
    shares = (included & ~np.isnan(rates)) * (actual if average == "weighted" else 1.0)
    return ratio((np.nan_to_num(rates) * shares).sum(axis=-1), shares.sum(axis=-1), undefined)


# Scores and probabilities.


@dataclass(frozen=True)
class RankedRows:
    """Rows by falling score, with the weight of each kind of row that scores at least as high."""

    scores: Floats
    true_positives: Floats
    false_positives: Floats
    last_of_tie: Bools


def rank(is_positive: Bools, scores: Floats, weights: Floats | None) -> RankedRows:
    order = np.argsort(-scores, axis=-1)
    scores = np.take_along_axis(scores, order, axis=-1)
    last_of_tie = np.ones(scores.shape, dtype=bool)
    last_of_tie[..., :-1] = scores[..., :-1] != scores[..., 1:]

    def running_weight(rows: Bools) -> Floats:
        totals = np.cumsum((rows * (1.0 if weights is None else weights))[order], axis=-1)
        # Totals only rise, so a backward minimum hands each tied row the total of its whole tie.
        backwards = np.where(last_of_tie, totals, np.inf)[..., ::-1]
        return np.minimum.accumulate(backwards, axis=-1)[..., ::-1]

    return RankedRows(
        scores, running_weight(is_positive), running_weight(~is_positive), last_of_tie
    )


def roc_auc(ranking: RankedRows) -> Floats:
    hits, alarms = ranking.true_positives, ranking.false_positives
    heights = hits - np.diff(hits, axis=-1, prepend=0) / 2
    area = (np.diff(alarms, axis=-1, prepend=0) * heights).sum(axis=-1)
    return ratio(area, hits[..., -1] * alarms[..., -1])


def precisions(ranking: RankedRows) -> Floats:
    return ratio(ranking.true_positives, ranking.true_positives + ranking.false_positives, 0.0)


def average_precision(ranking: RankedRows) -> Floats:
    gains = np.diff(ranking.true_positives, axis=-1, prepend=0)
    return ratio((gains * precisions(ranking)).sum(axis=-1), ranking.true_positives[..., -1])


def roc_auc_slopes(ranking: RankedRows) -> tuple[Floats, Floats]:
    """Return the derivatives by the weight of a positive row, and of a negative, at each rank."""
    hits, alarms, area = ranking.true_positives, ranking.false_positives, roc_auc(ranking)
    beaten = 1 - (alarms - np.diff(alarms, prepend=0) / 2) / alarms[-1]
    beaten_by = (hits - np.diff(hits, prepend=0) / 2) / hits[-1]
    return (beaten - area) / hits[-1], (beaten_by - area) / alarms[-1]


def average_precision_slopes(ranking: RankedRows) -> tuple[Floats, Floats]:
    """As `roc_auc_slopes`. A row also changes the precision at every positive row below it."""
    hits, precise = ranking.true_positives, precisions(ranking)
    called = hits + ranking.false_positives
    pull = ratio(np.diff(hits, prepend=0), called, 0.0)
    raised, lowered = (np.cumsum((pull * x)[::-1])[::-1] for x in (1 - precise, precise))
    own = np.where(called > 0, precise, 1.0) - average_precision(ranking)
    return (own + raised) / hits[-1], -lowered / hits[-1]


def one_against_rest(
    area: Callable[[RankedRows], Floats],
    truth: Ints,
    scores: Floats,
    weights: Floats | None,
    average: str,
) -> Floats:
    """Average an area over the classes in `truth`, from scores shaped (..., n_rows, n_classes)."""
    sizes = np.bincount(truth, weights, scores.shape[-1])
    classes = np.flatnonzero(sizes)
    areas = np.stack([area(rank(truth == c, scores[..., c], weights)) for c in classes], axis=-1)
    return row_mean(areas, sizes[classes].astype(np.float64) if average == "weighted" else None)


def log_loss(truth: Ints, probabilities: Array, weights: Floats | None) -> Floats:
    """Clipping at the precision of the probabilities keeps one certain miss from being infinite."""
    tiny = np.finfo(np.result_type(probabilities.dtype, np.float32)).eps
    of_truth = probabilities[..., np.arange(len(truth)), truth]
    return row_mean(-np.log(np.clip(of_truth, tiny, 1 - tiny)), weights)


# Numbers. The truth is (n_rows, n_targets), and each formula answers for each target.


def mse(truth: Floats, predicted: Floats, weights: Floats | None) -> Floats:
    errors = predicted - truth
    return row_mean(np.square(errors, out=errors), weights, axis=-2)


def max_error(truth: Floats, predicted: Floats) -> Floats:
    return np.abs(predicted - truth).max(axis=-2)


def variance(values: Floats, weights: Floats | None) -> Floats:
    """Return exactly 0 for values that differ only by rounding."""
    # Measured from one of the values, the mean of a constant is exact.
    first = 0 if weights is None else int(weights.argmax())
    origin = values[..., first, :]
    shifted = values - origin[..., None, :]
    spread = mse(row_mean(shifted, weights, axis=-2)[..., None, :], shifted, weights)
    return np.where(spread <= (2 * EPSILON * origin) ** 2, 0.0, spread)


def explained_share(
    unexplained: Floats, truth: Floats, weights: Floats | None, force_finite: bool
) -> Floats:
    """Return 1 - unexplained / variance, which is undefined for one row or a constant truth.

    With `force_finite`, a constant truth scores 1 if nothing is unexplained and otherwise 0.
    """
    if len(truth) < 2:
        return np.full(unexplained.shape, np.nan)
    spread = variance(truth, weights)
    share = 1 - ratio(unexplained, spread)
    return np.where(spread == 0, unexplained == 0, share) if force_finite else share
