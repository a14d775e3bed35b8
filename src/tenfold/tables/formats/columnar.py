"""Read Parquet and Arrow files, which Feather files also are, a slice at a time."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from io import BytesIO
from pathlib import Path
from typing import IO

import polars as pl

from tenfold.columns.cells import as_text
from tenfold.results.finding import Finding
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.wording import listed
from tenfold.tables.formats.frames import from_polars, plain_column
from tenfold.tables.formats.opened import Opened
from tenfold.tables.limits import BYTES_PER_CELL, check_memory, check_width
from tenfold.tables.options import ReadRequest
from tenfold.tables.table import RawTable

BATCH_CELLS = 2_000_000
Source = Path | bytes
# One level of pandas' index: a column's name, or the description of a range.
IndexLevel = str | dict[str, int | str | None]
# An Arrow file starts with its schema, which for the widest table takes less than this.
_SCHEMA_BYTES = 16 * 2**20
# How a whole Parquet file, Arrow file and Arrow stream end.
_ENDINGS = (b"PAR1", b"ARROW1", b"\xff\xff\xff\xff\0\0\0\0")


def read_parquet(file: Opened, request: ReadRequest) -> Iterator[RawTable]:
    return _slices(file, request, "parquet", _scan_parquet)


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


def read_arrow(file: Opened, request: ReadRequest) -> Iterator[RawTable]:
    return _slices(file, request, "file", _scan_arrow)


def _scan_arrow(source: Source) -> pl.LazyFrame:
    """Polars refuses the code of -1 that pandas leaves under a missing category."""
    scan = pl.scan_ipc(source, glob=False, hive_partitioning=False)
    schema = scan.collect_schema()
    coded = [name for name in schema if isinstance(schema[name], pl.Categorical | pl.BaseExtension)]
    try:
        scan.select(pl.selectors.by_name(coded).null_count()).collect()
    except pl.exceptions.ComputeError:
        # If pyarrow is absent or fails too, the first error is the one to report.
        with suppress(ImportError, ValueError, OSError, TypeError), _open(source) as file:
            return pl.LazyFrame(import_module("pyarrow.feather").read_table(file))
        raise
    return scan


def read_arrow_stream(file: Opened, request: ReadRequest) -> Iterator[RawTable]:
    whole = replace(file, path=None)
    return _slices(whole, request, "stream", lambda source: pl.read_ipc_stream(source).lazy())


def _slices(
    file: Opened, request: ReadRequest, form: str, scanner: Callable[[Source], pl.LazyFrame]
) -> Iterator[RawTable]:
    # Polars panics at an offset such as +05:30 unless told this.
    os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")
    # The path is absolute, so that polars cannot take it for an address.
    source = file.path.resolve() if file.path else file.whole().getvalue()
    try:
        scan = scanner(source)
        schema = scan.collect_schema()
        check_width(len(schema))
        height = scan.select(pl.len()).collect().item()
        step = max(BATCH_CELLS // max(len(schema), 1), 10_000)
        rows_held = min(step, height) if request.new_rows else height
        check_memory(BYTES_PER_CELL * len(schema) * rows_held)
        index, ordered = _described_by_pandas(source, form)
        orders, findings = _orders(source, form, scan, ordered)
        for start in range(0, max(height, 1), step):
            frame = scan.slice(start, step).collect()
            cells = from_polars(_with_index(frame, index, start, height))
            yield replace(
                cells,
                row_numbers=cells.row_numbers + start,
                share=min((start + step) / height, 1.0),
                orders={**cells.orders, **orders},
                findings=(*cells.findings, *findings),
            )
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = str(error).partition("\n")[0]
        if not _is_whole(source):
            raise EOFError(cause) from None
        raise InputError(
            f"{file.name} holds something unsupported ({cause}). Save it again with columns of "
            "plain types and different names, or as CSV."
        ) from None


def _open(source: Source) -> IO[bytes]:
    return BytesIO(source) if isinstance(source, bytes) else source.open("rb")


def _is_whole(source: Source) -> bool:
    with _open(source) as stream:
        stream.seek(max(stream.seek(0, os.SEEK_END) - 8, 0))
        return stream.read().endswith(_ENDINGS)


def _with_index(
    frame: pl.DataFrame, levels: list[IndexLevel], start: int, height: int
) -> pl.DataFrame:
    """As from a frame, put the named levels of pandas' index first, and drop the others."""
    if not levels:
        return frame
    columns = frame.to_dict()
    index = []
    for level in levels:
        match level:
            case str(name) if name in columns:
                column = columns.pop(name)
                if not name.startswith("__index_level_"):
                    index.append(column)
            case {"name": str(name), "start": int(first), "stop": int(stop), "step": int(step)}:
                # A program that drops rows may leave the description as it was.
                labels = range(first, stop, step)
                if len(labels) == height and name not in columns:
                    index.append(pl.Series(name, labels[start : start + frame.height]))
    return pl.DataFrame([*index, *columns.values()])


def _described_by_pandas(source: Source, form: str) -> tuple[list[IndexLevel], list[str]]:
    """Return the levels of pandas' index, and the names of its ordered categories."""
    if form == "parquet":
        text = pl.read_parquet_metadata(source).get("pandas", "")
    else:
        # Polars does not give an Arrow file's metadata, which stands as plain text in its schema.
        with _open(source) as stream:
            _, opening, rest = stream.read(_SCHEMA_BYTES).partition(b'{"index_columns":')
        text = (opening + rest.partition(b"\0")[0]).decode(errors="replace")
    try:
        pandas = json.loads(text)
        ordered = [c["name"] for c in pandas["columns"] if (c["metadata"] or {}).get("ordered")]
        return pandas["index_columns"], list(filter(None, ordered))
    except (ValueError, KeyError):
        return [], []


def _orders(
    source: Source, form: str, scan: pl.LazyFrame, ordered: list[str]
) -> tuple[dict[str, list[str]], list[Finding]]:
    """Return the levels of ordered categories, whose order polars drops."""
    schema = scan.collect_schema()
    orders = {}
    if pl.Categorical in schema.dtypes() and find_spec("pyarrow"):
        orders = _orders_from_pyarrow(source, form)
    for name in ordered:
        # Bands and periods are in the order of their numbers.
        if isinstance(dtype := schema.get(name), pl.BaseExtension):
            values = scan.select(pl.col(name).ext.storage().drop_nulls().unique().sort()).collect()
            orders[name] = as_text(plain_column(values[name].ext.to(dtype))).to_list()
    lost = [name for name in ordered if name not in orders and schema.get(name) == pl.Categorical]
    message = (
        f"The order of the levels of {listed(lost)} could not be read. Give it with "
        f"{option('order')}, or run `pip install pyarrow` if that is not installed."
    )
    return orders, [Finding("order_not_read", message, tuple(lost))] if lost else []


def _orders_from_pyarrow(source: Source, form: str) -> dict[str, list[str]]:
    arrow = import_module("pyarrow")
    try:
        with _open(source) as file:
            if form == "parquet":
                first = next(import_module("pyarrow.parquet").ParquetFile(file).iter_batches(1))
            elif form == "stream":
                first = arrow.ipc.open_stream(file).read_next_batch()
            else:
                first = arrow.ipc.open_file(file).get_batch(0)
    except (arrow.ArrowException, StopIteration, ValueError, TypeError):
        return {}
    return {
        name: as_text(pl.Series(column.dictionary.to_pylist())).to_list()
        for name, column in zip(first.schema.names, first.columns, strict=True)
        if getattr(column.type, "ordered", False)
        and not arrow.types.is_nested(column.type.value_type)
        and not name.startswith("__index_level_")
    }
