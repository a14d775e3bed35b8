"""Formulas, against statsmodels with patsy, which share no code with formulaic."""

import json
import sys

import numpy as np
import pandas as pd
import patsy
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import signal
from scipy.special import expit
from typer.testing import CliRunner

import tenfold
from tenfold.cli.main import app

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(scope="module")
def people():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "x": rng.lognormal(size=400),
            "age": rng.uniform(20, 70, 400),
            # The first level is the commonest, so both libraries take it as the reference.
            "a": rng.choice(["f", "m"], 400, p=[0.6, 0.4]),
            "b": rng.choice(["p", "q", "r"], 400, p=[0.5, 0.3, 0.2]),
            "race": rng.choice([1, 2, 3], 400, p=[0.5, 0.3, 0.2]),
        }
    )
    linear = np.log(frame["x"]) / 2 + np.sin(frame["age"] / 10) + (frame["a"] == "m") / 2
    return frame.assign(
        y=np.exp(linear + rng.normal(size=400) / 3), ill=1 * (rng.random(400) < expit(linear))
    )


def numbers(found):
    return np.array([(term.estimate, term.std_error) for term in found.terms if not term.note])


def in_order(pairs):
    return pairs[np.argsort(pairs[:, 0])]


def reference_fit(formula, frame, family=None):
    y, X = patsy.dmatrices(formula.replace("log(", "np.log("), frame)
    return sm.GLM(y, X, family).fit(tol=1e-13) if family else sm.OLS(y, X).fit()


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ log(x) + bs(age, 4) + a * b",
        "log(y) ~ age + I(age ** 2) + C(race)",
        "y ~ x * a * b",
        "y ~ a + a:age",
        "y ~ b:x",
        "y ~ a / b",
        "y ~ (x + age + a) ** 2",
        "I(y / x) ~ bs(age, 5) * a",
        "y ~ C(b, Treatment('r')) + C(race, Treatment(2)) + I(age > 50)",
        "ill ~ log(x) + bs(age, 4) * a",
    ],
)
def test_estimates_errors_and_aic_are_those_of_statsmodels(people, formula):
    found = tenfold.effects(people, formula=formula, errors="classical")

    family = sm.families.Binomial() if formula.startswith("ill") else None
    theirs = reference_fit(formula, people, family)
    assert_allclose(in_order(numbers(found)), in_order(np.c_[theirs.params, theirs.bse]), rtol=1e-6)
    assert found.aic == pytest.approx(theirs.aic)


@pytest.mark.parametrize("formula", ["y ~ a:b", "y ~ cr(age, df=4) + x"])
def test_terms_that_span_the_intercept_give_way_to_it(people, formula):
    found = tenfold.effects(people, formula=formula)

    assert all(term.note in ("", "reference") for term in found.terms)
    assert found.aic == pytest.approx(reference_fit(formula, people).aic)


def test_a_formula_and_the_options_give_the_same_terms(people):
    by_options = tenfold.effects(people, "y", only="x,age,b", interaction="age:b")

    assert tenfold.effects(people, formula="y ~ x + age * b").terms == by_options.terms


@pytest.mark.parametrize(
    ("name", "typed"),
    [
        ("body mass (kg)", "`body mass (kg)`"),
        ("it's", 'Q("it\'s")'),
        ("Sepal.Length", "Sepal.Length"),
        ("yield", "`yield`"),
        ("log", "log"),
        ("Body Mass", "body_mass"),
    ],
)
def test_any_name_can_be_used(people, name, typed):
    renamed = people.rename(columns={"x": name})

    found = tenfold.effects(renamed, formula=f"y ~ {typed} * a + log({typed})")

    assert_allclose(numbers(found), numbers(tenfold.effects(people, formula="y ~ x * a + log(x)")))
    assert found.terms[1].column == name


