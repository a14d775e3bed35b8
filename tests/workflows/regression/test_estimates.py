"""The numbers of `effects` against statsmodels, R and closed forms."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import optimize, stats
from scipy.special import expit
from sklearn.datasets import load_iris

import tenfold
from tests.support import r_values

FAMILIES = {
    "gaussian": sm.families.Gaussian,
    "binomial": sm.families.Binomial,
    "poisson": sm.families.Poisson,
}
pytestmark = [
    pytest.mark.filterwarnings("error::RuntimeWarning"),
    pytest.mark.filterwarnings("ignore:cov_type not fully supported"),
]


def study(family, n_rows=600, seed=0):
    """Return a table, and its design matrix written out by hand."""
    rng = np.random.default_rng(seed)
    age, income = rng.normal(50, 12, n_rows), rng.lognormal(10, 0.4, n_rows)
    arm = rng.choice(["a", "b", "c"], n_rows, p=[0.2, 0.5, 0.3])
    X = np.column_stack([np.ones(n_rows), age, income, arm == "a", arm == "c"])
    linear = X @ [-1, 0.02, 1e-5, 0.5, -0.4]
    y = {
        "gaussian": linear + rng.normal(size=n_rows),
        "binomial": (rng.random(n_rows) < expit(linear)).astype(float),
        "poisson": rng.poisson(np.exp(linear)).astype(float),
    }[family]
    return pl.DataFrame({"age": age, "income": income, "arm": arm, "y": y}), X, y


def values(found, field):
    return np.array([getattr(term, field) for term in found.terms if not term.note])


def assert_agrees(found, theirs):
    assert_allclose(values(found, "estimate"), theirs.params, rtol=1e-7)
    assert_allclose(values(found, "std_error"), theirs.bse, rtol=1e-7)


def codes(found):
    return {finding.code: finding for finding in found.findings}


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("weighted", [False, True], ids=["unweighted", "weighted"])
@pytest.mark.parametrize("clustered", [False, True], ids=["independent", "clustered"])
def test_estimates_and_errors_are_those_of_statsmodels(family, weighted, clustered):
    frame, X, y = study(family)
    rng = np.random.default_rng(1)
    weights, sites = rng.uniform(0.5, 3, len(y)), rng.integers(0, 40, len(y))
    options, cov = {"only": ["age", "income", "arm"], "errors": "classical"}, {}
    if clustered:
        options |= {"group": "site", "errors": "auto"}
        cov = {"cov_type": "cluster", "cov_kwds": {"groups": sites}}
    frame = frame.with_columns(w=weights, site=sites)

    found = tenfold.effects(frame, "y", family=family, weights="w" if weighted else None, **options)

    model = sm.GLM(y, X, FAMILIES[family](), var_weights=weights if weighted else None)
    assert_agrees(found, model.fit(tol=1e-13, **cov))
    assert found.errors == ("clustered" if clustered else "classical")


@pytest.mark.parametrize("family", FAMILIES)
def test_intervals_tests_and_influence_are_those_of_statsmodels(family):
    frame, X, y = study(family)

    found = tenfold.effects(frame, "y", family=family, level=0.9)

    theirs = sm.GLM(y, X, FAMILIES[family]()).fit(tol=1e-13, use_t=family == "gaussian")
    assert found.errors == "classical"
    assert not found.findings
    assert_allclose(values(found, "p_value"), theirs.pvalues, rtol=1e-5)
    assert_allclose(np.c_[values(found, "low"), values(found, "high")], theirs.conf_int(0.1), 1e-6)
    joint = theirs.wald_test(np.eye(5)[3:], scalar=True)
    assert found.joint_tests[0].p_value == pytest.approx(joint.pvalue, rel=1e-5)
    assert found.explained == pytest.approx(1 - theirs.deviance / theirs.null_deviance)
    distances = theirs.get_influence().cooks_distance[0]
    assert found.diagnostics.names[0] == str(distances.argmax() + 1)
    scale = found.dispersion if family == "poisson" else 1  # statsmodels takes it as 1 there.
    assert found.diagnostics.cooks_distances[0] == pytest.approx(distances.max() / scale)
    if family != "gaussian":
        assert_allclose(values(found, "ratio_low"), np.exp(theirs.conf_int(0.1)[:, 0]), 1e-6)


def test_iris_has_rs_table():
    expected, iris = r_values()["iris_lm"], r_values()["iris"]
    frame = pl.DataFrame(load_iris().data, schema=iris["columns"])

    found = tenfold.effects(frame, expected["response"])

    for field, key in (("estimate", "coef"), ("std_error", "se"), ("p_value", "p")):
        assert_allclose(values(found, field), expected[key], rtol=1e-8)
    assert found.explained == pytest.approx(expected["r2"])


def test_a_line_through_a_sine_is_rs_and_is_called_curved():
    sine = r_values()["sine"]

    frame = pl.DataFrame({name: np.array(sine[name]) for name in "xy"})

    found = tenfold.effects(frame, "y", errors="classical")

    assert_allclose(values(found, "estimate"), sine["lm_line"]["coef"], rtol=1e-8)
    assert_allclose(values(found, "std_error"), sine["lm_line"]["se"], rtol=1e-8)
    assert codes(found)["curved_relation"].columns == ("x",)


def test_longley_has_nists_digits(data_dir):
    lines = (data_dir / "nist" / "Longley.dat").read_text().splitlines()
    certified = np.array([line.split()[1:] for line in lines[30:37]], dtype=float)
    frame = pl.DataFrame(np.loadtxt(lines[60:]), schema=list("yabcdef"))

    found = tenfold.effects(frame, "y", only=list("abcdef"))

    assert_allclose(np.c_[values(found, "estimate"), values(found, "std_error")], certified, 1e-9)


def test_many_rows_start_from_a_few_and_reach_the_same_answer_on_any_threads():
    frame, X, y = study("binomial", n_rows=70_000)

    one, two = (tenfold.effects(frame, "y", jobs=jobs) for jobs in (1, 2))

    assert_agrees(one, sm.Logit(y, X).fit(disp=False, tol=1e-12))
    assert one.terms == two.terms


def test_interactions_a_reference_and_an_exposure():
    frame, X, _ = study("poisson")
    rng = np.random.default_rng(1)
    years = rng.uniform(0.2, 5, len(X))
    y = rng.poisson(years * np.exp(0.01 * X[:, 1]))
    frame = frame.with_columns(y=y, years=years)

    found = tenfold.effects(
        frame, "y", exposure="years", interaction="age:arm", reference={"arm": "c"}
    )

    arms = np.column_stack([frame["arm"] == "a", frame["arm"] == "b"])
    design = np.column_stack([X[:, :3], arms, arms * X[:, [1]]])
    assert_agrees(found, sm.GLM(y, design, sm.families.Poisson(), exposure=years).fit(tol=1e-13))
    assert [term.name for term in found.terms[-2:]] == ["age:arm = a", "age:arm = b"]
    assert found.term("arm", "c").estimate is None


def test_overdispersed_counts_get_quasi_poisson_errors():
    frame, X, _ = study("poisson")
    mean = np.exp(0.02 * X[:, 1])
    y = np.random.default_rng(1).negative_binomial(mean / 2, 1 / 3)

    found = tenfold.effects(frame.with_columns(y=y), "y", family="poisson")

    assert found.errors == "quasi_poisson"
    assert_agrees(found, sm.GLM(y, X, sm.families.Poisson()).fit(tol=1e-13, scale="X2"))


def test_counts_whose_dispersion_is_far_from_even_get_robust_errors():
    rng = np.random.default_rng(0)
    arm = np.arange(2000) < 200
    y = rng.poisson(5 * np.where(arm, rng.gamma(0.5, 2, 2000), 1))

    found = tenfold.effects(pl.DataFrame({"arm": arm, "y": y}), "y", family="poisson")

    by_hand = np.hypot(*(stats.sem(part) / part.mean() for part in (y[arm], y[~arm])))
    assert found.errors == "robust"
    assert found.term("arm", "true").std_error == pytest.approx(by_hand, rel=0.01)


@pytest.mark.parametrize("spread", [np.exp, np.abs], ids=["rising", "wide at both ends"])
def test_unequal_variance_gets_robust_errors(spread):
    frame, X, _ = study("gaussian")
    y = X[:, 3] + spread((X[:, 1] - 50) / 24) * np.random.default_rng(1).normal(size=len(X))

    found = tenfold.effects(frame.with_columns(y=y), "y")

    assert found.errors == "robust"
    assert_agrees(found, sm.OLS(y, X).fit(cov_type="HC3"))


def test_an_empty_cell_of_a_two_by_two_table_gets_half_a_row_in_each():
    frame = pl.DataFrame({"arm": ["a"] * 20 + ["b"] * 12, "y": [1] * 7 + [0] * 25})

    found = tenfold.effects(frame, "y")

    assert found.firth
    assert codes(found)["separation"].columns == ("arm",)
    assert found.term("arm", "b").ratio == pytest.approx((0.5 / 12.5) / (7.5 / 13.5))


@pytest.mark.parametrize("seed", range(4))
def test_complete_separation_maximises_firths_penalised_likelihood(seed):
    X = np.c_[np.ones(40), np.random.default_rng(seed).normal(size=(40, 2))]
    y = X[:, 1] + X[:, 2] / 2 > 0

    found = tenfold.effects(pl.DataFrame(X[:, 1:]).with_columns(y=y), "y")

    def loss(coef):
        p = expit(X @ coef)
        penalty = np.linalg.slogdet(X.T * (p * (1 - p)) @ X)[1] / 2
        return np.logaddexp(0, np.where(y, -1, 1) * (X @ coef)).sum() - penalty

    best = optimize.minimize(loss, np.zeros(3), method="Nelder-Mead", tol=1e-10)
    assert_allclose(values(found, "estimate"), best.x, rtol=1e-5)


def test_firths_estimate_is_found_for_a_column_far_from_zero():
    x = np.random.default_rng(0).normal(size=30)
    near, far = (pl.DataFrame({"x": x + shift, "y": x > 0}) for shift in (0, 1e9))

    slope = tenfold.effects(far, "y").term("x").estimate

    assert slope == pytest.approx(tenfold.effects(near, "y").term("x").estimate, rel=1e-4)


def test_a_level_without_any_count_gets_a_finite_rate_and_an_honest_error():
    rng = np.random.default_rng(0)
    y = np.r_[rng.poisson(3, 80), np.zeros(20)]
    frame = pl.DataFrame({"arm": ["a"] * 80 + ["b"] * 20, "y": y, "site": np.arange(100) % 25})

    found = tenfold.effects(frame, "y", family="poisson", group="site")

    assert found.term("arm", "b").ratio == pytest.approx((0.5 / 20) / ((y.sum() + 0.5) / 80))
    assert found.term("arm", "b").std_error > 1.4


def test_a_strong_effect_and_a_far_row_are_not_taken_for_separation():
    rng = np.random.default_rng(0)
    x = np.r_[rng.normal(size=400), 3000.0]
    y = (rng.random(401) < expit(8 * x)).astype(float)

    found = tenfold.effects(pl.DataFrame({"x": x, "y": y}), "y")

    assert not found.firth
    assert_agrees(found, sm.Logit(y[:400], sm.add_constant(x[:400])).fit(disp=False, tol=1e-12))


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("shift", [0, 32])
def test_dependent_columns_are_named_and_leave_the_rest_as_it_was(family, shift):
    frame, _, _ = study(family)

    found = tenfold.effects(
        frame.with_columns(again=1.8 * frame["age"] + shift), "y", family=family
    )

    plain = tenfold.effects(frame, "y", family=family)
    assert codes(found)["dependent_columns"].columns == ("age", "again")
    assert found.term("age").estimate is found.term("again").std_error is None
    assert found.term("income").std_error == pytest.approx(plain.term("income").std_error)
    assert found.term(None).estimate == (
        None if shift else pytest.approx(plain.term(None).estimate)
    )


def test_a_rounded_copy_of_a_column_is_pointed_out():
    frame, _, _ = study("gaussian")

    found = tenfold.effects(frame.with_columns(whole=frame["age"].round()), "y")

    assert codes(found)["nearly_dependent_columns"].columns == ("age", "whole")


@pytest.mark.parametrize("family", FAMILIES)
def test_units_and_offsets_do_not_change_the_tests(family):
    frame, _, _ = study(family)
    moved = frame.with_columns(age=frame["age"] + 1e7, income=frame["income"] * 1e-20)

    found, plain = (tenfold.effects(rows, "y", family=family) for rows in (moved, frame))

    assert_allclose(values(found, "p_value")[1:], values(plain, "p_value")[1:], rtol=1e-6)


@pytest.mark.parametrize("family", FAMILIES)
def test_only_the_curved_column_is_called_curved(family):
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 1500))
    linear = 0.5 * a - 0.4 * b**2
    y = {
        "gaussian": rng.normal(linear),
        "binomial": rng.binomial(1, expit(linear)),
        "poisson": rng.poisson(np.exp(linear)),
    }[family]
    frame = pl.DataFrame({"a": a, "b": b, "y": y})

    assert [c.column for c in tenfold.effects(frame, "y", family=family).curves] == ["b"]
    assert not tenfold.effects(frame, "y", family=family, interaction="b:b").curves


def test_an_effect_that_rests_on_a_few_groups_gets_a_wider_interval():
    rng = np.random.default_rng(0)
    site = np.arange(400) // 10
    frame = pl.DataFrame(
        {"site": site, "half": site % 2, "few": 1 * (site < 4), "y": rng.normal(size=400)}
    )

    found = tenfold.effects(frame, "y", group="site")

    half, few = ((t.high - t.estimate) / t.std_error for t in found.terms[1:])
    assert half == pytest.approx(stats.t.ppf(0.975, 39))
    assert few > stats.t.ppf(0.975, 5)
