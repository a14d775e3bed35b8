"""A search over a Dask array: one pass for every fold's statistics, and one for every score."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import product
from time import perf_counter
from typing import Any, TypeAlias

import numpy as np
from sklearn.preprocessing import StandardScaler

from tenfold.base.inputs import is_dask
from tenfold.base.streaming import (
    delayed_blocks,
    delayed_call,
    lazily,
    merge_in_order,
    merge_summaries,
    summarise_rows,
)
from tenfold.base.sweep import CannotShare, SummarisesInFull, Summary
from tenfold.metrics.metric import Conventions, RowMean
from tenfold.runtime.arrays import Array, Floats, Ints
from tenfold.search.blocks import around_gaps, cut_blocks, most_blocks
from tenfold.search.job import Answer, Job
from tenfold.search.plan import descendants
from tenfold.search.readers import Readings
from tenfold.search.rows import take
from tenfold.search.scoring import Stacked, StackScorer, methods_for, outputs_for, scored_parts
from tenfold.search.shortcuts import ScalerSweep, adopt_moments
from tenfold.search.summaries import Route, find_routes

# By the number of a route and the number of a set of rows.
_Summaries: TypeAlias = dict[tuple[int, int], Summary | None]


class LazyStandardScaler(StandardScaler):
    """The scaler of a model fitted to a Dask array. It scales one without collecting it."""

    def transform(self, X: Any, copy: bool | None = None) -> Any:
        if is_dask(X):
            return lazily(partial(StandardScaler.transform, self, copy=True), X)
        return super().transform(X, copy)


class StreamedSearch:
    """Reads `X` block by block. The target, the weights and the folds are held in memory."""

    def __init__(self, X: Any, y: Any, job: Job) -> None:
        self._X, self._y, self._job = X, y, job
        self._routes = list(find_routes(job))
        _refuse_unless_streamed(job, self._routes)
        self._totals: list[Any] = []

    def run(self) -> list[list[Answer]]:
        with suppress(CannotShare):
            return self._run(in_full=False)
        try:
            # There are no rows to fall back on, so ask for statistics that always suffice.
            return self._run(in_full=True)
        except CannotShare as error:
            raise ValueError(
                f"This search needs the rows themselves; pass X.compute() if it fits. {error}"
            ) from error

    def _run(self, *, in_full: bool) -> list[list[Answer]]:
        start, reader = perf_counter(), self._job.reader
        assert isinstance(reader, StackScorer)
        summaries = self._summarise_folds(in_full)
        summarised = perf_counter()
        scores = self._score_folds(summaries, reader)
        n_fits = len(self._job.folds) * sum(len(r.learner.candidates) for r in self._routes)
        seconds = (summarised - start) / n_fits, (perf_counter() - summarised) / n_fits
        return [
            [
                Answer(route.learner.candidates, scores[number, fold], *seconds)
                for number, route in enumerate(self._routes)
            ]
            for fold in range(len(self._job.folds))
        ]

    def refit(self, model: Any, candidate: int) -> None:
        """Fit a candidate's model to all rows, which takes a pass only if it has a scaler."""
        number = next(n for n, r in enumerate(self._routes) if candidate in r.learner.candidates)
        X, route, total = self._X, self._routes[number], self._totals[number]
        learner = model[route.learner.name] if route.learner.name else model
        if route.scaler is None:
            with suppress(CannotShare):
                learner.fit_summary(total)
                return
        else:
            scaler = LazyStandardScaler(**route.scaler.get_params())
            adopt_moments(scaler, *total.column_moments())
            model.set_params(**{route.trunk.name: scaler})
            X = scaler.transform(X)
        learner.fit(X, self._y, sample_weight=route.weights)

    def _summarise_folds(self, in_full: bool) -> _Summaries:
        folds = self._job.folds
        blocks = cut_blocks(folds, max(2, most_blocks(self._X.shape[1])))
        gaps = [blocks.gap(fold) for fold in folds]
        in_gaps = [blocks.rows_in_gap(f.train, gap) for f, gap in zip(folds, gaps, strict=True)]
        tasks = self._tasks(
            partial(_ChunkTask.summarise, in_full=in_full), [*in_gaps, *blocks.rows()]
        )
        merged = merge_in_order(tasks, _merge_each)
        summaries: _Summaries = {}
        self._totals = []
        for route in range(len(self._routes)):
            of_blocks = [merged.get((route, len(folds) + b)) for b in range(len(blocks.sizes))]
            self._totals.append(reduce(merge_summaries, of_blocks))
            outside = around_gaps(of_blocks, gaps)
            for fold, gap in enumerate(gaps):
                summaries[route, fold] = merge_summaries(outside[gap], merged.get((route, fold)))
        return summaries

    def _score_folds(
        self, summaries: _Summaries, reader: StackScorer
    ) -> dict[tuple[int, int], Readings]:
        import dask

        parts = [
            (number, part, np.sort(rows))
            for number, fold in enumerate(self._job.folds)
            for part, rows in scored_parts(fold, reader.with_train).items()
        ]
        read = partial(_ChunkTask.read, forms=reader.forms, folds=[fold for fold, _, _ in parts])
        shared = dask.delayed(summaries, traverse=False, pure=False)
        by_chunk = dask.compute(*self._tasks(read, [rows for _, _, rows in parts], shared))
        scores: dict[tuple[int, int], Readings] = {key: {} for key in summaries}
        for route, (number, (fold, part, rows)), (name, form) in product(
            range(len(self._routes)), enumerate(parts), reader.forms.items()
        ):
            key = route, number, name
            pieces = [chunk[key] for chunk in by_chunk if key in chunk]
            scores[route, fold][part, name] = _finish(form, pieces, rows, reader)
        return scores

    def _tasks(self, method: Callable[..., Any], row_sets: Sequence[Ints], *more: Any) -> list[Any]:
        """Return a task for each chunk, which knows where in it each set has its rows."""
        reader = self._job.reader
        weights = reader.weights if isinstance(reader, StackScorer) else None
        ends = np.cumsum([size for size in self._X.chunks[0] if size])
        cuts = [np.split(rows, np.searchsorted(rows, ends[:-1])) for rows in map(np.sort, row_sets)]
        tasks = []
        for number, (X, y) in enumerate(delayed_blocks(self._X, self._y)):
            span = slice(ends[number - 1] if number else 0, ends[number])
            small = np.min_scalar_type(span.stop - span.start)
            chunk = _ChunkTask(
                [replace(r, weights=_within(r.weights, span)) for r in self._routes],
                [(cut[number] - span.start).astype(small) for cut in cuts],
                self._job.target.classes,
                _within(weights, span),
            )
            tasks.append(delayed_call(partial(method, chunk), X, y, *more))
        return tasks


