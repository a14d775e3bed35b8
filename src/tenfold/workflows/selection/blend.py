"""Settings, calibrations, blend weights and thresholds, all learned from out-of-fold output."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from tenfold.inference.ensemble import Calibration, TargetScale
from tenfold.inference.intervals import Intervals
from tenfold.runtime.arrays import Array, Floats
from tenfold.workflows.selection.calibration import fit_calibration
from tenfold.workflows.selection.candidate import Candidate
from tenfold.workflows.selection.families import BLEND
from tenfold.workflows.selection.objective import Objective, mean_and_error
from tenfold.workflows.selection.out_of_fold import OutOfFold, answer_limits, target_scale
from tenfold.workflows.selection.residuals import fit_intervals

# More rows would not change weights that come in so few steps.
_MAX_ROWS = 30_000
_STEPS = 20
# Each member makes the model larger and slower, and a sixth hardly makes it better.
_MAX_MEMBERS = 5
# The pull towards equal weights, in standard errors of the best member's total error.
_SHRINKAGE = 1.8
# A member that holds training rows must lower the error by this many standard errors.
_BEYOND_NOISE = 1.5


@dataclass(frozen=True, eq=False)
class Tuned:
    """A candidate's best setting, and what turns its raw output into answers."""

    result: OutOfFold
    position: int
    finish: Calibration | TargetScale

    @property
    def candidate(self) -> Candidate:
        return self.result.candidate

    @property
    def setting(self) -> dict[str, Any]:
        return self.candidate.settings[self.position]

    @cached_property
    def answers(self) -> Floats:
        return self.answers_to(self.result)

    def answers_to(self, result: OutOfFold) -> Floats:
        answers = self.finish.apply(result.raw[self.position])
        return answers if result.dataset.n_classes else answers.clip(*answer_limits(result.dataset))


def tune(result: OutOfFold, objective: Objective) -> Tuned:
    position = result.best_setting(objective)
    y = result.y
    weights = result.weights
    raw = result.raw[position]
    if objective.n_classes:
        return Tuned(result, position, fit_calibration(raw, y, weights, result.gives_probabilities))
    scale = target_scale(result.candidate, result.dataset)
    if scale.ceiling is not None and objective.metric.name != "mae":
        # The exponential of a mean logarithm falls short of the mean.
        shortfall = np.average(y, weights=weights) / np.average(scale.apply(raw), weights=weights)
        scale = replace(scale, shift=scale.shift + float(np.log(shortfall)))
    return Tuned(result, position, scale)


@dataclass(frozen=True, eq=False)
class Blend:
    """Weighted members, heaviest first: one for a family's best model, or several for the blend."""

    family: str
    members: tuple[Tuned, ...]
    weights: tuple[float, ...]
    objective: Objective

    @property
    def title(self) -> str:
        count = len(self.members)
        return f"blend of {count} models" if count > 1 else self.members[0].candidate.title

    @property
    def held_out(self) -> OutOfFold:
        """The first member's output, which names the rows that `answers` are for."""
        return self.members[0].result

    @cached_property
    def answers(self) -> Floats:
        return np.tensordot(self.weights, [member.answers for member in self.members], 1)

    def answers_to(self, results: Sequence[OutOfFold]) -> Floats:
        """Answer for other rows, from the same candidates' output for those."""
        of = {result.candidate: result for result in results}
        return np.tensordot(self.weights, [m.answers_to(of[m.candidate]) for m in self.members], 1)

    @cached_property
    def threshold(self) -> float | None:
        return self.objective.best_threshold(self.held_out.y, self.answers, self.held_out.weights)

    @cached_property
    def intervals(self) -> Intervals | None:
        if self.objective.n_classes:
            return None
        rows = self.held_out
        return fit_intervals(
            rows.y,
            self.answers,
            rows.weights,
            is_series=bool(rows.dataset.time),
            name=rows.dataset.target.name,
            copies=rows.dataset.copies[rows.rows],
            groups=rows.dataset.units[rows.rows] if rows.dataset.group else None,
        )

    @cached_property
    def losses(self) -> Floats:
        return self.objective.losses(self.held_out.y, self.answers)

    @cached_property
    def score(self) -> float:
        return self.score_of(slice(None))

    def score_of(self, places: Array | slice) -> float:
        rows = self.held_out.rows[places]
        y = self.held_out.dataset.y[rows]
        weights = self.held_out.dataset.weights_of(rows)
        return float(
            self.objective.scores(y, self.answers[None, places], weights, self.threshold)[0]
        )


def mean_error(model: Tuned | Blend, objective: Objective) -> float:
    rows = model.result if isinstance(model, Tuned) else model.held_out
    return float(np.average(objective.losses(rows.y, model.answers), weights=rows.weights))


def alone(member: Tuned, objective: Objective) -> Blend:
    return Blend(member.candidate.family, (member,), (1.0,), objective)


def blend(members: Sequence[Tuned], objective: Objective) -> Blend:
    """Weigh the members. One that holds training rows must help beyond noise."""
    whole = _weighed(members, objective)
    free = [member for member in members if not member.candidate.holds_rows]
    if not free or all(member in free for member in whole.members):
        return whole
    without = _weighed(free, objective)
    rows = whole.held_out
    units = rows.dataset.units[rows.rows]
    lead, error = mean_and_error(without.losses - whole.losses, rows.weights, units)
    return whole if lead > _BEYOND_NOISE * error else without


def _weighed(members: Sequence[Tuned], objective: Objective) -> Blend:
    rows = members[0].result
    sample = slice(None, None, len(rows.rows) // _MAX_ROWS + 1)
    answers = np.stack([member.answers[sample] for member in members])
    weights = rows.dataset.weights_of(rows.rows[sample])
    shares = blend_weights(answers, rows.y[sample], weights)
    kept = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
    return Blend(BLEND, tuple(members[i] for i in kept), tuple(shares[kept].tolist()), objective)


def blend_weights(answers: Floats, y: Array, weights: Floats | None = None) -> Floats:
    """Add whichever model most lowers the average's squared error, again and again.

    Weights come in steps of 5%, and are drawn towards equality by as much as the errors are
    uncertain, which keeps them from chasing noise.

    References
    ----------
    Caruana, Niculescu-Mizil, Crew and Ksikes (2004), Ensemble selection from libraries of models.
    """
    truth = y if answers.ndim == 2 else y[:, None] == np.arange(answers.shape[2])
    errors = (answers - truth).reshape(len(answers), len(y), -1)
    errors = errors if weights is None else errors * np.sqrt(weights)[:, None]
    flat = errors.reshape(len(answers), -1)
    products = flat @ flat.T
    of_best = np.square(errors[products.diagonal().argmin()]).sum(axis=1)
    return weights_from_products(products, of_best.std() * np.sqrt(len(y)))


def weights_from_products(products: Floats, uncertainty: Floats | float) -> Floats:
    """Take the products of the models' errors, shape (..., n_models, n_models).

    `uncertainty` is the standard error of the best model's total error.
    """
    pull = _SHRINKAGE * np.asarray(uncertainty)[..., None]
    own = np.einsum("...ii->...i", products) + pull
    counts = np.zeros(own.shape)
    for _ in range(_STEPS):
        growth = 2 * (np.einsum("...ij,...j->...i", products, counts) + pull * counts) + own
        is_full = np.count_nonzero(counts, axis=-1, keepdims=True) == _MAX_MEMBERS
        growth[is_full & (counts == 0)] = np.inf
        counts += growth.argmin(axis=-1, keepdims=True) == np.arange(own.shape[-1])
    return counts / _STEPS
