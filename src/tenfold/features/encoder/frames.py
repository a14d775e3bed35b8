"""Gives any table that a user passes typed columns, leaving the inference to `tenfold.tables`."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from sklearn.utils import check_array

from tenfold.runtime.errors import InputError
from tenfold.tables.conform import conform
from tenfold.tables.names import find_name
from tenfold.tables.options import ReadOptions
from tenfold.tables.reading import read
from tenfold.tables.schema import UNSEEN, Column, Kind
from tenfold.tables.table import Table

Columns = tuple[Column, ...]
Kinds = Mapping[str, str] | None
# The names of the ordered columns, or each name with its levels from low to high.
Ordered = Collection[str] | Mapping[str, Sequence[str]] | None


def is_frame(X: Any) -> bool:
    return hasattr(X, "columns")


def has_names(X: Any) -> bool:
    return is_frame(X) and all(isinstance(name, str) for name in X.columns)


def as_frame(X: Any) -> Any:
    """Return a frame as it is, and an array as a frame of numbers called x0, x1 and so on."""
    if is_frame(X):
        return X
    numbers = check_array(X, dtype=np.float64, ensure_all_finite=False)
    return pl.from_numpy(numbers, [f"x{i}" for i in range(numbers.shape[1])], orient="row")


def infer_columns(X: Any, kinds: Kinds, ordered: Ordered) -> tuple[pl.DataFrame, Columns]:
    """Return the typed frame and its columns, inferring only what is not declared or typed."""
    if 0 in X.shape:
        raise InputError(f"The table has shape {X.shape}; it needs at least one row and column.")
    if isinstance(ordered, str):
        raise InputError(f"ordered must be a list of column names, such as [{ordered!r}].")
    levels = ordered if isinstance(ordered, Mapping) else {}
    kinds = {**dict.fromkeys(ordered or (), "category"), **(kinds or {})}
    options = ReadOptions(kind=kinds, order=levels)
    if not levels and _is_typed(X, kinds):
        frame, columns = X, [_described(name, dtype) for name, dtype in X.schema.items()]
    else:
        table = read(X, options)
        frame, columns = _every_row(table, len(X)), list(table.columns.values())
    ranked = {find_name(name, frame.columns) for name in ordered or ()}
    return frame, tuple(replace(c, ordered=True) if c.name in ranked else c for c in columns)


def apply_columns(X: Any, columns: Columns) -> pl.DataFrame:
    """Return the typed frame of new rows, matching their columns by name."""
    kinds = {column.name: column.kind for column in columns}
    if isinstance(X, pl.DataFrame) and set(kinds) <= set(X.columns):
        chosen = X[list(kinds)]
        if _is_typed(chosen, kinds):
            return chosen
    return _every_row(conform(X, columns), len(X))


def _kind_of(dtype: pl.DataType) -> Kind | None:
    if dtype.is_numeric():
        return "number"
    if isinstance(dtype, pl.Enum):
        return "category"
    if isinstance(dtype, pl.Date) or (isinstance(dtype, pl.Datetime) and not dtype.time_zone):
        return "date"
    return "text" if isinstance(dtype, pl.String) else None


def _is_typed(X: Any, kinds: Mapping[str, str]) -> bool:
    """Say whether every column already has the type of its kind. Strings could be of any kind."""
    if not isinstance(X, pl.DataFrame) or not set(kinds) <= set(X.columns):
        return False
    found = {name: _kind_of(dtype) for name, dtype in X.schema.items()}
    return all(
        kind == kinds[name] if name in kinds else kind not in ("text", None)
        for name, kind in found.items()
    )


def _described(name: str, dtype: pl.DataType) -> Column:
    levels = dtype.categories if isinstance(dtype, pl.Enum) else ()
    return Column(name, _kind_of(dtype) or "text", tuple(x for x in levels if x != UNSEEN))


def _every_row(table: Table, n_rows: int) -> pl.DataFrame:
    """Put back any blank rows that reading passed over, since each input row needs an output."""
    if table.frame.height == n_rows:
        return table.frame
    found = pl.repeat(None, n_rows, dtype=pl.Int64, eager=True)
    found = found.scatter(table.row_numbers - 1, np.arange(table.frame.height))
    return table.frame.select(pl.all().gather(found))
