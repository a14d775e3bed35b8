"""Numbers as people write them: either decimal mark, groups of digits, signs and units."""

import math
from collections import Counter

import numpy as np
import polars as pl

from tenfold.tables.schema import DECIMALS, NO_VALUE, Column
from tenfold.tables.values.cells import as_number, as_text, without
from tenfold.tables.values.readings import Readings
from tenfold.tables.values.units import (
    LOOSE_MAGNITUDES,
    Affixes,
    conversion,
    is_currency,
    read_affixes,
)

_GROUP = r"[ \u00a0\u202f\u2009'’]"
_PARTS = (
    r"^(?P<before>(?:[^0-9]{0,4}(?:Rs|kr)\.|[^0-9]{0,8}[^0-9.,])?)"
    rf"(?P<digits>[.,]?[0-9](?:[0-9.,]|{_GROUP}[0-9]{{3}})*)(?:[eE](?P<power>[+\-−–]?[0-9]+))?"
    r"(?P<after>.*)$"
)
_LONGEST_SUFFIX = 16
# A point that could not be grouping thousands.
CLEAR_POINT = r"^[+\-]?(?:0?|[0-9]{4,})\.|\.(?:[0-9]{0,2}|[0-9]{4,})$|[0-9][eE]"
_FULL_WIDTH = {chr(ord(c) + 0xFEE0): c for c in "0123456789.,+-%"}
_AFFIXES = dict(
    zip(
        Affixes._fields,
        [pl.Float64, pl.Int64, pl.Float64, pl.String, pl.Boolean, pl.Boolean],
        strict=True,
    )
)
# More suffixes than this, none of them a usual unit, are the letters of codes.
_MOST_UNITS = 3
_FEW_NUMBERS = 10


def _digits_pattern(decimal: str) -> str:
    group = "," if decimal == "." else r"\."
    thousands = rf"[1-9][0-9]{{0,2}}(?:(?:{group}|{_GROUP})[0-9]{{3}})+"
    lakhs = rf"[1-9][0-9]?(?:{group}[0-9]{{2}})+{group}[0-9]{{3}}"
    return rf"^(?:(?:[0-9]+|{thousands}|{lakhs})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)$"


def split_numbers(text: pl.Series) -> pl.DataFrame:
    """Return each trimmed cell's `digits` and `Affixes`, which are null unless it is a number."""
    parts = text.str.replace_many(_FULL_WIDTH).str.extract_groups(_PARTS).struct.unnest()
    valid = parts["digits"].str.contains("|".join(map(_digits_pattern, DECIMALS)))
    valid &= parts["after"].str.len_chars() <= _LONGEST_SUFFIX
    outlines = parts.select(pl.when(valid).then(pl.format("{}0{}", "before", "after"))).to_series()
    read = {key: found for key in outlines.drop_nulls().unique() if (found := read_affixes(key))}
    rows = outlines.cast(pl.Enum(list(read)), strict=False).to_physical()
    affixes = pl.DataFrame(list(map(tuple, read.values())), _AFFIXES, orient="row")
    exponent = parts["power"].fill_null("0").str.replace("[−–]", "-").cast(pl.Int64, strict=False)
    return affixes.select(pl.all().gather(rows)).with_columns(
        digits=parts["digits"], power=pl.col("power") + exponent
    )


def _parse(parts: pl.DataFrame, decimal: str) -> pl.Series:
    digits = pl.col("digits")
    plain = digits.str.replace_all(f"[^0-9{decimal}]", "").str.replace(",", ".", literal=True)
    # Multiplying by the power would round twice, so that 0.07% differed from 0.0007.
    size = pl.format("{}e{}", plain, "power").cast(pl.Float64, strict=False)
    value = size * pl.col("times") + pl.col("plus")
    return parts.select(pl.when(digits.str.contains(_digits_pattern(decimal))).then(value))[:, 0]


def looks_like_numbers(sample: pl.Series, name: str) -> bool:
    return split_numbers(sample)["unit"].count() >= 0.3 * len(sample)


def read_numbers(cells: pl.Series, trained: Column | None) -> Readings:
    """Read with each decimal mark. New rows' cells are converted to the `trained` unit.

    >>> weights = read_numbers(pl.Series(["-1.234,5 kg", "(3 kg)", "500 g", "lost"]), None)
    >>> weights.values(",").to_list(), weights.column.units
    ([-1234.5, -3.0, 0.5, None], ('kg', 'g'))
    """
    column = trained or Column(cells.name, "number", units=("",))
    if cells.dtype == pl.Duration and column.unit:
        cells = as_number(cells).cast(pl.String) + " s"
    if cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Duration, pl.Null):
        values = as_number(cells).fill_nan(None)
        return Readings(column, values, dict.fromkeys(DECIMALS, finite(values)))
    cells = as_text(cells)
    plain = cells.cast(pl.Float64, strict=False)
    if plain.null_count() > cells.null_count() or math.isnan(plain.sum()):
        cells = without(cells, NO_VALUE)
        plain = cells.cast(pl.Float64, strict=False)
    if plain.null_count() > cells.null_count():
        return _read_written(cells, trained)
    values = finite(plain)
    if trained is None:
        clear = cells.head(50).str.contains(CLEAR_POINT).any()
    else:
        clear = trained.decimal == "."
    if not clear and _are_integers(cells, values):
        return Readings(column, cells, dict.fromkeys(DECIMALS, values))
    if clear or (trained is None and cells.str.contains(CLEAR_POINT).any()):
        return Readings(column, cells, {".": values, ",": values.clear(len(values))})
    grouped = (
        (1000 * values).round().set(~_holds(cells, r"^[+\-]?[1-9][0-9]{0,2}\.[0-9]{3}$"), None)
    )
    with_comma = grouped.zip_with(_holds(cells, r"\."), values)
    return Readings(column, cells, {".": values, ",": with_comma})


