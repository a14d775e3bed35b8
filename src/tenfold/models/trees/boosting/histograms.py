"""Sums of gradients and hessians for each bin.

Each tree rounds its rows' derivatives to whole numbers of a tiny unit, so every sum is exact: the
same in any order, on any number of threads, and whether it was added up or left by a subtraction.
A pair is two 64-bit integers: the gradient, and the hessian with the count of rows in its top bits.
The unit is under 2^-23 of the mean hessian up to 500,000 rows, and about 2^-14 at ten million.

References
----------
Ke and others (2017), LightGBM: a highly efficient gradient boosting decision tree.
"""

from typing import Any

import numpy as np

from tenfold.models.trees.boosting.binning import GROUP, ByRow
from tenfold.runtime.arrays import Array, Floats, Ints
from tenfold.runtime.jit import kernel
from tenfold.runtime.lanes import add_pair, count_below, reinterpret
from tenfold.runtime.primitives import prefetch, step, unsigned

# Flat arrays of pairs are indexed by the place of the gradient. This is the room for one feature.
SPAN = 512
# A row is fetched into the cache this many rows before its turn.
_AHEAD = 24
_EXPONENT_BITS = 0x7FF << 52

# The floats near a `zero` are one unit apart, so adding a whole number to its bits converts that.
UNITS = np.dtype([("gradient_zero", float), ("hessian_zero", float), ("one_row", np.int64)])


def zero_pairs(count: int) -> Ints:
    """Return flat pairs that start on a cache line."""
    cells = np.zeros(2 * count + 8, np.int64)
    skip = -cells.ctypes.data % 64 // 8
    return cells[skip : skip + 2 * count]


@kernel(inline=True, reorder=True, allocates=False)
def magnitudes(gradients: Floats, hessians: Floats) -> tuple[float, float]:
    gradient = hessian = 0.0
    for row in range(len(gradients)):
        gradient, hessian = gradient + abs(gradients[row]), hessian + hessians[row]
    return gradient, hessian


@step
def _zero_for(total: float) -> float:
    """Return 1.5 times a power of two, from whose neighbours `total` is at most 2^50 steps."""
    return 12 * reinterpret(reinterpret(total) & _EXPONENT_BITS)


@step
def choose_units(gradient: float, hessian: float, units: Any) -> None:
    """Make room for sums of absolute gradients and of hessians up to these."""
    units["gradient_zero"] = _zero_for(gradient)
    units["hessian_zero"] = _zero_for(hessian * (2.0**51 / units["one_row"]))


@step
def units_of(cursor: Any) -> tuple[float, float, int]:
    return cursor["gradient_zero"], cursor["hessian_zero"], cursor["one_row"]


@step
def as_pair(gradient: float, hessian: float, units: Any) -> tuple[int, int]:
    """Return one row's pair. Its hessian is rounded up, so that no step is too long."""
    gradient_zero, hessian_zero = units[0], units[1]
    near = hessian_zero + hessian
    whole = reinterpret(near) - reinterpret(hessian_zero) + (near - hessian_zero < hessian)
    return reinterpret(gradient_zero + gradient) - reinterpret(gradient_zero), whole + units[2]


@step
def as_floats(first: Any, second: Any, units: Any) -> tuple[Any, Any]:
    """Return the gradient and the hessian of a pair, or of lanes of them."""
    gradient_zero, hessian_zero = units[0], units[1]
    gradient = reinterpret(first + reinterpret(gradient_zero)) - gradient_zero
    whole = second & (units[2] - 1)
    return gradient, reinterpret(whole + reinterpret(hessian_zero)) - hessian_zero


@step
def clear(sums: Ints, start: int, stop: int) -> None:
    for cell in range(unsigned(start), unsigned(stop)):
        sums[cell] = 0


@step
def add_up(sums: Ints, start: int, count: int) -> tuple[int, int]:
    first = second = 0
    for i in range(count):
        first += sums[unsigned(start + 2 * i)]
        second += sums[unsigned(start + 2 * i + 1)]
    return first, second


@step
def fill_group(by_row: ByRow, group: int, rows: Array, pairs: Ints, sums: Ints) -> None:
    """Add a pair for each of the rows to one group of features in a histogram.

    The nearly constant features count as one more group, after the others. Only their unusual
    cells are visited, and `complete_usual_bins` does the rest.
    """
    width = by_row.n_grouped - group * GROUP
    if width > 0:
        _fill_dense(by_row.groups[group], width, rows, pairs, sums[2 * by_row.bounds[group] :])
        return
    for i in range(len(rows)):
        for cell in range(by_row.starts[rows[i]], by_row.starts[rows[i] + 1]):
            add_pair(sums, (by_row.unusual[unsigned(cell)],), pairs, 2 * i)


@step
def _fill_dense(cells: Array, width: int, rows: Array, pairs: Ints, sums: Ints) -> None:
    """Take the arrays flat and their indexes unsigned: each instruction here shows in a fit."""
    for i in range(len(rows)):
        prefetch(cells, GROUP * rows[unsigned(min(i + _AHEAD, len(rows) - 1))])
        at = GROUP * rows[i]
        add_pair(sums, _four(cells, at), pairs, 2 * i)
        if width > GROUP // 2:
            add_pair(sums, _four(cells, at + 4), pairs, 2 * i)


@step
def _four(cells: Array, at: int) -> tuple[int, int, int, int]:
    a, b, c, d = unsigned(at), unsigned(at + 1), unsigned(at + 2), unsigned(at + 3)
    return cells[a], cells[b], cells[c], cells[d]


@step
def row_cost(by_row: ByRow) -> float:
    """Return about how many cells a histogram visits for each row."""
    return by_row.n_grouped + 2 * len(by_row.unusual) / len(by_row.starts)


@step
def complete_usual_bins(by_row: ByRow, first: int, second: int, sums: Ints) -> None:
    """Give each nearly constant feature's usual bin what its others leave of the leaf's pair."""
    for feature in range(len(by_row.thin)):
        start, usual = by_row.thin[feature, 0], 2 * by_row.thin[feature, 2]
        others = add_up(sums, 2 * start, by_row.thin[feature, 1] - start)
        sums[usual], sums[usual + 1] = first - others[0], second - others[1]


@step
def fill_four(bins: Array, features: Any, rows: Array, pairs: Ints, sums: Ints) -> None:
    """Add the rows' own pairs to the bins of four features, which lie `SPAN` apart."""
    a, b, c, d = bins[features[0]], bins[features[1]], bins[features[2]], bins[features[3]]
    for i in range(len(rows)):
        row = rows[i]
        cells = 2 * a[row], 2 * b[row] + SPAN, 2 * c[row] + 2 * SPAN, 2 * d[row] + 3 * SPAN
        add_pair(sums, cells, pairs, 2 * row)


@step
def fill_ranked(bins: Array, rows: Array, pairs: Ints, few: Array, sums: Ints) -> None:
    """Add each of a few rows at the rank of its bin, which leaves far fewer bins to scan."""
    for i in range(len(few)):
        few[i] = 255
    for i in range(len(rows)):
        few[i] = bins[rows[i]]
    for i in range(len(rows)):
        add_pair(sums, (2 * count_below(few, few[i]),), pairs, 2 * rows[i])
