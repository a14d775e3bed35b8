"""From a classifier's raw scores to probabilities that mean what they say."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from tenfold.inference.ensemble import Calibration, calibration_terms
from tenfold.runtime.arrays import Floats, Ints
from tenfold.workflows.supervised.splitting import thin_rows

_MAX_CELLS = 60_000


def fit_calibration(
    scores: Floats, y: Ints, n_classes: int, are_probabilities: bool
) -> Calibration:
    rows = thin_rows(np.arange(len(y)), max(_MAX_CELLS // n_classes, 500), y, seed=0)
    counts, kept = (
        np.bincount(y, minlength=n_classes),
        np.bincount(y[rows], minlength=n_classes),
    )
    terms, y = np.stack(calibration_terms(scores[rows], are_probabilities), -1), y[rows]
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
    return Calibration(are_probabilities, best[:2] / spread, best[2:])
