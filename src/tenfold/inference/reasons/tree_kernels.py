"""The walks behind `trees.TreeParts`. Cells have a row for each feature, and parts for each column.

An edge leads into a node, and a root has one from nowhere. A tree's edges are in depth-first order.
"""

import math
from typing import Any

import numpy as np

from tenfold.inference.trees.walking import MAX_CATEGORIES
from tenfold.runtime.arrays import Array, Floats, Ints
from tenfold.runtime.jit import kernel
from tenfold.runtime.lanes import WIDTH, load, store
from tenfold.runtime.primitives import step, unsigned

EDGE = np.dtype(
    [
        # The share of the background that passes this column's splits above, and this one too.
        ("before", np.float64),
        ("after", np.float64),
        ("log_reach", np.float64),
        ("parent_log_reach", np.float64),
        ("node", np.int32),
        ("parent", np.int32),
        ("is_left", np.int32),
        ("column", np.int32),
        ("depth", np.int32),
        # The depth of the last edge above on the same column, or 0.
        ("earlier", np.int32),
        # How many distinct columns the path has.
        ("n_columns", np.int32),
        # A row of the values, or -1 if the walk goes on.
        ("value", np.int32),
    ]
)


@step
def _goes_left(node: Any, x: float, subsets: Array) -> bool:
    if node["subset"]:
        code = int(abs(x)) if abs(x) < MAX_CATEGORIES else MAX_CATEGORIES
        if subsets[node["subset"], code >> 3] >> (code & 7) & 1:
            return True
    return (x <= node["threshold"]) | ((x != x) & (node["missing_left"] != 0))


@kernel
def survey(
    nodes: Array,
    subsets: Array,
    starts: Ints,
    cells: Floats,
    owners: Ints,
    shares: Floats,
    sizes: Ints,
    edges: Array,
) -> None:
    """Fill `edges` by sending down the background, of which column j has `sizes[j]` values."""
    depths, parents = np.zeros(len(nodes), np.int32), np.zeros(len(nodes), np.int32)
    for tree in range(len(starts) - 1):
        for node in range(starts[tree], starts[tree + 1]):
            for side in range(2 if nodes[node]["left"] else 0):
                child = starts[tree] + nodes[node]["left"] + side
                depths[child], parents[child] = depths[node] + 1, node
    deepest = depths.max()
    passes = np.zeros((deepest + 1, cells.shape[1]), np.int32)
    path, waiting = np.zeros(deepest + 1, np.int32), np.zeros(deepest + 2, np.int32)
    count = 0
    for tree in range(len(starts) - 1):
        waiting[0], n_waiting = starts[tree], 1
        while n_waiting:
            n_waiting -= 1
            node, edge = waiting[n_waiting], edges[count]
            depth, path[depths[node]] = depths[node], count
            count += 1
            for side in range(2 if nodes[node]["left"] else 0):
                waiting[n_waiting] = starts[tree] + nodes[node]["left"] + side
                n_waiting += 1
            edge["node"], edge["depth"], edge["before"], edge["after"] = node, depth, 1.0, 1.0
            if depth == 0:
                continue
            split, above = nodes[parents[node]], edges[path[depth - 1]]
            column, earlier = owners[split["feature"]], depth - 1
            while earlier and edges[path[earlier]]["column"] != column:
                earlier -= 1
            is_left, after = node == starts[tree] + split["left"], 0.0
            for i in range(sizes[column]):
                passes[depth, i] = (earlier == 0 or passes[earlier, i] != 0) and (
                    _goes_left(split, cells[split["feature"], i], subsets) == is_left
                )
                after += passes[depth, i] * shares[column, i]
            before = edges[path[earlier]]["after"]
            edge["before"], edge["after"], edge["earlier"] = before, after, earlier
            edge["parent"], edge["is_left"], edge["column"] = parents[node], is_left, column
            edge["n_columns"] = above["n_columns"] + (earlier == 0)
            edge["parent_log_reach"] = above["log_reach"]
            share = max(after / before, 1e-300) if before else 0.5
            edge["log_reach"] = above["log_reach"] + math.log(share)


@step
def _pass(edge: Any, split: Any, subsets: Array, cells: Floats, passes: Floats) -> bool:
    """Mark the rows that pass all splits on the edge's column so far, and say if anything does."""
    x, before, after = cells[split["feature"]], passes[edge["earlier"]], passes[edge["depth"]]
    limit, left, count = split["threshold"], edge["is_left"] != 0, 0
    if split["subset"]:
        for row in range(len(x)):
            after[row] = before[row] * (_goes_left(split, x[row], subsets) == left)
    else:
        for row in range(0, len(x), WIDTH):
            values = load(x, row)
            # A missing value fails either comparison.
            goes_left = 1.0 - (limit < values) if split["missing_left"] else values <= limit
            store(after, row, load(before, row) * (goes_left if left else 1.0 - goes_left))
    if edge["after"]:
        return True
    for row in range(len(x)):
        count += after[row] != 0
    return count > 0


