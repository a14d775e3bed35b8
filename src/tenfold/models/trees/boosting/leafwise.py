"""The kernel that grows boosting's trees, always splitting the leaf that gains most."""

from typing import Any, NamedTuple

import numpy as np

from tenfold.models.trees.boosting.binning import Binned
from tenfold.models.trees.boosting.derivatives import Objective, derive
from tenfold.models.trees.boosting.histograms import (
    COUNT,
    GRADIENT,
    HESSIAN,
    LEAF,
    MARGIN,
    MIN_HESSIAN,
    Rules,
    best_cut,
    best_value,
    fill_feature,
    fill_histogram,
    order_categories,
    row_cost,
    score,
)
from tenfold.models.trees.categories import ABSENT, LEFT, RIGHT, write_subset
from tenfold.runtime.arrays import Array, Floats, Ints
from tenfold.runtime.jit import kernel
from tenfold.runtime.primitives import draw_below, scramble, signed, step, unsigned, zero_table

# Why the kernel returned. For a large histogram it stops so that threads can fill it.
DONE, PAUSED, NEEDS_HISTOGRAM = range(3)
_SHARED_CELLS = 200_000
_BUDGET = 10_000_000
_HISTOGRAM_BYTES = 2**27

# `small` and `large` are the newest leaves. If `is_waiting`, their splits are still to be found.
_CURSOR = np.dtype(
    [(name, np.int64) for name in ("tree", "n_nodes", "n_open", "n_free", "small", "large")]
    + [("round", np.int64), ("is_waiting", np.int64)]
)
# The rows of `Work.lists` and of `Work.orders`.
_FEATURES, _OPEN, _FREE = range(3)
_ALL, _IN_USE, _SORTED = range(3)


class Work(NamedTuple):
    """One thread's scratch space."""

    cursor: Array
    leaves: Array
    # For each leaf, the way that each bin of its best split goes.
    sides: Array
    lists: Array
    # The rows, grouped by leaf; then as much spare room.
    rows: Array
    pairs: Floats
    histograms: Floats
    table: Floats
    orders: Array
    keys: Floats
    seen: Ints


class Output(NamedTuple):
    """Room for many trees, each with a full allowance of nodes. Node i has value i."""

    nodes: Array
    values: Floats
    subsets: Array
    sizes: Ints


