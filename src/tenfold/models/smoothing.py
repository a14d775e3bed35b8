"""Exponential smoothing and the Theta method, for many series at once.

Series are the rows of a matrix, with NaN before their first value and in their gaps.

With e the error of the forecast one step ahead, smoothing follows

    forecast = level + damping * trend + index
    level <- level + damping * trend + alpha * e
    trend <- damping * trend + beta * e
    index <- index + gamma * e        (each place in the season has its own)

No optimiser runs. A grid of settings moves through a series side by side, and their forecasts are
averaged by likelihood, which is quicker than searching and steadier than the one best setting.
Errors one step ahead and over whole horizons count equally, since the best setting for the next
hour is seldom the best for the next week.

References
----------
Hyndman and Athanasopoulos (2021), Forecasting: Principles and Practice, chapter 8.
Hyndman and Billah (2003), Unmasking the Theta method.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from tenfold.runtime.arrays import Array, Bools, Floats, readonly
from tenfold.runtime.jit import kernel

_ALPHAS = (0.02, 0.06, 0.12, 0.2, 0.32, 0.5, 0.72, 0.98)
# Beta as a share of alpha, and the damping: no trend, a steady one, and two that change.
_TRENDS = ((0.0, 0.0), (0.0, 1.0), (0.05, 0.97), (0.3, 0.88))
# Gamma as a share of 1 - alpha.
_GAMMAS = (0.0, 0.08, 0.2, 0.45)
# A trend must raise the log-likelihood by this much, as for two more parameters in Akaike's rule.
_TREND_PENALTY = 2.0
# Errors are neither normal nor independent, so the likelihood overstates what they prove. It does
# so more at a long horizon, by this power of it.
_TEMPERING = 0.5
_HORIZON_POWER = 0.2
# In the seasonal indices, each season counts this much of the one after it.
_SEASON_MEMORY = 0.85
# The first level is the mean of this many values.
_FIRST_VALUES = 3
# The spread follows the errors of about this many last steps, or of two seasons.
_RECENT_ERRORS = 24
# The rows of a series' states. The far level and trend run on from the last origin, uncorrected.
_LEVEL, _TREND, _FAR_LEVEL, _FAR_TREND, _SQUARES, _FAR_SQUARES, _RECENT_SQUARES = range(7)


class Smoothed(NamedTuple):
    """Forecasts and their standard errors, as (n_series, horizon), and each series' likelihood."""

    forecasts: Floats
    spreads: Floats
    log_likelihood: Floats


def settings_grid(
    alphas: tuple[float, ...], trends: tuple[tuple[float, float], ...], gammas: tuple[float, ...]
) -> Floats:
    """Return every combination, as rows of alpha, beta, damping and gamma."""
    settings = [
        (alpha, alpha * beta, damping, (1 - alpha) * gamma)
        for alpha, (beta, damping), gamma in product(alphas, trends, gammas)
    ]
    return np.array(settings).T


@kernel(inline=True)
def _run_settings(
    values: Floats, settings: Floats, states: Floats, indices: Floats, memory: float, horizon: int
) -> None:
    """Move every setting through one series. `indices` is (season, n_settings)."""
    for step in range(len(values)):
        value = values[step]
        is_known = not np.isnan(value)
        is_origin = step == 0 or (len(values) - step) % horizon == 0
        place = step % len(indices)
        discount = memory if is_known else 1.0
        for k in range(settings.shape[1]):
            trend = settings[2, k] * states[_TREND, k]
            level = states[_LEVEL, k] + trend
            far_trend = trend if is_origin else settings[2, k] * states[_FAR_TREND, k]
            far_level = level if is_origin else states[_FAR_LEVEL, k] + far_trend
            error = value - level - indices[place, k] if is_known else 0.0
            far_error = value - far_level - indices[place, k] if is_known else 0.0
            states[_LEVEL, k] = level + settings[0, k] * error
            states[_TREND, k] = trend + settings[1, k] * error
            indices[place, k] += settings[3, k] * error
            states[_FAR_LEVEL, k] = far_level
            states[_FAR_TREND, k] = far_trend
            states[_SQUARES, k] += error * error
            states[_FAR_SQUARES, k] += far_error * far_error
            states[_RECENT_SQUARES, k] = discount * states[_RECENT_SQUARES, k] + error * error


