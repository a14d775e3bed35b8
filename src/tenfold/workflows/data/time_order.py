"""Finding the time, or the order of the rows, along which later rows are harder to predict."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import polars as pl

from tenfold.columns.kind import Column
from tenfold.columns.names import says, words_of
from tenfold.columns.number import Number
from tenfold.runtime.arrays import Array, Floats
from tenfold.workflows.data.dataset import Dataset, sort_keys
from tenfold.workflows.data.probe import (
    MOST_ROWS,
    N_FOLDS,
    Probe,
    sample_whole,
    squared,
    targets_of,
)
from tenfold.workflows.data.sorting import correlation_beside, is_sorted, neighbour_correlation
from tenfold.workflows.data.splitting import latest_split

# The name under which the order of the rows stands in for a column of times.
ROW_ORDER = "the order of the rows"
# With fewer rows or times, the latest quarter is too little to measure.
_FEWEST_ROWS = 30
_FEWEST_TIMES = 4
# A few waves are no series, as the folds before the test would have too few to look forward in.
_FEWEST_STEPS = 8
# A time must be given in this share of the rows.
_FILLED = 0.9
_MOST_MEASURED = 3
# A sample has whole times, so that what their rows share can be seen, and at least this many.
_TIMES_SAMPLED = 40
# Plain numbers under such a name count time, if they go on beyond the length of its cycle.
_CYCLES = {"t|time|date|period|wave|week|year": 0, "quarter": 4, "month": 12, "day": 31}
# A series is sorted, though it may start again for each store; or nearly all its steps are alike,
# and its times have nearly as many rows each.
_MOSTLY = 0.75
_EVEN_STEPS = 1.2
_EVEN_COUNTS = 0.1
# A counter that was rounded, such as a month written as 1995.08, is off by this share of a step.
_OFF_STEP = 0.1
# Without a time, rows are a series only if each one's target is this like the one before.
_SERIAL = 0.5
# A file that was joined from a few sorted parts has each class or entity in up to so many blocks.
_BLOCKS = 5
# A class has died out if the latest rows would lack it by chance less often than this.
_BY_CHANCE = 0.001


@dataclass(frozen=True)
class TimeOrder:
    """A time of the rows. If it `is_series`, new rows will most likely come later.

    If the probe's score `falls` along it, the winner's will too. Otherwise that still may.
    """

    column: str
    is_series: bool
    falls: bool = True


def find_time_order(dataset: Dataset, entity: str | None) -> TimeOrder | None:
    """Try each time, used or not. Failing that, try the rows' order, as it is and as counted."""
    if len(dataset) < _FEWEST_ROWS:
        return None
    times = sorted(_times(dataset), key=lambda time: not time.is_series)[:_MOST_MEASURED]
    for time in times:
        if _falls_later(dataset, time.column) or _has_died_out(dataset, time.column):
            return time
    if times:
        return replace(times[0], falls=False) if times[0].is_series else None
    dataset = dataset.without_copies()
    if len(dataset) < _FEWEST_ROWS:
        return None
    for name in [ROW_ORDER, *islice(_counters(dataset), _MOST_MEASURED)]:
        rows = dataset if name == ROW_ORDER else dataset.in_time_order(name)
        if _is_serial(rows, entity) and _falls_later(with_row_order(rows), name):
            return TimeOrder(name, True)
    return None


def with_row_order(dataset: Dataset) -> Dataset:
    table = dataset.table
    frame = table.frame.with_columns(pl.Series(ROW_ORDER, table.row_numbers, pl.Float64))
    return replace(dataset, table=replace(table, frame=frame))


