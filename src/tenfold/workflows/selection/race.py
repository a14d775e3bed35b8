"""Screening every candidate on a few folds, and finishing only those that could still matter."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, TypeVar

import numpy as np

from tenfold.base.sweep import Setting
from tenfold.results.progress import Progress
from tenfold.runtime.threads import thread_map
from tenfold.runtime.wording import counted
from tenfold.workflows.data.dataset import Dataset
from tenfold.workflows.data.splitting import Fold
from tenfold.workflows.selection.blend import Tuned, alone, tune, weigh
from tenfold.workflows.selection.candidate import Candidate
from tenfold.workflows.selection.families import FAMILIES
from tenfold.workflows.selection.objective import Objective
from tenfold.workflows.selection.out_of_fold import FitFailed, OutOfFold, cross_validate
from tenfold.workflows.selection.plan import Plan

# Screening takes folds until they hold about this many rows, but no more than this share of them.
_SCREENING_ROWS, _SCREENING_SHARE = 800, 0.4
Result = TypeVar("Result")
_MOST_SCREENING_ROWS = 5_000
_MOST_RIVALS = 3
_LEAST_WEIGHT = 0.1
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
    is_tested: bool,
    objective: Objective,
    plan: Plan,
    executor: Any,
    progress: Progress,
) -> Race:
    """Every choice comes from the data and none from the clock, so that a seed repeats a run.

    Where every row `is_tested`, the folds that screened are test rows too. There a candidate keeps
    all its settings, and is dropped only if it is clearly behind.

    One that the plan may not choose is only screened. If it would have gone on, the stand-ins are
    screened too, and may take its place.

    References
    ----------
    Kuhn (2014), Futility analysis in the cross-validation of machine learning models.
    """
    count = _screening_folds(train, len(folds))
    first = [(rows, train.sample(_MOST_SCREENING_ROWS, valid)) for rows, valid in folds[:count]]
    failures = {}

    def screen(candidate: Candidate) -> Tuned:
        limit = candidate.max_rows if is_tested else candidate.pilot_rows or candidate.max_rows
        return tune(
            cross_validate(candidate, train, first, limit, executor, with_seen=True), objective
        )

    def finish(tuned: Tuned) -> OutOfFold:
        pilot, candidate = tuned.result, tuned.candidate
        is_whole = len(pilot.rows) == sum(len(valid) for _, valid in folds[:count])
        is_reused = is_whole and not pilot.note and (is_tested or candidate.refine is None)
        if not is_tested:
            candidate = replace(candidate.narrowed(tuned.setting), family=candidate.family)
        parts = []
        if is_reused:
            kept = [_place(pilot.candidate.settings, own) for own in candidate.settings]
            parts.append(replace(pilot, raw=pilot.raw[kept], seconds=0.0))
        if rest := folds[count:] if is_reused else folds:
            parts.append(cross_validate(candidate, train, rest, candidate.max_rows, executor))
        rows = np.concatenate([part.rows for part in parts])
        raw = np.concatenate([part.raw for part in parts], axis=1)
        if np.isnan(raw).any(axis=(1, 2)).all():
            raise FitFailed("no setting could be fitted in every fold")
        return OutOfFold(
            candidate, train, rows, raw, parts[-1].seconds, parts[-1].note, pilot=pilot
        )

    def run(title: str, step: Callable[[Any], Result], entrants: Sequence[Any]) -> list[Result]:
        def attempt(entrant: Any) -> list[Result]:
            try:
                return [step(entrant)]
            except FitFailed as reason:
                failures[getattr(entrant, "candidate", entrant)] = str(reason)
                return []
            finally:
                progress.advance()

        progress.stage(f"{title} {counted(len(entrants), 'model')}", len(entrants))
        # The slowest families come last, and should start first. A cluster has its own workers.
        done = thread_map(attempt, entrants[::-1], None if executor is None else 1)
        return list(chain.from_iterable(done[::-1]))

    screened = run("Screening", screen, candidates)
    going_on = _going_on(screened, objective, plan, is_tested)
    if not all(plan.may_choose(tuned.candidate) for tuned in going_on):
        offers = (t.candidate.stand_ins(t.setting) for t in screened if t.candidate.stand_ins)
        if stand_ins := list(chain.from_iterable(offers)):
            screened += run("Screening", screen, stand_ins)
            # Only Tenfold's own families are here, and ties go to the first of them.
            screened.sort(key=lambda tuned: list(FAMILIES).index(tuned.candidate.family))
        allowed = [tuned for tuned in screened if plan.may_choose(tuned.candidate)]
        going_on = _going_on(allowed, objective, plan, is_tested)
    return Race(run("Cross-validating", finish, going_on), screened, failures, count)


def _place(settings: Sequence[Setting], wanted: Setting) -> int:
    """Values are compared by identity, since a user's may be arrays or estimators."""
    return next(
        place
        for place, own in enumerate(settings)
        if own.keys() == wanted.keys() and all(own[name] is wanted[name] for name in own)
    )


