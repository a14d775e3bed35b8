"""One effect for each input that is curved or interacts: each row's own, averaged over the rows.

On the link's scale such an average is a weighted sum of the coefficients. So the delta method is
exact, and it has the same kind of interval as any term.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tenfold.results.effects import AverageEffect, EffectTerm, JointTest
from tenfold.runtime.arrays import Floats
from tenfold.workflows.regression.design import Design
from tenfold.workflows.regression.estimation import Estimates
from tenfold.workflows.regression.factors import Factor, Part
from tenfold.workflows.regression.terms import Regressor

DOUBLING = "doubling"
# The slope across this share of a step is the derivative, to about eight digits.
_NUDGE = 1e-4
# A derivative that is this many times steeper or flatter than the rise over a whole step, as at a
# jump or at the root of 0, says nothing about a step.
_MISLEADING = 2
_MOST_ROWS = (0.05, 0.95)

# How much each part of some factors moves, in every row or in all alike.
Moves = Mapping[Part, Floats | float]


@dataclass(frozen=True)
class _Variable:
    """Something that a reader can think of changing, and each of its changes as a term."""

    factors: Sequence[Factor]
    regressors: Sequence[Regressor]
    changes: Sequence[tuple[EffectTerm, Moves]]


def average_effects(
    estimates: Estimates, design: Design
) -> tuple[list[AverageEffect], set[Regressor]]:
    """Return the averages, and the regressors that they stand for."""
    regression = estimates.regression
    # A precise row stands for no more people than another.
    weights = design.rows.trials
    if design.roles.weights_are != "precision":
        weights = weights * design.rows.weights
    averages = []
    covered: set[Regressor] = set()
    for variable in _variables(regression.columns, design.inputs):
        if not all(regressor in regression.places for regressor in variable.regressors):
            continue
        if own := list(_averages(variable, estimates, weights)):
            averages += own
            covered.update(variable.regressors)
    return averages, covered


def _variables(
    regressors: Sequence[Regressor], inputs: Mapping[str, Factor]
) -> Iterator[_Variable]:
    """Yield the numbers and the sets of levels whose effect is not simply one term."""
    tangled = [own for own in regressors if len(own.factors) > 1 or own.factors[0].kind == "curve"]
    factors = list(dict.fromkeys(factor for own in tangled for factor in own.factors))

    def having(wanted: Sequence[Factor]) -> list[Regressor]:
        return [own for own in regressors if any(factor in wanted for factor in own.factors)]

    for name, number in inputs.items():
        reading = [own for own in factors if name in own.inputs and own.kind != "levels"]
        if number.kind != "number" or not reading:
            continue
        involved = having([number, *reading])
        # A lone ratio of two columns is itself what the reader thinks of.
        if len(involved) == 1 and len(involved[0].factors) == 1 and len(involved[0].inputs) > 1:
            continue
        if any(number in regressor.factors for regressor in involved):
            reading = list(dict.fromkeys([number, *reading]))
        yield _Variable(reading, involved, [_number_change(number, reading)])
    for factor in factors:
        if factor.kind == "levels":
            lost = dict.fromkeys(factor.parts[: factor.has_reference], -1.0)
            changes = [(p.term, {p: 1.0, **lost}) for p in factor.parts[factor.has_reference :]]
            yield _Variable([factor], having([factor]), changes)


def _number_change(number: Factor, factors: Sequence[Factor]) -> tuple[EffectTerm, Moves]:
    (part,) = number.parts
    logarithm = rf"(np\.)?log(2|10)?\({re.escape(number.name)}\)"
    is_logged = all(re.fullmatch(logarithm, factor.name, re.IGNORECASE) for factor in factors)
    values = part.values()
    moves: dict[Part, Floats | float] = {part: 1.0}
    for curve in filter(lambda factor: factor.kind == "curve", factors):
        if is_logged:
            rises = _rises(curve, number.name, values, 2 * values)
        else:
            rises = _slopes(curve, part)
        moves |= dict(zip(curve.parts, rises, strict=True))
    return EffectTerm(number.name, per=DOUBLING) if is_logged else part.term, moves


def _rises(curve: Factor, name: str, starts: Floats, ends: Floats) -> Floats:
    """Both ends are computed in one run, since code such as x - x.mean() sees all its rows."""
    assert curve.evaluate
    before, after = np.hsplit(np.array(curve.evaluate({name: np.r_[starts, ends]})), 2)
    return after - before


def _slopes(curve: Factor, number: Part) -> Floats:
    """Return the slope of each of the curve's parts at each row, (n_parts, n_rows)."""
    values = number.values()

    def across(width: float) -> Floats:
        """A spline has no values beyond the rows' range, so the ends stay within it."""
        width = min(width, np.ptp(values))
        starts = np.maximum(np.minimum(values - width / 2, values.max() - width), values.min())
        ends = np.minimum(starts + width, values.max())
        return _rises(curve, str(number.term.column), starts, ends) / (ends - starts)

    whole = across(number.term.step)
    if number.term.reference:
        return whole
    derivative = across(_NUDGE * number.term.step)
    sizes = np.abs(whole).sum(), np.abs(derivative).sum()
    return derivative if max(sizes) < _MISLEADING * min(sizes) else whole


def _move(regressor: Regressor, moves: Moves) -> Floats | float:
    """Return how much the regressor's column moves, by the product rule."""
    total: Floats | float = 0.0
    for place, part in enumerate(regressor.parts):
        if part in moves:
            others = (*regressor.parts[:place], *regressor.parts[place + 1 :])
            total = total + moves[part] * math.prod(other.values() for other in others)
    return total


def _averages(
    variable: _Variable, estimates: Estimates, weights: Floats
) -> Iterator[AverageEffect]:
    regression = estimates.regression
    coef = regression.fit.coef
    checked = regression.checked
    joint = _joint_test(variable, estimates)
    for term, moves in variable.changes:
        contrast = np.zeros(len(coef))
        by_row = np.zeros(len(weights))
        for regressor in variable.regressors:
            if any(part in moves for part in regressor.parts):
                place = regression.places[regressor]
                move = _move(regressor, moves)
                contrast[place] = np.sum(weights * move) / weights.sum()
                by_row += coef[place] * move
        if not contrast.any() or not np.isfinite(contrast).all():
            continue
        least, most = np.quantile(
            by_row[checked], _MOST_ROWS, weights=weights[checked], method="inverted_cdf"
        )
        varies = not np.allclose(by_row, by_row[0], rtol=_NUDGE, atol=0)
        if not varies:
            least = most
        yield AverageEffect(
            term=estimates.weighted_sum(term, contrast),
            depends_on=_conditions(variable, term) if varies else (),
            least=float(least),
            most=float(most),
            joint_p_value=joint.p_value if joint else None,
        )


def _joint_test(variable: _Variable, estimates: Estimates) -> JointTest | None:
    """Where even the reference level has a term, the terms being zero is another question."""
    references = {factor.parts[0] for factor in variable.factors if factor.has_reference}
    if any(references.intersection(regressor.parts) for regressor in variable.regressors):
        return None
    return estimates.joint_test("", variable.regressors)


def _conditions(variable: _Variable, term: EffectTerm) -> tuple[str, ...]:
    """Return the inputs on which a row's own effect depends."""
    names: list[str] = []
    for regressor in variable.regressors:
        factors = list(regressor.factors)
        own = next(factor for factor in factors if factor in variable.factors)
        if own.kind != "curve" or term.per == DOUBLING:
            factors.remove(own)
        names += [name for factor in factors for name in factor.inputs]
    return tuple(dict.fromkeys(names))
