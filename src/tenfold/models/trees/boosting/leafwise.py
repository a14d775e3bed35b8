"""The kernel that grows boosting's trees, always splitting the leaf that gains most."""

from typing import Any

import numpy as np

from tenfold.models.trees.boosting import jobs
from tenfold.models.trees.boosting.binning import Binned
from tenfold.models.trees.boosting.derivatives import TrainingLoss
from tenfold.models.trees.boosting.histograms import as_floats, choose_units, row_cost, units_of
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
from tenfold.models.trees.boosting.splits import MIN_HESSIAN, best_value, find_split
from tenfold.models.trees.boosting.teamwork import share
from tenfold.models.trees.categories import ABSENT, write_subset
from tenfold.runtime.arrays import Ints
from tenfold.runtime.jit import kernel
from tenfold.runtime.primitives import scramble, signed, step

# The kernel returns after about this many cells, so that Ctrl-C is heard.
_BUDGET = 200_000_000
# A visit to a row, outside a histogram, takes as long as this many cells inside one.
_ROW_COST = 3.0
# Shards fill histograms of their own if each has this many cells to add for every bin to merge.
_CELLS_PER_BIN = 2
# This part of a sample is drawn by the gradients. The rest, by the hessians, keeps those in view.
_BY_GRADIENT = 0.75
# A sample's weighted sums cannot be more than this many times those of all the rows.
_SAMPLE_ROOM = 16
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

    Say whether that is done, or the budget ran out first. If the trees of a round are shared among
    several growers, the caller works out the derivatives.
    """
    cursor, leaves, spent = work.cursor[0], work.leaves, 0
    n_features = len(binned.by_feature)
    row_work = _ROW_COST * len(objective.y)
    while cursor["tree"] < stop or cursor["round"] + 1 < len(keys):
        if spent > _BUDGET:
            return False
        if cursor["tree"] == stop:
            cursor["round"], cursor["tree"] = cursor["round"] + 1, 0
        tree = cursor["tree"]
        place = base + cursor["round"] * len(objective.scores) + tree
        if cursor["n_nodes"] == 0:
            cursor["key"] = scramble(keys[cursor["round"]] + tree)
            derives = tree == 0 and stop == len(objective.scores)
            job = jobs.DERIVE if derives else jobs.MEASURE
            share(job, row_work, binned, rules, objective, work)
            _scale(len(objective.y), rules, work)
            share(signed(jobs.PLANT), row_work, binned, rules, objective, work)
            _plant(binned, rules, work)
        elif cursor["n_open"] and cursor["n_nodes"] < 2 * rules.max_leaves - 1:
            _split(place, binned, rules, work, out)
            n_cells = _ROW_COST * leaves[cursor["parent"]]["n_rows"]
            share(signed(jobs.PARTITION), n_cells, binned, rules, objective, work)
        else:
            _finish(place, rules, work, out)
            if rules.updates_scores:
                share(signed(jobs.SCORE), row_work, binned, rules, objective, work)
            cursor["n_nodes"], cursor["tree"] = 0, tree + 1
            continue
        if cursor["n_nodes"] >= 2 * rules.max_leaves - 1:
            continue

        if leaves[cursor["small"]]["histogram"] >= 0:
            _fill_histogram(binned, rules, objective, work)
        for position in range(max(cursor["n_nodes"] - 2, 0), cursor["n_nodes"]):
            leaf = leaves[position]
            spent += leaf["n_rows"] * n_features + len(binned.edges)
            if _may_split(leaf, rules):
                find_split(position, scramble(cursor["key"] + position), binned, rules, work)
            if leaf["gain"] > 0:
                work.lists[OPEN, cursor["n_open"]] = position
                cursor["n_open"] += 1
            else:
                _release(leaf, work)
    return True


@step
def _fill_histogram(binned: Binned, rules: Rules, objective: TrainingLoss, work: Work) -> None:
    """Fill the smaller new leaf's histogram: by shards if it is large, or else by features."""
    n_cells = work.leaves[work.cursor[0]["small"]]["n_rows"] * row_cost(binned.by_row)
    n_shards = len(work.spans)
    job = jobs.FILL_GROUP
    if n_shards > 1 and n_cells > _CELLS_PER_BIN * n_shards * len(binned.edges):
        share(signed(jobs.FILL_SHARD), n_cells, binned, rules, objective, work)
        job, n_cells = jobs.MERGE, n_shards * len(binned.edges)
    share(job, n_cells, binned, rules, objective, work)


