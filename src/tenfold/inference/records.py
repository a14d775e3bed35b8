"""Rows given as dicts. They are read without polars: that is faster, and works after a fork."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
import polars as pl

from tenfold.columns.cells import MISSING, Cells, Source, dtype_of, spelled
from tenfold.columns.kind import Column, NotPlainError
from tenfold.columns.new_rows import NewRows
from tenfold.columns.tags import Tags
from tenfold.inference.encoder.layout import Layout
from tenfold.inference.encoder.rows import TableRows
from tenfold.results.finding import Finding
from tenfold.runtime.arrays import Bools
from tenfold.runtime.errors import InputError
from tenfold.tables.layout.matching import by_name
from tenfold.tables.names import as_name
from tenfold.tables.options import ReadOptions
from tenfold.tables.table import Table

Record: TypeAlias = Mapping[Any, Any]
_NO_TEXT = pl.DataFrame()


def as_records(data: Any) -> Sequence[Record] | None:
    """Return a dict, a list of dicts or a row of a pandas frame as records, and else None."""
    if isinstance(data, Mapping):
        return [data]
    if isinstance(data, list | tuple):
        return data if all(isinstance(row, Mapping) for row in data) else None
    is_pandas_row = hasattr(data, "iloc") and not hasattr(data, "columns")
    return [data.to_dict()] if is_pandas_row else None


@dataclass(frozen=True)
class Records:
    """Some records, with each column's `values` and what was noticed in reading them."""

    records: Sequence[Record]
    layout: Layout
    values: Mapping[str, Sequence[Any]]
    findings: Sequence[Finding] = ()

    @classmethod
    def read(
        cls,
        records: Sequence[Record],
        layout: Layout,
        options: ReadOptions | None = None,
        allow_blank: Collection[str] = (),
    ) -> Self:
        """Read each cell as it would be read in a file."""
        if not records:
            raise InputError("The list of records is empty. Give at least one.")
        if options is not None:
            options.check_against(layout.columns)
            options.check_unused("A record")
        cells = _cells_by_column(records, layout.columns)
        values = {}
        others = []
        for column in layout.columns:
            try:
                values[column.name] = list(map(column.read_one, cells[column.name]))
            except NotPlainError:
                others.append(column)
        if len(records) == 1 and not others:
            return cls(records, layout, values)
        reader = NewRows(layout.columns, allow_blank=allow_blank)
        values |= _parsed(reader, others, cells, options or ReadOptions())
        empty = [own.name for own in layout.columns if all(map(own.is_missing, values[own.name]))]
        reader.check_filled(empty, len(records))
        return cls(records, layout, values, list(reader.findings(len(records))))

    @property
    def rows(self) -> TableRows:
        layout, n_rows = self.layout, len(self.records)
        numbers = layout.numbers(self._values_of, n_rows)
        slots = layout.slots(self._values_of, n_rows)
        texts = [pl.Series(name, self.values[name], dtype=pl.String) for name in layout.texts]
        frame = pl.DataFrame(texts) if texts else _NO_TEXT
        return TableRows(layout, None, frame, numbers, slots, np.arange(n_rows))

    def _values_of(self, column: Column) -> Sequence[Any]:
        return self.values[column.name]

    @property
    def blank(self) -> Bools:
        """Mark the records with nothing in any cell, which keep their place and get no answer."""
        return np.array([self._is_blank(record) for record in self.records])

    def _is_blank(self, record: Record) -> bool:
        for key, cell in record.items():
            text = spelled(cell).strip()
            if text not in MISSING:
                return False
            if any(own.name == key and text in own.levels for own in self.layout.categories):
                return False
        return True

    def table(self) -> Table:
        """Return the records as a table, for the results that are frames."""
        columns = {column.name: column for column in self.layout.columns}
        frame = pl.DataFrame([own.series(np.array(self.values[n])) for n, own in columns.items()])
        keys = {key: None for record in self.records for key in record}
        cells = {key: [_or_none(record.get(key)) for record in self.records] for key in keys}
        source = pl.DataFrame(
            [pl.Series(as_name(k), own, strict=False) for k, own in cells.items()]
        )
        row_numbers = np.arange(1, frame.height + 1)
        return Table(frame, columns, source, row_numbers, tuple(self.findings), frame.height)


def _cells_by_column(records: Sequence[Record], columns: Sequence[Column]) -> dict[str, list[Any]]:
    try:
        return {column.name: [record[column.name] for record in records] for column in columns}
    except KeyError:
        keys = {as_name(key): key for record in records for key in record}
        found = by_name(list(keys), columns)
        return {name: [own.get(keys[key]) for own in records] for name, key in found.items()}


def _parsed(
    reader: NewRows, columns: list[Column], cells: Mapping[str, list[Any]], options: ReadOptions
) -> dict[str, list[Any]]:
    """Read the cells of each type apart, so that a number stays a number beside a text."""
    parts = []
    for column in columns:
        own = list(map(_or_none, cells[column.name]))
        has_lists = any(isinstance(cell, list | dict | np.ndarray) for cell in own)
        if has_lists and not isinstance(column, Tags):
            raise InputError(
                "A record has one value for each column. Give many rows as a list of records."
            )
        dtypes = list(map(dtype_of, own))
        for dtype in dict.fromkeys(dtypes):
            rows = np.flatnonzero([each == dtype for each in dtypes])
            source = Source(rows + 1, is_new=True, styles=options.styles)
            parts.append(Cells(column.name, [own[row] for row in rows], source))
    values = {column.name: list(cells[column.name]) for column in columns}
    for part, found in zip(parts, reader.read(parts), strict=True):
        for row_number, value in zip(part.source.row_numbers, found, strict=True):
            values[part.name][row_number - 1] = value
    return values


def _or_none(cell: object) -> object:
    """pandas has a gap of its own for each type."""
    is_nan = isinstance(cell, float | np.floating) and np.isnan(cell)
    return None if is_nan or type(cell).__name__ in ("NAType", "NaTType") else cell
