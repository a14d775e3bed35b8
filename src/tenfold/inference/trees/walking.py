"""The one kernel that sends rows down trees, and the node record that it reads."""

import numpy as np

from tenfold.runtime.arrays import Array, Floats
from tenfold.runtime.jit import kernel
from tenfold.runtime.primitives import unsigned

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
                x = X[cell]
                goes_left = (x <= node["threshold"]) | ((x != x) & node["missing_left"])
                if has_categories:
                    goes_left |= subsets[node["subset"], codes[cell] >> 3] >> (codes[cell] & 7)
                child = unsigned(node["left"] + 1 - (goes_left & 1))
                at[row] = child
                moving[unsigned(n_moving)] = row
                n_moving += tree[child]["left"] != 0
        if len(totals) == 0:
            continue
        total = totals[position % len(totals)]
        if values.shape[1] == 1:
            for row in range(n_rows):
                total[row, 0] += values[tree[at[row]]["value"], 0]
        else:
            for row in range(n_rows):
                value = tree[at[row]]["value"]
                for column in range(values.shape[1]):
                    total[row, column] += values[value, column]