def _holds(cells: pl.Series, pattern: str) -> pl.Series:
    return cells.str.contains(pattern).fill_null(False)


def _are_integers(cells: pl.Series, values: pl.Series) -> bool:
    """Say whether the values are whole, and none is written like 1.000."""
    numbers = values.to_numpy()
    if (np.floor(numbers) < numbers).any():
        return False
    padded = (cells.str.len_bytes().to_numpy() > 4) & (np.abs(numbers) < 1000)
    return not (padded.any() and cells.filter(padded).str.contains(".", literal=True).any())


def _read_written(cells: pl.Series, trained: Column | None) -> Readings:
    """Read cells of which some are more than a program would write."""
    parts = split_numbers(cells)
    unit = parts["unit"]
    column = trained or Column(cells.name, "number", units=_units_in(parts))
    if not column.units:  # Format 1 knew currencies and percent, and stored neither.
        signs = [
            each for each in unit.drop_nulls().unique() if each in ("", "%") or is_currency(each)
        ]
        unit = unit.set(parts["bound"].fill_null(False) | _holds(cells, "[0-9] ?[kKmMbB]"), None)
        changes = dict.fromkeys(signs, (1.0, 0.0))
    else:
        found = {each: _change(each, column) for each in unit.drop_nulls().unique()}
        changes = {each: change for each, change in found.items() if change}
    factor, offset = (
        unit.replace_strict({each: c[i] for each, c in changes.items()}, default=None)
        .cast(pl.Float64)
        for i in (0, 1)
    )  # fmt: skip
    by_mark = {mark: finite(_parse(parts, mark) * factor + offset) for mark in DECIMALS}
    remarks = {
        "bounds": cells.filter(parts["bound"] & factor.is_not_null()),
        "converted_units": cells.filter((factor != 1) & (unit != "m" if not column.unit else True)),
    }
    if trained is not None and trained.units:
        is_worded = bool(trained.unit) and not _is_known(trained.unit)
        foreign = unit.is_not_null() & factor.is_null() & (parts["known"] | is_worded)
        remarks["changed_unit"] = cells.filter(foreign)
    return Readings(column, cells, by_mark, remarks)


def _is_known(unit: str) -> bool:
    affixes = read_affixes(f"0 {unit}")
    return affixes is None or affixes.known


def _units_in(parts: pl.DataFrame) -> tuple[str, ...]:
    """Return a training column's units, the commonest first. Any other suffix makes a stray."""
    numbers = parts.drop_nulls("unit")
    worded = numbers.filter(~pl.col("known"))
    words = worded["unit"].str.to_lowercase().n_unique()
    # Several words after a few numbers, as in "1. Low" and "2. High", are the names of levels.
    are_units = words == 1 or (words <= _MOST_UNITS and worded["digits"].n_unique() > _FEW_NUMBERS)
    if not are_units or 2 * len(worded) <= len(numbers):
        numbers = numbers.filter("known")
    counts = Counter(dict(numbers["unit"].value_counts().sort("unit").iter_rows()))
    has_magnitudes = (numbers["power"] > 0).any() or any(map(is_currency, counts))
    minor = {"", *(LOOSE_MAGNITUDES if has_magnitudes else ())}
    ranked = [unit for unit, _ in counts.most_common()]
    main = next((unit for unit in ranked if unit not in minor), "")
    return main, *(unit for unit in ranked if unit != main)


def _change(unit: str, column: Column) -> tuple[float, float] | None:
    """Return what brings a cell's unit to the column's, or None if it means something else."""
    if unit in LOOSE_MAGNITUDES and not column.unit and unit not in column.units:
        return None
    if change := conversion(unit, column.unit):
        return change
    # A spreadsheet adds and removes a currency or a percent sign without changing the value.
    is_share = unit == "%" and -1 <= (column.low or 0) <= (column.high or 0) <= 1
    is_format = not unit or (not column.unit and (is_currency(unit) or is_share))
    return (1.0, 0.0) if is_format or unit in column.units else None


def clashing_units(column: Column) -> list[str]:
    """Return the units of a column whose cells may be on several scales, or else nothing."""
    apart = [unit for unit in column.units if unit and not conversion(unit, column.unit)]
    named = [unit for unit in column.units if unit and not is_currency(unit)]
    is_unclear = "" in column.units and (column.unit == "%" or (column.unit and len(named) > 1))
    return list(column.units) if apart or is_unclear else []


def spell_number(value: float, column: Column) -> str:
    """Write a number to six digits or its whole part, with its unit.

    >>> [spell_number(x, Column("x", "number", units=(u,))) for x, u in [(91, "kg"), (-5e6, "$")]]
    ['91 kg', '-$5,000,000']
    """
    unit = column.unit
    size = abs(100 * value if unit == "%" else value)
    digits = f"{size:,.0f}" if 1e5 <= size < 1e15 else f"{size:{',' if size >= 1e4 else ''}.6g}"
    sign = "-" if value < 0 else ""
    if unit.endswith(tuple("$€£¥₹")):
        return f"{sign}{unit}{digits}"
    return f"{sign}{digits}{'' if unit in ('', '%') else ' '}{unit}"


def finite(values: pl.Series) -> pl.Series:
    if math.isfinite(values.sum()):
        return values
    return values.zip_with(values.is_finite(), pl.Series([None], dtype=pl.Float64))
