"""Which arrays a table's columns turn into, whatever its rows hold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from tenfold.columns.category import Category
from tenfold.columns.kind import Column, Measure
from tenfold.columns.text import EncoderName, Text, Words
from tenfold.runtime.arrays import Array, Floats, Ints

Columns = tuple[Column, ...]
# Gives a column's values for some rows.
ValuesOf = Callable[[Column], Sequence[Any] | Array]


class Output(NamedTuple):
    """What one column of an encoded matrix stands for."""

    name: str
    source: str
    role: Literal["number", "indicator", "category", "code", "mean", "word", "embedding"]


@dataclass(frozen=True)
class Layout:
    """Columns give their `measures`, and categories slots in one range that they all share.

    A category has a slot for each level, then one for unseen and one for missing values.
    Saved models refer to measures and slots by position, so their order must never change.
    """

    columns: Columns

    @cached_property
    def measured(self) -> list[Column]:
        """The columns that give measures. Those of words come last."""
        columns = [column for column in self.columns if column.measures]
        return sorted(columns, key=lambda column: isinstance(column, Words))

    @cached_property
    def measures(self) -> list[Measure]:
        return [measure for column in self.measured for measure in column.measures]

    @cached_property
    def categories(self) -> list[Category]:
        return [column for column in self.columns if isinstance(column, Category)]

    @cached_property
    def nominal(self) -> Ints:
        """The positions of the categories that have no order."""
        return np.flatnonzero([not column.is_ordered for column in self.categories])

    @cached_property
    def texts(self) -> list[str]:
        return [column.name for column in self.columns if isinstance(column, Text)]

    @cached_property
    def encoders(self) -> dict[str, EncoderName]:
        """The encoder of each text column that has one."""
        texts = [column for column in self.columns if isinstance(column, Text)]
        return {column.name: column.encoder for column in texts if column.encoder}

    @cached_property
    def names(self) -> np.typing.NDArray[np.object_]:
        return np.array([column.name for column in self.columns], dtype=object)

    @cached_property
    def slot_starts(self) -> Ints:
        """The first slot of each category, and then the number of slots."""
        return np.cumsum([0, *(column.missing_code + 1 for column in self.categories)])

    def unseen_slot(self, name: str) -> tuple[int, int]:
        """Return a category's position, and its slot for unseen values."""
        position = [column.name for column in self.categories].index(name)
        return position, int(self.slot_starts[position + 1]) - 2

    def extended(self, other: "Layout") -> "Layout":
        """Return this layout with any further levels of `other` after its own."""
        more = {column.name: column.levels for column in other.categories}

        def extend(column: Column) -> Column:
            if not isinstance(column, Category):
                return column
            levels = column.levels + more.get(column.name, ())
            return replace(column, levels=tuple(dict.fromkeys(levels)))

        return Layout(tuple(map(extend, self.columns)))

    def slots(self, values_of: ValuesOf, n_rows: int) -> Ints:
        """Return each cell's slot, shape (n_rows, n_categories)."""
        slots = np.empty((n_rows, len(self.categories)), np.int32)
        for position, column in enumerate(self.categories):
            slots[:, position] = values_of(column)
        slots += self.slot_starts[:-1]
        return slots

    def numbers(self, values_of: ValuesOf, n_rows: int) -> Floats:
        """Return the measures, shape (n_measures, n_rows), with NaN for what is missing."""
        numbers = np.empty((len(self.measures), n_rows))
        measures = (own for column in self.measured for own in column.measure(values_of(column)))
        for position, measure in enumerate(measures):
            numbers[position] = measure
        return numbers
