"""Opening a table whose every row is wanted, whether or not it has a target."""

import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import numpy as np
import polars as pl

from tenfold.results.columns import ColumnUse
from tenfold.results.finding import Finding
from tenfold.results.progress import Progress
from tenfold.runtime.arrays import Floats, Ints
from tenfold.runtime.errors import InputError
from tenfold.runtime.wording import counted, listed
from tenfold.tables.describe import spell_date
from tenfold.tables.options import ReadOptions
from tenfold.tables.reading import read
from tenfold.tables.roles import choose_columns
from tenfold.tables.table import Table


@dataclass(frozen=True)
class Source:
    """`uses` leaves out the target. `findings` grows as the work goes on."""

    table: Table
    target: str | None
    uses: list[ColumnUse]
    findings: list[Finding]
    progress: Progress

    @property
    def used(self) -> list[str]:
        return [use.name for use in self.uses if use.used]

    def note(self, findings: Iterable[Finding]) -> None:
        for finding in findings:
            self.findings.append(finding)
            self.progress.notice(finding)

    def require_columns(self) -> None:
        if not self.used:
            left_out = listed(use.name for use in self.uses)
            why = f"Left out: {left_out}. Use one with --include, or --drop fewer."
            raise InputError(f"No column is usable. {why if left_out else 'Add one to the file.'}")

    def beside(self, names: Sequence[str], outputs: pl.DataFrame) -> pl.DataFrame:
        """Return these columns as they were typed, then `outputs`, which keep their names."""
        cells = []
        for name in names:
            column = self.table.cells[name]
            while column.name in outputs or (column.name != name and column.name in names):
                column = column.alias(f"{column.name}_input")
            if column.name != name:
                message = f"The input's own {name!r} is written as {column.name!r}."
                self.note([Finding("renamed_column", message, (name,))])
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
    """These commands have no --task, and read a target as a number through --kind."""
    if finding.code != "integer_classes":
        return finding
    name = finding.columns[0]
    message = (
        f"The few numbers in {name!r} were taken as classes. If they are amounts, pass --kind "
    )
    return replace(finding, message=f"{message}{shlex.quote(f'{name}=number')}.")


def open_source(
    data: Any,
    target: str | None,
    drop: Sequence[str],
    include: Sequence[str],
    reading: dict[str, Any],
    progress: Progress | None,
) -> Source:
    progress = progress or Progress()
    progress.stage("Reading")
    options = ReadOptions.of(reading)
    table = read(data, options, target=target)
    target = None if target is None else table.find(target)
    if target is not None and table.frame.height < table.rows_read:
        table = _with_unlabelled_rows(table, read(data, options), target)
    reserved = [] if target is None else [target]
    uses, findings = choose_columns(table, drop=drop, include=include, reserved=reserved)
    source = Source(table, target, uses, [], progress)
    source.note([*map(_without_task_option, table.findings), *findings])
    return source


def draw_rows(n_rows: int, limit: int, seed: int) -> Ints:
    """Return the positions of all rows, or of a random `limit` of them, in order."""
    if n_rows <= limit:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(seed).choice(n_rows, limit, replace=False))


def as_numbers(column: pl.Series) -> Floats:
    """Return numbers, dates as microseconds, or categories as positions; NaN where missing."""
    return column.to_physical().cast(pl.Float64).to_numpy()


def spelled_rows(table: Table, rows: Ints, names: Sequence[str]) -> list[list[str]]:
    """Return some cells as text, as they were typed."""

    def spell(cell: Any) -> str:
        if isinstance(cell, datetime):
            return spell_date(cell)
        return "" if cell is None else str(cell).strip()

    columns = [table.cells[name].gather(rows).to_list() for name in names]
    return [[spell(cell) for cell in row] for row in zip(*columns, strict=True)]
