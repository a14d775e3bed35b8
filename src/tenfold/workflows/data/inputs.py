"""Deciding which columns a model may learn from. Nothing here looks at the target."""

from collections.abc import Callable, Collection
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl

from tenfold.columns.cells import filled
from tenfold.results.columns import ColumnUse
from tenfold.results.finding import Finding
from tenfold.runtime.options import option
from tenfold.runtime.threads import map_columns
from tenfold.runtime.wording import counted, quoted
from tenfold.tables.table import Table
from tenfold.workflows.data.identifiers import identifier_reason
from tenfold.workflows.data.roles import Roles

# An unnamed column with fewer of its cells filled is what spilled over from its neighbour.
_SPILL_SHARE = 0.05


class _Flaw(NamedTuple):
    """Why a column is no input: the code of the finding, the column's kind, and the reason."""

    code: str
    kind: str
    reason: str


def choose_columns(
    table: Table, roles: Roles, reserved: Collection[str] = ()
) -> tuple[list[ColumnUse], list[Finding]]:
    """Say how each column is used, leaving out identifiers, row numbers and constants.

    What the user named overrules that. The target and the `reserved` columns are not listed.
    """
    names = [name for name in table.columns if name not in reserved and name != roles.target]
    counts = map_columns(_count_distinct, table.frame, table.frame.height)
    n_distinct = dict(zip(table.frame.columns, counts, strict=True))
    insisted = roles.insisted

    @cache
    def n_distinct_rows() -> int:
        return pl.DataFrame([table.frame[name] for name in names]).hash_rows().n_unique()

    uses = []
    findings = []
    for name in names:
        kind: str = table.columns[name].kind
        if name in roles.drop:
            note = f"left out with {option('drop')}"
        elif name in insisted:
            note = ""
        elif roles.only:
            note = f"left out with {option('only')}"
        elif flaw := _flaw(table, name, n_distinct[name], n_distinct_rows):
            kind = flaw.kind
            note = flaw.reason
            findings.append(left_out(name, flaw.code, flaw.reason))
        else:
            note = ""
        n_missing = table.frame[name].null_count()
        uses.append(ColumnUse(name, kind, not note, n_missing, n_distinct[name], note))
    return uses, findings


def left_out(name: str, code: str, reason: str, *, serious: bool = False) -> Finding:
    message = f"Left out {quoted(name)}, which {reason}. To use it, pass {option('include')}."
    return Finding(code, message, (name,), serious)


def _count_distinct(values: pl.Series) -> int:
    # NumPy sorts floats in half the time that hashing them takes.
    values = filled(values)
    return len(np.unique(values.to_numpy())) if values.dtype.is_float() else values.n_unique()


def _flaw(
    table: Table, name: str, n_distinct: int, n_distinct_rows: Callable[[], int]
) -> _Flaw | None:
    column = table.columns[name]
    n_filled = table.frame[name].count()
    if n_distinct == 0:
        return _Flaw("constant_column", "constant", "is empty")
    if n_distinct == 1 and n_filled == table.frame.height:
        return _Flaw("constant_column", "constant", "has the same value in every row")
    lacks_name = name in table.unnamed and column.table_width is None
    if lacks_name and n_filled < _SPILL_SHARE * table.frame.height:
        reason = f"has no name and only {counted(n_filled, 'filled cell')}"
        return _Flaw("spill_column", column.kind, reason)
    if identifies := identifier_reason(table, name, n_distinct, n_distinct_rows):
        return _Flaw("id_column", "identifier", identifies)
    return None
