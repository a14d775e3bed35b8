"""A saved model on newly labelled rows."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from tenfold.inference.model import Model, load
from tenfold.results.assessment import EvaluationResult, Score
from tenfold.results.finding import Finding
from tenfold.results.progress import Progress
from tenfold.runtime.errors import InputError
from tenfold.runtime.forks import survives_forks
from tenfold.runtime.threads import using_threads
from tenfold.runtime.wording import quoted
from tenfold.tables.conform import conform
from tenfold.tables.options import ReadOptions
from tenfold.workflows.checks import class_findings
from tenfold.workflows.outcome import Outcome
from tenfold.workflows.provenance import provenance
from tenfold.workflows.study import Study
from tenfold.workflows.supervised.assess import assess, worst_mistakes
from tenfold.workflows.supervised.copies import copies_findings
from tenfold.workflows.supervised.problem import Rows, target_values
from tenfold.workflows.supervised.units import find_units
from tenfold.workflows.supervised.verdict import assessment_findings, assessment_summary, verdict


@dataclass(frozen=True, repr=False)
class Evaluation(Outcome):
    result: EvaluationResult
    rows_read: int

    def __repr__(self) -> str:
        return self.verdict

    @property
    def verdict(self) -> str:
        return " ".join(self.result.verdict)

    @property
    def test(self) -> dict[str, Score]:
        return self.result.assessment.scores

    @property
    def findings(self) -> list[Finding]:
        return self.result.findings

    def summary(self) -> dict[str, Any]:
        assessment = self.result.assessment
        return {
            "verdict": self.verdict,
            **assessment_summary(assessment),
            "rows": {"read": self.rows_read, "test": len(assessment.truth)},
            "findings": self.findings,
        }

    def report(self) -> str:
        from tenfold.report.evaluate import evaluation_report  # Matplotlib is slow to import.

        return evaluation_report(self.result)


@survives_forks
def evaluate(
    model: Study | Model | str | os.PathLike[str],
    data: Any,
    *,
    group: str | None = None,
    drop: Sequence[str] = (),
    include: Sequence[str] = (),
    seed: int = 0,
    jobs: int | None = None,
    progress: Progress | None = None,
    **reading: Any,
) -> Evaluation:
    """Score a model, or the path of one, on rows that hold its target.

    The rows must be new to the model, or the score flatters. Intervals treat rows of one `group` as
    one unit; by default that is the column that `fit` was given, if these rows have it.
    """
    progress = progress or Progress()
    model = model.model if isinstance(model, Study) else model
    origin = provenance("evaluate", data, {"group": group, **reading}, seed, model)
    model = model if isinstance(model, Model) else load(model)
    predictor = model.supervised
    model.check_column_options(drop, include)
    target, names = predictor.target, [column.name for column in model.columns]

    with using_threads(jobs):
        progress.stage("Reading")
        extra = [group] if group else []
        table = conform(data, model.columns, ReadOptions.of(reading), target=target, extra=extra)
        if table.frame.height < 2:
            raise InputError(
                f"A score needs at least 2 rows with a readable {quoted(target.name)}. Add more."
            )
        findings = list(table.findings)
        if predictor.group and not group:
            try:
                group = table.find(predictor.group)
            except InputError:
                message = f"There is no {quoted(predictor.group)}, so each row counts on its own."
                findings.append(Finding("missing_group", message, (predictor.group,)))
        units, copies = find_units([table], names, target.name, group, seed)
        rows = Rows(table, target_values(table.frame[target.name]), units, copies)
        findings += [
            *copies_findings(copies, "The intervals count each set of copies once."),
            *class_findings(rows.y, target),
        ]
        for finding in findings:
            progress.notice(finding)
        progress.stage("Scoring")
        assessment = assess(model, rows, seed)

    assessment = replace(assessment, mistakes=worst_mistakes(assessment, table, names))
    caveat = "This holds only if the model was not trained on these rows."
    result = EvaluationResult(
        verdict=[*verdict(assessment, predictor.title), caveat],
        model_title=predictor.title,
        assessment=assessment,
        findings=[*assessment_findings(assessment), *findings],
        provenance=origin,
    )
    return Evaluation(result, table.rows_read)
