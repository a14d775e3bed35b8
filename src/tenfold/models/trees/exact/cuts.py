"""A node's impurity, and the best cut between its slots.

Every criterion compares totals: of weight in each class, or of each weighted target. If the left
side has weight w of the node's W, and its totals exceed w times the node's means by e, then Gini
impurity and squared error fall by sum(e^2) W / (w (W - w)). Entropy and Poisson deviance fall by
the sum of t log(t / expected t) over the totals t of both sides.
"""

import math
from typing import Any

import numpy as np

from tenfold.models.trees.exact.records import AMOUNT, COLUMN, MASS, SIZE, SPREAD, Rules
from tenfold.runtime.arrays import Array, Floats
from tenfold.runtime.lanes import load, reinterpret, store
from tenfold.runtime.primitives import TABLE_WIDTH, signed, step, unsigned

# A later split must win by this share of the node's impurity, so that rounding breaks no tie.
MARGIN = 1e-11


@step
def _position(label: float) -> int:
    """Floats convert quickly only to signed integers, and only unsigned ones index quickly."""
    return unsigned(signed(label))


@step
def list_items(
    rows: Array, weights: Floats, targets: Floats, items: Floats, value: Floats, cursor: Any
) -> None:
    """Give each row an item that holds its weight and targets."""
    total = 0.0
    for i in range(len(rows)):
        item, row = items[i], rows[i]
        item[SIZE], item[MASS], item[COLUMN] = 1.0, weights[row], targets[row, 0]
        total += weights[row]
    for output in range(1, targets.shape[1]):
        for i in range(len(rows)):
            items[i, COLUMN + 2 * output] = targets[rows[i], output]
    for column in range(len(value)):
        value[column] = 0.0
    cursor["size"], cursor["weight"] = len(rows), total


@step
def measure_classes(
    items: Floats, shares: Floats, means: Floats, renamed: Array, uses_logs: bool, cursor: Any
) -> float:
    """Return the impurity, and renumber the classes that are present, which are often few."""
    n_outputs = (items.shape[1] - AMOUNT) // 2
    if len(shares) == 2 and n_outputs == 1:
        # Sums in memory would wait for each other.
        first = second = 0.0
        for i in range(len(items)):
            own = items[i, MASS] * items[i, COLUMN]
            first, second = first + (items[i, MASS] - own), second + own
        shares[0], shares[1] = first, second
    else:
        for output in range(n_outputs):
            for i in range(len(items)):
                shares[_position(items[i, COLUMN + 2 * output])] += items[i, MASS]
    n_columns, last, impurity = 0, 0, 0.0
    for label in range(len(shares)):
        renamed[label] = n_columns
        if shares[label] > 0:
            means[n_columns] = shares[label] = share = min(shares[label] / cursor["weight"], 1.0)
            impurity += -share * math.log(share) if uses_logs else share * (1 - share)
            n_columns, last = n_columns + 1, label
    # With two classes, Gini impurity is twice the variance of a 0 or 1.
    is_scalar = n_columns == 2 and n_outputs == 1 and not uses_logs
    if is_scalar:
        mean = means[0]
        cursor["reach"] = max(mean, 1 - mean)
        for i in range(len(items)):
            item = items[i]
            target = np.float64(item[COLUMN] != last)
            item[AMOUNT], item[SPREAD] = item[MASS] * target, item[MASS] * abs(target - mean)
    elif n_columns > n_outputs:
        for output in range(n_outputs):
            for i in range(len(items)):
                items[i, AMOUNT + 2 * output] = items[i, MASS]
                items[i, COLUMN + 2 * output] = renamed[_position(items[i, COLUMN + 2 * output])]
    cursor["n_columns"], cursor["is_scalar"] = n_columns - is_scalar, is_scalar
    cursor["ceiling"] = cursor["weight"] * impurity / (1 + is_scalar)
    return impurity / n_outputs / (math.log(2) if uses_logs else 1.0)


