"""Gives any table that a user passes typed columns, leaving the inference to `tenfold.tables`."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from sklearn.utils import check_array

from tenfold.columns.category import UNSEEN, Category
from tenfold.columns.cells import as_text
from tenfold.columns.date import Date
from tenfold.columns.kind import Column
from tenfold.columns.number import Number
from tenfold.columns.text import Text
from tenfold.inference.encoder.layout import Columns
from tenfold.runtime.errors import InputError
from tenfold.runtime.forks import require_polars
from tenfold.runtime.warning_log import warn
from tenfold.tables.conform import conform
from tenfold.tables.names import find_name
from tenfold.tables.options import ReadOptions
from tenfold.tables.reading import read
from tenfold.tables.table import Table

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
    require_polars()
    if 0 in X.shape:
        raise InputError(f"The table has shape {X.shape}; it needs at least one row and column.")
    if isinstance(ordered, str):
        raise InputError(f"ordered must be a list of column names, such as [{ordered!r}].")
    names = [str(name) for name in ordered or ()]
    kinds = dict.fromkeys(names, "category") | {str(k): v for k, v in (kinds or {}).items()}
    if wrong := [name for name in names if kinds[name] != "category"]:
        raise InputError(f"Column {wrong[0]!r} is ordered, so its kind must be category.")
    if not isinstance(ordered, Mapping) and _is_typed(X, kinds):
        frame, columns = X, [_described(name, dtype) for name, dtype in X.schema.items()]
    else:
        order = ordered if isinstance(ordered, Mapping) else _own_orders(X, names)
        table = read(_without_index(X), ReadOptions(kind=kinds, order=order), keep_totals=True)
        _warn_of_losses(table)
        frame, columns = table.frame, list(table.columns.values())
    ranked = {find_name(name, frame.columns) for name in names}
    return frame, tuple(
        replace(own, is_ordered=True) if isinstance(own, Category) and own.name in ranked else own
        for own in columns
    )


def apply_columns(X: Any, columns: Columns) -> pl.DataFrame:
    """Return the typed frame of new rows, matching their columns by name."""
    require_polars()
    kinds = {column.name: column.kind for column in columns}
    has_codes = any(isinstance(column, Number) and column.missing_codes for column in columns)
    if not has_codes and isinstance(X, pl.DataFrame) and set(kinds) <= set(X.columns):
        chosen = X[list(kinds)]
        if _is_typed(chosen, kinds):
            return chosen
    table = conform(_without_index(X), columns, allow_blank=kinds)
    _warn_of_losses(table)
    return table.frame


def _without_index(X: Any) -> Any:
    """An estimator's features are a frame's columns, though reading would add a named index."""
    return X.reset_index(drop=True) if hasattr(X, "iloc") else X


def _own_orders(X: Any, names: Sequence[str]) -> dict[str, list[str]]:
    """Return the levels of those named columns whose type lists them."""
    dtypes: dict[str, Any] = dict(zip(map(str, X.columns), X.dtypes, strict=True))
    return {
        name: as_text(pl.Series(dtypes[name].categories.to_list())).to_list()
        for name in names
        if isinstance(dtypes.get(name), pl.Enum) or hasattr(dtypes.get(name), "ordered")
    }


def _warn_of_losses(table: Table) -> None:
    for finding in table.findings:
        if finding.code in ("unreadable_cells", "missing_codes", "skipped_columns", "id_column"):
            warn(finding.message)


def _kind_of(dtype: pl.DataType) -> type[Column] | None:
    if dtype.is_numeric():
        return Number
    if isinstance(dtype, pl.Enum):
        return Category
    if isinstance(dtype, pl.Date) or (isinstance(dtype, pl.Datetime) and not dtype.time_zone):
        return Date
    return Text if isinstance(dtype, pl.String) else None


def _is_typed(X: Any, kinds: Mapping[str, str]) -> bool:
    """Say whether every column already has the type of its kind. Strings could be of any kind."""
    if not isinstance(X, pl.DataFrame) or not set(kinds) <= set(X.columns):
        return False
    found = {name: _kind_of(dtype) for name, dtype in X.schema.items()}
    return all(
        kind is not None and (kind.kind == kinds[name] if name in kinds else kind is not Text)
        for name, kind in found.items()
    )


def _described(name: str, dtype: pl.DataType) -> Column:
    if isinstance(dtype, pl.Enum):
        return Category(name, levels=tuple(level for level in dtype.categories if level != UNSEEN))
    return (_kind_of(dtype) or Text)(name)
