"""Rows that are sums of others are left out, from any format, and honest rows never are."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tenfold.tables.conform import conform
from tenfold.tables.options import ReadOptions
from tenfold.tables.reading import read
from tenfold.tables.totals import total_rows

AMOUNTS = {
    "money": lambda rng, n: rng.lognormal(5, 1, n).round(2),
    "counts": lambda rng, n: rng.poisson(40, n).astype(float),
    "signed": lambda rng, n: rng.normal(size=n),
}


def found(*columns):
    frame = pl.DataFrame({str(i): np.array(values, float) for i, values in enumerate(columns)})
    return np.flatnonzero(total_rows(frame.fill_nan(None), frame)).tolist()


def report(blocks, subtotals, grand):
    """Lay out blocks with their totals "before", "after" or None. Return values and totals."""

    def beside(rows, total, place):
        return [(total, True)] * (place == "before") + rows + [(total, True)] * (place == "after")

    rows = [row for b in blocks for row in beside([(x, False) for x in b], sum(b), subtotals)]
    values, is_total = zip(*beside(rows, sum(map(sum, blocks)), grand), strict=True)
    return np.array(values), np.flatnonzero(is_total).tolist()


PLACES = st.sampled_from(["before", "after", None])


@settings(max_examples=150, deadline=None)
@given(st.integers(0, 10**6), st.sampled_from(list(AMOUNTS)), PLACES, PLACES)
def test_totals_are_found_wherever_they_stand(seed, kind, subtotals, grand):
    rng = np.random.default_rng(seed)
    blocks = [AMOUNTS[kind](rng, n) for n in rng.integers(2, 20, rng.integers(8, 15))]
    values, totals = report(blocks, subtotals, grand)
    rates = rng.random(len(values))
    assert found(rates, values) == totals


@pytest.mark.parametrize("subtotals", ["after", None])
@pytest.mark.parametrize(("row_digits", "total_digits"), [(0, 0), (2, 0), (9, 1), (0, -1)])
def test_totals_may_be_rounded(subtotals, row_digits, total_digits):
    values, totals = report(np.random.default_rng(0).lognormal(7, 1, (8, 12)), subtotals, "after")
    rounded = values.round(row_digits)
    rounded[totals] = values[totals].round(total_digits)
    assert found(rounded) == totals


def test_a_row_that_misses_the_sum_by_more_than_rounding_stays():
    values = np.random.default_rng(0).integers(100, 900, 100)
    assert found([*values, values.sum() + 9]) == [100]
    assert found([*values, values.sum() + 61]) == []


def test_levels_of_subtotals_and_groups_of_one_row():
    rng = np.random.default_rng(0)
    values, totals = [], []
    for sizes in ([3, 1, 4], [5, 2], [2, 2, 1, 6]):
        own, places = report([AMOUNTS["money"](rng, n) for n in sizes], "after", "after")
        totals += [len(values) + place for place in places]
        values += own.tolist()
    grand = sum(values) / 3
    assert found([*values, grand]) == [*totals, len(values)]


@pytest.mark.parametrize(("n_below", "expected"), [(3, [50]), (4, [])])
def test_a_few_other_rows_may_follow_a_total(n_below, expected):
    values = AMOUNTS["money"](np.random.default_rng(0), 50)
    assert found([*values, values.sum(), *values[:n_below] / 7, np.nan]) == expected


def test_small_counts_add_up_beyond_chance_only_in_numbers():
    counts = np.random.default_rng(0).poisson(2, (2, 25, 8))
    (first, totals), (second, _) = (report(own, "after", None) for own in counts)
    assert found(first, second) == totals
    assert found([*counts[0].ravel(), counts[0].sum()]) == [200]
    assert found([2, 1, 4, 7]) == []


def test_long_blocks_and_wide_tables():
    rng = np.random.default_rng(0)
    values, totals = report(rng.lognormal(size=(3, 20_000)), "before", None)
    assert found(values) == totals
    values, totals = report(rng.lognormal(size=(1, 60)), None, "after")
    assert found(*rng.random((200, 61)), values) == totals


def fibonacci(n, first=1.0, second=1.0):
    return [first, *fibonacci(n - 1, second, first + second)] if n else []


DOSES = np.random.default_rng(0).lognormal(size=40)
HONEST = {
    "zeros": [0] * 50,
    "Fibonacci": fibonacci(30),
    "like Fibonacci": fibonacci(12, 3.17, 0.291),
    "doubling": [1, *2.0 ** np.arange(25)],
    "doubling, nearly": 2.0 ** np.arange(21),
    "cumulative": DOSES.cumsum(),
    "visits": [1, 2, 3] * 100,
    "a grid": [1 / 3, 2 / 3, 1] * 30,
    "doses by weight": np.outer(DOSES, [1, 2, 3]).ravel(),
    "copies": DOSES.repeat(2),
    "shares": [50, 30, 15, 5],
    "one accident": [*DOSES, DOSES[-2:].sum()],
    "huge": [1e308, 1.7e308, 1.1e308, 1e-320, 1.5e308],
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", HONEST)
def test_a_series_that_adds_up_by_its_nature_is_kept(name):
    values = np.array(HONEST[name], float)
    assert found(values) == found(values[::-1], values[::-1] / 2) == []


@settings(max_examples=150, deadline=None)
@given(st.integers(0, 10**6), st.sampled_from([3, 5, 12, 60, 2000]), st.sampled_from([0.1, 1, 5]))
def test_small_counts_are_kept(seed, n_rows, mean):
    counts = np.random.default_rng(seed).poisson(mean, (4, n_rows))
    assert found(counts[0], counts[1], counts[2] - counts[3]) == []


def sales(label):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {
            "day": [date(2024, 1, 1) + timedelta(i) for i in range(40)],
            "year": rng.integers(2020, 2023, 40),
            "size": rng.choice(["S", "L"], 40),
            "rate": rng.random(40).round(3),
            "sold": rng.integers(1, 5, 40),
            "income": AMOUNTS["money"](rng, 40),
        }
    )
    total = [label, label, label, 0.5, rows["sold"].sum(), rows["income"].sum().round(2)]
    return rows, pd.concat([rows, pd.DataFrame([total], columns=rows.columns)], ignore_index=True)


@pytest.mark.parametrize("label", ["Total", "合計", None])
@pytest.mark.parametrize("form", ["pandas", "polars", "csv", "xlsx", "parquet"])
@pytest.mark.parametrize("target", ["income", "sold", None])
def test_every_format_gives_the_table_without_its_total(tmp_path, label, form, target):
    rows, source = sales(label)
    if form != "pandas":
        source = pl.read_csv(source.to_csv(index=False).encode())
    if form not in ("pandas", "polars"):
        getattr(source, f"write_{form.replace('xlsx', 'excel')}")(tmp_path / f"sales.{form}")
        source = tmp_path / f"sales.{form}"
    options = ReadOptions(order={"size": ["S", "L"]})

    table = read(source, options, target=target)

    assert table.frame.equals(read(rows, options, target=target).frame)
    assert "1 row that is the sum of others (row 41)" in table.findings[0].message


def test_a_total_that_looks_like_a_code_for_missing():
    assert read(pl.DataFrame({"n": [*[30, 31, 29] * 11, 9, 999]})).frame.height == 34


@pytest.mark.parametrize(("last", "height"), [(7, 3), (90, 3), (5, 4)])
def test_a_label_settles_a_row_that_is_at_least_the_sum(last, height):
    firms = pl.DataFrame({"firm": ["BP", "Eni", "Shell", "Total"], "wells": [2, 1, 4, last]})
    assert read(firms).frame.height == read(firms.reverse()).frame.height == height


def test_new_rows_and_an_estimators_rows_are_all_kept():
    rows, with_total = sales("Total")
    assert conform(with_total, list(read(rows).columns.values())).frame.height == 41
    assert read(with_total, keep_totals=True).frame.height == 41
