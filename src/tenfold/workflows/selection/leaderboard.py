"""Ranking the families, and choosing the winner."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from tenfold.metrics.metric import Metric
from tenfold.results.study import Entry
from tenfold.runtime.arrays import Floats, Ints
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.wording import counted
from tenfold.workflows.data.dataset import Dataset
from tenfold.workflows.data.splitting import Fold, deal, most_parts
from tenfold.workflows.selection.blend import Blend, Tuned, alone, blend, tune
from tenfold.workflows.selection.families import BLEND, FAMILIES
from tenfold.workflows.selection.objective import Objective, mean_and_error
from tenfold.workflows.selection.out_of_fold import OutOfFold
from tenfold.workflows.selection.plan import Contest, Plan
from tenfold.workflows.selection.race import Race, race

# The validated rows are cut into up to ten parts of ten rows or more, and at least three.
_MOST_PARTS = 10
_FEWEST_PARTS = 3
_ROWS_IN_A_PART = 10
# A gap matters from this share of an error. For a score out of 1, it is a share of what is
# missing, and a floor for the scores that are nearly perfect.
_GAP_IN_ERROR = 0.1
_GAP_IN_SHORTFALL = 0.15
_LEAST_GAP = 0.015
# Below both of these, the folds that screen are so much of the evidence that the luck of whoever
# leads in them would flatter the verdict.
_SMALL_UNITS = 1_000
_SMALL_ROWS = 5_000
_LUCK = "its lead over the blend is within chance"


@dataclass(frozen=True)
class Selection:
    winner: Blend
    leaderboard: list[Entry]
    race: Race
    plan: Plan


def select(train: Dataset, folds: Sequence[Fold], is_tested: bool, contest: Contest) -> Selection:
    """Race the candidates on the training rows, blend the best, and choose.

    If every row `is_tested`, the folds give the verdict too.
    """
    plan = contest.plan
    candidates, notes = plan.candidates(train)
    outcome = race(candidates, train, folds, is_tested and is_small(train), contest)
    for candidate, reason in outcome.failures.items():
        notes[candidate.family] = f"{candidate.title} failed: {reason}"
    if not outcome.finishers:
        reasons = "; ".join(f"{family}: {note}" for family, note in notes.items())
        raise InputError(f"No model could be fitted ({reasons}). Try other {option('models')}.")
    contest.progress.stage("Choosing")
    finalists = contenders(outcome.finishers, contest.objective, plan)
    if plan.blends and finalists[-1].family != BLEND:
        notes[BLEND] = "skipped: one model took all the weight"
    entries = _entries(finalists, outcome, notes, plan, len(folds))
    return Selection(choose(finalists, plan), entries, outcome, plan)


def is_small(train: Dataset) -> bool:
    return train.n_units < _SMALL_UNITS and len(train) < _SMALL_ROWS


def contenders(results: Sequence[OutOfFold], objective: Objective, plan: Plan) -> list[Blend]:
    """Return each family's best model, from the simplest family on, and then any blend."""
    tuned = [tune(result, objective) for result in results]
    finalists = _leaders(tuned, objective)
    # A user's estimator may be impossible to save, and would make the blend so too.
    ours = [member for member in tuned if member.candidate.family in FAMILIES]
    if plan.blends and ours and (mix := blend(ours, objective)).members[1:]:
        finalists.append(mix)
    return finalists


def _leaders(tuned: Sequence[Tuned], objective: Objective) -> list[Blend]:
    singles = [alone(member, objective) for member in tuned]
    families = dict.fromkeys(single.family for single in singles)
    return [_leader([own for own in singles if own.family == family]) for family in families]


def _leader(singles: Sequence[Blend]) -> Blend:
    """Return the best, or a plain formula whose error is within a standard error of its."""
    top = max(singles, key=_merit)
    plain = [own for own in singles if own.members[0].candidate.is_readable]
    if not plain or top in plain:
        return top
    rival = max(plain, key=_merit)
    gap, error = mean_and_error(rival.losses - top.losses, top.held_out.weights)
    return rival if gap <= error and is_close(top.objective.metric, top.score, rival.score) else top


def _merit(finalist: Blend) -> tuple[float, float]:
    """Scores that differ only in their last bits are equal, and the smaller error then decides."""
    score = finalist.objective.metric.sign * float(f"{finalist.score:.12g}")
    return -math.inf if math.isnan(score) else score, -float(f"{finalist.losses.mean():.9g}")


def choose(finalists: Sequence[Blend], plan: Plan) -> Blend:
    best = _best(finalists)
    if plan.models == (BLEND,) and finalists[-1].family == BLEND:
        return finalists[-1]
    if plan.prefer == "simple":
        parts = _parts(best.held_out)
        return next(own for own in finalists if own is best or _is_tied(best, own, parts))
    return best


