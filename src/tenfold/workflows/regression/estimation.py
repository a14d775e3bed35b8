"""Fit the terms that can be told apart, and make their table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tenfold.models.glm.covariance import Covariance, group_intercepts
from tenfold.models.glm.fitting import Dependence, GlmData, GlmFit, NoEstimate, fit_glm
from tenfold.models.glm.profile import Profile, affordable_places
from tenfold.models.linear.inference import coefficient_table
from tenfold.results.effects import EffectTerm, JointTest
from tenfold.results.finding import Finding
from tenfold.runtime.arrays import Ints
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.wording import listed
from tenfold.workflows.input_table import InputTable, draw_rows
from tenfold.workflows.regression.sample import CompleteRows, RegressionRoles, Response
from tenfold.workflows.regression.terms import PendingTerm, columns_of, design_matrix

_RATIOS = ("ratio", "ratio_low", "ratio_high")


@dataclass(frozen=True)
class Regression:
    """`terms` are those of the fit's columns. Assumptions are tested on the `checked` rows."""

    fit: GlmFit
    regressors: Sequence[PendingTerm]
    dependence: Dependence
    terms: list[EffectTerm]
    checked: Ints


def regress(
    source: InputTable,
    regressors: Sequence[PendingTerm],
    response: Response,
    roles: RegressionRoles,
    rows: CompleteRows,
) -> Regression:
    source.log.progress.stage(f"Fitting a {response.family.title}")
    X = design_matrix(regressors, len(response.y))
    terms = [regressor.term for regressor in regressors if regressor.values]
    dependence = Dependence.of(X)
    if not len(dependence.kept):
        raise InputError("No input varies in the rows in use. Add a column that does.")
    source.log.add(_dependence_findings(dependence, terms))
    X = X[:, dependence.kept] if dependence.groups else X
    # Only the proportions of sampling weights mean anything, but Firth's penalty sees their size.
    weights = rows.weights / rows.weights.mean() if roles.weights_are == "survey" else rows.weights
    try:
        fit = fit_glm(GlmData(response.family, X, response.y, weights, rows.offset))
    except NoEstimate:
        remedy = f"Try fewer inputs, with {option('only')}."
        raise InputError(f"The fit did not settle. {remedy}") from None
    # What is clear in the data shows in this many rows.
    checked = draw_rows(len(X), max(20_000, 50 * fit.rank), seed=0)
    return Regression(fit, regressors, dependence, [terms[i] for i in dependence.kept], checked)


def _dependence_findings(dependence: Dependence, terms: Sequence[EffectTerm]) -> Iterator[Finding]:
    alone = [terms[group[0]] for group in dependence.groups if len(group) == 1]
    if alone:
        names = listed(term.name for term in alone)
        message = f"No effect can be estimated for {names}: it does not vary in the rows in use."
        yield Finding("constant_term", message, columns_of(alone))
    for group in dependence.groups:
        if len(group) > 1:
            names = listed(columns := columns_of([terms[place] for place in group]), 10)
            message = (
                f"{names} are linearly dependent: some follow exactly from the others, so their "
                "separate effects cannot be told apart and get no numbers. The other terms are "
                f"adjusted for them. Leave one out with {option('drop')}, or merge rare levels."
            )
            yield Finding("dependent_columns", message, columns, serious=True)


def estimate_terms(
    regression: Regression, covariance: Covariance, groups: Ints | None, level: float
) -> tuple[list[EffectTerm], list[JointTest]]:
    """Return every term, the intercept first, and a joint test for each column of levels."""
    fit = regression.fit
    regressors = regression.regressors
    dependence = regression.dependence
    table = coefficient_table(fit.coef, covariance.errors, covariance.df, level)
    untested = [] if groups is None else group_intercepts(fit, groups)
    profile = Profile(fit, covariance)
    profiled = set(affordable_places(fit) if fit.is_firth else ()).difference(untested)
    for place in profiled:
        table.p_values[place] = profile.test(np.array([place]))[1]
        table.intervals[place] = [profile.limit(place, wald) for wald in table.intervals[place]]

    def numbers(place: int) -> dict[str, Any]:
        bounds = {"estimate": fit.coef[place]}
        tests = {}
        if place not in untested:
            bounds["low"], bounds["high"] = table.intervals[place]
            tests = {"std_error": table.standard_errors[place], "p_value": table.p_values[place]}
        if fit.data.family.ratio:
            with np.errstate(over="ignore"):
                bounds |= dict(zip(_RATIOS, np.exp([*bounds.values()]), strict=False))
        return {name: float(value) for name, value in (bounds | tests).items()}

    def joint_test(column: str, places: list[int]) -> JointTest:
        if profiled.intersection(places):
            return JointTest(column, len(places), *profile.test(np.array(places)))
        return JointTest(column, len(places), *covariance.joint_test(fit.coef, np.array(places)))

    terms = [EffectTerm(None), *(regressor.term for regressor in regressors)]
    in_matrix = np.array([0, *(i for i, each in enumerate(regressors, 1) if each.values)])
    for position in in_matrix[~dependence.is_estimable]:
        terms[position] = replace(terms[position], note="not estimable")
    tested: dict[str, list[int]] = {}
    for place, position in enumerate(in_matrix[np.r_[0, 1 + dependence.kept]]):
        if not (term := terms[position]).note:
            terms[position] = replace(term, **numbers(place))
            if term.column is not None and term.level is not None and place not in untested:
                tested.setdefault(term.column, []).append(place)
    return terms, [joint_test(column, places) for column, places in tested.items()]
