"""The nearest-neighbour classifier and regressor."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.exceptions import DataConversionWarning

from tenfold.base.inputs import encode_classes
from tenfold.base.matrices import dense
from tenfold.base.sweep import CannotShare, Method, Predictions, Setting
from tenfold.base.validation import check_array
from tenfold.inference.neighbors.nearest import NearestRows
from tenfold.inference.neighbors.votes import means, tallies
from tenfold.models.neighbors.base import KNeighbors
from tenfold.models.scoring import Regressor
from tenfold.runtime.arrays import Array, Floats, Matrix
from tenfold.runtime.warning_log import warn


class KNeighborsClassifier(ClassifierMixin, KNeighbors):
    """Predict the class with the most weight among the k nearest training rows.

    Rows at equal distances count in order of row number, and a tied vote goes to the first class
    in sorted order.

    Parameters
    ----------
    n_neighbors : int, default=5
        The k rows that vote.
    weights : {"uniform", "distance"} or callable, default="uniform"
        "distance" weighs by 1 / distance; if some neighbours match exactly, they alone count.
        A function turns an array of distances into weights of the same shape.
    algorithm : {"auto", "brute", "kd_tree", "ball_tree"}, default="auto"
        Changes only the speed. Both trees mean a k-d tree, where the metric allows one.
    leaf_size : int, default=30
        Rows in a leaf of that tree.
    p : float, default=2
        The power of the Minkowski distance: 1 is Manhattan, 2 Euclidean and infinity Chebyshev.
    metric : str or callable, default="minkowski"
        "minkowski", "euclidean", "manhattan", "chebyshev", "cosine", "precomputed", or any other
        metric of `sklearn.metrics.pairwise_distances`.
    metric_params : dict, optional
        Further arguments of the metric.
    n_jobs : int, optional
        Threads; all cores by default.
    feature_weights : array of shape (n_features,), optional
        The w of (sum_j w_j |x_j - y_j|^p)^(1/p), or of the products in a cosine. A weight of 2
        counts a column twice, and 0 leaves it out.

    Attributes
    ----------
    classes_ : array of shape (n_classes,), or a list of them for several outputs
    effective_metric_, effective_metric_params_ : the distance in use
    n_samples_fit_, n_features_in_ : int
    outputs_2d_ : bool

    Examples
    --------
    >>> model = KNeighborsClassifier(3).fit([[0], [1], [2], [9]], ["a", "a", "b", "b"])
    >>> model.predict_proba([[1.5]]).round(2)
    array([[0.67, 0.33]])
    >>> model.kneighbors([[1.5]])
    (array([[0.5, 0.5, 1.5]]), array([[1, 2, 0]]))
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _learn_targets(self, y: Array) -> None:
        y = dense(y)
        self.outputs_2d_ = y.ndim == 2 and y.shape[1] > 1
        if y.ndim == 2 and not self.outputs_2d_:
            message = "A column-vector y was passed when a 1d array was expected. Use y.ravel()."
            warn(message, DataConversionWarning)
        # The classes of each output, and each row's position among them.
        self._outputs = [encode_classes(column) for column in y.reshape(len(y), -1).T]
        classes = [classes for classes, _ in self._outputs]
        self.classes_: Any = classes if self.outputs_2d_ else classes[0]

    def predict(self, X: Matrix) -> Array:
        """Return the classes, shape (n_queries,) or (n_queries, n_outputs)."""
        votes = self._vote(X, [{}], ["predict"])
        columns = [
            classes[vote["predict"][0]]
            for (classes, _), vote in zip(self._outputs, votes, strict=True)
        ]
        return np.column_stack(columns) if self.outputs_2d_ else columns[0]

    def predict_proba(self, X: Matrix) -> Any:
        """Return shares of the vote, (n_queries, n_classes); a list for several outputs."""
        shares = [vote["predict_proba"][0] for vote in self._vote(X, [{}], ["predict_proba"])]
        return shares if self.outputs_2d_ else shares[0]

    def sweep(
        self,
        X: Matrix,
        y: Array,
        queries: Matrix,
        settings: Sequence[Setting],
        methods: Collection[Method],
        sample_weight: Floats | None = None,
    ) -> Predictions:
        """Answer for every k and weighting from one search for the largest k."""
        if np.ndim(y) != 1 or "decision_function" in methods:
            raise CannotShare
        return self._fitted_copy(X, y, sample_weight)._vote(queries, settings, methods)[0]

    def fitted_form(self) -> NearestRows:
        labels = [labels for _, labels in self._outputs]
        return self._form_with(np.array(labels) if labels[1:] else labels[0], len(self.classes_))

    def _vote(
        self, X: Matrix, settings: Sequence[Setting], methods: Collection[Method]
    ) -> list[Predictions]:
        """Return the predictions for each output."""
        ballots = list(self._ballots(X, settings))
        shape = len(settings), len(ballots[0][2])
        results: list[Predictions] = []
        for classes, labels in self._outputs:
            result: Predictions = {}
            if "predict" in methods:
                result["predict"] = np.empty(shape, np.intp)
            if "predict_proba" in methods:
                result["predict_proba"] = np.empty((*shape, len(classes)))
            for positions, ks, rows, weights in ballots:
                running = tallies(labels[rows], weights, len(classes), ks)
                for position, tally in zip(positions, running, strict=True):
                    if "predict" in methods:
                        result["predict"][position] = tally.argmax(axis=1)
                    if "predict_proba" in methods:
                        result["predict_proba"][position] = tally / tally.sum(axis=1, keepdims=True)
            results.append(result)
        return results


class KNeighborsRegressor(Regressor, KNeighbors):
    """Predict the weighted mean target of the k nearest training rows.

    Rows at equal distances count in order of row number.

    Parameters
    ----------
    n_neighbors, weights, algorithm, leaf_size, p, metric, metric_params, n_jobs, feature_weights
        As in `KNeighborsClassifier`.

    Examples
    --------
    >>> model = KNeighborsRegressor(2, weights="distance").fit([[0], [4], [9]], [0.0, 8.0, 1.0])
    >>> model.predict([[1], [4]])
    array([2., 8.])
    """

    def _learn_targets(self, y: Array) -> None:
        self._targets = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")

    def predict(self, X: Matrix) -> Floats:
        """Return the targets, shape (n_queries,) or (n_queries, n_outputs)."""
        return self._average(X, [{}])[0]

    def sweep(
        self,
        X: Matrix,
        y: Array,
        queries: Matrix,
        settings: Sequence[Setting],
        methods: Collection[Method],
        sample_weight: Floats | None = None,
    ) -> Predictions:
        """Answer for every k and weighting from one search for the largest k."""
        return {"predict": self._fitted_copy(X, y, sample_weight)._average(queries, settings)}

    def fitted_form(self) -> NearestRows:
        return self._form_with(self._targets, 0)

    def _average(self, X: Matrix, settings: Sequence[Setting]) -> Floats:
        answers: dict[int, Floats] = {}
        for positions, ks, rows, weights in self._ballots(X, settings):
            columns = self._targets.reshape(len(self._targets), -1)
            answers.update(zip(positions, means(columns[rows], weights, ks), strict=True))
        stacked = np.stack([answers[position] for position in range(len(settings))])
        return stacked if self._targets.ndim == 2 else stacked[:, :, 0]
