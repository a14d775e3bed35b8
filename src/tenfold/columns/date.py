"""Dates in ISO, day-first, month-first and named-month forms, with or without a time and a zone."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from functools import lru_cache, partial
from typing import Any, ClassVar, Self
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from tenfold.columns.amount import LIKELY_SHARE, Readings
from tenfold.columns.calendar import (
    DAY,
    HOUR,
    WORD,
    compact_dates,
    day_starts,
    is_likely_year,
    is_unix_time,
    month_number,
    unix_seconds,
)
from tenfold.columns.cells import Cells
from tenfold.columns.kind import NotPlainError
from tenfold.columns.moment import EPOCH, Moment, as_datetime
from tenfold.columns.names import is_id_name, says
from tenfold.columns.shapes import Shape
from tenfold.runtime.arrays import Bools, Floats
from tenfold.runtime.errors import InputError
from tenfold.runtime.wording import quoted

# The patterns match shapes, in which every digit is a 9.
_MONTH = rf"(?P<month>{WORD}\.?)"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?"
_DAY = r"(?P<day>99?)(?:st|nd|rd|th|er|º)?"
_YEAR = r"(?P<year>9999|99)"
_TIME = (
    r"(?:(?:[t:_]|,? +)(?P<hour>99?):(?P<minute>99)(?::(?P<second>99(?:[.,]9+)?))?"
    r" *(?P<half>[ap])?(?:\.?m\.?)? *(?P<utc>z|utc|gmt)?"
    r"(?:(?P<zone_sign>[+\-])(?P<zone_hours>99):?(?P<zone_minutes>99)?)?)?"
)
_CLEAR_FORMS = (
    r"(?P<year>9999)[\-/.](?P<month>99?)[\-/.](?P<day>99?)",
    # Dots are written only where the day comes first. A short year could be a version: 1.2.10.
    r"(?P<day>99?)\. ?(?P<month>99?)\. ?(?P<year>9999)",
    r"(?P<day>99)\.(?P<month>99)\.(?P<year>99)",
    rf"{_MONTH}[ \-/]{_DAY}(?:, ?|[ \-/]){_YEAR}",
    rf"(?:{WORD}(?:-feira|\.)?,? +(?:den )?)?{_DAY}(?: of | de |\. ?|[ \-/]?){_MONTH}"
    rf"(?: del? |,?[ \-/]?){_YEAR}(?: ?[rг]\.)?",
    rf"(?P<year>9999)\.?[ \-/]{_MONTH}[ \-/]{_DAY}\.?",
    rf"{_MONTH}(?: de |,?[ \-/])(?P<year>9999)",
    r"(?P<year>9999)-(?P<month>99)",
    r"(?P<year>9999)(?P<month>99)(?P<day>99)(?=[t ])",
)
_BY_ORDER = {
    "day-first": rf"(?P<day>99?)[\-/](?P<month>99?)[\-/]{_YEAR}",
    "month-first": rf"(?P<month>99?)[\-/](?P<day>99?)[\-/]{_YEAR}",
}
_PLAIN_ISO = r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d)?)?"

# Plain numbers are dates only where the name says so. Five digits could be any day's or time's
# number, so a day count needs the word "date" itself.
DATE_NAMES = r".*(?<!up)(?<!candi)(?<!man)(?<!vali)dates?|datum|fecha|dob|dt"
_TIME_NAMES = rf"{DATE_NAMES}|.*(?:time|stamp)|day|ts|epoch|unix|utc|at|on|created|updated|yyyymmdd"
# A spreadsheet counts days from the end of 1899. These counts are the years 1954 to 2091.
_DAY_COUNTS = (20_000, 70_000)
_DAY_COUNT_OF_1970 = 25_569


@lru_cache(4096)
def match_date(shape: str, order: str = "day-first") -> re.Match[str] | None:
    """Find the fields of a date in a shape."""
    # Nearly all text fails this test, and then no pattern has to be compiled.
    if not re.search(r"9\D+99|99\D+9|\D9999(?!9)|^9999\D", shape):
        return None
    for form in (*_CLEAR_FORMS, _BY_ORDER[order]):
        if match := re.fullmatch(f"{_WEEKDAY}(?:{form}){_TIME}", shape, re.IGNORECASE):
            return match
    return None


@dataclass(frozen=True)
class Date(Moment):
    """A column of dates. The values are on the local clock: an hour is the one that a cell shows.

    Attributes
    ----------
    zone, offsets
        The name of the training dates' zone, or else the seconds by which they were ahead of UTC.
    in_utc
        Whether dates with a zone are converted to UTC, as the models of formats 1 and 2 expect.
    is_compact
        Whether the dates were written as 20240131.

    Examples
    --------
    >>> both = Date("day").parse(Cells("day", ["04/07/2024", "3 févr. 2024"])).by_style
    >>> {order: [Date("day").spell(day) for day in days] for order, days in both.items()}
    {'day-first': ['2024-07-04', '2024-02-03'], 'month-first': ['2024-04-07', '2024-02-03']}
    """

    zone: str | None = None
    offsets: tuple[float, ...] = ()
    in_utc: bool = False
    is_compact: bool = False

    kind = "date"
    style_option = "date_order"
    styles: ClassVar[Mapping[str, str]] = {order: order for order in _BY_ORDER}

    @classmethod
    def recognises(cls, cells: Cells) -> bool:
        if cells.numbers is not None:
            return _are_counted_dates(cells, cells.numbers)
        if cells.moments is not None:
            return True
        if cells.dtype != pl.String:
            return False
        n_matched = sum(len(shape.cells) for shape, _ in _matches(cells.sample))
        return n_matched > LIKELY_SHARE * len(cells.sample) and cls.try_reading(cells) is not None

    @classmethod
    def learn(cls, cells: Cells) -> Self:
        if cells.numbers is not None:
            return cls(cells.name, is_compact=bool(np.any(compact_dates(cells.numbers) > -np.inf)))
        if cells.moments is not None:
            return cls(cells.name, zone=cells.zone)
        offsets = np.unique(cells.parse(_offsets))
        return cls(
            cells.name,
            last_year=cls._learn_century(cells, _matches(cells)),
            offsets=tuple(offsets[~np.isnan(offsets)].tolist()),
        )

    def parse(self, cells: Cells) -> Readings:
        if cells.numbers is not None:
            moments = _counted_dates(cells.numbers)
            return Readings(self, cells, {"": moments}, np.isnan(moments) > np.isnan(cells.numbers))
        if cells.moments is None:
            by_order = {order: cells.parse(partial(self._moments, order)) for order in self.styles}
            readings = Readings.of_texts(self, cells, by_order)
            offsets: Floats | None = cells.parse(_offsets)
        else:
            readings = Readings.of_numbers(self, cells, cells.moments)
            offsets = cells.offsets
        if offsets is None or np.isnan(offsets).all():
            return readings
        return self._with_zones(readings, offsets)

    def _with_zones(self, readings: Readings, offsets: Floats) -> Readings:
        if self.in_utc:
            shift = np.nan_to_num(offsets)
            return replace(readings, by_style={s: v - shift for s, v in readings.by_style.items()})
        moments = readings.values(self.style)
        if not readings.cells.source.is_new:
            repeated = _repeats_a_clock(moments, offsets)
            return replace(readings, remarks={"same_local_time": repeated})
        if self.zone is None or self.zone != readings.cells.zone:
            self._check_zone(readings.cells, moments, offsets)
        return readings

    def _moments(self, order: str, shape: Shape) -> Floats | None:
        match = match_date(shape.text, order)
        if match is None:
            is_count = re.fullmatch(r"9+(\.9+)?", shape.text)
            return _counted_dates(np.array(shape.cells, dtype=np.float64)) if is_count else None
        years = self._years(shape, match)
        if "9" in match["month"]:
            months = shape.numbers(match, "month")
        else:
            months = np.full(len(years), month_number(match["month"]) or 0.0)
        days = day_starts(years, months, shape.numbers(match, "day", default=1))
        if "day" not in match.groupdict():
            days[~is_likely_year(years)] = np.nan
        return days + _clock_seconds(shape, match) if match["hour"] else days

    def _check_zone(self, cells: Cells, moments: Floats, offsets: Floats) -> None:
        """The model learned the hours of one zone, so those of another would mislead it."""
        is_foreign = ~np.isnan(moments + offsets)
        rows = np.flatnonzero(is_foreign)
        is_foreign[rows] = ~self._is_own_zone(moments[rows], offsets[rows])
        if not is_foreign.any():
            return
        cell, row = cells.first(is_foreign)
        offset_names = " and ".join(f"UTC{offset / HOUR:+g}" for offset in self.offsets)
        trained = self.zone or offset_names
        where = f"in {trained}" if trained else "without a zone"
        raise InputError(
            f"{quoted(self.name)} has {quoted(cell)} (row {row}), but the model was trained on "
            f"dates {where}. Give the local time of the training rows, with no zone or with theirs."
        )

    def _is_own_zone(self, moments: Floats, offsets: Floats) -> Bools:
        if self.zone is not None:
            zone = ZoneInfo(self.zone)
            # Clocks change on the quarter of an hour, so each quarter is looked up once.
            quarters, places = np.unique((moments - offsets) // 900 * 900, return_inverse=True)
            instants = (as_datetime(quarter).replace(tzinfo=UTC) for quarter in quarters)
            own = [instant.astimezone(zone).utcoffset() for instant in instants]
            return np.array(own, "m8[s]").astype(np.float64)[places] == offsets
        # One zone has at most a winter and a summer time, so more are rows from all over.
        if len(self.offsets) > 2:
            return np.ones(len(offsets), dtype=bool)
        is_own = np.isin(offsets, self.offsets)
        if len(self.offsets) == 1 and self.low is not None and self.high is not None:
            # Training may not have reached the season in which the clocks change.
            is_other_season = (moments - self.low) % (365.25 * DAY) > self.high - self.low
            is_own |= is_other_season & (np.abs(offsets - self.offsets[0]) == HOUR)
        return is_own

    def read_one(self, cell: object) -> float:
        if cell is None:
            return super().read_one(cell)
        text = cell.isoformat() if isinstance(cell, date) else cell
        if not (isinstance(text, str) and re.fullmatch(_PLAIN_ISO, text)):
            raise NotPlainError
        try:
            return super().read_one((datetime.fromisoformat(text) - EPOCH).total_seconds())
        except ValueError:
            raise NotPlainError from None

    def _spell(self, value: Any) -> str:
        """Write the time of day too, unless that is midnight."""
        text = as_datetime(value).isoformat(" ", "seconds").removesuffix(" 00:00:00")
        return text.replace("-", "") if self.is_compact else text


def _matches(cells: Cells) -> Iterator[tuple[Shape, re.Match[str]]]:
    for shape in cells.shapes:
        if match := match_date(shape.text):
            yield shape, match


def _clock_seconds(shape: Shape, match: re.Match[str]) -> Floats:
    hours = shape.numbers(match, "hour")
    minutes = shape.numbers(match, "minute")
    seconds = shape.numbers(match, "second")
    if match["half"]:
        hours = hours % 12 + 12 * (match["half"].lower() == "p")
    is_time = (hours <= 24) & (minutes < 60) & (seconds < 61)
    return np.where(is_time, HOUR * hours + 60 * minutes + seconds, np.nan)


def _offsets(shape: Shape) -> Floats | None:
    """Return the seconds by which the cells say that they are ahead of UTC, if they say."""
    match = match_date(shape.text)
    if not match or not (match["utc"] or match["zone_sign"]):
        return None
    offsets = HOUR * shape.numbers(match, "zone_hours") + 60 * shape.numbers(match, "zone_minutes")
    return -offsets if match["zone_sign"] == "-" else offsets


def _repeats_a_clock(moments: Floats, offsets: Floats) -> Bools:
    """Mark the cells whose local time another has in another zone, as when the clocks go back."""
    rows = np.lexsort((offsets, moments))
    is_repeat = (np.diff(moments[rows]) == 0) & (np.diff(offsets[rows]) > 0)
    return np.isin(moments, moments[rows[1:][is_repeat]])


def _day_counts(numbers: Floats) -> Floats:
    is_count = (numbers >= _DAY_COUNTS[0]) & (numbers < _DAY_COUNTS[1])
    return np.round(np.where(is_count, numbers - _DAY_COUNT_OF_1970, np.nan) * DAY)


@np.errstate(invalid="ignore")
def _counted_dates(numbers: Floats) -> Floats:
    """Read years, day counts, 20240131 and Unix times. Each has a range of its own."""
    years = day_starts(np.where(is_likely_year(numbers), numbers, 0), np.ones(len(numbers)))
    ways = [years, _day_counts(numbers), compact_dates(numbers), unix_seconds(numbers)]
    return np.fmax.reduce(ways)


@np.errstate(invalid="ignore")
def _are_counted_dates(cells: Cells, numbers: Floats) -> bool:
    """Say whether both the name and the range make plain numbers dates."""
    if cells.dtype == pl.Duration or not says(cells.words, _TIME_NAMES) or is_id_name(cells.name):
        return False
    known = numbers[~np.isnan(numbers)]
    if not len(known):
        return False
    if says(cells.words, DATE_NAMES) and not np.isnan(_day_counts(known)).any():
        return True
    return bool(is_unix_time(known).all() or not np.isnan(compact_dates(known)).any())
