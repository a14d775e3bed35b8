"""Units, bounds, clocks, codes and tags: what each is read as, and how it is shown again."""

import random
from datetime import date, datetime, time, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

from tenfold.tables.conform import conform
from tenfold.tables.options import ReadOptions
from tenfold.tables.reading import read


def typed(cells, name="x", **options):
    """Return the values, the column and the codes of the findings. New rows must read alike."""
    frame = pl.DataFrame({name: cells})
    table = read(frame, ReadOptions(**options))
    values, column = table.frame[name].to_list(), table.columns[name]
    assert conform(frame, [column]).frame[name].to_list() == values
    return values, column, [finding.code for finding in table.findings]


@pytest.mark.parametrize(
    ("cells", "values", "shown", "codes"),
    [
        (["91 kg", "70.5kg", "64 KG", "80"], [91, 70.5, 64, 80], "91 kg", []),
        (["1,5 km", "2 km", "300 m"], [1.5, 2, 0.3], "1.5 km", ["converted_units"]),
        (["2 lbs", "1 lb", "8 oz"], [2, 1, 0.5], "2 lb", ["converted_units"]),
        (["100 °C", "20°C", "32 °F"], [100, 20, 0], "100 °C", ["converted_units"]),
        (["5'11\"", "6'0\"", "5 ft 2 in"], [71, 72, 62], "71 in", []),
        (["$56.7M", "$900K", "$1.2bn", "$3m", "$0"], [567e5, 9e5, 12e8, 3e6, 0], "$56,700,000", []),
        (["12K", "1.5M", "950", "2m"], [12e3, 15e5, 950, 2e6], "12,000", []),
        (["293 K", "300 K"], [293, 300], "293 K", []),
        (["1 bedroom", "3 bedrooms", "2 Bedrooms"], [1, 3, 2], "1 bedroom", []),
        (["850 sq ft", "1,200 sq. ft."], [850, 1200], "850 ft²", []),
        (["90 min", "2 h", "45 mins"], [90, 120, 45], "90 min", ["converted_units"]),
        (["5 kg", "6 kg", "7 l"], [5, 6, 7], "5 kg", ["mixed_units"]),
        (["18.9 kmpl", "20 kmpl"], [18.9, 20], "18.9 kmpl", []),
        (["2 MW", "3 MW", "5 mW"], [2, 3, 5e-9], "2 MW", ["converted_units"]),
        (["1.5L", "2L", "500ml"], [1.5, 2, 0.5], "1.5 l", ["converted_units"]),
        (["<0.5", "1.2", "3.4", "> 100", "7"], [0.5, 1.2, 3.4, 100, 7], "0.5", ["bounds"]),
        (["14:05", "9:30", "00:00"], [14 + 5 / 60, 9.5, 0], "14:05", []),
        (["2:30 PM", "12:00 am", "9 a.m.", "8.30pm"], [14.5, 0, 9, 20.5], "14:30", []),
        ([time(14, 30), time(0, 0, 36)], [14.5, 0.01], "14:30", []),
        (["1:02:33", "59:10", "0:45:00"], [3753, 3550, 2700], "1:02:33", []),
        (["1:02:33", "2:10:01"], [3753, 7801], "1:02:33", []),
        (["26:00:00", "10:30:15"], [93600, 37815], "26:00:00", []),
        (["0 days 01:02:33", "1 day, 0:00:01.5"], [3753, 86401.5], "1:02:33", []),
        (["1h 30m", "45m", "2h", "PT1M5S"], [5400, 2700, 7200, 65], "1:30:00", []),
        ([timedelta(seconds=3753), timedelta(days=1)], [3753, 86400], "1:02:33", []),
    ],
    ids=lambda value: str(value[0]) if isinstance(value, list) and value else "",
)
def test_amounts_are_read_and_shown_in_their_own_form(cells, values, shown, codes):
    found, column, said = typed(cells)
    assert found == pytest.approx(values)
    assert (column.spell(found[0]), said) == (shown, codes)


@pytest.mark.parametrize(
    "cells",
    [
        ["1", "2", "2-", "3", "3-", "4"],
        ["<=50K", ">50K"],
        ["< 1 year", "1 year", "2 years", "10+ years"],
        ["1st", "2nd", "3rd"],
        ["3G", "4G", "5G"],
        ["1 May", "2 May", "5 June"],
        ["1980s", "1990s"],
        ["1. Low", "2. Low", "3. High"],
        ["Yes, always", "Yes, sometimes", "No, never", "No, sometimes", "No", "Yes"],
        [f"{row}{seat}" for row in range(1, 9) for seat in "ABCDEF"],
        [f"{n} {street}" for n in range(1, 9) for street in ("Elm", "Oak", "Main", "High")],
        ["250.1", "250.10", "V45.8", *(f"{400 + n}.{n % 9}" for n in range(58))],
        [*(str(400 + n) for n in range(58)), "V45", "E878"],
        [str(10**19 + n) for n in range(30)],
        [10**17 + n for n in range(30)],
        ["AS", "EU", "NA"],
        ["+", "-"],
        ["had", "khad", "khAd", "khid", "khId"],
        ["Paris, TX", "Paris, FR", "Austin, TX", "Nice, FR", "Remote"],
    ],
    ids=lambda cells: str(cells[-1]),
)
def test_codes_keep_every_level(cells):
    values, column, _ = typed([*cells * 5, None])
    assert column.kind == "category"
    assert values == [*map(str, cells * 5), None]


