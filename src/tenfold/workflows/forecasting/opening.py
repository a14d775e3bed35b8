"""Reading a table, and finding its time and its series."""

from dataclasses import replace

import numpy as np

from tenfold.results.finding import Finding
from tenfold.results.progress import FindingLog
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.wording import counted, listed, quoted
from tenfold.tables.options import ReadOptions
from tenfold.tables.reading import read
from tenfold.workflows.data.roles import Roles
from tenfold.workflows.forecasting.clock import Clock, find_clock
from tenfold.workflows.forecasting.keys import find_series


def open_series(
    data: object, roles: Roles, options: ReadOptions, log: FindingLog
) -> tuple[Clock, Roles]:
    """Return the dated rows, and the roles with the series' columns as their `group`."""
    if roles.target is None:
        raise InputError(f"Name the column to forecast with {option('target')}.")
    # Series are told apart by their labels as typed, so 007 is not 7.
    labels = [name for name in roles.group if name not in (roles.target, roles.time_column)]
    table = read(data, options, target=roles.target, task="regression", as_typed=labels)
    keys = tuple(dict.fromkeys(map(table.find, roles.group)))
    roles = replace(replace(roles, group=()).found_in(table), group=keys)
    clock = find_clock(table, roles)
    taken = [str(roles.target), *(column.name for column in clock.columns)]
    if both := [name for name in keys if name in (*taken, *roles.drop)]:
        raise InputError(
            f"{option('series')} cannot be {quoted(both[0])}, which already has another use."
        )

    moments = clock.moments(table.frame)
    is_dated = ~np.isnan(moments)
    if not is_dated.any():
        raise InputError(f"No row has both a target and a time in {quoted(clock.column.name)}.")
    dated = table if is_dated.all() else table.take(is_dated)
    if not keys:
        keys = tuple(find_series(dated, moments[is_dated], [*taken, *roles.drop], log))
    # What reading noticed in the other columns has no bearing on the forecast.
    used = {*taken, *keys}
    log.add(own for own in table.findings if not own.columns or used.intersection(own.columns))
    if not is_dated.all():
        rows = table.row_numbers[~is_dated].tolist()
        message = f"Left out {counted(len(rows), 'row')} without a time (row {listed(rows)})."
        log.add([Finding("missing_time", message, (clock.column.name,))])
    return replace(clock, table=dated), replace(roles, group=keys)
