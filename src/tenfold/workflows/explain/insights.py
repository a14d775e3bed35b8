"""Gathering what the report says about the winner and its rivals."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from tenfold.inference.formula import formula_of
from tenfold.inference.model import Model
from tenfold.results.study import Coefficients, Formula, Insights
from tenfold.runtime.threads import thread_map
from tenfold.workflows.data.dataset import Dataset
from tenfold.workflows.data.splitting import Fold, shuffled_folds
from tenfold.workflows.explain.curves import learning_curve, setting_curve
from tenfold.workflows.explain.effects import effect_curves
from tenfold.workflows.explain.importance import dispensable, permutation_importance, plan_shuffles
from tenfold.workflows.explain.readable import TellingWords, linear_terms
from tenfold.workflows.explain.related import Relations
from tenfold.workflows.explain.rules import own_tree, small_tree
from tenfold.workflows.selection.blend import mean_error, tune
from tenfold.workflows.selection.refit import refit
from tenfold.workflows.verdict.trial import Trial

# A table of up to so many rows is refitted on two thirds of them. A larger one is refitted on a
# half, so that two fits, which test every row, cost about as much as one on all.
_FEW_ROWS = 300
# Fewer held-out rows than these leave the intervals too wide to tell a column from noise.
_ENOUGH_ROWS = 1_000
# More rows to learn from would hardly change which columns matter.
_MOST_REFITTED = 5_000
# Nobody reads a column of terms for each of hundreds of classes, and it takes a long fit.
_MOST_CLASSES_READ = 100


def gather_insights(trial: Trial, strengths: Mapping[str, float]) -> Insights:
    split = trial.split
    tested = trial.tested
    winner = trial.selection.winner
    race = trial.selection.race
    objective = winner.objective.before_thresholds()
    relations = Relations.of(split.train, strengths)
    groups, n_rows = plan_shuffles(relations.groups)
    importances = permutation_importance(_held_out(trial, n_rows), winner.objective, groups)
    formula = formula_of(trial.own_model.supervised, trial.final.layout)
    coefficients, words = _linear_terms(trial, formula)

    by_merit = sorted(race.screened, key=partial(mean_error, objective=objective))
    leaders = {t.candidate.family: t for t in by_merit[::-1]}
    curves = (setting_curve(t, objective) for t in by_merit if t in leaders.values())
    pilot = next(t for t in race.screened if t.result is winner.held_out.pilot)
    tree = own_tree(trial.own_model, split.final) if winner.family == "tree" else None
    is_own_tree = tree is not None
    if tree is None and "tree" in leaders:
        tree = small_tree(split.train)
    return Insights(
        importances=importances,
        effects=effect_curves(
            tested, split.train, winner.held_out.rows, winner.answers, importances, relations
        ),
        related=[group for group in relations.groups if len(group) > 1],
        formula=formula,
        coefficients=coefficients,
        tree=tree,
        is_own_tree=is_own_tree,
        words=words,
        setting_curves=[curve for curve in curves if curve],
        learning_curve=learning_curve(pilot, split.folds, objective),
        dispensable_columns=dispensable(importances),
        curve_metric=objective.metric.name,
    )


def _linear_terms(
    trial: Trial, formula: Formula | None
) -> tuple[Coefficients | None, TellingWords]:
    """Return the winner's own terms if it is linear, and otherwise the best linear model's."""
    winner = trial.selection.winner
    race = trial.selection.race
    objective = winner.objective.before_thresholds()
    own = [member for member in winner.members if member.candidate.is_readable]
    if formula and not len(own) == len(winner.members) == 1:
        return formula, {}
    # Finishers are judged on all the folds, and so come before any that was dropped.
    finished = [tune(r, objective) for r in race.finishers if r.candidate.is_readable]
    rivals = finished or [tuned for tuned in race.screened if tuned.candidate.is_readable]
    if not rivals or objective.n_classes > _MOST_CLASSES_READ:
        return None, {}
    best = own[0] if own else min(rivals, key=partial(mean_error, objective=objective))
    return linear_terms(best, objective, is_winner=winner.members == (best,))


def _held_out(trial: Trial, n_rows: int) -> list[tuple[Model, Dataset]]:
    """Return about `n_rows` rows, each with a fit of the winner that has not seen it."""
    test = trial.split.test
    train = trial.split.train
    held_out = [(trial.tested, test.take(test.sample(n_rows)))] if test else []
    if test and len(test) >= min(n_rows, _ENOUGH_ROWS):
        return held_out
    if train.time:
        folds = trial.split.folds[:1] if test else trial.split.folds[:2]
    else:
        folds = shuffled_folds(train, 3 if len(train) <= _FEW_ROWS and not test else 2)
    if len(folds[0][1]) >= n_rows:
        folds = folds[:1]

    def fitted(fold: Fold) -> tuple[Model, Dataset] | None:
        learned = train.take(train.sample(_MOST_REFITTED, fold[0]))
        unseen = train.take(train.sample(max(n_rows, _ENOUGH_ROWS) // len(folds), fold[1]))
        with suppress(ValueError):  # Too few rows for the winner's setting.
            return refit(trial.selection.winner, learned), unseen
        return None

    return held_out + [pair for pair in thread_map(fitted, folds) if pair]
