from dataclasses import replace

import numpy as np
import pytest

from tenfold.results.progress import Progress
from tenfold.runtime.threads import using_threads
from tenfold.workflows.forecasting.backtest import backtest, plan_origins
from tenfold.workflows.forecasting.lags import Lags
from tenfold.workflows.forecasting.methods import METHODS, attempt
from tenfold.workflows.forecasting.panel import Panel
from tenfold.workflows.forecasting.verdict import judge

HORIZON = 14


def daily(n_series=5, n_steps=800, seed=0):
    """Return a panel with a week, a year, an input, gaps and a late start; and what follows it."""
    random = np.random.default_rng(seed)
    days = np.arange(n_steps + HORIZON)
    promoted = random.random((n_series, len(days))) < 0.1
    expected = 100 + 20 * (days % 7 > 4) + 40 * np.sin(days / 58.13) + 30 * promoted
    values = random.poisson(expected).astype(float)
    past = np.where(random.random(values.shape) < 0.03, np.nan, values)[:, :n_steps]
    past[-1, : n_steps // 2] = np.nan
    return Panel(past, days * 86_400.0, 7, True, (promoted * 3.0,)), values[:, n_steps:]


def scrambled(panel, origin):
    """Change everything from the origin on: sizes, signs and which values are missing."""
    values = panel.values.copy()
    later = np.random.default_rng(1).normal(0, 1e4, values[:, origin:].shape)
    values[:, origin:] = np.where(later > 1e4, np.nan, later)
    return replace(panel, values=values)


@pytest.mark.parametrize("origins", [[3], [10, 30], [398, 402], [600, 700]])
def test_no_method_sees_past_its_origin(origins):
    panel, _ = daily()
    before = attempt(Lags(panel), origins, Progress())
    for which, origin in enumerate(origins):
        after = attempt(Lags(scrambled(panel, origin)), origins, Progress())
        np.testing.assert_array_equal(after.forecasts[:, which], before.forecasts[:, which])
        np.testing.assert_array_equal(after.spreads[which], before.spreads[which])
    if origins[-1] > 3:
        leaked = attempt(Lags(scrambled(panel, origins[-1] - 2)), origins, Progress())
        assert not np.allclose(leaked.forecasts[:, -1, 0], before.forecasts[:, -1, 0])


def test_the_tested_blend_and_its_intervals_see_nothing_of_the_test():
    panel, _ = daily()
    first = plan_origins(panel)[-1][0][0]
    before = backtest(panel, 0.9, False, Progress())
    after = backtest(scrambled(panel, first), 0.9, False, Progress())
    for ours, theirs in zip(before.tested, after.tested, strict=True):
        np.testing.assert_array_equal(ours[0], theirs[0])
    assert not np.allclose(before.final.middle, after.final.middle)


def test_the_scores_are_those_of_a_plain_loop():
    values = np.random.default_rng(0).normal(size=(3, 100)).cumsum(axis=1)
    run = backtest(Panel(values, np.arange(104) * 86_400.0, 7), 0.9, False, Progress())
    ours = []
    repeated = []
    for which, origin in enumerate(run.trials[-1].origins):
        for series, own in enumerate(values):
            scale = np.abs(own[7:origin] - own[: origin - 7]).mean()
            actual = own[origin : origin + 4]
            ours.append(np.abs(run.tested.middle[which, series] - actual).mean() / scale)
            repeated.append(np.abs(own[origin - 7 : origin - 3] - actual).mean() / scale)
    mase = judge(run, 7)[0]["mase"]
    assert (mase.value, mase.baseline) == pytest.approx((np.mean(ours), np.mean(repeated)))
    assert mase.low < mase.value < mase.high


@pytest.mark.parametrize(
    ("season", "swing", "is_told"), [(28, 0, True), (28, 30, False), (1, 0, False)]
)
def test_the_verdict_names_the_last_value_where_it_beats_last_season(season, swing, is_told):
    walks = np.random.default_rng(0).normal(size=(20, 200)).cumsum(axis=1)
    values = walks + swing * (np.arange(200) % 2)
    run = backtest(Panel(values, np.arange(204) * 86_400.0, season), 0.9, False, Progress())
    harder = [sentence for sentence in judge(run, season)[2] if "harder test" in sentence]
    assert bool(harder) == is_told
    # Nothing forecasts a random walk better than its last value.
    assert all("less" not in sentence or "chance" in sentence for sentence in harder)


@pytest.mark.parametrize("level", [0.6, 0.9])
def test_intervals_hold_their_level_and_widen(level):
    values = np.random.default_rng(0).normal(size=(300, 70)).cumsum(axis=1)
    _, low, high = backtest(Panel(values[:, :60], np.arange(70.0)), level, False, Progress()).final
    assert np.mean((low <= values[:, 60:]) & (values[:, 60:] <= high)) == pytest.approx(
        level, abs=0.05
    )
    widths = (high - low)[0]
    assert np.all(np.diff(widths) >= 0)
    assert 2.5 < np.mean(widths[:, -1] / widths[:, 0]) < 4


def test_every_method_that_learns_follows_the_year():
    days = np.arange(1000)
    expected = 100 + 50 * np.sin(days / 58.13)
    values = np.random.default_rng(0).normal(expected, 5, (4, 1000))
    panel = Panel(values[:, :910], days * 86_400.0, 7, True)
    forecasts = attempt(Lags(panel), [910], Progress()).forecasts
    errors = dict(
        zip(METHODS, np.abs(forecasts - expected[910:]).mean(axis=(1, 2, 3)), strict=True)
    )
    assert errors.pop("last season") > 25 < errors.pop("last value")
    assert max(errors.values()) < 8


def test_threads_change_nothing(monkeypatch):
    monkeypatch.setattr("tenfold.workflows.forecasting.methods._CELLS_AT_ONCE", 2000)
    panel, _ = daily(n_series=5)
    with using_threads(1):
        alone = attempt(Lags(panel), [690, 700], Progress())
    with using_threads(3):
        shared = attempt(Lags(panel), [690, 700], Progress())
    np.testing.assert_array_equal(alone.forecasts, shared.forecasts)
