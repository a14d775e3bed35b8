"""Reading `monotonic_cst`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tenfold.models.trees.rows import TreeRows
from tenfold.runtime.arrays import Ints


def read_directions(wanted: Any, rows: TreeRows, *, is_multiclass: bool) -> Ints:
    """Return 1 for each feature with which predictions may only rise, -1 to fall, or else 0."""
    if wanted is None:
        return np.zeros(rows.n_features, np.int64)
    if is_multiclass:
        raise ValueError(
            "Monotonicity constraints are not supported with multiclass classification: "
            "monotonic_cst needs a number or two classes."
        )
    if isinstance(wanted, Mapping) and rows.names is not None and set(wanted) <= {*rows.names}:
        wanted = [wanted.get(name, 0) for name in rows.names]
    directions = np.asarray(wanted)
    if directions.shape != (rows.n_features,) or not np.isin(directions, [-1, 0, 1]).all():
        raise ValueError(
            f"monotonic_cst must give -1, 0 or 1 for each of {rows.n_features} features, or "
            f"for some of a frame's columns by name, got {wanted!r}."
        )
    if directions[rows.is_categorical].any():
        raise ValueError("monotonic_cst must be 0 for a categorical feature, which has no order.")
    return directions.astype(np.int64)
