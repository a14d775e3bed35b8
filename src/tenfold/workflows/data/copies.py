"""Which rows belong together: groups, and copies as against rows that repeat by chance."""

from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from tenfold.metrics.information import information_gain
from tenfold.results.finding import Finding
from tenfold.runtime.arrays import Bools, Floats, Ints
from tenfold.runtime.streams import stream
from tenfold.workflows.data.dataset import Dataset, renumber
from tenfold.workflows.data.groups import group_numbers

# Shuffling within a column's levels breaks up copies only if a level has about this many rows.
_ROWS_IN_A_LEVEL = 8
# So many rows show which columns go together.
_SAMPLE_ROWS = 5_000
# Rows of more columns hardly ever repeat by chance, however related the columns are.
_MOST_RELATED_COLUMNS = 20
# If more of the rows disagree with their twins on the target, the twins are replicates.
_MOST_DISSENTERS = 0.1
# A row with this share of the table, and this many times the usual count, is a kind of row.
_COMMON_SHARE = 0.1
_COMMON_RATIO = 20
# With more of the rows being copies, the table is much smaller than it looks.
_SERIOUS_SHARE = 0.25


def _patterns(rows: pl.DataFrame) -> Ints:
    """Number the rows so that equal ones share a number."""
    hashes = rows.hash_rows()
    if hashes.n_unique() == rows.height:
        return np.arange(rows.height)
    return renumber(hashes.to_numpy())


def _n_distinct(*codes: Ints) -> int:
    return pl.DataFrame(np.column_stack(codes)).hash_rows().n_unique()


def _has_text(features: pl.DataFrame) -> Bools:
    """Mark the rows with free text, which does not repeat by chance."""
    texts = features.select(pl.selectors.string().is_not_null())
    if not texts.width:
        return np.zeros(features.height, dtype=bool)
    return np.asarray(texts.to_numpy().any(axis=1))


