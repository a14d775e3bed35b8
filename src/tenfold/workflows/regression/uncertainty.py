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
from tenfold.models.glm.serial import serial_covariance
from tenfold.runtime.arrays import Floats, Ints
from tenfold.runtime.options import option
from tenfold.runtime.wording import quoted
from tenfold.workflows.data.groups import group_title
from tenfold.workflows.input_table import InputTable
from tenfold.workflows.regression.estimation import Regression
from tenfold.workflows.regression.sample import CompleteRows, RegressionRoles
from tenfold.workflows.regression.timeline import find_timelines

ERRORS = ("auto", "classical", "robust")
_CLEARLY = 0.01
# Quasi-Poisson errors give way to robust ones that are this many times as wide.
_TOO_NARROW = 1.5
# A series is cut into this many blocks: enough for a test, and long enough to be nearly unrelated.
_STRETCHES = 16


@dataclass(frozen=True)
class Uncertainty:
    """`kind` is for programs and `reason` for people.

    Each row stands for `counts` equal ones. Rows in different `blocks` are nearly independent.
    """

    kind: str
    reason: str
    covariance: Covariance
    dispersion: float | None
    counts: Floats | float
    blocks: Ints | None


def choose_errors(
    source: InputTable,
    regression: Regression,
    roles: RegressionRoles,
    rows: CompleteRows,
    asked: str,
) -> Uncertainty:
    fit = regression.fit
    family = regression.fit.data.family
    are_counts = roles.weights_are == "counts"
    counts = rows.weights if are_counts else 1.0
    df = float(np.broadcast_to(counts, rows.weights.shape).sum()) - fit.rank
    scale = dispersion(fit, df) if family in (GAUSSIAN, POISSON) else None

    def chosen(
        kind: str, covariance: Covariance, reason: str, blocks: Ints | None = None
    ) -> Uncertainty:
        return Uncertainty(kind, reason, covariance, scale, counts, blocks)

    def robust(why: str) -> Uncertainty:
        return chosen(
            "robust", robust_covariance(fit, counts), f"Standard errors are robust (HC3){why}."
        )

    def varies() -> bool:
        p_value = 1 if is_exact(fit) else checks.unequal_variance_p(fit, regression.checked, counts)
        return p_value < _CLEARLY

    if rows.groups is not None:
        reason = (
            f"Standard errors are cluster-robust, since the rows of each of the "
            f"{rows.groups.max() + 1:,} values of {group_title(roles.group)} may go together."
        )
        return chosen("clustered", clustered_covariance(fit, rows.groups, df), reason, rows.groups)
    if asked == "robust":
        return robust(", as asked")
    if asked == "auto":
        # A table of counts lists its cells in an order that says nothing about time.
        if not are_counts and (serial := _serial_errors(source, fit, roles, rows)):
            return chosen("serial", *serial)
        if roles.weights_are == "survey":
            return robust(", as sampling weights need")
        if family is GAUSSIAN and varies():
            return robust(", since the residuals have clearly unequal variance")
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


def _serial_errors(
    source: InputTable, fit: GlmFit, roles: RegressionRoles, rows: CompleteRows
) -> tuple[Covariance, str, Ints] | None:
    """If the residuals carry over in time, return the covariance, its reason and blocks of rows."""
    timelines = [] if is_exact(fit) else find_timelines(source, rows.positions, roles.target, fit)
    if not timelines:
        return None
    # Each order allows for only some of the dependence, so the widest errors are the nearest.
    covariance, timeline = max(
        ((serial_covariance(fit, timeline.periods), timeline) for timeline in timelines),
        key=lambda pair: np.log(pair[0].errors[1:]).sum(),
    )
    order = "the rows" if timeline.column is None else quoted(timeline.column)
    reason = (
        f"Standard errors allow for serial correlation, since in the order of {order} each "
        f"residual resembles the one before (correlation {timeline.correlation:.2f})."
    )
    return covariance, reason, timeline.periods * _STRETCHES // (timeline.periods.max() + 1)


def is_exact(fit: GlmFit) -> bool:
    """Say whether nothing but rounding is left of the target."""
    y = fit.data.y
    return bool(np.abs(y - fit.mean).max() <= 1e-10 * np.ptp(y) + 1e-14 * np.abs(y).max())
