"""Where a model fails: in which subgroups, at which times and on which rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tenfold.columns.cells import as_seconds
from tenfold.columns.kind import Column
from tenfold.columns.moment import Moment
from tenfold.columns.ticks import shortest_step
from tenfold.metrics.table import METRICS
from tenfold.results.assessment import FEWEST_SHARED, Assessment, Timeline
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.workflows.data.dataset import Dataset
from tenfold.workflows.selection.objective import Objective
from tenfold.workflows.verdict.assess import Predicted
from tenfold.workflows.verdict.rows import doubtful_labels, worst_mistakes
from tenfold.workflows.verdict.subgroups import Grouping, score_subgroups

_MOST_PERIODS = 60
_LONGEST_SERIES = 400
_ROWS_A_PERIOD = 10


@dataclass(frozen=True)
class Display:
    """What the user asked to see, and not to. `time` may be shown although it is no input."""

    copy: Sequence[str] = ()
    by: Sequence[Grouping] = ()
    time: str | None = None
    is_shareable: bool = False

    @property
    def may_name(self) -> Sequence[str]:
        """The columns whose cells may be written."""
        return () if self.is_shareable else self.copy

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
    dataset, is_shareable = predicted.dataset, display.is_shareable
    inputs = [column.name for column in (*columns, *dataset.columns)]
    names = [display.time, dataset.time if dataset.time in inputs else None, *inputs]
    dates = {name for name, column in dataset.table.columns.items() if isinstance(column, Moment)}
    date = next((name for name in names if name in dates), None)
    training = [part.dataset for part in validated]
    assessment = replace(
        assessment,
        by=score_subgroups(
            predicted, objective, metric, display.by, is_shareable, training, display.may_name
        ),
        timeline=None if date is None else timeline(predicted, assessment, date, is_shareable),
        is_shareable=is_shareable,
    )
    if is_shareable:
        return assessment
    doubtful, n_doubtful = doubtful_labels([predicted, *validated], display.copy)
    mistakes = worst_mistakes(predicted, display.copy)
    return replace(assessment, mistakes=mistakes, doubtful=doubtful, n_doubtful=n_doubtful)


def timeline(
    predicted: Predicted, assessment: Assessment, name: str, is_shareable: bool
) -> Timeline | None:
    seconds = as_seconds(predicted.dataset.table.frame[name].gather(predicted.rows))
    if not (dated := np.isfinite(seconds)).any():
        return None
    actual, expected = assessment.truth, predicted.answers
    most = min(max(int(dated.sum()) // _ROWS_A_PERIOD, 6), _MOST_PERIODS)
    if assessment.positive is not None:
        actual, expected = actual == assessment.positive, expected[:, assessment.positive]
    elif assessment.labels:
        actual, expected = actual == assessment.predicted, expected.max(axis=1)
    elif predicted.dataset.time == name and not is_shareable:
        most = _LONGEST_SERIES
    period = shortest_step(seconds[dated], most + 1)
    numbers, codes = np.unique(period.numbers(seconds[dated]), return_inverse=True)
    counts = np.bincount(codes)
    # A period that the rows barely reach into would swing the lines for no reason.
    shown = counts >= max(np.median(counts) / 5, FEWEST_SHARED * is_shareable)
    if shown.sum() < 2:
        return None
    totals, *sums = (
        np.bincount(codes, (assessment.row_weights * x)[dated])[shown]
        for x in (1, actual, expected)
    )
    starts = period.starts(numbers[shown])
    return Timeline(name, period.name, starts, sums[0] / totals, sums[1] / totals)
