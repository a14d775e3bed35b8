"""Running counts of new rows, in the bins and words of a model's summaries."""

from collections import Counter

import numpy as np

from tenfold.columns.amount import Amount
from tenfold.columns.category import Category
from tenfold.columns.kind import Column
from tenfold.columns.text import Words
from tenfold.inference.summaries import Histogram, WordCounts, bags_of_words
from tenfold.inference.summarising import bins_of
from tenfold.runtime.arrays import Floats
from tenfold.tables.table import Table

_MOST_UNKNOWN = 100
# Distances from the training mean, as multiples of the farthest training value's. A value nearer
# than the first is barely outside the range, and the last keeps one wild value from being drift.
OUTLIER_DISTANCES = np.array([1.25, 2.5, 5, 10, 25, 100])


class Spreads:
    """The mean and standard deviation of each column of some batches, in units of `scale`."""

    def __init__(self, centre: Floats, scale: Floats) -> None:
        self.count = 0
        self._centre = centre
        self._scale = np.where(scale > 0, scale, 1.0)
        self._sums = np.zeros((2, len(centre)))

    def add(self, values: Floats) -> None:
        apart = ((values - self._centre) / self._scale).clip(-1e100, 1e100)
        self._sums += apart.sum(axis=0), (apart**2).sum(axis=0)
        self.count += len(values)

    @property
    def means(self) -> Floats:
        return self._centre + self._scale * (self._sums[0] / self.count)

    @property
    def spreads(self) -> Floats:
        first, second = self._sums / self.count
        return self._scale * np.sqrt(np.maximum(second - first**2, 0))


class Tally:
    """One column's counts beside those of training. The last bin is for missing values.

    Numbers and dates get a bin more at either end, for values outside the training range.
    `outliers` counts the values beyond each of `OUTLIER_DISTANCES`, and `unknown` some of the
    levels that the model does not know.
    """

    def __init__(self, column: Column, bins: Histogram, common: WordCounts | None) -> None:
        self.column = column
        self.common = common
        self.uppers = bins.uppers
        self.training = bins.counts
        shares = bins.counts[:-1] / max(bins.counts[:-1].sum(), 1)
        self.training_mean = float(np.nan_to_num(bins.values[:-1]) @ shares)
        self._farthest = np.inf
        if isinstance(column, Amount) and column.low is not None and column.high is not None:
            # The same value can come back with the last digits of another type.
            slack = 1e-6 * max(abs(column.low), abs(column.high)) + 1e-300
            cuts = bins.uppers[:-2]
            self.uppers = np.r_[column.low - slack, cuts, column.high + slack, np.inf, np.nan]
            self.training = np.r_[0, bins.counts[:-1], 0, bins.counts[-1]]
            # A constant has no scale by which another value could be called far.
            if column.low < column.high:
                mean = self.training_mean
                self._farthest = max(column.high - mean, mean - column.low) + slack
        self.outliers = np.zeros(len(OUTLIER_DISTANCES), np.int64)
        self.new = np.zeros_like(self.training)
        self._total = 0.0
        self.words = np.zeros(len(common.words) if common else 0, np.int64)
        self.unknown: Counter[str] = Counter()

    @property
    def mean(self) -> float:
        return self._total / max(int(self.new[:-1].sum()), 1)

    def add(self, table: Table) -> None:
        column = self.column
        cells = table.frame[self.column.name]
        values = column.numbers(cells)
        self.new += np.bincount(bins_of(values, self.uppers), minlength=len(self.new))
        self._total += float(np.nansum(values))
        distances = np.abs(values - self.training_mean)
        self.outliers += (distances > OUTLIER_DISTANCES[:, None] * self._farthest).sum(axis=1)
        if isinstance(column, Category) and len(
            rows := np.flatnonzero(values == column.unseen_code)
        ):
            self.unknown.update(table.texts(column)[rows])
            self.unknown = Counter(dict(self.unknown.most_common(_MOST_UNKNOWN)))
        if self.common and isinstance(column, Words):
            bags = bags_of_words(cells.drop_nulls(), column)
            counts = dict(zip(bags.terms, bags.frequencies[0].tolist(), strict=True))
            self.words += np.array([counts.get(word, 0) for word in self.common.words], np.int64)
