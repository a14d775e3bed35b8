"""The formula of a linear or polynomial model, multiplied out in the table's own units."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.polynomial import Polynomial

from tenfold.inference.encoder.layout import Layout, Output
from tenfold.inference.encoder.table import Encoder
from tenfold.inference.ensemble import Member, TargetScale
from tenfold.inference.linear import Linear, Projection, Subset
from tenfold.inference.polynomials import Polynomials
from tenfold.inference.predictors import Supervised
from tenfold.inference.reasons.linear import unprojected
from tenfold.results.study import Formula
from tenfold.runtime.arrays import Floats

# The powers of a number that lies this many half-ranges from 0 nearly cancel, so it gets an origin.
_FAR = 3
# A product of variables, each with its power.
Monomial = tuple[tuple[str, int], ...]


@dataclass(frozen=True)
class _Variable:
    """What the reader computes from a row, and the model's input as a straight `line` of that."""

    name: str
    line: Polynomial
    output: Output


def formula_of(predictor: Supervised, layout: Layout) -> Formula | None:
    """Return the formula, if the model has one. Models of words have too many terms to read."""
    members = predictor.ensemble.members
    if not all(map(_is_linear, members)):
        return None
    scales = [member.finish for member in members if isinstance(member.finish, TargetScale)]
    is_log = any(scale.ceiling is not None for scale in scales)
    # The mean of several formulas is a formula only if nothing bends their results.
    if len(members) > 1 and (is_log or not scales):
        return None
    weights: dict[Monomial, Floats] = defaultdict(lambda: np.zeros(1))
    for member in members:
        for monomial, weight in _terms(member, layout):
            weights[monomial] = weights[monomial] + member.weight * weight
    outcomes, sign = _outcomes(predictor, is_log)
    intercepts = sign * weights.pop(())
    kept = sorted((own for own in weights if weights[own].any()), key=_degree)
    return Formula(
        terms=[" * ".join(f"{n}^{k}" if k > 1 else n for n, k in monomial) for monomial in kept],
        outcomes=outcomes,
        weights=[(sign * weights[monomial]).tolist() for monomial in kept],
        note=_note(predictor, layout),
        title=predictor.title,
        intercepts=intercepts.tolist(),
        # High powers cancel each other, and need more digits.
        digits=5 + max(map(_degree, kept), default=1),
    )


def _degree(monomial: Monomial) -> int:
    return sum(power for _, power in monomial)


def _is_linear(member: Member) -> bool:
    first, *rest = member.steps
    if not isinstance(first, Encoder) or first.words or not isinstance(rest[-1], Linear):
        return False
    return len(rest) == 1 or (
        len(rest) == 2 and isinstance(rest[0], Subset | Projection | Polynomials)
    )


def _outcomes(predictor: Supervised, is_log: bool) -> tuple[list[str], int]:
    """Name what the formulas give. The sign turns a score to speak for the positive class."""
    target = predictor.target
    seen = predictor.ensemble.members[0].classes
    if seen is None:
        return [f"log({target.name})" if is_log else target.name], 1
    if len(seen) > 2:
        return [f"score for {target.levels[label]}" for label in seen], 1
    label = seen[1] if predictor.positive is None else predictor.positive
    return [f"score for {target.levels[label]}"], 1 if label == seen[1] else -1


