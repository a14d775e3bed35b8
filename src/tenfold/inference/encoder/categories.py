"""Encodes the nominal columns of a table: one-hot, as codes, or by the target's mean."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tenfold.inference.encoder.layout import Layout, Output
from tenfold.inference.encoder.rows import TableRows
from tenfold.inference.form import require_positions, require_shape
from tenfold.runtime.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Categories:
    """`codes` holds each slot's one-hot column, or else its code, or -1 for a slot with none.

    `columns` are the nominal ones among the layout's categories. Ordered ones are numbers.
    """

    one_hot: bool
    columns: Ints
    codes: Ints

    def check(self) -> None:
        require_shape((None,), columns=self.columns, codes=self.codes)
        require_positions(len(self.codes) + 1, codes=self.codes + 1)

    @cached_property
    def width(self) -> int:
        return int(self.codes.max(initial=-1)) + 1 if self.one_hot else len(self.columns)

    def write(self, rows: TableRows, out: Floats) -> None:
        """Fill `out`, which holds zeros."""
        codes = self.codes[rows.slots[rows.rows]]
        if self.one_hot:
            present = codes >= 0
            out[np.nonzero(present)[0], codes[present]] = 1.0
        else:
            out[:] = np.where(codes >= 0, codes, np.nan)[:, self.columns]

    def outputs(self, layout: Layout) -> list[Output]:
        outputs = []
        for position in self.columns.tolist():
            name, levels = layout.categories[position].name, layout.categories[position].levels
            if not self.one_hot:
                outputs.append(Output(name, name, "code"))
                continue
            *known, unseen, missing = self.codes[slice(*layout.slot_starts[position:][:2])].tolist()
            labels = {unseen: "(other)"}
            for level, code in zip(levels, known, strict=True):
                labels[code] = "(other)" if code in labels else level
            outputs += [
                Output(f"{name} = {labels[k]}", name, "category") for k in sorted(labels) if k >= 0
            ]
            if missing >= 0:
                outputs.append(Output(f"{name} missing", name, "indicator"))
        return outputs


@dataclass(frozen=True, eq=False)
class TargetMeans:
    """Each of `columns` becomes its slot's row of `table`: means of the target, then a count."""

    columns: Ints
    table: Floats

    def check(self) -> None:
        require_shape((None,), columns=self.columns)
        require_shape((None, None), table=self.table)

    @property
    def width(self) -> int:
        return len(self.columns) * self.table.shape[1]

    def write(self, rows: TableRows, out: Floats) -> None:
        out[:] = self.table[rows.slots[rows.rows][:, self.columns]].reshape(out.shape)

    def outputs(self, layout: Layout) -> list[Output]:
        n_means = self.table.shape[1] - 1
        parts = [*(f"mean {k + 1}" if n_means > 1 else "mean" for k in range(n_means)), "count"]
        names = (layout.categories[position].name for position in self.columns)
        return [Output(f"{name} {part}", name, "mean") for name in names for part in parts]
