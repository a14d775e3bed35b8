"""Test scores with 95% intervals, each paired with the best constant prediction.

Scores of classes are redrawn with two imagined units, spread over the classes, on which the model
only guesses. For a plain proportion that gives the interval of a uniform prior, and it leaves room
for errors that a perfect score has not met yet.
"""

from dataclasses import dataclass, replace

import numpy as np

from tenfold.metrics import formulas
from tenfold.metrics.batch import AREAS, LABEL_METRICS, score_stack, score_tally
from tenfold.metrics.formulas import Ranking, Tally
from tenfold.metrics.resampling import N_DRAWS, Resampler
from tenfold.results.assessment import Score
from tenfold.runtime.arrays import Bools, Floats, Ints

_MAX_CUTS = 200
# With no failure in n units, up to 3 / n of all units may still fail.
_RULE_OF_THREE = 3


@dataclass(frozen=True)
class Estimate:
    """`beats_baseline` means that the paired interval of the difference excludes zero."""

    score: Score
    beats_baseline: bool


def _from_draws(
    resampler: Resampler,
    value: float,
    baseline: float,
    draws: Floats,
    baseline_draws: Floats,
    floor: float = 0.0,
) -> Estimate:
    low, high = resampler.interval(value, draws)
    least_gain, _ = resampler.interval(value - baseline, draws - baseline_draws)
    score = Score(value, float(max(low, floor)), float(min(high, 1.0)), baseline)
    return Estimate(score, bool(least_gain > 0))


def _always(label: int, counts: Tally) -> Tally:
    chosen = np.arange(counts.hits.shape[-1]) == label
    return replace(counts, hits=counts.actual * chosen, predicted=counts.total * chosen)


def _redrawn_tally(resampler: Resampler, truth: Ints, predicted: Ints, counts: Tally) -> Tally:
    n_classes, present = len(counts.hits), counts.actual > 0
    # A guess is wrong in favour of the next class that occurs.
    rivals = np.flatnonzero(counts.seen if counts.seen.sum() > 1 else np.ones(n_classes))
    share = 1 / max(int(present.sum()), 2)
    right, wrong = (resampler.imagined(share, n_classes) * present for _ in range(2))
    mistaken = np.zeros_like(wrong)
    mistaken[:, np.roll(rivals, 1)] = wrong[:, rivals]
    return Tally(
        hits=resampler.totals(truth, n_classes, 1.0 * (truth == predicted)) + right,
        actual=resampler.totals(truth, n_classes) + right + wrong,
        predicted=resampler.totals(predicted, n_classes) + right + mistaken,
        seen=np.broadcast_to(counts.seen, right.shape),
    )


def label_estimates(
    resampler: Resampler, truth: Ints, predicted: Ints, n_classes: int, positive: int | None
) -> dict[str, Estimate]:
    """Scores of predicted classes. Without a positive class, rates are averaged over classes."""
    counts = formulas.tally(truth, predicted, n_classes, None)
    draws = _redrawn_tally(resampler, truth, predicted, counts)
    constants = [0, 1] if n_classes == 2 else [int(counts.actual.argmax())]

    def score(metric: str, tally: Tally) -> Floats:
        # A class that is never predicted has precision 0, by the usual convention.
        return score_tally(metric, tally, positive, 0.0 if metric == "precision" else np.nan)

    estimates = {}
    for metric in LABEL_METRICS:
        value = float(score(metric, counts))
        if np.isnan(value):
            continue
        baselines = np.nan_to_num([score(metric, _always(label, counts)) for label in constants])
        rival = _always(constants[int(baselines.argmax())], draws)
        estimates[metric] = _from_draws(
            resampler,
            value,
            float(baselines.max()),
            score(metric, draws),
            np.nan_to_num(score(metric, rival)),
            floor=-1.0 if metric == "kappa" else 0.0,
        )
    return estimates


def _redrawn_ranking(
    resampler: Resampler, is_positive: Bools, scores: Floats, n_cuts: int, imagined: float
) -> tuple[Ranking, Ranking]:
    """Return the rows' ranking, merged into at most 2 * n_cuts steps, and its draws."""
    grid = np.linspace(0, 1, n_cuts)
    cuts = [
        np.quantile(-scores[rows], grid, method="lower") for rows in (is_positive, ~is_positive)
    ]
    # An imagined row lands just above or below a real one, so that even a tie leaves doubt.
    steps = 2 * np.searchsorted(np.unique(cuts), -scores) + 1
    n_steps = int(steps.max()) + 2
    seen, drawn = [], []
    for rows in (is_positive, ~is_positive):
        totals = resampler.totals(steps, n_steps, 1.0 * rows)
        guesses = resampler.rng.choice(steps, N_DRAWS) + resampler.rng.choice([-1, 1], N_DRAWS)
        totals[np.arange(N_DRAWS), guesses] += resampler.imagined(imagined, 1)[:, 0]
        seen.append(np.bincount(steps, rows, n_steps).cumsum())
        drawn.append(totals.cumsum(axis=1))
    order, distinct = -np.arange(n_steps, dtype=np.float64), np.ones(n_steps, dtype=bool)
    return Ranking(order, seen[0], seen[1], distinct), Ranking(order, drawn[0], drawn[1], distinct)


