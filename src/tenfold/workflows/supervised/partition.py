"""Which rows train and which test, and what the user should know about it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from numbers import Integral

import numpy as np
import polars as pl

from tenfold.results.finding import Finding
from tenfold.results.study import RowCounts
from tenfold.runtime.arrays import Array, Bools, Ints
from tenfold.runtime.errors import InputError
from tenfold.runtime.wording import counted, quoted
from tenfold.tables.schema import Column
from tenfold.tables.table import Table
from tenfold.workflows.supervised import splitting
from tenfold.workflows.supervised.copies import copies_findings, renumber
from tenfold.workflows.supervised.problem import Rows, target_values
from tenfold.workflows.supervised.units import find_units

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
        if not (isinstance(self.seed, Integral) and 0 <= self.seed < 2**32):
            raise InputError(f"--seed must be a whole number from 0, got {self.seed}.")
        if self.folds is not None and not (isinstance(self.folds, Integral) and self.folds >= 2):
            raise InputError(f"--folds must be a whole number, at least 2, got {self.folds}.")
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
            folds = splitting.forward_folds(_times(self.train.table, rule.time), rule.folds or 5)
            # The earliest rows may all have one target, from which nothing can be learned.
            folds = [(train, valid) for train, valid in folds if np.ptp(y[train]) > 0]
            if not folds:
                raise InputError(
                    f"{quoted(rule.target.name)} starts to vary too late to validate forward in "
                    "time. Try a smaller --test-size, or more --folds."
                )
        else:
            folds = splitting.shuffled_folds(y, units, rule.is_classes, n_folds, rule.seed)
        return [(_without_copies(self.train.copies, *fold), fold[1]) for fold in folds]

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
        where = "row" if minimum == MIN_UNITS else "training row"
        value = rule.target.levels[rows.y[0]] if rule.is_classes else rows.y[0]
        raise InputError(
            f"{name} is {quoted(value)} in every {where}, so there is nothing to predict. "
            "Choose another --target, or add rows with other values."
        )
    if not (rule.is_classes or 1e-100 < np.ptp(rows.y) < 1e100):
        raise InputError(f"{name} is too large or too small to square. Give it in other units.")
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


def _without_copies(copies: Ints, train: Ints, held_out: Ints) -> Ints:
    """Drop training rows whose copy is held out, which time or groups can bring about.

    If hardly any would be left, the same rows recur by design, and all are kept.
    """
    kept = train[~np.isin(copies[train], copies[held_out])]
    return kept if len(kept) >= len(train) / 5 else train


def _divided(rows: Rows, is_test: Bools) -> tuple[Rows, Rows, list[Finding]]:
    train, test = np.flatnonzero(~is_test), np.flatnonzero(is_test)
    kept = _without_copies(rows.copies, train, test)
    findings = []
    if repeated := int(np.isin(rows.copies[test], rows.copies[kept]).sum()):
        message = (
            f"{counted(repeated, 'test row')} repeat training rows in the columns used, so the "
            "score holds only for new rows that repeat them too."
        )
        findings.append(Finding("test_overlap", message, serious=True))
    elif len(kept) < len(train):
        findings += _overlap_findings(len(train) - len(kept), len(train), "a copy")
    return rows.take(kept), rows.take(test), findings


def _overlap_findings(n_shared: int, n_rows: int, tie: str) -> list[Finding]:
    message = f"Left out {counted(n_shared, 'training row')} with {tie} among the test rows."
    return [Finding("test_overlap", message, serious=n_shared > n_rows / 4)] if n_shared else []


def _beside_given(
    rows: Rows, test: Rows, shared: Bools, rule: SplitRule
) -> tuple[Rows, list[Finding]]:
    """Return the training rows that have no tie to the given test rows."""
    tie = f"a copy or the same {quoted(rule.group)}" if rule.kept_together else "a copy"
    findings = []
    if rule.time and rule.time in test.table.frame.columns:
        first = test.table.frame[rule.time].to_physical().min()
        if first is not None and first < _times(rows.table, rule.time).max():
            message = f"Some test rows are no later than the training rows by {quoted(rule.time)}."
            findings.append(Finding("test_overlap", message, (rule.time,), serious=True))
    if np.sum(~shared) >= MIN_UNITS or not shared.any():
        return rows.take(~shared), findings + _overlap_findings(int(shared.sum()), len(rows), tie)
    if rule.time and not findings:
        message = (
            "The test rows repeat the training rows, so the score holds only for more repeats."
        )
        return rows, [Finding("test_overlap", message, serious=True)]
    raise InputError(
        f"Nearly every training row has {tie} in the --test file, so its score would mean "
        "nothing. Give test rows that are new, or leave --test out."
    )


def partition(
    table: Table,
    given: Table | None,
    used: Sequence[str],
    rule: SplitRule,
    seen: Ints | None = None,
) -> Partition:
    """Split the table, or set it beside the `given` test rows.

    `seen` are the numbers of rows that have already served for training. They do so again, along
    with any that have become their copies, so that the test rows stay unseen.
    """
    findings: list[Finding] = []
    if rule.time:
        table, findings = _in_time_order(table, rule.time)
        used = [name for name in used if name != rule.time] or used
    tables, n_rows = [table] if given is None else [table, given], table.frame.height
    units, copies = find_units(tables, used, rule.target.name, rule.kept_together, rule.seed)
    findings += copies_findings(
        copies[:n_rows], "" if rule.time else "Copies stay on one side of every split."
    )
    y = target_values(table.frame[rule.target.name])
    rows = Rows(table, y, renumber(units[:n_rows]), copies[:n_rows])
    _require_enough(rows, rule, MIN_UNITS)

    if given is not None:
        y = target_values(given.frame[rule.target.name])
        test = Rows(given, y, renumber(units[n_rows:]), copies[n_rows:])
        shared = np.isin(units[:n_rows], units[n_rows:]) | np.isin(rows.copies, test.copies)
        rows, overlap = _beside_given(rows, test, shared, rule)
        train = rows
    else:
        train, test, overlap = _divided(rows, _test_rows(rows, rule, seen))
    _require_enough(train, rule, 4)
    if len(test) < 2 or (rule.time and len(np.unique(_times(train.table, rule.time))) < 2):
        raise InputError("The split leaves too few rows on one side. Try another --test-size.")
    return Partition(train, test, rows, rule, given is not None, findings + overlap)


def _test_rows(rows: Rows, rule: SplitRule, seen: Ints | None) -> Bools:
    if rule.time:
        return splitting.latest_rows(_times(rows.table, rule.time), rule.test_size)
    if seen is not None:
        unseen = ~np.isin(rows.units, rows.units[np.isin(rows.table.row_numbers, seen)])
        # Where copies are so many that hardly a test row is left, only a new split will do.
        if unseen.mean() >= rule.test_size / 2:
            return unseen
    return splitting.stratified_test_rows(
        rows.y, rows.units, rule.is_classes, rule.test_size, rule.seed
    )
