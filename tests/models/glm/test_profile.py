"""Firth's tests and intervals against a plain search of the penalised likelihood."""

import json

import numpy as np
import polars as pl
import pytest
from scipy import optimize, stats
from scipy.special import expit

import tenfold
from tenfold.models.glm import profile

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def least_deviance(X, y, held, family="binomial"):
    """Minimise the penalised deviance over the coefficients that are not `held` at a value."""
    free = [place for place in range(X.shape[1]) if place not in held]

    def deviance(values):
        linear = X[:, free] @ values + X[:, list(held)] @ list(held.values())
        if family == "binomial":
            variance = expit(linear) * expit(-linear)
            loss = np.logaddexp(0, linear) - y * linear
        else:
            variance = np.exp(linear)
            loss = variance - y * linear
        return 2 * loss.sum() - np.linalg.slogdet(X.T * variance @ X)[1]

    starts = (np.full(len(free), start) for start in (0.0, -3.0, 3.0))
    return min(optimize.minimize(deviance, at, method="Nelder-Mead", tol=1e-8).fun for at in starts)


def separated(seed):
    x = np.random.default_rng(seed).normal(size=20)
    return pl.DataFrame({"x": x, "y": x > 0}), np.c_[np.ones(20), x], x > 0


def one_empty_level(family):
    rng = np.random.default_rng(0)
    arm = rng.permutation(np.repeat(list("abc"), [30, 20, 10]))
    y = (rng.poisson(2, 60) if family == "poisson" else rng.integers(0, 2, 60)) * (arm != "c")
    return pl.DataFrame({"arm": arm, "y": y}), np.c_[np.ones(60), arm == "b", arm == "c"], y


@pytest.mark.parametrize("seed", range(3))
def test_a_class_that_follows_the_sign_of_x_is_plain_and_is_not_curved(seed):
    frame, X, y = separated(seed)

    found = tenfold.effects(frame, "y", level=0.9)

    term, best = found.term("x"), least_deviance(X, y, {})
    at_zero, *at_limits = (least_deviance(X, y, {1: at}) - best for at in (0, term.low, term.high))
    assert term.p_value == pytest.approx(stats.chi2.sf(at_zero, 1), rel=1e-3)
    assert term.p_value < 1e-4
    assert at_limits == pytest.approx([stats.chi2.ppf(0.9, 1)] * 2, abs=1e-3)
    assert not found.curves


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_a_category_is_tested_by_its_likelihood_ratio(family):
    frame, X, y = one_empty_level(family)

    found = tenfold.effects(frame, "y", family=family, errors="classical")

    ratio = least_deviance(X, y, {1: 0, 2: 0}, family) - least_deviance(X, y, {}, family)
    assert found.joint_tests[0].p_value == pytest.approx(stats.chi2.sf(ratio, 2), rel=1e-3)


def test_a_curve_is_still_seen_beside_a_level_that_separates():
    x = np.random.default_rng(0).normal(size=600)
    rare = np.arange(600) % 60 == 0
    y = (np.random.default_rng(1).random(600) < expit(x**2 - 1)) & ~rare

    found = tenfold.effects(pl.DataFrame({"x": x, "rare": rare, "y": y}), "y")

    assert found.firth
    assert [curve.column for curve in found.curves] == ["x"]


def test_a_large_fit_profiles_the_separating_term_and_says_so(monkeypatch):
    frame, _, _ = one_empty_level("binomial")
    whole = tenfold.effects(frame, "y")
    monkeypatch.setattr(profile, "_MOST_WORK", 10_000)

    found = tenfold.effects(frame, "y")

    other = found.term("arm", "b")
    assert found.term("arm", "c") == whole.term("arm", "c")
    assert other.high - other.estimate == pytest.approx(1.96 * other.std_error, rel=1e-3)
    assert "for 1 term" in found.method[-1]


def test_two_groups_give_a_very_wide_interval_and_not_an_endless_search():
    frame, _, _ = one_empty_level("binomial")

    found = tenfold.effects(frame.with_columns(site=np.arange(60) % 2), "y", group="site")

    assert found.term("arm", "c").low < 10 * tenfold.effects(frame, "y").term("arm", "c").low
    assert "Infinity" not in json.dumps(found.summary())
