"""Times of day, as hours since midnight, and durations, as seconds."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from tenfold.columns.amount import LIKELY_SHARE, Amount, Readings
from tenfold.columns.calendar import DAY
from tenfold.columns.category import Category
from tenfold.columns.cells import Cells
from tenfold.columns.kind import Column, Measure
from tenfold.columns.moment import circle
from tenfold.columns.names import says
from tenfold.columns.shapes import Shape
from tenfold.runtime.arrays import Array, Floats
from tenfold.runtime.errors import InputError
from tenfold.runtime.wording import quoted

# The patterns match shapes, in which every digit is a 9.
_TIME = (
    r"(?P<day>9999-99-99[ t]|9 days )?(?P<hour>99?)"
    r"(?:(?P<mark>[:h.])(?P<minute>99)(?::(?P<second>99(?:[.,]9+)?))?)?"
    r" ?(?:(?P<half>[ap])\.? ?m\.?|z|(?P<word>uhr|h))?"
)
# Spreadsheets and pandas put their first day before a time that has none.
_FIRST_DAYS = ("1899-12-30", "1899-12-31", "1900-01-01", "1970-01-01", "0 days")
_STOPWATCH = (
    r"(?P<minus>-)?(?:(?P<days>9+) ?(?:days?|d),? *\+?)?"
    r"(?P<first>9+):(?P<second>99)(?::(?P<third>99))?(?P<fraction>[.,]9+)?"
)
_SPANS = {
    "weeks": ("w(?:eeks?)?", 7 * DAY),
    "days": ("d(?:ays?)?", DAY),
    "hours": ("h(?:ours?|rs?)?", 3600),
    "minutes": ("m(?:in(?:ute)?s?)?", 60),
    "seconds": ("s(?:ec(?:ond)?s?)?", 1),
    "milliseconds": ("ms", 1e-3),
}
# As in "1h 30m", "2 days, 3 hours" and ISO 8601's "PT1H30M".
_WORDED = "(?P<minus>-)?p?" + "".join(
    f"(?:t?(?P<{name}>9+(?:[.,]9+)?) ?{letters},? *)?" for name, (letters, _) in _SPANS.items()
)
_DURATION_NAMES = (
    r"dur.*|dauer|elapsed|length|lap|pace|split|runtime|spent|taken|wait.*|delay|worked|result"
)
_TIME_NAMES = r"clock|hour|day|start.*|end.*|depart.*|arriv.*|at|bed.*|wake.*|open.*"
# Hours, minutes and seconds that never reach this hour were not read from a clock.
_MORNING = 9
DIAL = circle("time of day", lambda hours: hours / 24)
_QUARTERS_OF_A_DAY = ("00:00–06:00", "06:00–12:00", "12:00–18:00", "18:00–24:00")


@dataclass(frozen=True)
class Time(Amount):
    """A column of times of day. Numbers in a frame are taken to be hours.

    >>> Time("at").read(Cells("at", ["14:30", "12:15 AM", "9h45", "14"])).values.tolist()
    [14.5, 0.25, 9.75, nan]
    >>> Time("at").spell(14 + 5 / 60), Time("at").spell(0.01)
    ('14:05', '00:00:36')
    """

    kind = "time"
    treatment = "as a time of day, which goes round"
    unit_name = "hours since midnight"

    @classmethod
    def recognises(cls, cells: Cells) -> bool:
        if cells.dtype != pl.String or cells.numbers is not None:
            return cells.dtype == pl.Time
        return _look_like_times(cells.sample) and cls.try_reading(cells) is not None

    def parse(self, cells: Cells) -> Readings:
        if cells.dtype == pl.String or cells.numbers is None:
            return Readings.of_texts(self, cells, {"": cells.parse(_hours)})
        hours = cells.numbers / 3600 if cells.dtype == pl.Duration else cells.numbers
        return Readings.of_numbers(self, cells, hours)

    @property
    def measures(self) -> list[Measure]:
        return [Measure(self, "hour"), *(Measure(self, "dial", part) for part in DIAL)]

    def measure(self, values: Sequence[Any] | Array) -> list[ArrayLike]:
        return [values, *(part(np.asarray(values)) for part in DIAL.values())]

    def comparable(self, series: pl.Series) -> tuple[Column, pl.Series]:
        """The mean of 23:00 and 01:00 is no noon, so the quarters of the day are compared."""
        quarters = Category(self.name, levels=_QUARTERS_OF_A_DAY)
        return quarters, quarters.from_numbers(self.values(series) // 6 % 4)

    def _spell(self, value: Any) -> str:
        minutes, seconds = divmod(round(3600 * value), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}".removesuffix(":00")


@dataclass(frozen=True)
class Duration(Amount):
    """A column of lengths of time. Numbers in a frame are taken to be seconds.

    `first_unit` is that of the 1 in "1:30", where training showed it.

    >>> cells = Cells("lap", ["1:02:33", "3:05", "1h 30m", "-1 days +23:00:00", "PT1M"])
    >>> Duration.learn(cells).read(cells).values.tolist()
    [3753.0, 185.0, 5400.0, -3600.0, 60.0]
    >>> Duration("lap").spell(3753), Duration("lap").spell(-9.58)
    ('1:02:33', '-0:00:09.58')
    """

    first_unit: Literal["h", "min"] | None = None

    kind = "duration"
    treatment = "as a length of time"
    unit_name = "seconds"
    directions = ("shorter", "longer")
    time_units = ("second", "minute", "hour")

    @classmethod
    def recognises(cls, cells: Cells) -> bool:
        """A lone "90 min" is a number with a unit, but "45m" beside "2h" is a duration."""
        if cells.dtype != pl.String or cells.numbers is not None:
            return cells.dtype == pl.Duration
        spans = [s.text.lower() for s in cells.sample.shapes if _seconds(s, "h") is not None]
        endings = {text[-1] for text in spans}
        is_mixed = "m" in endings and bool(endings & {"h", "s"})
        has_fields = any(re.search("9[^9.,]+9|^p", text) for text in spans)
        return (is_mixed or has_fields) and cls.try_reading(cells) is not None

    @classmethod
    def learn(cls, cells: Cells) -> Self:
        if says(cells.words, "hours|hrs|h|hh"):
            return cls(cells.name, first_unit="h")
        if cells.dtype == pl.String and any(map(_has_two_fields, cells.shapes)):
            return cls(cells.name, first_unit="min")
        return cls(cells.name)

    def parse(self, cells: Cells) -> Readings:
        if cells.dtype != pl.String and cells.numbers is not None:
            return Readings.of_numbers(self, cells, cells.numbers)
        if self.first_unit is None:
            self._refuse_two_fields(cells)
        seconds = cells.parse(lambda shape: _seconds(shape, self.first_unit))
        return Readings.of_texts(self, cells, {"": seconds})

    def _refuse_two_fields(self, cells: Cells) -> None:
        marks = cells.parse(lambda shape: np.ones(1) if _has_two_fields(shape) else None)
        if np.any(marks == 1):
            cell, row = cells.first(marks == 1)
            raise InputError(
                f"In column {quoted(self.name)}, row {row}, {quoted(cell)} could be hours and "
                "minutes, or minutes and seconds, and training had neither. Write all three, as in "
                f"{quoted(self.spell(self.high or 5400))}."
            )

    def _round_unit(self, span: float) -> float:
        return next((unit for unit in (3600, 60) if span > 5 * unit), 1)

    def _spell(self, value: Any) -> str:
        return spell_duration(value)


def spell_duration(length: float) -> str:
    """Write a number of seconds as hours, minutes and seconds."""
    minutes, seconds = divmod(round(abs(length), 2), 60)
    clock = f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:05.2f}".removesuffix(".00")
    return f"-{clock}" if length < 0 else clock


def _hours(shape: Shape) -> Floats | None:
    match = re.fullmatch(_TIME, shape.text, re.IGNORECASE)
    if not match:
        return None
    # 14.30 is a number, and 14.30h or 2.30pm a time.
    has_minutes = match["minute"] and (match["mark"] != "." or match["word"])
    if not (match["half"] or has_minutes):
        return None
    hours = shape.numbers(match, "hour")
    minutes = shape.numbers(match, "minute")
    seconds = shape.numbers(match, "second")
    is_time = (minutes < 60) & (seconds < 60)
    if match["day"]:
        is_time &= [day.startswith(_FIRST_DAYS) for day in shape.fields(match, "day")]
    if match["half"]:
        is_time &= hours <= 12
        hours = hours % 12 + 12 * (match["half"].lower() == "p")
    return np.where(is_time, (3600 * hours + 60 * minutes + seconds) / 3600, np.nan)


def _look_like_times(sample: Cells) -> bool:
    """Tell the times of a clock from those of a stopwatch."""
    hours = sample.parse(_hours)
    is_time = ~np.isnan(hours)
    if is_time.sum() < max(LIKELY_SHARE * len(sample), 1):
        return False
    if sample.any_match(r"[apAP]\.? ?[mM]"):
        return True
    is_duration = ~np.isnan(sample.parse(lambda shape: _seconds(shape, "h")))
    if np.any(hours > 24) or np.any(is_duration & ~is_time):
        return False
    if says(sample.words, _DURATION_NAMES) or sample.any_match("days"):
        return False
    has_seconds = sample.any_match(":..:(?:0[1-9]|[1-5])")
    return not has_seconds or bool(np.any(hours >= _MORNING)) or says(sample.words, _TIME_NAMES)


def _has_two_fields(shape: Shape) -> bool:
    match = re.fullmatch(_STOPWATCH, shape.text, re.IGNORECASE)
    return match is not None and not match["third"]


def _seconds(shape: Shape, first_unit: str | None) -> Floats | None:
    if match := re.fullmatch(_STOPWATCH, shape.text, re.IGNORECASE):
        return _stopwatch_seconds(shape, match, first_unit)
    if match := re.fullmatch(_WORDED, shape.text, re.IGNORECASE):
        parts = [shape.numbers(match, name) * length for name, (_, length) in _SPANS.items()]
        return -np.sum(parts, axis=0) if match["minus"] else np.sum(parts, axis=0)
    # No time at all needs no unit.
    return np.where(np.array(shape.cells) == "0", 0.0, np.nan) if shape.text == "9" else None


def _stopwatch_seconds(shape: Shape, match: re.Match[str], first_unit: str | None) -> Floats:
    second = shape.numbers(match, "second")
    third = shape.numbers(match, "third")
    clock = 60 * shape.numbers(match, "first") + second
    if match["third"] or first_unit == "h":
        clock = 60 * clock + third
    clock = np.where((second < 60) & (third < 60), clock, np.nan)
    clock += shape.numbers(match, "fraction")
    days = DAY * shape.numbers(match, "days")
    if not match["minus"]:
        return days + clock
    # Python and pandas write minus one hour as "-1 days +23:00:00".
    return np.where(days > 0, clock - days, -clock)
