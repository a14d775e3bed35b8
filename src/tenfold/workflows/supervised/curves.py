"""Training and validation scores along a setting or the number of rows, and what they say."""

import numpy as np

from tenfold.results.study import Curve
from tenfold.runtime.arrays import Floats
from tenfold.workflows.supervised.contest import standard_error
from tenfold.workflows.supervised.plan import full_name
from tenfold.workflows.supervised.tuning import FitFailed, Trial

_MAX_LEARNING_ROWS = 30_000


def _clearly_better(first: Floats, second: Floats, sign: int) -> bool:
    """Say whether one row of fold scores beats another by more than folds disagree."""
    gaps = sign * (first - second)
    return bool(gaps.mean() > max(1.5 * standard_error(gaps), 1e-3 * abs(first.mean())))


def setting_curve(trial: Trial) -> Curve | None:
    profile, sign = trial.profile, trial.runner.problem.objective.sign
    usable = np.isfinite(profile.fold_scores).all(axis=1) & np.isfinite(profile.train)
    if usable.sum() < 2:
        return None
    scores, train = profile.fold_scores[usable], profile.train[usable]
    values = [float(value) for value, kept in zip(profile.values, usable, strict=True) if kept]
    name, best = trial.candidate.axis.split("__")[-1], trial.runner.best(scores)
    too_simple = _clearly_better(scores[best], scores[0], sign)
    too_flexible = _clearly_better(scores[best], scores[-1], sign)
    chosen = float(trial.setting[full_name(trial.candidate.axis)])
    faults = {
        f"underfits at {values[0]:g}": too_simple,
        f"overfits at {values[-1]:g}": too_flexible,
    }
    if too_simple or too_flexible:
        shown = " and ".join(fault for fault, applies in faults.items() if applies)
        reading = f"It {shown}; {name} = {chosen:g} was chosen."
    else:
        reading = f"The choice of {name} makes little difference."
    return Curve(
        title=trial.candidate.full_title,
        parameter=name,
        values=values,
        train=train.tolist(),
        validation=scores.mean(axis=1).tolist(),
        reading=reading,
        chosen=chosen,
    )


def learning_curve(trial: Trial) -> Curve | None:
    """Fit the chosen setting on an eighth, a quarter, half and all of the rows in a few folds."""
    runner, problem = trial.runner, trial.runner.problem
    sign = problem.objective.sign
    folds = problem.folds[: 2 if len(problem.rows) > 3_000 else 4]
    most = min(len(folds[0][0]), trial.candidate.max_rows or _MAX_LEARNING_ROWS, _MAX_LEARNING_ROWS)
    sizes: list[int] = []
    train_scores, scores = [], []
    for size in (most // 8, most // 4, most // 2, most):
        smaller = [
            (problem.thinned(train, size), problem.thinned(valid, _MAX_LEARNING_ROWS // 4))
            for train, valid in folds
        ]
        if size < 10 or (sizes and len(smaller[0][0]) <= sizes[-1]):
            continue
        try:
            _, (fold_scores,), (train_score,) = runner.run_and_score([trial.setting], smaller)
        except FitFailed:  # Too few rows for this setting.
            continue
        sizes.append(len(smaller[0][0]))
        train_scores.append(float(train_score))
        scores.append(fold_scores)
    if len(sizes) < 2 or not (np.isfinite(scores).all() and np.isfinite(train_scores).all()):
        return None

    overfits = _clearly_better(np.full_like(scores[-1], train_scores[-1]), scores[-1], sign)
    if _clearly_better(scores[-1], scores[-2], sign):
        reading = "The validation score is still improving, so more rows would probably help."
    elif overfits:
        reading = (
            "It does better on rows that it has seen than on new ones, so it overfits. "
            "The last doubling of rows gained little, so it would take many more to close the gap."
        )
    else:
        reading = (
            "The two scores have met, so more rows would change little. If that level is too "
            "poor, the model underfits and needs more telling columns."
        )
    validation = [float(row.mean()) for row in scores]
    title = trial.candidate.full_title
    return Curve(title, "training rows", [*map(float, sizes)], train_scores, validation, reading)
