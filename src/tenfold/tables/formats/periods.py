"""Spell pandas' periods, which Arrow stores as a count from 1970, as pandas does."""

import numpy as np
import polars as pl

from tenfold.runtime.errors import InputError

_WEEKDAYS = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"]
# Week 0 of those that end on Sunday ends this many days before 1970.
_FIRST_SUNDAY = -4
# For each frequency, NumPy's unit and how many of it one period takes. The capitals are pandas 1's.
_UNITS = {
    "Y": ("Y", 1), "A": ("Y", 1), "M": ("M", 1), "D": ("D", 1), "h": ("m", 60), "H": ("m", 60),
    "min": ("m", 1), "T": ("m", 1), "s": ("s", 1), "S": ("s", 1), "ms": ("ms", 1), "us": ("us", 1),
}  # fmt: skip


def spell_periods(counts: pl.Series, frequency: str) -> pl.Series:
    """Return the text of periods whose `frequency` is pandas' name, such as Q-DEC.

    >>> spell_periods(pl.Series([80, None]), "Q-DEC").to_list()
    ['1990Q1', None]
    """
    unit, _, last_day = frequency.lstrip("0123456789").partition("-")
    if unit == "Q":
        return (1970 + counts // 4).cast(pl.String) + "Q" + (counts % 4 + 1).cast(pl.String)
    if unit == "W":
        ends = 7 * counts + _FIRST_SUNDAY + _WEEKDAYS.index(last_day)
        return spell_periods(ends - 6, "D") + "/" + spell_periods(ends, "D")
    if unit not in _UNITS:
        raise InputError(
            f"The periods of {counts.name!r} have the unsupported frequency {frequency!r}. "
            "Save them as dates, with .dt.to_timestamp()."
        )
    numpy_unit, length = _UNITS[unit]
    starts = (length * counts.fill_null(0)).to_numpy().astype(f"datetime64[{numpy_unit}]")
    text = pl.Series(np.datetime_as_string(starts)).str.replace("T", " ")
    return text.scatter(counts.is_null().arg_true(), None)
