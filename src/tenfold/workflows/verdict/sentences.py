"""The result in the statistician's terms, and the findings that follow from its scores."""

from collections.abc import Iterator, Sequence

import numpy as np

from tenfold.metrics.table import metric_named
from tenfold.results.assessment import FEWEST_UNITS, Assessment, Subgroup
from tenfold.results.finding import Finding
from tenfold.runtime.options import command, option
from tenfold.runtime.wording import counted, listed, quoted
from tenfold.workflows.data.groups import group_title
from tenfold.workflows.selection.blend import Blend
from tenfold.workflows.verdict.evidence import growth_needed

# With fewer units than this for each row, the count of rows would overstate the evidence.
_MOSTLY_SEPARATE = 0.8
# 90% intervals that hold fewer rows than this, and fewer than chance explains, mislead.
_POOR_COVERAGE = 0.8
# In fewer rows, one makes a third of the squared error by chance.
_FEWEST_ROWS = 30
# A class is as good as never predicted if under this share of at least so many cases are found.
RARELY_FOUND = 0.2
_FEWEST_CASES = 3


def rival(assessment: Assessment, metric: str, constant: str) -> str:
    """Name the simple alternative in this metric, given the words for a constant answer."""
    repeating = assessment.repeating
    return f"repeating {repeating.title}" if repeating and metric in repeating.metrics else constant


def baseline_message(assessment: Assessment) -> str:
    if (repeating := assessment.repeating) and repeating.wins:
        each = f" for each {group_title(repeating.series)}" if repeating.series else ""
        return (
            f"To predict {quoted(assessment.target)}, repeating {repeating.title}{each} does "
            "better than the model."
        )
    n_rows = len(assessment.truth)
    n_units = assessment.n_units
    sets = (
        f" in {n_units:,} separate sets"
        if n_units and 1 < n_units < _MOSTLY_SEPARATE * n_rows
        else ""
    )
    tested = f"on {counted(n_rows, 'test row')}{sets}"
    if growth_needed(assessment) is None:
        return (
            f"The model does not beat the baseline: {tested} it cannot be shown to do better than "
            "giving every row the same answer."
        )
    if assessment.positive is not None:
        n_cases = np.count_nonzero(assessment.truth == assessment.positive)
        tested += f", {n_cases:,} of them {quoted(assessment.labels[assessment.positive])},"
    return (
        f"There are too few rows to tell whether the model works: {tested} it could be good, or "
        "no better than the baseline of giving every row the same answer."
    )


def assessment_findings(assessment: Assessment) -> list[Finding]:
    n_rows = len(assessment.truth)
    n_units = assessment.n_units or n_rows
    messages = {}
    if not assessment.beats_baseline:
        messages["no_better_than_baseline"] = baseline_message(assessment)
    if n_units < min(FEWEST_UNITS, n_rows):
        messages["few_groups"] = (
            f"The test rows form only {counted(n_units, 'group')}, so the intervals hold for more "
            "rows of the same and say nothing of other groups."
        )
    coverage = assessment.coverage
    by_chance = 0.9 - 3 * np.sqrt(0.9 * 0.1 / n_units)
    if coverage is not None and coverage < min(_POOR_COVERAGE, by_chance):
        messages["poor_coverage"] = (
            "The prediction intervals are too narrow for these rows, which differ from the "
            "training rows. Do not rely on low_90 and high_90."
        )
    serious = (Finding(code, message, serious=True) for code, message in messages.items())
    return [*serious, *_subgroup_findings(assessment)]


def _standing(group: Subgroup, main: str) -> tuple[bool, float]:
    """Sort by the main metric first, and the worst score first."""
    value = group.scores[group.worse_in].value
    return group.worse_in != main, metric_named(group.worse_in).sign * value


def _subgroup_findings(assessment: Assessment) -> Iterator[Finding]:
    """Name each column's worst subgroup among those that are clearly worse, and list the rest."""
    for name, groups in assessment.by.items():
        if worse := [group for group in groups if group.worse_than is not None]:
            worst, *others = sorted(worse, key=lambda group: _standing(group, assessment.metric))
            metric = metric_named(worst.worse_in)
            score = worst.scores[metric.name]
            message = (
                f"It does clearly worse where {quoted(name)} is {quoted(worst.level)}: "
                f"{metric.title} {score} on {counted(worst.rows, 'row')}, against "
                f"{score.rounded(worst.worse_than or 0.0)} in the other subgroups."
            )
            if others:
                message += f" It also does worse for {listed([g.level for g in others], 3)}."
            yield Finding("weak_subgroup", message, (name,))