@kernel
def _run_series(
    values: Floats,
    settings: Floats,
    starts: Floats,
    memory: float,
    horizon: int,
    states: Floats,
    ahead: Floats,
) -> None:
    """Fill `states` (n_series, 7, n_settings), and `ahead` with the indices of the next steps.

    A row of `starts` has a series' first step, level, trend and then its seasonal indices.
    """
    season = starts.shape[1] - 3
    indices = np.empty((season, settings.shape[1]))
    for series in range(len(values)):
        first = int(starts[series, 0])
        for k in range(settings.shape[1]):
            states[series, _LEVEL, k] = starts[series, 1]
            states[series, _TREND, k] = starts[series, 2]
            for place in range(season):
                indices[place, k] = starts[series, 3 + (first + place) % season]
        _run_settings(values[series, first:], settings, states[series], indices, memory, horizon)
        for step in range(ahead.shape[1]):
            for k in range(settings.shape[1]):
                ahead[series, step, k] = indices[(values.shape[1] - first + step) % season, k]


def known_mean(values: Floats, weights: Array | float = 1.0, axis: int = 1) -> Floats:
    """Return the weighted mean of the values that are not NaN, or 0 where there are none."""
    is_known = ~np.isnan(values)
    total = (np.where(is_known, values, 0) * weights).sum(axis)
    return total / np.maximum((is_known * weights).sum(axis), 1e-300)


def slopes(values: Floats) -> Floats:
    """Return each series' least-squares change in a step."""
    steps = np.arange(values.shape[1]) + 0 * values
    steps -= known_mean(steps)[:, None]
    return known_mean(steps * values) / np.maximum(known_mean(steps**2), 1e-300)


