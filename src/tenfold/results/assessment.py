"""How well a model did on labelled rows that it had not seen."""

import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from tenfold.results.brief import Brief
from tenfold.results.columns import Provenance
from tenfold.results.finding import Finding
from tenfold.runtime.arrays import Array, Bools, Floats, Ints

Task = Literal["classification", "regression"]
TestedOn = Literal["rows", "new_groups", "later"]

FEWEST_UNITS = 3
# A level, a period or a mean stands for at least this many rows where no row may be shown.
FEWEST_SHARED = 5


def supported_digits(value: float, uncertainty: float) -> str:
    """Round to the leading digit of the uncertainty, or to its first two if that is 1 or 2.

    >>> supported_digits(0.97203, 0.031), supported_digits(47123.4, 1700)
    ('0.97', '47,100')
    """
    if not (math.isfinite(value) and 0 < uncertainty < math.inf):
        return f"{value:.4g}"
    decimals = -math.floor(math.log10(uncertainty / 3))
    if abs(decimals) > 9:
        digits = decimals + math.floor(math.log10(abs(value) or uncertainty))
        return f"{value:.{max(digits, 0)}e}"
    return f"{round(value, decimals) + 0.0:,.{max(decimals, 0)}f}"


@dataclass(frozen=True)
class Score:
    """A score, its 95% interval, and what the simple alternative scores on the same rows.

    That is the best constant prediction, or in a series repeating an earlier value.
    """

    value: float
    low: float
    high: float
    baseline: float

    def rounded(self, number: float) -> str:
        """Show a number on this score's scale with the digits that the interval supports."""
        # However wide the interval, two digits of the score's own scale remain.
        scale = max(abs(self.value), abs(self.baseline)) or math.inf
        if number == self.baseline != 0:
            scale = abs(number)
        return supported_digits(number, min((self.high - self.low) / 2, scale / 4))

    def __str__(self) -> str:
        value, low, high = map(self.rounded, (self.value, self.low, self.high))
        return f"{value} (95% interval {low} to {high})"


@dataclass(frozen=True)
class Mistake:
    """`confidence` is the probability given to a wrong class; a regression has none.

    `cells` are those of the columns that the user asked to copy.
    """

    row: int
    actual: str
    predicted: str
    confidence: float | None
    cells: dict[str, str]


@dataclass(frozen=True)
class Costs:
    """What it costs to miss a case, and to act on a row that is none."""

    miss: float
    false_alarm: float

    @property
    def break_even(self) -> float:
        """The probability from which acting pays."""
        return self.false_alarm / (self.false_alarm + self.miss)

    def of(self, is_case: Bools, acts: Bools | bool) -> Floats:
        return self.miss * (is_case > acts) + self.false_alarm * (is_case < acts)


@dataclass(frozen=True)
class CostResult:
    """The mean cost of a row's mistake at `threshold`, and under two rules that need no model."""

    miss: float
    false_alarm: float
    threshold: float | None
    per_row: float
    act_on_all: float
    act_on_none: float

    @staticmethod
    def spelled(cost: float) -> str:
        return f"{float(f'{cost:.3g}'):,.12g}"


@dataclass(frozen=True)
class Subgroup:
    """The rows that share a level, a range or a period. `scores` lacks any that they cannot give.

    If it does clearly worse than the others, `worse_than` is their mean of the metric `worse_in`.
    """

    level: str
    rows: int
    weight: float
    n_units: int
    scores: dict[str, Score]
    worse_than: float | None = None
    worse_in: str = ""


@dataclass(frozen=True)
class Timeline:
    """Means over each `period` of a date column, whose `starts` are in seconds since 1970.

    They are of the number, or of being the positive class, or with many classes of being right.
    """

    column: str
    period: str
    starts: Floats
    actual: Floats
    predicted: Floats


@dataclass(frozen=True)
class Repeating:
    """Answering each row with its series' target of so many `steps` before.

    `series` names the columns that tell the series apart. This is the `baseline` of the scores in
    `metrics`, where it beats the best constant. It `wins` if it also beats the model.
    """

    steps: int
    series: tuple[str, ...]
    wins: bool
    metrics: tuple[str, ...]

    @property
    def title(self) -> str:
        return "the last value" if self.steps == 1 else f"the value of {self.steps} periods before"


@dataclass(frozen=True)
class Assessment:
    """For classes, `truth` and `predicted` hold positions in `labels`, as does `positive`.

    `probabilities` has shape (n_rows, n_labels). `positive` is set for two classes only, and so is
    `threshold`, if one applies. `coverage` is the share of rows inside their 90% interval.
    `n_units` counts each group or set of copies once. `by` has each asked column's subgroups, and
    `doubtful` the first of `n_doubtful` rows whose label may be wrong, from any fold too.
    `tested_on` says how the rows differ from those learned from. Later ones may be better
    predicted by `repeating` than by any constant. Beside a score on new groups may stand the
    one on `known_groups`.
    """

    task: Task
    target: str
    metric: str
    scores: dict[str, Score]
    beats_baseline: bool
    truth: Array
    predicted: Array
    row_numbers: Ints
    mistakes: list[Mistake]
    labels: tuple[str, ...] = ()
    positive: int | None = None
    probabilities: Floats | None = None
    threshold: float | None = None
    coverage: float | None = None
    n_units: int | None = None
    weights: Floats | None = None
    cost: CostResult | None = None
    by: dict[str, list[Subgroup]] = field(default_factory=dict)
    timeline: Timeline | None = None
    doubtful: list[Mistake] = field(default_factory=list)
    n_doubtful: int = 0
    shows_rows: bool = True
    tested_on: TestedOn = "rows"
    repeating: Repeating | None = None
    known_groups: "Scenario | None" = None

    @property
    def is_usable(self) -> bool:
        """A model of a rare class may rank well although its answers beat no baseline."""
        if self.repeating and self.repeating.wins:
            return False
        ranking = None if self.positive is None else self.scores.get("roc_auc")
        return self.beats_baseline or (ranking is not None and ranking.low > ranking.baseline)

    @property
    def outcomes(self) -> Array:
        """Each row's number, or whether it is of the positive class."""
        return self.truth if self.positive is None else np.equal(self.truth, self.positive)

    @property
    def priorities(self) -> Array:
        """What ranks the rows: the predicted number, or the probability of the positive class."""
        if self.positive is None or self.probabilities is None:
            return self.predicted
        return self.probabilities[:, self.positive]

    @property
    def row_weights(self) -> Floats:
        """How much each row counts, with a mean of 1."""
        return (
            np.ones(len(self.truth)) if self.weights is None else self.weights / self.weights.mean()
        )


@dataclass(frozen=True)
class Scenario:
    """The score on rows that come later by `column`, or that have new or known values of it."""

    column: str
    assessment: Assessment


@dataclass(frozen=True)
class EvaluationResult:
    """A saved model on newly labelled rows."""

    brief: Brief
    model_title: str
    assessment: Assessment
    findings: list[Finding]
    provenance: Provenance

    @property
    def verdict(self) -> list[str]:
        return self.brief.sentences
