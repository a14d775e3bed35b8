"""Answers reach a new table whole or not at all, and never replace the input."""

from datetime import date
from pathlib import Path

import polars as pl
import pytest

import tenfold
from tenfold import InputError
from tenfold.tables.formats.databases import writing

ROWS = [(n, date(2024, 1, 1 + n % 28), n * 7 % 23 / 2) for n in range(150)]


@pytest.fixture(scope="module")
def model():
    rows = pl.DataFrame({"x": [x for *_, x in ROWS]})
    rows = rows.with_columns(
        y=pl.when(pl.col("x") > 5).then(pl.lit('5% "up"')).otherwise(pl.lit(":no"))
    )
    return tenfold.fit(rows, target="y", models=["bayes"], effort="quick").model


@pytest.fixture
def shop(database):
    database.fill("people", "id INTEGER, day DATE, x DOUBLE PRECISION", ROWS)
    return database


def score(model, database, into, **options):
    options = options if "query" in options else {"table": "people", **options}
    model.predict_to(database.address, database.address, into=into, copy="id", **options)


def test_answers_go_into_the_database_that_is_read(model, shop):
    odd = 'a.b"; DROP TABLE people; -- %s :x'
    model.predict_to(shop.address, shop.address, into=odd, copy=["id", "day"])
    expected = model.predict_frame(pl.DataFrame(ROWS, ["id", "day", "x"], orient="row"))
    quoted = '"' + odd.replace('"', '""') + '"'
    joined = shop.run(
        f'SELECT prediction, "probability_5% ""up""" FROM people JOIN {quoted} USING (id, day) '
        "ORDER BY id"
    )
    assert joined == expected.select("prediction", 'probability_5% "up"').rows()


def test_a_copied_column_keeps_its_type_though_it_starts_with_nulls(model, shop, tmp_path):
    query = "SELECT CASE WHEN id > 120 THEN id END AS id, x FROM people"
    score(model, shop, "scores", query=query)
    assert shop.run("SELECT max(id) + 1, count(*) FROM scores") == [(150, 150)]
    model.predict_to(shop.address, tmp_path / "a.parquet", query=query, copy="id")
    assert pl.read_parquet(tmp_path / "a.parquet")["id"].dtype == pl.Int64


def test_a_table_is_replaced_only_by_force(model, shop):
    shop.fill("scores", "old INTEGER", [(1,)])
    with pytest.raises(InputError, match=r"has a table 'scores'.*force=True"):
        score(model, shop, "scores")
    assert shop.run("SELECT * FROM scores") == [(1,)]
    # A query may use the name without reading the table.
    score(model, shop, "scores", query="SELECT id, x, 1 AS scores FROM people", force=True)
    assert shop.run("SELECT count(prediction) FROM scores") == [(150,)]


@pytest.mark.parametrize(
    "reading",
    [
        {"table": "people"},
        {"table": "outer_view"},
        {"query": "SELECT * FROM (SELECT id, x FROM PEOPLE) AS inner_rows"},
        {"query": "SELECT 1 AS id, 2 AS x WHERE EXISTS (SELECT 1 FROM outer_view)"},
    ],
)
def test_the_input_is_never_replaced(model, shop, reading):
    if "outer_view" in str(reading):
        shop.run(
            "CREATE VIEW inner_view AS SELECT * FROM people",
            "CREATE VIEW outer_view AS SELECT * FROM inner_view",
        )
    # The same database, by another address.
    out = f"{shop.system}:///{shop.address.replace('%', '%25')}"
    name = "PEOPLE"
    if shop.system == "postgresql":
        out = shop.address.replace("postgresql:", "postgres:") + "?application_name=other"
        name = "public.people"
    with pytest.raises(InputError, match="is an input"):
        model.predict_to(shop.address, out, into=name, force=True, **reading)
    assert shop.run("SELECT count(x) FROM people") == [(150,)]


