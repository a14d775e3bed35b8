"""Carries parts of a learner's scores through its link, calibration, scale and limits.

Each step has slopes that turn the change of its input, from another row to this one, into exactly
the change of its output. The chain rule then gives one slope for each score. Slopes have the shape
(n_others, n_rows, n_scores).

References
----------
Shrikumar, Greenside and Kundaje (2017), Learning important features through propagating
activation differences. For the softmax: Ang (2005), The LMDI approach to decomposition analysis.
"""

from collections.abc import Callable

import numpy as np

from tenfold.inference.ensemble import Calibration, Member
from tenfold.inference.links import Link, both_classes, log_softmax, respond
from tenfold.runtime.arrays import Floats, Ints


def number_slopes(answers: Callable[[Floats], Floats], scores: Floats, others: Floats) -> Floats:
    """`answers` turns scores of shape (n_rows, 1) into numbers."""
    return _secants(lambda own: answers(own)[:, None], scores, others, floor=1e-9)


def class_slopes(
    member: Member, link: Link, scores: Floats, others: Floats, labels: Ints
) -> Floats:
    """Return the slope of each row's probability of its label, along each of its scores."""
    calibration = member.finish
    assert isinstance(calibration, Calibration)
    outputs = respond(link, scores)
    own, theirs = member.per_class(outputs), member.per_class(respond(link, others))
    slopes = np.zeros_like(own)
    slopes[np.arange(len(labels)), labels] = 1.0
    slopes = _before_softmax(slopes, calibration.logits(own), calibration.logits(theirs))
    floor = 1e-290 if calibration.are_probabilities else 1e-9
    slopes *= _secants(calibration.logits, own, theirs, floor)
    if member.classes is not None:
        slopes = slopes[..., member.classes]
    if outputs.shape[1] < slopes.shape[2]:  # One score stands for two classes, by its sign.
        slopes = slopes[..., 1:] - slopes[..., :1]
    if link == "softmax":
        slopes = _before_softmax(slopes, both_classes(scores), both_classes(others))
    return slopes[..., -scores.shape[1] :]


def _secants(
    function: Callable[[Floats], Floats], values: Floats, others: Floats, floor: float
) -> Floats:
    """Parts can be large and cancel, so two equal values need the slope where they are."""
    least, apart = 1e-7 * np.abs(values) + floor, values - others[:, None]
    tangents = (function(values + least) - function(values)) / least
    secants = (function(values) - function(others)[:, None]) / apart
    return np.where(np.abs(apart) < least, tangents, secants)


def _before_softmax(slopes: Floats, scores: Floats, others: Floats) -> Floats:
    """This is the softmax's derivative, at the logarithmic mean of the two probabilities."""
    # An impossible class gets a finite logarithm, so that two of them can be subtracted.
    first = log_softmax(scores).clip(-1e300)
    second = log_softmax(others).clip(-1e300)[:, None]
    apart = np.maximum(np.abs(first - second), 1e-300)
    means = np.maximum(np.exp(first), np.exp(second)) * -np.expm1(-apart) / apart
    weighted, ones = means * slopes, np.ones((scores.shape[1], 1))
    return weighted - means * ((weighted @ ones) / (means @ ones))
