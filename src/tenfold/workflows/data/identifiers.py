"""Tell identifiers and row numbers from measurements that happen not to repeat."""

from collections.abc import Callable

import numpy as np
import polars as pl

from tenfold.columns.amount import Amount
from tenfold.columns.calendar import compact_dates, is_likely_year, is_unix_time
from tenfold.columns.category import Category
from tenfold.columns.cells import filled
from tenfold.columns.kind import Column
from tenfold.columns.names import MEASUREMENTS, is_id_name, words_of
from tenfold.columns.text import Words
from tenfold.runtime.arrays import Floats
from tenfold.tables.table import Table

# These end the names of identifiers ("account no"), but also of counts and categories.
_SERIAL_WORDS = {"no", "nr", "num", "number", "code", "key", "ref", "serial"}
# An identifier may repeat in a few rows, by slips of entry.
_NEARLY_ALL = 0.95
# A column named as an identifier says too little to learn from if it has no more rows to a value.
_FEW_REPEATS = 5
# Rows that come more often than this, or have so few columns, repeat by chance and not as copies.
_MOST_COPIES = 10
_NARROW = 3
# With fewer values than this, a column is all distinct too often by chance.
_ENOUGH_VALUES = 10
# With fewer values than this, a column that is named as an identifier is an ordinary category.
FEWEST_ENTITIES = 12
# Measurements that should have tied this often by chance, and never did, were handed out in turn.
_TIES_EXPECTED = 4
# Row numbers keep gaps where rows were deleted: up to this many numbers for each row that is left.
_SPAN_IF_RISING = 20
_SPAN_IF_SHUFFLED = 4
# A file sorted by another column keeps its row numbers rising within each group.
_MOSTLY_RISING = 0.9
# Issued numbers have six digits or more, and seven if their one length is the only sign.
_LONG = 1e5
_LONG_DIGITS = 7
# Amounts of several lengths start with 5 to 9 in 30% of rows (Benford's law), far below this.
_HIGH_FIRST_DIGITS = 0.85


def may_be_codes(column: Column, values: pl.Series) -> bool:
    """Say whether a column's values could name rows or entities: words, or bare whole numbers."""
    if isinstance(column, Amount):
        numbers = column.values(values)
        return not (column.is_time or column.unit_name or (np.floor(numbers) < numbers).any())
    return not (isinstance(column, Category) and column.is_ordered)


def identifier_reason(
    table: Table, name: str, distinct: int, distinct_rows: Callable[[], int]
) -> str | None:
    """Say why a column identifies rows and does not describe them, or return None.

    `distinct_rows` counts the rows with copies taken as one, since a copy repeats its identifier.
    """
    column = table.columns[name]
    values = filled(table.frame[name])
    if not may_be_codes(column, values) or 2 * len(values) < table.frame.height:
        return None
    enough = distinct >= _ENOUGH_VALUES
    unique = distinct >= _NEARLY_ALL * len(values)
    may_be_copied = len(values) <= _MOST_COPIES * distinct and table.frame.width > _NARROW
    if enough and not unique and may_be_copied:
        unique = distinct >= _NEARLY_ALL * (distinct_rows() - table.frame[name].null_count())
    if is_id_name(name) and (unique or (enough and distinct * _FEW_REPEATS >= len(values))):
        return "is named like an identifier and seldom repeats"
    if not unique:
        return None
    first_unnamed = name in table.unnamed and name == table.frame.columns[0]
    if first_unnamed and column.table_width is None:
        return "holds the names of the rows"
    if not enough or isinstance(column, Words):
        return None
    if isinstance(column, Category):
        return "has a different code in nearly every row"
    return _serial_reason(
        name, values.unique(maintain_order=True).to_numpy(), table.frame.width, first_unnamed
    )


def _serial_reason(name: str, numbers: Floats, width: int, first_unnamed: bool) -> str | None:
    """Judge distinct whole numbers, given in the order of the file."""
    words = words_of(name)
    low, high = float(numbers.min()), float(numbers.max())
    if low < 0 or name in ("x", "t") or any(map(MEASUREMENTS.fullmatch, words)):
        return None
    if words and words[-1] in _SERIAL_WORDS:
        return "is named like a serial number and does not repeat"
    ends = np.array([low, high])
    if (
        is_likely_year(ends).all()
        or is_unix_time(ends).all()
        or np.isfinite(compact_dates(ends)).all()
    ):
        return None
    steps = np.diff(np.sort(numbers))
    if steps.min() == steps.max() and (steps[0] > 1 or width <= 2):
        return None  # The grid on which something was measured.
    # Measurements spread over this span would give about this many equal pairs, not none.
    span = high - low + 1
    expected_ties = len(numbers) ** 2 / (2 * span)
    is_rising = np.mean(np.diff(numbers) > 0) > _MOSTLY_RISING
    widest = _SPAN_IF_RISING if is_rising else _SPAN_IF_SHUFFLED
    if expected_ties >= _TIES_EXPECTED and span <= widest * len(numbers):
        return "numbers the rows"
    if first_unnamed and _looks_issued(numbers):
        return "comes first and has a different long number in each row"
    return None


def _looks_issued(numbers: Floats) -> bool:
    """Issued numbers are long, not round, and share their length or their first digits."""
    if np.median(numbers) < _LONG or np.mean(numbers % 10 == 0) > 0.5:
        return False
    digits = pl.Series(numbers).cast(pl.Int128, strict=False).cast(pl.String).drop_nulls()
    lengths = digits.str.len_bytes()
    if lengths.n_unique() == 1:
        return bool(lengths[0] >= _LONG_DIGITS)
    return bool(digits.str.contains("^[5-9]").sum() > _HIGH_FIRST_DIGITS * len(numbers))
