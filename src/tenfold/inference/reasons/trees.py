"""Exact Shapley values of a sum of trees, in time linear in its nodes.

On the way to a leaf of value v, column j passes all its splits in the background with probability
z[j], and in the row with o[j], which is 0 or 1. The leaf then gives column i the integral over t
from 0 to 1 of v (o[i] - z[i]) times the product of z[j] + t (o[j] - z[j]) over the other columns.
That is a polynomial, which a few Gauss-Legendre points integrate exactly, and one walk through a
tree carries the products at those points down and their sums back up.

References
----------
Lundberg et al. (2020), From local explanations to global understanding with explainable AI for
trees. Yu, Xu, Bifet and Read (2022), Linear TreeShap.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy import sparse

from tenfold.base.matrices import dense
from tenfold.inference.reasons.background import Background
from tenfold.inference.reasons.features import Features
from tenfold.inference.reasons.linear import LinearParts
from tenfold.inference.reasons.tree_kernels import EDGE, add_deep_parts, add_parts, survey
from tenfold.inference.trees.nodes import used_rows
from tenfold.inference.trees.sloped import SlopedTrees
from tenfold.inference.trees.sums import TreeSum
from tenfold.runtime.arrays import Array, Floats, Ints, Matrix, readonly
from tenfold.runtime.lanes import WIDTH
from tenfold.runtime.threads import row_blocks, thread_map

# A larger forest is walked only down to its likeliest nodes, and at fewer points. The parts then
# differ from the exact ones by about 4% of their size.
MOST_NODES, KEPT_NODES = 200_000, 50_000
_BLOCK_ROWS, _MOST_POINTS, _KEPT_POINTS = 128, 16, 4


class TreeParts:
    def __init__(self, form: TreeSum, features: Features, background: Background) -> None:
        trees, self._n_columns = form.trees, len(background.shares)
        nodes = trees.nodes.copy()
        self._used, nodes["feature"] = used_rows(np.arange(form.n_inputs), nodes["feature"])
        self._trees = nodes, readonly(trees.subsets, np.uint8), readonly(trees.starts, np.int64)

        edges, shares = np.zeros(len(nodes), EDGE), background.shares
        sizes = shares.shape[1] - (shares[:, ::-1] > 0).argmax(axis=1)
        cells = self._cells(features.of(background.rows))
        owners = readonly(features.owners[self._used], np.int64)
        survey(*self._trees, cells, owners, readonly(shares), sizes, edges)

        width = trees.values.shape[1]
        size = 1 + width // 16
        self._is_cut = len(edges) * size > MOST_NODES
        is_kept = _likeliest(edges, KEPT_NODES // size if self._is_cut else len(edges))
        values, self._by_node = _ends(edges, is_kept, nodes, trees.values)
        self._edges, self._values = edges[is_kept], values / form.divisor
        self._leaves = trees.values / form.divisor if self._is_cut else self._values
        (roots,) = (self._edges["depth"] == 0).nonzero()
        self._roots = np.append(roots, len(self._edges))

        totals = np.zeros((len(form.baseline) // width, width))
        for tree, (first, stop) in enumerate(pairwise(self._roots)):
            ends = self._edges[first:stop][self._edges["value"][first:stop] >= 0]
            totals[tree % len(totals)] += np.exp(ends["log_reach"]) @ self._values[ends["value"]]
        self.base = form.baseline / form.divisor + totals.ravel()

        # Row q holds the rule of q points, moved to the range from 0 to 1.
        counts = (np.maximum.reduceat(self._edges["n_columns"], roots) + 1) // 2
        self._counts = counts.clip(1, _KEPT_POINTS if self._is_cut else _MOST_POINTS).astype(
            np.int64
        )
        self._rules = np.zeros((self._counts.max() + 1, 2, self._counts.max()))
        for count in np.unique(self._counts):
            points, weights = np.polynomial.legendre.leggauss(count)
            self._rules[count, :, :count] = (points + 1) / 2, weights / 2
        self._depth = int(edges["depth"].max()) + 1

    def _cells(self, features: Matrix) -> Floats:
        return readonly(dense(features[:, self._used]).T)

    def parts(self, features: Matrix, slopes: Floats) -> Floats:
        nodes, subsets, _ = self._trees

        def of_block(block: slice) -> Floats:
            n_rows, n_points = block.stop - block.start, self._rules.shape[2]
            rows = np.resize(np.arange(block.start, block.stop), n_rows + -n_rows % WIDTH)
            cells, own = self._cells(features[rows]), readonly(slopes[rows].T)
            parts, passes = (
                np.zeros((self._n_columns, len(rows))),
                np.ones((self._depth + 1, len(rows))),
            )
            work, factors = np.ones((self._depth, 2, n_points * len(rows))), np.empty((2, n_points))
            path = np.zeros(self._depth, np.int64)
            walk = self._edges, self._roots, self._counts, self._rules, self._values
            add_parts(nodes, subsets, *walk, cells, own, passes, work, factors, path, parts)
            if self._is_cut:
                tables = self._by_node, self._values, self._leaves
                add_deep_parts(*self._trees, *tables, cells, own, path, parts)
            return parts.T[:n_rows]

        return np.vstack(thread_map(of_block, row_blocks(features.shape[0], _BLOCK_ROWS)))


class SlopedParts:
    """The parts of a sum are the sums of its terms' parts."""

    def __init__(self, form: SlopedTrees, features: Features, background: Background) -> None:
        filled = replace(features, of=lambda rows: np.nan_to_num(features.of(rows)))
        self._plane = LinearParts(form.plane, filled, background)
        self._rest = TreeParts(form.rest, features, background)
        self.base = self._plane.base + self._rest.base

    def parts(self, features: Matrix, slopes: Floats) -> Floats:
        on_plane = self._plane.parts(np.nan_to_num(features), slopes)
        return on_plane + self._rest.parts(features, slopes)


def _likeliest(edges: Array, most: int) -> Array:
    """Mark the roots, and the children of the splits that the background most often reaches."""
    if len(edges) <= most:
        return np.ones(len(edges), bool)
    reach = edges["parent_log_reach"]
    return (reach > np.partition(reach, -most)[-most]) | (edges["depth"] == 0)


def _ends(edges: Array, is_kept: Array, nodes: Array, values: Floats) -> tuple[Floats, Array]:
    """Give each kept edge that has no kept child the mean value of the leaves below it.

    Return those values, and what `add_deep_parts` needs of the edges, in the order of the nodes.
    """
    (leaves,) = (nodes["left"][edges["node"]] == 0).nonzero()
    above: Ints = np.maximum.accumulate(np.where(is_kept, np.arange(len(edges)), 0))[leaves]
    ends, rows = np.unique(above, return_inverse=True)
    edges["value"] = -1
    edges["value"][ends] = np.arange(len(ends))
    shares = np.exp(edges["log_reach"][leaves] - edges["log_reach"][above])
    places = rows, nodes["value"][edges["node"][leaves]]
    means = sparse.csr_array((shares, places), shape=(len(ends), len(values))) @ values
    by_node = np.empty(len(edges), [("value", np.int32), ("column", np.int32), ("surprise", "f4")])
    by_node["value"][edges["node"]] = edges["value"]
    by_node["column"][edges["node"]] = edges["column"]
    passing = edges["after"] / np.where(edges["before"] > 0, edges["before"], 1.0)
    by_node["surprise"][edges["node"]] = 1.001 - passing
    return np.ascontiguousarray(means), by_node
