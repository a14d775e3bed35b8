"""Screening every candidate on a few folds, and finishing only those that could still matter."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np

from tenfold.base.sweep import Setting
from tenfold.runtime.threads import thread_map
from tenfold.runtime.wording import counted
from tenfold.workflows.data.dataset import Dataset
from tenfold.workflows.data.splitting import Fold, evidence_in
from tenfold.workflows.selection.blend import Tuned, alone, blend, mean_error, tune
from tenfold.workflows.selection.candidate import Candidate
from tenfold.workflows.selection.out_of_fold import (
    FitFailed,
    OutOfFold,
    cross_validate,
    fit_until_stalled,
)
from tenfold.workflows.selection.plan import Contest, Plan

Entrant = TypeVar("Entrant", Candidate, Tuned)
Result = TypeVar("Result")

# Screening takes folds until they hold about this many rows, but no more than this share of them.
_SCREENING_ROWS = 800
_SCREENING_SHARE = 0.4
# More rows of one fold would hardly change the order of the candidates.
_MOST_SCREENING_ROWS = 5_000
# A lighter member changes the blend too little to be worth the remaining folds.
_LEAST_WEIGHT = 0.1
# Where fits are slow, a further member must lower the blend's error by this share.
_WORTH_THE_TIME = 0.005
# Boosting has stalled when its last rounds have lowered its loss by under about this share.
_STALLED = 3e-4


@dataclass(frozen=True)
class Race:
    """The `finishers` met every fold. `screened` has each candidate's early standing."""

    finishers: list[OutOfFold]
    screened: list[Tuned]
    failures: dict[Candidate, str]
    n_screening_folds: int


def race(
    candidates: Sequence[Candidate],
    train: Dataset,
    folds: Sequence[Fold],
    is_small: bool,
    contest: Contest,
) -> Race:
    """Screen the candidates on the first folds, and take the promising ones through the rest.

    Every choice comes from the data and none from the clock, so that a seed repeats a run.
    In a table that `is_small`, the folds that screened are much of the verdict. There every
    candidate goes on, with all its settings.

    One that the plan may not choose is only screened.

    References
    ----------
    Kuhn (2014), Futility analysis in the cross-validation of machine learning models.
    """
    track = Track(train, folds, is_small, contest)
    screened = track.run("Screening", track.screen, candidates)
    allowed = [tuned for tuned in screened if contest.plan.may_choose(tuned.candidate)]
    if is_small:
        finishers = track.run("Cross-validating", track.finish, allowed)
    else:
        finishers = _finish_promising(track, allowed, contest)
    return Race(finishers, screened, track.failures, track.n_screening_folds)


class Track:
    """Runs candidates over the folds, and keeps the reasons of those that fail."""

    def __init__(
        self, train: Dataset, folds: Sequence[Fold], is_small: bool, contest: Contest
    ) -> None:
        self._train = train
        self._folds = folds
        self._is_small = is_small
        self._contest = contest
        self.n_screening_folds = _screening_folds(train, len(folds))
        self.failures: dict[Candidate, str] = {}

    def screen(self, candidate: Candidate) -> Tuned:
        folds = [
            (rows, self._train.sample(_MOST_SCREENING_ROWS, valid))
            for rows, valid in self._folds[: self.n_screening_folds]
        ]
        limit = candidate.max_rows
        if candidate.pilot_rows and not self._is_small:
            limit = candidate.pilot_rows
        executor = self._contest.executor
        result = cross_validate(candidate, self._train, folds, limit, executor, with_seen=True)
        return tune(result, self._contest.objective)

    def finish(self, tuned: Tuned) -> OutOfFold:
        pilot = tuned.result
        candidate = tuned.candidate
        if not self._is_small:
            candidate = replace(candidate.narrowed(tuned.setting), family=candidate.family)
        if pilot.candidate.refine and len(self._folds) == 1 and not self._is_small:
            tol = _STALLED * _unexplained(tuned)
            result = fit_until_stalled(candidate, self._train, self._folds[0], tol)
            return replace(result, pilot=pilot)
        parts = []
        folds = self._folds
        if self._still_counts(pilot):
            kept = [_place(pilot.candidate.settings, own) for own in candidate.settings]
            parts.append(replace(pilot, raw=pilot.raw[kept], seconds=0.0))
            folds = folds[self.n_screening_folds :]
        if folds:
            executor = self._contest.executor
            parts.append(
                cross_validate(candidate, self._train, folds, candidate.max_rows, executor)
            )
        rows = np.concatenate([part.rows for part in parts])
        raw = np.concatenate([part.raw for part in parts], axis=1)
        if np.isnan(raw).any(axis=(1, 2)).all():
            raise FitFailed("no setting could be fitted in every fold")
        last = parts[-1]
        return OutOfFold(candidate, self._train, rows, raw, last.seconds, last.note, pilot=pilot)

    def _still_counts(self, pilot: OutOfFold) -> bool:
        """Say whether screening used whole folds and the same learner, so need not be repeated."""
        n_rows = sum(len(valid) for _, valid in self._folds[: self.n_screening_folds])
        is_whole = len(pilot.rows) == n_rows and not pilot.note
        return is_whole and (self._is_small or pilot.candidate.refine is None)

    def run(
        self, title: str, step: Callable[[Entrant], Result], entrants: Sequence[Entrant]
    ) -> list[Result]:
        if not entrants:
            return []
        progress = self._contest.progress

        def attempt(entrant: Entrant) -> Result | None:
            try:
                return step(entrant)
            except FitFailed as reason:
                candidate = entrant.candidate if isinstance(entrant, Tuned) else entrant
                self.failures[candidate] = str(reason)
                return None
            finally:
                progress.advance()

        progress.stage(f"{title} {counted(len(entrants), 'model')}", len(entrants))
        # The slowest families come last, and should start first. A cluster has its own workers.
        n_jobs = None if self._contest.executor is None else 1
        results = thread_map(attempt, entrants[::-1], n_jobs)
        return [result for result in results[::-1] if result is not None]


