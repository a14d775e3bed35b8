"""Years, quarters, months and weeks are read in order, and spelled back as they came."""

import warnings
from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

import tenfold
from tenfold.tables.conform import conform
from tenfold.tables.options import ReadOptions
from tenfold.tables.reading import read

MONTHS = [date(1996 + n // 12, n % 12 + 1, 1) for n in range(72)]
QUARTERS = MONTHS[::3]
MONDAYS = [date(2019, 12, 30) + timedelta(weeks=n) for n in range(120)]


def quarter(day):
    return (day.month + 2) // 3


SPELLINGS = {
    "1996Q1": (QUARTERS, lambda d: f"{d.year}Q{quarter(d)}"),
    "1996 Q1": (QUARTERS, lambda d: f"{d.year} Q{quarter(d)}"),
    "1996-Q1": (QUARTERS, lambda d: f"{d.year}-Q{quarter(d)}"),
    "1996q1": (QUARTERS, lambda d: f"{d.year}q{quarter(d)}"),
    "1996K1": (QUARTERS, lambda d: f"{d.year}K{quarter(d)}"),
    "Q1 1996": (QUARTERS, lambda d: f"Q{quarter(d)} {d.year}"),
    "Q1-96": (QUARTERS, lambda d: f"Q{quarter(d)}-{d:%y}"),
    "Q1 FY96": (QUARTERS, lambda d: f"Q{quarter(d)} FY{d:%y}"),
    "1Q96": (QUARTERS, lambda d: f"{quarter(d)}Q{d:%y}"),
    "1996:1": (QUARTERS, lambda d: f"{d.year}:{quarter(d)}"),
    "1996KW01": (QUARTERS, lambda d: f"{d.year}KW{quarter(d):02}"),
    "1996/97 Q1": (QUARTERS, lambda d: f"{d.year}/{(d.year + 1) % 100:02} Q{quarter(d)}"),
    "Q1 1996-1997": (QUARTERS, lambda d: f"Q{quarter(d)} {d.year}-{d.year + 1}"),
    "1996H1": (MONTHS[::6], lambda d: f"{d.year}H{d.month // 6 + 1}"),
    "1996-01": (MONTHS, "{:%Y-%m}".format),
    "1996/01": (MONTHS, "{:%Y/%m}".format),
    "01/1996": (MONTHS, "{:%m/%Y}".format),
    "1996M01": (MONTHS, "{:%YM%m}".format),
    "1996m1": (MONTHS, lambda d: f"{d.year}m{d.month}"),
    "1996MM01": (MONTHS, "{:%YMM%m}".format),
    "1996_01": (MONTHS, "{:%Y_%m}".format),
    "1996:12": (MONTHS, lambda d: f"{d.year}:{d.month}"),
    "1996年1月": (MONTHS, lambda d: f"{d.year}年{d.month}月"),
    "1996 Jan": (MONTHS, "{:%Y %b}".format),
    "1996 JAN": (MONTHS, lambda d: f"{d:%Y %b}".upper()),
    "Jan-96": (MONTHS, "{:%b-%y}".format),
    "Jan 1996": (MONTHS, "{:%b %Y}".format),
    "January 1996": (MONTHS, "{:%B %Y}".format),
    "199601": (MONTHS, "{:%Y%m}".format),
    "2020-W01": (MONDAYS, "{:%G-W%V}".format),
    "2020 W01": (MONDAYS, "{:%G W%V}".format),
    "2020KW52": (MONDAYS, "{:%GKW%V}".format),
    "2020w1": (MONDAYS, lambda d: "{}w{}".format(*d.isocalendar())),
    "pandas' week": (MONDAYS, lambda d: f"{d}/{d + timedelta(6)}"),
    "1996/97": (MONTHS[::12], lambda d: f"{d.year}/{(d.year + 1) % 100:02}"),
    "YR1996": (MONTHS[::12], "YR{:%Y}".format),
    "1996年": (MONTHS[::12], lambda d: f"{d.year}年"),
    "FY1996": (MONTHS[::12], "FY{:%Y}".format),
}


def column_of(cells, name="when", **options):
    table = read(pl.DataFrame({name: cells}), ReadOptions(**options))
    return table.columns[name], table.frame[name]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_periods_are_read_and_later_ones_are_no_surprise(spelling):
    starts, spell = SPELLINGS[spelling]
    cells, known = list(map(spell, starts)), 2 * len(starts) // 3
    column, values = column_of(cells[:known] * 2, "Date")
    assert column.kind == "period"
    assert values.dt.date().to_list() == starts[:known] * 2
    later = conform(pl.DataFrame({"Date": cells}), [column])
    assert (later.frame["Date"].dt.date().to_list(), later.findings) == (starts, ())
    assert list(map(column.spell, later.frame["Date"])) == cells


@pytest.mark.parametrize(
    ("name", "starts", "spell"),
    [
        ("week", MONDAYS, "{:%G-%V}".format),
        ("year_week", MONDAYS[:10], "{:%G_%V}".format),
        ("Week", MONDAYS, lambda d: "{}/{}".format(*d.isocalendar())),
        ("quarter", QUARTERS, lambda d: f"{d.year}-{quarter(d)}"),
        ("quarter", QUARTERS, "{:%Y-%m}".format),
    ],
)
def test_the_name_gives_the_step_where_no_letter_does(name, starts, spell):
    cells = list(map(spell, starts))
    column, values = column_of(cells * 2, name)
    assert values.dt.date().to_list() == starts * 2
    assert list(map(column.spell, values)) == cells * 2


@pytest.mark.parametrize("frequency", ["Q", "M", "W", "W-WED"])
def test_the_periods_of_pandas_start_where_it_says(frequency):
    periods = pd.period_range("2019-11-01", periods=30, freq=frequency)
    table = read(pd.DataFrame({"p": periods}))
    assert table.frame["p"].to_list() == periods.start_time.to_list()
    assert list(map(table.columns["p"].spell, table.frame["p"])) == list(map(str, periods))


def test_weeks_of_other_systems_stay_apart_and_in_order():
    days = [date(2021, 12, 1) + timedelta(n) for n in range(1200)]
    for system in ("%Y-W%U", "%Y-W%W"):
        cells = list(dict.fromkeys(day.strftime(system) for day in days))
        column, values = column_of(cells)
        assert values.is_sorted() and values.n_unique() == len(cells)
        assert list(map(column.spell, values)) == cells


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("year", [1990, 1991, 1992], "period"),
        ("Fiscal Year", ["1990", "1991"], "period"),
        ("price", [1990, 1991, 1992], "number"),
        ("year", [1, 2, 3], "number"),
        ("years_of_service", [1990, 1991], "number"),
        ("month", [199001, 199012], "period"),
        ("month", [199001, 199013, 199014], "number"),
        ("income", [199001, 199012], "number"),
        ("week", [202401, 202452], "period"),
        ("part", ["1234-05", "5678-11"], "category"),
        ("band", ["1990-1999", "2000-2009"], "category"),
        ("day", [f"Jan-{day:02}" for day in range(1, 32)], "category"),
        ("quarter", ["Q1", "Q2", "Q3", "Q4"], "category"),
    ],
)
def test_digits_are_periods_only_where_the_name_and_the_range_say_so(name, cells, kind):
    assert column_of(cells, name)[0].kind == kind


