"""How the model's mean answer moves along an input, beside what the rows there really show.

Each row belongs to the nearest point of a curve. The step between two neighbouring points is
measured on their own rows only, by setting the column to one point and then to the other, and the
steps are added up. So the model is never asked about a row far from any that it has seen.

References
----------
Apley and Zhu (2020), Visualizing the effects of predictor variables in black box supervised
learning models: accumulated local effects.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from tenfold.columns.amount import Amount
from tenfold.columns.calendar import DAY, HOUR, MONTH_NAMES, WEEK, WEEKDAY_NAMES
from tenfold.columns.category import Category
from tenfold.columns.kind import Column
from tenfold.columns.moment import CALENDAR, Moment
from tenfold.columns.text import Words
from tenfold.columns.ticks import round_step
from tenfold.inference.model import Model
from tenfold.inference.predictors import Supervised
from tenfold.results.assessment import FEWEST_SHARED
from tenfold.results.study import Effect, Importance
from tenfold.runtime.arrays import Floats, Ints
from tenfold.workflows.data.dataset import Dataset
from tenfold.workflows.explain.related import Relations

_MOST_COLUMNS = 6
_MOST_LEVELS = 10
_MOST_OUTCOMES = 3
_BINS = 24
# A small table gets fewer points, so that the observed means do not jump about.
_FEWEST_POINTS = 6
_MOST_POINTS = 16
_ROWS_IN_A_POINT = 30
# The rows that stand for each point. A wide table gets fewer.
_STAND_INS = 20
_MOST_CELLS = 3_000_000
_ROWS_READ = 20_000

# Each part of a date: its ticks, the seconds in one step of it, and in what a date may be moved.
# A month is reached by whole weeks, so that the weekday stays.
_CYCLES: dict[str, tuple[dict[float, str], float, int]] = {
    "hour": ({hour: f"{hour:02}:00" for hour in range(24)}, HOUR, HOUR),
    "weekday": ({day: name[:3] for day, name in enumerate(WEEKDAY_NAMES, 1)}, DAY, DAY),
    "month": ({month: name[:3] for month, name in enumerate(MONTH_NAMES, 1)}, 30.44 * DAY, WEEK),
}


@dataclass(frozen=True)
class _Scan:
    """An effect without its answers, and the place of each row among its labels, or -1.

    `cells_at` gives the column's cells for some rows, once each has been moved to some place.
    """

    effect: Effect
    places: Ints
    cells_at: Callable[[Ints, Ints], pl.Series]


class _Step(NamedTuple):
    """Two places, and rows that stand for theirs, with the share of each."""

    start: int
    end: int
    rows: Ints
    shares: Floats


def effect_curves(
    model: Model,
    dataset: Dataset,
    rows: Ints,
    answers: Floats,
    importances: Sequence[Importance],
    relations: Relations,
) -> list[Effect]:
    """`answers` are any good predictions for the `rows`, by which a few that stand for all are
    chosen."""
    columns = {column.name: column for column in model.columns}
    top = max((importance.loss for importance in importances), default=0.0)
    # A small loss must stand clear of its error.
    groups = [i.columns for i in importances if i.loss > np.clip(i.std_error, top / 100, top / 10)]
    groups = [group for group in groups if not isinstance(columns[group[0]], Words)]
    sample = slice(None, None, len(rows) // _ROWS_READ + 1)
    dataset = dataset.take(rows[sample])
    answers = answers[sample]
    weights = np.ones(len(dataset)) if dataset.weights is None else dataset.weights
    shares = weights / weights.sum()

    scans = []
    for name, *others in groups[:_MOST_COLUMNS]:
        for scan in _scans(columns[name], dataset.table.frame[name], shares):
            effect = scan.effect
            if not effect.part:
                ties = relations.tied_to([name, *others])
                effect = replace(effect, moves_with=others, tied_to=ties)
            scans.append(replace(scan, effect=effect))
    if not scans:
        return []
    count = int(
        np.clip(_MOST_CELLS // (4 * _MOST_POINTS * len(scans) * len(columns)), 2, _STAND_INS)
    )
    steps = [_steps(scan, model.supervised, answers, shares, count) for scan in scans]
    frame = pl.DataFrame([dataset.table.frame[name] for name in columns])
    # One call for all the scans, since a wide table pays for each of its columns at every call.
    moved = [_moved_rows(frame, scan, own) for scan, own in zip(scans, steps, strict=True)]
    ends = np.cumsum([len(own) for own in moved])
    results = np.split(model.answers(pl.concat(moved)).reshape(ends[-1], -1), ends[:-1])

    effects = []
    for scan, own, result in zip(scans, steps, results, strict=True):
        curve = _accumulated(scan, own, result, answers, shares)
        effects.append(_answered(model.supervised, scan, curve, dataset, shares))
    # Flat curves are left out, as are the cycles of a date that add little to its trend.
    largest = {own.column: own.size for own in sorted(effects, key=lambda own: own.size)}
    flat = max(largest.values()) / 50
    return [own for own in effects if own.size > max(flat, largest[own.column] / 10)]


def _steps(
    scan: _Scan, predictor: Supervised, answers: Floats, shares: Floats, count: int
) -> list[_Step]:
    """Link each place to its neighbour. Each step starts from a place that is already reached."""
    effect = scan.effect
    members = [np.flatnonzero(scan.places == place) for place in range(len(effect.labels))]
    # Rows are spread evenly over the answers. The few likely rows of a rare class make most of its
    # mean probability, so they get more places, unless they are also to lend their cells.
    ranks = predictor.priorities(answers)
    keenness = np.ones(len(ranks))
    if predictor.positive is not None and not effect.moves_with:
        keenness = ranks + ranks.mean() + 1e-12
    if predictor.n_classes > 2:
        ranks = ranks + answers.argmax(axis=1)
    chosen = []
    for rows in members:
        order = rows[np.argsort(ranks[rows], kind="stable")]
        totals = np.cumsum((shares * keenness)[order])
        chosen.append(order[totals.searchsorted((np.arange(count) + 0.5) / count * totals[-1])])

    if effect.points:
        pairs = list(pairwise(range(len(effect.points))))
        # Missing values lie nowhere on the scale, and are compared with its middle.
        pairs += [(len(effect.points) // 2, gap) for gap in range(len(effect.points), len(chosen))]
    elif effect.is_ordered:
        pairs = list(pairwise(range(len(chosen))))
    else:
        # Levels with like answers are likely to have like rows.
        pairs = list(pairwise(np.argsort([ranks[rows].mean() for rows in members]).tolist()))
    own_shares = [1 / keenness[rows] / np.sum(2 / keenness[rows]) for rows in chosen]
    return [
        _Step(a, b, np.r_[chosen[a], chosen[b]], np.r_[own_shares[a], own_shares[b]])
        for a, b in pairs
    ]


def _moved_rows(frame: pl.DataFrame, scan: _Scan, steps: Sequence[_Step]) -> pl.DataFrame:
    """Return each step's rows at its start, and then at its end."""
    rows = np.concatenate([np.tile(step.rows, 2) for step in steps])
    if scan.effect.moves_with:
        # The whole group takes the cells of a row that really lies there.
        halves = (half for step in steps for half in np.split(step.rows, 2))
        donors = np.concatenate([np.tile(half, 2) for half in halves])
        return frame[rows].with_columns(frame[name].gather(donors) for name in scan.effect.columns)
    places = np.repeat([(step.start, step.end) for step in steps], len(steps[0].rows))
    cells = scan.cells_at(rows, places).alias(scan.effect.column)
    return frame[rows].with_columns(cells)


