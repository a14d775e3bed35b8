"""Who was taken for whom: the counts, the most confused pairs, and each class's scores."""

from dataclasses import dataclass

import numpy as np

from tenfold.charts.svg import width_in_ems
from tenfold.metrics import formulas
from tenfold.metrics.formulas import ratio
from tenfold.results.assessment import Assessment
from tenfold.runtime.wording import shorten

MOST_IN_MATRIX = 30
_MOST_PAIRS = 8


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
class Pair:
    """How often the `first` class was taken for the `second` and the reverse, and the `share` of
    all mistakes that these make."""

    first: str
    second: str
    taken: int
    reverse: int
    share: float


@dataclass(frozen=True)
class Confusion:
    """`shown` are the classes in the matrix, and `shares` are of all of a class's rows."""

    shown: list[str]
    counts: list[list[int]]
    shares: list[list[float]]
    pairs: list[Pair]
    by_class: list[ClassScores]

    @property
    def weakest_first(self) -> list[ClassScores]:
        return sorted(self.by_class, key=lambda scores: (not scores.rows, scores.f1))

    @property
    def label_width(self) -> float:
        return max(map(width_in_ems, self.shown))

    @property
    def count_width(self) -> float:
        return width_in_ems(f"{max(map(max, self.counts)):,}")


def confusion(assessment: Assessment) -> Confusion:
    """Of too many classes for a matrix, keep those that take part in the most mistakes."""
    labels = assessment.labels
    truth = assessment.truth
    size = len(assessment.labels)
    cells = np.bincount(truth * size + assessment.predicted, assessment.row_weights, size * size)
    counts = cells.reshape(size, size).astype(float)
    actual = counts.sum(axis=1)
    called = counts.sum(axis=0)
    hits = np.diag(counts)
    shown = np.sort(np.argsort(2 * hits - actual - called, kind="stable")[:MOST_IN_MATRIX])
    whole = counts.round().astype(int)
    mixed = np.triu(counts + counts.T, 1)
    confused = np.argwhere(mixed > 0)
    pairs = []
    for a, b in confused[np.argsort(-mixed[mixed > 0], kind="stable")[:_MOST_PAIRS]]:
        share = float(mixed[a, b] / mixed.sum())
        a, b = (a, b) if counts[a, b] >= counts[b, a] else (b, a)
        pairs.append(Pair(labels[a], labels[b], int(whole[a, b]), int(whole[b, a]), share))
    tally = formulas.ClassCounts(hits, actual, called, actual + called > 0)
    rates = [ratio(*f(tally)).tolist() for f in (formulas.precision, formulas.recall, formulas.f1)]
    rows = np.bincount(truth, minlength=size).tolist()
    return Confusion(
        shown=[shorten(labels[position], 24) for position in shown],
        counts=whole[np.ix_(shown, shown)].tolist(),
        shares=ratio(counts, actual[:, None], 0.0)[np.ix_(shown, shown)].tolist(),
        pairs=pairs,
        by_class=list(map(ClassScores, range(size), labels, rows, *rates)),
    )
