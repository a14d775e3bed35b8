"""A sum of trees as the operator TreeEnsemble, whose leaves each add one number to one target."""

from typing import Any

import numpy as np

from tenfold.inference.onnx.graph import ML, Tensor
from tenfold.inference.onnx.learners import respond
from tenfold.inference.trees.nodes import Trees
from tenfold.inference.trees.sums import TreeSum
from tenfold.runtime.arrays import Array, Bools, Floats

_AT_MOST, _MEMBER = 0, 6


def tree_sum(form: TreeSum, rows: Tensor) -> Tensor:
    trees = form.trees
    if (width := trees.values.shape[1]) == 1:
        totals = _walk(trees, rows, len(form.baseline), trees.values[:, 0])
    else:
        # A copy of the trees for each class would be large, so each tree names its row of values.
        values, positions = np.unique(trees.values, axis=0, return_inverse=True)

        def add_up(reached: Tensor) -> Tensor:
            rounds = reached.integers().look_up(values).op("Reshape", [0, -1, len(form.baseline)])
            return rounds.sum(1)

        reached = _walk(trees, rows, len(trees), positions.ravel().astype(float))
        totals = reached.in_blocks(add_up, len(trees) * width)
    return respond(form.link, (totals + form.baseline) / float(form.divisor), len(form.baseline))


def _walk(trees: Trees, rows: Tensor, n_targets: int, values: Floats) -> Tensor:
    """Tree t adds its leaf's one of `values` to the target t % `n_targets`."""
    owners, roots = trees.owners(), trees.starts[:-1]
    is_leaf = trees.nodes["left"] == 0
    # A tree of one leaf is written as a split with that leaf on both sides.
    is_split = ~is_leaf
    is_split[roots] = True
    splits = trees.nodes[is_split]
    left = splits["left"] + roots[owners[is_split]]
    right = left + ~is_leaf[is_split]

    # Splits and leaves are numbered apart, and equal leaves are written once.
    numbers = np.cumsum(is_split) - 1
    tree_roots = numbers[roots]
    weights, chosen = np.unique(values[trees.nodes["value"][is_leaf]], return_inverse=True)
    keys = chosen * n_targets + owners[is_leaf] % n_targets
    leaves, numbers[is_leaf] = np.unique(keys, return_inverse=True)

    tests, is_negated = _tests(splits, trees.subsets)
    children = np.where(is_negated, [right, left], [left, right])
    ids, are_leaves = numbers[children], is_leaf[children].astype(np.int64)

    # Older ONNX Runtimes misread a root whose children have one number, so a leaf gets a copy.
    alike = tree_roots[ids[0, tree_roots] == ids[1, tree_roots]]
    copied, copies = ids[0, alike], len(leaves) + np.arange(len(alike))
    ids[are_leaves[1, alike], alike], leaves = copies, np.r_[leaves, leaves[copied]]
    return rows.op(
        "TreeEnsemble",
        domain=ML,
        n_targets=n_targets,
        tree_roots=tree_roots,
        nodes_truenodeids=ids[0],
        nodes_trueleafs=are_leaves[0],
        nodes_falsenodeids=ids[1],
        nodes_falseleafs=are_leaves[1],
        leaf_targetids=leaves % n_targets,
        leaf_weights=weights[leaves // n_targets],
        **tests,
    )


def _tests(splits: Array, subsets: Array) -> tuple[dict[str, Any], Bools]:
    """Return the attributes that say what each split asks, and where a yes means going right.

    Categories that a split never met go the way of its last bit, so it lists those that do not.
    """
    bits = np.unpackbits(subsets, axis=1, bitorder="little").astype(bool)
    members = bits != bits[:, -1:]
    is_negated, is_listed = bits[splits["subset"], -1], members.any(axis=1)[splits["subset"]]
    tests = {
        "nodes_featureids": splits["feature"].astype(np.int64),
        "nodes_modes": np.where(is_listed, _MEMBER, _AT_MOST).astype(np.uint8),
        "nodes_splits": np.where(splits["subset"] > 0, -np.inf, splits["threshold"]),
        "nodes_missing_value_tracks_true": np.where(is_negated, 0, splits["missing_left"]).astype(
            np.int64
        ),
    }
    if is_listed.any():
        members[:, -1] = True  # NaN ends each list.
        codes = np.r_[np.arange(members.shape[1] - 1), np.nan]
        tests["membership_values"] = codes[members[splits["subset"][is_listed]].nonzero()[1]]
    return tests, is_negated
