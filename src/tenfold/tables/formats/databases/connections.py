"""Connect to a database, either to read or to write, and explain failures without its password."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import sqlalchemy as sa

from tenfold.runtime.errors import InputError
from tenfold.runtime.urls import HIDDEN, without_secrets
from tenfold.tables.formats.databases import EXTRA

FILE_SYSTEMS = ("sqlite", "duckdb")
# What to install for a driver's module or a system, where the package has another name.
_PACKAGES = {
    "duckdb": EXTRA,
    "duckdb_engine": EXTRA,
    "psycopg": EXTRA,
    "postgresql": EXTRA,
    "psycopg2": "psycopg2-binary",
    "MySQLdb": "mysqlclient",
    "mysql": "mysql-connector-python",
    "snowflake": "snowflake-sqlalchemy",
    "bigquery": "sqlalchemy-bigquery",
    "redshift": "sqlalchemy-redshift",
}
_READ_ONLY = {
    "sqlite": "PRAGMA query_only = ON",
    **dict.fromkeys(("postgresql", "mysql", "mariadb", "oracle"), "SET TRANSACTION READ ONLY"),
}
_SECRET_PARAMETER = re.compile(r"pass|pwd|secret|token|key|credential|odbc_connect", re.IGNORECASE)
# SQLAlchemy ends a password at the first @, so the rest of one would be sent out as a host's name.
_STRAY_AT = re.compile(r"://[^:/]*:.*(@|\?\w+=).*@")


@dataclass(frozen=True)
class Database:
    """A database file or server. `name` is how messages show it."""

    url: sa.URL = field(repr=False)
    name: str

    @classmethod
    def in_file(cls, path: Path, system: str) -> Self:
        return cls(sa.URL.create(system, database=str(path.resolve())), str(path))

    @classmethod
    def at(cls, address: str) -> Self:
        name = without_secrets(address)
        if _STRAY_AT.search(address):
            raise InputError(f"{name} has an @ in its password or parameters. Write it as %40.")
        try:
            url = sa.make_url(re.sub(r"^postgres(?=[:+])", "postgresql", address))
        except (sa.exc.ArgumentError, ValueError):
            # Without its @, nothing tells a password from a port.
            raise InputError(
                "The URL cannot be read. Write it as postgresql://user:password@host:5432/database."
            ) from None
        if url.get_backend_name() in FILE_SYSTEMS:
            path = Path((url.database or "").removeprefix("file:")).expanduser()
            return cls.in_file(path, url.get_backend_name())
        return cls(url, name)

    @property
    def system(self) -> str:
        return self.url.get_backend_name()

    @property
    def path(self) -> Path | None:
        return Path(str(self.url.database)) if self.system in FILE_SYSTEMS else None

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """Give a transaction in which the database refuses to write, and roll it back."""
        if self.path and not self.path.is_file():
            raise InputError(f"There is no such file: {self.name}.")
        with self._connection(read_only=True) as connection:
            if self.system in _READ_ONLY:
                connection.exec_driver_sql(_READ_ONLY[self.system])
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """Give a transaction, which is rolled back unless the caller commits it."""
        with self._connection(read_only=False) as connection:
            if self.system == "sqlite":
                # Python's driver would begin only at the first row, after DROP and CREATE.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    @contextmanager
    def _connection(self, read_only: bool) -> Iterator[sa.Connection]:
        # The driver's own error may quote the URL, so it never becomes the cause of ours.
        try:
            connection = self._engine(read_only).connect()
        except (ImportError, sa.exc.NoSuchModuleError) as error:
            raise InputError(self._missing_driver(error)) from None
        except Exception as error:  # Each driver refuses a wrong parameter in its own way.
            raise InputError(f"Cannot open {self.name}: {self._cause(error)}.") from None
        try:
            with connection:
                if self.system == "duckdb":
                    # It would draw its bar on standard output, among the answers.
                    connection.exec_driver_sql("SET enable_progress_bar = false")
                yield connection
        except (sa.exc.SQLAlchemyError, connection.dialect.loaded_dbapi.Error) as error:
            action = "read" if read_only else "write to"
            raise InputError(f"Cannot {action} {self.name}: {self._cause(error)}.") from None

    def _engine(self, read_only: bool) -> sa.Engine:
        url = self.url
        arguments: dict[str, object] = {}
        if self.system == "duckdb":
            arguments["read_only"] = read_only
        elif self.system == "sqlite" and self.path and read_only:
            uri = f"{self.path.as_uri()}?mode={_sqlite_mode(self.path)}"
            return sa.create_engine(
                url, poolclass=sa.NullPool, creator=lambda: sqlite3.connect(uri, uri=True)
            )
        elif self.system == "postgresql" and url.get_driver_name() == "psycopg":
            # From a database that declares no encoding, text would come as bytes.
            url = url.set(query={"client_encoding": "utf8", **url.query})
        return sa.create_engine(url, poolclass=sa.NullPool, connect_args=arguments)

    def _missing_driver(self, error: Exception) -> str:
        module = (getattr(error, "name", None) or "").partition(".")[0]
        if package := _PACKAGES.get(module or self.url.drivername, module):
            return f"{self.name} needs a driver. Install it with: pip install {package}"
        return (
            f"{self.name} is not the URL of a database that SQLAlchemy knows. Give the path of a "
            f"file on this computer, or install the dialect for {self.url.drivername}."
        )

    def _cause(self, error: Exception) -> str:
        text = str(getattr(error, "orig", None) or error)
        secrets = [self.url.password or ""]
        for key, values in self.url.normalized_query.items():
            if _SECRET_PARAMETER.search(key):
                secrets += values
        for secret in filter(None, secrets):
            text = text.replace(secret, HIDDEN)
        return text.strip().partition("\n")[0].rstrip(".")


def _sqlite_mode(path: Path) -> str:
    """Return "ro", except where that would leave new files beside the database.

    To open a closed database that uses a write-ahead log, SQLite makes two files, which it removes
    again only in the mode "rw". `PRAGMA query_only` then protects the database.
    """
    with path.open("rb") as file:
        uses_log = file.read(19)[18:] == b"\x02"
    return "rw" if uses_log and not Path(f"{path}-wal").exists() else "ro"


def run(connection: sa.Connection, sql: str) -> sa.CursorResult[tuple[object, ...]]:
    """Run SQL as it is written, taking no % or : in it for a parameter."""
    return connection.exec_driver_sql(sql, execution_options={"no_parameters": True})
