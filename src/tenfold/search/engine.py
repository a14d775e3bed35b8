"""Runs a plan over the folds. This is the one cross-validation loop."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_classifier

from tenfold.base.inputs import check_weights, refuse_dask
from tenfold.base.sweep import Method, Predictions, Setting
from tenfold.runtime.arrays import Array, Matrix
from tenfold.runtime.threads import using_threads
from tenfold.runtime.warning_log import warn
from tenfold.search.executors import Threads, local_executor
from tenfold.search.job import Answer, Answered, Executor, Job, UnitCall, ignore
from tenfold.search.plan import Stage, leaves, make_plan, prune
from tenfold.search.readers import Collector
from tenfold.search.rows import Target, count_rows, make_folds, read_target
from tenfold.search.sharing import Attempt, Way
from tenfold.search.summaries import find_routes, summarised_folds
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

    `sample_weight` has a weight for each row of `X`, and goes to the last step if its `fit` takes
    weights. `on_fold` is given shares of the work that sum to 1.
    """
    refuse_dask(estimator, X)
    n_rows = count_rows(X)
    plan = make_plan(estimator, settings, {}, weights=check_weights(sample_weight, n_rows))
    target = read_target(y, is_classes=is_classifier(plan.learners[0].step))
    if target.truth is None:
        raise ValueError("y must hold one label, or finite numbers, for each row.")
    job = Job(plan, target, make_folds(folds, n_rows), Collector(tuple(methods)))
    answers = run(X, job, executor or local_executor(plan), on_fold or ignore).answers
    return [
        FoldPredictions(
            {m: _stack(some, m, (len(settings), len(fold.valid)), target) for m in methods},
            {number: a.error for a in some if a.error for number in a.candidates},
            sum((a.fit_seconds + a.score_seconds) * len(a.candidates) for a in some),
        )
        for fold, some in zip(job.folds, answers, strict=True)
    ]


class FoldAnswers(NamedTuple):
    """Each fold's answers, which cover every candidate once, and how often each way was taken."""

    answers: list[list[Answer]]
    ways: Counter[tuple[str, Way]]


def run(
    X: Matrix, job: Job, executor: Executor, on_share: Callable[[float], None] = ignore
) -> FoldAnswers:
    n_fits = len(job.folds) * sum(len(root.candidates) for root in job.plan.roots)
    answers: list[list[Answer]] = [[] for _ in job.folds]
    log: list[Attempt] = []

    def run_all(work: Sequence[tuple[Unit, UnitCall[Answered]]]) -> None:
        def on_done(position: int) -> None:
            on_share(len(work[position][0].trunk.candidates) / n_fits)

        results = executor.map([call for _, call in work], X, job, on_done)
        for (unit, _), (more, attempts) in zip(work, results, strict=True):
            answers[unit.fold] += more
            log.extend(attempts)

    waiting = set(job.plan.learners)
    for route in find_routes(job):
        if route.suits(X, job) and (work := summarised_folds(X, job, route, executor, log)):
            waiting.remove(route.learner)
            run_all(work)
    if units := _make_units(job, waiting, executor.units_wanted):
        if isinstance(executor, Threads):
            # Here every thread can help to prepare the rows; inside a unit the others would wait.
            with using_threads(executor.n_jobs):
                first_rows(X, job, units[0].root, units[0].trunk, log)
        run_all([(unit, partial(run_unit, unit)) for unit in units])

    if not any(answer.error for some in answers for answer in some):
        _report_faults(log, raises=job.raises)
    return FoldAnswers(answers, Counter((step, way) for step, way, fault in log if not fault))


def _report_faults(log: Iterable[Attempt], *, raises: bool) -> None:
    """No plain fit failed, so an error in shared work was not the fault of a setting or the data.

    After a ValueError, which may be only a stricter check of the input, the plain results stand.
    """
    for step, fault in {step: fault for step, _, fault in log if fault}.items():
        message = f"Sharing work in {step} failed where plain fits succeed, which is a bug in it."
        if raises or not isinstance(fault, ValueError):
            fault.add_note(message)
            raise fault
        warn(f"{message} The results are right, but came more slowly. {fault!r}", RuntimeWarning)


def _make_units(job: Job, learners: Collection[Stage], wanted: int) -> list[Unit]:
    """Make a unit of each root and fold; to get enough, cut roots and repeat their prefixes."""
    n_cuts = -(-wanted // (len(job.folds) * len(job.plan.roots)))
    units = []
    for number, root in enumerate(job.plan.roots):
        own = [learner for learner in leaves([root]) if learner in learners]
        for cut in range(n_cuts):
            part = set(own[cut * len(own) // n_cuts : (cut + 1) * len(own) // n_cuts])
            if trunk := prune(root, part):
                units += [Unit(fold, number, trunk) for fold in range(len(job.folds))]
    return units


def _stack(
    answers: Sequence[Answer], method: Method, shape: tuple[int, int], target: Target
) -> Array:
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
