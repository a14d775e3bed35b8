"""From a table's rows to one value for each series and step."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from tenfold.columns.calendar import DAY, HOUR
from tenfold.models.smoothing import exponential_smoothing
from tenfold.results.finding import Finding
from tenfold.results.progress import FindingLog
from tenfold.runtime.arrays import Bools, Floats, Ints
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.wording import counted, listed
from tenfold.tables.table import Table
from tenfold.workflows.data.groups import joint_codes, ranks_of
from tenfold.workflows.forecasting.clock import Clock
from tenfold.workflows.forecasting.panel import fill_gaps
from tenfold.workflows.forecasting.steps import (
    STEPS,
    Grid,
    Step,
    make_grid,
    regular_step,
    step_of_events,
)

# Rows are events, such as orders, if this share of them repeat a series and a time. Where rows
# fill only some of the steps, so much less is needed.
_EVENT_REPEATS = 0.1
_STEADY_SHARE = 0.8
# Events that are timed more finely than this many seconds have a time stamp, and not a step.
_FINEST_EVENT_STEP = 300
# Counts that are 1 this often would be 0 now and then, so a table without any has left those out.
_SHARE_OF_ONES = 0.02
# A last total looks unfinished if it is under this share of what was expected, and this many
# standard errors under it, after at least so many steps.
_UNFINISHED_SHARE = 0.85
_UNFINISHED_ERRORS = 3.0
_STEPS_TO_EXPECT = 8
# A series has stopped if it is silent for longer than this, the horizon, and any earlier gap.
_SILENT_STEPS = 3
_MOST_CELLS = 200_000_000


@dataclass(frozen=True)
class Request:
    """The options that shape the history."""

    target: str
    horizon: int
    step: str | None = None
    keep_last: bool = False


@dataclass(frozen=True)
class History:
    """The series that go on, as `values` of (n_series, n_steps).

    Attributes
    ----------
    rows
        For each series, a row of the table that bears its labels.
    series, positions
        For each row of the table, its series and its step, or -1 if it was left out.
    ahead
        The steps to report, counted from the end of the history. Where the clocks change, one of
        them is skipped or repeated.
    """

    table: Table
    clock: Clock
    keys: list[str]
    grid: Grid
    values: Floats
    rows: Ints
    series: Ints
    positions: Ints
    ahead: Ints

    @property
    def labels(self) -> pl.DataFrame:
        cells = pl.DataFrame([self.table.cells(name).gather(self.rows) for name in self.keys])
        return cells.with_columns(pl.selectors.string().str.strip_chars())

    @property
    def names(self) -> list[str]:
        cells = self.labels.cast(pl.String).fill_null("")
        return list(map(", ".join, cells.rows())) or ["the series"]


def gather(clock: Clock, keys: list[str], request: Request, log: FindingLog) -> History:
    table = clock.table
    moments = clock.moments(table.frame)
    series = joint_codes((ranks_of(table.frame[name]) for name in keys), len(moments))
    times = np.unique(moments)
    step, are_events, is_summed = _choose_step(times, moments, series, request, clock.is_counter)
    # The clocks may skip an hour, and then the horizon reaches that much further.
    n_ahead = min(request.horizon, len(times) * 100) + int(HOUR // step.seconds)
    grid = make_grid(times, step, n_ahead, is_summed=is_summed, is_counter=clock.is_counter)
    _check_size(grid, request.horizon, series.max() + 1)
    positions = grid.positions(moments)
    if n_closed := int(np.sum(positions < 0)):
        message = (
            f"Left out {counted(n_closed, 'row')} at times of the week that are usually closed."
        )
        log.add([Finding("closed_times", message)])

    amounts = table.frame[request.target].to_numpy()
    values, counts = tabulate(series, positions, amounts, (series.max() + 1, grid.n_steps))
    _settle_repeats(values, counts, grid, are_events or is_summed, log)
    has_begun = np.logical_or.accumulate(counts > 0, axis=1)
    _settle_gaps(values, has_begun & (counts == 0), are_events or _omits_zeros(amounts), log)
    values[~has_begun] = np.nan
    partial = _partial_ends(times, grid) if is_summed else []
    if grid.n_steps - 1 not in partial and _ends_low(values, grid.season):
        partial.append(grid.n_steps - 1)
    _leave_out_partial(values, partial, grid, clock, request.keep_last, log)

    rows = np.zeros(len(values), np.int64)
    rows[series] = np.arange(len(series))
    ahead = _steps_ahead(grid, clock, request.horizon)
    history = History(table, clock, keys, grid, values, rows, series, positions, ahead)

    goes_on = _goes_on(values, request.horizon)
    if goes_on.all():
        return history
    stopped = replace(history, rows=rows[~goes_on]).names
    message = f"No forecast for {len(stopped):,} of {len(rows):,} series, whose rows stop early"
    log.add([Finding("stopped_series", f"{message}: {listed(stopped)}.", serious=True)])
    series = np.where(goes_on, np.cumsum(goes_on) - 1, -1)[series]
    return replace(history, values=values[goes_on], rows=rows[goes_on], series=series)


def _choose_step(
    times: Floats, moments: Floats, series: Ints, request: Request, is_counter: bool
) -> tuple[Step, bool, bool]:
    """Return the step, whether rows are events, and whether a step sums rows of several times."""
    if len(times) < 2:
        raise InputError("All rows have the same time, so there is no history to forecast from.")
    # Series may each keep their own time, so the longest is asked too.
    longest = moments[series == np.bincount(series).argmax()]
    own = regular_step(times) or regular_step(np.unique(longest))
    are_events = own is not None and _are_events(longest, own)
    if own is None or (are_events and own.seconds < _FINEST_EVENT_STEP):
        return STEPS[request.step] if request.step else step_of_events(times), True, True
    if request.step is None or STEPS[request.step] == own:
        return own, are_events, False
    if is_counter or STEPS[request.step].seconds < own.seconds:
        unit = "plain numbers" if is_counter else f"a step of {own.name}"
        raise InputError(
            f"The table's times have {unit}, so {option('step', request.step)} cannot sum them."
        )
    return STEPS[request.step], are_events, True


def _are_events(moments: Floats, step: Step) -> bool:
    """Say whether a series' rows share times about as often as chance would have them do."""
    times, counts = np.unique(moments, return_counts=True)
    usual = np.median(counts)
    # The same number of rows at each time are parts of a whole, such as the stores of a region.
    if usual > 1 and np.mean(counts == usual) >= _STEADY_SHARE:
        return False
    fill = min(1, len(times) / (np.ptp(times) / step.seconds + 1))
    return bool(len(moments) - len(times) > _EVENT_REPEATS * fill * len(moments))


