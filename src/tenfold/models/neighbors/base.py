"""What the classifier and the regressor share: parameters, the search and the stored rows."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, MultiOutputMixin
from sklearn.utils.validation import check_non_negative

from tenfold.base.fitting import all_or_nothing, keep_parameters
from tenfold.base.inputs import (
    as_sparse_output,
    check_choice,
    check_integer,
    check_number,
    refuse_dask,
)
from tenfold.base.sweep import CannotShare, Setting, values_of
from tenfold.base.validation import check_is_fitted, validate_data
from tenfold.inference.neighbors.nearest import NearestRows
from tenfold.inference.neighbors.search import Neighbours, Search, SpaceSearch, in_blocks
from tenfold.inference.neighbors.votes import weigh
from tenfold.models.neighbors.other_metrics import MetricScan, search_precomputed
from tenfold.runtime.arrays import Array, Floats, Ints, Matrix
from tenfold.runtime.warning_log import warn

_POWERS = {"manhattan": 1.0, "cityblock": 1.0, "l1": 1.0, "euclidean": 2.0, "l2": 2.0}
_POWERS |= {"chebyshev": math.inf, "infinity": math.inf, "cosine": 2.0}
_NAMES = {1.0: "manhattan", 2.0: "euclidean", math.inf: "chebyshev"}
_RULES = ("uniform", "distance")


class KNeighbors(MultiOutputMixin, BaseEstimator):
    """Finds neighbours. Subclasses say what to learn from `y` and how neighbours vote."""

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: Any = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float = 2,
        metric: Any = "minkowski",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        feature_weights: Any = None,
    ) -> None:
        keep_parameters(locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.allow_nan = self.metric == "nan_euclidean"
        return tags

    @all_or_nothing
    def fit(self, X: Matrix, y: Any) -> Self:
        """Keep the rows `X` (n_samples, n_features) and their targets, one column or several."""
        check_integer("n_neighbors", self.n_neighbors)
        _check_rule(self.weights)
        X, y = self._validated(X, y=y, multi_output=True)
        self._learn_targets(y)
        self._index(X)
        return self

    def kneighbors(
        self, X: Matrix = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """Return distances and training rows, each (n_queries, n_neighbors), nearest first.

        Equal distances are in order of row number. Without `X`, the queries are the training
        rows, and no row is its own neighbour.
        """
        check_is_fitted(self)
        k = check_integer("n_neighbors", self.n_neighbors if n_neighbors is None else n_neighbors)
        distances, rows = self._neighbours(X, k)
        return (distances, rows) if return_distance else rows

    def kneighbors_graph(
        self, X: Matrix = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Matrix:
        """Return a sparse (n_queries, n_samples_fit) matrix of ones, or of distances."""
        check_choice("mode", mode, ("connectivity", "distance"))
        distances, rows = self.kneighbors(X, n_neighbors)
        values = distances.ravel() if mode == "distance" else np.ones(rows.size)
        starts = np.arange(0, rows.size + 1, rows.shape[1])
        shape = len(rows), self.n_samples_fit_
        return as_sparse_output(sparse.csr_array((values, rows.ravel(), starts), shape=shape))

    def sweepable(self) -> frozenset[str]:
        return frozenset({"n_neighbors", "weights"})

    def _learn_targets(self, y: Array) -> None:
        raise NotImplementedError

    def _validated(self, X: Matrix, **options: Any) -> Any:
        refuse_dask(self, X)
        finite = "allow-nan" if self.metric == "nan_euclidean" else True
        return validate_data(
            self, X, accept_sparse="csr", dtype=np.float64, ensure_all_finite=finite, **options
        )

    def _index(self, X: Matrix) -> None:
        check_choice("algorithm", self.algorithm, ("auto", "ball_tree", "kd_tree", "brute"))
        check_integer("leaf_size", self.leaf_size)
        metric = self.metric
        if not (callable(metric) or metric in (*_POWERS, "p")):
            from sklearn.neighbors import VALID_METRICS  # Slow to import.

            check_choice("metric", metric, sorted({*VALID_METRICS["brute"], *_POWERS, "p"}))
        options = dict(self.metric_params or {})
        self._rows, self.n_samples_fit_ = X, X.shape[0]
        self.effective_metric_, self.effective_metric_params_ = metric, options.copy()
        self._power = None if callable(metric) else _POWERS.get(metric)
        if metric in ("minkowski", "p"):
            if "p" in options and self.p is not None:
                warn("p is in metric_params too, and that value is used.", SyntaxWarning)
            p = options.pop("p", self.p)
            self._power = p if p == math.inf else check_number("p", p, above=True)
            if p < 1 and self.algorithm in ("kd_tree", "ball_tree"):
                raise ValueError(
                    f"With 0 < p < 1 there is no true distance, which "
                    f'algorithm="{self.algorithm}" needs. Pass algorithm="brute".'
                )
            self.effective_metric_params_ = {"p": p, "w": options.get("w")}
            if options.get("w") is None and p in _NAMES:
                self.effective_metric_, self.effective_metric_params_ = _NAMES[p], {}
        self._search: Search
        if self._power is not None:
            self._column_weights = self._checked_column_weights(options, X.shape[1])
            distance = self._power, self._column_weights, metric == "cosine"
            self._search = SpaceSearch(X, *distance, self.algorithm, self.leaf_size)
        elif self.feature_weights is not None:
            raise ValueError(
                f"feature_weights needs a Minkowski or cosine distance, not {metric!r}. "
                "Scale the columns yourself instead."
            )
        elif metric == "precomputed":
            check_non_negative(X, "precomputed distance matrix.")
            if X.shape[0] != X.shape[1]:
                raise ValueError(f"Precomputed distances must be square, got shape {X.shape}.")
            self._search = search_precomputed
        elif sparse.issparse(X) and not callable(metric):
            raise ValueError(f"metric={metric!r} takes no sparse rows. Pass X.toarray().")
        else:
            self._search = MetricScan(X, metric, options)

    def _checked_column_weights(self, options: dict[str, Any], width: int) -> Floats:
        if unknown := sorted(set(options) - {"w"}):
            raise ValueError(f"metric={self.metric!r} takes no metric_params {unknown}.")
        product = np.ones(width)
        for name, given in ("feature_weights", self.feature_weights), ("w", options.get("w")):
            if given is not None:
                weights = np.asarray(given, dtype=np.float64)
                valid = weights.shape == (width,) and np.all((weights >= 0) & (weights < np.inf))
                if not valid or not weights.any():
                    raise ValueError(
                        f"{name} must hold a finite weight, 0 or more, for each of the {width} "
                        f"columns, and not only zeros; got {given!r}."
                    )
                product *= weights
        return product

    def _neighbours(self, X: Matrix, k: int) -> Neighbours:
        available = self.n_samples_fit_ - (X is None)
        if k > available:
            raise ValueError(
                f"Expected n_neighbors <= n_samples_fit, but n_neighbors = {k} and there are only "
                f"{available} rows to choose from (n_samples = {self.n_samples_fit_}). "
                "Lower n_neighbors or train on more rows."
            )
        if X is not None:
            X = self._validated(X, reset=False)
            if self.metric == "precomputed":
                check_non_negative(X, "precomputed distance matrix.")
            return in_blocks(self._search, X, k, self.n_jobs)
        distances, rows = in_blocks(self._search, self._rows, k + 1, self.n_jobs)
        others = rows != np.arange(len(rows))[:, None]
        # A row with more than k earlier copies does not find itself.
        others[others.all(axis=1), -1] = False
        return distances[others].reshape(-1, k), rows[others].reshape(-1, k)

    def _ballots(
        self, X: Matrix, settings: Sequence[Setting]
    ) -> Iterator[tuple[list[int], list[int], Ints, Floats]]:
        """Search once. Yield (positions, ascending ks, rows, weights) for each weighting."""
        check_is_fitted(self)
        ks = [check_integer("n_neighbors", k) for k in values_of(self, settings, "n_neighbors")]
        rules = [_check_rule(rule) for rule in values_of(self, settings, "weights")]
        distances, rows = self._neighbours(X, max(ks))
        groups: dict[Any, list[int]] = {}
        for position in sorted(range(len(ks)), key=ks.__getitem__):
            # A function may weigh a neighbour by the others, so it must see exactly k of them.
            rule = rules[position]
            groups.setdefault(position if callable(rule) else rule, []).append(position)
        for positions in groups.values():
            k, rule = ks[positions[-1]], rules[positions[0]]
            weights = weigh(distances[:, :k].copy(), rule)
            yield positions, [ks[position] for position in positions], rows[:, :k], weights

    def _fitted_copy(self, X: Matrix, y: Array, sample_weight: Floats | None) -> Self:
        if sample_weight is not None:
            raise CannotShare
        return type(self)(**self.get_params(deep=False)).fit(X, y)

    def _form_with(self, targets: Array, n_classes: int) -> NearestRows:
        if self._power is None or callable(self.weights) or targets.ndim > 1:
            raise TypeError(
                "Only one output, a Minkowski or cosine distance and named weights can be saved."
            )
        return NearestRows(
            rows=self._rows,
            targets=targets.astype(np.float64),
            n_classes=n_classes,
            k=self.n_neighbors,
            weights=self.weights or "uniform",
            p=self._power if self._power < math.inf else None,
            cosine=self.metric == "cosine",
            column_weights=self._column_weights,
        )


def _check_rule(weights: Any) -> Any:
    if callable(weights) or weights is None:
        return weights
    return check_choice(
        "weights", weights, _RULES, advice="A function of the distances also works."
    )
