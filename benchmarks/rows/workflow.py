"""The search inside `tenfold fit`, against the same candidates and folds in scikit-learn."""

from typing import Any

import numpy as np
import polars as pl
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils import all_estimators

from benchmarks.data import BREAST_CANCER
from benchmarks.harness import Row
from tenfold.tables.reading import read
from tenfold.workflows.supervised.candidates import FAMILIES
from tenfold.workflows.supervised.objective import Objective
from tenfold.workflows.supervised.partition import SplitRule, partition
from tenfold.workflows.supervised.plan import Candidate, Shape
from tenfold.workflows.supervised.problem import Problem
from tenfold.workflows.supervised.tuning import Runner, tune

TWINS = dict(all_estimators())
TWINS["MixedNB"] = TWINS["GaussianNB"]


def twin(step: Any) -> Any:
    """Return scikit-learn's estimator of that name. The encoder has none, so both use ours."""
    if not hasattr(step, "get_params") or type(step).__name__ not in TWINS:
        return step
    other = TWINS[type(step).__name__]()
    shared = step.get_params(deep=False).keys() & other.get_params(deep=False).keys()
    return other.set_params(**{name: twin(getattr(step, name)) for name in shared})


def plan(X: Any, y: Any) -> tuple[Problem, list[Candidate]]:
    table = read(pl.DataFrame(X).with_columns(y=y), target="y")
    *columns, target = table.columns.values()
    split = partition(table, None, [column.name for column in columns], SplitRule(target))
    objective = Objective.choose(target, split.train.y, None, None)
    problem = Problem(split.train, tuple(columns), objective, split.folds(), seed=0)
    shape = Shape.of(problem, "normal", insist=False, all_positive=False)
    return problem, [candidate for family in FAMILIES.values() for candidate in family(shape)]


def ours(X: Any, y: Any) -> list[float]:
    problem, candidates = plan(X, y)
    return [tune("", Runner(problem, c), lambda _: None).gain for c in candidates]


def scikit_learn(X: Any, y: Any) -> list[float]:
    problem, candidates = plan(X, y)
    rows = problem.rows.table.frame.drop("y")
    best = []
    for candidate in candidates:
        pipeline = Pipeline([(name, twin(step)) for name, step in candidate.steps])
        if "encode" in pipeline.named_steps:
            pipeline.set_params(encode__kinds=dict.fromkeys(rows.columns, "number"))
        grids = [{name: [value] for name, value in s.items()} for s in candidate.settings]
        search = GridSearchCV(
            pipeline, grids, scoring="roc_auc", cv=problem.folds, refit=False, n_jobs=-1
        )
        best.append(search.fit(rows, problem.rows.y).best_score_)
    return best


def same_best_scores(ours: Any, peer: Any, X: Any, y: Any) -> tuple[bool, str]:
    shortfall = float(np.max(np.subtract(peer, ours)))
    return shortfall < 0.01, f"each best AUC at most {max(shortfall, 0):.4f} lower"


ROWS = [
    Row(
        "search/workflow",
        10,
        [BREAST_CANCER],
        ours,
        {"scikit-learn": scikit_learn},
        same_best_scores,
    )
]
