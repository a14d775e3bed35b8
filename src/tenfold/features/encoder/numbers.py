"""Fills in and scales the numbers of a table."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tenfold.base.state import State
from tenfold.features.encoder.layout import Layout
from tenfold.features.encoder.outputs import Output
from tenfold.features.encoder.rows import TableRows
from tenfold.runtime.arrays import Bools, Floats, Ints
from tenfold.runtime.threads import check_cancelled, row_blocks

SCALES = ("z", "minmax", "robust", "none")
CELLS_PER_BLOCK = 1 << 18
# Values this close, relative to their size, differ only by the rounding of a few operations.
_ROUNDING = 4 * np.finfo(np.float64).eps
# A new value any number of times the training range away still has a finite square.
_LARGEST = 1e100
_STATISTICS = ("median", "centre", "unit", "shift", "gain")


@dataclass(frozen=True)
class Numbers:
    """Maps x to (f((x - centre) / (2 unit)) - shift) * gain, with f = asinh for "robust" scaling.

    Subtracting a centre first keeps the digits of a column with a large offset, and working with
    halves keeps differences finite. A constant column has no gain, so it becomes 0.
    """

    scale: str
    impute: bool
    measures: Ints
    flagged: Bools
    median: Floats
    centre: Floats
    unit: Floats
    shift: Floats
    gain: Floats

    @classmethod
    def fit(cls, rows: TableRows, scale: str, date_parts: Collection[str], *, impute: bool) -> Self:
        is_whole = rows.layout.parts == ""
        measures = np.flatnonzero(is_whole | np.isin(rows.layout.parts, list(date_parts)))
        learned = np.empty((len(_STATISTICS) + 2, len(measures)))
        for block in row_blocks(len(measures), max(1, CELLS_PER_BLOCK // len(rows))):
            check_cancelled()
            learned[:, block] = _statistics(rows.measured(measures[block]), scale, impute)
        has_gaps, varies = learned[:2] > 0
        flagged = has_gaps & is_whole[measures] & impute
        kept = is_whole[measures] | varies
        return cls(scale, impute, measures[kept], flagged[kept], *learned[2:, kept])

    @property
    def width(self) -> int:
        return len(self.measures) + int(self.flagged.sum())

    def write(self, rows: TableRows, out: Floats) -> None:
        """Fill `out` with the numbers and then the indicators of missing values."""
        values = rows.measured(self.measures)
        missing = np.isnan(values)
        if self.impute:
            np.copyto(values, self.median[:, None], where=missing)
        if self.scale != "none":
            with np.errstate(over="ignore"):
                _reduce(values, self.centre, self.unit, self.scale)
            values -= self.shift[:, None]
            values *= self.gain[:, None]
        out[:, : len(values)] = values.T
        out[:, len(values) :] = missing[self.flagged].T

    def outputs(self, layout: Layout) -> list[Output]:
        measures = [layout.measures[position] for position in self.measures]
        flagged = [layout.measures[position] for position in self.measures[self.flagged]]
        return [Output(measure.name, measure.column.name, "number") for measure in measures] + [
            Output(f"{measure.name} missing", measure.column.name, "indicator")
            for measure in flagged
        ]

    def to_state(self, layout: Layout) -> dict[str, Any]:
        measures = [layout.measures[position] for position in self.measures]
        return {
            **{name: getattr(self, name) for name in ("scale", "impute", "flagged", *_STATISTICS)},
            "columns": [measure.column.name for measure in measures],
            "parts": [measure.part for measure in measures],
        }

    @classmethod
    def from_state(cls, state: State, layout: Layout) -> Self:
        known = {(column.name, part): i for i, (column, part) in enumerate(layout.measures)}
        wanted = list(zip(state.texts("columns"), state.texts("parts"), strict=True))
        state.require(set(wanted) <= set(known), "a number comes from no column")
        shape = (len(wanted),)
        statistics = {name: state.floats(name, shape) for name in _STATISTICS}
        state.require(np.all(statistics["unit"] > 0), "a unit is not positive")
        return cls(
            state.choice("scale", SCALES),
            state.flag("impute"),
            np.array([known[key] for key in wanted], dtype=np.int64),
            state.flags("flagged", shape),
            **statistics,
        )


def _reduce(values: Floats, centre: Floats, unit: Floats, scale: str) -> None:
    values *= 0.5
    values -= 0.5 * centre[:, None]
    values /= unit[:, None]
    np.clip(values, -_LARGEST, _LARGEST, out=values)
    if scale == "robust":
        np.arcsinh(values, out=values)


def _statistics(values: Floats, scale: str, impute: bool) -> list[Any]:
    """Return whether each row of `values` has gaps and varies, then its `_STATISTICS`."""
    values.sort(axis=1)
    missing = np.isnan(values)
    count = values.shape[1] - np.count_nonzero(missing, axis=1)
    ranks = np.multiply.outer(np.maximum(count - 1, 0), [0.0, 0.1, 0.5, 0.9, 1.0])
    each = np.arange(len(values))[:, None]
    below, above = values[each, ranks.astype(int)], values[each, np.ceil(ranks).astype(int)]
    halves = np.where(count[:, None] > 0, below / 4 + above / 4, 0.0)
    low, first_decile, middle, last_decile, high = halves.T
    varies = high - low > _ROUNDING * np.maximum(high, -low)
    has_gaps, median = count < values.shape[1], 2 * middle
    centre = 2 * low if scale == "minmax" else median
    unit = np.where(varies, high - low, 1.0)
    if scale in ("none", "minmax"):
        return [has_gaps, varies, median, centre, unit, np.zeros_like(unit), varies]

    # A gap now holds the centre, so it adds nothing to any sum.
    np.copyto(values, median[:, None], where=missing)
    count = np.maximum(count, values.shape[1] if impute else 1)
    if scale == "robust":
        # asinh is nearly straight across the middle 80% of values, and a logarithm far outside.
        # Where those are all equal, the mean distance from them takes the place of their range.
        bulk = last_decile - first_decile
        distance = (np.abs(values / 2 - middle[:, None]) / count[:, None]).sum(axis=1)
        unit = np.where(varies, np.where(bulk > _ROUNDING * np.abs(middle), bulk, distance), 1.0)
    with np.errstate(over="ignore"):
        _reduce(values, centre, unit, scale)
    # The median lies within one deviation of the mean, so this difference cannot cancel.
    shift = values.sum(axis=1) / count
    variance = np.einsum("ij,ij->i", values, values) / count - shift**2
    gain = varies / np.sqrt(np.where(varies, variance, 1.0))
    return [has_gaps, varies, median, centre, unit, shift, gain]
