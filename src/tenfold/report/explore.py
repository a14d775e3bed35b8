"""The report of `explore`. However wide the table, it stays short."""

from typing import TypeVar

import numpy as np
from markupsafe import Markup

from tenfold.charts.chart import PALETTE
from tenfold.charts.columns import box_plots, correlation_matrix, distribution, scatter
from tenfold.charts.svg import as_svg
from tenfold.report.page import number, percent, render
from tenfold.results.columns import ColumnUse
from tenfold.results.exploration import CorrelatedPair, ExploreResult, TargetRelation
from tenfold.results.summaries import CategorySummary, DateSummary, NumberSummary, TextSummary
from tenfold.runtime.wording import counted, shorten

Described = TypeVar("Described")

_MOST_PICTURES = 30
_MOST_IN_MATRIX = 20


def contents(result: ExploreResult, use: ColumnUse) -> str:
    """Say in a few words what a column holds, or why it was set aside."""
    summary = result.summaries.get(use.name)
    if summary is None or not use.used:
        return use.note
    if isinstance(summary, NumberSummary):
        outliers = summary.boxplot.outliers
        parts = [use.note, summary.shape, counted(outliers, "outlier") if outliers else ""]
        return ", ".join(filter(None, parts))
    if isinstance(summary, CategorySummary):
        return ", ".join(f"{shorten(v.name, 16)} {percent(v.share)}" for v in summary.levels[:3])
    if isinstance(summary, DateSummary):
        return f"{summary.first} to {summary.last}"
    words = ", ".join(shorten(word.name, 16) for word in summary.words[:4])
    return f"about {counted(round(summary.mean_words), 'word')}: {words}"


def amount(result: ExploreResult, name: str, value: float, digits: int) -> str:
    """Write a value of a column of numbers in the column's own form."""
    if spell := result.spellings.get(name):
        return spell(value)
    summary = result.summaries[name]
    written = number(value, digits)
    are_years = isinstance(summary, NumberSummary) and 1700 <= summary.min <= summary.max <= 2100
    return written.replace(",", "") if are_years else written


def _of_kind(result: ExploreResult, kind: type[Described]) -> dict[str, Described]:
    """Return the summaries of one kind; of many, those that say most about a target first."""
    names = list(result.summaries)
    if result.target and len(names) > _MOST_PICTURES:
        names = [result.target.name, *(link.column for link in result.target.ranking), *names]
    found = {name: result.summaries.get(name) for name in names}
    return {name: summary for name, summary in found.items() if isinstance(summary, kind)}


def _matrix(result: ExploreResult) -> Markup | None:
    if len(result.correlated) < 3:
        return None
    paired = [name for pair in result.pairs for name in (pair.first, pair.second)]
    chosen = set(list(dict.fromkeys([*paired, *result.correlated]))[:_MOST_IN_MATRIX])
    places = [i for i, name in enumerate(result.correlated) if name in chosen]
    names = [result.correlated[i] for i in places]
    chart = correlation_matrix(result.correlations[np.ix_(places, places)], names)
    side = min(34 * len(places), 400)
    return as_svg(chart, side + 160, side + 30)


def _scatter(result: ExploreResult, pair: CorrelatedPair) -> Markup:
    codes = None
    classes = []
    if result.target and 0 < len(result.target.classes) <= len(PALETTE):
        codes = result.sample[result.target.name]
        classes = list(result.target.classes)
    x, y = result.sample[pair.first], result.sample[pair.second]
    return as_svg(scatter(x, y, (pair.first, pair.second), codes, classes, result.rows))


def _against_target(result: ExploreResult, link: TargetRelation) -> Markup | None:
    assert result.target
    target = result.target.name
    if link.shares:
        return None
    if link.boxes:
        chart = box_plots(link.boxes, link.column if result.target.classes else target)
        return as_svg(chart, height=max(170, 50 + 16 * len(link.boxes)))
    if result.target.classes or not {link.column, target} <= result.sample.keys():
        return None
    x = result.sample[link.column]
    y = result.sample[target]
    return as_svg(scatter(x, y, (link.column, target), n_rows=result.rows))


def explore_report(result: ExploreResult) -> str:
    used = {use.name for use in result.columns if use.used}
    numbers = _of_kind(result, NumberSummary)
    drawn = [name for name in numbers if name in used and numbers[name].range > 0][:_MOST_PICTURES]
    links = result.target.ranking[:15] if result.target else []
    cells = result.rows * len(result.columns)
    return render(
        "explore.html",
        provenance=result.provenance,
        result=result,
        missing_share=sum(use.missing for use in result.columns) / max(cells, 1),
        numbers=numbers,
        distributions={name: as_svg(distribution(numbers[name]), height=170) for name in drawn},
        categories={n: s for n, s in _of_kind(result, CategorySummary).items() if n in used},
        texts={n: s for n, s in _of_kind(result, TextSummary).items() if n in used},
        dates=_of_kind(result, DateSummary),
        matrix=_matrix(result),
        in_matrix=_MOST_IN_MATRIX,
        scatters=[(pair, _scatter(result, pair)) for pair in result.pairs[:6]],
        links=[(link, _against_target(result, link)) for link in links],
        palette=PALETTE,
        contents=contents,
        amount=amount,
    )
