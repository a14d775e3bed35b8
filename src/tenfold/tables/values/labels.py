"""Decide whether a target holds classes or amounts, and refuse one that cannot be learned."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import polars as pl

from tenfold.results.finding import Finding
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.wording import counted, listed, quoted
from tenfold.tables.limits import MAX_CLASSES
from tenfold.tables.names import words_of
from tenfold.tables.schema import LABEL_TYPES, MISSING, NO_VALUE
from tenfold.tables.values.cells import as_text, without
from tenfold.tables.values.identifiers import is_id_name
from tenfold.tables.values.readings import Readings

TASKS = ("classification", "regression")
_MOST_INTEGER_CLASSES = 10
# With no more distinct labels than this, a small table is just small.
_FEW_LABELS = 20
_CLASS_NAMES = re.compile(r"class.*|labels?|types?|species|categor.*|grade|stage|group|rating|code")
_COUNT_NAMES = re.compile(r"counts?|n|num|number|claims|visits|goals|children|accidents|defects")


def holds_classes(numbers: Readings) -> tuple[bool, list[Finding]]:
    """Say whether a numeric target is a few labels: integers, or such as 1.1 beside 1.10."""
    name, values = numbers.column.name, numbers.values().drop_nulls()
    if (distinct := values.n_unique()) > _MOST_INTEGER_CLASSES:
        return False, []
    spellings = as_text(numbers.source).drop_nulls().n_unique() - numbers.strays.n_unique()
    is_whole = bool((values == values.floor()).all())
    if not is_whole and not distinct < spellings <= _MOST_INTEGER_CLASSES:
        return False, []
    if is_whole and distinct > 2 and _are_counts(values, name):
        message = (
            f"The target {quoted(name)} was taken to be a count. If its {distinct} different "
            f"numbers are classes, use {option('task', 'classification')}."
        )
        return False, [Finding("count_target", message, (name,))]
    message = (
        f"The target {quoted(name)} holds {distinct} different numbers, which were taken as "
        f"classes. To predict it as an amount, use {option('task', 'regression')}."
    )
    return True, [Finding("integer_classes", message, (name,))] if distinct > 1 else []


def _are_counts(values: pl.Series, name: str) -> bool:
    """Counts start at 0 and thin out as they rise, where labels are of any size in any order."""
    words = words_of(name)
    if (values < 0).any() or (values > 50).any() or any(map(_CLASS_NAMES.fullmatch, words)):
        return False
    if any(map(_COUNT_NAMES.fullmatch, words)):
        return True
    counts = np.bincount(values.cast(pl.Int64).to_numpy())
    peak, rows = counts.argmax(), counts.sum()
    rises = np.diff(counts) / np.sqrt(np.maximum(counts[1:] + counts[:-1], 1))
    if not counts[0] or 3 * counts[-1] > counts[peak]:
        return False
    if (rises[peak:] > 2).any() or (rises[:peak] < -2).any():
        return False
    if len(counts) > 3 and counts[-1] < 0.03 * rows and counts[-2] < 0.15 * rows:
        return True
    mean = counts @ np.arange(len(counts)) / rows
    poisson = np.array([rows * mean**k / math.factorial(k) for k in range(len(counts))])
    poisson /= np.exp(mean)
    poisson[-1] += rows - poisson.sum()
    # Pearson's statistic, against a limit that Poisson counts pass about 999 times in 1,000.
    misfit = ((counts - poisson) ** 2 / np.maximum(poisson, 1)).sum()
    return counts[-1] <= 0.02 * (len(counts) + 1) * rows and misfit < 6 + 2.5 * len(counts)


def label_type(levels: Sequence[str], held: str | None) -> str | None:
    """Return the type that a frame `held` its labels in. In a file, 1 beside 0.5 is a float."""
    if held is None and not all(re.fullmatch(r"-?(0|[1-9]\d{0,14})(\.\d+)?", x) for x in levels):
        return None
    held = held or ("float" if any("." in level for level in levels) else "int")
    with suppress(ValueError):
        if len(set(map(LABEL_TYPES[held], levels))) == len(levels):
            return held
    return None


def missing_labels(distinct: pl.Series) -> tuple[list[str], list[Finding]]:
    """Return the spellings of no label. Among words that is a blank: NA may be North America."""
    labels = without(distinct, NO_VALUE).drop_nulls()
    if len(labels) and not labels.cast(pl.Float64, strict=False).has_nulls():
        return NO_VALUE, []
    labels = without(distinct, [""])
    doubtful = labels.filter(labels.is_in([*MISSING, "None", "none"])).unique().sort()
    message = (
        f"In the target {quoted(distinct.name)}, {listed(doubtful)} counts as a class. "
        "If it means that the label is unknown, leave those cells empty."
    )
    return [""], [Finding("label_like_missing", message, (distinct.name,))] if len(doubtful) else []


def missing_target(name: str, count: int, rows: list[int]) -> Finding:
    message = f"Left out {counted(count, 'row')} with no {quoted(name)} (row {listed(rows)})."
    return Finding("missing_target", message, (name,))


def check_target(values: pl.Series, task: str | None) -> None:
    """Refuse a target that is empty, an identifier, or has too many classes."""
    name, rows = quoted(values.name), values.count()
    distinct = values.drop_nulls().n_unique()
    if not rows:
        raise InputError(
            f"The target {name} is empty in every row. Choose another {option('target')}."
        )
    if values.dtype == pl.Enum:
        identifies = distinct > _FEW_LABELS and 2 * distinct > rows
    else:
        serial = distinct == rows > _FEW_LABELS and (values == values.floor()).all()
        identifies = bool(serial) and task is None and is_id_name(values.name)
    remedy = (
        f"Choose another {option('target')}, or if it is an amount, "
        f"use {option('task', 'regression')}."
    )
    if identifies:
        raise InputError(
            f"The target {name} has {distinct:,} different values in {rows:,} rows, so it looks "
            f"like an identifier (an ID) or free text, which cannot be predicted. {remedy}"
        )
    if values.dtype == pl.Enum and distinct > MAX_CLASSES:
        raise InputError(
            f"The target {name} has {distinct:,} classes, and the limit is {MAX_CLASSES:,}. "
            f"Merge the rare ones. {remedy}"
        )
