"""Early stopping: the rows set aside for it, and the rule."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from tenfold.base.inputs import check_number
from tenfold.runtime.arrays import Array, Bools, Floats, Matrix


@dataclass(frozen=True)
class Watched:
    """Rows that are scored after each round. `scores` has shape (n_trees_per_round, n_rows)."""

    X: Matrix
    y: Array
    weights: Floats | None
    scores: Floats


def set_aside(strata: Array, size: Any, seed: int) -> Bools:
    """Mark a random share or number of the rows, evenly by stratum, but no stratum's only row."""
    if not isinstance(size, Integral):
        size = math.ceil(check_number("validation_fraction", size, 0, 1, above=True) * len(strata))
    shuffled = np.random.default_rng(seed).permutation(len(strata))
    order = shuffled[np.argsort(strata[shuffled], kind="stable")]
    (spare,) = (strata[order[1:]] == strata[order[:-1]]).nonzero()
    if not 0 < int(size) <= len(spare):
        raise ValueError(
            f"validation_fraction asks for {size} rows, but only 1 to {len(spare)} of the "
            f"n_samples={len(strata)} can be set aside. Lower it, or use early_stopping=False."
        )
    chosen = np.zeros(len(strata), bool)
    chosen[order[1 + spare[((np.arange(size) + 0.5) * len(spare) / size).astype(int)]]] = True
    return chosen


def has_stalled(history: Sequence[float], patience: int, tol: float) -> bool:
    """Say whether none of the last `patience` scores beats the one before them by over `tol`.

    >>> has_stalled([0.1, 0.5, 0.4, 0.5], 2, 0.0), has_stalled([0.1, 0.5, 0.4, 0.5], 3, 0.0)
    (True, False)
    """
    if len(history) <= patience:
        return False
    return not max(history[-patience:]) > history[-patience - 1] + tol
