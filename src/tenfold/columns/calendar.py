"""The calendar's arithmetic and its words. A moment is a number of seconds since 1970."""

import unicodedata
from collections.abc import Collection
from datetime import date
from functools import cache

import numpy as np

from tenfold.columns.names import says
from tenfold.runtime.arrays import Array, Bools, Floats

HOUR = 3_600
DAY = 24 * HOUR
WEEK = 7 * DAY
WEEKDAY_NAMES = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONTH_NAMES = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
WORD = r"[^\W\d_]+"
# The last year of the century in which programs put two-digit years, by the POSIX standard.
USUAL_LAST_YEAR = 2068

_MONTHS = {"sept": 9} | {
    spelling.lower(): number
    for number, name in enumerate(MONTH_NAMES, 1)
    for spelling in (name, name[:3])
}
# Croatian is left out: its listopad is October, where that of Polish and Czech is November.
_LANGUAGES = "de de_AT fr es it pt nl sv da nb fi pl cs sk sl hu ro ca el tr ru uk bg"
_BIRTH_NAMES = r"birth.*|born|dob|geb.*|naissance|nacimiento|nascita"
# Four digits outside these years are more likely a code or an amount.
_LIKELY_YEARS = (1700, 2100)
# Unix times from 1989 to 2049, in seconds. The same in smaller units do not overlap them.
_UNIX_SECONDS = (6e8, 2.5e9)
_UNIX_UNITS = (1.0, 1e3, 1e6, 1e9)


def day_starts(year: Array, month: Array, day: Floats | int = 1) -> Floats:
    """Return the moment at which each day starts, or NaN if there is no such day.

    >>> day_starts(np.array([1970.0, 2023]), np.array([1.0, 2]), np.array([2.0, 29])).tolist()
    [86400.0, nan]
    """
    is_month = (month >= 1) & (month <= 12) & (year >= 1) & (year <= 9999)
    months = np.where(is_month, 12 * (year - 1970) + month - 1, 0).astype(np.int64)
    first = months.astype("M8[M]").astype("M8[D]").astype(np.int64)
    following = (months + 1).astype("M8[M]").astype("M8[D]").astype(np.int64)
    days = first + day - 1.0
    return np.where(is_month & (days >= first) & (days < following), days * DAY, np.nan)


def first_mondays(years: Floats) -> Floats:
    """Return the start of each year's first ISO week, which is the one with 4 January."""
    fourth = day_starts(years, np.ones(len(years)), 4)
    return fourth - (fourth + 3 * DAY) % WEEK


def is_likely_year(numbers: Floats) -> Bools:
    return (numbers >= _LIKELY_YEARS[0]) & (numbers <= _LIKELY_YEARS[1]) & (numbers % 1 == 0)


def unix_seconds(numbers: Floats) -> Floats:
    """Read Unix times in any unit from seconds to nanoseconds. Other numbers give NaN."""
    seconds = np.full(len(numbers), np.nan)
    for unit in _UNIX_UNITS:
        fits = (numbers >= _UNIX_SECONDS[0] * unit) & (numbers <= _UNIX_SECONDS[1] * unit)
        seconds[fits] = numbers[fits] / unit
    return seconds


def is_unix_time(numbers: Floats) -> Bools:
    return ~np.isnan(unix_seconds(numbers))


def compact_dates(numbers: Floats) -> Floats:
    """Read dates written as 20240131. Other numbers give NaN."""
    year = numbers // 10_000
    moments = day_starts(year, numbers // 100 % 100, numbers % 100)
    return np.where(is_likely_year(year) & (numbers % 1 == 0), moments, np.nan)


def last_year_of(short_years: Collection[float], name_words: list[str]) -> int:
    """End the century of two-digit years in their widest gap, so that they stay together.

    Where that leaves a choice, it ends ten years from now, or now for dates of birth.
    """
    if not short_years:
        return USUAL_LAST_YEAR
    now = date.today().year
    ends = range(now, now + 51)
    preferred = now + 10
    if says(name_words, _BIRTH_NAMES):
        # Births that run on through the present, as 25 to 35 do, are all of the last century.
        runs_on = any((now + step) % 100 in short_years for step in (1, 2, 3))
        ends = range(now - 20 * runs_on, now + 1)
        preferred = now

    def cost(end: int) -> tuple[float, int]:
        ages = [(end - year) % 100 for year in short_years]
        return max(ages) - min(ages), abs(end - preferred)

    return min(ends, key=cost)


def month_number(word: str) -> int | None:
    """Return the month that a word names, in any of 23 languages.

    >>> month_number("Sept."), month_number("März"), month_number("Monday")
    (9, 3, None)
    """
    word = word.lower().rstrip(".")
    return _MONTHS.get(word) or _foreign_months().get(word)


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
