"""Logistic regression for two or more classes."""

import math
from collections.abc import Callable, Collection, Sequence
from typing import Any, Self

import numpy as np
from scipy import sparse, special
from sklearn.base import ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.class_weight import compute_class_weight

from tenfold.base.fitting import all_or_nothing, keep_parameters
from tenfold.base.inputs import (
    check_choice,
    check_integer,
    check_number,
    check_weights,
    encode_classes,
    refuse_dask,
)
from tenfold.base.sweep import Method, Predictions, Setting, values_of
from tenfold.base.validation import check_is_fitted, check_X_y, validate_data
from tenfold.inference.links import both_classes, respond
from tenfold.models.linear.descent import Penalty, Stopping
from tenfold.models.linear.log_loss import LogLoss
from tenfold.models.linear.model import (
    UNCHECKED_ROWS,
    LinearModel,
    check_queries,
    checked_scores,
    dense_coef,
    stacked_scores,
)
from tenfold.models.linear.newton import Minimiser
from tenfold.runtime.arrays import Array, Floats, Ints, Matrix
from tenfold.runtime.threads import using_threads
from tenfold.runtime.warning_log import warn

_SOLVERS = "lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga"
_RATIOS = {"l2": 0.0, "l1": 1.0}


class LogisticRegression(ClassifierMixin, LinearModel):
    """Minimise C sum(log loss) + l1_ratio ||w||_1 + (1 - l1_ratio) ||w||^2 / 2.

    The attributes are scikit-learn's. The intercept is never penalised.

    Parameters
    ----------
    C, alpha
        The weight of the loss, with `np.inf` for no penalty. `alpha` is 1 / C: give either.
    l1_ratio
        The share of the penalty that is L1, which sets coefficients to exactly zero.
    penalty : {"l2", "l1", "elasticnet"} or None, optional
        The older way to say that. All but "elasticnet" overrule `l1_ratio`, and None overrules `C`.
    fit_intercept
        False forces the scores through the origin.
    class_weight : dict or "balanced"
        Multiplies the weight of each class's rows.
    tol, max_iter
        Stop within about `tol` squared of the least objective, as a share, or warn after this many
        iterations.
    warm_start
        Start from the last fit's coefficients.
    n_jobs
        Threads; all cores by default.
    solver, dual, intercept_scaling, random_state, verbose
        Have no effect: one solver serves every penalty, and needs no scaled columns.

    Examples
    --------
    >>> days = 1.7e9 + 86400.0 * np.arange(6)[:, None]
    >>> LogisticRegression().fit(days, [0, 0, 0, 1, 1, 1]).predict(days)
    array([0, 0, 0, 1, 1, 1])
    """

    _link = "softmax"

    def __init__(
        self,
        penalty: str | None = "deprecated",
        *,
        C: float = 1.0,
        alpha: float | None = None,
        l1_ratio: float | None = 0.0,
        dual: bool = False,
        tol: float = 1e-4,
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: Any = None,
        random_state: Any = None,
        solver: str = "lbfgs",
        max_iter: int = 100,
        verbose: int = 0,
        warm_start: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        keep_parameters(locals())

    @all_or_nothing
    def fit(self, X: Matrix, y: Array, sample_weight: Floats | None = None) -> Self:
        """Fit to dense or sparse rows, shape (n_rows, n_features)."""
        refuse_dask(self, X)
        X, y = validate_data(self, X, y, **UNCHECKED_ROWS)
        with using_threads(self.n_jobs):
            classes, loss = self._loss(X, y, sample_weight)
            coef, intercept, n_iter = self._solve(loss, [{}], self._last_solution(loss))
        self.classes_, self.coef_, self.intercept_ = classes, coef[0], intercept[0]
        self.n_iter_ = n_iter
        return self

    def decision_function(self, X: Matrix) -> Floats:
        """Return the log odds of the second class, or a score for each of more classes."""
        scores = checked_scores(self, X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Matrix) -> Array:
        positions = _most_probable(checked_scores(self, X))
        return self.classes_[positions]

    def predict_proba(self, X: Matrix) -> Floats:
        return respond("softmax", checked_scores(self, X))

    def predict_log_proba(self, X: Matrix) -> Floats:
        return special.log_softmax(both_classes(checked_scores(self, X)), axis=1)

    def sparsify(self) -> Self:
        """Hold `coef_` as a sparse matrix, which saves memory after a strong L1 penalty."""
        check_is_fitted(self)
        self.coef_ = sparse.csr_matrix(self.coef_)
        return self

    def densify(self) -> Self:
        """Hold `coef_` as an array again."""
        check_is_fitted(self)
        self.coef_ = dense_coef(self)
        return self

    def sweepable(self) -> frozenset[str]:
        return frozenset({"C", "alpha", "l1_ratio", "penalty"})

    def sweep(
        self,
        X: Matrix,
        y: Array,
        queries: Matrix,
        settings: Sequence[Setting],
        methods: Collection[Method],
        sample_weight: Floats | None = None,
    ) -> Predictions:
        X, y = check_X_y(X, y, **UNCHECKED_ROWS)
        with using_threads(self.n_jobs):
            coef, intercept, _ = self._solve(self._loss(X, y, sample_weight)[1], settings)
            scores = stacked_scores(check_queries(queries), coef, intercept).swapaxes(1, 2)
        outputs: dict[Method, Callable[[Floats], Array]] = {
            "predict": _most_probable,
            "predict_proba": lambda scores: respond("softmax", scores),
            "decision_function": lambda scores: scores[..., 0] if coef.shape[1] == 1 else scores,
        }
        return {method: outputs[method](scores) for method in methods}

    def _loss(self, X: Matrix, y: Array, sample_weight: Floats | None) -> tuple[Array, LogLoss]:
        intercept = bool(check_choice("fit_intercept", self.fit_intercept, [True, False]))
        check_choice("solver", self.solver, _SOLVERS)
        check_choice("dual", self.dual, [True, False])
        classes, labels = encode_classes(y)
        if len(classes) < 2:
            raise ValueError(
                f"y has only one class, {classes[0]}; logistic regression needs at least two."
            )
        weights = check_weights(sample_weight, len(y))
        weights = np.ones(len(y)) if weights is None else weights
        if self.class_weight is not None:
            with np.errstate(divide="ignore"):
                factors = compute_class_weight(
                    self.class_weight, classes=classes, y=y, sample_weight=weights
                )
            # Balancing gives an infinite factor to a class whose rows all have no weight.
            weights = weights * np.where(weights > 0, factors[labels], 0.0)
            check_weights(weights, len(y))
        return classes, LogLoss(X, labels, len(classes), weights, intercept=intercept)

    def _penalties(self, settings: Sequence[Setting]) -> list[Penalty]:
        advice = "A smaller C is a stronger penalty, and C=np.inf is none."
        penalties = []
        values = (values_of(self, settings, name) for name in ("C", "alpha", "l1_ratio", "penalty"))
        for C, alpha, ratio, name in zip(*values, strict=True):
            size = 0.0 if math.inf == C else 1 / check_number("C", C, above=True, advice=advice)
            if alpha is not None:
                if size != 1:
                    raise ValueError(f"Give C or alpha, not both: got C={C} and alpha={alpha}.")
                size = check_number("alpha", alpha, advice="It is 1 / C.")
            if name is None and size not in (0, 1):
                warn("Setting penalty=None will ignore the C that was given.")
            size = 0.0 if name is None else size
            l1 = size * _l1_share(name, ratio)
            penalties.append(Penalty(l1, size - l1))
        return penalties

    def _last_solution(self, loss: LogLoss) -> Floats | None:
        """Return the earlier fit's coefficients for the centred columns, if it is to be resumed."""
        if not self.warm_start or not hasattr(self, "coef_"):
            return None
        coef = dense_coef(self)
        if coef.shape != (loss.shape[0], len(loss.shift)):
            return None
        coef = coef * loss.varies[: len(loss.shift)]
        return np.c_[coef, self.intercept_ + coef @ loss.shift] if loss.intercept else coef

    def _solve(
        self, loss: LogLoss, settings: Sequence[Setting], start: Floats | None = None
    ) -> tuple[Floats, Floats, Ints]:
        """Return each setting's coefficients, intercepts and iterations."""
        penalties = self._penalties(settings)
        max_iter = check_integer("max_iter", self.max_iter, 0)
        start = np.zeros(loss.shape) if start is None and not max_iter else start
        stopping = Stopping(check_number("tol", self.tol), max_iter)
        solved = np.empty((len(settings), *loss.shape))
        n_iter = np.empty(len(settings), dtype=np.int32)
        minimiser, last = Minimiser(loss, stopping, start), None
        # Those without an L1 part come together, since their solutions sum to zero over classes.
        for position in sorted(
            range(len(settings)), key=lambda i: (penalties[i].l1 > 0, -sum(penalties[i]))
        ):
            penalty = penalties[position]
            is_free = penalty.l1 == penalty.l2 == 0
            # Without a penalty there may be no single optimum, so the start decides the end.
            is_warm = last is not None and not is_free and last.l1 + last.l2 > 0
            if last is not None and not is_warm:
                minimiser = Minimiser(loss, stopping)
            outcome = minimiser.solve(penalty)
            if is_warm and not outcome.converged:
                minimiser = Minimiser(loss, stopping)
                outcome = minimiser.solve(penalty)
            if is_free and minimiser.is_running_away(outcome):
                _warn(
                    "A plane separates some of the classes perfectly, so without a penalty no "
                    "optimum exists and the size of the coefficients means nothing. Use a finite C."
                )
            elif not outcome.converged:
                _warn(
                    f"{self.solver} failed to converge in {max_iter} steps. Raise max_iter, or "
                    "lower C."
                )
            solved[position], n_iter[position], last = outcome.coef, outcome.n_iter, penalty
        coef = solved[..., : len(loss.shift)]
        if not loss.intercept:
            return coef, np.zeros(coef.shape[:2]), n_iter
        intercept = solved[..., -1] - coef @ loss.shift
        if loss.shape[0] > 1:
            intercept -= intercept.mean(axis=1, keepdims=True)
        return np.ascontiguousarray(coef), intercept, n_iter


def _l1_share(penalty: Any, ratio: Any) -> float:
    check_choice("penalty", penalty, ["l2", "l1", "elasticnet", None, "deprecated"])
    if penalty == "elasticnet" and ratio is None:
        raise ValueError("penalty='elasticnet' needs an l1_ratio between 0 and 1.")
    ratio = 0.0 if ratio is None else check_number("l1_ratio", ratio, 0, 1)
    # A ratio of 0 is the default, and so says nothing against the penalty.
    if ratio and _RATIOS.get(penalty, ratio) != ratio:
        warn(
            f"Inconsistent values: penalty={penalty} with l1_ratio={ratio}. The penalty decides; "
            "pass penalty='elasticnet' to use l1_ratio."
        )
    return _RATIOS.get(penalty, ratio)


def _warn(message: str) -> None:
    warn(message, ConvergenceWarning)


def _most_probable(scores: Floats) -> Array:
    return (scores[..., 0] > 0).astype(np.intp) if scores.shape[-1] == 1 else scores.argmax(axis=-1)
