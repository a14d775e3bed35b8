"""Which standard errors the data call for."""

from dataclasses import dataclass

import numpy as np

from tenfold.models.glm import checks
from tenfold.models.glm.covariance import (
    Covariance,
    clustered_covariance,
    dispersion,
    model_covariance,
    robust_covariance,
)
from tenfold.models.glm.families import GAUSSIAN, POISSON
from tenfold.models.glm.fitting import GlmFit
from tenfold.runtime.arrays import Floats, Ints
from tenfold.runtime.options import option
from tenfold.runtime.wording import quoted
from tenfold.workflows.regression.estimation import Regression
from tenfold.workflows.regression.sample import RegressionRoles

ERRORS = ("auto", "classical", "robust")
_CLEARLY = 0.01
# Quasi-Poisson errors give way to robust ones that are this many times as wide.
_TOO_NARROW = 1.5


@dataclass(frozen=True)
class Uncertainty:
    """`kind` is for programs and `reason` for people. Each row stands for `counts` equal ones."""

    kind: str
    reason: str
    covariance: Covariance
    dispersion: float | None
    counts: Floats | float


def weights_are_counts(fit: GlmFit) -> bool:
    """Whole weights count rows in a short table, or if some are small. A survey's are neither."""
    weights = fit.data.weights
    is_plausible = len(weights) <= 200 or weights.min() <= 5
    return bool(fit.data.family is not GAUSSIAN and is_plausible and np.all(weights % 1 == 0))


def choose_errors(
    regression: Regression, roles: RegressionRoles, groups: Ints | None, asked: str
) -> Uncertainty:
    fit, checked = regression.fit, regression.checked
    family, weights = fit.data.family, fit.data.weights
    are_counts = asked != "robust" and weights_are_counts(fit)
    counts = weights if are_counts else 1.0
    df = float(weights.sum() if are_counts else len(weights)) - fit.rank
    scale = dispersion(fit, df) if family in (GAUSSIAN, POISSON) else None

    def chosen(kind: str, covariance: Covariance, reason: str) -> Uncertainty:
        return Uncertainty(kind, reason, covariance, scale, counts)

    def robust(why: str) -> Uncertainty:
        return chosen(
            "robust", robust_covariance(fit, counts), f"Standard errors are robust (HC3){why}."
        )

    def varies() -> bool:
        return not is_exact(fit) and checks.unequal_variance_p(fit, checked) < _CLEARLY

    if groups is not None:
        reason = (
            f"Standard errors are cluster-robust, since the rows of each of the "
            f"{groups.max() + 1:,} values of {quoted(roles.group)} may go together."
        )
        return chosen("clustered", clustered_covariance(fit, groups), reason)
    if asked == "robust":
        return robust(", as asked")
    if asked == "auto":
        if family is GAUSSIAN and varies():
            return robust(", since the residuals have clearly unequal variance")
        if family is not GAUSSIAN and not are_counts:
            return robust(f", since {quoted(roles.weights)} holds sampling weights, not counts")
        if family is POISSON and checks.overdispersion_p(fit, df, counts) < _CLEARLY:
            quasi = model_covariance(fit, df)
            why = f", since the counts are overdispersed: {scale:.3g} times Poisson's variance"
            if varies():
                other = robust(f"{why}, and clearly more in some rows than in others")
                widening = (other.covariance.errors / quasi.errors).max()
                if widening > _TOO_NARROW:
                    return other
                why += (
                    f". That factor differs among the rows, and {option('errors', 'robust')} would "
                    f"make an error up to {widening:.2f} times as large"
                )
            return chosen("quasi_poisson", quasi, f"Standard errors are quasi-Poisson{why}.")
    covariance = model_covariance(fit, df if family is GAUSSIAN else np.inf)
    return chosen("classical", covariance, "Standard errors are classical, for independent rows.")


def is_exact(fit: GlmFit) -> bool:
    """Say whether nothing but rounding is left of the target."""
    y = fit.data.y
    return bool(np.abs(y - fit.mean).max() <= 1e-10 * np.ptp(y) + 1e-14 * np.abs(y).max())
