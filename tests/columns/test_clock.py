"""A duration of two fields is read as training wrote it, or not at all."""

import polars as pl
import pytest

from tenfold import InputError, read_table
from tenfold.tables.conform import conform
from tenfold.tables.reading import read


def seconds(cell, trained, name="lap"):
    column = read(pl.DataFrame({name: trained})).columns[name]
    return conform(pl.DataFrame({name: [cell]}), [column]).frame.item()


def test_two_fields_follow_training():
    assert seconds("1:30", ["1:02:33", "59:10"]) == 90
    assert seconds("1:30", ["1:30:00", "2:10:05"], "hours worked") == 5400
    with pytest.raises(InputError, match=r"'1:30' could be hours and minutes.*'2:10:05'"):
        seconds("1:30", ["1:30:00", "2:10:05"])


@pytest.mark.parametrize("space", ["\u202f", "\u00a0", "\u2009", ""])
def test_any_space_may_stand_before_pm(space):
    frame = pl.DataFrame({"at": [f"2:30{space}PM", f"9:00{space}AM"]})
    assert read_table(frame)["at"].to_list() == [14.5, 9]
