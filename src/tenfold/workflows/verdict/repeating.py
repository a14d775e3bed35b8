"""The baseline of rows in time order: repeating each series' last value, or last season's."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import polars as pl

from tenfold.columns.category import Category
from tenfold.metrics.table import METRICS
from tenfold.results.assessment import Assessment, Repeating
from tenfold.runtime.arrays import Floats, Ints
from tenfold.workflows.data.dataset import Dataset, means_by, renumber, sort_keys
from tenfold.workflows.selection.objective import Objective
from tenfold.workflows.verdict.assess import Predicted, estimates_of

# The steps in a season: none, and those of quarters, working days, days, months, hours and weeks.
_SEASONS = (1, 4, 5, 7, 12, 24, 48, 52, 168)
# Series are told apart by one or two of the first few categories.
_MOST_KEYS = 6
# A series has about one row for each time, though the clocks going back may give it two.
_ONE_AT_A_TIME = 0.95


def with_repeating(
    assessment: Assessment, predicted: Predicted, earlier: Dataset, objective: Objective
) -> Assessment:
    """Make repeating the baseline of each metric in which it beats the best constant.

    `earlier` has the rows before the predicted ones. Each row is answered from those before it,
    which whoever predicts one step ahead would know.
    """
    parts = [earlier, predicted.dataset.take(predicted.rows)]
    times = np.unique(np.concatenate([part.times for part in parts]), return_inverse=True)[1]
    y = np.concatenate([part.y for part in parts])
    targets = np.eye(objective.n_classes)[y] if objective.n_classes else y[:, None]
    keys, series = _series(parts, times)

    n_earlier = len(earlier)
    seasons = [own for own in _SEASONS if own == 1 or 3 * own <= times[:n_earlier].max()]
    guesses = {season: _repeated(targets, series, times, season) for season in seasons}
    season = min(seasons, key=lambda own: np.square(guesses[own] - targets)[:n_earlier].sum())
    answers = guesses[season][n_earlier:]
    if objective.n_classes:
        repeated = replace(predicted, answers=answers, predictions=answers.argmax(axis=1))
    else:
        repeated = replace(predicted, answers=answers[:, 0], predictions=answers[:, 0])

    metrics = {name: METRICS.get(name, objective.metric) for name in assessment.scores}
    estimates = estimates_of(repeated, objective, metrics.values())
    better = {
        name: estimate.score.value
        for name, estimate in estimates.items()
        if metrics[name].sign * (estimate.score.value - assessment.scores[name].baseline) > 0
    }
    main = assessment.metric
    if main not in better:
        return assessment
    wins = metrics[main].sign * (better[main] - assessment.scores[main].value) >= 0
    scores = {
        name: replace(score, baseline=better.get(name, score.baseline))
        for name, score in assessment.scores.items()
    }
    return replace(
        assessment,
        scores=scores,
        beats_baseline=assessment.beats_baseline and not wins,
        repeating=Repeating(season, keys, wins, repeated.predictions, tuple(better)),
    )


def _series(parts: Sequence[Dataset], times: Ints) -> tuple[tuple[str, ...], Ints]:
    """Return the fewest columns that leave one row for each time, and each row's series.

    Where none do, as with single orders, each entity is a series, or else the whole table is.
    """
    rows = parts[0]
    named = [*rows.group, *filter(None, [rows.entity])]
    categories = [own.name for own in rows.table.columns.values() if isinstance(own, Category)]
    names = [
        name
        for name in dict.fromkeys([*named, *categories, *rows.table.columns])
        if name not in (rows.target.name, rows.time) and name in parts[-1].table.frame.columns
    ]
    codes = {
        name: renumber(sort_keys(pl.concat([own.table.frame[name].cast(str) for own in parts])))
        for name in names[:_MOST_KEYS]
    }

    def series_by(keys: Sequence[str]) -> Ints:
        series: Ints = np.zeros(len(times), dtype=np.int64)
        for name in keys:
            series = renumber(series * len(times) + codes[name])
        return series

    for keys in [(), *zip(codes), *combinations(codes, 2)]:
        series = series_by(keys)
        n_cells = len(np.unique(series * len(times) + times))
        # A column of measurements also parts the rows, but into series with no past.
        is_long = len(times) >= 3 * (series.max() + 1)
        if n_cells >= _ONE_AT_A_TIME * len(times) and is_long:
            return keys, series
    keys = tuple(name for name in named[:1] if name in codes)
    return keys, series_by(keys)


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
