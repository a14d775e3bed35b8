"""Fit the terms that can be told apart, and give them intervals and tests."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tenfold.models.glm.covariance import Covariance, group_intercepts
from tenfold.models.glm.fitting import Dependence, GlmData, GlmFit, NoEstimate, fit_glm
from tenfold.models.glm.profile import Profile, affordable_places
from tenfold.models.linear.inference import coefficient_table
from tenfold.results.effects import EffectTerm, JointTest
from tenfold.runtime.arrays import Floats, Ints
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.streams import draw_rows
from tenfold.workflows.regression.response import Response
from tenfold.workflows.regression.sample import CompleteRows, RegressionRoles
from tenfold.workflows.regression.terms import Regressor, design_matrix

# What is clear in the data shows in this many rows, or in this many for each term.
_CHECKED_ROWS = 20_000
_CHECKED_A_TERM = 50


@dataclass(frozen=True)
class Regression:
    """`dependence` speaks of the `columns`, and the fit has the `fitted` ones among those."""

    fit: GlmFit
    regressors: Sequence[Regressor]
    dependence: Dependence

    @cached_property
    def columns(self) -> list[Regressor]:
        return [regressor for regressor in self.regressors if regressor.parts]

    @cached_property
    def fitted(self) -> list[Regressor]:
        return [self.columns[position] for position in self.dependence.kept]

    @cached_property
    def places(self) -> dict[Regressor, int]:
        """Where each regressor that can be estimated is among the coefficients."""
        is_estimable = self.dependence.is_estimable[1 + self.dependence.kept]
        return {own: 1 + i for i, own in enumerate(self.fitted) if is_estimable[i]}

    @cached_property
    def checked(self) -> Ints:
        """The rows on which assumptions are tested."""
        count = max(_CHECKED_ROWS, _CHECKED_A_TERM * self.fit.rank)
        return draw_rows(len(self.fit.linear), count)


def regress(
    regressors: Sequence[Regressor], response: Response, roles: RegressionRoles, rows: CompleteRows
) -> Regression:
    X = design_matrix([regressor for regressor in regressors if regressor.parts], len(response.y))
    dependence = Dependence.of(X)
    if not len(dependence.kept):
        raise InputError("No input varies in the rows in use. Add a column that does.")
    if dependence.groups:
        X = X[:, dependence.kept]
    weights = rows.weights * rows.trials
    if roles.weights_are == "survey":
        # Only their proportions mean anything, but Firth's penalty sees their size.
        weights /= rows.weights.mean()
    try:
        fit = fit_glm(GlmData(response.family, X, response.y, weights, rows.offset))
    except NoEstimate:
        remedy = f"Try fewer inputs, with {option('only')}."
        raise InputError(f"The fit did not settle. {remedy}") from None
    return Regression(fit, regressors, dependence)


class Estimates:
    """The numbers of a regression's terms, and of weighted sums of them, at one `level`.

    `share` is this fit's part of the time for profile intervals.
    """

    def __init__(
        self,
        regression: Regression,
        covariance: Covariance,
        groups: Ints | None,
        level: float,
        share: float = 1.0,
    ) -> None:
        fit = regression.fit
        self.regression = regression
        self._covariance = covariance
        self._level = level
        self._units = np.eye(fit.rank)
        self._profile = Profile(fit, covariance)
        self._untested = [] if groups is None else group_intercepts(fit, groups)
        self._profiled = affordable_places(fit, share) if fit.is_firth else []

    def intercept(self) -> EffectTerm:
        if not self.regression.dependence.is_estimable[0]:
            return EffectTerm(None, note="not estimable")
        return self.weighted_sum(EffectTerm(None), self._units[0])

    def term(self, regressor: Regressor) -> EffectTerm:
        if not regressor.parts:
            return regressor.term
        if regressor not in self.regression.places:
            return replace(regressor.term, note="not estimable")
        return self.weighted_sum(regressor.term, self._units[self.regression.places[regressor]])

    def weighted_sum(self, term: EffectTerm, contrast: Floats) -> EffectTerm:
        """Give `term` the numbers of the coefficients' sum with the weights in `contrast`."""
        estimate = float(contrast @ self.regression.fit.coef)
        term = replace(term, estimate=estimate, ratio=self._ratio(estimate))
        if contrast[self._untested].any():
            return term
        own = self._covariance.of(contrast[None])
        table = coefficient_table(np.array([estimate]), own.errors, own.df, self._level)
        low, high = table.intervals[0].tolist()
        p_value = float(table.p_values[0])
        if contrast[self._profiled].any():
            p_value = self._profile.test(contrast[None])[1]
            low = self._profile.limit(contrast, low)
            high = self._profile.limit(contrast, high)
        term = replace(term, std_error=float(own.errors[0]), low=low, high=high, p_value=p_value)
        return replace(term, ratio_low=self._ratio(low), ratio_high=self._ratio(high))

    def joint_test(self, name: str, regressors: Iterable[Regressor]) -> JointTest | None:
        """Test that these terms are all zero, if any can be tested."""
        known = self.regression.places
        places = [known[own] for own in regressors if own in known]
        contrasts = self._units[[place for place in places if place not in self._untested]]
        if not len(contrasts):
            return None
        if contrasts[:, self._profiled].any():
            return JointTest(name, len(contrasts), *self._profile.test(contrasts))
        estimates = contrasts @ self.regression.fit.coef
        return JointTest(
            name, len(contrasts), *self._covariance.of(contrasts).joint_test(estimates)
        )

    def joint_tests(self) -> list[JointTest]:
        """Return one for each category, spline, or product with either."""
        by_column = defaultdict(list)
        for regressor in self.regression.columns:
            if regressor.term.level is not None:
                by_column[str(regressor.term.column)].append(regressor)
        return list(filter(None, map(self.joint_test, by_column, by_column.values())))

    def _ratio(self, estimate: float) -> float | None:
        with np.errstate(over="ignore"):
            return float(np.exp(estimate)) if self.regression.fit.data.family.ratio else None