def _check_size(grid: Grid, horizon: int, n_series: int) -> None:
    if horizon > grid.n_steps:
        raise InputError(
            f"{option('horizon', horizon)} reaches further than the history, which has "
            f"{counted(grid.n_steps, 'step')} ({grid.name}). Ask for at most {grid.n_steps:,}."
        )
    if n_series * grid.n_steps > _MOST_CELLS:
        raise InputError(
            f"{n_series:,} series of {grid.n_steps:,} steps ({grid.name}) are too many. Name fewer "
            f"columns in {option('series')}, or a longer {option('step')}."
        )


def tabulate(
    series: Ints, positions: Ints, amounts: Floats, shape: tuple[int, int]
) -> tuple[Floats, Ints]:
    """Return the sum and the number of the known amounts of each series and step."""
    size = shape[0] * shape[1]
    cells = series * shape[1] + positions
    cells[(series < 0) | (positions < 0) | (positions >= shape[1]) | np.isnan(amounts)] = size
    sums = np.bincount(cells, amounts, size + 1)[:size].reshape(shape).astype(float, copy=False)
    return sums, np.bincount(cells, minlength=size + 1)[:size].reshape(shape)


def _settle_repeats(
    values: Floats, counts: Ints, grid: Grid, are_parts: bool, log: FindingLog
) -> None:
    is_repeated = counts > 1
    if not is_repeated.any():
        return
    rows = counted(int(counts[is_repeated].sum()), "row")
    is_rare = is_repeated.sum() < _EVENT_REPEATS * np.count_nonzero(counts)
    if grid.step.seconds <= HOUR and is_rare and not are_parts:
        values[is_repeated] /= counts[is_repeated]
        message = f"Averaged {rows} that repeat a time, as when the clocks go back."
        log.add([Finding("repeated_times", message)])
    else:
        message = f"Summed {rows} that share a series and a step ({grid.name})."
        log.add([Finding("summed_rows", message)])


