"""The form of a single tree, a forest and every kind of boosting."""

from dataclasses import dataclass, replace

import numpy as np

from tenfold.inference.form import Form, require, require_positions, require_shape
from tenfold.inference.links import Link, respond
from tenfold.inference.trees.nodes import Trees
from tenfold.runtime.arrays import Floats, Matrix


@dataclass(frozen=True, eq=False)
class TreeSum(Form):
    """(`baseline` + the leaves that a row reaches) / `divisor`. Categories come as codes.

    Where a leaf has fewer values than `baseline`, the trees add to its parts in turn.
    """

    trees: Trees
    n_inputs: int
    baseline: Floats
    divisor: float = 1.0
    link: Link = "identity"

    def check(self) -> None:
        width = self.trees.values.shape[1]
        require_shape((None,), baseline=self.baseline)
        require_positions(self.n_inputs, feature=self.trees.nodes["feature"])
        require(0 < width <= len(self.baseline) and self.divisor > 0, "the leaves do not add up")

    def scores(self, rows: Matrix, n_jobs: int | None = None) -> Floats:
        """Return shape (n_rows, n_outputs)."""
        require_shape((None, self.n_inputs), rows=rows)
        parts = self.baseline.reshape(-1, 1, self.trees.values.shape[1])
        totals = np.repeat(parts, rows.shape[0], axis=1)
        self.trees.add_to(totals, rows, n_jobs)
        return totals.swapaxes(0, 1).reshape(rows.shape[0], len(self.baseline)) / self.divisor

    def apply(self, rows: Matrix) -> Floats:
        return respond(self.link, self.scores(rows))


def voting(trees: Trees, n_inputs: int, votes: Floats) -> TreeSum:
    """Return AdaBoost's sum: each leaf gives its tree's vote to its likeliest class."""
    nodes, n_classes = trees.nodes.copy(), trees.values.shape[1]
    chosen = trees.values.argmax(axis=1)[nodes["value"]]
    ballots, nodes["value"] = np.unique(trees.owners() * n_classes + chosen, return_inverse=True)
    owners, chosen = np.divmod(ballots, n_classes)
    values = np.zeros((len(ballots), n_classes))
    values[np.arange(len(ballots)), chosen] = votes[owners]
    divisor = float(votes.sum() * max(n_classes - 1, 1) ** 2 / n_classes)
    counted = replace(trees, nodes=nodes, values=values)
    return TreeSum(counted, n_inputs, np.zeros(n_classes), divisor, "softmax")
