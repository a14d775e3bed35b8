"""Telling copied rows from rows that repeat by chance."""

import numpy as np
import polars as pl
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from tenfold.results.finding import Finding
from tenfold.runtime.arrays import Array, Ints


def renumber(keys: Array) -> Ints:
    """Number the distinct keys from 0 in order of first appearance."""
    rows = pl.DataFrame({"key": keys}).with_row_index()
    first = rows.select(pl.col("index").min().over("key")).to_series().to_numpy()
    return np.cumsum(first == np.arange(len(first)))[first] - 1


def _patterns(rows: pl.DataFrame) -> Ints:
    return renumber(rows.hash_rows().to_numpy())


def _whole_table_repeats(patterns: Ints, target: pl.Series) -> Ints:
    """In a coarse table, copies show only when every distinct row comes a multiple of m times."""
    keys = _patterns(pl.DataFrame({"pattern": patterns, "target": target}))
    counts = np.bincount(keys)
    # Equal counts are a designed experiment, and a few counts can share a divisor by chance.
    if len(counts) < 12 or counts.min() == counts.max():
        return np.arange(len(keys))
    originals = counts // np.gcd.reduce(counts)
    order = np.argsort(keys, kind="stable")
    place = np.empty_like(keys)
    place[order] = np.arange(len(keys)) - (np.cumsum(counts) - counts)[keys[order]]
    return renumber(keys * len(keys) + place % originals[keys])


def copy_sets(features: pl.DataFrame, target: pl.Series, seed: int) -> Ints:
    """Number the rows so that copies share a number, whatever their target.

    A few coarse columns repeat by chance, and new rows will repeat them too. So equal rows count as
    copies only if there are clearly more of them than when each column is shuffled on its own.
    """
    features = features.with_columns(
        pl.selectors.string().str.to_lowercase().str.replace_all(r"\s+", " ").str.strip_chars()
    )
    patterns, n_rows = _patterns(features), features.height
    repeats = n_rows - patterns.max() - 1
    if repeats == 0:
        return patterns
    if features.width == 1 and features.dtypes[0] == pl.String:
        # Shuffling one column changes nothing, but free text does not repeat by chance.
        by_chance = 0
    else:
        rng = np.random.default_rng(seed)
        shuffled = pl.DataFrame([column.gather(rng.permutation(n_rows)) for column in features])
        by_chance = n_rows - shuffled.hash_rows().n_unique()
    if by_chance > n_rows / 2 or repeats <= by_chance + 3 * np.sqrt(by_chance):
        return _whole_table_repeats(patterns, target)
    # One row that is far commoner than all others, such as a blank form, is a kind of row.
    counts = np.bincount(patterns)
    is_common = (counts > n_rows / 10) & (counts > 20 * np.median(counts))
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
    return [Finding("duplicate_rows", message, serious=extra > len(sets) / 4)]
