"""Likelihood ratio tests and profile intervals for Firth's estimates.

Under separation the likelihood is far from a parabola, so Wald's test misses plain effects.

References
----------
Heinze and Schemper (2002), A solution to the problem of separation in logistic regression.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise

import numpy as np
from scipy import linalg, optimize

from tenfold.models.glm.covariance import Covariance, joint_p_value
from tenfold.models.glm.families import POISSON
from tenfold.models.glm.fitting import LEAST_VARIANCE, GlmFit
from tenfold.runtime.arrays import Floats

# Each profile refits the model many times. This much work in all takes a few seconds.
_MOST_WORK = 5 * 10**7
# A limit is sought this many of Wald's margins away. Beyond the last, the fitted variances are lost
# in rounding and the profile is flat.
_MARGINS = (0, 1, 2, 4, 8, 16, 32)


def affordable_places(fit: GlmFit, share: float = 1.0) -> list[int]:
    """Return the coefficients to profile: all, or in a large fit the separating ones first.

    A fit that is one of several gets only a `share` of the work.
    """
    places = dict.fromkeys([*(1 + column for column in fit.separating), *range(fit.rank)])
    return list(places)[: int(share * _MOST_WORK / (len(fit.linear) * (fit.rank**2 + 100)))]


@dataclass(frozen=True)
class Profile:
    """The penalised likelihood around a fit, with some contrasts held and the rest refitted.

    A contrast is a row of weights for the coefficients, which may pick out just one.
    Where `covariance` is wider than the likelihood implies, as for clustered rows, the likelihood
    ratio is divided by that factor.
    """

    fit: GlmFit
    covariance: Covariance

    def test(self, contrasts: Floats) -> tuple[float, float]:
        """Return the chi-square for these contrasts all being zero, and its p-value."""
        statistic = self._statistic(contrasts, np.zeros(len(contrasts)))
        return statistic, joint_p_value(statistic, self.covariance.of(contrasts).df)

    def limit(self, contrast: Floats, wald_limit: float) -> float:
        """Return the profile limit on the same side, and at the same level, as Wald's."""
        estimate = contrast @ self.fit.coef
        margin = wald_limit - estimate
        critical = abs(margin) / self.covariance.of(contrast[None]).errors[0]

        @cache
        def excess(margins: float) -> float:
            held = np.array([estimate + margins * margin])
            return float(np.sqrt(self._statistic(contrast[None], held)) - critical)

        for inside, outside in pairwise(_MARGINS):
            if excess(outside) >= 0:
                return float(
                    estimate + margin * optimize.brentq(excess, inside, outside, xtol=1e-5)
                )
        return float(estimate + margin * _MARGINS[-1])

    @cached_property
    def _design(self) -> Floats:
        return self.fit.solve.whitened(self.fit.data.X)

    def _loss(self, move: Floats) -> tuple[float, Floats]:
        """Return half the penalised deviance and its gradient, after a whitened `move`."""
        data, design = self.fit.data, self._design
        linear = self.fit.linear + design @ move
        if data.family is POISSON:
            # A trial step may overshoot so far that the mean would overflow.
            linear = np.minimum(linear, 200)
        mean = data.family.mean(linear)
        weights = data.weights * np.maximum(data.family.variance(mean), LEAST_VARIANCE)
        sizes, axes = np.linalg.eigh((design.T * weights) @ design)
        sizes = np.maximum(sizes, sizes.max() * np.finfo(float).eps)
        leverage = weights * ((design @ axes) ** 2 @ (1 / sizes))
        scores = data.weights * (data.y - mean) + leverage * data.family.skew(mean) / 2
        return (data.deviance(linear) - np.log(sizes).sum()) / 2, -scores @ design

    def _statistic(self, contrasts: Floats, values: Floats) -> float:
        fit = self.fit
        held = contrasts @ fit.solve.root
        free = linalg.null_space(held / np.linalg.norm(held, axis=1, keepdims=True))
        nearest = np.linalg.lstsq(held, values - contrasts @ fit.coef)[0]

        def loss(step: Floats) -> tuple[float, Floats]:
            value, gradient = self._loss(nearest + free @ step)
            return value, gradient @ free

        # The penalty can make several peaks, so the climb starts from the estimate, from a fit
        # without effects, and from one with all the free effects doubled.
        doubling = (fit.linear * fit.solve.weights) @ self._design @ free
        least = min(
            optimize.minimize(loss, share * doubling, jac=True, method="L-BFGS-B").fun
            for share in (0, -1, 1)
        )
        ratio = 2 * max(least - self._loss(np.zeros(fit.rank))[0], 0)
        widening = self.covariance.of(contrasts).errors / np.linalg.norm(held, axis=1)
        return float(ratio / np.mean(widening**2))
