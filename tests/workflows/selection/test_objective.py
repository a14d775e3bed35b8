"""A scorer's threshold is as good as any, and takes few calls of the scorer."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn import metrics

import tenfold
from tenfold.metrics.choice import choose_metric
from tenfold.workflows.selection.objective import Objective


def f2(truth, predicted, sample_weight=None):
    return metrics.fbeta_score(truth, predicted, beta=2, sample_weight=sample_weight)


@pytest.mark.parametrize("function", [metrics.matthews_corrcoef, metrics.jaccard_score, f2])
@pytest.mark.parametrize("shift", [0, -2])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_the_threshold_is_the_best_of_all(function, shift, is_weighted):
    rng = np.random.default_rng(0)
    chances = expit(2 * rng.normal(size=100) + shift)
    y = (rng.random(100) < chances).astype(int)
    weights = rng.integers(3, size=100).astype(float) if is_weighted else None
    objective = Objective(choose_metric(metrics.make_scorer(function), "y", [0, 1]), 2, 1)

    found = objective.best_threshold(y, np.c_[1 - chances, chances], weights)

    scores = [function(y, chances >= cut, sample_weight=weights) for cut in [found, *chances]]
    assert scores[0] == pytest.approx(max(scores))


@pytest.mark.parametrize("chances", [[0.5] * 4, [0, 0, 1, 1], [1, 1, 0, 0]])
def test_answers_of_one_or_two_values_have_a_threshold(chances):
    objective = Objective(choose_metric("matthews_corrcoef", "y", [0, 1]), 2, 1)
    answers = np.c_[1 - np.array(chances, float), chances]
    assert 0 <= objective.best_threshold(np.array([0, 0, 1, 1]), answers, None) <= 0.5


def test_a_fit_calls_the_scorer_sparingly():
    calls = []

    def agreement(truth, predicted):
        calls.append(1)
        return np.mean(truth == predicted)

    a, b, noise = np.random.default_rng(0).normal(size=(3, 800))
    rows = pl.DataFrame({"a": a, "b": b, "y": a + b + noise > 0})
    tenfold.fit(rows, "y", metric=metrics.make_scorer(agreement), models=["linear"])
    assert len(calls) < 600
