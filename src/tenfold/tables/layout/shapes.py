"""What a few rows' cells look like, as evidence of which rows belong to the table."""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np
import polars as pl

from tenfold.runtime.arrays import Ints
from tenfold.tables.layout.grid import Record
from tenfold.tables.schema import NO_VALUE
from tenfold.tables.values.dates import look_like_dates
from tenfold.tables.values.numbers import look_like_numbers


class Shape(IntEnum):
    BLANK = 0
    WORD = 1
    NUMBER = 2
    DATE = 3


def shapes_of(rows: Sequence[Record], columns: Sequence[int]) -> Ints:
    """Return the shape of each row's cell in each of `columns`."""
    flat = [fields[i] if i < len(fields) else "" for _, fields in rows for i in columns]
    text = pl.Series(flat, dtype=pl.String).str.strip_chars()
    tests = [text.is_in(NO_VALUE), look_like_numbers(text), look_like_dates(text)]
    shapes = np.select(
        [test.to_numpy() for test in tests], [Shape.BLANK, Shape.NUMBER, Shape.DATE], Shape.WORD
    )
    return shapes.reshape(len(rows), len(columns))


def usual_shapes(shapes: Ints) -> Ints:
    """Return each column's shape: that of most of its cells, and words if it is mixed."""
    filled = (shapes != Shape.BLANK).sum(axis=0)
    most = [(shapes == shape).sum(axis=0) > 0.6 * filled for shape in (Shape.NUMBER, Shape.DATE)]
    return np.select([filled == 0, *most], [Shape.BLANK, Shape.NUMBER, Shape.DATE], Shape.WORD)
