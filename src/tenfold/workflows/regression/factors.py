"""Columns as the factors of a regression, in their own units. Terms are products of factors."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import polars as pl

from tenfold.columns.amount import Amount
from tenfold.columns.category import Category
from tenfold.columns.kind import Column
from tenfold.columns.number import Number
from tenfold.results.effects import EffectTerm
from tenfold.runtime.arrays import Array, Floats, Ints
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.wording import counted, listed, quoted

_SECONDS_IN = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "year": 365.25 * 86_400}
# A spread is known well enough from this many rows.
_SPREAD_ROWS = 10_000
# Spreads from 0.5 to 5 get a step of 1, which this shift of their logarithm brings about.
_STEP_SHIFT = 0.2
# Codes for levels are few, have at most two digits, and repeat.
_MOST_CODES = 10
_LARGEST_CODE = 99
_ROWS_A_CODE = 3


@dataclass(frozen=True, eq=False)
class Part:
    """One column of a factor: its term, yet to be estimated, and what makes its values."""

    term: EffectTerm
    values: Callable[[], Array]


@dataclass(frozen=True, eq=False)
class Factor:
    """A column, or a piece of a formula that is computed from the columns in `inputs`.

    The parts of "levels" are 0 or 1. A "curve" is any other computed factor, and `evaluate` gives
    its parts again, with other values for some inputs. If it `has_reference`, the parts sum to 1,
    so the intercept takes the place of the first.
    """

    name: str
    kind: Literal["number", "levels", "curve"]
    inputs: tuple[str, ...]
    parts: Sequence[Part]
    has_reference: bool = False
    evaluate: Callable[[Mapping[str, Floats]], list[Floats]] | None = None


def column_factor(column: Column, cells: pl.Series, reference: object = None) -> Factor:
    column, cells = column.comparable(cells)
    name = column.name
    if isinstance(column, Category):
        parts = level_parts(name, column.values(cells), column.levels, reference, column.is_ordered)
        return Factor(name, "levels", (name,), parts, has_reference=True)
    if not isinstance(column, Amount):
        return Factor(name, "levels", (name,), _tag_parts(cells, column))
    values = column.values(cells)
    if not column.time_units:
        return Factor(name, "number", (name,), [number_part(name, values, column)])
    origin = values.min() if column.is_time else 0.0
    return Factor(name, "number", (name,), [_time_part(name, values - origin, column.time_units)])


def are_few_codes(values: Floats) -> bool:
    """Say whether these may be codes for three or more levels, as 1, 2 and 3 often are."""
    if np.abs(values).max() > _LARGEST_CODE or np.any(values % 1):
        return False
    return 2 < len(np.unique(values)) <= min(_MOST_CODES, len(values) / _ROWS_A_CODE)


def _round_step(values: Floats) -> float:
    """Return the power of ten nearest the spread, and at least 1 for whole numbers."""
    some = values[:: max(1, len(values) // _SPREAD_ROWS)]
    size = np.abs(some).max() or 1.0
    step = 10.0 ** round(np.log10((some / size).std() * size or 1.0) - _STEP_SHIFT)
    return max(step, 1.0) if np.all(some % 1 == 0) else step


def number_part(name: str, values: Floats, column: Column | None = None) -> Part:
    if values.min() == 0 and values.max() == 1 and np.all(values % 1 == 0):
        return Part(EffectTerm(name, reference="0", rows=int(values.sum())), lambda: values)
    step = _round_step(values)
    unit = column.unit if isinstance(column, Number) else ""
    per = column.spell(step) if column else f"{step:,.15g}"
    term = EffectTerm(name, unit="100%" if unit == "%" else unit, step=step, per=per)
    return Part(term, lambda: values)


def _time_part(name: str, seconds: Floats, units: Sequence[str]) -> Part:
    """Measure in the longest of these units that the values span twice."""
    unit = [units[0], *(unit for unit in units if np.ptp(seconds) >= 2 * _SECONDS_IN[unit])][-1]
    values = seconds / _SECONDS_IN[unit]
    step = max(_round_step(values), 1.0)
    term = EffectTerm(name, unit=unit, step=step, per=counted(int(step), unit))
    return Part(term, lambda: values)


def _tag_parts(cells: pl.Series, column: Column) -> list[Part]:
    def flag(tag: str) -> Part:
        has_it = tags.list.contains(tag).to_numpy()
        term = EffectTerm(column.name, tag, reference="not", rows=int(has_it.sum()))
        return Part(term, lambda: has_it)

    tags = cells.fill_null("").str.split(";")
    return [flag(tag) for tag in column.levels]


def level_parts(
    name: str, codes: Ints, levels: Sequence[str], asked: object, is_ordered: bool = False
) -> list[Part]:
    """Return a part for each level that occurs, the reference first."""
    counts = np.bincount(codes)
    present = {levels[code]: code for code in np.flatnonzero(counts).tolist()}
    if asked is not None:
        reference = _find_level(name, str(asked).strip(), list(present))
    elif is_ordered:
        reference = next(iter(present))
    else:
        reference = levels[int(counts.argmax())]

    def compared(level: str) -> Part:
        term = EffectTerm(name, level, reference=reference, rows=int(counts[present[level]]))
        if level == reference:
            term = replace(term, reference=None, note="reference")
        return Part(term, lambda: codes == present[level])

    return [compared(level) for level in sorted(present, key=lambda level: level != reference)]


def _find_level(name: str, asked: str, levels: Sequence[str]) -> str:
    if asked in levels:
        return asked
    alike = [level for level in levels if level.casefold() == asked.casefold()]
    if len(alike) != 1:
        raise InputError(
            f"No row in use has {quoted(asked)} in {quoted(name)}. "
            f"Give {option('reference')} one of {listed(levels, 20)}."
        )
    return alike[0]
