"""Decide whether a target holds classes or amounts, and refuse one that cannot be learned."""

import math
import re
from collections.abc import Collection, Sequence
from contextlib import suppress

import numpy as np
import polars as pl

from tenfold.columns.amount import FEW_VALUES, Amount, Readings
from tenfold.columns.category import (
    ABBREVIATIONS,
    LABEL_TYPES,
    PLAIN_NUMBER,
    Category,
    Rivals,
    tidied,
)
from tenfold.columns.cells import MISSING, NO_VALUE, Cells, as_text
from tenfold.columns.kind import Column
from tenfold.columns.moment import Moment
from tenfold.columns.names import is_id_name, says
from tenfold.columns.number import Number
from tenfold.results.finding import Finding
from tenfold.runtime.arrays import Bools, Floats, Ints
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.wording import counted, listed, quoted

TASKS = ("classification", "regression")
MAX_CLASSES = 1_000
# With no more distinct labels than this, a small table is just small.
_FEW_LABELS = 20
_CLASS_NAMES = r"class.*|labels?|types?|species|categor.*|grade|stage|group|rating|code"
_COUNT_NAMES = r"counts?|n|num|number|claims|visits|goals|children|accidents|defects"
# Ten different counts do not reach further than this.
_LARGEST_COUNT = 50
_ANSWERS = ("yes", "no", "true", "false", *ABBREVIATIONS)
# Two spellings of a label are compared if each has so many rows, on at most so many in all.
_LEAST_ROWS = 10
_MOST_ROWS = 20_000
# They differ if a column's means are this many deviations apart, and this many standard errors.
_LARGE_EFFECT = 0.8
_CLEAR_EFFECT = 5


def target_kind(
    cells: Cells, found: Column | None, is_declared: bool, task: str | None, findings: list[Finding]
) -> Amount | None:
    """Return the target as amounts, or None for classes. `found` is its kind as any column's."""
    if not isinstance(found, Amount) or isinstance(found, Moment):
        return _as_numbers(cells) if task == "regression" else None
    if task == "regression" or is_declared:
        return found
    return None if _holds_classes(found.parse(cells), findings) else found


def _as_numbers(cells: Cells) -> Number:
    column = Number.learn(cells)
    strays = column.parse(cells).strays
    if 2 * strays.sum() > cells.is_filled.sum():
        words = dict.fromkeys(cells.at(np.flatnonzero(strays)))
        raise InputError(
            f"Regression needs numbers, but the target {quoted(cells.name)} holds {listed(words)}. "
            f"Use {option('task', 'classification')}, or another {option('target')}."
        )
    return column


def _holds_classes(readings: Readings, findings: list[Finding]) -> bool:
    """Say whether a target of amounts is a few labels: integers, or such as 1.1 beside 1.10."""
    name = readings.column.name
    values = readings.values()
    rows = np.flatnonzero(~np.isnan(values))
    values = values[rows]
    distinct = len(np.unique(values))
    if distinct > FEW_VALUES:
        return False
    if not (distinct and isinstance(readings.column, Number)):
        return True
    if np.any(values % 1):
        if not distinct < len(np.unique(readings.cells.places[rows])) <= FEW_VALUES:
            return False
    elif distinct > 2 and _are_counts(values, readings.cells.words):
        message = (
            f"The target {quoted(name)} was taken to be a count. If its {distinct} different "
            f"numbers are classes, use {option('task', 'classification')}."
        )
        findings.append(Finding("count_target", message, (name,)))
        return False
    if distinct > 1:
        message = (
            f"The target {quoted(name)} holds {distinct} different numbers, which were taken as "
            f"classes. To predict it as an amount, use {option('task', 'regression')}."
        )
        findings.append(Finding("integer_classes", message, (name,)))
    return True


