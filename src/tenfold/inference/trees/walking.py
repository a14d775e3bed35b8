"""The kernels that send rows down trees, and the node record that they read."""

from typing import Any

import numpy as np

from tenfold.runtime.arrays import Array, Floats
from tenfold.runtime.jit import kernel
from tenfold.runtime.primitives import step, unsigned

MAX_CATEGORIES = 255
SUBSET_BYTES = 32


NODE = np.dtype(
    [
        # A number goes left if it is at most this. NaN at a split on categories.
        ("threshold", np.float64),
        ("feature", np.uint32),
        # The left child, counted from the tree's root; the right child follows it. 0 at a leaf.
        ("left", np.uint32),
        ("missing_left", np.uint32),
        # The row of bits that says which categories go left. Row 0 is empty, and serves numbers.
        ("subset", np.uint32),
        # The row of the table of values that this node predicts.
        ("value", np.uint32),
        ("depth", np.uint32),
    ]
)


@kernel(allocates=False)
def walk(
    nodes: Array,
    roots: Array,
    subsets: Array,
    values: Floats,
    X: Floats,
    strides: tuple[int, int],
    codes: Array,
    moving: Array,
    reached: Array,
    totals: Floats,
) -> None:
    """Put the leaf that each row reaches in `reached[tree, row]`, and add its value to `totals`.

    Trees take turns at the groups of `totals`, shape (n_groups, n_rows, width). `reached` may have
    one row that all trees reuse. All rows take a step together, without a branch, so the processor
    overlaps their loads. `X` is flat, with `strides` cells to the next row and the next column. If
    any split is on categories, `codes` is `X` as bytes, with 255 for NaN.
    """
    n_rows, has_categories = len(moving), len(subsets) > 1
    for position in range(len(roots)):
        tree = nodes[roots[position] :]
        at = reached[min(position, len(reached) - 1)]
        for row in range(n_rows):
            moving[row] = row
            at[row] = 0
        n_moving = n_rows if tree[0]["left"] else 0
        while n_moving:
            n_before, n_moving = n_moving, 0
            for i in range(n_before):
                row = moving[i]
                node = tree[at[row]]
                cell = unsigned(row * strides[0] + node["feature"] * strides[1])
                goes_left = int(_is_left(X[cell], node))
                if has_categories:
                    goes_left |= subsets[node["subset"], codes[cell] >> 3] >> (codes[cell] & 7)
                child = unsigned(node["left"] + 1 - (goes_left & 1))
                at[row] = child
                moving[unsigned(n_moving)] = row
                n_moving += tree[child]["left"] != 0
        _add_leaves(tree, at, values, totals, position)


@kernel(allocates=False)
def comb(
    nodes: Array,
    starts: Array,
    subsets: Array,
    values: Floats,
    columns: Floats,
    reached: Array,
    totals: Floats,
) -> None:
    """Do as `walk` does for small trees, given the rows' `columns` and `subsets` as 64-bit words.

    Every split looks at every row, which is more work than walking, but done many rows at a time.
    """
    for position in range(len(starts) - 1):
        tree = nodes[starts[position] : starts[position + 1]]
        at = reached[min(position, len(reached) - 1)]
        for row in range(len(at)):
            at[row] = 0
        for place in range(len(tree)):
            node = tree[place]
            if node["left"] == 0:
                continue
            here, left, right = np.uint32(place), node["left"], np.uint32(node["left"] + 1)
            cells, threshold = columns[node["feature"]], node["threshold"]
            if node["subset"] == 0:
                gaps_go_left = node["missing_left"] != 0
                for row in range(len(at)):
                    is_left = (cells[row] <= threshold) | (np.isnan(cells[row]) & gaps_go_left)
                    child = left if is_left else right
                    at[row] = child if at[row] == here else at[row]
                continue
            own = subsets[node["subset"]]
            first, second, third, fourth = own[0], own[1], own[2], own[3]
            for row in range(len(at)):
                size = abs(cells[row])
                code = np.int32(size if size < MAX_CATEGORIES else MAX_CATEGORIES)
                low = second if code & 64 else first
                high = fourth if code & 64 else third
                child = left if ((high if code & 128 else low) >> (code & 63)) & 1 else right
                at[row] = child if at[row] == here else at[row]
        _add_leaves(tree, at, values, totals, position)


@kernel(allocates=False)
def sift(
    nodes: Array,
    starts: Array,
    values: Floats,
    columns: tuple[Floats, Array, Array],
    paths: Array,
    reached: Array,
    totals: Floats,
) -> None:
    """Do as `walk` does for sparse `columns`, reading only their stored cells.

    From any node, zeros follow one path to a leaf. A row is known by the first node of the path
    that it is on, and each split, parents first, takes from its path the rows that turn off there.
    """
    cells, rows, bounds = columns
    heads, ends = paths[0], paths[1]
    for position in range(len(starts) - 1):
        tree = nodes[starts[position] : starts[position + 1]]
        at = reached[min(position, len(reached) - 1)]
        for row in range(len(at)):
            at[row] = 0
        # A model file may hold nodes that no path reaches.
        for place in range(len(tree)):
            heads[place] = ends[place] = 0
        for place in range(len(tree)):
            node, head = tree[place], heads[place]
            if node["left"] == 0:
                ends[head] = place
                continue
            is_zero_left = node["threshold"] >= 0
            turn = node["left"] + is_zero_left
            heads[node["left"] + 1 - is_zero_left], heads[turn] = head, turn
            for cell in range(bounds[node["feature"]], bounds[node["feature"] + 1]):
                row, x = unsigned(rows[cell]), cells[cell]
                turns = (at[row] == head) & (_is_left(x, node) != is_zero_left)
                at[row] += turns * (turn - head)
        for row in range(len(at)):
            at[row] = ends[at[row]]
        _add_leaves(tree, at, values, totals, position)


@step
def _is_left(x: float, node: Any) -> bool:
    return (x <= node["threshold"]) | ((x != x) & (node["missing_left"] != 0))


@step
def _add_leaves(tree: Array, at: Array, values: Floats, totals: Floats, position: int) -> None:
    if len(totals) == 0:
        return
    total = totals[position % len(totals)]
    if values.shape[1] == 1:
        for row in range(len(at)):
            total[row, 0] += values[tree[at[row]]["value"], 0]
    else:
        for row in range(len(at)):
            value = tree[at[row]]["value"]
            for column in range(values.shape[1]):
                total[row, column] += values[value, column]
