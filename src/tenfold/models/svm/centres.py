"""Points that stand for the training rows and give none of them away.

A centre is the mean of five different rows, from five different units, and no row is in two
centres. Ordinary k-means would not do: it gives an outlier a cluster of its own.
"""

from collections.abc import Iterator

import numpy as np

from tenfold.runtime.arrays import Floats, Ints
from tenfold.runtime.streams import stream

ROWS_PER_CENTRE = 5
# Each centre is also mixed with this many of its nearest, where there is room for more points.
_MIXES = 3
# Features have a spread of about 1, so a squared distance below this is only rounding.
_SAME_POINT = 1e-9


def private_centres(X: Floats, classes: Ints, units: Ints, most: int, seed: int) -> Floats:
    """Return up to `most` centres and mixtures of centres, none of which equals a row of `X`.

    Rows with one number in `units` are copies or belong to one group.
    """
    drawn = stream("centres", seed).permutation(len(X))[: ROWS_PER_CENTRE * most]
    distinct = np.array(list({X[row].tobytes(): row for row in drawn}.values()))
    clusters: list[Ints] = []
    # Centres within one class follow the boundaries best. Rows that are left over may then mix.
    for label in np.unique(classes):
        clusters += _clusters(X, distinct[classes[distinct] == label], units)
    clusters += _clusters(X, np.setdiff1d(distinct, clusters), units)
    if not clusters:
        return np.empty((0, X.shape[1]))
    points = _with_mixtures(_means(X[np.array(clusters)]))[:most]
    # On a grid of whole numbers, the mean of some rows can be another row.
    return points[squared_distances(points, X).min(axis=1) > _SAME_POINT]


def squared_distances(A: Floats, B: Floats) -> Floats:
    """Return shape (len(A), len(B)), for features that are scaled and centred."""
    # Two more columns add the squared lengths within the product, which spares passes over it.
    left = np.column_stack([A, np.square(A).sum(axis=1), np.ones(len(A))])
    right = np.column_stack([-2 * B, np.ones(len(B)), np.square(B).sum(axis=1)])
    return left @ right.T


def _clusters(X: Floats, rows: Ints, units: Ints) -> Iterator[Ints]:
    """From the outermost row inwards, join each free row with its nearest of other units."""
    distances = squared_distances(X[rows], X[rows])
    units = units[rows]
    is_taken = np.zeros(len(rows), bool)
    for first in np.argsort(-distances.sum(axis=1), kind="stable").tolist():
        if is_taken[first]:
            continue
        free = np.where(is_taken, np.inf, distances[first])
        members = []
        for _ in range(ROWS_PER_CENTRE):
            nearest = free.argmin()
            if free[nearest] == np.inf:
                return
            members.append(nearest)
            free[units == units[nearest]] = np.inf
        is_taken[members] = True
        yield rows[members]


def _means(members: Floats) -> Floats:
    """Average each cluster's rows, given as (n_centres, ROWS_PER_CENTRE, n_features).

    Where all rows but one agree, as they do on lacking a word, a level or a rare amount, the mean
    would tell that one's value. The centre then takes the value of the others.
    """
    ordered = np.sort(members, axis=1)
    has_loner = (ordered[:, 0] == ordered[:, -2]) | (ordered[:, 1] == ordered[:, -1])
    return np.where(has_loner, ordered[:, 1], members.mean(axis=1))


def _with_mixtures(centres: Floats) -> Floats:
    """Add points a third of the way to nearby centres, which tell nothing more about the rows.

    A small table has too few centres for a model that bends as the exact one does.
    """
    nearest = np.argsort(squared_distances(centres, centres), axis=1)[:, 1 : _MIXES + 1]
    return np.vstack([centres, *((2 * centres + centres[others]) / 3 for others in nearest.T)])
