"""An empty database of each system, which the tests fill and inspect through its own driver."""

import os
import sqlite3
import uuid
from contextlib import closing
from dataclasses import dataclass

import pytest


@dataclass
class Database:
    system: str
    address: str

    def connect(self):
        if self.system == "sqlite":
            return sqlite3.connect(self.address, isolation_level=None)
        if self.system == "duckdb":
            return pytest.importorskip("duckdb").connect(self.address)
        return pytest.importorskip("psycopg").connect(self.address, autocommit=True)

    def run(self, *statements):
        """Return the rows of the last statement."""
        with closing(self.connect()) as connection:
            for statement in statements:
                cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def fill(self, name, columns, rows):
        """Create a table from SQL's own spelling of its name and columns."""

        def literal(value):
            return "NULL" if value is None else "'" + str(value).replace("'", "''") + "'"

        values = ", ".join(f"({', '.join(map(literal, row))})" for row in rows)
        self.run(f"CREATE TABLE {name} ({columns})", f"INSERT INTO {name} VALUES {values}")

    def tables(self):
        listing = "SELECT table_name FROM information_schema.tables WHERE table_schema IN "
        listing += "('main', 'public')"
        if self.system == "sqlite":
            listing = "SELECT name FROM sqlite_master"
        return sorted(name for (name,) in self.run(listing))


@pytest.fixture
def postgresql():
    server = os.environ.get("TENFOLD_POSTGRES")
    if not server:
        pytest.skip("no PostgreSQL: set TENFOLD_POSTGRES to its URL, as .ci/with-postgres does")
    name = f"tenfold_{uuid.uuid4().hex}"
    Database("postgresql", server).run(f"CREATE DATABASE {name}")
    yield Database("postgresql", f"{server.rpartition('/')[0]}/{name}")
    Database("postgresql", server).run(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def sqlite(tmp_path):
    return Database("sqlite", str(tmp_path / "my #1 100%.sqlite"))


@pytest.fixture
def duckdb(tmp_path):
    return Database("duckdb", str(tmp_path / "shop.duckdb"))


@pytest.fixture(params=["sqlite", "duckdb", "postgresql"])
def database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr("tenfold.tables.formats.databases.reading.BATCH_CELLS", 200)