@dataclass(frozen=True)
class _ChunkTask:
    """What a task needs to know about one chunk of `X`, in the chunk's own row numbers."""

    routes: Sequence[Route]
    row_sets: Sequence[Ints]
    classes: Array | None
    score_weights: Floats | None

    def summarise(self, X: Any, y: Array, in_full: bool) -> _Summaries:
        summaries: _Summaries = {}
        for number, route in enumerate(self.routes):
            method = route.sweeper.summarise
            if in_full and isinstance(route.sweeper, SummarisesInFull):
                method = route.sweeper.summarise_in_full
            for row_set, rows in enumerate(self.row_sets):
                if len(rows):
                    block = X[rows], y[rows], take(route.weights, rows)
                    summaries[number, row_set] = summarise_rows(method, *block, self.classes)
        return summaries

    def read(
        self,
        X: Any,
        y: Array,
        summaries: _Summaries,
        forms: Mapping[str, Stacked],
        folds: list[int],
    ) -> dict[tuple[int, int, str], Array]:
        truth = y.astype(np.float64) if self.classes is None else np.searchsorted(self.classes, y)
        pieces = {}
        for (number, route), (row_set, rows) in product(
            enumerate(self.routes), enumerate(self.row_sets)
        ):
            if not len(rows):
                continue
            methods = methods_for(forms.values(), route.learner.step)
            summary, weights = summaries[number, folds[row_set]], take(self.score_weights, rows)
            predictions = route.sweep(summary, X[rows], methods)
            for name, form in forms.items():
                outputs = outputs_for(form, predictions)
                pieces[number, row_set, name] = _condense(form, truth[rows], outputs, weights)
        return pieces


def _condense(form: Stacked, truth: Array, outputs: Array, weights: Floats | None) -> Array:
    """Return a sum over these rows if the score follows from one, or else the predictions."""
    formula = form.metric.formula
    if not isinstance(formula, RowMean):
        is_positions = outputs.dtype.kind == "i"
        return outputs.astype(np.min_scalar_type(outputs.max())) if is_positions else outputs
    total = len(truth) if weights is None else weights.sum()
    return total * formula.mean(truth, outputs, weights if total else None)


def _finish(form: Stacked, pieces: Sequence[Array], rows: Ints, reader: StackScorer) -> Floats:
    formula = form.metric.formula
    if not isinstance(formula, RowMean):
        return reader.score(form, np.concatenate(pieces, axis=1), rows)
    truth, weights = reader.target.truth[rows], take(reader.weights, rows)
    mean = np.sum(pieces, axis=0) / (len(rows) if weights is None else weights.sum())
    return form.metric.sign * formula.finish(mean, truth, weights, Conventions(force_finite=True))


def _merge_each(first: _Summaries, second: _Summaries) -> _Summaries:
    return {key: merge_summaries(first.get(key), second.get(key)) for key in first | second}


def _within(weights: Floats | None, span: slice) -> Floats | None:
    return None if weights is None else weights[span]


def _refuse_unless_streamed(job: Job, routes: Sequence[Route]) -> None:
    if not isinstance(job.reader, StackScorer):
        raise TypeError(f"This search needs all rows in memory. {_WHAT_STREAMS}")
    for stage in descendants(job.plan.roots):
        if stage.offers.summary is None and not isinstance(stage.offers.transform, ScalerSweep):
            raise TypeError(
                f"A search over {type(stage.step).__name__} needs all rows in memory and was "
                f"given a Dask collection. {_WHAT_STREAMS}"
            )
    if len(routes) < len(job.plan.learners):
        raise TypeError(f"This search needs all rows in memory. {_WHAT_STREAMS}")


_WHAT_STREAMS = (
    "Pass X.compute() if it fits. A Dask array can be searched with tenfold's least squares, "
    "ridge, lasso, elastic net or naive Bayes, after at most one StandardScaler that has the same "
    "weights, and with a scorer given by name, such as 'r2', 'accuracy' or 'neg_log_loss'."
)
