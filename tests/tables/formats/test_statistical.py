"""Stata, SPSS and SAS files give the values that their own programs show."""

from datetime import datetime

import pandas as pd
import pytest

from tenfold import read_table
from tenfold.tables.conform import conform
from tenfold.tables.reading import read

pyreadstat = pytest.importorskip("pyreadstat")


def written(path, writer, values, **about):
    frame = pd.DataFrame({"X": pd.Series(values, dtype=float)})
    getattr(pyreadstat, writer)(frame, str(path), **about)
    return path


def labelled(path, values, labels):
    return written(path, "write_sav", values, variable_value_labels={"X": labels})


def test_a_scale_labelled_at_its_ends_stays_a_number_in_any_batch(tmp_path):
    ends = {0: "never", 10: "always"}
    columns = read(labelled(tmp_path / "a", range(11), ends)).columns.values()
    assert conform(labelled(tmp_path / "b", [10], ends), list(columns)).frame.item() == 10
    assert read_table(tmp_path / "b", kind={"x": "number"}).item() == 10


@pytest.mark.parametrize(
    ("labels", "levels"),
    [({1: "low", 5: "high"}, ["5", "4"]), ({1: "a", 2: "b", 5: "e"}, ["e", "4"])],
)
def test_a_category_is_labelled_in_any_batch_as_it_was_in_training(tmp_path, labels, levels):
    table = read(labelled(tmp_path / "a", range(1, 6), labels), as_typed=["X"])
    for codes in ([5], [5, 4, 3]):
        found = conform(labelled(tmp_path / "b", codes, labels), [table.columns["X"]]).frame["X"]
        assert found.to_list()[:2] == levels[: len(codes)]


def test_a_shared_label_names_its_code_in_any_batch(tmp_path):
    labels = {1: "other", 2: "other", 3: "bus"}
    columns = read(labelled(tmp_path / "a", [1, 2, 3], labels)).columns.values()
    assert conform(labelled(tmp_path / "b", [2], labels), list(columns)).frame.item() == "other (2)"


@pytest.mark.parametrize(
    ("writer", "display", "stored", "shown"),
    [
        ("write_sav", "TIME8", 100_000, 100_000),
        ("write_sav", "DTIME11", 100_000, 100_000),
        ("write_sav", "TIME8", 52_200, 14.5),
        ("write_sav", "ADATE10", 12_219_379_200, datetime(1970, 1, 1)),
        ("write_sav", "DATETIME20", 12_219_379_205, datetime(1970, 1, 1, 0, 0, 5)),
        ("write_xport", "TIME8.", 100_000, 100_000),
        ("write_xport", "WORDDATE18.", 366, datetime(1961, 1, 1)),
        ("write_xport", "DATETIME20.", 86_405, datetime(1960, 1, 2, 0, 0, 5)),
        ("write_xport", "BEST12.", 366, 366),
        ("write_dta", "%tdnn/dd/CCYY", 366, datetime(1961, 1, 1)),
        ("write_dta", "%tcCCYY-NN-DD_HH:MM:SS", 5000, datetime(1960, 1, 1, 0, 0, 5)),
        ("write_dta", "%tcHH:MM", 52_200_000, 14.5),
    ],
)
def test_dates_and_durations(tmp_path, writer, display, stored, shown):
    path = written(tmp_path / "a", writer, [stored, None, stored], variable_format={"X": display})
    assert read_table(path)["X"].to_list() == [shown, None, shown]


@pytest.mark.parametrize(
    ("display", "stored", "shown"),
    [
        ("%tm", [360, -1], ["1990m1", "1959m12"]),
        ("%tqCCYY-q", [120, 123], ["1990q1", "1990q4"]),
        ("%tw", [1564, 51], ["1990w5", "1960w52"]),
        ("%th", [60, 61], ["1990h1", "1990h2"]),
        ("%ty", [1990, 1991], ["1990", "1991"]),
    ],
)
def test_periods_are_spelled_as_stata_does(tmp_path, display, stored, shown):
    path = written(tmp_path / "a", "write_dta", stored, variable_format={"X": display})
    assert read(path).cells("X").to_list() == shown
