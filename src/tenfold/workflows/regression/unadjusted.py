"""Each term's estimate without the other inputs, on the same rows."""

from dataclasses import replace

from tenfold.results.effects import EffectTerm
from tenfold.runtime.errors import InputError
from tenfold.runtime.threads import thread_map
from tenfold.workflows.regression.estimation import Estimates, regress
from tenfold.workflows.regression.response import Response
from tenfold.workflows.regression.terms import Regressor
from tenfold.workflows.regression.uncertainty import ErrorChooser


def with_unadjusted(
    estimates: Estimates, response: Response, errors: ErrorChooser, level: float
) -> dict[Regressor, EffectTerm]:
    """Return every term but the intercept, each with its `unadjusted` twin.

    A twin's model has the terms that need no other inputs than its own, so a square stays with
    its number, and a product with its factors. It gets the errors that its own residuals call for.
    """
    regressors = estimates.regression.regressors
    adjusted = {regressor: estimates.term(regressor) for regressor in regressors}
    input_sets = list(dict.fromkeys(regressor.inputs for regressor in regressors))

    def fit_alone(inputs: frozenset[str]) -> dict[Regressor, EffectTerm]:
        kept = [regressor for regressor in regressors if regressor.inputs <= inputs]
        wanted = [regressor for regressor in kept if regressor.inputs == inputs]
        if len(kept) == len(regressors):
            return {regressor: adjusted[regressor] for regressor in wanted}
        if not any(regressor.parts for regressor in kept):
            return {}
        try:
            regression = regress(kept, response, errors.roles, errors.rows)
        except InputError:
            # These inputs do not vary, or their fit does not settle, so they have no estimate.
            return {}
        covariance = errors.choose(regression).covariance
        alone = Estimates(regression, covariance, errors.rows.groups, level, 1 / len(input_sets))
        return {regressor: alone.term(regressor) for regressor in wanted}

    twins = {key: twin for own in thread_map(fit_alone, input_sets) for key, twin in own.items()}
    return {own: replace(term, unadjusted=twins.get(own)) for own, term in adjusted.items()}
