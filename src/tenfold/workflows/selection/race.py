"""Screening every candidate on a few folds, and finishing only those that could still matter."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import TypeVar

import numpy as np

from tenfold.base.sweep import Setting
from tenfold.runtime.threads import thread_map
from tenfold.runtime.wording import counted
from tenfold.workflows.data.dataset import Dataset
from tenfold.workflows.data.splitting import Fold
from tenfold.workflows.selection.blend import Blend, Tuned, alone, tune, weigh
from tenfold.workflows.selection.candidate import Candidate
from tenfold.workflows.selection.families import FAMILIES
from tenfold.workflows.selection.objective import Objective
from tenfold.workflows.selection.out_of_fold import FitFailed, OutOfFold, cross_validate
from tenfold.workflows.selection.plan import Contest

Entrant = TypeVar("Entrant", Candidate, Tuned)
Result = TypeVar("Result")

# Screening takes folds until they hold about this many rows, but no more than this share of them.
_SCREENING_ROWS = 800
_SCREENING_SHARE = 0.4
# More rows of one fold would hardly change the order of the candidates.
_MOST_SCREENING_ROWS = 5_000
# A row of a rare class is as much evidence as this many rows of even classes.
_WORTH_OF_A_RARE_ROW = 10
# Among candidates that tie, a fourth adds time and hardly ever wins.
_MOST_RIVALS = 3
# A lighter member changes the blend too little to be worth the remaining folds.
_LEAST_WEIGHT = 0.1
# The second stage of a candidate that has one lowers its error by about this share.
_GAIN_FROM_REFINING = 0.02
# A slow candidate, which has a limit on its rows or a slower second stage, must lower the blend's
# error by this share.
_WORTH_THE_TIME = 0.003
# Two pilots also average out each other's noise, which their second stages no longer have.
_WORTH_A_TWIN = 0.015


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
    In a table that `is_small`, the folds that screened are much of the verdict. There a candidate
    keeps all its settings, and is dropped only if it is clearly behind.

    One that the plan may not choose is only screened. If it would have gone on, the stand-ins are
    screened too, and may take its place.

    References
    ----------
    Kuhn (2014), Futility analysis in the cross-validation of machine learning models.
    """
    track = Track(train, folds, is_small, contest)
    screened = track.run("Screening", track.screen, candidates)
    going_on = _going_on(screened, contest, is_small)
    if not all(contest.plan.may_choose(tuned.candidate) for tuned in going_on):
        offers = (t.candidate.stand_ins(t.setting) for t in screened if t.candidate.stand_ins)
        if stand_ins := list(chain.from_iterable(offers)):
            screened += track.run("Screening", track.screen, stand_ins)
            # Only Tenfold's own families are here, and ties go to the first of them.
            screened.sort(key=lambda tuned: list(FAMILIES).index(tuned.candidate.family))
        allowed = [tuned for tuned in screened if contest.plan.may_choose(tuned.candidate)]
        going_on = _going_on(allowed, contest, is_small)
    finishers = track.run("Cross-validating", track.finish, going_on)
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


def _place(settings: Sequence[Setting], wanted: Setting) -> int:
    """Values are compared by identity, since a user's may be arrays or estimators."""
    return next(
        place
        for place, own in enumerate(settings)
        if own.keys() == wanted.keys() and all(own[name] is wanted[name] for name in own)
    )


def _screening_folds(train: Dataset, n_folds: int) -> int:
    evidence: float = len(train)
    if train.n_classes == 2:
        evidence = min(evidence, _WORTH_OF_A_RARE_ROW * np.bincount(train.y).min())
    if train.time:
        # Forward folds validate on only about half of the rows.
        evidence /= 2
    return math.ceil(n_folds * min(_SCREENING_ROWS / max(evidence, 1), _SCREENING_SHARE))


def _going_on(screened: list[Tuned], contest: Contest, is_small: bool) -> list[Tuned]:
    """Keep those that could win or help the blend, and the best of each family asked for."""
    if not screened:
        return []
    objective = contest.objective
    plan = contest.plan
    singles = [alone(tuned, objective) for tuned in screened]
    deficits = _deficits(singles)
    kept = set(_rivals(deficits, is_small))
    # The metric has the last word, and need not agree with the error.
    merits = np.array([objective.metric.sign * single.score for single in singles])
    kept.add(screened[np.nan_to_num(merits, nan=-np.inf).argmax()])
    if plan.blends:
        kept |= _helpers(screened, objective, is_small)
    if not plan.is_open or plan.prefer == "simple" or plan.effort == "thorough":
        best_of_family = {tuned.candidate.family: tuned for tuned in reversed(deficits)}
        kept.update(best_of_family.values())
    return [tuned for tuned in screened if tuned in kept]


def _deficits(singles: Sequence[Blend]) -> dict[Tuned, tuple[float, float]]:
    """Return how far each one's error is behind the least, with a standard error; best first."""
    leader = min(singles, key=lambda own: np.average(own.losses, weights=own.held_out.weights))
    deficits = {}
    for single in singles:
        (tuned,) = single.members
        deficit, error = leader.lead_over(single)
        if tuned.candidate.refine:
            deficit -= _GAIN_FROM_REFINING * leader.losses.mean()
        deficits[tuned] = (deficit, error)
    return dict(sorted(deficits.items(), key=lambda pair: pair[1][0]))


def _rivals(deficits: Mapping[Tuned, tuple[float, float]], is_small: bool) -> list[Tuned]:
    """Return those within a standard error of the leader, or two in a small table."""
    if is_small:
        return [tuned for tuned, (deficit, error) in deficits.items() if deficit <= 2 * error]
    rivals = [tuned for tuned, (deficit, error) in deficits.items() if deficit <= error]
    # Variants of one slow learner are close by nature, and go on together only if the blend gains.
    twins = [tuned for tuned in rivals if tuned.candidate.refine][1:]
    return [tuned for tuned in rivals if tuned not in twins][:_MOST_RIVALS]


def _helpers(screened: list[Tuned], objective: Objective, is_small: bool) -> set[Tuned]:
    """Return the blend's members, less any slow one that the others can stand in for."""
    mix = weigh(screened, objective)
    for member in mix.members[:0:-1]:
        candidate = member.candidate
        is_slow = candidate.max_rows or candidate.refine
        if not (is_slow and member in mix.members and len(mix.members) > 1):
            continue
        without = weigh([own for own in mix.members if own is not member], objective)
        if is_small:
            least_gain = 0.0
        elif candidate.refine and any(own.candidate.refine for own in without.members):
            least_gain = _WORTH_A_TWIN
        else:
            least_gain = _WORTH_THE_TIME
        gain, _ = mix.lead_over(without)
        if not gain > least_gain * mix.losses.mean():
            mix = without
    return {
        own for own, share in zip(mix.members, mix.weights, strict=True) if share >= _LEAST_WEIGHT
    }
