"""Finding the column, such as a patient or a store, whose new values are harder to predict."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from tenfold.columns.calendar import MONTH_NAMES, month_number
from tenfold.columns.category import Category
from tenfold.columns.kind import Column
from tenfold.columns.names import is_id_name
from tenfold.columns.number import Number
from tenfold.columns.text import Text
from tenfold.runtime.arrays import Floats, Ints
from tenfold.runtime.streams import stream
from tenfold.workflows.data.dataset import Dataset, means_by, sort_keys, sums_by
from tenfold.workflows.data.groups import part_alike
from tenfold.workflows.data.identifiers import may_be_codes
from tenfold.workflows.data.leaks import restates_target
from tenfold.workflows.data.probe import (
    MOST_ROWS,
    N_FOLDS,
    Probe,
    sample_whole,
    squared,
    targets_of,
)
from tenfold.workflows.data.splitting import shuffled_folds

# With no more values than the days of a week, or most rows in so few, new rows will have the same.
_FEWEST_VALUES = 7.5
# A column that is named as an identifier counts from five values, as a named group does.
_FEWEST_IDS = 4.5
# A column repeats if it has no more than this many values for each row. Measurements also repeat
# by chance, so numbers must do so more often.
_REPEATING = 0.8
_REPEATING_NUMBERS = 0.5
# A glance at so many rows and columns picks the few columns that are worth measuring.
_ROWS_GLANCED_AT = 20_000
_MOST_GLANCED_AT = 60
_MOST_MEASURED = 3
# A sample has whole entities, so that what their rows share can be seen, and at least this many.
_ENTITIES_SAMPLED = 60
# A plane with fewer rows than this for each input would fit their noise.
_ROWS_AN_INPUT = 3
# The values must differ by this share of the variance, and by this many standard errors.
_LEAST_SHARE = 0.05
_STANDARD_ERRORS = 3
# The target is fixed by an entity if under this share of its variance is left within entities.
_FIXED = 0.001
# Numbers are only names if the squared error rises by less than this without them.
_NO_WORSE = 1.05
# Whole numbers that fill this share of their range leave no room for a new one between them.
_FILLED = 0.9


@dataclass(frozen=True)
class Entity:
    """A column whose new values are harder to predict than those already seen.

    Unless it `is_label`, it is a measurement that happens to tell the entities apart. If it
    `fixes_target`, all rows of an entity have one target, as patients have one diagnosis.
    """

    column: str
    count: int
    is_label: bool
    fixes_target: bool


@dataclass(frozen=True)
class _Repeats:
    """A column's `codes`, in the order of its values, and the `share` of variance between them."""

    column: Column
    codes: Ints
    share: float

    @property
    def precedence(self) -> tuple[bool, bool, float]:
        """Of columns that part the rows alike, as a teacher and their age do, the name is first."""
        return is_id_name(self.column.name), not isinstance(self.column, Number), self.share


def find_entity(dataset: Dataset, *, counts_unused: bool = False) -> Entity | None:
    """Look in every column, used or not, since leaving out an ID does not part its rows.

    An unused column counts only as far as the inputs give it away, unless it `counts_unused`.
    """
    dataset = dataset.without_copies()

    @cache
    def probe_for(name: str | None) -> Probe:
        if name is None:
            return Probe(dataset)
        return Probe(sample_whole(dataset, codes_of(dataset, name), _ENTITIES_SAMPLED, "entities"))

    found = {}
    for name in _worth_measuring(dataset):
        probe = probe_for(name if len(dataset) > MOST_ROWS else None)
        is_known = counts_unused or name in dataset.names
        if restates_target(name, probe.rows):
            continue
        count = dataset.table.frame[name].drop_nulls().n_unique()
        if measured := _measure(probe, name, count, is_known):
            entity, rise = measured
            found[entity] = rise
    return max(
        found, key=lambda own: (own.is_label, is_id_name(own.column), found[own]), default=None
    )


