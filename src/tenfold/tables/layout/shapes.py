"""What a few rows' cells look like, as evidence of which rows belong to the table."""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np
import polars as pl

from tenfold.runtime.arrays import Ints
from tenfold.tables.layout.grid import Record
from tenfold.tables.schema import NO_VALUE
from tenfold.tables.values.dates import match_dates
from tenfold.tables.values.numbers import split_numbers
from tenfold.tables.values.units import is_currency


class Shape(IntEnum):
    BLANK = 0
    WORD = 1
    NUMBER = 2
    DATE = 3
    MEASURE = 4  # A number with a unit, a time or a duration.


def shapes_of(rows: Sequence[Record], columns: Sequence[int]) -> Ints:
    """Return the shape of each row's cell in each of `columns`."""
    flat = [fields[i] if i < len(fields) else "" for _, fields in rows for i in columns]
    text = pl.Series(flat, dtype=pl.String).str.strip_chars()
    tests = {
        Shape.BLANK: text.is_in(NO_VALUE),
        Shape.NUMBER: text.cast(pl.Float64, strict=False).is_finite(),
    }
    # The slower tests are for the few cells that have a digit and are not plain numbers.
    is_plain = tests[Shape.NUMBER].fill_null(False)
    rest = text.set(is_plain | ~text.str.contains("[0-9０-９]"), None)
    if rest.count():
        parts = split_numbers(rest)
        signs = [u for u in parts["unit"].drop_nulls().unique() if u in ("", "%") or is_currency(u)]
        tests[Shape.NUMBER] = tests[Shape.NUMBER].fill_null(parts["unit"].is_in(signs))
        tests[Shape.DATE] = match_dates(rest)
        tests[Shape.MEASURE] = parts["known"] | rest.str.contains("^[0-9]+:[0-5][0-9]")
    holds = [test.fill_null(False).to_numpy() for test in tests.values()]
    shapes = np.select(holds, list(tests), Shape.WORD)
    return shapes.reshape(len(rows), len(columns))


def usual_shapes(shapes: Ints) -> Ints:
    """Return each column's shape: that of most of its cells, and words if it is mixed."""
    filled = (shapes != Shape.BLANK).sum(axis=0)
    typed = [Shape.NUMBER, Shape.DATE, Shape.MEASURE]
    most = [(shapes == shape).sum(axis=0) > 0.6 * filled for shape in typed]
    return np.select([filled == 0, *most], [Shape.BLANK, *typed], Shape.WORD)
