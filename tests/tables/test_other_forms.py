"""Excel, Parquet and frames give what the CSV gives."""

import bz2
import gzip
import lzma
import sys
import zipfile
from datetime import date, datetime

import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

from tenfold import InputError, read_table
from tenfold.tables.reading import read

VALUES = {
    "count": [1, None, 3, 4, 5],
    "share": [0.1234567890123456, 1e-12, None, 1.234, 1e22],
    "code": ["007", "7", None, "12", "7"],
    "sex": ["male", " Male", "f", "NA", "male"],
    "flag": [True, False, None, True, True],
    "day": [date(2024, 1, 2), None, date(2024, 3, 4), date(1999, 1, 1), date(2024, 1, 2)],
    "at": [datetime(2024, 1, 2, 3, 4, 5)] * 5,
    "note": ["one two three", "four five six", None, "seven, eight nine", "ten and eleven"],
}


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return path


@pytest.mark.parametrize("form", ["excel", "parquet", "polars", "pandas", "pandas nullable"])
def test_every_form_gives_what_the_csv_gives(tmp_path, form):
    frame = pl.DataFrame(VALUES)
    frame.write_csv(tmp_path / "a.csv")
    frame.write_parquet(tmp_path / "a[1].parquet")
    source = {
        "excel": workbook(tmp_path / "a.xlsx", data=[frame.columns, *frame.rows()]),
        "parquet": tmp_path / "a[1].parquet",
        "polars": frame,
        "pandas": pd.DataFrame(VALUES),
        "pandas nullable": pd.DataFrame(VALUES).convert_dtypes(),
    }[form]
    assert_frame_equal(read_table(source), read_table(tmp_path / "a.csv"), check_exact=True)


def test_the_first_sheet_with_a_table_is_read_and_the_others_named(tmp_path):
    rows = [[], ["Sales"], [], ["a", 2020], *[[f"x{n}", n / 2] for n in range(6)], [], ["Note: x"]]
    path = workbook(
        tmp_path / "a.xlsx", cover=[["About"], ["Text"]], blank=[], data=rows, b=rows[:6]
    )
    table = read(path)
    assert (table.frame.columns, table.row_numbers.tolist()) == (["a", "2020"], [*range(1, 7)])
    assert "Read sheet 'data', not 'cover', 'blank', 'b'" in table.findings[0].message
    assert read_table(path, sheet="B").height == read_table(path, sheet=4).height == 2
    with pytest.raises(InputError, match="Did you mean 'data'"):
        read_table(path, sheet="date")


def test_a_word_far_down_a_sheet_is_not_lost(tmp_path):
    path = workbook(tmp_path / "a.xlsx", data=[["x"], *[[1]] * 1500, ["abc"]])
    assert read_table(path)["x"].to_list() == ["1"] * 1500 + ["abc"]


def test_a_true_number_in_a_sheet_is_never_taken_for_thousands(tmp_path):
    rows = [["a", "b"], [1.234, "1,5"], [2.345, "2,5"]]
    assert read_table(workbook(tmp_path / "a.xlsx", data=rows)).row(0) == (1.234, 1.5)
    with pytest.raises(InputError, match="decimal="):
        read_table(workbook(tmp_path / "b.xlsx", data=[*rows, ["3,5", "1"]]))


def test_a_stray_cell_that_makes_a_sheet_enormous_is_refused(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "a")
        sheet.write("XFD1048576", "b")
    with pytest.raises(InputError, match="so sparse"):
        read_table(tmp_path / "a.xlsx")


def test_pandas_types_keep_their_meaning():
    frame = pd.DataFrame(
        {
            0: pd.Categorical(["hi", None, "lo"], ["lo", "hi"], ordered=True),
            1: pd.Categorical([10, 2, 10]),
            2: pd.date_range("2024-01-01 01:00", periods=3, tz="Europe/Paris"),
            3: pd.to_timedelta([1, None, 2], unit="m"),
            4: pd.array([0.1, 0.2, None], dtype="Float32"),
            5: [1, "2.5", None],
        },
        index=pd.Index(["a", "b", "c"], name="key"),
    )
    table = read(frame)
    assert table.frame.columns == ["key", *"012345"]
    assert table.frame.row(0) == ("a", "hi", "10", datetime(2024, 1, 1, 1), 60, 0.1, 1)
    assert table.frame.row(1) == ("b", None, "2", datetime(2024, 1, 2, 1), None, 0.2, 2.5)
    assert (table.columns["0"].levels, table.columns["0"].is_ordered) == (("lo", "hi"), True)


