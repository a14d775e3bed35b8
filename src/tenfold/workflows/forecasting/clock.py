"""Finding the columns that place rows in time, and writing later times as the table would."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from tenfold.columns.calendar import (
    DAY,
    HOUR,
    WEEK,
    day_starts,
    first_mondays,
    month_number,
)
from tenfold.columns.cells import SeriesCells, as_text
from tenfold.columns.clock import Time
from tenfold.columns.date import Date
from tenfold.columns.kind import Column
from tenfold.columns.moment import Moment
from tenfold.columns.names import says, words_of
from tenfold.columns.number import Number
from tenfold.columns.period import Year
from tenfold.runtime.arrays import Floats
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.wording import listed, quoted
from tenfold.tables.table import Table
from tenfold.workflows.data.roles import Roles
from tenfold.workflows.forecasting.dates import written_like

# Columns that go on where a year or a date stops: their names, and their least and greatest values.
_PARTS = {
    "month": ("month|mon|mo|mnth", 1, 12),
    "quarter": ("quarter|qtr", 1, 4),
    "week": ("week|wk", 1, 53),
    "day": ("day", 1, 31),
    "hour": ("hour|hr|time", 0, 23.999),
}
_PARTS_OF_A_YEAR = ["month", "week", "quarter"]


@dataclass(frozen=True)
class Clock:
    """The time column, and any `parts` that finish it, such as the month beside a year."""

    table: Table
    column: Column
    parts: dict[str, Column]

    @property
    def columns(self) -> list[Column]:
        return [self.column, *self.parts.values()]

    @property
    def is_counter(self) -> bool:
        """Whether the time is a plain number, such as weeks since a launch. It counts as days."""
        return not self.column.is_time

    def moments(self, frame: pl.DataFrame) -> Floats:
        """Return each row's seconds since 1970 on the local clock, or NaN."""
        moments = self.column.numbers(frame[self.column.name])
        if self.is_counter:
            return moments * DAY
        parts = {part: _part_numbers(own, frame[own.name]) for part, own in self.parts.items()}
        if "week" in parts:
            moments = first_mondays(moments) + (parts["week"] - 1) * WEEK
        elif isinstance(self.column, Year):
            months = 3 * parts["quarter"] - 2 if "quarter" in parts else np.ones(len(moments))
            moments = day_starts(moments, parts.get("month", months), parts.get("day", 1))
        return moments + np.round(parts.get("hour", 0) * HOUR)

    def spelled(self, moments: Floats) -> pl.DataFrame:
        """Return the time columns for these moments, of the types and in the style of the table."""
        times = pl.Series(np.round(moments * 1e6)).cast(pl.Int64).cast(pl.Datetime("us")).dt
        cells = self.table.cells(self.column.name)
        if self.is_counter:
            own = as_text(pl.Series(moments / DAY))
        elif isinstance(self.column, Year):
            own = times.iso_year() if "week" in self.parts else times.year()
        else:
            own = self._spelled_moments(moments // DAY * DAY if self.parts else moments)
        columns = [own.cast(pl.String if cells.dtype == pl.Enum else cells.dtype).alias(cells.name)]
        for part, column in self.parts.items():
            numbers = moments % DAY / HOUR if part == "hour" else getattr(times, part)().to_numpy()
            columns.append(self._spelled_part(column, numbers))
        return pl.DataFrame(columns)

    def name(self, moment: float) -> str:
        """Write one moment for a sentence."""
        cells = self.spelled(np.array([moment])).row(0)
        return " ".join(str(cell).removesuffix(" 00:00:00") for cell in cells)

    def _spelled_moments(self, moments: Floats) -> pl.Series:
        column = self.column
        cells = self.table.cells(column.name)
        if cells.dtype.is_temporal():
            zone = getattr(cells.dtype, "time_zone", None)
            times = column.series(moments)
            # An hour that the clock shows twice is asked for twice, in order.
            which = times.is_first_distinct().replace_strict({True: "earliest", False: "latest"})
            return times.dt.replace_time_zone(zone, ambiguous=which, non_existent="null")
        if not isinstance(column, Date) or column.is_compact:
            return pl.Series(map(column.spell, moments))
        known = column.numbers(self.table.frame[column.name])
        # The latest cells show the style, and the offset from UTC that holds now.
        rows = np.unique(known, return_index=True)[1][::-1][:400]
        examples = SeriesCells(cells.gather(rows))
        if examples.numbers is None:
            return pl.Series(written_like(examples, column, moments))
        rate = (examples.numbers[0] - examples.numbers[-1]) / (known[rows[0]] - known[rows[-1]])
        numbers = (examples.numbers[0] + rate * (moments - known[rows[0]])).round(5)
        return pl.Series(numbers if np.any(numbers % 1) else numbers.astype(np.int64))

    def _spelled_part(self, column: Column, numbers: Floats) -> pl.Series:
        """Copy a cell that has the same number, where there is one."""
        cells = self.table.cells(column.name)
        known, rows = np.unique(_part_numbers(column, self.table.frame[column.name]), True)
        seen = dict(zip(known.round(6).tolist(), cells.gather(rows), strict=True))
        plain = (lambda number: f"{number:g}") if cells.dtype == pl.String else int
        spelled = [seen.get(number, plain(number)) for number in numbers.round(6).tolist()]
        return pl.Series(cells.name, spelled, strict=False)


def find_clock(table: Table, roles: Roles) -> Clock:
    """Take the named column, or else the one that is clearly the finest in time."""
    frame = table.frame
    usable = [own for own in table.columns.values() if own.name not in (roles.target, *roles.drop)]
    if roles.time_column is None:
        column = _finest([own for own in usable if own.is_time], frame)
    else:
        column = table.columns[roles.time_column]
    if not isinstance(column, Moment | Number):
        raise InputError(
            f"{quoted(column.name)} cannot be the time: it holds neither dates, periods nor "
            f"numbers, but {listed(table.cells(column.name).unique(maintain_order=True), 3)}."
        )
    found = {
        part: own
        for own in usable
        for part in _PARTS
        if own is not column and own.name not in roles.group and _is_part(own, frame, part)
    }
    wanted: list[str] = []
    if isinstance(column, Year):
        wanted = [part for part in _PARTS_OF_A_YEAR if part in found][:1]
        if wanted == ["month"] and "day" in found:
            wanted += ["day", "hour"]
    elif isinstance(column, Date) and not np.nanmax(column.numbers(frame[column.name]) % DAY):
        wanted = ["hour"]
    return Clock(table, column, {part: found[part] for part in wanted if part in found})


def _finest(columns: Sequence[Column], frame: pl.DataFrame) -> Column:
    if not columns:
        raise InputError(
            "No column holds dates or periods, so there is no time to forecast along. Name one "
            f"that counts the steps with {option('time_column')}, or say how to read one with "
            f"{option('kind', {'COLUMN': 'date'})}."
        )
    counts = [frame[column.name].n_unique() for column in columns]
    # A column with half as many values is a summary of the time, or describes a series.
    rivals = [own for own, count in zip(columns, counts, strict=True) if 2 * count > max(counts)]
    if len(rivals) > 1:
        raise InputError(
            f"The time could be any of {listed(own.name for own in rivals)}. Choose one, as in "
            f"{option('time_column', rivals[0].name)}."
        )
    return rivals[0]


def _part_numbers(column: Column, cells: pl.Series) -> Floats:
    if not column.levels:
        return column.numbers(cells)
    digits = (re.fullmatch(r"[QqWw]?(\d+)", level) for level in column.levels)
    numbers = {
        level: float(match[1]) if match else month_number(level)
        for level, match in zip(column.levels, digits, strict=True)
    }
    return (
        cells.cast(pl.String)
        .replace_strict(numbers, default=None, return_dtype=pl.Float64)
        .to_numpy()
    )


def _is_part(column: Column, frame: pl.DataFrame, part: str) -> bool:
    names, least, greatest = _PARTS[part]
    if not (isinstance(column, Number | Time) or column.levels):
        return False
    if not says(["".join(words_of(column.name))], names):
        return False
    numbers = _part_numbers(column, frame[column.name].drop_nulls())
    is_whole = isinstance(column, Time) or not np.any(numbers % 1)
    return is_whole and len(numbers) > 0 and least <= numbers.min() <= numbers.max() <= greatest
