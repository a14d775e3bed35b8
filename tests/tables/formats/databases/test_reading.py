"""A table in a database reads as its CSV file does, and reading changes nothing."""

import csv
import gzip
import sqlite3
import uuid
from datetime import date, datetime, timedelta
from pathlib import Path

import pytest
from polars.testing import assert_frame_equal

from tenfold import InputError, read_table
from tenfold.tables.options import BorrowedOptions, ReadOptions
from tenfold.tables.reading import read

# Each column's type in SQL, and its cell in row n.
COLUMNS = {
    "visits": ("INTEGER", lambda n: n * 7 % 23),
    "late": ("DOUBLE PRECISION", lambda n: None if n < 40 else n * n % 31 / 8),
    "single": ("REAL", lambda n: n * 3 % 17 / 10),
    "price": ("NUMERIC(8, 3)", lambda n: f"{1 + n * 37 % 100 / 1000:.3f}"),
    "account": ("NUMERIC(19, 0)", lambda n: 9 * 10**18 + n % 4),
    "member": ("BOOLEAN", lambda n: [None, "true", "false"][n % 3]),
    "joined": ("DATE", lambda n: date(2024, 1, 1) + timedelta(n * 3)),
    "seen": ("TIMESTAMP", lambda n: datetime(2024, 1, 1, 1) + timedelta(hours=31 * n, seconds=n)),
    "opens": ("TIME", lambda n: f"{9 + n % 12:02}:{n % 60:02}:00"),
    "waited": ("INTERVAL", lambda n: f"{n % 30:02}:{n % 60:02}:05"),
    "key": ("UUID", lambda n: uuid.uuid5(uuid.NAMESPACE_OID, str(n))),
    "zip": ("TEXT", lambda n: f"0{n % 5}100"),
    "never": ("TEXT", lambda n: None),
    "50% of :a's": ("TEXT", lambda n: ["é", "ß", "'"][n % 3]),
}


def assert_same_table(source, file, **options):
    ours, theirs = read(source, ReadOptions(**options)), read(file)
    assert_frame_equal(ours.frame, theirs.frame)
    for name, column in ours.columns.items():
        # A database's numbers are not written in any style.
        assert vars(column) | {"style": None} == vars(theirs.columns[name]) | {"style": None}
    assert ours.row_numbers.tolist() == theirs.row_numbers.tolist()