def test_careless_padding_and_a_typing_slip_leave_numbers_as_they_are():
    rng = random.Random(0)
    values = [rng.randrange(10, 60) / 10 for _ in range(2000)]
    cells = [rng.choice(["{:.1f}", "{:.2f}"]).format(value) for value in values]
    assert typed([*cells, "4x"])[0] == [*values, None]


def test_tags_are_a_set_in_any_spelling():
    cells = ["wifi;pool", "Pool; WiFi", "spa|wifi", "spa", "pool, spa, secret", None] * 1
    values, column, _ = typed(cells)
    assert values == ["pool;wifi", "pool;wifi", "spa;wifi", "spa", "pool;secret;spa", None]
    assert (column.kind, column.levels) == ("tags", ("pool", "spa", "wifi"))
    assert typed([["b", "a"], ["a"], ["b", "c"], ["c", "a"]])[0] == ["a;b", "a", "b;c", "a;c"]


@pytest.mark.parametrize(
    ("name", "first", "last"),
    [
        ("x", -87, -22),
        ("x", -87, -70),
        ("x", -30, 0),
        ("x", 1, 6),
        ("x", -3, 28),
        ("dob", -105, -30),
    ],
)
def test_two_digit_years_stay_together(name, first, last):
    now = date.today().year
    years = range(now + first, now + last + 1)
    values, _, _ = typed([f"03/25/{year % 100:02}" for year in years], name)
    assert values == [datetime(year, 3, 25) for year in years]


def test_one_new_row_keeps_the_century_of_training():
    _, column, codes = typed([f"03/25/{year}" for year in range(40, 99)])
    assert conform(pl.DataFrame({"x": ["03/25/44"]}), [column]).frame["x"][0].year == 1944
    assert codes == ["two_digit_years"]


@pytest.mark.parametrize(
    "cell",
    [
        *("1. März 2024", "Freitag, 1. März 2024", "01-Mrz-24", "1er mars 2024", "1 marzo 2024"),
        *("1 de marzo de 2024", "1 de março de 2024", "1 maart 2024", "1 mrt. 2024"),
        *("1 marca 2024 r.", "1. března 2024", "2024. március 1.", "1 марта 2024 г."),
        *("1. maaliskuuta 2024", "MARS 2024"),
    ],
)
def test_month_names_in_other_languages(cell):
    assert typed([cell])[0] == [datetime(2024, 3, 1)]


@pytest.mark.parametrize("code", [-999, 9999, -99, 999.9])
def test_a_code_far_from_the_other_values_is_missing(code):
    numbers = np.random.default_rng(0).normal(50, 5, 200).round(1).tolist()
    values, column, codes = typed(numbers + [float(code)] * 16)
    assert (values, codes) == (numbers + [None] * 16, ["missing_codes"])
    assert (column.low, column.high) == (min(numbers), max(numbers))
    assert typed([*numbers, float(code)], kind={"x": "number"})[0][-1] == code


def test_nines_within_reach_of_the_other_values_are_values():
    rng = np.random.default_rng(0)
    gains = np.where(rng.random(300) < 0.08, rng.integers(500, 15_000, 300), 0).tolist()
    for numbers in (gains + [99999] * 3, [9, 19, 49, 79] * 9 + [999] * 3, [*range(1000)]):
        assert typed(numbers)[0] == numbers


def target_of(labels, inputs=None, **options):
    frame = pd.DataFrame({"x": range(len(labels)) if inputs is None else inputs, "y": labels})
    return read(frame, target="y", **options).columns["y"]


@pytest.mark.parametrize("rows", [300, 3000])
@pytest.mark.parametrize("seed", range(5))
def test_counts_are_numbers_and_integer_labels_are_classes(rows, seed):
    rng = np.random.default_rng(seed)
    for mean in (0.25, 0.7, 1.5, 0.3 * np.exp(0.6 * rng.normal(size=rows))):
        assert target_of(rng.poisson(mean, rows)).kind == "number"
    for shares in ([1, 1, 1], [44, 20, 36], [70, 15, 15], [9, 1], [1] * 10, [54, 18, 12, 11, 5]):
        labels = rng.choice(len(shares), rows, p=np.divide(shares, sum(shares)))
        assert target_of(labels).kind == "category"


def test_labels_that_the_inputs_tell_apart_are_never_merged():
    rng = np.random.default_rng(0)
    labels = rng.choice(["Polish", "polish", "wax"], 300)
    noise = rng.normal(size=300)
    assert len(target_of(labels, noise).levels) == 2
    assert len(target_of(labels, noise + 3 * (labels == "Polish")).levels) == 3


@pytest.mark.parametrize(
    "labels", [[0.5, 1.0], [1.0, 2.0], [1, 2], ["1", "2"], [False, True], ["a", "b"]], ids=str
)
@pytest.mark.parametrize("dtype", [None, "category", object])
def test_labels_come_back_in_the_type_that_they_came_in(labels, dtype):
    found = target_of(pd.Series(labels * 3, dtype=dtype), task="classification").labels().tolist()
    assert [(type(x), x) for x in found] == [(type(x), x) for x in labels]
