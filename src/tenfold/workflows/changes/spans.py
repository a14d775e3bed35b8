"""Ranges of values as a description of a change gives them."""

import math

import numpy as np

from tenfold.columns.amount import Amount
from tenfold.workflows.changes.tallies import Tally


def span(tally: Tally, first: int, stop: int) -> str:
    """Name the values in some bins, such as "from 3 to 8"."""
    column = tally.column
    cuts = tally.uppers[:-2]

    def cut(position: int, is_start: bool = False) -> str:
        if not isinstance(column, Amount):
            return f"{math.floor(cuts[position]) + is_start:,}"
        steps = np.diff(cuts[max(position - 1, 0) : position + 2])
        value = np.clip(cuts[position], column.low, column.high)
        return column.roughly(value, steps.min() if len(steps) else 0.0)

    under, over = ("before", "after") if column.is_time else ("under", "over")
    unit = "" if isinstance(column, Amount) else " characters"
    if stop > len(cuts):
        return f"{over} {cut(first - 1)}{unit}" if first else "any value"
    if first == 0:
        return f"{'up to' if tally.training[:stop].any() else under} {cut(stop - 1)}{unit}"
    start = cut(first - 1, is_start=True)
    end = cut(stop - 1)
    return f"{end}{unit}" if start == end else f"from {start} to {end}{unit}"