def test_plain_years_stay_the_numbers_that_they_are():
    column, values = column_of([1990, 1991], "year")
    assert (column.is_time, values.to_list(), column.spell(1992.0)) == (True, [1990, 1991], "1992")


def test_a_date_stands_for_its_period():
    column, _ = column_of(["1996Q1", "1996Q2"])
    for cells in (["1996-05-17"], [date(1996, 5, 17)], ["17 May 1996"]):
        assert conform(pl.DataFrame({"when": cells}), [column]).frame.item() == datetime(1996, 4, 1)
    declared, _ = column_of(QUARTERS, kind={"when": "period"})
    assert declared.spell(datetime(2005, 10, 1)) == "2005Q4"
    assert column_of(["1990", "1991"], kind={"when": "period"})[0].kind == "period"


def test_a_model_follows_quarters_beyond_the_last_one_seen(tmp_path):
    rng = np.random.default_rng(0)
    step = np.repeat(np.arange(80), 4)
    sales = 3.0 * step + 20 * (step % 4 == 3) + rng.normal(size=len(step))
    when = [f"{1990 + n // 4} Q{n % 4 + 1}" for n in step]
    frame = pl.DataFrame({"when": when, "x": rng.normal(size=len(step)), "sales": sales})
    study = tenfold.fit(frame.head(300), "sales", effort="quick", by="when")
    assert "time_order" in [finding.code for finding in study.findings]
    assert all(" Q" in group.level for group in study.assessment.by["when"])
    study.save(tmp_path / "out")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        answers = tenfold.load(tmp_path / "out").predict_frame(frame.tail(20), reasons=1)
    assert np.abs(answers["prediction"].to_numpy() - sales[-20:]).mean() < 8
    assert answers["reason_1"][-1].startswith("when = 2009 Q4 (+")
