"""What a model is judged by: the metric, the positive class and the cost of each mistake.

An *answer* is a row of class probabilities, or a number.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np

from tenfold.inference.predictors import decide
from tenfold.metrics.choice import choose_metric
from tenfold.metrics.metric import Metric
from tenfold.metrics.positive import positive_class
from tenfold.metrics.table import METRICS
from tenfold.results.assessment import Costs
from tenfold.runtime.arrays import Array, Bools, Floats, Ints
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.wording import listed
from tenfold.workflows.data.dataset import Dataset

Cost: TypeAlias = str | Mapping[str, float] | None

# The best of many cuts saves something by luck, so it must save this many standard errors.
_CLEAR_SAVING = 2.5


def choose_positive(labels: tuple[str, ...], y: Ints, asked: object) -> int | None:
    """Return the class asked for; else 1, true or yes; else the rarer one."""
    if len(labels) != 2:
        if asked is not None:
            raise InputError(
                f"{option('positive')} needs a target with exactly two classes. Leave it out."
            )
        return None
    folded = [label.casefold() for label in labels]
    if asked is not None:
        name = str(asked).strip()
        if sorted(folded) == ["false", "true"]:
            name = {"0": "false", "1": "true"}.get(name, name)
        if name not in labels and name.casefold() not in folded:
            raise InputError(
                f"{option('positive', name)} is not a class. Use one of {listed(labels)}."
            )
        return labels.index(name) if name in labels else folded.index(name.casefold())
    return positive_class(labels, [np.count_nonzero(y == label) for label in (0, 1)])


def read_costs(cost: Cost, n_classes: int) -> Costs | None:
    """Take {"miss": 500, "false_alarm": 50}, or the same as "miss=500,false_alarm=50"."""
    if cost is None:
        return None
    example = option("cost", {"miss": 500, "false_alarm": 50})
    if n_classes != 2:
        held = f"has {n_classes:,}" if n_classes else "holds numbers"
        raise InputError(
            f"{option('cost')} needs two classes, and the target {held}. Leave it out."
        )
    try:
        pairs: Any = [own.split("=") for own in cost.split(",")] if isinstance(cost, str) else cost
        if len(dict(pairs)) < len(pairs):
            raise ValueError("a cost is repeated")
        costs = Costs(**{k.strip().replace("-", "_"): float(v) for k, v in dict(pairs).items()})
    except (TypeError, ValueError, AttributeError):
        raise InputError(f"Give the cost of each kind of mistake, as in {example}.") from None
    if not (0 < costs.miss < math.inf and 0 < costs.false_alarm < math.inf):
        raise InputError(f"Both costs must be above 0, as in {example}.")
    return costs


@dataclass(frozen=True)
class Objective:
    metric: Metric
    n_classes: int
    positive: int | None = None
    costs: Costs | None = None

    @classmethod
    def choose(cls, dataset: Dataset, metric: object, positive: object, cost: Cost = None) -> Self:
        target = dataset.target
        is_weighted = dataset.weights is not None
        return cls(
            choose_metric(metric, target.name, target.labels().tolist(), weighted=is_weighted),
            dataset.n_classes,
            choose_positive(target.levels, dataset.y, positive),
            read_costs(cost, dataset.n_classes),
        )

    def scores(
        self, y: Array, answers: Floats, weights: Floats | None, threshold: float | None = None
    ) -> Floats:
        """Score a stack of answers, shape (n_stacked, n_rows, ...). Undefined scores are NaN."""
        is_labels = self.metric.judges == "labels"
        outputs = decide(answers, self.positive, threshold) if is_labels else answers
        return self.metric.score(
            y, outputs, weights, n_classes=self.n_classes or None, positive=self.positive
        )

    def losses(self, y: Array, answers: Floats) -> Floats:
        """Return each row's error, which compares models far more steadily than most metrics."""
        if not self.n_classes:
            return np.abs(answers - y) if self.metric.name == "mae" else (answers - y) ** 2
        squares = np.einsum("...k,...k->...", answers, answers)
        return 1 - 2 * answers[..., np.arange(len(y)), y] + squares

    def before_thresholds(self) -> Self:
        """Return the objective on which settings compete, before any threshold is tuned."""
        stand_in = self.n_classes == 2 and self.metric.stand_in
        return replace(self, metric=METRICS[stand_in]) if stand_in else self

    def best_threshold(self, y: Ints, answers: Floats, weights: Floats | None) -> float | None:
        """Return the cut that costs least or scores best, if the objective needs one."""
        if self.positive is None or not (self.costs or self.metric.stand_in):
            return None
        chances = answers[:, self.positive]
        cuts = _cuts(chances, y)
        if self.costs:
            return _cheapest(self.costs, cuts, chances, y == self.positive, weights)

        def scores_at(cuts: Floats) -> Floats:
            labels = np.stack([decide(answers, self.positive, cut) for cut in cuts])
            scores = self.metric.score(y, labels, weights, n_classes=2, positive=self.positive)
            return np.nan_to_num(scores, nan=-np.inf)

        if self.metric.formula.is_slow:
            cuts = _on_roc_hull(cuts, chances, y == self.positive, weights)
            cuts = _near_the_best(cuts, scores_at)
        scores = scores_at(cuts)
        best = cuts[scores == scores.max()]
        return float(best[len(best) // 2])


def _cuts(chances: Floats, y: Ints) -> Floats:
    """Return cuts midway between rows, at quantiles of each class, however rare."""
    grid = np.linspace(0, 1, 100)
    anchors = [np.quantile(chances[y == c], grid, method="lower") for c in np.unique(y)]
    distinct = np.r_[0.0, np.unique(chances)]
    places = np.searchsorted(distinct, np.unique(np.concatenate(anchors)), side="right") - 1
    return (distinct[places] + distinct[places - 1]) / 2


def _on_roc_hull(cuts: Floats, chances: Floats, is_case: Bools, weights: Floats | None) -> Floats:
    """Return the cuts at the corners of the ROC curve's convex hull.

    Costs, F-scores, Jaccard's index and Matthews' correlation are all best at one of these. The
    corners are where an isotonic fit of the rate of cases steps up.
    """
    from scipy.optimize import isotonic_regression  # Slow to import.

    bins = np.searchsorted(cuts, chances, side="right") - 1
    weights = np.ones(len(bins)) if weights is None else weights
    totals = np.bincount(bins, weights)
    filled = np.flatnonzero(totals)
    rates = np.bincount(bins, weights * is_case)[filled] / totals[filled]
    steps = isotonic_regression(rates, weights=totals[filled]).blocks[:-1]
    return cuts[filled[steps]]


def _near_the_best(cuts: Floats, scores_at: Callable[[Floats], Floats]) -> Floats:
    """Score a coarse grid of the cuts, and return those around its best."""
    stride = math.ceil(math.sqrt(len(cuts) / 2))
    grid = np.arange(stride - 1, len(cuts), stride)
    best = grid[scores_at(cuts[grid]).argmax()]
    return cuts[best - stride + 1 : best + stride]


def _cheapest(
    costs: Costs, cuts: Floats, chances: Floats, is_case: Bools, weights: Floats | None
) -> float:
    """Acting pays from one probability up. Another cut must be seen to save beyond chance."""
    pays = costs.break_even
    usual = costs.of(is_case, chances >= pays)
    best = min(cuts, key=lambda cut: np.average(costs.of(is_case, chances >= cut), weights=weights))
    saving, error = mean_and_error(usual - costs.of(is_case, chances >= best), weights)
    return float(best) if saving > _CLEAR_SAVING * error else pays


def mean_and_error(
    values: Floats, weights: Floats | None, units: Ints | None = None
) -> tuple[float, float]:
    """Return a weighted mean and its standard error, counting the rows of one unit as one."""
    shares = np.full(len(values), 1 / len(values)) if weights is None else weights / weights.sum()
    mean = shares @ values
    parts = shares * (values - mean)
    return float(mean), float(np.linalg.norm(parts if units is None else np.bincount(units, parts)))
