"""Where a model fails: in which subgroups, at which times and on which rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tenfold.columns.cells import as_seconds
from tenfold.columns.kind import Column
from tenfold.columns.moment import Moment
from tenfold.columns.ticks import shortest_step
from tenfold.metrics.table import METRICS
from tenfold.results.assessment import FEWEST_SHARED, Assessment, Timeline
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.tables.names import as_names
from tenfold.tables.options import ReadOptions
from tenfold.workflows.data.dataset import Dataset
from tenfold.workflows.data.roles import Names
from tenfold.workflows.selection.objective import Objective
from tenfold.workflows.verdict.assess import Predicted
from tenfold.workflows.verdict.rows import doubtful_labels, worst_mistakes
from tenfold.workflows.verdict.subgroups import Grouping, score_subgroups

# A timeline averages about so many rows in each point, within what a small chart can show.
_ROWS_A_PERIOD = 10
_FEWEST_PERIODS = 6
_MOST_PERIODS = 60
# A series is its own timeline, so each row gets a point, up to about a year of days.
_LONGEST_SERIES = 400
# A period with under this share of the usual rows would swing the lines for no reason.
_LEAST_FILLED = 0.2


@dataclass(frozen=True)
class Display:
    """What the user asked to see of the test rows.

    `time` may be shown although it is no input. Unless it `shows_rows`, a report lists and plots
    no single row.
    """

    copy: Sequence[str] = ()
    by: Sequence[Grouping] = ()
    time: str | None = None
    shows_rows: bool = True

    @classmethod
    def of(cls, rows: Dataset, by: Names, options: ReadOptions, *, shows_rows: bool = True) -> Self:
        groupings = [Grouping.of(rows.table, name, options) for name in as_names(by)]
        time = None if rows.time in rows.roles.drop else rows.time
        return cls(rows.roles.copy, groupings, time, shows_rows)

    @property
    def may_name(self) -> Sequence[str]:
        """The columns whose cells may be written."""
        return self.copy if self.shows_rows else ()

    @property
    def fewest_rows(self) -> int:
        """The fewest rows that a level or a period may stand for."""
        return 1 if self.shows_rows else FEWEST_SHARED

    def check(self, dataset: Dataset) -> None:
        """Refuse to score by a column none of whose levels could be shown."""
        for grouping in self.by:
            name = grouping.column.name
            if name not in self.may_name and not grouping.shared_levels([dataset]):
                raise InputError(
                    f"Each level of {option('by', name)} belongs to one row or group, which it "
                    f"could name. To write them all the same, add {option('copy', name)}."
                )


def with_failures(
    assessment: Assessment,
    predicted: Predicted,
    objective: Objective,
    columns: Sequence[Column],
    display: Display,
    validated: Sequence[Predicted] = (),
) -> Assessment:
    """`columns` are inputs, the most important first. `validated` has further rows of the table."""
    metric = METRICS.get(assessment.metric, objective.metric)
    training = [part.dataset for part in validated]
    subgroups = {
        own.column.name: own.places(predicted, training, display.may_name, display.fewest_rows)
        for own in display.by
    }
    date = _date_to_show(predicted.dataset, columns, display)
    assessment = replace(
        assessment,
        by=score_subgroups(predicted, objective, metric, subgroups),
        timeline=None if date is None else timeline(predicted, assessment, date, display),
        shows_rows=display.shows_rows,
    )
    if not display.shows_rows:
        return assessment
    doubtful, n_doubtful = doubtful_labels([predicted, *validated], display.copy)
    mistakes = worst_mistakes(predicted, display.copy)
    return replace(assessment, mistakes=mistakes, doubtful=doubtful, n_doubtful=n_doubtful)


def _date_to_show(dataset: Dataset, columns: Sequence[Column], display: Display) -> str | None:
    """Prefer the time that the rows are in, and then the most important date among the inputs."""
    inputs = [column.name for column in (*columns, *dataset.columns)]
    names = [display.time, dataset.time if dataset.time in inputs else None, *inputs]
    dates = {name for name, column in dataset.table.columns.items() if isinstance(column, Moment)}
    return next((name for name in names if name in dates), None)


def timeline(
    predicted: Predicted, assessment: Assessment, name: str, display: Display
) -> Timeline | None:
    seconds = as_seconds(predicted.dataset.table.frame[name].gather(predicted.rows))
    if not (dated := np.isfinite(seconds)).any():
        return None
    actual = assessment.outcomes
    expected = predicted.answers
    most = min(max(int(dated.sum()) // _ROWS_A_PERIOD, _FEWEST_PERIODS), _MOST_PERIODS)
    if assessment.positive is not None:
        expected = expected[:, assessment.positive]
    elif assessment.labels:
        actual = actual == assessment.predicted
        expected = expected.max(axis=1)
    elif predicted.dataset.time == name and display.shows_rows:
        most = _LONGEST_SERIES
    period = shortest_step(seconds[dated], most + 1)
    numbers, codes = np.unique(period.numbers(seconds[dated]), return_inverse=True)
    counts = np.bincount(codes)
    shown = counts >= max(_LEAST_FILLED * np.median(counts), display.fewest_rows)
    if shown.sum() < 2:
        return None
    totals, *sums = (
        np.bincount(codes, (assessment.row_weights * x)[dated])[shown]
        for x in (1, actual, expected)
    )
    starts = period.starts(numbers[shown])
    return Timeline(name, period.name, starts, sums[0] / totals, sums[1] / totals)
