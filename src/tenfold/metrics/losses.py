"""Metrics that give each row a loss: errors of numbers, and log loss."""

from collections.abc import Callable
from dataclasses import astuple, dataclass, replace

import numpy as np

from tenfold.metrics import formulas
from tenfold.metrics.metric import Conventions, Formula, RowMean
from tenfold.metrics.resampling import Estimate, Sample
from tenfold.results.assessment import Score
from tenfold.runtime.arrays import Array, Floats

# With no failure in n units, up to 3 / n of all units may still fail.
_RULE_OF_THREE = 3
# Under a long tail, intervals leave room for one error this many times the largest that was seen.
# It is about the least that covers lognormal and Student's t errors; see benchmarks/intervals.py.
_BEYOND_LARGEST = 2.5
# The room is given in full once the tail's excess over a normal one reaches this times the root of
# the rows. Few rows show little of a long tail, and among many a slight excess is all there is.
_LONG_TAIL = 0.2
# From this many groups on, the bootstrap sees enough of how they differ.
_FEW_GROUPS = 20


class MeanLogLoss(RowMean):
    """The baseline gives each class its share of the rows."""

    judges = "probabilities"

    def mean(self, truth: Array, outputs: Array, weights: Floats | None) -> Floats:
        return formulas.log_loss(truth, outputs, weights)

    def estimate(self, sample: Sample) -> Estimate:
        truth, weights = sample.truth, sample.weights
        of_truth = sample.probabilities[np.arange(len(truth)), truth]
        losses = -np.log(np.maximum(of_truth, np.finfo(np.float64).eps))
        shares = np.bincount(truth, weights)[truth] / weights.sum()
        return _mean_loss(sample, losses, -np.log(shares), worst=np.log(2))


@dataclass(frozen=True)
class MeanError(RowMean):
    """The mean `loss` of the errors, `shown` on some scale. The baseline is `best_constant`."""

    loss: np.ufunc
    best_constant: Callable[[Floats, Floats], Floats]
    shown: np.ufunc = np.positive

    def mean(self, truth: Array, outputs: Array, weights: Floats | None) -> Floats:
        errors = _errors(truth, outputs)
        return formulas.row_mean(self.loss(errors, out=errors), weights, axis=-2)

    def finish(
        self, mean: Floats, truth: Array, weights: Floats | None, rules: Conventions
    ) -> Floats:
        return self.shown(mean).mean(axis=-1)

    def estimate(self, sample: Sample) -> Estimate:
        unit, errors, worst = _scaled_errors(sample)
        rival = (sample.truth - self.best_constant(sample.truth, sample.weights)) / unit
        unseen = _unseen_loss(sample, errors, self.loss)
        found = _mean_loss(sample, self.loss(errors), self.loss(rival), worst, unseen)
        high = max(found.score.high, _loss_of_other_groups(sample, errors, self.loss))
        found = replace(found, score=replace(found.score, high=high))
        in_units = self.shown(astuple(found.score)) * self.shown(self.loss(unit))
        return replace(found, score=Score(*in_units.tolist()))


class RSquared(RowMean):
    def mean(self, truth: Array, outputs: Array, weights: Floats | None) -> Floats:
        truth = _columns(truth)
        return formulas.mse(truth, outputs.reshape(-1, *truth.shape), weights)

    def finish(
        self, mean: Floats, truth: Array, weights: Floats | None, rules: Conventions
    ) -> Floats:
        shares = formulas.explained_share(mean, _columns(truth), weights, rules.force_finite)
        return shares.mean(axis=-1)

    def estimate(self, sample: Sample) -> Estimate | None:
        truth, weights = sample.truth, sample.weights
        if not formulas.variance(truth[:, None], weights)[0] > 0:
            return None
        unit, errors, worst = _scaled_errors(sample)
        deviations = (truth - formulas.row_mean(truth, weights)) / unit
        unexplained = float(formulas.row_mean(errors**2, weights))
        least, most = sample.ratio_interval(errors**2, deviations**2)
        # An unseen large error would add to the variance of the truth as well.
        unseen = _unseen_loss(sample, errors, np.square)
        most = max(most, (most + unseen) / (1 + unseen))
        # So would groups that lie further apart.
        added = max(_loss_of_other_groups(sample, errors, np.square) - unexplained, 0.0)
        most = max(most, (unexplained + added) / (1 + added))
        most = max(most, unexplained + _RULE_OF_THREE * worst / sample.effective_units)
        score = Score(1 - unexplained, float(1 - most), float(1 - max(least, 0.0)), 0.0)
        return Estimate(score, score.low > 0)


