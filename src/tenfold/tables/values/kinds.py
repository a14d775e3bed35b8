"""The kinds of amount that a column can hold, and how its cells show which one it does."""

from collections.abc import Callable
from typing import Any, NamedTuple

import polars as pl

from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.wording import listed, quoted
from tenfold.tables.schema import MISSING, NO_VALUE, Column
from tenfold.tables.values import clocks, dates, numbers
from tenfold.tables.values.cells import without
from tenfold.tables.values.codes import are_codes, is_too_long
from tenfold.tables.values.readings import Readings

_HEAD, _SAMPLE = 100, 1000
_STRAY_SHARE = 0.1
_FEW_VALUES = 10
# Scripts without spaces have a word to about every two characters.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Khmer}\p{Lao}\p{Myanmar}"
_WORD = rf"[{_UNSPACED}]{{1,2}}|\p{{L}}[^\s{_UNSPACED}]*"


class Amount(NamedTuple):
    """A kind of amount.

    `dtypes` hold it in a frame. `looks_like` judges a sample of text and the column's name, and
    only rules out. `read` takes the cells and, for new rows, the trained column.
    """

    dtypes: tuple[type[pl.DataType], ...]
    looks_like: Callable[[pl.Series, str], bool]
    read: Callable[[pl.Series, Column | None], Readings]
    spell: Callable[[Any, Column], str]


# Text is tried as each of these in turn.
AMOUNTS = {
    "date": Amount(
        (pl.Date, pl.Datetime), dates.looks_like_dates, dates.read_dates, dates.spell_date
    ),
    "time": Amount((pl.Time,), clocks.looks_like_times, clocks.read_times, clocks.spell_time),
    "duration": Amount(
        (pl.Duration,), clocks.looks_like_durations, clocks.read_durations, clocks.spell_duration
    ),
    "number": Amount(
        (pl.Null,), numbers.looks_like_numbers, numbers.read_numbers, numbers.spell_number
    ),
}


def spell(column: Column, value: Any) -> str:
    """Write a typed value in its column's own form. A date may be given as seconds since 1970.

    >>> spell(Column("at", "number", form="time"), 14.5), spell(Column("on", "date"), 86400)
    ('14:30', '1970-01-02')
    """
    if value is None or value != value:
        return "missing"
    amount = AMOUNTS.get(column.form or column.kind)
    return amount.spell(value, column) if amount else str(value).strip()


def read_declared(kind: str, cells: pl.Series) -> Readings:
    """Read a column as the amounts that the user says it holds."""
    readings = AMOUNTS[kind].read(cells, None)
    if kind == "number" and not readings.values().count():
        clock = recognise(cells)
        readings = clock if clock and clock.column.form else readings
    if len(readings.strays) and not readings.values().count():
        raise InputError(
            f"Column {quoted(cells.name)} holds no {kind}s, but "
            f"{listed(readings.strays.unique(maintain_order=True))}. "
            f"Give it another {option('kind')}."
        )
    return readings


def recognise(cells: pl.Series) -> Readings | None:
    """Read a column as amounts if that is what it holds, a few stray words aside."""
    if cells.dtype.is_numeric():
        is_code = cells.dtype.is_integer() and is_too_long(cells, cells.name)
        return None if is_code else numbers.read_numbers(cells, None)
    if cells.dtype != pl.String:
        typed = (amount for amount in AMOUNTS.values() if cells.dtype in amount.dtypes)
        return next((amount.read(cells, None) for amount in typed), None)
    head = cells.head(_HEAD)
    if head.cast(pl.Float64, strict=False).count() > 0.9 * len(head):
        likely = iter([AMOUNTS["number"]])
    elif not len(sample := _sample(cells)):
        # A column of nothing but "None" is a category.
        return None if without(cells, MISSING).count() else numbers.read_numbers(cells, None)
    elif sample.str.contains("[0-9０-９]").any():
        likely = (amount for amount in AMOUNTS.values() if amount.looks_like(sample, cells.name))
    else:
        return None
    for amount in likely:
        readings = amount.read(cells, None)
        if _strays_are_few(readings):
            return None if amount is AMOUNTS["number"] and are_codes(readings) else readings
    return None


def _sample(cells: pl.Series) -> pl.Series:
    sample = without(cells.sample(min(len(cells), _SAMPLE), seed=0), NO_VALUE).drop_nulls()
    if len(sample) < _SAMPLE // 10 < len(cells):
        filled = without(cells, NO_VALUE).drop_nulls()
        return filled.sample(min(len(filled), _SAMPLE), seed=0)
    return sample


def _strays_are_few(readings: Readings) -> bool:
    """Tell a few words among measurements from levels such as 1, 2 and 3+."""
    strays = readings.strays
    if not len(strays) or strays.str.contains("(?i)^[+-]?inf(inity)?$").all():
        return True
    values = readings.values().drop_nulls()
    share, distinct = len(strays) / (len(strays) + len(values)), values.n_unique()
    if distinct > _FEW_VALUES:
        return share <= _STRAY_SHARE or (share <= 0.5 and strays.n_unique() <= 3)
    return distinct > 2 and (share <= 0.02 or (len(strays) <= 2 and share <= 0.25))


def is_text(distinct: pl.Series, filled: int) -> bool:
    """Tell free text from categories with long names, by the distinct cells among `filled`.

    >>> is_text(pl.Series(["see you at six", "call me when you can", "on my way home"]), 3)
    True
    >>> is_text(pl.Series(["less than a year", "more than a year"]), 6)
    False
    """
    words = distinct.gather_every(len(distinct) // _SAMPLE + 1).str.count_matches(_WORD)
    length = words.sum() / max(len(words), 1)
    varied = 2 * len(distinct) > filled
    if length >= 3:
        return varied or len(distinct) > (_FEW_VALUES if length >= 5 else 50)
    return length >= 1.8 and varied and len(distinct) > 20
