"""The sections that `fit` and `evaluate` share: the scores and pictures of rows not seen before."""

from typing import Any

import numpy as np

from tenfold import plots
from tenfold.report import scores
from tenfold.report.confusion import Confusion, confusion, slider
from tenfold.report.parts import Picture
from tenfold.report.svg import svg
from tenfold.results.assessment import Assessment
from tenfold.runtime.arrays import Floats
from tenfold.runtime.wording import shorten

_SQUARE = (3.7, 3.4)
_MOST_CURVES = 5


def _ranking_pictures(assessment: Assessment, chances: Floats, counts: Confusion) -> list[Picture]:
    present = [each.position for each in counts.weakest_first if each.rows]
    if len(present) < 2:
        return []
    if assessment.positive is not None:
        drawn, guide = [assessment.positive], " The dashes are guessing."
        subject = f"For “{shorten(assessment.labels[drawn[0]], 30)}”, at every threshold."
    else:
        drawn, guide = sorted(present[:_MOST_CURVES]), ""
        which = "Each class" if len(drawn) == len(present) else f"The {len(drawn)} weakest, each"
        subject = f"{which} against the rest."
    truth = np.array(assessment.labels, dtype=object)[assessment.truth]
    names = [assessment.labels[position] for position in drawn]
    pictures = {
        plots.roc_curve: ("ROC curve", f"{subject} Top left is best. The diagonal is guessing."),
        plots.precision_recall_curve: (
            "Precision and recall",
            f"{subject} Top right is best.{guide}",
        ),
    }
    return [
        Picture(*words, svg(draw, truth, chances[:, drawn], labels=names, size=_SQUARE))
        for draw, words in pictures.items()
    ]


def _calibration_picture(assessment: Assessment, chances: Floats) -> Picture:
    classes, judged = list(range(chances.shape[1])), "the probabilities of the predicted classes"
    if assessment.positive is not None:
        classes, judged = [assessment.positive], "the probabilities"
        chances = chances[:, classes]
    return Picture(
        "Calibration",
        f"On the diagonal, {judged} mean what they say. Bars are 95% intervals.",
        svg(plots.calibration_curve, assessment.truth, chances, labels=classes, size=_SQUARE),
    )


def _number_pictures(assessment: Assessment) -> list[Picture]:
    pictures = {
        plots.predicted_against_actual: (
            "Predicted against actual",
            "A perfect model would put every row on the line.",
        ),
        plots.residuals: (
            "Residuals",
            "An even band is best. A bend is a missed pattern, and a fan is errors that grow.",
        ),
        plots.normal_quantiles: (
            "Normal quantiles",
            "Normal errors follow the line. Ends that leave it steeply are unusually large misses.",
        ),
    }
    return [
        Picture(*words, svg(draw, assessment.truth, assessment.predicted, size=_SQUARE))
        for draw, words in pictures.items()
    ]


def assessment_context(assessment: Assessment) -> dict[str, Any]:
    """Return what the macros of `assessment.html` read."""
    counts, pictures = None, []
    if assessment.task == "regression":
        pictures = _number_pictures(assessment)
    else:
        counts = confusion(assessment)
        if (chances := assessment.probabilities) is not None:
            pictures = _ranking_pictures(assessment, chances, counts)
            pictures.append(_calibration_picture(assessment, chances))
    return {
        "assessment": assessment,
        "n_rows": len(assessment.truth),
        "headlines": scores.headlines(assessment),
        "score_lines": scores.score_lines(assessment),
        "scales": scores.scales(assessment),
        "confusion": counts,
        "slider": slider(assessment),
        "pictures": pictures,
    }
