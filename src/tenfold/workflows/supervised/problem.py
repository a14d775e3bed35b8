"""Labelled rows, and the question that the training rows pose."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from tenfold.features.encoder import TableEncoder
from tenfold.runtime.arrays import Array, Ints, PreparedRows
from tenfold.tables.schema import Column
from tenfold.tables.table import Table
from tenfold.workflows.supervised.copies import renumber
from tenfold.workflows.supervised.objective import Objective
from tenfold.workflows.supervised.splitting import Fold, thin_rows


def target_values(target: pl.Series) -> Array:
    """Return numbers, or positions among the labels."""
    if target.dtype == pl.Enum:
        return target.to_physical().to_numpy().astype(np.int64)
    return target.to_numpy(writable=True)


def column_kinds(columns: Sequence[Column]) -> dict[str, Any]:
    """Return the keywords that tell an encoder what each column holds."""
    return {
        "kinds": {column.name: column.kind for column in columns},
        "ordered": [column.name for column in columns if column.ordered],
    }


@dataclass(frozen=True)
class Rows:
    """Rows with one number in `units` are a group or a set of copies; in `copies`, the latter."""

    table: Table
    y: Array
    units: Ints
    copies: Ints

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Array) -> Self:
        return type(self)(
            self.table.take(rows), self.y[rows], renumber(self.units[rows]), self.copies[rows]
        )


@dataclass(frozen=True)
class Problem:
    rows: Rows
    columns: tuple[Column, ...]
    objective: Objective
    folds: list[Fold]
    seed: int

    @cached_property
    def prepared(self) -> PreparedRows:
        """The rows parsed and tokenised once, for every family and fold."""
        return self.prepare(self.rows)

    def prepare(self, rows: Rows) -> PreparedRows:
        frame = pl.DataFrame([rows.table.frame[column.name] for column in self.columns])
        return TableEncoder(**column_kinds(self.columns)).prepare_rows(frame)

    def thinned(self, rows: Ints, limit: int | None) -> Ints:
        return thin_rows(rows, limit, self.rows.y if self.objective.n_classes else None, self.seed)

    @cached_property
    def validated(self) -> Ints:
        """The rows that get an out-of-fold prediction, fold after fold."""
        return np.concatenate([valid for _, valid in self.folds])

    @cached_property
    def fold_of_validated(self) -> Ints:
        return np.repeat(np.arange(len(self.folds)), [len(valid) for _, valid in self.folds])