def _omits_zeros(amounts: Floats) -> bool:
    return (
        amounts.min() == 1 and np.mean(amounts == 1) >= _SHARE_OF_ONES and not np.any(amounts % 1)
    )


def _settle_gaps(values: Floats, is_gap: Bools, are_zeros: bool, log: FindingLog) -> None:
    if not is_gap.any():
        return
    steps = counted(int(is_gap.sum()), "step")
    if are_zeros:
        log.add([Finding("gaps", f"Took {steps} without a row as 0: nothing happened in them.")])
    else:
        values[is_gap] = np.nan
        log.add([Finding("gaps", f"Took {steps} without a value as unknown, and not as 0.")])


def _partial_ends(times: Floats, grid: Grid) -> list[int]:
    """Return the first and the last step, if their rows cover less of them than is usual."""
    starts = grid.starts[: grid.n_steps]
    ends = grid.ends[: grid.n_steps]
    waits = times[np.searchsorted(times, starts).clip(max=len(times) - 1)] - starts
    rests = ends - times[np.searchsorted(times, ends) - 1]
    if grid.n_steps < 3:
        return []
    # Months differ by some days, and so does the weekend that may end one.
    slack = min(DAY / 2, grid.step.seconds / 20)
    is_late = waits[0] > np.quantile(waits[1:], 0.95) + slack
    is_early = rests[-1] > np.quantile(rests[:-1], 0.95) + slack
    return [step for step, is_partial in ((0, is_late), (grid.n_steps - 1, is_early)) if is_partial]


def _ends_low(values: Floats, season: int) -> bool:
    """Say whether the last total is so far under its forecast that some of it must be missing."""
    present = values[~np.isnan(values[:, -1])]
    if values.shape[1] <= _STEPS_TO_EXPECT or np.any(present < 0):
        return False
    total = np.nansum(fill_gaps(present, season), axis=0, keepdims=True)
    expected, spread, _ = exponential_smoothing(total[:, :-1], season, 1)
    least = np.minimum(_UNFINISHED_SHARE * expected, expected - _UNFINISHED_ERRORS * spread)
    return bool(total[0, -1] < least[0, 0])


def _leave_out_partial(
    values: Floats, steps: list[int], grid: Grid, clock: Clock, keep_last: bool, log: FindingLog
) -> None:
    for step in steps:
        when = clock.name(grid.labels[step])
        if step == 0:
            message = f"Left out the first step, {when}, which the rows cover only in part."
        elif keep_last:
            continue
        else:
            message = (
                f"Left out the last step, {when}, which looks unfinished. If it is whole, pass "
                f"{option('keep_last', True)}."
            )
        values[:, step] = np.nan
        log.add([Finding("unfinished_step", message, serious=step > 0)])


def _goes_on(values: Floats, horizon: int) -> Bools:
    is_known = ~np.isnan(values)
    silences = is_known[:, ::-1].argmax(axis=1)
    goes_on = is_known.sum(axis=1) > 0
    for row in np.flatnonzero(silences > max(_SILENT_STEPS, horizon)):
        goes_on[row] = silences[row] < np.diff(np.flatnonzero(is_known[row])).max(initial=0)
    return goes_on


def _steps_ahead(grid: Grid, clock: Clock, horizon: int) -> Ints:
    """Follow a named zone through its clock changes, which skip some times and repeat others."""
    steps = np.arange(len(grid.labels) - grid.n_steps)
    zone = getattr(clock.table.cells(clock.column.name).dtype, "time_zone", None)
    if zone is None or grid.step.seconds > HOUR:
        return steps[:horizon]
    local = clock.column.series(grid.labels[grid.n_steps :]).dt
    instants = [
        local.replace_time_zone(zone, ambiguous=which, non_existent="null").dt.epoch()
        for which in ("earliest", "latest")
    ]
    both = pl.DataFrame({"instant": pl.concat(instants), "step": np.tile(steps, 2)})
    return both.drop_nulls().unique("instant").sort("instant")["step"].to_numpy()[:horizon]
