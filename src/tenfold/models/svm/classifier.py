"""Support vector classification, with one machine for each pair of classes."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if

from tenfold.base.fitting import all_or_nothing, keep_parameters
from tenfold.base.inputs import check_choice, encode_classes
from tenfold.base.sweep import CannotShare, Method, Predictions, Setting
from tenfold.base.validation import check_is_fitted
from tenfold.inference.svm.machines import Machines, narrowest, tournament
from tenfold.models.svm.base import KernelMachine, MachineTask, Trained
from tenfold.models.svm.probabilities import couple, fit_sigmoid
from tenfold.models.svm.weights import class_weights, require_two_classes, row_weights
from tenfold.runtime.arrays import Array, Floats, Ints, Matrix

_SHAPES = ("ovr", "ovo", "margin")
_FOLDS = 5


class SVC(ClassifierMixin, KernelMachine):
    """Separate classes by the widest margin in a kernel's feature space.

    For each pair of classes, minimise |w|^2 / 2 + C sum_i weight_i max(0, 1 - y_i f(x_i)). The
    class that wins most pairs is predicted.

    Parameters
    ----------
    C : float, default=1.0
        The cost of a training error. Larger values follow the training rows more closely, and
        `np.inf` allows no error.
    kernel : {"rbf", "linear", "poly", "sigmoid", "precomputed"} or callable, default="rbf"
        exp(-gamma |x - z|^2), x.z, (gamma x.z + coef0)^degree or tanh(gamma x.z + coef0).
        A function takes two sets of rows and returns their whole kernel matrix.
    degree, coef0 : int and float, default=3 and 0.0
        Terms of those formulas.
    gamma : {"scale", "auto"} or float, default="scale"
        "scale" is 1 / (n_features * X.var()), and "auto" is 1 / n_features.
    shrinking : bool, default=True
        Set settled rows aside when the problem outgrows the cache. Changes only the speed.
    probability : bool, optional
        Offer `predict_proba`, from sigmoids fitted on five folds. That takes five more fits, and
        near a boundary the likeliest class may not be the one predicted.
    tol : float, default=1e-3
        The largest violation of the optimality conditions that may remain.
    cache_size : float, default=200
        Megabytes of kernel values that each thread may keep.
    class_weight : dict or "balanced", optional
        Multiplies C for each class.
    random_state
        Draws the folds for `probability`.
    verbose
        Has no effect.
    max_iter : int, default=-1
        Steps for each pair; -1 means ten million, or 100 for each row if that is more. Reaching
        the limit gives a ConvergenceWarning.
    decision_function_shape : {"ovr", "ovo", "margin"}, default="ovr"
        A score for each class, or for each pair. "margin" is each class's lead over its strongest
        rival, which calibrates better than votes.
    break_ties : bool, default=False
        Settle a tied vote by the decision values, instead of taking the first class.

    Attributes
    ----------
    classes_, class_weight_, n_support_ : arrays of shape (n_classes,)
    support_, support_vectors_ : the rows that define the model, class by class
    dual_coef_ : array of shape (n_classes - 1, n_support_vectors)
        Each support vector's coefficient against each of the other classes, in order.
    intercept_, n_iter_ : arrays of shape (n_pairs,)
    probA_, probB_ : arrays of shape (n_pairs,), or empty without `probability`
    fit_status_ : 0, or 1 if the solver did not converge

    Examples
    --------
    >>> model = SVC(kernel="linear").fit([[0], [1], [3], [5]], ["a", "a", "b", "b"])
    >>> model.support_, model.decision_function([[2.5]])
    (array([1, 2], dtype=int32), array([0.5]))
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: Any = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool | str = "deprecated",
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: Any = None,
        verbose: bool = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
    ) -> None:
        keep_parameters(locals())

    @all_or_nothing
    def fit(self, X: Matrix, y: Any, sample_weight: Any = None) -> Self:
        """Learn from `X` (n_samples, n_features). `sample_weight` multiplies C for each row."""
        X, labels, weights, (trained,) = self._learn(X, y, sample_weight, [{}])
        n_classes, classes = len(self.classes_), labels[trained.machines.support]
        entries = trained.machines.coefs.tocoo()
        first, second = np.triu_indices(n_classes, 1)
        in_first = classes[entries.col] == first[entries.row]
        rivals = np.where(in_first, second[entries.row] - 1, first[entries.row])
        dual_coef = np.zeros((n_classes - 1, len(classes)))
        dual_coef[rivals, entries.col] = entries.data
        order = np.argsort(classes, kind="stable")
        self._keep(X, trained, order, dual_coef[:, order])
        self.n_support_ = np.bincount(classes, minlength=n_classes).astype(np.int32)
        self.n_iter_ = np.array([solution.steps for solution in trained.solutions], np.int32)
        self.probA_, self.probB_ = np.empty((2, 0))
        if self._has_probabilities():
            self.probA_, self.probB_ = self._sigmoids(X, labels, weights).T
        return self

    def _has_probabilities(self) -> bool:
        return self.probability not in (False, "deprecated")

    def _sigmoids(self, X: Matrix, labels: Ints, weights: Floats) -> Floats:
        """Return each pair's A and B, fitted to the values of machines that did not see the row."""
        shuffled = check_random_state(self.random_state).permutation(len(labels))
        folds = np.empty(len(labels), np.intp)
        folds[shuffled[labels[shuffled].argsort(kind="stable")]] = np.arange(len(labels)) % _FOLDS
        pairs = list(combinations(range(len(self.classes_)), 2))
        # Each row's value against each class. A row is in few of the pairs.
        against = np.zeros((len(labels), len(self.classes_)))
        for fold in np.unique(folds):
            (trained,) = self._train(X, _pairs(labels, weights * (folds != fold)), [{}], [0.0])
            (held,) = (folds == fold).nonzero()
            values = np.hstack(trained.machines.evaluate(X[held], _for_first))
            for (first, second), own in zip(pairs, values, strict=True):
                for label, rival in (first, second), (second, first):
                    against[held[labels[held] == label], rival] = own[labels[held] == label]
        sigmoids = []
        for first, second in pairs:
            (rows,) = (np.isin(labels, (first, second)) & (weights > 0)).nonzero()
            rivals = first + second - labels[rows]
            sigmoids.append(fit_sigmoid(against[rows, rivals], labels[rows] == first))
        return np.array(sigmoids)

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Matrix) -> Floats:
        """Return shape (n_queries, n_classes). This needs `probability=True`."""
        check_is_fitted(self)
        if not len(self.probA_):
            raise NotFittedError("predict_proba needs a fit with probability=True.")

        def read(values: Floats) -> Floats:
            return couple(_for_first(values), self.probA_, self.probB_, len(self.classes_))

        return np.vstack(self._machines.evaluate(self._queries(X), read))

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Matrix) -> Floats:
        return np.log(self.predict_proba(X))

    def decision_function(self, X: Matrix) -> Floats:
        """Return scores: (n_queries,) for two classes, positive for the second.

        For more, "ovo" gives (n_queries, n_pairs), positive for the first of each pair, and "ovr"
        gives (n_queries, n_classes): the pairs won, plus under a third for the margins of victory.
        """
        check_is_fitted(self)
        outputs = self._outputs(self._machines, self._queries(X), ["decision_function"])
        return outputs["decision_function"][0]

    def predict(self, X: Matrix) -> Array:
        """Return the classes, shape (n_queries,)."""
        check_is_fitted(self)
        self._check_ties()
        outputs = self._outputs(self._machines, self._queries(X), ["predict"])
        return self.classes_[outputs["predict"][0]]

    def fitted_form(self) -> Machines:
        return replace(super().fitted_form(), by_margin=self.decision_function_shape == "margin")

    def _check_ties(self) -> None:
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'")

    def sweepable(self) -> frozenset[str]:
        return frozenset({"C", "gamma"})

    def sweep(
        self,
        X: Matrix,
        y: Array,
        queries: Matrix,
        settings: Sequence[Setting],
        methods: Collection[Method],
        sample_weight: Floats | None = None,
    ) -> Predictions:
        """Keep one kernel cache for each gamma, and start each C from the one below."""
        if "predict_proba" in methods:
            raise CannotShare
        if "predict" in methods:
            self._check_ties()
        model = type(self)(**self.get_params(deep=False))
        *_, trained = model._learn(X, y, sample_weight, settings)
        queries = model._queries(queries)
        parts = [model._outputs(each.machines, queries, methods) for each in trained]
        order = np.argsort(np.concatenate([each.positions for each in trained]))
        return {name: np.concatenate([part[name] for part in parts])[order] for name in methods}

    def _learn(
        self, X: Matrix, y: Any, sample_weight: Any, settings: Sequence[Setting]
    ) -> tuple[Matrix, Ints, Floats, list[Trained]]:
        check_choice("probability", self.probability, (True, False, "deprecated"))
        check_choice("decision_function_shape", self.decision_function_shape, _SHAPES)
        X, y = self._training_rows(X, y)
        self.classes_, labels = encode_classes(y)
        self.class_weight_ = class_weights(self.class_weight, self.classes_, y)
        weights = self.class_weight_[labels] * row_weights(sample_weight, len(y))
        require_two_classes(labels, weights)
        trained = self._train(X, _pairs(labels, weights), settings, [0.0] * len(settings))
        return X, labels, weights, trained

    def _outputs(
        self, machines: Machines, queries: Matrix, methods: Collection[Method]
    ) -> Predictions:
        """Return what each setting's machines say, stacked."""
        n_classes, by_pair = len(self.classes_), self.decision_function_shape == "ovo"

        def read(values: Floats) -> Predictions:
            if n_classes == 2:
                return {"predict": (values > 0).astype(np.intp), "decision_function": values}
            values = values.reshape(-1, n_classes * (n_classes - 1) // 2, values.shape[1])
            wins, scores = tournament(values, n_classes)
            winners = (scores if self.break_ties else wins).argmax(axis=1)
            if self.decision_function_shape == "margin":
                scores = narrowest(values, n_classes)
            decisions = (values if by_pair else scores).swapaxes(1, 2)
            outputs: Predictions = {"predict": winners, "decision_function": decisions}
            return {name: outputs[name] for name in methods}

        blocks = machines.evaluate(queries, read)
        return {name: np.concatenate([block[name] for block in blocks], axis=1) for name in methods}


def _for_first(values: Floats) -> Floats:
    """Make a lone machine's values positive for the first class, as those of several are."""
    return -values if len(values) == 1 else values


def _pairs(labels: Ints, weights: Floats) -> list[MachineTask]:
    """As in scikit-learn, a pair's first class is positive unless that pair is the only one."""
    members = [np.flatnonzero(labels == label) for label in range(labels.max() + 1)]
    tasks = []
    for first, second in combinations(range(len(members)), 2):
        rows = np.sort(np.concatenate([members[first], members[second]]))
        positive = labels[rows] == (second if len(members) == 2 else first)
        reach = np.array([positive, ~positive]) * weights[rows]
        tasks.append(MachineTask(rows, 2.0 * positive - 1, reach))
    return tasks
