"""The kernel that grows boosting's trees, always splitting the leaf that gains most."""

from typing import Any

import numpy as np

from tenfold.models.trees.boosting.binning import Binned
from tenfold.models.trees.boosting.derivatives import TrainingLoss, derive
from tenfold.models.trees.boosting.histograms import as_floats, round_pairs, row_cost
from tenfold.models.trees.boosting.records import (
    DRAWN,
    FREE,
    KEPT,
    OPEN,
    SHUFFLED,
    Output,
    Rules,
    Work,
)
from tenfold.models.trees.boosting.splits import MIN_HESSIAN, best_value, find_split, units_of
from tenfold.models.trees.boosting.teamwork import fill_histogram
from tenfold.models.trees.categories import write_subset
from tenfold.runtime.arrays import Array, Floats, Ints
from tenfold.runtime.jit import kernel
from tenfold.runtime.primitives import scramble, signed, step, unsigned

_BUDGET = 20_000_000
# Clearing and subtracting a bin, against adding a row to one.
_BIN_COST = 0.7
# With more rows than this, reading single cells misses the cache, and costs so many times as much.
_CACHED_ROWS, _MISS_COST = 200_000, 3


@kernel(allocates=False, unrolls=False)
def grow(
    binned: Binned,
    rules: Rules,
    objective: TrainingLoss,
    work: Work,
    out: Output,
    base: int,
    stop: int,
    keys: Ints,
) -> bool:
    """Grow a round for each key, from the cursor's tree up to `stop`, into places from `base` on.

    Say whether that is done, or the budget ran out first. The caller works out the derivatives for
    the first round.
    """
    cursor, leaves, spent = work.cursor[0], work.leaves, 0
    n_features = len(binned.by_feature)
    while cursor["tree"] < stop or cursor["round"] + 1 < len(keys):
        if spent > _BUDGET:
            return False
        if cursor["tree"] == stop:
            cursor["round"], cursor["tree"] = cursor["round"] + 1, 0
            derive(objective, signed(0), len(objective.y))
        tree, key = cursor["tree"], keys[cursor["round"]]
        place = base + cursor["round"] * len(objective.scores) + tree
        if cursor["n_nodes"] == 0:
            _plant(objective.gradients[tree], objective.hessians[tree], binned, rules, work)
        elif cursor["n_open"] and cursor["n_nodes"] < 2 * rules.max_leaves - 1:
            _split(place, binned, rules, work, out)
        else:
            _finish(place, objective.scores[tree], rules, work, out)
            continue
        if cursor["n_nodes"] >= 2 * rules.max_leaves - 1:
            continue

        small = leaves[cursor["small"]]
        if small["histogram"] >= 0:
            if small["depth"]:
                _gather_pairs(work.rows[0][small["start"] : small["stop"]], work.pairs)
            fill_histogram(binned.by_row, work)
        for position in range(max(cursor["n_nodes"] - 2, 0), cursor["n_nodes"]):
            leaf = leaves[position]
            spent += (leaf["stop"] - leaf["start"]) * n_features + len(binned.edges)
            if _may_split(leaf, rules):
                find_split(position, scramble(scramble(key + tree) + position), binned, rules, work)
            if leaf["gain"] > 0:
                work.lists[OPEN, cursor["n_open"]] = position
                cursor["n_open"] += 1
            else:
                _release(leaf, work)
    return True


@step
def _gather_pairs(rows: Array, pairs: Ints) -> None:
    for i in range(len(rows)):
        source = unsigned(2 * rows[i])
        pair = pairs[0, source], pairs[0, source + unsigned(1)]
        pairs[1, unsigned(2 * i)], pairs[1, unsigned(2 * i + 1)] = pair


@step
def _may_split(leaf: Any, rules: Rules) -> bool:
    has_rows = leaf["stop"] - leaf["start"] >= 2 * rules.min_leaf
    return has_rows & (leaf["depth"] < rules.max_depth) & (leaf["hessian"] >= 2 * MIN_HESSIAN)


@step
def _saving(n_filled: int, n_served: int, binned: Binned, rules: Rules) -> float:
    """Return the work saved by sums of all features, over reading the drawn ones from the rows.

    Sums come free to the larger child, by subtraction, but cost time for every bin. Either way
    gives the same tree.
    """
    is_cached = binned.by_feature.shape[1] < _CACHED_ROWS
    direct = n_served * ((rules.max_features + 3) & -4) * (1 if is_cached else _MISS_COST)
    return direct - n_filled * (row_cost(binned.by_row) + 2) - _BIN_COST * len(binned.edges)


@step
def _claim(leaf: Any, work: Work) -> None:
    work.cursor[0]["n_free"] -= 1
    leaf["histogram"] = work.lists[FREE, work.cursor[0]["n_free"]]


@step
def _release(leaf: Any, work: Work) -> None:
    if leaf["histogram"] >= 0:
        work.lists[FREE, work.cursor[0]["n_free"]] = leaf["histogram"]
        work.cursor[0]["n_free"] += 1
        leaf["histogram"] = -1


@step
def _start_leaf(leaf: Any, first: int, second: int, l2: float, cursor: Any) -> None:
    """Give a leaf, whose bounds are set, its pair and its value."""
    gradient, hessian = as_floats(first, second, units_of(cursor))
    leaf["first"], leaf["second"], leaf["histogram"], leaf["gain"] = first, second, -1, 0.0
    leaf["gradient"], leaf["hessian"] = gradient, hessian
    leaf["value"] = best_value(gradient, hessian, l2, leaf)


