"""Encodes the nominal columns of a table, one-hot or as codes."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy import sparse

from tenfold.base.state import State
from tenfold.features.encoder.layout import Layout
from tenfold.features.encoder.outputs import Output
from tenfold.features.encoder.rows import TableRows
from tenfold.runtime.arrays import Floats, Ints, Matrix

MOST_CODES = 255


def marked(places: Ints, width: int) -> Matrix:
    """Return CSR rows with a 1 in each of their `places` that is not negative."""
    present = places >= 0
    starts = np.concatenate([[0], np.cumsum(np.count_nonzero(present, axis=1))])
    starts = starts.astype(np.int32 if places.size < 2**31 else np.int64)
    return sparse.csr_array((np.ones(starts[-1]), places[present], starts), (len(places), width))


@dataclass(frozen=True)
class Categories:
    """`codes` holds each slot's code within its column, or -1 for a slot with none.

    The levels seen in training take codes in order, merged rare levels share the next, and under
    one-hot encoding missing values take the last. Ordered columns are numbers and have no codes.
    """

    layout: Layout
    one_hot: bool
    codes: Ints

    @classmethod
    def fit(cls, rows: TableRows, most: int, fewest_rows: int, *, one_hot: bool) -> Self:
        layout = rows.layout
        counts = np.bincount(rows.slots[rows.rows].ravel(), minlength=layout.slot_starts[-1])
        codes = np.full(len(counts), -1, np.int32)
        most = most if one_hot else min(most, MOST_CODES)
        for column, start in zip(layout.categories, layout.slot_starts.tolist(), strict=False):
            if column.ordered:
                continue
            unseen = start + len(column.levels)
            seen = common = start + np.flatnonzero(counts[start:unseen])
            if fewest_rows > 1 or len(seen) > most:
                common = seen[counts[seen] >= fewest_rows]
                if len(common) + (len(common) < len(seen)) > most:
                    ranked = np.argsort(-counts[common], kind="stable")
                    common = np.sort(common[ranked[: most - 1]])
                codes[seen] = len(common)
            codes[common] = np.arange(len(common))
            if one_hot and counts[unseen + 1]:
                codes[unseen + 1] = len(common) + (len(common) < len(seen))
        return cls(layout, one_hot, codes)

    @cached_property
    def _nominal(self) -> Ints:
        return np.flatnonzero([not column.ordered for column in self.layout.categories])

    @cached_property
    def _places(self) -> Ints:
        """Each slot's column in the one-hot matrix, or -1."""
        starts = self.layout.slot_starts
        widths = np.maximum.reduceat(self.codes, starts[:-1]) + 1
        offsets = np.repeat(np.cumsum(widths) - widths, np.diff(starts))
        return np.where(self.codes >= 0, self.codes + offsets, -1).astype(np.int32)

    @cached_property
    def width(self) -> int:
        return int(self._places.max(initial=-1)) + 1 if self.one_hot else len(self._nominal)

    def write(self, rows: TableRows, out: Floats) -> None:
        """Fill `out`, which holds zeros."""
        slots = rows.slots[rows.rows]
        if self.one_hot:
            places = self._places[slots]
            present = places >= 0
            out[np.nonzero(present)[0], places[present]] = 1.0
        else:
            out[:] = np.where(self.codes >= 0, self.codes, np.nan)[slots[:, self._nominal]]

    def sparse_rows(self, rows: TableRows) -> Matrix:
        if self.one_hot:
            return marked(self._places[rows.slots[rows.rows]], self.width)
        codes = np.empty((len(rows), self.width))
        self.write(rows, codes)
        return sparse.csr_array(codes)

    def outputs(self) -> list[Output]:
        outputs = []
        bounds = pairwise(self.layout.slot_starts)
        for column, (start, stop) in zip(self.layout.categories, bounds, strict=True):
            name, codes = column.name, self.codes[start:stop].tolist()
            if not self.one_hot:
                outputs += [] if column.ordered else [Output(name, name, "code")]
                continue
            labels: dict[int, str] = {}
            for level, code in zip(column.levels, codes, strict=False):
                labels[code] = f"{name} = (other)" if code in labels else f"{name} = {level}"
            outputs += [Output(labels[k], name, "category") for k in sorted(labels) if k >= 0]
            if codes[-1] >= 0:
                outputs.append(Output(f"{name} missing", name, "indicator"))
        return outputs

    def to_state(self) -> dict[str, Any]:
        return {"one_hot": self.one_hot, "codes": self.codes}

    @classmethod
    def from_state(cls, state: State, layout: Layout) -> Self:
        one_hot, n_slots = state.flag("one_hot"), int(layout.slot_starts[-1])
        codes = state.integers("codes", (n_slots,), -1, n_slots if one_hot else MOST_CODES - 1)
        categories = cls(layout, one_hot, codes.astype(np.int32))
        state.require(len(categories.outputs()) == categories.width, "the codes have gaps")
        return categories
