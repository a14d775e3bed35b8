"""Read a file or frame into a typed table."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import polars as pl

from tenfold.columns.cells import SeriesCells
from tenfold.columns.number import Number
from tenfold.columns.target import TASKS, check_target, missing_target
from tenfold.results.finding import Finding
from tenfold.runtime.arrays import Bools
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.warning_log import warn
from tenfold.runtime.wording import counted, listed
from tenfold.tables.formats.sources import all_cells
from tenfold.tables.layout.margins import without_margins
from tenfold.tables.names import as_name, as_names, find_name
from tenfold.tables.options import ReadOptions as ReadOptions
from tenfold.tables.options import ReadRequest
from tenfold.tables.table import RawTable
from tenfold.tables.table import Table as Table
from tenfold.tables.totals import total_rows
from tenfold.tables.typed import typed_table


def read_table(source: Any, **options: Any) -> pl.DataFrame:
    """Read a file of any supported form, or a frame, into a typed polars frame.

    Amounts become Float64, categories Enum, text String and dates Datetime, with null for what is
    missing. Whatever is skipped, merged or inferred gives a warning. A file that could be read in
    two ways raises `InputError`, naming the option to give.

    Parameters
    ----------
    source : path, URL of a database, or pandas or polars frame
    **options
        `sheet`, `separator`, `encoding`, `header_row` (from 1, or 0 for none), `decimal`,
        `date_order`, `kind` (column to kind) and `order` (column to its levels, low to high).
        For a SQLite or DuckDB file or a SQLAlchemy URL, `table` or `query`.

    Examples
    --------
    >>> raw = pl.DataFrame({"price": ["$1,200.50", "N/A"], "size": ["L", " S"]})
    >>> read_table(raw, order={"size": ["S", "M", "L"]}).rows()
    [(1200.5, 'L'), (None, 'S')]
    """
    table = read(source, ReadOptions.of(options))
    for finding in table.findings:
        warn(finding.message)
    return table.frame


def read(
    source: Any,
    options: ReadOptions | None = None,
    *,
    target: str | None = None,
    task: str | None = None,
    as_typed: Iterable[str] = (),
    keep_totals: bool = False,
    keep_unlabelled: bool = False,
) -> Table:
    """Read a table, and give each column its kind.

    `target` comes back as a category or a number, which decides the task unless that is given,
    and rows without it are left out, as are rows that are sums of others, unless the caller asks
    to keep them. `as_typed` columns are categories, whatever they look like.
    """
    options = options or ReadOptions()
    if task not in (None, *TASKS):
        raise InputError(f"{option('task')} must be classification or regression, got {task!r}.")
    verbatim = as_names(as_typed)
    asked = dict.fromkeys(as_name(name) for name in (target, *verbatim) if name is not None)
    cells = all_cells(source, ReadRequest(options, asked))
    if target is not None:
        target = find_name(target, cells.frame.columns)
    verbatim = [find_name(name, cells.frame.columns) for name in verbatim]
    named = {*asked, *as_names(options.kind), *as_names(options.order)}

    def typed(cells: RawTable, options: ReadOptions) -> Table:
        return typed_table(without_margins(cells, named), options, target, task, verbatim)

    # An order of levels would refuse the label of a total, so it waits until those are gone.
    table = typed(cells, replace(options, order=None))
    if not keep_totals and (is_total := total_rows(_numbers(table, target), cells.frame)).any():
        table = typed(_without_totals(cells, is_total), options)
    elif options.order:
        table = typed(cells, options)
    if target is None:
        return table
    check_target(table.frame[target], task)
    absent = table.frame[target].is_null().to_numpy()
    if keep_unlabelled or not absent.any():
        return table
    rows = table.row_numbers[absent].tolist()
    finding = missing_target(target, len(rows), rows)
    return replace(table.take(~absent), findings=(*table.findings, finding))


def _numbers(table: Table, target: str | None) -> pl.DataFrame:
    """Return the columns of numbers, with any that were taken for classes or codes for missing."""
    numbers = []
    for name, column in table.columns.items():
        values = table.frame[name]
        if (isinstance(column, Number) and column.missing_codes) or (
            name == target and column.levels
        ):
            readings = Number.try_reading(SeriesCells(table.cells(name)))
            values = readings.column.series(readings.values()) if readings else values
        if values.dtype == pl.Float64:
            numbers.append(values)
    return pl.DataFrame(numbers)


def _without_totals(cells: RawTable, is_total: Bools) -> RawTable:
    rows = cells.row_numbers[is_total].tolist()
    what = "is the sum" if len(rows) == 1 else "are sums"
    message = f"Left out {counted(len(rows), 'row')} that {what} of others (row {listed(rows)})."
    return replace(
        cells,
        frame=cells.frame.filter(~is_total),
        row_numbers=cells.row_numbers[~is_total],
        findings=(*cells.findings, Finding("total_rows", message)),
    )
