"""Successes out of trials, unadjusted estimates, AIC, and outcomes that are out of scope."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy.special import expit

import tenfold

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def batches(noise=0.0):
    rng = np.random.default_rng(0)
    dose = rng.uniform(0, 3, 80)
    n = rng.integers(1, 40, 80)
    dead = rng.binomial(n, expit(dose - 1.5 + noise * rng.normal(size=80)))
    return pd.DataFrame({"dose": dose, "n": n, "dead": dead})


def numbers(found):
    return np.array([(term.estimate, term.std_error) for term in found.terms if not term.note])


def codes(found):
    return {finding.code: finding for finding in found.findings}


def binomial_fit(frame):
    counts = np.c_[frame["dead"], frame["n"] - frame["dead"]]
    return sm.GLM(counts, sm.add_constant(frame["dose"]), sm.families.Binomial()).fit(tol=1e-13)


@pytest.mark.parametrize("model", [{"target": "dead"}, {"formula": "dead ~ dose"}], ids=str)
def test_trials_give_the_binomial_fit_of_statsmodels(model):
    found = tenfold.effects(batches(), trials="n", **model)

    theirs = binomial_fit(batches())
    assert (found.family, found.errors, found.findings) == ("binomial", "classical", [])
    assert_allclose(numbers(found), np.c_[theirs.params, theirs.bse], rtol=1e-7)
    assert found.aic == pytest.approx(theirs.aic)
    assert found.explained == pytest.approx(1 - theirs.deviance / theirs.null_deviance)


def test_overdispersed_batches_get_wider_errors():
    found = tenfold.effects(batches(noise=0.6), "dead", trials="n")

    theirs = binomial_fit(batches(noise=0.6))
    assert found.errors == "quasi_binomial"
    assert_allclose(numbers(found)[:, 1], theirs.bse * np.sqrt(theirs.pearson_chi2 / 78), rtol=1e-7)


@pytest.mark.parametrize("ill", [[12, 5], [12, 0]], ids=["ordinary", "separated"])
def test_a_table_of_two_rows_gives_what_its_people_give(ill):
    table = pd.DataFrame({"arm": ["a", "b"], "ill": ill, "n": [40, 30]})
    people = pd.DataFrame({"arm": table["arm"].repeat(table["n"])})
    people["ill"] = 1 * np.r_[np.arange(40) < ill[0], np.arange(30) < ill[1]]

    found = tenfold.effects(table, "ill", trials="n")

    ours = found.term("arm", "b")
    long = tenfold.effects(people, "ill", errors="classical").term("arm", "b")
    assert (ours.estimate, ours.low, ours.high) == pytest.approx(
        (long.estimate, long.low, long.high), rel=1e-4
    )
    assert "exact_fit" not in codes(found)
    assert "Unadjusted" in found.report()


def test_rows_without_trials_are_left_out():
    frame = batches().astype(float)
    frame.loc[0, ["n", "dead"]] = 0
    frame.loc[1, "n"] = np.nan

    found = tenfold.effects(frame, "dead", trials="n")

    assert (found.rows, set(codes(found))) == (78, {"zero_trials", "missing_values"})


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ({"target": "n", "trials": "dead"}, "all the trials"),
        ({"formula": "I(dead / n) ~ dose", "trials": "n"}, "not shares"),
        ({"target": "dead", "trials": "dose"}, "whole numbers"),
        ({"target": "dead", "trials": "n", "family": "poisson"}, "needs family='binomial'"),
        ({"target": "dead", "trials": "n", "exposure": "dose"}, "cannot go with"),
        ({"target": "dead", "family": "binomial"}, "add trials="),
        ({"target": "dead", "family": "ordinal"}, "OrderedModel"),
        ({"target": "dead", "family": "cox"}, "lifelines"),
        ({}, "target=, or give a formula="),
    ],
)
def test_what_cannot_be_fitted_is_refused_with_the_remedy(options, remedy):
    with pytest.raises(tenfold.InputError, match=remedy):
        tenfold.effects(batches(), **options)


def test_censored_times_are_refused_or_pointed_out():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=90), "months": rng.exponential(9, 90).round(1)})
    marked = frame.assign(months=["12+" if n > 12 else str(n) for n in frame["months"]])

    with pytest.raises(tenfold.InputError, match="lifelines"):
        tenfold.effects(marked, "months")
    beside = tenfold.effects(frame.assign(event=rng.integers(0, 2, 90)), "months", only="x")
    assert "lifelines" in codes(beside)["censored_target"].message
    assert "censored_target" not in codes(tenfold.effects(frame, "months"))


@pytest.mark.parametrize(
    ("values", "n_rows", "is_noticed"),
    [
        ([1, 2, 3], 90, True),
        ([1, 2], 90, False),
        (range(10), 90, True),
        (range(11), 90, False),
        ([96, 97, 99], 90, True),
        ([96, 97, 100], 90, False),
        ([1, 2, 3], 9, True),
        ([1, 2, 3], 8, False),
        ([1, 2, 2.5], 90, False),
    ],
)
def test_small_whole_numbers_get_a_notice_that_names_kind(values, n_rows, is_noticed):
    rng = np.random.default_rng(0)
    race = rng.permutation(np.resize(values, n_rows))
    frame = pd.DataFrame({"race": race, "y": rng.normal(size=n_rows)})

    notice = codes(tenfold.effects(frame, "y", only="race")).get("integer_codes")

    assert bool(notice and "kind={'race': 'category'}" in notice.message) == is_noticed
    assert "integer_codes" not in codes(tenfold.effects(frame, "y", kind={"race": "number"}))


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
def test_unadjusted_estimates_and_aic_are_those_of_statsmodels_on_the_same_rows(family):
    rng = np.random.default_rng(0)
    age = rng.normal(size=300)
    frame = pd.DataFrame({"age": age, "smoker": np.where(age > rng.normal(1, 1, 300), "yes", "no")})
    counts = rng.poisson(np.exp(age / 2))
    frame["y"] = 1 * (counts > 0) if family == "binomial" else counts
    frame["w"] = rng.uniform(0.5, 2, 300)
    frame.loc[:20, "age"] = np.nan
    options = {"weights": "w", "weights_are": "precision", "errors": "classical"}

    found = tenfold.effects(frame, "y", family=family, interaction="age:age", **options)

    def fit(formula):
        rows = frame.dropna()
        if family == "gaussian":
            return smf.wls(formula, rows, weights=rows["w"]).fit()
        distribution = getattr(sm.families, family.capitalize())()
        return smf.glm(formula, rows, family=distribution, var_weights=rows["w"]).fit(tol=1e-13)

    for term, formula in (
        (found.term("smoker", "yes"), "y ~ smoker"),
        (found.term("age"), "y ~ age + I(age ** 2)"),
    ):
        alone = term.unadjusted
        assert_allclose([alone.low, alone.high], fit(formula).conf_int().iloc[1], rtol=1e-6)
    assert found.aic == pytest.approx(fit("y ~ smoker + age + I(age ** 2)").aic)
    crude = tenfold.effects(frame.dropna(), "y", family=family, only="smoker", **options)
    assert found.frame["unadjusted"][2:4].to_list() == crude.frame["formatted"][1:].to_list()
