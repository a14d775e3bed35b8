"""Which of two saved models does better on the same labelled rows."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from tenfold.inference.model import Model
from tenfold.metrics.metric import Metric
from tenfold.metrics.table import METRICS, reported_metrics
from tenfold.report.comparison import comparison_report
from tenfold.results.assessment import FEWEST_SHARED
from tenfold.results.comparison import (
    ComparedModel,
    ComparisonResult,
    Difference,
    Side,
    SubgroupDifference,
)
from tenfold.results.finding import Finding
from tenfold.results.progress import FindingLog, Progress
from tenfold.runtime.arrays import Floats, Ints
from tenfold.runtime.errors import InputError
from tenfold.runtime.threads import using_threads
from tenfold.tables.formats.sources import all_cells
from tenfold.tables.names import as_names, find_name, name_key
from tenfold.tables.options import ReadOptions, ReadRequest
from tenfold.workflows.any_model import AnyModel, as_model
from tenfold.workflows.comparing.paired import Paired, cost_metric, difference
from tenfold.workflows.comparing.sentences import verdict
from tenfold.workflows.comparing.terms import Terms
from tenfold.workflows.data.dataset import Dataset, sort_keys
from tenfold.workflows.data.roles import Names, Roles
from tenfold.workflows.evaluate import read_labelled
from tenfold.workflows.history.overlap import overlap_findings
from tenfold.workflows.outcome import Judgement
from tenfold.workflows.provenance import changed_options, provenance
from tenfold.workflows.verdict.assess import Predicted
from tenfold.workflows.verdict.subgroups import Grouping

_SIDES = ("first", "second")


@dataclass(frozen=True, repr=False)
class Comparison(Judgement):
    """What `compare` returns."""

    result: ComparisonResult

    @property
    def difference(self) -> Difference:
        """The two scores, and the second less the first as `value`, `low` and `high`."""
        return self.result.differences[self.result.metric]

    @property
    def better(self) -> Side | None:
        """The better model, or None if the rows cannot tell."""
        return self.difference.better

    def _summary(self) -> dict[str, Any]:
        result = self.result
        cost = result.costs and {**asdict(result.costs), **_entry(result.cost)}
        return {
            "verdict": self.verdict,
            "target": result.target,
            "positive": result.positive,
            "metric": result.metric,
            **_entry(self.difference),
            "cost": cost,
            "scores": {name: _entry(own) for name, own in result.differences.items()},
            "by": {
                name: {own.level: {"rows": own.rows, **_entry(own.difference)} for own in groups}
                for name, groups in result.by.items()
            },
            "models": dict(zip(_SIDES, (model.title for model in result.models), strict=True)),
            "rows": result.rows,
            "findings": self.findings,
        }

    def report(self) -> str:
        return comparison_report(self.result)


def _entry(found: Difference | None) -> dict[str, Any]:
    if found is None:
        return dict.fromkeys([*_SIDES, "difference", "better"])
    return {
        "first": found.first,
        "second": found.second,
        "difference": {"value": found.value, "low": found.low, "high": found.high},
        "better": found.better,
    }


def compare(
    first: AnyModel,
    second: AnyModel,
    data: object,
    *,
    metric: str | Callable[..., float] | None = None,
    positive: object = None,
    cost: str | Mapping[str, float] | None = None,
    group: Names = None,
    weights: str | None = None,
    by: Names = (),
    allow_blank: Names = (),
    drop: Sequence[str] = (),
    include: Sequence[str] = (),
    seed: int = 0,
    jobs: int | None = None,
    progress: Progress | None = None,
    **reading: Any,
) -> Comparison:
    """Score two models of one target on the same rows, which must be new to both.

    Parameters
    ----------
    first, second
        Each a `Model`, the `Study` that has one, or its path. Their inputs may differ.
    metric, positive
        As for `tenfold.fit`; by default the first model's.
    cost
        By default the first model's, or else the second's. Another cost moves a model's threshold
        to the probability from which acting pays.
    data, group, weights, by, allow_blank, drop, include, seed, jobs, progress, **reading
        As for `tenfold.evaluate`.
    """
    sources = [first, second]
    origin = provenance("compare", data, changed_options(compare, locals()), seed, sources)
    models = list(map(as_model, sources))
    terms = Terms.of(models[0].supervised, models[1].supervised, metric, positive, cost)
    log = FindingLog(progress)
    log.add(terms.findings())
    options = ReadOptions.of(reading)
    roles = Roles.of(weights=weights, group=group)

    with using_threads(jobs):
        log.progress.stage("Reading")
        cells = _read_once(data, models, options)
        # Each model reads the cells as it did in training, so each has its own reading of the rows.
        datasets = []
        logs = [FindingLog() for _ in models]
        blanks = _each_own(allow_blank, models)
        for side, model, own_log, blank in zip(_SIDES, models, logs, blanks, strict=True):
            with _naming(side):
                model.check_column_options(drop, include)
                rows = read_labelled(
                    cells, model, roles, options, own_log, by=by, allow_blank=blank, seed=seed
                )
            datasets.append(rows)
        # Either model's groups count, and copies are best told by the one that sees more of a row.
        lead = max((0, 1), key=lambda i: (bool(datasets[i].group), len(datasets[i].columns)))
        log.add(_merged(logs[lead].findings, logs[1 - lead].findings))

        log.progress.stage("Scoring")
        pair = _paired(models, datasets, datasets[lead], terms)
        metrics = {own.name: own for own in [terms.metric, *reported_metrics(len(terms.labels))]}
        found = {name: difference(pair, own) for name, own in metrics.items()}
        differences = {name: own for name, own in found.items() if own}
        main = terms.metric
        if main.name not in differences:
            main = METRICS["accuracy" if terms.labels else "rmse"]
        cost_a_row = difference(pair, cost_metric(terms.costs)) if terms.costs else None
        subgroups = _subgroups(pair, main, _places(pair, datasets[lead], by, options))

    overlap = [
        finding
        for side, model, rows in zip(_SIDES, models, datasets, strict=True)
        for finding in overlap_findings(model, rows.table, f"the {side} model")
    ]
    sentences = [own.message for own in overlap]
    sentences += verdict(differences[main.name], cost_a_row, subgroups)
    if not overlap:
        # A few training rows among many would go unnoticed.
        sentences.append("This holds only if neither model was trained on these rows.")
    result = ComparisonResult(
        verdict=sentences,
        target=datasets[0].target.name,
        positive=None if terms.positive is None else terms.labels[terms.positive],
        metric=main.name,
        models=tuple(map(_described, sources, models)),
        rows=len(pair.truth),
        n_units=len(np.unique(pair.units)),
        differences=differences,
        costs=terms.costs,
        cost=cost_a_row,
        by=subgroups,
        findings=[*overlap, *log.findings],
        provenance=origin,
    )
    return Comparison(result)


def _read_once(data: object, models: Sequence[Model], options: ReadOptions) -> object:
    """Return the cells for both models, since a pipe or a query may not give the same again.

    A Stata or SPSS file gives labels or codes, as a model asks. Where two differ, each must read.
    """
    columns = [own for model in models for own in (*model.columns, model.supervised.target)]
    request = ReadRequest.of_new_rows(options, columns)
    if any(bool(own.levels) != bool(request.levels[own.name]) for own in columns):
        return data
    return all_cells(data, request)


def _described(source: AnyModel, model: Model) -> ComparedModel:
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else None
    return ComparedModel(name, model.supervised.title, tuple(model.layout.names))


@contextmanager
def _naming(side: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"For the {side} model: {error}") from error


def _each_own(names: Names, models: Sequence[Model]) -> list[list[str]]:
    """Return those of the named inputs that each model has."""
    inputs = dict.fromkeys(name for model in models for name in model.layout.names)
    keys = {name_key(find_name(name, inputs)) for name in as_names(names)}
    return [[name for name in model.layout.names if name_key(name) in keys] for model in models]


def _merged(findings: Sequence[Finding], others: Sequence[Finding]) -> list[Finding]:
    """Add the notices about columns that only the other model reads."""
    said = {(own.code, own.columns) for own in findings}
    return [
        *findings,
        *(own for own in others if own.columns and (own.code, own.columns) not in said),
    ]


def _paired(
    models: Sequence[Model], datasets: Sequence[Dataset], rows: Dataset, terms: Terms
) -> Paired:
    """`rows` is the one of the `datasets` whose units and weights apply."""
    truths = [terms.truth(side, rows.y) for side, rows in enumerate(datasets)]
    first, second = (own.table.row_numbers for own in datasets)
    if not (np.array_equal(first, second) and np.array_equal(truths[0], truths[1])):
        raise InputError(
            "The two models read different values of the target from these rows. Check that both "
            "were fitted on the same units and spelling, and that a query has an ORDER BY."
        )
    outputs = [
        terms.outputs(side, model.answers(datasets[side].table.frame))
        for side, model in enumerate(models)
    ]
    answers, predictions = map(np.stack, zip(*outputs, strict=True))
    weights = np.ones(len(rows)) if rows.weights is None else rows.weights
    times = None if rows.group else _times(models, datasets)
    return Paired(
        truths[0], answers, predictions, weights, rows.units, terms.positive, times, rows.seed
    )


def _times(models: Sequence[Model], datasets: Sequence[Dataset]) -> Floats | None:
    """Return the rows' times, if either model was fitted in time order and reads that column."""
    for model, rows in zip(models, datasets, strict=True):
        history = model.supervised.history
        if history and history.time and history.time in rows.names:
            return sort_keys(rows.table.frame[history.time])
    return None


def _places(
    pair: Paired, rows: Dataset, by: Names, options: ReadOptions
) -> dict[str, dict[str, Ints]]:
    """Return the rows of each level of each column to score by."""
    predicted = Predicted(rows, np.arange(len(rows)), pair.answers[0], pair.predictions[0], None)
    groupings = [Grouping.of(rows.table, name, options) for name in as_names(by)]
    return {own.column.name: own.places(predicted, [], [], 1) for own in groupings}


def _subgroups(
    pair: Paired, metric: Metric, places: Mapping[str, Mapping[str, Ints]]
) -> dict[str, list[SubgroupDifference]]:
    n_tests = sum(map(len, places.values()))

    def compared(level: str, rows: Ints) -> SubgroupDifference:
        found = difference(pair.take(rows), metric, n_tests) if len(rows) >= FEWEST_SHARED else None
        return SubgroupDifference(level, len(rows), found)

    return {
        name: [compared(level, rows) for level, rows in levels.items()]
        for name, levels in places.items()
    }
