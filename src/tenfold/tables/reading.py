"""Read a file or frame into a typed table."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from tenfold.tables.names import find_name
from tenfold.tables.options import ReadOptions as ReadOptions
from tenfold.tables.schema import Column
from tenfold.tables.table import Table as Table


def read_table(source: Any, **options: Any) -> pl.DataFrame:
    return read(source, ReadOptions(**options)).frame


def read(source: Any, options: ReadOptions | None = None, *, target: str | None = None, task: str | None = None, as_typed: Iterable[str] = ()) -> Table:
    if isinstance(source, pl.DataFrame):
        cells = source
    elif hasattr(source, "columns"):
        cells = pl.DataFrame({str(k): [None if v != v else v for v in source[k].tolist()] for k in source.columns})
    else:
        with open(source, "rb") as stream:
            cells = pl.read_csv(stream, infer_schema_length=None, null_values=["NA", "?"], encoding="utf8-lossy")
    target = target and find_name(target, cells.columns)
    typed, columns = [], {}
    for s in cells:
        classes = s.name == target and task != "regression" and (task or s.n_unique() <= 10)
        if s.dtype.is_numeric() and not classes and s.name not in as_typed:
            s = s.cast(pl.Float64).fill_nan(None)
            column = Column(s.name, "number", low=s.min(), high=s.max())
        elif s.dtype.is_temporal():
            column = Column(s.name, "date")
        elif s.cast(pl.String).str.count_matches(" ").mean() >= 2:
            column = Column(s.name, "text")
        else:
            column = Column(s.name, "category", tuple(s.drop_nulls().unique().sort().cast(pl.String)))
            s = s.cast(pl.String)
        typed.append(s.cast(column.dtype))
        columns[s.name] = column
    return Table(pl.DataFrame(typed), columns, cells, np.arange(1, cells.height + 1), (), cells.height)