def codes_of(rows: Dataset, name: str) -> Ints:
    """Number a column's values in their order. Each gap is a value of its own."""
    keys = sort_keys(rows.table.frame[name])
    return np.unique(keys, return_inverse=True, equal_nan=False)[1]


def _may_have_new_values(column: Column) -> bool:
    if isinstance(column, Category):
        # The count comes first, since the names of months in other languages are slow to load.
        levels = column.levels
        are_months = len(levels) <= len(MONTH_NAMES) and all(map(month_number, levels))
        return not (column.is_ordered or are_months)
    return isinstance(column, Number | Text) and not column.is_time


def _has_names(column: Column) -> bool:
    return not isinstance(column, Number) or is_id_name(column.name)


def _fewest(column: Column) -> float:
    return _FEWEST_IDS if is_id_name(column.name) else _FEWEST_VALUES


def repeating_columns(dataset: Dataset) -> list[Column]:
    """Return the first of the columns that repeat their values, with names before numbers."""
    found = []
    for use in dataset.uses:
        column = dataset.table.columns[use.name]
        is_number = not _has_names(column)
        n_rows = dataset.table.frame[use.name].count()
        most = n_rows * (_REPEATING_NUMBERS if is_number else _REPEATING)
        is_free = use.name not in (dataset.time, dataset.roles.weights)
        if is_free and _fewest(column) < use.distinct <= most and _may_have_new_values(column):
            found.append((is_number, column))
    found.sort(key=lambda pair: pair[0])
    return [column for _, column in found[:_MOST_GLANCED_AT]]


def _worth_measuring(dataset: Dataset) -> list[str]:
    """Return the columns whose values differ most in the target, or in what a plane leaves.

    Entities may differ only in how they respond to the inputs, which no mean shows. So the first
    column of names is measured in any case.
    """
    columns = repeating_columns(dataset)
    if not columns:
        return []
    rows = dataset.take(dataset.sample(_ROWS_GLANCED_AT))
    targets = targets_of(rows)
    residuals = beside_a_plane(rows, targets)
    found: list[_Repeats] = []
    for column in columns:
        codes = places = codes_of(rows, column.name)
        sizes = np.bincount(codes)
        if sizes.max() == 1 or len(rows) ** 2 / (sizes @ sizes) < _fewest(column):
            continue
        has_names = _has_names(column)
        if has_names:
            places = stream("levels", rows.seed).permutation(codes.max() + 1)[codes]
        share = max(_share_between(places, targets), _share_between(places, residuals))
        if share >= _LEAST_SHARE or (has_names and not found):
            found.append(_Repeats(column, codes, share))
    distinct: list[_Repeats] = []
    for own in sorted(found, key=lambda own: own.precedence, reverse=True):
        if not any(part_alike(own.codes, other.codes) for other in distinct):
            distinct.append(own)
    # Identifiers stay first, but a measurement may come before an ordinary category.
    distinct.sort(key=lambda own: (is_id_name(own.column.name), own.share), reverse=True)
    return [own.column.name for own in distinct[:_MOST_MEASURED]]


