"""Finding the columns that tell series apart."""

from collections.abc import Collection, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import polars as pl

from tenfold.columns.calendar import DAY
from tenfold.columns.names import is_id_name
from tenfold.columns.number import Number
from tenfold.results.finding import Finding
from tenfold.results.progress import FindingLog
from tenfold.runtime.arrays import Floats, Ints
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.wording import listed
from tenfold.tables.table import Table
from tenfold.workflows.data.groups import joint_codes, part_alike, ranks_of
from tenfold.workflows.forecasting.steps import regular_step

# Keys are tried on all the rows of some times: about so many rows, and at least so many times.
_ROWS_TRIED = 50_000
_FEWEST_TIMES = 12
_MOST_CANDIDATES = 10
_MOST_COLUMNS = 4
# A key's series fill at least this share of the times. With less, its values are such as customers.
_LEAST_FILL = 0.05
# Labels given at random repeat a time in about half as many rows as the share that they fill.
# A key does so in a tenth of that.
_MOST_REPEATS = 0.05
# A label of single orders makes series if it has so many orders for each of its values.
_ORDERS_A_SERIES = 30


class Key(NamedTuple):
    """`flaws` counts the rows that repeat a series and time, and the pairs that have no row."""

    flaws: int
    names: tuple[str, ...]
    codes: Ints


def find_series(
    table: Table, moments: Floats, taken: Collection[str], log: FindingLog
) -> list[str]:
    """Return the fewest columns that leave each series one row at each time, with fewest gaps."""
    keys, candidates = find_keys(table, moments, taken)
    # Orders that are timed to the second share no time either, but follow no step.
    if keys and (keys[0].names or regular_step(np.unique(moments))):
        return _best(keys)
    return _series_of_orders(table, candidates, log)


def find_keys(
    table: Table, moments: Floats, taken: Collection[str], most_columns: int = _MOST_COLUMNS
) -> tuple[list[Key], list[str]]:
    """Return the sets of columns that tell series apart, shortest first, and all the labels."""
    times = np.unique(moments)
    n_times = max(_FEWEST_TIMES, len(times) * _ROWS_TRIED // len(moments))
    if n_times < len(times):
        # Evenly spaced times might all be Mondays.
        times = np.random.default_rng(0).choice(times, n_times, replace=False)
    rows = np.flatnonzero(np.isin(moments, times))
    frame = table.frame[rows]
    steps = np.unique(moments[rows], return_inverse=True)[1]
    days = pl.Series(moments[rows] // DAY)

    candidates = [name for name in table.columns if name not in taken]
    candidates = [name for name in candidates if _may_label(table, frame[name], days)]
    candidates.sort(key=lambda name: not _is_label(table, name))
    ranks = {name: ranks_of(frame[name]) for name in candidates[:_MOST_CANDIDATES]}

    keys: list[Key] = []
    for size in range(most_columns + 1):
        for names in combinations(ranks, size):
            if key := _as_key(names, [ranks[name] for name in names], steps):
                keys.append(key)
        if any(key.flaws == 0 for key in keys):
            break
    return keys, candidates


def _is_label(table: Table, name: str) -> bool:
    return (
        bool(table.columns[name].levels) or is_id_name(name) or table.frame[name].dtype == pl.String
    )


def _may_label(table: Table, cells: pl.Series, days: pl.Series) -> bool:
    """A label repeats, and differs within a day. Stores are often numbered, so whole numbers do."""
    is_whole = isinstance(table.columns[cells.name], Number) and not np.any(
        cells.to_numpy() % 1 > 0
    )
    if not (is_whole or _is_label(table, cells.name)) or cells.n_unique() > len(cells) / 1.5:
        return False
    return pl.DataFrame({"day": days, "label": cells}).n_unique() > days.n_unique()


def _as_key(names: tuple[str, ...], columns: list[Ints], steps: Ints) -> Key | None:
    codes = joint_codes(columns, len(steps))
    n_pairs = (codes.max() + 1) * (steps.max() + 1)
    n_filled = pl.Series(codes * len(steps) + steps).n_unique()
    n_repeats = len(steps) - n_filled
    fill = n_filled / n_pairs
    # Any labels make a key if they leave nearly every row a series of its own.
    is_repeating = not names or n_filled >= 2 * (codes.max() + 1)
    if not is_repeating or fill < _LEAST_FILL or n_repeats > _MOST_REPEATS * fill * len(steps):
        return None
    return Key(int(n_repeats + n_pairs - n_filled), names, codes)


def _best(keys: list[Key]) -> list[str]:
    best = min(keys, key=lambda key: key.flaws)
    for rival in keys:
        is_tied = rival.flaws == best.flaws and len(rival.names) == len(best.names)
        # A store's name and its number make the same series, and leave no choice.
        if is_tied and not part_alike(best.codes, rival.codes):
            raise InputError(
                f"The series could be told apart by {listed(best.names)} or by "
                f"{listed(rival.names)}. Choose, as in {option('series', list(best.names))}."
            )
    return list(best.names)


def _series_of_orders(table: Table, candidates: Sequence[str], log: FindingLog) -> list[str]:
    """No columns leave one row at each time, so the rows are events that must be added up."""
    most = table.frame.height / _ORDERS_A_SERIES
    labels = [n for n in candidates if _is_label(table, n) and table.frame[n].n_unique() <= most]
    if len(labels) == 1:
        message = f"To forecast only the total, pass {option('drop', labels)}."
        log.add([Finding("series_choice", f"Took {listed(labels)} to name the series. {message}")])
        return labels
    if others := labels or candidates:
        message = (
            f"All rows were taken as one series. To forecast each value of {listed(others)} "
            f"apart, name the columns, as in {option('series', list(others[:1]))}."
        )
        log.add([Finding("series_choice", message, serious=bool(labels))])
    return []
