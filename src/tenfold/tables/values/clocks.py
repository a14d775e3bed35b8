"""Times of day, as hours since midnight, and durations, as seconds."""

import re

import polars as pl

from tenfold.tables.names import words_of
from tenfold.tables.schema import NO_VALUE, Column
from tenfold.tables.values.cells import as_number, as_text, without
from tenfold.tables.values.readings import Readings

_AMOUNT = r"[0-9]+(?:[.,][0-9]+)?"
_CLOCK = (
    r"^(?P<minus>-)?(?:(?P<days>[0-9]+) ?(?:days?|d),? *(?P<plus>\+)?)?"
    r"(?P<first>[0-9]+):(?P<second>[0-5][0-9])(?::(?P<third>[0-5][0-9]))?(?P<part>[.,][0-9]+)?$"
)
_SPANS = {
    "w(?:eeks?)?": 604800, "d(?:ays?)?": 86400, "h(?:ours?|rs?)?": 3600,
    "m(?:in(?:ute)?s?)?": 60, "s(?:ec(?:ond)?s?)?": 1, "ms": 1e-3,
}  # fmt: skip
# As in "1h 30m", "2 days, 3 hours" and ISO 8601's "PT1H30M".
_WORDS = "^(-)?p?" + "".join(f"(?:t?({_AMOUNT}) ?{span},? *)?" for span in _SPANS) + "$"
# Spreadsheets and pandas put their first day before a time that has none.
_TIME = (
    r"^(?:(?:1899-12-3[01]|1900-01-01|1970-01-01)[ t]|0 days )?(?P<hour>[0-9]{1,2})"
    r"(?:[:h.](?P<minute>[0-5][0-9])(?::(?P<second>[0-5][0-9](?:[.,][0-9]+)?))?)?"
    r" ?(?:(?P<half>[ap])\.?m\.?|z|uhr|h)?$"
)
_DURATION_NAMES = re.compile(
    r"dur.*|dauer|elapsed|length|lap|pace|split|runtime|spent|taken|wait.*|delay|worked|result"
)
_TIME_NAMES = re.compile(r"clock|hour|day|start.*|end.*|depart.*|arriv.*|at|bed.*|wake.*|open.*")
# Hours, minutes and seconds that never reach this hour were not read from a clock.
_MORNING = 9


def _number(name: str) -> pl.Expr:
    return pl.col(name).str.replace(",", ".", literal=True).cast(pl.Float64)


def _hours(text: pl.Series) -> pl.Series:
    parts = text.str.to_lowercase().str.extract_groups(_TIME).struct.unnest()
    hour, half = _number("hour"), pl.col("half")
    hour = pl.when(half.is_null()).then(hour).when(hour <= 12).then(hour % 12 + 12 * (half == "p"))
    seconds = 3600 * hour + 60 * _number("minute").fill_null(0) + _number("second").fill_null(0)
    is_time = half.is_not_null() | (pl.col("minute").is_not_null() & text.str.contains("[:hH]"))
    return parts.select(pl.when(is_time).then(seconds / 3600)).to_series()


def _seconds(text: pl.Series, lead: str) -> pl.Series:
    """Read durations. `lead` is the unit, "h" or "min", of the first field where there are two."""
    text = text.str.to_lowercase()
    is_long, minus = pl.col("third").is_not_null(), pl.col("minus").is_not_null()
    short = 60 * _number("first") + _number("second")
    long = pl.when(is_long).then(60 * short + _number("third"))
    clock = long.otherwise(short * (60 if lead == "h" else 1)) + _number("part").fill_null(0)
    days = 86400 * _number("days").fill_null(0)
    # Python and pandas write minus one hour as "-1 days +23:00:00".
    total = pl.when(minus).then(pl.when(days > 0).then(clock - days).otherwise(-clock))
    clocks = text.str.extract_groups(_CLOCK).struct.unnest().select(total.otherwise(clock + days))
    spans = [_number(str(i)) * size for i, size in enumerate(_SPANS.values(), 2)]
    given = pl.any_horizontal(span.is_not_null() for span in spans)
    signed = pl.sum_horizontal(spans) * (1 - 2 * pl.col("1").is_not_null())
    words = text.str.extract_groups(_WORDS).struct.unnest().select(pl.when(given).then(signed))
    return clocks.to_series().fill_null(words.to_series())


