import numpy as np
import pandas as pd
import pytest

import tenfold
from tenfold import InputError

DAYS = pd.date_range("2024-01-01", periods=140)
MONTHS = pd.date_range("2019-01-01", periods=60, freq="MS")


def stores(times=DAYS, names=("a", "b", "c")):
    rows = pd.MultiIndex.from_product([names, times], names=["store", "date"]).to_frame(index=False)
    sizes = np.repeat(100 * np.arange(1, len(names) + 1), len(times))
    weekend = rows["date"].dt.day_of_week >= 5
    return rows.assign(y=np.random.default_rng(0).poisson(sizes * (1 + weekend / 2)))


def orders(n_days=60):
    random = np.random.default_rng(0)
    size = 40 * n_days
    seconds = 86_400 * random.integers(n_days, size=size) + random.integers(30_000, 70_000, size)
    return pd.DataFrame(
        {
            "at": DAYS[0] + pd.to_timedelta(seconds, "s"),
            "store": random.choice(["a", "b"], size),
            "customer": random.integers(900, size=size).astype(str),
            "y": random.uniform(5, 15, size),
        }
    )


def monthly(last=1.0):
    values = 1000 + 200 * np.sin(MONTHS.month) + np.random.default_rng(0).normal(0, 20, 60)
    return pd.DataFrame({"month": MONTHS, "y": values * np.r_[np.ones(59), last]})


def codes(outcome):
    return {finding.code for finding in outcome.findings}


def test_rows_in_any_order_give_the_same_sorted_forecast():
    rows = stores().assign(visitors=np.arange(420) % 97, region=lambda own: own["store"] == "a")
    outcome = tenfold.forecast(rows.sample(frac=1, random_state=0), "y", 7)
    assert outcome.frame.equals(tenfold.forecast(stores(), "y", 7).frame)
    assert outcome.frame.columns == ["store", "date", "prediction", "low_90", "high_90"]
    assert outcome.frame.equals(outcome.frame.sort("store", "date"))
    expected = np.outer([100, 200, 300], [1, 1, 1, 1, 1, 1.5, 1.5]).ravel()
    np.testing.assert_allclose(outcome.frame["prediction"], expected, rtol=0.08)
    summary = outcome.summary()
    assert (summary["step"], summary["season"], summary["series"]) == ("day", 7, ["store"])
    assert summary["test"]["mase"]["value"] < summary["test"]["mase"]["baseline"]


@pytest.mark.parametrize(
    ("start", "frequency", "layout", "step", "season"),
    [
        ("2024-01-01", "D", "%d/%m/%Y", "day", 7),
        ("2024-01-01", "D", "%a, %b %d, %Y", "day", 7),
        ("2024-01-01", "D", "%Y%m%d", "day", 7),
        ("2024-01-01", "B", "%d.%m.%y", "business day", 5),
        ("2024-01-01 09:00", "bh", "%Y-%m-%d %H:%M", "business hour", 8),
        ("2024-01-13", "h", "%m/%d/%Y %I:%M %p", "hour", 24),
        ("2024-01-01", "30min", "%Y-%m-%dT%H:%M:%S.000Z", "half hour", 48),
        ("2019-01-07", "W-MON", "%G-W%V", "week", 52),
        ("2019-01-06", "2W", "%Y-%m-%d", "2 weeks", 26),
        ("2010-01-01", "MS", "%Y %b", "month", 12),
        ("2010-01-31", "ME", "%Y-%m-%d", "month", 12),
        ("1990-03-31", "QE", "%Y-%m-%d", "quarter", 4),
        ("1900-01-01", "YS", "%Y", "year", 1),
    ],
)
def test_the_step_is_found_and_the_time_spelled_as_in_the_file(
    save, start, frequency, layout, step, season
):
    cells = pd.date_range(start, periods=110, freq=frequency).strftime(layout)
    rows = pd.DataFrame({"date": cells[:100], "y": np.arange(100) + 0.5}).drop([20, 21])
    outcome = tenfold.forecast(save(rows.to_csv(index=False)), "y", 10)
    assert outcome.frame["date"].to_list() == cells[100:].to_list()
    assert (outcome.result.step, outcome.result.season) == (step, season)


def test_a_year_beside_a_month_is_one_time():
    rows = monthly().assign(year=MONTHS.year, month=MONTHS.strftime("%b"))
    frame = tenfold.forecast(rows, "y", 2).frame
    assert frame.select("year", "month").rows() == [(2024, "Jan"), (2024, "Feb")]


def test_a_plain_count_can_be_named_as_the_time():
    rows = pd.DataFrame({"t": range(1, 31), "y": np.arange(30.0)})
    assert tenfold.forecast(rows, "y", 2, time_column="t").frame["t"].to_list() == [31, 32]


