"""scikit-learn's checks of input, skipped for input that they would hand back as it is.

They take longer than a small prediction does. Anything but plain float64 rows, and anything wrong,
still goes to scikit-learn, so conversions, warnings and errors are its own.
"""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import validation

from tenfold.runtime.arrays import Array, Matrix

_ABSENT = "no_validation"
_CSR = sparse.csr_array, sparse.csr_matrix
_KEEPS_FLOATS = "numeric", np.float64, None
# Options that make no difference to plain rows and a plain target.
_HARMLESS = frozenset({"input_name", "estimator", "multi_output", "y_numeric"})
# Beyond this many cells, scikit-learn's overhead is lost in the work, and it takes less memory.
_MOST_CELLS = 2**23


def _is_plain(
    X: Any,
    *,
    dtype: Any = "numeric",
    accept_sparse: Any = False,
    ensure_all_finite: bool | str = True,
    ensure_2d: bool = True,
    order: str | None = None,
    **others: Any,
) -> bool:
    if type(X) is np.ndarray:
        values, is_laid_out = X, order is None or (order == "C" and X.flags.c_contiguous)
    elif type(X) in _CSR:
        formats = accept_sparse if isinstance(accept_sparse, list) else [accept_sparse]
        values, is_laid_out = X.data, "csr" in formats
    else:
        return False
    shape = X.shape
    return bool(
        is_laid_out
        and values.dtype.type is np.float64
        and values.dtype.isnative
        and (np.float64 in dtype if isinstance(dtype, list) else dtype in _KEEPS_FLOATS)
        and (len(shape) == 2 or (len(shape) == 1 and not ensure_2d))
        and all(shape)
        and others.keys() <= _HARMLESS
        and (not ensure_all_finite or _is_finite(values, ensure_all_finite == "allow-nan"))
    )


def _is_finite(values: Array, allows_nan: bool = False) -> bool:
    if values.size > _MOST_CELLS:
        return False
    return bool(not np.isinf(values).any() if allows_nan else np.isfinite(values).all())


def _is_plain_target(y: Any, X: Matrix) -> bool:
    if type(y) is not np.ndarray or y.shape != X.shape[:1]:
        return False
    return y.dtype.kind in "iubU" or (y.dtype == np.float64 and _is_finite(y))


def check_array(X: Any, **options: Any) -> Any:
    return X if _is_plain(X, **options) else validation.check_array(X, **options)


def check_X_y(X: Any, y: Any, **options: Any) -> Any:
    if _is_plain(X, **options) and _is_plain_target(y, X):
        return X, np.ascontiguousarray(y)
    return validation.check_X_y(X, y, **options)


def validate_data(estimator: Any, X: Any, y: Any = _ABSENT, **options: Any) -> Any:
    reset, skip_check_array = options.pop("reset", True), options.pop("skip_check_array", False)
    state = vars(estimator)
    if skip_check_array:
        is_plain = (type(X) is np.ndarray or type(X) in _CSR) and X.ndim == 2
    else:
        is_plain = _is_plain(X, **options) and options.get("ensure_2d", True)
    if (
        is_plain
        and (y is _ABSENT or _is_plain_target(y, X))
        and "feature_names_in_" not in state
        and (reset or state.get("n_features_in_") == X.shape[1])
    ):
        if reset:
            estimator.n_features_in_ = X.shape[1]
        return X if y is _ABSENT else (X, np.ascontiguousarray(y))
    return validation.validate_data(
        estimator, X, y, reset=reset, skip_check_array=skip_check_array, **options
    )


def check_is_fitted(estimator: Any, *attributes: Any) -> None:
    if attributes:
        is_fitted = False
    elif hasattr(type(estimator), "__sklearn_is_fitted__"):
        is_fitted = estimator.__sklearn_is_fitted__()
    else:
        is_fitted = "n_features_in_" in vars(estimator)
    if not is_fitted:
        validation.check_is_fitted(estimator, *attributes)


def check_by_results(results: Array, X: Matrix, estimator: Any) -> None:
    """Refuse NaN and infinity in rows whose products are `results`, which saves a pass."""
    if np.count_nonzero(np.isfinite(results)) < results.size:
        validation.assert_all_finite(X, input_name="X", estimator_name=type(estimator).__name__)