def _accumulated(
    scan: _Scan, steps: Sequence[_Step], moved: Floats, answers: Floats, shares: Floats
) -> Floats:
    """Add the steps up, to a curve whose mean over the rows is their mean answer."""
    curve = np.zeros((len(scan.effect.labels), moved.shape[1]))
    for step, own in zip(steps, np.split(moved, len(steps)), strict=True):
        at_start, at_end = np.split(own, 2)
        curve[step.end] = curve[step.start] + step.shares @ (at_end - at_start)
    is_placed = scan.places >= 0
    gaps = answers.reshape(len(answers), -1)[is_placed] - curve[scan.places[is_placed]]
    return curve + np.average(gaps, axis=0, weights=shares[is_placed])


def _answered(
    predictor: Supervised, scan: _Scan, curve: Floats, dataset: Dataset, shares: Floats
) -> Effect:
    """Of many classes, keep those whose probability moves most."""
    # Steps that were measured on different rows can add up to more than the model ever gives.
    curve = curve.clip(*(predictor.ensemble.limits or (0, 1)))
    if predictor.n_classes:
        curve /= curve.sum(axis=1, keepdims=True)
    outcomes = np.argsort(-np.ptp(curve, axis=0), kind="stable")[:_MOST_OUTCOMES].tolist()
    if predictor.positive is not None:
        outcomes = [predictor.positive]
    names = predictor.target.levels or (predictor.target.name,)
    totals = np.bincount(scan.places + 1, shares)[1:]
    observed = {}
    for outcome in outcomes:
        truth = dataset.y == outcome if predictor.n_classes else dataset.y
        means = np.bincount(scan.places + 1, shares * truth)[1:] / totals
        observed[names[outcome]] = means.tolist()
    answers = {names[outcome]: curve[:, outcome].tolist() for outcome in outcomes}
    return replace(scan.effect, answers=answers, observed=observed)


