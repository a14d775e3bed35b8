import re
import statistics
from datetime import datetime

import numpy as np
import polars as pl
import pytest
import scipy.stats
from numpy.testing import assert_allclose
from sklearn.datasets import load_iris

from tenfold.columns import describe
from tenfold.columns.date import Date
from tests.support import r_values

IRIS = load_iris()
NIST = ["Lew", "Lottery", "Mavro", "Michelso", "NumAcc1", "NumAcc2", "NumAcc3", "NumAcc4"]


@pytest.mark.parametrize("position", range(4))
def test_iris_is_described_as_in_r(position):
    iris = r_values()["iris"]
    expected = dict(iris["describe"][iris["columns"][position]])

    summary = describe.describe_numbers(IRIS.data[:, position], iris["quantile_probs"])

    box, histogram = expected.pop("boxplot"), expected.pop("histogram")
    assert_allclose(summary.boxplot.stats, box["stats"])
    assert summary.boxplot.shown == sorted(box["outliers"])
    assert_allclose(summary.histogram.breaks, histogram["breaks"])
    assert summary.histogram.counts == histogram["counts"]
    assert_allclose(list(summary.quantiles.values()), expected.pop("quantiles"))
    assert {name: getattr(summary, name) for name in expected} == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("position", range(3))
def test_boxes_end_at_tukeys_hinges(position):
    expected = r_values()["iris"]["boxplot_petal_length_by_class"][IRIS.target_names[position]]

    box = describe.box_of(np.sort(IRIS.data[IRIS.target == position, 2]))

    assert_allclose(box.stats, expected["stats"])
    assert (box.shown, box.outliers) == (expected["outliers"], len(expected["outliers"]))


@pytest.mark.parametrize("name", NIST)
def test_nists_sets_are_as_exact_as_their_doubles(data_dir, name):
    header, cells = re.split(r"-{5,}\s*\n", (data_dir / "nist" / f"{name}.dat").read_text())[-2:]
    values = [float(cell) for cell in cells.split()]
    mean, sd = (
        float(re.search(rf"Sample {what}.*?\s(-?\d[\d.]*)\s*(\(exact\))?\s*\n", header)[1])
        for what in ("Mean", "Standard Deviation")
    )

    summary = describe.describe_numbers(np.array(values))

    # The standard library works in exact fractions, which shows what reading the decimals costs.
    assert summary.mean == pytest.approx(statistics.mean(values), rel=3e-16)
    assert summary.sd == pytest.approx(statistics.stdev(values), rel=1e-15)
    assert summary.mean == pytest.approx(mean, rel=1e-14)
    assert summary.sd == pytest.approx(sd, rel=1e-14, abs=np.spacing(abs(mean)))


@pytest.mark.parametrize("unit", [1.0, 1e-200, 1e200])
@pytest.mark.parametrize("n", [2, 3, 10, 1001])
def test_summaries_follow_the_unit_and_skip_missing_values(unit, n):
    values = np.random.default_rng(n).exponential(size=n)

    summary = describe.describe_numbers(np.append(values * unit, [np.nan, np.inf]), [0.37])

    assert summary.count == sum(summary.histogram.counts) == n
    assert summary.histogram.breaks[0] <= summary.min < summary.max <= summary.histogram.breaks[-1]
    assert summary.sd / unit == pytest.approx(values.std(ddof=1))
    assert summary.quantiles[0.37] / unit == pytest.approx(np.quantile(values, 0.37))
    assert summary.trimmed_mean_10 / unit == pytest.approx(scipy.stats.trim_mean(values, 0.1))
    assert summary.skew == pytest.approx(scipy.stats.skew(values), abs=1e-9)


def test_the_shape_is_put_in_words():
    rng = np.random.default_rng(0)
    samples = [rng.normal(size=500), rng.exponential(size=500), -rng.gamma(7, size=500), np.ones(3)]

    shapes = [describe.describe_numbers(sample).shape for sample in samples]

    assert shapes == ["roughly symmetric", "long right tail", "left tail", "constant"]


def test_two_peaks_are_named_but_gaps_from_rounding_are_not():
    rng = np.random.default_rng(0)
    two_peaks = rng.normal(size=2000) + rng.choice([0, 6], 2000)

    assert describe.describe_numbers(two_peaks).shape == "more than one peak"
    assert describe.describe_numbers(rng.normal(size=9000).round()).shape == "roughly symmetric"


def test_one_value_has_no_spread_and_no_values_no_summary():
    assert np.isnan(describe.describe_numbers(np.array([4.0])).sd)
    assert describe.describe_numbers(np.full(9, 0.1)).mean == 0.1
    assert describe.describe_numbers(np.array([np.nan])) is None


def test_categories_are_counted_with_the_rest_in_one_figure():
    summary = describe.describe_categories(pl.Series(["b", "c", "c", None, "a", "d"]), limit=2)

    assert [(level.name, level.share) for level in summary.levels] == [("c", 0.4), ("a", 0.2)]
    assert (summary.other_levels, summary.other_rows) == (2, 2)


def test_words_are_counted_once_in_each_row():
    summary = describe.describe_text(
        pl.Series(["The cat, the CAT!", "a cat किताब", "", None]), ["the", "a"]
    )

    assert [(word.name, word.count) for word in summary.words] == [("cat", 2), ("किताब", 1)]
    assert (summary.shortest, summary.longest, summary.mean_words) == (0, 17, 7 / 3)


def test_dates_give_their_span():
    days = pl.Series([datetime(2024, 3, 1, 12), None, datetime(2024, 2, 1)])

    summary = Date("day").summarise(days, (), ())

    assert (summary.first, summary.last) == ("2024-02-01", "2024-03-01 12:00:00")
    assert summary.span_days == 29.5


def test_the_rare_value_of_a_yes_or_no_column_is_no_outlier():
    flags = (np.arange(200) < 9).astype(float)

    assert describe.describe_numbers(flags).boxplot.outliers == 0
    assert describe.describe_numbers(np.append(flags, 7.0)).boxplot.outliers == 10
