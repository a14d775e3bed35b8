"""One fitted tree as people read it: scikit-learn's arrays, and rules in words."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from tenfold.inference.trees.nodes import IMPURITY, ROWS, WEIGHT, Trees
from tenfold.models.trees import categories
from tenfold.runtime.arrays import Array, Floats, Ints, Matrix

NO_CHILD = -1
UNDEFINED = -2


class Tree:
    """The nodes of one tree, under the names of scikit-learn's `tree_`. Node 0 is the root.

    A split on categories has a NaN `threshold`; `left_categories` says where its rows go.
    """

    def __init__(
        self, packed: Trees, n_features: int, n_classes: Ints, levels: Mapping[int, Array]
    ) -> None:
        self.packed = packed
        self.n_features = n_features
        self.n_classes = n_classes
        self.n_outputs = len(n_classes)
        self.max_n_classes = int(n_classes.max())
        self.node_count = self.capacity = len(packed.nodes)
        self._levels = levels

    def _at_splits(self, values: Array, elsewhere: float) -> Array:
        return np.where(self.packed.nodes["left"] > 0, values, elsewhere)

    @cached_property
    def children_left(self) -> Ints:
        return self._at_splits(self.packed.nodes["left"].astype(np.intp), NO_CHILD)

    @cached_property
    def children_right(self) -> Ints:
        return self._at_splits(self.children_left + 1, NO_CHILD)

    @cached_property
    def feature(self) -> Ints:
        return self._at_splits(self.packed.nodes["feature"].astype(np.intp), UNDEFINED)

    @cached_property
    def threshold(self) -> Floats:
        return self._at_splits(self.packed.nodes["threshold"], UNDEFINED)

    @cached_property
    def missing_go_to_left(self) -> Array:
        return self._at_splits(self.packed.nodes["missing_left"].astype(np.uint8), 0)

    @cached_property
    def n_node_samples(self) -> Ints:
        return self.packed.measured()[:, ROWS].astype(np.intp)

    @property
    def weighted_n_node_samples(self) -> Floats:
        return self.packed.measured()[:, WEIGHT]

    @property
    def impurity(self) -> Floats:
        return self.packed.measured()[:, IMPURITY]

    @cached_property
    def value(self) -> Floats:
        """Class shares or means, shape (node_count, n_outputs, max_n_classes)."""
        self.packed.measured()
        value = np.zeros((self.node_count, self.n_outputs, self.max_n_classes))
        is_class = np.arange(self.max_n_classes) < self.n_classes[:, None]
        value[:, is_class] = self.packed.values[self.packed.nodes["value"]]
        return value

    @property
    def max_depth(self) -> int:
        self.packed.measured()
        return int(self.packed.nodes["depth"].max())

    @property
    def n_leaves(self) -> int:
        return int(np.count_nonzero(self.packed.nodes["left"] == 0))

    def left_categories(self, node: int) -> Array | None:
        """Return the categories that go left, or None unless the node splits on categories.

        A category that had no training rows at the node goes the way of missing values.
        """
        record = self.packed.nodes[node]
        if not (record["left"] and record["subset"]):
            return None
        levels = self._levels[int(record["feature"])]
        bits = np.unpackbits(self.packed.subsets[record["subset"]], bitorder="little")
        return levels[bits[: len(levels)] > 0]

    def apply(self, X: Matrix) -> Ints:
        """Return the leaf that each row reaches. Categories are given by their positions."""
        X = check_array(X, accept_sparse="csr", dtype=np.float64, ensure_all_finite="allow-nan")
        if X.shape[1] != self.n_features:
            raise ValueError(f"X has {X.shape[1]} features, but the tree has {self.n_features}.")
        return self.packed.leaves(X)[0]

    def predict(self, X: Matrix) -> Floats:
        """Return the `value` of each row's leaf."""
        values = self.value[self.apply(X)]
        return values[:, 0] if self.n_outputs == 1 else values

    def decision_path(self, X: Matrix) -> Matrix:
        return self.paths(self.apply(X))

    def compute_feature_importances(self, normalize: bool = True) -> Floats:
        total = 1.0 if normalize else self.packed.gains().sum()
        return total * self.packed.importances(self.n_features)

    def partial_dependence(self, grid: Array, features: Ints) -> Floats:
        """Average the leaves for each row of `grid`. Other features go as the training rows did."""
        cells = {
            j: categories.encode(own, self._levels[j]) if j in self._levels else own.astype(float)
            for j, own in zip(features, np.transpose(grid), strict=True)
        }
        weights, total = self.weighted_n_node_samples, np.zeros(len(grid))
        pending = [(0, np.ones(len(grid)))]
        while pending:
            node, shares = pending.pop()
            if (left := int(self.children_left[node])) == NO_CHILD:
                total += shares * self.value[node, 0, 0]
            elif shares.any():
                x = cells.get(self.feature[node])
                to_left = weights[left] / weights[node] if x is None else self._goes_left(node, x)
                pending += [(left, shares * to_left), (left + 1, shares * (1 - to_left))]
        return total

    def _goes_left(self, node: int, x: Floats) -> Array:
        record = self.packed.nodes[node]
        bits = np.unpackbits(self.packed.subsets[record["subset"]], bitorder="little")
        is_left = (x <= record["threshold"]) | np.isin(x, bits.nonzero()[0])
        return np.where(np.isnan(x), record["missing_left"] > 0, is_left)

    def paths(self, leaves: Ints) -> Matrix:
        """Return a sparse matrix that marks the nodes on the way to each of the leaves."""
        parents, left = self.packed.splits()
        parent = np.zeros(self.node_count, np.intp)
        parent[left] = parent[left + 1] = parents
        rows, nodes = [np.arange(len(leaves))], [leaves]
        while (below_root := nodes[-1] > 0).any():
            rows.append(rows[-1][below_root])
            nodes.append(parent[nodes[-1][below_root]])
        cells = np.concatenate(rows), np.concatenate(nodes)
        marks = np.ones(len(cells[0]), np.intp)
        return sparse.csr_matrix((marks, cells), shape=(len(leaves), self.node_count))

    def rules(self, names: Sequence[str], outcome: Callable[[int], str], max_depth: float) -> str:
        """Write nested conditions, ending each branch with the `outcome` of its last node."""
        lines = []
        pending: list[tuple[int, int | None]] = [(0, 0)]
        while pending:
            depth, node = pending.pop()
            indent = "    " * depth
            if node is None:
                lines.append(f"{indent}else:")
            elif (left := int(self.children_left[node])) == NO_CHILD or depth >= max_depth:
                count = self.n_node_samples[node]
                lines.append(f"{indent}{outcome(node)} ({count:,} row{'s' * int(count != 1)})")
            else:
                lines.append(f"{indent}if {self.condition(node, names)}:")
                pending += [(depth + 1, left + 1), (depth, None), (depth + 1, left)]
        return "\n".join(lines)

    def condition(self, node: int, names: Sequence[str]) -> str:
        """Say which rows go left at a split."""
        name, threshold = names[self.feature[node]], self.threshold[node]
        chosen = self.left_categories(node)
        if chosen is not None and len(chosen):
            spelled = (f"{c:.15g}" if isinstance(c, float) else repr(c) for c in chosen.tolist())
            test = f"{name} in {{{', '.join(spelled)}}}"
        elif np.isfinite(threshold):
            test = f"{name} <= {threshold:.15g}"
        else:
            return f"{name} is {'missing' if self.missing_go_to_left[node] else 'present'}"
        return f"{test} or missing" if self.missing_go_to_left[node] else test
