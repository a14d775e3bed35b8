"""Read a table or a query in batches, with the types that its values have."""

import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from types import NoneType
from zoneinfo import ZoneInfo

import polars as pl
import sqlalchemy as sa

from tenfold.columns.cells import spelled
from tenfold.tables.formats.databases.connections import Database, run
from tenfold.tables.formats.databases.statements import select_statement
from tenfold.tables.formats.frames import cells_of
from tenfold.tables.formats.spool import spooled
from tenfold.tables.limits import BYTES_PER_CELL, check_cell_lengths, check_memory
from tenfold.tables.options import ReadRequest
from tenfold.tables.table import RawTable

# A driver's cells are Python objects, several times as large as a file's.
BATCH_CELLS = 250_000
_DTYPES: dict[type, type[pl.DataType]] = {
    str: pl.String,
    int: pl.Int64,
    float: pl.Float64,
    bool: pl.Boolean,
    date: pl.Date,
    datetime: pl.Datetime,
    time: pl.Time,
    timedelta: pl.Duration,
}


def read_database(database: Database, request: ReadRequest) -> Iterator[RawTable]:
    """Yield the rows, once all have been fetched to disk.

    Only the last row settles a column's type, since the first may be NULL, and SQLite mixes types.
    It also frees the database, so that the answers can be written into it.
    """
    request.options.check_unused(database.name, ("table", "query"))
    with ExitStack() as stack:
        with database.reading() as connection:
            sql = select_statement(connection, database.name, request.options)
            with run(connection.execution_options(stream_results=True), sql) as result:
                header = list(result.keys())
                spool = stack.enter_context(spooled(_frames(result, request.new_rows)))
        n_read = 0
        for frame in spool if spool.height else [pl.DataFrame()]:
            cells = cells_of(header, frame.get_columns())
            cells = replace(cells, row_numbers=cells.row_numbers + n_read)
            check_cell_lengths(cells)
            n_read += frame.height
            # Numbers in text are read as they would be in an export to CSV.
            yield replace(cells, share=n_read / spool.height, separator=",")


def _frames(result: sa.CursorResult[tuple[object, ...]], streams: bool) -> Iterator[pl.DataFrame]:
    """Yield frames whose columns are named by position, since a query may repeat a name."""
    width = len(result.keys())
    # DuckDB's driver widens 0.1 to 0.10000000149, which no CSV of the same table holds.
    types = [str(column[1]) for column in result.cursor.description or ()]
    singles = [str(position) for position, name in enumerate(types) if name == "FLOAT"]
    n_cells = 0
    while rows := result.fetchmany(max(BATCH_CELLS // max(width, 1), 1)):
        n_cells += len(rows) * width
        if not streams:
            check_memory(BYTES_PER_CELL * n_cells)
        columns = map(_series, zip(*rows, strict=True))
        frame = pl.DataFrame({str(position): column for position, column in enumerate(columns)})
        yield frame.with_columns(frame[name].cast(pl.Float32) for name in singles)


def _series(values: Sequence[object]) -> pl.Series:
    """Keep the values' type if polars has it. Otherwise spell them as a CSV file would."""
    types = set(map(type, values)) - {NoneType}
    if not types:
        return pl.Series(values, dtype=pl.Null)
    if types & {bytes, bytearray, memoryview}:
        return pl.Series(dtype=pl.Binary).clear(len(values))
    if Decimal in types:
        return _series([_number(own) if isinstance(own, Decimal) else own for own in values])
    if types == {int, float}:
        return pl.Series(values, dtype=pl.Float64, strict=False)
    dtype = _DTYPES.get(types.pop()) if len(types) == 1 else None
    if dtype is None or (dtype in (pl.Datetime, pl.Time) and any(map(_has_bare_offset, values))):
        return _texts(values)
    try:
        return pl.Series(values, dtype=dtype)
    except (OverflowError, TypeError):  # A whole number of over 64 bits.
        return _texts(values)


def _number(value: Decimal) -> int | float:
    """A whole number keeps all its digits, since it may be a code."""
    return int(value) if value.as_tuple().exponent == 0 else float(value)


def _has_bare_offset(value: object) -> bool:
    """Say whether polars would lose the local clock, as it knows only zones that have a name."""
    zone = getattr(value, "tzinfo", None)
    return not (zone is None or zone is UTC or isinstance(zone, ZoneInfo))


def _texts(values: Sequence[object]) -> pl.Series:
    def text(value: object) -> str | None:
        if isinstance(value, dict):
            return json.dumps(value, default=str, ensure_ascii=False)
        return None if value is None else spelled(value)

    return pl.Series(map(text, values), dtype=pl.String)
