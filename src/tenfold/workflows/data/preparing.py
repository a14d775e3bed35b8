"""From a table and its columns' roles to the rows that a model learns from or is tested on."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from tenfold.columns.amount import Amount
from tenfold.columns.category import Category
from tenfold.columns.kind import Column
from tenfold.results.columns import ColumnUse
from tenfold.results.finding import Finding
from tenfold.results.progress import FindingLog
from tenfold.runtime.arrays import Floats
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.wording import counted, quoted
from tenfold.tables.conform import conform
from tenfold.tables.names import as_names
from tenfold.tables.options import BorrowedOptions, ReadOptions
from tenfold.tables.reading import read
from tenfold.tables.table import Table
from tenfold.workflows.data.dataset import Dataset
from tenfold.workflows.data.inputs import choose_columns
from tenfold.workflows.data.roles import Roles

# Training, validating and testing each need a time of their own.
_FEWEST_TIMES = 3


def prepare(table: Table, roles: Roles, seed: int, log: FindingLog) -> Dataset:
    """Return the rows to learn from."""
    assert roles.target is not None
    uses, findings = _choose_inputs(table, roles)
    inputs = [table.columns[use.name] for use in uses if use.used]
    if not inputs:
        raise InputError(
            f"No column is left to predict {quoted(roles.target)} from. If the file has more "
            f"columns, check {option('separator')}; to use one that was left out, pass "
            f"{option('include')}."
        )
    dataset = Dataset.of(table, inputs, table.columns[roles.target], roles, seed)
    dataset = replace(dataset, uses=tuple(uses))
    if roles.weights:
        dataset = weighted(dataset, roles.weights, findings)
    if roles.time_column:
        dataset = _timed(dataset, roles.time_column, findings)
    unused = {use.name for use in uses if not use.used}
    noticed = [own for own in table.findings if unused.isdisjoint(own.columns)]
    log.add([*hiding_cells(noticed, dataset), *findings])
    return dataset


def _choose_inputs(table: Table, roles: Roles) -> tuple[list[ColumnUse], list[Finding]]:
    """Groups and weights are no inputs unless the user insists, and the time is one."""
    notes = dict.fromkeys(roles.group, "names the groups")
    if roles.weights:
        notes[roles.weights] = "weighs the rows"
    aside = set(notes) - roles.insisted - {roles.time_column}
    adjusted = replace(roles, drop=(*roles.drop, *aside))
    if roles.time_column and not roles.only:
        # A trend can be learned from the time, and forward validation shows whether that helps.
        adjusted = replace(adjusted, include=(*roles.include, roles.time_column))
    uses, findings = choose_columns(table, adjusted)
    uses = [replace(use, note=notes[use.name]) if use.name in aside else use for use in uses]
    return uses, findings


def read_test_rows(
    source: object, like: Dataset, by: Sequence[str], options: ReadOptions, log: FindingLog
) -> Dataset:
    """Read the user's own test rows as the training rows were read."""
    roles = like.roles
    extra = [*roles.group, *as_names(roles.weights), *roles.copy, *by]
    try:
        table = conform(
            source, like.columns, BorrowedOptions(**vars(options)), target=like.target, extra=extra
        )
        findings = list(table.findings)
        rows = Dataset.of(table, like.columns, like.target, roles, like.seed)
        rows = replace(rows, time=like.time if like.time in like.names else None)
        if roles.weights:
            rows = weighted(rows, table.find(roles.weights), findings)
    except InputError as error:
        raise InputError(f"In the {option('test')} rows: {error}") from error
    findings = [replace(own, message=f"In the test rows: {own.message}") for own in findings]
    log.add(hiding_cells(findings, rows))
    return rows


def hiding_cells(findings: Iterable[Finding], dataset: Dataset) -> list[Finding]:
    """Keep the cells that reading quoted out of what is saved.

    The names of columns and sheets, and the target's labels, are no secret.
    """
    names = [*dataset.table.source.columns, *dataset.target.levels]
    return [own if own.code == "other_sheets" else own.hiding_cells(names) for own in findings]


def read_weights(table: Table, name: str) -> Floats:
    """Return a column of weights, or say which row has none that can be used."""
    if name not in table.columns or table.frame[name].dtype != pl.Float64:
        numbers = read(
            table.cells(name).to_frame(), ReadOptions(kind={name: "number"}), keep_totals=True
        )
        table = replace(table, frame=numbers.frame)
    weights = table.frame[name].to_numpy()
    if len(wrong := np.flatnonzero(~(weights >= 0))):
        fault = "negative" if weights[wrong[0]] < 0 else "missing"
        raise InputError(
            f"{option('weights', name)} is {fault} in row {table.row_numbers[wrong[0]]}, and "
            f"unusable in {counted(len(wrong), 'row')}. Give every row a weight of 0 or more."
        )
    if not weights.any():
        raise InputError(f"{option('weights', name)} is 0 in every row. Name another column.")
    return weights


def weighted(dataset: Dataset, name: str, findings: list[Finding]) -> Dataset:
    """Only their proportions matter, so weights are scaled to a mean of 1."""
    weights = read_weights(dataset.table, name)
    if not weights.all():
        message = f"Left out {counted(int(np.sum(weights == 0)), 'row')} whose {quoted(name)} is 0."
        findings.append(Finding("zero_weight", message, (name,)))
        dataset = dataset.take(weights > 0)
        weights = weights[weights > 0]
    return replace(dataset, weights=weights / weights.mean())


def _timed(dataset: Dataset, name: str, findings: list[Finding]) -> Dataset:
    column = dataset.table.columns[name]
    cells = dataset.table.frame[name]
    if not (isinstance(column, Amount) or (isinstance(column, Category) and column.is_ordered)):
        raise InputError(
            f"{option('time_column', name)} holds neither dates nor numbers. If it is dates, say "
            f"so with {option('kind')}; if it is named periods, give their order with "
            f"{option('order')}."
        )
    if cells.drop_nulls().n_unique() < _FEWEST_TIMES:
        raise InputError(
            f"{option('time_column', name)} needs at least {_FEWEST_TIMES} different times."
        )
    if lacking := cells.null_count():
        message = f"Left out {counted(lacking, 'row')} with no {quoted(name)} to place in time."
        findings.append(Finding("missing_time", message, (name,)))
    return dataset.take(cells.is_not_null().to_numpy()).in_time_order(name)


def described_columns(dataset: Dataset) -> list[ColumnUse]:
    """Say how each input is treated, or why one that could have been used was not after all."""
    inputs = {column.name: column for column in dataset.columns}

    def final(use: ColumnUse) -> ColumnUse:
        if use.name in inputs:
            return replace(use, kind=inputs[use.name].kind, note=_treatment(use, inputs[use.name]))
        note = "names the groups" if use.name in dataset.group else "only restates the target"
        return replace(use, used=False, note=note) if use.used else use

    return list(map(final, dataset.uses))


def _treatment(use: ColumnUse, column: Column) -> str:
    if use.missing and column.gap_treatment:
        return f"{column.treatment}; {column.gap_treatment}"
    return column.treatment
