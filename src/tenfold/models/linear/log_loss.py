"""The logistic loss over blocks of rows, with its gradient and curvature.

Coefficients have shape (n_outputs, n_columns): one output for two classes, otherwise one for each
class. The intercept, if there is one, is the last column.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from tenfold.base.centring import is_constant, require_finite
from tenfold.base.matrices import shift_full_columns
from tenfold.runtime.arrays import Floats, Ints, Matrix, readonly
from tenfold.runtime.jit import kernel
from tenfold.runtime.primitives import SERIES_64, fast_exp, polynomial
from tenfold.runtime.threads import check_cancelled, row_blocks, thread_map

# Values in a block: few enough to stay in cache between the scores and the gradient.
_BLOCK = 300_000
# Sparse rows that are fuller than this, or as few as one block, are quicker dense.
_DENSE_ENOUGH = 0.25
# Rows longer than this are long enough to work along, so they are not transposed in memory.
_NARROW = 64
# The products of so few rows with each other cost about as much as a dozen gradients.
_FEW_ROWS = 600
_TILE_ROWS = 1024
_ARTANH_SERIES = tuple(1 / power for power in range(33, 0, -2))


@dataclass(frozen=True)
class _Block:
    """Some rows, transposed so that every operation runs along a long axis."""

    columns: Matrix
    weights: Floats
    # For two classes, +1 or -1. For more, the flat position of each row's class in the scores.
    truth: Any


@dataclass(frozen=True)
class Point:
    """The loss at some coefficients. `chances` holds each block's probabilities."""

    coef: Floats
    loss: float
    gradient: Floats
    chances: list[Floats]


