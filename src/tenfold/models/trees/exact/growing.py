"""The kernel that grows trees depth first, and can stop and resume between any two features."""

import math
from typing import Any, NamedTuple

import numpy as np

from tenfold.inference.trees.nodes import IMPURITY, ROWS, WEIGHT
from tenfold.inference.trees.walking import MAX_CATEGORIES
from tenfold.models.trees.categories import ABSENT, LEFT, write_subset
from tenfold.models.trees.columns import Columns, Exceptions
from tenfold.models.trees.exact.cuts import (
    cut_scalar,
    cut_vector,
    list_items,
    measure_classes,
    measure_numbers,
)
from tenfold.models.trees.exact.medians import Ranked, cut_medians, measure_medians
from tenfold.models.trees.exact.ranking import at_random, by_lot, by_mean, by_value, missing_first
from tenfold.models.trees.exact.records import (
    AMOUNT,
    COLUMN,
    CURSOR,
    MASS,
    PENDING,
    SIZE,
    Output,
    Rules,
    Task,
    add_node,
)
from tenfold.models.trees.exact.sifting import FEWEST_SIFTED, sift
from tenfold.runtime.arrays import Array, Floats, Ints
from tenfold.runtime.jit import kernel
from tenfold.runtime.primitives import (
    draw_below,
    midpoint,
    scramble,
    signed,
    step,
    unsigned,
    zero_table,
)

# Cells to visit before returning to Python: about ten milliseconds.
_BUDGET = 2_000_000
# With many classes, categories are ordered by the share of each of this many in turn.
_MAX_ORDERINGS = 8

# The rows of `Work.lists` and of `Work.features`.
MEMBERS, _CODES, _SLOTS, _POSITIONS, _SIDES, _LINKS = range(6)
_ORDER, _SWAPS, _PURE, _RENAMED = range(4)


class Work(NamedTuple):
    """One thread's scratch space."""

    cursor: Array
    pending: Array
    lists: Array
    features: Array
    marks: Ints
    # The open node's items, then fewer that stand for them in one column.
    items: Floats
    table: Floats
    totals: Floats


