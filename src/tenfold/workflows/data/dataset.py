"""Rows with their target, weights, units and time."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from tenfold.columns.kind import Column
from tenfold.inference.encoder.layout import Layout
from tenfold.inference.encoder.rows import TableRows
from tenfold.inference.people import with_shared_levels
from tenfold.results.columns import ColumnUse
from tenfold.runtime.arrays import Array, Floats, Ints
from tenfold.runtime.streams import stream
from tenfold.tables.table import Table, as_numbers
from tenfold.workflows.data.roles import Roles

# A sample keeps a handful of each class, or with very many classes the fewest that can be split.
_HANDFUL = 20
_FEWEST_OF_A_CLASS = 3


@dataclass(frozen=True, eq=False)
class Dataset:
    """Labelled rows, with all that splitting and learning need to know about them.

    Attributes
    ----------
    columns, y
        The inputs; and the target's numbers, or positions among its labels.
    copies
        Rows with one number here are copies of each other.
    units
        Rows with one number here stay on one side of every split. They are copies, or agree in the
        columns of `group`.
    group, time
        As the user named them, or as they were noticed. With a `time`, the rows are in its order.
    entity, persons
        An input whose values name entities, which a model learns one by one unless they are the
        `group`; and each row's entity, for counting how many people hold a word or a level.
    roles, uses
        What the user said of the table's columns, and what became of each.
    """

    table: Table
    columns: tuple[Column, ...]
    target: Column
    y: Array
    units: Ints
    copies: Ints
    roles: Roles
    seed: int
    group: tuple[str, ...]
    time: str | None = None
    weights: Floats | None = None
    uses: tuple[ColumnUse, ...] = ()
    entity: str | None = None
    persons: Ints | None = None

    @classmethod
    def of(
        cls,
        table: Table,
        columns: Iterable[Column],
        target: Column,
        roles: Roles | None = None,
        seed: int = 0,
    ) -> "Dataset":
        """Return the table's rows, each a unit of its own."""
        roles = roles or Roles()
        cells = table.frame[target.name].to_physical()
        y = cells.cast(pl.Int64 if target.levels else pl.Float64).to_numpy(writable=True)
        alone = np.arange(len(y))
        return cls(table, tuple(columns), target, y, alone, alone, roles, seed, roles.group)

    def __len__(self) -> int:
        return len(self.y)

    @property
    def n_classes(self) -> int:
        return len(self.target.levels)

    @property
    def n_units(self) -> int:
        return int(self.units.max(initial=-1)) + 1

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def times(self) -> Floats:
        """A row without a time counts as the earliest."""
        assert self.time is not None
        cells = self.table.frame[self.time].to_physical().cast(pl.Float64)
        return cells.fill_null(strategy="min").to_numpy()

    @cached_property
    def features(self) -> TableRows:
        """The inputs, converted and tokenised once for every candidate and fold."""
        layout = Layout(tuple(map(self._with_shared_levels, self.columns)))
        rows = TableRows.of(self.table.frame, layout)
        if self.entity in self.group and self.entity in self.names:
            rows = rows.with_unseen(self.entity)
        return replace(rows, units=self.units, people=self.people(None))

    def people(self, name: str | None) -> Ints:
        """Number the rows that count once as holders of a column's values.

        Each value of the group's own column has one group, so only copies count once there.
        """
        if name is not None and name in (*self.group, self.entity):
            return self.copies
        return self.units if self.persons is None else self.persons

    def of_new_entities(self) -> "Dataset":
        """Return the rows for a model that must answer for entities which it does not know."""
        assert self.entity is not None
        assert self.persons is not None
        return replace(self, group=(self.entity,), units=self.persons)

    def of_known_entities(self) -> "Dataset":
        return replace(self, group=(), units=renumber(self.copies))

    def _with_shared_levels(self, column: Column) -> Column:
        if column.name in self.roles.ordered:
            return column
        return with_shared_levels(column, self.table.frame[column.name], self.people(column.name))

    def weights_of(self, rows: Ints | slice) -> Floats | None:
        return None if self.weights is None else self.weights[rows]

    def without(self, names: Collection[str]) -> "Dataset":
        return replace(self, columns=tuple(c for c in self.columns if c.name not in names))

    def take(self, rows: Array) -> "Dataset":
        return replace(
            self,
            table=self.table.take(rows),
            y=self.y[rows],
            units=renumber(self.units[rows]),
            copies=self.copies[rows],
            persons=None if self.persons is None else renumber(self.persons[rows]),
            weights=self.weights_of(rows),
        )

    def without_copies(self) -> "Dataset":
        originals = np.sort(np.unique(self.copies, return_index=True)[1])
        return self if len(originals) == len(self) else self.take(originals)

    def in_time_order(self, name: str) -> "Dataset":
        timed = replace(self, time=name)
        return timed.take(np.argsort(timed.times, kind="stable"))

    def sample(self, limit: int | None, rows: Ints | None = None) -> Ints:
        """Return about `limit` of the rows, in order. A larger sample holds every smaller one."""
        rows = np.arange(len(self)) if rows is None else rows
        if limit is None or len(rows) <= limit:
            return rows
        share: Array | float = limit / len(rows)
        if self.n_classes:
            handful = np.clip(limit // self.n_classes, _FEWEST_OF_A_CLASS, _HANDFUL)
            share = np.maximum(share, handful / np.bincount(self.y[rows])[self.y[rows]])
        return rows[self._lots[rows] < share]

    @cached_property
    def _lots(self) -> Floats:
        return stream("sample", self.seed).random(len(self))


def sort_keys(cells: pl.Series) -> Floats:
    """Return numbers that order any kind of cells and are equal where they are; NaN for a gap."""
    return as_numbers(cells.rank("dense") if cells.dtype == pl.String else cells)


def means_by(codes: Ints, values: Floats) -> Floats:
    """Return a row for each code, with the mean of each column over the rows that have it."""
    return sums_by(codes, values) / np.bincount(codes)[:, None]


def sums_by(codes: Ints, values: Floats) -> Floats:
    return np.column_stack([np.bincount(codes, column) for column in values.T])


def renumber(keys: Array) -> Ints:
    """Number the distinct keys from 0 in order of first appearance."""
    _, first, positions = np.unique(keys, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[positions]
