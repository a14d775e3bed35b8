"""The last fit, of the chosen candidate on all rows."""

from collections.abc import Mapping
from typing import Any

from sklearn.pipeline import Pipeline

from tenfold.runtime.arrays import Matrix
from tenfold.search.scaling import apply_scaling, fit_scaler, is_standard_scaler
from tenfold.search.sharing import gives_plain_output, or_plainly


def fit_model(model: Any, X: Matrix, y: Any, params: Mapping[str, Any]) -> None:
    """Fit as `model.fit` does. A leading `StandardScaler` would cost as much as the search."""
    if _starts_with_scaler(model) and not params:
        with or_plainly(model[0]):
            X = apply_scaling(fit_scaler(model[0], X), X)
            model = model[1:]
    model.fit(X, *([] if y is None else [y]), **params)


def _starts_with_scaler(model: Any) -> bool:
    return (
        type(model) is Pipeline
        and len(model) > 1
        # With a cache, the rest of the pipeline would fit copies of its steps.
        and model.memory is None
        and is_standard_scaler(model[0])
        and gives_plain_output(model[0])
    )
