"""AdaBoost for any number of classes."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import ClassifierMixin, clone
from sklearn.utils import get_tags
from sklearn.utils.validation import column_or_1d, has_fit_parameter

from tenfold.base.fitting import all_or_nothing, keep_parameters
from tenfold.base.inputs import check_integer, check_number, check_weights, encode_classes
from tenfold.base.sweep import Method, Predictions, Setting, values_of
from tenfold.base.validation import check_is_fitted
from tenfold.inference.links import softmax
from tenfold.inference.trees.nodes import Trees
from tenfold.inference.trees.sums import TreeSum, voting
from tenfold.models.trees import pruning
from tenfold.models.trees.members import Members
from tenfold.models.trees.rows import TreeModel, TreeRows, draw_seeds, seed_of
from tenfold.models.trees.single import DecisionTreeClassifier
from tenfold.runtime.arrays import Array, Floats, Ints, Matrix
from tenfold.runtime.threads import check_cancelled

# Takes the rows' weights and a seed. Returns a fitted learner and the positions that it predicts.
Learn = Callable[[Floats, int], tuple[Any, Ints]]


class AdaBoostClassifier(Members, ClassifierMixin, TreeModel):
    """A weighted vote of learners, each fitted with more weight on the rows that others missed.

    Among k classes, a learner with weighted error e gets the vote
    `learning_rate * (log((1 - e) / e) + log(k - 1))`. The default learner is a tree of one split.
    With a tenfold tree the columns are sorted once for all rounds, and the model can be saved.

    Parameters
    ----------
    estimator
        Any classifier whose `fit` takes `sample_weight`.
    n_estimators
        The most learners.
    learning_rate
        Shrinks each vote, and with it the change in the weights.
    random_state
        Seeds each learner's own `random_state`.

    References
    ----------
    Zhu, Zou, Rosset and Hastie (2009), Multi-class AdaBoost (the SAMME algorithm).

    Examples
    --------
    >>> X = np.arange(9.0)[:, None]
    >>> AdaBoostClassifier().fit(X, [0, 0, 0, 1, 1, 1, 0, 0, 0]).predict([[1], [4], [7]])
    array([0, 1, 0])
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        random_state: Any = None,
    ) -> None:
        keep_parameters(locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if self.estimator is not None:
            inner = get_tags(self.estimator).input_tags
            tags.input_tags.allow_nan, tags.input_tags.sparse = inner.allow_nan, inner.sparse
        return tags

    def _categorical_features(self) -> Any:
        is_ours = type(self.estimator) is DecisionTreeClassifier
        return self.estimator.categorical_features if is_ours else None

    @all_or_nothing
    def fit(self, X: Matrix, y: Any, sample_weight: Any = None) -> Self:
        """Add `n_estimators` learners, or stop at one that is perfect or no better than chance."""
        count = check_integer("n_estimators", self.n_estimators)
        rate = check_number("learning_rate", self.learning_rate, above=True)
        rows = self._training_rows(X)
        y = column_or_1d(self._check_target(y, len(rows), None), warn=True)
        self.classes_, truth = encode_classes(y)
        self.n_classes_ = n_classes = len(self.classes_)
        weights = check_weights(1.0 if sample_weight is None else sample_weight, len(rows))
        assert weights is not None
        floor = np.where(weights > 0, np.finfo(float).eps, 0.0)
        stump = DecisionTreeClassifier(max_depth=1)
        self.estimator_ = stump if self.estimator is None else self.estimator
        is_ours = type(self.estimator_) is DecisionTreeClassifier
        # A learner that was given CSC probably reads by column, and would convert in every round.
        matrix = rows.matrix.tocsc() if sparse.issparse(X) and X.format == "csc" else rows.matrix
        learn = self._tree_learner(rows, y) if is_ours else self._any_learner(matrix, y)

        learners: list[Any] = []
        votes, errors = np.zeros(count), np.ones(count)
        self._seeds = draw_seeds(seed_of(self.random_state), count).tolist()
        for position, seed in enumerate(self._seeds):
            check_cancelled()
            weights = np.maximum(weights / weights.sum(), floor)
            learner, predicted = learn(weights, seed)
            is_wrong = predicted != truth
            error = float((weights * is_wrong).sum() / weights.sum())
            if error > 0 and error >= 1 - 1 / n_classes - 1e-12:
                break
            learners.append(learner)
            errors[position] = error
            if error == 0:
                votes[position] = 1.0
                break
            votes[position] = rate * math.log((1 - error) / error * (n_classes - 1))
            # Shrinking the rows that were right, and not growing the others, cannot overflow.
            weights = weights * np.where(is_wrong, 1.0, math.exp(-votes[position]))
        if not learners:
            raise ValueError(
                "The first learner is as bad as or worse than random, so it cannot be boosted. "
                "Try a deeper one, such as estimator=DecisionTreeClassifier(max_depth=3)."
            )

        self.__dict__.pop("estimators_", None)
        self._trees = Trees.join(learners) if is_ours else None
        if self._trees is None:
            self.__dict__["estimators_"] = learners
        self.estimator_weights_, self.estimator_errors_ = votes, errors
        if self._trees is not None:
            self._ballots = self._tree_sum().trees
        return self

    def _tree_learner(self, rows: TreeRows, y: Array) -> Learn:
        tree = self._template = clone(self.estimator_)
        _, grower, by_class = tree._read(rows, y, None)
        rules, (limits,) = tree._plan(rows)

        def learn(weights: Floats, seed: int) -> tuple[Trees, Ints]:
            grown = pruning.finish(grower.grow_one(rules, by_class * weights, seed), limits)
            by_node = grown.values.argmax(axis=1)[grown.nodes["value"]]
            return grown, by_node[grown.leaves(rows.matrix)[0]]

        return learn

    def _any_learner(self, X: Matrix, y: Array) -> Learn:
        if not has_fit_parameter(self.estimator_, "sample_weight"):
            raise ValueError(f"{type(self.estimator_).__name__} doesn't support sample_weight.")
        seeded = [name for name in self.estimator_.get_params() if name.endswith("random_state")]

        def learn(weights: Floats, seed: int) -> tuple[Any, Ints]:
            learner = clone(self.estimator_).set_params(**dict.fromkeys(seeded, seed))
            learner.fit(X, y, sample_weight=weights)
            return learner, np.searchsorted(self.classes_, learner.predict(X))

        return learn

    def _tree_sum(self) -> TreeSum:
        if self._trees is None:
            raise TypeError(
                "AdaBoost can be saved, exported or given to shap only over tenfold's "
                "DecisionTreeClassifier."
            )
        return voting(self._trees, self.n_features_in_, self.estimator_weights_[: len(self._trees)])

    def _explained_sum(self) -> TreeSum:
        """Return `decision_function` as a sum. The saved sum only has the same softmax."""
        form, others = self._tree_sum(), max(self.n_classes_ - 1, 1)
        values = form.trees.values * others / form.divisor
        baseline = np.full(self.n_classes_, -1 / others)
        if self.n_classes_ == 2:
            values = np.diff(values)
            baseline = np.zeros(1)
        trees = replace(form.trees, values=values)
        return replace(form, trees=trees, baseline=baseline, divisor=1.0)

    @cached_property
    def estimators_(self) -> list[Any]:
        """The fitted learners."""
        check_is_fitted(self)
        assert self._trees is not None
        return [
            self._template._as_member(self._template, self._trees.part(t, t + 1), self._seeds[t])
            for t in range(len(self._trees))
        ]

    @property
    def feature_importances_(self) -> Floats:
        """The learners' importances, averaged by their votes."""
        importances = [learner.feature_importances_ for learner in self.estimators_]
        return np.average(importances, axis=0, weights=self.estimator_weights_[: len(importances)])

    def _stages(self, X: Matrix, counts: Sequence[int] | None = None) -> Iterator[Floats]:
        """Yield each class's share of the votes after rising numbers of learners, or after each."""
        X, n_done = self._query_rows(X), 0
        n_fitted = int(np.count_nonzero(self.estimator_weights_))
        support = np.zeros((X.shape[0], self.n_classes_))
        for count in range(1, n_fitted + 1) if counts is None else np.minimum(counts, n_fitted):
            if self._trees is not None:
                self._ballots.part(n_done, count).add_to(support[None], X)
            else:
                for position in range(n_done, count):
                    chosen = np.searchsorted(self.classes_, self.estimators_[position].predict(X))
                    support[np.arange(len(support)), chosen] += self.estimator_weights_[position]
            n_done = count
            yield support / self.estimator_weights_[:count].sum()

    def _output(self, method: Method, shares: Floats) -> Array:
        if method == "predict":
            return shares.argmax(axis=-1)
        # A vote counts 1 for its class, and -1 / (k - 1) against each of the others.
        others = max(self.n_classes_ - 1, 1)
        margins = (self.n_classes_ * shares - 1) / others
        if method == "predict_proba":
            return softmax(margins / others)
        return margins[..., 1] - margins[..., 0] if self.n_classes_ == 2 else margins

    def _final(self, method: Method, X: Matrix) -> Array:
        return self._output(method, next(self._stages(X, [2**31 - 1])))

    def predict(self, X: Matrix) -> Array:
        """Return the class with most votes; in a tie, the first in sorted order."""
        positions = self._final("predict", X)
        return self.classes_[positions]

    def predict_proba(self, X: Matrix) -> Floats:
        """Return the softmax of the votes. It ranks rows well, but stays near even odds."""
        return self._final("predict_proba", X)

    def predict_log_proba(self, X: Matrix) -> Floats:
        return np.log(self.predict_proba(X))

    def decision_function(self, X: Matrix) -> Floats:
        return self._final("decision_function", X)

    def staged_predict(self, X: Matrix) -> Iterator[Array]:
        """Yield the predictions after each learner."""
        return (self.classes_[self._output("predict", shares)] for shares in self._stages(X))

    def staged_predict_proba(self, X: Matrix) -> Iterator[Floats]:
        return (self._output("predict_proba", shares) for shares in self._stages(X))

    def staged_decision_function(self, X: Matrix) -> Iterator[Floats]:
        return (self._output("decision_function", shares) for shares in self._stages(X))

    def staged_score(self, X: Matrix, y: Any, sample_weight: Any = None) -> Iterator[float]:
        from sklearn.metrics import accuracy_score  # Slow to import.

        return (
            accuracy_score(y, own, sample_weight=sample_weight) for own in self.staged_predict(X)
        )

    def sweepable(self) -> frozenset[str]:
        return frozenset({"n_estimators"})

    def sweep(
        self,
        X: Matrix,
        y: Any,
        queries: Matrix,
        settings: Sequence[Setting],
        methods: Collection[Method],
        sample_weight: Floats | None = None,
    ) -> Predictions:
        """Fit the most learners, and count the votes of the first few for each setting."""
        wanted = [
            check_integer("n_estimators", n) for n in values_of(self, settings, "n_estimators")
        ]
        counts, positions = np.unique(wanted, return_inverse=True)
        model = clone(self).set_params(n_estimators=max(wanted)).fit(X, y, sample_weight)
        shares = np.stack(list(model._stages(queries, counts.tolist())))[positions]
        return {method: model._output(method, shares) for method in methods}
