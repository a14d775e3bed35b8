"""The series that a report shows: the total, the largest, and those that are forecast worst."""

import numpy as np

from tenfold.results.forecast import Course, Path, SeriesScore
from tenfold.runtime.arrays import Floats
from tenfold.workflows.forecasting.backtest import Backtest, Band
from tenfold.workflows.forecasting.methods import BASELINE
from tenfold.workflows.forecasting.panel import Panel, fill_gaps
from tenfold.workflows.forecasting.verdict import by_series, mean_errors

_N_LARGEST = 6
_N_WORST = 10
# A picture has this many horizons of history, or two seasons or so many steps if those are longer.
_HORIZONS_SHOWN = 3
_FEWEST_SHOWN = 30


def _course(
    name: str, values: Floats, times: Floats, panel: Panel, bands: dict[int, Band]
) -> Course:
    """`bands` has the forecasts of this one series, by origin."""
    first = max(
        0, panel.n_steps - max(_HORIZONS_SHOWN * panel.horizon, 2 * panel.season, _FEWEST_SHOWN)
    )
    origins = [origin for origin in bands if origin >= first]
    paths = []
    for origin, following in zip(origins, [*origins[1:], len(times)], strict=True):
        # A tested forecast is drawn until the next one takes over.
        length = min(panel.horizon, following - origin)
        paths.append(
            Path(times[origin : origin + length], *(own[:length] for own in bands[origin]))
        )
    return Course(name, times[first : panel.n_steps], values[first:], paths[:-1], paths[-1])


def _bands(run: Backtest, n_steps: int) -> dict[int, Band]:
    """Return all series' forecasts from each origin of the test, and from the end."""
    bands = {}
    if run.tested is not None:
        for which, origin in enumerate(run.trials[-1].origins):
            bands[origin] = Band(*(own[which] for own in run.tested))
    return bands | {n_steps: Band(*(own[0] for own in run.final))}


def largest_series(panel: Panel, run: Backtest, names: list[str], times: Floats) -> list[Course]:
    bands = _bands(run, panel.n_steps)
    sizes = np.abs(run.final.middle[0]).sum(axis=1)
    courses = []
    for row in np.argsort(-sizes, kind="stable")[:_N_LARGEST]:
        own = {origin: Band(*(each[row] for each in band)) for origin, band in bands.items()}
        courses.append(_course(names[row], panel.values[row], times, panel, own))
    return courses


def total(panel: Panel, run: Backtest, times: Floats) -> Course:
    """Sum the series. Their errors partly cancel, by as much as they did in the test."""
    correlation = _correlation(run)
    bands = {}
    for origin, band in _bands(run, panel.n_steps).items():
        middle = np.nansum(band.middle, axis=0)
        reaches = np.nan_to_num(band.high - band.middle)
        together = reaches.sum(axis=0) ** 2
        apart = np.sum(reaches**2, axis=0)
        reach = np.sqrt(correlation * together + (1 - correlation) * apart)
        low = np.maximum(middle - reach, np.nansum(band.low, axis=0))
        bands[origin] = Band(middle, low, middle + reach)
    values = np.nansum(fill_gaps(panel.values, panel.season), axis=0)
    values[np.isnan(panel.values).all(axis=0)] = np.nan
    return _course("Total", values, times, panel, bands)


def _correlation(run: Backtest) -> float:
    """Return the mean correlation of two series' errors in the test, or 1 without a test."""
    if run.tested is None:
        return 1.0
    errors = np.nan_to_num(run.tested.middle - run.trials[-1].actual)
    sizes = np.sqrt(np.mean(errors**2, axis=(0, 2)))
    apart = np.sum(sizes**2)
    possible = sizes.sum() ** 2 - apart
    seen = np.mean(errors.sum(axis=1) ** 2) - apart
    return float(np.clip(seen / possible, 0, 1)) if possible > 0 else 1.0


def worst_series(run: Backtest, names: list[str]) -> list[SeriesScore]:
    if run.tested is None or len(names) == 1:
        return []
    _, attempts, actual = run.trials[-1]
    errors = mean_errors(run.tested.middle, actual)
    mase = by_series(errors / attempts.scales[..., 0])
    mae = by_series(errors)
    baseline = by_series(mean_errors(attempts.forecasts[BASELINE], actual))
    rows = [row for row in np.argsort(-mase)[:_N_WORST] if not np.isnan(mase[row])]
    return [SeriesScore(names[row], mase[row], mae[row], baseline[row]) for row in rows]
