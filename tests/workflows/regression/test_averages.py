"""Effects averaged over the rows, against contrasts that are written out by hand."""

import numpy as np
import pandas as pd
import patsy
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit

import tenfold

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(scope="module")
def pupils():
    rng = np.random.default_rng(0)
    age = rng.triangular(6, 8, 18, 500).round()
    girl = rng.random(500) < 0.4
    linear = (age - 11) / 2 - (age - 11) ** 2 / 15 + girl * (age - 8) / 3
    columns = {"age": age, "gender": np.where(girl, "F", "M"), "girl": 1 * girl}
    return pd.DataFrame(columns).assign(
        y=linear + rng.normal(size=500), passed=1 * (rng.random(500) < expit(linear))
    )


def average(found, column):
    return next(own for own in found.averages if own.term.column == column)


def assert_is_contrast(term, theirs, contrast):
    test = theirs.t_test(contrast)
    expected = np.r_[test.effect, test.sd.ravel(), test.conf_int().ravel()]
    assert_allclose([term.estimate, term.std_error, term.low, term.high], expected, rtol=1e-4)


@pytest.mark.parametrize("target", ["y", "passed"])
def test_a_square_and_a_product_are_averaged_over_the_rows(pupils, target):
    options = {"only": "age,gender", "interaction": ["age:age", "gender:age"]}

    found = tenfold.effects(pupils, target, errors="classical", **options)

    formula = f"{target} ~ age + girl + I(age ** 2) + girl:age"
    theirs = (smf.ols if target == "y" else smf.logit)(formula, pupils).fit()
    age, girl = pupils[["age", "girl"]].mean()
    assert_is_contrast(average(found, "age").term, theirs, [0, 1, 0, 2 * age, girl])
    assert_is_contrast(average(found, "gender").term, theirs, [0, 0, 1, 0, age])
    assert average(found, "gender").depends_on == ("age",)
    assert all("averaged over the rows" in sentence for sentence in found.verdict[:2])
    assert not found.findings
    assert "gender F" in found.term("gender:age", "F").title


@pytest.mark.parametrize(
    "terms",
    [
        "bs(age, 4) * gender",
        "I(age - age.mean()) + I((age - age.mean()) ** 2)",
        "age + I(age * girl)",
    ],
)
def test_any_curve_gives_its_mean_slope(pupils, terms):
    found = tenfold.effects(pupils, formula=f"y ~ {terms}", errors="classical")

    y, X = patsy.dmatrices(f"y ~ {terms.replace('age.mean()', str(pupils['age'].mean()))}", pupils)
    ends = [
        (pupils["age"] + nudge).clip(*pupils["age"].agg(["min", "max"])) for nudge in (-1e-6, 1e-6)
    ]
    low, high = (patsy.dmatrix(X.design_info, pupils.assign(age=end)) for end in ends)
    slopes = (high - low) / (ends[1] - ends[0]).to_numpy()[:, None]
    assert_is_contrast(average(found, "age").term, sm.OLS(y, X).fit(), slopes.mean(axis=0))


def test_counts_weigh_the_average_as_repeated_rows_do(pupils):
    counted = pupils.assign(n=1 + 3 * (pupils["age"] > 12))
    repeated = counted.loc[counted.index.repeat(counted["n"])]
    options = {"formula": "y ~ age * gender", "errors": "classical"}

    found = tenfold.effects(counted, weights="n", weights_are="counts", **options)

    plain = tenfold.effects(repeated, **options)
    assert average(found, "gender").term.low == pytest.approx(average(plain, "gender").term.low)
    assert found.aic == pytest.approx(plain.aic)


def test_a_logarithm_is_told_by_doublings(pupils):
    found = tenfold.effects(pupils, formula="y ~ log(age)")

    assert found.averages[0].term.estimate == pytest.approx(found.terms[1].estimate * np.log(2))
    assert found.verdict[0].startswith("Each doubling of age")


@pytest.mark.parametrize("curve", ["sqrt(x)", "log(x + 0.001)", "np.floor(x / 2)"])
def test_a_curve_that_is_steep_at_a_point_gets_the_rise_of_a_whole_step(curve):
    rng = np.random.default_rng(0)
    x = rng.poisson(1.5, 400)
    frame = pd.DataFrame({"x": x, "y": x + rng.normal(size=400)})

    found = tenfold.effects(frame, formula=f"y ~ {curve}")

    assert 0.5 < found.averages[0].term.estimate < 1.5


def test_a_valley_that_averages_nothing_is_still_the_headline():
    x = np.tile(np.linspace(-2, 2, 21), 10)
    y = x**2 + np.random.default_rng(0).normal(size=210) / 5

    found = tenfold.effects(pd.DataFrame({"x": x, "y": y}), "y", interaction="x:x")

    (own,) = found.averages
    assert own.term.low < 0 < own.term.high
    assert (own.least, own.most) == pytest.approx((-3.6, 3.6), abs=0.2)
    assert "It varies with x" in found.verdict[0]


def test_a_slope_for_each_level_is_no_evidence_that_the_levels_differ():
    rng = np.random.default_rng(0)
    x = np.repeat(rng.normal(size=100), 2)
    y = x + np.repeat(rng.normal(size=100), 2)

    found = tenfold.effects(
        pd.DataFrame({"x": x, "g": ["a", "b"] * 100, "y": y}), formula="y ~ g:x"
    )

    assert [sentence.split()[0] for sentence in found.verdict[:-1]] == ["Each"]


def test_a_square_that_is_not_enough_is_not_advised_again():
    rng = np.random.default_rng(0)
    x = rng.uniform(-3, 3, 500)
    frame = pd.DataFrame({"x": x, "y": np.sin(2 * x) + rng.normal(size=500) / 3})

    (finding,) = tenfold.effects(frame, "y", interaction="x:x").findings

    assert "bs(x, 5)" in finding.message
    assert "square" not in finding.message


def test_under_separation_an_average_has_the_profile_interval_of_a_centred_model():
    x, z = np.random.default_rng(0).normal(size=(2, 30))
    frame = pd.DataFrame({"x": x, "z": z + 3, "y": x > 0})

    found = tenfold.effects(frame, formula="y ~ x * z")

    term = average(found, "x").term
    centred = tenfold.effects(frame, formula="y ~ x * center(z)").term("x")
    assert found.firth
    assert (term.low, term.high) == pytest.approx((centred.low, centred.high), rel=1e-3)
    assert term.p_value < 2 * stats.norm.sf(term.estimate / term.std_error) / 10
