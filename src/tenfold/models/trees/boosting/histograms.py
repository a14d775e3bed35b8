"""Sums of gradients for each bin, and the split of a leaf that they favour.

A leaf whose gradients and hessians sum to G and H takes the value -G / (H + l2), which lowers the
second-order model of the loss by half its score G^2 / (H + l2). The best split raises it most.

References
----------
Ke and others (2017), LightGBM: a highly efficient gradient boosting decision tree.
"""

from typing import Any, NamedTuple

import numpy as np

from tenfold.models.trees.boosting.binning import GROUP, ByRow
from tenfold.runtime.arrays import Array, Floats, Ints
from tenfold.runtime.jit import kernel
from tenfold.runtime.primitives import (
    add_triple,
    add_triple_at,
    lowest_bit,
    prefetch,
    signed,
    step,
    unsigned,
)

# The columns of a histogram.
GRADIENT, HESSIAN, COUNT = range(3)
MIN_HESSIAN = 1e-3
# A later split must win by this factor, so that rounding breaks no tie.
MARGIN = 1 + 1e-11
# Categories with fewer rows than this all go right, and the others are smoothed by as much.
_MIN_SUPPORT = 10.0
# A row is fetched into the cache this many rows before its turn.
_AHEAD = 24

_COUNTS = ["start", "stop", "depth", "histogram", "feature", "last_left", "missing_left"]
_SUMS = ["gradient", "hessian", "left_count", "left_gradient", "left_hessian"]
_SCORES = ["lowest", "highest", "value", "bar", "gain"]
# A node of the growing tree, with its best split. Its value must lie from `lowest` to `highest`,
# `bar` is the score to beat, and `histogram` is -1 unless one is kept for it.
LEAF = np.dtype(
    [(name, np.int64) for name in _COUNTS] + [(name, np.float64) for name in _SUMS + _SCORES]
)


class Rules(NamedTuple):
    max_leaves: int
    max_depth: int
    min_leaf: int
    l2: float
    learning_rate: float
    max_features: int
    # For each feature: 1 if the model must rise with it, -1 if it must fall, or else 0.
    directions: Ints
    # False if the caller replaces the leaves' values, and so adds them to the scores itself.
    updates_scores: bool


@kernel(allocates=False)
def fill_histogram(
    by_row: ByRow, rows: Array, pairs: Floats, table: Floats, parent: Floats, first: int, stop: int
) -> None:
    """Sum the rows' `pairs` of gradient and hessian by bin, for some groups of features.

    The nearly constant features count as one more group, after the others. The sums are taken out
    of `parent`, unless that is empty, which leaves it with those of the rows' sibling.
    """
    for group in range(first, stop):
        span = slice(by_row.bounds[group], by_row.bounds[group + 1])
        own, whole = table[span].reshape(-1), parent[span].reshape(-1)
        for cell in range(len(own)):
            own[cell] = 0.0
        width = by_row.n_grouped - group * GROUP
        # With a constant width, the compiler drops the test of each feature.
        if width >= GROUP:
            _fill_group(by_row.groups[group], signed(GROUP), rows, pairs, own)
        elif width > 0:
            _fill_group(by_row.groups[group], width, rows, pairs, own)
        else:
            _fill_thin(by_row, rows, pairs, table)
        for cell in range(len(whole)):
            whole[cell] -= own[cell]


@step
def _fill_group(cells: Array, width: int, rows: Array, pairs: Floats, table: Floats) -> None:
    """Take the arrays flat and their indexes unsigned: each instruction here shows in a fit."""
    cells, pairs = cells.reshape(-1), pairs.reshape(-1)
    for i in range(len(rows)):
        first, ahead = GROUP * rows[i], GROUP * rows[unsigned(min(i + _AHEAD, len(rows) - 1))]
        gradient, hessian = pairs[unsigned(2 * i)], pairs[unsigned(2 * i + 1)]
        prefetch(cells, ahead)
        for j in range(GROUP):
            if j < width:
                add_triple_at(table, cells[unsigned(first + j)], gradient, hessian, 1.0)


@step
def row_cost(by_row: ByRow) -> float:
    """Return about how many cells `fill_histogram` visits for each row."""
    return by_row.n_grouped + len(by_row.unusual) / len(by_row.starts)


