"""Scores for each level, range or period of a column, and which of them are clearly worse."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
from scipy import special

from tenfold.columns.amount import Amount
from tenfold.columns.category import UNSEEN
from tenfold.columns.kind import Column
from tenfold.columns.names import is_id_name
from tenfold.inference.people import FEWEST_PEOPLE, people_by_code
from tenfold.metrics.metric import Metric
from tenfold.metrics.resampling import TIME_BLOCKS
from tenfold.metrics.table import METRICS
from tenfold.results.assessment import FEWEST_SHARED, FEWEST_UNITS, Subgroup
from tenfold.runtime.arrays import Floats, Ints
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.tables.options import ReadOptions
from tenfold.tables.table import RawTable, Table
from tenfold.tables.typed import typed_table
from tenfold.workflows.data.dataset import Dataset
from tenfold.workflows.data.identifiers import identifier_reason
from tenfold.workflows.selection.leaderboard import is_close
from tenfold.workflows.selection.objective import Objective
from tenfold.workflows.verdict.assess import Predicted, estimates_of

# A table of more levels than this is too long to read.
_MOST_LEVELS = 200
# Up to this many different amounts, such as months or ratings, are each a level.
_FEW_VALUES = 12
# With fewer rows, a subgroup's interval is too rough to test by.
_FEWEST_COMPARED = 10
# The chance that any of equally good subgroups is called clearly worse.
_FALSE_ALARMS = 0.05
_MISSING = "(missing)"
_RARE = "(rare values)"


@dataclass(frozen=True)
class Grouping:
    """A column to score by, with the `values` of the rows that have these `row_numbers`."""

    column: Column
    values: pl.Series
    row_numbers: Ints
    is_binned: bool

    @classmethod
    def of(cls, table: Table, name: str, options: ReadOptions) -> Self:
        name = table.find(name)
        values = table.frame.get_column(name, default=None)
        if values is None or (values.dtype == pl.Enum and UNSEEN in values):
            # New rows come with only the model's columns and levels read.
            alone = RawTable(table.cells(name).to_frame(), table.row_numbers)
            kind = {n: how for n, how in (options.kind or {}).items() if table.find(n) == name}
            order = {n: how for n, how in (options.order or {}).items() if table.find(n) == name}
            table = typed_table(alone, replace(options, kind=kind, order=order))
        column = table.columns[name]
        values = table.frame[name]
        distinct = values.drop_nulls().n_unique()
        is_amount = isinstance(column, Amount) and distinct > _FEW_VALUES
        is_binned = is_amount and not (
            (not column.is_time and is_id_name(name))
            or identifier_reason(table, name, distinct, lambda: len(values))
        )
        most = min(_MOST_LEVELS, max(len(values) // 2, _FEW_VALUES))
        if distinct > most and not is_binned:
            raise InputError(
                f"{option('by', name)} has {distinct:,} different values in {len(values):,} rows, "
                f"too many to score each. Choose a column of amounts, dates or at most {most} "
                "values, or first merge these into fewer groups."
            )
        return cls(column, values, table.row_numbers, is_binned)

    def levels_of(self, row_numbers: Ints) -> tuple[list[str], Ints]:
        """Return the levels in order, and each row's position among them."""
        order = np.argsort(self.row_numbers)
        values = self.values.gather(order[np.searchsorted(self.row_numbers[order], row_numbers)])
        known = values.drop_nulls()
        if self.is_binned and len(known) and isinstance(self.column, Amount):
            levels, codes = self.column.bins(self.column.values(known))
        else:
            levels = [self.column.spell(value) for value in known.unique().sort()]
            codes = known.rank("dense").to_numpy() - 1
        positions = np.full(len(values), len(levels))
        positions[values.is_not_null().to_numpy()] = codes
        return [*levels, _MISSING], positions

    def shared_levels(self, datasets: Sequence[Dataset]) -> set[str]:
        """Return the levels that enough people hold, in parts of the table that share nobody."""
        total: Counter[str] = Counter()
        for dataset in datasets:
            levels, codes = self.levels_of(dataset.table.row_numbers)
            counts = people_by_code(codes, len(levels), dataset.people(self.column.name))
            total.update(dict(zip(levels, counts.tolist(), strict=True)))
        return {level for level, count in total.items() if count >= FEWEST_PEOPLE}

    def places(
        self,
        predicted: Predicted,
        training: Sequence[Dataset],
        copied: Sequence[str],
        fewest_rows: int,
    ) -> dict[str, Ints]:
        """Return the places among the predicted rows of each level that may be named.

        The others are pooled: those of too few rows, and unless the column is `copied`, those that
        only one person holds, counting the `training` rows too.
        """
        dataset = predicted.dataset
        levels, codes = self.levels_of(dataset.table.row_numbers[predicted.rows])
        pooled = len(levels)
        if not (self.is_binned or self.column.name in copied):
            shared = self.shared_levels([dataset, *training])
            is_personal = np.array([level not in shared for level in levels])
            codes[is_personal[codes]] = pooled
        codes[np.bincount(codes)[codes] < fewest_rows] = pooled
        labels = [*levels, _RARE]
        return {labels[code]: np.flatnonzero(codes == code) for code in np.unique(codes)}


