"""One run of choosing a model, fitting it and testing it."""

from dataclasses import dataclass
from typing import Any

from sklearn.exceptions import ConvergenceWarning

from tenfold.inference.model import Model
from tenfold.results.assessment import Assessment
from tenfold.results.progress import Progress
from tenfold.runtime.threads import thread_map
from tenfold.runtime.warning_log import held_warnings
from tenfold.workflows.data.coarsening import coarsened
from tenfold.workflows.data.split import Split
from tenfold.workflows.selection.leaderboard import Selection, select
from tenfold.workflows.selection.objective import Objective
from tenfold.workflows.selection.plan import Plan
from tenfold.workflows.selection.refit import refit
from tenfold.workflows.verdict.assess import Predicted, assess, predict_by_folds, predict_rows


@dataclass(frozen=True)
class Trial:
    """`tested` earned the test scores, and `final` has learned from the test rows as well."""

    split: Split
    selection: Selection
    tested: Model
    final: Model
    predicted: Predicted
    assessment: Assessment
    is_converged: bool


def choose_and_test(
    split: Split,
    objective: Objective,
    plan: Plan,
    executor: Any,
    progress: Progress,
    *,
    keep: bool = True,
) -> Trial:
    """`select` is not given the test rows. Without `keep`, no model learns from them at all."""
    selection = select(
        split.train, split.folds, split.test is None, objective, plan, executor, progress
    )
    winner = selection.winner

    progress.stage("Fitting and testing the winner")
    datasets = [split.final, split.train] if keep and split.refits_with_test else [split.train]
    with held_warnings() as raised:
        models = thread_map(
            lambda rows: refit(winner, coarsened(rows) if plan.shareable else rows, is_final=True),
            datasets,
        )
    if split.test is None:
        predicted = predict_by_folds(selection, split.folds)
    else:
        predicted = predict_rows(models[-1], split.test)
    assessment = assess(predicted, objective, winner.threshold)
    is_converged = not any(isinstance(warning, ConvergenceWarning) for warning in raised)
    return Trial(split, selection, models[-1], models[0], predicted, assessment, is_converged)
