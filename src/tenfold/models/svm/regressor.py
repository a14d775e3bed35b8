"""Support vector regression."""

from collections.abc import Collection, Sequence
from typing import Any, Self

import numpy as np

from tenfold.base.fitting import all_or_nothing, keep_parameters
from tenfold.base.inputs import check_number
from tenfold.base.sweep import Method, Predictions, Setting, values_of
from tenfold.base.validation import check_is_fitted
from tenfold.inference.svm.machines import Machines
from tenfold.models.scoring import Regressor
from tenfold.models.svm.base import KernelMachine, MachineTask, Trained
from tenfold.models.svm.weights import row_weights
from tenfold.runtime.arrays import Array, Floats, Matrix


class SVR(Regressor, KernelMachine):
    """Fit the flattest function, in a kernel's feature space, that stays near the targets.

    Minimise |w|^2 / 2 + C sum_i weight_i max(0, |y_i - f(x_i)| - epsilon). The attributes are
    those of `SVC`.

    Parameters
    ----------
    epsilon
        Errors up to this size cost nothing.
    C, tol
        As in `SVC`. Like `epsilon`, they are in the units of `y`.
    kernel, degree, gamma, coef0, shrinking, cache_size, max_iter, verbose
        As in `SVC`.

    Examples
    --------
    >>> model = SVR(kernel="linear", C=10, epsilon=1).fit([[0], [1], [2]], [0, 2, 4])
    >>> model.coef_, model.predict([[3]])
    (array([[1.]]), array([4.]))
    """

    def __init__(
        self,
        *,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: Any = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        C: float = 1.0,
        epsilon: float = 0.1,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool = False,
        max_iter: int = -1,
    ) -> None:
        keep_parameters(locals())

    @all_or_nothing
    def fit(self, X: Matrix, y: Any, sample_weight: Any = None) -> Self:
        """Learn from `X` (n_samples, n_features). `sample_weight` multiplies C for each row."""
        X, (trained,) = self._learn(X, y, sample_weight, [{}])
        (solution,) = trained.solutions
        self._keep(X, trained, np.arange(len(solution.support)), solution.coefs[None])
        self.n_support_, self.n_iter_ = np.array([len(solution.support)], np.int32), solution.steps
        return self

    def predict(self, X: Matrix) -> Floats:
        """Return the targets, shape (n_queries,)."""
        check_is_fitted(self)
        return _values(self._machines, self._queries(X))[0]

    def sweepable(self) -> frozenset[str]:
        return frozenset({"C", "gamma", "epsilon"})

    def sweep(
        self,
        X: Matrix,
        y: Array,
        queries: Matrix,
        settings: Sequence[Setting],
        methods: Collection[Method],
        sample_weight: Floats | None = None,
    ) -> Predictions:
        """Keep one kernel cache for each gamma, and start each C and epsilon from the last."""
        model = type(self)(**self.get_params(deep=False))
        _, trained = model._learn(X, y, sample_weight, settings)
        queries = model._queries(queries)
        predictions = np.empty((len(settings), queries.shape[0]))
        for each in trained:
            predictions[each.positions] = _values(each.machines, queries)
        return {"predict": predictions}

    def _learn(
        self, X: Matrix, y: Any, sample_weight: Any, settings: Sequence[Setting]
    ) -> tuple[Matrix, list[Trained]]:
        epsilons = [check_number("epsilon", each) for each in values_of(self, settings, "epsilon")]
        X, y = self._training_rows(X, y, y_numeric=True)
        reach = np.tile(row_weights(sample_weight, len(y)), (2, 1))
        task = MachineTask(np.arange(len(y)), y.astype(np.float64), reach)
        return X, self._train(X, [task], settings, epsilons)


def _values(machines: Machines, queries: Matrix) -> Floats:
    return np.hstack(machines.evaluate(queries, lambda values: values))