def test_a_dot_stands_for_the_other_columns_and_runs_none_of_their_text(people, tmp_path):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')"
    frame = people[["y", "x", "age", "a"]].rename(columns={"age": code})
    frame = frame.assign(a=frame["a"].replace("m", code), Gaps=[np.nan, 1.5, 2.5, 3.5] * 100)

    found = tenfold.effects(frame, formula="log(y) ~ . - gaps + C(a):x", kind={"a": "category"})

    assert found.rows == 400
    assert found.term(code).estimate is not None
    assert not (tmp_path / "ran").exists()


def test_the_command_takes_a_formula_and_a_reference(people, tmp_path):
    people.to_csv(tmp_path / "people.csv", index=False)
    options = ["--formula", "I(y > 2) ~ log(x) + C(race)", "--reference", "race=3"]

    result = CliRunner().invoke(
        app, ["effects", str(tmp_path / "people.csv"), *options, "--out", str(tmp_path / "out")]
    )

    summary = json.loads((tmp_path / "out" / "summary.json").read_text("utf-8"))
    theirs = smf.logit("high ~ np.log(x) + C(race)", people.assign(high=1 * (people["y"] > 2)))
    assert summary["aic"] == pytest.approx(theirs.fit(disp=False).aic)
    assert [term["level"] for term in summary["terms"] if term["note"]] == ["3"]
    assert "Each doubling of x" in result.stdout


@pytest.mark.parametrize(
    ("formula", "remedy"),
    [
        ("x + age", "one outcome"),
        ("y + ill ~ x", "one outcome"),
        ("y ~ 1", "other columns on its right"),
        ("y ~ x +* (", "cannot be read"),
        ("y ~ body mass", "backticks"),
        ("y ~ x + (1 | b)", "group="),
        ("y ~ x - 1", "always has an intercept"),
        ("y ~ log(agee)", "Did you mean 'age'"),
        ("y ~ . - agee", "Did you mean 'age'"),
        ("y ~ lg(x)", "Formulas have log"),
        ("y ~ I(x ^ 2)", r"power as \*\*"),
        ("y ~ log(race - 1)", r"no finite value in \d+ rows"),
        ("y ~ np.mean(x)", "a value for each row"),
        ("y ~ C(b, contr.sum)", "compared with a reference"),
        ("Surv(y, ill) ~ x", "lifelines"),
        ("cbind(ill, race) ~ x", "trials="),
        ("b ~ x", "statsmodels has OrderedModel and MNLogit"),
    ],
)
def test_a_bad_formula_is_refused_with_the_remedy(people, formula, remedy):
    with pytest.raises(tenfold.InputError, match=remedy):
        tenfold.effects(people, formula=formula)


@pytest.mark.parametrize("options", [{"target": "y"}, {"only": "x"}, {"interaction": "x:a"}])
def test_a_formula_takes_the_place_of_other_options(people, options):
    with pytest.raises(tenfold.InputError, match="formula= cannot go with"):
        tenfold.effects(people, formula="y ~ x", **options)


def test_only_a_formula_needs_formulaic(people, monkeypatch):
    monkeypatch.setitem(sys.modules, "formulaic", None)

    assert tenfold.effects(people, "y", interaction="x:a").averages
    with pytest.raises(tenfold.InputError, match="pip install"):
        tenfold.effects(people, formula="y ~ x")


def test_a_series_gets_serial_errors_under_a_formula_and_unadjusted_too():
    rng = np.random.default_rng(0)
    x, z, y = signal.lfilter([1], [1, -0.9], rng.normal(size=(3, 365)))
    days = pd.date_range("2024-01-01", periods=365)
    frame = pd.DataFrame({"day": days, "x": x, "z": z, "y": np.exp(y)}).sample(
        frac=1, random_state=0
    )

    found = tenfold.effects(frame, formula="log(y) ~ x + I(x ** 2) + z")

    naive = tenfold.effects(frame, formula="log(y) ~ x + I(x ** 2) + z", errors="classical")
    assert found.errors == "serial"
    assert found.averages[0].term.std_error > 2 * naive.averages[0].term.std_error
    assert found.term("z").unadjusted.std_error > 2 * naive.term("z").unadjusted.std_error
