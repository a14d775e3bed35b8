"""Serves all folds of a learner built on mergeable statistics from one pass over the rows."""

from collections.abc import Collection, Iterator
from copy import copy
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any

import numpy as np
from sklearn import config_context

from tenfold.base.inputs import check_weights
from tenfold.base.streaming import merge_summaries, summarise_rows
from tenfold.base.sweep import CannotShare, Method, Predictions, Summary
from tenfold.runtime.arrays import Floats, Ints, Matrix
from tenfold.search.blocks import Blocks, Gap, around_gaps, cut_blocks
from tenfold.search.executors import Executor, OnDone
from tenfold.search.job import Answer, Job, ModelReader
from tenfold.search.plan import Branch
from tenfold.search.predictions import align
from tenfold.search.rows import take
from tenfold.search.scaling import adopt_moments, becomes_float64, is_standard_scaler
from tenfold.search.sharing import gives_plain_output, offers, or_plainly
from tenfold.search.walk import Unit, answer_sweep, first_rows, is_pairwise, run_unit

_MOST_BLOCKS = 64
# For the summaries, which are taken to be p-by-p, and four to a block once they are merged.
_BUDGET_BYTES = 1 << 29


@dataclass(frozen=True)
class Route:
    """A learner that sweeps summaries, with at most a `StandardScaler` ahead of it."""

    root: int
    trunk: Branch
    learner: Branch
    scaler: Any
    weights: Floats | None

    def take(self, X: Matrix, job: Job, rows: Ints) -> Matrix:
        return take(first_rows(X, job, self.root, self.trunk.step), rows)

    def summarise(self, X: Matrix, job: Job, rows: Ints) -> Summary | None:
        if not len(rows):
            return None
        y, weights = take(job.target.values, rows), take(self.weights, rows)
        return summarise_rows(
            self.learner.step.summarise, self.take(X, job, rows), y, weights, job.target.classes
        )

    def sweep(self, summary: Any, queries: Matrix, methods: Collection[Method]) -> Predictions:
        if summary is None:
            raise ValueError("A fold has no training rows, or none with any weight.")
        scaling = None
        if self.scaler is not None:
            scaling = adopt_moments(copy(self.scaler), *summary.column_moments())
        learner = self.learner
        return learner.step.sweep_summary(summary, scaling, queries, learner.settings, methods)


def find_routes(job: Job) -> Iterator[Route]:
    if isinstance(job.reader, ModelReader):
        return
    for number, root in enumerate(job.plan.roots):
        is_scaled = bool(root.following)
        if is_scaled and not (is_standard_scaler(root.step) and gives_plain_output(root.step)):
            continue
        for learner in root.following[0] if is_scaled else [root]:
            if learner.following or not offers(learner.step, "sweep_summary"):
                continue
            params = job.plan.fit_params[learner.name]
            # The same moments serve the scaler and the learner only if both have the same weights.
            if not _same_weights(params, job.plan.fit_params[root.name]) or is_pairwise(root.step):
                continue
            weights = check_weights(params.get("sample_weight"), job.folds[0].n_rows)
            if is_scaled:
                trunk = replace(root, candidates=learner.candidates, following=[[learner]])
                yield Route(number, trunk, learner, root.step, weights)
            else:
                yield Route(number, learner, learner, None, weights)


def _same_weights(first: dict[str, Any], second: dict[str, Any]) -> bool:
    return (first.keys() | second.keys()) <= {"sample_weight"} and np.array_equal(
        first.get("sample_weight"),  # type: ignore[arg-type]
        second.get("sample_weight"),  # type: ignore[arg-type]
    )


def most_blocks(n_columns: int) -> int:
    return min(_MOST_BLOCKS, _BUDGET_BYTES // (32 * max(1, n_columns) ** 2))


def suits(route: Route, X: Matrix) -> bool:
    """Say whether summaries of `X` are exact, and smaller than its rows."""
    shape: tuple[int, ...] = getattr(X, "shape", ())
    if len(shape) != 2 or shape[1] > shape[0] or most_blocks(shape[1]) < 2:
        return False
    if route.scaler is None:
        return True
    if hasattr(X, "columns"):
        return becomes_float64(np.asarray(take(X, np.arange(1))).dtype)
    return isinstance(X, np.ndarray) and becomes_float64(X.dtype)


@dataclass(frozen=True)
class _FoldUnit(Unit):
    route: Route
    blocks: Blocks
    gap: Gap
    outside_gap: Summary | None
    seconds: float


def run_route(
    X: Matrix, job: Job, route: Route, executor: Executor, on_done: OnDone
) -> list[list[Answer]] | None:
    """Return each fold's answers, or None if the learner cannot summarise these rows."""
    blocks = cut_blocks(job.folds, most_blocks(X.shape[1]))
    gaps = [blocks.gap(fold) for fold in job.folds]
    parts = executor.map(_summarise_block, X, job, [(route, rows) for rows in blocks.rows()])
    outside = None
    with or_plainly(route.learner.step):
        if None not in parts:
            outside = around_gaps([part[0] for part in parts if part], gaps)
    if outside is None:
        return None
    seconds = sum(part[1] for part in parts if part) / len(gaps)
    units = [
        _FoldUnit(fold, route.root, route.trunk, route, blocks, gap, outside[gap], seconds)
        for fold, gap in enumerate(gaps)
    ]
    return executor.map(_run_fold, X, job, units, on_done)


def _summarise_block(
    X: Matrix, job: Job, unit: tuple[Route, Ints]
) -> tuple[Summary | None, float] | None:
    start, (route, rows) = perf_counter(), unit
    with config_context(**job.config), or_plainly(route.learner.step):
        return route.summarise(X, job, rows), perf_counter() - start
    return None


def _run_fold(X: Matrix, job: Job, unit: _FoldUnit) -> list[Answer]:
    start, route, reader, fold = perf_counter(), unit.route, job.reader, job.folds[unit.fold]
    with config_context(**job.config), or_plainly(route.learner.step):
        train = fold.train
        # A plain fit would not know of an absent class, and its priors would differ.
        if isinstance(reader, ModelReader) or not job.target.has_all_classes(train):
            raise CannotShare
        inside_gap = route.summarise(X, job, unit.blocks.rows_in_gap(train, unit.gap))
        summary = merge_summaries(unit.outside_gap, inside_gap)
        queries = route.take(X, job, reader.queries(fold))
        predictions = route.sweep(summary, queries, reader.methods(route.learner.step))
        candidates = route.learner.candidates
        seconds = (unit.seconds + perf_counter() - start) / len(candidates)
        return [answer_sweep(reader, align(predictions, None, 0), fold, candidates, seconds)]
    return run_unit(X, job, unit)
