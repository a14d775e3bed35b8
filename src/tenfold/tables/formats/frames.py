"""Take rows from a pandas or polars frame, keeping the types that they have."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from tenfold.columns.category import LABEL_TYPES, UNSEEN
from tenfold.columns.cells import as_text
from tenfold.results.finding import Finding
from tenfold.runtime.errors import InputError
from tenfold.runtime.wording import listed
from tenfold.tables.formats.periods import spell_periods
from tenfold.tables.limits import check_width
from tenfold.tables.names import as_names, distinct_names, repeated_names, tidy
from tenfold.tables.table import RawTable

_ZONE_NAME = r"UTC|\w+/[\w/+\-]+"


def from_polars(frame: pl.DataFrame) -> RawTable:
    """An Enum's levels are in order, unless that is only the order that sorting gives."""
    orders = {
        position: dtype.categories.to_list()
        for position, dtype in enumerate(frame.dtypes)
        if isinstance(dtype, pl.Enum) and _is_ranked(dtype.categories)
    }
    return cells_of(frame.columns, list(map(plain_column, frame)), orders)


def _is_ranked(levels: pl.Series) -> bool:
    levels = levels.filter(levels != UNSEEN)
    numbers = levels.cast(pl.Float64, strict=False)
    return not levels.is_sorted() and (numbers.has_nulls() or not numbers.is_sorted())


def plain_column(column: pl.Series) -> pl.Series:
    """Unwrap Arrow's extension types, and spell a list of words as tags."""
    dtype = column.dtype
    if isinstance(dtype, pl.BaseExtension):
        column = column.ext.storage()
        if dtype.ext_name() == "arrow.bool8":
            return column != 0
        if dtype.ext_name() == "pandas.period":
            return spell_periods(column, json.loads(dtype.ext_metadata() or "")["freq"])
        if dtype.ext_name() == "pandas.interval":
            return _spell_intervals(column, json.loads(dtype.ext_metadata() or "")["closed"])
    if isinstance(dtype, pl.Datetime) and (dtype.time_zone or "").startswith(("+", "-")):
        return _spell_with_offset(column, dtype)
    if column.dtype == pl.List(pl.String):
        return column.list.join(";")
    return column


def _spell_intervals(intervals: pl.Series, closed: str) -> pl.Series:
    """Write the bands of `pandas.cut` as pandas does: (0.5, 2.0]."""
    opening = "[" if closed in ("left", "both") else "("
    closing = "]" if closed in ("right", "both") else ")"
    ends = intervals.struct.unnest().rows()
    text = [None if low is None else f"{opening}{low}, {high}{closing}" for low, high in ends]
    return pl.Series(text, dtype=pl.Categorical)


def _spell_with_offset(moments: pl.Series, dtype: pl.Datetime) -> pl.Series:
    """Write times whose zone is an offset such as +05:30, on which polars cannot compute."""
    offset = str(dtype.time_zone)
    utc = moments.to_physical().cast(pl.Datetime(dtype.time_unit))
    local = utc.dt.offset_by(offset.removeprefix("+").replace(":", "h") + "m")
    return local.dt.to_string("%Y-%m-%d %H:%M:%S%.f") + offset


def from_pandas(frame: Any) -> RawTable:
    """Convert column by column, which needs no pyarrow. A named index becomes a column."""
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(named) if named else frame
    columns = [column for _, column in frame.items()]
    orders = {
        position: as_text(_from_pandas_column(column.cat.categories.to_series())).to_list()
        for position, column in enumerate(columns)
        if getattr(column.dtype, "ordered", False)
    }
    types = [type(_first_value(column)) for column in columns]
    return cells_of(as_names(frame.columns), list(map(_from_pandas_column, columns)), orders, types)


def _first_value(column: Any) -> object:
    value = column.iloc[column.notna().to_numpy().argmax()] if len(column) else None
    return value.item() if isinstance(value, np.generic) else value


def _from_pandas_column(column: Any) -> pl.Series:
    if column.dtype.name == "category":
        levels = as_text(_from_pandas_column(column.cat.categories.to_series()))
        codes = pl.Series(column.cat.codes.to_numpy()).replace(-1, None)
        return levels.gather(codes).cast(pl.Categorical)
    kind = column.dtype.kind
    missing = pl.Series(column.isna().to_numpy())
    zone = getattr(_first_value(column), "tzinfo", None) if kind == "M" else None
    # Times in a zone that has no name become text, each with its offset.
    if kind in "mM" and (zone is None or re.fullmatch(_ZONE_NAME, str(zone))):
        # Arrow's dates can be converted only without their gaps.
        filled = pl.Series(column.dropna().to_numpy(dtype=f"{kind}8[us]"))
        values = filled.clear(len(column)).scatter((~missing).arg_true(), filled)
        if zone is not None:
            values = values.dt.replace_time_zone("UTC").dt.convert_time_zone(str(zone))
    elif kind in "biuf":
        plain = getattr(column.dtype, "numpy_dtype", getattr(column.dtype, "subtype", column.dtype))
        values = pl.Series(column.to_numpy(dtype=plain, na_value=0))
    else:
        values = pl.Series(
            [v if type(v) is str else _spelled(v) for v in column.tolist()], dtype=pl.String
        )
    return values.scatter(missing.arg_true(), None) if missing.any() else values


def _spelled(value: object) -> str:
    if isinstance(value, list | tuple | set | np.ndarray):
        return ";".join(map(str, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def cells_of(
    header: Sequence[str],
    columns: Sequence[pl.Series],
    orders: Mapping[int, Sequence[str]] | None = None,
    types: Sequence[type] = (),
) -> RawTable:
    """Name typed columns. `orders` are by position, and `types` are those of their values."""
    check_width(len(header))
    if not columns or not len(columns[0]):
        raise InputError("The table is empty. It needs rows and columns.")
    names = distinct_names(header)
    named = [column.alias(name) for name, column in zip(names, columns, strict=True)]
    nested = [c.name for c in named if c.dtype.is_nested() or c.dtype in (pl.Binary, pl.Object)]
    if len(nested) == len(named):
        raise InputError("The table is empty. It needs columns of plain values.")
    repeated, findings = repeated_names(header, names)
    if nested:
        message = f"Skipped {listed(nested)}: lists, bytes and objects cannot be learned from."
        findings.append(Finding("skipped_columns", message, tuple(nested)))
    held = types or [column.dtype.to_python() for column in named]
    return RawTable(
        pl.DataFrame([column for column in named if column.name not in nested]),
        np.arange(1, len(columns[0]) + 1),
        unnamed=frozenset(name for name, cell in zip(names, header, strict=True) if not tidy(cell)),
        repeated=repeated,
        orders={names[position]: levels for position, levels in (orders or {}).items()},
        types={
            n: t.__name__ for n, t in zip(names, held, strict=True) if t.__name__ in LABEL_TYPES
        },
        findings=tuple(findings),
    )
