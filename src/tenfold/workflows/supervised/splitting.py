"""Setting test rows aside and cutting the rest into folds, without splitting any unit.

A unit is a set of rows that must stay together: a group, a set of copies, or a single row.
"""

import math
from typing import TypeAlias

import numpy as np
from sklearn.model_selection import StratifiedKFold

from tenfold.runtime.arrays import Array, Bools, Ints
from tenfold.runtime.warning_log import held_warnings

Fold: TypeAlias = tuple[Ints, Ints]

# A class needs a unit to test on, and two for folds that can both learn and validate it.
MIN_UNITS_TO_TEST = 3


def unit_strata(y: Array, units: Ints, is_classes: bool) -> Ints:
    """Return each unit's stratum: its rarest class, or the quantile band of its mean target."""
    n_units = int(units.max()) + 1
    if is_classes:
        by_rarity = np.argsort(np.bincount(y), kind="stable")
        rarest = np.full(n_units, len(by_rarity))
        np.minimum.at(rarest, units, np.argsort(by_rarity)[y])
        return by_rarity[rarest]
    means = np.bincount(units, y) / np.bincount(units)
    n_bands = int(np.clip(n_units // 40, 1, 10))
    return np.argsort(np.argsort(means, kind="stable")) * n_bands // n_units


def stratified_test_rows(y: Array, units: Ints, is_classes: bool, share: float, seed: int) -> Bools:
    """Mark about `share` of each stratum's units as test rows."""
    strata = unit_strata(y, units, is_classes)
    sizes = np.bincount(strata)
    wanted = sizes * share
    quota = np.floor(wanted).astype(np.int64)
    largest_remainders = np.argsort(quota - wanted, kind="stable")
    quota[largest_remainders[: math.ceil(wanted.sum() - 1e-9) - quota.sum()]] += 1
    quota = np.where(sizes < MIN_UNITS_TO_TEST, 0, np.clip(quota, 1, sizes - 2))

    order = np.lexsort((np.random.default_rng(seed).permutation(len(strata)), strata))
    place = np.arange(len(strata)) - (np.cumsum(sizes) - sizes)[strata[order]]
    is_test = np.empty(len(strata), dtype=bool)
    is_test[order] = place < quota[strata[order]]
    return is_test[units]


def latest_rows(times: Array, share: float) -> Bools:
    """Mark about the last `share` of the rows. Rows of one moment stay on one side."""
    moments, counts = np.unique(times, return_counts=True)
    later = np.cumsum(counts[::-1])[::-1][1:]
    return times >= moments[1 + np.argmin(np.abs(later - share * len(times)))]


def default_fold_count(y: Array, units: Ints, is_classes: bool) -> int:
    """Ten folds, or fewer where rows are plenty or a class is too rare to appear in each."""
    n_folds = 10 if len(y) <= 4_000 else 5 if len(y) <= 50_000 else 3
    if is_classes:
        sizes = np.bincount(unit_strata(y, units, is_classes))
        # Among many classes, one with a stray row or two should not cost the others their folds.
        n_folds = min(n_folds, max(int(sizes[sizes > 0].min()), 2 if y.max() < 2 else 5))
    return n_folds


def shuffled_folds(y: Array, units: Ints, is_classes: bool, n_folds: int, seed: int) -> list[Fold]:
    strata = unit_strata(y, units, is_classes)
    n_folds = min(n_folds, len(strata))
    if n_folds > np.bincount(strata).max():
        strata = np.zeros_like(strata)
    fold_of_unit = np.empty(len(strata), dtype=np.int64)
    splitter = StratifiedKFold(n_folds, shuffle=True, random_state=seed)
    # Rare classes get a finding of their own.
    with held_warnings():
        for fold, (_, members) in enumerate(splitter.split(strata, strata)):
            fold_of_unit[members] = fold
    fold_of_row = fold_of_unit[units]
    return [
        (np.flatnonzero(fold_of_row != fold), np.flatnonzero(fold_of_row == fold))
        for fold in range(n_folds)
    ]


def forward_folds(times: Array, n_folds: int) -> list[Fold]:
    """Validate on stretches of the later half, latest first, learning from earlier rows only."""
    cuts = np.quantile(times, np.linspace(0.5, 1, n_folds + 1)[:-1], method="higher")
    cuts = np.unique(np.maximum(cuts, np.unique(times)[1]))
    stretch = np.searchsorted(cuts, times, side="right")
    return [
        (np.flatnonzero(stretch < fold), np.flatnonzero(stretch == fold))
        for fold in range(len(cuts), 0, -1)
    ]


def thin_rows(rows: Ints, limit: int | None, classes: Ints | None, seed: int) -> Ints:
    """Return about `limit` of the rows, in order, keeping a handful of every class."""
    if limit is None or len(rows) <= limit:
        return rows
    share: Array | float = limit / len(rows)
    if classes is not None:
        share = np.maximum(share, 20 / np.bincount(classes[rows])[classes[rows]])
    return rows[np.random.default_rng(seed).random(len(rows)) < share]