def _are_counts(values: Floats, name_words: list[str]) -> bool:
    """Counts start at 0 and thin out as they rise, where labels are of any size in any order."""
    if values.min() < 0 or values.max() > _LARGEST_COUNT or says(name_words, _CLASS_NAMES):
        return False
    if says(name_words, _COUNT_NAMES):
        return True
    counts = np.bincount(values.astype(np.int64))
    if not _thins_out(counts):
        return False
    shares = counts / counts.sum()
    # Labels seldom end in two classes as small as a count's tail.
    has_thin_tail = len(counts) > 3 and shares[-1] < 0.03 and shares[-2] < 0.15
    return bool(has_thin_tail or (shares[-1] <= 0.02 * (len(counts) + 1) and _is_poisson(counts)))


def _thins_out(counts: Ints) -> bool:
    """Say whether counts start at 0, have one peak, and end under a third of its height."""
    peak = counts.argmax()
    # Each step is in standard errors, of which two are more than chance.
    rises = np.diff(counts) / np.sqrt(np.maximum(counts[1:] + counts[:-1], 1))
    has_one_peak = not ((rises[peak:] > 2).any() or (rises[:peak] < -2).any())
    return bool(counts[0] and has_one_peak and 3 * counts[-1] <= counts[peak])


def _is_poisson(counts: Ints) -> bool:
    """Hold Pearson's statistic to a limit that Poisson counts pass about 999 times in 1,000."""
    n_rows = counts.sum()
    mean = counts @ np.arange(len(counts)) / n_rows
    chances = np.exp(-mean) * np.array([mean**k / math.factorial(k) for k in range(len(counts))])
    expected = n_rows * chances
    expected[-1] += n_rows - expected.sum()
    misfit = ((counts - expected) ** 2 / np.maximum(expected, 1)).sum()
    return bool(misfit < 6 + 2.5 * len(counts))


def target_codes(
    name: str, codes: Sequence[float], known: Collection[float], findings: list[Finding]
) -> tuple[float, ...]:
    """Return the target's codes for missing. A large one may be a cap, whose rows must stay."""
    caps = [code for code in codes if code > 0 and code not in known]
    if caps:
        message = (
            f"The target {quoted(name)} reaches {caps[0]:g}, far above its other values, and those "
            "rows were kept. If it means that the value is unknown, leave those cells empty."
        )
        findings.append(Finding("capped_target", message, (name,), serious=True))
    return tuple(code for code in codes if code not in caps)


def learn_labels(cells: Cells, inputs: pl.DataFrame, findings: list[Finding]) -> Category:
    """Among words, only a blank is no label: NA may be North America."""
    labels = set(cells.texts).difference(NO_VALUE)
    missing = [""]
    if labels and all(re.fullmatch(PLAIN_NUMBER, label) for label in labels):
        missing = NO_VALUE
    elif doubtful := sorted(set(cells.texts).intersection([*MISSING, "None", "none"]) - {""}):
        message = (
            f"In the target {quoted(cells.name)}, {listed(doubtful)} counts as a class. "
            "If it means that the label is unknown, leave those cells empty."
        )
        findings.append(Finding("label_like_missing", message, (cells.name,)))
    return Category.learn(cells, missing, lambda rivals: _inputs_differ(rivals, cells, inputs))


def _inputs_differ(rivals: Rivals, cells: Cells, inputs: pl.DataFrame) -> bool:
    """Say whether the rows of two common spellings of a label differ greatly in some column."""
    step = len(cells) // _MOST_ROWS + 1
    labels = np.array(list(map(tidied, cells.texts)), dtype=object)[cells.places[::step]]
    sides = []
    for spellings in rivals:
        common = [level for level, count in spellings.items() if count >= _LEAST_ROWS]
        if len(common) > 1 and common[0].lower().removesuffix(".") not in _ANSWERS:
            sides.append((labels == common[0], labels == common[1]))
    columns = inputs.gather_every(step) if sides else ()
    measures = (values for column in columns for values in _comparable_numbers(column))
    return any(_means_differ(values, *pair) for values in measures for pair in sides)