@step
def measure_numbers(
    items: Floats, value: Floats, means: Floats, uses_logs: bool, cursor: Any
) -> float:
    """Return the impurity. For squared error, amounts are centred so that an offset is harmless."""
    loss, reach, is_scalar = 0.0, 0.0, len(value) == 1 and not uses_logs
    for output in range(len(value)):
        at_amount, at_column = unsigned(AMOUNT + 2 * output), unsigned(COLUMN + 2 * output)
        first, total = items[0, at_column], 0.0
        for i in range(len(items)):
            total += items[i, MASS] * (items[i, at_column] - first)
        value[output] = mean = first + total / cursor["weight"]
        for i in range(len(items) if uses_logs else 0):
            loss += _surprise(items[i, MASS] * items[i, at_column], items[i, MASS] * mean)
        total, squares, centre = 0.0, 0.0, 0.0 if uses_logs else mean
        for i in range(len(items)):
            excess = items[i, at_column] - centre
            items[i, at_amount] = amount = items[i, MASS] * excess
            items[i, at_column] = abs(amount) if is_scalar else np.float64(output)
            total += amount
            squares += amount * excess
            reach = max(reach, abs(excess))
        means[output] = total / cursor["weight"]
        loss += 0.0 if uses_logs else squares
    cursor["n_columns"], cursor["is_scalar"] = len(value), is_scalar
    cursor["reach"], cursor["ceiling"] = reach, max(loss, 0.0)
    return cursor["ceiling"] / cursor["weight"] / len(value)


@step
def _surprise(total: float, expected: float) -> float:
    return total * math.log(total / expected) if total > 0 and expected > 0 else 0.0


@step
def is_allowed(size: float, weight: float, min_leaf: int, cursor: Any) -> bool:
    lighter = min(weight, cursor["weight"] - weight)
    has_rows = min(size, cursor["size"] - size) >= min_leaf
    return has_rows & (lighter > 0) & (lighter >= cursor["min_weight"])


@step
def keeps_order(left: float, right: float, cursor: Any) -> bool:
    """Say whether the two sides may have these first values, and if so note their middle."""
    if cursor["direction"] == 0:
        return True
    is_outside = min(left, right) < cursor["low"] or max(left, right) > cursor["high"]
    if is_outside or (right - left) * cursor["direction"] < 0:
        return False
    cursor["middle"] = left / 2 + right / 2
    return True


@step
def _means_keep_order(excess: float, weight: float, cursor: Any) -> bool:
    mean = cursor["value"]
    return keeps_order(mean + excess / weight, mean - excess / (cursor["weight"] - weight), cursor)


@step
def add_items(items: Floats, slots: Array, n_slots: int, table: Floats) -> None:
    """Sum the items by slot. Of two slots only the first is read, and it is summed in registers."""
    if n_slots > 2:
        for i in range(len(slots)):
            cell = TABLE_WIDTH * slots[i]
            store(table, cell, load(table, cell) + load(items, i * items.shape[1]))
        return
    total = load(table, 0)
    for i in range(len(slots)):
        total = total + reinterpret(reinterpret(load(items, i * items.shape[1])) & (slots[i] - 1))
    store(table, 0, total)


@step
def cut_scalar(
    items: Floats, slots: Array, n_slots: int, table: Floats, mean: float, rules: Rules, cursor: Any
) -> int:
    """Return the last slot on the left of the best cut that clears the bar, or -1.

    This serves the common case of a single total. `table` is all zero before and after.
    """
    add_items(items, slots, n_slots, table)
    whole = cursor["weight"]
    best, bar = -1, cursor["bar"] / whole
    size = weight = amount = 0.0
    cells, margin = table.reshape(-1), MARGIN * cursor["ceiling"] / whole
    for slot in range(n_slots - 1):
        size += cells[unsigned(TABLE_WIDTH * slot + SIZE)]
        weight += cells[unsigned(TABLE_WIDTH * slot + MASS)]
        amount += cells[unsigned(TABLE_WIDTH * slot + AMOUNT)]
        excess, balance = amount - weight * mean, weight * (whole - weight)
        if (
            excess * excess > bar * balance
            and is_allowed(size, weight, rules.min_leaf, cursor)
            and _means_keep_order(excess, weight, cursor)
        ):
            best, bar = slot, excess * excess / balance + margin
    for cell in range(TABLE_WIDTH * n_slots):
        cells[cell] = 0.0
    if best >= 0:
        cursor["bar"] = bar * whole
    return best


