"""Excel, Parquet and frames give what the CSV gives."""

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
    assert (table.frame.columns, table.row_numbers.tolist()) == (["a", "2020"], [*range(5, 11)])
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
    with pytest.raises(InputError, match="--decimal"):
        read_table(workbook(tmp_path / "b.xlsx", data=[*rows, ["3,5", "1"]]))


def test_a_stray_cell_that_makes_a_sheet_enormous_is_refused(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "a")
        sheet.write("XFD1048576", "b")
    with pytest.raises(InputError, match="GB of memory"):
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
    assert table.frame.row(0) == ("a", "hi", "10", datetime(2024, 1, 1), 60, 0.1, 1)
    assert table.frame.row(1) == ("b", None, "2", datetime(2024, 1, 2), None, 0.2, 2.5)
    assert (table.columns["0"].levels, table.columns["0"].ordered) == (("lo", "hi"), True)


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


def test_a_forked_process_is_told_why_it_cannot_read(monkeypatch):
    frame = pl.DataFrame({"a": [1]})
    read_table(frame)
    monkeypatch.setattr("os.getpid", lambda: -1)
    with pytest.raises(RuntimeError, match="spawn"):
        read_table(frame)
