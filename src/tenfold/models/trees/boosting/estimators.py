"""Histogram gradient boosting for classes and for numbers."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.class_weight import compute_sample_weight

from tenfold.base.fitting import keep_parameters
from tenfold.base.inputs import check_choice, check_number, check_weights, encode_classes
from tenfold.base.sweep import Method
from tenfold.models.scoring import Regressor
from tenfold.models.trees.boosting.losses import Gamma, Logistic, Loss, Pinball, Poisson, Softmax
from tenfold.models.trees.boosting.model import Boosting
from tenfold.runtime.arrays import Array, Floats, Matrix


class HistGradientBoostingClassifier(ClassifierMixin, Boosting):
    """Boosted trees for the log loss, with scikit-learn's fitted attributes.

    Each round adds one tree for two classes, or one for each class if there are more. Missing
    values and `categorical_features` need no encoding, and a new category is treated as missing.

    Parameters
    ----------
    loss : {"log_loss"}
    class_weight : dict or "balanced"
        Multiplies the weight of each class's rows.
    learning_rate, max_iter
        The share of each Newton step that is taken, and the most rounds.
    max_leaf_nodes, max_depth, min_samples_leaf
        Limits on each tree. The first two may be None.
    l2_regularization
        The penalty on the squared values of the leaves.
    max_features
        The share of the features that each node tries.
    subsample
        About the share of the rows that each tree learns from. Rows with large errors are drawn
        more often, and weigh less to make up for it. It saves time on large tables.
    splitter : {"best", "random"}
        Whether a node tries every cut of a number, or one at random, which gives smoother curves.
    max_bins
        The most bins of a column, up to 255. Missing values have one more.
    categorical_features, monotonic_cst
        As in `DecisionTreeClassifier`. "from_dtype" takes a frame's categorical columns.
    interaction_cst
        Groups of features, by position: a path through a tree keeps to one. The other features
        form one more. "pairwise" is every pair, and "no_interactions" each feature alone.
    early_stopping
        True, False, or "auto" to stop early only above 10,000 rows.
    scoring, validation_fraction
        What early stopping watches: "loss" or a scorer, on this share or count of rows set aside.
        None sets no rows aside.
    n_iter_no_change, tol
        Stop once this many rounds have not beaten the one before them by `tol`.
    warm_start
        Keep the rounds of the last fit, and add more up to `max_iter`.
    random_state
        Draws the features and the rows set aside.
    verbose
        Has no effect.

    Examples
    --------
    >>> X, y = np.arange(100.0)[:, None], np.arange(100) // 34
    >>> HistGradientBoostingClassifier(max_iter=20).fit(X, y).predict([[10], [50], [90]])
    array([0, 1, 2])
    """

    def __init__(
        self,
        loss: str = "log_loss",
        *,
        learning_rate: float = 0.1,
        max_iter: int = 100,
        max_leaf_nodes: int | None = 31,
        max_depth: int | None = None,
        min_samples_leaf: int = 20,
        l2_regularization: float = 0.0,
        max_features: float = 1.0,
        subsample: float = 1.0,
        splitter: str = "best",
        max_bins: int = 255,
        categorical_features: Any = "from_dtype",
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
        warm_start: bool = False,
        early_stopping: bool | str = "auto",
        scoring: Any = "loss",
        validation_fraction: float | None = 0.1,
        n_iter_no_change: int = 10,
        tol: float = 1e-7,
        verbose: int = 0,
        random_state: Any = None,
        class_weight: Any = None,
    ) -> None:
        keep_parameters(locals())

    def _read_targets(self, y: Array, weights: Floats | None) -> tuple[Array, Floats | None]:
        check_choice("loss", self.loss, ["log_loss"])
        classes, positions = encode_classes(y)
        self._set_classes(classes)
        if self.class_weight is not None:
            by_class = compute_sample_weight(self.class_weight, y)
            weights = check_weights(by_class if weights is None else by_class * weights, len(y))
        return positions, weights

    def _set_classes(self, classes: Array) -> None:
        self.classes_ = classes
        self._loss = Logistic(2) if len(classes) == 2 else Softmax(len(classes))

    def _encode(self, y: Array) -> Array:
        if len(new := np.setdiff1d(y, self.classes_)):
            raise ValueError(f"y_val has classes that y lacks: {new.tolist()}.")
        return np.searchsorted(self.classes_, y)

    def _decode(self, y: Array) -> Array:
        return self.classes_[y]

    def _output(self, method: Method, scores: Floats) -> Array:
        if method == "decision_function":
            return scores[..., 0, :] if scores.shape[-2] == 1 else np.swapaxes(scores, -1, -2)
        if method == "predict" and len(self.classes_) == 2:
            return (scores[..., 0, :] > 0).astype(np.intp)
        return scores.argmax(axis=-2) if method == "predict" else self._loss.response(scores)

    def predict_proba(self, X: Matrix) -> Floats:
        return self._output("predict_proba", self._scores(X))

    def decision_function(self, X: Matrix) -> Floats:
        """Return the log odds of the second class, or with more classes a score for each."""
        return self._output("decision_function", self._scores(X))

    def staged_predict_proba(self, X: Matrix) -> Iterator[Floats]:
        return (self._output("predict_proba", scores) for scores in self._stages(X))

    def staged_decision_function(self, X: Matrix) -> Iterator[Floats]:
        return (self._output("decision_function", scores) for scores in self._stages(X))


class HistGradientBoostingRegressor(Regressor, Boosting):
    """Boosted trees for a number, with scikit-learn's fitted attributes.

    Parameters
    ----------
    loss : {"squared_error", "absolute_error", "quantile", "poisson", "gamma"}
        The last two model the logarithm of the mean.
    quantile
        Which quantile that loss estimates, between 0 and 1.
    learning_rate, max_iter, max_leaf_nodes, max_depth, min_samples_leaf, l2_regularization
    max_features, subsample, splitter, max_bins, categorical_features, monotonic_cst
    interaction_cst, early_stopping, scoring, validation_fraction, n_iter_no_change, tol
    warm_start, random_state, verbose
        As in `HistGradientBoostingClassifier`.

    Examples
    --------
    >>> X = np.arange(100.0)[:, None]
    >>> model = HistGradientBoostingRegressor().fit(X, np.where(X[:, 0] < 50, 2.0, 6.0))
    >>> model.predict([[10], [90]]).round(2)
    array([2., 6.])
    """

    def __init__(
        self,
        loss: str = "squared_error",
        *,
        quantile: float | None = None,
        learning_rate: float = 0.1,
        max_iter: int = 100,
        max_leaf_nodes: int | None = 31,
        max_depth: int | None = None,
        min_samples_leaf: int = 20,
        l2_regularization: float = 0.0,
        max_features: float = 1.0,
        subsample: float = 1.0,
        splitter: str = "best",
        max_bins: int = 255,
        categorical_features: Any = "from_dtype",
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
        warm_start: bool = False,
        early_stopping: bool | str = "auto",
        scoring: Any = "loss",
        validation_fraction: float | None = 0.1,
        n_iter_no_change: int = 10,
        tol: float = 1e-7,
        verbose: int = 0,
        random_state: Any = None,
    ) -> None:
        keep_parameters(locals())

    def _read_targets(self, y: Array, weights: Floats | None) -> tuple[Array, Floats | None]:
        losses = {
            "squared_error": Loss(),
            "absolute_error": Pinball(0.5, scale=2.0),
            "poisson": Poisson(),
            "gamma": Gamma(),
        }
        name = check_choice("loss", self.loss, [*losses, "quantile"])
        if name == "quantile":
            losses[name] = Pinball(check_number("quantile", self.quantile, 0, 1, above=True))
        if name == "poisson" and (y.min() < 0 or np.average(y, weights=weights) == 0):
            raise ValueError("loss='poisson' needs targets that are never negative and not all 0.")
        if name == "gamma" and y.min() <= 0:
            raise ValueError("loss='gamma' requires strictly positive y.")
        self._loss = losses[name]
        return y, weights
