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
    if isinstance(wanted, Mapping):
        names = [] if rows.names is None else list(rows.names)
        if unknown := [name for name in wanted if name not in names]:
            raise ValueError(f"monotonic_cst names {unknown}, which are not columns of a frame X.")
        wanted = [wanted.get(name, 0) for name in names]
    directions = np.asarray(wanted)
    if not np.isin(directions, [-1, 0, 1]).all():
        raise ValueError(
            "monotonic_cst takes -1, 0 or 1 for each column, as a list or as a dict of names, got "
            f"{wanted!r}."
        )
    if directions.shape != (rows.n_features,):
        raise ValueError(
            f"monotonic_cst has {directions.size} values for {rows.n_features} features. Give one "
            "for each."
        )
    if directions[rows.is_categorical].any():
        raise ValueError("Categorical features cannot have monotonic constraints: give them 0.")
    return directions.astype(np.int64)