@step
def _plant(gradients: Floats, hessians: Floats, binned: Binned, rules: Rules, work: Work) -> None:
    cursor, root, lists, n_rows = work.cursor[0], work.leaves[0], work.lists, len(gradients)
    first, second = round_pairs(gradients, hessians, cursor, work.pairs[0])
    for row in range(n_rows):
        work.rows[0, row] = row
    for position in range(len(binned.by_size)):
        lists[SHUFFLED, position], lists[DRAWN, position] = position, binned.by_size[position]
    for position in range(work.n_histograms):
        lists[FREE, position] = KEPT + 2 * position * len(binned.edges)
    cursor["n_nodes"], cursor["n_free"] = 1, work.n_histograms
    cursor["n_open"] = cursor["small"] = cursor["large"] = 0
    root["start"], root["stop"], root["depth"] = 0, n_rows, 0
    root["lowest"], root["highest"] = -np.inf, np.inf
    _start_leaf(root, first, second, rules.l2, cursor)
    if cursor["saving"] >= 0:
        _claim(root, work)
    cursor["saving"] = cursor["saving"] / 2 + _saving(n_rows, n_rows, binned, rules)


@step
def _split(place: int, binned: Binned, rules: Rules, work: Work, out: Output) -> None:
    """Split the open leaf with the largest gain, and share its histogram out."""
    cursor, leaves, waiting = work.cursor[0], work.leaves, work.lists[OPEN]
    best = 0
    for i in range(cursor["n_open"]):
        if leaves[waiting[i]]["gain"] > leaves[waiting[best]]["gain"]:
            best = i
    position, first = signed(waiting[best]), cursor["n_nodes"]
    cursor["n_open"] -= 1
    cursor["n_nodes"] += 2
    waiting[best] = waiting[cursor["n_open"]]
    leaf, sides, index = (
        leaves[position],
        work.sides[position],
        place * out.nodes.shape[1] + position,
    )
    feature, node = leaf["feature"], out.nodes[place, position]
    edges = binned.edges[binned.starts[feature] :][: binned.sizes[feature]]
    node["feature"], node["left"], node["missing_left"] = feature, first, leaf["missing_left"]
    n_present = len(edges) - binned.has_missing[feature]
    if binned.is_categorical[feature]:
        node["threshold"], node["subset"] = np.nan, index + 1
        write_subset(edges[:n_present], sides, node, out.subsets[index + 1])
    else:
        node["threshold"] = edges[leaf["last_left"]]
        for i in range(len(edges)):
            sides[i] = i <= leaf["last_left"] if i < n_present else leaf["missing_left"]

    rows, spare, bins = (
        work.rows[0][leaf["start"] : leaf["stop"]],
        work.rows[1],
        binned.by_feature[feature],
    )
    n_left = 0
    for i in range(len(rows)):
        rows[unsigned(n_left)] = spare[unsigned(i - n_left)] = row = rows[i]
        n_left += sides[bins[row]]
    moved = rows[n_left:]
    for i in range(len(moved)):
        moved[i] = spare[i]

    left, right = leaves[first], leaves[first + 1]
    left["start"], right["stop"] = leaf["start"], leaf["stop"]
    left["stop"] = right["start"] = leaf["start"] + n_left
    pair = leaf["left_first"], leaf["left_second"]
    for child in (left, right):
        child["lowest"], child["highest"] = leaf["lowest"], leaf["highest"]
        child["depth"] = leaf["depth"] + 1
        _start_leaf(child, pair[0], pair[1], rules.l2, cursor)
        pair = leaf["first"] - pair[0], leaf["second"] - pair[1]
    for word in range(rules.groups.shape[1]):
        shared = work.groups[position, word] & rules.groups[feature, word]
        work.groups[first, word] = work.groups[first + 1, word] = shared
    if rules.directions[feature] > 0:
        left["highest"] = right["lowest"] = (left["value"] + right["value"]) / 2
    elif rules.directions[feature] < 0:
        left["lowest"] = right["highest"] = (left["value"] + right["value"]) / 2

    is_left_larger = n_left > len(moved)
    cursor["small"], cursor["large"] = first + is_left_larger, first + 1 - is_left_larger
    large = leaves[cursor["large"]]
    is_needed = _may_split(large, rules) & (cursor["n_nodes"] < 2 * rules.max_leaves - 1)
    saving = _saving(min(n_left, len(moved)), len(rows), binned, rules) * is_needed
    cursor["saving"] += max(saving, 0.0)
    if leaf["histogram"] >= 0 and saving > 0 and cursor["n_free"]:
        large["histogram"] = leaf["histogram"]
        _claim(leaves[cursor["small"]], work)
    else:
        _release(leaf, work)


@step
def _finish(place: int, scores: Floats, rules: Rules, work: Work, out: Output) -> None:
    cursor = work.cursor[0]
    # A tree that could not split has too little curvature to trust, or nothing to add.
    rate = rules.learning_rate if cursor["n_nodes"] > 1 else 0.0
    for position in range(cursor["n_nodes"]):
        leaf, node = work.leaves[position], out.nodes[place, position]
        node["value"], node["depth"] = place * out.nodes.shape[1] + position, leaf["depth"]
        out.values[node["value"], 0] = value = rate * leaf["value"]
        out.counts[node["value"]] = leaf["stop"] - leaf["start"]
        if node["left"] == 0 and rules.updates_scores:
            rows = work.rows[0][leaf["start"] : leaf["stop"]]
            for i in range(len(rows)):
                scores[rows[i]] += value
    out.sizes[place], cursor["n_nodes"] = cursor["n_nodes"], 0
    cursor["tree"] += 1
