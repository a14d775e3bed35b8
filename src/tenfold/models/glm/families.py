"""The three families, each with its canonical link. `linear` is the linear predictor."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import entr, expit, logit, xlogy

from tenfold.runtime.arrays import Floats


@dataclass(frozen=True)
class GlmFamily:
    """`variance` and `skew` are functions of the mean; `skew` is the slope of the variance.

    `deviance` takes y and the linear predictor, and gives each row's part. `ratio` names what the
    exponential of a coefficient multiplies.
    """

    name: str
    title: str
    ratio: str | None
    link: Callable[[Floats], Floats]
    mean: Callable[[Floats], Floats]
    variance: Callable[[Floats], Floats]
    skew: Callable[[Floats], Floats]
    deviance: Callable[[Floats, Floats], Floats]


def _binomial_deviance(y: Floats, linear: Floats) -> Floats:
    """`y` is 0 or 1, or the share of a row's trials that succeeded."""
    loss = np.log1p(np.exp(-np.abs(linear))) + np.maximum(linear, 0) - y * linear
    return 2 * (loss - entr(y) - entr(1 - y))


GAUSSIAN = GlmFamily(
    name="gaussian",
    title="linear regression",
    ratio=None,
    link=np.asarray,
    mean=np.asarray,
    variance=np.ones_like,
    skew=np.zeros_like,
    deviance=lambda y, linear: (y - linear) ** 2,
)
BINOMIAL = GlmFamily(
    name="binomial",
    title="logistic regression",
    ratio="odds",
    link=logit,
    mean=expit,
    variance=lambda mean: mean * (1 - mean),
    skew=lambda mean: 1 - 2 * mean,
    deviance=_binomial_deviance,
)
POISSON = GlmFamily(
    name="poisson",
    title="Poisson regression",
    ratio="rate",
    link=np.log,
    mean=np.exp,
    variance=np.asarray,
    skew=np.ones_like,
    deviance=lambda y, linear: 2 * (xlogy(y, y) - y * linear - y + np.exp(linear)),
)
GLM_FAMILIES = {family.name: family for family in (GAUSSIAN, BINOMIAL, POISSON)}