def as_csv(path, header, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def test_a_table_has_the_rows_and_kinds_of_its_csv_file(database, tmp_path):
    rows = [[cell(n) for _, cell in COLUMNS.values()] for n in range(90)]
    database.fill("t", ", ".join(f'"{name}" {kind}' for name, (kind, _) in COLUMNS.items()), rows)
    assert_same_table(database.address, as_csv(tmp_path / "t.csv", COLUMNS, rows))


def test_sqlite_may_change_a_columns_type_in_any_row(sqlite, tmp_path):
    rows = [
        (n * 7 % 23 if n < 150 else n / 4, "n/a" if n == 170 else n % 13, n % 3 if n < 99 else "x")
        for n in range(200)
    ]
    sqlite.fill("t", "amount NUMERIC, stray NUMERIC, grade NUMERIC", rows)
    assert_same_table(
        sqlite.address, as_csv(tmp_path / "t.csv", ["amount", "stray", "grade"], rows)
    )


def test_a_time_with_a_zone_keeps_the_clock_of_the_session(postgresql, tmp_path):
    postgresql.fill("t", "at TIMESTAMPTZ", [(f"2024-{m:02}-05 23:30+00",) for m in range(1, 13)])
    address = f"{postgresql.address}?options=-c%20timezone%3DEurope/Berlin"
    exported = postgresql.run("SET timezone = 'Europe/Berlin'", "SELECT at::text FROM t")
    expected = read_table(as_csv(tmp_path / "t.csv", ["at"], exported))
    assert_frame_equal(read_table(address), expected)
    assert set(expected["at"].dt.hour()) == {0, 1}


def test_a_whole_number_of_any_length_keeps_its_digits(duckdb):
    query = "SELECT 10::HUGEINT * 1000000000000000000 * (range // 250) + 1 AS code FROM range(300)"
    duckdb.run("SELECT 1")
    assert set(read(duckdb.address, ReadOptions(query=query)).cells("code")) == {
        "1",
        str(10**19 + 1),
    }


def test_lists_become_tags_and_bytes_are_skipped(postgresql):
    query = """SELECT ARRAY['a', 'b'] AS tags, 'x'::bytea AS photo, '{"a": 1}'::json AS j, 1, 2"""
    table = read(postgresql.address, ReadOptions(query=query))
    assert table.source.rows() == [("a;b", '{"a": 1}', 1, 2)]
    assert {"skipped_columns", "renamed_columns"} <= {own.code for own in table.findings}


def test_several_tables_are_listed_and_any_can_be_named(database):
    odd = 'my.table"; DROP TABLE plain; -- 5% :x'
    database.fill("plain", "a INTEGER", [(1,), (5,)])
    database.fill('"' + odd.replace('"', '""') + '"', "b INTEGER", [(7,)])
    database.run("CREATE VIEW high AS SELECT * FROM plain WHERE a > 1")
    with pytest.raises(InputError, match=r"3 tables: 'high', 'my.table.*'plain'. Name one"):
        read_table(database.address)
    with pytest.raises(InputError, match=r"no table 'plane'. Did you mean 'plain'"):
        read_table(database.address, table="plane")
    assert read_table(database.address, table=odd).rows() == [(7,)]
    assert read_table(database.address, table="HIGH").rows() == [(5,)]


@pytest.mark.parametrize("system", ["duckdb", "postgresql"])
def test_a_table_in_another_schema(request, system):
    database = request.getfixturevalue(system)
    database.run("CREATE SCHEMA sales")
    database.fill("sales.t", "a INTEGER", [(1,)])
    assert read_table(database.address).rows() == [(1,)]
    database.fill("t", "a INTEGER", [(2,)])
    assert read_table(database.address, table="t").rows() == [(2,)]
    assert read_table(database.address, table="sales.t").rows() == [(1,)]
    with pytest.raises(InputError, match=r"'sales.t'"):
        read_table(database.address)


def test_only_a_borrowed_name_gives_way_to_the_only_table(sqlite):
    sqlite.fill("test", "a INTEGER", [(1,)])
    assert read(sqlite.address, BorrowedOptions(table="train")).frame.height == 1
    with pytest.raises(InputError, match="no table 'train'"):
        read_table(sqlite.address, table="train")


def test_a_query_runs_as_it_is_written(database):
    database.fill("t", "a INTEGER, b TEXT", [(1, "x;:y"), (2, "%s"), (3, "z")])
    query = """-- Don't count z; it left.
        WITH kept AS (SELECT * FROM t WHERE b LIKE '%;:y' OR b = '%s')
        SELECT sum(a) AS "a;b", count(*) % 5 AS n FROM kept;"""
    assert read_table(database.address, query=query).rows() == [(3, 2)]
    with pytest.raises(InputError, match=r"Cannot read .*missing"):
        read_table(database.address, query="SELECT missing FROM t")
    with pytest.raises(InputError, match="empty"):
        read_table(database.address, query="SELECT * FROM t WHERE a > 9")


def test_no_query_writes(database, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    database.fill("t", "a INTEGER", [(1,), (2,)])
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    for query in (
        "DELETE FROM t RETURNING a",
        "DROP TABLE t",
        "SELECT 1; COMMIT; DELETE FROM t",
        "WITH one AS (SELECT 1) DELETE FROM t RETURNING a",
        "WITH gone AS (DELETE FROM t RETURNING a) SELECT * FROM gone",
        "SELECT * INTO other FROM t",
        "COPY t TO 'out.csv'",
        "VACUUM INTO 'copy.db'",
        "ATTACH 'new.db' AS other",
    ):
        with pytest.raises(InputError):
            read_table(database.address, query=query)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before
    assert (database.tables(), database.run("SELECT * FROM t")) == (["t"], [(1,), (2,)])


def test_a_function_cannot_write_either(postgresql):
    postgresql.run("CREATE SEQUENCE numbers")
    with pytest.raises(InputError, match="read-only"):
        read_table(postgresql.address, query="SELECT nextval('numbers')")


def test_a_write_ahead_log_is_read_and_none_is_left_behind(sqlite, tmp_path):
    sqlite.run("PRAGMA journal_mode = WAL", "CREATE TABLE t (a)", "INSERT INTO t VALUES (1)")
    before = Path(sqlite.address).read_bytes()
    with pytest.raises(InputError, match="readonly"):
        read_table(sqlite.address, query="WITH one AS (SELECT 1) DELETE FROM t RETURNING a")
    assert read_table(sqlite.address).height == 1
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [before]
    writer = sqlite3.connect(sqlite.address, isolation_level=None)
    writer.execute("INSERT INTO t VALUES (2)")
    assert read_table(sqlite.address).height == 2
    writer.close()


@pytest.mark.parametrize("address", ["typo.db", "sqlite:///typo.db", "duckdb:///typo.duckdb"])
def test_a_mistyped_path_creates_no_file(address, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="no such file: typo"):
        read_table(address, table="t")
    assert not list(tmp_path.iterdir())


def test_options_that_do_not_apply_are_refused(sqlite, save):
    sqlite.fill("t", "a", [(1,)])
    with pytest.raises(InputError, match="no sheet to choose"):
        read_table(sqlite.address, sheet="t")
    with pytest.raises(InputError, match="no table to choose"):
        read_table(save("a,b\n1,2\n"), table="t")
    with pytest.raises(InputError, match="not both"):
        read_table(sqlite.address, table="t", query="SELECT 1")
    with pytest.raises(InputError, match="packed or piped database"):
        read_table(save(gzip.compress(Path(sqlite.address).read_bytes())))
    with pytest.raises(InputError, match=r"Cannot (read|open)"):
        read_table(save(b"SQLite format 3\0" + bytes(99)))
