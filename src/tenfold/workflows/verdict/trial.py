"""One run of choosing a model, fitting it and testing it."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from sklearn.exceptions import ConvergenceWarning

from tenfold.inference.model import Model
from tenfold.results.assessment import Assessment
from tenfold.runtime.threads import thread_map
from tenfold.runtime.warning_log import held_warnings
from tenfold.workflows.data.dataset import Dataset
from tenfold.workflows.data.split import Split, split_for_other_entities
from tenfold.workflows.selection.familiarity import with_familiarity
from tenfold.workflows.selection.leaderboard import Selection, select
from tenfold.workflows.selection.plan import Contest
from tenfold.workflows.selection.refit import refit
from tenfold.workflows.verdict.assess import Predicted, predict_by_folds, predict_rows
from tenfold.workflows.verdict.repeating import assess_after


@dataclass(frozen=True)
class Trial:
    """A chosen model, with its predictions for the test rows and their scores.

    The `tested` model earned the scores, and the `final` one has learned from the test rows too.
    A model that learns entities by name has an `other` trial: on new entities if this one is on
    known ones, and the reverse.
    """

    split: Split
    selection: Selection
    tested: Model
    final: Model
    predicted: Predicted
    assessment: Assessment
    is_converged: bool
    other: "Trial | None" = None

    @property
    def own_model(self) -> Model:
        """The final model without the part that the other trial chose."""
        predictor = self.final.supervised
        ensemble = predictor.ensemble.only(for_new=bool(self.other and self.split.final.group))
        return replace(self.final, predictor=replace(predictor, ensemble=ensemble))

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
        stored = contest.plan.rows_to_store(rows)
        reuses = stored is split.train and split.sets_rows_aside
        model = refit(winner, stored, is_final=True, reuses=reuses)
        return with_familiarity(model, stored)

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
    assessment = assess_after(split.train, predicted, contest.objective, winner.threshold)
    is_converged = not any(isinstance(warning, ConvergenceWarning) for warning in raised)
    return Trial(split, selection, tested, final, predicted, assessment, is_converged)


def for_all_entities(trial: Trial, contest: Contest) -> Trial:
    """Choose a model for the other entities too, and join the two so that each row gets its own."""
    split = trial.split
    if (other_split := split_for_other_entities(split)) is None:
        return trial
    contest.progress.stage(f"Starting again for {'known' if split.final.group else 'new'} entities")
    other = choose_and_test(other_split, contest)
    known, new = (other, trial) if split.final.group else (trial, other)
    ensemble = replace(
        known.final.supervised.ensemble,
        entity=split.final.entity,
        for_new=new.final.supervised.ensemble.members,
        new_intervals=new.final.supervised.intervals,
    )
    predictor = replace(
        trial.final.supervised,
        ensemble=ensemble,
        intervals=known.final.supervised.intervals,
    )
    final = replace(trial.final, predictor=predictor)
    trial = replace(trial, final=final, other=other)
    if not (split.test and split.has_test_file):
        return trial
    predicted = predict_rows(final, split.test)
    assessment = assess_after(split.train, predicted, contest.objective, predictor.threshold)
    return replace(trial, predicted=predicted, assessment=assessment)


def retest_without(suspects: Collection[str], split: Split, contest: Contest) -> Retest:
    """Start again without the suspects, on the same rows, so that the two scores compare."""
    unsuspected = split.without(suspects)
    if not (suspects and unsuspected.train.columns):
        return Retest(list(suspects))
    contest.progress.stage("Starting again without the suspect columns")
    return Retest(list(suspects), choose_and_test(unsuspected, contest, is_kept=False).assessment)
