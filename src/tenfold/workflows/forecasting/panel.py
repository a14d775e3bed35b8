"""Many series on one grid of steps, which is all that the forecasting methods see."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tenfold.models.smoothing import known_mean
from tenfold.runtime.arrays import Array, Floats

# Once a series has this many values, a new one counts at most this many ranges beyond them.
_VALUES_TO_RANGE = 30
_MOST_RANGES = 5


@dataclass(frozen=True)
class Panel:
    """The history of each series, and what is known of the steps that follow it.

    Attributes
    ----------
    values : (n_series, n_steps)
        NaN before a series starts, and in its gaps.
    starts : (n_steps + horizon,)
        When each step begins, in seconds since 1970.
    season
        The steps after which a pattern repeats, or 1.
    has_year
        Whether the year is a second, longer season, as it is for daily data.
    inputs
        For each number that is known ahead, an array of (n_series, n_steps + horizon).
    """

    values: Floats
    starts: Floats
    season: int = 1
    has_year: bool = False
    inputs: tuple[Array, ...] = ()

    @property
    def n_series(self) -> int:
        return len(self.values)

    @property
    def n_steps(self) -> int:
        return self.values.shape[1]

    @property
    def horizon(self) -> int:
        return len(self.starts) - self.n_steps

    def until(self, origin: int) -> Self:
        """Return the panel as it was when `origin` steps had passed."""
        end = origin + self.horizon
        return replace(
            self,
            values=self.values[:, :origin],
            starts=self.starts[:end],
            inputs=tuple(each[:, :end] for each in self.inputs),
        )

    def usual_changes(self) -> Floats:
        """Return each series' mean change over a season, or over a step if it has no such pair.

        This is the scale of MASE. It is NaN for a series that has never changed.
        """
        values = self.values
        changes = known_mean(np.abs(values[:, self.season :] - values[:, : -self.season]))
        is_lacking = changes == 0
        changes[is_lacking] = known_mean(np.abs(np.diff(values[is_lacking])))
        return np.where(changes > 0, changes, np.nan)


def fill_gaps(values: Floats, season: int) -> Floats:
    """Fill each gap from the past alone: with the value a season before, or else the last one.

    >>> fill_gaps(np.array([[np.nan, 1, np.nan, 5, 2, np.nan]]), season=2)
    array([[nan,  1.,  1.,  5.,  2.,  5.]])
    """
    is_missing = np.isnan(values)
    is_gap = is_missing & np.logical_or.accumulate(~is_missing, axis=1)
    filled = values.copy()
    for step in np.flatnonzero(is_gap.any(axis=0)):
        rows = np.flatnonzero(is_gap[:, step])
        earlier = filled[rows, step - season if step >= season else step - 1]
        filled[rows, step] = np.where(np.isnan(earlier), filled[rows, step - 1], earlier)
    return filled


def without_spikes(values: Floats) -> Floats:
    """Draw in a value that lies far beyond all before it. If such values go on, the next counts."""
    highest = np.fmax.accumulate(values, axis=1)[:, :-1]
    lowest = np.fmin.accumulate(values, axis=1)[:, :-1]
    reach = _MOST_RANGES * (highest - lowest)
    is_judged = (reach > 0) & (np.cumsum(~np.isnan(values), axis=1)[:, :-1] >= _VALUES_TO_RANGE)
    tamed = values.copy()
    np.clip(values[:, 1:], lowest - reach, highest + reach, out=tamed[:, 1:], where=is_judged)
    return tamed
