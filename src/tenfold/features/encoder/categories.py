"""Learns which levels get codes, and what each says about the target."""

import numpy as np

from tenfold.inference.encoder.categories import Categories, TargetMeans
from tenfold.inference.encoder.rows import TableRows
from tenfold.runtime.arrays import Array, Floats, Ints

MOST_CODES = 255
_PARTS = 5
_MOST_CLASSES = 8


def fit_categories(rows: TableRows, most: int, fewest_rows: int, one_hot: bool) -> Categories:
    """The levels seen take codes in order, merged rare ones the next, and one-hot gaps the last."""
    layout = rows.layout
    counts = np.bincount(rows.slots[rows.rows].ravel(), minlength=layout.slot_starts[-1])
    codes, first = np.full(len(counts), -1, np.int32), 0
    most = most if one_hot else min(most, MOST_CODES)
    for position in layout.nominal.tolist():
        start, stop = layout.slot_starts[position:][:2].tolist()
        unseen, missing = stop - 2, stop - 1
        seen = start + np.flatnonzero(counts[start:missing])
        common = seen[(counts[seen] >= fewest_rows) & (seen != unseen)]
        if len(common) + (len(common) < len(seen)) > most:
            common = np.sort(common[np.argsort(-counts[common], kind="stable")[: most - 1]])
        codes[seen] = first + len(common)
        codes[common] = first + np.arange(len(common))
        if one_hot:
            first += len(common) + (len(common) < len(seen))
            if counts[missing]:
                codes[missing], first = first, first + 1
    return Categories(one_hot, layout.nominal, codes)


def fit_target_means(rows: TableRows, y: Array, columns: Ints) -> tuple[TargetMeans, Floats]:
    """Return the means, and the training rows' own, each learned from other rows only.

    A level's mean is drawn towards that of all rows, the more so the fewer rows it has and the
    less the levels differ.

    References
    ----------
    Micci-Barreca (2001), A preprocessing scheme for high-cardinality categorical attributes.
    """
    targets, slots = _standard_targets(y), rows.slots[rows.rows][:, columns]
    units = rows.rows if rows.units is None else rows.units[rows.rows]
    part = (units.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(40)).astype(int)
    part %= _PARTS
    table = np.zeros((rows.layout.slot_starts[-1], targets.shape[1] + 1))
    crossed = np.empty((*slots.shape, table.shape[1]))
    for place, column in enumerate(columns.tolist()):
        start, stop = rows.layout.slot_starts[column:][:2].tolist()
        levels, size = slots[:, place] - start, stop - start
        cells = part * size + levels
        totals = np.stack(
            [np.bincount(cells, own, _PARTS * size) for own in (*targets.T, np.ones(len(y)))], -1
        ).reshape(_PARTS, size, -1)
        whole = totals.sum(axis=0)
        prior = _prior_rows(whole[:, :-1], whole[:, -1:])
        table[start:stop] = _shrunken(whole, prior, 1.0)
        others = _shrunken(whole - totals, prior, _PARTS / (_PARTS - 1))
        crossed[:, place] = others[part, levels]
    return TargetMeans(columns, table), crossed.reshape(len(y), -1)


def _standard_targets(y: Array) -> Floats:
    """Return z-scores of a number, or of whether a row is in each of the commonest classes."""
    if y.dtype.kind == "f":
        targets = y[:, None]
    else:
        classes, counts = np.unique(y, return_counts=True)
        chosen = np.argsort(-counts, kind="stable")[: 1 if len(classes) == 2 else _MOST_CLASSES]
        targets = 1.0 * (y[:, None] == classes[chosen])
    spreads = targets.std(axis=0)
    return (targets - targets.mean(axis=0)) / np.where(spreads > 0, spreads, 1.0)


def _prior_rows(sums: Floats, counts: Floats) -> Floats:
    """Return the variance within levels over that between them, by the method of moments."""
    n_rows, n_levels = counts.sum(), np.count_nonzero(counts)
    explained = (sums**2 / np.maximum(counts, 1)).sum(axis=0)
    within = np.maximum(n_rows - explained, 0) / max(n_rows - n_levels, 1)
    between = (explained - (n_levels - 1) * within) / max(n_rows - (counts**2).sum() / n_rows, 1)
    return np.maximum(within / np.maximum(between, 1e-3), 1e-3)


def _shrunken(totals: Floats, prior: Floats, growth: float) -> Floats:
    sums, counts = totals[..., :-1], totals[..., -1:]
    # A tenth of the logarithm keeps the count from ruling distances.
    return np.concatenate([sums / (counts + prior), np.log1p(growth * counts) / 10], axis=-1)
