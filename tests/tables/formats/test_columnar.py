"""What pandas saves as Parquet or Feather gives the cells that the frame itself gives."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pandas as pd
import polars as pl
import pytest

from tenfold import InputError, read_table
from tenfold.tables.reading import read

arrow = pytest.importorskip("pyarrow")
parquet = pytest.importorskip("pyarrow.parquet")


@pytest.fixture(params=["frame", "to_parquet", "to_feather"])
def saved(request, tmp_path):
    def write(frame):
        if request.param == "frame":
            return frame
        getattr(frame, request.param)(tmp_path / "data")
        return tmp_path / "data"

    return write


@pytest.mark.parametrize("years", [range(2000, 12_003), [2004, 2000, 2001]], ids=["range", "list"])
def test_a_named_index_is_the_first_column(saved, monkeypatch, years):
    monkeypatch.setattr("tenfold.tables.formats.columnar.BATCH_CELLS", 1)
    frame = pd.DataFrame({"x": 0.5}, pd.Index(years, name="year"))
    assert read_table(saved(frame)).rows() == [(year, 0.5) for year in years]


def test_an_index_without_a_name_is_no_column(saved):
    assert read(saved(pd.DataFrame({"x": 0.5}, [7, 2, 4]))).source.columns == ["x"]


@pytest.mark.parametrize("bins", [2, [0, 5, 10, 20]], ids=str)
def test_the_bands_of_cut_are_ordered_levels(tmp_path, bins):
    frame = pd.DataFrame({"band": pd.cut(pd.Series([12, 1, 1, 7]), bins, right=bins == 2)})
    frame.index = pd.RangeIndex(2000, 2004, name="year")
    frame.to_feather(tmp_path / "a")
    table = read(tmp_path / "a")
    assert table.columns["band"].levels == tuple(map(str, frame["band"].cat.categories))
    assert table.frame.equals(read_table(frame))


def test_a_category_may_have_gaps(saved):
    frame = pd.DataFrame({"size": pd.Categorical(["S", None, "L"], ["S", "L"], ordered=True)})
    table = read(saved(frame))
    assert table.frame["size"].to_list() == ["S", None, "L"]
    assert table.columns["size"].levels == ("S", "L")


def test_periods_are_their_text(saved):
    frequencies = ["Y", "Q", "Q-MAR", "M", "2M", "W", "W-WED", "D", "h", "min", "s"]
    starts = ["1990-01-05 10:11:12", None, "1969-12-25"]
    frame = pd.DataFrame({each: pd.PeriodIndex(starts, freq=each) for each in frequencies})
    text = [tuple(None if p is pd.NaT else str(p) for p in row) for row in frame.to_numpy()]
    assert read(saved(frame)).source.rows() == text


def test_times_keep_their_zone(saved):
    berlin = datetime(2023, 6, 5, tzinfo=ZoneInfo("Europe/Berlin"))
    offsets = pd.to_datetime(["2023-06-05 00:00-03:30", None])
    cells = read(saved(pd.DataFrame({"named": [berlin, None], "offset": offsets}))).source
    assert cells["named"].dtype == pl.Datetime("us", "Europe/Berlin")
    assert cells.rows() == [(berlin, "2023-06-05 00:00:00-03:30"), (None, None)]


def test_a_valid_file_that_cannot_be_read_is_not_called_damaged(tmp_path):
    parquet.write_table(arrow.table([[1], [2]], names=["a", "a"]), tmp_path / "twice")
    runs = arrow.table({"a": arrow.RunEndEncodedArray.from_arrays([2], [7])})
    with arrow.ipc.new_file(tmp_path / "runs", runs.schema) as file:
        file.write_table(runs)
    for path in (tmp_path / "twice", tmp_path / "runs"):
        with pytest.raises(InputError, match="unsupported"):
            read_table(path)
        path.write_bytes(path.read_bytes()[:-20])
        with pytest.raises(InputError, match="cut short"):
            read_table(path)
