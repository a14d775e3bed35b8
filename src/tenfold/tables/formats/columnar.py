"""Read Parquet and Arrow files, which Feather files also are, a slice at a time."""

import json
import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from io import BytesIO
from pathlib import Path

import polars as pl

from tenfold.results.finding import Finding
from tenfold.runtime.options import option
from tenfold.runtime.wording import listed
from tenfold.tables.formats.frames import from_polars
from tenfold.tables.formats.opened import Opened
from tenfold.tables.limits import check_width
from tenfold.tables.options import ReadRequest
from tenfold.tables.table import Cells
from tenfold.tables.values.cells import as_text

BATCH_CELLS = 2_000_000
Source = Path | bytes


def read_parquet(file: Opened, request: ReadRequest) -> Iterator[Cells]:
    return _slices(file, "parquet", _scan_parquet)


def _scan_parquet(source: Source) -> pl.LazyFrame:
    """Read times in microseconds: in nanoseconds, Spark's INT96 would end in 2262."""
    scan = partial(pl.scan_parquet, source, glob=False, hive_partitioning=False)
    schema = scan().collect_schema()
    coarser = {
        name: pl.Datetime("us") for name, t in schema.items() if t == pl.Datetime("ns", None)
    }
    if not coarser:
        return scan()
    downcast = pl.ScanCastOptions(datetime_cast="nanosecond-downcast")
    return scan(schema={**schema, **coarser}, cast_options=downcast)


def read_arrow(file: Opened, request: ReadRequest) -> Iterator[Cells]:
    is_stream = file.stream.read(1) == b"\xff"
    file.stream.seek(0)
    if is_stream:
        return _slices(replace(file, path=None), "ipc", lambda s: pl.read_ipc_stream(s).lazy())
    return _slices(file, "ipc", lambda s: pl.scan_ipc(s, glob=False, hive_partitioning=False))


def _slices(file: Opened, form: str, scanner: Callable[[Source], pl.LazyFrame]) -> Iterator[Cells]:
    # Polars panics at an offset such as +05:30 unless told this. Times are taken in UTC anyway.
    os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")
    # The path is absolute, so that polars cannot take it for an address.
    source = file.path.resolve() if file.path else file.whole().getvalue()
    try:
        scan = scanner(source)
        schema, height = scan.collect_schema(), scan.select(pl.len()).collect().item()
        check_width(len(schema))
        orders, findings = _orders(source, form) if pl.Categorical in schema.dtypes() else ({}, [])
        step = max(BATCH_CELLS // max(len(schema), 1), 10_000)
        for start in range(0, max(height, 1), step):
            cells = from_polars(scan.slice(start, step).collect())
            yield replace(
                cells,
                row_numbers=cells.row_numbers + start,
                share=min((start + step) / height, 1.0),
                orders={**cells.orders, **orders},
                findings=(*cells.findings, *findings),
            )
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise EOFError(str(error).partition("\n")[0]) from None


def _orders(source: Source, form: str) -> tuple[dict[str, list[str]], list[Finding]]:
    """Return the levels of ordered categories. Polars drops their order, and pyarrow keeps it."""
    if find_spec("pyarrow"):
        arrow = import_module("pyarrow")
        file = BytesIO(source) if isinstance(source, bytes) else source
        try:
            if form == "parquet":
                parquet = import_module("pyarrow.parquet").ParquetFile(file)
                first = next(parquet.iter_batches(1))
            else:
                first = arrow.ipc.open_file(file).get_batch(0)
        except (arrow.ArrowException, StopIteration, ValueError):
            return {}, []
        return {
            name: as_text(pl.Series(column.dictionary.to_pylist())).to_list()
            for name, column in zip(first.schema.names, first.columns, strict=True)
            if getattr(column.type, "ordered", False)
        }, []
    written = pl.read_parquet_metadata(source).get("pandas", "{}") if form == "parquet" else "{}"
    columns = json.loads(written).get("columns", [])
    names = [column["name"] for column in columns if (column["metadata"] or {}).get("ordered")]
    message = (
        f"The order of the levels of {listed(names)} is read only with pyarrow. Run "
        f"`pip install pyarrow`, or give it with {option('order')}."
    )
    return {}, [Finding("order_not_read", message, tuple(names))] if names else []
