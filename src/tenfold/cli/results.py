"""A leaderboard, scores, subgroups and a verdict on the terminal."""

from typing import TYPE_CHECKING

from tenfold.cli.console import print_table, say, text
from tenfold.metrics.table import metric_named
from tenfold.results.assessment import Assessment, Subgroup, supported_digits
from tenfold.results.brief import Brief
from tenfold.results.finding import Finding
from tenfold.results.study import Entry
from tenfold.runtime.wording import shorten

if TYPE_CHECKING:
    from tenfold.workflows.evaluate import Evaluation
    from tenfold.workflows.study import Study

_MOST_LEVELS = 15


def _show_leaderboard(entries: list[Entry], best: str, metric: str) -> None:
    errors = [entry.cv_std_error for entry in entries if entry.cv_std_error]
    precision = min(errors, default=0.0)
    rows: list[list[object]] = []
    for entry in entries:
        if entry.cv_score is None:
            rows.append(["", entry.model, "", "", "", text(entry.note, "dim")])
            continue
        score, error = (
            supported_digits(x or 0, precision) for x in (entry.cv_score, entry.cv_std_error)
        )
        details = text(entry.settings_text)
        if entry.model != "blend":
            details = text(f"{entry.title}: ") + details
        details += text(f" ({entry.note})" if entry.note else "", "dim")
        mark = "*" if entry.model == best else "=" if entry.tied else ""
        name = text(entry.model, "bold" if entry.model == best else "")
        rows.append([mark, name, score, error, f"{entry.seconds:.1f}", details])
    title = metric_named(metric).title
    print_table(["", "Model", title, "+/-", "Secs", "Best setting"], rows, [title, "+/-", "Secs"])
    say("Cross-validated scores. * chosen; = tied with the top one.", "dim")


def _show_subgroups(name: str, groups: list[Subgroup], metric: str) -> None:
    """Of many subgroups, show those that are clearly worse and the largest others."""
    about = metric_named(metric)
    first = sorted(groups, key=lambda group: (group.worse_than is None, -group.rows))[:_MOST_LEVELS]
    headers = [shorten(name, 24), "Rows", about.title, "Low", "High", ""]
    rows = []
    for group in (group for group in groups if group in first):
        score = group.scores.get(metric)
        numbers = map(score.rounded, (score.value, score.low, score.high)) if score else "-  "
        worse = "clearly worse" if group.worse_in == metric else f"clearly worse {group.worse_in}"
        mark = text(worse if group.worse_in else "", "yellow")
        rows.append([shorten(group.level, 28), f"{group.rows:,}", *numbers, mark])
    say("")
    print_table(headers, rows, right=headers[1:5])
    if len(groups) > len(first):
        say(f"The report has the other {len(groups) - len(first)}.", "dim")


def _show_verdict(brief: Brief, assessment: Assessment, findings: list[Finding]) -> None:
    for name, groups in assessment.by.items():
        _show_subgroups(name, groups, assessment.metric)
    say("")
    headline, *others = brief.paragraphs.items()
    say(headline[1], "bold" if assessment.beats_baseline else "bold yellow")
    for heading, paragraph in others:
        is_warning = brief.is_warning and paragraph == brief.doubt
        say(f"{heading}: {paragraph}", "yellow" if is_warning else "")
    say("")
    say(" ".join(brief.statistics))
    for finding in findings:
        if finding.serious and finding.message not in " ".join(brief.sentences):
            say(finding.message, "yellow")


def show_study(study: "Study") -> None:
    result = study.result
    _show_leaderboard(result.leaderboard, result.best, result.assessment.metric)
    _show_verdict(result.brief, result.assessment, result.findings)


def show_evaluation(evaluation: "Evaluation") -> None:
    headers = ["Metric", "Score", "Low", "High", "Baseline"]
    rows = [
        [metric_named(name).title, *map(score.rounded, vars(score).values())]
        for name, score in evaluation.test.items()
    ]
    print_table(headers, rows, right=headers[1:])
    _show_verdict(evaluation.result.brief, evaluation.result.assessment, evaluation.findings)
