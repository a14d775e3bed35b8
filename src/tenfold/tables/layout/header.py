"""Weigh whether a row names the columns below it or is one more row of data."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tenfold.tables.layout.grid import Record
from tenfold.tables.layout.shapes import Shape, shapes_of, usual_shapes

SHAPE_ROWS = 80
# The columns at each side of a wide table are evidence enough.
_SIDE_COLUMNS = 60
_SENTENCE_WORDS = 5


class Votes(NamedTuple):
    """How many columns take a row for their name, and how many for one of their values."""

    name: int
    value: int


class FirstRows:
    """The first rows of a table, from which any one can be judged against those below it."""

    def __init__(self, rows: Sequence[Record], width: int) -> None:
        self.rows = rows
        self.columns = [i for i in range(width) if min(i, width - 1 - i) < _SIDE_COLUMNS]
        self.shapes = shapes_of(rows[:SHAPE_ROWS], self.columns)
        # Two or three rows of names and units may come before the data.
        self.usual = usual_shapes(self.shapes[max(1, len(self.shapes) // 3) :])

    def cell(self, row: int, column: int) -> str:
        fields = self.rows[row].fields
        return fields[column].strip() if column < len(fields) else ""

    def by_shape(self, row: int) -> Votes:
        """Poll the columns of numbers and dates, whose names are seldom numbers or dates."""
        if row >= len(self.shapes):
            return Votes(0, 0)
        typed = (self.usual >= Shape.NUMBER) & (self.shapes[row] != Shape.BLANK)
        alike = typed & (self.shapes[row] == self.usual)
        names, values = int((typed & ~alike).sum()), int(alike.sum())
        numeric = [self.columns[i] for i in np.flatnonzero(alike & (self.usual == Shape.NUMBER))]
        if numeric and self._are_numbered_names(row, numeric):
            return Votes(names + len(numeric), values - len(numeric))
        # Pandas names columns 0, 1 and so on. When they are few, only other columns can tell.
        counts_up = [self.cell(row, column) for column in numeric] == [*map(str, range(values))]
        if counts_up and 1 < values < len(self.columns):
            return Votes(names + (not self.cell(row, 0)), 0)
        return Votes(names, values)

    def words_among_values(self, row: int) -> set[str]:
        """Return the words that a row has in the columns of numbers and dates."""
        stray = (self.usual >= Shape.NUMBER) & (self.shapes[row] == Shape.WORD)
        return {self.cell(row, self.columns[i]) for i in np.flatnonzero(stray)}

    def by_content(self, row: int) -> Votes:
        """Poll the columns of words: a name does not recur, and is not a sentence among others."""
        names = values = 0
        others = [
            i for i, other in enumerate(self.rows) if i > row and other[1] != self.rows[row][1]
        ]
        for column, usual in zip(self.columns, self.usual, strict=True):
            cell = self.cell(row, column).casefold()
            if usual != Shape.WORD or not cell:
                continue
            below = Counter(filter(None, (self.cell(i, column).casefold() for i in others)))
            if cell in below:
                values += 1
            elif 4 * len(below) <= below.total():
                names += 1
            elif lengths := [len(text.split()) for text in below]:
                words, prose = len(cell.split()), float(np.median(lengths)) >= _SENTENCE_WORDS
                values += prose and words >= _SENTENCE_WORDS and not cell.endswith("?")
                names += prose and words == 1 and sorted(lengths)[len(lengths) // 20] >= 3
        return Votes(names, values)

    def _are_numbered_names(self, row: int, columns: list[int]) -> bool:
        """Recognise years, or a series such as 0, 1, 2, above values that are nothing like them."""
        cells = [self.cell(row, column) for column in columns]
        below = [
            [self.cell(i, column) for column in columns]
            for i in range(row + 1, min(row + 20, len(self.rows)))
        ]
        if not below or len(set(cells)) < len(cells) or not _all_match(r"\d{1,9}(\.\d+)?", cells):
            return False
        steps = np.diff([float(cell) for cell in cells])
        whole_below = _all_match(r"\d*", [cell for cells in below for cell in cells])
        if _all_match(r"(1[89]|20)\d\d", cells) and ((steps > 0).all() or (steps < 0).all()):
            if len(cells) == 1:
                return not any(re.fullmatch(r"\d{4}", other) for (other,) in below)
            years_below = sum(_all_match(r"(1[89]|20)\d\d", other) for other in below)
            return 2 * years_below < len(below) and np.abs(steps).max() <= 25
        if len(cells) < (5 if whole_below else 3) or not (steps[0] > 0 and _is_series(cells)):
            return False
        return not _is_series(below[0])


def _all_match(pattern: str, cells: Sequence[str]) -> bool:
    return all(re.fullmatch(pattern, cell) for cell in cells)


def _is_series(cells: Sequence[str]) -> bool:
    if not _all_match(r"\d{1,9}(\.\d+)?", cells):
        return False
    steps = np.diff([float(cell) for cell in cells])
    return bool(np.allclose(steps, steps[0]))
