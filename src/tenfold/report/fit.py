"""The reports of `fit` and `evaluate`."""

from collections.abc import Iterator

from tenfold.charts import scores as charts
from tenfold.charts.chart import PALETTE, Axis, Chart, Mark
from tenfold.charts.svg import as_svg
from tenfold.metrics.table import metric_named
from tenfold.report.assessment import assessment_context
from tenfold.report.page import render
from tenfold.report.parts import Estimates, Picture, Ruler
from tenfold.report.scores import score_lines
from tenfold.results.assessment import EvaluationResult
from tenfold.results.study import Effect, FitResult, Insights
from tenfold.runtime.wording import capital, shorten

_MOST_IMPORTANCES = 15


def _curves(insights: Insights, metric: str) -> list[Picture]:
    curves = [(capital(each.title), charts.setting_curve, each) for each in insights.setting_curves]
    if (by_rows := insights.learning_curve) is not None:
        curves.insert(0, (f"More rows for {by_rows.title}", charts.learning_curve, by_rows))
    return [Picture(title, own.reading, as_svg(chart(own, metric))) for title, chart, own in curves]


def _effects(effects: list[Effect], ruler: Ruler, is_share: bool) -> Iterator[tuple[object, ...]]:
    """Yield each effect, its classes' colours and, unless it is of levels, its picture."""
    classes = list(dict.fromkeys(name for effect in effects for name in effect.answers))
    for effect in effects:
        # A class keeps its colour from one picture to the next, if there are enough to go round.
        order = classes if len(classes) <= len(PALETTE) else list(effect.answers)
        colours = {name: PALETTE[order.index(name)] for name in effect.answers}
        marks = [Mark("density", effect.edges, effect.shares, "#c9d2db")]
        for name, answers in effect.answers.items():
            y = answers[: len(effect.points)]
            shown = name if len(classes) > 1 else ""
            marks.append(Mark("line", effect.points, y, colours[name], shown))
        up = Axis(span=(ruler.low, ruler.high), is_share=is_share)
        chart = Chart(Axis(ticks=effect.ticks), up, marks)
        yield effect, colours, effect.points and as_svg(chart, height=180)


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
    importances = sorted(insights.importances, key=lambda item: -item.loss)[:_MOST_IMPORTANCES]
    # All effects share one scale, so that their sizes can be compared.
    ruler = Ruler.spanning(y for own in insights.effects for ys in own.answers.values() for y in ys)
    return render(
        "fit.html",
        result=result,
        provenance=result.provenance,
        lower_is_better=metric_named(metric).sign < 0,
        winner=next(entry for entry in scored if entry.model == result.best),
        standings=Estimates.of([(e.cv_score or 0.0, e.cv_std_error or 0.0) for e in scored]),
        importances=importances,
        losses=Estimates.of([(i.loss, i.high - i.loss) for i in importances], origin=0.0),
        effects=list(_effects(insights.effects, ruler, bool(result.assessment.labels))),
        effect_ruler=ruler,
        other_scores=list(_other_scores(result)),
        curves=_curves(insights, insights.curve_metric or metric),
        **assessment_context(result.assessment),
    )


def evaluation_report(result: EvaluationResult) -> str:
    context = assessment_context(result.assessment)
    return render("evaluate.html", result=result, provenance=result.provenance, **context)
