"""Class probabilities from the values of one machine for each pair of classes.

References
----------
Platt (1999), Probabilistic outputs for support vector machines.
Wu, Lin and Weng (2004), Probability estimates for multi-class classification by pairwise coupling,
JMLR 5, section 4.
"""

import numpy as np
from scipy import special

from tenfold.models.linear.descent import Penalty, Stopping
from tenfold.models.linear.log_loss import LogLoss
from tenfold.models.linear.newton import Minimiser
from tenfold.runtime.arrays import Bools, Floats

# No pair is ever certain, which keeps the coupling well posed.
_LEAST = 1e-7


def fit_sigmoid(values: Floats, is_first: Bools) -> tuple[float, float]:
    """Return the A and B of P(first class) = 1 / (1 + exp(A value + B)), from held-out values."""
    if not len(values):
        return 0.0, 0.0
    # Platt's targets stop short of 0 and 1, so that a perfect separation has a finite slope.
    targets = np.where(is_first, 1 - 1 / (is_first.sum() + 2), 1 / ((~is_first).sum() + 2))
    twice, labels = np.tile(values, 2)[:, None], np.repeat([0, 1], len(values))
    loss = LogLoss(twice, labels, 2, np.r_[targets, 1 - targets], intercept=True)
    slope, level = Minimiser(loss, Stopping(1e-6, 100)).solve(Penalty(0.0, 0.0)).coef[0]
    return slope, level - slope * loss.shift[0]


def couple(values: Floats, A: Floats, B: Floats, n_classes: int) -> Floats:
    """Turn values (n_pairs, n) into the probabilities (n, n_classes) that agree best with them."""
    chances = special.expit(-(values.T * A + B)).clip(_LEAST, 1 - _LEAST)
    if n_classes == 2:
        return np.hstack([chances, 1 - chances])
    first, second = np.triu_indices(n_classes, 1)
    beats = np.zeros((len(chances), n_classes, n_classes))
    beats[:, first, second], beats[:, second, first] = chances, 1 - chances
    # Minimise the sum of (beats[j, i] p[i] - beats[i, j] p[j])^2 where p sums to 1. Adding 1 to
    # every entry of that quadratic form leaves its minimum in place and makes it invertible.
    system = 1 - beats * beats.swapaxes(1, 2)
    system[:, range(n_classes), range(n_classes)] += np.square(beats).sum(axis=1)
    shares = np.maximum(np.linalg.solve(system, np.ones(n_classes)), np.finfo(float).tiny)
    return shares / shares.sum(axis=1, keepdims=True)
