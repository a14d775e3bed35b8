"""What a model keeps of its training rows: each column's distribution, and that of its answers.

Columns are summarised one at a time, and closely related ones by their means over several rows,
so no row can be put together again.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl

from tenfold.columns.category import Category
from tenfold.columns.kind import Column
from tenfold.columns.tags import Tags
from tenfold.columns.text import Words
from tenfold.inference.form import Unbounded, require, require_shape
from tenfold.runtime.arrays import Floats, Ints

if TYPE_CHECKING:
    from tenfold.inference.text.bags import Bags


class Histogram(NamedTuple):
    """Bins of one column, the last of which is for missing values.

    A number is in the first bin whose upper end it does not pass, and a bin's value is its mean.
    Dates are seconds since 1970, and a text stands for its length. A category has a bin for each
    level and one for all others. `counts` are of rows, and `shares` of their weight.
    """

    values: Floats
    uppers: Floats
    counts: Ints
    shares: Floats


@dataclass(frozen=True, eq=False)
class WordCounts:
    """How many of `n_texts` hold each of the commonest words, of the `n_words` that occur."""

    column: str
    words: tuple[str, ...]
    counts: Ints
    n_texts: int
    n_words: int

    def check(self) -> None:
        require_shape((len(self.words),), counts=self.counts)
        require(np.all((self.counts >= 0) & (self.counts <= self.n_texts)), "a count is wrong")


@dataclass(frozen=True, eq=False)
class RelatedColumns:
    """Columns that say much the same thing, the most telling first, and how they go together.

    Each column of `values` is typical of a block of like rows, which has one of the `shares`. It
    has a number for each of `columns`, as a histogram does.
    """

    columns: tuple[str, ...]
    values: Unbounded
    shares: Floats

    def check(self) -> None:
        require_shape((None,), shares=self.shares)
        require_shape((len(self.columns), len(self.shares)), values=self.values)
        require(self.shares.min() >= 0 and np.isclose(self.shares.sum(), 1), "a share is wrong")


@dataclass(frozen=True, eq=False)
class Summaries:
    """The histograms of a model's columns end to end, column i from `starts[i]`.

    `inflations` say how many of a column's rows are worth one independent row. The means and
    spreads are of the answers, with a column for each class, cluster or component.
    """

    starts: Ints
    values: Unbounded
    uppers: Unbounded
    counts: Ints
    shares: Floats
    inflations: Floats
    texts: tuple[WordCounts, ...]
    n_answers: float
    answer_means: Floats
    answer_spreads: Floats
    related: tuple[RelatedColumns, ...] = ()

    def check(self) -> None:
        require_shape((len(self.inflations) + 1,), starts=self.starts)
        require(self.starts[0] == 0 and np.all(np.diff(self.starts) > 1), "bins are out of order")
        bins = {name: getattr(self, name) for name in Histogram._fields}
        require_shape((int(self.starts[-1]),), **bins)
        require_shape((len(self.answer_means),), m=self.answer_means, s=self.answer_spreads)
        totals = np.add.reduceat(self.shares, self.starts[:-1])
        require(self.shares.min() >= 0 and np.allclose(totals, 1), "shares do not sum to 1")
        require(self.inflations.min() >= 1 and self.n_answers > 0, "there are no rows")

    def check_columns(self, columns: Sequence[Column]) -> None:
        sizes = zip(columns, np.diff(self.starts).tolist(), strict=True)
        fits = all(size == own.missing_code + 1 for own, size in sizes if isinstance(own, Category))
        texts = [column.name for column in columns if isinstance(column, Words)]
        require(fits and texts == [own.column for own in self.texts], "a summary is missing")
        related = [name for group in self.related for name in group.columns]
        allowed = {column.name for column in columns}.difference(texts)
        require(len(allowed.intersection(related)) == len(related), "a related column is unknown")

    def histogram(self, column: int) -> Histogram:
        own = slice(*self.starts[column : column + 2])
        return Histogram(self.values[own], self.uppers[own], self.counts[own], self.shares[own])


def bags_of_words(texts: pl.Series, column: Words) -> "Bags":
    """Count the words or tags of texts, none of which is missing."""
    from tenfold.inference.text.analysis import Analysis  # Numba is slow to import.
    from tenfold.inference.text.corpus import count_terms

    tags = Analysis(lambda cell: filter(None, cell.split(column.separator)))
    return count_terms(texts.to_list(), tags if isinstance(column, Tags) else Analysis())
