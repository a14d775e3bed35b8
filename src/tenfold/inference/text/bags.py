"""Counts of terms in rows, and the weighted matrices that follow from them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from tenfold.runtime.arrays import Array, Floats, Ints, Matrix, readonly
from tenfold.runtime.jit import kernel

NORMS = (None, "l1", "l2")


@dataclass(frozen=True)
class Weighting:
    """How counts become weights: presence or 1 + log(count), times `idf`, then a norm per row."""

    binary: bool = False
    sublinear: bool = False
    idf: Floats | None = None
    norm: str | None = None


@dataclass(frozen=True, eq=False)
class Bags:
    """Some `rows` of a table of counts in CSR layout, whose columns are the sorted `terms`."""

    terms: Array
    starts: Ints
    columns: Ints
    counts: Ints
    rows: Ints

    @classmethod
    def of(cls, terms: Array, counts: Matrix) -> Self:
        return cls(terms, counts.indptr, counts.indices, counts.data, np.arange(counts.shape[0]))

    def select(self, rows: Ints) -> Self:
        return replace(self, rows=rows)

    @cached_property
    def _table(self) -> tuple[Ints, Ints, Ints, Ints]:
        return (
            readonly(self.rows, np.int64),
            readonly(self.starts, np.int64),
            readonly(self.columns, np.int32),
            readonly(self.counts, np.int32),
        )

    @cached_property
    def frequencies(self) -> tuple[Ints, Ints]:
        """For each term, the number of rows that hold it and its total count."""
        in_rows, in_total = np.zeros((2, len(self.terms)), np.int64)
        _tally(*self._table, in_rows, in_total)
        return in_rows, in_total

    def matrix(self, places: Ints, width: int, weighting: Weighting) -> Matrix:
        """Return CSR rows with term j in column `places[j]`, or left out where that is -1."""
        most = int((self.starts[self.rows + 1] - self.starts[self.rows]).sum())
        starts = np.zeros(len(self.rows) + 1, np.int64)
        columns, values = np.empty(most, np.int32), np.empty(most)
        idf = readonly(np.ones(width) if weighting.idf is None else weighting.idf)
        if idf.shape != (width,):
            raise ValueError(f"There are {idf.size} idf weights for {width} terms.")
        rule = weighting.binary, weighting.sublinear, NORMS.index(weighting.norm)
        size = _weigh(*self._table, readonly(places, np.int32), idf, *rule, starts, columns, values)
        # SciPy widens every index to match the row starts.
        narrow = starts.astype(np.int32) if size < 2**31 else starts
        shape = len(self.rows), width
        return sparse.csr_array((values[:size], columns[:size], narrow), shape=shape)


@kernel(allocates=False)
def _tally(
    rows: Ints, starts: Ints, columns: Ints, counts: Ints, in_rows: Ints, in_total: Ints
) -> None:
    for row in rows:
        for at in range(starts[row], starts[row + 1]):
            in_rows[columns[at]] += 1
            in_total[columns[at]] += counts[at]


@kernel(allocates=False)
def _weigh(
    rows: Ints,
    starts: Ints,
    columns: Ints,
    counts: Ints,
    places: Ints,
    idf: Floats,
    binary: bool,
    sublinear: bool,
    power: int,
    new_starts: Ints,
    new_columns: Ints,
    values: Floats,
) -> int:
    size = 0
    for position, row in enumerate(rows):
        first, total = size, 0.0
        for at in range(starts[row], starts[row + 1]):
            place = places[columns[at]]
            if place >= 0:
                value = 1.0 if binary else np.float64(counts[at])
                if sublinear and value > 1.0:
                    value = 1.0 + np.log(value)
                value *= idf[place]
                total += value * value if power == 2 else abs(value)
                new_columns[size], values[size] = place, value
                size += 1
        if power and total > 0.0:
            factor = 1.0 / (np.sqrt(total) if power == 2 else total)
            for at in range(first, size):
                values[at] *= factor
        new_starts[position + 1] = size
    return size
