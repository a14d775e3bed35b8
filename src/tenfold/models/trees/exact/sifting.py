"""Ruling out most cuts of a large node without ranking its rows.

Rows are summed in a few bins of neighbouring codes. Inside a bin, the left side's excess strays
from the mean of its two ends by at most half the bin's absolute excesses, which bounds the gain of
every cut there. A bin that cannot hold the best cut is replaced by its sums, so the tree is the
same. This serves nodes with a single total.
"""

from typing import Any

from tenfold.models.trees.exact.cuts import MARGIN, add_items, is_allowed
from tenfold.models.trees.exact.records import AMOUNT, MASS, SIZE, SPREAD
from tenfold.runtime.arrays import Array, Floats
from tenfold.runtime.lanes import load, store
from tenfold.runtime.primitives import TABLE_WIDTH, signed, step, unsigned

FEWEST_SIFTED = 100
_ROWS_IN_BIN, _MOST_BINS = 6, 256


@step
def sift(
    codes: Array,
    low: int,
    high: int,
    items: Floats,
    slots: Array,
    table: Floats,
    spare: Array,
    mean: float,
    min_leaf: int,
    cursor: Any,
) -> int:
    """Shorten `codes`, and `items[0]` into `items[1]`. Return the length, or 0 if no cut can win.

    The item for a run of bins has the highest code that belongs in them.
    """
    shift, most = 0, min(len(slots) // _ROWS_IN_BIN, _MOST_BINS)
    while (high - low) >> shift >= most:
        shift += 1
    n_bins, is_kept, picked = ((high - low) >> shift) + 1, spare[0], spare[1]
    for i in range(len(slots)):
        slots[i] = (codes[i] - low) >> shift
    add_items(items[0], slots, n_bins, table)

    count = 0
    if _mark_bins(table, n_bins, mean, min_leaf, cursor, is_kept):
        for i in range(len(slots)):
            picked[unsigned(count)] = i
            count += signed(is_kept[slots[i]])
        for place in range(count):
            codes[place] = codes[picked[place]]
            store(items[1], TABLE_WIDTH * place, load(items[0], TABLE_WIDTH * picked[place]))
        run = load(table, 0) * 0.0
        for at in range(n_bins):
            run = run + load(table, TABLE_WIDTH * at) * (1.0 - is_kept[at])
            if at + 1 == n_bins or is_kept[at + 1]:
                store(items[1], TABLE_WIDTH * count, run)
                codes[count] = min(low + ((at + 1) << shift) - 1, high)
                count, run = count + (items[1, count, SIZE] > 0), run * 0.0
    cells = table.reshape(-1)
    for cell in range(TABLE_WIDTH * n_bins):
        cells[cell] = 0.0
    return count


@step
def _mark_bins(
    table: Floats, n_bins: int, mean: float, min_leaf: int, cursor: Any, is_kept: Array
) -> bool:
    """Mark the bins that might beat both the bar and every cut between bins, if there are any."""
    whole, cells = cursor["weight"], table.reshape(-1)
    bar = max(cursor["bar"], 0.0) / whole
    size = weight = excess = 0.0
    for at in range(n_bins - 1):
        mass = cells[unsigned(TABLE_WIDTH * at + MASS)]
        size, weight = size + cells[unsigned(TABLE_WIDTH * at + SIZE)], weight + mass
        excess += cells[unsigned(TABLE_WIDTH * at + AMOUNT)] - mass * mean
        balance = weight * (whole - weight)
        if excess * excess > bar * balance and is_allowed(size, weight, min_leaf, cursor):
            bar = excess * excess / balance
    # Near ties must all be seen, since the first of them wins.
    bar -= 1000 * MARGIN * cursor["ceiling"] / whole

    # At the ends the balance nears 0, but a side's excess needs weight to carry it.
    least_balance = whole / (2 * cursor["reach"])
    n_kept, weight, excess, balance = 0, 0.0, 0.0, 0.0
    for at in range(n_bins):
        mass = cells[unsigned(TABLE_WIDTH * at + MASS)]
        own = cells[unsigned(TABLE_WIDTH * at + AMOUNT)] - mass * mean
        most = abs(excess + own / 2) + cells[unsigned(TABLE_WIDTH * at + SPREAD)] / 2
        weight, excess, before = weight + mass, excess + own, balance
        balance = weight * (whole - weight)
        is_kept[at] = most * most >= bar * max(min(before, balance), most * least_balance)
        n_kept += signed(is_kept[at])
    return n_kept > 0
