"""Pictures of a regression's errors. A residual is the actual value minus the predicted one."""

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from scipy.special import ndtri

from tenfold.plots.style import MUTED, axes, note_sample, points, sample_rows, thin
from tenfold.runtime.arrays import Floats


def _paired(truth: ArrayLike, predicted: ArrayLike) -> tuple[Floats, Floats]:
    actual, fitted = (np.asarray(values, dtype=float).ravel() for values in (truth, predicted))
    if len(actual) != len(fitted) or not len(actual):
        raise ValueError(
            f"There are {len(actual)} actual values and {len(fitted)} predictions. "
            "Give one prediction for each row, and at least one row."
        )
    return actual, fitted


def _sampled_points(ax: Axes, x: Floats, y: Floats) -> None:
    rows = sample_rows(len(x))
    points(ax, x[rows], y[rows])
    note_sample(ax, len(rows), len(x))


def _guide(ax: Axes, x: ArrayLike, y: ArrayLike) -> None:
    ax.plot(x, y, color=MUTED, linewidth=1, linestyle="--")


def predicted_against_actual(
    truth: ArrayLike, predicted: ArrayLike, *, ax: Axes | None = None
) -> Axes:
    """Draw a dot for each row, and the line on which a perfect model would put them all."""
    actual, fitted = _paired(truth, predicted)
    ax = axes(ax, "Actual", "Predicted", size=(4.8, 4.4))
    _sampled_points(ax, actual, fitted)
    ends = [actual.min(), actual.max()]
    _guide(ax, ends, ends)
    return ax


def residuals(truth: ArrayLike, predicted: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Draw each residual against its prediction. A shapeless band around zero is the ideal."""
    actual, fitted = _paired(truth, predicted)
    ax = axes(ax, "Predicted", "Actual − predicted")
    _sampled_points(ax, fitted, actual - fitted)
    ax.axhline(0, color=MUTED, linewidth=1, linestyle="--")
    return ax


def normal_quantiles(truth: ArrayLike, predicted: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Draw the sorted residuals against a normal sample's, with the line through the quartiles.

    Every row counts. Only dots that would hide under their neighbours are left out.
    """
    errors = np.sort(np.subtract(*_paired(truth, predicted)))
    expected = ndtri((np.arange(len(errors)) + 0.5) / len(errors))
    ax = axes(ax, "Normal quantile", "Actual − predicted")
    points(ax, *thin(expected, errors))
    lower, upper = np.quantile(errors, [0.25, 0.75])
    ends = expected[[0, -1]]
    _guide(ax, ends, (lower + upper) / 2 + ends * (upper - lower) / (2 * ndtri(0.75)))
    return ax
