"""Dates in ISO, day-first, month-first and named-month forms, with or without a time."""

import re

import polars as pl

_MONTHS = [
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
]  # fmt: skip
_MONTH = "(?:" + "|".join(f"{name[:3]}(?:{name[3:]})?" for name in _MONTHS) + r"|sept)\.?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?"
_DAY = r"(?P<day>[0-9]{1,2})(?:st|nd|rd|th)?"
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
    rf"{_DAY}(?: of |\. |[ \-/]?)(?P<month>{_MONTH}),?[ \-/]?{_YEAR}",
    rf"(?P<month>{_MONTH})[ \-/]{_DAY}(?:, ?|[ \-/]){_YEAR}",
    rf"(?P<year>[0-9]{{4}})[ \-/](?P<month>{_MONTH})[ \-/]{_DAY}",
    rf"(?P<month>{_MONTH}),?[ \-/](?P<year>[0-9]{{4}})(?P<day>)",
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
# Two-digit years run from 1969 to 2068, as in POSIX.
_PIVOT = 69
_SERIAL_OF_1970 = 25569


def _whole(form: str) -> str:
    return f"(?i)^{_WEEKDAY}(?:{form}){_TIME}$"


def look_like_dates(text: pl.Series) -> pl.Series:
    return text.str.contains(re.sub(r"\?P<\w+>", "?:", _whole(_ANY_FORM)))


def parse_dates(text: pl.Series, distinct: pl.Series) -> dict[str, pl.Series]:
    """Read trimmed cells in each date order, as UTC if they name a zone. The rest become null.

    >>> text = pl.Series(["04/07/2024", "3 Feb 2024"])
    >>> both = parse_dates(text, text.unique())
    >>> {order: dates.dt.month().to_list() for order, dates in both.items()}
    {'day-first': [7, 2], 'month-first': [4, 2]}
    """
    iso = distinct.str.replace("T", " ", literal=True)
    for length, form in _ISO.items():
        if ((iso.str.len_bytes() == length) & iso.str.contains("^[0-9]{4}-")).all():
            dates = iso.str.to_datetime(form, time_unit="us", strict=False, cache=False)
            if not dates.has_nulls():
                return dict.fromkeys(_BY_ORDER, _spread(text, distinct, dates))
    clear = _from_serial(distinct)
    for form in [*_CLEAR_FORMS, _COMPACT]:
        clear = _fill(clear, distinct, form)
    return {
        order: _spread(text, distinct, _fill(clear, distinct, form))
        for order, form in _BY_ORDER.items()
    }


def _from_serial(text: pl.Series) -> pl.Series:
    """Read the count of days that a spreadsheet shows for a date that has lost its format."""
    days = text.str.extract(r"^([2-6][0-9]{4}(?:\.[0-9]+)?)$").cast(pl.Float64)
    seconds = ((days - _SERIAL_OF_1970) * 86400).round().cast(pl.Int64)
    return (seconds * 1_000_000).cast(pl.Datetime("us"))


def _spread(text: pl.Series, distinct: pl.Series, dates: pl.Series) -> pl.Series:
    return text.replace_strict(distinct, dates, default=None, return_dtype=pl.Datetime("us"))


def _fill(dates: pl.Series, text: pl.Series, form: str) -> pl.Series:
    """Fill the gaps in `dates` from the cells that are written in `form`."""
    if not dates.has_nulls() or not text.str.contains(_whole(form)).any():
        return dates
    parts = text.str.extract_groups(_whole(form)).struct.unnest()

    def number(name: str, absent: int | None = None) -> pl.Expr:
        value = pl.col(name).cast(pl.Int64, strict=False)
        return value if absent is None else value.fill_null(absent)

    named = pl.col("month").str.to_lowercase().str.head(3)
    month = named.replace_strict([m[:3] for m in _MONTHS], range(1, 13), default=number("month", 1))
    year = number("year")
    year = (
        pl.when(year < 100)
        .then(year + pl.when(year < _PIVOT).then(2000).otherwise(1900))
        .otherwise(year)
    )
    day = pl.format("{}-{}-{}", year, month, number("day", 1))
    half = pl.col("half").str.to_lowercase()
    hour, minute = number("hour", 0), number("minute", 0)
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    second = pl.col("second").str.replace(",", ".").cast(pl.Float64).fill_null(0)
    zone_sign = 1 - 2 * pl.col("zone_hours").str.starts_with("-").fill_null(False)
    minutes = 60 * (hour - number("zone_hours", 0)) + minute - zone_sign * number("zone_minutes", 0)
    clock = pl.duration(minutes=minutes, microseconds=(second * 1e6).round().cast(pl.Int64))
    moment = day.str.to_datetime("%Y-%m-%d", time_unit="us", strict=False) + clock
    valid = (hour <= 24) & (minute < 60) & (second < 61)
    return dates.fill_null(parts.select(pl.when(valid).then(moment)).to_series())
