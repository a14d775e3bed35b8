"""Which rows train and which test, and what the user should know about it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from tenfold.results.finding import Finding
from tenfold.results.study import RowCounts
from tenfold.runtime.arrays import Array, Ints
from tenfold.runtime.errors import InputError
from tenfold.tables.schema import Column
from tenfold.tables.table import Table
from tenfold.tables.wording import counted, quoted
from tenfold.workflows.supervised import splitting
from tenfold.workflows.supervised.copies import copies_findings, copy_sets, join_units, renumber
from tenfold.workflows.supervised.problem import Rows, target_values

MIN_UNITS = 12


@dataclass(frozen=True)
class SplitRule:
    target: Column
    group: str | None = None
    time: str | None = None
    test_size: float = 0.25
    folds: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if not 0 < self.test_size < 1:
            raise InputError(f"--test-size is a share between 0 and 1, got {self.test_size}.")
        if self.folds is not None and self.folds < 2:
            raise InputError(f"--folds must be at least 2, got {self.folds}.")
        for option, name in (("--group", self.group), ("--time-column", self.time)):
            if name == self.target.name:
                raise InputError(f"{option} cannot be the target, {quoted(name)}.")

    @property
    def kept_together(self) -> str | None:
        """Time takes precedence: the same groups are then expected in new rows too."""
        return None if self.time else self.group

    @property
    def is_classes(self) -> bool:
        return self.target.kind == "category"


@dataclass(frozen=True)
class Partition:
    """`final` is what the saved model learns from: every row, unless a test file was given."""

    train: Rows
    test: Rows
    final: Rows
    rule: SplitRule
    test_is_given: bool
    findings: list[Finding] = field(default_factory=list)

    def folds(self) -> list[splitting.Fold]:
        y, units, rule = self.train.y, self.train.units, self.rule
        n_folds = rule.folds or splitting.default_fold_count(y, units, rule.is_classes)
        if rule.time:
            return splitting.forward_folds(_times(self.train.table, rule.time), rule.folds or 5)
        return splitting.shuffled_folds(y, units, rule.is_classes, n_folds, rule.seed)

    def counts(self, rows_read: int, n_folds: int) -> RowCounts:
        rule, labels = self.rule, self.rule.target.levels
        if self.test_is_given:
            method = "The test rows come from their own file, and the saved model never sees them."
        elif rule.time:
            method = f"The test rows are the latest by {quoted(rule.time)}."
        else:
            balance = "each class" if labels else "low and high targets"
            method = f"The test rows were drawn at random, with {balance} in proportion."
        if rule.time:
            method += (
                f" Each of {n_folds} folds learns from earlier rows and validates on later ones."
            )
        else:
            method += f" Settings were chosen by {n_folds}-fold cross-validation on the other rows."
            if rule.group:
                method += (
                    f" Rows with the same {quoted(rule.group)} stay on one side of every split."
                )
        if not self.test_is_given:
            method += " The saved model was then fitted again on all rows."
        by_class = {
            label: (int(np.sum(self.train.y == i)), int(np.sum(self.test.y == i)))
            for i, label in enumerate(labels)
        }
        return RowCounts(rows_read, len(self.train), len(self.test), n_folds, method, by_class)


def _times(table: Table, name: str) -> Array:
    return table.frame[name].to_physical().to_numpy()


def _group_numbers(cells: pl.Series) -> Ints:
    """A row without a group is a group of its own."""
    names = cells.str.strip_chars().str.to_lowercase().replace("", None)
    ranks = names.rank("dense").cast(pl.Int64).fill_null(0).to_numpy()
    return renumber(np.where(ranks == 0, -1 - np.arange(len(ranks)), ranks))


def find_units(
    tables: Sequence[Table], used: Sequence[str], target: str, group: str | None, seed: int
) -> tuple[Ints, Ints]:
    """Return the units, and the sets of copies alone, of the tables' rows one after another."""
    frames = [
        table.frame.select(pl.selectors.by_name(*used, target)).with_columns(
            pl.selectors.enum().to_physical().cast(pl.UInt32)
        )
        for table in tables
    ]
    rows = pl.concat(frames)
    copies = copy_sets(pl.DataFrame([rows[name] for name in used]), rows[target], seed)
    if group is None:
        return copies, copies
    cells = pl.concat([table.cells[table.find(group)].cast(pl.String) for table in tables])
    groups = _group_numbers(cells)
    # One stock phrase or blank form would otherwise chain nearly all groups into one.
    joined = join_units(copies, groups)
    if np.bincount(joined).max() > max(len(joined) / 2, np.bincount(groups).max()):
        return groups, np.arange(len(groups))
    return joined, copies


