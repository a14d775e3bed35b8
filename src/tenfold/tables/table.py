"""A table before its columns have kinds, and after."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import polars as pl

from tenfold.columns.cells import MISSING, as_text
from tenfold.columns.kind import Column
from tenfold.columns.names import is_id_name
from tenfold.results.finding import Finding
from tenfold.runtime.arrays import Array, Bools, Floats, Ints
from tenfold.tables.names import find_name, name_key

# In fewer rows than this, an ordinary column may well have no value twice.
_ROWS_TO_SHOW_A_CODE = 20
# Sentences and measurements seldom repeat either, but they name no row.
_NOT_A_CODE = r"\s|^[+\-]?\d*[.,]\d+$"


@dataclass(frozen=True)
class RawTable:
    """Rows under their column names: text from a file, or the values that a frame held.

    `row_numbers` are positions among the source's records, from 1, and `share` is how much of it
    has been read with these rows. `unnamed` columns had no name there, and `repeated` ones shared
    theirs. `separator` is that of a text file. A frame's ordered categories have `orders`, and
    `types` names the Python type of its values.
    """

    frame: pl.DataFrame
    row_numbers: Ints
    share: float = 1.0
    has_header: bool = True
    unnamed: frozenset[str] = frozenset()
    repeated: frozenset[str] = frozenset()
    separator: str | None = None
    from_sheet: bool = False
    orders: Mapping[str, Sequence[str]] = field(default_factory=dict)
    types: Mapping[str, str] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()


def _is_empty(cells: pl.Series, column: Column | None) -> pl.Series:
    if cells.dtype not in (pl.String, pl.Enum, pl.Categorical):
        return (cells.fill_nan(None) if cells.dtype.is_float() else cells).is_null()
    spellings = [each for each in MISSING if column is None or each not in column.levels]
    return cells.cast(pl.String).str.strip_chars().is_in(spellings).fill_null(True)


@dataclass(frozen=True)
class Table:
    """A typed frame, with its columns' descriptions and what was noticed in reading it.

    `source` holds the rows as they were typed (a frame's or Parquet's keep their own types). A part
    of a table shares it, and has its `positions` there.
    `row_numbers` are positions among the source's records, from 1. `rows_read` includes the rows
    left out for want of a target. `unnamed` columns had no name in the source.
    """

    frame: pl.DataFrame
    columns: dict[str, Column]
    source: pl.DataFrame
    row_numbers: Ints
    findings: tuple[Finding, ...]
    rows_read: int
    unnamed: frozenset[str] = frozenset()
    positions: Ints | None = None

    def cells(self, name: str) -> pl.Series:
        """Return a column of these rows as it was typed."""
        cells = self.source[name]
        return cells if self.positions is None else cells.gather(self.positions)

    def texts(self, column: Column) -> pl.Series:
        """Return the text of a model's column in new rows, which may spell its name another way."""
        alike = (name for name in self.source.columns if name_key(name) == name_key(column.name))
        return as_text(self.cells(column.name if column.name in self.source else next(alike)))

    @property
    def blank(self) -> Bools:
        """Mark the records with nothing in any cell, which keep their place and get no answer."""
        rows = np.arange(self.frame.height)
        for cells in map(self.cells, self.source.columns):
            # R and pandas number even an empty row.
            if len(rows) and (cells.name not in self.unnamed or cells.name in self.columns):
                rows = rows[_is_empty(cells.gather(rows), self.columns.get(cells.name)).to_numpy()]
        blank = np.zeros(self.frame.height, dtype=bool)
        blank[rows] = True
        return blank

    def identifier(self, besides: Sequence[str] = ()) -> str | None:
        """Return a column that tells these new rows apart, to judge by its name or its cells."""
        excluded = set(map(name_key, besides))
        inputs = set(map(name_key, self.columns))
        names = [name for name in self.source.columns if name_key(name) not in excluded]
        for name in sorted(names, key=lambda name: not is_id_name(name)):
            is_input = name_key(name) in inputs
            if is_input and not is_id_name(name):
                continue
            cells = as_text(self.cells(name)).drop_nulls()
            is_unique = 0 < len(cells) == cells.n_unique()
            if is_id_name(name) and (is_unique or (len(cells) and not is_input)):
                return name
            is_long = len(cells) >= _ROWS_TO_SHOW_A_CODE
            if is_unique and is_long and not cells.str.contains(_NOT_A_CODE).any():
                return name
        return None

    def find(self, name: str) -> str:
        """Return the column that a user means by `name`."""
        return find_name(name, self.source.columns)

    def take(self, rows: Array | Sequence[int]) -> Self:
        """Return the rows at these positions, or those where a mask is true."""
        chosen = np.asarray(rows)
        chosen = np.flatnonzero(chosen) if chosen.dtype == bool else chosen.astype(np.int64)
        return replace(
            self,
            frame=self.frame[chosen],
            positions=chosen if self.positions is None else self.positions[chosen],
            row_numbers=self.row_numbers[chosen],
        )


def as_numbers(column: pl.Series) -> Floats:
    """Return numbers, dates as microseconds, or categories as positions; NaN where missing."""
    return column.to_physical().cast(pl.Float64).to_numpy()
