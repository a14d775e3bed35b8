"""The k-means estimator."""

from collections.abc import Callable
from copy import copy
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.sparsefuncs import mean_variance_axis

from tenfold.base.fitting import all_or_nothing, keep_parameters
from tenfold.base.inputs import check_choice, check_integer, check_number, check_weights, is_dask
from tenfold.base.streaming import in_row_blocks, lazily
from tenfold.base.validation import check_array, check_is_fitted, validate_data
from tenfold.models.kmeans import seeding
from tenfold.models.kmeans.assignment import Assignment
from tenfold.models.kmeans.blocks import DaskSource
from tenfold.models.kmeans.lloyd import Clustering, Source, lloyd
from tenfold.models.kmeans.rows import Rows, as_rows
from tenfold.runtime.arrays import Array, Floats, Ints, Matrix
from tenfold.runtime.threads import using_threads
from tenfold.runtime.warning_log import warn

_STARTS = {"k-means++": seeding.spread_out, "random": seeding.at_random}


def _mean_variance(rows: Rows) -> float:
    if sparse.issparse(rows.X):
        return float(mean_variance_axis(rows.X.astype(np.float64), axis=0)[1].mean())
    mean = np.full(rows.count, 1 / rows.count) @ rows.X
    spread = rows.own_distances(mean[None], np.zeros(rows.count, dtype=np.intp))
    return float(spread.mean() / len(mean))


