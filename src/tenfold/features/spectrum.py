"""The principal axes of rows, by the quickest method that their shape and conditioning allow."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse, special
from scipy.sparse.linalg import svds

from tenfold.base.centring import CentredRows
from tenfold.base.moments import CrossProducts, Factor, is_narrow
from tenfold.runtime.arrays import EPSILON, Floats, Matrix

# Cross-products give a variance to eight digits if it is at least this share of the largest.
_TRUSTED = 1e-8


@dataclass(frozen=True)
class Spectrum:
    """The leading axes as rows, and the sums of squares along them, falling. `total` is of all."""

    n_rows: int
    mean: Floats
    axes: Floats
    squares: Floats
    total: float

    @property
    def size(self) -> int:
        """The number of components that there are, computed or not."""
        return min(self.n_rows, len(self.mean))


def find_spectrum(X: Matrix, needed: Callable[[Spectrum], int], count: int | None) -> Spectrum:
    """Return at least the axes that are `needed`; `count` is their number if known beforehand."""
    n_rows, width = X.shape
    size = min(n_rows, width)
    is_few = count is not None and size > 1000 and 50 * count < size
    if is_narrow(X) and n_rows >= width and not (is_few and width > 2000):
        moments = CrossProducts.of(X).prepared()
        squares, axes = _falling_eigenpairs(moments.scatter)
        spectrum = Spectrum(n_rows, moments.mean, _signed(axes), squares, squares.sum())
        if squares[max(needed(spectrum), 1) - 1] >= _TRUSTED * squares[0]:
            return spectrum
        return spectrum_of_factor(Factor.by_qr(X))
    rows = CentredRows(X)
    if is_few or (sparse.issparse(X) and not is_narrow(X)):
        tried = max(1, 32 if count is None else count)
        while 2 * tried < size and rows.squares.any():
            spectrum = _leading(rows, tried)
            if needed(spectrum) <= tried:
                return spectrum
            tried *= 2
    centred = rows.to_dense()
    if n_rows < width:
        squares, left = _falling_eigenpairs(centred @ centred.T)
        wanted = max(needed(Spectrum(n_rows, rows.mean, left, squares, squares.sum())), 1)
        if squares[wanted - 1] > _TRUSTED * squares[0]:
            axes = left[:wanted] @ centred / np.sqrt(squares[:wanted, None])
            return Spectrum(n_rows, rows.mean, _signed(axes), squares, squares.sum())
    return _by_svd(centred, n_rows, rows.mean)


def spectrum_of_factor(factor: Factor) -> Spectrum:
    factor = factor.prepared()
    return _by_svd(factor.scatter, factor.n_rows, factor.mean)


def _by_svd(rows: Floats, n_rows: int, mean: Floats) -> Spectrum:
    size = min(n_rows, len(mean))
    padded = np.vstack([rows, np.zeros((max(size - len(rows), 0), len(mean)))])
    _, singular, axes = np.linalg.svd(padded, full_matrices=False)
    # What rounding alone could have made is no variance.
    stored = np.sqrt(n_rows) * (np.abs(axes) @ np.abs(mean))
    singular[singular <= EPSILON * (8 * np.sqrt(max(rows.shape)) * singular[0] + stored)] = 0.0
    order = np.argsort(-singular, kind="stable")[:size]
    squares = singular[order] ** 2
    return Spectrum(n_rows, mean, _signed(axes[order]), squares, squares.sum())


def _leading(rows: CentredRows, count: int) -> Spectrum:
    """Find the first axes by Lanczos iteration, run to full precision from a fixed start."""
    start = np.random.default_rng(0).uniform(-1, 1, min(rows.shape))
    _, singular, axes = svds(rows, count, v0=start, return_singular_vectors="vh")
    order = np.argsort(-singular)
    singular[singular <= EPSILON * max(rows.shape) * singular.max()] = 0.0
    squares = singular[order] ** 2
    return Spectrum(rows.shape[0], rows.mean, _signed(axes[order]), squares, rows.squares.sum())


def _falling_eigenpairs(products: Floats) -> tuple[Floats, Floats]:
    values, vectors = np.linalg.eigh(products)
    return np.maximum(values[::-1], 0.0), vectors.T[::-1]


def _signed(axes: Floats) -> Floats:
    """Make each axis's largest entry positive; the first, where rounding alone would decide."""
    sizes = np.abs(axes)
    largest = np.argmax(sizes >= (1 - 1e-9) * sizes.max(axis=1, keepdims=True), axis=1)
    return np.ascontiguousarray(axes * np.sign(axes[np.arange(len(axes)), largest])[:, None])


def most_likely_count(variances: Floats, n_rows: int) -> int:
    """Return the number of components with the highest evidence under probabilistic PCA.

    References
    ----------
    Minka (2000), Automatic choice of dimensionality for PCA, equation 30.
    """
    width, rank = len(variances), int(np.count_nonzero(variances > EPSILON * variances[0]))
    if rank < width or width == 1:
        return max(rank, 1)
    evidence = []
    for count in range(1, width):
        kept, noise = variances[:count], variances[count:].mean()
        halves = (width - np.arange(count)) / 2
        prior = np.sum(special.gammaln(halves) - halves * np.log(np.pi) - np.log(2))
        likelihood = -n_rows / 2 * (np.log(kept).sum() + (width - count) * np.log(noise))
        modelled = np.r_[kept, np.full(width - count, noise)]
        i, j = np.triu_indices(count, 1, width)
        curvatures = n_rows * (variances[i] - variances[j]) * (1 / modelled[j] - 1 / modelled[i])
        volume = (len(i) + count) * np.log(2 * np.pi) - count * np.log(n_rows)
        with np.errstate(divide="ignore"):
            evidence.append(prior + likelihood + (volume - np.log(curvatures).sum()) / 2)
    return int(np.argmax(evidence)) + 1