class LogLoss:
    """The weighted sum of -log(probability of the true class), on centred columns."""

    def __init__(
        self, X: Matrix, labels: Ints, n_classes: int, weights: Floats, *, intercept: bool
    ) -> None:
        n_rows, width = X.shape
        self.n_rows, self.intercept, self.weight = n_rows, intercept, float(weights.sum())
        self.shape = (1 if n_classes == 2 else n_classes, width + intercept)
        self.class_weights = np.bincount(labels, weights, n_classes)
        if sparse.issparse(X) and n_rows * width <= max(_BLOCK, X.nnz / _DENSE_ENOUGH):
            X = X.toarray()
        self.is_sparse = sparse.issparse(X)
        is_short = n_rows <= min(_FEW_ROWS, width // 2, 50 * _BLOCK // width)
        self.is_wide = n_classes == 2 and is_short and not self.is_sparse
        self.size = X.size + n_rows
        self.shift = np.zeros(width)
        rows = X
        with np.errstate(all="ignore"):
            if intercept and self.is_sparse:
                rows, self.shift = shift_full_columns(X, weights)
            elif intercept:
                self.shift = weights @ X / self.weight
                require_finite(self.shift, X)
        # A sparse block must also be large beside the gradient that it returns.
        values = max(4 * _BLOCK, 16 * width) if self.is_sparse else _BLOCK
        per_row = self.size / n_rows + 2 * self.shape[0]
        count = 1 if self.is_wide else -(-n_rows // max(256, int(values / per_row)))

        def prepare(part: slice) -> tuple[_Block, Floats, Floats]:
            with np.errstate(all="ignore"):
                columns = self._columns(rows[part])
                sums = columns @ weights[part], _squares(columns, weights[part, None])[:, 0]
            classes, size = labels[part], part.stop - part.start
            truth = 2.0 * classes - 1 if n_classes == 2 else classes * size + np.arange(size)
            return _Block(columns, readonly(weights[part]), truth), *sums

        prepared = thread_map(prepare, row_blocks(n_rows, -(-n_rows // count)))
        self.blocks, sums, squares = zip(*prepared, strict=True)
        require_finite(np.sum(squares, axis=0), X)
        mean, square = (np.sum(total, axis=0)[:width] / self.weight for total in (sums, squares))
        deviation = np.sqrt(np.maximum(square - intercept * mean**2, 0.0))
        # A constant column has nothing to add to the intercept, so it gets no gradient.
        self.varies = np.ones(self.shape[1], dtype=bool)
        self.varies[:width] = ~is_constant(self.shift, deviation)

    def _columns(self, rows: Matrix) -> Matrix:
        n_rows, width = rows.shape
        if self.is_sparse:
            ones = sparse.csr_array(np.ones((n_rows, int(self.intercept))))
            return sparse.hstack([sparse.csr_array(rows), ones], format="csr").T
        columns = np.empty((self.shape[1], n_rows), order="F" if width > _NARROW else "C")
        np.subtract(rows.T, self.shift[:, None], out=columns[:width])
        columns[width:] = 1.0
        return columns

    @cached_property
    def row_products(self) -> Floats:
        """The rows' products with each other, without the intercept. Only if `is_wide`."""
        columns = self.blocks[0].columns[: len(self.shift)]
        varies = self.varies[: len(self.shift)]
        columns = columns if varies.all() else columns[varies]
        return columns.T @ columns

    def start(self) -> Floats:
        """Return the best coefficients that use no column."""
        coef = np.zeros(self.shape)
        if self.intercept:
            logs = np.log(np.maximum(self.class_weights / self.weight, 1e-12))
            coef[:, -1] = logs[1] - logs[0] if len(coef) == 1 else logs - logs.mean()
        return coef

    def _each_block(self, function: Callable[[int], Any]) -> list[Any]:
        check_cancelled()
        if len(self.blocks) == 1:
            return [function(0)]
        return thread_map(function, range(len(self.blocks)))

    def at(self, coef: Floats) -> Point:
        loss_of = _binary if len(coef) == 1 else _multinomial

        def evaluate(position: int) -> tuple[float, Floats, Floats]:
            block = self.blocks[position]
            if len(coef) == 1 and not self.is_sparse and block.columns.flags.c_contiguous:
                return _binary_by_tiles(coef[0], block)
            loss, errors, chances = loss_of(_scores(coef, block.columns), block)
            return loss, (block.columns @ errors.T).T, chances

        losses, gradients, chances = zip(*self._each_block(evaluate), strict=True)
        gradient = np.multiply(sum(gradients[1:], gradients[0]), self.varies, order="C")
        return Point(coef, sum(losses), gradient, list(chances))

    def largest_score(self, coef: Floats) -> float:
        return max(abs(_scores(coef, block.columns)).max() for block in self.blocks)

    def diagonal(self, point: Point) -> tuple[Floats, Floats]:
        """Return the Hessian's diagonal, and the entries that pair a column with the intercept."""

        def measure(position: int) -> Floats:
            block, chances = self.blocks[position], point.chances[position]
            variances = (block.weights * chances * (1 - chances)).T
            return np.array([_squares(block.columns, variances), block.columns @ variances])

        squares, sums = np.sum(self._each_block(measure), axis=0)
        return squares.T.copy(), sums.T.copy()

    def class_hessians(self, point: Point) -> Floats:
        """Return the blocks on the Hessian's diagonal, shape (n_outputs, n_columns, n_columns)."""
        size = self.shape[0] * self.shape[1] ** 2
        return self._total(lambda at: _own_products(self.blocks[at], point.chances[at]), size)

    def _total(self, measure: Callable[[int], Floats], size: int) -> Floats:
        """Add up the blocks' arrays of `size` cells, a few at a time so that not all are held."""
        if len(self.blocks) == 1:
            return measure(0)
        total: Any = 0.0
        for group in row_blocks(len(self.blocks), max(4, 2**24 // size)):
            for part in thread_map(measure, range(len(self.blocks))[group]):
                total += part
        return total

    def hessian(self, point: Point) -> Floats:
        """Return the Hessian for the flattened coefficients."""
        n_outputs, width = self.shape

        def measure(position: int) -> Floats:
            block, chances = self.blocks[position], point.chances[position]
            own = _own_products(block, chances)
            if n_outputs == 1:
                return own[0]
            hessian = np.zeros((n_outputs * width, n_outputs * width))
            roots = chances * np.sqrt(block.weights)
            for rows in row_blocks(len(block.weights), 1024):
                check_cancelled()
                part = block.columns[:, rows]
                part = part.toarray() if self.is_sparse else part
                spread = (roots[:, None, rows] * part).reshape(len(hessian), -1)
                hessian -= spread @ spread.T
            for span, products in zip(row_blocks(len(hessian), width), own, strict=True):
                hessian[span, span] = products
            return hessian

        total = self._total(measure, (n_outputs * width) ** 2)
        varies = np.tile(self.varies, n_outputs)
        return total * varies * varies[:, None]

    def hessian_cost(self) -> float:
        """Estimate how many gradients take as long as forming and factorising a Hessian."""
        n_outputs, width = self.shape
        count = n_outputs * width
        between = self.n_rows * count * (1 + count / 40) if n_outputs > 1 else 0
        return self._cost_with(between + count**3 / 60 + 10 * count**2)

    def class_hessians_cost(self) -> float:
        """Estimate the same for `class_hessians`, which serve only three classes or more."""
        n_outputs, width = self.shape
        return self._cost_with(n_outputs * width**3 / 5) if n_outputs > 1 else np.inf

    def _cost_with(self, further: float) -> float:
        # In nanoseconds, roughly. Only the ratio matters, and only to speed.
        n_outputs, width = self.shape
        gradient = 100_000 + self.size * (1 + n_outputs / 4) * (2 if self.is_sparse else 0.7)
        gradient += 8 * self.n_rows * n_outputs
        own = 6 * self.size**2 / self.n_rows if self.is_sparse else self.size * (1 + width / 30)
        return float((n_outputs * own + further) / gradient)


def _scores(coef: Floats, columns: Matrix) -> Floats:
    if isinstance(columns, np.ndarray):
        return coef.dot(columns)
    return np.ascontiguousarray((columns.T @ coef.T).T)


def _squares(columns: Matrix, weights: Floats) -> Floats:
    """Return `columns**2 @ weights`, in pieces that stay in the cache."""
    if sparse.issparse(columns):
        return columns**2 @ weights
    pieces = row_blocks(len(weights), 8 + 2**15 // len(columns))
    return np.sum([columns[:, rows] ** 2 @ weights[rows] for rows in pieces], axis=0)


def _own_products(block: _Block, chances: Floats) -> Floats:
    columns, weights = block.columns, block.weights * chances * (1 - chances)
    width = columns.shape[0]
    if sparse.issparse(columns) or width**2 > 4 * len(chances):
        return np.array([_products(columns, own) for own in weights])
    # With many classes, each pair of columns is multiplied once for all of them.
    pairs = (columns[:, None] * columns).reshape(width**2, -1)
    return (weights @ pairs.T).reshape(-1, width, width)


def _products(columns: Matrix, weights: Floats) -> Floats:
    scaled = columns * np.sqrt(weights)
    products = scaled @ scaled.T
    return products.toarray() if sparse.issparse(products) else products


def _binary(scores: Floats, block: _Block) -> tuple[float, Floats, Floats]:
    """Return the loss, its derivative in the scores, and the chance of the wrong class."""
    wrong = np.empty(scores.shape)
    return _logistic_loss(scores[0], block.truth, block.weights, wrong[0]), scores, wrong


def _binary_by_tiles(coef: Floats, block: _Block) -> tuple[float, Floats, Floats]:
    """Return the loss, the gradient and the chance of the wrong class, reading the rows once."""
    gradient, wrong = np.zeros((1, len(coef))), np.empty((1, len(block.weights)))
    inputs = readonly(coef), block.columns, block.truth, block.weights
    return _tiled_loss(*inputs, np.empty(_TILE_ROWS), gradient[0], wrong[0]), gradient, wrong


@kernel(reorder=True, allocates=False)
def _tiled_loss(
    coef: Floats,
    columns: Floats,
    signs: Floats,
    weights: Floats,
    tile: Floats,
    gradient: Floats,
    wrong: Floats,
) -> float:
    loss = 0.0
    for start in range(0, len(signs), len(tile)):
        scores = tile[: len(signs) - start]
        for i in range(len(scores)):
            scores[i] = 0.0
        for j in range(len(coef)):
            column, own = columns[j][start:], coef[j]
            for i in range(len(scores)):
                scores[i] += own * column[i]
        loss += _logistic_loss(scores, signs[start:], weights[start:], wrong[start:])
        for j in range(len(coef)):
            column, total = columns[j][start:], 0.0
            for i in range(len(scores)):
                total += scores[i] * column[i]
            gradient[j] += total
    return loss


@kernel(reorder=True, allocates=False)
def _logistic_loss(scores: Floats, signs: Floats, weights: Floats, wrong: Floats) -> float:
    """Replace the scores by the derivatives. The C library's logarithm would not vectorise."""
    loss = 0.0
    for i in range(len(scores)):
        margin = scores[i] * signs[i]
        odds = fast_exp(-abs(margin), SERIES_64)
        # log(1 + odds) is twice the inverse hyperbolic tangent of this.
        ratio = odds / (2 + odds)
        series = polynomial(ratio * ratio, _ARTANH_SERIES)
        loss += weights[i] * (2 * ratio * series - (0.0 if margin > 0 else margin))
        wrong[i] = (odds if margin > 0 else 1.0) / (1 + odds)
        scores[i] = -signs[i] * weights[i] * wrong[i]
    return loss


def _multinomial(scores: Floats, block: _Block) -> tuple[float, Floats, Floats]:
    """Return the loss, its derivative in the scores, and the probabilities."""
    scores -= scores.max(axis=0)
    true_scores = scores.take(block.truth)
    # Smaller probabilities would be subnormal numbers in the Hessian, which are very slow.
    chances = np.exp(np.maximum(scores, -200.0, out=scores), out=scores)
    totals = chances.sum(axis=0)
    chances *= 1 / totals
    errors = chances * block.weights
    errors.reshape(-1)[block.truth] -= block.weights
    return float((np.log(totals) - true_scores) @ block.weights), errors, chances
