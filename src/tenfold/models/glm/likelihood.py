"""How well a model fits. The likelihood has the constants that statsmodels gives it."""

import numpy as np
from scipy import special

from tenfold.models.glm.families import BINOMIAL, GAUSSIAN
from tenfold.models.glm.fitting import GlmFit, null_deviance
from tenfold.runtime.arrays import Floats


def explained_share(fit: GlmFit) -> float:
    """Return the share of the deviance, which in a linear model is R²."""
    if np.ptp(fit.data.y) == 0:
        return 0.0
    return 1 - fit.data.deviance(fit.linear) / null_deviance(fit.data)


def aic(fit: GlmFit, counts: Floats | float = 1.0, trials: Floats | float = 1.0) -> float:
    """Each row stands for `counts` equal ones. The fit's weights include these and the `trials`."""
    return 2 * fit.rank - 2 * _log_likelihood(fit, counts, trials)


def _log_likelihood(fit: GlmFit, counts: Floats | float, trials: Floats | float) -> float:
    y = fit.data.y
    weights = fit.data.weights
    deviance = fit.data.deviance(fit.linear)
    if fit.data.family is GAUSSIAN:
        repeats = np.broadcast_to(counts, y.shape)
        n_rows = repeats.sum()
        precisions = repeats @ np.log(weights / repeats)
        return float(precisions - n_rows * (np.log(2 * np.pi * deviance / n_rows) + 1)) / 2

    # The deviance is twice the shortfall from a model that gives every row its own outcome.
    if fit.data.family is BINOMIAL:
        orders = -np.log1p(trials) - special.betaln(trials * y + 1, trials * (1 - y) + 1)
        saturated = orders / trials - special.entr(y) - special.entr(1 - y)
    else:
        saturated = special.xlogy(y, y) - y - special.gammaln(y + 1)
    return float(weights @ saturated) - deviance / 2