def _scans(column: Column, cells: pl.Series, shares: Floats) -> Iterator[_Scan]:
    values = np.where(shares > 0, column.numbers(cells), np.nan)
    is_known = ~np.isnan(values)
    is_gap = ~is_known & (shares > 0)
    has_gaps = bool(shares[is_gap].sum() >= 0.02 and is_gap.sum() >= FEWEST_SHARED)
    distinct = np.unique(values[is_known])
    if not isinstance(column, Amount) or len(distinct) <= 4:
        yield from _level_scans(column, cells, values, shares, has_gaps)
        return
    known = values[is_known]
    # Where nearly all rows have one value, the others show the range.
    grid = _points(known, shares[is_known]) or _points(distinct, np.ones(len(distinct)))
    if grid is None:
        return
    points, edges = grid
    density = np.histogram(known, edges, weights=shares[is_known])[0].tolist()
    effect = Effect(column.name, [], density, points.tolist(), edges.tolist())
    if isinstance(column, Moment):
        yield from _date_scans(column, effect, values, shares)
        return
    points, places = _nearest(points, values)
    if has_gaps:
        places[is_gap] = len(points)
    labels = [column.spell(point) for point in points.tolist()] + ["missing"] * has_gaps
    choices = column.from_numbers(points).extend_constant(None, 1)
    ticks = column.ticks(edges[0], edges[-1])
    effect = replace(effect, labels=labels, points=points.tolist(), ticks=ticks)
    if len(points) > 1:
        yield _Scan(effect, places, lambda _, to: choices.gather(to))


def _level_scans(
    column: Column, cells: pl.Series, values: Floats, shares: Floats, has_gaps: bool
) -> Iterator[_Scan]:
    """Yield the scan of the commonest levels, if they say anything about the column."""
    distinct, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    sizes = np.bincount(codes, shares)
    is_shown = (counts >= FEWEST_SHARED) & ~np.isnan(distinct)
    if isinstance(column, Category):
        # The model has left out any level that could name a person.
        is_shown &= distinct != column.unseen_code
    commonest = np.argsort(-sizes * is_shown, kind="stable")[: min(_MOST_LEVELS, is_shown.sum())]
    chosen = sorted(commonest.tolist()) + [len(distinct) - 1] * has_gaps
    places = np.full(len(distinct), -1)
    places[chosen] = np.arange(len(chosen))
    places = np.where(shares > 0, places[codes], -1)
    if len(chosen) > 1 and sizes[chosen].sum() >= 0.1:
        levels = cells.gather([int(np.argmax(places == place)) for place in range(len(chosen))])
        labels = [column.spell(level) for level in levels]
        is_ordered = not isinstance(column, Category) or column.is_ordered
        effect = Effect(column.name, labels, sizes[chosen].tolist(), is_ordered=is_ordered)
        yield _Scan(effect, places, lambda _, to: levels.gather(to))


