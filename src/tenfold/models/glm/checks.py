"""Tests of what a fit assumes. Those that take `rows` look at a sample, to bound their cost.

References
----------
Koenker (1981), A note on studentizing a test for heteroscedasticity.
Wooldridge (1990), A unified approach to robust, regression-based specification tests.
"""

import numpy as np
from scipy import special

from tenfold.models.glm.covariance import EXACTLY_FITTED, group_sums
from tenfold.models.glm.families import GAUSSIAN
from tenfold.models.glm.fitting import GlmFit
from tenfold.runtime.arrays import Floats, Ints

# A row that expects less than this is nearly always 0, and would swamp the variance of the test.
_LEAST_COUNT = 0.05


def overdispersion_p(
    fit: GlmFit, df: float, counts: Floats | float = 1.0, trials: Floats | None = None
) -> float:
    """Test Pearson's statistic against the family's counts, which spread it more when small."""
    if trials is None:
        kurtosis = 1 / np.maximum(fit.mean, _LEAST_COUNT)
    else:
        each = fit.data.family.variance(fit.mean)
        kurtosis = (1 - 6 * each) / np.maximum(trials * each, _LEAST_COUNT)
    variance = np.sum(counts * (2 + kurtosis))
    freedom = 2 * df**2 / variance
    return float(special.chdtrc(freedom, fit.pearson @ fit.pearson * freedom / df))


def unequal_variance_p(fit: GlmFit, rows: Ints, counts: Floats | float = 1.0) -> float:
    """Test whether squared residuals follow a column, the fit, the weights or a row's pull.

    A row's pull on a coefficient is what makes unequal variance bias its standard error. The
    smallest p-value is multiplied by the number of tests.
    """
    rows = rows[(fit.leverage / counts)[rows] < EXACTLY_FITTED]
    X, counts = fit.data.X[rows], np.broadcast_to(counts, fit.linear.shape)[rows]
    squares = fit.pearson[rows] ** 2 / (counts - fit.leverage[rows])
    pulls = (fit.solve.whitened(X) @ fit.solve.root[1:].T) ** 2
    pulls *= (fit.solve.weights[rows] / counts)[:, None]
    suspects = np.column_stack([X, pulls, fit.linear[rows], fit.data.weights[rows] / counts])
    sizes = np.abs(suspects).max(axis=0)
    varies = np.ptp(suspects, axis=0) > 1e-9 * sizes
    if not (varies.any() and np.ptp(squares)):
        return 1.0
    suspects, squares = suspects[:, varies] / sizes[varies], squares / squares.max()
    suspects -= np.average(suspects, axis=0, weights=counts)
    squares -= np.average(squares, weights=counts)
    explained = ((counts * squares) @ suspects) ** 2 / (counts @ suspects**2)
    statistic = counts.sum() * explained.max() / (counts @ squares**2)
    return min(1.0, len(explained) * special.chdtrc(1, statistic))


def curvature_p(fit: GlmFit, columns: list[int], rows: Ints, groups: Ints | None) -> Floats:
    """Test each column's line against one that may bend at its terciles, by a robust score test."""
    X, roots = fit.data.X[rows], np.sqrt(fit.solve.weights[rows])[:, None]
    values = X[:, columns]
    bends = np.hstack([np.maximum(values - knot, 0) for knot in _terciles(values)])
    both = np.column_stack([bends * roots, fit.pearson[rows]])
    basis = fit.solve.whitened(X) * roots
    left = both - basis @ np.linalg.lstsq(basis.T @ basis, basis.T @ both)[0]
    # A bend that the other terms already make is rounding by now.
    left[:, np.abs(left).max(axis=0) < 1e-7 * np.abs(both).max(axis=0)] = 0
    scores = left[:, :-1] * left[:, -1:]
    if groups is not None:
        scores = group_sums(scores, groups[rows])
    p_values = np.ones(len(columns))
    for place in range(len(columns)):
        pair = slice(place, 2 * len(columns), len(columns))
        total = scores[:, pair].sum(axis=0)
        p_values[place] = _score_p(total, scores[:, pair])
        if fit.data.family is not GAUSSIAN:
            # Rows that are foretold almost surely have tiny residuals of one sign. Only the
            # family's own variance shows that these are no evidence.
            p_values[place] = max(p_values[place], _score_p(total, left[:, pair]))
    return p_values


def _score_p(total: Floats, parts: Floats) -> float:
    """Test a score whose covariance is `parts.T @ parts`."""
    sizes = np.maximum(np.abs(parts).max(axis=0), np.finfo(float).tiny)
    solved, _, rank, _ = np.linalg.lstsq((parts / sizes).T @ (parts / sizes), total / sizes)
    return float(special.chdtrc(rank, total / sizes @ solved)) if rank else 1.0


def _terciles(values: Floats) -> Floats:
    """Return them for each column, among the values between its extremes, which may be heaped."""
    inner = (column[(column > column.min()) & (column < column.max())] for column in values.T)
    return np.transpose([np.quantile(c, [1 / 3, 2 / 3]) if len(c) else [0, 0] for c in inner])


def cooks_distances(fit: GlmFit, scale: float, counts: Floats | float = 1.0) -> Floats:
    """Return how far leaving each row out would move the coefficients; 0 if it alone sets one."""
    leverage = np.where(fit.leverage < EXACTLY_FITTED, fit.leverage, 0.0) / counts
    return fit.pearson**2 / counts * leverage / (1 - leverage) ** 2 / (fit.rank * (scale or 1.0))
