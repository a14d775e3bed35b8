"""Which rows train and which test, and what the user should know about it."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np
import polars as pl

from tenfold.results.finding import Finding
from tenfold.results.study import RowCounts
from tenfold.runtime.arrays import Ints
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import command, option
from tenfold.runtime.wording import counted, quoted
from tenfold.tables.conform import conform
from tenfold.workflows.data.copies import copies_findings, with_units
from tenfold.workflows.data.dataset import Dataset, renumber
from tenfold.workflows.data.groups import group_title
from tenfold.workflows.data.splitting import (
    MIN_UNITS_TO_TEST,
    Fold,
    default_fold_count,
    evidence_in,
    forward_folds,
    latest_split,
    random_split,
    shuffled_folds,
)
from tenfold.workflows.data.structure import (
    Structure,
    named_structure,
    notice_structure,
    time_title,
)

# Fewer units leave no fold enough to learn from and to validate on.
MIN_UNITS = 12
_FEWEST_TRAINING_UNITS = 4
# A quarter gives a steady score, and leaves most of the rows to learn from.
TEST_SHARE = 0.25
# So many test rows give a narrow interval. A larger table sets aside only these, or this share, and
# half as many again validate in place of folds.
_AMPLE_ROWS = 20_000
_LEAST_TEST_SHARE = 0.05
# Up to this share of test rows, learning from them too would gain less than the interval shows.
_NEGLIGIBLE_SHARE = 0.07
# Groups hold many rows each, so fewer will do. The interval is then as wide as that deserves.
_FEWEST_GROUPS = 5
# Up to so many rows, or with so few groups, one quarter would be too much a matter of luck.
_MOST_ROWS_TESTED = 20_000
_FEW_GROUPS = 200
# Squares of a target with a range beyond this, or below its inverse, leave the range of floats.
_WIDEST_RANGE = 1e100
# If a smaller share of the training rows has no held-out copy, the rows recur by design.
_LEAST_UNCOPIED = 0.2
# Losing a larger share of the training rows to the test rows changes the model noticeably.
_SERIOUS_SHARE = 0.25


@dataclass(frozen=True)
class SplitRule:
    split: str = "auto"
    test_size: float | None = None
    folds: int | None = None

    def __post_init__(self) -> None:
        if self.split not in ("auto", "random"):
            raise InputError(f"{option('split')} is auto or random, got {quoted(self.split)}.")
        if self.test_size is not None and not 0 < self.test_size < 1:
            raise InputError(
                f"{option('test_size')} is a share between 0 and 1, got {self.test_size}."
            )
        if self.folds is not None and not (isinstance(self.folds, Integral) and self.folds >= 2):
            raise InputError(f"{option('folds')} is a whole number, at least 2, got {self.folds}.")


@dataclass(frozen=True)
class Split:
    """The rows that train, cut into folds, and the rows that test.

    Without `test` rows, every row is tested in one of the `folds`.
    `final` is every row, unless a test file was given. The saved model learns from those, unless
    the table is so large that it `keeps_tested`.
    """

    train: Dataset
    folds: list[Fold]
    test: Dataset | None
    final: Dataset
    has_test_file: bool
    structure: Structure
    findings: list[Finding]
    keeps_tested: bool = False

    @property
    def refits_with_test(self) -> bool:
        return self.sets_rows_aside and not self.keeps_tested

    @property
    def sets_rows_aside(self) -> bool:
        return self.test is not None and not self.has_test_file

    def without(self, names: Collection[str]) -> "Split":
        """Return the same rows without some inputs."""
        test = self.test.without(names) if self.test else None
        return replace(
            self, train=self.train.without(names), test=test, final=self.final.without(names)
        )

    def counts(self) -> RowCounts:
        train = self.train
        test = self.test or train
        by_class: dict[str, tuple[int, ...]] = {
            label: (int(np.sum(train.y == code)), int(np.sum(test.y == code)))
            for code, label in enumerate(train.target.levels)
        }
        method = " ".join(self._method())
        n_read = train.table.rows_read
        return RowCounts(
            n_read, len(train), len(test), len(self.folds), method, by_class, self.test is None
        )

    def _method(self) -> Iterator[str]:
        train = self.train
        n_folds = len(self.folds)
        if self.test is None:
            yield (
                f"Every row was tested once, in one of {n_folds} folds, by a model "
                "that was chosen and fitted on the others."
            )
        elif self.has_test_file:
            yield "The test rows come from their own file, and the saved model never sees them."
        elif train.time:
            yield f"The test rows are the latest by {time_title(train.time)}."
        else:
            balance = "each class" if train.n_classes else "low and high targets"
            yield f"The test rows were drawn at random, with {balance} in proportion."
        if train.time:
            yield f"Each of {n_folds} folds learns from earlier rows and validates on later ones."
        elif n_folds == 1:
            yield f"Settings were chosen on {len(self.folds[0][1]):,} of the other rows."
        elif self.test:
            yield f"Settings were chosen by {n_folds}-fold cross-validation on the other rows."
        if train.group:
            cut = "split" if (self.test or train).group else "fold"
            yield f"Rows with the same {group_title(train.group)} stay on one side of every {cut}."
        if self.keeps_tested:
            yield "So few rows were set aside that the saved model is the one that was tested."
        elif not self.has_test_file:
            yield "The saved model was then fitted on all rows."


def split_rows(dataset: Dataset, given: Dataset | None, rule: SplitRule) -> Split:
    """Split the rows, or set them beside the `given` test rows."""
    if given is not None and rule.test_size:
        raise InputError(
            f"{option('test')} supplies the test rows, so none are set aside. Leave out "
            f"{option('test_size')}."
        )
    if rule.split == "auto" and len(dataset) >= MIN_UNITS:
        structure = notice_structure(dataset, given is not None)
    else:
        structure = named_structure(dataset)
    return _split(structure, given, rule)


def split_for_other_entities(split: Split) -> Split | None:
    """Return the split on new entities if this one is on known ones, and the reverse.

    There is none unless the model learns entities by name, and has rows enough for both.
    """
    rows = split.final
    if rows.entity not in rows.names:
        return None
    other = rows.of_known_entities() if rows.group else replace(rows.of_new_entities(), time=None)
    with suppress(InputError):
        return _split(Structure(other), None, SplitRule())
    return None


def tests_every_row(rows: Dataset) -> bool:
    return len(rows) <= _MOST_ROWS_TESTED or rows.n_units < _FEW_GROUPS


def _split(structure: Structure, given: Dataset | None, rule: SplitRule) -> Split:
    rows = structure.dataset
    has_groups = rows.group and len(rows) >= MIN_UNITS
    _require_variety(rows, _FEWEST_GROUPS if has_groups else MIN_UNITS, "row")
    _require_two_classes(rows)
    findings = _structure_findings(structure, given is not None)

    train = rows
    test = None
    share = _ample_share(rows)
    if given is not None:
        train, test = _beside_given(rows, given, findings)
        rows = train
    elif rows.time or rule.test_size or not tests_every_row(rows):
        hold_out = latest_split if rows.time else random_split
        train, test = _divided(rows, hold_out(rows, rule.test_size or share), findings)
    if test is not None and (len(test) < 2 or len(train) < _FEWEST_TRAINING_UNITS):
        raise InputError(
            f"The split leaves too few rows on one side. Try another {option('test_size')}."
        )
    _require_variety(train, _FEWEST_TRAINING_UNITS, "training row")
    is_ample = share < TEST_SHARE and not (rule.folds or rule.test_size)
    folds = _folds(train, rule.folds, share / 2 if is_ample else None)
    keeps_tested = is_ample and given is None and share <= _NEGLIGIBLE_SHARE
    return Split(train, folds, test, rows, given is not None, structure, findings, keeps_tested)


def _ample_share(rows: Dataset) -> float:
    """Return the share of the rows that tests a model well. A series always gives its quarter."""
    if rows.time:
        return TEST_SHARE
    evidence = evidence_in(rows) * rows.n_units / len(rows)
    return float(np.clip(_AMPLE_ROWS / max(evidence, 1), _LEAST_TEST_SHARE, TEST_SHARE))


def _structure_findings(structure: Structure, has_test_file: bool) -> list[Finding]:
    rows = structure.dataset
    limit = " This holds for the folds only, and not for the test file." if has_test_file else ""
    findings = [replace(own, message=own.message + limit) for own in structure.findings]
    consequence = "" if rows.time else "Copies stay on one side of every split."
    return [*findings, *copies_findings(rows.copies, consequence)]


def _folds(train: Dataset, n_folds: int | None, share: float | None) -> list[Fold]:
    """Return the folds, or just one that validates on a `share` of the rows."""
    cut = forward_folds if train.time else shuffled_folds
    if share:
        folds = [random_split(train, share)]
    else:
        folds = cut(train, n_folds or default_fold_count(train))
    # The earliest rows may all have one target, from which nothing can be learned.
    folds = [fold for fold in folds if min(map(len, fold)) and np.ptp(train.y[fold[0]]) > 0]
    if not folds:
        raise InputError(
            f"{quoted(train.target.name)} starts to vary too late to validate forward in time. "
            f"Try a smaller {option('test_size')}."
        )
    if n_folds and len(folds) < n_folds:
        raise InputError(
            f"Of {option('folds', n_folds)}, only {len(folds)} would have rows to learn from and "
            "to validate on. Give fewer, or leave it out."
        )
    return [(_without_copies(train.copies, *fold), fold[1]) for fold in folds]


def _require_variety(rows: Dataset, fewest_units: int, noun: str) -> None:
    """Refuse too few rows, or a target that does not vary in them."""
    name = quoted(rows.target.name)
    labels = rows.target.levels
    if rows.n_units < fewest_units:
        unit = "row" if rows.n_units == len(rows) else "distinct row"
        count = counted(rows.n_units, "group" if rows.group else unit)
        of_groups = f" in {_FEWEST_GROUPS} groups" if rows.group else ""
        raise InputError(
            f"There is too little to learn from: {count}, where training and testing need at "
            f"least {MIN_UNITS} rows{of_groups}. Collect more, or try {command('explore')}."
        )
    if rows.y.min() == rows.y.max():
        raise InputError(
            f"{name} is {quoted(labels[rows.y[0]] if labels else rows.y[0])} in every {noun}, so "
            f"there is nothing to predict. Choose another {option('target')}, or add rows with "
            "other values."
        )
    if not (labels or 1 / _WIDEST_RANGE < np.ptp(rows.y) < _WIDEST_RANGE):
        raise InputError(f"{name} is too large or too small to square. Give it in other units.")


def _require_two_classes(rows: Dataset) -> None:
    if not (labels := rows.target.levels):
        return
    pairs = pl.Series(rows.units * len(labels) + rows.y).unique().to_numpy()
    units_by_class = np.bincount(pairs % len(labels))
    if np.sum(units_by_class >= MIN_UNITS_TO_TEST) < 2:
        second = labels[int(np.argsort(-units_by_class, kind="stable")[1])]
        raise InputError(
            f"{quoted(rows.target.name)} needs two classes with at least {MIN_UNITS_TO_TEST} "
            f"separate {'groups' if rows.group else 'rows'} each, and {quoted(second)} has fewer. "
            "Collect more rows of it."
        )


def _without_copies(copies: Ints, train: Ints, held_out: Ints) -> Ints:
    """Drop training rows whose copy is held out, which time or groups can bring about.

    If hardly any would be left, the same rows recur by design, and all are kept.
    """
    kept = train[~np.isin(copies[train], copies[held_out])]
    return kept if len(kept) >= _LEAST_UNCOPIED * len(train) else train


def _overlap_findings(n_shared: int, n_rows: int, tie: str) -> list[Finding]:
    message = f"Left out {counted(n_shared, 'training row')} with {tie} among the test rows."
    is_serious = n_shared > _SERIOUS_SHARE * n_rows
    return [Finding("test_overlap", message, serious=is_serious)] if n_shared else []


def _divided(rows: Dataset, fold: Fold, findings: list[Finding]) -> tuple[Dataset, Dataset]:
    train, test = fold
    kept = _without_copies(rows.copies, train, test)
    if repeated := int(np.isin(rows.copies[test], rows.copies[kept]).sum()):
        message = (
            f"{counted(repeated, 'test row')} repeat training rows in the columns used, so the "
            "score holds only for new rows that repeat them too."
        )
        findings.append(Finding("test_overlap", message, serious=True))
    findings += _overlap_findings(len(train) - len(kept), len(train), "a copy")
    return rows.take(kept), rows.take(test)


def _beside_given(
    rows: Dataset, given: Dataset, findings: list[Finding]
) -> tuple[Dataset, Dataset]:
    """Return the training rows that have no tie to the test rows, and those.

    Only a group that the user named ties them: whoever gives test rows has chosen the split.
    """
    group = rows.roles.group
    if recoded := [column for column in rows.columns if column not in given.columns]:
        frame = given.table.frame.with_columns(conform(given.table.frame, recoded).frame)
        given = replace(given, table=replace(given.table, frame=frame))
    own, test = with_units(replace(rows, group=group), replace(given, columns=rows.columns))
    is_shared = np.isin(own.units, test.units) | np.isin(own.copies, test.copies)
    test = replace(test, units=renumber(test.units), group=group)
    tie = f"a copy or the same {group_title(group)}" if group else "a copy"
    is_later = False
    if given.time is not None:
        is_later = not given.times.min() < rows.times.max()
        message = f"Some test rows are no later than the training rows by {quoted(given.time)}."
        findings += [] if is_later else [Finding("test_overlap", message, (given.time,), True)]
    if np.sum(~is_shared) >= MIN_UNITS or not is_shared.any():
        findings += _overlap_findings(int(is_shared.sum()), len(rows), tie)
        return rows.take(~is_shared), test
    if is_later and not group:
        message = (
            "The test rows repeat the training rows, so the score holds only for more repeats."
        )
        findings.append(Finding("test_overlap", message, serious=True))
        return rows, test
    raise InputError(
        f"Nearly every training row has {tie} in the {option('test')} file, so its score would "
        "mean nothing. Give test rows that are new, or leave that option out."
    )
