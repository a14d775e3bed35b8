"""Numbers as people write them: either decimal mark, groups of digits, signs and units."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from tenfold.columns.amount import FEW_VALUES, Amount, Readings
from tenfold.columns.cells import Cells
from tenfold.columns.codes import are_codes, loses_digits
from tenfold.columns.kind import NotPlainError, Reading
from tenfold.columns.shapes import Shape
from tenfold.columns.units import (
    LOOSE_MAGNITUDES,
    Affixes,
    conversion,
    is_currency,
    is_known_unit,
    read_affixes,
)
from tenfold.results.finding import Finding
from tenfold.runtime.arrays import Bools, Floats
from tenfold.runtime.errors import InputError
from tenfold.runtime.wording import listed, quoted

_GROUP_MARKS = " '’"
_PARTS = (
    r"(?P<before>(?:\D{0,4}(?:Rs|kr)\.|\D{0,8}[^9.,])?)"
    rf"(?P<digits>[.,]?9(?:[9.,]|[{_GROUP_MARKS}]999)*)(?:[eE](?P<power>[+\-]?9+))?(?P<after>.*)"
)
_LONGEST_SUFFIX = 16
# A point that could not be grouping thousands.
_CLEAR_POINT = r"^[+\-]?(?:0?|[0-9]{4,})\.|\.(?:[0-9]{0,2}|[0-9]{4,})$|[0-9][eE]"
# More suffixes than this, none of them a usual unit, are the letters of codes.
_MOST_UNITS = 3
_LEAST_UNIT_SHARE = 0.05


def _digits_pattern(decimal: str) -> str:
    group = "," if decimal == "." else "."
    thousands = rf"9{{1,3}}(?:[{group}{_GROUP_MARKS}]999)+"
    lakhs = rf"99?(?:[{group}]99)+[{group}]999"
    return rf"(?:9+|(?P<grouped>{thousands}|{lakhs}))(?:[{decimal}]9*)?|[{decimal}]9+"


_DIGITS = {mark: _digits_pattern(mark) for mark in ".,"}


@dataclass(frozen=True)
class WrittenNumbers:
    """Cells of one shape that are numbers, with the same `affixes` around their digits."""

    shape: Shape
    match: re.Match[str]
    affixes: Affixes

    def values(self, decimal: str) -> Floats:
        """Return the values in the cells' own unit, or NaN if this mark cannot be the decimal."""
        form = re.fullmatch(_DIGITS[decimal], self.match["digits"])
        if not form:
            return np.full(len(self.shape.cells), np.nan)
        fields = self.shape.fields(self.match, "digits")
        digits = fields
        for mark in set(self.match["digits"]) - {"9", decimal}:
            digits = [field.replace(mark, "") for field in digits]
        if decimal == ",":
            digits = [field.replace(",", ".") for field in digits]
        if self.match["power"] or self.affixes.power:
            # Multiplying by the power would round twice, so that 0.07% differed from 0.0007.
            powers = self.shape.numbers(self.match, "power") + self.affixes.power
            digits = list(map("{}e{:.0f}".format, digits, powers.tolist()))
        sizes = np.array(digits, dtype=np.float64)
        if form["grouped"]:
            sizes[[field[0] == "0" for field in fields]] = np.nan
        return sizes * self.affixes.times + self.affixes.plus


def written_numbers(shapes: Iterable[Shape]) -> Iterator[WrittenNumbers]:
    for shape in shapes:
        match = re.fullmatch(_PARTS, shape.text)
        if not match or len(match["after"]) > _LONGEST_SUFFIX:
            continue
        if not any(re.fullmatch(pattern, match["digits"]) for pattern in _DIGITS.values()):
            continue
        for ending, alike in shape.by_ending(match.start("after")):
            if affixes := read_affixes(f"{match['before']}0{ending}"):
                yield WrittenNumbers(alike, match, affixes)


