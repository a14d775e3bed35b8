"""One unit of work: the candidates of one trunk on one fold, sharing all that they can."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from time import perf_counter
from typing import Any, NamedTuple

from sklearn import config_context
from sklearn.pipeline import Pipeline

from tenfold.base.inputs import check_weights
from tenfold.base.sweep import Predictions, Setting
from tenfold.runtime.arrays import Ints, Matrix
from tenfold.runtime.threads import check_cancelled, thread_map
from tenfold.search.job import Answer, Answered, Job
from tenfold.search.plan import Stage, configure
from tenfold.search.readers import ModelReader, PredictionReader, align, predict_alone
from tenfold.search.rows import FoldRows, private_copy, take, take_pairs, take_params
from tenfold.search.sharing import Attempt, attempt, reraise_interrupt


class Unit(NamedTuple):
    """A fold, and all or part of the plan's root number `root`."""

    fold: int
    root: int
    trunk: Stage


class _Passed(NamedTuple):
    """A fold's rows after some steps, and what those steps cost each candidate."""

    train: Matrix
    queries: Matrix
    seconds: float
    fitted: Mapping[str, Any] = {}


def run_unit(unit: Unit, X: Matrix, job: Job) -> Answered:
    with config_context(**job.config):
        walk = _Walk(X, job, unit)
        return walk.run(), walk.log


def first_rows(X: Matrix, job: Job, root: int, trunk: Stage, log: list[Attempt]) -> Matrix:
    """Return `X`, or what the step of root number `root` makes of it once for all folds."""
    preparer = trunk.offers.rows
    if preparer is None or trunk.is_pairwise:
        return X

    def prepare() -> Matrix:
        with attempt(log, preparer, "prepared"):
            return preparer.prepare_rows(X)
        return X

    return job.prepared.get(root, prepare)


def answer_from(
    predictions: Predictions,
    reader: PredictionReader,
    fold: FoldRows,
    candidates: Sequence[int],
    fit_seconds: float,
) -> Answer:
    start = perf_counter()
    values, error = reader.read(predictions, fold)
    seconds = (perf_counter() - start) / len(candidates)
    return Answer(candidates, values, fit_seconds, seconds, error)


