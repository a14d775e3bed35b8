"""Reading `interaction_cst`."""

from collections.abc import Sequence
from itertools import combinations
from numbers import Integral
from typing import Any

import numpy as np

from tenfold.base.inputs import check_choice
from tenfold.runtime.arrays import Ints

_SIZES = {"no_interactions": 1, "pairwise": 2}


def read_groups(wanted: Any, n_features: int) -> Ints:
    """Return a row of bits for each feature, which mark its groups. No constraint has no bits.

    The features on a path must share a group. Those that are in none form one more.

    >>> read_groups([[0, 1], [1, 2]], 4).ravel()
    array([1, 3, 2, 4])
    """
    if wanted is None:
        return np.zeros((n_features, 0), np.int64)
    if isinstance(wanted, str):
        size = _SIZES[check_choice("interaction_cst", wanted, _SIZES)]
        wanted = combinations(range(n_features), size)
    try:
        groups: Sequence[set[Any]] = [set(group) for group in wanted]
    except TypeError:
        raise ValueError(
            "interaction_cst takes groups of column positions, such as [[0, 1], [2]], got "
            f"{wanted!r}."
        ) from None
    named = set().union(*groups)
    if not all(isinstance(j, Integral) and 0 <= int(j) < n_features for j in named):
        raise ValueError(
            f"The positions in interaction_cst run from 0 to {n_features - 1}, got {wanted!r}."
        )
    bits = np.zeros((n_features, len(groups) // 64 + 1), np.int64)
    for position, group in enumerate([*groups, set(range(n_features)) - named]):
        bits[list(group), position // 64] |= np.int64(1) << position % 64
    return bits
