"""The outcome of a regression as numbers, its family, and the outcomes that are out of scope."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from tenfold.columns.names import says, words_of
from tenfold.models.glm.families import BINOMIAL, GAUSSIAN, GLM_FAMILIES, POISSON, GlmFamily
from tenfold.results.finding import Finding
from tenfold.runtime.arrays import Floats
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import command, option
from tenfold.runtime.wording import counted, quoted
from tenfold.tables.table import as_numbers
from tenfold.workflows.input_table import InputTable
from tenfold.workflows.regression.factors import are_few_codes
from tenfold.workflows.regression.sample import CompleteRows, RegressionRoles
from tenfold.workflows.selection.objective import choose_positive

FOR_CLASSES = (
    "Ordered and many-class outcomes are out of scope: statsmodels has OrderedModel and MNLogit."
)
FOR_CENSORED = "Censored times are out of scope: lifelines has survival models, such as Cox's."

_TIME_WORDS = r"\w*time|duration|surv\w*|(hour|day|week|month|year)s?"
_ENDING_WORDS = r"cens\w*|event|f?stat(us)?|died|dead|death"
# From this mean up, counts are close enough to normal for a linear model.
_LARGE_COUNT = 30
# Counts that start at 0 have a long tail if the largest is this many times their mean.
_COUNT_TAIL = 3


@dataclass(frozen=True)
class Response:
    """`y` is 1 for the `positive` class, if there is one, or the share of trials that succeeded.

    `name` is the outcome in a sentence.
    """

    name: str
    family: GlmFamily
    y: Floats
    positive: str | None = None


def read_response(
    values: pl.Series,
    rows: CompleteRows,
    roles: RegressionRoles,
    asked: str | None,
    positive: object,
) -> Response:
    if roles.trials:
        return _successes(values, rows.trials, roles.trials)
    n_distinct = values.n_unique()
    family = _choose_family(values, n_distinct, "poisson" if roles.exposure else asked)
    is_labelled = not values.dtype.is_float() or positive is not None
    if n_distinct == 2 and (family is BINOMIAL or is_labelled):
        return _two_classes(family, values, positive)
    if positive is not None:
        raise InputError(f"{option('positive')} needs a target of two classes. Leave it out.")
    y = as_numbers(values)
    if family is POISSON and y.min() < 0:
        raise InputError(
            f"Poisson regression needs counts, and {quoted(values.name)} has negative numbers. "
            f"Use {option('family', 'gaussian')}."
        )
    return Response(values.name, family, y)


def _choose_family(values: pl.Series, n_distinct: int, asked: str | None) -> GlmFamily:
    name = quoted(values.name)
    if n_distinct < 2:
        raise InputError(f"The target {name} is the same in every row in use. Choose another.")
    if n_distinct == 2:
        return GLM_FAMILIES[asked] if asked else BINOMIAL
    if not values.dtype.is_float():
        raise InputError(
            f"The target {name} has {n_distinct:,} different values that are not numbers, and "
            f"effects need a number or two classes. {FOR_CLASSES} Here, make a column that sets "
            f"one class against the rest, or predict them all with {command('fit')}."
        )
    if asked == BINOMIAL.name:
        raise InputError(
            f"{option('family', 'binomial')} needs two classes, and {name} has {n_distinct:,} "
            f"different numbers. If they count successes, add {option('trials')}. {FOR_CLASSES}"
        )
    return GLM_FAMILIES[asked] if asked else GAUSSIAN


def _two_classes(family: GlmFamily, values: pl.Series, asked: object) -> Response:
    classes = values.unique().sort()
    labels = tuple(f"{c:.15g}" if isinstance(c, float) else str(c) for c in classes)
    second = (values == classes[1]).to_numpy()
    place = choose_positive(labels, second.astype(np.intp), asked)
    assert place is not None
    name = f"{values.name} = {labels[place]}"
    return Response(name, family, (second == place).astype(float), labels[place])


def _successes(values: pl.Series, trials: Floats, column: str) -> Response:
    rule = f"With {option('trials')}, the target counts successes out of {quoted(column)}"
    if not values.dtype.is_float():
        raise InputError(f"{rule}, but {quoted(values.name)} is not a number.")
    given = as_numbers(values)
    # A formula may have multiplied a share by the trials.
    successes = given.round()
    is_count = np.isclose(given, successes) & (successes >= 0) & (successes <= trials)
    if n_wrong := int((~is_count).sum()):
        raise InputError(
            f"{rule}, but in {counted(n_wrong, 'row')} {quoted(values.name)} is no whole number "
            "from 0 to that. Give counts, not shares, and all the trials, not only the failures."
        )
    if successes.sum() in (0, trials.sum()):
        raise InputError(f"{rule}, and every trial ended the same way. Choose another target.")
    return Response(values.name, BINOMIAL, successes / trials)


def censoring_findings(source: InputTable, target: str) -> Iterator[Finding]:
    """Refuse a time whose cells say that it is censored, and warn of one that may be."""
    name = quoted(target)
    table = source.table
    is_time = says(words_of(target), _TIME_WORDS)
    if any(found.code == "bounds" and target in found.columns for found in table.findings):
        message = f"Some cells of {name} give only a bound, so it is censored. {FOR_CENSORED}"
        if is_time:
            raise InputError(message)
        yield Finding("censored_target", message, (target,), serious=True)
    if not is_time or table.frame[target].drop_nulls().n_unique() <= 2:
        return
    for use in source.columns:
        if use.distinct == 2 and says(words_of(use.name), _ENDING_WORDS):
            message = (
                f"If {quoted(use.name)} says whether {name} was seen to its end, these estimates "
                f"are biased. {FOR_CENSORED}"
            )
            yield Finding("censored_target", message, (target, use.name), serious=True)
            return


def amount_findings(response: Response) -> Iterator[Finding]:
    """Say if a target that was taken as an amount may be something else."""
    y = response.y
    if response.family is not GAUSSIAN or np.any(y % 1):
        return
    name = quoted(response.name)
    if y.min() == 0 and y.mean() < min(_LARGE_COUNT, y.max() / _COUNT_TAIL):
        message = f"{name} looks like a count. For rate ratios, use {option('family', 'poisson')}."
        yield Finding("count_target", message, (response.name,))
    elif are_few_codes(y):
        message = f"The few whole numbers in {name} were taken as amounts. {FOR_CLASSES}"
        yield Finding("coded_target", message, (response.name,))
