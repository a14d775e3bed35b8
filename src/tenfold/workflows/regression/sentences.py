"""The clearest effects, and what was done, in sentences."""

from collections.abc import Sequence

from tenfold.models.glm.fitting import GlmFit
from tenfold.models.glm.profile import affordable_places
from tenfold.results.effects import EffectTerm, with_interval
from tenfold.runtime.wording import counted, quoted
from tenfold.workflows.regression.sample import RegressionRoles, Response
from tenfold.workflows.regression.uncertainty import Uncertainty

_MOST_SENTENCES = 3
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
    interactions: Sequence[tuple[str, str]],
    response: Response,
    level: float,
) -> list[str]:
    """Name the clearest term of the clearest columns, and say if chance could explain them."""
    tested = [term for term in terms[1:] if term.p_value is not None]
    clearest: dict[str | None, EffectTerm] = {}
    for term in sorted((t for t in tested if (t.p_value or 0) < 1 - level), key=_doubt):
        clearest.setdefault(term.column, term)
    if not clearest:
        return [
            f"No input has a clear association with {response.name}, other things equal.",
            "That does not show there is none: the intervals say how large each could be.",
        ]
    shown = list(clearest.values())[:_MOST_SENTENCES]
    sentences = [_sentence(term, terms, interactions, response) for term in shown]
    closing = (
        f"In brackets are {100 * level:g}% intervals. These are associations, with the other "
        "inputs held equal, and need not be causes."
    )
    if doubtful := sum((term.p_value or 0) * len(tested) > 1 - level for term in shown):
        which = "any of these" if doubtful == len(shown) else f"the last {doubtful}"
        closing += (
            f" Among {counted(len(tested), 'term')}, chance alone could give "
            f"{'this' if len(shown) == 1 else which.removesuffix(' 1')}."
        )
    return [*sentences, closing]


def _doubt(term: EffectTerm) -> tuple[bool, float, float]:
    """A level of a few rows comes last. p-values underflow where their statistics still differ."""
    is_rare = term.rows is not None and term.rows < _FEW_ROWS
    return is_rare, term.p_value or 0, (term.std_error or 0) / abs(term.estimate or 1)


def _sentence(
    term: EffectTerm,
    terms: Sequence[EffectTerm],
    interactions: Sequence[tuple[str, str]],
    response: Response,
) -> str:
    outcome = response.name
    ratio = response.family.ratio
    size, interval = with_interval(term, term.step)
    if ratio:
        effect = f"{size} times the {ratio} of {outcome} {interval}"
    else:
        effect = f"a change of {'' if size.startswith('−') else '+'}{size} in {outcome} {interval}"
    for first, second in interactions:
        if term.column == f"{first}:{second}":
            what = f"The square of {first}" if first == second else f"The interaction {term.name}"
            per = f", per {term.per}," if term.per and term.step != 1 else ""
            return f"{what}{per} is associated with {effect}, on top of the separate terms."
    if term.reference is None:
        subject = f"Each {term.per} more in {term.column}"
    else:
        subject = f"Having {term.column} = {term.level or 1} rather than {term.reference}"
    partners = [b if a == term.column else a for a, b in interactions if term.column in (a, b)]
    bases = {
        t.column: t.reference or ("its earliest" if t.unit in ("year", "day") else 0) for t in terms
    }
    where = " and ".join(f"{name} is {bases[name]}" for name in partners)
    return f"{subject} is associated with {effect}{f', where {where}' if where else ''}."
