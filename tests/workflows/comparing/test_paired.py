"""The paired interval, against textbook formulas and by simulation."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from benchmarks.compare import coverage, simulate
from tenfold.metrics.table import METRICS
from tenfold.workflows.comparing.paired import Paired, difference


def test_the_interval_of_a_mean_loss_is_the_paired_t_interval():
    pair = simulate(np.random.default_rng(0), 150, is_classes=False)
    first, second = np.abs(pair.answers - pair.truth)
    expected = stats.ttest_rel(second, first).confidence_interval()
    found = difference(pair, METRICS["mae"])
    assert (found.low, found.high) == pytest.approx(expected, abs=0.003)
    assert found.better == "first"


def test_copies_of_the_rows_add_no_certainty():
    pair = simulate(np.random.default_rng(0), 80, is_classes=True)
    once = difference(pair, METRICS["roc_auc"])
    often = difference(pair.take(np.repeat(np.arange(80), 5)), METRICS["roc_auc"])
    assert (often.low, often.high) == pytest.approx((once.low, once.high))


@pytest.mark.parametrize(
    ("metric", "design"),
    [("roc_auc", {"offset": -3.0}), ("rmse", {"group_size": 5}), ("rmse", {"serial": 0.7})],
)
def test_the_interval_holds_the_true_difference(metric, design):
    assert 0.87 <= coverage(metric, 100, 70, **design) < 1


@pytest.mark.parametrize(("n_wins", "better"), [(4, None), (12, "second")])
def test_a_few_rows_won_decide_nothing(n_wins, better):
    """By the sign test, 4 wins of 4 have p = 0.125, and 12 of 12 have p = 0.0005."""
    truth = np.arange(200) % 2
    predictions = np.stack([np.where(np.arange(200) < n_wins, 1 - truth, truth), truth])
    pair = Paired(truth, np.eye(2)[predictions], predictions, np.ones(200), np.arange(200), 1)
    assert difference(pair, METRICS["accuracy"]).better == better


def test_one_case_of_a_class_gives_no_interval_and_none_gives_no_score():
    pair = simulate(np.random.default_rng(0), 30, is_classes=True)
    found = difference(replace(pair, truth=(np.arange(30) == 0) * 1), METRICS["roc_auc"])
    assert not found.has_interval
    assert found.better is None
    assert difference(replace(pair, truth=np.zeros(30, int)), METRICS["roc_auc"]) is None


def test_among_many_tests_a_lead_must_be_clearer():
    pair = simulate(np.random.default_rng(0), 150, is_classes=False)
    assert difference(pair, METRICS["mae"], n_tests=10**9).better is None
