"""What the part of a report on the model's drivers shows."""

from collections.abc import Iterator

from tenfold.charts.chart import MUTED, PALETTE, Axis, Chart, Mark
from tenfold.charts.svg import as_svg
from tenfold.report.parts import Estimates, Ruler
from tenfold.results.study import Effect, Insights

_MOST_IMPORTANCES = 15


def drivers_context(insights: Insights, is_share: bool) -> dict[str, object]:
    importances = sorted(insights.importances, key=lambda item: -item.loss)[:_MOST_IMPORTANCES]
    # All effects share one scale, so that their sizes can be compared.
    curves = (
        c for own in insights.effects for c in (*own.answers.values(), *own.observed.values())
    )
    ruler = Ruler.spanning(y for curve in curves for y in curve)
    return {
        "importances": importances,
        "losses": Estimates.of([(i.loss, i.high - i.loss) for i in importances], origin=0.0),
        "effects": list(_effects(insights.effects, ruler, is_share)),
        "effect_ruler": ruler,
    }


def _effects(effects: list[Effect], ruler: Ruler, is_share: bool) -> Iterator[tuple[object, ...]]:
    """Yield each effect, its classes' colours and, unless it is of levels, its picture."""
    classes = list(dict.fromkeys(name for effect in effects for name in effect.answers))
    is_alone = len(classes) == 1
    for effect in effects:
        # A class keeps its colour from one picture to the next, if there are enough to go round.
        order = classes if len(classes) <= len(PALETTE) else list(effect.answers)
        colours = {name: PALETTE[order.index(name)] for name in effect.answers}
        x = effect.points
        marks = [Mark("density", effect.edges, effect.shares, "#c9d2db")]
        for name, answers in effect.answers.items():
            label = "model" if is_alone else name
            marks.append(Mark("line", x, answers[: len(x)], colours[name], label))
        for name, means in effect.observed.items():
            colour, label = (MUTED, "observed") if is_alone else (colours[name], "")
            marks.append(Mark("dashes", x, means[: len(x)], colour, label))
        up = Axis(span=(ruler.low, ruler.high), is_share=is_share)
        chart = Chart(Axis(ticks=effect.ticks), up, marks)
        yield effect, colours, x and as_svg(chart, height=180)
