"""Take rows from a pandas or polars frame, or from Parquet, keeping the types that they have."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from tenfold.results.finding import Finding
from tenfold.runtime.errors import InputError
from tenfold.runtime.wording import listed
from tenfold.tables.limits import check_width
from tenfold.tables.names import distinct_names, tidy
from tenfold.tables.table import Cells
from tenfold.tables.values.cells import as_text

BATCH_CELLS = 2_000_000


def read_parquet(path: Path) -> Iterator[Cells]:
    try:
        # The path is absolute, so that polars cannot take it for an address.
        scan = pl.scan_parquet(path.resolve(), glob=False, hive_partitioning=False)
        width, height = scan.collect_schema().len(), scan.select(pl.len()).collect().item()
        check_width(width)
        step = max(BATCH_CELLS // max(width, 1), 10_000)
        for start in range(0, max(height, 1), step):
            cells = from_polars(scan.slice(start, step).collect())
            share = min((start + step) / height, 1.0)
            yield replace(cells, row_numbers=cells.row_numbers + start, share=share)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(
            f"The Parquet file is damaged or cut short ({str(error).partition(chr(10))[0]}). "
            "Copy or save it again."
        ) from None


def from_polars(frame: pl.DataFrame) -> Cells:
    return _cells(frame.columns, frame.get_columns(), {})


def from_pandas(frame: Any) -> Cells:
    """Convert column by column, which needs no pyarrow. A named index becomes a column."""
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(named) if named else frame
    header = [" ".join(map(str, n)) if isinstance(n, tuple) else str(n) for n in frame.columns]
    columns = [column for _, column in frame.items()]
    orders = {
        position: as_text(_from_pandas_column(column.cat.categories.to_series())).to_list()
        for position, column in enumerate(columns)
        if getattr(column.dtype, "ordered", False)
    }
    return _cells(header, list(map(_from_pandas_column, columns)), orders)


def _from_pandas_column(column: Any) -> pl.Series:
    if column.dtype.name == "category":
        levels = as_text(_from_pandas_column(column.cat.categories.to_series()))
        codes = pl.Series(column.cat.codes.to_numpy()).replace(-1, None)
        return levels.gather(codes).cast(pl.Categorical)
    missing = pl.Series(column.isna().to_numpy())
    if column.dtype.kind in "mM":
        return pl.Series(column.to_numpy(dtype=f"{column.dtype.kind}8[us]"))
    if column.dtype.kind in "biuf":
        plain = getattr(column.dtype, "numpy_dtype", getattr(column.dtype, "subtype", column.dtype))
        values = pl.Series(column.to_numpy(dtype=plain, na_value=0))
    else:
        cells = [str(v).lower() if isinstance(v, bool) else str(v) for v in column.tolist()]
        values = pl.Series(cells, dtype=pl.String)
    return values.set(missing, None) if missing.any() else values


def _cells(
    header: Sequence[str], columns: Sequence[pl.Series], orders: Mapping[int, Sequence[str]]
) -> Cells:
    check_width(len(header))
    names = distinct_names(header)
    named = [column.alias(name) for name, column in zip(names, columns, strict=True)]
    nested = [c.name for c in named if c.dtype.is_nested() or c.dtype in (pl.Binary, pl.Object)]
    frame = pl.DataFrame(named).drop(nested)
    if frame.is_empty():
        raise InputError("The table is empty. It needs rows, and columns of plain values.")
    message = f"Skipped {listed(nested)}: lists, bytes and objects cannot be learned from."
    return Cells(
        frame,
        np.arange(1, frame.height + 1),
        unnamed=frozenset(name for name, cell in zip(names, header, strict=True) if not tidy(cell)),
        orders={names[position]: levels for position, levels in orders.items()},
        findings=(Finding("skipped_columns", message, tuple(nested)),) if nested else (),
    )