class ExplainedVariance(Formula):
    def score(
        self, truth: Array, outputs: Array, weights: Floats | None, rules: Conventions
    ) -> Floats:
        unexplained = formulas.variance(_errors(truth, outputs), weights)
        return RSquared().finish(unexplained, truth, weights, rules)


class MaxError(Formula):
    def score(
        self, truth: Array, outputs: Array, weights: Floats | None, rules: Conventions
    ) -> Floats:
        if truth.size > len(truth):
            raise ValueError("The largest error is defined for one target only.")
        return formulas.max_error(_columns(truth), outputs.reshape(len(outputs), -1, 1))[:, 0]


def _columns(truth: Array) -> Floats:
    return np.asarray(truth, dtype=np.float64).reshape(len(truth), -1)


def _errors(truth: Array, outputs: Array) -> Floats:
    """Return shape (n_candidates, n_rows, n_targets)."""
    truth = _columns(truth)
    return outputs.reshape(len(outputs), *truth.shape) - truth


def _scaled_errors(sample: Sample) -> tuple[float, Floats, float]:
    """Return the truth's spread, the errors in that unit, and the loss of errors not yet met."""
    errors = sample.predicted - sample.truth
    sizes = np.abs(errors)
    deviations = np.abs(sample.truth - formulas.row_mean(sample.truth, sample.weights))
    unit = float(np.sqrt(formulas.row_mean(deviations**2, sample.weights)) or sizes.max() or 1.0)
    # Only an exact fit needs room for unseen errors; any other has residuals to go by.
    is_exact = sizes.max() <= 1e-7 * deviations.max() or not sizes.std()
    return unit, errors / unit, float(is_exact)


def _unseen_loss(sample: Sample, errors: Floats, loss: np.ufunc) -> float:
    """Return how much a rare large error, which the test rows happen to lack, would add to a mean.

    No bootstrap can know of such errors, and under a long tail most test sets lack them. The room
    is given in so far as the errors are more skewed or long-tailed than normal ones.
    """
    weights = sample.weights
    centred = errors - formulas.row_mean(errors, weights)
    spread = np.sqrt(formulas.row_mean(centred**2, weights))
    if not spread > 0:
        return 0.0
    squares = np.square(centred / spread)
    skew, kurtosis = (formulas.row_mean(squares * x, weights) for x in (centred / spread, squares))
    excess = skew**2 + kurtosis - 3
    share = np.clip(excess / (_LONG_TAIL * np.sqrt(sample.effective_units)), 0, 1)
    losses = loss(errors)
    largest = np.bincount(
        sample.units, weights * (losses - formulas.row_mean(losses, weights))
    ).max()
    return float(share * loss(_BEYOND_LARGEST) * largest / weights.sum())


def _loss_of_other_groups(sample: Sample, errors: Floats, loss: np.ufunc) -> float:
    """Return the most that the mean loss could be, if a few groups happen to lie close together.

    A bootstrap of such groups sees only their small offsets. If offsets are normal, their variance
    has a chi-squared interval, and each is stretched to its upper end.
    """
    from scipy.special import chdtri  # Slow to import, and the table of metrics does not need it.

    n_units = sample.effective_units
    if n_units >= _FEW_GROUPS:
        return 0.0
    sums = np.bincount(sample.units, sample.weights * errors)
    offsets = (sums / np.bincount(sample.units, sample.weights))[sample.units]
    stretch = np.sqrt(n_units / chdtri(n_units, 0.975))
    return float(formulas.row_mean(loss(errors + (stretch - 1) * offsets), sample.weights))


def _mean_loss(
    sample: Sample, losses: Floats, rival: Floats, worst: float, unseen: float = 0.0
) -> Estimate:
    """`worst` is the loss that rows of a kind not met in the test set are allowed."""
    value, baseline = (float(formulas.row_mean(x, sample.weights)) for x in (losses, rival))
    ones = np.ones(len(losses))
    low, high = sample.ratio_interval(losses, ones)
    high = max(high + unseen, value + _RULE_OF_THREE * worst / sample.effective_units)
    # With a few units the lower end can pass 0. As a ratio, it is at most the upper's square.
    low = max(low, value * (value / high) ** 2) if high > 0 else low
    least_gain, _ = sample.ratio_interval(rival - losses, ones)
    score = Score(value, float(max(low, 0.0)), float(high), baseline)
    return Estimate(score, bool(least_gain > 0 and sample.n_blocks > 1))
