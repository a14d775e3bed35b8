"""Predictions for several k from one list of neighbours, by running totals along it."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tenfold.runtime.arrays import Floats, Ints


def weigh(distances: Floats, rule: Any) -> Floats:
    """Return each neighbour's weight. Under the named rules it does not depend on k."""
    if callable(rule):
        weights = np.asarray(rule(distances), dtype=np.float64)
        if weights.shape != distances.shape or not np.isfinite(weights).all():
            raise ValueError(
                "The weights function must return one finite weight for each distance."
            )
        if not weights.sum(axis=1).all():
            raise ValueError(
                "The weights function gave 0 to every neighbour of a row. Let some weight be "
                "positive."
            )
        return weights
    weights = np.ones(distances.shape)
    if rule == "distance":
        # Relative to the nearest, so that nothing overflows and exact matches take all the weight.
        nearest = distances[:, :1]
        np.divide(nearest, distances, out=weights, where=distances > nearest)
    return weights


def tallies(classes: Ints, weights: Floats, n_classes: int, ks: Sequence[int]) -> Iterator[Floats]:
    """Yield each class's weight among the first k neighbours, for ascending k, in one array."""
    tally = np.zeros((len(classes), n_classes))
    cells = classes.T + n_classes * np.arange(len(classes))
    for start, stop in zip([0, *ks], ks, strict=False):
        np.add.at(tally.ravel(), cells[start:stop].ravel(), weights.T[start:stop].ravel())
        yield tally


def means(targets: Floats, weights: Floats, ks: Sequence[int]) -> Floats:
    """Return the weighted mean of the first k targets, shape (n_ks, n_queries, n_outputs)."""
    ends, weights = np.asarray(ks) - 1, weights[:, :, None]
    totals = np.cumsum(targets * weights, axis=1)[:, ends] / np.cumsum(weights, axis=1)[:, ends]
    return totals.swapaxes(0, 1)
