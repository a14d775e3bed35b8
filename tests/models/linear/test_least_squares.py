import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import linear_model
from sklearn.datasets import load_iris

from tenfold import LinearRegression, OrthogonalPolynomials, Ridge
from tenfold.models.linear import dependent_columns
from tests.support import r_values


def assert_summary_matches_r(summary, expected):
    pairs = {
        "coef": summary.coefficients,
        "se": summary.standard_errors,
        "t": summary.t_values,
        "p": summary.p_values,
        "r2": summary.r2,
        "adj_r2": summary.adjusted_r2,
        "sigma": summary.sigma,
        "sse": summary.sse,
        "f": summary.f,
        "f_df": [summary.df_model, summary.df_residual],
        "f_p": summary.f_p_value,
    }
    for name, value in pairs.items():
        # R's poly rounds in proportion to the largest coefficient, which shows in a tiny one.
        rounding = 1e-12 * np.abs(value).max() if name in ("coef", "t") else 0
        assert_allclose(value, expected[name], rtol=1e-8, atol=rounding, err_msg=name)


def test_iris_summary_and_intervals_match_r():
    iris, expected = load_iris().data, r_values()["iris_lm"]

    summary = LinearRegression().fit(iris[:, 1:], iris[:, 0]).summary()

    rows = iris[expected["rows"], 1:]
    assert_summary_matches_r(summary, expected)
    assert_allclose(summary.intervals, expected["coef_ci95"], rtol=1e-8)
    assert_allclose(summary.confidence_interval(rows), expected["confidence95"], rtol=1e-8)
    assert_allclose(summary.prediction_interval(rows), expected["prediction95"], rtol=1e-8)


@pytest.mark.parametrize(
    ("name", "degree"), [("lm_line", 1), ("lm_raw3", 3), ("lm_poly3", 3), ("lm_poly15", 15)]
)
def test_sine_fits_match_r(name, degree):
    sine = r_values()["sine"]
    x, new = np.c_[sine["x"]], np.c_[sine["new_points"]]
    if "poly" in name:
        basis = OrthogonalPolynomials(degree).fit(x)
        X, queries = basis.transform(x), basis.transform(new)
    else:
        X, queries = x ** np.arange(1, degree + 1), new ** np.arange(1, degree + 1)

    model = LinearRegression().fit(X, sine["y"])

    assert_summary_matches_r(model.summary(), sine[name])
    assert_allclose(model.predict(queries), sine[name]["predict_new"], rtol=1e-8)


NIST_DIGITS = {"Filip": 6.5, "Wampler5": 5, "Wampler4": 7} | dict.fromkeys(
    ["Norris", "Pontius", "NoInt1", "NoInt2", "Longley", "Wampler1", "Wampler2", "Wampler3"], 9
)


@pytest.mark.parametrize("name", NIST_DIGITS)
def test_nist_certified_coefficients(name, data_dir):
    lines = (data_dir / "nist" / f"{name}.dat").read_text().splitlines()
    certified = np.array(
        [line.split()[1:] for line in lines if re.match(r"\s+B\d+ +\S+ +\S+\s*$", line)], float
    )
    table, intercept = np.loadtxt(lines[60:]), not name.startswith("NoInt")
    X = table[:, 1:]
    if X.shape[1] == 1:
        X = X ** np.arange(1, len(certified) - intercept + 1)

    # Rounding depends on the order of the rows, so one lucky order proves little.
    for seed in range(20):
        order = np.random.default_rng(seed).permutation(len(X)) if seed else slice(None)
        model = LinearRegression(fit_intercept=intercept).fit(X[order], table[order, 0])

        found = np.r_[model.intercept_, model.coef_][-len(certified) :]
        assert_allclose(found, certified[:, 0], rtol=10.0 ** -NIST_DIGITS[name])
        assert_allclose(model.summary().standard_errors, certified[:, 1], rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("unit", [1e6, 1e-12, 1e200, 1e-200])
def test_units_do_not_decide_the_rank(unit):
    i = np.arange(100.0)
    model = LinearRegression().fit(np.c_[unit * i, i % 2], 0.1 * i + 10 * (i % 2))
    assert_allclose(model.coef_, [0.1 / unit, 10], rtol=1e-10)
    assert model.rank_ == 2


@pytest.mark.parametrize("model", [LinearRegression(), Ridge(alpha=0)], ids=repr)
@pytest.mark.parametrize(("low", "high"), [(0, 1), (0, 1000), (1990, 2020)])
def test_nearly_dependent_columns_never_spoil_the_fit(model, low, high):
    x = np.linspace(0, 1, 50)
    y = np.sin(6 * x) + 0.1 * np.random.default_rng(0).normal(size=50)
    designs = [np.vander(low + (high - low) * x, width) for width in range(2, 41)]

    scores = np.array([model.fit(X, y).score(X, y) for X in designs])

    assert scores[19] > 0.98
    assert np.all(scores > np.maximum.accumulate(scores) - 1e-3)


@pytest.mark.parametrize("offset", [2, 1e6])
def test_dependent_columns_share_the_effect_and_are_named(offset):
    X = pd.DataFrame(np.random.default_rng(0).uniform(size=(1000, 3)), columns=list("abc"))
    X["d"] = X["c"] + offset

    model = LinearRegression().fit(X, 2 * X["c"] + 1)

    summary = model.summary()
    assert model.rank_ == 3
    assert_allclose(model.coef_, [0, 0, 1, 1], atol=1e-9)
    assert summary.dependent_columns == [["c", "d"]]
    assert np.isnan(summary.standard_errors[1:]).tolist() == [False, False, True, True]
    assert "Linearly dependent, so not tested: c, d" in str(summary)


def test_separate_dependences_in_very_different_units_stay_separate():
    a, b, c = np.random.default_rng(0).normal(size=(3, 200))
    levels = np.eye(3)[np.arange(200) % 3]
    X = np.c_[1e9 * a, 1e-9 * b, 2e9 * a, 1e-9 * c, 1e-9 * b, np.full(200, 0.1), levels]

    model = LinearRegression().fit(X, 5 * a + 2 * b + c + levels @ [1, 0, -1])

    assert dependent_columns(X) == [[0, 2], [1, 4], [5], [6, 7, 8]]
    assert dependent_columns(sparse.csr_array(X)) == dependent_columns(X)
    assert_allclose(
        model.coef_ * X.std(axis=0),
        [1e-9, 1e9, 2e-9, 1e9, 1e9, 0, 1, 0, -1] * X.std(axis=0),
        atol=1e-9,
    )


@pytest.mark.parametrize("shape", [(200, 4), (12, 5), (5, 5), (6, 40), (1, 3)], ids=str)
@pytest.mark.parametrize("options", [{}, {"fit_intercept": False}], ids=str)
@pytest.mark.parametrize("targets", [(), (1,), (3,)], ids=str)
def test_attributes_match_scikit_learn(shape, options, targets):
    rng = np.random.default_rng(0)
    X, y = rng.normal(2, size=shape), rng.normal(size=(shape[0], *targets))
    weights = 2.0 ** rng.integers(0, 3, size=shape[0])

    ours = LinearRegression(**options).fit(X, y, weights)
    theirs = linear_model.LinearRegression(**options).fit(X, y, weights)

    for name in ["coef_", "intercept_", "rank_", "singular_"]:
        assert np.shape(getattr(ours, name)) == np.shape(getattr(theirs, name))
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-10, err_msg=name)