def looks_like_times(sample: pl.Series, name: str) -> bool:
    hours, words = _hours(sample), words_of(name)
    if hours.count() < max(0.3 * len(sample), 1):
        return False
    if sample.str.contains("(?i)[ap]\\.?m").any():
        return True
    if (hours > 24).any() or _seconds(sample.filter(hours.is_null()), "h").count():
        return False
    if any(map(_DURATION_NAMES.fullmatch, words)) or sample.str.contains("days").any():
        return False
    has_seconds = sample.str.contains(":..:(?:0[1-9]|[1-5])").any()
    return not has_seconds or (hours >= _MORNING).any() or any(map(_TIME_NAMES.fullmatch, words))


def looks_like_durations(sample: pl.Series, name: str) -> bool:
    """A lone "90 min" is a number with a unit, but "45m" beside "2h" is a duration."""
    spans = sample.filter(_seconds(sample, "h").is_not_null()).str.to_lowercase()
    is_mixed = spans.str.ends_with("m").any() and spans.str.contains("[hs]$").any()
    is_clear = is_mixed or spans.str.contains("[0-9][^0-9.,]+[0-9]|^p").any()
    return is_clear and len(spans) >= 0.3 * len(sample)


def read_times(cells: pl.Series, trained: Column | None) -> Readings:
    """Read hours since midnight, which is also what numbers in a frame are taken to be.

    >>> read_times(pl.Series(["14:30", "12:15 AM", "9h45", "14"]), None).values().to_list()
    [14.5, 0.25, 9.75, None]
    """
    column = trained or Column(cells.name, "number", form="time")
    if cells.dtype.is_numeric() or cells.dtype == pl.Duration:
        hours = as_number(cells).fill_nan(None) / (3600 if cells.dtype == pl.Duration else 1)
        return Readings(column, hours, {"": hours})
    text = without(as_text(cells), NO_VALUE)
    return Readings(column, text, {"": _hours(text)})


def read_durations(cells: pl.Series, trained: Column | None) -> Readings:
    """Read seconds, which is also what numbers in a frame are taken to be.

    >>> cells = pl.Series(["1:02:33", "3:05", "1h 30m", "-1 days +23:00:00", "PT1M"])
    >>> read_durations(cells, None).values().to_list()
    [3753.0, 185.0, 5400.0, -3600.0, 60.0]
    """
    lead = "h" if {"hours", "hrs", "h", "hh"} & set(words_of(cells.name)) else "min"
    column = trained or Column(cells.name, "number", form="duration", units=("s", lead))
    if cells.dtype.is_numeric() or cells.dtype == pl.Duration:
        seconds = as_number(cells).fill_nan(None)
        return Readings(column, seconds, {"": seconds})
    text = without(as_text(cells), NO_VALUE)
    seconds = _seconds(text.replace("0", "0s"), column.units[-1] if column.units else lead)
    return Readings(column, text, {"": seconds})


def spell_time(hours: float, column: Column | None = None) -> str:
    """Write a time of day, with its seconds unless they are zero.

    >>> spell_time(14 + 5 / 60), spell_time(0.01)
    ('14:05', '00:00:36')
    """
    minutes, seconds = divmod(round(3600 * hours), 60)
    return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}".removesuffix(":00")


def spell_duration(seconds: float, column: Column | None = None) -> str:
    """Write a duration as hours, minutes and seconds.

    >>> spell_duration(3753), spell_duration(-9.58)
    ('1:02:33', '-0:00:09.58')
    """
    minutes, rest = divmod(round(abs(seconds), 2), 60)
    clock = f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{rest:05.2f}".removesuffix(".00")
    return f"-{clock}" if seconds < 0 else clock
