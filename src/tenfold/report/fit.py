"""The reports of `fit` and `evaluate`."""

from collections.abc import Iterator

from tenfold.charts import scores as charts
from tenfold.charts.svg import as_svg
from tenfold.metrics.table import metric_named
from tenfold.report.assessment import assessment_context
from tenfold.report.drivers import drivers_context
from tenfold.report.page import render
from tenfold.report.parts import Estimates, Picture
from tenfold.report.scores import score_lines
from tenfold.results.assessment import EvaluationResult
from tenfold.results.study import FitResult, Insights
from tenfold.runtime.wording import capital, shorten


def _curves(insights: Insights, metric: str) -> list[Picture]:
    curves = [(capital(each.title), charts.setting_curve, each) for each in insights.setting_curves]
    if (by_rows := insights.learning_curve) is not None:
        curves.insert(0, (f"More rows for {by_rows.title}", charts.learning_curve, by_rows))
    return [Picture(title, own.reading, as_svg(chart(own, metric))) for title, chart, own in curves]


def _other_scores(result: FitResult) -> Iterator[tuple[str, str, object]]:
    """Yield a title, a note and the scores for each other way in which the winner was tested."""
    if later := result.later:
        name = shorten(later.column, 40)
        note = f"Fitted on the earlier rows by “{name}”, and tested on the latest quarter."
        yield "On later rows", note, score_lines(later.assessment)
    if groups := result.new_groups:
        name = shorten(groups.column, 40)
        note = f"Fitted again, and tested on rows whose “{name}” it had never seen."
        yield f"On a new “{name}”", note, score_lines(groups.assessment)
    if known := result.assessment.known_groups:
        name = shorten(known.column, 40)
        note = f"Fitted again, and tested on new rows whose “{name}” it had seen."
        yield f"On a known “{name}”", note, score_lines(known.assessment)
    if rerun := result.without_suspects:
        note = (
            "The models were tuned again without them. If they will not be known when a prediction "
            "is needed, expect these scores instead."
        )
        yield "Without the columns that may be leaks", note, score_lines(rerun)


def fit_report(result: FitResult) -> str:
    metric = result.assessment.metric
    insights = result.insights
    scored = [entry for entry in result.leaderboard if entry.cv_score is not None]
    return render(
        "fit.html",
        result=result,
        provenance=result.provenance,
        lower_is_better=metric_named(metric).sign < 0,
        winner=next(entry for entry in scored if entry.model == result.best),
        standings=Estimates.of([(e.cv_score or 0.0, e.cv_std_error or 0.0) for e in scored]),
        other_scores=list(_other_scores(result)),
        curves=_curves(insights, insights.curve_metric or metric),
        **drivers_context(insights, bool(result.assessment.labels)),
        **assessment_context(result.assessment),
    )


def evaluation_report(result: EvaluationResult) -> str:
    context = assessment_context(result.assessment)
    return render("evaluate.html", result=result, provenance=result.provenance, **context)