def ranking_estimates(
    resampler: Resampler, truth: Ints, probabilities: Floats, positive: int | None
) -> dict[str, Estimate]:
    """The two areas. Without a positive class, each class against the rest is averaged."""
    present = np.unique(truth)
    if len(present) < 2:
        return {}
    classes = present if positive is None else [positive]
    n_cuts, imagined = max(_MAX_CUTS // len(classes), 20), min(1.0, 2 / len(present))
    shifts = {metric: np.zeros(N_DRAWS) for metric in AREAS}
    prevalence = np.zeros(N_DRAWS)
    for label in classes:
        seen, drawn = _redrawn_ranking(
            resampler, truth == label, probabilities[:, label], n_cuts, imagined
        )
        for metric, area in AREAS.items():
            shifts[metric] += (area(drawn) - area(seen)) / len(classes)
        prevalence += formulas.precisions(drawn)[:, -1] / len(classes)
    baselines = {
        "roc_auc": (0.5, np.full(N_DRAWS, 0.5)),
        "average_precision": (float(np.isin(truth, classes).mean()) / len(classes), prevalence),
    }
    estimates = {}
    for metric, (baseline, baseline_draws) in baselines.items():
        value = float(score_stack(metric, truth, probabilities[None], positive=positive)[0])
        draws = value + shifts[metric]
        estimates[metric] = _from_draws(resampler, value, baseline, draws, baseline_draws)
    return estimates


def _mean_loss(resampler: Resampler, losses: Floats, rival: Floats, worst: float) -> Estimate:
    """`worst` is the loss that rows of a kind not met in the test set are allowed."""
    ones, value = np.ones(len(losses)), float(losses.mean())
    low, high = resampler.ratio_interval(losses, ones)
    high = max(high, value + _RULE_OF_THREE * worst / resampler.effective_units)
    least_gain, _ = resampler.ratio_interval(rival - losses, ones)
    score = Score(value, float(max(low, 0.0)), float(high), float(rival.mean()))
    return Estimate(score, bool(least_gain > 0 and resampler.n_blocks > 1))


def log_loss_estimate(resampler: Resampler, truth: Ints, probabilities: Floats) -> Estimate:
    of_truth = np.maximum(probabilities[np.arange(len(truth)), truth], np.finfo(np.float64).eps)
    shares = np.bincount(truth)[truth] / len(truth)
    return _mean_loss(resampler, -np.log(of_truth), -np.log(shares), worst=np.log(2))


def number_estimates(resampler: Resampler, truth: Floats, predicted: Floats) -> dict[str, Estimate]:
    errors, deviations = np.abs(predicted - truth), np.abs(truth - truth.mean())
    # Only an exact fit needs room for unseen errors; any other has residuals to go by.
    is_exact = errors.max() <= 1e-7 * deviations.max()
    unit = float(np.sqrt(np.mean(deviations**2)) or errors.max() or 1.0)
    errors, deviations, worst = (
        errors / unit,
        deviations / unit,
        float(is_exact or not errors.std()),
    )
    squared = _mean_loss(resampler, errors**2, deviations**2, worst)
    absolute = _mean_loss(resampler, errors, np.abs(truth - np.median(truth)) / unit, worst)
    rmse = Score(*(unit * float(np.sqrt(x)) for x in vars(squared.score).values()))
    mae = Score(*(unit * x for x in vars(absolute.score).values()))
    estimates = {"rmse": replace(squared, score=rmse), "mae": replace(absolute, score=mae)}
    if formulas.variance(truth[:, None], None)[0] > 0:
        least, most = resampler.ratio_interval(errors**2, deviations**2)
        most = max(most, squared.score.high * worst)
        r2 = Score(1 - squared.score.value, float(1 - most), float(1 - max(least, 0.0)), 0.0)
        estimates["r2"] = Estimate(r2, r2.low > 0)
    return estimates