def test_positive_coefficients_match_scikit_learn():
    X, y = np.hsplit(np.random.default_rng(0).normal(size=(50, 9)), [8])
    ours = LinearRegression(positive=True).fit(X, y)
    theirs = linear_model.LinearRegression(positive=True).fit(X, y)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-12)


@pytest.mark.parametrize("n_rows", [60, 2000])
def test_wide_sparse_rows_give_the_dense_answer(n_rows):
    rng = np.random.default_rng(0)
    X, y = sparse.random_array((n_rows, 520), density=0.03, rng=rng), rng.normal(size=n_rows)
    expected = linear_model.LinearRegression().fit(X.toarray(), y)
    assert_allclose(LinearRegression().fit(X, y).coef_, expected.coef_, atol=1e-5)


def test_a_near_perfect_fit_still_measures_its_noise():
    rng = np.random.default_rng(0)
    X, noise = rng.normal(size=(500, 3)), rng.normal(size=500)
    faint = LinearRegression().fit(X, X @ [1, 2, 3] + 1e-9 * noise).summary()
    assert_allclose(faint.sigma, 1e-9 * LinearRegression().fit(X, noise).summary().sigma, 1e-6)


def test_weighted_standard_errors_follow_the_textbook_formula():
    rng = np.random.default_rng(0)
    X, y, weights = rng.normal(size=(30, 2)), rng.normal(size=30), rng.integers(0, 4, size=30)
    model = LinearRegression().fit(X, y, weights)

    design = np.c_[np.ones(30), X]
    variance = weights @ (y - model.predict(X)) ** 2 / (np.count_nonzero(weights) - 3)
    covariance = variance * np.linalg.inv(design.T * weights @ design)
    assert_allclose(model.summary().standard_errors, np.sqrt(covariance.diagonal()))


def test_a_summary_that_cannot_be_made_says_why():
    X, y = np.c_[[1.0, 2, 4]], np.array([1.0, 3, 4])
    for model, reason in [
        (LinearRegression().fit(X[:2], y[:2]), "more rows"),
        (LinearRegression(positive=True).fit(X, y), "positive"),
        (LinearRegression().fit(X, np.c_[y, y]), "column of y"),
    ]:
        with pytest.raises(ValueError, match=reason):
            model.summary()


def test_control_characters_in_a_name_are_printed_as_text():
    X = pd.DataFrame({"\x1b[2J": [1.0, 2, 4, 5]})
    assert "\x1b" not in str(LinearRegression().fit(X, [1, 3, 4, 4]).summary())


def test_large_numbers_print_in_full_and_a_tiny_p_as_a_bound():
    x = np.arange(1000.0)
    text = str(LinearRegression().fit(x[:, None], 1_234_567 * x + (-1) ** x).summary())
    assert re.search(r"x0 +1234567 .* <1e-300 ", text)
