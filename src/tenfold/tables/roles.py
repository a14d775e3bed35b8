"""Decide which columns a model may learn from. Nothing here looks at the target."""

from collections.abc import Collection, Iterable
from functools import cache
from itertools import chain

import numpy as np
import polars as pl

from tenfold.columns.cells import filled
from tenfold.results.columns import ColumnUse
from tenfold.results.finding import Finding
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.threads import map_columns
from tenfold.runtime.wording import counted, quoted
from tenfold.tables.identifiers import identifier_reason
from tenfold.tables.names import as_names, find_name
from tenfold.tables.table import Table

# An unnamed column with fewer of its cells filled is what spilled over from its neighbour.
_SPILL_SHARE = 0.05


def choose_columns(
    table: Table,
    *,
    drop: Iterable[str] = (),
    include: Iterable[str] = (),
    only: Iterable[str] | None = None,
    target: str | None = None,
    reserved: Iterable[str] = (),
) -> tuple[list[ColumnUse], list[Finding]]:
    """Say how each column is used, leaving out identifiers, row numbers and constants.

    `drop` and `include` overrule that, and `only` names all the columns to use.
    The `target` and the `reserved` columns, such as groups, are not listed.
    """
    # Asking to drop an index column that reading has already skipped is no mistake.
    noticed = [name for finding in table.findings for name in finding.columns]
    dropped = _find(drop, dict.fromkeys([*table.columns, *noticed]))
    included, set_aside = _find(include, table.columns), _find(reserved, table.columns)
    wanted = find_only(table, only)
    for keyword, kept in (("include", included), ("only", wanted)):
        if both := dropped & kept:
            raise InputError(
                f"{quoted(min(both))} is given to both {option('drop')} and {option(keyword)}. "
                "Choose one."
            )
    if target in dropped | included:
        raise InputError(
            f"{quoted(target)} is the target. Take it out of {option('drop')} and "
            f"{option('include')}."
        )
    included |= wanted
    names = [name for name in table.columns if name not in set_aside and name != target]

    @cache
    def distinct_rows() -> int:
        return pl.DataFrame([table.frame[name] for name in names]).hash_rows().n_unique()

    counts = dict(
        zip(
            table.frame.columns,
            map_columns(_distinct, table.frame, table.frame.height),
            strict=True,
        )
    )
    uses, findings = [], []
    for name in names:
        values, kind = table.frame[name], table.columns[name].kind
        missing = values.null_count()
        distinct = counts[name]
        role, code, reason = str(kind), "", None
        unwanted = "drop" if name in dropped else "only" if wanted and name not in included else ""
        if unwanted or name in included:
            pass
        elif distinct == 0 or (distinct == 1 and not missing):
            role, code = "constant", "constant_column"
            reason = "has the same value in every row" if distinct else "is empty"
        elif _is_spill(table, name):
            code = "spill_column"
            reason = f"has no name and only {counted(len(values) - missing, 'filled cell')}"
        elif reason := identifier_reason(table, name, distinct, distinct_rows):
            role, code = "identifier", "id_column"
        if reason:
            message = (
                f"Left out {quoted(name)}, which {reason}. To use it, pass {option('include')}."
            )
            findings.append(Finding(code, message, (name,)))
        note = f"left out with {option(unwanted)}" if unwanted else reason or ""
        uses.append(ColumnUse(name, role, not note, missing, distinct, note))
    return uses, findings


def _distinct(values: pl.Series) -> int:
    # NumPy sorts floats in half the time that hashing them takes.
    values = filled(values)
    return len(np.unique(values.to_numpy())) if values.dtype.is_float() else values.n_unique()


def find_only(table: Table, only: str | Iterable[str] | None) -> set[str]:
    """Return the columns that `only` names. "a,b" is two names, unless a column is called that."""
    parts = ([name] if name in table.columns else name.split(",") for name in as_names(only))
    return _find(chain.from_iterable(parts), table.columns)


def _find(names: Iterable[str], among: Collection[str]) -> set[str]:
    return {find_name(name, among) for name in as_names(names)}


def _is_spill(table: Table, name: str) -> bool:
    has_header = table.columns[name].table_width is None
    return (
        has_header
        and name in table.unnamed
        and table.frame[name].count() < _SPILL_SHARE * table.frame.height
    )
