"""The report of `effects`."""

from collections.abc import Sequence

from tenfold.charts import effects as charts
from tenfold.charts.svg import HALF_PAGE, as_svg
from tenfold.report.page import NOTHING, render
from tenfold.results.effects import EffectsResult, EffectTerm, spread_of, with_interval

_MOST_DRAWN = 40
_MOST_CURVES = 6
_ROW_HEIGHT = 32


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


def clearest(terms: Sequence[EffectTerm], limit: int) -> list[EffectTerm]:
    """Return the tested terms with the smallest p-values, in the table's order."""
    terms = [term for term in terms if term.p_value is not None]
    chosen = sorted(range(len(terms)), key=lambda place: terms[place].p_value or 0)[:limit]
    return [terms[place] for place in sorted(chosen)]


def effects_report(result: EffectsResult) -> str:
    drawn = clearest(result.main_terms, _MOST_DRAWN)
    rows = result.diagnostics
    curves = result.curves[:_MOST_CURVES]
    xlabel = f"{measure(result)}, log scale" if result.ratio else f"Change in {result.outcome}"
    ylabel = f"Change in log {result.ratio}" if result.ratio else xlabel
    return render(
        "effects.html",
        provenance=result.provenance,
        result=result,
        measure=measure(result),
        p_value=p_value,
        with_interval=with_interval,
        spread_of=spread_of,
        n_drawn=len(drawn),
        forest=drawn and as_svg(charts.forest(drawn, xlabel), 440, 50 + _ROW_HEIGHT * len(drawn)),
        residuals=result.family != "binomial"
        and as_svg(charts.pearson_residuals(rows), *HALF_PAGE),
        binned=as_svg(charts.binned_residuals(result.residual_ranges), *HALF_PAGE),
        influence=as_svg(charts.influence(rows), *HALF_PAGE),
        curves=[(own, as_svg(charts.curved_relation(own, ylabel), *HALF_PAGE)) for own in curves],
    )
