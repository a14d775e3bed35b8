"""The baseline of rows in time order: repeating each series' last value, or last season's."""

from dataclasses import replace

import numpy as np
import polars as pl

from tenfold.columns.calendar import DAY
from tenfold.metrics.table import METRICS
from tenfold.results.assessment import Assessment, Repeating
from tenfold.runtime.arrays import Floats, Ints
from tenfold.workflows.data.dataset import Dataset, means_by
from tenfold.workflows.data.groups import joint_codes, ranks_of
from tenfold.workflows.forecasting.keys import find_keys
from tenfold.workflows.selection.objective import Objective
from tenfold.workflows.verdict.assess import Predicted, assess

# The steps in a season: none, and those of quarters, working days, days, months, hours and weeks.
_SEASONS = (1, 4, 5, 7, 12, 24, 48, 52, 168)
# Trying sets of more columns than this for the series would slow every fit in time order.
_MOST_KEYS = 2


def assess_after(
    earlier: Dataset, predicted: Predicted, objective: Objective, threshold: float | None
) -> Assessment:
    """Assess rows that come after the `earlier` ones, if they have a time.

    Repeating then is the baseline of each metric in which it beats the best constant.
    """
    assessment = assess(predicted, objective, threshold)
    if predicted.dataset.time is None:
        return assessment
    later = predicted.dataset.take(predicted.rows)
    season, keys, answers = _best_repeating(earlier, later)

    better = {}
    gains = {}
    for name, score in assessment.scores.items():
        own = replace(objective, metric=METRICS.get(name, objective.metric))
        value = float(own.scores(later.y, answers[None], later.weights)[0])
        if own.metric.sign * (value - score.baseline) > 0:
            better[name] = replace(score, baseline=value)
            gains[name] = own.metric.sign * (value - score.value)
    if assessment.metric not in better:
        return assessment
    wins = gains[assessment.metric] >= 0
    return replace(
        assessment,
        scores=assessment.scores | better,
        beats_baseline=assessment.beats_baseline and not wins,
        repeating=Repeating(season, keys, wins, tuple(better)),
    )


def _best_repeating(earlier: Dataset, later: Dataset) -> tuple[int, tuple[str, ...], Floats]:
    """Return the season that suits the earlier rows, the series' columns, and the later answers.

    Each row is answered from those before it, which whoever predicts one step ahead would know.
    """
    n_earlier = len(earlier)
    times = np.unique(np.r_[earlier.times, later.times], return_inverse=True)[1]
    y = np.r_[earlier.y, later.y]
    targets = np.eye(later.n_classes)[y] if later.n_classes else y[:, None]
    keys = _series_columns(earlier, later, times[:n_earlier])
    labels = (pl.concat(own.table.frame[key].cast(str) for own in (earlier, later)) for key in keys)
    series = joint_codes(map(ranks_of, labels), len(times))

    def error(season: int) -> float:
        return np.square(_repeated(targets, series, times, season) - targets)[:n_earlier].sum()

    seasons = [own for own in _SEASONS if own == 1 or 3 * own <= times[:n_earlier].max()]
    season = min(seasons, key=error)
    answers = _repeated(targets, series, times, season)[n_earlier:]
    return season, keys, answers if later.n_classes else answers[:, 0]


def _series_columns(earlier: Dataset, later: Dataset, times: Ints) -> tuple[str, ...]:
    """Where none leave one row at each time, each entity is a series, or else the table is."""
    shared = set(later.table.frame.columns) - {earlier.target.name, earlier.time}
    others = earlier.table.columns.keys() - shared
    if keys := find_keys(earlier.table, times.astype(np.float64) * DAY, others, _MOST_KEYS)[0]:
        return min(keys, key=lambda key: key.flaws).names
    return tuple(name for name in earlier.group[:1] or [earlier.entity or ""] if name in shared)


def _repeated(targets: Floats, series: Ints, times: Ints, season: int) -> Floats:
    """Return each row's series' mean target a season before, or else at its last earlier time."""
    span = times.max() + season + 1
    cells, places = np.unique(series * span + times, return_inverse=True)
    means = means_by(places, targets)
    sources = np.searchsorted(cells, cells - season)
    sources = np.where(cells[sources] == cells - season, sources, np.arange(len(cells)) - 1)
    has_past = (sources >= 0) & (cells[sources] // span == cells // span)
    # A series' first row gets the mean of all first rows, which says nothing of its own.
    start = targets[times == 0].mean(axis=0)
    return np.where(has_past[:, None], means[sources], start)[places]
