"""What boosting minimises. Scores have shape (n_trees_per_round, n_rows), before any link."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from tenfold.inference.links import Link, respond
from tenfold.models.trees.boosting import derivatives
from tenfold.runtime.arrays import Array, Floats
from tenfold.runtime.threads import row_blocks, thread_map

_BLOCK_CELLS = 40_000


def blocks_of(scores: Floats) -> list[slice]:
    """Cut the rows into blocks that stay in the cache."""
    return row_blocks(scores.shape[1], 256 + _BLOCK_CELLS // len(scores))


class Loss:
    """Half the squared error. Other losses override what differs."""

    kind: ClassVar[int] = derivatives.SQUARED
    link: ClassVar[Link] = "identity"

    def slopes(self) -> tuple[float, float]:
        return 0.0, 0.0

    def start(self, y: Array, weights: Floats | None) -> Floats:
        """Return the best constant scores."""
        return np.array([np.average(y, weights=weights)])

    def by_row(self, y: Array, scores: Floats) -> Floats:
        return 0.5 * (scores[0] - y) ** 2

    def mean(self, y: Array, scores: Floats, weights: Floats | None) -> float:
        def total(rows: slice) -> float:
            losses = self.by_row(y[rows], scores[:, rows])
            return losses.sum() if weights is None else (losses * weights[rows]).sum()

        weight = len(y) if weights is None else weights.sum()
        return sum(thread_map(total, blocks_of(scores))) / weight

    def response(self, scores: Floats) -> Floats:
        """Apply the inverse link to scores of shape (..., n_trees_per_round, n_rows)."""
        return respond(self.link, scores[..., 0, :])


@dataclass(frozen=True)
class Pinball(Loss):
    """Quantile loss times `scale`. A leaf takes its residuals' quantile, not a Newton step."""

    quantile: float
    scale: float = 1.0
    kind = derivatives.PINBALL

    def slopes(self) -> tuple[float, float]:
        return -self.scale * self.quantile, self.scale * (1 - self.quantile)

    def start(self, y: Array, weights: Floats | None) -> Floats:
        # Halfway between two values that are equally good, so that weights act as repeats do.
        order = np.argsort(y)
        running = np.arange(1.0, len(y) + 1) if weights is None else weights[order].cumsum()
        wanted = self.quantile * running[-1] * np.array([1 - 1e-12, 1 + 1e-12])
        return y[order[np.searchsorted(running[:-1], wanted)]].mean(keepdims=True)

    def by_row(self, y: Array, scores: Floats) -> Floats:
        return self.scale * (y - scores[0]) * (self.quantile - (y < scores[0]))


class Poisson(Loss):
    kind = derivatives.POISSON
    link = "log"

    def start(self, y: Array, weights: Floats | None) -> Floats:
        return np.log(super().start(y, weights))

    def by_row(self, y: Array, scores: Floats) -> Floats:
        return self.response(scores) - y * scores[0]


class Gamma(Poisson):
    kind = derivatives.GAMMA

    def by_row(self, y: Array, scores: Floats) -> Floats:
        return scores[0] + y / self.response(scores)


@dataclass(frozen=True)
class Softmax(Loss):
    """Log loss with a score for each class. `y` holds positions among the classes."""

    n_classes: int
    kind = derivatives.SOFTMAX
    link = "softmax"

    def start(self, y: Array, weights: Floats | None) -> Floats:
        totals = np.bincount(y, weights, minlength=self.n_classes)
        logs = np.log(np.maximum(totals / totals.sum(), np.finfo(float).eps))
        return logs - logs.mean()

    def by_row(self, y: Array, scores: Floats) -> Floats:
        shifted = scores - scores.max(axis=0)
        own = shifted[y, np.arange(len(y))]
        return np.log(np.exp(shifted, out=shifted).sum(axis=0)) - own

    def response(self, scores: Floats) -> Floats:
        """Return probabilities, shape (..., n_rows, n_classes)."""
        shares = respond(self.link, np.swapaxes(scores, -1, -2))
        # With a single class, its one score is no log odds.
        return np.ascontiguousarray(shares) if self.n_classes > 1 else np.ones_like(shares[..., :1])


class Logistic(Softmax):
    """Log loss for two classes, with one score: the log odds of the second."""

    kind = derivatives.LOGISTIC

    def start(self, y: Array, weights: Floats | None) -> Floats:
        return np.diff(super().start(y, weights))

    def by_row(self, y: Array, scores: Floats) -> Floats:
        return np.log1p(np.exp(-np.abs(scores[0]))) + np.maximum(scores[0], 0) - y * scores[0]
