"""Metrics of predicted labels, which follow from the counts of a confusion matrix.

The counts are redrawn with two imagined units, spread over the classes, on which the model only
guesses. For a plain proportion that gives the interval of a uniform prior, and it leaves room for
errors that a perfect score has not met yet. The baseline always gives the same class.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from tenfold.metrics import formulas
from tenfold.metrics.formulas import ClassCounts, ratio
from tenfold.metrics.metric import Conventions, Formula, RowMean
from tenfold.metrics.resampling import N_DRAWS, Estimate, Sample
from tenfold.runtime.arrays import Array, Floats


class Counted(Formula):
    judges = "labels"
    floor = 0.0

    def of_counts(self, counts: ClassCounts, rules: Conventions) -> Floats:
        raise NotImplementedError

    def in_test(self, counts: ClassCounts, rules: Conventions) -> Floats:
        return self.of_counts(counts, rules)

    def score(
        self, truth: Array, outputs: Array, weights: Floats | None, rules: Conventions
    ) -> Floats:
        n_classes = rules.n_classes or max(2, int(truth.max()) + 1, int(outputs.max()) + 1)
        return self.of_counts(formulas.tally(truth, outputs, n_classes, weights), rules)

    def estimate(self, sample: Sample) -> Estimate | None:
        counts, draws = sample.shared(_tallies)
        rules = Conventions(positive=sample.positive)
        value = float(self.in_test(counts, rules))
        if np.isnan(value):
            return None

        def always(label: int, tally: ClassCounts) -> Floats:
            chosen = np.arange(sample.n_classes) == label
            constant = replace(tally, hits=tally.actual * chosen, predicted=tally.total * chosen)
            return np.nan_to_num(self.in_test(constant, rules))

        labels = [0, 1] if sample.n_classes == 2 else [int(counts.actual.argmax())]
        best = max(labels, key=lambda label: float(always(label, counts)))
        baseline = float(always(best, counts)), always(best, draws)
        return sample.estimate(value, self.in_test(draws, rules), *baseline, (self.floor, 1.0))


class Accuracy(RowMean, Counted):
    def mean(self, truth: Array, outputs: Array, weights: Floats | None) -> Floats:
        return formulas.accuracy(truth, outputs, weights)

    def of_counts(self, counts: ClassCounts, rules: Conventions) -> Floats:
        return ratio(counts.hits.sum(axis=-1), counts.total[..., 0])


@dataclass(frozen=True)
class Agreement(Counted):
    """One number for the whole matrix."""

    formula: Callable[[ClassCounts], Floats]
    floor: float = 0.0

    def of_counts(self, counts: ClassCounts, rules: Conventions) -> Floats:
        return self.formula(counts)


@dataclass(frozen=True)
class ClassRate(Counted):
    """`without_cases` is what a test reports when the denominator is zero; NaN reports nothing."""

    rate: formulas.Rate
    without_cases: float = np.nan
    is_by_class = True

    def of_counts(self, counts: ClassCounts, rules: Conventions) -> Floats:
        parts = self.rate(counts)
        if average := rules.averaging(counts.hits.shape[-1]):
            return formulas.average_rate(parts, counts.actual, counts.seen, average, 0.0)
        return ratio(*parts, 0.0 if rules.force_finite else np.nan)[..., rules.one_class]

    def in_test(self, counts: ClassCounts, rules: Conventions) -> Floats:
        return np.nan_to_num(self.of_counts(counts, rules), nan=self.without_cases)


def _tallies(sample: Sample) -> tuple[ClassCounts, ClassCounts]:
    """Return the counts of the test rows, and their draws."""
    truth, predicted, n_classes = sample.truth, sample.predicted, sample.n_classes
    counts = formulas.tally(truth, predicted, n_classes, sample.weights)
    present = counts.actual > 0
    share = 1 / max(int(present.sum()), 2)
    imagined = sample.stream("labels").standard_gamma(share, (2, N_DRAWS, n_classes))
    right, wrong = sample.imagined_size * imagined * present
    # A guess is wrong in favour of the next class that occurs.
    rivals = np.flatnonzero(counts.seen if counts.seen.sum() > 1 else np.ones(n_classes))
    mistaken = np.zeros_like(wrong)
    mistaken[:, np.roll(rivals, 1)] = wrong[:, rivals]
    is_right = truth == predicted
    hits, missed, alarms = (
        sample.redrawn(sample.by_block(rows, cells, n_classes))
        for rows, cells in ((is_right, truth), (~is_right, truth), (~is_right, predicted))
    )
    hits += right
    seen = np.broadcast_to(counts.seen, hits.shape)
    return counts, ClassCounts(hits, hits + missed + wrong, hits + alarms + mistaken, seen)