def _points(values: Floats, weights: Floats) -> tuple[Floats, Floats] | None:
    """Return round points over all but the tails, closer where rows crowd; and edges of bins."""
    count = int(np.clip(len(values) // _ROWS_IN_A_POINT, _FEWEST_POINTS, _MOST_POINTS))
    # No end of a curve is a row's own extreme value.
    tail = float(np.clip(FEWEST_SHARED / len(values), 0.01, 0.5))
    levels = np.linspace(tail, 1 - tail, count)
    quantiles = np.quantile(values, levels, weights=weights, method="inverted_cdf")
    if len(values) < 4 * FEWEST_SHARED or quantiles[0] == quantiles[-1]:
        return None
    low, high = quantiles[[0, -1]]
    least = 1 if (values % 1 == 0).all() else 0
    step = round_step(max((high - low) / 200, least))
    points = np.unique(np.round((quantiles + np.linspace(low, high, count)) / 2 / step)) * step
    # A bin holds a whole number of whole numbers.
    width = np.ceil(np.ptp(points) / _BINS) if least else np.ptp(points) / _BINS
    return points, np.arange(points[0] - least / 2, points[-1] + 0.99 * width, width)


def _nearest(points: Floats, values: Floats) -> tuple[Floats, Ints]:
    """Return the points that enough rows are nearest to, and each row's place among those."""

    def places_among(points: Floats) -> Ints:
        middles = points[:-1] / 2 + points[1:] / 2
        return np.where(np.isnan(values), -1, middles.searchsorted(values))

    counts = np.bincount(places_among(points) + 1, minlength=len(points) + 1)[1:]
    points = points[counts >= FEWEST_SHARED]
    return points, places_among(points)


def _date_scans(column: Moment, trend: Effect, seconds: Floats, shares: Floats) -> Iterator[_Scan]:
    """Vary the date by whole cycles, and then within each, so that neither blurs the other."""

    def scan(effect: Effect, places: Ints, own: Floats, step: float, unit: int) -> _Scan:
        def cells_at(rows: Ints, to: Ints) -> pl.Series:
            gaps = (np.take(effect.points, to) - own[rows]) * step
            return column.series(seconds[rows] + np.round(gaps / unit) * unit)

        return _Scan(effect, places, cells_at)

    low = trend.points[0]
    high = trend.points[-1]
    cycles = {"hour": DAY, "weekday": WEEK, "month": 52 * WEEK}
    cycles = {name: length for name, length in cycles.items() if name in column.parts}
    cycles = {name: length for name, length in cycles.items() if 4 * length <= high - low}
    unit = max(cycles.values(), default=1)
    points = np.unique(np.clip(trend.points, low + unit / 2, high - unit / 2))
    points, places = _nearest(points, seconds)
    labels = [column.roughly(point, (high - low) / 8) for point in points]
    trend = replace(trend, labels=labels, points=points.tolist(), ticks=column.ticks(low, high))
    if len(points) > 1:
        yield scan(trend, places, seconds, 1, unit)
    is_known = ~np.isnan(seconds)
    for name in cycles:
        ticks, step, unit = _CYCLES[name]
        parts = np.full(len(seconds), np.nan)
        parts[is_known] = np.floor(CALENDAR[name]((seconds[is_known] * 1e6).astype("M8[us]")))
        points, places = _nearest(np.unique(parts[is_known]), parts)
        if len(points) > 1:
            edges = np.arange(points[0] - 0.5, points[-1] + 1)
            density = np.histogram(parts[is_known], edges, weights=shares[is_known])[0].tolist()
            labels = [ticks[point] for point in points]
            effect = Effect(trend.column, labels, density, points.tolist(), edges.tolist(), ticks)
            yield scan(replace(effect, part=name), places, parts, step, unit)
