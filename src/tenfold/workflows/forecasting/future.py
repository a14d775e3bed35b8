"""Inputs that are known ahead, such as prices and promotions."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from tenfold.columns.amount import Amount
from tenfold.columns.kind import Column
from tenfold.models.smoothing import known_mean
from tenfold.results.finding import Finding
from tenfold.results.progress import FindingLog
from tenfold.runtime.arrays import Array, Floats, Ints
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.wording import counted, listed, quoted
from tenfold.tables.conform import conform
from tenfold.tables.formats.sources import all_cells
from tenfold.tables.names import name_key
from tenfold.tables.options import ReadOptions, ReadRequest
from tenfold.workflows.data.roles import Roles
from tenfold.workflows.forecasting.history import History, tabulate
from tenfold.workflows.forecasting.panel import fill_gaps

# A category gives a flag to this many of its commonest levels.
_MOST_LEVELS = 8


def known_inputs(
    source: object, history: History, roles: Roles, options: ReadOptions, log: FindingLog
) -> dict[str, list[Array]]:
    """Return the numbers of each column that both tables have, as (n_series, n_steps + horizon)."""
    table = history.table
    options = ReadOptions(decimal=options.decimal, date_order=options.date_order)
    header = all_cells(source, ReadRequest(options, {})).frame.columns
    given = {name_key(name) for name in header}
    shared = [own for own in table.columns.values() if name_key(own.name) in given]
    if absent := [own.name for own in history.clock.columns if own not in shared]:
        raise InputError(f"The rows of {option('future')} need the time, in {listed(absent)}.")
    keys = [own for own in shared if own.name in history.keys]
    taken = [roles.target, *roles.drop, *history.keys, *(own.name for own in history.clock.columns)]
    others = [own for own in table.columns.values() if own.name not in taken and _is_input(own)]
    inputs = [own for own in others if own in shared]
    if not inputs:
        remedy = f"Add some of {listed(own.name for own in others)}" if others else "Leave it out"
        raise InputError(
            f"The rows of {option('future')} have no input that the table has. {remedy}."
        )
    if unknown := given - set(map(name_key, table.columns)):
        names = listed(name for name in header if name_key(name) in unknown)
        log.add(
            [Finding("no_history", f"Left out {names} of {option('future')}: the table lacks it.")]
        )

    blanks = [own.name for own in inputs]
    future = conform(source, [*history.clock.columns, *keys, *inputs], options, allow_blank=blanks)
    log.add(future.findings)
    rows, series = _match_series(future.frame, history, [own.name for own in keys])
    frame = future.frame[rows]
    steps = history.grid.positions(history.clock.moments(frame)) - history.grid.n_steps
    shape = (len(history.values), history.ahead.max() + 1)
    _require(tabulate(series, steps, np.zeros(len(rows)), shape)[1], history, "a row")

    numbers: dict[str, list[Array]] = {column.name: [] for column in inputs}
    for column in inputs:
        for past, later in _numbers(column, table.frame[column.name], frame[column.name]):
            sums, counts = tabulate(series, steps, later, shape)
            _require(counts, history, quoted(column.name))
            before = tabulate(history.series, history.positions, past, history.values.shape)
            counts = np.hstack([before[1], counts])
            means = np.hstack([before[0], sums]) / np.where(counts > 0, counts, np.nan)
            numbers[column.name].append(_standardised(fill_gaps(means, 1)))
    return numbers


def _is_input(column: Column) -> bool:
    return column.kind == "category" or (isinstance(column, Amount) and not column.is_time)


def _match_series(future: pl.DataFrame, history: History, keys: list[str]) -> tuple[Ints, Ints]:
    """Pair rows with series. A row without some of the labels is for all series that fit it."""

    def labels(frame: pl.DataFrame, index: str) -> pl.DataFrame:
        texts = {f"key {place}": frame[name].cast(pl.String) for place, name in enumerate(keys)}
        return pl.DataFrame({index: np.arange(frame.height), "any": True, **texts})

    rows = labels(future, "row")
    series = labels(history.table.frame[history.rows], "series")
    pairs = rows.join(series, on=rows.columns[1:], nulls_equal=True, maintain_order="left")
    return pairs["row"].to_numpy(), pairs["series"].to_numpy()


def _numbers(column: Column, past: pl.Series, later: pl.Series) -> Iterator[tuple[Floats, Floats]]:
    if not column.levels:
        yield column.numbers(past), column.numbers(later)
        return
    # Where the table leaves a label blank, as it may a holiday's name, so may the future.
    is_lacking = later.is_null().to_numpy() & (not past.has_nulls())
    levels = past.alias("level").value_counts().sort("count", "level", descending=True)["level"]
    # The commonest level is the ordinary case, and all others together are a flag too.
    flagged = levels[:_MOST_LEVELS] if len(levels) > 2 else levels[:1]
    for level in flagged:
        before, after = (cells.eq_missing(level).to_numpy() * 1.0 for cells in (past, later))
        yield before, np.where(is_lacking, np.nan, after)


def _require(counts: Ints, history: History, what: str) -> None:
    lacking = np.argwhere(counts[:, history.ahead] == 0)
    if not len(lacking):
        return
    series, step = lacking[0]
    when = history.clock.name(history.grid.labels[history.grid.n_steps + history.ahead[step]])
    whose = f" of {quoted(history.names[series])}" if history.keys else ""
    raise InputError(
        f"{option('future')} lacks {what} for {counted(len(lacking), 'step')} of the forecast, "
        f"first for {when}{whose}. Fill in every step, or give a shorter {option('horizon')}."
    )


def _standardised(values: Floats) -> Array:
    """Measure from each series' own mean, and as a share of it for such inputs as prices."""
    means = known_mean(values)[:, None]
    changes = values - means if np.any(values <= 0) else values / means - 1
    spread = np.sqrt(known_mean(changes**2).mean())
    return (changes / (spread or 1)).astype(np.float32)
