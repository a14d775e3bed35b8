"""Helpers change no result, and are left out while the machine has no core for them."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tenfold
from tenfold.models.trees.boosting import teamwork
from tenfold.models.trees.boosting.records import IS_GROWING
from tenfold.runtime.threads import using_threads


@pytest.mark.parametrize(("delay", "n_threads"), [(0.0005, 2), (0.004, 1)])
def test_the_grower_goes_on_alone_after_a_helper_was_late(monkeypatch, delay, n_threads):
    clock = SimpleNamespace(now=100.0)

    def in_turn(function, roles):
        is_done = function(roles[0])
        clock.now += delay
        return [is_done]

    monkeypatch.setattr(teamwork, "time", SimpleNamespace(perf_counter=lambda: clock.now))
    monkeypatch.setattr(teamwork, "thread_map", in_turn)
    monkeypatch.setattr(teamwork, "cores", lambda: 2)
    helpers = teamwork.Helpers()
    work = SimpleNamespace(counters=np.zeros(IS_GROWING + 1))

    with using_threads(8):
        assert helpers.thread_count() == 2
        assert helpers.run(lambda: True, print, 8, work)
        assert helpers.thread_count() == n_threads
        clock.now += 1
        assert helpers.thread_count() == 2


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"max_features": 0.1, "splitter": "random"},
        {"subsample": 0.6},
        {"loss": "absolute_error"},
    ],
)
@pytest.mark.parametrize("shape", [(8000, 64), (70_000, 5)])
def test_more_threads_than_cores_give_the_same_model(monkeypatch, shape, options):
    monkeypatch.setattr(teamwork, "cores", lambda: 8)
    monkeypatch.setattr(teamwork, "_PROMPT", np.inf)
    rng = np.random.default_rng(0)
    rare = 1.0 * (rng.random((shape[0], 10)) < 0.02)
    X = np.c_[rng.normal(size=shape), rare]
    y = X[:, 0] * X[:, 4] + 3 * rare[:, 0]

    def predictions(n_threads):
        with using_threads(n_threads):
            model = tenfold.HistGradientBoostingRegressor(max_iter=5, random_state=0, **options)
            return model.fit(X, y).predict(X)

    assert_array_equal(predictions(8), predictions(1))
