"""Finding an order of the rows along which the residuals carry over, as a time series' do."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import special

from tenfold.models.glm.fitting import GlmFit
from tenfold.models.glm.serial import by_period
from tenfold.runtime.arrays import Ints
from tenfold.tables.table import as_numbers
from tenfold.workflows.data.sorting import correlation_beside, is_sorted, neighbour_correlation
from tenfold.workflows.input_table import InputTable

# Independent rows are taken for a series this rarely.
_FALSE_ALARMS = 0.01
# Many rows make even a faint correlation clear. This one would widen an error by about a tenth.
_FAINT = 0.1
# With fewer periods than this beyond the terms, the residuals say too little about the noise.
_SPARE_PERIODS = 10

# A column that may tell the time, or None for the order of the rows, and each row's period.
Clock = tuple[str | None, Ints]


@dataclass(frozen=True)
class Timeline:
    """Each row's period, numbered from 0, by a `column` or else by the order of the rows."""

    column: str | None
    periods: Ints
    correlation: float


def find_timelines(
    source: InputTable, positions: Ints, target: str, clocks: Sequence[Clock], fit: GlmFit
) -> list[Timeline]:
    """Return the clocks along which the fit's residuals carry over."""
    found: list[Timeline] = []
    for name, periods in clocks:
        count = periods.max() + 1
        is_known = any(np.array_equal(periods, other.periods) for other in found)
        if is_known or count < fit.rank + _SPARE_PERIODS:
            continue
        clear = max(_FAINT, -special.ndtri(_FALSE_ALARMS / len(clocks)) / np.sqrt(count))
        correlation = neighbour_correlation(by_period(fit.pearson[:, None], periods)[:, 0])
        if correlation < clear:
            continue
        frame = source.table.frame.select(pl.exclude(pl.String))
        if name is None or frame[name].dtype != pl.Datetime:
            # Such an order may only be how the file was sorted.
            order = np.argsort(periods)
            columns = {cells.name: as_numbers(cells)[positions[order]] for cells in frame}
            if is_sorted(columns.pop(target, fit.data.y[order])) and name not in source.used:
                continue
            keys = filter(is_sorted, columns.values())
            if any(correlation_beside(fit.pearson[order], key) < clear for key in keys):
                continue
        found.append(Timeline(name, periods, correlation))
    return found


def find_clocks(source: InputTable, positions: Ints, target: str) -> list[Clock]:
    """Return each date, each column that numbers the rows, and the order of the rows themselves."""
    columns = [cells for cells in source.table.frame if cells.name != target]
    dates = [cells for cells in columns if cells.dtype == pl.Datetime]
    clocks: list[Clock] = []
    for cells in (*dates, *filter(_numbers_rows, columns)):
        times = as_numbers(cells)[positions]
        clocks.append((cells.name, np.unique(times, return_inverse=True, equal_nan=False)[1]))
    return [*clocks, (None, np.arange(len(positions)))]


def _numbers_rows(cells: pl.Series) -> bool:
    """Say whether a column counts in steps of 1, as the years of a yearly series do."""
    if not cells.dtype.is_float():
        return False
    return bool(np.ptp(cells.to_numpy()) == len(cells) - 1 and cells.n_unique() == len(cells))
