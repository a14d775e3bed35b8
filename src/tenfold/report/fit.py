"""The report of `fit`."""

from tenfold import plots
from tenfold.metrics.table import metric_named
from tenfold.report.assessment import assessment_context
from tenfold.report.page import render
from tenfold.report.parts import Estimates, Picture, Ruler
from tenfold.report.scores import score_lines
from tenfold.report.svg import svg
from tenfold.results.study import FitResult, Insights
from tenfold.runtime.options import option
from tenfold.runtime.wording import capital

_CURVE_SIZE = (3.7, 2.6)
_MOST_IMPORTANCES = 15


def _curves(insights: Insights, metric: str) -> list[Picture]:
    curves = [(capital(each.title), plots.setting_curve, each) for each in insights.setting_curves]
    if (by_rows := insights.learning_curve) is not None:
        curves.insert(0, (f"More rows for {by_rows.title}", plots.learning_curve, by_rows))
    return [
        Picture(title, curve.reading, svg(draw, curve, metric=metric, size=_CURVE_SIZE))
        for title, draw, curve in curves
    ]


def fit_report(result: FitResult) -> str:
    metric, insights = result.assessment.metric, result.insights
    scored = [entry for entry in result.leaderboard if entry.cv_score is not None]
    importances = sorted(insights.importances, key=lambda item: -item.loss)[:_MOST_IMPORTANCES]
    without_suspects = result.without_suspects
    return render(
        "fit.html",
        result=result,
        provenance=result.provenance,
        metric_title=metric_named(metric).title,
        lower_is_better=metric_named(metric).sign < 0,
        winner=next(entry for entry in scored if entry.model == result.best),
        standings=Estimates.of([(e.cv_score or 0.0, e.cv_std_error or 0.0) for e in scored]),
        importances=importances,
        losses=Estimates.of(
            [(item.loss, item.high - item.loss) for item in importances], origin=0.0
        ),
        drop_option=option("drop"),
        spanning=Ruler.spanning,
        without_suspects=score_lines(without_suspects) if without_suspects else [],
        curves=_curves(insights, insights.curve_metric or metric),
        **assessment_context(result.assessment),
    )
