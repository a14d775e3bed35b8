"""Checks on parameters and data that every estimator makes in the same words."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.utils.multiclass import check_classification_targets

from tenfold.base.validation import check_array
from tenfold.runtime.arrays import Array, Floats, Ints, Matrix

Choice = TypeVar("Choice")


def check_number(
    name: str,
    value: Any,
    low: float = 0.0,
    high: float = math.inf,
    *,
    above: bool = False,
    advice: str = "",
) -> float:
    """Return a finite number from `low` (or `above` it) to `high`. `advice` gives the remedy."""
    is_finite = isinstance(value, Real) and math.isfinite(value)
    if is_finite and (value > low if above else value >= low) and value <= high:
        return float(value)
    bounds = [f"above {low:g}" if above else f"at least {low:g}"] if low > -math.inf else []
    bounds += [f"at most {high:g}"] if high < math.inf else []
    wanted = ", ".join(["a finite number", *bounds])
    raise ValueError(f"{name} must be {wanted}, got {value!r}. {advice}".strip())


def check_integer(name: str, value: Any, low: int = 1, *, advice: str = "") -> int:
    if isinstance(value, Integral) and int(value) >= low:
        return int(value)
    raise ValueError(
        f"{name} must be a whole number, at least {low}, got {value!r}. {advice}".strip()
    )


def check_choice(name: str, value: Any, options: Collection[Choice], *, advice: str = "") -> Choice:
    if not isinstance(value, np.ndarray) and value in list(options):
        return value
    listed = ", ".join(map(repr, options))
    raise ValueError(f"{name} must be one of {listed}, got {value!r}. {advice}".strip())


def check_weights(sample_weight: Any, n_rows: int) -> Floats | None:
    """Return one finite, non-negative weight for each row, or None if none were given."""
    if sample_weight is None:
        return None
    if isinstance(sample_weight, Real):
        sample_weight = np.full(n_rows, sample_weight)
    weights = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, order="C", input_name="sample_weight"
    )
    if weights.ndim > 1:
        raise ValueError(f"Sample weights must be 1D array or scalar, got shape {weights.shape}.")
    if len(weights) != n_rows:
        raise ValueError(
            f"sample_weight.shape == {weights.shape}, expected {(n_rows,)}: one weight a row."
        )
    if (weights < 0).any():
        raise ValueError("Negative values in data passed to `sample_weight`: the least is 0.")
    if not weights.any():
        raise ValueError("Every sample weight is zero; at least one row must have a weight.")
    return weights


def encode_classes(y: Array) -> tuple[Array, Ints]:
    """Return the sorted classes, and each row's position among them."""
    # Integers and strings are always classes, and the check costs more than a small fit.
    if y.dtype.kind not in "iubU":
        check_classification_targets(y)
    if y.dtype.kind == "i" and y.ndim == 1 and len(y) and y.min() >= 0 and y.max() < len(y):
        # Counting spares the sort, which is the largest fixed cost of a small sweep.
        counts = np.bincount(y)
        (classes,) = counts.nonzero()
        counts[classes] = np.arange(len(classes))
        return classes.astype(y.dtype), counts.take(y)
    return np.unique(y, return_inverse=True)


def is_dask(X: Any) -> bool:
    """Say whether `X` is a Dask collection, without importing Dask."""
    return hasattr(type(X), "__dask_graph__")


def refuse_dask(estimator: Any, X: Any) -> None:
    """Stop a learner that needs all rows at once from collecting them silently."""
    if is_dask(X):
        raise TypeError(
            f"{type(estimator).__name__} needs all rows in memory and was given a Dask collection. "
            "Pass X.compute() if it fits, or use least squares, ridge, lasso, elastic net, naive "
            "Bayes, PCA or KMeans, which read a Dask array block by block."
        )


def as_sparse_output(X: Matrix) -> Matrix:
    """Return CSR of the kind, matrix or array, that scikit-learn is configured to hand out."""
    as_array = get_config()["sparse_interface"] == "sparray"
    return sparse.csr_array(X) if as_array else sparse.csr_matrix(X)
