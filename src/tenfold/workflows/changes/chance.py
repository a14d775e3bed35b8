"""Tests of whether two samples differ. They hold for few rows, in either sample or in both."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, ndtr, xlogy

from tenfold.runtime.arrays import Array, Bools, Floats

# The chance of any false alarm in one run, over all columns.
FALSE_ALARMS = 0.002
# A change matters from Cohen's "small" h, which for a normal curve is a quarter of a deviation.
_SMALL_EFFECT = 0.2
# Near 0 or 1 a tiny share is already that large an effect, so this many of the rows must move too.
_FEWEST_MOVED = 0.03
# Pearson's test needs five expected rows in a level. Up to five levels are each looked at alone.
_FEWEST_EXPECTED = 5
_FEW_LEVELS = 5
# Many levels together matter from Cohen's "medium" w, which is the root of this.
_MEDIUM_DISTANCE = 0.1


@dataclass(frozen=True)
class Comparison:
    """The shares of some sets of rows in two samples, and each difference as a normal deviate."""

    training: Floats
    new: Floats
    evidence: Floats

    @classmethod
    def of(cls, training: Array, n_training: float, new: Array, n_new: float) -> "Comparison":
        """Take shares, and the numbers of independent rows. This is a G-test after Yates."""
        n_training, n_new = max(n_training, 1e-9), max(n_new, 1e-9)
        pooled = (training * n_training + new * n_new) / (n_training + n_new)
        statistic = np.zeros(len(pooled))
        for shares, n in ((training, n_training), (new, n_new)):
            apart = shares - pooled
            nearer = pooled + np.sign(apart) * np.maximum(np.abs(apart) - 0.5 / n, 0)
            for own, expected in ((nearer, pooled), (1 - nearer, 1 - pooled)):
                statistic += 2 * n * xlogy(own.clip(0), own.clip(0) / np.maximum(expected, 1e-300))
        return cls(training, new, np.sqrt(np.maximum(statistic, 0)))

    @property
    def sizes(self) -> Floats:
        return np.abs(self.new - self.training)

    @property
    def matters(self) -> Bools:
        angles = 2 * np.arcsin(np.sqrt(np.clip([self.training, self.new], 0, 1)))
        return (np.abs(angles[1] - angles[0]) >= _SMALL_EFFECT) & (self.sizes >= _FEWEST_MOVED)

    def drifted(self, alpha: float) -> Bools:
        return self.matters & is_rare(self.evidence, alpha)


def is_rare(z: Floats | float, alpha: float) -> Bools:
    return 2 * ndtr(-np.abs(z)) < alpha


def chance_of_outliers(
    counts: Floats, distances: Floats, n_training: float, n_new: float
) -> Floats:
    """Return the chance of so many new values at each distance or more, if nothing has changed.

    The farthest training value is at distance 1. The k farthest values of both samples are all new
    with a chance of at most (n_new / (n_new + n_training))^k. Beyond that value the tail is taken
    to be as heavy as Cauchy's, where a value d times as far is only d times as rare.
    """
    return (n_new / (n_new + n_training * distances)) ** counts


def rank_shift(training: Floats, n_training: float, new: Floats, n_new: float) -> float:
    """Return Wilcoxon's z from shares of ordered bins. Ties get no credit, which keeps it safe."""
    higher = new @ (training.cumsum() - training / 2)
    return float(higher - 0.5) / math.sqrt((1 / n_training + 1 / n_new) / 12)


def spread_thinly(
    training: Floats, n_training: float, new: Floats, n_new: float, alpha: float
) -> bool:
    """Say whether many levels together have changed, by Pearson's test on those common enough."""
    pooled = (training * n_training + new * n_new) / (n_training + n_new)
    common = pooled * min(n_training, n_new) >= _FEWEST_EXPECTED
    distance = ((new - training)[common] ** 2 / pooled[common]).sum()
    noise = 1 / n_training + 1 / n_new
    matters = distance - common.sum() * noise > _MEDIUM_DISTANCE
    is_clear = chdtrc(common.sum(), distance / noise) < alpha
    return bool(common.sum() > _FEW_LEVELS and matters and is_clear)
