"""The test scores in words: what each one means, and the usual names for its size."""

import math
from bisect import bisect_right
from dataclasses import dataclass
from statistics import median

from tenfold.metrics.table import metric_named
from tenfold.report.page import NOTHING
from tenfold.report.parts import Ruler
from tenfold.results.assessment import Assessment, Score, Subgroup
from tenfold.runtime.wording import shorten

# Beside the verdict these say more than a baseline would: a constant answer has perfect recall.
_ASIDES = {"recall": "of {positive} rows found", "precision": "of {positive} calls right"}
# Each scale has five bands of equal width, from the score of chance up to 1.
_BANDS = {
    "kappa": ((0.0, 0.2, 0.4, 0.6, 0.8), ("poor", "fair", "moderate", "good", "excellent")),
    "roc_auc": (
        (0.5, 0.6, 0.7, 0.8, 0.9),
        ("no discrimination", "poor", "acceptable", "excellent", "outstanding"),
    ),
}
_HEADLINES = {
    "two classes": ("accuracy", "recall", "precision", "roc_auc"),
    "classification": ("accuracy", "balanced_accuracy", "kappa", "roc_auc"),
    "regression": ("rmse", "mae", "r2"),
}


@dataclass(frozen=True)
class ScoreLine:
    title: str
    meaning: str
    value: str
    interval: str
    baseline: str
    aside: str


@dataclass(frozen=True)
class Scale:
    title: str
    reading: str
    bands: tuple[str, ...]
    band: str
    ruler: Ruler
    score: Score


@dataclass(frozen=True)
class SubgroupTable:
    """Each subgroup with its lines under the `titles`, of which the first is drawn on `ruler`."""

    column: str
    titles: list[str]
    rows: list[tuple[Subgroup, list[ScoreLine | None]]]
    ruler: Ruler


def band(metric: str, value: float) -> str:
    """Return the usual word for a kappa or a ROC AUC.

    >>> band("kappa", 0.6), band("kappa", -0.1), band("roc_auc", 0.79), band("roc_auc", 1.0)
    ('good', 'poor', 'acceptable', 'outstanding')
    """
    starts, names = _BANDS[metric]
    return names[bisect_right(starts[1:], value)]


def _shown(score: Score, value: float) -> str:
    return NOTHING if math.isnan(value) else score.rounded(value).replace("-", "−")


def _line(assessment: Assessment, metric: str, score: Score | None = None) -> ScoreLine:
    score = score or assessment.scores[metric]
    about = metric_named(metric)
    baseline = _shown(score, score.baseline)
    meaning = about.meaning_of_many or about.meaning
    aside = f"baseline {baseline}"
    if assessment.positive is not None:
        positive = f"“{shorten(assessment.labels[assessment.positive], 30)}”"
        meaning = about.meaning.format(positive=positive)
        aside = _ASIDES.get(metric, aside).format(positive=positive)
    if about.sign < 0:
        meaning += " Lower is better."
    interval = f"{_shown(score, score.low)} to {_shown(score, score.high)}"
    return ScoreLine(
        title=about.title,
        meaning=meaning,
        value=_shown(score, score.value),
        interval=NOTHING if math.isnan(score.value) else interval,
        baseline=baseline,
        aside=aside,
    )


def score_lines(assessment: Assessment) -> list[ScoreLine]:
    """Return every score, the one that chose the model first."""
    metrics = sorted(assessment.scores, key=lambda metric: metric != assessment.metric)
    return [_line(assessment, metric) for metric in metrics]


def headlines(assessment: Assessment) -> list[ScoreLine]:
    """Return the few scores that go beside the verdict."""
    kind = assessment.task if assessment.positive is None else "two classes"
    metrics = dict.fromkeys((assessment.metric, *_HEADLINES[kind]))
    return [_line(assessment, metric) for metric in metrics if _defined(assessment, metric)][:4]


def subgroup_table(assessment: Assessment, column: str) -> SubgroupTable:
    """Of many subgroups, those that are clearly worse come first."""
    groups = assessment.by[column]
    main = assessment.metric
    groups = sorted(groups, key=lambda own: own.worse_than is None) if groups[13:] else groups
    metrics = list(dict.fromkeys([main, *(name for own in groups for name in own.scores)]))[:4]
    rows = [
        (own, [_line(assessment, m, own.scores[m]) if m in own.scores else None for m in metrics])
        for own in groups
    ]
    scores = [assessment.scores[main], *(own.scores[main] for own in groups if main in own.scores)]
    # The interval of a few rows may run off the ruler, and would squeeze all others if it did not.
    reach = 1.5 * median(score.high - score.low for score in scores)
    ends = [min(max(x, s.value - reach), s.value + reach) for s in scores for x in (s.low, s.high)]
    titles = [metric_named(metric).title for metric in metrics]
    return SubgroupTable(column, titles, rows, Ruler.spanning(ends))


def _defined(assessment: Assessment, metric: str) -> bool:
    return metric in assessment.scores and math.isfinite(assessment.scores[metric].value)


def scales(assessment: Assessment) -> list[Scale]:
    """Place kappa and ROC AUC among their bands, and say if the interval reaches into others."""
    found = []
    for metric, (starts, names) in _BANDS.items():
        if _defined(assessment, metric):
            score = assessment.scores[metric]
            low, word, high = (band(metric, x) for x in (score.low, score.value, score.high))
            title = f"{metric_named(metric).title} {_shown(score, score.value)}: {word}"
            reading = "The whole interval agrees."
            if low != high:
                reading = f"The interval runs from {low} to {high}."
            found.append(Scale(title, reading, names, word, Ruler(starts[0], 1.0), score))
    return found
