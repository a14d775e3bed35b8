"""Rolling origins: early ones choose the blend and its intervals, and later ones test both."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import optimize, special

from tenfold.results.progress import Progress
from tenfold.runtime.arrays import Floats
from tenfold.workflows.forecasting.lags import Lags
from tenfold.workflows.forecasting.methods import FEWEST_VALUES, Attempts, attempt
from tenfold.workflows.forecasting.panel import Panel, without_spikes

# The largest shares of the history that test, and that choose. Half is left to learn from.
_TEST_SHARE = 0.2
_CHOICE_SHARE = 0.3
# Each part has origins enough for this many forecasts of a series, within these limits.
_FORECASTS_WANTED = 150
_ORIGINS = (3, 12)
# Without evidence, the methods that learn count equally, and those that only repeat not at all.
_PRIOR_WEIGHTS = np.array([0, 0, 0.25, 0.25, 0.25, 0.25])
# The cost of leaving those weights, as a share of the error, if there were only one forecast.
_SHRINKAGE = 1.0
_MOST_ERRORS = 20_000
# Until the back-tests show more, errors follow Student's law, which is worth this many misses.
_PRIOR_DEGREES = 5
_PRIOR_MISSES = 2


class Band(NamedTuple):
    """Forecasts and the ends of their intervals, each as (n_origins, n_series, horizon)."""

    middle: Floats
    low: Floats
    high: Floats


class Trial(NamedTuple):
    """Attempts from some origins, and what happened: NaN where that is unknown or off limits."""

    origins: list[int]
    attempts: Attempts
    actual: Floats


@dataclass(frozen=True)
class Blend:
    """Each method's weight, and the half width of an interval at each step ahead, in spreads."""

    weights: Floats
    widths: Floats

    @classmethod
    def learn(cls, trials: list[Trial], horizon: int, level: float) -> Self:
        prior_width = special.stdtrit(_PRIOR_DEGREES, (1 + level) / 2)
        if not trials:
            return cls(_PRIOR_WEIGHTS, np.full(horizon, prior_width))
        forecasts = np.concatenate([trial.attempts.forecasts for trial in trials], axis=1)
        actual = np.concatenate([trial.actual for trial in trials])
        scales = np.concatenate([trial.attempts.scales for trial in trials])
        spreads = np.concatenate([trial.attempts.spreads for trial in trials])
        errors = np.subtract(forecasts, actual, out=forecasts)
        weights = _choose_weights(errors, scales)
        sizes = np.abs(np.tensordot(weights, errors, 1)) / np.where(spreads > 0, spreads, np.nan)
        return cls(weights, _choose_widths(sizes, level, prior_width))

    def apply(self, attempts: Attempts, is_whole: bool) -> Band:
        middle = np.tensordot(self.weights, attempts.forecasts, 1)
        reach = np.maximum.accumulate(self.widths * attempts.spreads, axis=-1)
        low = np.maximum(middle - reach, attempts.floors)
        high = middle + reach
        if is_whole:
            # Rounding the middle first keeps 6.9999999 from reaching down to 6.
            low = np.minimum(low.round(), np.floor(middle.round(6)))
            high = np.maximum(high.round(), np.ceil(middle.round(6)))
        return Band(np.clip(middle, low, high), low, high)