def _chance_repeats(features: pl.DataFrame, rng: np.random.Generator) -> int:
    """Count the repeats once each column is shuffled, which breaks up every copy.

    Related columns, such as age and year of birth, repeat together without any copying. So a
    column is shuffled within the levels of the coarse column that says most about it.
    """
    codes = sorted((renumber(c.hash().to_numpy()) for c in features), key=lambda c: -int(c.max()))
    n_rows = features.height
    sample = slice(None, None, features.height // _SAMPLE_ROWS + 1)
    shuffled: list[Ints] = []
    for position, column in enumerate(codes):
        coarse = [i for i in range(position) if codes[i].max() < n_rows / _ROWS_IN_A_LEVEL]
        old: Ints = np.zeros(n_rows, dtype=np.int64)
        new = old
        if coarse and len(codes) <= _MOST_RELATED_COLUMNS:
            own = column[sample]
            parent = max(coarse, key=lambda i: information_gain(own, codes[i][sample]))
            old, new = codes[parent], shuffled[parent]
        shuffled.append(np.empty_like(column))
        places = np.lexsort((rng.random(n_rows), new))
        shuffled[-1][places] = column[np.argsort(old, kind="stable")]
    is_blank = ~_has_text(features)
    return int(is_blank.sum()) - _n_distinct(*(column[is_blank] for column in shuffled))


def _clearly_more(expected: ArrayLike, variance: ArrayLike) -> Floats:
    """Return twice a count that chance would give, and three standard errors more."""
    return np.asarray(2 * np.asarray(expected) + 3 * np.sqrt(variance))


def _pasted_sets(patterns: Ints, target: pl.Series) -> Ints:
    """Find rows that were repeated m times in a table that also repeats by chance.

    Chance makes about as many rows come m times as come once more or less, and pasting does not.
    """
    keys = _patterns(pl.DataFrame({"pattern": patterns, "target": target}))
    counts = np.bincount(keys)
    coming = np.bincount(counts, minlength=counts.max() + 3)
    expected = np.sqrt((coming[1:-2] + 1.0) * (coming[3:] + 1.0))
    surplus = coming[2:-1] - _clearly_more(expected, coming[2:-1])
    # The replicates of an experiment also come m times, but their targets often differ.
    dissenters = np.mean((counts[keys] == 1) & (np.bincount(patterns)[patterns] > 1))
    if surplus.max() <= 0 or dissenters > _MOST_DISSENTERS:
        return np.arange(len(keys))
    order = np.argsort(keys, kind="stable")
    place = np.empty_like(keys)
    place[order] = np.arange(len(keys)) - (np.cumsum(counts) - counts)[keys[order]]
    originals = np.maximum(np.round(counts / (2 + surplus.argmax())), 1).astype(np.int64)
    return renumber(keys * len(keys) + place % originals[keys])


def copy_sets(features: pl.DataFrame, target: pl.Series, seed: int) -> Ints:
    """Number the rows so that copies share a number, whatever their target.

    A few coarse columns repeat by chance, and new rows will repeat them too. So equal rows count as
    copies only if there are clearly more of them than chance gives.
    """
    features = features.with_columns(
        pl.selectors.string().str.to_lowercase().str.replace_all(r"\s+", " ").str.strip_chars()
    )
    patterns = _patterns(features)
    n_rows = features.height
    repeats = n_rows - patterns.max() - 1
    if repeats == 0:
        return patterns
    by_chance = _chance_repeats(features, stream("copies", seed))
    if repeats <= _clearly_more(by_chance, by_chance):
        pasted = n_rows + _pasted_sets(patterns, target)
        return renumber(np.where(_has_text(features), patterns, pasted))
    # One row that is far commoner than all others, such as a blank form, is a kind of row.
    counts = np.bincount(patterns)
    is_common = (counts > _COMMON_SHARE * n_rows) & (counts > _COMMON_RATIO * np.median(counts))
    return renumber(np.where(is_common[patterns], -1 - np.arange(n_rows), patterns))


def join_units(first: Ints, second: Ints) -> Ints:
    """Return the smallest units that split no unit of either kind."""
    offset = int(first.max()) + 1
    size = offset + int(second.max()) + 1
    links = sparse.coo_array((np.ones(len(first)), (first, second + offset)), shape=(size, size))
    return renumber(connected_components(links, directed=False)[1][first])


def copies_findings(sets: Ints, consequence: str) -> list[Finding]:
    extra = len(sets) - pl.Series(sets).n_unique()
    if extra == 0:
        return []
    subject = "1 row is a copy" if extra == 1 else f"{extra:,} rows are copies"
    message = f"{subject} of another in the columns used. {consequence}".strip()
    return [Finding("duplicate_rows", message, serious=extra > _SERIOUS_SHARE * len(sets))]


def with_units(*datasets: Dataset) -> list[Dataset]:
    """Find the copies and units of some datasets, numbered alike in all of them."""
    first = datasets[0]
    names = [name for name in first.names if name != first.time] or first.names
    rows = pl.concat(
        pl.DataFrame([own.table.frame[name] for name in names]).with_columns(
            pl.selectors.enum().to_physical().cast(pl.UInt32)
        )
        for own in datasets
    )
    y = pl.Series(np.concatenate([own.y for own in datasets]))
    units = copies = copy_sets(rows, y, first.seed)
    if first.group:
        groups = group_numbers(first.group, *(own.table for own in datasets))
        units = join_units(copies, groups)
        # One stock phrase or blank form would otherwise chain nearly all groups into one.
        if np.bincount(units).max() > max(len(units) / 2, np.bincount(groups).max()):
            units = groups
    ends = np.cumsum([len(own) for own in datasets])[:-1]
    parts = zip(datasets, np.split(units, ends), np.split(copies, ends), strict=True)
    return [replace(own, units=units, copies=copies) for own, units, copies in parts]
