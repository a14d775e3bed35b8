"""Digits that are not amounts: codes that look like numbers, and numbers that mean "missing"."""

import re
from typing import cast

import numpy as np
import polars as pl

from tenfold.tables.names import words_of
from tenfold.tables.values.identifiers import are_times, is_id_name
from tenfold.tables.values.readings import Readings

_CODE_NAMES = re.compile(r"codes?|icd|diag.*|dx|version|ver|section|dewey")
_FEW_SPELLINGS = 12
_SAMPLE = 5000
_MISSING_CODES = sorted(
    sign * code
    for sign in (1, -1)
    for code in (
        *(10**digits - less for digits in range(3, 11) for less in (1, 2, 3)),
        *(float(f"{'9' * whole}.{'9' * part}") for whole in range(2, 6) for part in (1, 2)),
        *(99, 777, 888, 7777, 8888),
    )
)


def are_codes(readings: Readings) -> bool:
    """Say whether reading cells as numbers would lose what tells them apart."""
    cells, values = readings.source, readings.values()
    if cells.dtype != pl.String:
        return False
    if is_too_long(values, readings.column.name):
        return 2 * cells.str.contains("^[0-9]{16,}$").sum() > cells.count()
    step = len(cells) // _SAMPLE + 1
    sample = pl.DataFrame({"cell": cells.gather_every(step), "value": values.gather_every(step)})
    is_whole = len({id(each) for each in readings.by_style.values()}) == 1
    if is_whole or len(readings.strays) or not sample["cell"].str.contains("[.,]").any():
        zeroed = cells.filter(cells.str.starts_with("0"))
        if zeroed.str.contains("^0[0-9]+$").any():
            return True
    # Cells that a program wrote, each value in one way, have nothing more to tell.
    if is_whole or not (readings.remarks or len({each.n_unique() for each in sample}) > 1):
        return False
    counts = sample.drop_nulls().group_by("cell", "value").len()
    spellings = counts["cell"]
    if len(counts) <= 2 * _FEW_SPELLINGS and _are_grades(spellings):
        return True
    twins = counts.filter(pl.len().over("value") > 1)
    if len(counts) <= _FEW_SPELLINGS and _are_bands(readings, spellings, twins):
        return True
    is_named = any(map(_CODE_NAMES.fullmatch, words_of(readings.column.name)))
    padded = twins.filter(pl.col("cell").str.contains(r"^[0-9]+\.[0-9]*[1-9]0+$"))
    lettered = readings.strays.filter(readings.strays.str.contains(r"^[A-Z]{1,3}-?[0-9][0-9.]+$"))
    repeats = 2 * len(counts) <= len(sample)
    if len(lettered) and (is_named or len(padded) or (repeats and len(lettered) > 2)):
        return True
    # Careless padding falls on all values alike, while 250.10 is a code that 401.9 has no twin of.
    single = counts.filter(pl.len().over("value") == 1, pl.col("cell").str.contains(r"\.[1-9]$"))
    steady = twins.filter(pl.col("value").is_in(padded["value"].implode()))
    is_uneven = (steady["len"] >= 5).sum() >= 4 and (single["len"] >= 10).sum() > len(padded) / 2
    return len(padded) > 0 and (is_named or (is_uneven and steady["len"].sum() > len(sample) / 10))


def is_too_long(values: pl.Series, name: str) -> bool:
    """Past 15 digits, neighbours round to one float. Only Unix times are amounts even so."""
    if (largest := cast(float, values.max() or 0)) < 1e15:
        return False
    return not are_times(cast(float, values.min()), largest) or is_id_name(name)


def _are_grades(spellings: pl.Series) -> bool:
    """Recognise 2- and 3+, whose signs are not those of a ledger or of a bound."""
    is_marked = spellings.str.contains("^[0-9]{1,2}[+-]$")
    if not (is_marked | spellings.str.contains("^[0-9]{1,2}$")).all() or not is_marked.any():
        return False
    return len(spellings) <= _FEW_SPELLINGS or is_marked.sum() > 1


def _are_bands(readings: Readings, spellings: pl.Series, twins: pl.DataFrame) -> bool:
    """Recognise a few levels such as <=50K and >50K, 5G and 1990s."""
    bounds = readings.remarks.get("bounds", spellings.clear()).unique()
    is_lettered = spellings.str.contains("^[0-9]+(?:[AC-JN-UX-Z]|WD|XL)$").any()
    is_lettered |= spellings.str.contains("^(?:[0-9]B|(?:19|20)?[0-9]0s)$").all()
    return (
        is_lettered
        or 2 * len(bounds) > len(spellings)
        or twins["cell"].is_in(bounds.implode()).any()
    )


def missing_codes(values: pl.Series, low: float | None, high: float | None) -> tuple[float, ...]:
    """Return the numbers such as -999 that lie far from all of a column's other values.

    >>> missing_codes(pl.Series([48.0, 52, 50, -999]), -999, 52)
    (-999.0,)
    """
    if low not in _MISSING_CODES and high not in _MISSING_CODES:
        return ()
    numbers = values.drop_nulls().to_numpy()
    is_code = np.isin(numbers, _MISSING_CODES)
    others = numbers[~is_code]
    if len(others) < 3 or others.min() == others.max():
        return ()
    least, tenth, ninetieth, most = np.quantile(others, [0, 0.1, 0.9, 1])
    span = most - least
    # A long tail, or prices that all end in 9, can reach such a number in earnest.
    is_open = span > 10 * (ninetieth - tenth) and len(np.unique(others)) > 2
    is_priced = np.mean(np.isin(others.round(2) * 100 % 1000, (900, 999, 499))) > 0.5
    found = []
    for code, count in zip(*np.unique(numbers[is_code], return_counts=True), strict=True):
        gap = max(least - code, code - most)
        needed = 50 if is_open or (is_priced and code > 0) else 3 if count > 1 else 10
        is_only_negative = code < 0 <= least and count > 1 and numbers[numbers < 0].max() <= -99
        if gap > needed * span or (is_only_negative and len(others) >= 30):
            found.append(float(code))
    return tuple(found)
