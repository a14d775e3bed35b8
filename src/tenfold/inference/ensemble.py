"""Weighted members, each a chain of forms whose output is turned into an answer.

An answer is a row of class probabilities, or a number in the target's units.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tenfold.inference.encoder.rows import TableRows
from tenfold.inference.form import Form, require, require_shape
from tenfold.inference.intervals import Intervals
from tenfold.inference.links import softmax
from tenfold.runtime.arrays import Bools, Floats, Ints
from tenfold.runtime.errors import InputError, MissingPartError

# Stands for an infinite decision value, such as that of a class that the learner never saw.
CERTAIN = 30.0


def per_class(scores: Floats, seen: Ints, n_classes: int, are_probabilities: bool) -> Floats:
    """Give every class a column, also where the learner has one for two or has not `seen` it."""
    if scores.shape[-1] == 1 < len(seen):
        scores = np.concatenate([-scores, scores], axis=-1)
    if len(seen) < n_classes:
        known = scores
        scores = np.full((*known.shape[:-1], n_classes), 0.0 if are_probabilities else -np.inf)
        scores[..., seen] = known
    if are_probabilities:
        return scores
    return np.where(np.isinf(scores), np.sign(scores) * CERTAIN, scores)


def calibration_terms(scores: Floats, are_probabilities: bool) -> tuple[Floats, Floats]:
    """Return two rising functions of each score."""
    if are_probabilities:
        # The first follows a well calibrated model. The second keeps the order of extreme
        # probabilities, such as naive Bayes gives, without believing them.
        return np.log(scores + 1e-3), np.arcsinh(np.log(scores + 1e-300))
    return scores, np.arcsinh(scores)


@dataclass(frozen=True, eq=False)
class Calibration(Form):
    """p = softmax(slopes . terms(score) + bias), which extends Platt scaling to many classes."""

    are_probabilities: bool
    slopes: Floats
    biases: Floats

    def check(self) -> None:
        require_shape((2,), slopes=self.slopes)
        require_shape((None,), biases=self.biases)

    def logits(self, scores: Floats) -> Floats:
        first, second = calibration_terms(scores, self.are_probabilities)
        return first * self.slopes[0] + second * self.slopes[1] + self.biases

    def apply(self, rows: Floats) -> Floats:
        return softmax(self.logits(rows))


@dataclass(frozen=True)
class TargetScale(Form):
    """Learners see (y - shift) / scale, so that one grid suits any units.

    With a `ceiling` they see the same of log y, which that bounds.
    """

    shift: float
    scale: float
    ceiling: float | None = None

    def apply(self, rows: Floats) -> Floats:
        y = rows[..., 0] * self.scale + self.shift
        return y if self.ceiling is None else np.exp(np.minimum(y, self.ceiling))


@dataclass(frozen=True, eq=False)
class Member:
    """`classes` are those that the last of the `steps` learned from."""

    steps: tuple[Form, ...]
    finish: Calibration | TargetScale
    weight: float
    classes: Ints | None = None

    def answers(self, rows: Any) -> Floats:
        for step in self.steps:
            rows = step.apply(rows)
        return self.finished(rows)

    def finished(self, outputs: Floats) -> Floats:
        return self.finish.apply(self.per_class(outputs))

    def per_class(self, outputs: Floats) -> Floats:
        if not isinstance(self.finish, Calibration) or self.classes is None:
            return outputs
        n_classes = len(self.finish.biases)
        return per_class(outputs, self.classes, n_classes, self.finish.are_probabilities)


@dataclass(frozen=True, eq=False)
class Ensemble(Form):
    """A weighted mean of members.

    Each member's number is held within `limits`, so that one odd row gets no wild answer. A row
    whose `entity` is no known level is answered by the members `for_new` ones, which learned
    without that column. Their errors are larger, so they have `new_intervals`.
    """

    members: tuple[Member, ...]
    limits: tuple[float, float] | None = None
    entity: str | None = None
    for_new: tuple[Member, ...] = ()
    new_intervals: Intervals | None = None

    def check(self) -> None:
        for members in (self.members, self.for_new) if self.entity else (self.members,):
            weights = [member.weight for member in members]
            is_mean = abs(sum(weights) - 1) < 1e-9 and min(weights) >= 0
            require(is_mean, "the weights do not sum to 1")

    @property
    def holds_rows(self) -> bool:
        members = (*self.members, *self.for_new)
        return any(step.holds_rows for member in members for step in member.steps)

    def is_new(self, rows: TableRows) -> Bools:
        return rows.is_unseen(self.entity) if self.entity else np.zeros(len(rows), dtype=bool)

    def only(self, *, for_new: bool) -> "Ensemble":
        """Return the members that answer for new entities, or those for known ones."""
        return Ensemble(self.for_new if for_new else self.members, self.limits)

    def apply(self, rows: TableRows) -> Floats:
        if self.entity is None or not (is_new := self.is_new(rows)).any():
            return self._mean(self.members, rows)
        new = self._mean(self.for_new, rows[is_new])
        answers = np.empty((len(rows), *new.shape[1:]))
        answers[is_new] = new
        if not is_new.all():
            answers[~is_new] = self._mean(self.members, rows[~is_new])
        return answers

    @np.errstate(over="ignore", invalid="ignore", divide="ignore")
    def _mean(self, members: tuple[Member, ...], rows: TableRows) -> Floats:
        try:
            total: Any = 0.0
            for member in members:
                answers = member.answers(rows)
                total += member.weight * (answers.clip(*self.limits) if self.limits else answers)
            require(np.isfinite(total).all(), "a prediction is not finite")
        except MissingPartError:
            raise
        except ValueError as error:  # One step's output overflowed, and the next refused it.
            raise InputError(
                "Some rows hold numbers so far beyond the training data that no prediction can be "
                "computed. Check the file's units."
            ) from error
        return total
