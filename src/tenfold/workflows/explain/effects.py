"""How the model's mean answer moves as one input is varied and the others stay as they are.

References
----------
Friedman (2001), Greedy function approximation, 8.2: partial dependence.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from tenfold.columns.amount import Amount
from tenfold.columns.category import Category
from tenfold.columns.kind import Column
from tenfold.columns.moment import CALENDAR, Moment
from tenfold.columns.text import Words
from tenfold.columns.ticks import round_step
from tenfold.inference.model import Model
from tenfold.results.assessment import FEWEST_SHARED
from tenfold.results.study import Effect, Importance
from tenfold.runtime.arrays import Array, Floats, Ints
from tenfold.workflows.data.dataset import Dataset

_MOST_COLUMNS = 6
_MOST_LEVELS = 10
_MOST_OUTCOMES = 3
_POINTS = 16
_BINS = 24
_BACKGROUND_ROWS = 40
_MOST_CELLS = 3_000_000
_ROWS_READ = 20_000

_HOUR = 3_600
_DAY = 86_400
_WEEK = 604_800
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
# Each part of a date: its ticks, the seconds in one step of it, and in what a date may be moved.
# A month is reached by whole weeks, so that the weekday stays.
_CYCLES: dict[str, tuple[dict[float, str], float, int]] = {
    "hour": ({hour: f"{hour:02}:00" for hour in range(24)}, _HOUR, _HOUR),
    "weekday": (dict(enumerate(("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"), 1)), _DAY, _DAY),
    "month": (dict(enumerate(_MONTHS, 1)), 30.44 * _DAY, _WEEK),
}


@dataclass(frozen=True)
class _Scan:
    """An effect without its answers, and the cell of each background row at each of its points."""

    effect: Effect
    cells: pl.Series


def effect_curves(
    model: Model, dataset: Dataset, rows: Ints, answers: Floats, importances: Sequence[Importance]
) -> list[Effect]:
    """`answers` are any good predictions for the `rows`, by which a few that stand for all are
    chosen."""
    columns = {column.name: column for column in model.columns}
    top = max((importance.loss for importance in importances), default=0.0)
    # A small loss must stand clear of its error.
    important = [
        columns[i.column] for i in importances if i.loss > np.clip(i.std_error, top / 100, top / 10)
    ]
    important = [column for column in important if not isinstance(column, Words)][:_MOST_COLUMNS]
    wanted = np.clip(3 * dataset.n_classes, _BACKGROUND_ROWS, 2 * _BACKGROUND_ROWS)
    count = np.clip(_MOST_CELLS // (_MOST_COLUMNS * _POINTS * len(columns)), 4, wanted)
    places, shares = _background(model, answers, dataset.weights_of(rows), int(count))
    background = dataset.table.frame[rows[places]]

    sample = np.arange(0, len(dataset), len(dataset) // _ROWS_READ + 1)
    weights = np.ones(len(sample)) if dataset.weights is None else dataset.weights[sample]
    scans = [
        scan
        for column in important
        for scan in _scans(
            column,
            dataset.table.frame[column.name].gather(sample),
            weights / weights.sum(),
            background[column.name],
        )
    ]
    if not scans:
        return []
    # One call for all the scans, since a wide table pays for each of its columns at every call.
    ends = np.cumsum([len(scan.cells) for scan in scans])
    frame = background[np.arange(ends[-1]) % len(places)]
    for scan, end in zip(scans, ends.tolist(), strict=True):
        own = frame[scan.effect.column]
        frame = frame.with_columns(pl.concat([own[: end - len(scan.cells)], scan.cells, own[end:]]))
    means = shares @ model.answers(frame).reshape(ends[-1] // len(places), len(places), -1)
    parts = np.split(means, ends[:-1] // len(places))
    effects = [_answered(model, scan.effect, own) for scan, own in zip(scans, parts, strict=True)]
    # Flat curves are left out, as are the cycles of a date that add little to its trend.
    largest = {own.column: own.size for own in sorted(effects, key=lambda own: own.size)}
    flat = max(largest.values()) / 50
    return [own for own in effects if own.size > max(flat, largest[own.column] / 10)]


def _background(
    model: Model, answers: Floats, weights: Floats | None, count: int
) -> tuple[Ints, Floats]:
    """Return rows spread evenly over the answers, and the share of all rows that each stands for.

    The few likely rows of a rare class make most of its mean probability, so they get more places.
    """
    predictor = model.supervised
    weights = np.ones(len(answers)) if weights is None else weights
    ranks = predictor.priorities(answers)
    keenness = np.ones(len(ranks)) if predictor.positive is None else ranks + ranks.mean() + 1e-12
    order = np.argsort(ranks + (predictor.n_classes > 2 and answers.argmax(axis=1)), kind="stable")
    totals = np.cumsum((weights * keenness)[order])
    places = order[np.searchsorted(totals, (np.arange(count) + 0.5) / count * totals[-1])]
    return places, 1 / keenness[places] / np.sum(1 / keenness[places])


def _scans(column: Column, cells: pl.Series, shares: Floats, own: pl.Series) -> Iterator[_Scan]:
    """`cells` are many rows' with their `shares`, and `own` are the background's."""
    is_known = cells.is_not_null().to_numpy()
    known = column.numbers(cells.drop_nulls())
    missing_share = float(shares[~is_known].sum())
    has_gaps = missing_share >= 0.02 and cells.null_count() >= FEWEST_SHARED
    distinct, firsts, codes, counts = np.unique(
        known, return_index=True, return_inverse=True, return_counts=True
    )
    if not isinstance(column, Amount) or len(distinct) <= 4:
        levels = cells.drop_nulls().gather(firsts)
        sizes = np.bincount(codes, shares[is_known]) * (counts >= FEWEST_SHARED)
        if isinstance(column, Category):
            # The model has left out any level that could name a person.
            sizes *= distinct != column.unseen_code
        chosen = np.sort(np.argsort(-sizes, kind="stable")[: min(_MOST_LEVELS, np.sum(sizes > 0))])
        levels = levels.gather(chosen)
        levels = levels.extend_constant(None, int(has_gaps))
        labels = [column.spell(level) for level in levels]
        shown = [*sizes[chosen].tolist(), missing_share][: len(labels)]
        is_ordered = not isinstance(column, Category) or column.is_ordered
        effect = Effect(column.name, labels, shown, is_ordered=is_ordered)
        # A few of very many small levels say nothing about the column.
        if len(levels) > 1 and sum(shown) >= 0.1:
            yield _Scan(effect, levels.gather(np.arange(len(levels)).repeat(len(own))))
        return
    # Where nearly all rows have one value, the others show the range.
    grid = _points(known, shares[is_known]) or _points(distinct, np.ones(len(distinct)))
    if grid is None:
        return
    points, edges = grid
    density = np.histogram(known, edges, weights=shares[is_known])[0].tolist()
    effect = Effect(column.name, [], density, points.tolist(), edges.tolist())
    if isinstance(column, Moment):
        moments = np.nan_to_num(column.values(own), nan=np.median(known))
        yield from _date_scans(column, effect, known, shares[is_known], moments)
        return
    labels = [column.spell(point) for point in effect.points] + ["missing"] * has_gaps
    cells = pl.Series(column.name, effect.points).extend_constant(None, int(has_gaps))
    effect = replace(effect, labels=labels, ticks=column.ticks(edges[0], edges[-1]))
    yield _Scan(effect, cells.gather(np.arange(len(cells)).repeat(len(own))))


def _points(values: Floats, weights: Floats) -> tuple[Floats, Floats] | None:
    """Return round points over all but the tails, closer where rows crowd; and edges of bins."""
    # No end of a curve is a row's own extreme value.
    tail = float(np.clip(FEWEST_SHARED / len(values), 0.01, 0.5))
    levels = np.linspace(tail, 1 - tail, _POINTS)
    quantiles = np.quantile(values, levels, weights=weights, method="inverted_cdf")
    if len(values) < 4 * FEWEST_SHARED or quantiles[0] == quantiles[-1]:
        return None
    low, high = quantiles[[0, -1]]
    least = 1 if (values % 1 == 0).all() else 0
    step = round_step(max((high - low) / 200, least))
    points = np.unique(np.round((quantiles + np.linspace(low, high, _POINTS)) / 2 / step)) * step
    # A bin holds a whole number of whole numbers.
    width = np.ceil(np.ptp(points) / _BINS) if least else np.ptp(points) / _BINS
    return points, np.arange(points[0] - least / 2, points[-1] + 0.99 * width, width)


def _date_scans(
    column: Moment, trend: Effect, known: Floats, shares: Floats, own: Floats
) -> Iterator[_Scan]:
    """Vary the date by whole cycles, and then within each, so that neither blurs the other."""

    def moved(effect: Effect, gaps: Array, unit: int) -> _Scan:
        seconds = (own + np.round(gaps / unit) * unit).ravel()
        return _Scan(effect, column.series(seconds))

    def part_of(name: str, seconds: Floats) -> Floats:
        return np.floor(CALENDAR[name]((seconds * 1e6).astype("M8[us]")))

    low = trend.points[0]
    high = trend.points[-1]
    cycles = {"hour": _DAY, "weekday": _WEEK, "month": 52 * _WEEK}
    cycles = {name: length for name, length in cycles.items() if name in column.parts}
    cycles = {name: length for name, length in cycles.items() if 4 * length <= high - low}
    unit = max(cycles.values(), default=1)
    points = np.unique(np.clip(trend.points, low + unit / 2, high - unit / 2))
    labels = [column.roughly(point, (high - low) / 8) for point in points]
    trend = replace(trend, labels=labels, points=points.tolist(), ticks=column.ticks(low, high))
    yield moved(trend, points[:, None] - own, unit)
    for name in cycles:
        (ticks, step, unit) = _CYCLES[name]
        parts = part_of(name, known)
        if len(points := np.unique(parts)) > 1:
            edges = np.arange(points[0] - 0.5, points[-1] + 1)
            density = np.histogram(parts, edges, weights=shares)[0].tolist()
            labels = [ticks[point] for point in points]
            effect = Effect(trend.column, labels, density, points.tolist(), edges.tolist(), ticks)
            gaps = (points[:, None] - part_of(name, own)) * step
            yield moved(replace(effect, part=name), gaps, unit)


def _answered(model: Model, effect: Effect, means: Floats) -> Effect:
    """Of many classes, keep those whose probability moves most."""
    target = model.supervised.target
    positive = model.supervised.positive
    moving = np.argsort(-np.ptp(means, axis=0), kind="stable")[:_MOST_OUTCOMES].tolist()
    names = target.levels or (target.name,)
    outcomes = moving if positive is None else [positive]
    return replace(effect, answers={names[at]: means[:, at].tolist() for at in outcomes})
