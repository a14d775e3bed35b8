"""The same table gives the same rows, columns, order and model from every format."""

import gzip
import zipfile
from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import tenfold
from tenfold import read_table

pyreadstat = pytest.importorskip("pyreadstat")
pytest.importorskip("pyarrow")

WORDS = st.sampled_from(["red", "dark blue", "Zoë", "a,b", 'say "no"', "it's", "5%", "{x}", "#1"])
CELLS = [
    (pl.Int64, st.integers(-(10**9), 10**9)),
    (pl.Float64, st.integers(-(10**7), 10**7).map(lambda n: n / 64)),
    (pl.Boolean, st.booleans()),
    (pl.String, WORDS),
    (pl.String, st.lists(WORDS, min_size=3, max_size=6).map(" ".join)),
    (pl.String, st.sampled_from(["007", "7", "012"])),
    (pl.Date, st.dates(date(1950, 1, 1), date(2050, 1, 1))),
    (
        pl.Datetime("us"),
        st.integers(0, 10**9).map(lambda n: datetime(1990, 1, 1) + timedelta(0, n)),
    ),
]


@st.composite
def tables(draw):
    """Each column repeats a few drawn cells at random, so that a tall table is quick to draw."""
    height = draw(st.sampled_from([40, 3, 70]))
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    # One column is full, since a text file cannot tell an empty row from a gap.
    columns = [pl.Series("amount", rng.permutation(height) + 0.25)]
    columns.append(pl.Series("size", rng.integers(400, size=height) / 4))
    for name in draw(st.lists(st.sampled_from("zyxwv"), min_size=1, unique=True)):
        dtype, values = draw(st.sampled_from(CELLS))
        cells = [draw(values), *draw(st.lists(values | st.none(), min_size=1, max_size=6))]
        chosen = [0, *rng.integers(len(cells), size=height - 1)]
        columns.append(pl.Series(name, cells, dtype).gather(chosen))
    return pl.DataFrame(draw(st.permutations(columns)))


def as_pandas(table):
    return pd.DataFrame(table.to_dict(as_series=False))


def write_workbook(table, path):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd hh:mm:ss"}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([table.columns, *table.rows()]):
            sheet.write_row(number, 0, row)


def write_arff(table, path):
    lines = ["@relation r", *(f"@attribute {name} string" for name in table.columns), "@data"]
    for row in table.cast(pl.String).rows():
        lines.append(",".join("?" if cell is None else repr(cell) for cell in row))
    path.write_text("\n".join(lines), "utf-8")


def write_zip(table, path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("table.tsv", table.write_csv(separator="\t"))


def json_writer(orient):
    return lambda table, path: as_pandas(table).to_json(path, orient=orient, date_format="iso")


def statistical_writer(write):
    """These programs have no type for true and false."""
    return lambda table, path: write(table.cast({pl.Boolean: pl.String}), str(path))


WRITERS = {
    "csv": pl.DataFrame.write_csv,
    "gzip": lambda table, path: path.write_bytes(gzip.compress(table.write_csv().encode())),
    "zip": write_zip,
    "workbook": write_workbook,
    "arff": write_arff,
    "json lines": pl.DataFrame.write_ndjson,
    **{f"json {o}": json_writer(o) for o in ["columns", "index", "records", "split", "table"]},
    "parquet": pl.DataFrame.write_parquet,
    "arrow stream": pl.DataFrame.write_ipc_stream,
    "pandas parquet": lambda table, path: as_pandas(table).to_parquet(path),
    "pandas feather": lambda table, path: as_pandas(table).to_feather(path),
    "spss": statistical_writer(pyreadstat.write_sav),
    "stata": statistical_writer(pyreadstat.write_dta),
    "sas": statistical_writer(pyreadstat.write_xport),
}


@settings(max_examples=15)
@given(tables())
def test_every_format_gives_the_same_table(tmp_path_factory, table):
    expected = read_table(table)
    assert expected.columns == table.columns
    assert expected["amount"].equals(table["amount"])
    assert_frame_equal(read_table(as_pandas(table)), expected, check_exact=True)
    folder = tmp_path_factory.mktemp("formats")
    for name, write in WRITERS.items():
        write(table, folder / name)
        found = read_table(folder / name)
        assert (found.schema, found.rows()) == (expected.schema, expected.rows()), name


@settings(max_examples=2)
@given(tables().filter(lambda table: table.height >= 40))
def test_every_format_gives_the_same_model(tmp_path_factory, table):
    def predictions(source):
        study = tenfold.fit(source, target="amount", models=["linear"], effort="quick")
        return study.model.predict(source).tolist()

    expected = predictions(table)
    assert predictions(as_pandas(table)) == expected
    folder = tmp_path_factory.mktemp("models")
    for name in ["csv", "json columns", "workbook"]:
        WRITERS[name](table, folder / name)
        assert predictions(folder / name) == expected, name
