"""What to do with a model, and what that gains."""

from typing import NamedTuple

import numpy as np

from tenfold.results.assessment import Assessment, CostResult, Costs
from tenfold.runtime.arrays import Floats
from tenfold.runtime.wording import share
from tenfold.workflows.selection.objective import mean_and_error
from tenfold.workflows.verdict.brief.comparison import (
    average_error,
    choose_yardstick,
    error_scale,
    mean_of,
    right_answers,
    top_of_ranking,
    top_rows,
)
from tenfold.workflows.verdict.brief.terms import Terms

# Answers of many classes that are right this often are not worth sorting into sure and unsure.
_RELIABLE = 0.95
# Otherwise the model answers from the first of these probabilities that enough rows reach.
_SURE_FROM = (0.9, 0.8, 0.7)
_LEAST_SETTLED = 0.25


class Advice(NamedTuple):
    action: str
    gain: str


def advise(assessment: Assessment, terms: Terms) -> Advice:
    if assessment.cost:
        return _by_cost(assessment, terms, assessment.cost)
    if choose_yardstick(assessment) is top_of_ranking:
        return _by_rank(assessment, terms)
    if assessment.probabilities is None:
        return _estimating(assessment, terms)
    if assessment.positive is None:
        return _routing(assessment, terms, assessment.probabilities)
    return _flagging(assessment, terms, assessment.positive)


def _cut(assessment: Assessment) -> str:
    return share(0.5 if assessment.threshold is None else assessment.threshold)


def _reach(assessment: Assessment, terms: Terms) -> str:
    """Say how many rows are flagged, and how many of the cases are among them."""
    is_flagged = assessment.predicted == assessment.positive
    is_case = assessment.outcomes
    flagged = f"That flags {share(mean_of(assessment, is_flagged))} of {terms.rows}"
    if not is_case.any():
        return f"{flagged}."
    found = share(mean_of(assessment, is_flagged, is_case))
    return f"{flagged}, and finds {found} of the real cases."


def _flagging(assessment: Assessment, terms: Terms, positive: int) -> Advice:
    action = (
        f"Flag {terms.a_row} at a chance of {_cut(assessment)} or more that "
        f"{terms.case(positive)}. If you can act on only some, start with the highest chances."
    )
    is_flagged = assessment.predicted == positive
    is_case = assessment.outcomes
    counts = (is_flagged & is_case, is_flagged & ~is_case, is_case & ~is_flagged)
    found, needless, missed = (f"{1000 * mean_of(assessment, own):,.0f}" for own in counts)
    gain = (
        f"{_reach(assessment, terms)} In every 1,000 {terms.rows}, about {found} are flagged "
        f"rightly, {needless} are flagged needlessly and {missed} are missed."
    )
    return Advice(action, gain)


def _by_cost(assessment: Assessment, terms: Terms, cost: CostResult) -> Advice:
    ours, of_all, of_none = map(cost.spelled, (cost.per_row, cost.act_on_all, cost.act_on_none))
    prices = f"a miss costs {cost.miss:,.12g} and a needless flag {cost.false_alarm:,.12g}"
    costs = Costs(cost.miss, cost.false_alarm)
    is_case = assessment.outcomes
    flags_all = cost.act_on_all < cost.act_on_none
    savings = costs.of(is_case, flags_all)
    savings = savings - costs.of(is_case, assessment.predicted == assessment.positive)
    saving, error = mean_and_error(savings, assessment.weights)
    rivals = f"against {of_all} for flagging all and {of_none} for flagging none"
    if saving <= 0:
        return Advice(
            f"Flag {'every' if flags_all else 'no'} {terms.row}: where {prices}, choosing by the "
            "model does not pay.",
            f"The model saves nothing: its errors cost {ours} per {terms.row}, {rivals}.",
        )
    gain = (
        f"Errors then cost {ours} per {terms.row} on average, {rivals}. That saves about "
        f"{float(f'{1000 * saving:.2g}'):,.12g} per 1,000 {terms.rows}"
    )
    gain += "." if saving > 2 * error else ", which is little enough to be luck."
    action = f"Flag {terms.a_row} at a risk of {_cut(assessment)} or more, since {prices}."
    return Advice(f"{action} {_reach(assessment, terms)}", gain)


def _by_rank(assessment: Assessment, terms: Terms) -> Advice:
    is_top = top_rows(assessment)
    worth = assessment.outcomes
    top = f"{mean_of(assessment, is_top):.0%}"
    if assessment.positive is None:
        whole = f"the total {terms.name}"
        action = (
            f"Use the estimates to rank {terms.rows} and to add up totals. For one {terms.row} "
            f"alone, {average_error(assessment, terms)}."
        )
    else:
        whole = "the real cases"
        action = (
            f"Rank the {terms.rows} by the chance that {terms.case(assessment.positive)}, and "
            "work down from the top. Few chances pass 50%, so a plain yes or no would miss most."
        )
    if worth.min() < 0 or not worth.any():
        return Advice(action, f"Effort goes first to the {top} where {terms.name} is highest.")
    held = share(mean_of(assessment, worth * is_top) / mean_of(assessment, worth))
    return Advice(action, f"The top {top} hold {held} of {whole}; a random {top} would hold {top}.")


def _routing(assessment: Assessment, terms: Terms, probabilities: Floats) -> Advice:
    is_right = assessment.truth == assessment.predicted
    accuracy = right_answers(assessment, terms)
    fewer = 1000 * (accuracy.model.size - accuracy.rival.size)
    gain = f"In every 1,000 {terms.rows}, it gets about {fewer:,.0f} more right than "
    if fewer < 1:
        gain = "Its first choice is right no more often than "
    gain += f"{accuracy.rival.label}."
    if accuracy.model.size >= _RELIABLE:
        return Advice(f"Use the model's answer for every {terms.row}.", gain)
    for least in _SURE_FROM:
        is_sure = probabilities.max(axis=1) >= least
        settled = mean_of(assessment, is_sure)
        right = mean_of(assessment, is_right, is_sure)
        if settled >= _LEAST_SETTLED and right >= least and not is_sure.all():
            return Advice(
                f"Accept the model's answer where it is at least {least:.0%} sure, and pass the "
                f"other {terms.rows} to a person.",
                f"That settles {share(settled)} of {terms.rows}, and {share(right)} of those "
                "answers are right.",
            )
    return Advice("Treat the model's answer as a suggestion, for a person to check.", gain)


def _estimating(assessment: Assessment, terms: Terms) -> Advice:
    scale = error_scale(assessment)
    errors = np.abs(assessment.predicted - assessment.truth)
    half, most = (
        terms.gap(float(size), scale)
        for size in np.quantile(
            errors, (0.5, 0.9), weights=assessment.row_weights, method="inverted_cdf"
        )
    )
    action = (
        f"Plan with the estimate, and leave room for error: half of the estimates came within "
        f"{half} of the truth, and nine in ten within {most}."
    )
    score = assessment.scores["mae"]
    removed = share(round(1 - score.value / score.baseline, 4))
    saved = terms.rounded(score.baseline, scale) - terms.rounded(score.value, scale)
    gain = (
        f"Each estimate is on average {terms.gap(saved, scale)} closer than "
        f"{average_error(assessment, terms).rival.label}, which removes {removed} of the error."
    )
    return Advice(action, gain)
