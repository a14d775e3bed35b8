"""Linear support vector classification, with one machine for each class against the rest."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.extmath import row_norms

from tenfold.base.fitting import all_or_nothing, keep_parameters
from tenfold.base.inputs import (
    as_sparse_output,
    check_choice,
    check_integer,
    check_number,
    check_weights,
    encode_classes,
    refuse_dask,
)
from tenfold.base.matrices import compressed_rows, dense, suitable_layout
from tenfold.base.sweep import CannotShare, Method, Predictions, Setting, values_of
from tenfold.base.validation import check_is_fitted, validate_data
from tenfold.inference.linear import Linear
from tenfold.inference.svm.points import beside
from tenfold.models.linear.model import checked_scores
from tenfold.models.svm.descent import DualDescent
from tenfold.models.svm.lasso import least_absolute
from tenfold.models.svm.primal import NARROW, Fit, newton, rounded_hinge
from tenfold.models.svm.weights import class_weights, require_two_classes
from tenfold.runtime.arrays import Array, Floats, Ints, Matrix
from tenfold.runtime.threads import thread_map
from tenfold.runtime.warning_log import warn

# Descent that needs more passes than this is badly conditioned, and Newton's method takes over.
_PATIENCE = 60


class LinearSVC(ClassifierMixin, BaseEstimator):
    """A linear support vector classifier for many rows or many columns, such as TF-IDF.

    Minimise penalty(w) + C sum_i weight_i loss(1 - y_i w.x_i). As in scikit-learn, the intercept
    is the weight of a constant column and is penalised too, so centre columns with large offsets.

    Parameters
    ----------
    penalty : {"l2", "l1"}, default="l2"
        |w|^2 / 2, or |w|_1, which sets weights to exactly zero and needs the squared hinge.
    loss : {"squared_hinge", "hinge"}, default="squared_hinge"
    dual, verbose, random_state
        Accepted for compatibility. The solver suits the data, is silent, and always repeats itself.
    tol : float, default=1e-4
        How closely the optimality conditions must be met.
    C : float, default=1.0
        The cost of a training error. Larger values follow the training rows more closely.
    multi_class : {"ovr"}, default="ovr"
    fit_intercept : bool, default=True
    intercept_scaling : float, default=1
        The value of the constant column. Raise it to penalise the intercept less.
    class_weight : dict or "balanced", optional
        Multiplies C for each class; among more than two, only in that class's own machine.
    max_iter : int, default=1000
        Passes over the rows, or Newton steps. Reaching the limit gives a ConvergenceWarning.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
    coef_ : array of shape (n_classes, n_features), or (1, n_features) for two classes
    intercept_ : array with one value for each row of `coef_`
    n_iter_ : int

    Examples
    --------
    >>> model = LinearSVC().fit([[-1], [1]], ["no", "yes"])
    >>> model.coef_, model.predict([[0.3]])
    (array([[0.8]]), array(['yes'], dtype='<U3'))
    """

    def __init__(
        self,
        penalty: str = "l2",
        loss: str = "squared_hinge",
        *,
        dual: Any = "auto",
        tol: float = 1e-4,
        C: float = 1.0,
        multi_class: str = "ovr",
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: Any = None,
        verbose: int = 0,
        random_state: Any = None,
        max_iter: int = 1000,
    ) -> None:
        keep_parameters(locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    @all_or_nothing
    def fit(self, X: Matrix, y: Any, sample_weight: Any = None) -> Self:
        """Learn from `X` (n_samples, n_features). `sample_weight` multiplies C for each row."""
        (self.coef_,), (self.intercept_,) = self._learn(X, y, sample_weight, [{}])
        return self

    def decision_function(self, X: Matrix) -> Floats:
        """Return scores: (n_queries, n_classes), or (n_queries,) for the second of two classes."""
        refuse_dask(self, X)
        scores = checked_scores(self, X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Matrix) -> Array:
        """Return the classes, shape (n_queries,)."""
        winners = _winners(self.decision_function(X))
        return self.classes_[winners]

    def fitted_form(self) -> Linear:
        return Linear(dense(self.coef_), self.intercept_)

    def sparsify(self) -> Self:
        """Hold `coef_` as a sparse matrix, which saves memory after an L1 penalty."""
        check_is_fitted(self)
        self.coef_ = as_sparse_output(self.coef_)
        return self

    def densify(self) -> Self:
        """Hold `coef_` as an array again."""
        check_is_fitted(self)
        self.coef_ = dense(self.coef_)
        return self

    def sweepable(self) -> frozenset[str]:
        return frozenset({"C"})

    def sweep(
        self,
        X: Matrix,
        y: Array,
        queries: Matrix,
        settings: Sequence[Setting],
        methods: Collection[Method],
        sample_weight: Floats | None = None,
    ) -> Predictions:
        """Start each C from the answer for the one below."""
        if "predict_proba" in methods:
            raise CannotShare
        model = type(self)(**self.get_params(deep=False))
        planes = zip(*model._learn(X, y, sample_weight, settings), strict=True)
        queries = model._validated(queries, reset=False)
        scores = np.stack([_scores(queries, *plane) for plane in planes])
        winners = np.stack([_winners(each) for each in scores])
        return {name: winners if name == "predict" else scores for name in methods}

    def _validated(self, X: Matrix, **options: Any) -> Any:
        refuse_dask(self, X)
        return validate_data(self, X, accept_sparse="csr", dtype=np.float64, **options)

    def _check_parameters(self) -> None:
        check_choice("loss", self.loss, ("hinge", "squared_hinge"))
        if check_choice("penalty", self.penalty, ("l2", "l1")) == "l1" and self.loss == "hinge":
            raise ValueError(
                "Unsupported set of arguments: penalty must be 'l2' with the hinge, got "
                f"penalty='l1', loss='hinge', dual={self.dual}."
            )
        advice = "The joint method of Crammer and Singer is not available."
        check_choice("multi_class", self.multi_class, ("ovr",), advice=advice)
        check_choice("dual", self.dual, ("auto", True, False))
        check_choice("fit_intercept", self.fit_intercept, (True, False))
        check_number("tol", self.tol, above=True)
        check_number("intercept_scaling", self.intercept_scaling, above=True)
        check_integer("max_iter", self.max_iter, 0)

    def _learn(
        self, X: Matrix, y: Any, sample_weight: Any, settings: Sequence[Setting]
    ) -> tuple[Floats, Floats]:
        """Return coefficients (n_settings, n_machines, n_features) and their intercepts."""
        self._check_parameters()
        costs = [check_number("C", C, above=True) for C in values_of(self, settings, "C")]
        path, order = np.unique(costs, return_inverse=True)
        X, y = self._validated(X, y=y)
        self.classes_, labels = encode_classes(y)
        given = check_weights(sample_weight, len(y))
        weights = np.ones(len(y)) if given is None else given
        weighted = weights * class_weights(self.class_weight, self.classes_, y, given)[labels]
        require_two_classes(labels, weighted)
        constant = self.intercept_scaling if self.fit_intercept else 0.0
        X = beside(suitable_layout(X), np.full((len(y), 1), constant, np.float64))
        solver = _Path(X, self.penalty, self.loss, self.tol, self.max_iter)

        def solve(label: int) -> list[Fit]:
            own = labels == label
            shares = weighted if len(self.classes_) == 2 else np.where(own, weighted, weights)
            return list(solver.fits(2.0 * own - 1, [C * shares for C in path]))

        positives = [1] if len(self.classes_) == 2 else range(len(self.classes_))
        fits = thread_map(solve, positives, n_cells=X.size)
        self.n_iter_ = max(iterations for machine in fits for _, iterations, _ in machine)
        if not all(converged for machine in fits for *_, converged in machine):
            message = (
                f"The solver did not converge in {self.max_iter:,} iterations. Scale the columns, "
                "as StandardScaler does; or lower C, or raise max_iter."
            )
            warn(message, ConvergenceWarning)
        planes = np.array([[machine[step][0] for machine in fits] for step in order])
        return planes[:, :, :-1].copy(), constant * planes[:, :, -1]


class _Path:
    """Picks the solver for these rows, and runs it along rising costs."""

    def __init__(self, X: Matrix, penalty: str, loss: str, tolerance: float, max_iter: int) -> None:
        self._squared = loss == "squared_hinge"
        self._tolerance, self._max_iter = tolerance, max_iter
        self._X = X
        self._squares = row_norms(X, squared=True)
        if not self._squares.max() < 1e150:
            raise ValueError("X is too large to work with. Scale it, as StandardScaler does.")
        self._is_wide = sparse.issparse(X) or X.shape[1] > NARROW
        descends = penalty == "l2" and (self._is_wide or not self._squared)
        self._rows = compressed_rows(X) if descends else None
        self._columns = compressed_rows(X.T) if penalty == "l1" else None

    def fits(self, signs: Floats, path: Sequence[Floats]) -> Iterator[Fit]:
        """Yield a fit for each set of costs. One that does not converge is redone from zero."""
        width = self._X.shape[1]
        fit: Fit = (np.zeros(width), 0, False)
        descent = None
        for costs in path:
            if fit[2]:
                fit, descent = self._improve(signs, costs, fit[0], descent)
            if not fit[2]:
                descent = self._rows and DualDescent(
                    self._rows, self._squares, width, signs, squared=self._squared
                )
                fit, descent = self._improve(signs, costs, np.zeros(width), descent)
            yield fit

    def _improve(
        self, signs: Floats, costs: Floats, weights: Floats, descent: DualDescent | None
    ) -> tuple[Fit, DualDescent | None]:
        """Return the fit, and the descent if it is still the solver in use."""
        tolerance, max_iter, passes = self._tolerance, self._max_iter, 0
        if self._columns:
            return least_absolute(self._X, self._columns, signs, costs, tolerance, max_iter), None
        if descent:
            # Newton's method copes with the hinge's corner only where its steps are exact.
            is_only = self._is_wide and not self._squared
            allowed = min(_PATIENCE if self._squared else max_iter, max_iter // 2)
            allowed = max_iter if is_only else allowed
            passes, converged = descent.run(costs, tolerance, allowed)
            weights = descent.weights.copy()
            if converged or is_only:
                return (weights, passes, converged), descent
        stopping = tolerance, max_iter - passes
        if self._squared:
            weights, steps, converged = newton(self._X, signs, costs, weights, *stopping)
        else:
            weights, steps, converged = rounded_hinge(self._X, signs, costs, *stopping)
        return (weights, passes + steps, converged), None


def _scores(queries: Matrix, coefs: Matrix, intercepts: Floats) -> Floats:
    scores = Linear(dense(coefs), intercepts).apply(queries)
    return scores[:, 0] if scores.shape[1] == 1 else scores


def _winners(scores: Floats) -> Ints:
    return (scores > 0).astype(np.intp) if scores.ndim == 1 else scores.argmax(axis=1)
