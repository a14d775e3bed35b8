"""Calibrators, blend weights and thresholds, all learned from out-of-fold output.

They are cross-fitted: each part of the rows is answered with those learned from the other parts,
so that they cannot flatter a place on the leaderboard.
"""

from dataclasses import dataclass

import numpy as np
from sklearn.pipeline import Pipeline

from tenfold.inference.ensemble import Calibration, Ensemble, TargetScale
from tenfold.inference.model import Model
from tenfold.inference.predictors import Supervised
from tenfold.runtime.arrays import Array, Floats, Ints, PreparedRows
from tenfold.runtime.threads import thread_map
from tenfold.workflows.supervised.calibration import fit_calibration
from tenfold.workflows.supervised.member import member_of
from tenfold.workflows.supervised.problem import Problem, Rows
from tenfold.workflows.supervised.residuals import fit_intervals
from tenfold.workflows.supervised.splitting import thin_rows
from tenfold.workflows.supervised.tuning import Trial

_MAX_PARTS = 5
_MAX_ROWS = 50_000
_MAX_MEMBERS = 5
_BLEND_STEPS = 20
_SHRINKAGE = 2.5
_NO_PART = -1


def blend_weights(answers: Floats, y: Array) -> Floats:
    """Add whichever model most lowers the average's squared error, again and again.

    Weights come in steps of 5%, and are drawn towards equality by as much as the errors are
    uncertain, which keeps them from chasing noise.

    References
    ----------
    Caruana, Niculescu-Mizil, Crew and Ksikes (2004), Ensemble selection from libraries of models.
    """
    truth = y if answers.ndim == 2 else y[:, None] == np.arange(answers.shape[2])
    errors = (answers - truth).reshape(len(answers), -1)
    products, counts = errors @ errors.T, np.zeros(len(answers))
    products += np.eye(len(answers)) * _SHRINKAGE * products.diagonal().min() / np.sqrt(len(y))
    for _ in range(_BLEND_STEPS):
        growth = 2 * products @ counts + products.diagonal()
        if np.count_nonzero(counts) == _MAX_MEMBERS:
            growth[counts == 0] = np.inf
        counts[growth.argmin()] += 1
    return counts / _BLEND_STEPS


@dataclass(frozen=True)
class Mix:
    """Tuned candidates with all that turns their raw output into one answer."""

    trials: list[Trial]
    finishes: list[Calibration | TargetScale]
    weights: list[float]
    threshold: float | None

    def answers(self, rows: Ints) -> Floats:
        members = zip(self.trials, self.finishes, self.weights, strict=True)
        return np.sum([weight * finish.apply(t.raw[rows]) for t, finish, weight in members], axis=0)


def _learn_mix(trials: list[Trial], problem: Problem, rows: Ints, held_out: int) -> Mix:
    objective, y = problem.objective, problem.rows.y[problem.validated]

    def finish(trial: Trial) -> Calibration | TargetScale:
        if (scale := trial.runner.scale) is not None:
            return scale
        if held_out not in trial.calibrators:
            form = trial.runner.gives_probabilities
            fitted = fit_calibration(trial.raw[rows], y[rows], objective.n_classes, form)
            trial.calibrators[held_out] = fitted
        return trial.calibrators[held_out]

    finishes = [finish(trial) for trial in trials]
    if len(trials) == 1 and not objective.tunes_threshold:
        return Mix(trials, finishes, [1.0], None)
    # An even sample: weights and thresholds depend on the classes' true shares.
    sample = thin_rows(rows, _MAX_ROWS, None, problem.seed)
    answers = np.stack([f.apply(t.raw[sample]) for t, f in zip(trials, finishes, strict=True)])
    weights = blend_weights(answers, y[sample])
    threshold = objective.best_threshold(y[sample], np.tensordot(weights, answers, 1))
    kept = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
    return Mix(
        [trials[i] for i in kept], [finishes[i] for i in kept], weights[kept].tolist(), threshold
    )


@dataclass(frozen=True)
class Contender:
    """A line of the leaderboard: a mix, its cross-fitted answers and their score in each fold."""

    family: str
    mix: Mix
    answers: Floats
    fold_scores: Floats

    @property
    def title(self) -> str:
        trials = self.mix.trials
        return f"blend of {len(trials)} models" if trials[1:] else trials[0].candidate.full_title

    def predictor(self, problem: Problem, rows: Rows, group: str | None) -> Model:
        """Fit the members on `rows`. What was learned out of fold stays as it is."""
        mix, objective = self.mix, problem.objective
        prepared = problem.prepared if rows is problem.rows else problem.prepare(rows)
        fitted = thread_map(lambda trial: fit_trial(trial, prepared, rows.y), mix.trials)
        members = [
            member_of(*parts) for parts in zip(fitted, mix.finishes, mix.weights, strict=True)
        ]
        y = problem.rows.y[problem.validated]
        bands = None if objective.n_classes else fit_intervals(y, self.answers)
        predictor = Supervised(
            self.title,
            objective.target,
            objective.metric,
            Ensemble(tuple(members)),
            objective.positive,
            mix.threshold,
            bands,
            group,
        )
        return Model(problem.columns, predictor)


def fit_trial(trial: Trial, prepared: PreparedRows, y: Array) -> Pipeline:
    problem, candidate = trial.runner.problem, trial.candidate
    classes = y if problem.objective.n_classes else None
    chosen = thin_rows(np.arange(len(y)), candidate.max_rows, classes, problem.seed)
    return candidate.pipeline(trial.setting).fit(prepared[chosen], trial.runner.target(y[chosen]))


def contend(family: str, trials: list[Trial], problem: Problem) -> Contender:
    """Score one trial, or the blend of several, as it would be used."""
    objective, folds = problem.objective, problem.fold_of_validated
    everything = np.arange(len(folds))
    parts = folds % _MAX_PARTS if len(problem.folds) > 1 else everything % 2
    answers, outputs, order = [], [], []
    for part in np.unique(parts).tolist():
        mix = _learn_mix(trials, problem, everything[parts != part], part)
        order.append(everything[parts == part])
        answers.append(mix.answers(order[-1]))
        outputs.append(objective.outputs(answers[-1], mix.threshold))
    restore = np.argsort(np.concatenate(order))
    y = problem.rows.y[problem.validated]
    (scores,) = objective.fold_scores(y, np.concatenate(outputs)[restore][None], folds)
    mix = _learn_mix(trials, problem, everything, _NO_PART)
    return Contender(family, mix, np.concatenate(answers)[restore], scores)
