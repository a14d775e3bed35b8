"""Answers in workbooks and JSON Lines, and the hint to copy an identifier."""

import json
import warnings
from datetime import UTC, date, datetime, timedelta

import polars as pl
import pytest
from python_calamine import CalamineWorkbook

import tenfold
from tenfold import InputError
from tenfold.tables.formats import sheets
from tenfold.tables.writing import write_rows

TEXTS = ["007", "=1+1", "1e5", "2024-01-02", "TRUE", "http://a.b", "<r>x</r>", "{=A1}", " é\n"]


@pytest.fixture(scope="module")
def model():
    x = [n * 7 % 23 for n in range(80)]
    rows = pl.DataFrame({"x": x, "y": ["01" if own > 11 else "02" for own in x]})
    return tenfold.fit(rows, target="y", models=["bayes"], effort="quick").model


def sheet_rows(path):
    book = CalamineWorkbook.from_path(path)
    return book.get_sheet_by_index(0, load_merged_cells=False).to_python()


def test_text_stays_text(model, tmp_path):
    rows = pl.DataFrame({"=id": TEXTS, "x": range(0, 27, 3)})
    expected = model.predict_frame(rows, copy="=id")
    for name in ("a.xlsx", "a.jsonl"):
        model.predict_to(rows, tmp_path / name, copy="=id")
    lines = (tmp_path / "a.jsonl").read_text(encoding="utf-8").splitlines()
    assert list(map(json.loads, lines)) == expected.to_dicts()
    header, *cells = sheet_rows(tmp_path / "a.xlsx")
    assert header == expected.columns
    assert [tuple(row[:2]) for row in cells] == expected[:, :2].rows()
    assert [row[2] for row in cells] == pytest.approx(expected[:, 2].to_list())


def test_a_sheet_gets_as_text_what_excel_would_change(tmp_path):
    frame = pl.DataFrame(
        {
            "code": [10**15 - 1, 10**15 + 1],
            "day": [date(1901, 1, 1), date(1850, 1, 1)],
            "at": [datetime(2024, 1, 2, 3, tzinfo=UTC), None],
            "x": [float("nan"), float("inf")],
            "flag": [True, None],
        }
    )
    write_rows([frame[:1], frame[1:]], tmp_path / "a.xlsx")
    assert sheet_rows(tmp_path / "a.xlsx")[1:] == [
        [10**15 - 1, date(1901, 1, 1), "2024-01-02 03:00:00.000000+00:00", "", True],
        ["1000000000000001", "1850-01-01", "", "inf", ""],
    ]


def test_text_that_a_cell_cannot_hold_is_refused(tmp_path):
    write_rows(pl.DataFrame({"note": ["x" * 32_767]}), tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="32,767 characters"):
        write_rows(pl.DataFrame({"note": ["x" * 32_768]}), tmp_path / "b.xlsx")
    assert [file.name for file in tmp_path.iterdir()] == ["a.xlsx"]


def test_too_many_rows_for_a_sheet_are_refused_before_any_is_predicted(
    model, save, tmp_path, monkeypatch
):
    monkeypatch.setattr(sheets, "MAX_ROWS", 3)
    model.predict_to(save("x\n1\n2\n3\n"), tmp_path / "full.xlsx")
    monkeypatch.setattr(tenfold.Model, "answers", lambda *_: pytest.fail("It predicted."))
    with pytest.raises(InputError, match="A sheet holds 3 rows"):
        model.predict_to(save("x\n1\n2\n3\n4\n"), tmp_path / "over.xlsx")
    assert not (tmp_path / "over.xlsx").exists()


def test_a_duration_is_written_to_csv_as_seconds(tmp_path):
    write_rows(pl.DataFrame({"wait": [timedelta(minutes=2)]}), tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text() == "wait\n120\n"


@pytest.mark.parametrize(
    ("other", "copy", "is_suggested"),
    [
        ({"CustomerID": [1, 2, 3]}, (), True),
        ({"CustomerID": [1, 2, 3]}, "x", False),
        ({"email": [f"{n}@a.b" for n in range(20)]}, (), True),
        ({"email": [f"{n}@a.b" for n in range(19)]}, (), False),
        ({"spend": [n + 0.5 for n in range(30)]}, (), False),
        ({"y": [f"0{n}" for n in range(30)]}, (), False),
        ({"town": ["a", "b"] * 15}, (), False),
    ],
)
def test_an_identifier_that_is_not_copied_gets_a_notice(model, tmp_path, other, copy, is_suggested):
    with warnings.catch_warnings(record=True) as notices:
        warnings.simplefilter("always")
        model.predict_to(pl.DataFrame(other).with_columns(x=5), tmp_path / "a.csv", copy=copy)
    assert any(f"copy={min(other)!r}" in str(own.message) for own in notices) == is_suggested
