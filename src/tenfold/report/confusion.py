"""Who was taken for whom: the counts, each class's scores, and the same at other thresholds."""

from dataclasses import dataclass

import numpy as np

from tenfold import metrics
from tenfold.metrics import formulas
from tenfold.metrics.formulas import ratio
from tenfold.report.page import count, percent
from tenfold.results.assessment import Assessment
from tenfold.runtime.arrays import Array, Floats, Ints

MOST_IN_MATRIX = 30
_MOST_MIX_UPS = 5


@dataclass(frozen=True)
class ClassScores:
    """A rate is NaN if no row counts towards it."""

    position: int
    label: str
    rows: int
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True)
class Confusion:
    """`shown` are the classes in the matrix, and `shares` are of all of a class's rows."""

    shown: list[str]
    counts: list[list[int]]
    shares: list[list[float]]
    mix_ups: list[tuple[str, str, int]]
    by_class: list[ClassScores]

    @property
    def weakest_first(self) -> list[ClassScores]:
        return sorted(self.by_class, key=lambda scores: (not scores.rows, scores.f1))


@dataclass(frozen=True)
class Slider:
    """Each stop holds what the page shows at one threshold. `start` is the model's own."""

    stops: list[dict[str, str]]
    start: int


def _rates(counts: Array) -> dict[str, Floats]:
    """Return each class's rates from confusion matrices shaped (..., n_classes, n_classes)."""
    actual, predicted = counts.sum(axis=-1), counts.sum(axis=-2)
    hits = np.diagonal(counts, axis1=-2, axis2=-1)
    tally = formulas.ClassCounts(hits, actual, predicted, actual + predicted > 0)
    rates = (formulas.precision, formulas.recall, formulas.f1)
    return {rate.__name__: ratio(*rate(tally)) for rate in rates}


def _counts(assessment: Assessment) -> Ints:
    classes = np.arange(len(assessment.labels))
    return metrics.confusion_matrix(assessment.truth, assessment.predicted, labels=classes)


def confusion(assessment: Assessment) -> Confusion:
    """Of too many classes for a matrix, keep those that take part in the most mistakes."""
    labels, counts = assessment.labels, _counts(assessment)
    rows, wrong = counts.sum(axis=1), counts - np.diag(np.diag(counts))
    involved = wrong.sum(axis=0) + wrong.sum(axis=1)
    shown = np.sort(np.argsort(-involved, kind="stable")[:MOST_IN_MATRIX])
    commonest = np.argsort(-wrong, axis=None, kind="stable")[:_MOST_MIX_UPS]
    rates = _rates(counts)
    return Confusion(
        shown=[labels[position] for position in shown],
        counts=counts[np.ix_(shown, shown)].tolist(),
        shares=ratio(counts, rows[:, None], 0.0)[np.ix_(shown, shown)].tolist(),
        mix_ups=[
            (labels[actual], labels[called], int(wrong[actual, called]))
            for actual, called in zip(*np.unravel_index(commonest, wrong.shape), strict=True)
            if wrong[actual, called]
        ],
        by_class=[
            ClassScores(at, label, int(rows[at]), **{k: float(v[at]) for k, v in rates.items()})
            for at, label in enumerate(labels)
        ],
    )


def slider(assessment: Assessment) -> Slider | None:
    """Work out every stop here, so that the page's script holds no rows and no formulas."""
    positive, probabilities = assessment.positive, assessment.probabilities
    if positive is None or probabilities is None:
        return None
    own = 0.5 if assessment.threshold is None else assessment.threshold
    # The thresholds that matter for a rare class lie below the first hundredth.
    fine = np.arange(10 if np.mean(assessment.truth == positive) < 0.05 else 0) / 1000
    thresholds = np.unique([*np.arange(101) / 100, *fine, own])
    start = int(np.searchsorted(thresholds, own))

    counts = np.zeros((len(thresholds), 2, 2), dtype=np.int64)
    for actual in (0, 1):
        scores = np.sort(probabilities[assessment.truth == actual, positive])
        below = np.searchsorted(scores, thresholds)
        counts[:, actual, 1 - positive], counts[:, actual, positive] = below, len(scores) - below
    # With no threshold, an exact tie goes to the first class, positive or not.
    counts[start] = _counts(assessment)

    rates = _rates(counts)
    shares = {
        "recall": rates["recall"][:, positive],
        "precision": rates["precision"][:, positive],
        "specificity": rates["recall"][:, 1 - positive],
        "accuracy": np.trace(counts, axis1=1, axis2=2) / len(assessment.truth),
    }
    stops = [
        {
            "threshold": f"{threshold:.2f}"
            if round(threshold, 2) == threshold
            else f"{threshold:.3g}",
            **{f"count{i}{j}": count(int(cell)) for (i, j), cell in np.ndenumerate(counts[stop])},
            **{name: percent(float(values[stop]), 1) for name, values in shares.items()},
        }
        for stop, threshold in enumerate(thresholds)
    ]
    return Slider(stops, start)
