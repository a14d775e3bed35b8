"""Least squares on a factor of the rows: its rank, its dependent columns and its solution."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg
from scipy.sparse.csgraph import connected_components

from tenfold.base.moments import Factor
from tenfold.base.validation import check_array
from tenfold.runtime.arrays import EPSILON, Array, Floats, Ints, Matrix
from tenfold.runtime.threads import using_threads

# A column takes part in a dependence if the null space reaches it by more than this.
_INVOLVED = 1e-11
# The share by which fitted values may move for the sake of a shorter solution.
_SAME_FIT = 1e-6
# The smallest eigenvalue of cross-products that is relied on, as a share of the largest.
_TRUSTED = 1e-8


@dataclass(frozen=True)
class LeastSquares:
    """The shortest minimiser, shape (n_features, n_targets), and what else the solve found.

    `spread @ spread.T` is the covariance of the coefficients for residuals of unit variance.
    """

    coef: Floats
    spread: Floats
    dependent: list[list[int]]
    # The singular values of the unscaled columns, if they were found on the way.
    singular: Array | None = None

    @property
    def rank(self) -> int:
        return self.spread.shape[1]


def solve_least_squares(factor: Factor) -> LeastSquares:
    """Solve from prepared moments, deciding the rank on columns scaled to unit length.

    A direction is dropped only if rounding could have made it: that of the arithmetic, or that of
    the stored values, which is large beside the spread of a column that lies far from zero.

    References
    ----------
    Golub and Van Loan (2013), Matrix Computations, 5.3 and 5.5.
    """
    width = factor.n_features
    norms = factor.norms()[:width]
    is_live = norms != 0
    live = np.flatnonzero(is_live)
    norms = norms[live]
    columns, targets = factor.scatter[:width, :width], factor.scatter[:width, width:]
    arithmetic = 8 * EPSILON * np.sqrt(max(factor.n_rows, width))
    storage = 2 * EPSILON * np.abs(factor.mean[live]) * np.sqrt(factor.weight) / norms
    constants = [[int(column)] for column in np.flatnonzero(~is_live)]

    if 0 < len(columns) < len(live) and (found := _by_rows(columns, targets, storage * norms)):
        coef, spread, sizes = found
        (group,) = _groups(spread[live] * sizes, is_wide=True)
        return LeastSquares(coef, spread, sorted([*constants, live[group].tolist()]), sizes)

    scaled = columns[:, live] / norms
    if scaled.shape == (width, width):
        singular = np.linalg.svd(scaled, compute_uv=False)
        if singular[-1] > arithmetic * singular[0] + np.linalg.norm(storage):
            both = np.linalg.solve(scaled, np.hstack([np.eye(width), targets])) / norms[:, None]
            return LeastSquares(both[:, width:], both[:, :width], [])

    left, singular, right = np.linalg.svd(scaled, full_matrices=False)
    kept = singular > arithmetic * singular.max(initial=0.0) + np.abs(right) @ storage
    basis = right[kept].T
    solved = basis / singular[kept] / norms[:, None]
    groups = _groups(basis, is_wide=len(scaled) < len(live))
    for group in groups:
        # Columns that are only nearly dependent cannot trade weight freely: the fit comes first.
        with np.errstate(all="ignore"):
            shorter = _shortest(basis[group], norms[group], solved[group])
            move = (shorter - solved[group]) * norms[group, None]
            harm = np.linalg.norm(scaled[:, group] @ move, axis=0) + storage[group] @ np.abs(move)
        if harm.max(initial=0.0) < _SAME_FIT:
            solved[group] = shorter
    spread = np.zeros((width, basis.shape[1]))
    spread[live] = solved
    dependent = sorted(constants + [live[group].tolist() for group in groups])
    return LeastSquares(spread @ (left[:, kept].T @ targets), spread, dependent)


def _by_rows(
    columns: Floats, targets: Floats, rounding: Floats
) -> tuple[Floats, Floats, Floats] | None:
    """Solve a wide problem from its rows' cross-products, if the rows are clearly independent.

    Return the shortest solution, its spread and the singular values.
    """
    with np.errstate(all="ignore"):
        products = columns @ columns.T
    if not 1e-250 < products.trace() < 1e250:
        return None
    squares, vectors = linalg.eigh(products, driver="evd", check_finite=False)
    if squares[0] < _TRUSTED * squares[-1] or _TRUSTED * squares[0] < rounding @ rounding:
        return None
    squares, vectors = squares[::-1], vectors[:, ::-1]
    spread = columns.T @ (vectors / squares)
    coef = spread @ (vectors.T @ targets)
    # One round of refinement wins back the digits that the cross-products lost.
    coef += spread @ (vectors.T @ (targets - columns @ coef))
    return coef, spread, np.sqrt(squares)


def _groups(basis: Floats, *, is_wide: bool) -> list[Ints]:
    """Return the sets of columns that the null space ties together."""
    involved = np.flatnonzero(1 - np.einsum("ij,ij->i", basis, basis) > _INVOLVED)
    if is_wide:
        return [involved]
    projector = np.eye(len(involved)) - basis[involved] @ basis[involved].T
    count, labels = connected_components(np.abs(projector) > _INVOLVED, directed=False)
    return [involved[labels == label] for label in range(count)]


def _shortest(basis: Floats, norms: Floats, solutions: Floats) -> Floats:
    """Return the solutions with the same fit that are shortest in the columns' own units."""
    # The squares are all near 0 or 1.
    squares, right = np.linalg.eigh(basis.T @ basis)
    fixed = basis @ right[:, squares > 0.25] * norms[:, None]
    # Householder QR copes with rows of very different sizes if the largest come first.
    order = np.argsort(-norms, kind="stable")
    orthogonal, triangle, pivots = linalg.qr(fixed[order], mode="economic", pivoting=True)
    lengths = linalg.solve_triangular(
        triangle, fixed[:, pivots].T @ solutions, trans="T", check_finite=False
    )
    return (orthogonal @ lengths)[np.argsort(order)]


def dependent_columns(X: Matrix) -> list[list[int]]:
    """Return the groups of columns in which each is a linear function of the others.

    A constant column is a group of one. With fewer rows than columns there is one large group.

    Examples
    --------
    >>> x = np.arange(6.0)
    >>> dependent_columns(np.column_stack([x, x**2, 1.8 * x + 32, np.ones(6)]))
    [[0, 2], [3]]
    """
    X = check_array(X, accept_sparse="csr", dtype=np.float64, input_name="X")
    with using_threads():
        return solve_least_squares(Factor.of(X).prepared()).dependent
