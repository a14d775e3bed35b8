"""Means and centred second moments of rows, which merge without cancelling.

`CrossProducts` holds X'X and is the quickest to compute, but squares the condition number.
`Factor` holds a matrix R with R'R = X'X, and keeps every digit that the rows have.

References
----------
Chan, Golub and LeVeque (1983), Algorithms for computing the sample variance.
Demmel, Grigori, Hoemmen and Langou (2012), Communication-optimal parallel and sequential QR and
LU factorizations.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self, cast

import numpy as np
from scipy import linalg, sparse

from tenfold.base.centring import CentredRows, OverflowedSquares, is_constant, require_finite
from tenfold.base.sweep import CannotShare, Scaling
from tenfold.runtime.arrays import Floats, Matrix, readonly
from tenfold.runtime.jit import kernel
from tenfold.runtime.primitives import unsigned
from tenfold.runtime.threads import check_cancelled, row_blocks, thread_map

# Up to this many columns, a square matrix of them is small whatever the rows are like.
FEW_COLUMNS = 512
# Sparse rows that are fuller than this multiply faster as dense blocks.
DENSE_ENOUGH = 0.05
# Cross-products stand in for a QR factorisation only where that leaves eleven digits.
FACTOR_CONDITION = 1e5
_SHORT_ROW = 80
_NARROW, _TILE_ROWS = 16, 256


class IllConditioned(CannotShare):
    """Cross-products have lost too many digits for this problem, which needs a `Factor`."""


@dataclass(frozen=True)
class Moments:
    """Statistics of the columns of X followed by those of y.

    The mean is `origin + offset`. Keeping the small part apart lets the means of two blocks be
    subtracted exactly, however far from zero they lie. `n_rows` counts rows that have a weight.
    """

    n_rows: int
    weight: float
    origin: Floats
    offset: Floats
    scatter: Floats
    n_features: int
    target_shape: tuple[int, ...]

    @property
    def mean(self) -> Floats:
        return self.origin + self.offset

    def norms(self) -> Floats:
        """Return the length of each centred column."""
        raise NotImplementedError

    def _scatter_with(self, others: Sequence[Floats], rows: Floats) -> Floats:
        """Return the scatter after taking in other scatters and some further rows."""
        raise NotImplementedError

    def _scatter_times(self, factors: Floats) -> Floats:
        """Return the scatter after multiplying each column by a factor."""
        raise NotImplementedError

    @classmethod
    def _reduce(cls, block: Floats, n_features: int) -> tuple[Floats, Floats]:
        """Return the offset and scatter of a block whose first column is the root weights."""
        raise NotImplementedError

    @classmethod
    def of(cls, X: Matrix, y: Floats | None = None, weights: Floats | None = None) -> Self:
        """Check, centre and multiply the rows in one pass, a cache-sized block at a time."""
        n_rows, width = X.shape
        # Tall enough that calls and merging cost little, and short enough for Ctrl-C.
        size = max(
            1024,
            min(4096, 2**18 // width),
            2**16 // (width + 2) * (4 if width < _NARROW else 1),
            min(8 * width, 10**10 // width**2),
        )
        blocks = row_blocks(n_rows, size)

        def of_block(rows: slice) -> Moments:
            check_cancelled()
            return cls._of_block(
                X[rows].toarray() if sparse.issparse(X) else X[rows],
                None if y is None else y[rows],
                None if weights is None else weights[rows],
            )

        def of_group(group: slice) -> Moments:
            with np.errstate(all="ignore"):
                first, *others = map(of_block, blocks[group])
                pooled = first.merge(*others)
            require_finite(pooled.scatter, X)
            return pooled

        groups = row_blocks(len(blocks), min(-(-len(blocks) // 4), 8))
        first, *others = thread_map(of_group, groups, n_cells=size * width * groups[0].stop)
        return cast(Self, first.merge(*others))

    @classmethod
    def _of_block(cls, X: Floats, y: Floats | None, weights: Floats | None) -> Self:
        n_rows, width = X.shape
        targets = np.empty((n_rows, 0)) if y is None else y.reshape(n_rows, -1)
        counted = n_rows if weights is None else int(np.count_nonzero(weights))
        total = float(n_rows if weights is None else weights.sum())
        # A block without weight is still checked. Merging then passes over it.
        weights = weights if total else None
        shares = np.full(n_rows, 1 / n_rows) if weights is None else weights / total
        origin = np.concatenate([shares @ X, shares @ targets])
        require_finite(origin, X)
        offset, scatter = cls._about(origin, X, targets - origin[width:], weights)
        return cls(counted, total, origin, offset, scatter, width, () if y is None else y.shape[1:])

    @classmethod
    def _about(
        cls, origin: Floats, X: Floats, targets: Floats, weights: Floats | None
    ) -> tuple[Floats, Floats]:
        """Return the offset and scatter, given the rounded mean and targets less theirs."""
        n_rows, width = X.shape
        # NumPy is slow along a short axis, so few columns are laid out one after another.
        block = np.empty((n_rows, 1 + len(origin)), order="F" if width < _SHORT_ROW else "C")
        block[:, 0], block[:, 1 + width :] = 1.0, targets
        np.subtract(X.T, origin[:width, None], out=block.T[1 : 1 + width])
        if weights is not None:
            block *= np.sqrt(weights)[:, None]
        return cls._reduce(block, width)

    def merge(self, *others: Self) -> Self:
        """Return the statistics of all these rows together."""
        first, *rest = parts = [part for part in (self, *others) if part.weight] or [self]
        if not rest:
            return first
        weights = np.array([part.weight for part in parts])
        means = np.array([part.origin - first.origin + part.offset for part in parts])
        offset = weights @ means / weights.sum()
        between = np.sqrt(weights)[:, None] * (means - offset)
        return replace(
            first,
            n_rows=sum(part.n_rows for part in parts),
            weight=float(weights.sum()),
            offset=offset,
            scatter=first._scatter_with([part.scatter for part in rest], between),
        )

    def column_moments(self) -> tuple[float, Floats, Floats]:
        width = self.n_features
        return self.weight, self.mean[:width], self.norms()[:width] ** 2 / self.weight

    def prepared(self, scaling: Scaling | None = None, *, centre: bool = True) -> Self:
        """Return the statistics that a solver sees: scaled, and with constant columns made exact.

        Without `centre`, the scatter is taken about zero, and the mean is reported as zero.
        """
        if not self.weight:
            raise ValueError("Every sample weight is zero; at least one row must have a weight.")
        shift, scale = np.zeros_like(self.origin), np.ones_like(self.origin)
        if scaling is not None:
            shift[: self.n_features], scale[: self.n_features] = scaling.shift, scaling.scale
        varies = ~is_constant(self.mean, self.norms() / np.sqrt(self.weight))
        mean, zeros = (self.origin - shift + self.offset) / scale, np.zeros_like(shift)
        scaled = replace(
            self, origin=mean, offset=zeros, scatter=self._scatter_times(varies / scale)
        )
        if centre:
            return scaled
        scatter = scaled._scatter_with([], np.sqrt(self.weight) * mean[None])
        return replace(scaled, origin=zeros, scatter=scatter)


class CrossProducts(Moments):
    """Moments whose scatter is the square matrix of centred cross-products."""

    def norms(self) -> Floats:
        return np.sqrt(np.maximum(self.scatter.diagonal(), 0.0))

    def _scatter_with(self, others: Sequence[Floats], rows: Floats) -> Floats:
        total = rows.T @ rows
        for scatter in (self.scatter, *others):
            total += scatter
        return total

    def _scatter_times(self, factors: Floats) -> Floats:
        return self.scatter * factors * factors[:, None]

    @classmethod
    def _about(
        cls, origin: Floats, X: Floats, targets: Floats, weights: Floats | None
    ) -> tuple[Floats, Floats]:
        n_rows, width = X.shape
        if len(origin) < _NARROW and weights is None:
            products = np.zeros((len(origin) + 1,) * 2)
            given = readonly(X), readonly(targets), readonly(origin)
            _add_narrow_products(*given, np.ones((len(products), _TILE_ROWS)), products)
            return _centred(products)
        if weights is not None:
            return super()._about(origin, X, targets, weights)
        offset = np.concatenate([np.zeros(width), targets.mean(axis=0)])
        mean, sample = origin[:width], X[::16] - origin[:width]
        # Means this small beside the spread cancel at most five bits, so X needs no centred copy.
        is_near = len(sample) * mean**2 <= 2 * np.einsum("ij,ij->j", sample, sample)
        if X.dtype != np.float64 or not is_near.all():
            X = X - mean
            mean = offset[:width] = np.ones(n_rows) @ X / n_rows
        targets = targets - offset[width:]
        scatter = np.empty((len(origin), len(origin)))
        scatter[:width, :width] = X.T @ X - n_rows * (mean[:, None] * mean)
        scatter[width:, :width], scatter[width:, width:] = targets.T @ X, targets.T @ targets
        scatter[:width, width:] = scatter[width:, :width].T
        return offset, scatter

    @classmethod
    def _reduce(cls, block: Floats, n_features: int) -> tuple[Floats, Floats]:
        return _centred(block.T @ block)

    @classmethod
    def of(cls, X: Matrix, y: Floats | None = None, weights: Floats | None = None) -> Self:
        n_rows, width = X.shape
        weightless = weights is not None and not weights.any()
        if not sparse.issparse(X) or X.nnz > DENSE_ENOUGH * n_rows * width or weightless:
            return super().of(X, y, weights)
        both = X if y is None else sparse.hstack([X, sparse.csr_array(y.reshape(n_rows, -1))])
        rows = CentredRows(both, weights)
        scatter = (rows.stored.T @ rows.stored).toarray()
        scatter -= rows.weight * np.outer(rows.rest, rows.rest)
        counted = n_rows if weights is None else int(np.count_nonzero(weights))
        shape = () if y is None else y.shape[1:]
        return cls(counted, rows.weight, rows.mean, np.zeros(len(scatter)), scatter, width, shape)


def _centred(products: Floats) -> tuple[Floats, Floats]:
    """Return the offset and scatter, from cross-products whose first column is the root weights."""
    offset = products[0, 1:] / products[0, 0]
    return offset, products[1:, 1:] - offset[:, None] * products[0, 1:]


@kernel(reorder=True, allocates=False)
def _add_narrow_products(
    X: Floats, targets: Floats, origin: Floats, tile: Floats, products: Floats
) -> None:
    """BLAS is slow on so few columns. `tile` has a line of ones, and one for each column."""
    width = X.shape[1]
    for first in range(0, len(X), tile.shape[1]):
        rows, answers = X[first : first + tile.shape[1]], targets[first : first + tile.shape[1]]
        for j in range(len(origin)):
            line = tile[1 + j]
            for i in range(len(rows)):
                line[i] = rows[i, j] - origin[j] if j < width else answers[i, unsigned(j - width)]
        for j in range(len(tile)):
            for k in range(j + 1):
                one, other, total = tile[j], tile[k], products[j, k]
                for i in range(len(rows)):
                    total += one[i] * other[i]
                products[j, k] = products[k, j] = total


class Factor(Moments):
    """Moments whose scatter is a few rows with the same cross-products as all the centred rows.

    They form an upper triangle, unless there are no more of them than features.
    """

    def norms(self) -> Floats:
        squares = np.einsum("ij,ij->j", self.scatter, self.scatter)
        norms, is_extreme = np.sqrt(squares), ~((squares > 1e-280) & (squares < np.inf))
        # This is far slower than a sum of squares, but neither overflows nor underflows.
        norms[is_extreme] = np.hypot.reduce(self.scatter[:, is_extreme], axis=0, initial=0.0)
        return norms

    def _scatter_with(self, others: Sequence[Floats], rows: Floats) -> Floats:
        stacked = np.vstack([self.scatter, *others, rows])
        return triangle_of(stacked) if len(stacked) > self.n_features else stacked

    def _scatter_times(self, factors: Floats) -> Floats:
        return self.scatter * factors

    @classmethod
    def _reduce(cls, block: Floats, n_features: int) -> tuple[Floats, Floats]:
        if len(block) <= n_features:
            # No triangle is needed, only the one reflection that takes out the mean.
            roots, length = block[:, 0].copy(), np.linalg.norm(block[:, 0])
            sums = roots @ block / length
            block[1:] -= np.outer(roots[1:], (sums + block[0]) / (roots[0] + length))
            return sums[1:] / length, block[1:, 1:]
        triangle = triangle_of(block)
        return triangle[0, 1:] / triangle[0, 0], triangle[1:, 1:]

    @classmethod
    def of(cls, X: Matrix, y: Floats | None = None, weights: Floats | None = None) -> Self:
        """Factorise the cross-products where the conditioning allows, and otherwise the rows."""
        if X.shape[0] > 8 * X.shape[1]:
            try:
                return cls._of_products(CrossProducts.of(X, y, weights), X, y, weights)
            except (IllConditioned, OverflowedSquares):
                pass
        return cls.by_qr(X, y, weights)

    @classmethod
    def by_qr(cls, X: Matrix, y: Floats | None = None, weights: Floats | None = None) -> Self:
        """Factorise the rows, for when cross-products are known not to serve."""
        return super().of(X, y, weights)

    @classmethod
    def _of_products(
        cls, products: CrossProducts, X: Matrix, y: Floats | None, weights: Floats | None
    ) -> Self:
        width, scatter, mean = products.n_features, products.scatter, products.mean
        upper = cholesky(scatter[:width, :width], FACTOR_CONDITION)
        root = np.zeros_like(scatter)
        root[:width, :width] = upper
        if y is not None:
            explained = linalg.solve_triangular(upper, scatter[:width, width:], trans="T")
            root[:width, width:] = explained
            left = scatter[width:, width:] - explained.T @ explained
            if len(left) == 1 and left[0, 0] * FACTOR_CONDITION > scatter[-1, -1]:
                root[-1, -1] = np.sqrt(left[0, 0])
            else:
                # That difference cancels in a near-perfect fit, so measure the residuals.
                coef = linalg.solve_triangular(upper, explained)
                residuals = y.reshape(len(y), -1) - mean[width:] - (X @ coef - mean[:width] @ coef)
                rest = cls.by_qr(residuals, None, weights).scatter
                root[width : width + len(rest), width:] = rest
        return cls(**{**vars(products), "scatter": root})


def triangle_of(rows: Floats) -> Floats:
    """Return R of the rows' QR factorisation."""
    return np.asarray(np.linalg.qr(rows, mode="r"))


def cholesky(products: Floats, condition: float) -> Floats:
    """Return the upper Cholesky factor, or raise `IllConditioned` beyond that condition number.

    The condition is that of the matrix scaled to a unit diagonal, so units do not matter.
    """
    # Below this, some of the squares that were summed have underflowed.
    if products.diagonal().min() > 1e-280:
        norms = np.sqrt(products.diagonal())
        scaled = products / norms / norms[:, None]
        upper, failed = linalg.lapack.dpotrf(scaled)
        if not failed:
            reciprocal, _ = linalg.lapack.dpocon(upper, np.abs(scaled).sum(axis=0).max())
            if reciprocal * condition > 1:
                return upper * norms
    raise IllConditioned("The columns are too close to dependent for their cross-products.")


def is_narrow(X: Matrix, slack: int = 1) -> bool:
    """Say whether a square matrix of the columns is no larger than `slack` times the rows."""
    width = X.shape[1]
    stored = X.nnz if sparse.issparse(X) else X.size
    return bool(width <= FEW_COLUMNS or width * width <= slack * stored)