def seasonal_indices(values: Floats, season: int) -> Floats:
    """Return what each place in the season adds to a centred moving mean, as (n_series, season).

    Place 0 is that of the first column. Indices are shrunk by the share of their variance that
    noise would explain, so a series without a season gets next to none.
    """
    n_series, n_steps = values.shape
    if season == 1 or n_steps < season + 2:
        return np.zeros((n_series, season))
    is_known = ~np.isnan(values)
    sums = np.pad(np.where(is_known, values, 0).cumsum(axis=1), ((0, 0), (1, 0)))
    counts = np.pad(is_known.cumsum(axis=1), ((0, 0), (1, 0)))
    counts = counts[:, season:] - counts[:, :-season]
    means = (sums[:, season:] - sums[:, :-season]) / np.where(2 * counts > season, counts, np.nan)
    if season % 2 == 0:
        means = (means[:, 1:] + means[:, :-1]) / 2
    # Near either end, the nearest whole window stands in, moved along the series' slope.
    centres = np.clip(np.arange(n_steps), season // 2, season // 2 + means.shape[1] - 1)
    beyond = slopes(means)[:, None] * (np.arange(n_steps) - centres)
    deviations = values - means[:, centres - season // 2] - beyond
    deviations = np.pad(deviations, ((0, 0), (0, -n_steps % season)), constant_values=np.nan)
    deviations = deviations.reshape(n_series, -1, season)

    ages = np.arange(deviations.shape[1])[::-1, None]
    weights = ~np.isnan(deviations) * _SEASON_MEMORY ** (ages * min(1, season / 12))
    indices = known_mean(deviations, weights)
    # The share of the noise's variance that remains in a weighted mean.
    remaining = (weights**2).sum(axis=1) / np.maximum(weights.sum(axis=1) ** 2, 1e-300)
    remaining = remaining.mean(axis=1)
    residuals = (deviations - indices[:, None]).reshape(n_series, -1)
    noise = known_mean(residuals**2, weights.reshape(n_series, -1))
    noise *= remaining / np.maximum(1 - remaining, 1e-9)
    indices -= indices.mean(axis=1, keepdims=True)
    kept = np.maximum(0, 1 - noise / np.maximum(indices.var(axis=1), 1e-300))
    is_repeated = (~np.isnan(deviations)).sum(axis=(1, 2)) >= 1.25 * season
    return indices * (kept * is_repeated)[:, None]


def _tiled(indices: Floats, start: int, stop: int) -> Floats:
    return indices[:, np.arange(start, stop) % indices.shape[1]]


def _evidence(horizon: int) -> float:
    return horizon**-_HORIZON_POWER


def smooth(values: Floats, indices: Floats, settings: Floats, horizon: int) -> Smoothed:
    """Average the forecasts of some `settings`, which all start from these seasonal `indices`."""
    n_series, n_steps = values.shape
    season = indices.shape[1]
    is_known = ~np.isnan(values)
    n_known = np.maximum(is_known.sum(axis=1), 1)[:, None]
    adjusted = values - _tiled(indices, 0, n_steps)
    slope = slopes(adjusted)
    level = known_mean(adjusted, is_known.cumsum(axis=1) <= _FIRST_VALUES)
    starts = np.column_stack([is_known.argmax(axis=1), level, slope, indices])
    memory = 1 - 1 / max(_RECENT_ERRORS, 2 * season)
    states = np.zeros((n_series, 7, settings.shape[1]))
    ahead = np.empty((n_series, min(horizon, season), settings.shape[1]))
    _run_series(
        readonly(values), readonly(settings), readonly(starts), memory, horizon, states, ahead
    )
    levels, trends, _, _, squares, far_squares, recent_squares = states.transpose(1, 0, 2)

    alpha, beta, damping, gamma = settings
    log_variance = np.log(np.array([squares, far_squares]) / n_known + 1e-300).mean(axis=0)
    scores = -n_known / 2 * log_variance * _evidence(horizon) - _TREND_PENALTY * (damping > 0)
    best = scores.max(axis=1)
    weights = np.exp(_TEMPERING * (scores - best[:, None]))
    weights /= weights.sum(axis=1, keepdims=True)

    steps = np.arange(1, horizon + 1)
    reach = np.cumsum(damping[:, None] ** steps, axis=1)
    forecasts = (weights * levels).sum(axis=1, keepdims=True) + (weights * trends) @ reach
    forecasts += _tiled(np.einsum("sk,shk->sh", weights, ahead), 0, horizon)
    # An error moves each later forecast by this much of itself.
    carried = alpha[:, None] + beta[:, None] * reach + gamma[:, None] * (steps % season == 0)
    growth = 1 + np.cumsum(carried**2, axis=1) - carried**2
    variances = recent_squares * (1 - memory) / (1 - memory**n_known)
    return Smoothed(forecasts, np.sqrt((weights * variances) @ growth), best)


def is_positive(values: Floats) -> Bools:
    return np.any(values > 0, axis=1) & (np.sum(values <= 0, axis=1) == 0)


def exponential_smoothing(values: Floats, season: int, horizon: int) -> Smoothed:
    """Smooth each series, and its logarithm if it is positive, and weigh the two by likelihood.

    >>> line = np.arange(30.0)[None] - 10
    >>> exponential_smoothing(line, 1, 2).forecasts.round(1)
    array([[20., 21.]])
    """
    settings = settings_grid(_ALPHAS, _TRENDS, _GAMMAS if season > 1 else (0.0,))
    plain = smooth(values, seasonal_indices(values, season), settings, horizon)
    rows = np.flatnonzero(is_positive(values))
    if not len(rows):
        return plain
    logs = np.log(values[rows])
    logged = smooth(logs, seasonal_indices(logs, season), settings, horizon)
    # Taking logarithms shrinks each error by its value, which is no merit.
    advantage = logged.log_likelihood - plain.log_likelihood[rows]
    advantage -= np.nansum(logs, axis=1) * _evidence(horizon)
    share = (1 + np.tanh(_TEMPERING * advantage / 2))[:, None] / 2
    # Steady growth on a log scale explodes, so it may only double the largest value so far.
    ceiling = np.nanmax(logs, axis=1, keepdims=True) + np.log(2)
    forecasts = np.exp(np.minimum(logged.forecasts, ceiling))
    plain.forecasts[rows] += share * (forecasts - plain.forecasts[rows])
    return plain


def theta(values: Floats, season: int, horizon: int) -> Floats:
    """Smooth each seasonally adjusted series without a trend, and add half of its slope.

    A positive series' season is a factor, and any other's a sum.
    """
    n_steps = values.shape[1]
    is_factor = is_positive(values)[:, None]
    scaled = np.log(values, out=values.copy(), where=is_factor)
    indices = _tiled(seasonal_indices(scaled, season), 0, n_steps + horizon)
    factors = np.exp(indices * is_factor)
    terms = indices * ~is_factor
    adjusted = (values - terms[:, :n_steps]) / factors[:, :n_steps]
    settings = settings_grid(_ALPHAS, ((0.0, 0.0),), (0.0,))
    no_season = np.zeros((len(values), 1))
    drift = slopes(adjusted)[:, None] / 2
    rest = smooth(adjusted - drift * np.arange(n_steps), no_season, settings, horizon).forecasts
    level = rest + drift * np.arange(n_steps, n_steps + horizon)
    return level * factors[:, n_steps:] + terms[:, n_steps:]
