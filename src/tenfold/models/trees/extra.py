"""Extremely randomised trees: forests that draw their thresholds, and not their rows."""

from collections.abc import Callable
from typing import Any

from tenfold.base.fitting import keep_parameters
from tenfold.models.trees.forest import RandomForestClassifier, RandomForestRegressor


class ExtraTreesClassifier(RandomForestClassifier):
    """A forest in which each node takes the best of one random threshold for each feature tried.

    Parameters
    ----------
    n_estimators, max_features, bootstrap, max_samples, oob_score, warm_start, n_jobs, verbose
        As in `RandomForestClassifier`, but by default each tree sees every row.
    criterion, max_depth, max_leaf_nodes, min_samples_split, min_samples_leaf
    min_weight_fraction_leaf, min_impurity_decrease, ccp_alpha, monotonic_cst
    class_weight, categorical_features, random_state
        As in `DecisionTreeClassifier`.

    References
    ----------
    Geurts, Ernst and Wehenkel (2006), Extremely randomized trees.

    Examples
    --------
    >>> import numpy as np
    >>> X, y = np.arange(20.0)[:, None], np.arange(20) >= 10
    >>> ExtraTreesClassifier(random_state=0).fit(X, y).predict([[2.0], [17.0]])
    array([False,  True])
    """

    splitter = "random"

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
        bootstrap: bool = False,
        oob_score: bool | Callable[..., float] = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
    ) -> None:
        keep_parameters(locals())


class ExtraTreesRegressor(RandomForestRegressor):
    """`ExtraTreesClassifier` for numbers. Its predictions are smoother than a random forest's.

    Parameters
    ----------
    n_estimators, max_features, bootstrap, max_samples, oob_score, warm_start, n_jobs, verbose
        As in `RandomForestClassifier`, but by default each tree sees every row.
    criterion, max_depth, max_leaf_nodes, min_samples_split, min_samples_leaf
    min_weight_fraction_leaf, min_impurity_decrease, ccp_alpha, monotonic_cst
    categorical_features, random_state
        As in `DecisionTreeRegressor`.

    Examples
    --------
    >>> ExtraTreesRegressor(random_state=0).fit([[0], [1], [2]], [0, 5, 7]).predict([[1]])
    array([5.])
    """

    splitter = "random"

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
        bootstrap: bool = False,
        oob_score: bool | Callable[..., float] = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
    ) -> None:
        keep_parameters(locals())
