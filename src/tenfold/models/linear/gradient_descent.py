"""Least squares by gradient descent, with the history of its steps."""

from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
from scipy import linalg
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from tenfold.base.centring import CentredRows, require_finite
from tenfold.base.fitting import all_or_nothing, keep_parameters
from tenfold.base.inputs import check_choice, check_integer, check_number, refuse_dask
from tenfold.base.validation import check_is_fitted, validate_data
from tenfold.models.scoring import Regressor
from tenfold.runtime.arrays import Array, Floats, Ints, Matrix, readonly
from tenfold.runtime.jit import kernel
from tenfold.runtime.threads import check_cancelled, row_blocks, using_threads
from tenfold.runtime.warning_log import warn

# An automatic rate is halved after this many passes without a new lowest cost.
_PATIENCE = 3


@kernel(reorder=True)
def _step_through(
    rows: Floats, y: Floats, order: Ints, batch_size: int, rate: float, theta: Floats, total: Floats
) -> None:
    """Take one step for each batch of `order`. `total` is scratch space, left as zeros."""
    count = 0
    for position in range(len(order)):
        i = order[position]
        error = -y[i]
        for j in range(len(theta)):
            error += rows[i, j] * theta[j]
        for j in range(len(theta)):
            total[j] += error * rows[i, j]
        count += 1
        if count == batch_size or position == len(order) - 1:
            # A short last batch takes a shorter step, so that every row counts alike.
            for j in range(len(theta)):
                theta[j] -= rate * total[j] / batch_size
                total[j] = 0.0
            count = 0