def _choose_weights(errors: Floats, scales: Floats) -> Floats:
    """Minimise MASE, plus a penalty on leaving the prior weights that fades with the evidence."""
    is_known = ~np.isnan(errors[0] / scales)
    places = np.flatnonzero(is_known)
    places = places[:: len(places) // _MOST_ERRORS + 1]
    scaled = errors.reshape(len(errors), -1)[:, places] / scales.ravel()[places // errors.shape[-1]]
    prior_loss = np.abs(_PRIOR_WEIGHTS @ scaled).sum() / max(len(places), 1)
    if prior_loss == 0:
        return _PRIOR_WEIGHTS
    scaled /= prior_loss
    # Series share their surprises, so more of them prove less than more origins do.
    n_origins = is_known.any(axis=(1, 2)).sum()
    penalty = _SHRINKAGE / np.sqrt(n_origins * np.sqrt(is_known.any(axis=(0, 2)).sum()))

    def loss(weights: Floats) -> tuple[float, Floats]:
        blended = weights @ scaled
        # The kink at zero is rounded off for the solver.
        sizes = np.sqrt(blended**2 + 1e-4)
        moved = weights - _PRIOR_WEIGHTS
        # On a log scale, a method with a small part of the others' error outweighs any penalty.
        slope = scaled @ (blended / sizes) / sizes.sum() + 2 * penalty * moved
        return np.log(sizes.mean()) + penalty * moved @ moved, slope

    found = optimize.minimize(
        loss,
        _PRIOR_WEIGHTS,
        jac=True,
        method="SLSQP",
        bounds=optimize.Bounds(0, 1),
        constraints=optimize.LinearConstraint(np.ones(len(errors)), 1, 1),
    )
    weights = np.maximum(found.x, 0).round(3)
    return weights / weights.sum()


def _choose_widths(sizes: Floats, level: float, prior_width: float) -> Floats:
    """Return the multiple of the spread that held `level` of the errors, as a power of the lead."""
    horizon = sizes.shape[-1]
    sizes = sizes.reshape(-1, horizon)
    is_known = ~np.isnan(sizes)
    if not is_known.any():
        return np.full(horizon, prior_width)
    n_forecasts = is_known.any(axis=1).sum()
    steps = np.arange(1, horizon + 1)
    seen = is_known.any(axis=0)
    growth = np.ones(horizon)
    if seen.sum() > 1:
        capped = np.minimum(sizes[:, seen], np.nanquantile(sizes, 0.98))
        typical = np.nanmean(capped, axis=0) + 1e-9
        power = np.polyfit(np.log(steps[seen]), np.log(typical), 1)[0]
        growth = steps ** np.clip(power * n_forecasts / (n_forecasts + _ORIGINS[1]), -0.5, 0.5)
    width = np.nanquantile(sizes / growth, level)
    # The errors of one forecast go together, so they count as the root of their number.
    n_misses = (1 - level) * np.sqrt(is_known.sum(axis=1)).sum()
    trust = n_misses / (n_misses + _PRIOR_MISSES)
    return (width * growth) ** trust * prior_width ** (1 - trust)


def plan_origins(panel: Panel) -> list[tuple[list[int], int]]:
    """Return the origins that choose and those that test, each with the step where they must stop.

    A history too short for both gets only the test, or neither.
    """
    count = int(np.clip(_FORECASTS_WANTED // panel.n_series, *_ORIGINS))
    parts: list[tuple[list[int], int]] = []
    end = panel.n_steps
    for share in (_TEST_SHARE, _CHOICE_SHARE):
        start = max(end - count * panel.horizon, end - int(share * panel.n_steps), FEWEST_VALUES)
        if end - start < 2:
            break
        last = max(end - panel.horizon, (start + end) // 2)
        origins = np.unique(np.linspace(start, last, count).round().astype(int))
        parts.insert(0, (origins.tolist(), end))
        end = start
    return parts


def _try_origins(lags: Lags, origins: list[int], values: Floats, progress: Progress) -> Trial:
    attempts = attempt(lags, origins, progress)
    actual = np.full(attempts.spreads.shape, np.nan)
    for which, origin in enumerate(origins):
        happened = values[:, origin : origin + lags.panel.horizon]
        actual[which, :, : happened.shape[1]] = happened
    actual[np.isnan(attempts.forecasts[0])] = np.nan
    return Trial(origins, attempts, actual)


class Backtest(NamedTuple):
    """The trials, with the test last; the band that the test was given; and the final forecast."""

    trials: list[Trial]
    tested: Band | None
    blend: Blend
    final: Band
    has_lags: bool


def backtest(panel: Panel, level: float, is_whole: bool, progress: Progress) -> Backtest:
    """The test's blend is learned from earlier origins alone. The final one learns from all."""
    parts = plan_origins(panel)
    n_origins = sum(len(origins) for origins, _ in parts) + 1
    progress.stage("Back-testing and forecasting", n_origins * panel.n_series)
    lags = Lags(replace(panel, values=without_spikes(panel.values)))
    trials = [
        _try_origins(lags, origins, panel.values[:, :end], progress) for origins, end in parts
    ]
    attempts = attempt(lags, [panel.n_steps], progress)
    del lags
    trials = [trial for trial in trials if not np.isnan(trial.actual).all()]
    tested = None
    if trials:
        tested = Blend.learn(trials[:-1], panel.horizon, level).apply(trials[-1].attempts, is_whole)
    blend = Blend.learn(trials, panel.horizon, level)
    return Backtest(trials, tested, blend, blend.apply(attempts, is_whole), attempts.has_lags)