@pytest.mark.parametrize("end", ["2023-10-29 00:00", "2023-11-02 00:00", "2024-03-31 00:00"])
def test_hours_follow_the_clock_through_its_changes(end):
    hours = pd.date_range(end=end, periods=400, freq="h", tz="Europe/Berlin")
    ahead = pd.date_range(hours[-1], periods=25, freq="h")[1:]
    outcome = tenfold.forecast(pd.DataFrame({"at": hours, "y": 10.0 + hours.hour}), "y", 24)
    assert pd.DatetimeIndex(outcome.frame["at"].to_pandas()).as_unit(ahead.unit).equals(ahead)
    np.testing.assert_allclose(outcome.frame["prediction"], 10 + ahead.hour, atol=0.3)
    assert "summed_rows" not in codes(outcome)


def test_single_orders_are_summed_by_day_without_the_unfinished_one():
    rows = orders().assign(weekday=lambda own: own["at"].dt.day_name())
    outcome = tenfold.forecast(rows[rows["at"] < "2024-02-29 16:00"], "y", 3)
    assert (outcome.result.step, outcome.result.series) == ("day", ["store"])
    assert {"summed_rows", "unfinished_step"} <= codes(outcome)
    np.testing.assert_allclose(outcome.frame["prediction"], 200, rtol=0.2)


@pytest.mark.parametrize(("n_repeats", "are_zeros"), [(8, True), (1, False)])
def test_days_without_a_row_are_zero_only_among_orders(n_repeats, are_zeros):
    days = np.random.default_rng(0).choice(pd.date_range("2023-01-01", periods=300), 95, False)
    rows = pd.DataFrame({"date": np.r_[days, days[:n_repeats]], "y": 10.0})
    assert (tenfold.forecast(rows, "y", 7).frame["prediction"].mean() < 7) == are_zeros


@pytest.mark.parametrize(("n_high", "least", "most"), [(1, 40, 110), (10, 3500, 6500)])
def test_one_wild_value_counts_little_and_a_lasting_rise_in_full(n_high, least, most):
    rows = pd.DataFrame({"date": DAYS, "y": np.random.default_rng(0).poisson(50, 140)})
    rows.loc[130 : 129 + n_high, "y"] = 5000
    assert least < tenfold.forecast(rows, "y", 7).frame["prediction"].mean() < most


def test_orders_with_several_labels_name_the_option():
    rows = orders().assign(paid=lambda own: np.where(own.index % 3, "cash", "card"))
    outcome = tenfold.forecast(rows, "y", 3)
    assert outcome.result.n_series == 1
    assert any("series=['store']" in finding.message for finding in outcome.findings)
    assert tenfold.forecast(rows, "y", 3, series=["store", "paid"]).result.n_series == 4


def test_days_are_summed_into_whole_months():
    rows = pd.DataFrame({"date": pd.date_range("2022-01-20", "2024-06-28"), "y": 10.0})
    outcome = tenfold.forecast(rows, "y", 2, step="month")
    assert [finding.code for finding in outcome.findings].count("unfinished_step") == 2
    np.testing.assert_allclose(outcome.frame["prediction"], 310, rtol=0.02)


@pytest.mark.parametrize(("last", "is_unfinished"), [(0.4, True), (0.8, True), (0.95, False)])
def test_a_last_value_far_under_its_forecast_is_left_out(last, is_unfinished):
    outcome = tenfold.forecast(monthly(last), "y", 3)
    assert ("unfinished_step" in codes(outcome)) == is_unfinished
    np.testing.assert_allclose(
        outcome.frame["prediction"], 1000 + 200 * np.sin([1, 2, 3]), rtol=0.04
    )
    assert not codes(tenfold.forecast(monthly(last), "y", 3, keep_last=True))


def test_late_stopped_and_empty_series():
    rows = stores(names=("a", "new", "paused", "shut", "zero"))
    rows.loc[rows["store"] == "zero", "y"] = 0
    rows = rows[(rows["store"] != "new") | (rows["date"] >= DAYS[-2])]
    rows = rows[(rows["store"] != "paused") | (rows["date"] < DAYS[-7])]
    rows = rows[(rows["store"] != "shut") | (rows["date"] < DAYS[-8])]
    outcome = tenfold.forecast(rows, "y", 7)
    first = outcome.frame.to_pandas().groupby("store").first()
    assert list(first.index) == ["a", "new", "paused", "zero"]
    assert "'shut'" in next(own.message for own in outcome.findings if own.serious)
    widths = (first["high_90"] - first["low_90"]) / first["prediction"]
    assert widths["new"] > 3 * widths["a"]
    assert first.loc["zero", "prediction"] == 0
    assert "The series that are forecast worst" in outcome.report()


