"""How good a model is, on the rows that tested it and on any other kind that differs."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from tenfold.results.assessment import Assessment
from tenfold.results.brief import Bar
from tenfold.runtime.wording import capital, quoted
from tenfold.workflows.data.groups import group_title
from tenfold.workflows.verdict.brief.comparison import Comparison, Yardstick
from tenfold.workflows.verdict.brief.terms import Terms
from tenfold.workflows.verdict.scenarios import Scenarios
from tenfold.workflows.verdict.sentences import baseline_message

# Bars within this share of each other look the same.
_ALIKE = 0.1


@dataclass(frozen=True)
class Quality:
    """The `doubts` are about the kinds of row on which the model does worse."""

    sentences: list[str]
    measure: str
    bars: list[Bar]
    doubts: list[str]


def compare(
    assessment: Assessment,
    scenarios: Scenarios,
    new_groups: Sequence[str],
    yardstick: Yardstick,
    terms: Terms,
) -> Quality:
    first = yardstick(assessment, terms)
    scope = _scope(assessment, scenarios, new_groups, terms)
    tested = f"The model was tested on {terms.count(len(assessment.truth))}"
    if first.span:
        tested += f", and its true figure is probably between {first.span}"
    sentences = [f"{capital(scope)}, {first}.", f"{tested}."]
    if not assessment.is_usable:
        sentences.insert(0, baseline_message(assessment))
    error = assessment.scores.get("mae")
    if (
        assessment.repeating
        and assessment.repeating.wins
        and error
        and error.value < error.baseline
    ):
        sentences.insert(2, "But it makes more of the large errors.")
    bars = [first.model, first.rival]
    doubts = []
    for other_scope, other, is_worse in _others(scenarios, terms):
        second = yardstick(other, terms)
        sentences.append(f"{capital(other_scope)}, {second}.")
        bars += _further_bars(first, second, other_scope)
        if is_worse and assessment.is_usable:
            doubts.append(_doubt(scope, other_scope, other))
    return Quality(sentences, first.measure, bars, doubts)


def _scope(
    assessment: Assessment, scenarios: Scenarios, new_groups: Sequence[str], terms: Terms
) -> str:
    """Say which rows the first figure holds for."""
    if new_groups:
        entity = f" with a new {group_title(new_groups)}"
    elif scenarios.new_groups:
        entity = f" with a known {quoted(scenarios.new_groups.column, 40)}"
    else:
        entity = ""
    if assessment.tested_on == "later":
        return f"on later {terms.rows}{entity}"
    if scenarios.later:
        return f"on {terms.rows} of the same period{entity}"
    return f"on {terms.rows}{entity}" if entity else f"on new {terms.rows}"


def _others(scenarios: Scenarios, terms: Terms) -> Iterator[tuple[str, Assessment, bool]]:
    """Yield each other kind of row, its scores, and whether they are worse than the first."""
    if later := scenarios.later:
        yield f"on later {terms.rows}", later.assessment, True
    if new := scenarios.new_groups:
        yield f"for a new {quoted(new.column, 40)}", new.assessment, True
    if known := scenarios.known_groups:
        yield f"for a known {quoted(known.column, 40)}", known.assessment, False


def _further_bars(first: Comparison, second: Comparison, scope: str) -> list[Bar]:
    """A simple alternative that scores much as it did the first time is not drawn again."""
    bars = [second.model]
    if not math.isclose(second.rival.size, first.rival.size, rel_tol=_ALIKE):
        bars.append(second.rival)
    return [replace(bar, label=f"{bar.label}, {scope}") for bar in bars]


def _doubt(scope: str, other_scope: str, other: Assessment) -> str:
    doubt = f"The advice and the gain were measured {scope}. {capital(other_scope)},"
    if other.repeating and other.repeating.wins:
        return f"{doubt} repeating {other.repeating.title} does better than the model."
    if other.is_usable:
        return f"{doubt} the model does worse, so expect less there."
    return f"{doubt} the model cannot be shown to beat the simple alternative."
