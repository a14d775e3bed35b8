"""The result in a few plain sentences."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from tenfold.results.assessment import METRIC_TITLES, Assessment
from tenfold.results.finding import Finding
from tenfold.tables.wording import counted, listed, quoted


def baseline_findings(assessment: Assessment) -> list[Finding]:
    if assessment.beats_baseline:
        return []
    message = (
        f"The model does not beat the baseline: on {counted(len(assessment.truth), 'test row')} it "
        "cannot be shown to do better than giving every row the same answer."
    )
    return [Finding("no_better_than_baseline", message, serious=True)]


def _dominant_error(assessment: Assessment) -> list[str]:
    if assessment.labels or len(assessment.truth) < 30 or assessment.metric == "mae":
        return []
    squares = (assessment.predicted - assessment.truth) ** 2
    if not squares.max() > squares.sum() / 3:
        return []
    worst, rmse = int(squares.argmax()), assessment.scores["rmse"]
    share, rest = squares[worst] / squares.sum(), np.delete(squares, worst).mean() ** 0.5
    return [
        f"Row {assessment.row_numbers[worst]} alone makes {share:.0%} of the squared error, which "
        f"widens the interval; on the other rows RMSE is {rmse.rounded(rest)}."
    ]


def verdict(
    assessment: Assessment,
    model_title: str,
    suspects: Sequence[str] = (),
    without_suspects: Assessment | None = None,
) -> list[str]:
    score, metric = assessment.scores[assessment.metric], METRIC_TITLES[assessment.metric]
    sentences = [finding.message for finding in baseline_findings(assessment)]
    sentences.append(
        f"On new rows, expect {metric} {score}, against {score.rounded(score.baseline)} for "
        f"the best constant guess. The model: {model_title}."
    )
    sentences += _dominant_error(assessment)
    if suspects:
        one = len(suspects) == 1
        sentence = (
            f"But {listed(suspects, 8)} {'gives' if one else 'give'} away "
            f"{quoted(assessment.target)} almost perfectly, which may be a leak"
        )
        if without_suspects:
            honest = without_suspects.scores[assessment.metric]
            sentence += f": without {'it' if one else 'them'}, {metric} is {honest}"
        sentences.append(f"{sentence}.")
    if assessment.coverage is not None:
        sentences.append(
            f"Its 90% prediction intervals held {assessment.coverage:.0%} of the test rows."
        )
    elif assessment.positive is not None:
        positive = quoted(assessment.labels[assessment.positive])
        cut = assessment.threshold
        rule = "" if cut is None else f", predicted from a probability of {cut:.2g}"
        rates = {name: assessment.scores.get(name) for name in ("accuracy", "recall", "precision")}
        shown = ", ".join(f"{n} {s.rounded(s.value)}" for n, s in rates.items() if s is not None)
        sentences.append(f"With {positive} as the positive class{rule}: {shown}.")
    return sentences


def assessment_summary(assessment: Assessment) -> dict[str, Any]:
    """Return the entries that the summaries of `fit` and `evaluate` share."""
    positive = assessment.positive
    return {
        "task": assessment.task,
        "target": assessment.target,
        "positive": None if positive is None else assessment.labels[positive],
        "metric": assessment.metric,
        "test": {name: asdict(score) for name, score in assessment.scores.items()},
        "threshold": assessment.threshold,
        "interval_coverage": assessment.coverage,
    }
