"""Fills in and scales the numbers of a table."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from tenfold.inference.encoder.layout import Layout, Output
from tenfold.inference.encoder.rows import TableRows
from tenfold.inference.form import Unbounded, require, require_shape
from tenfold.runtime.arrays import Bools, Floats, Ints
from tenfold.runtime.threads import row_blocks

Scale = Literal["z", "minmax", "robust", "none"]
CELLS_PER_BLOCK = 1 << 18
_CACHED_CELLS = 1 << 15
# A new value any number of times the training range away still has a finite square.
LARGEST = 1e100


@dataclass(frozen=True, eq=False)
class Numbers:
    """Maps x to (f((x - centre) / (2 unit)) - shift) * gain, with f = asinh for "robust" scaling.

    Subtracting a centre first keeps the digits of a column with a large offset, and working with
    halves keeps differences finite. A constant column has no gain, so it becomes 0. `fences`
    are the lowest and highest values that each measure may have before that.
    """

    scale: Scale
    impute: bool
    measures: Ints
    flagged: Bools
    median: Floats
    centre: Floats
    unit: Floats
    shift: Floats
    gain: Floats
    fences: Unbounded | None = None

    def check(self) -> None:
        statistics = ("measures", "flagged", "median", "centre", "unit", "shift", "gain")
        require_shape((len(self.measures),), **{name: getattr(self, name) for name in statistics})
        require(np.all(np.diff(self.measures) > 0), "the measures are out of order")
        require(np.all(self.unit > 0), "a unit is not positive")

    @cached_property
    def width(self) -> int:
        return len(self.measures) + int(self.flagged.sum())

    def write(self, rows: TableRows, out: Floats) -> None:
        """Fill `out` with the numbers and then the indicators of missing values."""
        first_flag = len(self.measures)
        for own in row_blocks(len(self.measures), 1 + _CACHED_CELLS // len(rows)):
            values = rows.measured(self.measures[own])
            missing = np.isnan(values)
            if self.fences is not None:
                values.clip(*self.fences[:, own, None], out=values)
            if self.impute:
                np.copyto(values, self.median[own, None], where=missing)
            if self.scale != "none":
                reduce_values(values, self.centre[own], self.unit[own], self.scale)
                values -= self.shift[own, None]
                values *= self.gain[own, None]
            out[:, own], flags = values.T, missing[self.flagged[own]]
            out[:, first_flag : (first_flag := first_flag + len(flags))] = flags.T

    def outputs(self, layout: Layout) -> list[Output]:
        measures = [layout.measures[position] for position in self.measures]
        flagged = [layout.measures[position] for position in self.measures[self.flagged]]
        return [Output(measure.name, measure.column.name, "number") for measure in measures] + [
            Output(f"{measure.name} missing", measure.column.name, "indicator")
            for measure in flagged
        ]


@np.errstate(over="ignore")
def reduce_values(values: Floats, centre: Floats, unit: Floats, scale: str) -> None:
    values *= 0.5
    values -= 0.5 * centre[:, None]
    values /= unit[:, None]
    np.clip(values, -LARGEST, LARGEST, out=values)
    if scale == "robust":
        np.arcsinh(values, out=values)
