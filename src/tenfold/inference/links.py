"""From a learner's scores to means or probabilities."""

from typing import Literal, TypeAlias

import numpy as np

from tenfold.runtime.arrays import Floats

Link: TypeAlias = Literal["identity", "log", "softmax"]
# Keeps exp finite and above zero.
LARGEST_EXPONENT = 700.0


def softmax(scores: Floats) -> Floats:
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def log_softmax(scores: Floats) -> Floats:
    shifted = scores - scores.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


def both_classes(scores: Floats) -> Floats:
    """Put a 0 for the first class beside a single score, which is the log odds of the second."""
    if scores.shape[-1] > 1:
        return scores
    return np.concatenate([np.zeros_like(scores), scores], axis=-1)


def respond(link: Link, scores: Floats) -> Floats:
    """Invert the link, on scores of shape (..., n_outputs)."""
    if link == "softmax":
        return softmax(both_classes(scores))
    return np.exp(np.clip(scores, -LARGEST_EXPONENT, LARGEST_EXPONENT)) if link == "log" else scores
