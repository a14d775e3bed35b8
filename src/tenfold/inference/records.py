"""Rows given as dicts. A few whose values are plainly in order need no frame, which saves time."""

import itertools
import math
import re
from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime, timedelta
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from tenfold.inference.encoder.layout import Layout
from tenfold.inference.encoder.rows import TableRows
from tenfold.runtime.errors import InputError
from tenfold.tables.names import name_key
from tenfold.tables.schema import UNSEEN, Column
from tenfold.tables.table import Table
from tenfold.tables.values.categories import lost_level
from tenfold.tables.values.cells import as_text

Record: TypeAlias = Mapping[Any, Any]

_FEW = 8
_EPOCH, _MICROSECOND = datetime(1970, 1, 1), timedelta(microseconds=1)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d)?)?")
# Longer than any spelling of a missing value.
_SHORTEST_TEXT = 8
_NO_TEXT = pl.DataFrame()


def as_records(data: Any) -> Sequence[Record] | None:
    if isinstance(data, Mapping):
        return [data]
    is_list = isinstance(data, list | tuple) and all(isinstance(row, Mapping) for row in data)
    return data if is_list else None


def as_table(data: Any, columns: Sequence[Column]) -> Any:
    """Return records as a frame, to be read as any other, and all other data as it is."""
    if (records := as_records(data)) is None:
        return data
    keys = {key: None for record in records for key in record} or [c.name for c in columns]
    cells = {key: [record.get(key) for record in records] for key in keys}
    if any(isinstance(cell, list | dict | np.ndarray) for own in cells.values() for cell in own):
        raise InputError(
            "A record has one value for each column. Give many rows as a list of records."
        )
    return pl.DataFrame([pl.Series(str(key), own, strict=False) for key, own in cells.items()])


def cells_as_typed(table: Table, column: Column) -> pl.Series:
    """Return the text of a model's column in new rows, which may spell its name another way."""
    alike = (name for name in table.source.columns if name_key(name) == name_key(column.name))
    return as_text(table.cells(column.name if column.name in table.source else next(alike)))


class PlainRecords:
    """Reads values that the file reader would take as they are, and declines all others."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._slots = [
            (column.name, dict(zip((*column.levels, UNSEEN, None), itertools.count(start))))
            for column, start in zip(layout.categories, layout.slot_starts.tolist(), strict=False)
        ]
        for column, (_, slots) in zip(layout.categories, self._slots, strict=True):
            if lost_level(column):
                del slots[None]
        self._readers = [(column.name, _amount_reader(column)) for column in layout.amounts]

    def rows(self, records: Sequence[Record]) -> TableRows | None:
        layout, count = self._layout, len(records)
        if not 0 < count <= _FEW or layout.tagged:
            return None
        try:
            # pandas gives NaN for a gap of any kind.
            records = [{k: None if v != v else v for k, v in own.items()} for own in records]
            amounts = [[read(record[name]) for record in records] for name, read in self._readers]
            slots = [[slot[record[name]] for name, slot in self._slots] for record in records]
            texts = {name: [_text(record[name]) for record in records] for name in layout.texts}
        except (KeyError, TypeError, ValueError, OverflowError):
            return None
        if any(all(record[name] is None for name in layout.names) for record in records):
            return None
        numbers = layout.measured(np.array(amounts, np.float64).reshape(-1, count))
        frame = pl.DataFrame(texts) if texts else _NO_TEXT
        return TableRows(layout, None, frame, numbers, np.array(slots, np.int32), np.arange(count))


def _amount_reader(column: Column) -> Callable[[Any], float]:
    if column.ordered:
        ranks: dict[Any, float] = {level: rank for rank, level in enumerate(column.levels)}
        return {**ranks, None: math.nan}.__getitem__
    unit = 1e6 if column.kind == "date" else 1.0
    # Anything outside the training range may earn a notice, or be a code for a missing value.
    low, high = (unit * (end or 0.0) for end in (column.low, column.high))
    low, high = low - (high - low) / 2, high + (high - low) / 2

    def read(value: Any) -> float:
        if value is None:
            return math.nan
        number = _microseconds(value) if column.kind == "date" else value
        if type(number) is bool or number in column.missing_codes or not low <= number <= high:
            raise ValueError
        return number

    return read


def _microseconds(value: Any) -> int:
    spelled = value.isoformat() if isinstance(value, date) else value
    if not _ISO_DATE.fullmatch(spelled):
        raise ValueError
    return (datetime.fromisoformat(spelled) - _EPOCH) // _MICROSECOND


def _text(value: Any) -> str:
    if len(str.strip(value)) < _SHORTEST_TEXT:
        raise ValueError
    return value.strip()
