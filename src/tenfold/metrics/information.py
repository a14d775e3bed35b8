"""Entropy and information gain, in bits."""

import numpy as np
from numpy.typing import ArrayLike

from tenfold.base.inputs import check_weights
from tenfold.runtime.arrays import Floats, Ints


def entropy(labels: ArrayLike, *, sample_weight: ArrayLike | None = None) -> float:
    """Return -sum(p log2 p) over the shares p of the distinct `labels`, by any `sample_weight`.

    Examples
    --------
    >>> entropy(["a", "a", "b", "c"])
    1.5
    """
    classes = _positions(labels)
    return _bits(classes, check_weights(sample_weight, len(classes)))


def information_gain(
    labels: ArrayLike, groups: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """Return the entropy of `labels` less its mean within `groups`: what a split tells us.

    Each row counts by its `sample_weight`, if given.

    References
    ----------
    Quinlan (1986), Induction of decision trees.

    Examples
    --------
    >>> information_gain(["a", "a", "b", "b"], [True, True, False, False])
    1.0
    """
    classes, sides = _positions(labels), _positions(groups)
    if len(classes) != len(sides):
        raise ValueError(
            f"There are {len(classes)} labels and {len(sides)} groups. Give one of each."
        )
    weights = check_weights(sample_weight, len(classes))
    pairs = np.unique(classes * len(sides) + sides, return_inverse=True)[1]
    return max(0.0, _bits(classes, weights) + _bits(sides, weights) - _bits(pairs, weights))


def _positions(labels: ArrayLike) -> Ints:
    return np.unique(np.ravel(labels), return_inverse=True)[1]


def _bits(positions: Ints, weights: Floats | None) -> float:
    sizes = np.bincount(positions, weights)
    shares = sizes[sizes > 0] / sizes.sum()
    return float(shares @ np.log2(1 / shares))
