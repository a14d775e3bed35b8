"""What a single tree and a forest share: targets going in, and mean leaf values coming out."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, MultiOutputMixin
from sklearn.utils.class_weight import compute_sample_weight

from tenfold.base.inputs import check_weights, encode_classes
from tenfold.base.sweep import CannotShare, Method, Predictions, Setting
from tenfold.base.validation import check_is_fitted
from tenfold.inference.trees.nodes import Trees
from tenfold.inference.trees.sums import TreeSum
from tenfold.models.scoring import Regressor
from tenfold.models.trees.exact.grower import Grower, read_limits, read_rules
from tenfold.models.trees.exact.records import Rules
from tenfold.models.trees.monotonic import read_directions
from tenfold.models.trees.pruning import Limits
from tenfold.models.trees.rows import TreeModel, TreeRows, check_magnitudes
from tenfold.runtime.arrays import Array, Floats, Ints, Matrix


class ExactModel(MultiOutputMixin, TreeModel):
    """A model that predicts the mean of its trees' leaves."""

    _trees: Trees
    # For each output, its number of classes, or 1 for a number.
    _widths: Ints

    def _read(self, X: Matrix, y: Any, sample_weight: Any) -> tuple[TreeRows, Grower, Floats]:
        """Check the training data. The weights returned include those of the classes."""
        rows = self._training_rows(X)
        weights = check_weights(sample_weight, len(rows))
        targets, weights = self._read_targets(y, len(rows), weights)
        check_magnitudes(targets, weights)
        self._n_rows = len(rows)
        if self.monotonic_cst is not None and self.n_outputs_ > 1:
            raise ValueError("Monotonicity constraints are not supported with multiple outputs.")
        is_multiclass = bool(self._widths[0] > 2)
        self._directions = read_directions(self.monotonic_cst, rows, is_multiclass=is_multiclass)
        grower = Grower(rows.columns(), rows.is_categorical, targets, int(self._widths.sum()))
        return rows, grower, np.ones(len(rows)) if weights is None else weights

    def _plan(
        self, rows: TreeRows, settings: Sequence[Setting] = ({},)
    ) -> tuple[Rules, list[Limits]]:
        """Return rules that grow enough of a tree for all settings, and the limits of each."""
        limits = [read_limits({**vars(self), **setting}, len(rows)) for setting in settings]
        params = vars(self) | {"splitter": self.splitter}
        is_classifier = isinstance(self, ExactClassifier)
        return read_rules(params, limits, rows, is_classifier, self._directions), limits

    def _read_targets(
        self, y: Any, n_rows: int, weights: Floats | None
    ) -> tuple[Floats, Floats | None]:
        raise NotImplementedError

    def _tree_sum(self) -> TreeSum:
        nothing = np.zeros(self._trees.values.shape[1])
        return TreeSum(self._trees, self.n_features_in_, nothing, len(self._trees))

    def _mean_value(self, X: Matrix) -> Floats:
        X = self._query_rows(X)
        return self._tree_sum().scores(X, getattr(self, "n_jobs", None))

    def _as_predictions(self, values: Sequence[Floats], methods: Collection[Method]) -> Predictions:
        raise NotImplementedError

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of the fall in impurity."""
        check_is_fitted(self)
        return self._trees.importances(self.n_features_in_)

    def _layout(self) -> Any:
        classes = getattr(self, "classes_", [])
        listed = [own.tolist() for own in classes] if self.n_outputs_ > 1 else list(classes)
        return super()._layout(), self.n_outputs_, listed

    def _set_widths(self, widths: Ints) -> None:
        self._widths, self.n_outputs_ = widths, len(widths)


class ExactClassifier(ClassifierMixin, ExactModel):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _read_targets(
        self, y: Any, n_rows: int, weights: Floats | None
    ) -> tuple[Floats, Floats | None]:
        y = self._check_target(y, n_rows, None).reshape(n_rows, -1)
        classes, positions = zip(*map(encode_classes, y.T), strict=True)
        self._set_classes(list(classes))
        by_class = self._class_weights(y, weights)
        if by_class is not None:
            weights = check_weights(by_class if weights is None else by_class * weights, n_rows)
        return np.column_stack(positions) + self._first_columns().astype(float), weights

    def _class_weights(self, y: Array, weights: Floats | None) -> Floats | None:
        return None if self.class_weight is None else compute_sample_weight(self.class_weight, y)

    def _set_classes(self, classes: list[Array]) -> None:
        self._set_widths(np.array([len(own) for own in classes]))
        self.classes_: Any = classes if len(classes) > 1 else classes[0]
        self.n_classes_: Any = self._widths if len(classes) > 1 else len(classes[0])

    def _first_columns(self) -> Ints:
        """Return where each output's classes begin in a leaf's value."""
        return np.cumsum(self._widths) - self._widths

    def _by_output(self, shares: Floats) -> list[Floats]:
        return np.split(shares, self._first_columns()[1:], axis=1)

    def _labels(self, shares: Floats) -> Array:
        if self.n_outputs_ == 1:
            return self.classes_[shares.argmax(axis=1)]
        outputs = zip(self.classes_, self._by_output(shares), strict=True)
        return np.column_stack([classes[own.argmax(axis=1)] for classes, own in outputs])

    def predict(self, X: Matrix) -> Array:
        """Return the most probable class; in a tie, the first in sorted order."""
        return self._labels(self._mean_value(X))

    def predict_proba(self, X: Matrix) -> Any:
        """Return class shares, shape (n_rows, n_classes), or a list of them for several outputs."""
        shares = self._mean_value(X)
        return shares if self.n_outputs_ == 1 else self._by_output(shares)

    def predict_log_proba(self, X: Matrix) -> Any:
        with np.errstate(divide="ignore"):
            logs = np.log(self._mean_value(X))
        return logs if self.n_outputs_ == 1 else self._by_output(logs)

    def _as_predictions(self, values: Sequence[Floats], methods: Collection[Method]) -> Predictions:
        if self.n_outputs_ > 1 or "decision_function" in methods:
            raise CannotShare
        shares = np.stack(values)
        return {own: shares.argmax(axis=2) if own == "predict" else shares for own in methods}


class ExactRegressor(Regressor, ExactModel):
    def _read_targets(
        self, y: Any, n_rows: int, weights: Floats | None
    ) -> tuple[Floats, Floats | None]:
        y = self._check_target(y, n_rows, np.float64).reshape(n_rows, -1)
        if self.criterion == "poisson" and y.min() < 0:
            raise ValueError("criterion='poisson' is for counts, and y has negative values.")
        if self.criterion == "poisson" and y.max() == 0:
            raise ValueError("criterion='poisson' needs some y that is positive.")
        self._set_widths(np.ones(y.shape[1], np.int64))
        return y, weights

    def predict(self, X: Matrix) -> Floats:
        """Return the mean target, shape (n_rows,) or (n_rows, n_outputs)."""
        means = self._mean_value(X)
        return means[:, 0] if self.n_outputs_ == 1 else means

    def _as_predictions(self, values: Sequence[Floats], methods: Collection[Method]) -> Predictions:
        means = np.stack(values)
        return {"predict": means[..., 0] if self.n_outputs_ == 1 else means}
