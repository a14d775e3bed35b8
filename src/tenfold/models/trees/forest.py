"""Random forests."""

from collections.abc import Callable, Collection, Sequence
from copy import copy
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import clone

from tenfold.base.fitting import all_or_nothing, keep_parameters
from tenfold.base.inputs import check_integer
from tenfold.base.sweep import Method, Predictions, Setting, values_of
from tenfold.base.validation import check_is_fitted
from tenfold.inference.trees.nodes import Trees
from tenfold.models.trees import pruning
from tenfold.models.trees.exact.bootstrap import Bootstrap, balancing
from tenfold.models.trees.exact.grower import LIMITS, Grower
from tenfold.models.trees.exact.model import ExactClassifier, ExactModel, ExactRegressor
from tenfold.models.trees.members import Members
from tenfold.models.trees.rows import draw_seeds, seed_of
from tenfold.models.trees.single import DecisionTree, DecisionTreeClassifier, DecisionTreeRegressor
from tenfold.runtime.arrays import Array, Floats, Ints, Matrix
from tenfold.runtime.threads import thread_count, thread_map
from tenfold.runtime.warning_log import warn

# Trees are grown in batches of about this many rows, so that small tables spend no time in Python.
_BATCH_ROWS = 30_000


class RandomForest(Members, ExactModel):
    """The mean of trees that each see a bootstrap sample, and a few features at each node.

    References
    ----------
    Breiman (2001), Random forests, Machine Learning 45.
    """

    _tree_type: ClassVar[type[DecisionTree]]

    @all_or_nothing
    def fit(self, X: Matrix, y: Any, sample_weight: Any = None) -> Self:
        """Grow the trees. With `bootstrap`, weights are the rows' chances of being drawn."""
        count = check_integer("n_estimators", self.n_estimators)
        if sparse.issparse(y):
            raise ValueError("sparse multilabel-indicator for y is not supported: use y.toarray().")
        earlier = copy(self) if self.warm_start and hasattr(self, "_trees") else None
        kept = [] if earlier is None else [earlier._trees]
        n_kept = sum(map(len, kept))
        rows, grower, weights = self._read(X, y, sample_weight)
        if earlier is not None:
            self._check_warm_start(earlier, "n_estimators", "len(estimators_)", n_kept)
            if count == n_kept:
                warn("Warm-start fitting added no tree. Raise n_estimators first.")
            if getattr(self, "class_weight", None) in ("balanced", "balanced_subsample"):
                warn("With warm_start, a balanced class_weight follows each fit's own rows.")
        rules, (limits,) = self._plan(rows)
        self._bootstrap = self._read_bootstrap(weights)
        seeds = draw_seeds(seed_of(self.random_state), count)[n_kept:]

        def grow(seeds: Ints) -> Trees:
            own = self._tree_weights(grower, weights, seeds)
            return Trees.join([pruning.finish(grower.grow(rules, own, seeds), limits)])

        grown = thread_map(grow, _batches(seeds, len(rows)), self.n_jobs)
        self._seeds: Ints = np.concatenate([self._seeds, seeds]) if kept else seeds
        self._trees = Trees.join(kept + grown)
        self.__dict__.pop("estimators_", None)
        if self.oob_score:
            self._score_out_of_bag(self._out_of_bag(rows.matrix), grower.targets)
        return self

    def _read_bootstrap(self, weights: Floats) -> Bootstrap | None:
        if self.bootstrap:
            return Bootstrap.of(weights, self.max_samples)
        if self.oob_score:
            raise ValueError(
                "oob_score needs bootstrap=True, since otherwise every tree sees every row."
            )
        if self.max_samples is not None:
            raise ValueError(
                "max_samples is the size of a bootstrap sample. Leave it out, or pass "
                "bootstrap=True."
            )
        return None

    def _tree_weights(self, grower: Grower, weights: Floats, seeds: Ints) -> Floats:
        if self._bootstrap is None:
            return np.tile(weights, (len(seeds), 1))
        counts = self._bootstrap.counts(seeds)
        if getattr(self, "class_weight", None) == "balanced_subsample":
            counts *= [balancing(grower.targets, own) for own in counts]
        return counts

    def sweepable(self) -> frozenset[str]:
        return LIMITS | {"n_estimators"}

    def sweep(
        self,
        X: Matrix,
        y: Any,
        queries: Matrix,
        settings: Sequence[Setting],
        methods: Collection[Method],
        sample_weight: Floats | None = None,
    ) -> Predictions:
        """Grow the largest forest, cutting its trees back for each limit and keeping none."""
        model = clone(self)
        rows, grower, weights = model._read(X, y, sample_weight)
        model._bootstrap = model._read_bootstrap(weights)
        counts = [
            check_integer("n_estimators", n) for n in values_of(self, settings, "n_estimators")
        ]
        rules, limits = model._plan(rows, settings)
        queries = model._checked_queries(queries)
        totals = {own: np.zeros((1, queries.shape[0], grower.width)) for own in limits}

        def grow(seeds: Ints) -> Trees:
            return grower.grow(rules, model._tree_weights(grower, weights, seeds), seeds)

        means, n_done = {}, 0
        seeds = draw_seeds(seed_of(self.random_state), max(counts))
        for count in sorted(set(counts)):
            batches = _batches(seeds[n_done:count], len(rows))
            wave = 4 * thread_count(self.n_jobs)
            for first in range(0, len(batches), wave):
                for trees in thread_map(grow, batches[first : first + wave], self.n_jobs):
                    for own, total in totals.items():
                        is_whole = len(totals) == 1 and not own.needs_gains
                        cut = trees if is_whole else pruning.cut(trees, own)
                        cut.add_to(total, queries, self.n_jobs)
            means.update({(count, own): total[0] / count for own, total in totals.items()})
            n_done = count
        return model._as_predictions(
            [means[key] for key in zip(counts, limits, strict=True)], methods
        )

    def _out_of_bag(self, X: Matrix) -> Floats:
        """Return each row's mean value over the trees that did not draw it, or NaN if all did."""
        assert self._bootstrap is not None
        totals = np.zeros((X.shape[0], self._trees.values.shape[1]))
        n_trees = np.zeros((X.shape[0], 1))
        for position in range(len(self._trees)):
            (left_out,) = (self._bootstrap.counts(self._seeds[position:][:1])[0] == 0).nonzero()
            own = totals[None, left_out]
            self._trees.part(position, position + 1).add_to(own, X[left_out], self.n_jobs)
            totals[left_out] = own[0]
            n_trees[left_out] += 1
        if not n_trees.all():
            warn(
                f"Some inputs do not have OOB scores: {np.count_nonzero(n_trees == 0):,} rows were "
                "drawn for every tree, and are left out. Raise n_estimators to score them.",
            )
        with np.errstate(invalid="ignore"):
            return totals / n_trees

    def _score_out_of_bag(self, values: Floats, targets: Floats) -> None:
        raise NotImplementedError

    def _out_of_bag_score(self, default: Callable[..., float], *pair: Array, known: Array) -> float:
        metric = self.oob_score if callable(self.oob_score) else default
        truth, predicted = (own[known, 0] if self.n_outputs_ == 1 else own[known] for own in pair)
        return metric(truth, predicted) if known.any() else np.nan

    @property
    def estimator_(self) -> DecisionTree:
        check_is_fitted(self)
        return self.estimator

    @property
    def estimator(self) -> DecisionTree:
        """The unfitted tree that the others are modelled on."""
        names = self._tree_type().get_params().keys() - {"class_weight", "random_state"}
        return self._tree_type(**{name: getattr(self, name) for name in names})

    @cached_property
    def estimators_(self) -> list[DecisionTree]:
        """The fitted trees, as views of the forest's arrays."""
        template = self.estimator_
        seeds = self._seeds.tolist()
        return [
            template._as_member(self, self._trees.part(position, position + 1), seed)
            for position, seed in enumerate(seeds)
        ]

    @property
    def estimators_samples_(self) -> list[Ints]:
        """The rows that each tree drew, in order of row."""
        check_is_fitted(self)
        if self._bootstrap is None:
            return [np.arange(self._n_rows, dtype=np.int32) for _ in self._seeds]
        counts = self._bootstrap.counts(self._seeds).astype(int)
        return [np.repeat(np.arange(len(own), dtype=np.int32), own) for own in counts]

    def apply(self, X: Matrix) -> Ints:
        """Return the leaf that each row reaches in each tree, shape (n_rows, n_estimators)."""
        X = self._query_rows(X)
        return self._trees.leaves(X, self.n_jobs).T

    def decision_path(self, X: Matrix) -> tuple[Matrix, Ints]:
        """Mark the nodes that each row passes, and give the column at which each tree starts."""
        members = zip(self.apply(X).T, self.estimators_, strict=True)
        paths = [member.tree_.paths(leaves) for leaves, member in members]
        return sparse.hstack(paths, format="csr"), self._trees.starts.copy()


