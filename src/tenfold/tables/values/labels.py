"""Decide whether a target holds classes or amounts, and refuse one that cannot be learned."""

import polars as pl

from tenfold.results.finding import Finding
from tenfold.runtime.errors import InputError
from tenfold.runtime.wording import counted, listed, quoted
from tenfold.tables.limits import MAX_CLASSES
from tenfold.tables.schema import MISSING, NO_VALUE
from tenfold.tables.values.cells import as_text, without
from tenfold.tables.values.identifiers import is_id_name
from tenfold.tables.values.readings import Readings

TASKS = ("classification", "regression")
_MOST_INTEGER_CLASSES = 10
# With no more distinct labels than this, a small table is just small.
_FEW_LABELS = 20


def holds_classes(numbers: Readings) -> bool:
    """Say whether a numeric target is a few labels: integers, or such as 1.1 beside 1.10."""
    values = numbers.values(None).drop_nulls()
    if values.n_unique() > _MOST_INTEGER_CLASSES:
        return False
    spellings = as_text(numbers.source).drop_nulls().n_unique() - numbers.strays.n_unique()
    respelled = values.n_unique() < spellings <= _MOST_INTEGER_CLASSES
    return bool((values == values.floor()).all()) or respelled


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


def integer_classes(name: str, count: int) -> Finding:
    message = (
        f"The target {quoted(name)} holds {count} different numbers, which were taken as classes. "
        "To predict it as an amount, use --task regression."
    )
    return Finding("integer_classes", message, (name,))


def missing_target(name: str, count: int, rows: list[int], unit: str) -> Finding:
    message = f"Left out {counted(count, 'row')} with no {quoted(name)} ({unit} {listed(rows)})."
    return Finding("missing_target", message, (name,))


def check_target(values: pl.Series, task: str | None) -> None:
    """Refuse a target that is empty, an identifier, or has too many classes."""
    name, rows = quoted(values.name), values.count()
    distinct = values.drop_nulls().n_unique()
    if not rows:
        raise InputError(f"The target {name} is empty in every row. Choose another --target.")
    if values.dtype == pl.Enum:
        identifies = distinct > _FEW_LABELS and 2 * distinct > rows
    else:
        serial = distinct == rows > _FEW_LABELS and (values == values.floor()).all()
        identifies = bool(serial) and task is None and is_id_name(values.name)
    remedy = "Choose another --target, or if it is an amount, use --task regression."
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