def score_subgroups(
    predicted: Predicted,
    objective: Objective,
    metric: Metric,
    places: Mapping[str, Mapping[str, Ints]],
) -> dict[str, list[Subgroup]]:
    """Score the rows of each column's levels by `metric` and the plainest others."""
    if not objective.n_classes:
        plainest = ["rmse", "mae", "r2"]
    elif objective.n_classes == 2:
        plainest = ["accuracy", "recall", "precision", "roc_auc"]
    else:
        plainest = ["accuracy"]
    metrics = [metric, *(METRICS[name] for name in plainest)]
    found = {
        name: [
            _scored(level, predicted.take(own), objective, metrics) for level, own in levels.items()
        ]
        for name, levels in places.items()
    }
    judges = [metric]
    if objective.n_classes and metric.judges != "labels":
        # A ranking can be as good as elsewhere while the decisions made from it are wrong.
        judges.append(METRICS["accuracy"])
    n_tests = sum(len(_comparable(groups, own)) for groups in found.values() for own in judges)
    chance = _FALSE_ALARMS / max(n_tests, 1)
    for name, groups in found.items():
        rows = {level: predicted.take(own) for level, own in places[name].items()}
        for judge in judges:
            compared = _comparable(groups, judge)
            for group, scales in zip(compared, _scales(compared, rows, judge), strict=True):
                elsewhere = _clearly_better_elsewhere(group, compared, scales, judge, chance)
                is_excused = judge is not metric and _errs_as_expected(group, rows[group.level])
                if elsewhere is not None and not (is_excused or group.worse_in):
                    worse = replace(group, worse_than=elsewhere, worse_in=judge.name)
                    groups[groups.index(group)] = worse
    return found


def _scored(
    level: str, predicted: Predicted, objective: Objective, metrics: Sequence[Metric]
) -> Subgroup:
    dataset = predicted.dataset
    rows = predicted.rows
    scores = {}
    if len(rows) >= FEWEST_SHARED:
        # Recall needs only the rows of one class.
        usable = [m for m in metrics if m.is_defined_on(dataset.y[rows]) or m.name == "recall"]
        estimates = estimates_of(predicted, objective, usable)
        scores = {name: estimate.score for name, estimate in estimates.items()}
    n_units = len(np.unique(dataset.units[rows]))
    if n_units < FEWEST_UNITS:
        n_units = len(rows)
    if dataset.time:
        n_units = min(n_units, TIME_BLOCKS)
    weights = dataset.weights_of(rows)
    weight = len(rows) if weights is None else weights.sum()
    return Subgroup(level, len(rows), float(weight), n_units, scores)


def _comparable(groups: list[Subgroup], metric: Metric) -> list[Subgroup]:
    groups = [own for own in groups if own.rows >= _FEWEST_COMPARED and metric.name in own.scores]
    return groups if len(groups) > 1 else []


def _scales(groups: list[Subgroup], rows: Mapping[str, Predicted], metric: Metric) -> Floats:
    """Return the factor that puts the errors of each subgroup (column) on each one's (row) scale.

    A larger subgroup may err in proportion to its amounts. A smaller one is expected to err less by
    as much as the subgroups show between them: by the median of their slopes (Theil 1950), which
    the one that is truly worse does not move.
    """
    same = np.ones((len(groups), len(groups)))
    if metric.name not in ("rmse", "mae"):
        return same
    amounts = np.array([rows[own.level].predictions.mean() for own in groups])
    errors = np.array([own.scores[metric.name].value for own in groups])
    if not (np.all(amounts > 0) and np.all(errors > 0) and len(np.unique(amounts)) > 1):
        return same
    runs, rises = (np.subtract.outer(np.log(own), np.log(own)) for own in (amounts, errors))
    power = np.clip(np.median(rises[runs > 0] / runs[runs > 0]), 0, 1)
    return np.exp(np.where(runs > 0, runs, power * runs))


def _errs_as_expected(group: Subgroup, rows: Predicted) -> bool:
    """A subgroup near even odds has many errors, which is no failure if the model says so."""
    sureness = rows.answers[np.arange(len(rows.rows)), rows.predictions]
    expected = np.average(sureness, weights=rows.dataset.weights_of(rows.rows))
    return bool(expected <= group.scores["accuracy"].high)


def _clearly_better_elsewhere(
    group: Subgroup, groups: list[Subgroup], scales: Floats, metric: Metric, chance: float
) -> float | None:
    """Return the others' mean score on this one's scale, if a one-sided test finds that better.

    Their pooled score would not do: an AUC or an R² gains from differences between subgroups. Each
    error is read from the side of its interval that faces the other, as intervals are lopsided.
    """

    def error(own: Subgroup, side: int) -> float:
        score = own.scores[metric.name]
        reach = score.high - score.value if side * metric.sign > 0 else score.value - score.low
        return reach / special.stdtrit(own.n_units - 1, 0.975)

    rest = [own for own in groups if own is not group]
    shares = np.array([own.weight for own in rest]) / sum(own.weight for own in rest)
    shares *= scales[[own is not group for own in groups]]
    value = group.scores[metric.name].value
    elsewhere = float(shares @ [own.scores[metric.name].value for own in rest])
    errors = np.r_[error(group, 1), shares * [error(own, -1) for own in rest]]
    reaches = errors * special.stdtrit([own.n_units - 1 for own in (group, *rest)], 1 - chance)
    is_worse = metric.sign * (elsewhere - value) > np.linalg.norm(reaches)
    return elsewhere if is_worse and not is_close(metric, elsewhere, value) else None
