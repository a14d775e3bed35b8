"""Which arrays a table's columns turn into, whatever its rows hold."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from math import tau
from typing import NamedTuple

import numpy as np
import polars as pl

from tenfold.features.encoder.frames import Columns
from tenfold.runtime.arrays import Floats, Ints
from tenfold.tables.schema import Column

_DatePart = Callable[[pl.Expr], pl.Expr]
_MICROSECONDS_PER_DAY = 86_400e6


def _circle(name: str, share: _DatePart) -> dict[str, _DatePart]:
    # Unrounded, sin(0) and sin(pi) would differ, and scaling would magnify that to a signal.
    return {
        f"{name} (sin)": lambda when: (tau * share(when)).sin().round(12),
        f"{name} (cos)": lambda when: (tau * share(when)).cos().round(12),
    }


# Parts of a date for models that cut a number anywhere, and for those that measure distances.
CALENDAR: dict[str, _DatePart] = {
    "month": lambda when: when.dt.month(),
    "day of month": lambda when: when.dt.day(),
    "weekday": lambda when: when.dt.weekday(),
    "hour": lambda when: when.dt.hour() + when.dt.minute() / 60,
}
CYCLES: dict[str, _DatePart] = {
    **_circle("time of year", lambda when: (when.dt.ordinal_day() - 1) / 365.25),
    **_circle("weekday", lambda when: when.dt.weekday() / 7),
    **_circle("time of day", lambda when: CALENDAR["hour"](when) / 24),
}
_DATE_PARTS = CALENDAR | CYCLES


class Measure(NamedTuple):
    """A number taken from a column: a `part` of a date, or else the value, rank or day itself."""

    column: Column
    part: str = ""

    @property
    def name(self) -> str:
        return f"{self.column.name} {self.part}" if self.part else self.column.name


@dataclass(frozen=True)
class Layout:
    """Numbers become `measures`, and categories slots in one range that all columns share.

    A category column has a slot for each level, then one for unseen and one for missing values.
    """

    columns: Columns

    @cached_property
    def measures(self) -> list[Measure]:
        return [
            Measure(column, part)
            for column in self.columns
            if column.kind in ("number", "date") or (column.kind == "category" and column.ordered)
            for part in ["", *(_DATE_PARTS if column.kind == "date" else ())]
        ]

    @cached_property
    def parts(self) -> np.typing.NDArray[np.str_]:
        return np.array([measure.part for measure in self.measures], dtype=str)

    @cached_property
    def categories(self) -> list[Column]:
        return [column for column in self.columns if column.kind == "category"]

    @cached_property
    def texts(self) -> list[str]:
        return [column.name for column in self.columns if column.kind == "text"]

    @cached_property
    def names(self) -> np.typing.NDArray[np.object_]:
        return np.array([column.name for column in self.columns], dtype=object)

    @cached_property
    def slot_starts(self) -> Ints:
        """The first slot of each category column, and then the number of slots."""
        return np.cumsum([0, *(len(column.levels) + 2 for column in self.categories)])

    def extended(self, other: "Layout") -> "Layout":
        """Return this layout with any further levels of `other` after its own."""
        more = {column.name: column.levels for column in other.categories}
        return Layout(
            tuple(
                replace(c, levels=tuple(dict.fromkeys(c.levels + more.get(c.name, ()))))
                for c in self.columns
            )
        )

    def slots(self, frame: pl.DataFrame) -> Ints:
        """Return each cell's slot, shape (n_rows, n_categories)."""
        slots = np.empty((frame.height, len(self.categories)), np.int32)
        for position, column in enumerate(self.categories):
            slots[:, position] = self.slot_starts[position] + _codes(frame[column.name], column)
        return slots

    def numbers(self, frame: pl.DataFrame) -> Floats:
        """Return the measures, shape (n_measures, n_rows), with NaN for what is not finite."""
        numbers = np.empty((len(self.measures), frame.height))
        for values, measure in zip(numbers, self.measures, strict=True):
            values[:] = _measured(frame[measure.column.name], measure)
            values[np.isinf(values)] = np.nan
        return numbers


def _codes(cells: pl.Series, column: Column) -> Ints:
    assert isinstance(cells.dtype, pl.Enum)
    unseen, labels = len(column.levels), cells.dtype.categories.to_list()
    code_of = {level: code for code, level in enumerate(column.levels)}
    codes = np.array([*(code_of.get(label, unseen) for label in labels), unseen + 1])
    return codes[cells.to_physical().cast(pl.Int64).fill_null(len(labels)).to_numpy()]


def _measured(cells: pl.Series, measure: Measure) -> Floats:
    if measure.column.kind == "category":
        codes = _codes(cells, measure.column)
        return np.where(codes < len(measure.column.levels), codes, np.nan)
    if measure.column.kind == "date":
        when = pl.first().cast(pl.Datetime("us"))
        days = when.dt.epoch("us") / _MICROSECONDS_PER_DAY
        part = _DATE_PARTS[measure.part](when) if measure.part else days
        cells = cells.to_frame().select(part).to_series()
    return cells.cast(pl.Float64).to_numpy()
