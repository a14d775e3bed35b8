"""How good a model is against the simple alternative, by a figure that needs no explaining."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tenfold.metrics.formulas import median
from tenfold.results.assessment import Assessment
from tenfold.results.brief import Bar
from tenfold.runtime.arrays import Array, Bools
from tenfold.runtime.wording import share
from tenfold.workflows.verdict.brief.terms import Terms
from tenfold.workflows.verdict.sentences import RARELY_FOUND, rival

# The top of a ranking is the first of these shares that has room for the cases twice over, and
# has enough rows for a steady figure.
_TOPS = (0.01, 0.05, 0.1, 0.2)
_FEWEST_AT_TOP = 20
# Of two classes, the share of right answers shows a model's worth only if it makes at most this
# share of the baseline's mistakes. For a rare class, 97% against 97% may hide a good model.
_FEW_MISTAKES = 0.5
# An average error above this share of a simple guess's is no gain that anyone would notice.
_CLOSER = 0.98


@dataclass(frozen=True)
class Comparison:
    """`claim` is a clause about the model's figure, and `span` has the ends of its 95% interval."""

    measure: str
    claim: str
    model: Bar
    rival: Bar
    span: str = ""

    def __str__(self) -> str:
        return f"{self.claim}, against {self.rival.text} for {self.rival.label}"


Yardstick = Callable[[Assessment, Terms], Comparison]


def mean_of(assessment: Assessment, values: Array, among: Bools | None = None) -> float:
    """Return the weighted mean of the rows' values, or 0 if it is of no rows."""
    weights = assessment.row_weights if among is None else assessment.row_weights * among
    return float(weights @ values / weights.sum()) if weights.any() else 0.0


def top_rows(assessment: Assessment) -> Bools:
    """Mark the rows that the model ranks highest. Rows that tie go together."""
    scores = assessment.priorities
    least = 0.1 if assessment.positive is None else 2 * mean_of(assessment, assessment.outcomes)
    least = max(least, _FEWEST_AT_TOP / len(scores))
    top = next((top for top in _TOPS if top >= least), _TOPS[-1])
    cut = np.quantile(scores, 1 - top, weights=assessment.row_weights, method="inverted_cdf")
    return scores > cut if scores.max() > cut else scores >= cut


def error_scale(assessment: Assessment) -> float:
    """Return the size of which amounts show two digits: enough to tell the error from a guess's."""
    error = assessment.scores["mae"]
    gap = abs(error.baseline - error.value)
    smaller = min(error.value, error.baseline or error.value)
    scale = np.clip(10 * gap, smaller / 10, smaller)
    # The errors of an exact fit have no digits worth showing.
    return max(float(scale), error.baseline / 100)


def right_answers(assessment: Assessment, terms: Terms) -> Comparison:
    score = assessment.scores["accuracy"]
    commonest = int(np.bincount(assessment.truth, assessment.row_weights).argmax())
    other = rival(assessment, "accuracy", f"always answering {terms.label(commonest)}")
    return Comparison(
        f"How often {terms.name} is answered rightly",
        f"the model gets {terms.name} right {share(score.value)} of the time",
        Bar("the model", share(score.value), score.value),
        Bar(other, share(score.baseline), score.baseline, is_rival=True),
        f"{share(score.low)} and {share(score.high)}",
    )


def right_flags(assessment: Assessment, terms: Terms) -> Comparison:
    is_flagged = assessment.predicted == assessment.positive
    score = assessment.scores.get("precision")
    if score is None or not is_flagged.any():
        return top_of_ranking(assessment, terms)
    span = f"{share(score.low)} and {share(score.high)}"
    return _picked(assessment, terms, is_flagged, "those that the model flags", span)


def top_of_ranking(assessment: Assessment, terms: Terms) -> Comparison:
    is_top = top_rows(assessment)
    which = f"the {mean_of(assessment, is_top):.0%} that the model ranks highest"
    return _picked(assessment, terms, is_top, which)


def _picked(
    assessment: Assessment, terms: Terms, is_picked: Bools, which: str, span: str = ""
) -> Comparison:
    ours = mean_of(assessment, assessment.outcomes, is_picked)
    usual = mean_of(assessment, assessment.outcomes)
    if assessment.positive is None:
        texts = [terms.amount(mean, error_scale(assessment)) for mean in (ours, usual)]
        measure = f"The average {terms.name}"
        claim = f"{terms.name} averages {texts[0]} in {which}"
    else:
        texts = [share(ours), share(usual)]
        case = terms.case(assessment.positive)
        measure = f"How often {case}"
        claim = f"{case} for {texts[0]} of {which}"
    by_chance = Bar("those picked at random", texts[1], usual, is_rival=True)
    return Comparison(measure, claim, Bar(which, texts[0], ours), by_chance, span)


def average_error(assessment: Assessment, terms: Terms) -> Comparison:
    """The constant guess is the median, since no other is closer on average."""
    score = assessment.scores["mae"]
    scale = error_scale(assessment)
    ours, low, high, theirs = (terms.gap(size, scale) for size in vars(score).values())
    guess = terms.amount(float(median(assessment.truth, assessment.row_weights)), scale)
    return Comparison(
        f"The average error in {terms.name}",
        f"the model's estimate of {terms.name} is off by {ours} on average",
        Bar("the model", ours, score.value),
        Bar(
            rival(assessment, "mae", f"always guessing {guess}"),
            theirs,
            score.baseline,
            is_rival=True,
        ),
        f"{low.removesuffix(' percentage points')} and {high}" if low != high else "",
    )


def choose_yardstick(assessment: Assessment) -> Yardstick:
    """Return the figure that fits the use that the model is good for."""
    scores = assessment.scores
    if not assessment.labels:
        # Where most values are 0, a good model of the mean is no closer to single rows than 0 is.
        is_closer = scores["mae"].value < _CLOSER * scores["mae"].baseline
        return top_of_ranking if assessment.beats_baseline and not is_closer else average_error
    if assessment.positive is None or "roc_auc" not in scores or assessment.repeating:
        return right_answers
    if assessment.threshold is not None:
        return right_flags
    accuracy = scores["accuracy"]
    if 1 - accuracy.value <= _FEW_MISTAKES * (1 - accuracy.baseline) or not assessment.is_usable:
        return right_answers
    return right_flags if scores["recall"].value >= RARELY_FOUND else top_of_ranking
