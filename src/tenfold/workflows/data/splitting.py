"""Setting test rows aside and cutting the rest into folds, without splitting any unit."""

import math
from typing import TypeAlias

import numpy as np

from tenfold.runtime.arrays import Bools, Floats, Ints
from tenfold.runtime.streams import stream
from tenfold.workflows.data.dataset import Dataset

Fold: TypeAlias = tuple[Ints, Ints]

# A class needs a unit to test on, and two for folds that can both learn and validate it.
MIN_UNITS_TO_TEST = 3
# A numeric target is balanced over up to ten bands, each of enough units to fill every fold.
_MOST_BANDS = 10
_UNITS_IN_A_BAND = 40
# The folds for up to so many rows. Few rows need many folds, so that each fit sees nearly all.
_FOLDS_BY_ROWS = {300: 10, 1_000: 5, 10_000: 4, math.inf: 3}
_QUICK_ROWS = 1_000
# A table of more cells is slow to fit however few its rows are.
_MANY_CELLS = 500_000
_FOLDS_IF_WIDE = 5
# Each forward fold validates on the last quarter of the rows so far. A fourth would learn from
# under a third of them.
_FORWARD_FOLDS = 3
_EARLY_SHARE = 0.75
# A row of a rare class is as much evidence as this many rows of even classes.
_WORTH_OF_A_RARE_ROW = 10


def _strata(dataset: Dataset) -> Ints:
    """Return each unit's stratum: its rarest class, or the quantile band of its mean target."""
    y = dataset.y
    units = dataset.units
    n_units = dataset.n_units
    if dataset.n_classes:
        by_rarity = np.argsort(np.bincount(y), kind="stable")
        rarest = np.full(n_units, len(by_rarity))
        np.minimum.at(rarest, units, np.argsort(by_rarity)[y])
        return by_rarity[rarest]
    means = np.bincount(units, y) / np.bincount(units)
    n_bands = np.clip(n_units // _UNITS_IN_A_BAND, 1, _MOST_BANDS)
    edges = np.quantile(y, np.linspace(0, 1, n_bands + 1)[1:-1])
    return np.searchsorted(edges, means)


def _lots(dataset: Dataset, purpose: str) -> Floats:
    """A unit draws its first row's lot, so that joining some rows moves no others."""
    lots = np.empty(dataset.n_units)
    lots[dataset.units[::-1]] = stream(purpose, dataset.seed).random(len(dataset))[::-1]
    return lots


def random_split(dataset: Dataset, share: float) -> Fold:
    """Hold out about `share` of each stratum's units."""
    strata = _strata(dataset)
    sizes = np.bincount(strata)
    wanted = sizes * share
    quota = np.floor(wanted).astype(np.int64)
    largest_remainders = np.argsort(quota - wanted, kind="stable")
    quota[largest_remainders[: math.ceil(wanted.sum() - 1e-9) - quota.sum()]] += 1
    quota = np.where(sizes < MIN_UNITS_TO_TEST, 0, np.clip(quota, 1, sizes - 2))

    order = np.lexsort((_lots(dataset, "test"), strata))
    place = np.arange(len(strata)) - (np.cumsum(sizes) - sizes)[strata[order]]
    is_test = np.empty(len(strata), dtype=bool)
    is_test[order] = place < quota[strata[order]]
    return np.flatnonzero(~is_test[dataset.units]), np.flatnonzero(is_test[dataset.units])


def deal(dataset: Dataset, n_parts: int, purpose: str) -> Ints:
    """Return each row's part. Units are dealt out stratum by stratum, so the parts are alike."""
    order = np.lexsort((_lots(dataset, purpose), _strata(dataset)))
    return (np.argsort(order) % n_parts)[dataset.units]


def most_parts(dataset: Dataset) -> int:
    """Return how many parts can each hold both of two classes."""
    if dataset.n_classes != 2:
        return dataset.n_units
    return max(int(np.bincount(_strata(dataset), minlength=2).min()), 2)


def evidence_in(dataset: Dataset) -> float:
    """Return how many rows of even classes would tell as much about a score."""
    if dataset.n_classes != 2:
        return len(dataset)
    return min(len(dataset), _WORTH_OF_A_RARE_ROW * int(np.bincount(dataset.y).min()))


def default_fold_count(dataset: Dataset) -> int:
    # A small table is quick, and can afford the folds that its groups need.
    size = dataset.n_units if len(dataset) <= _QUICK_ROWS else len(dataset)
    wanted = next(n_folds for most, n_folds in _FOLDS_BY_ROWS.items() if size <= most)
    if len(dataset) * len(dataset.columns) > _MANY_CELLS:
        wanted = min(wanted, _FOLDS_IF_WIDE)
    return min(wanted, _FORWARD_FOLDS if dataset.time else most_parts(dataset))


def shuffled_folds(dataset: Dataset, n_folds: int) -> list[Fold]:
    parts = deal(dataset, n_folds, "folds")
    return [(np.flatnonzero(parts != k), np.flatnonzero(parts == k)) for k in np.unique(parts)]


def latest_split(dataset: Dataset, share: float) -> Fold:
    """Hold out about the last `share` of the rows. Rows of one moment stay on one side."""
    times = dataset.times
    moments, counts = np.unique(times, return_counts=True)
    later = np.cumsum(counts[::-1])[::-1][1:]
    is_late = times >= moments[1 + np.argmin(np.abs(later - share * len(times)))]
    return _across_time(dataset, ~is_late, is_late, "test")


def forward_folds(dataset: Dataset, n_folds: int) -> list[Fold]:
    """Validate on stretches of time, latest first, learning from earlier rows only.

    Each of three folds is the last quarter of the rows so far, so that it looks as far ahead as the
    test does. Shorter stretches would flatter a model that cannot follow a trend.
    """
    times = dataset.times
    shares = _EARLY_SHARE ** np.linspace(_FORWARD_FOLDS, 0, n_folds + 1)[:-1]
    cuts = np.quantile(times, shares, method="higher")
    cuts = np.unique(np.maximum(cuts, np.unique(times)[:2][-1]))
    stretch = np.searchsorted(cuts, times, side="right")
    folds = range(len(cuts), 0, -1)
    return [_across_time(dataset, stretch < k, stretch == k, f"fold {k}") for k in folds]


def _across_time(dataset: Dataset, is_early: Bools, is_late: Bools, purpose: str) -> Fold:
    """With groups, the latest ones give their late rows, and the others their early rows."""
    if dataset.group:
        late, early = (np.bincount(dataset.units, rows) for rows in (is_late, is_early))
        share = late / np.maximum(late + early, 1)
        order = np.lexsort((_lots(dataset, purpose), -share))
        is_held = share > 0.5
        is_held[order] |= np.cumsum(late[order]) - late[order] < late.sum() / 3
        is_early = is_early & ~is_held[dataset.units]
        is_late = is_late & is_held[dataset.units]
    return np.flatnonzero(is_early), np.flatnonzero(is_late)