def test_a_partition_and_its_parent_are_one_input(model, postgresql):
    postgresql.run(
        "CREATE TABLE people (id INTEGER, x REAL) PARTITION BY RANGE (id)",
        "CREATE TABLE part PARTITION OF people DEFAULT",
        "INSERT INTO people VALUES (1, 2)",
    )
    for source, into in (("people", "part"), ("part", "people")):
        with pytest.raises(InputError, match="is an input"):
            score(model, postgresql, into, table=source, force=True)


def test_a_table_of_the_same_name_elsewhere_is_no_input(model, shop, tmp_path):
    for _ in range(2):
        out = tmp_path / ("other.duckdb" if shop.system == "duckdb" else "other.db")
        model.predict_to(shop.address, out, into="people", copy="id", force=True)
    assert tenfold.read_table(out).height == 150


@pytest.mark.parametrize("failure", [KeyboardInterrupt, InputError])
def test_a_failure_after_the_rows_are_in_leaves_the_old_table(model, shop, monkeypatch, failure):
    def failing(step):
        def run(*arguments):
            step(*arguments)
            raise failure

        return run

    monkeypatch.setattr(writing, "_insert", failing(writing._insert))
    monkeypatch.setattr(writing, "_load", failing(writing._load))
    shop.fill("scores", "old INTEGER", [(1,)])
    for name in ("scores", "new"):
        with pytest.raises(failure):
            score(model, shop, name, force=True)
    assert (shop.tables(), shop.run("SELECT * FROM scores")) == (["people", "scores"], [(1,)])


def test_where_a_drop_is_final_nothing_is_replaced(model, sqlite, monkeypatch):
    """As in MySQL, which commits at each CREATE and DROP."""

    def failing(connection, *_):
        connection.commit()
        raise KeyboardInterrupt

    monkeypatch.setattr(writing, "_TRANSACTIONAL", ())
    monkeypatch.setattr(writing, "_insert", failing)
    sqlite.fill("old", "a", [(1,)])
    with pytest.raises(InputError, match="cannot be replaced safely"):
        model.predict_to({"x": 1}, sqlite.address, into="old", force=True)
    with pytest.raises(KeyboardInterrupt):
        model.predict_to({"x": 1}, sqlite.address, into="new")
    assert sqlite.tables() == ["old"]


@pytest.mark.parametrize("name", ["new.sqlite", "new.duckdb"])
def test_a_new_file_appears_only_on_success(model, tmp_path, name):
    with pytest.raises(InputError, match="'x'"):
        model.predict_to(pl.DataFrame({"z": [1]}), tmp_path / name, into="t")
    assert not list(tmp_path.iterdir())
    model.predict_to([{"x": 1}, {"x": 9}], tmp_path / name, into="t")
    assert [file.name for file in tmp_path.iterdir()] == [name]
    assert tenfold.read_table(tmp_path / name)["prediction"].to_list() == [":no", '5% "up"']


def test_a_long_name_is_not_cut_short(model, postgresql):
    model.predict_to({"x": 1}, postgresql.address, into="é" * 31 + "a")
    with pytest.raises(InputError, match="limit of 63 bytes"):
        model.predict_to({"x": 1}, postgresql.address, into="é" * 32)


def test_out_and_into_go_together(model, tmp_path, save):
    with pytest.raises(InputError, match="Name its new table with into="):
        model.predict_to({"x": 1}, tmp_path / "a.db", force=True)
    for out in (None, tmp_path / "a.csv"):
        with pytest.raises(InputError, match=r"Give out= a .sqlite"):
            model.predict_to({"x": 1}, out, into="t")
    notes = save("my notes, which are no database", "notes.db")
    with pytest.raises(InputError, match="not a database"):
        model.predict_to({"x": 1}, notes, into="t", force=True)
    assert Path(notes).read_text() == "my notes, which are no database"


def test_a_zone_becomes_utc_in_sqlite(model, sqlite):
    at = pl.Series(["2024-06-01 12:00"]).str.to_datetime(time_zone="Europe/Berlin")
    model.predict_to(pl.DataFrame({"x": 1, "at": at}), sqlite.address, into="t", copy="at")
    assert sqlite.run("SELECT time(at) FROM t") == [("10:00:00",)]
