"""Decide from all of a column's cells whether it holds numbers, dates, categories or text."""

from datetime import datetime, timedelta
from typing import Any

import polars as pl

from tenfold.runtime.errors import InputError
from tenfold.runtime.wording import listed, quoted
from tenfold.tables.schema import MISSING, NO_VALUE, Column
from tenfold.tables.values.cells import as_text, without
from tenfold.tables.values.clocks import spell_duration, spell_time
from tenfold.tables.values.dates import look_like_dates
from tenfold.tables.values.numbers import look_like_numbers, spell_number
from tenfold.tables.values.readings import Readings, ValueReader

_SAMPLE = 1000
_STRAY_SHARE = 0.1
_FEW_VALUES = 10
# Scripts without spaces have a word to about every two characters.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Khmer}\p{Lao}\p{Myanmar}"
_WORD = rf"[{_UNSPACED}]{{1,2}}|\p{{L}}[^\s{_UNSPACED}]*"


def spell(column: Column, value: Any) -> str:
    """Write a typed value in its column's own form. A date may be given as seconds since 1970."""
    if value is None or value != value:
        return "missing"
    if column.kind == "date":
        moment = (
            value if isinstance(value, datetime) else datetime(1970, 1, 1) + timedelta(0, value)
        )
        return moment.isoformat(" ", "seconds").removesuffix(" 00:00:00")
    if column.kind != "number":
        return str(value).strip()
    if column.form:
        return {"time": spell_time, "duration": spell_duration}[column.form](value)
    return spell_number(value, column.units[0] if column.units else "")


def read_declared(kind: str, cells: pl.Series, reader: ValueReader) -> Readings:
    """Read a column that the user says holds numbers or dates."""
    readings = reader.read(kind, cells)
    if len(readings.strays) and not readings.values(None).count():
        raise InputError(
            f"Column {quoted(cells.name)} holds no {kind}s, but "
            f"{listed(readings.strays.unique(maintain_order=True))}. Give it another --kind."
        )
    return readings


def recognise(cells: pl.Series, reader: ValueReader) -> Readings | None:
    """Read a column as numbers or dates if that is what it holds, a few stray words aside."""
    kind = "date" if cells.dtype in (pl.Date, pl.Datetime) else "number"
    if kind == "number" and not reader.is_plain(cells):
        if cells.dtype != pl.String:
            return None
        # A random sample only rules out what is far from being numbers or dates.
        sample = _sample(cells)
        if len(sample) and not sample.str.contains(r"\d").any():
            return None
        if look_like_dates(sample).sum() > 0.3 * len(sample):
            kind = "date"
        elif look_like_numbers(sample).sum() < 0.3 * len(sample):
            return None
    readings = reader.read(kind, cells)
    if not _strays_are_few(readings) or (kind == "number" and _has_leading_zeros(readings)):
        return None
    # A column of nothing but "None" is a category.
    return (
        readings
        if readings.source.count() or not without(as_text(cells), MISSING).count()
        else None
    )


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
    values = readings.values(None).drop_nulls()
    share, distinct = len(strays) / (len(strays) + len(values)), values.n_unique()
    if distinct > _FEW_VALUES:
        return share <= _STRAY_SHARE or (share <= 0.5 and strays.n_unique() <= 3)
    return distinct > 2 and (share <= 0.02 or (len(strays) <= 2 and share <= 0.25))


def _has_leading_zeros(readings: Readings) -> bool:
    """Whole numbers written like 007 are codes."""
    first, second = readings.by_style.values()
    if readings.source.dtype != pl.String or not (first is second or first.equals(second)):
        return False
    cells = readings.source
    return cells.filter(cells.str.starts_with("0")).str.contains("^0[0-9]+$").any()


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