def new_work(binned: Binned, max_leaves: int) -> Work:
    (n_features, n_rows), n_bins = binned.by_feature.shape, len(binned.edges)
    n_kept = max(2, min(max_leaves, _HISTOGRAM_BYTES // (32 * n_bins)))
    return Work(
        cursor=np.zeros(1, _CURSOR),
        leaves=np.zeros(2 * max_leaves, LEAF),
        sides=np.zeros((2 * max_leaves, 256), np.uint8),
        lists=np.zeros((3, max(n_features, max_leaves + 1)), np.uint32),
        rows=np.empty((2, n_rows), np.uint32),
        pairs=np.empty((n_rows, 2)),
        histograms=zero_table(n_kept * n_bins).reshape(n_kept, n_bins, -1),
        table=zero_table(256),
        orders=np.tile(np.arange(256, dtype=np.uint8), (3, 1)),
        keys=np.empty(256),
        seen=np.zeros(4, np.int64),
    )


@kernel(allocates=False)
def grow(
    binned: Binned,
    rules: Rules,
    objective: Objective,
    work: Work,
    out: Output,
    base: int,
    stop: int,
    keys: Ints,
) -> int:
    """Grow a round for each key, from the cursor's tree up to `stop`, into places from `base` on.

    The caller works out the derivatives for the first round.
    """
    cursor, leaves, spent = work.cursor[0], work.leaves, 0
    n_features = len(binned.by_feature)
    while cursor["tree"] < stop or cursor["round"] + 1 < len(keys):
        if spent > _BUDGET:
            return PAUSED
        if cursor["tree"] == stop:
            cursor["round"], cursor["tree"] = cursor["round"] + 1, 0
            derive(objective, signed(0), len(objective.y))
        tree, key = cursor["tree"], keys[cursor["round"]]
        place = base + cursor["round"] * len(objective.scores) + tree
        gradients, hessians = objective.gradients[tree], objective.hessians[tree]
        if not cursor["is_waiting"]:
            if cursor["n_nodes"] == 0:
                _plant(gradients, hessians, binned, rules, work)
            elif cursor["n_open"] and cursor["n_nodes"] < 2 * rules.max_leaves - 1:
                _split(place, binned, rules, work, out)
            else:
                _finish(place, objective.scores[tree], rules, work, out)
                continue
            cursor["is_waiting"] = cursor["n_nodes"] < 2 * rules.max_leaves - 1
            small, large = leaves[cursor["small"]], leaves[cursor["large"]]
            if cursor["is_waiting"] and small["histogram"] >= 0:
                rows = work.rows[0][small["start"] : small["stop"]]
                table, parent = work.histograms[small["histogram"]], work.histograms[0][:0]
                if small["depth"]:
                    _gather(small, gradients, hessians, work)
                    parent = work.histograms[large["histogram"]]
                if len(rows) * row_cost(binned.by_row) > _SHARED_CELLS:
                    return NEEDS_HISTOGRAM
                n_groups = len(binned.by_row.bounds) - 1
                fill_histogram(binned.by_row, rows, work.pairs, table, parent, 0, n_groups)
            continue

        cursor["is_waiting"] = False
        for position in range(max(cursor["n_nodes"] - 2, 0), cursor["n_nodes"]):
            leaf = leaves[position]
            spent += (leaf["stop"] - leaf["start"]) * n_features + len(binned.edges)
            if _may_split(leaf, rules):
                if leaf["histogram"] < 0:
                    _gather(leaf, gradients, hessians, work)
                _find_split(
                    position, scramble(scramble(key + tree) + position), binned, rules, work
                )
            if leaf["gain"] > 0:
                work.lists[_OPEN, cursor["n_open"]] = position
                cursor["n_open"] += 1
            if leaf["gain"] <= 0 or not _earns_histogram(leaf, binned, rules):
                _release(leaf, work)
    return DONE


@step
def _may_split(leaf: Any, rules: Rules) -> bool:
    has_rows = leaf["stop"] - leaf["start"] >= 2 * rules.min_leaf
    return has_rows & (leaf["depth"] < rules.max_depth) & (leaf["hessian"] >= 2 * MIN_HESSIAN)


@step
def _earns_histogram(leaf: Any, binned: Binned, rules: Rules) -> bool:
    """Say whether to keep sums for all features, or read just the drawn ones from the rows.

    Kept sums come free to the larger child, by subtraction, but cost time for every bin.
    """
    saving = rules.max_features - row_cost(binned.by_row) / 10
    return (leaf["stop"] - leaf["start"]) * saving > len(binned.edges)


@step
def _claim(leaf: Any, work: Work) -> None:
    work.cursor[0]["n_free"] -= 1
    leaf["histogram"] = work.lists[_FREE, work.cursor[0]["n_free"]]


@step
def _release(leaf: Any, work: Work) -> None:
    if leaf["histogram"] >= 0:
        work.lists[_FREE, work.cursor[0]["n_free"]] = leaf["histogram"]
        work.cursor[0]["n_free"] += 1
        leaf["histogram"] = -1


@step
def _gather(leaf: Any, gradients: Floats, hessians: Floats, work: Work) -> None:
    rows = work.rows[0][leaf["start"] : leaf["stop"]]
    for i in range(len(rows)):
        work.pairs[i, 0], work.pairs[i, 1] = gradients[rows[i]], hessians[rows[i]]


@step
def _plant(gradients: Floats, hessians: Floats, binned: Binned, rules: Rules, work: Work) -> None:
    """Start a tree, with the root's pairs already gathered."""
    cursor, root = work.cursor[0], work.leaves[0]
    gradient = hessian = 0.0
    for row in range(len(gradients)):
        work.rows[0, row] = row
        work.pairs[row, 0], work.pairs[row, 1] = gradients[row], hessians[row]
        gradient += gradients[row]
        hessian += hessians[row]
    for position in range(work.lists.shape[1]):
        work.lists[_FEATURES, position] = work.lists[_FREE, position] = position
    cursor["n_nodes"], cursor["n_free"] = 1, len(work.histograms)
    cursor["n_open"] = cursor["small"] = cursor["large"] = 0
    root["start"], root["stop"], root["depth"], root["histogram"] = 0, len(gradients), 0, -1
    root["gradient"], root["hessian"], root["gain"] = gradient, hessian, 0.0
    root["lowest"], root["highest"] = -np.inf, np.inf
    root["value"] = best_value(gradient, hessian, rules.l2, root)
    if _earns_histogram(root, binned, rules):
        _claim(root, work)


@step
def _find_split(position: int, key: int, binned: Binned, rules: Rules, work: Work) -> None:
    leaf, features, sides = work.leaves[position], work.lists[_FEATURES], work.sides[position]
    rows, n_features = work.rows[0][leaf["start"] : leaf["stop"]], len(binned.by_feature)
    own_score = score(leaf["gradient"], leaf["hessian"], rules.l2, leaf["value"])
    leaf["bar"] = least = own_score + abs(own_score) * (MARGIN - 1)
    for drawn in range(rules.max_features):
        if rules.max_features < n_features:
            other = drawn + draw_below(key + drawn, n_features - drawn)
            features[drawn], features[other] = features[other], features[drawn]
        feature = signed(features[drawn])
        start, n_bins = binned.starts[feature], binned.sizes[feature]
        if leaf["histogram"] >= 0:
            table = work.histograms[leaf["histogram"]][start : start + n_bins]
            used = work.orders[_ALL][:n_bins]
        else:
            table, used, bins = (
                work.table[:n_bins],
                work.orders[_IN_USE],
                binned.by_feature[feature],
            )
            used = used[: fill_feature(bins, n_bins, rows, work.pairs, table, work.seen, used)]

        has_missing = binned.has_missing[feature] and table[n_bins - 1, COUNT] > 0
        is_categorical, ranked = binned.is_categorical[feature], work.orders[_SORTED]
        order = used[: len(used) - has_missing]
        if is_categorical:
            ranked = ranked[: order_categories(table, leaf, ranked, work.keys)]
        # Numbers try missing values on each side. Categories are taken from each end of their
        # order, as far as the middle, since the rare ones always stay on the right.
        for attempt in range(1 + (is_categorical or has_missing)):
            if is_categorical:
                for i in range(len(ranked) // 2 * attempt):
                    ranked[i], ranked[-1 - i] = ranked[-1 - i], ranked[i]
                order = ranked[: (len(ranked) + 1 - attempt) // 2]
            first = n_bins - 1 if attempt and not is_categorical else -1
            cut = best_cut(table, order, first, rules.directions[feature], rules, leaf)
            if cut < 0:
                continue
            leaf["feature"], leaf["last_left"], leaf["missing_left"] = feature, order[cut], attempt
            if is_categorical:
                for i in range(n_bins):
                    sides[i] = RIGHT if table[i, COUNT] else ABSENT
                for i in range(cut + 1):
                    sides[order[i]] = LEFT
                leaf["missing_left"] = sides[n_bins - 1] == LEFT
            if not has_missing:
                leaf["missing_left"] = 2 * leaf["left_count"] > len(rows)

        if leaf["histogram"] < 0:
            for i in used:
                table[i, COUNT] = table[i, GRADIENT] = table[i, HESSIAN] = 0.0
    leaf["gain"] = leaf["bar"] - least


@step
def _split(place: int, binned: Binned, rules: Rules, work: Work, out: Output) -> None:
    """Split the open leaf with the largest gain, and share its histogram out."""
    cursor, leaves, waiting = work.cursor[0], work.leaves, work.lists[_OPEN]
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
    left["gradient"], right["gradient"] = (
        leaf["left_gradient"],
        leaf["gradient"] - leaf["left_gradient"],
    )
    left["hessian"], right["hessian"] = leaf["left_hessian"], leaf["hessian"] - leaf["left_hessian"]
    for child in (left, right):
        child["depth"], child["histogram"], child["gain"] = leaf["depth"] + 1, -1, 0.0
        child["lowest"], child["highest"] = leaf["lowest"], leaf["highest"]
        child["value"] = best_value(child["gradient"], child["hessian"], rules.l2, leaf)
    if rules.directions[feature] > 0:
        left["highest"] = right["lowest"] = (left["value"] + right["value"]) / 2
    elif rules.directions[feature] < 0:
        left["lowest"] = right["highest"] = (left["value"] + right["value"]) / 2

    is_left_larger = n_left > len(moved)
    cursor["small"], cursor["large"] = first + is_left_larger, first + 1 - is_left_larger
    large = leaves[cursor["large"]]
    is_wanted = _may_split(large, rules) & _earns_histogram(large, binned, rules)
    if leaf["histogram"] >= 0 and is_wanted and cursor["n_free"]:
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
        if node["left"] == 0 and rules.updates_scores:
            rows = work.rows[0][leaf["start"] : leaf["stop"]]
            for i in range(len(rows)):
                scores[rows[i]] += value
    out.sizes[place], cursor["n_nodes"] = cursor["n_nodes"], 0
    cursor["tree"] += 1
