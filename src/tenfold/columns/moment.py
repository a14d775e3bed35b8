"""What dates and periods share: each value is a moment, in seconds since 1970."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from math import tau
from typing import Any, ClassVar

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from tenfold.columns.amount import Amount
from tenfold.columns.calendar import DAY, USUAL_LAST_YEAR, last_year_of
from tenfold.columns.cells import Cells, as_seconds
from tenfold.columns.kind import Measure, Role
from tenfold.columns.shapes import Shape
from tenfold.columns.ticks import date_ticks, shortest_step
from tenfold.results.finding import Finding
from tenfold.results.summaries import ColumnSummary, DateSummary
from tenfold.runtime.arrays import Array, Floats, Ints
from tenfold.runtime.wording import quoted

EPOCH = datetime(1970, 1, 1)
# Python's dates lie between these moments.
_EARLIEST = (datetime.min - EPOCH).total_seconds()
_LATEST = (datetime.max - EPOCH).total_seconds() - 1
# A year by month, and the start of the next.
_MOST_BINS = 13

Part = Callable[[Array], Array]


def _since(when: Array, start: str, unit: str) -> Ints:
    """Count whole units, such as days, since the start of a longer one, such as the year."""
    return (when.astype(f"M8[{unit}]") - when.astype(f"M8[{start}]")).astype(np.int64)


def circle(name: str, share: Part) -> dict[str, Part]:
    """Return the two parts that place a share of a cycle on a circle."""
    # Unrounded, sin(0) and sin(pi) would differ, and scaling would magnify that to a signal.
    return {
        f"{name} (sin)": lambda when: np.sin(tau * share(when)).round(12),
        f"{name} (cos)": lambda when: np.cos(tau * share(when)).round(12),
    }


# Parts of a date for models that cut a number anywhere, and for those that measure distances.
CALENDAR: dict[str, Part] = {
    "month": lambda when: _since(when, "Y", "M") + 1,
    "day of month": lambda when: _since(when, "M", "D") + 1,
    # NumPy's weeks start on a Thursday.
    "weekday": lambda when: (_since(when, "W", "D") + 3) % 7 + 1,
    "hour": lambda when: _since(when, "D", "h") + _since(when, "h", "m") / 60,
}
CYCLES: dict[str, Part] = {
    **circle("time of year", lambda when: _since(when, "Y", "D") / 365.25),
    **circle("weekday", lambda when: CALENDAR["weekday"](when) / 7),
    **circle("time of day", lambda when: CALENDAR["hour"](when) / 24),
}


def as_datetime(moment: Any) -> datetime:
    """Take a date of the typed frame, or a number of seconds."""
    if isinstance(moment, date):
        return datetime.fromisoformat(moment.isoformat())
    return EPOCH + timedelta(seconds=min(max(float(moment), _EARLIEST), _LATEST))


@dataclass(frozen=True)
class Moment(Amount):
    """A column that places rows in time. A two-digit year is in the century up to `last_year`."""

    last_year: int = USUAL_LAST_YEAR

    is_time = True
    directions = ("earlier", "later")
    time_units = ("day", "year")
    treatment = "as elapsed time and calendar parts"
    # The parts of the calendar that models learn from.
    parts: ClassVar[Mapping[str, Part]] = CALENDAR | CYCLES

    @staticmethod
    def _learn_century(cells: Cells, matches: Iterable[tuple[Shape, re.Match[str]]]) -> int:
        years: set[float] = set()
        for shape, match in matches:
            if len(match["year"]) == 2:
                years.update(shape.numbers(match, "year").tolist())
        return last_year_of(years, cells.words)

    def _years(self, shape: Shape, match: re.Match[str]) -> Floats:
        years = shape.numbers(match, "year")
        if len(match["year"]) > 2:
            return years
        return self.last_year - (self.last_year - years) % 100

    def notices(self) -> list[Finding]:
        """Say so if two-digit years were put in another century than programs put them."""
        if self.last_year == USUAL_LAST_YEAR or self.low is None:
            return []
        first, last = as_datetime(self.low).year, as_datetime(self.high).year
        if first > USUAL_LAST_YEAR - 100 and last <= USUAL_LAST_YEAR:
            return []
        message = (
            f"{quoted(self.name)} has years of two digits, which were taken to be from "
            f"{self.last_year - 99} to {self.last_year}."
        )
        return [Finding("two_digit_years", message, (self.name,))]

    def series(self, values: Array) -> pl.Series:
        microseconds = pl.Series(self.name, np.round(values * 1e6), nan_to_null=True)
        return microseconds.cast(pl.Int64).cast(pl.Datetime("us"))

    def values(self, series: pl.Series) -> Floats:
        return as_seconds(series)

    @property
    def measures(self) -> list[Measure]:
        measures = [Measure(self, "value")]
        for part in self.parts:
            role: Role = "cycle" if part in CYCLES else "calendar"
            measures.append(Measure(self, role, part))
        return measures

    def measure(self, values: Sequence[Any] | Array) -> list[ArrayLike]:
        """The value is in days."""
        microseconds = np.round(np.multiply(values, 1e6))
        is_missing = np.isnan(microseconds)
        when = np.where(is_missing, 0, microseconds).astype(np.int64).view("M8[us]")
        parts = np.array([part(when) for part in self.parts.values()])
        return [microseconds / (DAY * 1e6), *np.where(is_missing, np.nan, parts)]

    def exactly(self, value: float) -> str:
        return self.spell(value)

    def roughly(self, value: float, step: float | None = None) -> str:
        """Leave out the seconds, or the time of day, unless a `step` away needs them."""
        if step is None:
            step = ((self.high or 0) - (self.low or 0)) / 6
        grain = next((size for size in (DAY, 60) if step > size / 2), 1)
        return self.spell(value // grain * grain)

    def ticks(self, low: float, high: float) -> dict[float, str]:
        return date_ticks(low, high)

    def bins(self, values: Floats) -> tuple[list[str], Ints]:
        period = shortest_step(values, _MOST_BINS)
        numbers, codes = np.unique(period.numbers(values), return_inverse=True)
        ends = (dict.fromkeys([period.label(n), period.label(n, last=True)]) for n in numbers)
        return [" to ".join(pair) for pair in ends], codes

    def summarise(
        self, series: pl.Series, quantiles: Sequence[float], stop_words: Collection[str]
    ) -> ColumnSummary | None:
        ordered = np.sort(self.values(series.drop_nulls()))
        if not len(ordered):
            return None
        first, median, last = ordered[[0, (len(ordered) - 1) // 2, -1]].tolist()
        marks = self.spell(first), self.spell(median), self.spell(last)
        return DateSummary(len(ordered), *marks, (last - first) / DAY)
