"""The report of `fit`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from tenfold import plots
from tenfold.report.assessment import assessment_context
from tenfold.report.page import number, render, supported
from tenfold.report.parts import Picture, Ruler
from tenfold.report.svg import svg
from tenfold.results.assessment import LOSSES, METRIC_TITLES
from tenfold.results.study import Entry, FitResult, Insights

_CURVE_SIZE = (3.7, 2.6)
_MOST_IMPORTANCES = 15


@dataclass(frozen=True)
class Standing:
    """One line of the leaderboard. `whisker` is a standard error either side of the score."""

    entry: Entry
    settings: str
    score: str = ""
    error: str = ""
    whisker: tuple[float, ...] = ()


def _setting(value: Any) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{name} {_setting(item)}" for name, item in value.items())
    return number(value) if isinstance(value, float) else str(value)


def _standing(entry: Entry) -> Standing:
    settings = " · ".join(f"{name} = {_setting(value)}" for name, value in entry.params.items())
    if entry.cv_score is None:
        return Standing(entry, settings)
    score, error = entry.cv_score, entry.cv_std_error or 0.0
    whisker = (score - error, score + error)
    return Standing(entry, settings, supported(score, error), supported(error, error), whisker)


def _curves(insights: Insights, metric: str) -> list[Picture]:
    curves = [(plots.setting_curve, curve) for curve in insights.setting_curves]
    if insights.learning_curve is not None:
        curves.insert(0, (plots.learning_curve, insights.learning_curve))
    return [
        Picture(curve.title, curve.reading, svg(draw, curve, metric=metric, size=_CURVE_SIZE))
        for draw, curve in curves
    ]


def fit_report(result: FitResult) -> str:
    metric, insights = result.assessment.metric, result.insights
    standings = [_standing(entry) for entry in result.leaderboard]
    importances = sorted(insights.importances, key=lambda item: -item.loss)[:_MOST_IMPORTANCES]
    extents = [item.loss + side * item.std_error for item in importances for side in (-1, 1)]
    return render(
        "fit.html",
        result=result,
        provenance=result.provenance,
        metric_title=METRIC_TITLES[metric],
        lower_is_better=metric in LOSSES,
        winner=next(each for each in standings if each.entry.model == result.best),
        standings=standings,
        standings_ruler=Ruler.spanning(end for each in standings for end in each.whisker),
        importances=importances,
        importances_ruler=Ruler.spanning([0.0, *extents]),
        importance_error=max((item.std_error for item in importances), default=0.0),
        spanning=Ruler.spanning,
        curves=_curves(insights, metric),
        **assessment_context(result.assessment),
    )
