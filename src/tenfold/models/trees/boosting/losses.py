"""What boosting minimises. Scores have shape (n_trees_per_round, n_rows), before any link."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from tenfold.runtime.arrays import Array, Floats
from tenfold.runtime.threads import row_blocks, thread_map

Result = TypeVar("Result")

# Keeps exp finite. A score this far out already stands for certainty.
_LARGEST_EXPONENT = 700.0
_BLOCK_CELLS = 40_000


def blocks_of(scores: Floats) -> list[slice]:
    """Cut the rows into blocks that stay in the cache."""
    return row_blocks(scores.shape[1], 256 + _BLOCK_CELLS // len(scores))


def map_blocks(function: Callable[[Any], Result], blocks: Sequence[Any]) -> list[Result]:
    return thread_map(function, blocks) if len(blocks) > 1 else [function(blocks[0])]


class Loss:
    """Half the squared error. Other losses override what differs."""

    # Whether the hessian is the same at every score.
    is_flat = True

    def start(self, y: Array, weights: Floats | None) -> Floats:
        """Return the best constant scores."""
        return np.array([np.average(y, weights=weights)])

    def by_row(self, y: Array, scores: Floats) -> Floats:
        return 0.5 * (scores[0] - y) ** 2

    def mean(self, y: Array, scores: Floats, weights: Floats | None) -> float:
        def total(rows: slice) -> float:
            losses = self.by_row(y[rows], scores[:, rows])
            return losses.sum() if weights is None else (losses * weights[rows]).sum()

        return sum(map_blocks(total, blocks_of(scores))) / (
            len(y) if weights is None else weights.sum()
        )

    def derive(self, y: Array, scores: Floats, gradients: Floats, hessians: Floats) -> None:
        """Write the derivatives. The hessians of a flat loss are left as they are."""
        np.subtract(scores, y, out=gradients)

    def response(self, scores: Floats) -> Floats:
        """Apply the inverse link to scores of shape (..., n_trees_per_round, n_rows)."""
        return scores[..., 0, :]


@dataclass(frozen=True)
class Pinball(Loss):
    """Quantile loss times `scale`. A leaf takes its residuals' quantile, not a Newton step."""

    quantile: float
    scale: float = 1.0

    def start(self, y: Array, weights: Floats | None) -> Floats:
        # Halfway between two values that are equally good, so that weights act as repeats do.
        order = np.argsort(y)
        running = np.arange(1.0, len(y) + 1) if weights is None else weights[order].cumsum()
        wanted = self.quantile * running[-1] * np.array([1 - 1e-12, 1 + 1e-12])
        return y[order[np.searchsorted(running[:-1], wanted)]].mean(keepdims=True)

    def by_row(self, y: Array, scores: Floats) -> Floats:
        return self.scale * (y - scores[0]) * (self.quantile - (y < scores[0]))

    def derive(self, y: Array, scores: Floats, gradients: Floats, hessians: Floats) -> None:
        gradients[:] = self.scale * ((y < scores) - self.quantile)


class Poisson(Loss):
    is_flat = False

    def start(self, y: Array, weights: Floats | None) -> Floats:
        return np.log(super().start(y, weights))

    def by_row(self, y: Array, scores: Floats) -> Floats:
        return self.response(scores) - y * scores[0]

    def derive(self, y: Array, scores: Floats, gradients: Floats, hessians: Floats) -> None:
        hessians[0] = self.response(scores)
        np.subtract(hessians, y, out=gradients)

    def response(self, scores: Floats) -> Floats:
        return np.exp(np.clip(scores[..., 0, :], -_LARGEST_EXPONENT, _LARGEST_EXPONENT))


class Gamma(Poisson):
    def by_row(self, y: Array, scores: Floats) -> Floats:
        return scores[0] + y / self.response(scores)

    def derive(self, y: Array, scores: Floats, gradients: Floats, hessians: Floats) -> None:
        hessians[0] = y / self.response(scores)
        np.subtract(1.0, hessians, out=gradients)


@dataclass(frozen=True)
class Softmax(Loss):
    """Log loss with a score for each class. `y` holds positions among the classes."""

    n_classes: int
    is_flat = False

    def start(self, y: Array, weights: Floats | None) -> Floats:
        totals = np.bincount(y, weights, minlength=self.n_classes)
        logs = np.log(np.maximum(totals / totals.sum(), np.finfo(float).eps))
        return logs - logs.mean()

    def by_row(self, y: Array, scores: Floats) -> Floats:
        shifted = scores - scores.max(axis=0)
        own = shifted[y, np.arange(len(y))]
        return np.log(np.exp(shifted, out=shifted).sum(axis=0)) - own

    def derive(self, y: Array, scores: Floats, gradients: Floats, hessians: Floats) -> None:
        shares = np.exp(np.subtract(scores, scores.max(axis=0), out=gradients), out=gradients)
        shares *= 1 / shares.sum(axis=0)
        np.multiply(np.subtract(1.0, shares, out=hessians), shares, out=hessians)
        gradients[y, np.arange(len(y))] -= 1.0

    def response(self, scores: Floats) -> Floats:
        """Return probabilities, shape (..., n_rows, n_classes)."""
        odds = np.exp(scores - scores.max(axis=-2, keepdims=True))
        return np.ascontiguousarray(np.swapaxes(odds / odds.sum(axis=-2, keepdims=True), -1, -2))


class Logistic(Softmax):
    """Log loss for two classes, with one score: the log odds of the second."""

    def start(self, y: Array, weights: Floats | None) -> Floats:
        return np.diff(super().start(y, weights))

    def by_row(self, y: Array, scores: Floats) -> Floats:
        return np.log1p(np.exp(-np.abs(scores[0]))) + np.maximum(scores[0], 0) - y * scores[0]

    def derive(self, y: Array, scores: Floats, gradients: Floats, hessians: Floats) -> None:
        np.minimum(np.negative(scores, out=gradients), _LARGEST_EXPONENT, out=gradients)
        np.exp(gradients, out=gradients)
        gradients += 1.0
        shares = np.reciprocal(gradients, out=gradients)
        np.multiply(np.subtract(1.0, shares, out=hessians), shares, out=hessians)
        gradients -= y

    def response(self, scores: Floats) -> Floats:
        return super().response(np.concatenate([np.zeros_like(scores), scores], axis=-2))
