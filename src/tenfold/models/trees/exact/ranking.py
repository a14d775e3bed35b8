"""Ways to put a node's rows in order without sorting them.

Each gives every row a slot, so that a split is a cut between two neighbouring slots. Slots may be
empty, but there are never many more of them than rows.
"""

import numpy as np

from tenfold.models.trees.exact.records import AMOUNT, COLUMN, MASS, SIZE
from tenfold.runtime.arrays import Array, Floats, Ints
from tenfold.runtime.primitives import (
    LANES,
    add_triple,
    count_bits,
    draw_below,
    draw_share,
    lanes_below,
    lowest_bit,
    signed,
    step,
    unsigned,
)

# With this many rows, finding a threshold's code is quicker than looking up each row's value.
_WORTH_SEARCHING = 150


@step
def by_value(codes: Array, low: int, high: int, slots: Array, marks: Ints) -> int:
    """Rank codes that lie from `low` to `high`, and return the number of slots."""
    count = len(codes)
    if high - low <= count + 4:
        for i in range(count):
            slots[i] = codes[i] - low
        return high - low + 1
    if count <= LANES:
        own = (1 << count) - 1
        for i in range(count):
            slots[i] = count_bits(lanes_below(codes, codes[i]) & own)
        return count

    # A code's rank is the number of bits below its own in a bitmap of the codes present. A second
    # bitmap marks the words in use, so that a small node of a large table skips the others.
    fresh, in_use, present, before = marks[0], marks[1], marks[2], marks[3]
    for i in range(count):
        code = signed(codes[i])
        fresh[code >> 6] |= 1 << (code & 63)
        in_use[code >> 12] |= 1 << ((code >> 6) & 63)
    n_slots = 0
    for group in range(low >> 12, (high >> 12) + 1):
        words, in_use[group] = in_use[group], 0
        while words:
            word = unsigned(64 * group + lowest_bit(words))
            words &= words - 1
            present[word], fresh[word], before[word] = fresh[word], 0, n_slots
            n_slots += count_bits(present[word])
    for i in range(count):
        code = signed(codes[i])
        slots[i] = before[code >> 6] + count_bits(present[code >> 6] & ((1 << (code & 63)) - 1))
    return n_slots


@step
def missing_first(codes: Array, missing: int, slots: Array) -> None:
    """Move the missing values from the last slot in use to the first."""
    for i in range(len(codes)):
        slots[i] = 0 if codes[i] == missing else slots[i] + 1


@step
def by_mean(
    codes: Array, high: int, items: Floats, column: int, slots: Array, table: Floats, spare: Array
) -> int:
    """Rank categories by their mean in one column of the totals, or in the only one if that is -1.

    For a number or two classes, the best of all subsets is a cut in this order.

    References
    ----------
    Breiman, Friedman, Olshen and Stone (1984), Classification and Regression Trees, 9.4.
    """
    for at in range(0, items.shape[1] - AMOUNT, 2):
        for i in range(len(codes)):
            is_own = column < 0 or items[i, unsigned(COLUMN + at)] == column
            amount = items[i, unsigned(AMOUNT + at)] * is_own
            add_triple(table, codes[i], 1.0, items[i, MASS], amount)
    n_slots, order, places = 0, spare[0], spare[1]
    for code in range(high + 1):
        if table[code, SIZE]:
            table[code, AMOUNT] /= table[code, MASS]
            place = n_slots
            while place and table[order[place - 1], AMOUNT] > table[code, AMOUNT]:
                order[place] = order[place - 1]
                place -= 1
            order[place] = code
            n_slots += 1
    for place in range(n_slots):
        places[order[place]] = place
        table[order[place], SIZE] = table[order[place], MASS] = table[order[place], AMOUNT] = 0.0
    for i in range(len(codes)):
        slots[i] = places[codes[i]]
    return n_slots


@step
def at_random(codes: Array, low: int, high: int, values: Floats, key: int, slots: Array) -> float:
    """Put rows in two slots by one random threshold, and return it.

    References
    ----------
    Geurts, Ernst and Wehenkel (2006), Extremely randomized trees.
    """
    missing, highest, has_missing = np.uint32(len(values)), np.uint32(high), high == len(values)
    if has_missing:
        highest = np.uint32(0)
        for i in range(len(codes)):
            highest = max(highest, codes[i] if codes[i] != missing else np.uint32(0))
    share, high = draw_share(key + 1), signed(highest)
    threshold = max(values[low], values[low] * (1 - share) + values[high] * share)
    if threshold >= values[high]:
        threshold = values[low]
    missing_slot = np.uint32(draw_below(key + 2, 2) if low < high else 1)
    if len(codes) < _WORTH_SEARCHING:
        for i in range(len(codes)):
            slots[i] = values[min(codes[i], highest)] > threshold
    else:
        last, span = low, high - low
        while span > 1:
            half = span >> 1
            last += half * (values[unsigned(last + half)] <= threshold)
            span -= half
        for i in range(len(codes)):
            slots[i] = codes[i] > np.uint32(last)
    for i in range(len(codes) * has_missing):
        slots[i] = missing_slot if codes[i] == missing else slots[i]
    return threshold


@step
def by_lot(codes: Array, high: int, key: int, slots: Array, lots: Array) -> None:
    """Put the categories that are present in two slots at random, leaving neither empty."""
    for code in range(high + 1):
        lots[code] = 0
    for i in range(len(codes)):
        lots[codes[i]] = 1
    count = n_right = 0
    for code in range(high):
        if lots[code]:
            lots[code] = draw_below(key + 1 + count, 2)
            count, n_right = count + 1, n_right + signed(lots[code])
    lots[high] = draw_below(key, 2) if 0 < n_right < count else n_right == 0
    for i in range(len(codes)):
        slots[i] = lots[codes[i]]
