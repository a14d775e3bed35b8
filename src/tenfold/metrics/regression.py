"""Metrics of predicted numbers. Names and parameters mean what they do in scikit-learn."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tenfold.base.inputs import check_choice, check_weights
from tenfold.metrics import formulas
from tenfold.metrics.inputs import check_numbers, check_same_rows, warn_undefined, with_parameters
from tenfold.runtime.arrays import Floats


@with_parameters
def mean_squared_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: ArrayLike = "uniform_average",
) -> Any:
    """Return the mean of the squared errors, dividing by n."""
    return _combine(formulas.mse(*_checked(y_true, y_pred, sample_weight)), multioutput)


@with_parameters
def root_mean_squared_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: ArrayLike = "uniform_average",
) -> Any:
    """Return the square root of the mean squared error, in the target's own units."""
    return _combine(np.sqrt(formulas.mse(*_checked(y_true, y_pred, sample_weight))), multioutput)


@with_parameters
def sum_squared_error(
    y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """Return the sum of the squared errors over all rows and targets."""
    truth, predicted, weights = _checked(y_true, y_pred, sample_weight)
    total = len(truth) if weights is None else weights.sum()
    return float(total * formulas.mse(truth, predicted, weights).sum())


@with_parameters
def mean_absolute_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: ArrayLike = "uniform_average",
) -> Any:
    """Return the mean size of the errors."""
    return _combine(formulas.mae(*_checked(y_true, y_pred, sample_weight)), multioutput)


@with_parameters
def max_error(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """Return the size of the largest error.

    Examples
    --------
    >>> max_error(np.array([0], dtype=np.uint8), np.array([200], dtype=np.uint8))
    200.0
    """
    truth, predicted, _ = _checked(y_true, y_pred, None)
    return float(formulas.max_error(truth, predicted).max())


@with_parameters
def r2_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: ArrayLike = "uniform_average",
    force_finite: bool = True,
) -> Any:
    """Return 1 - MSE / variance of the truth; `multioutput` may also be "variance_weighted".

    One row gives NaN. A constant truth gives 1 if predicted exactly and otherwise 0, or NaN
    without `force_finite`.

    Examples
    --------
    >>> r2_score([1, 2, 3], [1, 2, 4]), r2_score([0.1, 0.1, 0.1], [0.1, 0.1, 0.2])
    (0.5, 0.0)
    """
    truth, predicted, weights = _checked(y_true, y_pred, sample_weight)
    unexplained = formulas.mse(truth, predicted, weights)
    return _explained(unexplained, truth, weights, multioutput, force_finite)


@with_parameters
def explained_variance_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: ArrayLike = "uniform_average",
    force_finite: bool = True,
) -> Any:
    """Return 1 - variance of the errors / variance of the truth: `r2_score`, forgiving a bias.

    `force_finite` is as for that.
    """
    truth, predicted, weights = _checked(y_true, y_pred, sample_weight)
    unexplained = formulas.variance(predicted - truth, weights)
    return _explained(unexplained, truth, weights, multioutput, force_finite)


def _checked(
    y_true: ArrayLike, y_pred: ArrayLike, sample_weight: ArrayLike | None
) -> tuple[Floats, Floats, Floats | None]:
    truth, predicted = check_numbers("y_true", y_true), check_numbers("y_pred", y_pred)
    check_same_rows(truth, predicted)
    truth, predicted = truth.reshape(len(truth), -1), predicted.reshape(len(truth), -1)
    if truth.shape != predicted.shape:
        raise ValueError(f"y_true has {truth.shape[1]} targets and y_pred {predicted.shape[1]}.")
    return truth, predicted, check_weights(sample_weight, len(truth))


def _explained(
    unexplained: Floats,
    truth: Floats,
    weights: Floats | None,
    multioutput: ArrayLike,
    force_finite: bool,
) -> Any:
    if len(truth) < 2:
        warn_undefined("One row has no variance to explain, so the score is NaN.")
    if isinstance(multioutput, str) and multioutput == "variance_weighted":
        spread = formulas.variance(truth, weights)
        multioutput = spread if spread.any() else "uniform_average"
    shares = formulas.explained_share(unexplained, truth, weights, force_finite)
    return _combine(shares, multioutput)


def _combine(scores: Floats, multioutput: ArrayLike) -> Any:
    if not isinstance(multioutput, str):
        return float(np.average(scores, weights=np.asarray(multioutput, dtype=np.float64)))
    check_choice("multioutput", multioutput, ["uniform_average", "raw_values"])
    return scores if multioutput == "raw_values" else float(scores.mean())
