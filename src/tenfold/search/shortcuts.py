"""Lends the sweep protocol to steps of scikit-learn that often come before our learners.

The fixed costs of its `StandardScaler` outweigh a whole sweep, and its selectors score the columns
anew for every size.
"""

from collections.abc import Iterator, Sequence
from copy import copy
from typing import Any, NamedTuple

import numpy as np
from sklearn import get_config
from sklearn.base import clone
from sklearn.preprocessing import StandardScaler

from tenfold.base.inputs import check_integer, check_number
from tenfold.base.sweep import CannotShare, Scaling, Setting, SweepsTransform, values_of
from tenfold.runtime.arrays import Floats, Matrix, readonly
from tenfold.runtime.jit import kernel
from tenfold.runtime.threads import check_cancelled, row_blocks, thread_map

_CELLS_AT_ONCE = 1 << 19
_SIZE_OF_SELECTOR = {"SelectKBest": "k", "SelectPercentile": "percentile"}


def shortcut_for(step: Any) -> SweepsTransform | None:
    kind = type(step)
    # By name, since the selectors' module is slow to import.
    if kind.__module__.startswith("sklearn.") and kind.__name__ in _SIZE_OF_SELECTOR:
        return _SelectorSweep(step, _SIZE_OF_SELECTOR[kind.__name__])
    is_scaler = kind is StandardScaler and all(type(flag) is bool for flag in vars(step).values())
    return ScalerSweep(step) if is_scaler and gives_plain_output(step) else None


def is_configured(step: Any) -> bool:
    """Say whether more than its parameters, such as `set_output`, may steer a step."""
    return any(name.startswith("_") for name in vars(step))


def gives_plain_output(step: Any) -> bool:
    return not is_configured(step) and get_config()["transform_output"] == "default"


class _SelectorSweep(NamedTuple):
    """Scores the columns once for every `size` of a `SelectKBest` or `SelectPercentile`."""

    selector: Any
    size: str

    def sweepable(self) -> frozenset[str]:
        return frozenset([self.size])

    def sweep_transform(
        self, X: Matrix, y: Any, queries: Matrix, settings: Sequence[Setting]
    ) -> Iterator[tuple[Matrix, Matrix]]:
        scored = clone(self.selector).set_params(**settings[0]).fit(X, y)
        for size in values_of(self.selector, settings, self.size):
            if self.size == "percentile":
                check_number(self.size, size, 0, 100)
            elif size != "all":
                check_integer(self.size, size, 0)
            setattr(scored, self.size, size)
            yield scored.transform(X), scored.transform(queries)


class ScalerSweep(NamedTuple):
    """Offers a `StandardScaler` to the search as a transformer with nothing to sweep."""

    scaler: Any

    def sweepable(self) -> frozenset[str]:
        return frozenset()

    def sweep_transform(
        self, X: Matrix, y: Any, queries: Matrix, settings: Sequence[Setting]
    ) -> Iterator[tuple[Matrix, Matrix]]:
        scaling = fit_scaler(copy(self.scaler), X)
        scaled_queries = apply_scaling(scaling, queries)
        if np.isinf(scaled_queries).any():
            raise CannotShare
        yield apply_scaling(scaling, X), scaled_queries


def adopt_moments(scaler: Any, n_rows: float, mean: Floats, variance: Floats) -> Scaling:
    """Make an unfitted scaler into one fitted to rows with these moments."""
    # scikit-learn's rule: a variance within the error of computing it belongs to a constant.
    error = n_rows * np.finfo(np.float64).eps
    is_constant = variance <= error * variance + (error * mean) ** 2
    scale = np.where(is_constant, 1.0, np.sqrt(np.maximum(variance, 0.0)))
    scaler.n_features_in_ = len(mean)
    scaler.n_samples_seen_ = np.float64(n_rows)
    scaler.mean_ = mean if scaler.with_mean or scaler.with_std else None
    scaler.var_, scaler.scale_ = (variance, scale) if scaler.with_std else (None, None)
    return Scaling(
        shift=mean if scaler.with_mean else np.zeros_like(mean),
        scale=scale if scaler.with_std else np.ones_like(mean),
    )


def fit_scaler(scaler: Any, X: Matrix) -> Scaling:
    """Fit an unfitted scaler to the same bits as its own `fit`, or raise `CannotShare`.

    The last bit matters: it decides between neighbours at equal distances.
    """
    X = _as_rows(X)
    n_rows, n_columns = X.shape

    def sums_about(centre: Floats) -> tuple[Floats, Floats]:
        sums, squares = np.zeros(n_columns), np.zeros(n_columns)
        for block in _blocks(X):
            check_cancelled()
            _add_deviations(X[block], centre, sums, squares)
        return sums, squares

    mean = sums_about(np.zeros(n_columns))[0] / n_rows
    drift, squares = sums_about(mean)
    if not np.isfinite(squares).all():
        raise CannotShare
    return adopt_moments(scaler, n_rows, mean, (squares - drift**2 / n_rows) / n_rows)


def apply_scaling(scaling: Scaling, X: Matrix) -> Floats:
    X = _as_rows(X)
    scaled = np.empty(X.shape)
    thread_map(lambda rows: _scale(X[rows], scaling.shift, scaling.scale, scaled[rows]), _blocks(X))
    return scaled


def _as_rows(X: Matrix) -> Floats:
    # NumPy sums a single column, or columns that are contiguous, in another order.
    is_by_rows = type(X) is np.ndarray and X.ndim == 2 and X.flags.c_contiguous
    if not (is_by_rows and len(X) and X.shape[1] > 1 and becomes_float64(X.dtype)):
        raise CannotShare
    return readonly(X)


def becomes_float64(dtype: np.dtype[Any]) -> bool:
    """Say whether a scaler works in float64 on this type; it leaves narrower floats narrow."""
    return dtype == np.float64 or dtype.kind in "iub"


def _blocks(X: Floats) -> list[slice]:
    return row_blocks(len(X), max(1, _CELLS_AT_ONCE // X.shape[1]))


@kernel(allocates=False)
def _add_deviations(X: Floats, centre: Floats, sums: Floats, squares: Floats) -> None:
    for row in range(X.shape[0]):
        for column in range(X.shape[1]):
            deviation = X[row, column] - centre[column]
            sums[column] += deviation
            squares[column] += deviation * deviation


@kernel(allocates=False)
def _scale(X: Floats, shift: Floats, scale: Floats, scaled: Floats) -> None:
    for row in range(X.shape[0]):
        for column in range(X.shape[1]):
            scaled[row, column] = (X[row, column] - shift[column]) / scale[column]
