"""A table turned into arrays once, for every family and fold to select rows from."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import polars as pl

from tenfold.columns.kind import Column
from tenfold.inference.encoder.layout import Layout
from tenfold.runtime.arrays import Array, Bools, Floats, Ints, PreparedRows


@dataclass(frozen=True, eq=False)
class TableRows(PreparedRows):
    """The selected `rows` of a table, whose other fields describe all of its rows.

    `given_names` are the column names as the user spelled them, if there were any. Rows with
    one number in `units` belong together, and those with one in `people` count once as holders of a
    word. `corpora` keeps the text once it is tokenised or embedded.
    """

    layout: Layout
    given_names: Array | None
    frame: pl.DataFrame
    numbers: Floats
    slots: Ints
    rows: Ints
    units: Ints | None = None
    people: Ints | None = None
    corpora: dict[tuple[str, ...], Any] = field(default_factory=dict)

    @classmethod
    def of(cls, frame: pl.DataFrame, layout: Layout, given_names: Array | None = None) -> Self:
        def values_of(column: Column) -> Array:
            return column.values(frame.get_column(column.name))

        numbers = layout.numbers(values_of, frame.height)
        slots = layout.slots(values_of, frame.height)
        return cls(layout, given_names, frame, numbers, slots, np.arange(frame.height))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: Any) -> Self:
        return replace(self, rows=self.rows[rows])

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.layout.columns)

    def is_unseen(self, name: str) -> Bools:
        """Mark the selected rows that have no known level of a category."""
        position, unseen = self.layout.unseen_slot(name)
        return self.slots[self.rows, position] >= unseen

    def with_unseen(self, name: str) -> Self:
        """Return the rows as if each had a level of a category that was never seen."""
        position, unseen = self.layout.unseen_slot(name)
        slots = self.slots.copy()
        slots[:, position] = unseen
        return replace(self, slots=slots)

    def measured(self, measures: Ints) -> Floats:
        """Copy these rising measures of the selected rows, shape (n_measures, n_rows)."""
        values = np.empty((len(measures), len(self)))
        if len(measures) and measures[-1] - measures[0] == len(measures) - 1:
            run = self.numbers[measures[0] : measures[-1] + 1]
            return run.take(self.rows, axis=1, out=values, mode="clip")
        for position, measure in enumerate(measures.tolist()):
            self.numbers[measure].take(self.rows, out=values[position], mode="clip")
        return values