@dataclass(frozen=True)
class Number(Amount):
    """A column of numbers.

    Attributes
    ----------
    units
        The units that the numbers were written in, "" for none. The values are in the first.
    missing_codes
        Numbers such as -999 that stand for a missing value.

    Examples
    --------
    >>> cells = Cells("weight", ["-1.234,5 kg", "(3 kg)", "500 g", "lost"])
    >>> weight = Number.learn(cells)
    >>> weight.units, weight.parse(cells).values(",").tolist()
    (('kg', 'g'), [-1234.5, -3.0, 0.5, nan])
    >>> weight.spell(91), Number("price", units=("$",)).spell(-5e6)
    ('91 kg', '-$5,000,000')
    """

    units: tuple[str, ...] = ("",)
    missing_codes: tuple[float, ...] = ()

    kind = "number"
    treatment = "as an amount"
    style_option = "decimal"
    styles: ClassVar[Mapping[str, str]] = {".": "point", ",": "comma"}
    usual_style = "."

    @property
    def unit(self) -> str:
        return self.units[0] if self.units else ""

    @property
    def unit_name(self) -> str:
        return "fractions of 1" if self.unit == "%" else self.unit

    @classmethod
    def recognises(cls, cells: Cells) -> bool:
        if cells.dtype.is_numeric() or cells.dtype == pl.Null:
            return not (cells.dtype.is_integer() and loses_digits(cells, cells.numbers))
        if cells.dtype != pl.String:
            return False
        readings = cls.try_reading(cells)
        return readings is not None and not are_codes(readings)

    @classmethod
    def learn(cls, cells: Cells) -> Self:
        if cells.numbers is not None:
            return cls(cells.name)
        return cls(cells.name, units=_units_in(cells))

    def notices(self) -> list[Finding]:
        apart = [unit for unit in self.units if unit and not conversion(unit, self.unit)]
        named = [unit for unit in self.units if unit and not is_currency(unit)]
        is_unclear = "" in self.units and (self.unit == "%" or (self.unit and len(named) > 1))
        if not (apart or is_unclear):
            return []
        message = (
            f"{quoted(self.name)} mixes {listed(unit or 'no unit' for unit in self.units)}, which "
            "cannot all be converted, though 12% is read as 0.12. Put the values on one scale."
        )
        return [Finding("mixed_units", message, (self.name,), serious=True)]

    def parse(self, cells: Cells) -> Readings:
        if cells.numbers is None:
            return self._parse_written(cells)
        if cells.dtype == pl.Duration and self.unit:
            seconds = [f"{number} s" if number == number else "" for number in cells.numbers]
            return self._parse_written(Cells(cells.name, seconds, cells.source))
        # A sheet's numbers arrive as text with a point, whatever it showed.
        is_typed = cells.dtype != pl.String or (cells.source.is_sheet and cells.source.is_new)
        if is_typed or not cells.has_points:
            return Readings.of_numbers(self, cells, cells.numbers)
        if self._has_decimal_points(cells, cells.numbers):
            return Readings.of_numbers(self, cells, cells.numbers, ".")
        return self._parse_written(cells)

    def _has_decimal_points(self, cells: Cells, numbers: Floats) -> bool:
        """Say whether no point in these plain numbers could be grouping thousands."""
        if not cells.source.is_new:
            return cells.source.is_sheet or cells.any_match(_CLEAR_POINT)
        if "," in (self.style, cells.source.styles.get("decimal")):
            return False
        if not _may_have_commas(cells):
            return True
        return bool(np.all(self.is_likely(numbers, ".", cells) | np.isnan(numbers)))

    def _parse_written(self, cells: Cells) -> Readings:
        """Read cells of which some are more than a program would write."""
        size = len(cells.texts)
        by_mark = {mark: np.full(size, np.nan) for mark in self.styles}
        remarks: dict[str, Bools] = defaultdict(lambda: np.zeros(size, dtype=bool))
        for numbers in written_numbers(cells.shapes):
            positions = numbers.shape.positions
            unit = numbers.affixes.unit
            change = self._change_from(unit)
            if change is None:
                remarks["changed_unit"][positions] = self._is_another_unit(numbers.affixes)
                continue
            factor, offset = change
            is_true_number = cells.source.is_sheet and cells.source.is_new and _is_plain(numbers)
            for mark, values in by_mark.items():
                values[positions] = (
                    numbers.values("." if is_true_number else mark) * factor + offset
                )
            remarks["bounds"][positions] = numbers.affixes.bound
            # A bare column's "2m" is two million, which is no conversion to speak of.
            remarks["converted_units"][positions] = factor != 1 and (unit, self.unit) != ("m", "")
        marked = {code: cells.spread(marks) for code, marks in remarks.items()}
        changed = marked.pop("changed_unit", None)
        if cells.source.is_new and changed is not None:
            self._refuse_unit(cells, changed)
        for values in by_mark.values():
            values[np.isinf(values)] = np.nan
        by_style = {mark: cells.spread(values) for mark, values in by_mark.items()}
        return Readings.of_texts(self, cells, by_style, **marked)

    def _change_from(self, unit: str) -> tuple[float, float] | None:
        """Return the factor and offset from a cell's unit, or None if it means something else."""
        if unit in LOOSE_MAGNITUDES and not self.unit and unit not in self.units:
            return None
        if change := conversion(unit, self.unit):
            return change
        # A spreadsheet adds and removes a currency or a percent sign without changing the value.
        is_share = unit == "%" and -1 <= (self.low or 0) <= (self.high or 0) <= 1
        is_format = not unit or (not self.unit and (is_currency(unit) or is_share))
        return (1.0, 0.0) if is_format or unit in self.units else None

    def _is_another_unit(self, affixes: Affixes) -> bool:
        """Tell a unit from a stray suffix. Where training's was any word, so may this be."""
        return affixes.known or not is_known_unit(self.unit)

    def _refuse_unit(self, cells: Cells, has_changed: Bools) -> None:
        if has_changed.any():
            cell, row = cells.first(has_changed)
            trained = self.unit if self.high is None else self.spell(self.high)
            raise InputError(
                f"{quoted(self.name)} has {quoted(cell)} (row {row}), but the model was trained on "
                f"values such as {quoted(trained)}. Its unit has changed: write it as in training."
            )

    def read(self, cells: Cells) -> Reading:
        reading = super().read(cells)
        if self.units == ("%",):
            # 12.5 is far outside a range of shares, and so is 12.5% that has lost its sign.
            is_bare = reading.remarks["out_of_range"] & (np.abs(reading.values) > 1)
            rows = np.flatnonzero(is_bare)
            is_bare[rows] = [not re.search("[%％]", text) for text in cells.at(rows)]
            self._refuse_unit(cells, is_bare)
        return reading

    def read_one(self, cell: object) -> float:
        value = super().read_one(cell)
        if value in self.missing_codes:
            raise NotPlainError
        return value

    def without_codes(self, values: Floats) -> Floats:
        if not self.missing_codes:
            return values
        return np.where(np.isin(values, self.missing_codes), np.nan, values)

    def is_likely(self, values: Floats, style: str, cells: Cells) -> Bools:
        """Two readings differ by a factor of 1000, so at most one is within 10 of the range."""
        if style == "," != self.style and not _may_have_commas(cells):
            return np.zeros(len(values), dtype=bool)
        low, high = self.low or 0.0, self.high or 0.0
        least = 0.0 if low <= 0 <= high else min(abs(low), abs(high))
        return (np.abs(values) >= least / 10) & (np.abs(values) <= 10 * max(-low, high))

    def by_convention(self, cell: str, separator: str | None) -> str | None:
        """Commas separate columns where points mark decimals, and semicolons where commas do."""
        if separator == "," or "$" in cell or "£" in cell or (separator is None and "." in cell):
            return "."
        return "," if separator == ";" and "," in cell else None

    def _spell(self, value: Any) -> str:
        """Write six digits, or the whole part, with the unit."""
        size = abs(100 * value if self.unit == "%" else value)
        if 1e5 <= size < 1e15:
            digits = f"{size:,.0f}"
        else:
            digits = f"{size:,.6g}" if size >= 1e4 else f"{size:.6g}"
        sign = "-" if value < 0 else ""
        if self.unit.endswith(tuple("$€£¥₹")):
            return f"{sign}{self.unit}{digits}"
        space = "" if self.unit in ("", "%") else " "
        return f"{sign}{digits}{space}{self.unit}"


