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
from tenfold.runtime.primitives import prefetch, signed, step, unsigned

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
def _magnitudes(gradients: Floats, hessians: Floats) -> tuple[float, float]:
    gradient = hessian = 1e-280
    for row in range(len(gradients)):
        gradient, hessian = gradient + abs(gradients[row]), hessian + hessians[row]
    return gradient, hessian


@step
def _zero_for(total: float) -> float:
    """Return 1.5 times a power of two, from whose neighbours `total` is at most 2^50 steps."""
    return 12 * reinterpret(reinterpret(total) & _EXPONENT_BITS)


@step
def round_pairs(gradients: Floats, hessians: Floats, units: Any, pairs: Ints) -> tuple[int, int]:
    """Choose the units, write each row's pair, and return their sum."""
    gradient, hessian = _magnitudes(gradients, hessians)
    one_row = units["one_row"]
    units["gradient_zero"] = gradient_zero = _zero_for(gradient)
    units["hessian_zero"] = hessian_zero = _zero_for(hessian * (2.0**51 / one_row))
    first = second = 0
    for row in range(len(gradients)):
        # Hessians are rounded up, so that no step is too long.
        near = hessian_zero + hessians[row]
        whole = (
            reinterpret(near) - reinterpret(hessian_zero) + (near - hessian_zero < hessians[row])
        )
        own = reinterpret(gradient_zero + gradients[row]) - reinterpret(gradient_zero)
        pairs[unsigned(2 * row)], pairs[unsigned(2 * row + 1)] = own, whole + one_row
        first, second = first + own, second + whole + one_row
    return first, second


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
def fill_group(
    by_row: ByRow, group: int, rows: Array, pairs: Ints, sums: Ints, own: int, parent: int
) -> None:
    """Fill one group of features in the histogram at `own`, with a pair for each of the rows.

    The nearly constant features count as one more group, after the others. The sums are taken out
    of the histogram at `parent`, unless that is -1, which leaves it with those of the sibling.
    """
    low, high = 2 * by_row.bounds[group], 2 * by_row.bounds[group + 1]
    clear(sums, own + low, own + high)
    width = by_row.n_grouped - group * GROUP
    if width > 0:
        _fill_dense(by_row.groups[group], width, rows, pairs, sums[own + low :])
    else:
        _fill_thin(by_row, rows, pairs, sums[own:])
    if parent >= 0:
        for cell in range(high - low):
            sums[unsigned(parent + low + cell)] -= sums[unsigned(own + low + cell)]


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
def _fill_thin(by_row: ByRow, rows: Array, pairs: Ints, sums: Ints) -> None:
    """Visit only the unusual cells. A feature's usual bin gets what its others leave."""
    for i in range(len(rows)):
        for cell in range(by_row.starts[rows[i]], by_row.starts[rows[i] + 1]):
            add_pair(sums, (by_row.unusual[unsigned(cell)],), pairs, 2 * i)
    first, second = add_up(pairs, signed(0), len(rows))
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
