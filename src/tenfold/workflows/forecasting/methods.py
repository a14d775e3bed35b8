"""Every method's forecasts from some origins, each made from the steps before it alone."""

from typing import NamedTuple

import numpy as np

from tenfold.columns.calendar import DAY
from tenfold.models.smoothing import exponential_smoothing, is_positive, known_mean, theta
from tenfold.results.progress import Progress
from tenfold.runtime.arrays import Floats
from tenfold.runtime.threads import row_blocks, thread_map
from tenfold.workflows.forecasting.lags import LagModels, Lags
from tenfold.workflows.forecasting.panel import Panel

METHODS = (
    "last value",
    "last season",
    "exponential smoothing",
    "Theta",
    "ridge on lags",
    "boosting on lags",
)
STAND_INS = {"ridge on lags": "exponential smoothing", "boosting on lags": "Theta"}
BASELINE = METHODS.index("last season")
# A series with fewer values shows no trend or season, and repeats its last value.
FEWEST_VALUES = 6
# Smoothing forgets, so it reads only so many last steps, or so many seasons if that is more.
_LONGEST_HISTORY = 1500
_MOST_SEASONS = 8
_CELLS_AT_ONCE = 100_000
_YEAR = 365.25 * DAY
# The shape of a year is this many waves. It takes half a year's overlap to tell it from a trend.
_YEAR_WAVES = 6
_FEWEST_YEARS = 1.5


class Attempts(NamedTuple):
    """What the methods said at some origins. NaN stands for a series that had not begun.

    Attributes
    ----------
    forecasts : (n_methods, n_origins, n_series, horizon)
    spreads : (n_origins, n_series, horizon)
        About how large an error to expect, which grows with the horizon.
    floors, scales : (n_origins, n_series, 1)
        0 for a series that was never negative, or else minus infinity; and the scale of MASE.
    has_lags
        Whether there were values enough for the models on lags. If not, `STAND_INS` answer.
    """

    forecasts: Floats
    spreads: Floats
    floors: Floats
    scales: Floats
    has_lags: bool


def attempt(lags: Lags, origins: list[int], progress: Progress) -> Attempts:
    """The models on lags learn once, from before the first of these origins."""
    panel = lags.panel
    shape = (len(origins), panel.n_series, panel.horizon)
    forecasts = np.empty((len(METHODS), *shape))
    spreads = np.empty(shape)
    floors = np.empty((*shape[:2], 1))
    scales = np.empty((*shape[:2], 1))
    is_short = np.empty(shape[:2], dtype=bool)

    def forecast_block(task: tuple[int, slice]) -> None:
        which, rows = task
        origin = origins[which]
        whole = panel.until(origin)
        past = Panel(whole.values[rows], whole.starts, panel.season, panel.has_year)
        n_values = np.sum(~np.isnan(past.values), axis=1)
        own = forecasts[:, which, rows]
        own[0] = lags.values[rows, origin - 1, None]
        own[1] = _last_season(lags.values[rows, :origin], panel.season, panel.horizon)
        own[2], own[3], spread = _smoothed(past)
        spreads[which, rows] = _widened(spread, past.values, n_values)
        floors[which, rows, 0] = np.where((past.values < 0).any(axis=1), -np.inf, 0)
        scales[which, rows, 0] = past.usual_changes()
        is_short[which, rows] = n_values < FEWEST_VALUES
        progress.advance(past.n_series)

    blocks = row_blocks(panel.n_series, max(1, _CELLS_AT_ONCE // (panel.n_steps + panel.horizon)))
    thread_map(forecast_block, [(which, rows) for which in range(len(origins)) for rows in blocks])
    models = LagModels.fit(lags, origins[0])
    forecasts[4:] = models.predict(lags, origins) if models else forecasts[2:4]
    forecasts[2:, is_short] = forecasts[0, is_short]
    np.maximum(forecasts, floors, out=forecasts)
    return Attempts(forecasts, spreads, floors, scales, models is not None)


def _last_season(filled: Floats, season: int, horizon: int) -> Floats:
    """Repeat the last season, and the last value for any step of it that the series lacks."""
    steps = filled.shape[1] - season + np.arange(horizon) % season
    repeated = filled[:, np.where(steps < 0, -1, steps)]
    return np.where(np.isnan(repeated), filled[:, -1:], repeated)


def _smoothed(past: Panel) -> tuple[Floats, Floats, Floats]:
    """Return the forecasts of exponential smoothing and of Theta, and the spread of the first."""
    n_steps = min(past.n_steps, max(_LONGEST_HISTORY, _MOST_SEASONS * past.season))
    values = past.values[:, -n_steps:]
    factors = np.ones((past.n_series, n_steps + past.horizon))
    terms = np.zeros_like(factors)
    if past.has_year:
        is_factor = is_positive(past.values)[:, None]
        scaled = np.log(past.values, out=past.values.copy(), where=is_factor)
        year = _shape_of_year(scaled, past.starts)[:, past.n_steps - n_steps :]
        factors = np.exp(year * is_factor)
        terms = year * ~is_factor
    values = (values - terms[:, :n_steps]) / factors[:, :n_steps]
    smoothed = exponential_smoothing(values, past.season, past.horizon)
    both = np.array([smoothed.forecasts, theta(values, past.season, past.horizon)])
    both = both * factors[:, n_steps:] + terms[:, n_steps:]
    return both[0], both[1], smoothed.spreads * factors[:, n_steps:].mean(axis=1, keepdims=True)


def _shape_of_year(values: Floats, starts: Floats) -> Floats:
    """Return what the time of year adds at each of the `starts`, by waves beside a trend.

    The shape is scaled by how well the years agree on it, so a series that only wanders gets none.
    """
    years = (starts - starts[0]) / _YEAR
    past = years[: values.shape[1]]
    if past[-1] < _FEWEST_YEARS:
        return np.zeros((len(values), len(starts)))
    angles = 2 * np.pi * np.outer(years, np.arange(1, _YEAR_WAVES + 1))
    design = np.column_stack([np.ones(len(years)), years, np.sin(angles), np.cos(angles)])
    known = design[: len(past)]
    is_known = ~np.isnan(values)
    grams = (known.T * is_known[:, None]) @ known + 1e-6 * np.eye(design.shape[1])
    coef = np.linalg.solve(grams, (np.nan_to_num(values) @ known)[..., None])[..., 0]
    shape = coef[:, 2:] @ design[:, 2:].T
    # Noise in a series of n years is fitted too, and leaves errors that oppose a year later.
    errors = values - coef @ known.T
    year = int(np.searchsorted(past, 1))
    n_years = is_known.sum(axis=1) / year
    opposed = -known_mean(errors[:, year:] * errors[:, :-year])
    kept = np.clip(1 - 2 * opposed / np.maximum(shape.var(axis=1), 1e-300), 0, 1)
    return shape * (kept * (n_years >= _FEWEST_YEARS))[:, None]


def _widened(spreads: Floats, values: Floats, n_values: Floats) -> Floats:
    """Errors in fitting understate those to come, and a handful of values show nearly nothing."""
    counts = np.maximum(n_values, 1)[:, None]
    least = known_mean(np.abs(values))[:, None] / (2 * counts) * (counts < FEWEST_VALUES)
    least = least * np.sqrt(np.arange(1, spreads.shape[1] + 1))
    return np.maximum(spreads, least) * (1 + 4 / counts)
