"""What a metric is. The metrics themselves are listed in `table.py`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np

from tenfold.metrics.resampling import Estimate, Sample
from tenfold.runtime.arrays import Array, Floats

Judged: TypeAlias = Literal["labels", "probabilities", "numbers"]


@dataclass(frozen=True)
class Conventions:
    """The choices that a formula leaves open. `Metric.score` describes them."""

    n_classes: int | None = None
    positive: int | None = None
    average: str | None = None
    force_finite: bool = False

    def averaging(self, n_classes: int) -> str | None:
        """Name the average over classes, or give None if the score is about one class."""
        return self.average or ("macro" if self.positive is None and n_classes > 2 else None)

    @property
    def one_class(self) -> int:
        return 1 if self.positive is None else self.positive


class Formula:
    """How one kind of metric is computed, with its baseline and its interval."""

    judges: Judged = "numbers"
    # Whether a score is that of one class against the rest, unless classes are averaged.
    is_by_class = False
    # Whether each candidate costs a call of its own, so that few should be scored.
    is_slow = False

    def score(
        self, truth: Array, outputs: Array, weights: Floats | None, rules: Conventions
    ) -> Floats:
        raise NotImplementedError

    def estimate(self, sample: Sample) -> Estimate | None:
        """Return the score with its interval and baseline, or None where it is undefined."""
        raise NotImplementedError


class RowMean(Formula):
    """A score that follows from a mean over rows, so that chunks of rows can be scored apart."""

    def mean(self, truth: Array, outputs: Array, weights: Floats | None) -> Floats:
        raise NotImplementedError

    def finish(
        self, mean: Floats, truth: Array, weights: Floats | None, rules: Conventions
    ) -> Floats:
        return mean

    def score(
        self, truth: Array, outputs: Array, weights: Floats | None, rules: Conventions
    ) -> Floats:
        return self.finish(self.mean(truth, outputs, weights), truth, weights, rules)


@dataclass(frozen=True)
class Metric:
    """All that Tenfold knows about one way to score predictions.

    Attributes
    ----------
    meaning, meaning_of_many
        A sentence for the report, in which `{positive}` stands for the positive class; and the
        sentence for more than two classes, if it differs.
    sign
        Multiplies a score so that more is better.
    reported
        Whether every test reports it. The others serve searches only.
    tunable
        False if a trivial model maximises it.
    stand_in
        Set if, with two classes, the metric needs a tuned threshold. Until there is one, settings
        compete on this metric of how well they order the rows.
    needs_variety
        Whether it means nothing on rows that all have the same truth.
    scorers
        scikit-learn's names for it, each with the average over classes that the name implies.
    """

    name: str
    title: str
    formula: Formula
    meaning: str = ""
    meaning_of_many: str = ""
    sign: int = 1
    reported: bool = True
    tunable: bool = True
    stand_in: str | None = None
    needs_variety: bool = True
    scorers: Mapping[str, str | None] = field(default_factory=dict, compare=False)

    @property
    def judges(self) -> Judged:
        return self.formula.judges

    def suits(self, n_classes: int) -> bool:
        """Say whether it can score a target with this many classes; numbers have none."""
        return (self.judges == "numbers") == (n_classes == 0)

    def is_defined_on(self, truth: Array) -> bool:
        return not self.needs_variety or bool(np.ptp(truth) > 0)

    def score(
        self,
        truth: Array,
        outputs: Array,
        weights: Floats | None = None,
        *,
        n_classes: int | None = None,
        positive: int | None = None,
        average: str | None = None,
        force_finite: bool = False,
    ) -> Floats:
        """Return each candidate's score, with its natural sign, and NaN where it is undefined.

        Parameters
        ----------
        truth
            Numbers, or positions among the classes.
        outputs
            What the metric `judges`, shaped (n_candidates, n_rows, ...). Labels are positions.
            The two areas also take decision values, which for two classes are one value a row
            that rises with the second class.
        positive
            The class that a one-class metric is about; of two classes, the second unless given.
        average
            "macro", "weighted" or (for rates) "micro". More than two classes get "macro" unless
            `positive` is given. A class that is never predicted counts as 0 in an average.
        force_finite
            Follow scikit-learn, which gives 0 for a rate with no denominator or an average
            precision with no positives, and 0 or 1 for the R² of a constant truth.
        """
        rules = Conventions(n_classes, positive, average, force_finite)
        return self.formula.score(truth, outputs, weights, rules)
