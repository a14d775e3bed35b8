"""Tuning every family, ranking them, and choosing the winner."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from tenfold.results.progress import Progress
from tenfold.results.study import Entry
from tenfold.runtime.arrays import Floats
from tenfold.runtime.errors import InputError
from tenfold.runtime.wording import quoted
from tenfold.workflows.supervised.candidates import BLEND, FAMILIES
from tenfold.workflows.supervised.combining import Contender, contend
from tenfold.workflows.supervised.plan import EFFORTS, Shape, Skipped
from tenfold.workflows.supervised.problem import Problem
from tenfold.workflows.supervised.tuning import FitFailed, Runner, Trial, tune

_BLEND_POOL = 6


@dataclass(frozen=True)
class ContestRule:
    """`models` is empty unless the user named some."""

    models: Sequence[str] = ()
    effort: str = "normal"
    prefer: str = "best"

    def __post_init__(self) -> None:
        for option, given, known in (
            ("--models", self.models, (*FAMILIES, BLEND)),
            ("--effort", [self.effort], EFFORTS),
            ("--prefer", [self.prefer], ("best", "simple")),
        ):
            if unknown := [value for value in given if value not in known]:
                raise InputError(
                    f"{option} has no {quoted(unknown[0])}. Choose from {', '.join(known)}."
                )

    @property
    def families(self) -> list[str]:
        """A blend that is named alone draws on every family."""
        return [family for family in FAMILIES if family in self.models] or list(FAMILIES)


@dataclass(frozen=True)
class Contest:
    winner: Contender
    leaderboard: list[Entry]
    trials: list[Trial]


def standard_error(fold_scores: Floats) -> float:
    n_folds = len(fold_scores)
    return float(fold_scores.std(ddof=1) / np.sqrt(n_folds)) if n_folds > 1 else 0.0


def cannot_be_told_apart(first: Floats, second: Floats, validation_ratio: float) -> bool:
    """A paired t-test over folds at 5%, corrected for the training rows that folds share.

    References
    ----------
    Nadeau and Bengio (2003), Inference for the generalization error.
    """
    if len(first) != len(second) or len(first) < 2:
        return bool(first.mean() == second.mean())
    gaps, n_folds = first - second, len(first)
    error = np.sqrt((1 / n_folds + validation_ratio) * gaps.var(ddof=1))
    return bool(abs(gaps.mean()) <= special.stdtrit(n_folds - 1, 0.975) * error)


def _tune_family(
    family: str, problem: Problem, shape: Shape, executor: Any, progress: Progress
) -> tuple[list[Trial], list[str]]:
    """Return the candidates that could be tuned, and what became of the others."""
    candidates, trials, notes = [], [], []
    try:
        for candidate in FAMILIES[family](shape):
            candidates.append(candidate)
    except Skipped as reason:
        notes.append(f"{'partly ' if candidates else ''}skipped: {reason}")
    if candidates:
        progress.stage(f"Tuning {family}", len(candidates))
    for candidate in candidates:
        try:
            trials.append(tune(family, Runner(problem, candidate, executor), progress.advance))
        except FitFailed as reason:
            notes.append(f"{candidate.title} failed: {reason}")
    return trials, notes


def _entry(contender: Contender, trials: list[Trial], seconds: float, notes: list[str]) -> Entry:
    mix = contender.mix
    if len(mix.trials) > 1:
        params = {t.candidate.full_title: w for t, w in zip(mix.trials, mix.weights, strict=True)}
    else:
        params = {name.split("__")[-1]: value for name, value in mix.trials[0].setting.items()}
        notes = [mix.trials[0].note, *notes]
    return Entry(
        model=contender.family,
        title=contender.title,
        params=params,
        cv_score=float(contender.fold_scores.mean()),
        cv_std_error=standard_error(contender.fold_scores),
        seconds=round(seconds, 3),
        settings_tried=sum(len(trial.candidate.settings) for trial in trials),
        note="; ".join(filter(None, notes)),
    )


def hold_contest(
    problem: Problem, shape: Shape, rule: ContestRule, executor: Any, progress: Progress
) -> Contest:
    scored: list[tuple[Contender, Entry]] = []
    absent: list[Entry] = []
    all_trials: list[Trial] = []
    for family in rule.families:
        start = time.perf_counter()
        trials, notes = _tune_family(family, problem, shape, executor, progress)
        all_trials += trials
        if trials:
            contender = contend(family, [max(trials, key=lambda trial: trial.gain)], problem)
            scored.append(
                (contender, _entry(contender, trials, time.perf_counter() - start, notes))
            )
        else:
            absent.append(Entry(family, family, note="; ".join(notes)))
    if not scored:
        reasons = "; ".join(f"{entry.model}: {entry.note}" for entry in absent)
        raise InputError(f"No model could be fitted ({reasons}). Try other --models.")

    if not rule.models or BLEND in rule.models:
        progress.stage("Blending the best")
        start = time.perf_counter()
        pool = sorted(all_trials, key=lambda trial: -trial.gain)[:_BLEND_POOL]
        blend = contend(BLEND, pool, problem)
        if len(blend.mix.trials) > 1:
            scored.append((blend, _entry(blend, [], time.perf_counter() - start, [])))
        else:
            absent.append(Entry(BLEND, BLEND, note="skipped: one model took all the weight"))

    sign = problem.objective.sign
    ranked = sorted(scored, key=lambda pair: -sign * float(f"{pair[1].cv_score:.12g}"))
    top = ranked[0][0]
    ratio = float(np.mean([len(valid) / len(train) for train, valid in problem.folds]))
    if len(top.fold_scores) < len(problem.folds):
        ratio = max(ratio, 1 / max(len(top.fold_scores) - 1, 1))
    tied = [c for c, _ in scored if cannot_be_told_apart(top.fold_scores, c.fold_scores, ratio)]
    winner = tied[0] if rule.prefer == "simple" else top
    if list(rule.models) == [BLEND] and scored[-1][0].family == BLEND:
        winner = scored[-1][0]
    tied_families = {contender.family for contender in tied}
    leaderboard = [replace(entry, tied=entry.model in tied_families) for _, entry in ranked]
    return Contest(winner, leaderboard + absent, all_trials)
