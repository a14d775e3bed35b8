"""New rows are read as the training rows were."""

from datetime import datetime

import pandas as pd
import polars as pl
import pytest

from tenfold import InputError, ModelFileError
from tenfold.columns.category import UNSEEN, Category
from tenfold.columns.kind import Column
from tenfold.columns.number import Number
from tenfold.inference.storage.records import describe, restore
from tenfold.tables.conform import conform, conform_batches
from tenfold.tables.options import ReadOptions
from tenfold.tables.reading import read

TRAINING = """grade;sex;day;cost;y
1;male;25/06/2024;1.200,5;007
2;female;01/07/2024;900;7
x;male;30/07/2024;1.500;007
"""


@pytest.fixture
def model(save):
    """The trained columns and the target, as they come back from a model file."""
    table = read(save(TRAINING, "train.csv"), target="y")
    *columns, target = (restore(Column, describe(c)) for c in table.columns.values())
    assert [*columns, target] == list(table.columns.values())
    return columns, target


def test_stored_kinds_and_formats_apply_by_name(save, model):
    new = "COST,extra,day,Sex,grade\n1.250,a,04/07/2024, Male,1\n1.300,b,05/07/2024,female,2.0\n"
    table = conform(save(new), model[0], extra=["Extra"])
    assert table.frame.columns == ["grade", "sex", "day", "cost"]
    assert table.frame.rows() == [
        ("1", "male", datetime(2024, 7, 4), 1250),
        ("2", "female", datetime(2024, 7, 5), 1300),
    ]
    assert (table.cells("extra").to_list(), table.findings) == (["a", "b"], ())


def test_a_frame_with_other_types_and_numbers_for_names_is_matched_too():
    columns = list(read(pd.DataFrame({0: ["1", "2", "x"], 1: [5, 1, 7]})).columns.values())
    assert conform(pd.DataFrame({1: [6], 0: [2]}), columns).frame.rows() == [("2", 6)]


def test_a_cell_in_the_other_style_changes_no_other_row(save, model):
    new = "grade,sex,day,cost\n1,male,07/04/2024,1.250\n1,male,07/25/2024,950.5\n"
    table = conform(save(new), model[0])
    assert [row[2:] for row in table.frame.rows()] == [
        (datetime(2024, 4, 7), 1250),
        (datetime(2024, 7, 25), 950.5),
    ]
    assert [f.columns for f in table.findings if f.code == "format_changed"] == [
        ("day",),
        ("cost",),
    ]


def test_surprises_are_counted_over_all_batches(save, model, small_blocks):
    rows = "1,male,2024-07-01,1000\n1,robot,soon,99999\n1,,2024-07-01,NA\n" * 100
    shares = []
    batches = list(
        conform_batches(save("grade,sex,day,cost\n" + rows), model[0], on_progress=shares.append)
    )
    assert len(batches) > 5 and sum(shares) == pytest.approx(1)
    frame = pl.concat(batch.frame for batch in batches)
    assert frame["sex"].to_list() == ["male", UNSEEN, None] * 100
    said = {finding.code: finding.message for finding in batches[-1].findings}
    assert said.keys() == {"unseen_category", "unreadable_cells", "out_of_range"}
    assert all(" 100 " in message and "row 2" in message for message in said.values())
    assert batches[-1].rows_read == 300


def test_a_file_plainly_in_another_style_needs_the_option(save, model):
    rows = "".join(f"1,male,07/{day:02}/2024,900\n" for day in range(4, 20))
    path = save("grade,sex,day,cost\n" + rows)
    with pytest.raises(InputError, match=r"'day', row 1, '07/04/2024'.*'07/13/2024'.*date_order="):
        conform(path, model[0])
    first, *_ = conform_batches(path, model[0], ReadOptions(date_order="month-first"))
    assert first.frame["day"][0] == datetime(2024, 7, 4)


def test_parquet_streams_in_order(tmp_path, monkeypatch):
    monkeypatch.setattr("tenfold.tables.formats.columnar.BATCH_CELLS", 10_000)
    pl.DataFrame({"x": range(25_000)}).write_parquet(tmp_path / "a.parquet")
    batches = list(conform_batches(tmp_path / "a.parquet", [Number("x")]))
    assert [(b.frame["x"][0], b.row_numbers[0]) for b in batches] == [
        (n, n + 1) for n in (0, 10_000, 20_000)
    ]


def test_missing_columns_are_all_named(save, model):
    with pytest.raises(InputError, match=r"missing the columns 'grade', 'cost'.*mean 'grades'"):
        conform(save("grades,sex,day\n1,male,2024-07-01\n"), model[0])


def test_unknown_labels_are_refused_and_listed_and_absent_ones_counted(save, model):
    columns, target = model
    table = conform(save("cost,y\n900,7\n950,\n990,007\n"), columns[3:], target=target)
    assert table.frame.rows() == [(900, "7"), (990, "007")]
    assert [finding.code for finding in table.findings] == ["missing_target"]
    with pytest.raises(InputError, match="never saw: '07', 'eight'"):
        conform(save("cost,y\n900,07\n950,eight\n990,7\n"), columns[3:], target=target)


@pytest.fixture
def headerless(save):
    table = read(save("1.5,a,10,100\n2.5,b,20,200\n3.5,a,30,300\n", "train.csv"), target="column_2")
    return [column for column in table.columns.values() if column.name != "column_2"]


@pytest.mark.parametrize("row", ["2,a,15,150", "2,,15,150", "2,15,150", "2,a,15,150,"])
def test_a_file_without_a_header_may_lack_the_target(save, headerless, row):
    table = conform(save(row), headerless)
    assert table.frame.rows() == [(2, 15, 150)]
    assert any(f.code == "target_absent" for f in table.findings) == (row == "2,15,150")


@pytest.mark.parametrize("row", ["2,a,15", "2,15", "7,2,a,15,150"])
def test_a_file_without_a_header_is_never_shifted(save, headerless, row):
    with pytest.raises(InputError, match="no header"):
        conform(save(row), headerless)


def test_bare_messages_suit_a_model_trained_on_labelled_ones(save):
    lines = [f"we will see you at {hour} then, if all goes well" for hour in range(12)]
    table = read(
        save("".join(f"{'ab'[i % 2]}\t{x}\n" for i, x in enumerate(lines))), target="column_1"
    )
    for new in (lines, lines[:1], ["Ok", "call me now please", "yes"]):
        frame = conform(save("\n".join(new)), [table.columns["column_2"]]).frame
        assert frame["column_2"].to_list() == new


def test_a_stored_column_with_repeated_levels_is_refused():
    with pytest.raises(ModelFileError, match="repeated"):
        restore(Column, describe(Category("x", levels=("a", "a"))))
