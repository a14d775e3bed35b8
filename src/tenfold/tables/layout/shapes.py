"""What a few rows' cells look like, as evidence of which rows belong to the table."""

import re
from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from tenfold.columns.cells import NO_VALUE
from tenfold.columns.date import match_date
from tenfold.columns.number import written_numbers
from tenfold.columns.shapes import shapes_of as digit_shapes
from tenfold.columns.units import is_currency
from tenfold.runtime.arrays import Ints
from tenfold.tables.layout.grid import Record

_BLANK = frozenset(NO_VALUE)
# A column has the shape of this share of its cells, which leaves room for a header and strays.
_MOST = 0.6


class Shape(IntEnum):
    BLANK = 0
    WORD = 1
    NUMBER = 2
    DATE = 3
    MEASURE = 4  # A number with a unit, a time or a duration.


def shapes_of(rows: Sequence[Record], columns: Sequence[int]) -> Ints:
    """Return the shape of each row's cell in each of `columns`."""
    flat = [fields[i] if i < len(fields) else "" for _, fields in rows for i in columns]
    texts = [text.strip() for text in flat]
    shapes = np.where([text in _BLANK for text in texts], Shape.BLANK, Shape.WORD)
    with_digits = digit_shapes(texts)
    for alike in with_digits:
        if re.match("9+:99", alike.text):
            shapes[alike.positions] = Shape.MEASURE
        elif match_date(alike.text):
            shapes[alike.positions] = Shape.DATE
    for numbers in written_numbers(with_digits):
        unit = numbers.affixes.unit
        if unit in ("", "%") or is_currency(unit):
            shapes[numbers.shape.positions] = Shape.NUMBER
        elif numbers.affixes.known:
            shapes[numbers.shape.positions] = Shape.MEASURE
    return shapes.reshape(len(rows), len(columns))


def usual_shapes(shapes: Ints) -> Ints:
    """Return each column's shape: that of most of its cells, and words if it is mixed."""
    filled = (shapes != Shape.BLANK).sum(axis=0)
    typed = [Shape.NUMBER, Shape.DATE, Shape.MEASURE]
    most = [(shapes == shape).sum(axis=0) > _MOST * filled for shape in typed]
    return np.select([filled == 0, *most], [Shape.BLANK, *typed], Shape.WORD)
