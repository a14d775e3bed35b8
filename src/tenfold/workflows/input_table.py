"""Opening a table whose every row is wanted, and keeping private what the user has set aside."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import polars as pl

from tenfold.columns.kind import Column
from tenfold.columns.names import is_id_name
from tenfold.results.columns import ColumnUse
from tenfold.results.finding import Finding
from tenfold.results.progress import FindingLog, Progress
from tenfold.runtime.arrays import Ints
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.wording import counted, listed, quoted
from tenfold.tables.options import ReadOptions
from tenfold.tables.table import Table
from tenfold.workflows.data.identifiers import FEWEST_ENTITIES
from tenfold.workflows.data.inputs import choose_columns, left_out
from tenfold.workflows.data.roles import Roles, read_with_roles


@dataclass(frozen=True)
class InputTable:
    """A table to describe, with what becomes of each column.

    `used` names the inputs. Only the cells of `shown` columns may reach a report or a summary:
    never those of identifiers or dropped columns.
    """

    table: Table
    roles: Roles
    columns: list[ColumnUse]
    used: list[str]
    shown: list[str]
    log: FindingLog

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
            unused = listed(use.name for use in self.columns if not use.used)
            why = f"Left out: {unused}. Use one with {option('include')}, or drop fewer."
            raise InputError(f"No column is usable. {why if unused else 'Add one to the file.'}")
        rows = pl.DataFrame([self.table.frame[name] for name in self.used])
        return rows, [self.table.columns[name] for name in self.used]

    def row_names(self, rows: Ints) -> list[str]:
        """Name the rows at these positions by their numbers and their copied cells."""
        cells = spelled_rows(self.table, rows, self.roles.copy) or [[]] * len(rows)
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


def _unlabelled_findings(table: Table, target: str | None) -> list[Finding]:
    if target is None or not (count := table.frame[target].null_count()):
        return []
    verb = "has" if count == 1 else "have"
    message = (
        f"{counted(count, 'row')} {verb} no {target!r}, and so no part in what is said about it."
    )
    return [Finding("missing_target", message, (target,))]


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
    data: object,
    roles: Roles,
    reading: Mapping[str, Any],
    progress: Progress | None,
    reserved: Mapping[str, str] | None = None,
) -> InputTable:
    """`reserved` maps the columns that are wanted, though not as inputs, to what they are for."""
    log = FindingLog(progress)
    log.progress.stage("Reading")
    table, roles = read_with_roles(data, roles, ReadOptions.of(reading), keep_unlabelled=True)
    purposes = {table.find(name): purpose for name, purpose in (reserved or {}).items()}
    if roles.target is not None:
        purposes[roles.target] = "the target"

    inputs, findings = choose_columns(table, roles, purposes)
    uses = {use.name: use for use in inputs}
    for use in inputs:
        if use.name not in roles.insisted and _is_repeated_code(use, table.columns[use.name]):
            note = "is named like an identifier"
            uses[use.name] = replace(use, kind="identifier", used=False, note=note)
            findings.append(left_out(use.name, "id_column", note))
    for name, purpose in purposes.items():
        values = table.frame[name]
        n_distinct = values.drop_nulls().n_unique()
        kind = table.columns[name].kind
        uses[name] = ColumnUse(name, kind, True, values.null_count(), n_distinct, purpose)

    columns = [_with_unit(uses[name], column) for name, column in table.columns.items()]
    hidden = {use.name for use in columns if not use.used and use.kind != "constant"}
    # What reading noticed in a column quotes its cells.
    public = [finding for finding in table.findings if hidden.isdisjoint(finding.columns)]
    log.add(
        [*map(_without_task_option, public), *_unlabelled_findings(table, roles.target), *findings]
    )
    used = [use.name for use in columns if use.used and use.name not in purposes]
    shown = [name for name in table.columns if name not in hidden]
    return InputTable(table, roles, columns, used, shown, log)


def _is_repeated_code(use: ColumnUse, column: Column) -> bool:
    """An identifier that repeats can tell a model something, but describes no row."""
    is_varied = use.distinct >= FEWEST_ENTITIES
    return use.used and is_varied and is_id_name(use.name) and not column.is_time


def spelled_rows(table: Table, rows: Ints, names: Sequence[str]) -> list[list[str]]:
    """Return some cells as text, as they were typed."""

    def as_typed(name: str, cell: Any) -> str:
        if isinstance(cell, datetime):
            return table.columns[name].spell(cell)
        return "" if cell is None else str(cell).strip()

    columns = [[as_typed(name, cell) for cell in table.cells(name).gather(rows)] for name in names]
    return [list(row) for row in zip(*columns, strict=True)]
