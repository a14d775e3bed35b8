"""Dates in ISO, day-first, month-first and named-month forms, with or without a time."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import replace
from datetime import date, datetime, timedelta
from functools import cache

import polars as pl

from tenfold.tables.names import words_of
from tenfold.tables.schema import DATE_ORDERS, NO_VALUE, Column
from tenfold.tables.values.cells import as_date, as_text, without
from tenfold.tables.values.readings import Readings

_ENGLISH = "january february march april may june july august september october november december"
_MONTHS = {"sept": 9} | {
    spelling: number
    for number, name in enumerate(_ENGLISH.split(), 1)
    for spelling in (name, name[:3])
}
# Croatian is left out: its listopad is October, where that of Polish and Czech is November.
_LANGUAGES = "de de_AT fr es it pt nl sv da nb fi pl cs sk sl hu ro ca el tr ru uk bg"
# Latin, Greek and Cyrillic letters, which compile much faster than all letters do.
_WORD = r"[a-zA-Z\u00c0-\u052f]+"
_MONTH = rf"{_WORD}\.?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?"
_DAY = r"(?P<day>[0-9]{1,2})(?:st|nd|rd|th|er|º)?"
_YEAR = r"(?P<year>[0-9]{4}|[0-9]{2})"
_TIME = (
    r"(?:(?:t|,? +)(?P<hour>[0-9]{1,2}):(?P<minute>[0-9]{2})"
    r"(?::(?P<second>[0-9]{2}(?:[.,][0-9]+)?))? *(?P<half>[ap])?(?:\.?m\.?)?"
    r" *(?:z|utc|gmt)?(?:(?P<zone_hours>[+\-][0-9]{2}):?(?P<zone_minutes>[0-9]{2})?)?)?"
)
_CLEAR_FORMS = [
    r"(?P<year>[0-9]{4})[\-/.](?P<month>[0-9]{1,2})[\-/.](?P<day>[0-9]{1,2})",
    # Dots are written only where the day comes first. A short year could be a version: 1.2.10.
    r"(?P<day>[0-9]{1,2})\. ?(?P<month>[0-9]{1,2})\. ?(?P<year>[0-9]{4})",
    r"(?P<day>[0-9]{2})\.(?P<month>[0-9]{2})\.(?P<year>[0-9]{2})",
    rf"(?:{_WORD}(?:-feira|\.)?,? +(?:den )?)?{_DAY}(?: of | de |\. ?|[ \-/]?)(?P<month>{_MONTH})"
    rf"(?: del? |,?[ \-/]?){_YEAR}(?: ?[rг]\.)?",
    rf"(?P<month>{_MONTH})[ \-/]{_DAY}(?:, ?|[ \-/]){_YEAR}",
    rf"(?P<year>[0-9]{{4}})\.?[ \-/](?P<month>{_MONTH})[ \-/]{_DAY}\.?",
    rf"(?P<month>{_MONTH})(?: de |,?[ \-/])(?P<year>[0-9]{{4}})(?P<day>)",
    r"(?P<year>(?:19|20)[0-9]{2})-(?P<month>0[1-9]|1[0-2])(?P<day>)",
]
_BY_ORDER = {
    "day-first": rf"(?P<day>[0-9]{{1,2}})[\-/](?P<month>[0-9]{{1,2}})[\-/]{_YEAR}",
    "month-first": rf"(?P<month>[0-9]{{1,2}})[\-/](?P<day>[0-9]{{1,2}})[\-/]{_YEAR}",
}
# These pass for numbers, and so are dates only in a column that is said to hold dates.
_COMPACT = r"(?P<year>[0-9]{4})(?:(?P<month>[0-9]{2})(?P<day>[0-9]{2}))?"
_ISO = {10: "%Y-%m-%d", 19: "%Y-%m-%d %H:%M:%S"}
_ANY_FORM = "|".join([*_CLEAR_FORMS, _BY_ORDER["day-first"]])
_PAST_NAMES = re.compile(r"birth.*|born|dob|geb.*|naissance|nacimiento|nascita")
_SERIAL_OF_1970 = 25569


def _whole(form: str) -> str:
    """Return the pattern of a cell in lower case."""
    return f"^{_WEEKDAY}(?:{form}){_TIME}$"


def match_dates(text: pl.Series) -> pl.Series:
    return text.str.to_lowercase().str.contains(re.sub(r"\?P<\w+>", "?:", _whole(_ANY_FORM)))


def looks_like_dates(sample: pl.Series, name: str) -> bool:
    return match_dates(sample).sum() > 0.3 * len(sample)


def read_dates(cells: pl.Series, trained: Column | None) -> Readings:
    """Read in each date order, as UTC if a cell names a zone.

    >>> both = read_dates(pl.Series(["04/07/2024", "3 févr. 2024"]), None).by_style
    >>> {order: dates.dt.month().to_list() for order, dates in both.items()}
    {'day-first': [7, 2], 'month-first': [4, 2]}
    """
    column = trained or Column(cells.name, "date")
    if cells.dtype in (pl.Date, pl.Datetime):
        return Readings(column, cells, dict.fromkeys(DATE_ORDERS, as_date(cells)))
    text = as_text(cells)
    distinct = text.unique()
    if not (trimmed := without(distinct, NO_VALUE)).equals(distinct):
        text = without(text, NO_VALUE)
    distinct = trimmed.drop_nulls().unique()
    if (dates := _from_iso(distinct)) is not None:
        return Readings(column, text, dict.fromkeys(DATE_ORDERS, _spread(text, distinct, dates)))
    lower = distinct.str.to_lowercase()
    found = {
        form: lower.str.extract_groups(_whole(form)).struct.unnest()
        for form in [*_CLEAR_FORMS, _COMPACT, *_BY_ORDER.values()]
        if lower.str.contains(_whole(form)).any()
    }
    remarks = {}
    short = {
        int(y) for parts in found.values() for y in parts["year"].unique() if len(y or "") == 2
    }
    if trained is None and short:
        column = replace(column, last_year=_last_year(short, cells.name))
        if any(
            min(column.last_year, 2068) < 2000 + y <= max(column.last_year, 2068) for y in short
        ):
            remarks["two_digit_years"] = text.filter(~text.str.contains("[0-9]{4}"))
    by_form = {form: _dates_from(parts, column.last_year) for form, parts in found.items()}
    by_order = {}
    for order, ordered in _BY_ORDER.items():
        dates = _from_serial(distinct)
        for form in by_form:
            if form == ordered or form not in _BY_ORDER.values():
                dates = dates.fill_null(by_form[form])
        by_order[order] = _spread(text, distinct, dates)
    return Readings(column, text, by_order, remarks)


def spell_date(moment: datetime | float, column: Column | None = None) -> str:
    """Write a date, or seconds since 1970, with the time of day unless that is midnight."""
    if not isinstance(moment, datetime):
        latest = (datetime.max - datetime(1970, 1, 1)).total_seconds() - 1
        moment = datetime(1970, 1, 1) + timedelta(seconds=min(float(moment), latest))
    return moment.isoformat(" ", "seconds").removesuffix(" 00:00:00")


def _last_year(years: Collection[int], name: str) -> int:
    """End the century of two-digit years in their widest gap, so that they stay together.

    Where that leaves a choice, it ends ten years from now, or now for dates of birth.
    """
    now = date.today().year
    is_past = any(map(_PAST_NAMES.fullmatch, words_of(name)))
    ends = range(now, now + 51)
    if is_past:
        # Births that run on through the present, as 25 to 35 do, are all of the last century.
        runs_on = any((now + step) % 100 in years for step in (1, 2, 3))
        ends = range(now - 20 * runs_on, now + 1)

    def merit(end: int) -> tuple[int, int]:
        ages = [(end - year) % 100 for year in years]
        return max(ages) - min(ages), abs(end - now - (0 if is_past else 10))

    return min(ends, key=merit)


def _from_iso(text: pl.Series) -> pl.Series | None:
    iso = text.str.replace("T", " ", literal=True)
    for length, form in _ISO.items():
        if ((iso.str.len_bytes() == length) & (iso.str.slice(4, 1) == "-")).all():
            dates = iso.str.to_datetime(form, time_unit="us", strict=False, cache=False)
            return None if dates.has_nulls() else dates
    return None


@cache
def _foreign_months() -> dict[str, int]:
    """Return the names of the months, and their first letters where those are not in doubt."""
    from babel.dates import get_month_names

    meanings: dict[str, set[int]] = {}
    for language in _LANGUAGES.split():
        for width in ("wide", "abbreviated"):
            for context in ("format", "stand-alone"):
                for number, name in get_month_names(width, context, language).items():
                    word = name.split()[-1].lower().rstrip(".")
                    for spelling in (word, word[:3], word[:4], _unaccented(word)):
                        meanings.setdefault(spelling, set()).add(number)
    clear = {word: min(found) for word, found in meanings.items() if len(found) == 1}
    return clear | {"mrz": 3, "maerz": 3}


def _unaccented(word: str) -> str:
    return unicodedata.normalize("NFD", word).encode("ascii", "ignore").decode() or word


def _month_number(word: str) -> int | None:
    word = word.rstrip(".")
    return int(word) if word.isdecimal() else _MONTHS.get(word) or _foreign_months().get(word)


def _from_serial(text: pl.Series) -> pl.Series:
    """Read the count of days that a spreadsheet shows for a date that has lost its format."""
    days = text.str.extract(r"^([2-6][0-9]{4}(?:\.[0-9]+)?)$").cast(pl.Float64)
    seconds = ((days - _SERIAL_OF_1970) * 86400).round().cast(pl.Int64)
    return (seconds * 1_000_000).cast(pl.Datetime("us"))


def _spread(text: pl.Series, distinct: pl.Series, dates: pl.Series) -> pl.Series:
    return text.replace_strict(distinct, dates, default=None, return_dtype=pl.Datetime("us"))


def _dates_from(parts: pl.DataFrame, last_year: int) -> pl.Series:
    def number(name: str, absent: int | None = None) -> pl.Expr:
        value = pl.col(name).cast(pl.Int64, strict=False)
        return value if absent is None else value.fill_null(absent)

    months = {word: _month_number(word) for word in parts["month"].drop_nulls().unique()}
    month = pl.col("month").fill_null("1")
    month = month.replace_strict({"1": 1, **months}, default=None, return_dtype=pl.Int64)
    year = number("year")
    year = pl.when(year < 100).then(last_year - (last_year - year) % 100).otherwise(year)
    day = pl.format("{}-{}-{}", year, month, number("day", 1))
    half = pl.col("half")
    hour, minute = number("hour", 0), number("minute", 0)
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    second = pl.col("second").str.replace(",", ".").cast(pl.Float64).fill_null(0)
    zone_sign = 1 - 2 * pl.col("zone_hours").str.starts_with("-").fill_null(False)
    minutes = 60 * (hour - number("zone_hours", 0)) + minute - zone_sign * number("zone_minutes", 0)
    clock = pl.duration(minutes=minutes, microseconds=(second * 1e6).round().cast(pl.Int64))
    moment = day.str.to_datetime("%Y-%m-%d", time_unit="us", strict=False) + clock
    valid = (hour <= 24) & (minute < 60) & (second < 61)
    return parts.select(pl.when(valid).then(moment)).to_series()
