"""Finding a candidate's best setting, and its out-of-fold output."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import softmax

from tenfold.inference.ensemble import Calibration, TargetScale, per_class
from tenfold.runtime.arrays import Array, Floats, Ints
from tenfold.search.engine import predict_folds
from tenfold.workflows.supervised.calibration import fit_calibration
from tenfold.workflows.supervised.member import raw_method, target_scale
from tenfold.workflows.supervised.plan import Candidate, full_name
from tenfold.workflows.supervised.problem import Problem
from tenfold.workflows.supervised.splitting import Fold, thin_rows

_PILOT_ABOVE_ROWS = 3_000
_PILOT_VALIDATION_ROWS = 20_000
_TRAINING_ROWS_SCORED = 1_000
_COST_OF_VAGUENESS = 0.02


class FitFailed(Exception):
    """No setting of a candidate could be fitted in every fold."""


@dataclass(frozen=True)
class Runner:
    """Fits one candidate in folds, and scores what comes out."""

    problem: Problem
    candidate: Candidate
    executor: Any = None

    @cached_property
    def scale(self) -> TargetScale | None:
        if self.problem.objective.n_classes:
            return None
        return target_scale(self.problem.rows.y, self.candidate.log_target)

    @property
    def gives_probabilities(self) -> bool:
        return hasattr(self.candidate.steps[-1][1], "predict_proba")

    def target(self, y: Array) -> Array:
        if (scale := self.scale) is None:
            return y
        return ((y if scale.ceiling is None else np.log(y)) - scale.shift) / scale.scale

    def run(
        self,
        settings: Sequence[dict[str, Any]],
        folds: Sequence[Fold],
        on_share: Callable[[float], None] | None = None,
    ) -> list[Floats]:
        """Return each fold's raw output under every setting; NaN where a fit failed."""
        problem = self.problem
        method = raw_method(self.candidate.steps[-1][1], problem.objective.n_classes > 0)
        results = predict_folds(
            self.candidate.pipeline(),
            settings,
            problem.prepared,
            self.target(problem.rows.y),
            folds,
            [method],
            executor=self.executor,
            on_fold=on_share,
        )
        errors = {i: error for result in results for i, error in result.errors.items()}
        if len(errors) == len(settings):
            raise FitFailed(errors[0].strip().splitlines()[-1])
        raw = [np.asarray(result.outputs[method], dtype=np.float64) for result in results]
        raw = [x.reshape(*x.shape[:2], -1) for x in raw]
        for outputs in raw:
            outputs[list(errors)] = np.nan
        if problem.objective.n_classes:
            seen = np.unique(problem.rows.y)
            n_classes = problem.objective.n_classes
            raw = [per_class(x, seen, n_classes, self.gives_probabilities) for x in raw]
        return raw

    def rough_answers(self, raw: Floats, y: Array) -> Floats:
        """Turn a stack of raw outputs into answers that are good enough to rank settings."""
        objective = self.problem.objective
        if (scale := self.scale) is not None:
            return scale.apply(raw)
        if objective.metric == "log_loss":
            n_classes, form = objective.n_classes, self.gives_probabilities
            return np.stack(
                [fit_calibration(x, y, n_classes, form).apply(x) for x in np.nan_to_num(raw)]
            )
        return raw if self.gives_probabilities else softmax(np.arcsinh(raw), axis=-1)

    def scores(self, outputs: Sequence[Floats], rows: Sequence[Ints]) -> Floats:
        """Score each fold's raw outputs for its rows, shape (n_settings, n_folds)."""
        objective = self.problem.objective.for_ranking_settings()
        raw, y = np.concatenate(outputs, axis=1), self.problem.rows.y[np.concatenate(rows)]
        folds = np.repeat(np.arange(len(rows)), [len(part) for part in rows])
        scores = objective.fold_scores(y, objective.outputs(self.rough_answers(raw, y)), folds)
        return np.where(np.isnan(raw).reshape(len(raw), -1).any(1, keepdims=True), np.nan, scores)

    def run_and_score(
        self,
        settings: Sequence[dict[str, Any]],
        folds: Sequence[Fold],
        on_share: Callable[[float], None] | None = None,
    ) -> tuple[list[Floats], Floats, Floats]:
        """Return the raw outputs, their fold scores, and each setting's mean training score."""
        size = _TRAINING_ROWS_SCORED // len(folds) + 1
        seen = [thin_rows(train, size, None, seed) for seed, (train, _) in enumerate(folds)]
        valid = [rows for _, rows in folds]
        asked = [(train, np.r_[rows, own]) for (train, rows), own in zip(folds, seen, strict=True)]
        raw = self.run(settings, asked, on_share)
        of_valid = [x[:, : len(rows)] for x, rows in zip(raw, valid, strict=True)]
        of_seen = [x[:, len(rows) :] for x, rows in zip(raw, valid, strict=True)]
        return of_valid, self.scores(of_valid, valid), self.scores(of_seen, seen).mean(axis=1)

    def vagueness(self, outputs: Sequence[Floats], folds: Sequence[Fold]) -> Floats | float:
        """Return each setting's Brier score over that of the class shares.

        A heavily penalised model can order rows well with nearly constant probabilities, which no
        calibrator can stretch reliably. Among settings that score alike, it must not win.
        """
        objective = self.problem.objective
        if not objective.n_classes or objective.metric == "log_loss":
            return 0.0
        y = self.problem.rows.y[np.concatenate([valid for _, valid in folds])]
        answers = self.rough_answers(np.concatenate(outputs, axis=1), y)
        brier = (
            1 - 2 * answers[:, np.arange(len(y)), y] + np.einsum("snk,snk->sn", answers, answers)
        )
        return brier.mean(axis=1) / max(1 - np.sum((np.bincount(y) / len(y)) ** 2), 1 / len(y))

    def best(self, fold_scores: Floats, vagueness: Floats | float = 0.0) -> int:
        gains = self.problem.objective.sign * fold_scores.mean(axis=1)
        gains -= _COST_OF_VAGUENESS * np.minimum(vagueness, 1)
        if not np.isfinite(gains).any():
            raise FitFailed("its scores are undefined in these folds")
        # Equal scores can differ in the last bits, and must still go to the first.
        top = np.nanmax(gains)
        return int(np.argmax(gains >= top - 1e-12 * abs(top)))