class GradientDescentRegressor(Regressor, BaseEstimator):
    """Minimise the cost SSE / 2m from zero, by steps of -rate * X'(X theta - y) / m.

    Parameters
    ----------
    learning_rate
        A fixed rate, or "auto" for one that the curvature of the cost makes safe. With batches,
        the automatic rate is halved whenever the cost stops falling. A rate that diverges raises
        a `ValueError`.
    batch_size
        Rows in each step: None for all of them, 1 for stochastic descent.
    max_iter
        The most passes over the rows.
    tol
        Stop when no column's covariance with the residuals is over `tol` times the product of its
        deviation and that of y. Batches leave noise in the gradient, so they stop at the square
        root of `tol`, once the cost too is within that share of its minimum. None makes all
        `max_iter` passes.
    scale
        Descend on standardised columns and a centred y. Results are in the original units.
    fit_intercept, shuffle, random_state
        Whether to fit an intercept, and whether and how batches are drawn anew in each pass.

    Attributes
    ----------
    coef_, intercept_, n_iter_, learning_rate_
        The fit, the passes that it took and the rate at the end.
    cost_history_ : shape (n_iter_ + 1,)
        The cost at the start and after each pass.
    coef_history_ : shape (n_iter_ + 1, 1 + n_features)
        The intercept, then the coefficients, at the same moments.

    Examples
    --------
    >>> X = 10.0 * np.arange(100)[:, None]
    >>> GradientDescentRegressor().fit(X, 2 * X[:, 0] + 1).coef_history_[-1].round(6)
    array([1., 2.])
    """

    def __init__(
        self,
        learning_rate: float | str = "auto",
        *,
        batch_size: int | None = None,
        max_iter: int = 10_000,
        tol: float | None = 1e-6,
        scale: bool = True,
        fit_intercept: bool = True,
        shuffle: bool = True,
        random_state: Any = None,
    ) -> None:
        keep_parameters(locals())

    @all_or_nothing
    def fit(self, X: Matrix, y: Array) -> Self:
        refuse_dask(self, X)
        X, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        for flag in ("scale", "fit_intercept", "shuffle"):
            check_choice(flag, getattr(self, flag), [True, False])
        shift, scale, level = np.zeros(X.shape[1]), np.ones(X.shape[1]), 0.0
        with using_threads(), np.errstate(over="ignore", invalid="ignore"):
            if self.scale:
                columns = CentredRows(X, centre=self.fit_intercept)
                shift, level = columns.mean, self.fit_intercept * y.mean(dtype=np.float64)
                scale = np.where(columns.squares > 0, np.sqrt(columns.squares / len(y)), np.inf)
            rows = np.column_stack(
                [np.full(len(y), float(self.fit_intercept)), (X - shift) / scale]
            )
            costs, thetas = zip(*self._descend(readonly(rows), readonly(y - level)), strict=True)
        history = np.array(thetas)
        history[:, 1:] /= scale
        history[:, 0] += level - history[:, 1:] @ shift
        self.cost_history_, self.coef_history_ = np.array(costs), history
        self.intercept_, self.coef_ = history[-1, 0], history[-1, 1:].copy()
        self.n_iter_ = len(history) - 1
        return self

    def predict(self, X: Matrix) -> Floats:
        check_is_fitted(self)
        return validate_data(self, X, reset=False) @ self.coef_ + self.intercept_

    def _descend(self, rows: Floats, y: Floats) -> Iterator[tuple[float, Floats]]:
        """Yield the cost and the coefficients, at the start and after each pass."""
        n_rows, width = rows.shape
        size = n_rows if self.batch_size is None else check_integer("batch_size", self.batch_size)
        size = min(size, n_rows)
        is_automatic = isinstance(self.learning_rate, str) and self.learning_rate == "auto"
        safe = _safe_rate(rows, size)
        rate = safe if is_automatic else self._given_rate()
        has_settled = self._stopping_rule(rows, y, is_noisy=size < n_rows)
        random = check_random_state(self.random_state)
        theta, gradient = np.zeros(width), -(y @ rows) / n_rows
        first = last = lowest = y @ y / (2 * n_rows)
        stalled = 0
        yield first, theta.copy()
        for _ in range(check_integer("max_iter", self.max_iter)):
            check_cancelled()
            self.learning_rate_ = rate
            if size == n_rows:
                theta -= rate * gradient
            else:
                order = random.permutation(n_rows) if self.shuffle else np.arange(n_rows)
                for part in row_blocks(n_rows, size * max(1, 2**22 // (size * width))):
                    check_cancelled()
                    batches = readonly(order[part], np.int64)
                    _step_through(rows, y, batches, size, rate, theta, np.zeros(width))
            errors = rows @ theta - y
            cost, gradient = errors @ errors / (2 * n_rows), errors @ rows / n_rows
            # Over all rows a stable rate never raises the cost. Batches may, but not by this much.
            if not cost <= (last + 1e-9 * first if size == n_rows else 1e3 * first):
                raise ValueError(
                    f"Gradient descent diverged: the step size, learning_rate={rate:g}, is too "
                    f"large, and the cost rose from {last:.3g} to {cost:.3g}. Use "
                    f'learning_rate="auto", or a rate of about {safe:.2g}.'
                )
            yield cost, theta.copy()
            if has_settled(gradient, errors):
                return
            stalled = 0 if cost < lowest else stalled + 1
            last, lowest = cost, min(cost, lowest)
            if is_automatic and size < n_rows and stalled == _PATIENCE:
                rate, stalled, lowest = rate / 2, 0, cost
        if self.tol is not None:
            warn(
                f"Gradient descent had not converged after {self.max_iter} passes. Raise max_iter, "
                'or use scale=True and learning_rate="auto".',
                ConvergenceWarning,
            )

    def _given_rate(self) -> float:
        advice = 'Or pass "auto" for a rate that is safe on this data.'
        return check_number("learning_rate", self.learning_rate, above=True, advice=advice)

    def _stopping_rule(
        self, rows: Floats, y: Floats, *, is_noisy: bool
    ) -> Callable[[Floats, Floats], bool]:
        """Return a test of the gradient and the residuals."""
        if self.tol is None:
            return lambda gradient, errors: False
        tol = check_number("tol", self.tol, advice="Or pass None to make every pass.")
        both = np.column_stack([rows, y])
        sizes = np.sqrt(np.mean(both**2, axis=0))
        if self.fit_intercept:
            deviations = both.std(axis=0)
            sizes = np.where(deviations > 1e-12 * sizes, deviations, sizes)
        limits = (np.sqrt(tol) if is_noisy else tol) * sizes[:-1] * sizes[-1]
        if not is_noisy:
            return lambda gradient, errors: bool(np.all(np.abs(gradient) <= limits))
        # Between correlated columns a gradient that small can still be far from the minimum.
        basis, floor = linalg.orth(rows), tol * len(y) * sizes[-1] ** 2
        return lambda gradient, errors: bool(
            np.all(np.abs(gradient) <= limits)
            and np.sum((errors @ basis) ** 2) <= np.sqrt(tol) * (errors @ errors) + floor
        )


def _safe_rate(rows: Floats, batch_size: int) -> float:
    """Return one over the expected curvature of a batch's cost.

    That runs from the largest squared row, for single rows, to the top eigenvalue of X'X / m.

    References
    ----------
    Gower and others (2019), SGD: general analysis and improved rates.
    """
    n_rows, width = rows.shape
    products = rows.T @ rows if width <= n_rows else rows @ rows.T
    require_finite(products, rows)
    whole = np.linalg.eigvalsh(products)[-1] / n_rows
    single = np.einsum("ij,ij->i", rows, rows).max()
    share = (n_rows - batch_size) / (batch_size * max(n_rows - 1, 1))
    return float(1 / (share * single + (1 - share) * whole)) if whole > 0 else 1.0
