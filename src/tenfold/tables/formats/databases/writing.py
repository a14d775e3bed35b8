"""Write rows as a new table, in one transaction, and never over the rows that were read."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
import sqlalchemy as sa

from tenfold.columns.cells import as_text
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.wording import quoted
from tenfold.tables.formats.databases.connections import FILE_SYSTEMS, Database, run
from tenfold.tables.formats.databases.statements import (
    TableName,
    select_statement,
    table_name,
    tables,
)
from tenfold.tables.formats.spool import Spool, spooled
from tenfold.tables.options import ReadOptions

# These can roll back a DROP or a CREATE. MySQL and Oracle, for two, cannot.
_TRANSACTIONAL = (*FILE_SYSTEMS, "postgresql")
_ROWS_A_STATEMENT = 5000
# Planning a query locks every table under it. Dropping a table drops its partitions too.
_IS_LOCKED = """
    SELECT count(*) FROM pg_locks
    WHERE pid = pg_backend_pid() AND locktype = 'relation' AND current_database() = :database
    AND (relation = :table OR :table IN (SELECT relid::oid FROM pg_partition_ancestors(relation)))
"""


@dataclass(frozen=True)
class NewTable:
    """A table to create. `force` lets it replace one of that name."""

    database: Database
    name: str
    force: bool

    def check(self, source: Database | None, options: ReadOptions) -> None:
        """Before any work, try all but the rows, and roll that back. `source` is the input."""
        if not self.name.strip():
            raise InputError(f"{option('into')} needs the name of a table.")
        if source is not None and self._is_read_from(source, options):
            raise InputError(
                f"The table {quoted(self.name)} is an input, and is never replaced. "
                f"Give {option('into')} another name."
            )
        with self.database.writing() as connection:
            name = self._make_room(connection)
            if self.database.system in _TRANSACTIONAL:
                _described(name, {"row": pl.Int64()}).create(connection)

    def write(self, frames: Iterable[pl.DataFrame]) -> None:
        """The rows wait on disk until all are ready, so that the transaction is short."""
        with spooled(map(_for_database, frames)) as spool, self.database.writing() as connection:
            _check_names(connection, spool.schema)
            name = self._make_room(connection)
            table = _described(name, spool.schema)
            table.create(connection)
            try:
                if self.database.system == "duckdb":
                    _load(connection, name, spool)
                else:
                    _insert(connection, table, spool)
                connection.commit()
            except BaseException:
                if self.database.system not in _TRANSACTIONAL:
                    connection.rollback()
                    table.drop(connection, checkfirst=True)
                    connection.commit()
                raise

    def _existing(self, connection: sa.Connection) -> TableName | None:
        name = table_name(connection, self.name)
        # SQLite and DuckDB ignore the case of a name, even in quotes.
        key = str.lower if self.database.system in FILE_SYSTEMS else str
        present = tables(connection, name.schema)
        return next((table for table in present if key(table.name) == key(name.name)), None)

    def _make_room(self, connection: sa.Connection) -> TableName:
        name = table_name(connection, self.name)
        _check_names(connection, [name.name])
        if (existing := self._existing(connection)) is None:
            return name
        taken = f"{self.database.name} has a table {quoted(existing.name)}"
        elsewhere = f"Give {option('into')} another name"
        if self.database.system not in _TRANSACTIONAL:
            raise InputError(
                f"{taken}, which cannot be replaced safely there. {elsewhere}, or drop it first."
            )
        if not self.force:
            raise InputError(f"{taken}. {elsewhere}, or {option('force', True)} to replace it.")
        run(connection, f"DROP TABLE {existing.sql(connection)}")
        return name

    def _is_read_from(self, source: Database, options: ReadOptions) -> bool:
        """Ask the database, which alone knows what a query or a view reads."""
        if source.system != self.database.system or source.system not in _TRANSACTIONAL:
            return False
        with source.reading() as reader:
            explain = f"EXPLAIN {select_statement(reader, source.name, options)}"
            run(reader, explain).fetchall()
            if source.system == "postgresql":
                return self._is_locked_by(reader)
        here, there = self.database.path, source.path
        return bool(here and there and here.exists() and here.samefile(there)) and (
            self._fails_without(explain)
        )

    def _is_locked_by(self, reader: sa.Connection) -> bool:
        """A server has many addresses, so compare the database's name and the table's number."""
        with self.database.reading() as connection:
            if (existing := self._existing(connection)) is None:
                return False
            find = sa.text("SELECT current_database(), CAST(:name AS regclass)::oid")
            database, table = connection.execute(find, {"name": existing.sql(connection)}).one()
        return bool(reader.scalar(sa.text(_IS_LOCKED), {"database": database, "table": table}))

    def _fails_without(self, explain: str) -> bool:
        """Drop the table, see if the query can still be planned, and roll back."""
        with self.database.writing() as connection:
            if (existing := self._existing(connection)) is None:
                return False
            run(connection, f"DROP TABLE {existing.sql(connection)}")
            try:
                run(connection, explain).fetchall()
            except sa.exc.DBAPIError:
                return True
        return False


def _check_names(connection: sa.Connection, names: Iterable[str]) -> None:
    """PostgreSQL would cut a long name short without a word."""
    if connection.dialect.name in FILE_SYSTEMS:
        return
    most = connection.dialect.max_identifier_length
    for name in names:
        if len(name.encode()) > most:
            raise InputError(
                f"The name {quoted(name)} is over the database's limit of {most} bytes. Shorten it."
            )


def _for_database(frame: pl.DataFrame) -> pl.DataFrame:
    def plain(column: pl.Series) -> pl.Series:
        if column.dtype.is_float():
            return column.fill_nan(None)
        # Few databases have a type for a duration, so it becomes seconds.
        if column.dtype == pl.Duration:
            return column.dt.total_microseconds() / 1e6
        return as_text(column) if isinstance(_sql_type(column.dtype), sa.Text) else column

    return frame.with_columns(map(plain, frame))


def _sql_type(dtype: pl.DataType) -> sa.types.TypeEngine:  # type: ignore[type-arg]
    if dtype.is_integer() and dtype not in (pl.UInt64, pl.Int128, pl.UInt128):
        return sa.BigInteger()
    if dtype.is_float():
        return sa.Double()
    match dtype:
        case pl.Boolean():
            return sa.Boolean()
        case pl.Date():
            return sa.Date()
        case pl.Datetime():
            return sa.DateTime(timezone=dtype.time_zone is not None)
    return sa.Text()


def _described(name: TableName, schema: dict[str, pl.DataType]) -> sa.Table:
    """A column's key names its parameter, for which its own name may be unfit."""
    columns = [
        sa.Column(column, _sql_type(dtype), key=f"c{position}", quote=True)
        for position, (column, dtype) in enumerate(schema.items())
    ]
    return sa.Table(name.name, sa.MetaData(), *columns, schema=name.schema or None, quote=True)


def _insert(connection: sa.Connection, table: sa.Table, spool: Spool) -> None:
    for frame in spool:
        frame.columns = table.columns.keys()
        if connection.dialect.name == "sqlite":
            # SQLite's times are in UTC, and SQLAlchemy would only leave the offset out.
            zoned = pl.selectors.datetime(time_zone="*")
            frame = frame.with_columns(zoned.dt.convert_time_zone("UTC"))
        for part in frame.iter_slices(_ROWS_A_STATEMENT):
            connection.execute(table.insert(), part.to_dicts())


def _load(connection: sa.Connection, name: TableName, spool: Spool) -> None:
    """DuckDB is slow to insert row by row, and quick to read Parquet."""
    with TemporaryDirectory() as folder:
        for number, frame in enumerate(spool):
            # DuckDB caches a file by its name.
            part = Path(folder, f"{number}.parquet")
            frame.write_parquet(part)
            insert = f"INSERT INTO {name.sql(connection)} SELECT * FROM read_parquet($1)"
            connection.exec_driver_sql(insert, (str(part),))
            part.unlink()
