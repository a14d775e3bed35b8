"""Naive Bayes for counts, for presence and absence, and for categories."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from tenfold.base.fitting import keep_parameters
from tenfold.base.inputs import check_choice, check_number
from tenfold.base.validation import check_array
from tenfold.inference.bayes import count_likelihood, one_hot, refuse_infinity, sum_of_logs
from tenfold.models.bayes.base import NaiveBayes
from tenfold.models.bayes.counts import Counts, LevelCounts, log_shares
from tenfold.models.bayes.labels import Labels
from tenfold.runtime.arrays import Floats, Ints, Matrix
from tenfold.runtime.warning_log import warn

_SMALLEST_UNFORCED_ALPHA = 1e-10


class _Counting(NaiveBayes):
    """A model of smoothed counts. With `alpha=0`, a value that no class has shown drops out."""

    alpha: Any
    force_alpha: bool
    fit_prior: bool
    class_prior: Any

    def sweepable(self) -> frozenset[str]:
        return frozenset({"alpha", "force_alpha", "fit_prior", "class_prior"})

    def _alpha(self) -> Any:
        if np.ndim(self.alpha) == 0:
            alpha: Any = check_number("alpha", self.alpha, advice="Laplace smoothing is alpha=1.")
        else:
            alpha = np.asarray(self.alpha, dtype=np.float64)
            if alpha.shape != (self.n_features_in_,) or not np.all((alpha >= 0) & (alpha < np.inf)):
                raise ValueError(
                    f"An array alpha must hold {self.n_features_in_} finite numbers, one for each "
                    "column, all at least 0."
                )
        if check_choice("force_alpha", self.force_alpha, [True, False]):
            return alpha
        if np.min(alpha) < _SMALLEST_UNFORCED_ALPHA:
            warn(
                f"So small an alpha was raised to {_SMALLEST_UNFORCED_ALPHA:.1e}. force_alpha=True "
                "keeps it."
            )
        return np.maximum(alpha, _SMALLEST_UNFORCED_ALPHA)

    def _learn_priors(self) -> None:
        if check_choice("fit_prior", self.fit_prior, [True, False]) or self.class_prior is not None:
            self._set_priors(self._checked_priors(self.class_prior, sum_to_one=False))
        else:
            self._set_priors(np.full(len(self.classes_), 1 / len(self.classes_)))

    def _refuse_negatives(self, lowest: float) -> None:
        if lowest < 0:
            raise ValueError(
                f"Negative values in data passed to {type(self).__name__} (input X). "
                "For measurements, use GaussianNB."
            )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags


class MultinomialNB(_Counting):
    """Naive Bayes for counts: P(term | class) = (count + alpha) / (class total + alpha * terms).

    A missing count drops out of the product, as a count of 0 does.

    Parameters
    ----------
    alpha
        Added to every count: one number, or one for each column.
    force_alpha
        False raises an `alpha` under 1e-10 to that.
    fit_prior, class_prior
        The probability of each class: as given, or else its share in training, or else all equal.

    References
    ----------
    Manning, Raghavan and Schütze (2008), Introduction to Information Retrieval, 13.2.

    Examples
    --------
    >>> MultinomialNB().fit([[2, 0], [0, 2]], [0, 1]).predict_proba([[1, 0]])
    array([[0.75, 0.25]])
    """

    def __init__(
        self,
        *,
        alpha: Any = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: Any = None,
    ) -> None:
        keep_parameters(locals())

    def _checked(self, X: Matrix) -> Matrix:
        X, values = _numbers(X)
        if not np.isfinite(values).all():
            refuse_infinity(values)
            values = np.nan_to_num(values)
        self._refuse_negatives(values.min(initial=0.0))
        return _holding(X, values)

    def _statistics(self, rows: Matrix, labels: Labels) -> Counts:
        return Counts(labels.sums(rows))

    def _learn(self, statistics: Counts) -> None:
        self.feature_count_ = statistics.table
        sizes = np.array([self.n_features_in_])
        self.feature_log_prob_ = log_shares(self.feature_count_, self._alpha(), sizes)
        self._learn_priors()

    def _log_likelihood(self, rows: Matrix) -> Floats:
        return count_likelihood(rows, self.feature_log_prob_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        return tags


class _Presence(NamedTuple):
    present: Matrix
    missing: Matrix | None

    @property
    def shape(self) -> tuple[int, int]:
        return self.present.shape


class BernoulliNB(_Counting):
    """Naive Bayes for yes or no: P(present | class) = (count + alpha) / (class size + 2 alpha).

    Absence is evidence too, but a missing value is not.

    Parameters
    ----------
    binarize
        A value above this is present. None means that X already holds 0 and 1.
    alpha, force_alpha, fit_prior, class_prior
        As in `MultinomialNB`.

    References
    ----------
    Manning, Raghavan and Schütze (2008), Introduction to Information Retrieval, 13.3.

    Examples
    --------
    >>> BernoulliNB().fit([[1, 0], [0, 1]], [0, 1]).predict_proba([[1, 0], [1, np.nan]]).round(2)
    array([[0.8 , 0.2 ],
           [0.67, 0.33]])
    """

    def __init__(
        self,
        *,
        alpha: Any = 1.0,
        force_alpha: bool = True,
        binarize: float | None = 0.0,
        fit_prior: bool = True,
        class_prior: Any = None,
    ) -> None:
        keep_parameters(locals())

    def _checked(self, X: Matrix) -> _Presence:
        X, values = _numbers(X)
        missing = None
        if not np.isfinite(values).all():
            refuse_infinity(values)
            missing, values = _holding(X, np.isnan(values).astype(float)), np.nan_to_num(values)
        if self.binarize is not None:
            values = (values > check_number("binarize", self.binarize)).astype(float)
        elif np.any((values < 0) | (values > 1)):
            raise ValueError("With binarize=None, X must lie from 0 to 1. Try binarize=0.0.")
        return _Presence(_holding(X, values), missing)

    def _statistics(self, rows: _Presence, labels: Labels) -> Counts:
        present = labels.sums(rows.present)
        absent = labels.class_count[:, None] - present
        if rows.missing is not None:
            absent -= labels.sums(rows.missing)
        return Counts(np.stack([np.maximum(absent, 0.0), present], axis=2))

    def _learn(self, statistics: Counts) -> None:
        counts, sizes = statistics.table, np.full(self.n_features_in_, 2)
        alpha = np.repeat(np.broadcast_to(self._alpha(), sizes.shape), 2)
        shares = log_shares(counts.reshape(len(counts), -1), alpha, sizes)
        self._absent_and_present = shares.reshape(counts.shape)
        self.feature_count_ = counts[:, :, 1]
        self.feature_log_prob_ = self._absent_and_present[:, :, 1]
        self._learn_priors()

    def _log_likelihood(self, rows: _Presence) -> Floats:
        def add_up(logs: Floats) -> Floats:
            absent, present = logs[:, :, 0], logs[:, :, 1]
            total = rows.present @ (present - absent).T + absent.sum(axis=1)
            return total if rows.missing is None else total - rows.missing @ absent.T

        return sum_of_logs(add_up, self._absent_and_present)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class CategoricalNB(_Counting):
    """Naive Bayes for codes: P(level | class) = (count + alpha) / (class size + alpha * levels).

    Codes are whole numbers from 0. A missing code, or one beyond those of training and
    `min_categories`, drops out of the product.

    Parameters
    ----------
    min_categories
        The fewest levels that a column counts as having: one number, or one for each column.
    alpha, force_alpha, fit_prior, class_prior
        As in `MultinomialNB`, but `alpha` is one number.

    Examples
    --------
    >>> model = CategoricalNB().fit([[0, 0], [0, 0], [1, 1], [1, 1]], [0, 0, 1, 1])
    >>> model.predict_proba([[2, 1]])
    array([[0.25, 0.75]])
    """

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: Any = None,
        min_categories: Any = None,
    ) -> None:
        keep_parameters(locals())
        self.min_categories = min_categories

    def _checked(self, X: Matrix) -> Ints:
        X = check_array(X, dtype=np.float64, ensure_all_finite="allow-nan", input_name="X")
        self._refuse_negatives(np.fmin.reduce(X, axis=None))
        if (fractional := np.floor(X) < X).any():
            raise ValueError(
                f"Category codes must be whole numbers, got {X[fractional][0]:g}. Number the "
                "categories with OrdinalEncoder, or use GaussianNB for measurements."
            )
        return np.where(np.isnan(X), -1, np.minimum(X, 2.0**53)).astype(np.int64)

    def _statistics(self, rows: Ints, labels: Labels) -> LevelCounts:
        fewest = np.asarray(1 if self.min_categories is None else self.min_categories)
        if fewest.dtype.kind not in "iu" or fewest.shape not in ((), rows.shape[1:]):
            raise ValueError(
                f"'min_categories' should have shape () or ({rows.shape[1]},) and hold whole "
                f"numbers, got {self.min_categories!r}."
            )
        highest = rows[labels.weights > 0].max(axis=0, initial=0)
        return LevelCounts.of(rows, np.maximum(highest + 1, fewest.astype(np.int64)), labels)

    def _learn(self, statistics: LevelCounts) -> None:
        check_number("alpha", self.alpha)
        self.n_categories_ = statistics.sizes
        self.category_count_ = self._by_column(statistics.table)
        shares = log_shares(statistics.table, self._alpha(), statistics.sizes)
        self.feature_log_prob_ = self._by_column(shares)
        self._learn_priors()

    def _by_column(self, table: Floats) -> list[Floats]:
        return np.split(table, np.cumsum(self.n_categories_)[:-1], axis=1)

    def _log_likelihood(self, rows: Ints) -> Floats:
        table = np.hstack(self.feature_log_prob_)
        return count_likelihood(one_hot(rows, self.n_categories_), table)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.positive_only = True
        return tags


def _numbers(X: Matrix) -> tuple[Matrix, Floats]:
    """Return dense or CSR rows, and the values that they store."""
    if not (sparse.issparse(X) and X.format == "csr" and X.dtype == np.float64 and all(X.shape)):
        X = check_array(
            X, accept_sparse="csr", dtype=np.float64, ensure_all_finite=False, input_name="X"
        )
    return X, X.data if sparse.issparse(X) else X


def _holding(X: Matrix, values: Floats) -> Matrix:
    """Return rows laid out as `X` is, which store these values."""
    if not sparse.issparse(X):
        return values
    return X if values is X.data else sparse.csr_array((values, X.indices, X.indptr), X.shape)
