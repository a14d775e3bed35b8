"""A weak model is told apart from one that had too few rows to prove itself."""

from dataclasses import replace

import pytest

from tenfold.results.assessment import Score
from tenfold.workflows.verdict.evidence import growth_needed
from tenfold.workflows.verdict.sentences import baseline_message
from tests.report.results import classified, regressed


def unproven(metric, score):
    rows = regressed() if metric == "r2" else classified()
    return replace(rows, metric=metric, scores={metric: score}, beats_baseline=False)


@pytest.mark.parametrize(
    ("metric", "score", "is_open"),
    [
        ("roc_auc", Score(0.56, 0.36, 0.76, 0.5), True),
        ("roc_auc", Score(0.54, 0.34, 0.74, 0.5), False),
        ("r2", Score(0.05, -0.2, 0.26, 0.0), True),
        ("r2", Score(0.05, -0.2, 0.24, 0.0), False),
        ("accuracy", Score(0.9, 0.89, 0.91, 0.9), False),
        ("accuracy", Score(1.0, 0.9, 1.0, 1.0), False),
    ],
)
def test_rows_are_too_few_only_while_the_model_may_be_strong(metric, score, is_open):
    message = baseline_message(unproven(metric, score))
    assert ("too few rows to tell" in message) == is_open
    assert ("does not beat the baseline" in message) != is_open


def test_an_interval_twice_as_wide_asks_for_four_times_the_rows():
    narrow = growth_needed(unproven("roc_auc", Score(0.75, 0.5, 0.9, 0.5)))
    wide = growth_needed(unproven("roc_auc", Score(0.75, 0.25, 1.0, 0.5)))
    assert narrow == pytest.approx(2.04, abs=0.01)
    assert wide == pytest.approx(4 * narrow)
