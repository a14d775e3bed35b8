"""The difference between two models' scores on the same rows, with its interval.

The interval is the jackknife's: each block of units is left out in turn, and both models are scored
on the rest. That needs nothing of a metric but its score.

References
----------
Kott (2001), The delete-a-group jackknife.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import stdtrit

from tenfold.metrics.metric import Conventions, Formula, Metric
from tenfold.results.assessment import FEWEST_UNITS, Costs
from tenfold.results.comparison import Difference, Side
from tenfold.runtime.arrays import Array, Floats, Ints
from tenfold.runtime.streams import stream
from tenfold.runtime.threads import thread_map

# Each block costs a scoring of nearly all the rows, so a large table gets fewer.
_MOST_BLOCKS = 200
_FEWEST_BLOCKS = 20
_CELLS_SCORED = 20_000_000
# Neighbours in time err alike, so their blocks are a few long stretches.
_STRETCHES = 10
# Scores that agree to this share differ by rounding alone.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Paired:
    """The truth, and two models' outputs for it, stacked along the first axis.

    Classes are positions among the same labels, and `answers` then has their probabilities. Rows
    with one number in `units` belong together. Rows with `times` resemble their neighbours.
    """

    truth: Array
    answers: Floats
    predictions: Array
    weights: Floats
    units: Ints
    positive: int | None = None
    times: Floats | None = None
    seed: int = 0

    @property
    def n_classes(self) -> int:
        return self.answers.shape[2] if self.answers.ndim == 3 else 0

    def take(self, rows: Array) -> Self:
        return replace(
            self,
            truth=self.truth[rows],
            answers=self.answers[:, rows],
            predictions=self.predictions[:, rows],
            weights=self.weights[rows],
            units=self.units[rows],
            times=None if self.times is None else self.times[rows],
        )

    def scores(self, metric: Metric, rows: Array | slice = slice(None)) -> Floats:
        outputs = self.predictions if metric.judges == "labels" else self.answers
        return metric.score(
            self.truth[rows],
            outputs[:, rows],
            self.weights[rows],
            n_classes=self.n_classes or None,
            positive=self.positive,
        )


@dataclass(frozen=True)
class _MeanCost(Formula):
    costs: Costs
    judges = "labels"

    def score(
        self, truth: Array, outputs: Array, weights: Floats | None, rules: Conventions
    ) -> Floats:
        each = self.costs.of(truth == rules.positive, outputs == rules.positive)
        return np.average(each, axis=1, weights=weights)


def cost_metric(costs: Costs) -> Metric:
    return Metric("cost", "cost a row", _MeanCost(costs), sign=-1, needs_variety=False)


def difference(pair: Paired, metric: Metric, n_tests: int = 1) -> Difference | None:
    """Return None if the metric is undefined on these rows.

    The interval is always of 95%. To be called better in one of `n_tests`, a model must be further
    ahead, so that the chance of any false call stays at 5%.
    """
    if not metric.is_defined_on(pair.truth):
        return None
    first, second = pair.scores(metric).tolist()
    value = second - first
    if not np.isfinite(value):
        return None
    error, degrees = _standard_error(pair, metric)
    reach = error * float(stdtrit(degrees, 0.975))
    needed = max(error * stdtrit(degrees, 1 - 0.025 / n_tests), _ROUNDING * abs(first))
    better: Side | None = None
    if abs(value) > needed:
        better = "second" if metric.sign * value > 0 else "first"
    return Difference(metric.title, first, second, value - reach, value + reach, better)


def _standard_error(pair: Paired, metric: Metric) -> tuple[float, float]:
    """Return the standard error of the difference, and its degrees of freedom."""
    blocks = _blocks(pair)
    n_blocks = int(blocks.max()) + 1
    if n_blocks < FEWEST_UNITS:
        return np.inf, 1.0
    scores = thread_map(
        lambda block: pair.scores(metric, blocks != block), range(n_blocks), n_cells=len(blocks)
    )
    left_out = np.diff(scores)[:, 0]
    if not np.isfinite(left_out).all():
        return np.inf, 1.0
    squares = (left_out - left_out.mean()) ** 2
    variance = squares.sum() * (n_blocks - 1) / n_blocks
    # Where a few blocks make up the variance, as wild errors or rare cases do, it is less certain.
    # Satterthwaite's rule turns that into fewer degrees of freedom.
    degrees = n_blocks - 1.0
    if variance > 0:
        unevenness = np.sum((squares / squares.sum()) ** 2) - 1 / n_blocks
        degrees = 2 / max(unevenness, 2 / degrees)
    if metric.judges == "labels":
        # Models that agree on nearly all of these rows may still differ on others. So one more row
        # is imagined on which each alone is wrong, as by Bonett and Price (2012).
        variance += 2 * _effect_of_one_mistake(pair, metric) ** 2
    return float(np.sqrt(variance)), float(degrees)


def _blocks(pair: Paired) -> Ints:
    units = np.unique(pair.units, return_inverse=True)[1]
    n_units = int(units.max()) + 1
    if pair.times is not None:
        order = np.unique(pair.times, return_inverse=True)[1]
        n_times = int(order.max()) + 1
        if n_times >= _STRETCHES:
            return order * _STRETCHES // n_times
    n_blocks = np.clip(_CELLS_SCORED // pair.answers.size, _FEWEST_BLOCKS, _MOST_BLOCKS)
    return (stream("blocks", pair.seed).permutation(n_units) % n_blocks)[units]


def _effect_of_one_mistake(pair: Paired, metric: Metric) -> float:
    """Return how far a perfect score moves if one row of the rarest class is missed."""
    row = np.bincount(pair.truth)[pair.truth].argmin()
    predictions = np.stack([pair.truth, pair.truth])
    predictions[1, row] = (pair.truth[row] + 1) % pair.n_classes
    scores = replace(pair, predictions=predictions, weights=np.ones(len(pair.truth))).scores(metric)
    return float(np.nan_to_num(scores[1] - scores[0]))
