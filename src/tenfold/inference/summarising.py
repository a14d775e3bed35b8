"""Reduces rows to the summaries that a model keeps, and puts new rows into the same bins."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from tenfold.columns.category import Category
from tenfold.columns.kind import Column
from tenfold.columns.moment import Moment
from tenfold.columns.text import Words
from tenfold.inference.model import Model
from tenfold.inference.people import FEWEST_PEOPLE, people_by_term
from tenfold.inference.summaries import (
    Histogram,
    RelatedColumns,
    Summaries,
    WordCounts,
    bags_of_words,
)
from tenfold.runtime.arrays import Array, Floats, Ints
from tenfold.runtime.streams import draw_rows

_MOST_ROWS, _MOST_TEXTS, _MOST_BINS, _MOST_WORDS = 20_000, 4_000, 50, 500
# A wide table gets fewer rows and bins.
_MOST_CELLS, _MOST_BINS_IN_ALL = 2_000_000, 100_000
# A word or a bin of fewer rows would tell of one of them.
_FEWEST_ROWS = 3
# Several cells of one row say more about it, so related columns are averaged over more people.
_PEOPLE_IN_A_BLOCK = 5


def with_summaries(
    model: Model,
    typed: pl.DataFrame,
    weights: Floats | None = None,
    *,
    answers: Array | None = None,
    units: Ints | None = None,
    related: Sequence[Sequence[str]] = (),
) -> Model:
    """Return the model with summaries of the rows that it learned from.

    `answers` should be out of fold, as a model's own to these rows are not like those to new
    ones. They may be for only some of the rows. Rows with one number in `units` belong together.
    `related` are the groups of columns that reasons treat as one.
    """
    n_columns = len(model.columns)
    chosen = _sample(typed.height, int(np.clip(_MOST_CELLS // n_columns, 1000, _MOST_ROWS)))
    sample = typed if len(chosen) == typed.height else typed[chosen]
    weights = np.ones(len(chosen)) if weights is None else weights[chosen]
    weights = weights / weights.sum() if weights.any() else np.full(len(chosen), 1 / len(chosen))
    units = None if units is None else np.unique(units[chosen], return_inverse=True)[1]
    n_bins = int(np.clip(_MOST_BINS_IN_ALL // n_columns, 4, _MOST_BINS))

    histograms, inflations, texts = [], [], []
    for column in model.columns:
        cells = sample[column.name]
        values = column.numbers(cells)
        uppers = _uppers(values, column, n_bins)
        bins = bins_of(values, uppers)
        histograms.append(_histogram(column, values, uppers, bins, weights))
        inflations.append(_inflation(bins, units))
        if isinstance(column, Words):
            texts.append(_commonest_words(cells, column, units))

    answers = model.answers(sample[_sample(len(sample), 5000)]) if answers is None else answers
    scores = model.predictor.as_numbers(answers[_sample(len(answers), _MOST_ROWS)])
    unit = np.abs(scores).max(axis=0) + 1e-300  # Squares of any target stay finite.
    columns = {column.name: column for column in model.columns}
    groups = [[columns[name] for name in names] for names in related]
    n_people = len(chosen) if units is None else int(units.max()) + 1
    n_blocks = int(np.clip(n_people // _PEOPLE_IN_A_BLOCK, 1, n_bins))
    summaries = Summaries(
        np.cumsum([0, *(len(own.counts) for own in histograms)]),
        **dict(
            zip(Histogram._fields, map(np.concatenate, zip(*histograms, strict=True)), strict=True)
        ),
        inflations=np.array(inflations),
        texts=tuple(texts),
        n_answers=float(len(scores)),
        answer_means=(scores / unit).mean(axis=0) * unit,
        answer_spreads=(scores / unit).std(axis=0) * unit,
        related=tuple(_together(group, sample, weights, n_blocks) for group in groups),
    )
    return replace(model, summaries=summaries)


def _sample(n_rows: int, most: int) -> Ints:
    return draw_rows(n_rows, most, n_rows, "summaries")


def bins_of(values: Floats, uppers: Floats) -> Ints:
    """NaN sorts after the infinite end of the last bin of values, and so falls into its own."""
    return uppers.searchsorted(values)


def _uppers(values: Floats, column: Column, n_bins: int) -> Floats:
    """Cut between distinct values, into bins of about equal counts. A common value has its own."""
    if isinstance(column, Category):
        return np.array([*range(len(column.levels)), np.inf, np.nan])
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    total, below = counts.sum(), counts.cumsum()
    n_bins = max(min(n_bins, total // (_FEWEST_ROWS + 1)), 2)
    places = (below - counts / 2) * n_bins // total
    (ends,) = (places[1:] != places[:-1]).nonzero()
    sizes = below[ends] - np.concatenate([[0], below[ends]])[:-1]
    ends = ends[np.minimum(sizes, total - below[ends]) >= _FEWEST_ROWS]
    return np.concatenate([distinct[ends] / 2 + distinct[ends + 1] / 2, [np.inf, np.nan]])


def _histogram(
    column: Column, values: Floats, uppers: Floats, bins: Ints, weights: Floats
) -> Histogram:
    size = len(uppers)
    counts = np.bincount(bins, minlength=size)
    shares = np.bincount(bins, weights, size).astype(np.float64)
    if isinstance(column, Category):
        return Histogram(np.append(np.arange(size - 1), np.nan), uppers, counts, shares)
    # Measured from one of its own values, a bin of equal values has exactly that mean.
    typical = np.full(size, np.nan)
    typical[bins] = values
    if isinstance(column, Moment):
        # A mean would fall at an hour or on a weekday that the column may never hold.
        return Histogram(typical // 3600 * 3600, uppers, counts, shares)
    within = np.where(shares[bins] > 0, weights / (shares[bins] + 1e-300), 1 / counts[bins])
    means = typical + np.bincount(bins, within * (values - typical[bins]), size)
    return Histogram(means, uppers, counts, shares)


def _together(
    columns: Sequence[Column], sample: pl.DataFrame, weights: Floats, n_blocks: int
) -> RelatedColumns:
    """Sort the rows by the columns, cut them into blocks, and keep what is typical of each."""
    numbers = [column.numbers(sample[column.name]) for column in columns]
    order = np.lexsort(numbers[::-1])
    blocks = np.empty(len(order), np.int64)
    blocks[order] = np.arange(len(order)) * n_blocks // len(order)
    values = [_typical(*pair, blocks) for pair in zip(columns, numbers, strict=True)]
    names = tuple(column.name for column in columns)
    return RelatedColumns(names, np.array(values), np.bincount(blocks, weights).astype(np.float64))


def _typical(column: Column, values: Floats, blocks: Ints) -> Floats:
    """Return each block's mean, or its commonest level. It is missing if most of its cells are."""
    if isinstance(column, Category | Moment):
        # A mean would fall at an hour or on a weekday that the column may never hold.
        values = values // 3600 * 3600 if isinstance(column, Moment) else values
        tallies = (
            np.unique(values[blocks == own], return_counts=True) for own in np.unique(blocks)
        )
        return np.array([distinct[counts.argmax()] for distinct, counts in tallies])
    known = np.bincount(blocks, ~np.isnan(values))
    means = np.bincount(blocks, np.nan_to_num(values)) / np.maximum(known, 1)
    return np.where(2 * known > np.bincount(blocks), means, np.nan)


def _inflation(bins: Ints, units: Ints | None) -> float:
    """Return the design effect: how much more a mean varies than one of independent rows."""
    if units is None:
        return 1.0
    apart = bins - bins.mean()
    return max(1.0, float((np.bincount(units, apart) ** 2).sum() / (apart @ apart or 1.0)))


def _commonest_words(cells: pl.Series, column: Words, units: Ints | None) -> WordCounts:
    rows = _sample(len(cells), _MOST_TEXTS)
    rows = rows[cells.is_not_null().to_numpy()[rows]]
    bags = bags_of_words(cells.gather(rows), column)
    words, counts = bags.terms, bags.frequencies[0]
    people = None if units is None else np.unique(units[rows], return_inverse=True)[1]
    is_common = (counts >= _FEWEST_ROWS) & (people_by_term(bags, people) >= FEWEST_PEOPLE)
    ranked = np.argsort(-counts, kind="stable")
    kept = ranked[is_common[ranked]][:_MOST_WORDS]
    return WordCounts(column.name, tuple(words[kept]), counts[kept], len(rows), len(words))
