"""Serves all folds of a learner built on mergeable statistics from one pass over the rows."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np
from sklearn import config_context

from tenfold.base.inputs import check_weights
from tenfold.base.streaming import merge_summaries, summarise_rows
from tenfold.base.sweep import CannotShare, Method, Predictions, Summary, SweepsSummary
from tenfold.runtime.arrays import Floats, Ints, Matrix
from tenfold.search.blocks import Blocks, Gap, around_gaps, cut_blocks, most_blocks
from tenfold.search.job import Answered, Executor, Job, UnitCall
from tenfold.search.plan import Stage, configure
from tenfold.search.readers import ModelReader, align
from tenfold.search.rows import take
from tenfold.search.sharing import Attempt, attempt
from tenfold.search.shortcuts import ScalerSweep, adopt_moments, becomes_float64
from tenfold.search.walk import Unit, answer_from, first_rows, run_unit


@dataclass(frozen=True)
class Route:
    """A learner that sweeps summaries, with at most a `StandardScaler` ahead of it."""

    root: int
    trunk: Stage
    learner: Stage
    sweeper: SweepsSummary
    scaler: Any
    weights: Floats | None

    def suits(self, X: Matrix, job: Job) -> bool:
        """Say whether summaries of `X` are exact, smaller than its rows, and of use twice."""
        shape: tuple[int, ...] = getattr(X, "shape", ())
        if len(shape) != 2 or shape[1] > shape[0] or most_blocks(shape[1]) < 2:
            return False
        if len(job.folds) == 1 and self.learner.offers.sweep is not None:
            return False
        if self.scaler is None:
            return True
        if hasattr(X, "columns"):
            return becomes_float64(np.asarray(take(X, np.arange(1))).dtype)
        return isinstance(X, np.ndarray) and becomes_float64(X.dtype)

    def summarise(self, X: Matrix, job: Job, rows: Ints) -> Summary | None:
        if not len(rows):
            return None
        block = take(X, rows), take(job.target.values, rows), take(self.weights, rows)
        return summarise_rows(self.sweeper.summarise, *block, job.target.classes)

    def sweep(self, summary: Any, queries: Matrix, methods: Collection[Method]) -> Predictions:
        if summary is None:
            raise ValueError("A fold has no training rows, or none with any weight.")
        scaling = None
        if self.scaler is not None:
            scaling = adopt_moments(configure(self.scaler, {}), *summary.column_moments())
        settings = self.learner.settings
        return align(self.sweeper.sweep_summary(summary, scaling, queries, settings, methods))


def find_routes(job: Job) -> Iterator[Route]:
    for number, root in enumerate(job.plan.roots):
        is_scaled = isinstance(root.offers.transform, ScalerSweep)
        for learner in root.following[0] if is_scaled else [root]:
            sweeper, weights = learner.offers.summary, learner.fit_params.get("sample_weight")
            # The same moments serve the scaler and the learner only if both have the same weights.
            if (
                sweeper is None
                or root.is_pairwise
                or {*root.fit_params, *learner.fit_params} - {"sample_weight"}
                or not np.array_equal(weights, root.fit_params.get("sample_weight"))  # type: ignore[arg-type]
            ):
                continue
            weights = check_weights(weights, job.folds[0].n_rows)
            if is_scaled:
                trunk = replace(root, candidates=learner.candidates, following=[[learner]])
                yield Route(number, trunk, learner, sweeper, root.step, weights)
            else:
                yield Route(number, learner, learner, sweeper, None, weights)


def summarised_folds(
    X: Matrix, job: Job, route: Route, executor: Executor, log: list[Attempt]
) -> list[tuple[Unit, UnitCall[Answered]]]:
    """Summarise the blocks, and return each fold's work; or none if the learner declines."""
    blocks = cut_blocks(job.folds, most_blocks(X.shape[1]))
    gaps = [blocks.gap(fold) for fold in job.folds]
    start = perf_counter()
    parts = executor.map([partial(_summarise, route, rows) for rows in blocks.rows()], X, job)
    log += [entry for _, attempts in parts for entry in attempts]
    if all(found for found, _ in parts):
        with attempt(log, route.sweeper, "summarised"):
            outside = around_gaps([found[0] for found, _ in parts], gaps)
            seconds = (perf_counter() - start) / len(gaps)
            units = [Unit(fold, route.root, route.trunk) for fold in range(len(gaps))]
            return [
                (unit, partial(_run_fold, unit, route, blocks, gap, outside[gap], seconds))
                for unit, gap in zip(units, gaps, strict=True)
            ]
    return []


def _summarise(
    route: Route, rows: Ints, X: Matrix, job: Job
) -> tuple[list[Summary | None], list[Attempt]]:
    """Return a list of the block's summary, which is empty if there can be none."""
    log: list[Attempt] = []
    with config_context(**job.config), attempt(log, route.sweeper, "summarised"):
        return [route.summarise(first_rows(X, job, route.root, route.trunk, log), job, rows)], log
    return [], log


def _run_fold(
    unit: Unit,
    route: Route,
    blocks: Blocks,
    gap: Gap,
    outside_gap: Summary | None,
    seconds: float,
    X: Matrix,
    job: Job,
) -> Answered:
    start, reader, fold = perf_counter(), job.reader, job.folds[unit.fold]
    log: list[Attempt] = []
    with config_context(**job.config), attempt(log, route.sweeper, "summarised"):
        train, candidates = fold.train, route.learner.candidates
        # A plain fit would not know of an absent class, and its priors would differ.
        if isinstance(reader, ModelReader) or not job.target.has_all_classes(train):
            raise CannotShare
        rows = first_rows(X, job, route.root, route.trunk, log)
        inside_gap = route.summarise(rows, job, blocks.rows_in_gap(train, gap))
        summary, queries = merge_summaries(outside_gap, inside_gap), reader.queries(fold)
        predictions = route.sweep(summary, take(rows, queries), reader.methods(route.sweeper))
        seconds = (seconds + perf_counter() - start) / len(candidates)
        return [answer_from(predictions, reader, fold, candidates, seconds)], log
    answers, more = run_unit(unit, X, job)
    return answers, log + more
