"""Metrics of how well probabilities order the rows: the areas under two curves.

A draw of the bootstrap moves an area by the mean influence of its positive rows and of its
negative rows, so the rows are sorted only once (for ROC AUC these are the terms of DeLong, DeLong
and Clarke-Pearson 1988). As for labels, imagined units that the model ranks at random leave room
below a perfect score. The baseline gives every row the same probability.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tenfold.metrics import formulas
from tenfold.metrics.formulas import RankedRows
from tenfold.metrics.metric import Conventions, Formula
from tenfold.metrics.resampling import N_DRAWS, Estimate, Sample
from tenfold.runtime.arrays import Array, Bools, Floats, Ints


@dataclass(frozen=True)
class Area(Formula):
    """Chance scores 0.5, or else the share of positives. `when_forced` is for `force_finite`."""

    area: Callable[[RankedRows], Floats]
    slopes: Callable[[RankedRows], tuple[Floats, Floats]]
    chance_is_share: bool = False
    when_forced: float = np.nan
    judges = "probabilities"
    is_by_class = True

    def score(
        self, truth: Array, outputs: Array, weights: Floats | None, rules: Conventions
    ) -> Floats:
        positive = rules.one_class
        if outputs.ndim == 2:
            scores = outputs if positive == 1 else -outputs
            areas = self.area(formulas.rank(truth == positive, scores, weights))
        elif outputs.shape[2] > 2 and (average := rules.averaging(outputs.shape[2])):
            areas = formulas.one_against_rest(self.area, truth, outputs, weights, average)
        else:
            areas = self.area(formulas.rank(truth == positive, outputs[..., positive], weights))
        areas = np.where(np.isnan(outputs.reshape(len(outputs), -1)).any(axis=1), np.nan, areas)
        return np.where(np.isnan(areas), self.when_forced, areas) if rules.force_finite else areas

    def estimate(self, sample: Sample) -> Estimate | None:
        present = np.unique(sample.truth)
        if len(present) < 2:
            return None
        is_averaged = Conventions(positive=sample.positive).averaging(sample.n_classes)
        classes = present if is_averaged else [Conventions(positive=sample.positive).one_class]
        rng = sample.stream("areas")
        areas, sums, guesses = [], [], []
        for label in classes:
            is_positive = sample.truth == label
            ranking, ranks = _rank(is_positive, sample.probabilities[:, label], sample.weights)
            areas.append(self.area(ranking))
            up, down = self.slopes(ranking)
            influence = np.where(is_positive, up[ranks], down[ranks])
            sides = (~is_positive).astype(int)
            sums += [sample.by_block(x, sides, 2) for x in (influence, np.ones(len(ranks)))]
            # An imagined row lands just above or below a real one, so even a tie leaves doubt.
            places = rng.choice(ranks, (2, N_DRAWS)) + 2 * rng.integers(2, size=(2, N_DRAWS)) - 1
            guesses.append([up[places[0]], down[places[1]]])

        # The axes are: draw, class, (influence, weight), (positive rows, negative rows).
        by_block = np.hstack(sums)
        influence, weight = by_block.sum(axis=0).reshape(-1, 2, 2).transpose(1, 0, 2)
        drawn = sample.redrawn(by_block).reshape(N_DRAWS, -1, 2, 2)
        imagined = rng.standard_gamma(min(1.0, 2 / len(present)), (N_DRAWS, len(classes), 2))
        imagined *= sample.imagined_size
        drawn_weight = drawn[:, :, 1] + imagined
        drawn_influence = drawn[:, :, 0] + imagined * np.transpose(guesses, (2, 0, 1))
        growth = drawn_weight / weight
        # The last term is the effect of there being more or fewer positives than were seen.
        shifts = drawn_influence / growth - influence + influence * np.log(growth)

        value = float(np.mean(areas))
        baseline, baseline_draws = 0.5, np.full(N_DRAWS, 0.5)
        if self.chance_is_share:
            baseline = float(np.mean(weight[:, 0] / weight.sum(axis=1)))
            baseline_draws = np.mean(drawn_weight[..., 0] / drawn_weight.sum(axis=2), axis=1)
        draws = value + shifts.sum(axis=2).mean(axis=1)
        return sample.estimate(value, draws, baseline, baseline_draws)


def _rank(is_positive: Bools, scores: Floats, weights: Floats) -> tuple[RankedRows, Ints]:
    """Rank the distinct scores with an empty rank on each side, and give each row's rank."""
    distinct, ranks = np.unique(-scores, return_inverse=True)
    ranks, size = 2 * ranks + 1, 2 * len(distinct) + 1
    hits, alarms = (
        np.bincount(ranks, weights * rows, size).cumsum() for rows in (is_positive, ~is_positive)
    )
    return RankedRows(-np.arange(size, dtype=np.float64), hits, alarms, np.ones(size, bool)), ranks
