"""What could make the verdict wrong, the gravest first."""

from collections.abc import Iterator, Sequence

import numpy as np

from tenfold.results.assessment import Assessment
from tenfold.results.finding import Finding
from tenfold.runtime.wording import listed, quoted, share
from tenfold.workflows.verdict.brief.terms import Terms
from tenfold.workflows.verdict.sentences import RARELY_FOUND, dominant_row

# A serious finding's own message is for whoever runs the command, and names options. These say
# what it means for a decision, the gravest first.
_MEANINGS = {
    "training_rows": "The figures are too good, until the model is tested on rows that are new to "
    "it.",
    "unreadable_cells": "Most values of {columns} could not be read, so the model had to do "
    "without them.",
    "unseen_category": "Most values of {columns} are new to the model, so it had to do without "
    "them.",
    "out_of_range": "Most values of {columns} lie far outside those that the model learned from.",
    "mixed_units": "{columns} mixes different units, so its numbers cannot all be compared.",
    "test_overlap": "The rows that tested the model overlap with those that it learned from, so it "
    "may do worse on rows that are really new.",
    "time_order": "The latest rows all have the same outcome. If their real outcomes are still to "
    "come, the model has learned from wrong answers.",
    "few_groups": "The model was tested on very few groups of rows, and may do quite differently "
    "on others.",
    "poor_coverage": "These rows differ from those that the model learned from, and the range that "
    "comes with each estimate is too narrow for them.",
    "capped_target": "Some values of {columns} lie far above the rest. If they stand for "
    "'unknown', the model has learned from wrong answers.",
    "duplicate_rows": "Many rows are copies of others, so there is less evidence than their number "
    "suggests.",
    "rare_class": "One outcome of {columns} has very few rows, so the figures could change much "
    "with more.",
}
# With fewer cases, a class may be missed by chance.
_FEWEST_CASES = 10
# Errors of over this share of a simple guess's leave about two thirds of the variance.
_MOST_ERROR = 0.8


def doubts(assessment: Assessment, terms: Terms, findings: Sequence[Finding]) -> Iterator[str]:
    serious = [finding for finding in findings if finding.serious]
    for code, meaning in _MEANINGS.items():
        if own := [finding for finding in serious if finding.code == code]:
            columns = dict.fromkeys(name for finding in own for name in finding.columns)
            yield meaning.format(columns=listed(columns, 3))
    for name, groups in assessment.by.items():
        if worse := [group.level for group in groups if group.worse_than is not None]:
            yield f"The model is clearly less reliable where {quoted(name)} is {listed(worse, 3)}."
    if dominant_row(assessment) is not None:
        yield (
            f"One {terms.row} was missed by far more than any other. Unless its value is a slip, "
            "expect a few such large errors, which the average hides."
        )
    yield from _missed_classes(assessment, terms)


def usual_doubt(assessment: Assessment, terms: Terms) -> str:
    """Say what remains in doubt where nothing is amiss."""
    doubt = (
        f"The figures hold only while new {terms.rows} are like these, and only if every input is "
        f"known before {terms.name} is."
    )
    error = assessment.scores.get("mae")
    if error and not assessment.repeating and error.value > _MOST_ERROR * error.baseline:
        return f"Most of what makes {terms.name} differ is not in these columns. {doubt}"
    return f"{doubt} What drives a prediction need not be a cause."


def _missed_classes(assessment: Assessment, terms: Terms) -> Iterator[str]:
    if len(assessment.labels) <= 2:
        return
    truth = assessment.truth
    weights = assessment.row_weights
    judged = np.flatnonzero(np.bincount(truth) >= _FEWEST_CASES)
    right = np.bincount(truth, weights * (truth == assessment.predicted))
    found = right[judged] / np.bincount(truth, weights)[judged]
    if found.min(initial=1.0) < RARELY_FOUND:
        yield (
            f"The model finds {share(found.min())} of the {terms.rows} whose {terms.name} is "
            f"{terms.label(judged[found.argmin()])}, so do not rely on it for those."
        )
