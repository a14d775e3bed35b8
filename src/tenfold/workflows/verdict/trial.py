"""One run of choosing a model, fitting it and testing it."""

from collections.abc import Collection
from dataclasses import dataclass

from sklearn.exceptions import ConvergenceWarning

from tenfold.inference.model import Model
from tenfold.results.assessment import Assessment
from tenfold.runtime.threads import thread_map
from tenfold.runtime.warning_log import held_warnings
from tenfold.workflows.data.dataset import Dataset
from tenfold.workflows.data.split import Split
from tenfold.workflows.selection.leaderboard import Selection, select
from tenfold.workflows.selection.plan import Contest
from tenfold.workflows.selection.refit import refit
from tenfold.workflows.verdict.assess import Predicted, assess, predict_by_folds, predict_rows


@dataclass(frozen=True)
class Trial:
    """A chosen model, with its predictions for the test rows and their scores.

    The `tested` model earned the scores, and the `final` one has learned from the test rows too.
    """

    split: Split
    selection: Selection
    tested: Model
    final: Model
    predicted: Predicted
    assessment: Assessment
    is_converged: bool

    @property
    def validated(self) -> Predicted:
        """The winner's predictions for the training rows, each made while it was held out."""
        winner = self.selection.winner
        return Predicted.by(winner, self.split.train, winner.held_out.rows, winner.answers)


@dataclass(frozen=True)
class Retest:
    """Columns that may be leaks, and the scores without them, unless no other column is left."""

    suspects: list[str]
    assessment: Assessment | None = None


def choose_and_test(split: Split, contest: Contest, *, is_kept: bool = True) -> Trial:
    """`select` is not given the test rows. Only a model that `is_kept` learns from them at last."""
    selection = select(split.train, split.folds, split.test is None, contest)
    winner = selection.winner

    def fitted_on(rows: Dataset) -> Model:
        return refit(winner, contest.plan.rows_to_store(rows), is_final=True)

    contest.progress.stage("Fitting and testing the winner")
    datasets = [split.final, split.train] if is_kept and split.refits_with_test else [split.train]
    with held_warnings() as raised:
        models = thread_map(fitted_on, datasets)
    final = models[0]
    tested = models[-1]
    if split.test is None:
        predicted = predict_by_folds(selection, split.folds)
    else:
        predicted = predict_rows(tested, split.test)
    assessment = assess(predicted, contest.objective, winner.threshold)
    is_converged = not any(isinstance(warning, ConvergenceWarning) for warning in raised)
    return Trial(split, selection, tested, final, predicted, assessment, is_converged)


def retest_without(suspects: Collection[str], split: Split, contest: Contest) -> Retest:
    """Start again without the suspects, on the same rows, so that the two scores compare."""
    unsuspected = split.without(suspects)
    if not (suspects and unsuspected.train.columns):
        return Retest(list(suspects))
    contest.progress.stage("Starting again without the suspect columns")
    return Retest(list(suspects), choose_and_test(unsuspected, contest, is_kept=False).assessment)