@np.errstate(all="ignore")
def beside_a_plane(rows: Dataset, targets: Floats, within: Ints | None = None) -> Floats:
    """Take out what the first inputs explain in a straight line, which can remember no entity.

    The plane has a height of its own for each code of `within`.
    """
    inputs = rows.names[: min(_MOST_GLANCED_AT, len(rows) // _ROWS_AN_INPUT)]
    X = np.column_stack([sort_keys(rows.table.frame[name]) for name in inputs])
    is_known = np.isfinite(X)
    X = np.where(is_known, X - np.sum(X, axis=0, where=is_known) / is_known.sum(axis=0), 0.0)
    X = np.nan_to_num(X / np.abs(X).max(axis=0))
    codes = np.zeros(len(rows), np.int64) if within is None else within
    X = _centred(codes, X)
    targets = _centred(codes, targets)
    return targets - X @ np.linalg.lstsq(X.T @ X, X.T @ targets)[0]


def _centred(codes: Ints, values: Floats) -> Floats:
    return values - means_by(codes, values)[codes]


def _variance_within(codes: Ints, values: Floats) -> float:
    return float(squared(_centred(codes, values)).sum() / max(len(codes) - codes.max() - 1, 1))


def _share_between(codes: Ints, values: Floats) -> float:
    """Return the share of variance that is the values' own, or 0 if that could be chance.

    Each value's mean is set against those on either side, so a smooth relation counts for nothing.
    """
    sizes = np.bincount(codes)
    means = means_by(codes, values)
    within = _variance_within(codes, values)
    jumps = squared(means[1:-1] - (means[:-2] + means[2:]) / 2)
    # By chance, a jump has this many times the variance within a value.
    noise = 1 / sizes[1:-1] + (1 / sizes[:-2] + 1 / sizes[2:]) / 4
    excess = np.mean(jumps / noise) - within
    error = within * np.sqrt(4 / len(jumps) + 2 / (len(codes) - len(sizes)))
    if not excess > _STANDARD_ERRORS * error:
        return 0.0
    between = excess / np.mean(1.5 / noise)
    return float(between / (between + within))


def _measure(probe: Probe, name: str, count: int, is_known: bool) -> tuple[Entity, float] | None:
    """Return the entity and the factor by which new values raise the error, if that matters."""
    rows = probe.rows
    column = rows.table.columns[name]
    cells = rows.table.frame[name]
    codes = codes_of(rows, name)
    known = squared(probe.shuffled)
    if is_known:
        known = squared(_less_own_means(codes, probe.shuffled))
    fixes_target = _variance_within(codes, targets_of(rows)) < _FIXED
    folds = shuffled_folds(replace(rows, units=codes), N_FOLDS)
    is_label = isinstance(column, Category)
    new = squared(probe.residuals(folds, without=name if is_label else None))
    is_code = isinstance(column, Number) and may_be_codes(column, cells)
    if is_code and (fixes_target or probe.falls(known, new)):
        blind = squared(probe.residuals(folds, without=name))
        is_full = cells.n_unique() > _FILLED * np.ptp(cells.drop_nulls().to_numpy())
        # Numbers that run on without gaps are more likely names, unless their order says much.
        is_useful = probe.falls(new, blind) if is_full else blind.mean() > _NO_WORSE * new.mean()
        is_label = is_id_name(name) or not is_useful
        if fixes_target and not is_label:
            # Numbers that were issued class by class predict well, yet only name the entities.
            shuffled = squared(probe.residuals(shuffled_folds(rows, N_FOLDS), without=name))
            is_label = probe.falls(shuffled, blind)
        if is_full and not is_label:
            return None
        new = blind if is_label else new
    if not (probe.falls(known, new) or _falls_for_rare_class(probe, known, new)):
        return None
    rise = new.mean() / (known.mean() + _FIXED)
    return Entity(name, count, is_label, fixes_target), float(rise)


def _falls_for_rare_class(probe: Probe, known: Floats, new: Floats) -> bool:
    """A rare class can become far harder to find while the mean error hardly moves."""
    y = probe.rows.y
    if probe.rows.n_classes != 2:
        return False
    is_rare = y == np.bincount(y, minlength=2).argmin()
    return probe.falls(known[is_rare], new[is_rare])


def _less_own_means(codes: Ints, residuals: Floats) -> Floats:
    """Take from each residual what the other rows of its value share, which trees barely learn."""
    others = np.bincount(codes)[codes, None] - 1
    means = (sums_by(codes, residuals)[codes] - residuals) / (others + 1)
    slope = np.sum(means * residuals) / (np.sum(means**2) or 1.0)
    return residuals - max(slope, 0.0) * means
