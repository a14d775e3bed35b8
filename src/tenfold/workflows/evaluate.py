"""A saved model on newly labelled rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from tenfold.inference.model import Model
from tenfold.metrics.choice import choose_metric
from tenfold.metrics.table import METRICS
from tenfold.results.assessment import Costs, EvaluationResult, Score
from tenfold.results.finding import Finding
from tenfold.results.progress import FindingLog, Progress
from tenfold.runtime.errors import InputError
from tenfold.runtime.threads import using_threads
from tenfold.runtime.wording import quoted
from tenfold.tables.conform import conform
from tenfold.tables.names import as_names
from tenfold.tables.options import ReadOptions
from tenfold.tables.writing import write_rows
from tenfold.workflows.any_model import AnyModel, as_model
from tenfold.workflows.data.checks import class_findings
from tenfold.workflows.data.copies import copies_findings, with_units
from tenfold.workflows.data.dataset import Dataset
from tenfold.workflows.data.groups import group_title
from tenfold.workflows.data.preparing import hiding_cells, weighted
from tenfold.workflows.data.roles import Names, Roles
from tenfold.workflows.history.overlap import overlap_findings
from tenfold.workflows.outcome import Judgement
from tenfold.workflows.provenance import changed_options, provenance
from tenfold.workflows.selection.objective import Objective, read_costs
from tenfold.workflows.study import PREDICTIONS_FILE, assessment_summary
from tenfold.workflows.verdict.assess import assess, predict_rows
from tenfold.workflows.verdict.brief.drivers import stored_importances
from tenfold.workflows.verdict.brief.writing import Grounds, write_brief
from tenfold.workflows.verdict.failures import Display, with_failures
from tenfold.workflows.verdict.rows import prediction_table
from tenfold.workflows.verdict.sentences import assessment_findings, verdict


@dataclass(frozen=True, repr=False)
class Evaluation(Judgement):
    """What `evaluate` returns. `test` and `predictions` are as in a `Study`."""

    result: EvaluationResult
    rows_read: int
    predictions: pl.DataFrame

    @property
    def test(self) -> dict[str, Score]:
        return self.result.assessment.scores

    def _summary(self) -> dict[str, Any]:
        assessment = self.result.assessment
        return {
            "verdict": self.verdict,
            **assessment_summary(assessment),
            "rows": {"read": self.rows_read, "test": len(assessment.truth)},
            "findings": self.findings,
        }

    def report(self) -> str:
        from tenfold.report.fit import evaluation_report  # Only a report needs Jinja.

        return evaluation_report(self.result)

    def _write(self, folder: Path) -> None:
        super()._write(folder)
        write_rows([self.predictions], folder / PREDICTIONS_FILE)


def evaluate(
    model: AnyModel,
    data: object,
    *,
    group: Names = None,
    weights: str | None = None,
    cost: str | Mapping[str, float] | None = None,
    copy: Names = (),
    by: Names = (),
    allow_blank: Names = (),
    drop: Sequence[str] = (),
    include: Sequence[str] = (),
    seed: int = 0,
    jobs: int | None = None,
    progress: Progress | None = None,
    **reading: Any,
) -> Evaluation:
    """Score a model on rows that hold its target. They must be new to it, or the score flatters.

    Parameters
    ----------
    model
        A `Model`, the `Study` that has one, or its path.
    group
        The columns whose rows count as one unit; by default those that `fit` kept together.
    cost
        As for `tenfold.fit`; by default the model's own. Another cost moves the threshold to the
        probability from which acting pays.
    allow_blank
        Columns that may be empty in every row.
    drop, include
        Accepted as they were given to `fit`. They cannot change the model's columns.
    data, weights, copy, by, seed, jobs, progress, **reading
        As for `tenfold.fit`.
    """
    origin = provenance("evaluate", data, changed_options(evaluate, locals()), seed, [model])
    model = as_model(model)
    log = FindingLog(progress)
    model.check_column_options(drop, include)
    predictor = model.supervised
    # A scorer is code, which no model file holds.
    metric = METRICS.get(predictor.metric) or choose_metric(None, "", predictor.target.levels)
    own_costs = Costs(*predictor.costs) if predictor.costs else None
    costs = read_costs(cost, predictor.n_classes) or own_costs
    objective = Objective(metric, predictor.n_classes, predictor.positive, costs)
    if costs and costs != own_costs:
        predictor = replace(predictor, threshold=costs.break_even)
        model = replace(model, predictor=predictor)

    with using_threads(jobs):
        log.progress.stage("Reading")
        roles = Roles.of(predictor.target.name, weights=weights, group=group, copy=copy)
        options = ReadOptions.of(reading)
        dataset = read_labelled(
            data, model, roles, options, log, by=by, allow_blank=allow_blank, seed=seed
        )
        display = Display.of(dataset, by, options)
        display.check(dataset)
        log.progress.stage("Scoring")
        predicted = predict_rows(model, dataset)
        assessment = assess(predicted, objective, predictor.threshold)
        by_importance = np.argsort(np.negative(predictor.importances), kind="stable")
        columns = [model.columns[i] for i in by_importance] or model.columns
        assessment = with_failures(assessment, predicted, objective, columns, display)

    overlap = overlap_findings(model, dataset.table)
    # A few training rows among many would go unnoticed.
    caveat = "" if overlap else "This holds only if the model was not trained on these rows."
    findings = [*overlap, *assessment_findings(assessment), *log.findings]
    rows = replace(dataset, entity=predictor.ensemble.entity)
    grounds = Grounds(assessment, rows, findings, stored_importances(model), caveat)
    result = EvaluationResult(
        brief=write_brief(grounds, verdict(assessment, predictor.title)),
        model_title=predictor.title,
        assessment=assessment,
        findings=findings,
        provenance=origin,
    )
    predictions = prediction_table(predictor, {"test": predicted}, display.copy)
    return Evaluation(result, dataset.table.rows_read, predictions)


def read_labelled(
    data: object,
    model: Model,
    roles: Roles,
    options: ReadOptions,
    log: FindingLog,
    *,
    by: Names,
    allow_blank: Names,
    seed: int,
) -> Dataset:
    """Return the rows that hold a model's target, read as its training rows were."""
    target = model.supervised.target
    extra = [*roles.group, *as_names(roles.weights), *roles.copy, *as_names(by)]
    table = conform(
        data, model.columns, options, target=target, extra=extra, allow_blank=as_names(allow_blank)
    )
    roles = roles.found_in(table)
    findings = list(table.findings)
    if table.frame.height < 2:
        raise InputError(
            f"A score needs at least 2 rows with a readable {quoted(target.name)}. Add more."
        )
    if not roles.group:
        kept_together = model.supervised.groups
        try:
            roles = replace(roles, group=tuple(map(table.find, kept_together)))
        except InputError:
            message = f"There is no {group_title(kept_together)}, so each row counts on its own."
            findings.append(Finding("missing_group", message, kept_together))
    dataset = Dataset.of(table, model.columns, target, roles, seed)
    if roles.weights:
        dataset = weighted(dataset, roles.weights, findings)
    (dataset,) = with_units(dataset)
    findings += copies_findings(dataset.copies, "The intervals count each set of copies once.")
    log.add([*hiding_cells(findings, dataset), *class_findings(dataset.y, target)])
    return dataset
