"""Shares, values and ranges as a description of a change gives them."""

import math

import numpy as np

from tenfold.tables.schema import Column
from tenfold.tables.values.kinds import spell
from tenfold.workflows.changes.tallies import Tally


def share(value: float) -> str:
    """Write a share, never rounding some to none.

    >>> [share(value) for value in (0, 0.0004, 0.042, 0.256, 0.999)]
    ['0%', 'under 0.1%', '4.2%', '26%', '99.9%']
    """
    if 0 < value < 0.0005:
        return "under 0.1%"
    return f"{round(100 * value, 0 if 0.1 <= value < 0.99 else 1):g}%"


def rounded(column: Column, value: float, step: float) -> str:
    """Write a value to three digits, or as many more as tell it from one a `step` away."""
    if column.kind == "date":
        grain = next(size for size in (86_400, 60, 1) if step > size / 2 or size == 1)
        return spell(column, float(value // grain * grain))
    if not math.isfinite(value) or abs(value) < 1e-12 * step:
        return spell(column, 0.0) if math.isfinite(value) else "more than can be counted"
    unit = min(step or math.inf, abs(value) / 100) or 1.0
    return spell(column, round(float(value), -math.floor(math.log10(unit))))


def span(tally: Tally, first: int, stop: int) -> str:
    """Name the values in some bins, such as "from 3 to 8"."""
    column, cuts = tally.column, tally.uppers[:-2]

    def cut(position: int, is_start: bool = False) -> str:
        if column.kind == "text":
            return f"{math.floor(cuts[position]) + is_start:,}"
        steps = np.diff(cuts[max(position - 1, 0) : position + 2])
        value = np.clip(cuts[position], column.low, column.high)
        return rounded(column, value, steps.min() if len(steps) else 0.0)

    under, over = ("before", "after") if column.kind == "date" else ("under", "over")
    unit = " characters" if column.kind == "text" else ""
    if stop > len(cuts):
        return f"{over} {cut(first - 1)}{unit}" if first else "any value"
    if first == 0:
        return f"{'up to' if tally.training[:stop].any() else under} {cut(stop - 1)}{unit}"
    start, end = cut(first - 1, is_start=True), cut(stop - 1)
    return f"{end}{unit}" if start == end else f"from {start} to {end}{unit}"


def direction(column: Column, is_up: bool) -> str:
    pairs = {"date": ("earlier", "later"), "text": ("shorter", "longer")}
    return pairs.get(column.kind, ("lower", "higher"))[int(is_up)]