def test_a_typed_frame_reads_as_itself_and_nested_columns_are_named():
    typed = read_table(pl.DataFrame(VALUES))
    table = read(typed.with_columns(tags=pl.lit([1, 2])))
    assert_frame_equal(table.frame, typed)
    assert table.findings[0].columns == ("tags",)


@pytest.mark.parametrize(
    "source", [pl.DataFrame(), pd.DataFrame({"a": []}), [[1, 2]], None], ids=range(4)
)
def test_what_holds_no_table_is_refused(source):
    with pytest.raises(InputError, match=r"is empty|must be a path"):
        read_table(source)


def zipped(path, **members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def arff(frame):
    def cell(value):
        return "?" if value is None else repr(str(value))

    names = "".join(f"@ATTRIBUTE '{name}' string\n" for name in frame.columns)
    rows = "".join(", ".join(map(cell, row)) + "\n" for row in frame.cast(pl.String).rows())
    return f"% made here\n@relation r\n{names}@data\n{rows}".encode()


WRITERS = {
    "zip": lambda f, p: zipped(p, **{"d/a.csv": f.write_csv(), "README": "x", "__MACOSX/a": "x"}),
    "zipped workbook": lambda f, p: zipped(
        p, **{"a.xlsx": workbook(p, a=[f.columns, *f.rows()]).read_bytes()}
    ),
    "bz2": lambda f, p: p.write_bytes(bz2.compress(f.write_csv().encode())),
    "xz": lambda f, p: p.write_bytes(lzma.compress(f.write_csv().encode())),
    "json lines": lambda f, p: f.write_ndjson(p),
    "gzipped json lines": lambda f, p: p.write_bytes(gzip.compress(f.write_ndjson().encode())),
    "json records": lambda f, p: f.write_json(p),
    "wrapped json": lambda f, p: p.write_text(
        f'{{"n": 5,\n"rows": {f.write_json()}}}', "utf-8-sig"
    ),
    "json columns": lambda f, p: pd.DataFrame(f.cast(pl.String).to_dict()).to_json(p),
    "split json": lambda f, p: pd.DataFrame(f.cast(pl.String).to_dict()).to_json(p, orient="split"),
    "feather": lambda f, p: f.write_ipc(p, compression="lz4"),
    "arrow stream": lambda f, p: f.write_ipc_stream(p),
    "arff": lambda f, p: p.write_bytes(arff(f)),
}


@pytest.mark.parametrize("form", WRITERS)
def test_a_file_is_read_by_its_content(tmp_path, form):
    frame = pl.DataFrame(VALUES)
    WRITERS[form](frame, tmp_path / "data")
    assert_frame_equal(read_table(tmp_path / "data"), read_table(frame), check_exact=True)


def test_a_zip_of_several_tables_names_them(tmp_path):
    path = zipped(tmp_path / "a.zip", **{"train.csv": "a\n1\n", "test.csv": "a\n2\n"})
    with pytest.raises(InputError, match=r"'train.csv', 'test.csv'.*sheet="):
        read_table(path)
    assert read_table(path, sheet="test").rows() == [(2,)]


@pytest.mark.parametrize("row", ['{"a": 1}\n', "1,2\n"])
def test_the_limit_on_size_holds_for_the_unpacked_data(tmp_path, monkeypatch, row):
    path = zipped(tmp_path / "a.zip", a=row * 10**7)
    monkeypatch.setattr("tenfold.tables.limits.available_memory", lambda: 2 * 10**8)
    with pytest.raises(InputError, match="GB of memory"):
        read_table(path)


def test_nested_json_and_sparse_arff(save):
    frame = read_table(save('{"a": NaN, "b": {"c": "NaN!"}}\n{"a": 2}\n'))
    assert frame.to_dict(as_series=False) == {"a": [None, 2], "b.c": ["NaN!", None]}
    text = "@relation r\n@attribute n real\n@attribute y {0, 1}\n@data\n{0 2.5}\n{1 1}\n"
    assert read_table(save(text)).rows() == [(2.5, "0"), (0, "1")]


@pytest.mark.parametrize("writer", ["write_dta", "write_sav", "write_por", "write_xport"])
def test_statistical_files_keep_their_value_labels(tmp_path, monkeypatch, writer):
    pyreadstat = pytest.importorskip("pyreadstat")
    frame = pd.DataFrame({"SEX": [1, 2, 1], "AGE": [30.5, None, 41], "TOWN": ["a", "b", "a"]})
    has_labels = writer in ("write_dta", "write_sav")
    labels = {"variable_value_labels": {"SEX": {1: "man", 2: "woman"}}} if has_labels else {}
    getattr(pyreadstat, writer)(frame, str(tmp_path / "data"), **labels)
    one, two = ("man", "woman") if has_labels else (1, 2)
    assert read_table(tmp_path / "data").rows() == [
        (one, 30.5, "a"),
        (two, None, "b"),
        (one, 41, "a"),
    ]
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(InputError, match="pip install pyreadstat"):
        read_table(tmp_path / "data")


def test_a_sheet_with_notes_errors_and_durations(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet, clock = book.add_worksheet(), book.add_format({"num_format": "[h]:mm:ss"})
        sheet.write_row(1, 1, ["who", "ratio", "lap", "start"])
        for n in range(20):
            sheet.write_row(2 + n, 1, ["ab"[n % 2], n])
            sheet.write_row(2 + n, 3, [n / 12, n / 24], clock)
        sheet.write_formula(4, 2, "=1/0", None, "#DIV/0!")
        for n, note in enumerate([["Checked by Ann"], ["Rows", 20], ["a", "first shift"]]):
            sheet.write_row(23 + n, 1, note)
        sheet.write_blank("XFD1048576", None, clock)
    table = read(tmp_path / "a.xlsx")
    assert table.frame.rows() == [
        ("ab"[n % 2], None if n == 2 else n, 7200 * n, n) for n in range(20)
    ]
    assert [column.kind for column in table.columns.values()] == [
        "category",
        "number",
        "duration",
        "time",
    ]
    assert "'#DIV/0!' (first on row 3)" in table.findings[-1].message


def test_the_types_of_arrow_keep_their_meaning(tmp_path):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    frame = pd.DataFrame(
        {
            "size": pd.Categorical(["hi", "lo"], ["lo", "mid", "hi"], ordered=True),
            "month": pd.period_range("2020-01", periods=2, freq="M"),
            "at": pd.to_datetime(["2020-01-01 05:30+05:30", None]),
            "day": pd.Series([date(2020, 1, 1), None], dtype="date32[pyarrow]"),
            "n": pd.Series([1, None], dtype="int64[pyarrow]"),
            "fine": pd.to_datetime(["2020-01-01", None]).as_unit("ns"),
        }
    )
    frame.to_parquet(tmp_path / "a")
    frame.to_feather(tmp_path / "b")
    first = datetime(2020, 1, 1)
    rows = [
        ("hi", first, datetime(2020, 1, 1, 5, 30), first, 1, first),
        ("lo", datetime(2020, 2, 1), None, None, None, None),
    ]
    for source in (frame, tmp_path / "a", tmp_path / "b"):
        table = read(source)
        assert (table.frame.rows(), table.columns["size"].levels) == (rows, ("lo", "mid", "hi"))
    old = arrow.table({"at": arrow.array([first, datetime(9999, 12, 31), datetime(1500, 1, 1)])})
    parquet.write_table(
        old, tmp_path / "c", use_deprecated_int96_timestamps=True, store_schema=False
    )
    assert read_table(tmp_path / "c")["at"].to_list() == old["at"].to_pylist()


def test_extension_types_and_enums_of_polars():
    frame = pl.DataFrame(
        {
            "n": pl.Series([1.5, 2.5]).ext.to(pl.Extension("my.weight", pl.Float64)),
            "size": pl.Series(["S", "L"], dtype=pl.Enum(["S", "M", "L"])),
        }
    )
    table = read(frame)
    assert (table.frame.rows(), table.columns["size"].is_ordered) == (
        [(1.5, "S"), (2.5, "L")],
        True,
    )
