"""Any number of trees packed into flat arrays: what every model here predicts with and stores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tenfold.base.matrices import compressed, dense
from tenfold.inference.form import Unbounded, require, require_positions, require_shape
from tenfold.inference.trees.walking import MAX_CATEGORIES, NODE, SUBSET_BYTES, comb, sift, walk
from tenfold.runtime.arrays import Array, Bools, Floats, Ints, Matrix, readonly
from tenfold.runtime.threads import check_cancelled, row_blocks, thread_map

# The columns of `Trees.statistics`.
ROWS, WEIGHT, IMPURITY = range(3)

_BLOCK_ROWS = 1024
_BLOCK_CELLS = 2**18
_SIFTED_ROWS = 4096
# Sifting reads this many cells while a row walks down a tree that was grown on sparse rows.
_DEEP_WALK = 300
# Combing beats walking for trees of up to so many nodes, once there are rows enough for its loops.
_COMBED_NODES = 128
_COMBED_ROWS = 64
_TREES_PER_CALL = 512
_NO_TOTALS = np.empty((0, 0, 0))


@dataclass(frozen=True)
class Trees:
    """Tree t has the nodes `starts[t]:starts[t + 1]`, each child after its parent.

    Attributes
    ----------
    nodes : shape (n_nodes,)
        Records of type `walking.NODE`.
    starts : shape (n_trees + 1,)
    subsets : shape (n_subsets, 32)
        One bit for each category, set if it goes left.
    values : shape (n_values, width)
        What nodes predict. Several may share a row.
    statistics : shape (n_nodes, 3), or None
        The training rows of each node, their weight and their impurity. Boosting has the first two.
    """

    nodes: Array
    starts: Ints
    subsets: Array
    values: Floats
    statistics: Floats | None = None

    def __len__(self) -> int:
        return len(self.starts) - 1

    def part(self, first: int, stop: int) -> Self:
        """Return a view of the trees from `first` up to `stop`."""
        starts = self.starts[first : stop + 1]
        span = slice(starts[0], starts[-1])
        statistics = None if self.statistics is None else self.statistics[span]
        return type(self)(
            self.nodes[span], starts - starts[0], self.subsets, self.values, statistics
        )

    def measured(self) -> Floats:
        if self.statistics is None:
            raise AttributeError(
                "A model file holds only what prediction needs, not the training counts and "
                "impurities. Fit the model again to inspect them."
            )
        return self.statistics

    def owners(self) -> Ints:
        """Return the tree of each node."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    def splits(self) -> tuple[Ints, Ints]:
        """Return the nodes that have children, and their left children, as positions in `nodes`."""
        (parents,) = self.nodes["left"].nonzero()
        return parents, self.nodes["left"][parents] + self.starts[self.owners()[parents]]

    def gains(self) -> Floats:
        """Return how much each node's split lowers the impurity, per unit of its tree's weight."""
        statistics, (parents, left) = self.measured(), self.splits()
        cost = statistics[:, WEIGHT] * statistics[:, IMPURITY]
        gains = np.zeros(len(cost))
        gains[parents] = np.maximum(cost[parents] - cost[left] - cost[left + 1], 0.0)
        return gains / statistics[self.starts[self.owners()], WEIGHT]

    def importances(self, n_features: int) -> Floats:
        """Return each feature's share of a tree's gains, averaged over the trees that have any."""
        gains, owners = self.gains(), self.owners()
        totals = np.bincount(owners, gains)
        shares = gains / np.where(totals > 0, totals, np.inf)[owners]
        importances = np.bincount(self.nodes["feature"], shares, minlength=n_features)
        return importances / (importances.sum() or 1.0)

    def keeping(self, kept: Bools) -> Self:
        """Return a copy with only some nodes, which must include the children of their splits."""
        before = np.concatenate([[0], np.cumsum(kept)])
        starts = before[self.starts]
        owners = self.owners()[kept]
        nodes = self.nodes[kept]
        nodes["left"] = before[nodes["left"] + self.starts[owners]] - starts[owners]
        nodes["subset"][nodes["left"] == 0] = 0
        subsets, nodes["subset"] = used_rows(self.subsets, nodes["subset"])
        values, nodes["value"] = used_rows(self.values, nodes["value"])
        statistics = None if self.statistics is None else self.statistics[kept]
        return type(self)(nodes, starts, subsets, values, statistics)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Return a copy of all the parts' trees, in order."""
        nodes = np.empty(sum(len(part.nodes) for part in parts), NODE)
        starts: list[Ints] = [np.zeros(1, np.int64)]
        n_nodes = n_subsets = n_values = 0
        for part in parts:
            own = nodes[n_nodes : n_nodes + len(part.nodes)]
            own.view(np.uint64)[:] = part.nodes.view(np.uint64)
            own["value"] += n_values
            if len(part.subsets) > 1:
                own["subset"][own["subset"] > 0] += n_subsets
            starts.append(part.starts[1:] + n_nodes)
            n_nodes += len(own)
            n_subsets += len(part.subsets) - 1
            n_values += len(part.values)
        measured = [part.statistics for part in parts if part.statistics is not None]
        return cls(
            nodes,
            np.concatenate(starts),
            np.concatenate([parts[0].subsets[:1], *(part.subsets[1:] for part in parts)]),
            np.concatenate([part.values for part in parts]),
            np.concatenate(measured) if len(measured) == len(parts) else None,
        )

    def grafted(self, leaves: Ints, branches: Sequence[Self]) -> Self:
        """Return this one tree with some of its leaves replaced by other trees."""
        whole = self.join([self, *branches])
        parents, left = whole.splits()
        roots = whole.starts[1:-1]
        whole.nodes["left"][parents] = left
        whole.nodes[leaves] = whole.nodes[roots]
        kept = np.ones(len(whole.nodes), bool)
        kept[roots] = False
        return replace(whole, starts=whole.starts[[0, -1]]).keeping(kept)

    def leaves(self, X: Matrix, n_jobs: int | None = None) -> Ints:
        """Return the leaf that each row reaches, shape (n_trees, n_rows), counted from its root."""
        leaves = np.empty((len(self), X.shape[0]), np.intp)

        def visit(trees: Trees, rows: slice, block: Matrix) -> None:
            reached = np.empty((len(self), block.shape[0]), np.uint32)
            trees._walk(block, reached, _NO_TOTALS)
            leaves[:, rows] = reached

        self._each_block(X, visit, n_jobs)
        return leaves

    def add_to(self, totals: Floats, X: Matrix, n_jobs: int | None = None) -> None:
        """Add tree t's values to `totals[t % n_groups]`, of shape (n_rows, width), in order."""

        def visit(trees: Trees, rows: slice, block: Matrix) -> None:
            own = np.ascontiguousarray(totals[:, rows])
            trees._walk(block, np.empty((1, block.shape[0]), np.uint32), own)
            totals[:, rows] = own

        self._each_block(X, visit, n_jobs)

    def _walk(self, block: Matrix, reached: Array, totals: Floats) -> None:
        nodes, starts = readonly(self.nodes, NODE), readonly(self.starts, np.int64)
        values, is_dense = readonly(self.values), isinstance(block, np.ndarray)
        is_combed = is_dense and self._is_quick_to_comb(*block.shape)
        if is_combed:
            words = readonly(readonly(self.subsets, np.uint8).view(np.int64), np.int64)
            by_column = readonly(block.T)
        elif is_dense:
            cells, codes = readonly(block.ravel("A")), np.empty(0, np.uint8)
            strides = tuple(stride // block.itemsize for stride in block.strides)
            if len(self.subsets) > 1:
                codes = np.fmin(np.abs(cells), MAX_CATEGORIES).astype(np.uint8)
            subsets, moving = readonly(self.subsets, np.uint8), np.empty(len(block), np.uint32)
            inputs = subsets, values, cells, strides, codes, moving
        else:
            columns, paths = compressed(block), np.empty((2, np.diff(starts).max()), np.uint32)
        count = _TREES_PER_CALL + -_TREES_PER_CALL % max(len(totals), 1)
        for first in range(0, len(self), count):
            check_cancelled()
            own, some = reached if len(totals) else reached[first:], starts[first:][: count + 1]
            if is_combed:
                comb(nodes, some, words, values, by_column, own, totals)
            elif is_dense:
                walk(nodes, some[:-1], *inputs, own, totals)
            else:
                sift(nodes, some, values, columns, paths, own, totals)

    def _each_block(
        self, X: Matrix, visit: Callable[["Trees", slice, Matrix], None], n_jobs: int | None
    ) -> None:
        trees, n_rows = self, X.shape[0]
        if not isinstance(X, np.ndarray) and n_rows * X.shape[1] <= _BLOCK_CELLS:
            X = X.toarray()
        is_dense = isinstance(X, np.ndarray)
        is_sifted = not is_dense and self._is_quick_to_sift(X := X.tocsr())
        if not is_dense and not is_sifted:
            # Only the columns that some split reads are made dense.
            trees = replace(self, nodes=self.nodes.copy())
            used, trees.nodes["feature"] = used_rows(np.arange(X.shape[1]), self.nodes["feature"])
            X = X[:, used]

        def run(rows: slice) -> None:
            block = X if rows == slice(0, n_rows) else X[rows]
            if is_sifted:
                block = block.tocsc()
                block.sum_duplicates()
            visit(trees, rows, block if is_sifted else readonly(dense(block)))

        size = _SIFTED_ROWS if is_sifted else min(_BLOCK_ROWS, 32 + _BLOCK_CELLS // X.shape[1])
        if len(self) * n_rows > 50_000:
            thread_map(run, row_blocks(n_rows, size), n_jobs)
        else:
            for rows in row_blocks(n_rows, size):
                run(rows)

    def _is_quick_to_comb(self, n_rows: int, width: int) -> bool:
        """The block must first be turned on its side, which few splits would not repay."""
        return n_rows >= _COMBED_ROWS and width < len(self.nodes) <= _COMBED_NODES * len(self)

    def _is_quick_to_sift(self, X: Matrix) -> bool:
        """Compare the cells that all splits would read with a deep walk for each row."""
        stored = np.bincount(X.indices, minlength=X.shape[1])
        cost = len(self.nodes) + stored[self.nodes["feature"]] @ (self.nodes["left"] > 0)
        return len(self.subsets) == 1 and cost <= _DEEP_WALK * len(self) * X.shape[0]

    def packed(self) -> "PackedTrees":
        is_split = self.nodes["left"] > 0
        splits = self.nodes[is_split]
        values, leaves = used_rows(self.values, self.nodes["value"][~is_split])
        return PackedTrees(
            sizes=np.diff(self.starts),
            is_split=is_split,
            **{name: splits[name] for name in ("left", "feature", "subset", "threshold")},
            missing_left=splits["missing_left"] > 0,
            subsets=self.subsets[1:],
            value=leaves,
            values=values,
        )


@dataclass(frozen=True, eq=False)
class PackedTrees:
    """Trees as a model file has them: the splits and the leaves apart, so no array has gaps."""

    sizes: Ints
    is_split: Bools
    left: Ints
    feature: Ints
    subset: Ints
    threshold: Unbounded
    missing_left: Bools
    subsets: Ints
    value: Ints
    values: Floats

    def unpacked(self) -> Trees:
        """Prove that every path moves forward, within its own tree, to a leaf with a value."""
        sizes, is_split = self.sizes, self.is_split
        require_shape((None,), sizes=sizes, is_split=is_split)
        require_shape((None, SUBSET_BYTES), subsets=self.subsets)
        require_shape((None, None), values=self.values)
        require_positions(len(is_split), sizes=sizes - 1)
        require(0 < sizes.sum() == len(is_split), "the trees' sizes do not add up")
        require_positions(len(is_split), left=self.left)
        require_positions(2**31, feature=self.feature)
        require_positions(len(self.subsets) + 1, subset=self.subset)
        require_positions(len(self.values), value=self.value)
        starts, (parents,) = np.concatenate([[0], np.cumsum(sizes)]), is_split.nonzero()
        nodes = np.zeros(len(is_split), NODE)
        for name in ("left", "feature", "subset", "threshold", "missing_left"):
            require_shape(parents.shape, **{name: getattr(self, name)})
            nodes[name][parents] = getattr(self, name)
        nodes["value"][~is_split] = self.value
        owners = np.searchsorted(starts, parents, side="right") - 1
        is_forward = (parents - starts[owners] < self.left) & (self.left + 1 < sizes[owners])
        require(is_forward.all(), "a child is not after its parent in the same tree")
        subsets = np.concatenate([np.zeros((1, SUBSET_BYTES)), self.subsets]).astype(np.uint8)
        return Trees(nodes, starts, subsets, self.values)


def used_rows(table: Array, rows: Array) -> tuple[Array, Ints]:
    """Return the table's first row and those referred to, and the references renumbered."""
    used = np.zeros(len(table), bool)
    used[0] = used[rows] = True
    return table[used], (np.cumsum(used) - 1)[rows]
