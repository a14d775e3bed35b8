"""The next steps of every series in a dated table."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from tenfold.columns.calendar import DAY
from tenfold.results.finding import Finding
from tenfold.results.forecast import ForecastResult
from tenfold.results.progress import FindingLog, Progress
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.threads import using_threads
from tenfold.runtime.wording import counted, listed, quoted
from tenfold.tables.options import ReadOptions
from tenfold.tables.writing import write_rows
from tenfold.workflows.data.roles import Names, Roles
from tenfold.workflows.forecasting import courses
from tenfold.workflows.forecasting.backtest import Band, backtest
from tenfold.workflows.forecasting.future import known_inputs
from tenfold.workflows.forecasting.history import History, Request, gather
from tenfold.workflows.forecasting.methods import FEWEST_VALUES
from tenfold.workflows.forecasting.opening import open_series
from tenfold.workflows.forecasting.panel import Panel
from tenfold.workflows.forecasting.steps import STEPS
from tenfold.workflows.forecasting.verdict import judge, leaderboard
from tenfold.workflows.outcome import Judgement
from tenfold.workflows.provenance import changed_options, provenance


@dataclass(frozen=True, repr=False, eq=False)
class Forecast(Judgement):
    """What `forecast` returns.

    Attributes
    ----------
    frame
        The table of forecast.csv.
    """

    result: ForecastResult
    frame: pl.DataFrame

    def report(self) -> str:
        from tenfold.report.forecast import forecast_report

        return forecast_report(self.result)

    def _summary(self) -> dict[str, Any]:
        result = self.result
        plain = ("target", "time_columns", "series", "n_series", "inputs", "step", "season")
        return {
            "verdict": self.verdict,
            **{name: getattr(result, name) for name in (*plain, "horizon", "level")},
            "test": result.scores,
            "interval_coverage": result.coverage,
            "leaderboard": result.leaderboard,
            "worst_series": result.worst,
            "findings": result.findings,
            "versions": result.provenance.versions,
        }

    def _write(self, folder: Path) -> None:
        super()._write(folder)
        write_rows(self.frame, folder / "forecast.csv")


def forecast(
    data: object,
    target: str,
    horizon: int,
    *,
    time_column: str | None = None,
    series: Names = None,
    future: object = None,
    level: float = 0.9,
    step: str | None = None,
    keep_last: bool = False,
    drop: Sequence[str] = (),
    jobs: int | None = None,
    progress: Progress | None = None,
    **reading: Any,
) -> Forecast:
    """Forecast `target` for the `horizon` steps that follow a file's or frame's last one.

    Parameters
    ----------
    time_column, series
        The column of the time, and those that tell series apart. Both are found from the table
        where it leaves one choice.
    future
        A file or frame with the time and the inputs that are known ahead, for every step of the
        horizon. No other input is used.
    level
        The coverage of the intervals.
    step
        "minute", "hour", "day", "week", "month", "quarter" or "year", to sum the rows into longer
        steps than the table's own.
    keep_last
        Whether to learn from a last step that looks unfinished.
    data, drop, jobs, progress, **reading
        As for `tenfold.fit`.

    Examples
    --------
    >>> quarters = [f"{year}Q{number}" for year in range(2020, 2025) for number in (1, 2, 3, 4)]
    >>> sales = pl.DataFrame({"quarter": quarters, "units": [10, 20, 30, 15] * 5})
    >>> forecast(sales, "units", 2).frame.select("quarter", pl.col("prediction").round()).rows()
    [('2025Q1', 10.0), ('2025Q2', 20.0)]
    """
    given = {"target": target, "horizon": horizon, **changed_options(forecast, locals())}
    _check_options(horizon, level, step)
    if reading.pop("include", None):
        raise InputError(
            f"A forecast takes its inputs from {option('future')}, not {option('include')}."
        )
    options = ReadOptions.of(reading)
    roles = Roles.of(target, time_column, group=series, drop=drop)
    log = FindingLog(progress)
    with using_threads(jobs):
        log.progress.stage("Reading")
        clock, roles = open_series(data, roles, options, log)
        request = Request(str(roles.target), int(horizon), step, keep_last)
        history = gather(clock, list(roles.group), request, log)
        inputs = {} if future is None else known_inputs(future, history, roles, options, log)
        _notice_limits(history, [*inputs, request.target, *roles.drop], log)

        grid = history.grid
        starts = grid.labels[: grid.n_steps + history.ahead.max() + 1]
        numbers = tuple(each for own in inputs.values() for each in own)
        panel = Panel(history.values, starts, grid.season, grid.has_year, numbers)
        # The table is far larger than the panel, and only its labels are still needed.
        names = history.names if history.keys else [request.target]
        rows = _rows_ahead(history)
        found = _found(history, list(inputs))
        time_columns = [column.name for column in clock.columns]
        has_dates = not clock.is_counter
        ahead = history.ahead
        del history, clock

        run = backtest(panel, level, not np.any(panel.values % 1 > 0), log.progress)

    if inputs and not run.has_lags:
        message = f"The history is too short to learn from {listed(inputs)}, which had no effect."
        log.add([Finding("unused_inputs", message, tuple(inputs), serious=True)])
    scores, coverage, verdict = judge(run, grid.season)
    if coverage is not None:
        verdict.append(f"The {100 * level:g}% intervals held {coverage:.0%} of the values.")
    times = starts if has_dates else starts / DAY
    result = ForecastResult(
        target=request.target,
        time_columns=time_columns,
        series=list(roles.group),
        inputs=list(inputs),
        n_series=panel.n_series,
        step=grid.name,
        season=grid.season,
        horizon=request.horizon,
        level=level,
        found=found,
        verdict=verdict,
        scores=scores,
        coverage=coverage,
        leaderboard=leaderboard(run, grid.season),
        worst=courses.worst_series(run, names),
        total=courses.total(panel, run, times) if panel.n_series > 1 else None,
        largest=courses.largest_series(panel, run, names, times),
        has_dates=has_dates,
        findings=log.findings,
        provenance=provenance("forecast", data, given),
    )
    return Forecast(
        result, _with_answers(rows, Band(*(own[0][:, ahead] for own in run.final)), level)
    )


def _check_options(horizon: int, level: float, step: str | None) -> None:
    if not (isinstance(horizon, Integral) and horizon >= 1):
        raise InputError(f"{option('horizon')} must be a number of steps from 1, got {horizon!r}.")
    if not (isinstance(level, Real) and 0 < level < 1):
        raise InputError(f"{option('level')} must be a share such as 0.9, got {level!r}.")
    if step is not None and step not in STEPS:
        raise InputError(f"{option('step')} must be one of {', '.join(STEPS)}; got {step!r}.")


def _notice_limits(history: History, used: list[str], log: FindingLog) -> None:
    used = [*used, *history.keys, *(column.name for column in history.clock.columns)]
    if unused := [name for name in history.table.columns if name not in used]:
        message = (
            f"Did not use {listed(unused)}. Give any that is known ahead in {option('future')}."
        )
        log.add([Finding("unused_columns", message, tuple(unused))])
    n_values = np.sum(~np.isnan(history.values), axis=1)
    if n_short := int(np.sum(n_values < FEWEST_VALUES)):
        message = (
            f"Repeated the last value, with a wide interval, for {n_short:,} series with under "
            f"{FEWEST_VALUES} values."
        )
        log.add([Finding("short_series", message)])


def _found(history: History, inputs: list[str]) -> str:
    """Say how the table was understood."""
    grid = history.grid
    clock = history.clock
    first, last = map(clock.name, grid.labels[[0, grid.n_steps - 1]])
    series = f"{len(history.values):,} series"
    if history.keys:
        series += f" by {listed(history.keys)}"
    time = " and ".join(quoted(column.name) for column in clock.columns)
    seasons = ", ".join(grid.season_names) or "none"
    sentences = [
        f"Found {series}, over {counted(grid.n_steps, 'step')} of {time}, from {first} to {last}.",
        f"Step: {grid.name}. Seasons: {seasons}.",
    ]
    if inputs:
        sentences.append(f"Known ahead: {listed(inputs)}.")
    return " ".join(sentences)


def _rows_ahead(history: History) -> pl.DataFrame:
    """Return the labels and the time of each row of the forecast."""
    times = history.clock.spelled(history.grid.labels[history.grid.n_steps + history.ahead])
    if not history.keys:
        return times
    return history.labels.join(times, how="cross", maintain_order="left_right")


def _with_answers(rows: pl.DataFrame, band: Band, level: float) -> pl.DataFrame:
    names = ["prediction", f"low_{100 * level:g}", f"high_{100 * level:g}"]
    rows = rows.rename({name: f"{name}_input" for name in names if name in rows})
    return rows.hstack(
        [pl.Series(name, own.ravel()) for name, own in zip(names, band, strict=True)]
    )