def new_work(columns: Columns, n_rows: int, n_outputs: int, width: int) -> Work:
    n_features, n_values = len(columns.codes), np.diff(columns.value_starts).max()
    n_slots = n_rows + width + MAX_CATEGORIES + 1
    features = np.zeros((4, max(n_features, width)), np.uint32)
    features[_ORDER] = np.arange(features.shape[1])
    return Work(
        cursor=np.zeros(1, CURSOR),
        pending=np.empty(n_rows + 1, PENDING),
        lists=np.zeros((_LINKS + 2, n_slots), np.uint32),
        features=features,
        marks=np.zeros((4, n_values // 64 + 1), np.int64),
        items=np.empty((2, n_rows + width, AMOUNT + 2 * n_outputs)),
        table=zero_table(n_slots),
        totals=np.zeros((3, width)),
    )


@kernel(allocates=False, unrolls=False)
def grow(
    columns: Columns, task: Task, rules: Rules, work: Work, out: Output, ranked: Ranked | None
) -> bool:
    """Work until the budget is spent or `out` is full, and say whether all trees are done.

    `ranked` is for the absolute error. Where it is None, the code for that is not compiled.
    """
    cursor, order, swaps = work.cursor[0], work.features[_ORDER], work.features[_SWAPS]
    n_features, spent = len(task.is_categorical), 0
    while spent < _BUDGET:
        if cursor["n_pending"] == 0:
            out.starts[cursor["n_trees"]] = cursor["n_nodes"]
            if cursor["n_trees"] == len(task.keys):
                return True
        if cursor["n_nodes"] + 3 > len(out.nodes) or cursor["n_subsets"] == len(out.subsets):
            return False
        if cursor["n_pending"] == 0:
            _plant(task, work, out)

        entry = work.pending[cursor["n_pending"] - 1]
        node, rows = out.nodes[entry["node"]], work.lists[MEMBERS][entry["start"] : entry["stop"]]
        if not cursor["is_open"]:
            spent += len(rows)
            cursor["low"], cursor["high"] = entry["low"], entry["high"]
            if not _open(rows, entry["node"], task, rules, work, out, ranked):
                cursor["n_pending"] -= 1
                continue
            if task.deferred[0] <= len(rows) < task.deferred[1]:
                cursor["is_open"] = False
                cursor["n_pending"] -= 1
                cursor["n_deferred"] += 1
                work.pending[-cursor["n_deferred"]] = entry
                continue
            for i in range(len(rows) if len(columns.exceptions.rows) else 0):
                work.lists[_POSITIONS, rows[i]] = i
        tried = cursor["n_tried"]
        is_enough = tried >= rules.max_features and cursor["bar"] > -math.inf
        if tried < n_features and cursor["bar"] < cursor["ceiling"] and not is_enough:
            # One step of a shuffle that depends only on the node's key.
            key = scramble(entry["key"]) + 3 + tried
            swaps[tried] = other = tried + draw_below(key, n_features - tried)
            order[tried], order[other] = order[other], order[tried]
            cursor["n_tried"] += 1
            feature = signed(order[tried])
            is_categorical = task.is_categorical[feature]
            cursor["direction"] = rules.directions[feature]
            spent += 8 + _try(
                feature, is_categorical, key, rows, node, columns, rules, work, ranked
            )
            continue

        for back in range(tried - 1, -1, -1):
            order[back], order[swaps[back]] = order[swaps[back]], order[back]
        cursor["is_open"] = False
        cursor["n_pending"] -= 1
        if cursor["bar"] > -math.inf:
            _split(rows, node, task.is_categorical[node["feature"]], columns, work, out)
            _pass_bounds(rules.directions[node["feature"]], work.pending, cursor)
    return False


@step
def _pass_bounds(direction: int, pending: Array, cursor: Any) -> None:
    """Keep the two new children, and all below them, on their own sides of the middle."""
    left, right = pending[cursor["n_pending"] - 1], pending[cursor["n_pending"] - 2]
    left["low"] = cursor["middle"] if direction < 0 else cursor["low"]
    left["high"] = cursor["middle"] if direction > 0 else cursor["high"]
    right["low"] = cursor["middle"] if direction > 0 else cursor["low"]
    right["high"] = cursor["middle"] if direction < 0 else cursor["high"]


@step
def _plant(task: Task, work: Work, out: Output) -> None:
    """Start the next tree, with the rows that have weight in it."""
    cursor = work.cursor[0]
    weights, rows = task.weights[cursor["n_trees"]], work.lists[MEMBERS]
    count, total = 0, 0.0
    for row in range(len(weights)):
        rows[unsigned(count)] = row
        count += weights[row] > 0
        total += weights[row]
    cursor["root"], cursor["tree_weight"] = cursor["n_nodes"], task.whole_weight or total
    add_node(
        signed(0), count, task.keys[cursor["n_trees"]], task.depth, work.pending[0], out, cursor
    )
    work.pending[0]["low"], work.pending[0]["high"] = -math.inf, math.inf
    cursor["n_trees"] += 1
    cursor["n_pending"] = 1


@step
def _open(
    rows: Array,
    position: int,
    task: Task,
    rules: Rules,
    work: Work,
    out: Output,
    ranked: Ranked | None,
) -> bool:
    """Record a node's value and impurity, and say whether it may be split."""
    cursor, node = work.cursor[0], out.nodes[position]
    items, value, means = work.items[0][: len(rows)], out.values[cursor["n_values"]], work.totals[0]
    list_items(rows, task.weights[cursor["n_trees"] - 1], task.targets, items, value, cursor)
    node["value"] = cursor["n_values"]
    if rules.is_classifier:
        renamed = work.features[_RENAMED]
        impurity = measure_classes(items, value, means, renamed, rules.uses_logs, cursor)
    else:
        impurity = measure_numbers(items, value, means, rules.uses_logs, cursor)
        if ranked is not None:
            impurity = measure_medians(rows, items, ranked, value, cursor)
    cursor["value"], value[0] = value[0], min(max(value[0], cursor["low"]), cursor["high"])
    if rules.is_classifier and value[0] != cursor["value"]:
        value[1] = 1 - value[0]
    elif rules.is_classifier and cursor["n_columns"] == 1 and not cursor["is_scalar"]:
        # Half of a forest's nodes are pure leaves, so those of a class share one row.
        pure, label = work.features[_PURE], unsigned(task.targets[rows[0], 0])
        if pure[label] == 0:
            pure[label] = cursor["n_values"] + 1
        node["value"] = pure[label] - 1
    cursor["n_values"] += node["value"] == cursor["n_values"]
    statistics, weight = out.statistics[position], cursor["weight"]
    statistics[ROWS], statistics[WEIGHT], statistics[IMPURITY] = len(rows), weight, impurity

    cursor["min_weight"] = rules.min_weight_share * cursor["tree_weight"]
    cursor["n_tried"], cursor["bar"] = 0, -math.inf
    cursor["is_open"] = (
        (impurity > 0)
        & (node["depth"] < rules.max_depth)
        & (len(rows) >= rules.min_split)
        & (weight >= 2 * cursor["min_weight"])
        & (impurity * weight >= rules.min_gain * cursor["tree_weight"])
    )
    return cursor["is_open"] != 0


@step
def _few_items(feature: int, rows: Array, exceptions: Exceptions, work: Work) -> int:
    """List the node's unusual cells, then stand in for all the others with one item a total."""
    cursor, codes, items, own = work.cursor[0], work.lists[_CODES], work.items[0], work.items[1]
    rest, count, weight = work.totals[1], 0, cursor["weight"]
    for column in range(cursor["n_columns"]):
        rest[column] = work.totals[0, column] * weight
    for cell in range(exceptions.starts[feature], exceptions.starts[feature + 1]):
        i = work.lists[_POSITIONS, exceptions.rows[cell]]
        if i < len(rows) and rows[i] == exceptions.rows[cell]:
            codes[count] = exceptions.codes[cell]
            for field in range(items.shape[1]):
                own[count, field] = items[i, field]
            weight -= items[i, MASS]
            for at in range(0, items.shape[1] - AMOUNT, 2):
                column = 0 if cursor["is_scalar"] else int(items[i, COLUMN + at])
                rest[column] -= items[i, AMOUNT + at]
            count += 1
    if count in (0, len(rows)):
        return count
    for column in range(cursor["n_columns"]):
        codes[count + column] = exceptions.usual[feature]
        for field in range(items.shape[1]):
            own[count + column, field] = 0.0
        own[count + column, AMOUNT], own[count + column, COLUMN] = rest[column], column
    own[count, SIZE], own[count, MASS] = len(rows) - count, weight
    return count + cursor["n_columns"]


@step
def _try(
    feature: int,
    is_categorical: Any,
    key: int,
    rows: Array,
    node: Any,
    columns: Columns,
    rules: Rules,
    work: Work,
    ranked: Ranked | None,
) -> int:
    """Put the feature's best split in the node if it beats the others. Return the cells read."""
    cursor, items, codes = work.cursor[0], work.items[0], work.lists[_CODES]
    cells, exceptions = columns.codes[feature], columns.exceptions
    cost = exceptions.starts[feature + 1] - exceptions.starts[feature]
    values = columns.values[columns.value_starts[feature] : columns.value_starts[feature + 1]]
    is_every_row = len(cells) > 0 and (exceptions.usual[feature] < 0 or 2 * cost >= len(rows))
    if ranked is not None:
        count, cost = len(rows), cost + 16 * len(rows)
        _read_codes(feature, rows, columns, work)
    elif is_every_row:
        count = cost = len(rows)
        for i in range(count):
            codes[i] = cells[rows[i]]
    else:
        count, items = _few_items(feature, rows, exceptions, work), work.items[1]
    codes, slots = codes[:count], work.lists[_SLOTS][:count]
    lowest, highest = np.uint32(len(values)), np.uint32(0)
    for i in range(count):
        lowest, highest = min(lowest, codes[i]), max(highest, codes[i])
    low, high = signed(lowest), signed(highest)
    if low >= high:
        return cost

    has_missing, n_columns, key = high == len(values), cursor["n_columns"], scramble(key)
    is_ordered = not (is_categorical or has_missing or rules.is_random or cursor["direction"])
    is_many = count >= FEWEST_SIFTED and high - low > count
    if ranked is None and is_ordered and is_many and cursor["is_scalar"] and is_every_row:
        mean, spare = work.totals[0, 0], work.lists[_LINKS:]
        count = sift(
            work.lists[_CODES],
            low,
            high,
            work.items,
            slots,
            work.table,
            spare,
            mean,
            rules.min_leaf,
            cursor,
        )
        if count == 0:
            return cost
        codes, slots, items = codes[:count], slots[:count], work.items[1]
    n_orderings = min(n_columns, _MAX_ORDERINGS) if is_categorical else 1 + has_missing
    n_slots, drawn, links = 2, math.nan, work.lists[_LINKS:]
    for ordering in range(1 if rules.is_random else n_orderings):
        if rules.is_random and is_categorical:
            by_lot(codes, high, key, slots, links[0])
        elif rules.is_random:
            drawn = at_random(codes, low, high, values, key, slots)
        elif is_categorical:
            column = -1 if cursor["is_scalar"] else (key % n_columns + ordering) % n_columns
            n_slots = by_mean(codes, high, items, column, slots, work.table, links)
        elif ordering == 0:
            n_slots = by_value(codes, low, high, slots, work.marks)
        else:
            missing_first(codes, len(values), slots)
            n_slots += 1
        if ranked is not None:
            cut = cut_medians(rows, items, slots, n_slots, links, ranked, rules, cursor)
        elif cursor["is_scalar"]:
            cut = cut_scalar(items, slots, n_slots, work.table, work.totals[0, 0], rules, cursor)
        else:
            cut = cut_vector(items, slots, n_slots, work.table, links, work.totals, rules, cursor)
        if cut < 0:
            continue
        node["feature"], cursor["has_missing"] = feature, has_missing
        if is_categorical:
            _choose_categories(codes, slots, cut, len(values), work.lists[_SIDES], node)
        else:
            node["threshold"] = drawn
            _choose_codes(codes, slots, cut, len(values), node, cursor)
    return cost * n_orderings * (1 + n_columns // 8)


@step
def _choose_categories(
    codes: Array, slots: Array, cut: int, missing: int, sides: Array, node: Any
) -> None:
    for code in range(missing + 1):
        sides[code] = ABSENT
    for i in range(len(codes)):
        sides[codes[i]] = slots[i] <= cut
    node["threshold"], node["missing_left"] = math.nan, sides[missing] == LEFT


@step
def _choose_codes(
    codes: Array, slots: Array, cut: int, n_values: int, node: Any, cursor: Any
) -> None:
    """Note a code that no value on the left exceeds. Only the best split's values are looked up."""
    missing, none = np.int32(n_values), np.int32(-1)
    below, highest = none, none
    for i in range(len(codes)):
        code, is_left = np.int32(codes[i]), slots[i] <= np.uint32(cut)
        highest = max(highest, code if is_left else none)
        below = max(below, code if is_left & (code != missing) else none)
    node["missing_left"], cursor["last_left"] = highest == missing, below


@step
def _place_threshold(codes: Array, last_left: int, values: Floats, node: Any) -> None:
    """Cut midway between the nearest values on the two sides, unless a threshold was drawn."""
    missing, none = np.int32(len(values)), np.int32(-1)
    below, above = none, missing
    for i in range(len(codes)):
        code = np.int32(codes[i])
        is_left = code <= np.int32(last_left)
        below = max(below, code if is_left else none)
        above = min(above, missing if is_left else code)
    if below < 0 or above == missing:
        node["threshold"] = -math.inf if below < 0 else math.inf
    elif node["threshold"] != node["threshold"]:
        node["threshold"] = midpoint(values[below], values[above])


@step
def _read_codes(feature: int, rows: Array, columns: Columns, work: Work) -> None:
    codes = work.lists[_CODES]
    cells, exceptions = columns.codes[feature], columns.exceptions
    if len(cells) == 0:
        for i in range(len(rows)):
            codes[i] = exceptions.usual[feature]
        for cell in range(exceptions.starts[feature], exceptions.starts[feature + 1]):
            at = work.lists[_POSITIONS, exceptions.rows[cell]]
            if at < len(rows) and rows[at] == exceptions.rows[cell]:
                codes[at] = exceptions.codes[cell]
    else:
        for i in range(len(rows)):
            codes[i] = cells[rows[i]]


@step
def _split(
    rows: Array, node: Any, is_categorical: Any, columns: Columns, work: Work, out: Output
) -> None:
    """Move the left child's rows to the front, keeping their order, and queue both children."""
    cursor, feature = work.cursor[0], signed(node["feature"])
    codes, spare, sides = work.lists[_CODES], work.lists[_SLOTS], work.lists[_SIDES]
    _read_codes(feature, rows, columns, work)
    values = columns.values[columns.value_starts[feature] : columns.value_starts[feature + 1]]
    also_left = len(values) if node["missing_left"] else -1
    n_left, last_left = 0, cursor["last_left"]
    for i in range(len(rows)):
        code = codes[i]
        is_left = (
            sides[code] == LEFT if is_categorical else (code <= last_left) | (code == also_left)
        )
        rows[unsigned(n_left)] = spare[unsigned(i - n_left)] = rows[i]
        n_left += is_left
    right = rows[n_left:]
    for i in range(len(right)):
        right[i] = spare[i]

    if not cursor["has_missing"]:
        node["missing_left"] = n_left > len(right)
    if is_categorical:
        node["subset"] = cursor["n_subsets"]
        write_subset(values, sides, node, out.subsets[cursor["n_subsets"]])
        cursor["n_subsets"] += 1
    else:
        _place_threshold(codes[: len(rows)], last_left, values, node)

    top, depth = work.pending[cursor["n_pending"] :], signed(node["depth"]) + 1
    start, stop, key = top[0]["start"], top[0]["stop"], scramble(top[0]["key"])
    node["left"] = cursor["n_nodes"] - cursor["root"]
    add_node(start, start + n_left, key + 1, depth, top[1], out, cursor)
    add_node(start + n_left, stop, key + 2, depth, top[0], out, cursor)
    cursor["n_pending"] += 2