@dataclass(frozen=True)
class Profile:
    """Scores along a candidate's axis, with its other settings at their best."""

    values: list[Any]
    train: Floats
    fold_scores: Floats


@dataclass(frozen=True)
class Trial:
    """A tuned candidate. `raw` is its output for `problem.validated`, and `gain` its merit."""

    family: str
    runner: Runner
    setting: dict[str, Any]
    raw: Floats
    gain: float
    profile: Profile
    seconds: float
    note: str
    calibrators: dict[int, Calibration] = field(default_factory=dict)

    @property
    def candidate(self) -> Candidate:
        return self.runner.candidate


def _along_axis(candidate: Candidate, best: int) -> list[int]:
    axis, chosen = full_name(candidate.axis), candidate.settings[best]
    return [i for i, s in enumerate(candidate.settings) if {**s, axis: chosen[axis]} == chosen]


def _pilot_folds(problem: Problem, candidate: Candidate, folds: list[Fold]) -> list[Fold]:
    """Return the folds on which settings compete: all of them, unless the table is large."""
    if candidate.pilot_rows is None or len(problem.rows) <= _PILOT_ABOVE_ROWS:
        return folds
    y, is_classes = problem.rows.y, problem.objective.n_classes == 2
    # Evidence about a rare class comes from its rows, however many the others are.
    evidence = min(len(y), 10 * np.bincount(y).min()) if is_classes else len(y)
    n_folds = max(2, math.ceil(len(folds) * 1_500 / max(evidence, 1)))
    return [
        (
            problem.thinned(train, candidate.pilot_rows),
            problem.thinned(valid, _PILOT_VALIDATION_ROWS),
        )
        for train, valid in folds[:n_folds]
    ]


def _sampling_note(problem: Problem, folds: list[Fold], pilot: list[Fold]) -> str:
    def sample_size(used: list[Fold], whole: list[Fold]) -> str:
        size = len(used[0][0])
        return f"about {float(f'{size:.2g}'):,.0f} rows" if size < len(whole[0][0]) else ""

    parts = [f"{len(pilot)} folds" if len(pilot) < len(folds) else "", sample_size(pilot, folds)]
    notes = [f"tuned on {' of '.join(filter(None, parts))}"] if any(parts) else []
    if size := sample_size(folds, problem.folds):
        notes.append(f"fitted on a sample of {size}")
    return "; ".join(notes)


def tune(family: str, runner: Runner, on_share: Callable[[float], None]) -> Trial:
    """Choose the setting with the best mean score over folds. Shares of the work sum to 1."""
    start, problem, candidate = time.perf_counter(), runner.problem, runner.candidate
    folds = [(problem.thinned(train, candidate.max_rows), valid) for train, valid in problem.folds]
    pilot = _pilot_folds(problem, candidate, folds)
    is_whole = [sum(map(len, a)) == sum(map(len, b)) for a, b in zip(pilot, folds, strict=False)]
    remaining = folds[len(pilot) :] if all(is_whole) else folds
    pilot_share = 0.6 if remaining else 1.0

    outputs, scores, train_scores = runner.run_and_score(
        candidate.settings, pilot, lambda share: on_share(share * pilot_share)
    )
    best = runner.best(scores, runner.vagueness(outputs, pilot))
    along = _along_axis(candidate, best)
    values = [candidate.settings[i][full_name(candidate.axis)] for i in along]
    profile = Profile(values, train_scores[along], scores[along])

    finalists = along[: along.index(best) + 2] if candidate.path else [best]
    settings = [candidate.settings[i] for i in finalists]
    outputs = [raw[finalists] for raw in outputs] if all(is_whole) else []
    if remaining:
        outputs += runner.run(settings, remaining, lambda share: on_share(share * 0.4))
    scores = runner.scores(outputs, [valid for _, valid in folds])
    best = runner.best(scores, runner.vagueness(outputs, folds))
    return Trial(
        family=family,
        runner=runner,
        setting=settings[best],
        raw=np.concatenate([raw[best] for raw in outputs]),
        gain=float(problem.objective.sign * scores[best].mean()),
        profile=profile,
        seconds=time.perf_counter() - start,
        note=_sampling_note(problem, folds, pilot),
    )
