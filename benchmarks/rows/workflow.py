"""The search inside `tenfold fit`, against the same candidates and folds in scikit-learn."""

from typing import Any

import numpy as np
import polars as pl
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils import all_estimators

from benchmarks.data import BREAST_CANCER
from benchmarks.harness import Row
from tenfold.runtime.threads import thread_map
from tenfold.tables.reading import read
from tenfold.workflows.data.dataset import Dataset
from tenfold.workflows.data.split import Split, SplitRule, split_rows
from tenfold.workflows.selection.candidate import Candidate
from tenfold.workflows.selection.objective import Objective
from tenfold.workflows.selection.out_of_fold import cross_validate
from tenfold.workflows.selection.plan import Plan

TWINS = dict(all_estimators())
TWINS["MixedNB"] = TWINS["GaussianNB"]


def twin(step: Any) -> Any:
    """Return scikit-learn's estimator of that name. The encoder has none, so both use ours."""
    if not hasattr(step, "get_params") or type(step).__name__ not in TWINS:
        return step
    other = TWINS[type(step).__name__]()
    shared = step.get_params(deep=False).keys() & other.get_params(deep=False).keys()
    shared -= {"decision_function_shape"}  # It changes nothing with two classes.
    return other.set_params(**{name: twin(getattr(step, name)) for name in shared})


def plan(X: Any, y: Any) -> tuple[Split, list[Candidate]]:
    table = read(pl.DataFrame(X).with_columns(y=y), target="y")
    *columns, target = table.columns.values()
    split = split_rows(Dataset.of(table, columns, target), None, SplitRule("random", 0.25, 10))
    return split, Plan().candidates(split.train)[0]


def ours(X: Any, y: Any) -> list[float]:
    """Every candidate meets every fold here, as it must in scikit-learn."""
    split, candidates = plan(X, y)
    objective = Objective.choose(split.train, "roc_auc", None)
    ends = np.cumsum([len(valid) for _, valid in split.folds])

    def best_score(candidate: Candidate) -> float:
        result = cross_validate(candidate, split.train, split.folds)
        folds = map(result.take, np.split(np.arange(ends[-1]), ends[:-1]))
        return np.mean([objective.scores(f.y, f.rough_answers(), None) for f in folds], 0).max()

    return thread_map(best_score, candidates)


def scikit_learn(X: Any, y: Any) -> list[float]:
    split, candidates = plan(X, y)
    rows = split.train.table.frame.drop("y")
    best = []
    for candidate in candidates:
        pipeline = Pipeline([(name, twin(step)) for name, step in candidate.pipeline().steps])
        if "encode" in pipeline.named_steps:
            pipeline.set_params(encode__kinds=dict.fromkeys(rows.columns, "number"))
        grids = [
            {name: [value] for name, value in candidate.parameters(s).items()}
            for s in candidate.settings
        ]
        search = GridSearchCV(
            pipeline, grids, scoring="roc_auc", cv=split.folds, refit=False, n_jobs=-1
        )
        best.append(search.fit(rows, split.train.y).best_score_)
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