def _batches(seeds: Ints, n_rows: int) -> list[Ints]:
    size = min(1 + _BATCH_ROWS // n_rows, 50)
    return [seeds[first : first + size] for first in range(0, len(seeds), size)]


class RandomForestClassifier(ExactClassifier, RandomForest):
    """A forest that averages class shares. Its fitted attributes are scikit-learn's.

    Parameters
    ----------
    n_estimators
        The number of trees.
    max_features
        Features tried at each node: a count, a share, "sqrt", "log2", or None for all.
    bootstrap, max_samples
        Whether each tree draws rows with replacement, and how many: a count, a share, or None
        for as many as there are.
    oob_score
        Score each row by the trees that did not draw it: True, or a `metric(y, predicted)`.
    class_weight
        A dict, "balanced", or "balanced_subsample" to balance each tree's own rows.
    warm_start
        Keep the trees of the last fit, and add more up to `n_estimators`.
    n_jobs
        None uses all cores. The result is the same on any number.
    verbose
        Has no effect.
    criterion, splitter, max_depth, max_leaf_nodes, min_samples_split, min_samples_leaf
    min_weight_fraction_leaf, min_impurity_decrease, ccp_alpha, monotonic_cst
    categorical_features, random_state
        As in `DecisionTreeClassifier`.

    Examples
    --------
    >>> X, y = np.arange(20.0)[:, None], np.arange(20) >= 10
    >>> RandomForestClassifier(random_state=0).fit(X, y).predict([[2.0], [17.0]])
    array([False,  True])
    """

    _tree_type = DecisionTreeClassifier

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: bool | Callable[..., float] = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: Any = None,
        splitter: str = "best",
        categorical_features: Any = None,
    ) -> None:
        keep_parameters(locals())

    def _set_classes(self, classes: list[Array]) -> None:
        super()._set_classes(classes)
        # For several outputs, scikit-learn's forests have a list where its trees have an array.
        self.n_classes_ = np.asarray(self.n_classes_).tolist()

    def _class_weights(self, y: Array, weights: Floats | None) -> Floats | None:
        if self.class_weight == "balanced_subsample" and self.bootstrap:
            return None
        if self.class_weight in ("balanced", "balanced_subsample"):
            return balancing(y, weights)
        return super()._class_weights(y, weights)

    def _score_out_of_bag(self, values: Floats, targets: Floats) -> None:
        outputs = self._by_output(values)
        is_even = len(set(self._widths)) == 1
        stacked = np.stack(outputs, axis=2) if is_even else outputs
        if self.n_outputs_ > 1 and self._widths.max() > 2 and not callable(self.oob_score):
            raise ValueError(
                "Out-of-bag accuracy is not defined for several outputs of many classes. Give "
                "oob_score a metric."
            )
        self.oob_decision_function_ = values if self.n_outputs_ == 1 else stacked
        truth = (targets - self._first_columns()).astype(int)
        predicted = np.column_stack([own.argmax(axis=1) for own in outputs])
        known = ~np.isnan(values[:, 0])
        from sklearn.metrics import accuracy_score  # Slow to import.

        self.oob_score_ = self._out_of_bag_score(accuracy_score, truth, predicted, known=known)


