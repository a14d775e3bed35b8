"""Which standard errors the data call for."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tenfold.models.glm import checks
from tenfold.models.glm.covariance import (
    Covariance,
    clustered_covariance,
    dispersion,
    model_covariance,
    robust_covariance,
)
from tenfold.models.glm.families import BINOMIAL, GAUSSIAN, POISSON
from tenfold.models.glm.fitting import GlmFit
from tenfold.models.glm.serial import serial_covariance
from tenfold.runtime.arrays import Floats, Ints
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.wording import quoted
from tenfold.workflows.data.groups import group_title
from tenfold.workflows.input_table import InputTable
from tenfold.workflows.regression.estimation import Regression
from tenfold.workflows.regression.sample import CompleteRows, RegressionRoles
from tenfold.workflows.regression.timeline import Clock, find_clocks, find_timelines

ERRORS = ("auto", "classical", "robust")
# Rows that follow the family are given other errors this rarely.
_CLEARLY = 0.01
# Errors that are widened by one factor give way to robust ones that are this many times as wide.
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


class _Choice(NamedTuple):
    kind: str
    reason: str
    covariance: Covariance
    blocks: Ints | None = None


@dataclass(frozen=True)
class ErrorChooser:
    """Chooses the errors of any regression on these rows. `asked` is one of `ERRORS`."""

    source: InputTable
    roles: RegressionRoles
    rows: CompleteRows
    asked: str

    def choose(self, regression: Regression) -> Uncertainty:
        fit = regression.fit
        df = self._df(fit)
        kind, reason, covariance, blocks = self._choose(regression)
        has_dispersion = fit.data.family is not BINOMIAL or self.rows.are_batches
        scale = dispersion(fit, df) if has_dispersion and df else None
        return Uncertainty(kind, reason, covariance, scale, self._counts, blocks)

    @property
    def _counts(self) -> Floats | float:
        return self.rows.weights if self.roles.weights_are == "counts" else 1.0

    @cached_property
    def _clocks(self) -> list[Clock]:
        return find_clocks(self.source, self.rows.positions, self.roles.target)

    def _df(self, fit: GlmFit) -> float:
        return float(np.broadcast_to(self._counts, fit.linear.shape).sum()) - fit.rank

    def _choose(self, regression: Regression) -> _Choice:
        fit = regression.fit
        if self.rows.groups is not None:
            return self._clustered(fit, self.rows.groups)
        if self.asked == "robust":
            return self._robust(fit, ", as asked")
        if self.asked == "auto" and (found := self._serial(fit) or self._uneven(regression)):
            return found
        df = self._df(fit) if fit.data.family is GAUSSIAN else np.inf
        reason = "Standard errors are classical, for independent rows."
        return _Choice("classical", reason, model_covariance(fit, df))

    def _check_residuals(self, fit: GlmFit) -> None:
        if not self._df(fit):
            raise InputError(
                "There are as many terms as rows, which leaves no residuals for robust errors. "
                "Use fewer terms."
            )

    def _clustered(self, fit: GlmFit, groups: Ints) -> _Choice:
        self._check_residuals(fit)
        reason = (
            f"Standard errors are cluster-robust, since the rows of each of the "
            f"{groups.max() + 1:,} values of {group_title(self.roles.group)} may go together."
        )
        covariance = clustered_covariance(fit, groups, self._df(fit))
        return _Choice("clustered", reason, covariance, groups)

    def _robust(self, fit: GlmFit, why: str) -> _Choice:
        self._check_residuals(fit)
        reason = f"Standard errors are robust (HC3){why}."
        return _Choice("robust", reason, robust_covariance(fit, self._counts))

    def _serial(self, fit: GlmFit) -> _Choice | None:
        # A table of counts lists its cells in an order that says nothing about time.
        if self.roles.weights_are == "counts" or is_exact(fit):
            return None
        positions = self.rows.positions
        timelines = find_timelines(self.source, positions, self.roles.target, self._clocks, fit)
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
        blocks = timeline.periods * _STRETCHES // (timeline.periods.max() + 1)
        return _Choice("serial", reason, covariance, blocks)

    def _uneven(self, regression: Regression) -> _Choice | None:
        """Return the errors for rows whose variance is not the family's, if it is not."""
        fit = regression.fit
        if self.roles.weights_are == "survey":
            return self._robust(fit, ", as sampling weights need")
        if fit.data.family is GAUSSIAN and self._variance_differs(regression):
            return self._robust(fit, ", since the residuals have clearly unequal variance")
        trials = self.rows.trials if self.rows.are_batches else None
        df = self._df(fit)
        if not df or (fit.data.family is not POISSON and trials is None):
            return None
        if checks.overdispersion_p(fit, df, self._counts, trials) < _CLEARLY:
            return self._overdispersed(regression)
        return None

    def _overdispersed(self, regression: Regression) -> _Choice:
        fit = regression.fit
        df = self._df(fit)
        law = "Poisson" if fit.data.family is POISSON else "binomial"
        quasi = model_covariance(fit, df)
        factor = dispersion(fit, df)
        why = f", since the counts are overdispersed: {factor:.3g} times the {law} variance"
        if self._variance_differs(regression):
            robust = self._robust(fit, f"{why}, and clearly more in some rows than in others")
            widening = (robust.covariance.errors / quasi.errors).max()
            if widening > _TOO_NARROW:
                return robust
            why += (
                f". That factor differs among the rows, and {option('errors', 'robust')} would "
                f"make an error up to {widening:.2f} times as large"
            )
        return _Choice(f"quasi_{law.lower()}", f"Standard errors are quasi-{law}{why}.", quasi)

    def _variance_differs(self, regression: Regression) -> bool:
        if is_exact(regression.fit):
            return False
        return (
            checks.unequal_variance_p(regression.fit, regression.checked, self._counts) < _CLEARLY
        )


def is_exact(fit: GlmFit) -> bool:
    """Say whether nothing but rounding is left of the target."""
    y = fit.data.y
    return bool(np.abs(y - fit.mean).max() <= 1e-10 * np.ptp(y) + 1e-14 * np.abs(y).max())