def _best(finalists: Sequence[Blend]) -> Blend:
    """Return the blend, unless the top scorer's lead over it is beyond chance.

    The blend has the least squared error, which is steadier than a ranking or a count.
    """
    top = max(finalists, key=_merit)
    mix = finalists[-1]
    if top is mix or mix.family != BLEND:
        return top
    return mix if _is_tied(top, mix, _parts(top.held_out)) else top


def _parts(result: OutOfFold) -> list[Ints]:
    """Cut the validated rows into parts that are alike, whose scores show how much chance does."""
    rows = result.dataset
    count = min(
        _MOST_PARTS, most_parts(rows), max(len(result.rows) // _ROWS_IN_A_PART, _FEWEST_PARTS)
    )
    part = deal(rows, count, "parts")[result.rows]
    places = (np.flatnonzero(part == number) for number in np.unique(part))
    return [own for own in places if np.ptp(result.y[own]) > 0]


def _part_scores(finalist: Blend, parts: Sequence[Ints]) -> Floats:
    return np.array([finalist.score_of(places) for places in parts])


def _standard_error(scores: Floats) -> float:
    return float(scores.std(ddof=1) / np.sqrt(len(scores))) if len(scores) > 1 else 0.0


def is_close(metric: Metric, top: float, other: float) -> bool:
    """Say whether a score is too near a better one for the gap to matter."""
    if metric.sign > 0 and 0 <= top <= 1:
        return abs(top - other) <= _GAP_IN_SHORTFALL * (1 - top) + _LEAST_GAP
    return abs(top - other) <= _GAP_IN_ERROR * abs(top)


def _is_tied(top: Blend, other: Blend, parts: Sequence[Ints]) -> bool:
    """Say whether a score is close to the top one, and cannot be told from it either."""
    gaps = _part_scores(top, parts) - _part_scores(other, parts)
    return is_close(top.objective.metric, top.score, other.score) and is_within_chance(gaps)


def is_within_chance(gaps: Floats) -> bool:
    """A paired t-test at 5%, corrected for the training rows that folds share.

    References
    ----------
    Nadeau and Bengio (2003), Inference for the generalization error.
    """
    if len(gaps) < 2:
        return True
    error = np.sqrt((1 / len(gaps) + 1 / (len(gaps) - 1)) * gaps.var(ddof=1))
    return bool(abs(gaps.mean()) <= special.stdtrit(len(gaps) - 1, 0.975) * error)


def _entries(
    finalists: Sequence[Blend], outcome: Race, notes: Mapping[str, str], plan: Plan, n_folds: int
) -> list[Entry]:
    """Return the winner's line, the others' by their scores, and then the skipped families'."""
    top = _best(finalists)
    parts = _parts(top.held_out)
    entries = []
    for own in sorted(finalists, key=_merit, reverse=True):
        note = _LUCK if _merit(own) > _merit(top) else ""
        entry = _entry(own, parts, outcome, [note, notes.get(own.family, "")])
        entries.append(replace(entry, tied=own is top or _is_tied(top, own, parts)))

    early = _leaders(outcome.screened, top.objective)
    finished = {own.family: own for own in finalists}
    # The early folds may be easier or harder than the rest, as the best finisher shows.
    anchor = max((own for own in early if own.family in finished), key=_merit)
    shift = finished[anchor.family].score - anchor.score
    early_parts = _parts(anchor.held_out)
    for own in sorted(early, key=_merit, reverse=True):
        if own.family not in finished:
            note = f"dropped after {outcome.n_screening_folds} of {counted(n_folds, 'fold')}"
            if not plan.may_choose(own.members[0].candidate):
                note = f"holds training rows, so it is chosen only if named in {option('models')}"
            entry = _entry(own, early_parts, outcome, [note, notes.get(own.family, "")])
            entries.append(replace(entry, cv_score=own.score + shift, dropped=True))

    sign = top.objective.metric.sign
    entries.sort(key=lambda e: (e.model != top.family, -sign * float(f"{e.cv_score:.12g}")))
    listed = {own.model for own in entries}
    skipped = [Entry(name, name, note=note) for name, note in notes.items() if name not in listed]
    return entries + skipped


def _entry(model: Blend, parts: Sequence[Ints], outcome: Race, notes: list[str]) -> Entry:
    tried = [own.result for own in outcome.screened if own.candidate.family == model.family]
    finished = [own for own in outcome.finishers if own.candidate.family == model.family]
    if len(model.members) > 1:
        params: dict[str, Any] = defaultdict(float)
        for member, weight in zip(model.members, model.weights, strict=True):
            params[member.candidate.title] += weight
    else:
        params = {name.split("__")[-1]: value for name, value in model.members[0].setting.items()}
        notes = [notes[0], model.held_out.note, *notes[1:]]
    return Entry(
        model.family,
        model.title,
        dict(params),
        cv_score=model.score,
        cv_std_error=_standard_error(_part_scores(model, parts)),
        seconds=round(sum(result.seconds for result in tried + finished), 3),
        settings_tried=sum(len(result.raw) for result in tried),
        note="; ".join(filter(None, notes)),
    )
