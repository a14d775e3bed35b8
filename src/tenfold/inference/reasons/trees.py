"""Shapley values of a sum of trees, in time linear in its nodes.

On the way to a leaf of value v, column j passes all its splits in the background with probability
z[j], and in the row with o[j], which is 0 or 1. The leaf then gives column i the integral over t
from 0 to 1 of v (o[i] - z[i]) times the product of z[j] + t (o[j] - z[j]) over the other columns.
That is a polynomial, which a few Gauss-Legendre points integrate exactly, and one walk through a
tree carries the products at those points down and their sums back up.

In a large model that is done for the upper nodes only. Below them, each split on a row's path gets
the change that it makes to the mean value.

References
----------
Lundberg et al. (2020), From local explanations to global understanding with explainable AI for
trees. Yu, Xu, Bifet and Read (2022), Linear TreeShap.
"""

from dataclasses import replace

import numpy as np

from tenfold.base.matrices import dense
from tenfold.inference.reasons.background import Background
from tenfold.inference.reasons.features import Features
from tenfold.inference.reasons.linear import LinearParts
from tenfold.inference.reasons.tree_kernels import EDGE, add_parts, add_path_parts, survey
from tenfold.inference.trees.nodes import used_rows
from tenfold.inference.trees.sloped import SlopedTrees
from tenfold.inference.trees.sums import TreeSum
from tenfold.runtime.arrays import Array, Floats, Matrix, readonly
from tenfold.runtime.lanes import WIDTH
from tenfold.runtime.threads import check_cancelled, row_blocks

# The exact walk costs each row every node, where a prediction costs it only a path. So a larger
# model is walked only down to their likeliest nodes, and at fewer points.
MOST_NODES = 3_000
_BLOCK_ROWS, _MOST_POINTS, _KEPT_POINTS = 128, 16, 4
_PATH_ROWS = 1024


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
        most = MOST_NODES // (1 + width // 8)
        self._is_cut = len(edges) > most
        is_kept = _likeliest(edges, most)
        means = _means(edges, trees.values[nodes["value"]] / form.divisor)
        self._edges = edges[is_kept]
        # A walk ends at a node unless the next one is its child.
        is_end = np.diff(self._edges["depth"], append=0) <= 0
        self._edges["value"] = np.where(is_end, is_end.cumsum() - 1, -1)
        self._values = means[self._edges["node"][is_end]]
        below = edges[~is_kept]
        self._gains = np.zeros_like(means)
        self._gains[below["node"]] = means[below["node"]] - means[below["parent"]]
        self._owners = owners
        (roots,) = (self._edges["depth"] == 0).nonzero()
        self._roots = np.append(roots, len(self._edges))

        totals = np.zeros((len(form.baseline) // width, width))
        np.add.at(totals, np.arange(len(trees)) % len(totals), means[trees.starts[:-1]])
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
            check_cancelled()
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
            return parts.T[:n_rows]

        blocks = row_blocks(features.shape[0], _BLOCK_ROWS)
        parts = np.ascontiguousarray(np.vstack([of_block(block) for block in blocks]))
        for block in row_blocks(len(parts) if self._is_cut else 0, _PATH_ROWS):
            check_cancelled()
            cells = readonly(dense(features[block][:, self._used]))
            moving, at = np.empty((2, len(cells)), np.uint32)
            tables = *self._trees, self._owners, self._gains
            add_path_parts(*tables, cells, readonly(slopes[block]), moving, at, parts[block])
        return parts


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


def _means(edges: Array, values: Floats) -> Floats:
    """Replace each split's values by the mean over the background of the leaves below it."""
    shares = np.exp(edges["log_reach"] - edges["parent_log_reach"])[:, None]
    values[edges["parent"][edges["depth"] > 0]] = 0.0
    for depth in range(edges["depth"].max(), 0, -1):
        (level,) = (edges["depth"] == depth).nonzero()
        for side in (level[::2], level[1::2]):
            values[edges["parent"][side]] += shares[side] * values[edges["node"][side]]
    return values