class _Walk:
    """Goes down the tree depth first, so that only the rows on the current path are held."""

    def __init__(self, X: Matrix, job: Job, unit: Unit) -> None:
        self.job, self.trunk, self.fold = job, unit.trunk, job.folds[unit.fold]
        self.log: list[Attempt] = []
        self.X = first_rows(X, job, unit.root, unit.trunk, self.log)
        self.train = self.fold.train
        self.y = take(job.target.values, self.train)
        self.known_classes = job.target.classes_among(self.train)

    def run(self) -> list[Answer]:
        start, reader = perf_counter(), self.job.reader
        train = self.rows_of(self.train)
        asked = None if isinstance(reader, ModelReader) else reader.queries(self.fold)
        queries = None if asked is None else self.rows_of(asked)
        seconds = (perf_counter() - start) / len(self.trunk.candidates)
        return self.descend([self.trunk], _Passed(train, queries, seconds))

    def rows_of(self, rows: Ints) -> Matrix:
        if self.trunk.is_pairwise:
            return take_pairs(self.X, rows, self.train)
        return take(self.X, rows)

    def fit_params(self, stage: Stage) -> dict[str, Any]:
        return take_params(stage.fit_params, self.train, self.fold.n_rows)

    def each(
        self, work: Callable[[int], list[Answer]], count: int, *, on_threads: bool
    ) -> list[Answer]:
        def on_thread(position: int) -> list[Answer]:
            with config_context(**self.job.config):
                return work(position)

        if count > 1 and on_threads:
            return [answer for some in thread_map(on_thread, range(count)) for answer in some]
        return [answer for position in range(count) for answer in work(position)]

    def descend(self, stages: Sequence[Stage], rows: _Passed) -> list[Answer]:
        def visit(position: int) -> list[Answer]:
            check_cancelled()
            stage = stages[position]
            return self.transform(stage, rows) if stage.following else self.learn(stage, rows)

        return self.each(visit, len(stages), on_threads=all(s.suits_threads for s in stages))

    def transform(self, stage: Stage, rows: _Passed) -> list[Answer]:
        swept = self.sweep_transform(stage, rows)
        answers = []
        for setting, following in zip(stage.settings, stage.following, strict=True):
            start, after = perf_counter(), next(swept, None)
            candidates = [number for child in following for number in child.candidates]
            if not candidates:
                continue
            try:
                after = after or self.transform_alone(stage, setting, rows)
            except Exception as error:
                answers.append(self.failed(candidates, error))
                continue
            seconds = rows.seconds + (perf_counter() - start) / len(candidates)
            answers += self.descend(following, after._replace(seconds=seconds))
        next(swept, None)  # Lets the sweep finish.
        return answers

    def sweep_transform(self, stage: Stage, rows: _Passed) -> Iterator[_Passed]:
        """Yield the rows under each setting, for as long as sharing works."""
        if (sweeper := stage.offers.transform) is not None and not stage.fit_params:
            with attempt(self.log, stage.step, "swept"):
                for pair in sweeper.sweep_transform(
                    rows.train, self.y, rows.queries, stage.settings
                ):
                    yield _Passed(*pair, rows.seconds)

    def transform_alone(self, stage: Stage, setting: Setting, rows: _Passed) -> _Passed:
        step, params = self.unfitted(stage, setting), self.fit_params(stage)
        X, y = private_copy(rows.train), take(self.job.target.given, self.train)
        if hasattr(step, "fit_transform"):
            train = step.fit_transform(X, y, **params)
        else:
            train = step.fit(X, y, **params).transform(X)
        queries = None if rows.queries is None else step.transform(private_copy(rows.queries))
        return _Passed(train, queries, rows.seconds, {**rows.fitted, stage.name: step})

    def learn(self, stage: Stage, rows: _Passed) -> list[Answer]:
        start, reader, sweeper = perf_counter(), self.job.reader, stage.offers.sweep
        params = self.fit_params(stage)
        takes_params = params.keys() <= {"sample_weight"}
        if sweeper is not None and takes_params and not isinstance(reader, ModelReader):
            with attempt(self.log, sweeper, "swept"):
                weights = check_weights(params.get("sample_weight"), len(self.train))
                asked = rows.queries, stage.settings, reader.methods(sweeper)
                stack = sweeper.sweep(rows.train, self.y, *asked, weights)
                stack = align(stack, self.known_classes, self.job.target.n_classes)
                seconds = rows.seconds + (perf_counter() - start) / len(stage.candidates)
                return [answer_from(stack, reader, self.fold, stage.candidates, seconds)]

        def alone(position: int) -> list[Answer]:
            check_cancelled()
            number = stage.candidates[position]
            return [self.learn_alone(stage, stage.settings[position], number, rows)]

        return self.each(alone, len(stage.candidates), on_threads=stage.suits_threads)

    def learn_alone(self, stage: Stage, setting: Setting, number: int, rows: _Passed) -> Answer:
        start, reader = perf_counter(), self.job.reader
        y = [] if self.y is None else [take(self.job.target.given, self.train)]
        learner, X = self.unfitted(stage, setting), private_copy(rows.train)
        try:
            learner.fit(X, *y, **self.fit_params(stage))
        except Exception as error:
            return self.failed([number], error)
        fitted = perf_counter()
        seconds = rows.seconds + fitted - start
        if isinstance(reader, ModelReader):
            model = self.assemble({**rows.fitted, stage.name: learner})
            train = X if stage is self.trunk else None
            values, failure = reader.read_model(model, self.fold, self.rows_of, train)
        else:
            try:
                methods, classes = reader.methods(learner), self.job.target.classes
                predictions = predict_alone(learner, rows.queries, methods, classes)
                values, failure = reader.read(predictions, self.fold)
            except Exception as error:
                return self.failed([number], error)._replace(fit_seconds=seconds, is_fitted=True)
        return Answer([number], values, seconds, perf_counter() - fitted, failure)

    def unfitted(self, stage: Stage, setting: Setting) -> Any:
        self.log.append(Attempt(type(stage.step).__name__, "plain"))
        return configure(stage.step, setting)

    def assemble(self, fitted: Mapping[str, Any]) -> Any:
        names = self.job.plan.step_names
        if names == [""]:
            return fitted[""]
        return Pipeline([(name, fitted.get(name, "passthrough")) for name in names])

    def failed(self, candidates: Sequence[int], error: Exception) -> Answer:
        reraise_interrupt(error)
        if self.job.raises:
            raise error
        return Answer(candidates, {}, error=f"{type(error).__name__}: {error}", is_fitted=False)