class RandomForestRegressor(ExactRegressor, RandomForest):
    """A forest that averages numbers.

    Parameters
    ----------
    n_estimators, max_features, bootstrap, max_samples, oob_score, warm_start, n_jobs, verbose
        As in `RandomForestClassifier`.
    criterion, max_depth, max_leaf_nodes, min_samples_split, min_samples_leaf
    min_weight_fraction_leaf, min_impurity_decrease, ccp_alpha, monotonic_cst
    splitter, categorical_features, random_state
        As in `DecisionTreeRegressor`.

    Examples
    --------
    >>> X = np.arange(20.0)[:, None]
    >>> RandomForestRegressor(random_state=0).fit(X, 3.0 * (X[:, 0] >= 10)).predict([[1], [18]])
    array([0., 3.])
    """

    _tree_type = DecisionTreeRegressor

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: bool | Callable[..., float] = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: Any = None,
        splitter: str = "best",
        categorical_features: Any = None,
    ) -> None:
        keep_parameters(locals())

    def _score_out_of_bag(self, values: Floats, targets: Floats) -> None:
        self.oob_prediction_ = values[:, 0] if self.n_outputs_ == 1 else values
        known = ~np.isnan(values[:, 0])
        from sklearn.metrics import r2_score  # Slow to import.

        self.oob_score_ = self._out_of_bag_score(r2_score, targets, values, known=known)