def _screening_folds(train: Dataset, n_folds: int) -> int:
    # Evidence about a rare class comes from its rows, however many the others are.
    evidence = (
        min(len(train), 10 * np.bincount(train.y).min()) if train.n_classes == 2 else len(train)
    )
    evidence = max(evidence / (2 if train.time else 1), 1)
    return math.ceil(n_folds * min(_SCREENING_ROWS / evidence, _SCREENING_SHARE))


def _going_on(
    screened: list[Tuned], objective: Objective, plan: Plan, is_tested: bool
) -> list[Tuned]:
    """Keep those that could win or help the blend, and the best of each family asked for."""
    if not screened:
        return []
    singles = [alone(tuned, objective) for tuned in screened]
    leader = min(
        singles, key=lambda single: np.average(single.losses, weights=single.held_out.weights)
    )
    behind = {}
    for single in singles:
        lead, error = leader.lead_over(single)
        # A pilot that is going to be refined will gain a little.
        headroom = 0.02 * leader.losses.mean() if single.members[0].candidate.refine else 0.0
        behind[single.members[0]] = (lead - headroom, error)
    ranked = sorted(behind, key=lambda tuned: behind[tuned][0])
    rivals = [t for t in ranked if behind[t][0] <= (2 if is_tested else 1) * behind[t][1]]
    # Variants of one slow learner are close by nature, and go on together only if the blend gains.
    twins = [tuned for tuned in rivals if tuned.candidate.refine][1:]
    kept = set(rivals if is_tested else [t for t in rivals if t not in twins][:_MOST_RIVALS])
    # The metric has the last word, and need not agree with the error.
    sign = objective.metric.sign
    kept.add(
        max(singles, key=lambda single: np.nan_to_num(sign * single.score, nan=-np.inf)).members[0]
    )
    if plan.blends:
        kept |= _helpers(screened, objective, is_tested)
    if not plan.is_open or plan.prefer == "simple" or plan.effort == "thorough":
        kept |= set({tuned.candidate.family: tuned for tuned in ranked[::-1]}.values())
    return [tuned for tuned in screened if tuned in kept]


def _helpers(screened: list[Tuned], objective: Objective, is_tested: bool) -> set[Tuned]:
    """Return the blend's members, less any slow one that the others can stand in for."""
    mix = weigh(screened, objective)
    for member in mix.members[:0:-1]:
        candidate = member.candidate
        if (candidate.max_rows or candidate.refine) and member in mix.members and mix.members[1:]:
            without = weigh([own for own in mix.members if own is not member], objective)
            has_twin = candidate.refine and any(own.candidate.refine for own in without.members)
            least = 0.0 if is_tested else _WORTH_A_TWIN if has_twin else _WORTH_THE_TIME
            mix = mix if mix.lead_over(without)[0] > least * mix.losses.mean() else without
    return {
        own for own, share in zip(mix.members, mix.weights, strict=True) if share >= _LEAST_WEIGHT
    }
