"""Round numbers and calendar periods, for axes and for ranges of values. A date is in seconds."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tenfold.runtime.arrays import Floats, Ints


def round_step(least: float) -> float:
    """Return the first of 1, 2, 5, 10 and so on, in any decade, that is at least this large.

    >>> round_step(0.03), round_step(200)
    (0.05, 200.0)
    """
    power = math.floor(math.log10(least))
    steps = (float(f"{digit}e{power}") for digit in (1, 2, 5, 10))
    return next(step for step in steps if step >= least * (1 - 1e-9))


def round_ticks(low: float, high: float, most: int = 6) -> Floats:
    """Return from two to `most` + 1 round numbers within a range.

    >>> round_ticks(-0.02, 1.02).round(9).tolist()
    [0.0, 0.2, 0.4, 0.6, 0.8, 1.0]
    """
    if not high > low:
        return np.array([low])
    step = round_step((high - low) / most)
    return np.arange(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1.0) * step


def tick_labels(values: ArrayLike) -> list[str]:
    """Write ticks that stand alone, with no offset or power of ten in a corner.

    >>> tick_labels([0, 0.25, 0.5]), tick_labels([0, 2e5, 4e5])
    (['0', '0.25', '0.5'], ['0', '200k', '400k'])
    """
    ticks = np.asarray(values, dtype=float)
    step = np.diff(ticks).min() if len(ticks) > 1 else 0.0
    if step <= 0:
        return [f"{tick:.6g}".replace("-", "−") for tick in ticks]
    unit = 1.0
    suffix = ""
    for size, letter in ((1e3, "k"), (1e6, "M"), (1e9, "B")):
        if max(size, 1e4) <= np.abs(ticks).max() < 1e3 * size and step >= size / 10:
            unit = size
            suffix = letter
    # A tick meant to be zero can miss it by rounding.
    return [
        "0" if abs(tick) < step * 1e-6 else f"{tick / unit:.13g}{suffix}".replace("-", "−")
        for tick in ticks
    ]


@dataclass(frozen=True)
class Step:
    """So many of NumPy's `unit`, counted from `origin` of them after the start of 1970."""

    name: str
    unit: Any
    length: int = 1
    origin: int = 0

    def numbers(self, seconds: ArrayLike) -> Ints:
        """Number the period in which each moment lies."""
        moments = np.floor(seconds).astype(np.int64).astype("M8[s]")
        return (moments.astype(f"M8[{self.unit}]").astype(np.int64) - self.origin) // self.length

    def starts(self, numbers: Ints) -> Floats:
        starts = (numbers * self.length + self.origin).astype(f"M8[{self.unit}]")
        return starts.astype("M8[s]").astype(np.int64).astype(float)

    def label(self, number: int, last: bool = False) -> str:
        """Write the period's first unit, or its `last`: "2024-03" for a month."""
        units = (int(number) + last) * self.length + self.origin - last
        shown: Any = "m" if self.unit == "h" else self.unit
        return str(np.datetime64(units, self.unit).astype(f"M8[{shown}]")).replace("T", " ")


MONTHS = Step("month", "M")
_STEPS = (
    Step("second", "s"),
    Step("quarter of a minute", "s", 15),
    Step("minute", "m"),
    Step("five minutes", "m", 5),
    Step("quarter of an hour", "m", 15),
    Step("hour", "h"),
    Step("six hours", "h", 6),
    Step("day", "D"),
    Step("week", "D", 7, 4),
    MONTHS,
    Step("quarter", "M", 3),
    Step("year", "Y"),
    *(Step(f"{years} years", "Y", years, 30) for years in (5, 10, 50, 100, 500, 2000)),
)


def shortest_step(seconds: ArrayLike, most: int) -> Step:
    """Return the shortest period of which no more than `most` reach over all the moments.

    Dates without a time of day get nothing shorter than a day.

    >>> shortest_step([0, 86_400 * 200], most=12).name
    'month'
    """
    moments = np.asarray(seconds)
    has_hours = (moments % 86_400).any()
    ends = [moments.min(), moments.max()]
    periods = (period for period in _STEPS if has_hours or period.unit in "DMY")
    return next((own for own in periods if np.ptp(own.numbers(ends)) < most), _STEPS[-1])


def date_ticks(low: float, high: float) -> dict[float, str]:
    """Return the starts of some periods within a range, written as dates.

    >>> list(date_ticks(0, 86_400 * 200).values())[:2]
    ['1970-01', '1970-02']
    """
    period = shortest_step([low, high], most=13)
    first, last = period.numbers([low, high])
    numbers = np.arange(first, last + 1)
    starts = period.starts(numbers).tolist()
    return {at: period.label(n) for at, n in zip(starts, numbers, strict=True) if at >= low}