def _unexplained(tuned: Tuned) -> float:
    """Return the mean squared error of probabilities, or of a number's z-scores."""
    y = tuned.result.y
    if n_classes := tuned.result.dataset.n_classes:
        return float(np.square(tuned.answers - np.eye(n_classes)[y]).sum(axis=1).mean())
    return float(np.square(tuned.answers - y).mean() / (y.var() or 1.0))


def _place(settings: Sequence[Setting], wanted: Setting) -> int:
    """Values are compared by identity, since a user's may be arrays or estimators."""
    return next(
        place
        for place, own in enumerate(settings)
        if own.keys() == wanted.keys() and all(own[name] is wanted[name] for name in own)
    )


def _screening_folds(train: Dataset, n_folds: int) -> int:
    evidence = evidence_in(train)
    if train.time:
        # Forward folds validate on only about half of the rows.
        evidence /= 2
    return math.ceil(n_folds * min(_SCREENING_ROWS / max(evidence, 1), _SCREENING_SHARE))


def _going_on(screened: list[Tuned], contest: Contest) -> list[Tuned]:
    """Keep the leaders, those that the blend draws on, and the best of each family asked for."""
    if not screened:
        return []
    objective = contest.objective
    plan = contest.plan
    by_error = sorted(screened, key=partial(mean_error, objective=objective))
    # The metric has the last word, and need not agree with the error.
    merits = [objective.metric.sign * alone(tuned, objective).score for tuned in screened]
    kept = {by_error[0], screened[np.nan_to_num(merits, nan=-np.inf).argmax()]}
    if plan.blends:
        mix = blend(screened, objective)
        pairs = zip(mix.members, mix.weights, strict=True)
        kept.update(member for member, weight in pairs if weight >= _LEAST_WEIGHT)
    if _wants_every_family(plan):
        kept.update({tuned.candidate.family: tuned for tuned in reversed(by_error)}.values())
    return [tuned for tuned in screened if tuned in kept]


def _wants_every_family(plan: Plan) -> bool:
    return not plan.is_open or plan.prefer == "simple" or plan.effort == "thorough"


def _finish_promising(track: Track, screened: list[Tuned], contest: Contest) -> list[OutOfFold]:
    """On a sample, others can seem to add what boosting will learn from all the rows by itself.

    So the best candidate that has a second stage finishes first, and the rest must add to that.
    """
    going_on = _going_on(screened, contest)
    pilots = [tuned for tuned in going_on if tuned.candidate.refine and tuned.result.note]
    objective = contest.objective
    finishers: list[OutOfFold] = []
    if pilots and not _wants_every_family(contest.plan):
        first = min(pilots, key=partial(mean_error, objective=objective))
        going_on.remove(first)
        finishers = track.run("Cross-validating", track.finish, [first])
        for result in finishers:
            leader = tune(result.take(np.isin(result.rows, first.result.rows)), objective)
            bar = (1 - _WORTH_THE_TIME) * mean_error(leader, objective)
            pairs = {tuned: blend([leader, tuned], objective) for tuned in going_on}
            going_on = [tuned for tuned in going_on if mean_error(pairs[tuned], objective) < bar]
    finishers += track.run("Cross-validating", track.finish, going_on)
    # Ties go to the first, so the finishers keep the order in which they entered.
    return [own for tuned in screened for own in finishers if own.pilot is tuned.result]
