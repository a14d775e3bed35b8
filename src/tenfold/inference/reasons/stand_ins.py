"""Simpler models that are fitted to a learner's scores, and explained in its place."""

from collections.abc import Sequence

import numpy as np

from tenfold.base.matrices import dense
from tenfold.inference.form import Form
from tenfold.inference.linear import Linear
from tenfold.inference.reasons.background import Background
from tenfold.inference.reasons.features import Features, applied
from tenfold.inference.reasons.kernels import KernelSum, log_kernel
from tenfold.runtime.arrays import Matrix

_MOST_FITTED = 1500
_MOST_CENTRES = 300
# A penalty of this share of the mean square of the kernels keeps their coefficients moderate.
_PENALTY = 1e-5


def stored_rows(step: Form) -> Matrix | None:
    return getattr(step, "vectors", getattr(step, "rows", None))


def _thinned(rows: Matrix, most: int) -> Matrix:
    return rows[np.arange(0, rows.shape[0], rows.shape[0] // most + 1)]


def kernel_stand_in(
    form: Form, gamma: float | None, features: Features, background: Background
) -> KernelSum:
    """Fit kernels on some of the rows that the learner holds, at those and at background rows."""
    stored = dense(_thinned(stored_rows(form), _MOST_FITTED))
    rows = np.vstack([stored, dense(features.drawn(background, _MOST_FITTED))])
    centres = _thinned(rows if len(stored) < _MOST_CENTRES / 2 else stored, _MOST_CENTRES)
    gamma = gamma or 1 / (2 * rows.var(axis=0).sum() or 1.0)
    kernels = np.exp(log_kernel(gamma, rows, centres))
    means = kernels.mean(axis=0)
    scores = form.apply(rows)
    products = (kernels - means).T @ (kernels - means)
    ridge = (_PENALTY * products.diagonal().mean() or 1.0) * np.eye(len(centres))
    coefs = np.linalg.solve(products + ridge, (kernels - means).T @ scores).T
    return KernelSum(gamma, centres, coefs, scores.mean(axis=0) - coefs @ means)


def linear_stand_in(steps: Sequence[Form], features: Features, background: Background) -> Linear:
    """Fit a ridge regression to the learner's scores, on the rows that it holds."""
    if (rows := stored_rows(steps[0])) is None:
        rows = features.drawn(background, _MOST_FITTED)
    rows = _thinned(rows, _MOST_FITTED)
    scores, means = applied(steps)(rows), np.asarray(rows.mean(axis=0))
    products = dense(rows @ rows.T)
    products -= products.mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    ridge = (0.1 * products.diagonal().mean() or 1.0) * np.eye(len(products))
    weights = np.linalg.solve(products + ridge, scores - scores.mean(axis=0))
    coefficients = (rows.T @ weights).T
    return Linear(coefficients, scores.mean(axis=0) - coefficients @ means)