@step
def _may_split(leaf: Any, rules: Rules) -> bool:
    has_rows = leaf["n_rows"] >= 2 * rules.min_leaf
    return has_rows & (leaf["depth"] < rules.max_depth) & (leaf["hessian"] >= 2 * MIN_HESSIAN)


@step
def _saving(n_filled: int, n_served: int, binned: Binned, rules: Rules, work: Work) -> float:
    """Return the work saved by sums of all features, over reading the drawn ones from the rows.

    Sums come free to the larger child, by subtraction, but cost time for every bin. Either way
    gives the same tree. Only sums are shared among threads.
    """
    is_cached = binned.by_feature.shape[1] < _CACHED_ROWS
    direct = n_served * ((rules.max_features + 3) & -4) * (1 if is_cached else _MISS_COST)
    direct *= len(work.spans)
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
    leaf["n_rows"], leaf["left"] = second // cursor["one_row"], 0
    leaf["value"] = best_value(gradient, hessian, l2, leaf)


@step
def _scale(n_rows: int, rules: Rules, work: Work) -> None:
    """Choose the tree's units, and the chances with which it draws its rows."""
    cursor = work.cursor[0]
    gradient = hessian = 1e-280
    for block in range(len(work.magnitudes)):
        gradient += work.magnitudes[block, 0]
        hessian += work.magnitudes[block, 1]
    cursor["by_gradient"] = rules.subsample * n_rows * _BY_GRADIENT / gradient
    cursor["by_hessian"] = rules.subsample * n_rows * (1 - _BY_GRADIENT) / hessian
    room = _SAMPLE_ROOM if rules.subsample < 1 else 1
    choose_units(room * gradient, room * hessian, cursor)


@step
def _plant(binned: Binned, rules: Rules, work: Work) -> None:
    cursor, root, lists = work.cursor[0], work.leaves[0], work.lists
    first = second = 0
    for shard in range(len(work.totals)):
        first += work.totals[shard, 0]
        second += work.totals[shard, 1]
    for position in range(len(binned.by_size)):
        lists[SHUFFLED, position], lists[DRAWN, position] = position, binned.by_size[position]
    for position in range(work.n_histograms):
        lists[FREE, position] = KEPT + 2 * position * len(binned.edges)
    cursor["n_nodes"], cursor["n_free"] = 1, work.n_histograms
    cursor["n_open"] = cursor["small"] = cursor["large"] = 0
    root["depth"] = 0
    root["lowest"], root["highest"] = -np.inf, np.inf
    _start_leaf(root, first, second, rules.l2, cursor)
    if cursor["saving"] >= 0:
        _claim(root, work)
    saving = _saving(root["n_rows"], root["n_rows"], binned, rules, work)
    cursor["saving"] = cursor["saving"] / 2 + saving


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
        for i in range(len(edges)):
            sides[i] = leaf["missing_left"] if sides[i] == ABSENT else sides[i]
    else:
        node["threshold"] = edges[leaf["last_left"]]
        for i in range(len(edges)):
            sides[i] = i <= leaf["last_left"] if i < n_present else leaf["missing_left"]

    cursor["parent"], leaf["left"] = position, first
    left, right = leaves[first], leaves[first + 1]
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

    is_left_larger = left["n_rows"] > right["n_rows"]
    cursor["small"], cursor["large"] = first + is_left_larger, first + 1 - is_left_larger
    small, large = leaves[cursor["small"]], leaves[cursor["large"]]
    is_needed = _may_split(large, rules) & (cursor["n_nodes"] < 2 * rules.max_leaves - 1)
    saving = _saving(small["n_rows"], leaf["n_rows"], binned, rules, work) * is_needed
    cursor["saving"] += max(saving, 0.0)
    if leaf["histogram"] >= 0 and saving > 0 and cursor["n_free"]:
        large["histogram"] = leaf["histogram"]
        _claim(small, work)
    else:
        _release(leaf, work)


@step
def _finish(place: int, rules: Rules, work: Work, out: Output) -> None:
    cursor = work.cursor[0]
    # A tree that could not split has too little curvature to trust, or nothing to add.
    rate = rules.learning_rate if cursor["n_nodes"] > 1 else 0.0
    for position in range(cursor["n_nodes"]):
        leaf, node = work.leaves[position], out.nodes[place, position]
        node["value"], node["depth"] = place * out.nodes.shape[1] + position, leaf["depth"]
        leaf["value"] *= rate
        out.values[node["value"], 0] = leaf["value"]
        out.counts[node["value"]] = leaf["n_rows"]
    out.sizes[place] = cursor["n_nodes"]
