"""What every kind of column can do.

A kind is a frozen record of what training learned about a column, and a model file stores it. Its
cells pass through three forms:

cells
    As they came. See `cells.Cells`.
values
    An array: floats for amounts, codes for categories, strings for texts. See `read`.
series
    The values as a column of the typed frame, which users get from `read_table`.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple, Self

import polars as pl
from numpy.typing import ArrayLike

from tenfold.columns.cells import Cells
from tenfold.results.finding import Finding
from tenfold.results.summaries import ColumnSummary
from tenfold.runtime.arrays import Array, Bools, Floats, object_array

# value: the amount itself. rank: the position of an ordered level. flag: whether a row has a tag.
# calendar, cycle: a part of a date, as a number to cut and as a point on a circle.
# hour, dial: a time of day, in the same two ways.
Role = Literal["value", "rank", "flag", "calendar", "cycle", "hour", "dial"]


class Measure(NamedTuple):
    """A number that a model takes from a column. Its `role` says which models it suits."""

    column: "Column"
    role: Role
    part: str = ""

    @property
    def name(self) -> str:
        return f"{self.column.name} {self.part}" if self.part else self.column.name


class Reading(NamedTuple):
    """A column's values, and the rows that deserve a notice, by its code."""

    values: Array
    remarks: Mapping[str, Bools]


class NotPlainError(Exception):
    """A record's cell needs parsing, or deserves a notice."""


@dataclass(frozen=True)
class Column(ABC):
    """A column of a typed table.

    Attributes
    ----------
    missing_share
        The share of training rows without a value.
    name_shared
        Whether another column of the training file had the same name.
    table_width, target_position
        For a file without a header: its number of columns, and the target's position from 0.
    """

    name: str
    missing_share: float | None = None
    name_shared: bool = False
    table_width: int | None = None
    target_position: int | None = None

    # The kind's name for users, as in `kind={"zip": "category"}`.
    kind: ClassVar[str]
    # Whether the column places rows in time.
    is_time: ClassVar[bool] = False
    # The words for a fall and a rise of the column's `numbers`.
    directions: ClassVar[tuple[str, str]] = ("lower", "higher")

    @classmethod
    @abstractmethod
    def recognises(cls, cells: Cells) -> bool:
        """Say whether training cells are of this kind, given that no earlier kind took them."""

    @classmethod
    def learn(cls, cells: Cells) -> Self:
        """Return the column with all that it takes to read these cells, such as units or levels."""
        return cls(cells.name)

    def notices(self) -> list[Finding]:
        """Say what was guessed or merged in learning the column."""
        return []

    @abstractmethod
    def read(self, cells: Cells) -> Reading:
        """Read each cell by itself, whatever the others hold."""

    @abstractmethod
    def read_one(self, cell: object) -> float | str | None:
        """Return at once what `read` would for a record's cell, or raise `NotPlainError`."""

    def is_missing(self, value: float | str | None) -> bool:
        """Say whether one of the values stands for no value."""
        return value is None or value != value

    @abstractmethod
    def series(self, values: Array) -> pl.Series:
        """Return values as a column of the typed frame."""

    @abstractmethod
    def values(self, series: pl.Series) -> Array:
        """Undo `series`."""

    @abstractmethod
    def numbers(self, series: pl.Series) -> Floats:
        """Return one number for each cell, by which cells can be put into bins; NaN if missing."""

    def from_numbers(self, numbers: Floats) -> pl.Series:
        """Undo `numbers`, where they are more than the lengths of texts."""
        return self.series(numbers)

    @property
    def levels(self) -> tuple[str, ...]:
        """A category's levels, or the tags that get a flag."""
        return ()

    def labels(self) -> Array:
        """Return a target's classes, in the type that they came in."""
        return object_array(self.levels)

    @property
    def measures(self) -> list[Measure]:
        """The numbers that models take from the column. Saved models rely on their order."""
        return []

    def measure(self, values: Sequence[Any] | Array) -> list[ArrayLike]:
        """Return the rows' numbers for each of the `measures`."""
        return []

    def spell(self, value: Any) -> str:
        """Write a cell of the typed frame, or one of its `numbers`, in the column's own form."""
        if value is None or value != value:
            return "missing"
        return self._spell(value)

    def _spell(self, value: Any) -> str:
        return str(value).strip()

    @property
    def unit_name(self) -> str:
        """What the column's numbers count, or nothing if they were written bare."""
        return ""

    @property
    @abstractmethod
    def treatment(self) -> str:
        """How a model uses the column, in words that follow "used"."""

    @property
    def gap_treatment(self) -> str:
        """What a model does with a missing value, if that is worth saying."""
        return "gaps are flagged and get the median"

    @abstractmethod
    def summarise(
        self, series: pl.Series, quantiles: Sequence[float], stop_words: Collection[str]
    ) -> ColumnSummary | None:
        """Describe the column's cells, or return None if it has none."""

    def comparable(self, series: pl.Series) -> tuple["Column", pl.Series]:
        """Return the column and its cells in a form whose means and slopes make sense."""
        return self, series

    def check(self) -> None:
        """Refuse a record that no training could have made. A model file can hold anything."""
        return
