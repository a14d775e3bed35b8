"""Finding the step of a table's times, and laying out the steps of its past and its future."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tenfold.columns.calendar import DAY, HOUR, WEEK
from tenfold.columns.ticks import MONTHS
from tenfold.runtime.arrays import Bools, Floats, Ints
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.wording import counted

_MONTH = 365.25 * DAY / 12
_MONDAY = 4 * DAY
# Times may miss their step by this share of it, as a sensor's do.
_JITTER = 0.1
# A step holds if this share of the gaps are multiples of it. Under a day, many gaps must also be
# just one step, since any times that are written in minutes are multiples of a minute.
_MULTIPLES = 0.9
_SINGLE_GAPS = 0.4
# A time of the week is closed if it has rows in under this share of the weeks that others do,
# and chance would leave it so empty this seldom.
_CLOSED_SHARE = 0.05
_CLOSED_BY_CHANCE = 0.01
# A season must come round this often. The week takes over from the day only after more.
_FEWEST_SEASONS = 1.5
_FEWEST_WEEKS = 4
_MOST_STEPS = 5_000_000


class Step(NamedTuple):
    """A length of so many `seconds`. Whole `months` follow the calendar instead."""

    seconds: float
    months: int = 0

    @property
    def name(self) -> str:
        """
        >>> Step(1800).name, Step(2 * WEEK).name, Step(2 * _MONTH, 2).name
        ('half hour', '2 weeks', '2 months')
        """
        if self in _NAMES:
            return _NAMES[self]
        if self.months:
            return counted(self.months, "month")
        units = {"week": WEEK, "day": DAY, "hour": HOUR, "minute": 60, "second": 1}
        unit = next(name for name, size in units.items() if self.seconds % size == 0)
        return counted(int(self.seconds // units[unit]), unit)


STEPS = {
    "minute": Step(60),
    "hour": Step(HOUR),
    "day": Step(DAY),
    "week": Step(WEEK),
    "month": Step(_MONTH, 1),
    "quarter": Step(3 * _MONTH, 3),
    "year": Step(12 * _MONTH, 12),
}
_NAMES = {step: name for name, step in STEPS.items()}
_NAMES |= {Step(HOUR / 2): "half hour", Step(6 * _MONTH, 6): "half year"}


@dataclass(frozen=True)
class Grid:
    """The steps of the history, and those that follow it.

    Attributes
    ----------
    starts, ends, labels
        For each step, the moments that it lies between, and the one by which the table names it.
    season, season_names
        The steps in the season that the methods repeat, and the names of all that they look for.
    """

    step: Step
    name: str
    starts: Floats
    ends: Floats
    labels: Floats
    n_steps: int
    season: int
    season_names: list[str]

    @property
    def has_year(self) -> bool:
        return self.step.seconds <= DAY and "year" in self.season_names

    def positions(self, moments: Floats) -> Ints:
        """Return the step of each moment, or -1 if it lies in none."""
        positions = np.searchsorted(self.starts, moments, "right") - 1
        positions[~(moments < self.ends[positions])] = -1
        return positions


def regular_step(times: Floats) -> Step | None:
    """Return the step that some distinct, sorted times follow, gaps allowed."""
    gaps = np.diff(times)
    if not len(gaps):
        return None
    typical = float(np.quantile(gaps, 0.25, method="lower"))
    if typical >= 26 * DAY and (np.any(gaps % WEEK) or len(gaps) == 1):
        months = int(np.quantile(np.diff(MONTHS.numbers(times)), 0.25, method="lower"))
        if months and abs(typical / (months * _MONTH) - 1) < 2 * _JITTER:
            return Step(months * _MONTH, months)
    typical = float(np.median(gaps[gaps <= (1 + 3 * _JITTER) * typical]))
    unit = next(
        size for size in (DAY, HOUR, 60, 1) if size == 1 or _is_multiple(typical, size, 0.05)
    )
    seconds = max(1, round(typical / unit)) * unit
    if np.mean(_is_multiple(gaps, seconds, 2 * _JITTER)) < _MULTIPLES:
        return None
    if seconds < DAY and np.mean(np.round(gaps / seconds) == 1) < _SINGLE_GAPS:
        return None
    return Step(seconds)


def _is_multiple(lengths: Floats | float, unit: float, slack: float) -> Bools:
    return np.abs(lengths / unit - np.maximum(np.round(lengths / unit), 1)) <= slack


def step_of_events(times: Floats) -> Step:
    """Return the shortest step of which most have an event. Hours serve only within a week."""
    span = times[-1] - times[0]
    for name in ("hour", "day", "week", "month") if span < WEEK else ("day", "week", "month"):
        step = STEPS[name]
        if 2 * len(np.unique(times // step.seconds)) >= span / step.seconds:
            return step
    return STEPS["year"]


def make_grid(
    times: Floats, step: Step, n_ahead: int, *, is_summed: bool, is_counter: bool
) -> Grid:
    """Steps that sum rows follow the calendar. Others keep to the table's own times."""
    if (times[-1] - times[0]) / step.seconds > _MOST_STEPS:
        raise InputError(
            f"The times span over {_MOST_STEPS:,} steps ({step.name}). Leave out any stray date, "
            f"or sum the rows with {option('step', 'day')}."
        )
    if step.months:
        starts, ends, labels = _monthly_steps(times, step.months, n_ahead, is_summed)
    else:
        starts, labels = _even_steps(times, step.seconds, n_ahead, is_summed)
        ends = starts + step.seconds
    name = f"{step.seconds / DAY:g}" if is_counter else step.name
    n_a_week = 0 if is_counter or WEEK % step.seconds else int(WEEK // step.seconds)
    n_a_day = n_a_week // 7 if n_a_week % 7 == 0 else 0
    if n_a_week > 1:
        is_open = _open_times(np.searchsorted(starts, times, "right") - 1, n_a_week)
        kept = np.resize(is_open, len(starts))
        starts, ends, labels = starts[kept], ends[kept], labels[kept]
        if not is_open.all():
            n_a_week = int(is_open.sum())
            n_days = len(np.unique(labels[:n_a_week] % WEEK // DAY))
            n_a_day = n_a_week // n_days if n_a_week % n_days == 0 else 0
            name = f"business {name}" if step in _NAMES else name
    n_steps = int(np.searchsorted(starts, times[-1], "right"))
    seasons = {} if is_counter else _seasons(step, n_steps, n_a_day, n_a_week)
    season = max(seasons.values(), default=1)
    if step.seconds <= DAY and not is_counter and times[-1] - times[0] > 13 * _MONTH:
        seasons["year"] = 0
    end = n_steps + n_ahead
    return Grid(step, name, starts[:end], ends[:end], labels[:end], n_steps, season, list(seasons))


def _monthly_steps(
    times: Floats, length: int, n_ahead: int, is_summed: bool
) -> tuple[Floats, Floats, Floats]:
    own = MONTHS.numbers(times)
    first = own[0] - (own[0] - (0 if is_summed else own[-1])) % length
    months = np.arange(first, own[-1] + n_ahead * length + 1, length)
    starts = MONTHS.starts(months)
    labels = starts
    if not is_summed:
        offsets = times - MONTHS.starts(own)
        # The last day of a month, or the last working day, stays the last.
        is_last = np.median(MONTHS.starts(own + 1) - times) <= 2 * DAY
        offset = 31 * DAY if is_last else np.quantile(offsets, 0.5, method="lower")
        labels = np.minimum(starts + offset, MONTHS.starts(months + 1) - DAY + offsets[-1] % DAY)
    return starts, MONTHS.starts(months + length), labels


def _even_steps(
    times: Floats, length: float, n_ahead: int, is_summed: bool
) -> tuple[Floats, Floats]:
    phases, counts = np.unique(times % length, return_counts=True)
    phase = phases[counts.argmax()]
    # Times that wobble about a round time of day are named by it.
    is_near_round = _is_multiple(phase + length, length, _JITTER) and 2 * counts.max() < len(times)
    if is_summed:
        phase = _MONDAY
    elif is_near_round:
        phase = 0
    before = 0 if is_summed else length / 2
    first, last = (times[[0, -1]] - phase + before) // length
    # Closed times are taken out later, and may be nearly all of a week.
    spare = n_ahead * max(1, WEEK // length) if WEEK % length == 0 else n_ahead
    labels = phase + length * np.arange(first, last + min(spare, _MOST_STEPS) + 1)
    return labels - before, labels


def _open_times(positions: Ints, n_a_week: int) -> Bools:
    """Mark the steps of a week that have rows, unlike a stock exchange's nights and weekends."""
    counts = np.bincount(np.unique(positions) % n_a_week, minlength=n_a_week)
    is_open = counts > _CLOSED_SHARE * counts.max()
    n_weeks = (positions[-1] + 1) / n_a_week
    missed = 1 - min(1, counts[is_open].mean() / n_weeks)
    if n_weeks < _FEWEST_SEASONS or missed**n_weeks * n_a_week > 7 * _CLOSED_BY_CHANCE:
        is_open[:] = True
    return is_open


def _seasons(step: Step, n_steps: int, n_a_day: int, n_a_week: int) -> dict[str, int]:
    lengths = {"day": n_a_day}
    if n_a_day <= 1 or n_steps >= _FEWEST_WEEKS * n_a_week:
        lengths["week"] = n_a_week
    if step.months and 12 % step.months == 0:
        lengths["year"] = 12 // step.months
    elif not step.months and step.seconds >= WEEK:
        lengths["year"] = round(364 * DAY / step.seconds)
    return {name: n for name, n in lengths.items() if 1 < n <= n_steps / _FEWEST_SEASONS}
