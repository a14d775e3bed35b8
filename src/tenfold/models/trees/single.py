"""Decision trees for classes and for numbers."""

import math
from collections.abc import Collection, Sequence
from copy import copy
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import Bunch, estimator_html_repr
from sklearn.utils.metadata_routing import UNUSED

from tenfold.base.fitting import all_or_nothing, keep_parameters
from tenfold.base.sweep import Method, Predictions, Setting
from tenfold.base.validation import check_is_fitted
from tenfold.inference.trees.nodes import Trees
from tenfold.models.trees import pruning
from tenfold.models.trees.exact.grower import LIMITS, feature_count
from tenfold.models.trees.exact.model import ExactClassifier, ExactModel, ExactRegressor
from tenfold.models.trees.rows import seed_of
from tenfold.models.trees.view import Tree
from tenfold.results.notebook import Section
from tenfold.runtime.arrays import Array, Floats, Ints, Matrix

_LEVELS_SHOWN = 5


class DecisionTree(ExactModel):
    """One tree, grown greedily and then pruned.

    References
    ----------
    Breiman, Friedman, Olshen and Stone (1984), Classification and Regression Trees.
    """

    # `check_input` is taken for scikit-learn's sake, and ignored: the input is always checked.
    __metadata_request__fit: ClassVar = {"check_input": UNUSED}
    __metadata_request__predict: ClassVar = {"check_input": UNUSED}

    @all_or_nothing
    def fit(self, X: Matrix, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        """Grow the tree. The input is always checked, whatever `check_input` says."""
        rows, grower, weights = self._read(X, y, sample_weight)
        rules, (limits,) = self._plan(rows)
        tree = grower.grow_one(rules, weights, seed_of(self.random_state))
        self.max_features_ = rules.max_features
        self._adopt(Trees.join([pruning.finish(tree, limits)]))
        return self

    def _adopt(self, trees: Trees) -> None:
        self._trees = trees
        self.tree_ = Tree(trees, self.n_features_in_, self._widths, self._levels)

    def _as_member(self, ensemble: Any, tree: Trees, seed: int) -> Self:
        """Return a copy that is fitted as one tree of an ensemble."""
        member = copy(self)
        shared = "n_features_in_", "n_outputs_", "classes_", "n_classes_", "_widths", "_levels"
        member.__dict__.update(
            {name: vars(ensemble)[name] for name in shared & vars(ensemble).keys()}
        )
        member.random_state = seed
        member.max_features_ = feature_count(self.max_features, member.n_features_in_)
        member._adopt(tree)
        return member

    def sweepable(self) -> frozenset[str]:
        return LIMITS

    def sweep(
        self,
        X: Matrix,
        y: Any,
        queries: Matrix,
        settings: Sequence[Setting],
        methods: Collection[Method],
        sample_weight: Floats | None = None,
    ) -> Predictions:
        """Grow the largest tree that any setting needs, and cut it back for each."""
        model = clone(self)
        rows, grower, weights = model._read(X, y, sample_weight)
        rules, limits = model._plan(rows, settings)
        tree = grower.grow_one(rules, weights, seed_of(self.random_state))
        queries = model._checked_queries(queries)
        values = np.zeros((len(limits), 1, queries.shape[0], grower.width))
        for own, total in zip(limits, values, strict=True):
            pruning.cut(tree, own).add_to(total, queries)
        return model._as_predictions(list(values[:, 0]), methods)

    def apply(self, X: Matrix, check_input: bool = True) -> Ints:
        """Return the leaf that each row reaches."""
        X = self._query_rows(X)
        return self._trees.leaves(X)[0]

    def decision_path(self, X: Matrix, check_input: bool = True) -> Matrix:
        """Return a sparse matrix, shape (n_rows, n_nodes), that marks the nodes each row passes."""
        leaves = self.apply(X)
        return self.tree_.paths(leaves)

    def get_depth(self) -> int:
        check_is_fitted(self)
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        check_is_fitted(self)
        return self.tree_.n_leaves

    def cost_complexity_pruning_path(self, X: Matrix, y: Any, sample_weight: Any = None) -> Bunch:
        """Return the `ccp_alphas` at which the tree shrinks, and its leaves' total `impurities`."""
        whole = clone(self).set_params(ccp_alpha=0.0).fit(X, y, sample_weight)
        alphas, impurities = pruning.pruning_path(whole._trees)
        return Bunch(ccp_alphas=alphas, impurities=impurities)

    def export_rules(
        self, feature_names: Sequence[str] | None = None, max_depth: int | None = None
    ) -> str:
        """Return the tree as nested conditions, down to `max_depth` if that is given."""
        check_is_fitted(self)
        if feature_names is None:
            unnamed = [f"x{j}" for j in range(self.n_features_in_)]
            feature_names = getattr(self, "feature_names_in_", unnamed)
        if len(feature_names) != self.n_features_in_:
            raise ValueError(
                f"feature_names has {len(feature_names)} names for {self.n_features_in_} features."
            )
        depth = math.inf if max_depth is None else max_depth
        return self.tree_.rules(list(feature_names), self._outcome, depth)

    def _repr_mimebundle_(self, **options: object) -> dict[str, str]:
        """A notebook shows a fitted tree's rules, where scikit-learn would show its parameters."""
        if not hasattr(self, "tree_"):
            return super()._repr_mimebundle_(**options)
        return {"text/plain": repr(self), "text/html": self._repr_html_()}

    def _repr_html_(self) -> str:
        if not hasattr(self, "tree_"):
            return estimator_html_repr(self)
        title = f"{self!r}, with {self.get_n_leaves():,} leaves"
        if self.get_depth() > _LEVELS_SHOWN:
            title += f": the first {_LEVELS_SHOWN} of {self.get_depth()} levels"
        return Section(title, [[self.export_rules(max_depth=_LEVELS_SHOWN)]]).html()

    def _outcome(self, node: int) -> str:
        raise NotImplementedError


class DecisionTreeClassifier(ExactClassifier, DecisionTree):
    """A classification tree, with scikit-learn's fitted attributes.

    Thresholds are float64. Missing values go to whichever side is better, or to the larger one if
    the node had none in training.

    Parameters
    ----------
    criterion : {"gini", "entropy", "log_loss"}
        The impurity that each split most lowers. The last two are the same.
    splitter : {"best", "random"}
        "random" tries one random threshold for each feature.
    max_depth, max_leaf_nodes
        Limits on the tree's size, or None. Under the second, the best splits come first.
    min_samples_split, min_samples_leaf
        The fewest rows of a node that is split, and of a leaf: a count, or a share of all.
    min_weight_fraction_leaf
        The least share of the total weight in a leaf.
    min_impurity_decrease
        The least fall in impurity, times the node's share of the weight, that is worth a split.
    ccp_alpha
        The price of a leaf, in impurity. Branches that gain less are pruned.
    max_features
        Features tried at each node: a count, a share, "sqrt", "log2", or None for all.
    class_weight : dict or "balanced"
        Multiplies the weight of each class's rows.
    monotonic_cst
        For each feature, 1 if the second of two classes may only grow likelier with it, -1 if only
        less likely, or 0. A dict names columns of a frame.
    random_state
        Orders the features, which settles ties between equal splits.
    categorical_features : positions, names, mask, "from_dtype" or None
        Columns to split into two sets of categories. Their cells may be numbers or text, with at
        most 255 distinct values. A new category is treated as missing.

    Examples
    --------
    >>> X = [["red", 1], ["green", 2], ["blue", 3], ["green", 4], ["red", 5]]
    >>> tree = DecisionTreeClassifier(categorical_features=[0])
    >>> print(tree.fit(X, ["stop", "go", "go", "go", "stop"]).export_rules(["light", "hour"]))
    if light in {'red'}:
        stop, 100% (2 rows)
    else:
        go, 100% (3 rows)
    """

    __metadata_request__predict_proba: ClassVar = {"check_input": UNUSED}

    def __init__(
        self,
        *,
        criterion: str = "gini",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
    ) -> None:
        keep_parameters(locals())

    def predict(self, X: Matrix, check_input: bool = True) -> Array:
        """Return the commonest class of each row's leaf; in a tie, the first in sorted order."""
        return super().predict(X)

    def predict_proba(self, X: Matrix, check_input: bool = True) -> Any:
        """Return the class shares of each row's leaf, or a list of them for several outputs."""
        return super().predict_proba(X)

    def _outcome(self, node: int) -> str:
        classes = self.classes_ if self.n_outputs_ > 1 else [self.classes_]
        outputs = zip(classes, self.tree_.value[node], strict=True)
        return "; ".join(f"{own[shares.argmax()]}, {shares.max():.0%}" for own, shares in outputs)


class DecisionTreeRegressor(ExactRegressor, DecisionTree):
    """A regression tree. Thresholds and missing values are as in `DecisionTreeClassifier`.

    Parameters
    ----------
    criterion : {"squared_error", "friedman_mse", "absolute_error", "poisson"}
        The loss that each split most lowers. The first two are the same. Under "absolute_error"
        leaves are medians, and otherwise means.
    monotonic_cst
        For each feature, 1 if predictions may only rise with it, -1 if only fall, or 0.
    splitter, max_depth, max_leaf_nodes, min_samples_split, min_samples_leaf, max_features
    min_weight_fraction_leaf, min_impurity_decrease, ccp_alpha, categorical_features, random_state
        As in `DecisionTreeClassifier`.

    Examples
    --------
    >>> tree = DecisionTreeRegressor(max_depth=1).fit([[1], [2], [3], [4]], [1.0, 2.0, 8.0, 9.0])
    >>> print(tree.export_rules())
    if x0 <= 2.5:
        1.5 (2 rows)
    else:
        8.5 (2 rows)
    """

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
    ) -> None:
        keep_parameters(locals())

    def predict(self, X: Matrix, check_input: bool = True) -> Floats:
        """Return the value of each row's leaf, shape (n_rows,) or (n_rows, n_outputs)."""
        return super().predict(X)

    def _compute_partial_dependence_recursion(self, grid: Array, features: Ints) -> Floats:
        """scikit-learn's `partial_dependence` calls this on whatever it takes for its own tree."""
        return self.tree_.partial_dependence(grid, features)

    def _outcome(self, node: int) -> str:
        return "; ".join(f"{mean:.6g}" for mean in self.tree_.value[node, :, 0])
