"""Opening a table whose every row is wanted, and keeping private what the user has set aside."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import numpy as np
import polars as pl

from tenfold.columns.kind import Column
from tenfold.columns.names import is_id_name
from tenfold.results.columns import ColumnUse
from tenfold.results.finding import Finding
from tenfold.results.progress import FindingLog, Progress
from tenfold.runtime.arrays import Floats, Ints
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.streams import stream
from tenfold.runtime.wording import counted, listed, quoted
from tenfold.tables.names import as_names
from tenfold.tables.options import ReadOptions
from tenfold.tables.reading import read
from tenfold.tables.roles import choose_columns
from tenfold.tables.table import Table

FEWEST_ENTITIES = 12


@dataclass(frozen=True)
class InputTable:
    """`used` names the inputs, and `copied` the columns that name rows in the outputs.

    Only the cells of `shown` columns may reach a report or a summary: never those of identifiers
    or dropped columns. The user gave the levels of the columns in `spelled_out`.
    """

    table: Table
    target: str | None
    columns: list[ColumnUse]
    used: list[str]
    shown: list[str]
    copied: list[str]
    log: FindingLog
    spelled_out: frozenset[str] = frozenset()

    def leave_out(self, name: str, code: str, reason: str, remedy: str) -> None:
        self.log.add([Finding(code, f"Left out {quoted(name)}, which {reason}. {remedy}", (name,))])
        self.set_aside(name, reason, used=False)

    def set_aside(self, name: str, note: str, *, used: bool) -> None:
        """Take a column from the inputs. It is still `used` if it serves another purpose."""
        self.used[:] = [other for other in self.used if other != name]
        self.columns[:] = [
            replace(use, used=used, note=note) if use.name == name else use for use in self.columns
        ]

    def inputs(self) -> tuple[pl.DataFrame, list[Column]]:
        """Return the used columns and their descriptions, or refuse a table with too little."""
        if self.table.frame.height < 2:
            remedy = f"Check the file and {option('header_row')}."
            raise InputError(f"The table needs at least 2 rows. {remedy}")
        if not self.used:
            left_out = listed(use.name for use in self.columns if not use.used)
            why = f"Left out: {left_out}. Use one with {option('include')}, or drop fewer."
            raise InputError(f"No column is usable. {why if left_out else 'Add one to the file.'}")
        rows = pl.DataFrame([self.table.frame[name] for name in self.used])
        return rows, [self.table.columns[name] for name in self.used]

    def row_names(self, rows: Ints) -> list[str]:
        """Name the rows at these positions by their numbers and their copied cells."""
        cells = spelled_rows(self.table, rows, self.copied) or [[]] * len(rows)
        return [
            f"{number} ({', '.join(names)})" if names else str(number)
            for number, names in zip(self.table.row_numbers[rows], cells, strict=True)
        ]

    def beside(self, names: Sequence[str], outputs: pl.DataFrame) -> pl.DataFrame:
        """Return these columns as they were typed, then `outputs`, which keep their names."""
        cells = []
        for name in names:
            column = self.table.cells(name)
            while column.name in outputs or (column.name != name and column.name in names):
                column = column.alias(f"{column.name}_input")
            if column.name != name:
                message = f"The input's own {name!r} is written as {column.name!r}."
                self.log.add([Finding("renamed_column", message, (name,))])
            cells.append(column)
        return pl.DataFrame([*cells, *outputs])


def _with_unlabelled_rows(labelled: Table, whole: Table, target: str) -> Table:
    present = np.isin(whole.row_numbers, labelled.row_numbers)
    places = pl.Series(np.cumsum(present) - 1).set(pl.Series(~present), None)
    verb = "has" if present.size - present.sum() == 1 else "have"
    rows = counted(int((~present).sum()), "row")
    message = f"{rows} {verb} no {target!r}, and so no part in what is said about it."
    return replace(
        whole,
        frame=whole.frame.with_columns(labelled.frame[target].gather(places)),
        columns={**whole.columns, target: labelled.columns[target]},
        findings=(*whole.findings, Finding("missing_target", message, (target,))),
    )


def _without_task_option(finding: Finding) -> Finding:
    """These commands have no `task`, and read a target as a number through `kind`."""
    if finding.code != "integer_classes":
        return finding
    name = finding.columns[0]
    remedy = f"If they are amounts, pass {option('kind', {name: 'number'})}."
    return replace(finding, message=f"The few numbers in {name!r} were taken as classes. {remedy}")


def _with_unit(use: ColumnUse, column: Column) -> ColumnUse:
    return replace(use, note=f"in {unit}") if (unit := column.unit_name) and not use.note else use


def open_table(
    data: Any,
    drop: Any,
    include: Any,
    only: Any,
    copy: Any,
    reading: Mapping[str, Any],
    progress: Progress | None,
    *,
    target: str | None = None,
    reserved: Mapping[str, str] | None = None,
) -> InputTable:
    """`reserved` maps the columns that are wanted, though not as inputs, to what they are for."""
    progress = progress or Progress()
    progress.stage("Reading")
    table = read(data, ReadOptions.of(reading), target=target)
    roles = {table.find(name): role for name, role in (reserved or {}).items()}
    if target is not None:
        target = table.find(target)
        roles[target] = "the target"
        if table.frame.height < table.rows_read:
            table = _with_unlabelled_rows(table, read(data, ReadOptions.of(reading)), target)
    inputs, findings = choose_columns(
        table, drop=drop, include=include, only=only, target=target, reserved=roles
    )
    uses = {use.name: use for use in inputs}
    named = {table.find(name) for name in as_names(include)}
    # An identifier that repeats can tell a model something, but describes no row.
    for use in () if only else inputs:
        is_code = (
            not table.columns[use.name].is_time
            and use.distinct >= FEWEST_ENTITIES
            and is_id_name(use.name)
        )
        if use.used and is_code and use.name not in named:
            note = "is named like an identifier"
            uses[use.name] = replace(use, kind="identifier", used=False, note=note)
            message = (
                f"Left out {quoted(use.name)}, which {note}. To use it, pass {option('include')}."
            )
            findings.append(Finding("id_column", message, (use.name,)))
    for name, role in roles.items():
        values, kind = table.frame[name], table.columns[name].kind
        distinct = values.drop_nulls().n_unique()
        uses[name] = ColumnUse(name, kind, True, values.null_count(), distinct, role)
    columns = [_with_unit(uses[name], column) for name, column in table.columns.items()]
    hidden = {use.name for use in columns if not use.used and use.kind != "constant"}
    source = InputTable(
        table=table,
        target=target,
        columns=columns,
        used=[use.name for use in columns if use.used and use.name not in roles],
        shown=[name for name in table.columns if name not in hidden],
        copied=list(dict.fromkeys(map(table.find, as_names(copy)))),
        log=FindingLog(progress),
        spelled_out=frozenset(map(table.find, reading.get("order") or ())),
    )
    # What reading noticed in a column quotes its cells.
    public = [finding for finding in table.findings if hidden.isdisjoint(finding.columns)]
    source.log.add([*map(_without_task_option, public), *findings])
    return source


def draw_rows(n_rows: int, limit: int, seed: int) -> Ints:
    """Return the positions of all rows, or of a random `limit` of them, in order."""
    if n_rows <= limit:
        return np.arange(n_rows)
    return np.sort(stream("sampled rows", seed).choice(n_rows, limit, replace=False))


def as_numbers(column: pl.Series) -> Floats:
    """Return numbers, dates as microseconds, or categories as positions; NaN where missing."""
    return column.to_physical().cast(pl.Float64).to_numpy()


def spelled_rows(table: Table, rows: Ints, names: Sequence[str]) -> list[list[str]]:
    """Return some cells as text, as they were typed."""

    def as_typed(name: str, cell: Any) -> str:
        if isinstance(cell, datetime):
            return table.columns[name].spell(cell)
        return "" if cell is None else str(cell).strip()

    columns = [[as_typed(name, cell) for cell in table.cells(name).gather(rows)] for name in names]
    return [list(row) for row in zip(*columns, strict=True)]
