"""The covariance of coefficients when the noise carries over from one period to the next.

The noise is taken to be an AR(1) series plus independent noise. The cosine transform makes such a
series nearly independent, with a variance for each frequency: its spectrum. The spectrum's two
parameters are weighed on a grid by the likelihood of the residuals, and how far the plausible ones
disagree about a coefficient's variance sets its degrees of freedom (Satterthwaite's method).

Newey-West and equal-weighted cosine estimators assume less, but a year of days that correlate at
0.9 is too short for them: their 5% tests reject 8 to 13% of the time, even after prewhitening.
"""

import numpy as np
from scipy import fft, special

from tenfold.models.glm.covariance import (
    Covariance,
    dispersion,
    group_sums,
    model_covariance,
    robust_covariance,
    sandwich,
)
from tenfold.models.glm.fitting import GlmFit
from tenfold.runtime.arrays import Floats, Ints

# The spectrum changes little within a band, so a long series costs the grid no more than a short.
_BANDS = 200
# The variance of the independent noise, over that of the AR(1) series' innovations.
_NOISE_RATIOS = np.r_[0, np.geomspace(0.03, 1000, 16)]


def by_period(values: Floats, periods: Ints) -> Floats:
    """Sum the rows of each period, scaled so that independent rows keep their variance."""
    return group_sums(values, periods) / np.sqrt(np.bincount(periods))[:, None]


def serial_covariance(fit: GlmFit, periods: Ints) -> Covariance:
    """`periods` numbers each row's time from 0. Several rows may share one."""
    root, df_residual = fit.solve.root, len(periods) - fit.rank
    rows = fit.solve.whitened(fit.data.X) * np.sqrt(fit.solve.weights)[:, None]
    design = fft.dct(by_period(rows, periods), axis=0, norm="ortho")
    residuals = fft.dct(by_period(fit.pearson[:, None], periods)[:, 0], norm="ortho")
    starts = np.unique(np.geomspace(1, len(design), _BANDS).astype(np.intp)) - 1
    # The fit has taken its leverage from each frequency's one degree of freedom.
    freedom = 1 - np.sum(design**2, axis=1)
    spectra, chances = _plausible_spectra(residuals, freedom, starts)

    # What differs among the rows of one period has no frequency, and counts as independent.
    within = root @ (np.eye(fit.rank) - design.T @ design) @ root.T * dispersion(fit, df_residual)
    pulls = design @ root.T
    variances = spectra @ np.add.reduceat(pulls**2, starts) + within.diagonal()
    typical = chances @ np.log(variances)
    doubt = chances @ (np.log(variances) - typical) ** 2
    df = 2 / (doubt + 2 / freedom.sum())

    spectrum = np.repeat(np.exp(chances @ np.log(spectra)), np.diff(starts, append=len(design)))
    matrix = (pulls.T * spectrum) @ pulls + within
    # Unequal variance widens these errors by as much as it would those of independent rows.
    widening = robust_covariance(fit).errors / model_covariance(fit, df_residual).errors
    scales = np.sqrt(np.exp(typical) / matrix.diagonal()) * np.maximum(widening, 1)
    return sandwich(fit, matrix * scales * scales[:, None], df)


def _plausible_spectra(residuals: Floats, freedom: Floats, starts: Ints) -> tuple[Floats, Floats]:
    """Return a grid of spectra, (n_spectra, n_bands), and the probability of each."""
    count = len(residuals)
    middles = starts + (np.diff(starts, append=count) - 1) / 2
    gaps = np.geomspace(1, 1 / count, 60)
    correlations = 1 - gaps[:, None]
    carried = 1 / (gaps[:, None] ** 2 + 4 * correlations * np.sin(np.pi * middles / count / 2) ** 2)
    shapes = (carried[:, None] + _NOISE_RATIOS[:, None]).reshape(-1, len(starts))
    sizes = (1 / shapes) @ np.add.reduceat(residuals**2, starts) / freedom.sum()
    spectra = shapes * sizes[:, None]
    log_likelihoods = -np.log(spectra) @ np.add.reduceat(freedom, starts) / 2
    # The grid is crowded near a correlation of 1. This prior makes all correlations equally likely.
    log_prior = np.repeat(np.log(gaps), len(_NOISE_RATIOS))
    return spectra, special.softmax(log_likelihoods + log_prior)
