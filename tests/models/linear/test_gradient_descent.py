import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression

from tenfold import GradientDescentRegressor
from tests.support import r_values

pytestmark = pytest.mark.filterwarnings("error")

BATCHES = pytest.mark.parametrize("batch_size", [None, 16, 1])
STEEP = 10.0 * np.arange(100)[:, None]


@pytest.mark.parametrize(("name", "degree"), [("line", 1), ("raw3", 3)])
def test_the_history_matches_r(name, degree):
    sine = r_values()["sine"]
    X, expected = np.c_[sine["x"]] ** np.arange(1, degree + 1), sine["gradient_descent"][name]

    model = GradientDescentRegressor(0.1, scale=False, tol=None).fit(X, sine["y"])

    for moment in [expected, *expected["earlier"]]:
        assert_allclose(model.coef_history_[moment["step"]], moment["theta"], atol=1e-10)
        assert_allclose(model.cost_history_[moment["step"]], moment["cost"], atol=1e-10)


@BATCHES
def test_the_default_rate_finds_a_line_on_unscaled_data(batch_size):
    model = GradientDescentRegressor(batch_size=batch_size, random_state=0)
    assert_allclose(model.fit(STEEP, 2 * STEEP[:, 0] + 1).coef_, 2, rtol=2e-3)


@BATCHES
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_it_reaches_the_least_squares_cost_in_any_units(batch_size, fit_intercept):
    iris = load_iris().data
    X, y = iris[:, 1:] * [1e6, 1e-6, 1], iris[:, 0]
    best = LinearRegression(fit_intercept=fit_intercept).fit(iris[:, 1:], y).predict(iris[:, 1:])

    model = GradientDescentRegressor(
        batch_size=batch_size, fit_intercept=fit_intercept, random_state=0
    ).fit(X, y)

    assert_allclose(model.cost_history_[-1], np.mean((y - model.predict(X)) ** 2) / 2)
    assert_allclose(model.cost_history_[-1], np.mean((y - best) ** 2) / 2, rtol=0.01)


def test_batches_follow_the_update_rule():
    X, y = np.hsplit(np.random.default_rng(0).normal(size=(12, 3)), [2])
    options = {"batch_size": 4, "max_iter": 1, "tol": None, "scale": False, "shuffle": False}
    theta = np.zeros(3)
    for rows, targets in zip(np.split(np.c_[np.ones(12), X], 3), np.split(y[:, 0], 3), strict=True):
        theta -= 0.1 * rows.T @ (rows @ theta - targets) / 4
    assert_allclose(
        GradientDescentRegressor(0.1, **options).fit(X, y[:, 0]).coef_history_[1], theta
    )


@BATCHES
def test_a_rate_that_diverges_is_an_error_that_names_it(batch_size):
    model = GradientDescentRegressor(0.01, batch_size=batch_size, scale=False, random_state=0)
    with pytest.raises(ValueError, match=r"diverged.*learning_rate=0.01"):
        model.fit(STEEP, 2 * STEEP[:, 0] + 1)


def test_stopping_short_warns_and_a_seed_repeats():
    iris = load_iris().data
    model = GradientDescentRegressor(batch_size=8, max_iter=2, random_state=1)
    with pytest.warns(ConvergenceWarning, match="2 passes"):
        first, second = (model.fit(iris[:, 1:], iris[:, 0]).coef_history_ for _ in range(2))
    assert_array_equal(first, second)
