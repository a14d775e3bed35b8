"""Which columns say much the same thing, whatever their kinds.

The tie of two columns runs from 0 to 1. It is the size of Spearman's correlation for two amounts,
the correlation ratio for an amount and a category, and Cramér's V for two categories. One formula
gives all three: each column becomes a few orthonormal vectors, and the squared products of two
columns' vectors are added up.

References
----------
Gregorutti, Michel and Saint-Pierre (2015), Grouped variable importance with random forests.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from tenfold.columns.category import Category
from tenfold.columns.kind import Column
from tenfold.columns.moment import Moment
from tenfold.columns.text import Words
from tenfold.runtime.arrays import Floats, Ints
from tenfold.workflows.data.dataset import Dataset

# Columns with this mean tie share over half of their variance, and count as one thing.
CLOSE = 0.75
# From here, a column's observed means owe much to the other column.
LOOSE = 0.4
# This many standard errors of chance are taken off a tie, so that a few rows show none by luck.
_CHANCE = 3
# These rows measure a tie to about 0.02. The limits on columns keep a wide table quick.
_ROWS = 1_500
_MOST_COLUMNS = 600
_MOST_VECTORS = 1_200
# The levels of fewer rows count as one.
_ROWS_IN_A_LEVEL = 5


@dataclass(frozen=True, eq=False)
class Relations:
    """`ties[i, j]` is that of `names[i]` and `names[j]`. `groups` hold every input once.

    The groups, and the columns in each, start with what says most about the target alone.
    """

    names: list[str]
    ties: Floats
    groups: list[list[str]]

    @classmethod
    def of(cls, dataset: Dataset, strengths: Mapping[str, float]) -> Self:
        inputs = sorted(dataset.columns, key=lambda column: -strengths.get(column.name, 0.0))
        compared = [column for column in inputs if not isinstance(column, Words)][:_MOST_COLUMNS]
        names = [column.name for column in compared]
        frame = dataset.table.frame[dataset.sample(_ROWS)]
        with_target = measure_ties([*compared, dataset.target], frame)
        ties = with_target[:-1, :-1]
        clusters = dict(zip(names, _clusters(ties).tolist(), strict=True))
        members: dict[int | str, list[str]] = {}
        for column in inputs:
            members.setdefault(clusters.get(column.name, column.name), []).append(column.name)
        # A date leads its group, since its hours and weekdays have curves of their own.
        is_date = [isinstance(column, Moment) for column in compared]
        merits = dict(zip(names, with_target[-1, :-1] + is_date, strict=True))
        groups = [sorted(own, key=lambda name: -merits.get(name, 0.0)) for own in members.values()]
        return cls(names, ties, groups)

    def tied_to(self, group: Sequence[str]) -> list[str]:
        """Name the columns outside a group that go with its leader, the closest first."""
        if group[0] not in self.names:
            return []
        ties = self.ties[self.names.index(group[0])]
        closest = np.argsort(-ties, kind="stable")[: np.sum(ties >= LOOSE)]
        return [self.names[other] for other in closest if self.names[other] not in group]


def measure_ties(columns: Sequence[Column], frame: pl.DataFrame) -> Floats:
    """Return the tie of each pair of columns, less what chance could give."""
    n_categories = sum(isinstance(column, Category) for column in columns)
    most_levels = _MOST_VECTORS // max(n_categories, 12)
    blocks = [_vectors(column, frame[column.name], most_levels) for column in columns]
    widths = np.array([len(block) for block in blocks])
    starts = np.cumsum(widths) - widths
    vectors = np.vstack(blocks)
    shared = np.add.reduceat(np.add.reduceat((vectors @ vectors.T) ** 2, starts), starts, axis=1)
    # Between unrelated columns, this sum times the rows follows a chi-squared distribution.
    freedom = np.outer(widths, widths)
    chance = (freedom + _CHANCE * np.sqrt(2 * freedom)) / frame.height
    room = np.maximum(np.minimum.outer(widths, widths) - chance, 1e-9)
    return np.sqrt(np.clip((shared - chance) / room, 0, 1))


def _vectors(column: Column, cells: pl.Series, most_levels: int) -> Floats:
    """Return orthonormal rows with a mean of 0. A constant column has one row of zeros."""
    if isinstance(column, Category) and not column.is_ordered:
        return _contrasts(column.values(cells), most_levels)
    ranks = pl.Series(column.numbers(cells), nan_to_null=True).rank().to_numpy()
    is_known = ~np.isnan(ranks)
    centred = np.where(is_known, ranks - (is_known.sum() + 1) / 2, 0.0)
    return centred[None] / (np.linalg.norm(centred) or 1.0)


def _contrasts(codes: Ints, most_levels: int) -> Floats:
    """Set each common level against all the rarer ones, as Helmert's contrasts do."""
    _, firsts, levels, counts = np.unique(
        codes, return_index=True, return_inverse=True, return_counts=True
    )
    # Levels of one size go in the order of the rows, which a renamed copy of the column shares.
    order = np.lexsort((firsts, -counts))
    n_common = min(int(np.sum(counts >= _ROWS_IN_A_LEVEL)), len(counts) - 1, most_levels)
    if not n_common:
        return np.zeros((1, len(codes)))
    ranks = np.argsort(order)[levels]
    is_level = ranks == np.arange(n_common)[:, None]
    is_rarer = ranks > np.arange(n_common)[:, None]
    contrasts = is_level / is_level.sum(axis=1)[:, None] - is_rarer / is_rarer.sum(axis=1)[:, None]
    return contrasts / np.linalg.norm(contrasts, axis=1, keepdims=True)


def _clusters(ties: Floats) -> Ints:
    """Join the two closest clusters, by their columns' mean tie, for as long as that is close."""
    clusters = np.arange(len(ties))
    means = ties - np.diag(np.full(len(ties), np.inf))
    while means.max(initial=0) >= CLOSE:
        first, second = np.unravel_index(means.argmax(), means.shape)
        sizes = [np.sum(clusters == first), np.sum(clusters == second)]
        means[first] = means[:, first] = np.average(means[[first, second]], axis=0, weights=sizes)
        means[second] = means[:, second] = -np.inf
        clusters[clusters == second] = first
    return clusters
