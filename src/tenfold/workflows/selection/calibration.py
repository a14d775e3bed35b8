"""From a classifier's raw scores to probabilities that mean what they say."""

import numpy as np
from scipy.optimize import minimize

from tenfold.inference.ensemble import Calibration, calibration_terms
from tenfold.runtime.arrays import Floats, Ints

_MAX_CELLS = 40_000


def fit_calibration(
    scores: Floats, y: Ints, weights: Floats | None, are_probabilities: bool
) -> Calibration:
    """Slopes are positive, so with two classes the ranking of rows is kept.

    A row of a class of n is taken to belong to it with probability (n + 1) / (n + 2), which keeps
    the slopes finite when the classes separate.

    References
    ----------
    Platt (1999), Probabilistic outputs for support vector machines, 2.2.
    """
    n_classes = scores.shape[1]
    counts = np.bincount(y, minlength=n_classes)
    weights = np.ones(len(y)) if weights is None else weights
    # Of many rows, every few of each class stand for the rest.
    strides = np.maximum(counts // max(_MAX_CELLS // n_classes**2, 3), 1)
    order = np.argsort(y, kind="stable")
    rows = order[
        (np.arange(len(y)) - (np.cumsum(counts) - counts)[y[order]]) % strides[y[order]] == 0
    ]
    scores, y, weights = scores[rows], y[rows], weights[rows] * strides[y[rows]]
    weights = weights / weights.sum()

    terms = np.array(calibration_terms(scores.T, are_probabilities))
    terms = (terms - terms.mean(axis=1, keepdims=True)).reshape(2, -1)
    spread = terms.std(axis=1) + 1e-3
    terms /= spread[:, None]
    doubt = 1 / (counts[y] + 2)
    is_own = np.arange(n_classes)[:, None] == y
    targets = weights * np.where(is_own, 1 - doubt, doubt / (n_classes - 1))

    def loss(parameters: Floats) -> tuple[float, Floats]:
        slopes = parameters[:2]
        biases = parameters[2:]
        logits = (slopes @ terms).reshape(n_classes, -1) + biases[:, None]
        logits -= logits.max(axis=0)
        odds = np.exp(logits)
        totals = odds.sum(axis=0)
        errors = odds * (weights / totals) - targets
        gradient = np.concatenate([terms @ errors.ravel(), errors.sum(axis=1)])
        return float(weights @ np.log(totals) - np.vdot(targets, logits)), gradient

    bounds = [(1e-3, None)] * 2 + [(None, None)] * n_classes
    start = np.r_[0.5, 0.5, np.zeros(n_classes)]
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-6).x
    return Calibration(are_probabilities, best[:2] / spread, best[2:])
