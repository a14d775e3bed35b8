"""Gathering what the report says about the winner and its rivals."""

from collections.abc import Mapping

from tenfold.inference.model import Model
from tenfold.results.study import Insights
from tenfold.workflows.supervised.contest import Contest
from tenfold.workflows.supervised.curves import learning_curve, setting_curve
from tenfold.workflows.supervised.importance import dispensable, permutation_importance
from tenfold.workflows.supervised.problem import Problem, Rows
from tenfold.workflows.supervised.readable import linear_terms, small_tree


def gather_insights(
    problem: Problem,
    contest: Contest,
    predictor: Model,
    test: Rows,
    strengths: Mapping[str, float],
) -> Insights:
    names = [column.name for column in problem.columns]
    importances = permutation_importance(predictor, test, names, strengths, problem.seed)
    by_merit = sorted(contest.trials, key=lambda trial: -trial.gain)
    leaders = {t.family: next(u for u in by_merit if u.family == t.family) for t in by_merit}
    readable = [t for t in by_merit if t.candidate.readable]
    coefficients, words = linear_terms(readable[0]) if readable else (None, {})
    return Insights(
        importances=importances,
        coefficients=coefficients,
        tree=small_tree(problem) if "tree" in leaders else None,
        words=words,
        setting_curves=[curve for curve in map(setting_curve, leaders.values()) if curve],
        learning_curve=learning_curve(contest.winner.mix.trials[0]),
        dispensable_columns=dispensable(importances),
        curve_metric=problem.objective.for_ranking_settings().metric,
    )
