"""Why a model was not shown to beat the baseline: it is weak, or the rows were too few to tell."""

from tenfold.metrics.table import METRICS
from tenfold.results.assessment import Assessment

# A model is strong if it gets this far from the baseline to a perfect score. For ROC AUC and for
# the root of R² that is a correlation of 0.5, which Cohen (1988) calls large.
_STRONG = 0.5
# A gain of 2.8 standard errors is found four times in five, and an interval reaches 1.96.
_POWER_MARGIN = 2.8 / 1.96


def _skills(assessment: Assessment) -> tuple[float, float, float] | None:
    """Return the score, and its interval's ends, where 0 is the baseline and 1 is perfect."""
    metric = METRICS.get(assessment.metric)
    name = assessment.metric if metric and metric.sign > 0 else "roc_auc"
    score = assessment.scores.get(name if assessment.labels else "r2")
    if score is None or not score.baseline < 1:
        return None
    value, low, high = (
        (end - score.baseline) / (1 - score.baseline)
        for end in (score.value, score.low, score.high)
    )
    return value, low, high


def growth_needed(assessment: Assessment) -> float | None:
    """Return how many times as many rows would settle it, if the model may yet be strong.

    An interval narrows with the root of the rows. It must come clear of the baseline for a model
    as good as this one seems, or else for a strong one.
    """
    skills = _skills(assessment)
    if assessment.beats_baseline or skills is None:
        return None
    value, low, high = skills
    strong = _STRONG if assessment.labels else _STRONG**2
    if not high >= strong:
        return None
    # No score is more than the whole scale too high, however wild the interval.
    reach = min(value - low, 1.0)
    growth = (_POWER_MARGIN * reach / max(value, strong)) ** 2
    # Rows enough to show a strong model have then failed to show this one.
    return growth if growth > 1 else None
