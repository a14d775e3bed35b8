"""Lloyd's rounds, over rows in memory or in blocks elsewhere."""

from typing import NamedTuple, Protocol

import numpy as np

from tenfold.models.kmeans.assignment import Strays, Tally
from tenfold.runtime.arrays import Floats, Ints


class Source(Protocol):
    """Rows that can be assigned to centres; see `Assignment`."""

    @property
    def origin(self) -> Floats: ...
    @property
    def labels(self) -> Ints: ...
    def forget(self) -> None: ...
    def tally(self, centres: Floats) -> Tally: ...
    def strays(self, centres: Floats, count: int) -> Strays: ...
    def inertia(self, centres: Floats) -> tuple[float, Ints]: ...


class Clustering(NamedTuple):
    centres: Floats
    labels: Ints
    sizes: Ints
    inertia: float
    rounds: int


def _repair(source: Source, centres: Floats, tally: Tally) -> Tally:
    """Give each empty cluster one of the rows that lie furthest from their own centres."""
    weights, sums = tally.weights.copy(), tally.sums.copy()
    empty = np.flatnonzero(weights == 0)
    strays = zip(*source.strays(centres, len(empty)), strict=True)
    for cluster, (distance, point, weight, donor) in zip(empty, strays, strict=False):
        # A mean of equal rows can miss them by rounding, and splitting those gains nothing.
        if (np.abs(point - centres[donor]) > 1e-14 * np.abs(point)).any() and distance > 0:
            weights[cluster], sums[cluster] = weight, weight * (point - source.origin)
            weights[donor] -= weight
            sums[donor] -= sums[cluster]
    # Taking a far row out of a running sum would leave its rounding error behind.
    source.forget()
    return Tally(weights, sums)


def lloyd(
    source: Source, centres: Floats, max_rounds: int, tolerance: float, verbose: bool = False
) -> Clustering:
    """Move each centre to the mean of its rows, until the squared moves total `tolerance`."""
    source.forget()
    rounds, shift = 0, np.inf
    if verbose:
        print("Initialization complete")
    while rounds < max_rounds and shift > tolerance:
        tally = source.tally(centres)
        if verbose:
            print(f"Iteration {rounds}, inertia {source.inertia(centres)[0]}.")
        if not tally.weights.all():
            tally = _repair(source, centres, tally)
        means = tally.sums / tally.weights[:, None]
        means += source.origin
        vacant = tally.weights <= 0
        means[vacant] = centres[vacant]
        steps = (means - centres).ravel()
        centres, shift, rounds = means, float(steps @ steps), rounds + 1
    if verbose and shift <= tolerance:
        reason = f"center shift {shift} is within tolerance" if tolerance else "strict convergence"
        print(f"Converged at iteration {rounds - 1}: {reason}.")
    inertia, sizes = source.inertia(centres)
    return Clustering(centres, source.labels, sizes, inertia, rounds)
