"""Runs a plan over the folds."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline

from tenfold.base.inputs import refuse_dask
from tenfold.base.sweep import Method, Predictions, Setting
from tenfold.runtime.arrays import Array, Ints, Matrix
from tenfold.runtime.threads import using_threads
from tenfold.search.executors import Executor, Processes, Threads, ignore
from tenfold.search.job import Answer, Job, Values
from tenfold.search.plan import Branch, Plan, leaves, make_plan, prune
from tenfold.search.rows import Fold, Target, count_rows, make_folds, read_target
from tenfold.search.sharing import is_ours
from tenfold.search.summaries import find_routes, run_route, suits
from tenfold.search.walk import Unit, first_rows, run_unit


@dataclass(frozen=True)
class FoldPredictions:
    """One fold's predictions under every setting, and the seconds of work that they took.

    `outputs` are aligned to the classes of all rows: a class that the training rows lack has
    probability 0 and decision value -inf. A setting in `errors` has NaN, or class position 0.
    """

    outputs: Predictions
    errors: dict[int, str]
    seconds: float


def predict_folds(
    estimator: Any,
    settings: Sequence[Setting],
    X: Matrix,
    y: ArrayLike,
    folds: Iterable[tuple[ArrayLike, ArrayLike]],
    methods: Collection[Method],
    *,
    sample_weight: ArrayLike | None = None,
    executor: Executor | None = None,
    on_fold: Callable[[float], None] | None = None,
) -> list[FoldPredictions]:
    """Predict each fold's validation rows under each setting, sharing all work that can be.

    `sample_weight` goes to the last step. `on_fold` is given shares of the work that sum to 1.
    """
    refuse_dask(estimator, X)
    prefix = f"{estimator.steps[-1][0]}__" if isinstance(estimator, Pipeline) else ""
    params = {} if sample_weight is None else {f"{prefix}sample_weight": np.asarray(sample_weight)}
    plan = make_plan(estimator, settings, params)
    target = read_target(y, is_classes=is_classifier(plan.learners[0].step))
    if target.truth is None:
        raise ValueError("y must hold one label, or finite numbers, for each row.")
    job = Job(plan, target, make_folds(folds, count_rows(X)), Collector(tuple(methods)))
    answers = run(X, job, executor or local_executor(plan), on_fold or ignore)
    return [
        FoldPredictions(
            {m: _stack(some, m, len(settings), fold, target) for m in methods},
            {number: a.error for a in some if a.error for number in a.candidates},
            sum((a.fit_seconds + a.score_seconds) * len(a.candidates) for a in some),
        )
        for fold, some in zip(job.folds, answers, strict=True)
    ]


def local_executor(
    plan: Plan, n_jobs: int | None = None, pre_dispatch: int | str = "2*n_jobs"
) -> Executor:
    if all(is_ours(learner.step) for learner in plan.learners):
        return Threads(n_jobs)
    return Processes(n_jobs, pre_dispatch)


def run(
    X: Matrix, job: Job, executor: Executor, on_share: Callable[[float], None] = ignore
) -> list[list[Answer]]:
    """Return the answers of each fold, which between them cover every candidate once."""
    n_fits = len(job.folds) * sum(len(root.candidates) for root in job.plan.roots)

    def on_done(unit: Unit) -> None:
        on_share(len(unit.branch.candidates) / n_fits)

    answers: list[list[Answer]] = [[] for _ in job.folds]
    waiting = set(job.plan.learners)
    for route in find_routes(job):
        if suits(route, X) and (by_fold := run_route(X, job, route, executor, on_done)):
            waiting.remove(route.learner)
            for so_far, more in zip(answers, by_fold, strict=True):
                so_far += more

    units = _make_units(job, waiting, executor.units_wanted)
    if units and isinstance(executor, Threads):
        # Here every thread can help to prepare the rows; inside a unit the others would wait.
        with using_threads(executor.n_jobs):
            first_rows(X, job, units[0].root, units[0].branch.step)
    for unit, more in zip(units, executor.map(run_unit, X, job, units, on_done), strict=True):
        answers[unit.fold] += more
    return answers


def _make_units(job: Job, learners: Collection[Branch], wanted: int) -> list[Unit]:
    """Make a unit of each root and fold; to get enough, cut roots and repeat their prefixes."""
    n_cuts = -(-wanted // (len(job.folds) * len(job.plan.roots)))
    units = []
    for number, root in enumerate(job.plan.roots):
        own = [learner for learner in leaves([root]) if learner in learners]
        for cut in range(n_cuts):
            part = set(own[cut * len(own) // n_cuts : (cut + 1) * len(own) // n_cuts])
            if branch := prune(root, part):
                units += [Unit(fold, number, branch) for fold in range(len(job.folds))]
    return units


@dataclass(frozen=True)
class Collector:
    wanted: tuple[Method, ...]

    def queries(self, fold: Fold) -> Ints:
        return fold.valid

    def methods(self, learner: Any) -> Collection[Method]:
        return self.wanted

    def read(self, predictions: Predictions, fold: Fold) -> Values:
        return {method: predictions[method] for method in self.wanted}


def _stack(
    answers: Sequence[Answer], method: Method, n_settings: int, fold: Fold, target: Target
) -> Array:
    shape = (n_settings, len(fold.valid))
    if target.classes is None:
        stack = np.full((*shape, *target.truth.shape[1:]), np.nan)
    elif method == "predict":
        stack = np.zeros(shape, dtype=np.intp)
    elif method == "decision_function" and target.n_classes == 2:
        stack = np.full(shape, np.nan)
    else:
        stack = np.full((*shape, target.n_classes), np.nan)
    for answer in answers:
        if answer.values:
            outputs = answer.values[method]
            stack[answer.candidates] = outputs.reshape(len(outputs), *stack.shape[1:])
    return stack
