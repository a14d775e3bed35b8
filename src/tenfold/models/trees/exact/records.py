"""The arrays that pass between the steps of the growing kernel."""

from typing import Any, NamedTuple

import numpy as np

from tenfold.runtime.arrays import Array, Bools, Floats, Ints
from tenfold.runtime.primitives import step

# The columns of an item, which stands for a row of the open node: how many rows it counts as, its
# weight, and then for each output an amount and the column of the node's totals that it adds to.
SIZE, MASS, AMOUNT, COLUMN = range(4)
# With a single total, the last holds the size of the amount's excess over the node's mean.
SPREAD = COLUMN


class Rules(NamedTuple):
    """What is asked of every tree."""

    is_classifier: bool
    # Entropy or Poisson deviance, and not Gini impurity or squared error.
    uses_logs: bool
    uses_medians: bool
    is_random: bool
    max_features: int
    max_depth: int
    min_split: int
    min_leaf: int
    min_weight_share: float
    min_gain: float
    # For each feature, the sign of the change in a node's first value from left to right, or 0.
    directions: Ints


# `low` and `high` bound the first value of every node below, to keep the `directions`.
PENDING = np.dtype(
    [(name, np.int64) for name in ("node", "start", "stop", "key")]
    + [(name, np.float64) for name in ("low", "high")]
)

_COUNTS = ["n_trees", "n_pending", "n_nodes", "n_values", "n_subsets", "root", "n_deferred"]
_OPEN_NODE = ["is_open", "n_tried", "n_columns", "is_scalar", "has_missing"]
_BEST_CUT = ["last_left"]
_AMOUNTS = ["tree_weight", "min_weight", "size", "weight", "reach", "ceiling", "bar"]
# The open node's first value and its bounds, the direction of the feature being tried, and the
# value midway between the two sides of the best split.
_ORDER = ["value", "low", "high", "direction", "middle"]
# All that the kernel must remember between calls. `ceiling` is the gain of a perfect split of the
# open node, and `bar` the gain that a split must exceed to become the best so far. No
# target lies further than `reach` from the node's mean.
CURSOR = np.dtype(
    [(name, np.int64) for name in _COUNTS + _OPEN_NODE + _BEST_CUT]
    + [(name, np.float64) for name in _AMOUNTS + _ORDER]
)


class Task(NamedTuple):
    """The trees to grow: one for each row of `weights` and each key."""

    # Shape (n_rows, n_outputs): numbers, or positions among the classes of all outputs.
    targets: Floats
    is_categorical: Bools
    weights: Floats
    keys: Ints
    # Nodes with at least the first of these numbers of rows, but under the second, are left to the
    # caller: their entries pile up from the far end of the pending list.
    deferred: tuple[int, int]
    # For a part of a larger tree: the depth of its root, and the weight of the whole.
    depth: int
    whole_weight: float


class Output(NamedTuple):
    """The fields of `Trees`, with room to spare."""

    nodes: Array
    starts: Ints
    subsets: Array
    values: Floats
    statistics: Floats


@step
def add_node(
    start: int, stop: int, key: int, depth: int, entry: Any, out: Output, cursor: Any
) -> None:
    entry["node"], entry["start"], entry["stop"], entry["key"] = cursor["n_nodes"], start, stop, key
    node = out.nodes[cursor["n_nodes"]]
    node["left"] = node["feature"] = node["subset"] = node["missing_left"] = 0
    node["threshold"], node["depth"] = 0.0, depth
    cursor["n_nodes"] += 1
