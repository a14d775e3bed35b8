"""How columns go together, and which columns and rows repeat others."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np
import polars as pl

from tenfold.results.exploration import CorrelatedPair, NearDuplicate, RepeatedRows
from tenfold.results.summaries import NumberSummary
from tenfold.runtime.arrays import Floats, Ints
from tenfold.runtime.streams import draw_rows
from tenfold.runtime.threads import row_blocks, thread_count, thread_map
from tenfold.workflows.data.groups import ranks_of
from tenfold.workflows.input_table import InputTable

# From this correlation, a second column has under 4% of its variance to add.
NEARLY = 0.98
MOST_PAIRS = 200
_BLOCK_CELLS = 2**22
# With fewer rows in common, a strong correlation is too easily chance.
_FEWEST_SHARED = 10
# Columns with more levels, or fewer rows in each, determine each other by chance.
_MOST_LEVELS = 300
_ROWS_IN_A_LEVEL = 5
# A pair is compared in all rows only if it matches this often in a sample.
_SAMPLE_ROWS = 3_000
_LIKELY = 0.9
# These keep the pairs of a wide table from growing with the square of its columns.
_NEIGHBOURS = 11
_MOST_VARIED = 100


def correlate(frame: pl.DataFrame, summaries: Mapping[str, NumberSummary]) -> tuple[Floats, Floats]:
    """Return Pearson's correlations, each over the rows that have both values, and those counts."""
    columns = [frame[name] for name in summaries]
    means, spreads = np.array([(s.mean, s.sd or 1.0) for s in summaries.values()]).reshape(-1, 2).T
    gappy = np.flatnonzero([summary.count < frame.height for summary in summaries.values()])
    width = len(columns)

    def products(block: slice) -> list[Floats]:
        scores = np.array([column[block].to_numpy() for column in columns])
        scores -= means[:, None]
        scores /= spreads[:, None]
        absent = ~np.isfinite(scores[gappy])
        scores[gappy] = np.where(absent, 0, scores[gappy])
        gaps = absent.astype(float).T
        squares = scores * scores
        lost = [scores @ gaps, squares @ gaps, gaps.T @ gaps]
        return [scores @ scores.T, squares.sum(axis=1), *lost]

    if not width:
        return np.empty((0, 0)), np.empty((0, 0))
    blocks = row_blocks(frame.height, max(1024, _BLOCK_CELLS // width))
    totals: list[Floats | float] = [0.0] * 5
    # A few blocks at a time, since each answer is as large as the result.
    for batch in row_blocks(len(blocks), thread_count()):
        for parts in thread_map(products, blocks[batch]):
            totals = [total + part for total, part in zip(totals, parts, strict=True)]
    cross, squares, sums_lost, squares_lost, both_absent = map(np.asarray, totals)

    # Entry (i, j) describes column i over the rows where column j has a value too.
    present = np.array([summary.count for summary in summaries.values()], dtype=float)
    counts = present[:, None] + present - frame.height
    counts[np.ix_(gappy, gappy)] += both_absent
    sums = np.zeros((width, width))
    variation = np.repeat(squares[:, None], width, axis=1)
    with np.errstate(all="ignore"):
        sums[:, gappy] = -sums_lost
        variation[:, gappy] -= squares_lost + sums_lost**2 / counts[:, gappy]
        variation[~(variation > 1e-12 * squares[:, None])] = np.nan
        correlations = (cross - sums * sums.T / counts) / np.sqrt(variation * variation.T)
    return np.clip(correlations, -1, 1), counts


def strongest_pairs(
    names: Sequence[str], correlations: Floats, counts: Floats
) -> list[CorrelatedPair]:
    enough = counts >= min(_FEWEST_SHARED, counts.max(initial=0))
    sizes = np.triu(np.abs(np.nan_to_num(correlations)) * enough, 1).ravel()
    if sizes.size > MOST_PAIRS:
        sizes[sizes < np.partition(sizes, -MOST_PAIRS)[-MOST_PAIRS]] = 0
    places = np.flatnonzero(sizes)
    places = places[np.argsort(-sizes[places], kind="stable")[:MOST_PAIRS]]
    return [
        CorrelatedPair(names[i], names[j], float(correlations[i, j]), int(counts[i, j]))
        for i, j in zip(*np.divmod(places, max(len(names), 1)), strict=True)
    ]


def _mutual_match(first: Ints, second: Ints) -> float:
    """Return the share of wrong guesses at either column that knowing the other would put right.

    This is the smaller of Goodman and Kruskal's two lambdas. Blind guessing names the commonest
    value, so two columns that are nearly always the same value do not match for that alone.
    """
    shape = (int(first.max()) + 1, int(second.max()) + 1)
    table = np.bincount(first * shape[1] + second, minlength=shape[0] * shape[1]).reshape(shape)
    blind = np.array([table.sum(axis=0).max(), table.sum(axis=1).max()])
    informed = np.array([table.max(axis=1).sum(), table.max(axis=0).sum()])
    return float(((informed - blind) / np.maximum(len(first) - blind, _FEWEST_SHARED)).min())


def _matching_columns(frame: pl.DataFrame, distinct: Mapping[str, int]) -> list[NearDuplicate]:
    """Find categories, texts and dates that repeat another column, perhaps under other names."""
    sample = frame[draw_rows(frame.height, _SAMPLE_ROWS)]
    most = min(_MOST_LEVELS, frame.height // _ROWS_IN_A_LEVEL)
    coarse = [name for name in distinct if distinct[name] <= most]
    varied = [n for n in distinct if distinct[n] > most and not frame[n].dtype.is_float()]
    return [*_renamed(frame, sample, coarse), *_equal(frame, sample, varied[:_MOST_VARIED])]


def _renamed(
    frame: pl.DataFrame, sample: pl.DataFrame, names: list[str]
) -> Iterator[NearDuplicate]:
    codes = {name: ranks_of(sample[name]) for name in names}
    # Twins are alike in how common their commonest value is, so only neighbours are compared.
    names = sorted(names, key=lambda name: np.bincount(codes[name]).max())
    for place, first in enumerate(names, 1):
        for second in names[place : place + _NEIGHBOURS]:
            are_numbers = frame[first].dtype.is_float() and frame[second].dtype.is_float()
            if are_numbers or _mutual_match(codes[first], codes[second]) < _LIKELY:
                continue
            if (match := _mutual_match(ranks_of(frame[first]), ranks_of(frame[second]))) >= NEARLY:
                how = f"each {'' if match == 1 else 'nearly '}determines the other"
                left, right = sorted([first, second], key=frame.columns.index)
                yield NearDuplicate(left, right, how)


def _equal(frame: pl.DataFrame, sample: pl.DataFrame, names: list[str]) -> Iterator[NearDuplicate]:
    for first, second in combinations(names, 2):
        is_likely = _equal_share(sample[first], sample[second]) > _LIKELY
        if is_likely and (share := _equal_share(frame[first], frame[second])) >= NEARLY:
            yield NearDuplicate(first, second, f"equal in {share:.1%} of rows")


def _equal_share(first: pl.Series, second: pl.Series) -> float:
    filled = (first.is_not_null() | second.is_not_null()).sum()
    return int((first.cast(pl.String) == second.cast(pl.String)).sum()) / max(int(filled), 1)


def near_duplicates(
    frame: pl.DataFrame, distinct: Mapping[str, int], pairs: Sequence[CorrelatedPair]
) -> list[NearDuplicate]:
    """`distinct` counts the values of each column to compare."""
    correlated = [
        NearDuplicate(pair.first, pair.second, f"correlation {pair.correlation:.3f}")
        for pair in pairs
        if abs(pair.correlation) >= NEARLY and pair.rows >= _FEWEST_SHARED
    ]
    return [*_matching_columns(frame, distinct), *correlated][:MOST_PAIRS]


def repeated_rows(source: InputTable, names: Sequence[str]) -> RepeatedRows:
    if not names:
        return RepeatedRows(0, [], [])
    keys = pl.DataFrame([source.table.frame[name] for name in names]).hash_rows()
    later = (~keys.is_first_distinct()).arg_true()
    pairs = np.array([(row, keys.index_of(keys[row])) for row in later.head(5)], dtype=int)
    numbers = [tuple(source.table.row_numbers[pair].tolist()) for pair in pairs]
    return RepeatedRows(len(later), numbers, [(a, b) for a, b in map(source.row_names, pairs)])