def _may_have_commas(cells: Cells) -> bool:
    """Say whether the source is of a sort that is written with decimal commas."""
    return cells.source.separator not in (None, ",")


def _is_plain(numbers: WrittenNumbers) -> bool:
    return bool(re.fullmatch(r"-?9+\.9+(?:[eE][+\-]?9+)?", numbers.shape.text))


def _units_in(cells: Cells) -> tuple[str, ...]:
    """Return a training column's units, the commonest first. Any other suffix makes a stray."""
    written = list(written_numbers(cells.shapes))
    if not _are_words_units(written, cells):
        written = [numbers for numbers in written if numbers.affixes.known]
    counts: Counter[str] = Counter()
    for numbers in written:
        counts[numbers.affixes.unit] += _n_rows(numbers, cells)
    # A rare word after a number is no unit, and may be a name, which no model should keep.
    least = max(_LEAST_UNIT_SHARE * counts.total(), 2)
    commonest = max(counts.values(), default=0)
    units = [u for u, n in counts.items() if n >= min(least, commonest) or is_known_unit(u)]
    ranked = sorted(units, key=lambda unit: (-counts[unit], unit))
    has_powers = any(numbers.affixes.power > 0 for numbers in written)
    minor = {""}
    if has_powers or any(map(is_currency, ranked)):
        minor.update(LOOSE_MAGNITUDES)
    main = next((unit for unit in ranked if unit not in minor), "")
    return main, *(unit for unit in ranked if unit != main)


def _are_words_units(written: list[WrittenNumbers], cells: Cells) -> bool:
    """Tell "3 bedrooms" from the names of levels, such as "1. Low" and "2. High"."""
    worded = [numbers for numbers in written if not numbers.affixes.known]
    n_worded = sum(_n_rows(numbers, cells) for numbers in worded)
    if 2 * n_worded <= sum(_n_rows(numbers, cells) for numbers in written):
        return False
    n_words = len({numbers.affixes.unit.lower() for numbers in worded})
    digits = {field for own in worded for field in own.shape.fields(own.match, "digits")}
    return n_words == 1 or (n_words <= _MOST_UNITS and len(digits) > FEW_VALUES)


def _n_rows(numbers: WrittenNumbers, cells: Cells) -> int:
    return int(cells.counts[numbers.shape.positions].sum())