def _terms(member: Member, layout: Layout) -> Iterator[tuple[Monomial, Floats]]:
    """Yield weights for each outcome. A monomial may come several times, to be added up."""
    encoder, *between, linear = member.steps
    assert isinstance(encoder, Encoder)
    assert isinstance(linear, Linear)
    variables = _variables(encoder, layout)
    factors = [[(variable, variable.line)] for variable in variables]
    match between:
        case [Subset() as subset]:
            factors = [factors[position] for position in subset.columns]
        case [Projection() as projection]:
            linear = unprojected(linear, [projection])
        case [Polynomials() as form]:
            rising = [_rising(form, position, own) for position, own in enumerate(variables)]
            factors = [[rising[column][degree] for column, degree in term] for term in form.terms]
            linear = Linear(linear.coefficients / math.sqrt(form.n_rows), linear.intercepts)
    scale = member.finish if isinstance(member.finish, TargetScale) else TargetScale(0.0, 1.0)
    yield (), linear.intercepts * scale.scale + scale.shift
    for term, weight in zip(factors, linear.coefficients.T * scale.scale, strict=True):
        for powers in product(*(range(len(polynomial)) for _, polynomial in term)):
            pairs = list(zip(term, powers, strict=True))
            used = [(variable, power) for (variable, _), power in pairs if power]
            levels = [own.output.source for own, _ in used if own.output.role == "category"]
            # No row has two levels of one category.
            if len(set(levels)) == len(levels):
                size = math.prod(polynomial.coef[power] for (_, polynomial), power in pairs)
                yield tuple((own.name, power) for own, power in used), weight * size


def _variables(encoder: Encoder, layout: Layout) -> list[_Variable]:
    numbers = encoder.numbers
    variables = []
    position = 0
    for output in encoder.outputs(layout):
        name = output.name if output.name.isidentifier() else f"[{output.name}]"
        line = Polynomial([0.0, 1.0])
        if output.role == "number" and numbers.scale != "none":
            centre = numbers.centre[position]
            width = 2 * numbers.unit[position]
            if numbers.scale == "robust":
                name = f"asinh({_less(name, centre)} / {width:.8g})"
            else:
                line = (line - centre) / width
            line = (line - numbers.shift[position]) * numbers.gain[position]
        position += output.role == "number"
        variables.append(_Variable(name, line, output))
    return variables


def _less(name: str, origin: float) -> str:
    return f"({name} {'-' if origin > 0 else '+'} {abs(origin):.10g})" if origin else name


def _rising(
    form: Polynomials, column: int, variable: _Variable
) -> list[tuple[_Variable, Polynomial]]:
    """Return a column's polynomials of each degree, by the recurrence of `Polynomials`."""
    x = (variable.line - form.shift[column]) / (form.scale[column] or np.inf)
    if x.degree() == 1 and abs(x.coef[0]) > _FAR:
        half_range = 1 / abs(x.coef[1])
        origin = round(-x.coef[0] / x.coef[1], -math.floor(math.log10(half_range)))
        x = x(Polynomial([origin, 1.0]))
        variable = _Variable(_less(variable.name, origin), variable.line, variable.output)
    rising = [Polynomial([1.0])]
    earlier = Polynomial([0.0])
    for centre, step in zip(form.centres[:, column], form.steps[:, column], strict=True):
        following = ((x - centre) * rising[-1] - earlier) / (step or np.inf)
        earlier = step * rising[-1]
        rising.append(following)
    return [(variable, polynomial) for polynomial in rising]


def _note(predictor: Supervised, layout: Layout) -> str:
    """Say what a reader needs to compute the terms that this model has."""
    encoder = predictor.ensemble.members[0].steps[0]
    assert isinstance(encoder, Encoder)
    roles = {measure.role for measure in layout.measures}
    remarks = {
        "It holds within the range of the training rows.": True,
        "A higher score makes the class likelier. The model turns scores into probabilities by "
        "a rising curve that it learned on held-out rows.": predictor.n_classes,
        "A condition in brackets counts as 1 if it holds, and otherwise as 0.": (
            encoder.categories.width or encoder.numbers.flagged.any()
        ),
        "A missing number counts as the median.": encoder.numbers.flagged.any(),
        "asinh draws in long tails, as a logarithm does.": encoder.numbers.scale == "robust",
        "An ordered level counts as its position, from 0.": "rank" in roles,
        "A date counts in days since 1970.": "calendar" in roles or "cycle" in roles,
        "A category's mean and count are scores that each level got in training.": encoder.means,
    }
    return " ".join(remark for remark, applies in remarks.items() if applies)
