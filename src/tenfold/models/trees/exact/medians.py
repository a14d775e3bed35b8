"""The absolute error: a node's weighted medians, and the best cut between its slots.

Rows are added to a Fenwick tree over the ranks of their targets, which gives the median of the rows
so far, and their distance from it, in logarithmic time.

References
----------
Fenwick (1994), A new data structure for cumulative frequency tables.
"""

from typing import Any, NamedTuple

import numpy as np

from tenfold.models.trees.exact.cuts import MARGIN, is_allowed, keeps_order
from tenfold.models.trees.exact.records import MASS, Rules
from tenfold.runtime.arrays import Array, Floats, Ints
from tenfold.runtime.primitives import signed, step

# A weight this close to half of the total is half, so that rounding does not pick the median.
_TIE = 1e-12


class Ranked(NamedTuple):
    """For each output: the rank of each row's target, from 1, and the target of each rank."""

    ranks: Ints
    values: Floats
    # The Fenwick tree of weights and of weighted targets, which is zero between uses.
    sums: Floats
    # For each slot: the error of both sides of a cut after it, and the median of each side.
    sides: Floats


def rank_targets(targets: Floats, n_slots: int) -> Ranked:
    order = np.argsort(targets.T, axis=1, kind="stable")
    values = np.pad(np.take_along_axis(targets.T, order, axis=1), [(0, 0), (1, 0)])
    ranks = np.ascontiguousarray(np.argsort(order, axis=1) + 1)
    return Ranked(ranks, values.copy("C"), np.zeros((len(targets) + 1, 2)), np.empty((n_slots, 3)))


@step
def _add(sums: Floats, rank: int, weight: float, amount: float) -> None:
    while rank < len(sums):
        sums[rank, 0] += weight
        sums[rank, 1] += amount
        rank += rank & -rank


@step
def _clear(sums: Floats, ranks: Ints, rows: Array) -> None:
    for row in rows:
        rank = ranks[row]
        while rank < len(sums) and sums[rank, 0] != 0:
            sums[rank, 0] = sums[rank, 1] = 0.0
            rank += rank & -rank


@step
def _reach(sums: Floats, goal: float) -> tuple[int, float, float]:
    """Return the rank at which the running weight reaches `goal`, and both sums below it."""
    rank, stride, weight, amount = 0, 1, 0.0, 0.0
    while 2 * stride < len(sums):
        stride *= 2
    while stride:
        if rank + stride < len(sums) - 1 and weight + sums[rank + stride, 0] < goal:
            rank += stride
            weight, amount = weight + sums[rank, 0], amount + sums[rank, 1]
        stride //= 2
    return rank + 1, weight, amount


@step
def _median(
    sums: Floats, values: Floats, origin: float, weight: float, amount: float
) -> tuple[float, float]:
    """Return the median of the rows added, whose targets less `origin` sum to `amount`.

    Their absolute error comes second.
    """
    low, weight_below, amount_below = _reach(sums, weight / 2 * (1 - _TIE))
    high, _, _ = _reach(sums, weight / 2 * (1 + _TIE))
    error = (values[low] - origin) * (2 * weight_below - weight) + amount - 2 * amount_below
    return values[low] / 2 + values[high] / 2, error


@step
def measure_medians(
    rows: Array, items: Floats, ranked: Ranked, value: Floats, cursor: Any
) -> float:
    """Fill `value` with the node's medians, and return its impurity."""
    error = 0.0
    for output in range(len(value)):
        ranks, values = ranked.ranks[output], ranked.values[output]
        for i in range(len(rows)):
            _add(ranked.sums, ranks[rows[i]], items[i, MASS], 0.0)
        value[output], _ = _median(ranked.sums, values, 0.0, cursor["weight"], 0.0)
        _clear(ranked.sums, ranks, rows)
        for i in range(len(rows)):
            error += items[i, MASS] * abs(values[ranks[rows[i]]] - value[output])
    cursor["ceiling"] = error
    return error / cursor["weight"] / len(value)


@step
def cut_medians(
    rows: Array,
    items: Floats,
    slots: Array,
    n_slots: int,
    links: Array,
    ranked: Ranked,
    rules: Rules,
    cursor: Any,
) -> int:
    """Return the last slot on the left of the best cut that clears the bar, or -1."""
    first, following, sides = links[0], links[1], ranked.sides
    for slot in range(n_slots):
        first[slot], sides[slot, 0] = len(rows), 0.0
    for i in range(len(rows)):
        following[i], first[slots[i]] = first[slots[i]], i

    for output in range(len(ranked.ranks)):
        ranks, values = ranked.ranks[output], ranked.values[output]
        origin = values[ranks[rows[0]]]
        for is_right in range(2):
            weight = amount = 0.0
            for passed in range(n_slots - 1):
                slot = n_slots - 1 - passed if is_right else passed
                i = signed(first[slot])
                while i < len(rows):
                    own = items[i, MASS] * (values[ranks[rows[i]]] - origin)
                    _add(ranked.sums, ranks[rows[i]], items[i, MASS], own)
                    weight, amount, i = weight + items[i, MASS], amount + own, signed(following[i])
                median, error = _median(ranked.sums, values, origin, weight, amount)
                sides[slot - is_right, 0] += error
                sides[slot - is_right, 1 + is_right] = median
            _clear(ranked.sums, ranks, rows)

    best, size, weight = -1, 0.0, 0.0
    for slot in range(n_slots - 1):
        i, gain = signed(first[slot]), cursor["ceiling"] - sides[slot, 0]
        while i < len(rows):
            size, weight, i = size + 1, weight + items[i, MASS], signed(following[i])
        is_better = gain > cursor["bar"] and is_allowed(size, weight, rules.min_leaf, cursor)
        if is_better and keeps_order(sides[slot, 1], sides[slot, 2], cursor):
            best, cursor["bar"] = slot, gain + MARGIN * cursor["ceiling"]
    return best
