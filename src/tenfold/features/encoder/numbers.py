"""Learns how to fill in and scale the numbers of a table."""

from collections.abc import Collection
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from tenfold.columns.kind import Role
from tenfold.inference.encoder.numbers import CELLS_PER_BLOCK, Numbers, Scale, reduce_values
from tenfold.inference.encoder.rows import TableRows
from tenfold.runtime.arrays import Floats
from tenfold.runtime.threads import check_cancelled, row_blocks

# Values this close, relative to their size, differ only by the rounding of a few operations.
_ROUNDING = 4 * np.finfo(np.float64).eps
# The measures for models that cut a number anywhere, and for those that measure distances. Beside
# its dial, the hour itself would put 23:59 far from 00:00 again.
FOR_CUTS: tuple[Role, ...] = ("value", "rank", "flag", "calendar", "hour")
FOR_DISTANCES: tuple[Role, ...] = ("value", "rank", "flag", "cycle", "dial")


def fit_numbers(
    rows: TableRows, scale: Scale, roles: Collection[Role], impute: bool, clip: float | None
) -> Numbers:
    layout = rows.layout
    measures = np.flatnonzero([measure.role in roles for measure in layout.measures])
    # A column's first measure stands for it: it is always kept, and it flags the gaps.
    names = [layout.measures[position].column.name for position in measures]
    is_first = np.array([a != b for a, b in pairwise([None, *names])], bool)
    learned = np.empty((9, len(measures)))
    for block in row_blocks(len(measures), max(1, CELLS_PER_BLOCK // len(rows))):
        check_cancelled()
        learned[:, block] = _statistics(rows.measured(measures[block]), scale, impute)
    has_gaps, varies = learned[:2] > 0
    flagged = has_gaps & is_first & impute
    kept = is_first | varies
    low, high, *statistics = learned[2:, kept]
    numbers = Numbers(scale, impute, measures[kept], flagged[kept], *statistics)
    if clip is None:
        return numbers
    with np.errstate(over="ignore"):
        reach = clip * high - clip * low
    return replace(numbers, fences=np.array([low - reach, high + reach]))


def _statistics(values: Floats, scale: str, impute: bool) -> list[Any]:
    """Return whether each row of `values` has gaps and varies, its range and its statistics."""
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
    unscaled = [has_gaps, varies, 2 * low, 2 * high, median, centre]
    if scale in ("none", "minmax"):
        return [*unscaled, unit, np.zeros_like(unit), varies]

    # A gap now holds the centre, so it adds nothing to any sum.
    np.copyto(values, median[:, None], where=missing)
    count = np.maximum(count, values.shape[1] if impute else 1)
    if scale == "robust":
        # asinh is nearly straight across the middle 80% of values, and a logarithm far outside.
        # Where those are all equal, the mean distance from them takes the place of their range.
        bulk = last_decile - first_decile
        distance = (np.abs(values / 2 - middle[:, None]) / count[:, None]).sum(axis=1)
        unit = np.where(varies, np.where(bulk > _ROUNDING * np.abs(middle), bulk, distance), 1.0)
    reduce_values(values, centre, unit, scale)
    # The median lies within one deviation of the mean, so this difference cannot cancel.
    shift = values.sum(axis=1) / count
    variance = np.einsum("ij,ij->i", values, values) / count - shift**2
    gain = varies / np.sqrt(np.where(varies, variance, 1.0))
    return [*unscaled, unit, shift, gain]
