"""What each column is for: an input, the target, a group, the time or a weight."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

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
from tenfold.tables.names import as_names, find_name
from tenfold.tables.options import BorrowedOptions, ReadOptions
from tenfold.tables.reading import read
from tenfold.tables.roles import choose_columns, find_only
from tenfold.tables.table import Table
from tenfold.workflows.data.dataset import Dataset
from tenfold.workflows.data.groups import find_group


@dataclass(frozen=True)
class Roles:
    """The columns that the user named, under the table's own names for them."""

    target: str
    dropped: frozenset[str]
    included: frozenset[str]
    group: tuple[str, ...] = ()
    time_column: str | None = None
    weights: str | None = None
    ordered: frozenset[str] = frozenset()


def read_roles(
    data: Any,
    options: ReadOptions,
    task: str | None,
    target: Any,
    drop: Any,
    include: Any,
    group: str | Sequence[str] | None,
    given: Mapping[str, Any],
) -> tuple[Table, Roles]:
    """`given` names the column, or None, for each of the other roles."""
    if hasattr(target, "__len__") and not isinstance(target, str):
        raise InputError("target is the name of a column. Add the values to the table first.")
    labels = [name for name in as_names(group) if name not in (given["time_column"], target)]
    table = read(data, options, target=target, task=task, as_typed=labels)
    target = table.find(target)
    found = {role: table.find(name) for role, name in given.items() if name is not None}
    group = find_group(table, group)
    check_not_target(table, target, {**given, "group": group})
    # An index column that reading has skipped is known only to its finding.
    known = dict.fromkeys([*table.columns, *(n for own in table.findings for n in own.columns)])
    dropped = frozenset(find_name(name, known) for name in as_names(drop))
    included = frozenset(map(table.find, as_names(include)))
    ordered = frozenset(map(table.find, options.order or ()))
    return table, Roles(target, dropped, included, group, ordered=ordered, **found)


def check_not_target(table: Table, target: str, roles: Mapping[str, object]) -> None:
    """`roles` maps options to the columns that they name."""
    for role, names in roles.items():
        if target in map(table.find, as_names(names)):
            raise InputError(f"{option(role)} cannot be the target, {quoted(target)}.")


def prepare(
    table: Table, roles: Roles, seed: int, log: FindingLog, *, only: Any
) -> tuple[Dataset, list[ColumnUse]]:
    """Return the rows to learn from, and each column's use."""
    dropped, included = roles.dropped, roles.included
    notes = dict.fromkeys(roles.group, "names the groups")
    if roles.weights:
        notes[roles.weights] = "weighs the rows"
    aside = set(notes) - included - find_only(table, only) - {roles.time_column}
    # A trend can be learned from the time, and forward validation shows whether that helps.
    times = {roles.time_column} - dropped if roles.time_column and not only else set()
    uses, findings = choose_columns(
        table, drop=dropped | aside, include=included | times, only=only, target=roles.target
    )
    inputs = [table.columns[use.name] for use in uses if use.used]
    if not inputs:
        raise InputError(
            f"No column is left to predict {quoted(roles.target)} from. If the file has more "
            f"columns, check {option('separator')}; to use one that was left out, pass "
            f"{option('include')}."
        )
    uses = [replace(use, note=notes[use.name]) if use.name in aside else use for use in uses]
    dataset = Dataset.of(table, inputs, table.columns[roles.target], group=roles.group, seed=seed)
    dataset = replace(dataset, spelled_out=roles.ordered)
    if roles.weights:
        dataset = weighted(dataset, roles.weights, findings)
    if roles.time_column:
        dataset = _timed(dataset, roles.time_column, findings)
    unused = {use.name for use in uses if not use.used}
    noticed = [own for own in table.findings if unused.isdisjoint(own.columns)]
    log.add([*hiding_cells(noticed, dataset), *findings])
    return dataset, uses


def read_test_rows(
    source: Any,
    like: Dataset,
    roles: Roles,
    shown: Sequence[str],
    options: ReadOptions,
    log: FindingLog,
) -> Dataset:
    extra = [name for name in (*roles.group, roles.weights, *shown) if name]
    try:
        table = conform(
            source, like.columns, BorrowedOptions(**vars(options)), target=like.target, extra=extra
        )
        findings = list(table.findings)
        time = like.time if like.time in like.names else None
        rows = Dataset.of(table, like.columns, like.target, time=time, seed=like.seed)
        rows = weighted(rows, table.find(roles.weights), findings) if roles.weights else rows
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
        dataset, weights = dataset.take(weights > 0), weights[weights > 0]
    return replace(dataset, weights=weights / weights.mean())


def _timed(dataset: Dataset, name: str, findings: list[Finding]) -> Dataset:
    column, cells = dataset.table.columns[name], dataset.table.frame[name]
    if not (isinstance(column, Amount) or (isinstance(column, Category) and column.is_ordered)):
        raise InputError(
            f"{option('time_column', name)} holds neither dates nor numbers. If it is dates, say "
            f"so with {option('kind')}; if it is named periods, give their order with "
            f"{option('order')}."
        )
    if cells.drop_nulls().n_unique() < 3:
        raise InputError(f"{option('time_column', name)} needs at least 3 different times.")
    if lacking := cells.null_count():
        message = f"Left out {counted(lacking, 'row')} with no {quoted(name)} to place in time."
        findings.append(Finding("missing_time", message, (name,)))
    return in_time_order(dataset.take(cells.is_not_null().to_numpy()), name)


def in_time_order(dataset: Dataset, name: str) -> Dataset:
    timed = replace(dataset, time=name)
    return timed.take(np.argsort(timed.times, kind="stable"))


def described(uses: Iterable[ColumnUse], dataset: Dataset) -> list[ColumnUse]:
    """Say how each input is treated, or why one that could have been used was not after all."""
    inputs = {column.name: column for column in dataset.columns}

    def final(use: ColumnUse) -> ColumnUse:
        if use.name in inputs:
            return replace(use, kind=inputs[use.name].kind, note=_treatment(use, inputs[use.name]))
        note = "names the groups" if use.name in dataset.group else "only restates the target"
        return replace(use, used=False, note=note) if use.used else use

    return list(map(final, uses))


def _treatment(use: ColumnUse, column: Column) -> str:
    if use.missing and column.gap_treatment:
        return f"{column.treatment}; {column.gap_treatment}"
    return column.treatment
