"""The first and second derivatives of each loss, compiled so that many rounds fit in one call."""

import math
from typing import NamedTuple

from tenfold.inference.links import LARGEST_EXPONENT
from tenfold.runtime.arrays import Floats
from tenfold.runtime.jit import kernel
from tenfold.runtime.primitives import SERIES_64, fast_exp, step

SQUARED, PINBALL, POISSON, GAMMA, LOGISTIC, SOFTMAX = range(6)


class TrainingLoss(NamedTuple):
    """A loss on the training rows. The last three arrays have shape (n_trees_per_round, n_rows)."""

    kind: int
    # For the pinball loss: its slope where the score is too low, and where it is too high.
    slopes: tuple[float, float]
    y: Floats
    weights: Floats
    scores: Floats
    gradients: Floats
    hessians: Floats


@kernel(allocates=False)
def derive(objective: TrainingLoss, start: int, stop: int) -> None:
    """Write the weighted gradients and hessians of some rows at their present scores."""
    kind, slopes = objective.kind, objective.slopes
    y, weights = objective.y[start:stop], objective.weights[start:stop]
    scores = objective.scores[0][start:stop]
    gradients, hessians = objective.gradients[0][start:stop], objective.hessians[0][start:stop]
    if kind == SOFTMAX:
        _derive_softmax(objective, y, weights, hessians, start, stop)
    elif kind == LOGISTIC:
        for i in range(len(y)):
            odds = fast_exp(-abs(scores[i]), SERIES_64)
            likelier = 1 / (1 + odds)
            gradients[i] = weights[i] * ((likelier if scores[i] > 0 else odds * likelier) - y[i])
            hessians[i] = weights[i] * odds * likelier * likelier
    elif kind in (POISSON, GAMMA):
        for i in range(len(y)):
            mean = math.exp(min(max(scores[i], -LARGEST_EXPONENT), LARGEST_EXPONENT))
            hessians[i] = weights[i] * (mean if kind == POISSON else y[i] / mean)
            gradients[i] = weights[i] * (mean - y[i] if kind == POISSON else 1 - y[i] / mean)
    else:
        for i in range(len(y)):
            slope = slopes[1] if scores[i] > y[i] else slopes[0]
            gradients[i] = weights[i] * (scores[i] - y[i] if kind == SQUARED else slope)
            hessians[i] = weights[i]


@step
def _derive_softmax(
    objective: TrainingLoss, y: Floats, weights: Floats, spare: Floats, start: int, stop: int
) -> None:
    """Go class by class, so that loops vectorise. `spare` is the first class's hessians."""
    n_classes = len(objective.scores)
    for label in range(n_classes):
        scores = objective.scores[label][start:stop]
        for i in range(len(y)):
            spare[i] = scores[i] if label == 0 or scores[i] > spare[i] else spare[i]
    for label in range(n_classes):
        scores, odds = objective.scores[label][start:stop], objective.gradients[label][start:stop]
        for i in range(len(y)):
            odds[i] = fast_exp(scores[i] - spare[i], SERIES_64)
    for label in range(n_classes):
        odds = objective.gradients[label][start:stop]
        for i in range(len(y)):
            spare[i] = odds[i] + (spare[i] if label else 0.0)
    for label in range(n_classes - 1, -1, -1):
        gradients = objective.gradients[label][start:stop]
        hessians = objective.hessians[label][start:stop]
        for i in range(len(y)):
            share = gradients[i] / spare[i]
            gradients[i] = weights[i] * (share - (label == y[i]))
            hessians[i] = weights[i] * share * (1 - share)