class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    """Find centres that minimise the weighted sum of squared distances to the nearest one.

    Takes dense rows, sparse rows or a Dask array, with scikit-learn's parameters. The result has
    the same bits on any number of threads, and does not depend on a column's offset.

    Parameters
    ----------
    n_clusters
        The number of centres.
    init
        "k-means++", "random", an array of centres, or `init(X, n_clusters, random_state)`.
    n_init
        Starts to try, keeping the lowest inertia. "auto" is 10 for "random" or a function, else 1.
    max_iter, tol
        Stop after so many rounds, or when the centres' squared moves total at most `tol` times the
        mean column variance.
    random_state
        Draws the starts.
    n_jobs
        Threads; all cores by default.
    verbose
        Print the inertia of each round.
    copy_x, algorithm
        Accepted and without effect: X is never changed, and distances are always pruned.

    Attributes
    ----------
    cluster_centers_ : array of shape (n_clusters, n_features)
    labels_ : array of shape (n_samples,), lazy for a Dask array
    inertia_, n_iter_

    Examples
    --------
    >>> model = KMeans(2, random_state=0).fit([[0.0], [1.0], [10.0], [11.0]])
    >>> sorted(model.cluster_centers_.ravel().tolist()), model.inertia_
    ([0.5, 10.5], 1.0)
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: int = 0,
        random_state: Any = None,
        copy_x: bool = True,
        algorithm: str = "lloyd",
        n_jobs: int | None = None,
    ) -> None:
        keep_parameters(locals())

    @all_or_nothing
    def fit(self, X: Matrix, y: Any = None, sample_weight: Any = None) -> Self:
        n_clusters = check_integer("n_clusters", self.n_clusters)
        max_iter = check_integer("max_iter", self.max_iter)
        tol = check_number("tol", self.tol)
        check_choice("algorithm", self.algorithm, ["lloyd", "elkan"])
        random = check_random_state(self.random_state)
        # Overflow and the mean of an empty cluster are both dealt with where they arise.
        with using_threads(self.n_jobs), np.errstate(all="ignore"):
            open_rows = self._open_dask if is_dask(X) else self._open
            source, sample, weights = open_rows(X, sample_weight, random)
            tolerance = tol * _mean_variance(sample) if tol else 0.0
            start = self._starter(sample, weights, random)
            best = lloyd(source, start(), max_iter, tolerance, bool(self.verbose))
            for _ in range(1, self._restarts()):
                other = lloyd(source, start(), max_iter, tolerance, bool(self.verbose))
                # The same clusters in another order can differ by rounding; keep the first.
                best = other if other.inertia < best.inertia * (1 - 1e-12) else best
        self._check_solution(best, n_clusters)
        self.cluster_centers_, self.inertia_, self.n_iter_ = best.centres, best.inertia, best.rounds
        # A copy, so that lazy labels neither refer to themselves nor follow a later fit.
        self.labels_ = copy(self).predict(X) if is_dask(X) else best.labels
        return self

    def _checked(self, X: Matrix, reset: bool = False, dtype: Any = np.float64) -> Matrix:
        return validate_data(self, X, accept_sparse="csr", dtype=dtype, order="C", reset=reset)

    def _check_enough(self, n_rows: int) -> None:
        if n_rows < self.n_clusters:
            raise ValueError(
                f"n_samples={n_rows} should be >= n_clusters={self.n_clusters}. "
                "Ask for fewer clusters."
            )

    def _open(
        self, X: Matrix, sample_weight: Any, random: np.random.RandomState
    ) -> tuple[Source, Rows, Floats]:
        """Return all the rows, and those to start from with their weights."""
        X = self._checked(X, reset=True)
        self._check_enough(X.shape[0])
        weights = check_weights(sample_weight, X.shape[0])
        weights = np.ones(X.shape[0]) if weights is None else weights
        rows = as_rows(X, near=X)
        rows.expect_many_rounds()
        if sparse.issparse(X):
            return Assignment(rows, weights), rows, weights
        chosen = seeding.sample_positions(X.shape, self.n_clusters, random)
        sample = rows if isinstance(chosen, slice) else as_rows(X[chosen], near=X)
        return Assignment(rows, weights), sample, weights[chosen]

    def _open_dask(
        self, X: Any, sample_weight: Any, random: np.random.RandomState
    ) -> tuple[Source, Rows, Floats]:
        X = in_row_blocks(X)
        self._check_enough(X.shape[0])
        chosen = seeding.sample_positions(X.shape, self.n_clusters, random)
        sample = self._checked(X[chosen].compute(), reset=True)
        if not is_dask(sample_weight):
            sample_weight = check_weights(sample_weight, X.shape[0])
        given = 1.0 if sample_weight is None else np.asarray(sample_weight[chosen])
        weights = check_weights(given, sample.shape[0])
        assert weights is not None
        rows = as_rows(sample, near=sample)
        return DaskSource(X, sample_weight, rows.origin), rows, weights

    def _starter(
        self, sample: Rows, weights: Floats, random: np.random.RandomState
    ) -> Callable[[], Floats]:
        if isinstance(self.init, str):
            advice = "An array of centres or a function also serves."
            draw = _STARTS[check_choice("init", self.init, _STARTS, advice=advice)]
            return lambda: draw(sample, weights, self.n_clusters, random)

        def given() -> Floats:
            init = self.init
            if callable(init):
                init = init(sample.X, self.n_clusters, random_state=random)
            centres = check_array(init, dtype=np.float64, order="C", copy=True, input_name="init")
            if centres.shape != (self.n_clusters, self.n_features_in_):
                wrong = "clusters" if len(centres) != self.n_clusters else "features"
                raise ValueError(
                    f"init has shape {centres.shape}, which has the wrong number of {wrong}: it "
                    f"should be {(self.n_clusters, self.n_features_in_)}."
                )
            return centres

        return given

    def _restarts(self) -> int:
        fixed = not (isinstance(self.init, str) or callable(self.init))
        if self.n_init == "auto":
            return 1 if fixed or self.init == "k-means++" else 10
        restarts = check_integer("n_init", self.n_init, advice='"auto" also serves.')
        if fixed and restarts > 1:
            message = "Given centres give the same result each time, so there is one init"
            warn(f"{message}, and not n_init={restarts}.", RuntimeWarning)
        return 1 if fixed else restarts

    @staticmethod
    def _check_solution(best: Clustering, n_clusters: int) -> None:
        if not np.isfinite(best.inertia):
            raise ValueError("Squared distances between the rows overflow. Scale the columns down.")
        if (found := np.count_nonzero(best.sizes)) < n_clusters:
            warn(
                f"Number of distinct clusters is {found}, under n_clusters={n_clusters}, as when "
                "rows repeat. Ask for fewer clusters.",
                ConvergenceWarning,
            )

    def _assignment(self, X: Matrix, sample_weight: Any = None) -> Assignment:
        rows = as_rows(self._checked(X), near=self.cluster_centers_)
        weights = check_weights(sample_weight, rows.count)
        return Assignment(rows, np.ones(rows.count) if weights is None else weights)

    def predict(self, X: Matrix) -> Ints:
        """Return each row's nearest centre; the first of them if several are equally near."""
        check_is_fitted(self)
        if is_dask(X):
            return lazily(self.predict, X)
        assignment = self._assignment(X)
        with using_threads(self.n_jobs):
            assignment.assign(self.cluster_centers_)
        return assignment.labels

    def fit_predict(self, X: Matrix, y: Any = None, sample_weight: Any = None) -> Ints:
        return self.fit(X, sample_weight=sample_weight).labels_

    def fit_transform(self, X: Matrix, y: Any = None, sample_weight: Any = None) -> Array:
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def transform(self, X: Matrix) -> Array:
        """Return each row's distance from each centre."""
        check_is_fitted(self)
        if is_dask(X):
            return lazily(self.transform, X)
        X = self._checked(X, dtype=[np.float64, np.float32])
        with using_threads(self.n_jobs):
            table = as_rows(X, self.cluster_centers_).squared_distances(self.cluster_centers_)
        return np.ascontiguousarray(np.sqrt(table, out=table).T, dtype=X.dtype)

    def score(self, X: Matrix, y: Any = None, sample_weight: Any = None) -> float:
        """Return minus the inertia of these rows."""
        check_is_fitted(self)
        if is_dask(X):
            source = DaskSource(X, sample_weight, self.cluster_centers_[0])
            return -source.inertia(self.cluster_centers_)[0]
        with using_threads(self.n_jobs):
            return -self._assignment(X, sample_weight).inertia(self.cluster_centers_)[0]

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
