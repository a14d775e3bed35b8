"""Smaller trees from a grown one.

A split depends only on its node's rows and path, so a tree cut back to a limit is the tree that
would have been grown with it. That is what lets one tree serve a whole grid of limits.
"""

import heapq
from dataclasses import dataclass, replace

import numpy as np

from tenfold.inference.trees.nodes import IMPURITY, ROWS, WEIGHT, Trees
from tenfold.runtime.arrays import Array, Bools, Floats, Ints
from tenfold.runtime.jit import kernel

# Gains that differ by less than this share count as equal, so that rounding decides nothing.
_SLACK = 1e-9


@dataclass(frozen=True)
class Limits:
    """Where a tree stops, in whole rows and levels."""

    max_depth: int
    min_samples_split: int
    min_impurity_decrease: float
    max_leaf_nodes: int | None
    ccp_alpha: float

    @property
    def needs_gains(self) -> bool:
        return bool(self.min_impurity_decrease or self.max_leaf_nodes or self.ccp_alpha)


def cut(trees: Trees, limits: Limits) -> Trees:
    """Turn the nodes that the limits stop at into leaves. Those below stay, out of reach."""
    is_open = (trees.nodes["left"] > 0) & (trees.nodes["depth"] < limits.max_depth)
    is_open &= trees.measured()[:, ROWS] >= limits.min_samples_split
    if limits.needs_gains:
        gains = trees.gains()
        is_open &= gains >= limits.min_impurity_decrease * (1 - _SLACK)
        if limits.max_leaf_nodes:
            is_open = _best_first(trees, gains, is_open, limits.max_leaf_nodes)
        if limits.ccp_alpha:
            surplus = gains - limits.ccp_alpha * (1 + _SLACK)
            _close_unprofitable(*trees.splits(), surplus, is_open)
    nodes = trees.nodes.view(np.uint64).copy().view(trees.nodes.dtype)
    nodes["left"] *= is_open
    return replace(trees, nodes=nodes)


def finish(trees: Trees, limits: Limits) -> Trees:
    """Apply the limits that growing leaves to pruning, and drop the nodes that they cut off."""
    if not limits.needs_gains:
        return trees
    trees = cut(trees, limits)
    is_reached = np.zeros(len(trees.nodes), bool)
    is_reached[trees.starts[:-1]] = True
    _spread_down(*trees.splits(), is_reached)
    return trees.keeping(is_reached)


def _best_first(trees: Trees, gains: Floats, is_open: Bools, max_leaves: int) -> Bools:
    """Keep each tree's splits in order of gain, parents first, until it has enough leaves."""
    chosen = np.zeros_like(is_open)
    left = trees.nodes["left"]
    for root in trees.starts[:-1].tolist():
        frontier = [(-gains[root], root)] if is_open[root] else []
        for _ in range(max_leaves - 1):
            if not frontier:
                break
            _, node = heapq.heappop(frontier)
            chosen[node] = True
            for child in (root + int(left[node]), root + int(left[node]) + 1):
                if is_open[child]:
                    heapq.heappush(frontier, (-gains[child], child))
    return chosen


@kernel(allocates=False)
def _close_unprofitable(parents: Ints, left: Ints, surplus: Floats, is_open: Bools) -> None:
    """From the bottom up, close each branch that gains no more than the price of its leaves."""
    for i in range(len(parents) - 1, -1, -1):
        node, child = parents[i], left[i]
        surplus[node] += surplus[child] * is_open[child] + surplus[child + 1] * is_open[child + 1]
        if surplus[node] <= 0:
            is_open[node] = False


@kernel(allocates=False)
def _spread_down(parents: Ints, left: Ints, flags: Bools) -> None:
    for i in range(len(parents)):
        flags[left[i]] = flags[left[i] + 1] = flags[parents[i]]


def pruning_path(tree: Trees) -> tuple[Floats, Floats]:
    """Return each alpha at which a branch is pruned, and the leaves' total impurity after it.

    A branch falls at its gain per split. Working upwards, a node takes with it every branch below
    that would otherwise outlast it, so each branch passes through a heap instead of a search of
    the whole tree for the weakest link.

    References
    ----------
    Breiman, Friedman, Olshen and Stone (1984), Classification and Regression Trees, 3.3.
    """
    gains, (parents, left) = tree.gains(), tree.splits()
    heaps: dict[int, list[tuple[float, float, int]]] = {}
    for node, child in zip(parents[::-1].tolist(), left[::-1].tolist(), strict=True):
        smaller, heap = sorted([heaps.pop(child, []), heaps.pop(child + 1, [])], key=len)
        for branch in smaller:
            heapq.heappush(heap, branch)
        gain, n_splits = float(gains[node]), 1
        while heap and -heap[0][0] >= gain / n_splits * (1 - _SLACK):
            _, more_gain, more_splits = heapq.heappop(heap)
            gain, n_splits = gain + more_gain, n_splits + more_splits
        heapq.heappush(heap, (-gain / n_splits, gain, n_splits))
        heaps[node] = heap
    branches: Array = np.array([(0.0, 0.0, 0), *sorted(heaps.get(0, []), reverse=True)])
    statistics = tree.measured()
    leaves = statistics[tree.nodes["left"] == 0]
    impurity = leaves[:, WEIGHT] @ leaves[:, IMPURITY] / statistics[0, WEIGHT]
    return np.abs(branches[:, 0]), impurity + np.cumsum(branches[:, 1])
