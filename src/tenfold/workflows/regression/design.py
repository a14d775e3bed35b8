"""From an open table and what the user asked for, to an outcome and the terms that explain it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from tenfold.models.glm.families import GAUSSIAN
from tenfold.workflows.input_table import InputTable
from tenfold.workflows.regression import terms
from tenfold.workflows.regression.entities import notice_entity
from tenfold.workflows.regression.factors import Factor
from tenfold.workflows.regression.formula import Formula
from tenfold.workflows.regression.response import (
    Response,
    amount_findings,
    censoring_findings,
    read_response,
)
from tenfold.workflows.regression.sample import (
    CompleteRows,
    RegressionRoles,
    complete_rows,
    leave_out_unusable,
)


@dataclass(frozen=True)
class Specification:
    """The model that was asked for: by a `formula`, or as every input and some `interactions`.

    Columns go by the table's own names.
    """

    formula: Formula | None
    interactions: Sequence[tuple[str, str]]
    references: Mapping[str, object]
    family: str | None
    positive: object


@dataclass(frozen=True)
class Design:
    """`inputs` has each input column as a factor, whether or not it is a term as it stands."""

    roles: RegressionRoles
    rows: CompleteRows
    response: Response
    inputs: Mapping[str, Factor]
    regressors: Sequence[terms.Regressor]
    has_formula: bool


def make_design(
    source: InputTable, roles: RegressionRoles, asked: Specification, may_group: bool
) -> Design:
    """If it `may_group`, a column that names repeated entities becomes the group."""
    formula = asked.formula
    insisted = source.roles.insisted & set(source.used)
    insisted.update(asked.references, *asked.interactions)
    source.log.add(censoring_findings(source, roles.target))
    if may_group and not roles.group:
        spared = {*insisted, *roles.outcome, *filter(None, [roles.trials])}
        roles = replace(roles, group=notice_entity(source, roles, spared))
    leave_out_unusable(source, insisted)
    if formula:
        formula.leave_out_others(source)
    terms.check_inputs(source, "reference", asked.references)
    terms.check_inputs(source, "interaction", chain(*asked.interactions))

    rows = complete_rows(source, roles)
    outcome = formula.outcome_values(source, rows) if formula else rows.frame[roles.target]
    response = read_response(outcome, rows, roles, asked.family, asked.positive)
    source.log.add(amount_findings(response))
    if roles.weights and not roles.weights_are:
        meaning = "precision" if response.family is GAUSSIAN else "survey"
        roles = replace(roles, weights_are=meaning)

    inputs = terms.input_factors(source, rows.frame, asked.references, insisted)
    if formula:
        products = formula.products(source, rows, inputs, asked.references)
    else:
        products = [(factor,) for factor in inputs.values()]
        products += [(inputs[first], inputs[second]) for first, second in asked.interactions]
    terms.check_references(products, asked.references)
    regressors = terms.make_terms(products, rows)
    return Design(roles, rows, response, inputs, regressors, formula is not None)