def test_counts_stay_whole_and_above_zero_and_absent_rows_are_zeros():
    rows = stores().assign(y=np.random.default_rng(0).poisson(0.7, 420))
    rows.loc[rows["date"].isin(DAYS[[0, -1]]), "y"] = 1
    frame = tenfold.forecast(rows, "y", 7).frame
    assert frame["low_90"].min() == 0
    assert (frame["high_90"] % 1 == 0).all()
    assert tenfold.forecast(rows[rows["y"] > 0], "y", 7).frame.equals(frame)


@pytest.mark.parametrize(("lowest", "goes_below"), [(1, False), (-1, True)])
def test_only_a_series_that_was_negative_goes_below_zero(lowest, goes_below):
    rows = pd.DataFrame({"date": DAYS, "y": np.linspace(140, lowest, 140)})
    assert (tenfold.forecast(rows, "y", 14).frame["low_90"].min() < 0) == goes_below


@pytest.mark.parametrize("n_values", range(2, 14))
def test_a_very_short_series_gets_a_forecast_and_a_report(n_values):
    outcome = tenfold.forecast(monthly()[:n_values], "y", 2, level=0.8)
    _, middle, low, high = outcome.frame.row(0)
    assert outcome.frame.columns[-1] == "high_80"
    assert low < middle - 100 < middle + 100 < high
    assert sum(method.weight for method in outcome.result.leaderboard) == pytest.approx(1)
    assert "nan" not in outcome.verdict
    assert "<svg" in outcome.report()


@pytest.fixture
def promoted():
    """Return the past, the future's inputs, and what the future should bring."""
    rows = stores()
    rows["deal"] = np.random.default_rng(1).choice(["no", "yes"], len(rows), p=[0.8, 0.2])
    rows["y"] *= 1 + (rows["deal"] == "yes")
    is_past = rows["date"] < DAYS[-7]
    return rows[is_past], rows[~is_past].drop(columns="y"), rows[~is_past]["y"]


def test_an_input_counts_only_if_it_is_known_ahead(promoted):
    past, future, actual = promoted
    without = tenfold.forecast(past, "y", 7).frame
    assert without.equals(tenfold.forecast(past.drop(columns="deal"), "y", 7).frame)
    known = tenfold.forecast(past, "y", 7, future=future[::-1]).frame
    errors = [np.abs(own["prediction"].to_numpy() - actual).mean() for own in (known, without)]
    assert errors[0] < errors[1] / 2
    assert known.equals(tenfold.forecast(past, "y", 7, future=future.assign(y=1e6)).frame)
    assert "unused_inputs" in codes(tenfold.forecast(past[-20:], "y", 7, future=future))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows[:-1], "lacks a row for 1 step .* 2024-05-19 of 'c'"),
        (lambda rows: rows.assign(deal=rows["deal"].shift()), "lacks 'deal' .* 2024-05-13 of 'a'"),
        (lambda rows: rows.drop(columns="deal"), "no input .* 'deal'"),
        (lambda rows: rows.drop(columns="date"), "need the time"),
    ],
)
def test_future_rows_that_lack_something_are_refused(promoted, change, message):
    past, future, _ = promoted
    with pytest.raises(InputError, match=message):
        tenfold.forecast(past, "y", 7, future=change(future))


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (stores().drop(columns="date"), {}, "No column holds dates .* time_column="),
        (stores(), {"time_column": "store"}, "'store' cannot be the time"),
        (monthly().assign(paid=MONTHS + pd.Timedelta(days=9)), {}, "any of 'month', 'paid'"),
        (monthly(), {"horizon": 61}, "further than the history.* at most 60"),
        (monthly(), {"horizon": 10**12}, "further than the history"),
        (monthly(), {"horizon": 0}, "from 1"),
        (monthly(), {"level": 90}, "a share"),
        (monthly(), {"step": "day"}, "step of month"),
        (monthly(), {"series": "y"}, "another use"),
        (stores(DAYS[:1]), {}, "same time"),
        (stores().assign(y="many"), {}, "needs numbers"),
        (stores().assign(shift=[(n // 140 + n % 140) % 3 for n in range(420)]), {}, "series="),
    ],
)
def test_bad_input_is_refused(rows, options, message):
    with pytest.raises(InputError, match=message):
        tenfold.forecast(rows, "y", **{"horizon": 3, **options})


def test_spaces_around_a_label_are_no_part_of_it():
    outcome = tenfold.forecast(stores(names=(" a", "b ")), "y", 2)
    assert outcome.frame["store"].to_list() == ["a", "a", "b", "b"]