def _times(dataset: Dataset) -> Iterator[TimeOrder]:
    for name, column in dataset.table.columns.items():
        cells = dataset.table.frame[name]
        if name == dataset.target.name or not (column.is_time or _counts_time(column)):
            continue
        times = sort_keys(cells.drop_nulls())
        n_times = len(np.unique(times))
        if len(times) >= _FILLED * len(dataset) and n_times >= _FEWEST_TIMES:
            # A number that many rows share may be their age, or the time since a treatment.
            is_certain = column.is_time or n_times == len(times)
            yield TimeOrder(name, is_certain and n_times >= _FEWEST_STEPS and _is_series(times))


def _counters(dataset: Dataset) -> Iterator[str]:
    """Yield the columns that number the rows in even steps, in another order than the file's."""
    for use in dataset.uses:
        if not isinstance(dataset.table.columns[use.name], Number) or use.distinct < len(dataset):
            continue
        cells = dataset.table.frame[use.name]
        values = cells.to_numpy()
        places = (values[:_FEWEST_ROWS] - values.min()) / np.ptp(values) * (use.distinct - 1)
        if np.abs(places - places.round()).max() < _OFF_STEP and not cells.is_sorted():
            yield use.name


def _counts_time(column: Column) -> bool:
    if not isinstance(column, Number) or column.unit_name or column.high is None:
        return False
    name = ["".join(words_of(column.name))]
    return any(says(name, names) and column.high > cycle for names, cycle in _CYCLES.items())


def _is_series(times: Floats) -> bool:
    steps = np.sign(np.diff(times))
    moments, counts = np.unique(times, return_counts=True)
    gaps = np.diff(moments)
    has_even_steps = np.mean(gaps < _EVEN_STEPS * gaps.min()) > _MOSTLY
    is_regular = has_even_steps and counts.std() <= _EVEN_COUNTS * counts.mean()
    return bool(is_regular or abs(steps.sum()) > _MOSTLY * np.count_nonzero(steps))


def _is_serial(dataset: Dataset, entity: str | None) -> bool:
    """Say whether each row's target is like the last, and no sorting of the file explains that."""
    target = targets_of(dataset)[:, 0]
    if neighbour_correlation(target) < _SERIAL:
        return False
    inputs = set(dataset.names)
    for cells in dataset.table.frame:
        keys = sort_keys(cells)
        is_target = cells.name == dataset.target.name
        is_label = cells.name == entity or (is_target and dataset.n_classes > 0)
        if is_label and cells.drop_nulls().rle().len() <= _BLOCKS * cells.n_unique():
            return False
        is_key = (is_target or cells.name in inputs) and is_sorted(keys)
        if is_key and (is_target or correlation_beside(target, keys) < _SERIAL):
            return False
    return True


def _falls_later(dataset: Dataset, name: str) -> bool:
    """Predict the latest rows from the earlier ones, and from as many rows of all times."""
    if len(dataset) > MOST_ROWS:
        codes = np.unique(replace(dataset, time=name).times, return_inverse=True)[1]
        dataset = sample_whole(dataset, codes, _TIMES_SAMPLED, "dates")
    probe = Probe(replace(dataset, group=()).in_time_order(name))
    early, late = latest_split(probe.rows, 1 / N_FOLDS)
    forward = probe.residuals([(early, late)])
    return probe.falls(squared(probe.shuffled[late]), squared(forward[late]))


def _latest_targets(dataset: Dataset, name: str) -> Array:
    """Return a little less than a test would set aside, since that must have two classes."""
    _, late = latest_split(replace(dataset, time=name, group=()), 1 / (N_FOLDS + 1))
    return dataset.y[late]


def ends_in_one_class(dataset: Dataset, name: str) -> bool:
    """Say whether the latest rows could score nothing."""
    return bool(dataset.n_classes and np.ptp(_latest_targets(dataset, name)) == 0)


def _has_died_out(dataset: Dataset, name: str) -> bool:
    """Rows of one class are easy to predict, so no fall shows that the others have stopped."""
    if not ends_in_one_class(dataset, name):
        return False
    latest = _latest_targets(dataset, name)
    return bool(np.mean(dataset.y == latest[0]) ** len(latest) < _BY_CHANCE)
