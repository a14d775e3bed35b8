"""Gathering what the report says about the winner and its rivals."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from tenfold.inference.model import Model
from tenfold.results.study import Insights
from tenfold.runtime.threads import thread_map
from tenfold.workflows.data.dataset import Dataset
from tenfold.workflows.data.splitting import Fold, shuffled_folds
from tenfold.workflows.explain.curves import learning_curve, setting_curve
from tenfold.workflows.explain.effects import effect_curves
from tenfold.workflows.explain.importance import dispensable, permutation_importance
from tenfold.workflows.explain.readable import linear_terms, small_tree
from tenfold.workflows.selection.blend import Blend, Tuned, tune
from tenfold.workflows.selection.objective import Objective
from tenfold.workflows.selection.refit import refit
from tenfold.workflows.verdict.trial import Trial

# A small table's importances need a fit for each fold, so they make do with few.
_IMPORTANCE_FOLDS = 3
# Nobody reads a column of terms for each of hundreds of classes, and it takes a long fit.
_MOST_CLASSES_READ = 100


def gather_insights(trial: Trial, strengths: Mapping[str, float]) -> Insights:
    split = trial.split
    tested = trial.tested
    winner = trial.selection.winner
    race = trial.selection.race
    objective = winner.objective.before_thresholds()
    held_out = [(tested, split.test)] if split.test else _refitted_folds(winner, split.train)
    importances = permutation_importance(held_out, winner.objective, strengths)

    # Finishers are judged on all the folds, and so come before any that was dropped.
    finished = [tune(r, objective) for r in race.finishers if r.candidate.is_readable]
    error = partial(_error, objective=objective)
    readable = sorted(finished or [t for t in race.screened if t.candidate.is_readable], key=error)
    own = [member for member in winner.members if member.candidate.is_readable]
    is_read = readable and split.train.n_classes <= _MOST_CLASSES_READ
    coefficients, words = linear_terms([*own, *readable][0], objective) if is_read else (None, {})

    by_merit = sorted(race.screened, key=error)
    leaders = {t.candidate.family: t for t in by_merit[::-1]}
    curves = (setting_curve(t, objective) for t in by_merit if t in leaders.values())
    pilot = next(t for t in race.screened if t.result is winner.held_out.pilot)
    return Insights(
        importances=importances,
        effects=effect_curves(
            tested, split.train, winner.held_out.rows, winner.answers, importances
        ),
        coefficients=coefficients,
        tree=small_tree(split.train) if "tree" in leaders else None,
        words=words,
        setting_curves=[curve for curve in curves if curve],
        learning_curve=learning_curve(pilot, split.folds, objective),
        dispensable_columns=dispensable(importances),
        curve_metric=objective.metric.name,
    )


def _error(tuned: Tuned, objective: Objective) -> float:
    return float(objective.losses(tuned.result.y, tuned.answers).mean())


def _refitted_folds(winner: Blend, dataset: Dataset) -> list[tuple[Model, Dataset]]:
    """A small table has no rows set aside, so the winner is fitted without each part in turn."""

    def fitted(fold: Fold) -> tuple[Model, Dataset] | None:
        with suppress(ValueError):  # Too few rows for the winner's setting.
            return refit(winner, dataset.take(fold[0])), dataset.take(fold[1])
        return None

    folds = shuffled_folds(dataset, _IMPORTANCE_FOLDS)
    return [pair for pair in thread_map(fitted, folds) if pair]
