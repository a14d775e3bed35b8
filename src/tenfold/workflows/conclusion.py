"""Putting the results of `fit` together."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tenfold.inference.foreign import foreign_part
from tenfold.inference.model import Model
from tenfold.inference.summarising import with_summaries
from tenfold.results.assessment import Assessment
from tenfold.results.columns import ColumnUse, Provenance
from tenfold.results.finding import Finding
from tenfold.results.progress import FindingLog
from tenfold.results.study import FitResult, Insights
from tenfold.runtime.options import option
from tenfold.workflows.data.coarsening import coarsened
from tenfold.workflows.data.dataset import Dataset
from tenfold.workflows.data.groups import group_title
from tenfold.workflows.data.roles import described
from tenfold.workflows.selection.blend import Blend
from tenfold.workflows.selection.residuals import fit_intervals
from tenfold.workflows.study import Study
from tenfold.workflows.verdict.assess import Predicted
from tenfold.workflows.verdict.failures import Display, with_failures
from tenfold.workflows.verdict.rows import prediction_table
from tenfold.workflows.verdict.scenarios import second_scores
from tenfold.workflows.verdict.sentences import (
    assessment_findings,
    scenario_sentences,
    unpredicted_class,
    verdict,
)
from tenfold.workflows.verdict.trial import Trial

_NOT_CONVERGED = "The winner's solver stopped at its limit. Its scores are those of that model."


def conclude(
    trial: Trial,
    insights: Insights,
    suspects: Sequence[str],
    without_suspects: Assessment | None,
    uses: Sequence[ColumnUse],
    display: Display,
    log: FindingLog,
    origin: Provenance,
) -> Study:
    split, winner, is_shareable = trial.split, trial.selection.winner, display.is_shareable
    out_of_fold = Predicted.by(winner, split.train, winner.held_out.rows, winner.answers)
    parts = {"cross_validation": out_of_fold, "test": trial.predicted}
    parts = parts if split.test else {"cross_validation": trial.predicted}
    final = _finished(trial.final, split.final, winner, insights, is_shareable)
    if split.final.time and split.refits_with_test and not split.final.n_classes:
        final = _with_latest_errors(final, [out_of_fold, trial.predicted])
    log.add(_model_findings(trial))

    later, new_groups = second_scores(winner, split, trial.assessment)
    inputs = {column.name: column for column in split.final.columns}
    important = [inputs[importance.column] for importance in insights.importances]
    # Test rows from a file of their own share their numbers with training rows.
    validated = [out_of_fold] if split.refits_with_test else []
    assessment = with_failures(
        trial.assessment, trial.predicted, winner.objective, important, display, validated
    )
    advice = unpredicted_class(assessment, winner)
    test = split.test or split.train
    rows = "later rows" if test.time else "new rows"
    rows += f" with a new {group_title(test.group)}" if test.group else ""
    sentences = verdict(assessment, winner.title, suspects, without_suspects, rows=rows)
    sentences += [*scenario_sentences(later, new_groups), *(finding.message for finding in advice)]
    result = FitResult(
        verdict=sentences,
        columns=described(uses, split.final),
        rows=split.counts(),
        leaderboard=trial.selection.leaderboard,
        best=winner.family,
        assessment=assessment,
        insights=insights,
        findings=[*assessment_findings(assessment), *advice, *log.findings],
        provenance=origin,
        without_suspects=without_suspects,
        later=later,
        new_groups=new_groups,
        holds_rows=final.holds_rows,
    )
    tested = final if trial.tested is trial.final else trial.tested
    return Study(
        result, final, tested, prediction_table(final.supervised, parts, display.copy), is_shareable
    )


def _finished(
    model: Model, dataset: Dataset, winner: Blend, insights: Insights, is_shareable: bool
) -> Model:
    """Add what reasons and drift need: the columns' importances and distributions."""
    losses = {importance.column: max(importance.loss, 0.0) for importance in insights.importances}
    importances = tuple(losses.get(name, 0.0) for name in dataset.names)
    model = replace(model, predictor=replace(model.supervised, importances=importances))
    frame = (coarsened(dataset) if is_shareable else dataset).table.frame
    units = dataset.units if dataset.n_units < len(dataset) else None
    return with_summaries(model, frame, dataset.weights, answers=winner.answers, units=units)


def _with_latest_errors(model: Model, parts: Sequence[Predicted]) -> Model:
    """The saved model learns from the test rows, and so do its intervals: they say most of what
    comes next."""
    y = np.concatenate([part.dataset.y[part.rows] for part in parts])
    answers = np.concatenate([part.answers for part in parts])
    each: list[Any] = [part.dataset.weights_of(part.rows) for part in parts]
    weights = None if each[0] is None else np.concatenate(each)
    intervals = fit_intervals(
        y, answers, weights, is_series=True, name=model.supervised.target.name
    )
    return replace(model, predictor=replace(model.supervised, intervals=intervals))


def _model_findings(trial: Trial) -> Iterator[Finding]:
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
