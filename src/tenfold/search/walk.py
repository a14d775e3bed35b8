"""One unit of work: the candidates of one branch on one fold, sharing all that they can."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from time import perf_counter
from typing import Any

from sklearn import config_context
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from tenfold.base.inputs import check_weights
from tenfold.base.sweep import Predictions, Setting
from tenfold.runtime.arrays import Ints, Matrix
from tenfold.runtime.threads import check_cancelled, thread_map
from tenfold.search.job import FAILURE, Answer, Job, ModelReader, PredictionReader
from tenfold.search.plan import Branch, configure, leaves
from tenfold.search.predictions import align, predict_alone
from tenfold.search.rows import Fold, private_copy, take, take_pairs, take_params
from tenfold.search.sharing import (
    is_ours,
    offers,
    or_plainly,
    reraise_interrupt,
    transform_sweep,
)


@dataclass(frozen=True)
class Unit:
    """A fold, and all or part of the plan's root number `root`."""

    fold: int
    root: int
    branch: Branch


@dataclass(frozen=True)
class _Rows:
    """A fold's rows after some steps, and what those steps cost each candidate."""

    train: Matrix
    queries: Matrix
    seconds: float
    fitted: Mapping[str, Any] = field(default_factory=dict)


def run_unit(X: Matrix, job: Job, unit: Unit) -> list[Answer]:
    with config_context(**job.config):
        return _Walk(X, job, unit).run()


def first_rows(X: Matrix, job: Job, root: int, step: Any) -> Matrix:
    """Return `X`, or what the step of root number `root` makes of it once for all folds."""
    if isinstance(job.reader, ModelReader) or not offers(step, "prepare_rows"):
        return X

    def prepare() -> Matrix:
        with or_plainly(step):
            return X if is_pairwise(step) else step.prepare_rows(X)
        return X

    return job.prepared.get(root, prepare)


def is_pairwise(step: Any) -> bool:
    with suppress(AttributeError):  # A step need not have tags.
        return bool(get_tags(step).input_tags.pairwise)
    return False


def answer_sweep(
    reader: PredictionReader,
    predictions: Predictions,
    fold: Fold,
    candidates: Sequence[int],
    fit_seconds: float,
) -> Answer:
    start = perf_counter()
    values = reader.read(predictions, fold)
    error = str(values.pop(FAILURE)[0]) if FAILURE in values else None
    seconds = (perf_counter() - start) / len(candidates)
    return Answer(candidates, values, fit_seconds, seconds, error)