@step
def cut_vector(
    items: Floats,
    slots: Array,
    n_slots: int,
    table: Floats,
    links: Array,
    totals: Floats,
    rules: Rules,
    cursor: Any,
) -> int:
    """Do as `cut_scalar` does for any number of totals, whose means are `totals[0]`."""
    n_columns, whole = cursor["n_columns"], cursor["weight"]
    means, left, scale = totals[0], totals[1], totals[2]
    for column in range(n_columns):
        left[column] = 0.0
        scale[column] = 1 / means[column] if rules.uses_logs and means[column] > 0 else 1.0
    # Few slots get a row of totals each. Many would make that table large, so their items are
    # chained together and visited one by one.
    cells, first, following = table.reshape(-1), links[0], links[1]
    n_cells = n_slots * (TABLE_WIDTH + n_columns)
    is_tabled, by_slot = n_cells <= TABLE_WIDTH * len(slots), cells[TABLE_WIDTH * n_slots :]
    if is_tabled:
        add_items(items, slots, n_slots, table)
        for at in range(0, items.shape[1] - AMOUNT, 2):
            for i in range(len(slots)):
                cell = slots[i] * n_columns + int(items[i, unsigned(COLUMN + at)])
                by_slot[unsigned(cell)] += items[i, unsigned(AMOUNT + at)]
    else:
        for slot in range(n_slots):
            first[slot] = len(slots)
        for i in range(len(slots) - 1, -1, -1):
            following[i], first[slots[i]] = first[slots[i]], i

    best, size, weight = -1, 0.0, 0.0
    for slot in range(n_slots - 1):
        before = size
        if is_tabled:
            size, weight = size + table[slot, SIZE], weight + table[slot, MASS]
            for column in range(n_columns):
                left[column] += by_slot[unsigned(slot * n_columns + column)]
        else:
            i = first[slot]
            while i < len(slots):
                size, weight = size + items[i, SIZE], weight + items[i, MASS]
                _add_amounts(items[i], left)
                i = following[i]
        if size == before:
            continue
        spread, balance = 0.0, weight * (whole - weight)
        for column in range(n_columns):
            excess = left[column] - weight * means[column]
            spread += excess * excess * scale[column]
        # Scaled by the means this is Pearson's statistic, which bounds the gain in logs.
        if spread * whole > cursor["bar"] * balance and is_allowed(
            size, weight, rules.min_leaf, cursor
        ):
            gain = spread * whole / balance
            if rules.uses_logs:
                gain = _gain_in_logs(left, means, weight, rules.is_classifier, cursor)
            excess = left[0] - weight * means[0]
            if gain > cursor["bar"] and _means_keep_order(excess, weight, cursor):
                best, cursor["bar"] = slot, gain + MARGIN * cursor["ceiling"]
    for cell in range(n_cells * is_tabled):
        cells[cell] = 0.0
    return best


@step
def _add_amounts(item: Floats, totals: Floats) -> None:
    # Most models have one output, which is quicker outside the loop.
    totals[_position(item[COLUMN])] += item[AMOUNT]
    for at in range(2, len(item) - AMOUNT, 2):
        totals[_position(item[COLUMN + at])] += item[AMOUNT + at]


@step
def _gain_in_logs(
    left: Floats, means: Floats, weight: float, is_classifier: bool, cursor: Any
) -> float:
    gain = 0.0
    for column in range(cursor["n_columns"]):
        total = cursor["weight"] * means[column]
        right, expected = total - left[column], weight * means[column]
        # A Poisson mean must be positive.
        if not is_classifier and min(left[column], right) <= MARGIN * total:
            return -math.inf
        gain += _surprise(left[column], expected) + _surprise(right, total - expected)
    return gain
