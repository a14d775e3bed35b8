"""What a trial shows: the verdict in sentences, and where the model fails."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from tenfold.results.assessment import Assessment
from tenfold.results.brief import Brief
from tenfold.results.finding import Finding
from tenfold.results.study import Insights
from tenfold.workflows.data.groups import group_title
from tenfold.workflows.data.split import Split
from tenfold.workflows.verdict.brief.writing import Grounds, write_brief
from tenfold.workflows.verdict.failures import Display, with_failures
from tenfold.workflows.verdict.scenarios import Scenarios, other_scores
from tenfold.workflows.verdict.sentences import (
    assessment_findings,
    unpredicted_class,
    verdict,
)
from tenfold.workflows.verdict.trial import Retest, Trial


@dataclass(frozen=True)
class Verdict:
    """The sentences about a model, and the scores behind them."""

    brief: Brief
    findings: list[Finding]
    assessment: Assessment
    without_suspects: Assessment | None
    scenarios: Scenarios


def judge(
    trial: Trial, retest: Retest, insights: Insights, display: Display, noticed: Sequence[Finding]
) -> Verdict:
    split = trial.split
    winner = trial.selection.winner
    inputs = {column.name: column for column in split.final.columns}
    important = [inputs[importance.column] for importance in insights.importances]
    # Test rows from a file of their own share their numbers with training rows.
    validated = [trial.validated] if split.sets_rows_aside else []
    assessment = with_failures(
        trial.assessment, trial.predicted, winner.objective, important, display, validated
    )
    scenarios = other_scores(trial)
    assessment = replace(assessment, known_groups=scenarios.known_groups)
    advice = unpredicted_class(assessment, winner)
    statistics = [
        *verdict(assessment, winner.title, retest.suspects, retest.assessment, rows=_rows(split)),
        *scenarios.sentences(),
        *(finding.message for finding in advice),
    ]
    findings = [*assessment_findings(assessment), *advice]
    grounds = Grounds(
        assessment,
        split.final,
        findings=[*findings, *noticed],
        importances=insights.importances,
        words=insights.words,
        retest=retest,
        scenarios=scenarios,
        new_groups=(split.test or split.train).group,
    )
    brief = write_brief(grounds, statistics)
    return Verdict(brief, findings, assessment, retest.assessment, scenarios)


def _rows(split: Split) -> str:
    """Name the kind of rows that the score holds for."""
    test = split.test or split.train
    rows = "later rows" if test.time else "new rows"
    return f"{rows} with a new {group_title(test.group)}" if test.group else rows
