"""Noticing a date along which the rows change, so that later ones are harder to predict."""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.pipeline import Pipeline

from tenfold.features.encoder.estimator import tree_encoder
from tenfold.models.trees.forest import RandomForestRegressor
from tenfold.runtime.arrays import Ints
from tenfold.runtime.streams import stream
from tenfold.search.engine import predict_folds
from tenfold.workflows.data.dataset import Dataset
from tenfold.workflows.data.splitting import latest_split

_FEWEST_ROWS = 60
_MOST_ROWS = 3_000
_MOST_DATES = 3
_FEWEST_DATES = 40
_LATE_SHARE = 0.4
# Forward in time, the squared error must be so many times as large, by so many standard errors.
_CLEARLY_WORSE = ((1.2, 3.0), (1.6, 2.0))


@dataclass(frozen=True)
class TimeOrder:
    """If `is_series`, the file is in the date's order or has every period alike.

    If `is_clear`, a quick model does worse along it.
    """

    column: str
    is_series: bool
    is_clear: bool = False


def find_time_order(dataset: Dataset) -> TimeOrder | None:
    """Return the date, used or not, along which a quick model does clearly worse forward.

    If there is none, return the likeliest date, for the winner to be tried along.
    """
    frame = dataset.table.frame
    dates = [
        TimeOrder(name, _is_series(frame[name].drop_nulls().to_physical().to_numpy()))
        for name, column in dataset.table.columns.items()
        if column.is_time
        and frame[name].count() >= max(0.9 * len(dataset), _FEWEST_ROWS)
        and frame[name].n_unique() >= 8
    ]
    dates = sorted(dates, key=lambda date: not date.is_series)[:_MOST_DATES]
    for date in dates:
        if _is_worse_forward(_sample(dataset, date.column)):
            return replace(date, is_clear=True)
    return dates[0] if dates else None


def ends_in_one_class(dataset: Dataset, name: str) -> bool:
    """Say whether the latest rows could score nothing, as when a rare class dies out."""
    times = replace(dataset, time=name).times
    return bool(dataset.n_classes and np.ptp(dataset.y[times >= np.quantile(times, 0.8)]) == 0)


def _sample(dataset: Dataset, name: str) -> Dataset:
    """Take whole dates where there are many, so that what a date's rows share can still be seen."""
    if len(dataset) > _MOST_ROWS:
        codes = np.unique(replace(dataset, time=name).times, return_inverse=True)[1]
        share = max(_MOST_ROWS / len(dataset), _FEWEST_DATES / (codes.max() + 1))
        lots = stream("dates", dataset.seed).random(codes.max() + 1)
        rows = np.flatnonzero(lots[codes] < share)
        dataset = dataset.take(dataset.sample(_MOST_ROWS, rows))
    return dataset.in_time_order(name)


def _is_series(times: Ints) -> bool:
    steps = np.sign(np.diff(times))
    # A file may start again for each store or sensor.
    is_sorted = abs(steps.sum()) > 0.75 * np.count_nonzero(steps)
    moments, counts = np.unique(times, return_counts=True)
    gaps = np.diff(moments)
    is_regular = counts.std() <= 0.1 * counts.mean() and np.mean(gaps < 1.2 * gaps.min()) > 0.75
    return bool(is_sorted or is_regular)


def _is_worse_forward(dataset: Dataset) -> bool:
    """Predict the latest rows from the earlier ones, and again with half of them to learn from."""
    early, late = latest_split(replace(dataset, group=()), _LATE_SHARE)
    is_first = stream("halves", dataset.seed).random(dataset.n_units)[dataset.units[late]] < 0.5
    first = late[is_first]
    second = late[~is_first]
    if min(len(first), len(second)) < 3 or np.ptp(dataset.y[early]) == 0:
        return False
    # Every fit gets as many rows, so that only their time differs.
    fewer = np.sort(stream("fewer", dataset.seed).permutation(early)[len(late) // 2 :])
    folds = [
        (early, np.r_[first, second]),
        (np.r_[fewer, second], first),
        (np.r_[fewer, first], second),
    ]
    # Of many classes, the commonest against the rest shows a change as well, and far sooner.
    y = 1.0 * (dataset.y == np.bincount(dataset.y).argmax()) if dataset.n_classes else dataset.y
    y = (y - y.mean()) / y.std()
    learner = RandomForestRegressor(24, min_samples_leaf=5, max_features=0.6, random_state=0)
    probe = Pipeline([("encode", tree_encoder(max_words=50)), ("model", learner)])
    results = predict_folds(probe, [{}], dataset.features, y, folds, ["predict"])
    forward, *shuffled = (
        (result.outputs["predict"][0] - y[rows]) ** 2
        for result, (_, rows) in zip(results, folds, strict=True)
    )
    excess = forward - np.concatenate(shuffled)
    error = excess.std() / np.sqrt(len(excess))
    shuffled_error = (forward - excess).mean()
    return any(
        forward.mean() > times * shuffled_error and excess.mean() > errors * error
        for times, errors in _CLEARLY_WORSE
    )
