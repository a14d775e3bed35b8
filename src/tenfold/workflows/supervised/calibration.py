"""From a classifier's raw scores to probabilities that mean what they say."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from tenfold.base.state import State
from tenfold.runtime.arrays import Floats, Ints
from tenfold.workflows.supervised.splitting import thin_rows

_MAX_CELLS = 60_000
# Stands for an infinite decision value, such as that of a class that the model never saw.
_CERTAIN = 30.0


def per_class(
    scores: Floats, seen: Ints, n_classes: int, are_probabilities: bool, stacked: bool = False
) -> Floats:
    """Give every class a column, also where the learner has one for two or has not `seen` it."""
    if scores.ndim == 1 + stacked:
        scores = np.stack([-scores, scores], axis=-1)
    if len(seen) < n_classes:
        known = scores
        scores = np.full((*known.shape[:-1], n_classes), 0.0 if are_probabilities else -np.inf)
        scores[..., seen] = known
    return np.nan_to_num(scores, nan=np.nan, neginf=-_CERTAIN, posinf=_CERTAIN)


def _terms(scores: Floats, are_probabilities: bool) -> Floats:
    """Return two rising functions of each score, shape (n_rows, n_classes, 2)."""
    if are_probabilities:
        # The first follows a well calibrated model. The second keeps the order of extreme
        # probabilities, such as naive Bayes gives, without believing them.
        extremity = -np.arcsinh(-np.log(scores + 1e-300))
        return np.stack([np.log(scores + 1e-3), extremity], axis=-1)
    return np.stack([scores, np.arcsinh(scores)], axis=-1)


@dataclass(frozen=True)
class Calibrator:
    """p = softmax(slopes . terms(score) + bias), which extends Platt scaling to many classes.

    Slopes are positive, so with two classes the ranking of rows is kept.

    References
    ----------
    Platt (1999), Probabilistic outputs for support vector machines, 2.2.
    """

    are_probabilities: bool
    slopes: Floats
    biases: Floats

    @classmethod
    def fit(cls, scores: Floats, y: Ints, n_classes: int, are_probabilities: bool) -> Self:
        rows = thin_rows(np.arange(len(y)), max(_MAX_CELLS // n_classes, 500), y, seed=0)
        counts, kept = (
            np.bincount(y, minlength=n_classes),
            np.bincount(y[rows], minlength=n_classes),
        )
        terms, y = _terms(scores[rows], are_probabilities), y[rows]
        terms = (terms - terms.mean(axis=1, keepdims=True)).reshape(-1, 2)
        spread = terms.std(axis=0) + 1e-3
        terms /= spread
        weights = (counts[y] / kept[y] / counts.sum())[:, None]
        # One imagined error keeps the slopes finite when the classes separate perfectly.
        doubt = 1 / (counts.sum() + 2)
        targets = weights * ((1 - doubt) * (y[:, None] == np.arange(n_classes)) + doubt / n_classes)

        def loss(parameters: Floats) -> tuple[float, Floats]:
            slopes, biases = parameters[:2], parameters[2:]
            log_p = log_softmax((terms @ slopes).reshape(-1, n_classes) + biases, axis=1)
            errors = weights * np.exp(log_p) - targets
            gradient = np.r_[errors.ravel() @ terms, errors.sum(axis=0) + doubt * biases]
            return float(doubt * biases @ biases / 2 - np.vdot(targets, log_p)), gradient

        bounds = [(1e-3, None)] * 2 + [(None, None)] * n_classes
        start = np.r_[0.5, 0.5, np.zeros(n_classes)]
        best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-6).x
        return cls(are_probabilities, best[:2] / spread, best[2:])

    def __call__(self, scores: Floats) -> Floats:
        return softmax(_terms(scores, self.are_probabilities) @ self.slopes + self.biases, axis=1)

    def to_state(self) -> dict[str, Any]:
        return vars(self)

    @classmethod
    def from_state(cls, state: State, n_classes: int) -> Self:
        slopes, biases = state.floats("slopes", (2,)), state.floats("biases", (n_classes,))
        return cls(state.flag("are_probabilities"), slopes, biases)