@step
def _descend(edge: Any, points: Floats, passes: Floats, work: Floats, factors: Floats) -> None:
    """Put the column's new factor in the place of its old one, and start the sums of leaves."""
    before, after, depth = edge["before"], edge["after"], edge["depth"]
    # A row that failed the column above, one that fails it here, and one that passes.
    failed = after / before if before else 0.0
    for q, t in enumerate(points):
        old = 1 / (before + t * (1 - before))
        factors[0, q] = after * (1 - t) * old - failed
        factors[1, q] = t * old
    above, products, sums = work[depth - 1, 0], work[depth, 0], work[depth, 1]
    had_passed, has_passed, worths, at = passes[edge["earlier"]], passes[depth], passes[-1], 0
    for row in range(0, len(worths), WIDTH):
        was_on, is_on, worth = load(had_passed, row), load(has_passed, row), load(worths, row)
        for q in range(len(points)):
            product = load(above, at) * (failed + was_on * factors[0, q] + is_on * factors[1, q])
            store(products, at, product)
            store(sums, at, product * worth)
            at += WIDTH


@step
def _ascend(
    edge: Any, rule: Floats, passes: Floats, work: Floats, factors: Floats, parts: Floats
) -> None:
    """Credit the leaves below to the column, less what its earlier edge will credit for them."""
    before, after, depth = edge["before"], edge["after"], edge["depth"]
    for q in range(rule.shape[1]):
        t, weight = rule[0, q], rule[1, q]
        factors[0, q] = -weight * (1 / (1 - t) + (1 - before) / (before + t * (1 - before)))
        factors[1, q] = weight * (1 / (1 - t) + (1 - after) / (after + t * (1 - after)))
    above, sums = work[depth - 1, 1], work[depth, 1]
    had_passed, has_passed, at = passes[edge["earlier"]], passes[depth], 0
    for row in range(0, len(parts), WIDTH):
        was_on, is_on, part = load(had_passed, row), load(has_passed, row), load(parts, row)
        for q in range(rule.shape[1]):
            below = load(sums, at)
            part = part + below * (was_on * factors[0, q] + is_on * factors[1, q])
            store(above, at, load(above, at) + below)
            at += WIDTH
        store(parts, row, part)


@kernel(allocates=False)
def add_parts(
    nodes: Array,
    subsets: Array,
    edges: Array,
    roots: Ints,
    counts: Ints,
    rules: Floats,
    values: Floats,
    cells: Floats,
    slopes: Floats,
    passes: Floats,
    work: Floats,
    factors: Floats,
    path: Ints,
    parts: Floats,
) -> None:
    """The rows fill whole lanes. `passes` and `work` start as ones, and are by depth like `path`.

    `work` has the products and then the sums, at each point for one set of lanes after another.
    The last row of `passes` holds what the current leaf is worth to each row.
    """
    width, n_rows, worth = values.shape[1], cells.shape[1], passes[-1]
    for tree in range(len(counts)):
        count, first_score = counts[tree], tree * width % len(slopes)
        rule = rules[count, :, :count]
        at, stop, depth = roots[tree] + 1, roots[tree + 1], 0
        while at < stop or depth:
            if at == stop or edges[at]["depth"] <= depth:
                done = edges[path[depth]]
                _ascend(done, rule, passes, work, factors, parts[done["column"]])
                depth -= 1
                continue
            edge, path[depth + 1] = edges[at], at
            at += 1
            if not _pass(edge, nodes[edge["parent"]], subsets, cells, passes):
                while at < stop and edges[at]["depth"] > depth + 1:
                    at += 1
                continue
            depth += 1
            for row in range(n_rows):
                worth[row] = 0.0
            for score in range(width if edge["value"] >= 0 else 0):
                value, slope = values[edge["value"], score], slopes[first_score + score]
                for row in range(0, n_rows if value else 0, WIDTH):
                    store(worth, row, load(worth, row) + load(slope, row) * value)
            _descend(edge, rules[count, 0, :count], passes, work, factors)


@kernel(allocates=False)
def add_path_parts(
    nodes: Array,
    subsets: Array,
    starts: Ints,
    owners: Ints,
    gains: Floats,
    cells: Floats,
    slopes: Floats,
    moving: Array,
    at: Array,
    parts: Floats,
) -> None:
    """Credit each split on a row's path with the `gains` of the node that it leads to.

    Here `cells`, `slopes` and `parts` have a row for each row. All rows take a step together, as
    in `walking.walk`.
    """
    width, has_categories = gains.shape[1], len(subsets) > 1
    for position in range(len(starts) - 1):
        tree, worths = nodes[starts[position] :], gains[starts[position] :]
        first_score = unsigned(position * width % slopes.shape[1])
        for row in range(len(at)):
            moving[row] = row
            at[row] = 0
        n_moving = len(at) if tree[0]["left"] else 0
        while n_moving:
            n_before, n_moving = n_moving, 0
            for i in range(n_before):
                row = moving[i]
                node = tree[at[row]]
                x = cells[row, node["feature"]]
                goes_left = int((x <= node["threshold"]) | ((x != x) & (node["missing_left"] != 0)))
                if has_categories:
                    code = unsigned(int(abs(x) if abs(x) < MAX_CATEGORIES else MAX_CATEGORIES))
                    goes_left |= subsets[node["subset"], code >> 3] >> (code & 7)
                child = unsigned(node["left"] + 1 - (goes_left & 1))
                gain = worths[child, 0] * slopes[row, first_score]
                for score in range(1, width):
                    gain += worths[child, unsigned(score)] * slopes[row, unsigned(score)]
                parts[row, unsigned(owners[node["feature"]])] += gain
                at[row] = child
                moving[unsigned(n_moving)] = row
                n_moving += tree[child]["left"] != 0
