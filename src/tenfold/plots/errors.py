"""Pictures of a regression's errors. A residual is the actual value minus the predicted one."""

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from tenfold.charts import scores
from tenfold.plots.style import draw
from tenfold.runtime.arrays import Floats


def _paired(truth: ArrayLike, predicted: ArrayLike) -> tuple[Floats, Floats]:
    actual, fitted = (np.asarray(values, dtype=float).ravel() for values in (truth, predicted))
    if len(actual) != len(fitted) or not len(actual):
        raise ValueError(
            f"There are {len(actual)} actual values and {len(fitted)} predictions. "
            "Give one prediction for each row, and at least one row."
        )
    return actual, fitted


def predicted_against_actual(
    truth: ArrayLike, predicted: ArrayLike, *, ax: Axes | None = None
) -> Axes:
    """Draw a dot for each row, and the line on which a perfect model would put them all."""
    return draw(scores.predicted_against_actual(*_paired(truth, predicted)), ax, (4.8, 4.4))


def residuals(truth: ArrayLike, predicted: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Draw each residual against its prediction. A shapeless band around zero is the ideal."""
    return draw(scores.residuals(*_paired(truth, predicted)), ax)


def normal_quantiles(truth: ArrayLike, predicted: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Draw the sorted residuals against a normal sample's, with the line through the quartiles.

    Every row counts. Only dots that would hide under their neighbours are left out.
    """
    return draw(scores.normal_quantiles(*_paired(truth, predicted)), ax)