def _comparable_numbers(column: pl.Series) -> list[Floats]:
    """Return a column's ranks, or a flag for each of its commonest cells."""
    text = as_text(column)
    numbers = text.cast(pl.Float64, strict=False)
    # A column that only follows the file's order shows that two files were joined.
    if text.n_unique() > _LEAST_ROWS and (numbers if numbers.count() else text).is_sorted():
        return []
    if 2 * numbers.count() > text.count():
        return [numbers.rank().fill_null(len(text) / 2).to_numpy()]
    commonest = text.drop_nulls().value_counts(sort=True, name=" n")[:_LEAST_ROWS, 0]
    return [(text == level).fill_null(False).to_numpy() * 1.0 for level in commonest]


def _means_differ(values: Floats, is_first: Bools, is_second: Bools) -> bool:
    first, second = values[is_first], values[is_second]
    if not (len(first) and len(second)):
        return False
    spread = np.sqrt((first.var() + second.var()) / 2)
    error = np.sqrt(1 / len(first) + 1 / len(second))
    gap = abs(first.mean() - second.mean())
    return bool(gap > spread * max(_LARGE_EFFECT, _CLEAR_EFFECT * error))


def label_type(levels: Sequence[str], held: str | None) -> str | None:
    """Return the type that a frame `held` its labels in. In a file, 1 beside 0.5 is a float."""
    if held is None:
        if not all(re.fullmatch(r"-?(0|[1-9]\d{0,14})(\.\d+)?", level) for level in levels):
            return None
        held = "float" if any("." in level for level in levels) else "int"
    with suppress(ValueError):
        if len(set(map(LABEL_TYPES[held], levels))) == len(levels):
            return held
    return None


def missing_target(name: str, count: int, rows: list[int]) -> Finding:
    message = f"Left out {counted(count, 'row')} with no {quoted(name)} (row {listed(rows)})."
    return Finding("missing_target", message, (name,))


def check_target(values: pl.Series, task: str | None) -> None:
    """Refuse a target that is empty, an identifier, or has too many classes."""
    name = quoted(values.name)
    n_rows = values.count()
    distinct = values.drop_nulls().n_unique()
    if not n_rows:
        raise InputError(
            f"The target {name} is empty in every row. Choose another {option('target')}."
        )
    if values.dtype == pl.Enum:
        identifies = distinct > _FEW_LABELS and 2 * distinct > n_rows
    else:
        is_serial = distinct == n_rows > _FEW_LABELS and (values == values.floor()).all()
        identifies = bool(is_serial) and task is None and is_id_name(values.name)
    remedy = (
        f"Choose another {option('target')}, or if it is an amount, "
        f"use {option('task', 'regression')}."
    )
    if identifies:
        raise InputError(
            f"The target {name} has {distinct:,} different values in {n_rows:,} rows, so it looks "
            f"like an identifier (an ID) or free text, which cannot be predicted. {remedy}"
        )
    if values.dtype == pl.Enum and distinct > MAX_CLASSES:
        raise InputError(
            f"The target {name} has {distinct:,} classes, and the limit is {MAX_CLASSES:,}. "
            f"Merge the rare ones. {remedy}"
        )


def check_labels(column: Category, cells: Cells, codes: Ints) -> list[Finding]:
    """Refuse new rows' labels that the model never saw. Among numbers, "None" is no label."""
    unknown = list(dict.fromkeys(cells.at(np.flatnonzero(codes >= column.unseen_code))))
    are_numbers = all(re.fullmatch(PLAIN_NUMBER, level) for level in column.levels)
    missing = NO_VALUE if are_numbers else [""]
    if unknown := [label for label in unknown if label not in missing]:
        raise InputError(
            f"{quoted(column.name)} has labels that the model never saw: {listed(unknown, 20)}. "
            f"It knows {listed(column.levels, 20)}. Correct or remove those rows."
        )
    pairs = zip(cells.texts, column.codes_of(cells.texts), strict=True)
    dotted = [
        text
        for text, code in pairs
        if code < column.unseen_code and text.endswith(".") != column.levels[code].endswith(".")
    ]
    if not dotted:
        return []
    message = f"Read {listed(dotted)} as the trained labels that differ by a final dot."
    return [Finding("labels_respelled", message, (column.name,))]
