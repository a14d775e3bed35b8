"""Notices that rows are those that a model learned from, with nothing stored about any one row.

Fresh rows fall into the buckets of a `RowTally` independently of the training rows. If k of m rows
are among the n training rows, the two sets of counts have a correlation of k / sqrt(n m). This is
the estimate of the size of a join by Alon, Gibbons, Matias and Szegedy (1999).
"""

import zlib

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tenfold.columns.kind import Column
from tenfold.columns.text import Words
from tenfold.inference.history import RowTally
from tenfold.inference.model import Model
from tenfold.results.finding import Finding
from tenfold.runtime.arrays import Ints
from tenfold.tables.table import Table

# With fewer rows in a bucket, its count would begin to tell of one of them.
_ROWS_IN_A_BUCKET = 10
# A correlation of fewer counts is too rough to test, and more would only enlarge the file.
_FEWEST_BUCKETS = 8
_MOST_BUCKETS = 20_000
# With fewer distinct rows, a fresh table could be the same by chance.
_FEWEST_DISTINCT = 20
# The share of rows that repeat by chance is itself an estimate, which may be this far off.
_TOLERATED_SHARE = 0.05
# Fresh rows pass this many standard errors about once in 10,000 tables.
_CLEAR = 3.7
# 2**64 over the golden ratio. Multiplying by it carries each bit into all the higher ones.
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def tally_rows(model: Model, table: Table) -> RowTally:
    hashes = _hashes(model, table)
    distinct, repeats = np.unique(hashes, return_counts=True)
    n_buckets = min(len(distinct) // _ROWS_IN_A_BUCKET, _MOST_BUCKETS)
    counts: Ints = np.zeros(0, np.int64)
    if n_buckets >= _FEWEST_BUCKETS:
        counts = _deal(distinct, n_buckets)
    # The Good-Turing estimate of the chance that a fresh row equals one of these.
    repeat_share = float(repeats[repeats > 1].sum() / len(hashes))
    total = int(_run_totals(hashes, len(hashes))[0]) if len(distinct) >= _FEWEST_DISTINCT else None
    return RowTally(counts, repeat_share, len(hashes), total)


def overlap_findings(model: Model, table: Table, subject: str = "the model") -> list[Finding]:
    """Warn if many of a table's rows seem to be the model's training rows."""
    history = model.supervised.history
    share = _seen_share(history.tally, _hashes(model, table)) if history else 0.0
    if not share:
        return []
    rough = max(round(share, 1), 0.1)
    which = "These rows" if rough == 1 else f"Roughly {rough:.0%} of these rows"
    message = (
        f"{which} look like those that {subject} learned from, so its score flatters it. Use only "
        "rows that were not in its training data."
    )
    return [Finding("training_rows", message, serious=True)]


def _seen_share(tally: RowTally, hashes: NDArray[np.uint64]) -> float:
    """Estimate the share of the rows that were trained on, or return 0 if none clearly were."""
    # Even a small training table is found whole, with any other rows before and after it.
    if tally.total is not None and tally.total in _run_totals(hashes, tally.n_rows):
        return tally.n_rows / len(hashes)
    n_buckets = len(tally.counts)
    if n_buckets < _FEWEST_BUCKETS:
        return 0.0
    distinct = np.unique(hashes)
    counts = _deal(distinct, n_buckets)
    if not (np.ptp(counts) and np.ptp(tally.counts)):
        return 0.0
    correlation = np.corrcoef(counts, tally.counts)[0, 1]
    if_all_seen = np.sqrt(len(distinct) / tally.counts.sum())
    by_chance = (tally.repeat_share + _TOLERATED_SHARE * min(1, if_all_seen**-2)) * if_all_seen
    # On Fisher's scale, a correlation has a known standard error.
    found, expected = np.arctanh(np.clip([correlation, by_chance], -1 + 1e-12, 1 - 1e-12))
    if (found - expected) * np.sqrt(n_buckets - 3) < _CLEAR:
        return 0.0
    return min(float(correlation / if_all_seen), 1.0)


def _deal(hashes: NDArray[np.uint64], n_buckets: int) -> Ints:
    return np.bincount((hashes % np.uint64(n_buckets)).astype(np.int64), minlength=n_buckets)


def _run_totals(hashes: NDArray[np.uint64], length: int) -> Ints:
    """Sum each run of so many rows, keeping the bits that JSON holds exactly."""
    sums = np.cumulative_sum(hashes, include_initial=True)
    return ((sums[length:] - sums[:-length]) >> np.uint64(11)).astype(np.int64)


def _hashes(model: Model, table: Table) -> NDArray[np.uint64]:
    """Hash each row's inputs and target, in the file's order. Saved models rely on the result.

    The hashes of polars would not do, since they change between its releases.
    """
    hashes = np.ones(table.frame.height, np.uint64)
    for column in (*model.columns, model.supervised.target):
        hashes ^= _bits(column, table.frame[column.name])
        for _ in range(2):
            hashes *= _MIXER
            hashes ^= hashes >> np.uint64(32)
    return hashes[np.argsort(table.row_numbers, kind="stable")]


def _bits(column: Column, cells: pl.Series) -> NDArray[np.uint32]:
    if isinstance(column, Words):
        texts = cells.fill_null("").cast(pl.Binary)
        return np.fromiter(map(zlib.crc32, texts), np.uint32, len(texts))
    # Single precision forgives the last digits, which a spreadsheet does not keep.
    with np.errstate(over="ignore"):
        numbers = column.numbers(cells).astype(np.float32)
    # Zero has two spellings in bits, and NaN has many.
    return np.nan_to_num(numbers + np.float32(0), nan=np.inf).view(np.uint32)
