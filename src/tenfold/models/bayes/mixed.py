"""Naive Bayes for a whole table: numbers, categories and words together."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from tenfold.base.fitting import keep_parameters
from tenfold.base.inputs import check_integer, check_number
from tenfold.features.encoder.frames import Kinds, Ordered, infer_columns
from tenfold.features.encoder.reading import ReadsTables, named_frame, rows_like
from tenfold.inference.bayes import BayesTables, WordTable, numbers_and_codes
from tenfold.inference.encoder.layout import Layout
from tenfold.inference.encoder.rows import TableRows
from tenfold.inference.encoder.words import Words, bags_of
from tenfold.inference.people import people_by_term
from tenfold.inference.text.analysis import Analysis
from tenfold.inference.text.bags import Bags, Weighting
from tenfold.inference.text.vocabulary import Vocabulary
from tenfold.models.bayes.counts import LevelCounts, log_shares
from tenfold.models.bayes.gaussian import NormalColumns
from tenfold.models.bayes.labels import Labels
from tenfold.models.bayes.moments import ClassMoments
from tenfold.models.bayes.summary import ClassSummary
from tenfold.runtime.arrays import Array, Floats, Ints

_WORDS = Analysis()


@dataclass(frozen=True)
class _WordCounts:
    """Each term's count in each class and, in the table's last row, how many people hold it."""

    terms: Array
    table: Floats

    @classmethod
    def of(cls, bags: Bags, labels: Labels, people: Ints | None) -> Self:
        width = len(bags.terms)
        by_class = labels.sums(bags.matrix(np.arange(width), width, Weighting()))
        return cls(bags.terms, np.vstack([by_class, people_by_term(bags, people)]))

    def merge(self, other: Self) -> Self:
        if self.terms is other.terms:
            return type(self)(self.terms, self.table + other.table)
        terms = np.union1d(self.terms, other.terms)
        table = np.zeros((len(self.table), len(terms)))
        for part in (self, other):
            table[:, terms.searchsorted(part.terms)] += part.table
        return type(self)(terms, table)


@dataclass(frozen=True)
class _TableStatistics:
    layout: Layout
    given_names: Array | None
    numbers: ClassMoments
    levels: LevelCounts
    words: dict[str, _WordCounts]

    def merge(self, other: Self) -> Self:
        """Merge with the statistics of rows read in the same way, but perhaps with more levels."""
        if other.layout is not self.layout and self.layout.extended(other.layout) != other.layout:
            raise ValueError("Only rows whose columns were read alike can be merged.")
        return replace(
            self,
            layout=other.layout,
            numbers=self.numbers.merge(other.numbers),
            levels=self.levels.merge(other.levels),
            words={name: counts.merge(other.words[name]) for name, counts in self.words.items()},
        )


class MixedNB(ReadsTables, NormalColumns):
    """Naive Bayes on a frame, with the likelihood that suits each column.

    Numbers and dates are normal as in `GaussianNB`, categories (ordered ones too) are counted as
    in `CategoricalNB`, and each text column is a bag of words as in `MultinomialNB`. A missing
    value, or a level or word that training did not show, drops out of the product.

    Parameters
    ----------
    alpha
        Added to every count of a level or a word.
    var_smoothing, priors
        As in `GaussianNB`.
    min_df, kinds, ordered
        As in `TableEncoder`, whose prepared rows this model also takes.

    Examples
    --------
    >>> import polars as pl
    >>> mail = pl.DataFrame({"text": ["win cash", "lunch soon"], "sender": ["new", "known"]})
    >>> model = MixedNB(kinds={"text": "text", "sender": "category"}).fit(mail, ["spam", "ham"])
    >>> model.predict_proba(pl.DataFrame({"text": ["free cash"], "sender": ["new"]}))
    array([[0.2, 0.8]])
    """

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        var_smoothing: float = 1e-9,
        priors: Any = None,
        min_df: int = 1,
        kinds: Kinds = None,
        ordered: Ordered = None,
    ) -> None:
        keep_parameters(locals())

    def sweepable(self) -> frozenset[str]:
        return frozenset({"alpha", "var_smoothing", "priors"})

    def _checked(self, X: Any) -> TableRows:
        return self.prepare_rows(X)

    def _match_columns(self, X: Any, *, reset: bool) -> None:
        """Do nothing: columns are matched by name as they are read."""

    def _queries(self, X: Any) -> TableRows:
        return self._rows_like_training(X)

    def _sweep_queries(self, summary: ClassSummary, queries: Any) -> TableRows:
        table = summary.statistics
        by_name = table.given_names is not None
        return rows_like(self, queries, table.layout, by_name=by_name)

    def _more_rows(self, X: Any) -> TableRows:
        layout, by_name = self._layout, hasattr(self, "feature_names_in_")
        if isinstance(X, TableRows):
            layout = layout.extended(X.layout)
        elif layout.categories:
            kinds = {column.name: column.kind for column in layout.categories}
            frame = named_frame(self, X, layout, by_name=by_name)
            layout = layout.extended(Layout(infer_columns(frame, kinds, None)[1]))
        return rows_like(self, X, layout, by_name=by_name)

    def _statistics(self, rows: TableRows, labels: Labels) -> _TableStatistics:
        numbers, codes, sizes = numbers_and_codes(rows)
        texts = rows.layout.texts
        return _TableStatistics(
            rows.layout,
            rows.given_names,
            ClassMoments.of(numbers, labels),
            LevelCounts.of(codes, sizes, labels),
            {
                name: _WordCounts.of(bags_of(rows, (name,), _WORDS), labels, rows.people)
                for name in texts
            },
        )

    def _learn(self, statistics: _TableStatistics) -> None:
        alpha = check_number("alpha", self.alpha, advice="Laplace smoothing is alpha=1.")
        self._adopt(statistics.layout, statistics.given_names)
        levels = statistics.levels
        sizes = levels.sizes[levels.sizes > 0]
        of_levels = log_shares(levels.table, alpha, sizes, levels.table.sum(axis=0) > 0)
        texts, min_df = [], check_integer("min_df", self.min_df)
        for name, counts in statistics.words.items():
            by_class, in_rows = counts.table[:-1], counts.table[-1]
            if len(seen := np.flatnonzero(by_class.any(axis=0) & (in_rows >= min_df))):
                logs = log_shares(by_class.take(seen, axis=1), alpha, np.array([len(seen)]))
                texts.append(WordTable(Words((name,), Vocabulary(counts.terms, seen)), logs))
        self._learn_numbers(statistics.numbers)
        normal = self.theta_, self.var_
        self._form = BayesTables(self.class_log_prior_, *normal, of_levels, tuple(texts))

    def _log_likelihood(self, rows: TableRows) -> Floats:
        return self._form.log_likelihood(rows)

    def fitted_form(self) -> BayesTables:
        return self._form
