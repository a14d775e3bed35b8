"""A printed formula, worked out as it reads, gives the model's own answers."""

import re

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import tenfold
from tenfold import OrthogonalPolynomials, Ridge
from tenfold.inference.formula import formula_of
from tests.inference.models import encoded, model_of

RNG = np.random.default_rng(0)
FRAME = pl.DataFrame(
    {
        "x": RNG.uniform(-2, 3, 300),
        "mass in kg": RNG.uniform(5000, 5040, 300),
        "town": RNG.choice(["Ayr", "Bath", "Cork"], 300),
        "gappy": np.where(RNG.random(300) < 0.2, np.nan, RNG.random(300)),
    },
    nan_to_null=True,
)
X, MASS = FRAME["x"].to_numpy(), FRAME["mass in kg"].to_numpy() - 5000
Y = 20 + X**3 + X * MASS / 9 + X * (FRAME["town"] == "Bath").to_numpy() + RNG.normal(size=300)


def worked_out(formula, outcome=0):
    values = {name: FRAME[name].to_numpy() for name in ("x", "mass in kg")}
    values |= {f"town = {town}": 1 * (FRAME["town"] == town).to_numpy() for town in FRAME["town"]}
    values["gappy"] = FRAME["gappy"].fill_null(FRAME["gappy"].median()).to_numpy()
    values["gappy missing"] = 1 * FRAME["gappy"].is_null().to_numpy()
    text = "".join(formula.lines(outcome)).partition(" = ")[2].replace("^", "**")
    text = re.sub(r"\[(.*?)\]", r"values['\1']", text)
    return eval(text, {**values, "values": values, "asinh": np.arcsinh})


@pytest.mark.parametrize("scale", ["z", "robust"])
@pytest.mark.parametrize(
    "steps",
    [
        [Ridge()],
        [tenfold.Lasso(0.3)],
        [tenfold.PCA(3), Ridge()],
        [OrthogonalPolynomials(7), Ridge(1e-4)],
        [OrthogonalPolynomials(3, interactions=True), Ridge(1e-4)],
    ],
    ids=["ridge", "lasso", "components", "additive", "products"],
)
def test_a_formula_gives_the_predictions(steps, scale):
    model = model_of(FRAME, Y, encoded(*steps, scale=scale), encoded(Ridge(9), scale="z"))
    formula = formula_of(model.predictor, model.layout)

    assert_allclose(worked_out(formula), model.predict(FRAME), atol=0.05)


def test_formulas_of_a_logarithm_and_of_classes():
    model = model_of(FRAME, Y, encoded(Ridge()), log=True)
    formula = formula_of(model.predictor, model.layout)
    assert formula.outcomes == ["log(y)"]
    assert_allclose(np.exp(worked_out(formula)), model.predict(FRAME), rtol=1e-3)

    labels = np.where(Y > 22, "yes", "no")
    pipeline = encoded(tenfold.LogisticRegression())
    model = model_of(FRAME, labels, pipeline)
    formula = formula_of(model.predictor, model.layout)
    chances = pipeline.fit(FRAME, labels).predict_proba(FRAME)[:, 1]
    assert formula.outcomes == ["score for yes"]
    assert_allclose(expit(worked_out(formula)), chances, atol=1e-3)


def test_a_polynomial_winner_shows_its_own_terms():
    frame = pl.DataFrame({"x": X, "y": 1 + 2 * X - 3 * X**2 + 0.05 * RNG.normal(size=300)})
    study = tenfold.fit(frame, "y", models=["linear"])
    terms = study.insights.coefficients

    assert terms is study.formula
    assert "polynomial" in terms.title
    assert terms.terms[:2] == ["x", "x^2"]
    assert_allclose([terms.intercepts, *terms.weights[:2]], [[1], [2], [-3]], atol=0.05)
    for page in (study.report(), study.insights._repr_html_(), study.model._repr_html_()):
        assert terms.lines()[2] in page
