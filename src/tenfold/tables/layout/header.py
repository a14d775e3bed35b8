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
# So many words are prose. A name is one word above texts of which 19 in 20 have three or more.
_SENTENCE_WORDS = 5
_PHRASE_WORDS = 3
# In a column whose values each come this often, a cell that never recurs is its name.
_REPEATS = 4
# Numbers in a first row are compared with so many rows below it.
_ROWS_BELOW = 19
_YEAR = r"(1[89]|20)\d\d"
# Years that name columns are at most a generation apart.
_LONGEST_STEP = 25
# So many evenly spaced numbers are no accident. Small whole numbers line up by chance more often.
_SERIES_ABOVE_FRACTIONS = 3
_SERIES_ABOVE_WHOLE = 5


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
        names = int((typed & ~alike).sum())
        values = int(alike.sum())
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
            i
            for i, other in enumerate(self.rows)
            if i > row and other.fields != self.rows[row].fields
        ]
        for column, usual in zip(self.columns, self.usual, strict=True):
            cell = self.cell(row, column).casefold()
            if usual != Shape.WORD or not cell:
                continue
            below = Counter(filter(None, (self.cell(i, column).casefold() for i in others)))
            if cell in below:
                values += 1
            elif _REPEATS * len(below) <= below.total():
                names += 1
            elif lengths := [len(text.split()) for text in below]:
                words = len(cell.split())
                prose = float(np.median(lengths)) >= _SENTENCE_WORDS
                values += prose and words >= _SENTENCE_WORDS and not cell.endswith("?")
                names += (
                    prose and words == 1 and sorted(lengths)[len(lengths) // 20] >= _PHRASE_WORDS
                )
        return Votes(names, values)

    def _are_numbered_names(self, row: int, columns: list[int]) -> bool:
        """Recognise years, or a series such as 0, 1, 2, above values that are nothing like them."""
        cells = [self.cell(row, column) for column in columns]
        below = [
            [self.cell(i, column) for column in columns]
            for i in range(row + 1, min(row + 1 + _ROWS_BELOW, len(self.rows)))
        ]
        if not below or len(set(cells)) < len(cells) or not _all_match(r"\d{1,9}(\.\d+)?", cells):
            return False
        steps = np.diff([float(cell) for cell in cells])
        if _all_match(_YEAR, cells) and ((steps > 0).all() or (steps < 0).all()):
            return _are_years_above(cells, below)
        are_whole = all(_all_match(r"\d*", other) for other in below)
        fewest = _SERIES_ABOVE_WHOLE if are_whole else _SERIES_ABOVE_FRACTIONS
        return (
            len(cells) >= fewest and steps[0] > 0 and _is_series(cells) and not _is_series(below[0])
        )


def _are_years_above(years: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    if len(years) == 1:
        return not any(re.fullmatch(r"\d{4}", other) for (other,) in below)
    n_rows_of_years = sum(_all_match(_YEAR, other) for other in below)
    steps = np.abs(np.diff([int(year) for year in years]))
    return 2 * n_rows_of_years < len(below) and steps.max() <= _LONGEST_STEP


def _all_match(pattern: str, cells: Sequence[str]) -> bool:
    return all(re.fullmatch(pattern, cell) for cell in cells)


def _is_series(cells: Sequence[str]) -> bool:
    if not _all_match(r"\d{1,9}(\.\d+)?", cells):
        return False
    steps = np.diff([float(cell) for cell in cells])
    return bool(np.allclose(steps, steps[0]))
