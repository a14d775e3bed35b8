"""The report of `effects`."""

from matplotlib.axes import Axes

from tenfold.plots import effects as draw
from tenfold.report.page import NOTHING, render
from tenfold.report.svg import svg
from tenfold.results.effects import EffectsResult, EffectTerm, with_interval

_MOST_DRAWN = 40
_SMALL = (4.2, 3.0)


def p_value(p: float | None) -> str:
    """Write a p-value as journals do.

    >>> p_value(0.0004), p_value(0.0312), p_value(0.48)
    ('<0.001', '0.031', '0.48')
    """
    if p is None or p != p:
        return NOTHING
    return "<0.001" if p < 0.001 else f"{p:.{3 if p < 0.1 else 2}f}"


def measure(result: EffectsResult) -> str:
    return f"{result.ratio.capitalize()} ratio" if result.ratio else "Estimate"


def clearest(result: EffectsResult, limit: int) -> list[EffectTerm]:
    """Return the tested terms with the smallest p-values, in the table's order."""
    terms = [term for term in result.terms[1:] if term.p_value is not None]
    chosen = sorted(range(len(terms)), key=lambda place: terms[place].p_value or 0)[:limit]
    return [terms[place] for place in sorted(chosen)]


def _wide_forest(terms: list[EffectTerm], xlabel: str, *, ax: Axes) -> None:
    """Its labels are inside, so it can take the margin that others need for theirs."""
    box = ax.get_position()
    draw.forest(terms, xlabel, ax=ax).set_position((0, box.y0, 1, box.height))


def effects_report(result: EffectsResult) -> str:
    drawn, rows = clearest(result, _MOST_DRAWN), result.diagnostics
    xlabel = f"{measure(result)}, log scale" if result.ratio else f"Change in {result.outcome}"
    ylabel = f"Change in log {result.ratio}" if result.ratio else xlabel
    return render(
        "effects.html",
        provenance=result.provenance,
        result=result,
        measure=measure(result),
        p_value=p_value,
        with_interval=with_interval,
        n_drawn=len(drawn),
        forest=drawn and svg(_wide_forest, drawn, xlabel, size=(4.9, 0.75 + 0.4 * len(drawn))),
        residuals=result.family != "binomial" and svg(draw.pearson_residuals, rows, size=_SMALL),
        binned=svg(draw.binned_residuals, result.residual_ranges, size=_SMALL),
        influence=svg(draw.influence, rows, size=_SMALL),
        curves=[(c, svg(draw.curved_relation, c, ylabel, size=_SMALL)) for c in result.curves[:6]],
    )
