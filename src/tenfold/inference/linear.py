"""Linear maps: a learner's coefficients, a projection, and a choice of columns."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from tenfold.base.matrices import shift_full_columns
from tenfold.inference.form import Form, require, require_shape
from tenfold.inference.links import Link, respond
from tenfold.runtime.arrays import EPSILON, Floats, Ints, Matrix
from tenfold.runtime.threads import row_blocks, thread_map


def linear_scores(rows: Matrix, coefficients: Floats, intercepts: Floats) -> Floats:
    """Rows that hold infinities give NaN in silence, for the caller to refuse."""
    if not isinstance(rows, np.ndarray):
        return rows @ coefficients.T + intercepts
    with np.errstate(invalid="ignore"):
        return rows @ coefficients.T + intercepts


@dataclass(frozen=True, eq=False)
class Linear(Form):
    """Rows times `coefficients`, shape (n_outputs, n_inputs), plus `intercepts`."""

    coefficients: Floats
    intercepts: Floats
    link: Link = "identity"

    def check(self) -> None:
        require_shape((len(self.intercepts), None), coefficients=self.coefficients)
        require(self.intercepts.ndim == 1 and self.coefficients.size > 0, "there are no terms")

    def scores(self, rows: Matrix) -> Floats:
        return linear_scores(rows, self.coefficients, self.intercepts)

    def apply(self, rows: Matrix) -> Floats:
        return respond(self.link, self.scores(rows))


@dataclass(frozen=True, eq=False)
class Projection(Form):
    """Rows less `mean`, along each of `axes`. Principal axes come with their `variances`."""

    mean: Floats
    axes: Floats
    variances: Floats | None = None
    whiten: bool = False

    def check(self) -> None:
        require_shape((None, None), axes=self.axes)
        require_shape(self.axes.shape[1:], mean=self.mean)
        require(self.axes.size > 0, "there are no components")
        if self.variances is not None:
            require_shape(self.axes.shape[:1], variances=self.variances)
            require(np.all(self.variances >= 0), "a variance is negative")

    @cached_property
    def noise(self) -> Floats:
        """Along an axis without variance, scores up to this would pass for a feature further on."""
        assert self.variances is not None
        rounding = 8 * EPSILON * (np.abs(self.axes) @ np.abs(self.mean))
        return np.where(
            self.variances == 0, 1e-11 * np.sqrt(self.variances.max(initial=0)) + rounding, 0.0
        )

    def apply(self, rows: Matrix) -> Floats:
        axes, mean = self.axes.T, self.mean
        if sparse.issparse(rows):
            rows, shift = shift_full_columns(rows, np.ones(rows.shape[0]))
            scores = rows @ axes - (mean - shift) @ axes
        else:
            # A mean that is small beside the spread can come off afterwards, with no centred copy.
            spread = 0.0 if self.variances is None else self.variances.max(initial=0)
            scores = _dense_scores(rows, mean, axes, is_near=bool(mean @ mean <= 4 * spread))
        if self.variances is None:
            return scores
        for axis in np.flatnonzero(self.variances == 0):
            scores[np.abs(scores[:, axis]) <= self.noise[axis], axis] = 0.0
        return scores / spreads(self.variances) if self.whiten else scores


def _dense_scores(rows: Floats, mean: Floats, axes: Floats, *, is_near: bool) -> Floats:
    # BLAS rounds one column differently, so ties would differ between a sweep and a fit.
    padded = np.asfortranarray(np.c_[axes, np.zeros(len(mean))] if axes.shape[1] == 1 else axes)
    scores = np.empty((len(rows), padded.shape[1]))

    def project(part: slice) -> None:
        np.matmul(rows[part] if is_near else rows[part] - mean, padded, out=scores[part])
        if is_near:
            scores[part] -= np.einsum("j,jk->k", mean, padded)

    thread_map(project, row_blocks(len(rows), max(64, 2**17 // len(mean))))
    return scores[:, : axes.shape[1]]


def spreads(variances: Floats) -> Floats:
    return np.sqrt(np.where(variances > 0, variances, 1.0))


@dataclass(frozen=True, eq=False)
class Subset(Form):
    """Some of the columns. Those of dense rows may each be multiplied by a weight."""

    columns: Ints
    weights: Floats | None = None

    def check(self) -> None:
        require_shape((None,), columns=self.columns)
        if self.weights is not None:
            require_shape(self.columns.shape, weights=self.weights)

    def apply(self, rows: Matrix) -> Matrix:
        chosen = rows[:, self.columns]
        return chosen if self.weights is None else chosen * self.weights
