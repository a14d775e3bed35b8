"""Scaling numbers so that neither a 0/1 column nor a long tail decides the clusters alone.

As z-scores, a flag's two values lie at least 2 apart, and a few huge amounts lie many deviations
out. k-means then splits by the flag, or spends its clusters on the tail.
"""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import stats

from tenfold.inference.encoder.numbers import Numbers
from tenfold.inference.encoder.rows import TableRows
from tenfold.runtime.arrays import Array, Floats

# Values beyond these quantiles may be strays. A larger group keeps its place, however far out.
_BULK = (0.02, 0.98)
# A stray counts as this many spans of the bulk beyond it, which is 5 deviations of a normal column.
_REACH = 0.75
# Textbooks call a column highly skewed from here on.
_SKEWED = 1.0
# asinh is straight, to eight digits, over values that are this many times narrower than its width.
_STRAIGHT = 1e4
# A flag counts in full if it correlates this well with another column.
_RELATED = 0.5
# An unrelated flag's two values lie this many deviations apart, which is less than a cluster spans.
_LEAST_WEIGHT = 0.25


class _Curve(NamedTuple):
    """asinh((x - centre) / width): straight near the centre, and a logarithm beyond a width."""

    centre: float
    width: float

    def apply(self, values: Floats) -> Floats:
        return np.arcsinh((values - self.centre) / self.width)

    def undo(self, values: Floats) -> Floats:
        return self.centre + self.width * np.sinh(values)


class _Scaling(NamedTuple):
    """A value is held between `low` and `high`, put through a curve, shifted and multiplied."""

    centre: float
    width: float
    shift: float
    gain: float
    low: float = -np.inf
    high: float = np.inf


def evened(numbers: Numbers, rows: TableRows) -> tuple[Numbers, list[str]]:
    """Return the scaling in place of these z-scores, and the columns whose tails it draws in."""
    scalings = []
    drawn_in = []
    for place, position in enumerate(numbers.measures):
        measure = rows.layout.measures[position]
        values = rows.measured(numbers.measures[place : place + 1])[0]
        values = np.nan_to_num(values, nan=numbers.median[place])
        scaling, is_drawn_in = _scaling(values)
        if measure.role == "dial":
            # A point on a circle stays as it is.
            scaling = _straight(0.0, 1.0)
        elif is_drawn_in:
            drawn_in.append(measure.column.name)
        scalings.append(scaling)
    centre, width, shift, gain, *fences = np.reshape(scalings, (-1, len(_Scaling._fields))).T.copy()
    curved = replace(numbers, scale="robust", centre=centre, unit=width / 2, shift=shift, gain=gain)
    return replace(curved, fences=np.array(fences)), drawn_in


def _straight(centre: float, unit: float) -> _Scaling:
    return _Scaling(centre, _STRAIGHT * unit, 0.0, _STRAIGHT)


def _scaling(values: Floats) -> tuple[_Scaling, bool]:
    """Return a column's scaling, and whether that draws in a tail."""
    least = values.min()
    span = np.ptp(values) or 1.0
    if not np.any((values > least) & (values < values.max())):
        return _straight(least, span), False
    low, high = _bulk(values)
    if low == high:
        # Nearly all rows are alike, so the others count no more than a flag does.
        unit = span * np.std(values / span)
        return _straight(low, unit)._replace(low=low - unit, high=low + unit), False
    bent = _bent_curve(values)
    curve = bent or _Curve(low, _STRAIGHT * span)
    low, high = _fences(values, curve)
    placed = curve.apply(values.clip(low, high))
    scaling = _Scaling(*curve, placed.mean(), 1 / placed.std(), low, high)
    return scaling, bool(bent or least < low or values.max() > high)


def flag_weights(points: Floats, sources: Array) -> Floats:
    """Weigh each column of two values by how well it goes with some other coordinate.

    A flag that goes with nothing marks no kind of row. It could only cut every cluster in two.
    """
    centred = points - points.mean(axis=0)
    norms = np.linalg.norm(centred, axis=0)
    centred /= np.where(norms > 0, norms, 1)
    weights = np.ones(len(sources))
    n_coordinates = Counter(sources)
    for place, source in enumerate(sources):
        if n_coordinates[source] == 1 and len(np.unique(points[:, place])) <= 2:
            correlations = np.delete(np.abs(centred[:, place] @ centred), place)
            weights[place] = np.clip(correlations.max(initial=0) / _RELATED, _LEAST_WEIGHT, 1)
    return weights


def _bulk(values: Floats) -> Floats:
    return np.quantile(values, _BULK, method="nearest")


def _bent_curve(values: Floats) -> _Curve | None:
    """If the bulk is skewed, return the curve that leaves it least so."""
    bulk = values.clip(*_bulk(values))
    if abs(stats.skew((bulk - bulk.min()) / np.ptp(bulk))) < _SKEWED:
        return None
    low, middle, high = np.quantile(bulk, (0.1, 0.5, 0.9))
    curves = [_Curve(middle, high - low or np.ptp(bulk))]
    if bulk.min() >= 0:
        # An amount's logarithm, with 0 placed just below the small amounts.
        curves.append(_Curve(0.0, np.quantile(bulk[bulk > 0], 0.1)))
    return min(curves, key=lambda curve: abs(stats.skew(curve.apply(bulk))))


def _fences(values: Floats, curve: _Curve) -> Floats:
    low, high = curve.apply(_bulk(values))
    reach = _REACH * (high - low)
    return curve.undo(np.array([low - reach, high + reach]))
