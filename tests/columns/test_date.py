"""Dates keep the clock that they show, and plain numbers are dates where the name says so."""

from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pandas as pd
import polars as pl
import pytest

from tenfold import InputError
from tenfold.tables.conform import conform
from tenfold.tables.reading import read

BERLIN = ZoneInfo("Europe/Berlin")
MIDNIGHTS = [datetime(2023, 1, 2) + timedelta(days=n) for n in range(0, 360, 9)]
MONDAY = datetime(2023, 6, 5)


def trained(cells, name="at"):
    table = read(pl.DataFrame({name: cells}))
    return table.columns[name], table


def value_of(cell, column):
    return conform(pl.DataFrame({column.name: [cell]}), [column]).frame.item()


def in_berlin(moments, as_text):
    zoned = [moment.replace(tzinfo=BERLIN) for moment in moments]
    return list(map(str, zoned)) if as_text else zoned


@pytest.mark.parametrize("as_text", [False, True])
def test_hours_and_weekdays_are_the_local_ones(as_text):
    column, table = trained(in_berlin(MIDNIGHTS, as_text))
    assert table.frame["at"].to_list() == MIDNIGHTS
    for cell in ("2023-06-05", MONDAY, "2023-06-05T00:00+02:00", MONDAY.replace(tzinfo=BERLIN)):
        assert value_of(cell, column) == MONDAY
    for cell in ("2023-06-04T22:00Z", MONDAY.replace(tzinfo=ZoneInfo("America/New_York"))):
        with pytest.raises(InputError, match=r"'at' has .*trained on dates in (Europe|UTC\+1)"):
            value_of(cell, column)


def test_a_zone_is_refused_where_training_had_none():
    column, _ = trained(MIDNIGHTS)
    for cell in (MONDAY.replace(tzinfo=BERLIN), "2023-06-05 00:00:00+02:00"):
        with pytest.raises(InputError, match="trained on dates without a zone"):
            value_of(cell, column)


@pytest.mark.parametrize("as_text", [False, True])
def test_summer_time_is_no_other_zone_after_a_winter_of_training(as_text):
    column, _ = trained(in_berlin(MIDNIGHTS[:6], as_text))
    assert value_of("2023-06-05 00:00+02:00", column) == MONDAY
    with pytest.raises(InputError, match="trained on dates in"):
        value_of("2023-01-15 00:00+02:00", column)


def test_a_pandas_frame_in_any_zone_keeps_its_clock():
    for zone in ("Asia/Tokyo", UTC, timezone(timedelta(hours=-3.5))):
        frame = pd.DataFrame({"at": pd.DatetimeIndex(MIDNIGHTS).tz_localize(zone)})
        table = read(frame)
        assert table.frame["at"].to_list() == MIDNIGHTS
        assert conform(frame, [table.columns["at"]]).frame.equals(table.frame)


@pytest.mark.parametrize("as_text", [False, True])
def test_the_hour_that_comes_twice_gets_a_notice(as_text):
    start = datetime(2023, 10, 28, 22, tzinfo=UTC)
    hours = [(start + timedelta(hours=n)).astimezone(BERLIN) for n in range(6)]
    _, table = trained(list(map(str, hours)) if as_text else hours)
    assert [moment.hour for moment in table.frame["at"]] == [0, 1, 2, 2, 3, 4]
    assert [finding.code for finding in table.findings] == ["same_local_time"]


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("date", 20230605),
        ("Day", "20230605"),
        ("Date", 45082),
        ("order_date", 45082.0),
        ("Date", 1685923200000),
        ("timestamp", 1685923200),
        ("created_at", "1685923200000000"),
        ("time", 1685923200000000000),
        ("x", "05JUN2023:00:00:00"),
        ("x", "6/5/2023 12:00\u202fAM"),
    ],
)
def test_other_ways_to_write_a_date(name, cell):
    column, table = trained([cell, "6/25/2023"] if "/" in str(cell) else [cell], name)
    assert (table.frame[name][0], value_of(cell, column)) == (MONDAY, MONDAY)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("price", [20230605, 20230606]),
        ("salary", [45082, 45083]),
        ("reaction_time", [45082, 45083]),
        ("population", [1685923200, 1685923201]),
        ("date", [3, 4]),
        ("date", [20230605, 20231345]),
        ("candidates", [45082, 45083]),
    ],
)
def test_numbers_stay_numbers_unless_name_and_range_both_say_date(name, cells):
    assert trained(cells, name)[0].kind == "number"


def test_a_compact_date_is_spelled_back_as_it_came():
    assert trained([20230605], "date")[0].spell(datetime(2024, 2, 29)) == "20240229"
