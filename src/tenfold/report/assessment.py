"""The sections that `fit` and `evaluate` share: the scores and pictures of rows not seen before."""

from typing import Any

import numpy as np

from tenfold.charts import scores as charts
from tenfold.charts.chart import FAINT, INK, Axis, Chart, Mark
from tenfold.charts.svg import as_svg
from tenfold.columns.ticks import date_ticks
from tenfold.metrics.formulas import rank
from tenfold.metrics.table import metric_named
from tenfold.report import decisions, scores
from tenfold.report.confusion import Confusion, confusion
from tenfold.report.parts import Picture, Ruler
from tenfold.results.assessment import Assessment, Timeline
from tenfold.runtime.arrays import Floats
from tenfold.runtime.options import option
from tenfold.runtime.wording import shorten

_MOST_CURVES = 5


def _picture(title: str, caption: str, chart: Chart) -> Picture:
    return Picture(title, caption, as_svg(chart, height=250))


def _ranking_pictures(assessment: Assessment, chances: Floats, counts: Confusion) -> list[Picture]:
    present = [each.position for each in counts.weakest_first if each.rows]
    if len(present) < 2:
        return []
    if assessment.positive is not None:
        drawn = [assessment.positive]
        guide = " The dashes are guessing."
        subject = f"For “{shorten(assessment.labels[drawn[0]], 30)}”, at every threshold."
    else:
        drawn = sorted(present[:_MOST_CURVES])
        guide = ""
        which = "Each class" if len(drawn) == len(present) else f"The {len(drawn)} weakest, each"
        subject = f"{which} against the rest."
    ranked = {
        assessment.labels[at]: rank(assessment.truth == at, chances[:, at], assessment.weights)
        for at in drawn
    }
    return [
        _picture(
            "ROC curve",
            f"{subject} Top left is best. The diagonal is guessing.",
            charts.roc_curve(ranked),
        ),
        _picture(
            "Precision and recall",
            f"{subject} Top right is best.{guide}",
            charts.precision_recall_curve(ranked),
        ),
    ]


def _calibration_picture(assessment: Assessment, chances: Floats) -> Picture:
    label = assessment.positive
    judged = "the probabilities"
    if label is None:
        label = chances.argmax(axis=1)
        judged = "the probabilities of the predicted classes"
    stated = chances[np.arange(len(chances)), label]
    return _picture(
        "Calibration",
        f"On the diagonal, {judged} mean what they say. Bars are 95% intervals.",
        charts.calibration_curve(stated, assessment.truth == label, assessment.weights),
    )


def _error_pictures(assessment: Assessment, bands: Floats) -> list[Picture]:
    """A dot for each row would give its target away, so a shared report draws means."""
    if assessment.labels or not (assessment.shows_rows or len(bands)):
        return []
    if not assessment.shows_rows:
        caption = "Each dot is the mean of many rows with similar predictions. The line is perfect."
        chart = charts.predicted_against_actual(bands[:, 2], bands[:, 1])
        return [_picture("Predicted against actual", caption, chart)]
    pictures = {
        charts.predicted_against_actual: (
            "Predicted against actual",
            "A perfect model would put every row on the line.",
        ),
        charts.residuals: (
            "Residuals",
            "An even band is best. A bend is a missed pattern, and a fan is errors that grow.",
        ),
        charts.normal_quantiles: (
            "Normal quantiles",
            "Normal errors follow the line. Ends that leave it steeply are unusually large misses.",
        ),
    }
    return [
        _picture(*words, chart(assessment.truth, assessment.predicted))
        for chart, words in pictures.items()
    ]


def _gains_chart(gains: decisions.Gains, held: str) -> Chart:
    top, share = gains.headline
    marks = [charts.DIAGONAL, Mark("line", gains.tops, gains.held), Mark("trace", [top], [share])]
    across = Axis("Rows taken from the top", is_share=True)
    return Chart(across, Axis(f"Share of the {held}", is_share=True), marks)


def _time_chart(assessment: Assessment, timeline: Timeline) -> Chart:
    starts = timeline.starts
    label = assessment.target
    if assessment.positive is not None:
        label = f"Share “{shorten(assessment.labels[assessment.positive], 16)}”"
    elif assessment.labels:
        label = "Share right"
    kind: Any = "trace" if len(starts) <= 30 else "line"
    marks = [
        Mark(kind, starts, timeline.actual, INK if len(starts) <= 60 else FAINT, "actual"),
        Mark(kind, starts, timeline.predicted, name="predicted"),
    ]
    across = Axis(timeline.column, date_ticks(starts[0], starts[-1]))
    return Chart(across, Axis(label, is_share=bool(assessment.labels)), marks)


def assessment_context(assessment: Assessment) -> dict[str, Any]:
    """Return what the macros of `assessment.html` read."""
    counts = confusion(assessment) if assessment.labels else None
    pictures = []
    if counts and (chances := assessment.probabilities) is not None:
        pictures = _ranking_pictures(assessment, chances, counts)
        pictures.append(_calibration_picture(assessment, chances))
    gains = decisions.gains(assessment) if assessment.is_usable else None
    bands = decisions.bands(assessment)
    over_time = assessment.timeline and _time_chart(assessment, assessment.timeline)
    return {
        "assessment": assessment,
        "n_rows": len(assessment.truth),
        "metric_title": metric_named(assessment.metric).title,
        "headlines": scores.headlines(assessment),
        "score_lines": scores.score_lines(assessment),
        "scales": scores.scales(assessment),
        "score_pictures": pictures,
        "gains": gains,
        "gains_picture": gains
        and as_svg(_gains_chart(gains, "cases" if counts else "total"), 380, 230),
        "thresholds": decisions.thresholds(assessment) if assessment.is_usable else None,
        "routes": decisions.routes(assessment),
        "bands": bands.tolist(),
        "subgroups": [scores.subgroup_table(assessment, name) for name in assessment.by],
        # Text would shrink with a wide picture on a phone, which gets a narrow one.
        "time_pictures": over_time and [as_svg(over_time, 860, 240), as_svg(over_time, 320, 220)],
        "confusion": counts,
        "error_pictures": _error_pictures(assessment, bands),
        "spanning": Ruler.spanning,
        "option": option,
    }
