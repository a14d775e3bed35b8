"""The chosen candidate's prediction for each row, from the fold that held the row out."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tenfold.runtime.arrays import Array, Matrix
from tenfold.search.engine import Collector, local_executor, run
from tenfold.search.job import Answer, Job, PreparedCache
from tenfold.search.plan import make_plan
from tenfold.search.rows import Fold, Target, is_partition

# The most predictions that are held for all candidates while the best is not yet known.
_MOST_KEPT = 1 << 24


def can_predict(target: Target, folds: Sequence[Fold]) -> bool:
    return target.truth is not None and is_partition(folds)


def can_keep(target: Target, folds: Sequence[Fold], n_candidates: int) -> bool:
    return can_predict(target, folds) and n_candidates * target.truth.size <= _MOST_KEPT


def gather(job: Job, answers: Sequence[Sequence[Answer]], key: str, candidate: int) -> Array | None:
    """Return the predictions filed under `key`, or None if any fold has none."""
    target = job.target
    gathered = np.empty_like(target.truth)
    for fold, some in zip(job.folds, answers, strict=True):
        answer = next(answer for answer in some if candidate in answer.candidates)
        if key not in answer.values:
            return None
        outputs = answer.values[key][answer.candidates.index(candidate)]
        gathered[fold.valid] = outputs.reshape(-1, *gathered.shape[1:])
    return gathered if target.classes is None else target.classes[gathered]


def predict_again(model: Any, X: Matrix, job: Job, params: Any, n_jobs: int | None) -> Array | None:
    """Fit one candidate on every fold again, where the search had no cause to keep predictions."""
    plan = make_plan(model, [{}], params)
    reader = Collector(("predict",))
    job = replace(job, plan=plan, reader=reader, raises=True, prepared=PreparedCache())
    return gather(job, run(X, job, local_executor(plan, n_jobs)), "predict", 0)
