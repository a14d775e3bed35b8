"""Read columns of numbers and dates, each in both of the styles that it could be written in."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl

from tenfold.results.finding import Finding
from tenfold.runtime.wording import counted, listed, quoted
from tenfold.tables.schema import DATE_ORDERS, DECIMALS, NO_VALUE
from tenfold.tables.table import Cells
from tenfold.tables.values.cells import as_date, as_number, as_text, without
from tenfold.tables.values.dates import parse_dates
from tenfold.tables.values.numbers import finite, parse_numbers, units_of

# A point that could not be grouping thousands.
_CLEAR_POINT = r"^[+\-]?(?:0?|[0-9]{4,})\.|\.(?:[0-9]{0,2}|[0-9]{4,})$|[0-9][eE]"
# A column may have this share of slips in the other style and still show which is its own.
_SLIPS = 0.05


@dataclass(frozen=True)
class Readings:
    """A column's values under each of two styles, null where a style cannot read the cell.

    `source` has the cells, null where missing, and `units` their currency or percent signs.
    """

    kind: Literal["number", "date"]
    source: pl.Series
    by_style: Mapping[str, pl.Series]
    units: Sequence[str] = ()

    def values(self, style: str | None) -> pl.Series:
        """Return the values in `style`. A cell that only the other can read is not in doubt."""
        first, second = self.by_style.values()
        if first is second or not second.count():
            return first
        if style == list(self.by_style)[1]:
            first, second = second, first
        return first.fill_null(second)

    @cached_property
    def shown(self) -> str | None:
        """The style that some cells prove, unless others prove the opposite."""
        (one, first), (other, second) = self.by_style.items()
        if first is second:
            return None
        readable = self.values(None).count()
        only_first, only_second = readable - second.count(), readable - first.count()
        if min(only_first, only_second) >= _SLIPS * max(only_first, only_second):
            return None
        return one if only_first > only_second else other

    @property
    def is_mixed(self) -> bool:
        """Whether each style has cells that only it can read."""
        readable = self.values(None).count()
        return all(values.count() < readable for values in self.by_style.values())

    @cached_property
    def disputed(self) -> str | None:
        """The first cell that has another value in each style."""
        first, second = self.by_style.values()
        if first is second or not second.count():
            return None
        return next(iter(self.source.filter(first != second).head(1)), None)

    @cached_property
    def strays(self) -> pl.Series:
        """The cells that hold something else, such as a word."""
        values = self.values(None)
        if values.null_count() == self.source.null_count():
            return pl.Series(dtype=pl.String)
        return as_text(self.source.filter(values.is_null())).drop_nulls()


class ValueReader:
    """Reads the columns of one table as numbers or dates."""

    def __init__(self, cells: Cells) -> None:
        # Casting all text columns at once uses every core, and is all that most of them need.
        cast = cells.frame.select(pl.col(pl.String).cast(pl.Float64, strict=False))
        self._cast = {column.name: column for column in cast}
        # A sheet's numbers arrive as text with a point, whatever the sheet showed.
        self._points_may_group = not cells.from_sheet

    def is_plain(self, cells: pl.Series) -> bool:
        """Say whether every filled cell is a number as a program would write it."""
        cast = self._cast.get(cells.name)
        if cast is None:
            return cells.dtype.is_numeric() or cells.dtype in (pl.Duration, pl.Null)
        return cast.null_count() == cells.null_count()

    def read(self, kind: str, cells: pl.Series) -> Readings:
        if kind == "date":
            return _read_dates(cells)
        if cells.dtype != pl.String and (self.is_plain(cells) or cells.dtype == pl.Boolean):
            values = as_number(cells).fill_nan(None)
            return Readings("number", values, dict.fromkeys(DECIMALS, finite(values)))
        plain = self._cast.get(cells.name)
        if plain is None or not self.is_plain(cells) or math.isnan(plain.sum()):
            cells = without(as_text(cells), NO_VALUE)
            plain = cells.cast(pl.Float64, strict=False)
        if plain.null_count() == cells.null_count():
            values = finite(plain)
            clear = cells.head(50).str.contains(_CLEAR_POINT).any()
            if not clear and _are_integers(cells, values):
                return Readings("number", cells, dict.fromkeys(DECIMALS, values))
            if clear or not self._points_may_group or cells.str.contains(_CLEAR_POINT).any():
                return Readings("number", cells, {".": values, ",": values.clear(len(values))})
        by_mark = {mark: parse_numbers(cells, mark) for mark in DECIMALS}
        readings = Readings("number", cells, by_mark)
        return replace(readings, units=units_of(cells.filter(readings.values(None).is_not_null())))


def _read_dates(cells: pl.Series) -> Readings:
    if cells.dtype in (pl.Date, pl.Datetime):
        return Readings("date", cells, dict.fromkeys(DATE_ORDERS, as_date(cells)))
    text = as_text(cells)
    distinct = text.unique()
    if not (trimmed := without(distinct, NO_VALUE)).equals(distinct):
        text = without(text, NO_VALUE)
    return Readings("date", text, parse_dates(text, trimmed.drop_nulls().unique()))


def _are_integers(cells: pl.Series, values: pl.Series) -> bool:
    """Say whether the values are whole, and none is written like 1.000."""
    numbers = values.to_numpy()
    if (np.floor(numbers) < numbers).any():
        return False
    padded = (cells.str.len_bytes().to_numpy() > 4) & (np.abs(numbers) < 1000)
    return not (padded.any() and cells.filter(padded).str.contains(".", literal=True).any())


def as_scale(values: pl.Series) -> pl.Series:
    """Return numbers as they are, and dates as seconds since 1970."""
    return values.dt.epoch("us") / 1e6 if values.dtype == pl.Datetime else values


def span_of(values: pl.Series) -> tuple[float | None, float | None]:
    return as_scale(values).to_frame().select(low=pl.first().min(), high=pl.first().max()).row(0)


def unreadable(name: str, kind: str, count: int, examples: list[str], place: str) -> Finding:
    message = (
        f"{quoted(name)} has {counted(count, 'cell')} that could not be read as a {kind}, taken as "
        f"missing: {listed(examples)} (first on {place})."
    )
    return Finding("unreadable_cells", message, (name,))
