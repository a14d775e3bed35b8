"""Which arrays a table's columns turn into, whatever its rows hold."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from math import tau
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from tenfold.runtime.arrays import Array, Floats, Ints
from tenfold.tables.schema import Column

Columns = tuple[Column, ...]
_DatePart = Callable[[Array], Array]
_MICROSECONDS_PER_DAY = 86_400e6


def _since(when: Array, start: str, unit: str) -> Ints:
    """Count whole units, such as days, since the start of a longer one, such as the year."""
    return (when.astype(f"M8[{unit}]") - when.astype(f"M8[{start}]")).astype(np.int64)


def _circle(name: str, share: _DatePart) -> dict[str, _DatePart]:
    # Unrounded, sin(0) and sin(pi) would differ, and scaling would magnify that to a signal.
    return {
        f"{name} (sin)": lambda when: np.sin(tau * share(when)).round(12),
        f"{name} (cos)": lambda when: np.cos(tau * share(when)).round(12),
    }


# Parts of a date for models that cut a number anywhere, and for those that measure distances.
CALENDAR: dict[str, _DatePart] = {
    "month": lambda when: _since(when, "Y", "M") + 1,
    "day of month": lambda when: _since(when, "M", "D") + 1,
    # NumPy's weeks start on a Thursday.
    "weekday": lambda when: (_since(when, "W", "D") + 3) % 7 + 1,
    "hour": lambda when: _since(when, "D", "h") + _since(when, "h", "m") / 60,
}
CYCLES: dict[str, _DatePart] = {
    **_circle("time of year", lambda when: _since(when, "Y", "D") / 365.25),
    **_circle("weekday", lambda when: CALENDAR["weekday"](when) / 7),
    **_circle("time of day", lambda when: CALENDAR["hour"](when) / 24),
}
_DATE_PARTS = CALENDAR | CYCLES
# A time of day, in hours, goes round as that of a date does.
CLOCK = _circle("time of day", lambda hours: hours / 24)


class Output(NamedTuple):
    """What one column of an encoded matrix stands for."""

    name: str
    source: str
    role: Literal["number", "indicator", "category", "code", "mean", "word"]


class Measure(NamedTuple):
    """A number taken from a column: a `part` of a date or time, a tag's flag, or the value."""

    column: Column
    part: str = ""

    @property
    def name(self) -> str:
        return f"{self.column.name} {self.part}" if self.part else self.column.name


@dataclass(frozen=True)
class Layout:
    """Numbers become `measures`, and categories slots in one range that all columns share.

    A category column has a slot for each level, then one for unseen and one for missing values.
    Saved models refer to measures and slots by position, so their order must never change.
    """

    columns: Columns

    @cached_property
    def amounts(self) -> list[Column]:
        """The columns that give measures, apart from those of tags."""
        return [c for c in self.columns if c.kind in ("number", "date") or c.ordered]

    @cached_property
    def measures(self) -> list[Measure]:
        return [
            Measure(column, part)
            for column in self.amounts
            for part in ["", *(_DATE_PARTS if column.kind == "date" else _clock(column))]
        ] + [Measure(column, f"has {tag}") for column in self.tagged for tag in column.levels]

    @cached_property
    def tagged(self) -> list[Column]:
        return [column for column in self.columns if column.form == "tags"]

    @cached_property
    def categories(self) -> list[Column]:
        return [column for column in self.columns if column.kind == "category"]

    @cached_property
    def texts(self) -> list[str]:
        return [column.name for column in self.columns if column.kind == "text" and not column.form]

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
            slots[:, position] = self.slot_starts[position] + level_codes(
                frame[column.name], column
            )
        return slots

    def numbers(self, frame: pl.DataFrame) -> Floats:
        """Return the measures, shape (n_measures, n_rows), with NaN for what is not finite."""
        amounts = np.empty((len(self.amounts), frame.height))
        for values, column in zip(amounts, self.amounts, strict=True):
            values[:] = _amounts(frame.get_column(column.name), column)
        np.copyto(amounts, np.nan, where=np.isinf(amounts))
        flags = [tag_flags(frame[column.name], column) for column in self.tagged]
        return np.vstack([self.measured(amounts), *flags]) if flags else self.measured(amounts)

    @cached_property
    def _are_whole(self) -> bool:
        return not any(column.kind == "date" or _clock(column) for column in self.amounts)

    def measured(self, amounts: Floats) -> Floats:
        """Return the measures from a row for each of `amounts`, with dates in microseconds."""
        if self._are_whole:
            return amounts
        measures = []
        for values, column in zip(amounts, self.amounts, strict=True):
            if column.kind != "date":
                measures += [values, *(part(values) for part in _clock(column).values())]
                continue
            is_missing = np.isnan(values)
            when = np.where(is_missing, 0, values).astype(np.int64).view("M8[us]")
            parts = np.array([part(when) for part in _DATE_PARTS.values()])
            measures += [values / _MICROSECONDS_PER_DAY, *np.where(is_missing, np.nan, parts)]
        return np.array(measures)


def _clock(column: Column) -> dict[str, _DatePart]:
    return CLOCK if column.form == "time" else {}


def tag_flags(cells: pl.Series, column: Column) -> Floats:
    """Return whether each row has each tag, shape (n_tags, n_rows). A blank has none."""
    enclosed = ";" + cells.fill_null("") + ";"
    flags = [enclosed.str.contains(f";{tag};", literal=True).to_numpy() for tag in column.levels]
    return np.array(flags, np.float64).reshape(len(flags), len(cells))


def level_codes(cells: pl.Series, column: Column) -> Ints:
    assert isinstance(cells.dtype, pl.Enum)
    unseen, labels = len(column.levels), cells.dtype.categories.to_list()
    code_of = {level: code for code, level in enumerate(column.levels)}
    codes = np.array([*(code_of.get(label, unseen) for label in labels), unseen + 1])
    return codes[cells.to_physical().cast(pl.Int64).fill_null(len(labels)).to_numpy()]


def _amounts(cells: pl.Series, column: Column) -> Floats:
    if column.kind == "category":
        codes = level_codes(cells, column)
        return np.where(codes < len(column.levels), codes, np.nan)
    if column.kind == "date":
        cells = cells.cast(pl.Datetime("us")).to_physical()
    return (cells if cells.dtype == pl.Float64 else cells.cast(pl.Float64)).to_numpy()
