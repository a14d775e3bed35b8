"""Prediction intervals from out-of-fold residuals."""

from dataclasses import asdict

import numpy as np
from scipy import special

from tenfold.inference.intervals import USUAL_LEVEL, Intervals
from tenfold.runtime.arrays import Floats, Ints
from tenfold.workflows.selection.domain import Domain

# The size of errors is measured in bands of predictions, each of at least this many rows.
_ROWS_PER_BAND = 25
_MOST_BANDS = 20
# The size on one side is the mean of this share of the errors that reach furthest that way. The
# bounds lie among those, and a mean of all would say little where most errors are on one side.
_OUTER_SHARE = 0.2
# A row at a limit, such as a claim of 0, counts as this many times as far from its prediction.
# Otherwise a bound could fall just short of the limit, and miss all of the many rows there.
_PAST_THE_LIMIT = 1.2
# Over the rows in a band, these are about the variances by chance of the logarithm of its errors'
# size, and of the share of that on one side.
_VARIANCE_OF_A_SIZE = 1.0
_VARIANCE_OF_A_SHARE = 0.6
# Even where all errors were on one side, the other keeps some room.
_LEAST_SHARE = 0.02
# Errors that grow with the prediction go on growing, up to this many times the last band's.
_BEYOND = 3.0
_TAIL = np.array([0.0005, 0.001, 0.0025, 0.005])
_SHARES = np.r_[_TAIL, np.linspace(0.01, 0.99, 197), 1 - _TAIL[::-1]]


def fit_intervals(
    y: Floats,
    predictions: Floats,
    weights: Floats | None,
    *,
    is_series: bool,
    name: str = "",
    copies: Ints | None = None,
    groups: Ints | None = None,
) -> Intervals:
    """One width for all rows would be too wide for some and too narrow for others.

    Forecasts are too high or too low for long stretches, and the next may err either way. So in a
    series each residual also counts with the other sign.

    `name` is the target's. Rows with one number in `copies` count as one row of evidence, and
    those with one in `groups` as fewer, by as much as they err together.

    References
    ----------
    Lei, G'Sell, Rinaldo, Tibshirani and Wasserman (2018), Distribution-free predictive inference
    for regression, 5.2.
    """
    domain = Domain.of(y, name)
    is_at_limit = (y == domain.ceiling) | (domain.never_negative & (y == 0))
    residuals = (y - predictions) * np.where(is_at_limit, _PAST_THE_LIMIT, 1.0)
    weights = np.ones(len(y)) if weights is None else weights
    totals = weights if copies is None else np.bincount(copies, weights)
    # Kish's effective number of rows, which unequal weights make smaller.
    n_rows = float(totals.sum() ** 2 / np.square(totals).sum())
    if groups is not None:
        errors = weights * residuals
        together = np.square(np.bincount(groups, errors)).sum() / (errors @ errors or 1.0)
        n_rows = max(n_rows / max(together, 1.0), min(len(np.unique(groups)), n_rows))
    n_bands = int(np.clip(n_rows // _ROWS_PER_BAND, 1, _MOST_BANDS))
    if is_series:
        residuals = np.r_[residuals, -residuals]
        predictions = np.tile(predictions, 2)
        weights = np.tile(weights, 2)
    edges = np.quantile(predictions, np.linspace(0, 1, n_bands + 1)[1:-1])
    band = np.searchsorted(edges, predictions)
    bands = [np.flatnonzero(band == number) for number in np.unique(band)]
    centres = np.array([np.average(predictions[rows], weights=weights[rows]) for rows in bands])
    below = np.array([_outer_mean(-residuals[rows], weights[rows]) for rows in bands])
    above = np.array([_outer_mean(residuals[rows], weights[rows]) for rows in bands])
    below, above = _smoothed(below, above, n_rows / len(centres))
    if len(centres) > 2 and centres[0] > 0:
        slope = np.polyfit(np.log(centres / centres[0]), np.log(below + above), 1)[0]
        growth = _BEYOND ** np.clip(slope, 0, 1)
        centres = np.r_[centres, _BEYOND * centres[-1]]
        below = np.r_[below, growth * below[-1]]
        above = np.r_[above, growth * above[-1]]
    sizes = np.where(residuals < 0, *(np.interp(predictions, centres, x) for x in (below, above)))
    order = np.argsort(residuals / sizes)
    # These ranks leave room for the new row itself, as conformal prediction does.
    shares = (np.cumsum(weights[order]) - weights[order] / 2) / weights.sum()
    n_ranks = n_rows * (2 if is_series else 1)
    ranks = (n_ranks * shares + 0.5) / (n_ranks + 1)
    quantiles = np.array(np.interp(_SHARES, ranks, (residuals / sizes)[order]))
    quantiles *= _widening(len(y))
    return Intervals(centres, below, above, _SHARES, quantiles, **asdict(domain), n_rows=n_rows)


def _outer_mean(errors: Floats, weights: Floats) -> float:
    """Return the mean of the highest errors, among which any below 0 counts as 0."""
    order = np.argsort(-errors)
    reached = np.minimum(np.cumsum(weights[order]), _OUTER_SHARE * weights.sum())
    return float(np.diff(reached, prepend=0) @ np.maximum(errors[order], 0) / reached[-1])


def _smoothed(below: Floats, above: Floats, n_rows: float) -> tuple[Floats, Floats]:
    """Steady the sizes on each side, which come from `n_rows` in each band."""
    sizes = below + above
    sizes = np.maximum(sizes, 1e-3 * sizes.mean() + 1e-300)
    shares = _towards_a_line(below / sizes, _VARIANCE_OF_A_SHARE / n_rows)
    shares = np.clip(shares, _LEAST_SHARE, 1 - _LEAST_SHARE)
    sizes = np.exp(_towards_a_line(np.log(sizes), _VARIANCE_OF_A_SIZE / n_rows))
    return shares * sizes, (1 - shares) * sizes


def _towards_a_line(values: Floats, variance: float) -> Floats:
    """Keep only as much of the values' departure from a line as chance does not explain."""
    places = np.arange(len(values))
    degree = 1 if len(values) > 2 else 0
    line = np.polyval(np.polyfit(places, values, degree), places)
    by_chance = variance * (len(values) - degree - 1)
    kept = 1 - by_chance / max(np.sum((values - line) ** 2), by_chance, 1e-300)
    return np.asarray(line + kept * (values - line))


def _widening(n_rows: int) -> float:
    """Return how far the usual level lies beyond the largest residuals, if errors are normal.

    It is 1 from 19 rows on, where those residuals reach that level themselves.
    """
    n_rows = max(n_rows, 2)
    wanted, reached = special.stdtrit(n_rows - 1, [(1 + USUAL_LEVEL) / 2, n_rows / (n_rows + 1)])
    return max(float(wanted / reached), 1.0)
