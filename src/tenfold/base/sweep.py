"""How an estimator offers the search work that settings and folds can share.

The search knows no family by name, only these protocols. Each is optional, and each must give what
a plain `fit` with the same parameters gives. None of them changes the estimator. To decline a case,
raise `CannotShare`, and the search fits each setting on its own. It does so after any other error
too, so that a bad setting fails just as it would alone; if none does, that error is reported.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol, Self, TypeAlias, runtime_checkable

from tenfold.runtime.arrays import Array, Floats, Matrix, PreparedRows

# Values for some of an estimator's `sweepable()` parameters; the rest are the estimator's own.
Setting: TypeAlias = Mapping[str, Any]
Method: TypeAlias = Literal["predict", "predict_proba", "decision_function"]
# For each method asked for, its output under every setting, stacked: (n_settings, n_queries, ...).
# A classifier's "predict" holds positions in the sorted classes of the training rows, not labels.
Predictions: TypeAlias = dict[Method, Array]


class CannotShare(Exception):
    """Sharing would not be exact here, so the search should take the plain path."""


def values_of(estimator: Any, settings: Sequence[Setting], name: str) -> list[Any]:
    """Return one parameter's value under each setting."""
    return [setting.get(name, getattr(estimator, name)) for setting in settings]


@runtime_checkable
class Sweeps(Protocol):
    """A learner that answers for many settings from one training part."""

    def sweepable(self) -> frozenset[str]:
        """Name the parameters that may differ within one sweep."""

    def sweep(
        self,
        X: Matrix,
        y: Array,
        queries: Matrix,
        settings: Sequence[Setting],
        methods: Collection[Method],
        sample_weight: Floats | None = None,
    ) -> Predictions:
        """Learn from `X` and `y`, and predict `queries` under each setting."""


@runtime_checkable
class SweepsTransform(Protocol):
    """A transformer whose settings all follow from one fit, such as the widest."""

    def sweepable(self) -> frozenset[str]:
        """Name the parameters that may differ within one sweep."""

    def sweep_transform(
        self, X: Matrix, y: Array | None, queries: Matrix, settings: Sequence[Setting]
    ) -> Iterator[tuple[Matrix, Matrix]]:
        """Yield `fit_transform(X, y)` and `transform(queries)` for each setting in turn."""


@runtime_checkable
class PreparesRows(Protocol):
    """The first step of a model, with work that all folds and all sweepable settings can share."""

    def prepare_rows(self, X: Matrix) -> PreparedRows:
        """Do that work. Rows that are already prepared are returned as they are."""


class PairsRows:
    """Marks a learner whose work grows with the square of its rows, however few its columns."""


class Summary(Protocol):
    """Statistics of some rows that can be merged with those of other rows."""

    def merge(self, other: Self) -> Self:
        """Return the statistics of both sets of rows together, changing neither."""

    def column_moments(self) -> tuple[float, Floats, Floats]:
        """Return the rows' total weight, and each column's mean and variance (divided by n).

        Raises `CannotShare` if these statistics cannot stand in for a scaler.
        """


@dataclass(frozen=True)
class Scaling:
    """What a `StandardScaler` ahead of the learner does to a row: (x - shift) / scale."""

    shift: Floats
    scale: Floats


@runtime_checkable
class Summarises(Protocol):
    """An estimator that needs only mergeable statistics, so each row is read once.

    This serves all folds from one pass, and rows that do not fit in memory.
    """

    def summarise(
        self,
        X: Matrix,
        y: Array | None,
        sample_weight: Floats | None = None,
        classes: Array | None = None,
    ) -> Summary:
        """Check one block of rows and return its statistics. `classes` are those of all rows."""

    def fit_summary(self, summary: Any) -> Self:
        """Fit from merged statistics, as `fit` would from their rows."""


@runtime_checkable
class SweepsSummary(Summarises, Protocol):
    """A learner that answers for many settings from merged statistics."""

    def sweepable(self) -> frozenset[str]:
        """Name the parameters that may differ within one sweep."""

    def sweep_summary(
        self,
        summary: Any,
        scaling: Scaling | None,
        queries: Matrix,
        settings: Sequence[Setting],
        methods: Collection[Method],
    ) -> Predictions:
        """Predict as `sweep` would if the summarised rows and `queries` had first been scaled."""


@runtime_checkable
class SummarisesInFull(Protocol):
    """A learner with costlier statistics, for when there are no rows to fall back on."""

    def summarise_in_full(
        self,
        X: Matrix,
        y: Array | None,
        sample_weight: Floats | None = None,
        classes: Array | None = None,
    ) -> Summary:
        """Summarise as `summarise` does, but so that `sweep_summary` never declines."""