@step
def _fill_thin(by_row: ByRow, rows: Array, pairs: Floats, table: Floats) -> None:
    """Visit only the unusual cells. A feature's usual bin gets what its others leave."""
    gradient = hessian = 0.0
    for i in range(len(rows)):
        gradient, hessian = gradient + pairs[i, 0], hessian + pairs[i, 1]
        for cell in range(by_row.starts[rows[i]], by_row.starts[rows[i] + 1]):
            add_triple(table, by_row.unusual[unsigned(cell)], pairs[i, 0], pairs[i, 1], 1.0)
    for feature in range(len(by_row.thin)):
        count, rest, other = float(len(rows)), gradient, hessian
        for position in range(by_row.thin[feature, 0], by_row.thin[feature, 1]):
            count -= table[position, COUNT]
            rest, other = rest - table[position, GRADIENT], other - table[position, HESSIAN]
        add_triple(table, by_row.thin[feature, 2], rest, other, count)


@step
def fill_feature(
    bins: Array, n_bins: int, rows: Array, pairs: Floats, table: Floats, seen: Ints, order: Array
) -> int:
    """Sum one feature into a zero table, and list its bins: for few rows, just those in use."""
    for i in range(len(rows)):
        add_triple(table, bins[rows[i]], pairs[i, 0], pairs[i, 1], 1.0)
    if len(rows) >= n_bins:
        for position in range(n_bins):
            order[position] = position
        return n_bins
    for i in range(len(rows)):
        position = signed(bins[rows[i]])
        seen[position >> 6] |= 1 << (position & 63)
    count = 0
    for word in range(len(seen)):
        bits, seen[word] = seen[word], 0
        while bits:
            order[unsigned(count)] = 64 * word + lowest_bit(bits)
            bits &= bits - 1
            count += 1
    return count


@step
def best_value(gradient: float, hessian: float, l2: float, leaf: Any) -> float:
    return min(max(-gradient / (hessian + l2 + 1e-15), leaf["lowest"]), leaf["highest"])


@step
def score(gradient: float, hessian: float, l2: float, value: float) -> float:
    return -value * (2 * gradient + (hessian + l2) * value)


@step
def best_cut(
    table: Floats, order: Array, first: int, direction: int, rules: Rules, leaf: Any
) -> int:
    """Move bins to the left in `order`, after bin `first` unless that is -1.

    Return the position of the last one moved for the best split that clears the bar, or -1.
    """
    count = gradient = hessian = 0.0
    if first >= 0:
        count = table[first, COUNT]
        gradient, hessian = table[first, GRADIENT], table[first, HESSIAN]
    fewest, most = float(rules.min_leaf), float(leaf["stop"] - leaf["start"] - rules.min_leaf)
    all_gradient, all_hessian, l2 = leaf["gradient"], leaf["hessian"], rules.l2
    is_bounded = (direction != 0) | (leaf["lowest"] > -np.inf) | (leaf["highest"] < np.inf)
    # With sums L and R of hessian and l2, the sides score `even` + excess^2 (L + R) / (L R).
    both = all_hessian + 2 * l2
    mean, even = all_gradient / both, all_gradient * all_gradient / both
    best, needed = -1, (leaf["bar"] - even) / both
    for position in range(len(order)):
        count += table[order[position], COUNT]
        gradient += table[order[position], GRADIENT]
        hessian += table[order[position], HESSIAN]
        if count < fewest:
            continue
        if count > most:
            break
        left = hessian + l2
        excess, balance = gradient - mean * left, left * (both - left)
        if excess * excess <= needed * balance:
            continue
        rest, other = all_gradient - gradient, all_hessian - hessian
        scores, rise = even + excess * excess / balance * both, 0.0
        if is_bounded:
            low, high = best_value(gradient, hessian, l2, leaf), best_value(rest, other, l2, leaf)
            scores = score(gradient, hessian, l2, low) + score(rest, other, l2, high)
            rise = direction * (high - low)
        if scores > leaf["bar"] and rise >= 0 and min(hessian, other) >= MIN_HESSIAN:
            best, leaf["bar"] = position, scores + abs(scores) * (MARGIN - 1)
            needed = (leaf["bar"] - even) / both
            leaf["left_count"] = count
            leaf["left_gradient"], leaf["left_hessian"] = gradient, hessian
    return best


@step
def order_categories(table: Floats, leaf: Any, order: Array, keys: Floats) -> int:
    """Sort the well-supported categories by their smoothed mean gradient, and count them."""
    rows_per_hessian = (leaf["stop"] - leaf["start"]) / leaf["hessian"]
    count = 0
    for position in range(len(table)):
        if table[position, HESSIAN] * rows_per_hessian >= _MIN_SUPPORT:
            key, place = (
                table[position, GRADIENT] / (table[position, HESSIAN] + _MIN_SUPPORT),
                count,
            )
            while place and keys[place - 1] > key:
                keys[place], order[place] = keys[place - 1], order[place - 1]
                place -= 1
            keys[place], order[place] = key, position
            count += 1
    return count
