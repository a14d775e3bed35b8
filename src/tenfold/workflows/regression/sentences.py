"""The clearest effects, and what was done, in sentences."""

from collections.abc import Sequence

from tenfold.models.glm.fitting import GlmFit
from tenfold.models.glm.profile import affordable_places
from tenfold.results.effects import AverageEffect, EffectTerm, spread_of, with_interval
from tenfold.runtime.wording import counted, quoted
from tenfold.workflows.regression.averages import DOUBLING
from tenfold.workflows.regression.response import Response
from tenfold.workflows.regression.sample import RegressionRoles
from tenfold.workflows.regression.uncertainty import Uncertainty

_MOST_SENTENCES = 3
# A level of fewer rows than this makes a poor headline, however small its p-value.
_FEW_ROWS = 5
_WEIGHTS = {
    "counts": "Each row counts as {} equal rows.",
    "survey": "Rows are weighted by {}, as sampling weights.",
    "precision": "Rows are weighted by {}, as inverse variances.",
}


def method(
    fit: GlmFit, roles: RegressionRoles, errors: Uncertainty, terms: Sequence[EffectTerm]
) -> list[str]:
    title = fit.data.family.title
    penalty = ", with Firth's penalty" if fit.is_firth else ""
    sentences = [f"{title[0].upper()}{title[1:]} on {counted(len(fit.linear), 'row')}{penalty}."]
    if roles.exposure:
        sentences.append(f"Rates are for one unit of {quoted(roles.exposure)}.")
    if roles.trials:
        sentences.append(f"Each row has {quoted(roles.trials)} trials.")
    if roles.weights_are:
        sentences.append(_WEIGHTS[roles.weights_are].format(quoted(roles.weights)))
    sentences.append(errors.reason)
    if fit.is_firth and (count := len(affordable_places(fit))):
        some = "" if count == fit.rank else f" for {counted(count, 'term')}, the separating first"
        sentences.append(f"Intervals and p-values come from the penalised likelihood{some}.")
    if any(term.estimate is not None and term.p_value is None for term in terms):
        sentences.append("A term that rests on one group alone has no interval.")
    return sentences


def headline(
    terms: Sequence[EffectTerm],
    averages: Sequence[AverageEffect],
    response: Response,
    level: float,
) -> list[str]:
    """Name the clearest term of the clearest columns, and say if chance could explain them."""
    average_of = {average.term: average for average in averages}
    p_values = {term: term.p_value for term in terms if term.p_value is not None}
    for average in averages:
        # A relation that falls and then rises may be clear, and yet average nothing.
        joint = average.joint_p_value
        if joint is not None and joint < p_values.get(average.term, 0):
            p_values[average.term] = joint
    clear = [term for term, p_value in p_values.items() if p_value < 1 - level]
    clearest: dict[str | None, EffectTerm] = {}
    for term in sorted(clear, key=lambda term: _doubt(term, p_values[term])):
        clearest.setdefault(term.column, term)
    if not clearest:
        return [
            f"No input has a clear association with {response.name}, other things equal.",
            "That does not show there is none: the intervals say how large each could be.",
        ]
    shown = list(clearest.values())[:_MOST_SENTENCES]
    sentences = [_sentence(term, average_of.get(term), response) for term in shown]
    closing = (
        f"In brackets are {100 * level:g}% intervals. These are associations, with the other "
        "inputs held equal, and need not be causes."
    )
    if doubtful := sum(p_values[term] * len(p_values) > 1 - level for term in shown):
        which = "any of these" if doubtful == len(shown) else f"the last {doubtful}"
        closing += (
            f" Among {counted(len(p_values), 'term')}, chance alone could give "
            f"{'this' if len(shown) == 1 else which.removesuffix(' 1')}."
        )
    return [*sentences, closing]


def _doubt(term: EffectTerm, p_value: float) -> tuple[bool, float, float]:
    """A level of a few rows comes last. p-values underflow where their statistics still differ."""
    is_rare = term.rows is not None and term.rows < _FEW_ROWS
    return is_rare, p_value, (term.std_error or 0) / abs(term.estimate or 1)


def _sentence(term: EffectTerm, average: AverageEffect | None, response: Response) -> str:
    claim = f"{_subject(term)} is associated with {_effect(term, response)}"
    if term.label:
        return f"{claim}, on top of the other terms."
    if average is None or not average.depends_on:
        return f"{claim}."
    conditions = " and ".join(average.depends_on)
    spread = spread_of(average)
    extent = f", and is {spread} for most rows" if spread else ""
    return f"{claim}, averaged over the rows. It varies with {conditions}{extent}."


def _subject(term: EffectTerm) -> str:
    if term.label:
        per = f", per {term.per}," if term.step != 1 else ""
        return f"The term {quoted(term.label)}{per}"
    if term.per == DOUBLING:
        return f"Each doubling of {term.column}"
    if term.reference is None:
        return f"Each {term.per} more in {term.column}"
    return f"Having {term.column} = {term.level or 1} rather than {term.reference}"


def _effect(term: EffectTerm, response: Response) -> str:
    size, interval = with_interval(term, term.step)
    if ratio := response.family.ratio:
        return f"{size} times the {ratio} of {response.name} {interval}"
    sign = "" if size.startswith("−") else "+"
    return f"a change of {sign}{size} in {response.name} {interval}"