class _Walk:
    """Goes down the tree depth first, so that only the rows on the current path are held."""

    def __init__(self, X: Matrix, job: Job, unit: Unit) -> None:
        self.job, self.trunk = job, unit.branch
        self.X = first_rows(X, job, unit.root, unit.branch.step)
        self.fold = job.folds[unit.fold]
        self.train = self.fold.train
        self.y = take(job.target.values, self.train)
        self.known_classes = job.target.classes_among(self.train)
        self.is_pairwise = is_pairwise(unit.branch.step)
        self.fit_params = {
            name: take_params(params, self.train, self.fold.n_rows)
            for name, params in job.plan.fit_params.items()
        }

    def run(self) -> list[Answer]:
        start, reader = perf_counter(), self.job.reader
        train = self.rows_of(self.train)
        queries = (
            None if isinstance(reader, ModelReader) else self.rows_of(reader.queries(self.fold))
        )
        seconds = (perf_counter() - start) / len(self.trunk.candidates)
        return self.descend([self.trunk], _Rows(train, queries, seconds))

    def rows_of(self, rows: Ints) -> Matrix:
        return take_pairs(self.X, rows, self.train) if self.is_pairwise else take(self.X, rows)

    def descend(self, branches: Sequence[Branch], rows: _Rows) -> list[Answer]:
        def visit(branch: Branch) -> list[Answer]:
            check_cancelled()
            return self.transform(branch, rows) if branch.following else self.learn(branch, rows)

        def visit_on_thread(branch: Branch) -> list[Answer]:
            with config_context(**self.job.config):
                return visit(branch)

        if len(branches) > 1 and all(is_ours(learner.step) for learner in leaves(branches)):
            answers = thread_map(visit_on_thread, branches)
        else:
            answers = [visit(branch) for branch in branches]
        return [answer for some in answers for answer in some]

    def transform(self, branch: Branch, rows: _Rows) -> list[Answer]:
        swept = self.sweep_transform(branch, rows)
        answers = []
        for setting, following in zip(branch.settings, branch.following, strict=True):
            start = perf_counter()
            after = next(swept, None)
            candidates = [number for child in following for number in child.candidates]
            if not candidates:
                continue
            try:
                after = after or self.transform_alone(branch, setting, rows)
            except Exception as error:
                answers.append(self.failed(candidates, error))
                continue
            seconds = rows.seconds + (perf_counter() - start) / len(candidates)
            answers += self.descend(following, replace(after, seconds=seconds))
        return answers

    def sweep_transform(self, branch: Branch, rows: _Rows) -> Iterator[_Rows]:
        """Yield the rows under each setting, for as long as sharing works."""
        sweep = transform_sweep(branch.step)
        if (
            sweep is None
            or isinstance(self.job.reader, ModelReader)
            or self.fit_params[branch.name]
        ):
            return
        with or_plainly(branch.step):
            for pair in sweep.sweep_transform(rows.train, self.y, rows.queries, branch.settings):
                yield _Rows(*pair, rows.seconds)

    def transform_alone(self, branch: Branch, setting: Setting, rows: _Rows) -> _Rows:
        step, params = configure(branch.step, setting), self.fit_params[branch.name]
        X, y = private_copy(rows.train), take(self.job.target.given, self.train)
        if hasattr(step, "fit_transform"):
            train = step.fit_transform(X, y, **params)
        else:
            train = step.fit(X, y, **params).transform(X)
        queries = None if rows.queries is None else step.transform(private_copy(rows.queries))
        return _Rows(train, queries, rows.seconds, {**rows.fitted, branch.name: step})

    def learn(self, branch: Branch, rows: _Rows) -> list[Answer]:
        reader, params = self.job.reader, self.fit_params[branch.name]
        can_sweep = offers(branch.step, "sweep") and params.keys() <= {"sample_weight"}
        if can_sweep and not isinstance(reader, ModelReader):
            with or_plainly(branch.step):
                return [self.sweep(branch, rows, reader)]

        def alone(position: int) -> Answer:
            check_cancelled()
            number = branch.candidates[position]
            try:
                with config_context(**self.job.config):
                    return self.learn_alone(branch, branch.settings[position], number, rows)
            except Exception as error:
                return self.failed([number], error)

        positions = range(len(branch.candidates))
        return thread_map(alone, positions) if len(positions) > 1 else [alone(0)]

    def sweep(self, branch: Branch, rows: _Rows, reader: PredictionReader) -> Answer:
        start = perf_counter()
        weights = check_weights(self.fit_params[branch.name].get("sample_weight"), len(self.train))
        predictions = branch.step.sweep(
            rows.train, self.y, rows.queries, branch.settings, reader.methods(branch.step), weights
        )
        predictions = align(predictions, self.known_classes, self.job.target.n_classes)
        seconds = rows.seconds + (perf_counter() - start) / len(branch.candidates)
        return answer_sweep(reader, predictions, self.fold, branch.candidates, seconds)

    def learn_alone(self, branch: Branch, setting: Setting, number: int, rows: _Rows) -> Answer:
        start, reader = perf_counter(), self.job.reader
        learner = configure(branch.step, setting)
        y = [] if self.y is None else [take(self.job.target.given, self.train)]
        learner.fit(private_copy(rows.train), *y, **self.fit_params[branch.name])
        fitted = perf_counter()
        seconds = rows.seconds + fitted - start
        if isinstance(reader, ModelReader):
            model = self.assemble({**rows.fitted, branch.name: learner})
            values, error = reader.read_model(model, self.fold, self.rows_of)
            return Answer([number], values, seconds, perf_counter() - fitted, error)
        methods, classes = reader.methods(learner), self.job.target.classes
        predictions = predict_alone(learner, rows.queries, methods, classes)
        answer = answer_sweep(reader, predictions, self.fold, [number], seconds)
        return replace(answer, score_seconds=perf_counter() - fitted)

    def assemble(self, fitted: Mapping[str, Any]) -> Any:
        names = self.job.plan.step_names
        if names == [""]:
            return fitted[""]
        return Pipeline([(name, fitted.get(name, "passthrough")) for name in names])

    def failed(self, candidates: Sequence[int], error: Exception) -> Answer:
        reraise_interrupt(error)
        if self.job.raises:
            raise error
        return Answer(candidates, {}, 0.0, error=f"{type(error).__name__}: {error}")
