"""Putting the results of `fit` together."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from tenfold.inference.foreign import foreign_part
from tenfold.inference.model import Model
from tenfold.inference.summarising import with_summaries
from tenfold.results.columns import Provenance
from tenfold.results.finding import Finding
from tenfold.results.progress import FindingLog
from tenfold.results.study import FitResult, Insights
from tenfold.runtime.options import option
from tenfold.runtime.wording import quoted
from tenfold.workflows.data.preparing import described_columns
from tenfold.workflows.selection.residuals import fit_intervals
from tenfold.workflows.study import Study
from tenfold.workflows.verdict.assess import Predicted
from tenfold.workflows.verdict.judging import Verdict
from tenfold.workflows.verdict.rows import prediction_table
from tenfold.workflows.verdict.trial import Trial

_NOT_CONVERGED = "The winner's solver stopped at its limit. Its scores are those of that model."


def conclude(
    trial: Trial, verdict: Verdict, insights: Insights, log: FindingLog, origin: Provenance
) -> Study:
    split = trial.split
    model = _with_summaries(trial, insights)
    if (
        split.final.time
        and split.refits_with_test
        and not split.final.n_classes
        and not split.final.group
    ):
        model = _with_latest_errors(model, [trial.validated, trial.predicted])
    log.add(_model_findings(trial))
    result = FitResult(
        brief=verdict.brief,
        columns=described_columns(split.final),
        rows=split.counts(),
        leaderboard=trial.selection.leaderboard,
        best=trial.selection.winner.family,
        assessment=verdict.assessment,
        insights=insights,
        findings=[*verdict.findings, *log.findings],
        provenance=origin,
        without_suspects=verdict.without_suspects,
        later=verdict.scenarios.later,
        new_groups=verdict.scenarios.new_groups,
        holds_rows=model.holds_rows,
    )
    parts = {"test": trial.predicted}
    if split.test:
        parts = {"cross_validation": trial.validated, "test": trial.predicted}
    predictions = prediction_table(model.supervised, parts, split.final.roles.copy)
    tested = trial.tested if split.refits_with_test else model
    return Study(result, model, tested, predictions)


def _with_summaries(trial: Trial, insights: Insights) -> Model:
    """Add what reasons and drift need: the columns' importances and distributions."""
    rows = trial.selection.plan.rows_to_store(trial.split.final)
    losses = {
        name: max(importance.loss, 0.0) / len(importance.columns)
        for importance in insights.importances
        for name in importance.columns
    }
    importances = tuple(losses.get(name, 0.0) for name in rows.names)
    model = replace(trial.final, predictor=replace(trial.final.supervised, importances=importances))
    units = rows.units if rows.n_units < len(rows) else None
    answers = trial.selection.winner.answers
    return with_summaries(
        model,
        rows.table.frame,
        rows.weights,
        answers=answers,
        units=units,
        related=insights.related,
    )


def _with_latest_errors(model: Model, parts: Sequence[Predicted]) -> Model:
    """Let the intervals learn from the test rows too, which say most about what comes next."""
    y = np.concatenate([part.dataset.y[part.rows] for part in parts])
    answers = np.concatenate([part.answers for part in parts])
    weights = [own for part in parts if (own := part.dataset.weights_of(part.rows)) is not None]
    intervals = fit_intervals(
        y,
        answers,
        np.concatenate(weights) if weights else None,
        is_series=True,
        name=model.supervised.target.name,
    )
    return replace(model, predictor=replace(model.supervised, intervals=intervals))


def _model_findings(trial: Trial) -> Iterator[Finding]:
    entity = trial.final.supervised.ensemble.entity
    if entity and entity not in trial.split.final.roles.insisted:
        message = (
            f"The model knows each {quoted(entity)} by name, and answers for a new one without "
            f"that column. To keep those names out of it and the report, pass "
            f"{option('group', entity)}."
        )
        yield Finding("known_entities", message, (entity,))
    if not trial.is_converged:
        yield Finding("not_converged", _NOT_CONVERGED)
    if trial.final.holds_rows:
        message = (
            "The saved model holds training rows, as nearest neighbours or support vectors. For "
            f"one without them, leave knn and svm out of {option('models')}."
        )
        yield Finding("holds_rows", message)
    if foreign := foreign_part(trial.final.supervised.ensemble):
        yield Finding("not_saved", foreign.refusal, serious=True)
