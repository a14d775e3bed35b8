"""Training and validation scores along a setting or the number of rows, and what they say."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from tenfold.results.study import Curve
from tenfold.runtime.arrays import Floats
from tenfold.runtime.threads import thread_map
from tenfold.workflows.data.splitting import Fold
from tenfold.workflows.selection.blend import Tuned
from tenfold.workflows.selection.objective import Objective, mean_and_error
from tenfold.workflows.selection.out_of_fold import FitFailed, OutOfFold, cross_validate

_MAX_LEARNING_ROWS = 8_000
_VALIDATION_ROWS = 300


def _scores(result: OutOfFold, objective: Objective) -> Floats:
    return objective.scores(result.y, result.rough_answers(), result.weights)


def _is_clearly_better(losses: Floats, rival: Floats, weights: Floats | None) -> bool:
    lead, error = mean_and_error(rival - losses, weights)
    return lead > max(2 * error, 0.005 * float(rival.mean()))


def setting_curve(tuned: Tuned, objective: Objective) -> Curve | None:
    """Follow a screened candidate along its main parameter, with the others at their best."""
    result = tuned.result
    candidate = tuned.candidate
    axis = tuned.candidate.axis
    if axis is None or result.seen is None:
        return None
    along = [candidate.settings.index(own) for own in candidate.along_axis(tuned.setting)]
    valid, seen = (replace(own, raw=own.raw[along]) for own in (result, result.seen))
    scores = _scores(valid, objective)
    train = _scores(seen, objective)
    usable = np.flatnonzero(np.isfinite(scores) & np.isfinite(train))
    if len(usable) < 2:
        return None
    values = [float(candidate.settings[along[i]][axis]) for i in usable]
    losses = objective.losses(valid.y, valid.rough_answers())
    name = axis.split("__")[-1]
    chosen = float(tuned.setting[axis])
    best = along.index(tuned.position)
    faults = [
        f"{fault} at {values[end]:g}"
        for fault, end in (("underfits", 0), ("overfits", -1))
        if objective.metric.sign * (scores[best] - scores[usable[end]]) > 2e-3 * abs(scores[best])
        and _is_clearly_better(losses[best], losses[usable[end]], valid.weights)
    ]
    reading = f"The choice of {name} makes little difference."
    if faults:
        reading = f"It {' and '.join(faults)}; {name} = {chosen:g} did best in screening."
    lines = train[usable].tolist(), scores[usable].tolist()
    return Curve(candidate.title, name, values, *lines, reading, chosen)


def learning_curve(pilot: Tuned, folds: Sequence[Fold], objective: Objective) -> Curve | None:
    """Fit a screened setting on an eighth, a quarter, half and all of a few folds' rows."""
    dataset = pilot.result.dataset
    candidate = replace(
        pilot.candidate, grid={name: [value] for name, value in pilot.setting.items()}
    )
    count = min(math.ceil(_VALIDATION_ROWS / len(folds[0][1])), 3)
    folds = [(train, dataset.sample(2_000, valid)) for train, valid in folds[:count]]
    most = min(len(folds[0][0]), candidate.pilot_rows or math.inf, _MAX_LEARNING_ROWS)

    def run(size: int) -> OutOfFold | None:
        with suppress(FitFailed):  # Too few rows for this setting.
            return cross_validate(candidate, dataset, folds, size, with_seen=True)
        return None

    sizes = [size for size in (int(most) // share for share in (1, 2, 4, 8)) if size >= 10]
    results = {
        size: r for size, r in zip(sizes, thread_map(run, sizes), strict=True) if r and r.seen
    }
    if len(sizes := sorted(results)) < 2:
        return None
    valid = [results[size] for size in sizes]
    scores = [float(_scores(own, objective)[0]) for own in valid]
    train = [float(_scores(own.seen or own, objective)[0]) for own in valid]
    if not np.isfinite([scores, train]).all():
        return None

    half, whole, seen = (
        objective.losses(r.y, r.rough_answers()[0])
        for r in (*valid[-2:], valid[-1].seen or valid[-1])
    )
    if _is_clearly_better(whole, half, valid[-1].weights):
        reading = "The validation score is still improving, so more rows would probably help."
    elif seen.mean() < whole.mean() - 2 * mean_and_error(whole, None)[1]:
        reading = (
            "It does better on rows that it has seen than on new ones, so it overfits. "
            "The last doubling of rows gained little, so it would take many more to close the gap."
        )
    else:
        reading = (
            "The two scores have met, so more rows would change little. If that level is too "
            "poor, the model underfits and needs more telling columns."
        )
    return Curve(candidate.title, "training rows", [*map(float, sizes)], train, scores, reading)
