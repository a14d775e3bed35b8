"""Naive Bayes for a whole table: numbers, categories and words together."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from tenfold.base.inputs import check_number
from tenfold.base.state import State, Storable
from tenfold.features.encoder.frames import Kinds, Ordered, infer_columns
from tenfold.features.encoder.layout import Layout
from tenfold.features.encoder.rows import ReadsTables, TableRows, named_frame, rows_like
from tenfold.features.text.analysis import Analysis
from tenfold.features.text.bags import Bags, Weighting
from tenfold.features.text.vocabulary import Vocabulary
from tenfold.models.bayes.counts import (
    LevelCounts,
    count_likelihood,
    log_shares,
    one_hot,
    stored_logs,
)
from tenfold.models.bayes.gaussian import NormalColumns
from tenfold.models.bayes.labels import Labels
from tenfold.models.bayes.moments import Moments, log_density
from tenfold.models.bayes.summary import ClassSummary
from tenfold.runtime.arrays import Array, Floats, Ints

_WORDS = Analysis()


@dataclass(frozen=True)
class _WordCounts:
    terms: Array
    table: Floats

    @classmethod
    def of(cls, bags: Bags, labels: Labels) -> Self:
        width = len(bags.terms)
        return cls(bags.terms, labels.sums(bags.matrix(np.arange(width), width, Weighting())))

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
    numbers: Moments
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


@dataclass(frozen=True)
class _Values:
    """Rows as the three kinds of likelihood read them. Words are counted when they are needed."""

    rows: TableRows
    numbers: Floats
    codes: Ints

    @classmethod
    def of(cls, rows: TableRows) -> Self:
        numbers = np.ascontiguousarray(rows.measured(_numeric(rows.layout)).T)
        codes = rows.slots[rows.rows] - rows.layout.slot_starts[:-1]
        return cls(rows, numbers, np.where(codes < _levels(rows.layout), codes, -1))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.rows.layout.columns)


class MixedNB(ReadsTables, Storable, NormalColumns):
    """Naive Bayes on a frame, with the likelihood that suits each column.

    Numbers and dates are normal as in `GaussianNB`, categories (ordered ones too) are counted as
    in `CategoricalNB`, and each text column is a bag of words as in `MultinomialNB`. A missing
    value, or a level or word that training did not show, drops out of the product. `kinds` and
    `ordered` are those of `TableEncoder`, whose prepared rows this model also takes.

    Examples
    --------
    >>> import polars as pl
    >>> mail = pl.DataFrame({"text": ["win cash", "lunch soon"], "sender": ["new", "known"]})
    >>> model = MixedNB(kinds={"text": "text", "sender": "category"}).fit(mail, ["spam", "ham"])
    >>> model.predict_proba(pl.DataFrame({"text": ["free cash"], "sender": ["new"]}))
    array([[0.2, 0.8]])
    """

    stored_as = "mixed_bayes"

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        var_smoothing: float = 1e-9,
        priors: Any = None,
        kinds: Kinds = None,
        ordered: Ordered = None,
    ) -> None:
        self.alpha = alpha
        self.var_smoothing = var_smoothing
        self.priors = priors
        self.kinds = kinds
        self.ordered = ordered

    def sweepable(self) -> frozenset[str]:
        return frozenset({"alpha", "var_smoothing", "priors"})

    def _checked(self, X: Any) -> _Values:
        return _Values.of(self.prepare_rows(X))

    def _match_columns(self, X: Any, *, reset: bool) -> None:
        """Do nothing: columns are matched by name as they are read."""

    def _queries(self, X: Any) -> _Values:
        return _Values.of(self._rows_like_training(X))

    def _sweep_queries(self, summary: ClassSummary, queries: Any) -> _Values:
        table = summary.statistics
        by_name = table.given_names is not None
        return _Values.of(rows_like(self, queries, table.layout, by_name=by_name))

    def _more_rows(self, X: Any) -> TableRows:
        layout, by_name = self._layout, hasattr(self, "feature_names_in_")
        if isinstance(X, TableRows):
            layout = layout.extended(X.layout)
        elif layout.categories:
            kinds = {column.name: column.kind for column in layout.categories}
            frame = named_frame(self, X, layout, by_name=by_name)
            layout = layout.extended(Layout(infer_columns(frame, kinds, None)[1]))
        return rows_like(self, X, layout, by_name=by_name)

    def _statistics(self, rows: _Values, labels: Labels) -> _TableStatistics:
        table, layout = rows.rows, rows.rows.layout
        return _TableStatistics(
            layout,
            table.given_names,
            Moments.of(rows.numbers, labels),
            LevelCounts.of(rows.codes, _levels(layout), labels),
            {name: _WordCounts.of(table.bags((name,), _WORDS), labels) for name in layout.texts},
        )

    def _learn(self, statistics: _TableStatistics) -> None:
        alpha = check_number("alpha", self.alpha, advice="Laplace smoothing is alpha=1.")
        self._adopt(statistics.layout, statistics.given_names)
        levels = statistics.levels
        sizes = levels.sizes[levels.sizes > 0]
        self._level_logs = log_shares(levels.table, alpha, sizes, levels.table.sum(axis=0) > 0)
        self._words = {}
        for name, counts in statistics.words.items():
            if len(seen := np.flatnonzero(counts.table.any(axis=0))):
                logs = log_shares(counts.table.take(seen, axis=1), alpha, np.array([len(seen)]))
                self._words[name] = Vocabulary(counts.terms, seen), logs
        self._learn_numbers(statistics.numbers)

    def _log_likelihood(self, rows: _Values) -> Floats:
        total = log_density(rows.numbers, self.theta_, self.var_)
        if self._level_logs.size:
            total += count_likelihood(one_hot(rows.codes, _levels(self._layout)), self._level_logs)
        for name, (vocabulary, logs) in self._words.items():
            counts = vocabulary.matrix(rows.rows.bags((name,), _WORDS), Weighting())
            total += count_likelihood(counts, logs)
        return total

    def to_state(self) -> dict[str, Any]:
        check_is_fitted(self)
        words = [
            {"column": name, "terms": vocabulary.terms.tolist(), "log_probabilities": logs}
            for name, (vocabulary, logs) in self._words.items()
        ]
        return {
            "classes": self.classes_,
            "log_priors": self.class_log_prior_,
            "means": self.theta_,
            "variances": self.var_,
            **self._table_state(),
            "level_log_probabilities": self._level_logs,
            "words": words,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        model = cls()
        model.classes_ = state.integers("classes", (None,))
        model.class_log_prior_ = stored_logs(state, "log_priors", model.classes_.shape)
        state.require(np.isfinite(model.class_log_prior_).any(), "no class is possible")
        layout, n_classes = model._restore_table(state), len(model.classes_)
        model.theta_ = state.floats("means", (n_classes, len(_numeric(layout))))
        model.var_ = state.floats("variances", model.theta_.shape)
        state.require(np.all(model.var_ >= 0), "a variance is negative")
        shape = n_classes, int(_levels(layout).sum())
        model._level_logs = stored_logs(state, "level_log_probabilities", shape)
        model._words = {}
        for part in state.parts("words"):
            vocabulary = Vocabulary.from_state(part)
            logs = stored_logs(part, "log_probabilities", (n_classes, len(vocabulary)))
            model._words[part.choice("column", layout.texts)] = vocabulary, logs
        return model


def _numeric(layout: Layout) -> Ints:
    """Return the measures that are numbers or whole dates."""
    return np.flatnonzero([not part and not column.ordered for column, part in layout.measures])


def _levels(layout: Layout) -> Ints:
    return np.diff(layout.slot_starts) - 2