def _in_time_order(table: Table, name: str) -> tuple[Table, list[Finding]]:
    column = table.columns[name]
    if column.kind not in ("date", "number") and not column.ordered:
        raise InputError(
            f"--time-column {quoted(name)} holds neither dates nor numbers. If it is dates, say so "
            "with --kind; if it is named periods, give their order with --order."
        )
    timed = table.take(table.frame[name].is_not_null().to_numpy())
    if timed.frame[name].n_unique() < 3:
        raise InputError(f"--time-column {quoted(name)} needs at least 3 different times.")
    lacking = table.frame.height - timed.frame.height
    message = f"Left out {counted(lacking, 'row')} with no {quoted(name)} to place in time."
    findings = [Finding("missing_time", message, (name,))] if lacking else []
    return timed.take(np.argsort(_times(timed, name), kind="stable")), findings


def _require_enough(rows: Rows, rule: SplitRule, minimum: int) -> None:
    name, n_units = quoted(rule.target.name), int(rows.units.max(initial=-1)) + 1
    if n_units < minimum:
        noun = "group" if rule.kept_together else "row" if n_units == len(rows) else "distinct row"
        raise InputError(
            f"There is too little to learn from: {counted(n_units, noun)}, where training and "
            f"testing need at least {MIN_UNITS}. Collect more, or try `tenfold explore`."
        )
    if rows.y.min() == rows.y.max():
        value = rule.target.levels[rows.y[0]] if rule.is_classes else rows.y[0]
        raise InputError(
            f"{name} is {quoted(value)} in every row to learn from, so there is nothing to "
            "predict. Choose another --target, or add rows with other values."
        )
    if rule.is_classes and minimum == MIN_UNITS:
        sizes = np.bincount(pl.DataFrame({"y": rows.y, "unit": rows.units}).unique()["y"])
        if np.sum(sizes >= splitting.MIN_UNITS_TO_TEST) < 2:
            second = rule.target.levels[int(np.argsort(-sizes, kind="stable")[1])]
            noun = "groups" if rule.kept_together else "rows"
            raise InputError(
                f"{name} needs two classes with at least {splitting.MIN_UNITS_TO_TEST} separate "
                f"{noun} each, and {quoted(second)} has fewer. "
                "Collect more rows of it."
            )


def partition(table: Table, given: Table | None, used: Sequence[str], rule: SplitRule) -> Partition:
    """Split the table, or set it beside the `given` test rows."""
    findings: list[Finding] = []
    if rule.time:
        table, findings = _in_time_order(table, rule.time)
    tables, n_rows = [table] if given is None else [table, given], table.frame.height
    units, copies = find_units(tables, used, rule.target.name, rule.kept_together, rule.seed)
    consequence = "" if rule.time else "Copies stay on one side of every split."
    findings += copies_findings(copies[:n_rows], consequence)
    rows = Rows(table, target_values(table.frame[rule.target.name]), renumber(units[:n_rows]))
    _require_enough(rows, rule, MIN_UNITS)

    if given is None:
        if rule.time:
            is_test = splitting.latest_rows(_times(table, rule.time), rule.test_size)
        else:
            is_test = splitting.stratified_test_rows(
                rows.y, rows.units, rule.is_classes, rule.test_size, rule.seed
            )
        train, test = rows.take(~is_test), rows.take(is_test)
    else:
        test = Rows(given, target_values(given.frame[rule.target.name]), renumber(units[n_rows:]))
        shared = np.isin(units[:n_rows], units[n_rows:]) & (rule.time is None)
        findings += _overlap_findings(int(shared.sum()), n_rows, rule)
        train = rows = rows.take(~shared)
    _require_enough(train, rule, 4)
    if len(test) < 2 or (rule.time and len(np.unique(_times(train.table, rule.time))) < 2):
        raise InputError("The split leaves too few rows on one side. Try another --test-size.")
    return Partition(train, test, rows, rule, given is not None, findings)


def _overlap_findings(n_shared: int, n_rows: int, rule: SplitRule) -> list[Finding]:
    tie = f"a copy or the same {quoted(rule.group)}" if rule.group else "a copy"
    if n_rows - n_shared < MIN_UNITS and n_shared:
        raise InputError(
            f"Nearly every training row has {tie} in the --test file, so its score would mean "
            "nothing. Give test rows that are new, or leave --test out."
        )
    message = f"Left out {counted(n_shared, 'training row')} with {tie} among the test rows."
    return [Finding("test_overlap", message, serious=n_shared > n_rows / 4)] if n_shared else []


def without_new_copies(split: Partition, used: Sequence[str]) -> Partition:
    """Rejoin the rows that become copies once fewer columns are used.

    Such test rows move to the training side, never the reverse, so the test rows stay unseen.
    """
    rule = split.rule
    if rule.time or split.test_is_given:
        given = split.test.table if split.test_is_given else None
        again = partition(split.final.table, given, used, rule)
        return replace(again, findings=split.findings)
    table = split.final.table
    units, _ = find_units([table], used, rule.target.name, rule.group, rule.seed)
    rows = replace(split.final, units=units)
    was_train = np.isin(table.row_numbers, split.train.table.row_numbers)
    is_train = np.isin(units, units[was_train])
    if np.sum(~is_train) < len(split.test) / 2:
        return partition(table, None, used, rule)
    return replace(split, train=rows.take(is_train), test=rows.take(~is_train), final=rows)