def dominant_row(assessment: Assessment) -> int | None:
    """Return the place of a row that alone makes over a third of the squared error."""
    if assessment.labels or len(assessment.truth) < _FEWEST_ROWS:
        return None
    squares = assessment.row_weights * (assessment.predicted - assessment.truth) ** 2
    return int(squares.argmax()) if squares.max() > squares.sum() / 3 else None


def _dominant_error(assessment: Assessment) -> list[str]:
    worst = dominant_row(assessment)
    if worst is None or assessment.metric == "mae":
        return []
    weights = assessment.row_weights
    squares = weights * (assessment.predicted - assessment.truth) ** 2
    rmse = assessment.scores["rmse"]
    share = squares[worst] / squares.sum()
    rest = np.sqrt(np.delete(squares, worst).sum() / np.delete(weights, worst).sum())
    return [
        f"Row {assessment.row_numbers[worst]} alone makes {share:.0%} of the squared error, which "
        f"widens the interval; on the other rows RMSE is {rmse.rounded(rest)}."
    ]


def verdict(
    assessment: Assessment,
    model_title: str,
    suspects: Sequence[str] = (),
    without_suspects: Assessment | None = None,
    *,
    rows: str = "new rows",
) -> list[str]:
    score = assessment.scores[assessment.metric]
    metric = metric_named(assessment.metric).title
    sentences = [
        f"On {rows}, expect {metric} {score}, against {score.rounded(score.baseline)} for "
        f"{rival(assessment, assessment.metric, 'the best constant guess')}. "
        f"The model: {model_title}."
    ]
    if assessment.repeating and assessment.repeating.wins and not assessment.labels:
        sentences.append(f"To predict from the past, use {command('forecast')}.")
    sentences += _dominant_error(assessment)
    if suspects:
        one = len(suspects) == 1
        sentence = (
            f"But {listed(suspects, 8)} {'gives' if one else 'give'} away "
            f"{quoted(assessment.target)}, which may be a leak"
        )
        if without_suspects:
            other = without_suspects.scores[assessment.metric]
            sentence += f": without {'it' if one else 'them'}, {metric} is {other}"
        sentences.append(f"{sentence}.")
    if assessment.coverage is not None:
        sentences.append(
            f"Its 90% prediction intervals held {assessment.coverage:.0%} of the test rows."
        )
    elif assessment.positive is not None:
        positive = quoted(assessment.labels[assessment.positive])
        cut = assessment.threshold
        rule = "" if cut is None else f", at a threshold of {cut:.2g}"
        rates = {name: assessment.scores.get(name) for name in ("accuracy", "recall", "precision")}
        shown = ", ".join(
            f"{n} {s.rounded(s.value) if s.value else 0}" for n, s in rates.items() if s is not None
        )
        sentences.append(f"With {positive} as the positive class{rule}: {shown}.")
    return sentences + [finding.message for finding in _subgroup_findings(assessment)]


def unpredicted_class(assessment: Assessment, winner: Blend) -> list[Finding]:
    """Point out a class that is ranked well but hardly ever named, and what a cut would buy."""
    chances = assessment.probabilities
    held_out = winner.held_out
    if chances is None or assessment.threshold is not None:
        return []
    truth = assessment.truth
    weights = assessment.weights
    by_rarity = np.argsort(np.bincount(truth, minlength=chances.shape[1]), kind="stable")
    for label in by_rarity[:-1].tolist():
        is_case = truth == label
        n_found = np.sum(assessment.predicted[is_case] == label)
        if is_case.sum() < _FEWEST_CASES or n_found >= RARELY_FOUND * is_case.sum():
            continue
        known = winner.answers[held_out.y == label, label]
        cut = float(f"{np.median(known):.2g}") if len(known) else 1.0
        is_flagged = chances[:, label] >= cut
        if not is_flagged.any():
            continue
        found, right = (
            np.average(hit[among], weights=None if weights is None else weights[among])
            for hit, among in ((is_flagged, is_case), (is_case, is_flagged))
        )
        if right < 2 * np.average(is_case, weights=weights):
            continue
        remedy = f"Use its probability, or fit with {option('metric', 'balanced_accuracy')}."
        if assessment.positive == label:
            remedy = (
                f"Pass {option('threshold', cut)} when you predict, or fit with "
                f"{option('cost')} or {option('metric', 'f1')}."
            )
        message = (
            f"{quoted(assessment.labels[label])} is seldom the likeliest class, so it is hardly "
            f"ever predicted. A threshold of {cut:.2g} would find {found:.0%} of its rows, and "
            f"{right:.0%} of the rows flagged would be right. {remedy}"
        )
        return [Finding("never_predicted", message, (assessment.target,), serious=True)]
    return []
