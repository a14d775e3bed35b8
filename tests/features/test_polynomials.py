import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

import tenfold
from tenfold import LinearRegression, OrthogonalPolynomials
from tests.support import r_values

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1e200, 0), (1e-200, 0), (2e5, 1.7e9)])
def test_the_basis_matches_r_in_any_units(unit, offset):
    sine = r_values()["sine"]
    x, new = (offset + unit * np.c_[sine[name]] for name in ("x", "new_points"))
    basis, expected = OrthogonalPolynomials(3).fit(x), sine["poly3_basis"]
    assert_allclose(basis.transform(x)[expected["rows"]], expected["values"], atol=1e-10)
    assert_allclose(basis.transform(new), expected["new_values"], atol=1e-10)


def test_a_search_over_degrees_gives_rs_curve():
    sine = r_values()["sine"]
    curve = sine["degree_curve"]
    split = curve["train_rows"], np.setdiff1d(np.arange(201), curve["train_rows"])
    search = tenfold.GridSearchCV(
        make_pipeline(OrthogonalPolynomials(), LinearRegression()),
        {"orthogonalpolynomials__degree": curve["degrees"]},
        scoring="neg_root_mean_squared_error",
        cv=[split],
    ).fit(np.c_[sine["x"]], sine["y"])
    assert_allclose(-search.cv_results_["mean_test_score"], curve["test_rmse"], rtol=1e-8)


def test_a_skewed_column_stays_orthonormal():
    outputs = OrthogonalPolynomials(8).fit_transform(
        np.random.default_rng(0).lognormal(size=(300, 1))
    )
    assert_allclose(outputs.T @ outputs, np.eye(8), atol=1e-8)


def test_few_distinct_values_limit_a_columns_degree():
    i = np.arange(24)
    X = np.c_[i % 2, i % 3, [0.1, 0.1 + 0.2 - 0.2] * 12]
    basis = OrthogonalPolynomials(4, interactions=True).fit(X)
    names = basis.get_feature_names_out(["a", "b", "c"])
    assert names.tolist() == ["a", "b", "c", "b^2", "a * b", "a * b^2"]
    assert_allclose(
        basis.transform(X).T @ basis.transform(X), np.diag([1, 1, 0, 1, 1, 1]), atol=1e-12
    )


def test_interactions_span_the_same_functions_as_plain_powers():
    rng = np.random.default_rng(0)
    X, y, new = rng.normal(size=(80, 3)), rng.normal(size=80), rng.normal(size=(9, 3))
    ours = make_pipeline(OrthogonalPolynomials(3, interactions=True), LinearRegression()).fit(X, y)
    plain = make_pipeline(PolynomialFeatures(3), LinearRegression()).fit(X, y)
    assert_allclose(ours.predict(new), plain.predict(new), atol=1e-9)


@pytest.mark.parametrize("interactions", [False, True])
def test_a_sweep_matches_separate_fits(interactions):
    X = np.random.default_rng(0).integers(0, [2, 3, 50], size=(40, 3))
    settings = [{"degree": degree} for degree in (3, 1, 4, 2)]
    swept = OrthogonalPolynomials(interactions=interactions).sweep_transform(
        X, None, X + 1, settings
    )
    for setting, (train, held_out) in zip(settings, swept, strict=True):
        alone = OrthogonalPolynomials(**setting, interactions=interactions).fit(X)
        assert_array_equal(train, alone.transform(X))
        assert_array_equal(held_out, alone.transform(X + 1))


def test_too_many_terms_are_refused():
    with pytest.raises(ValueError, match="Lower the degree"):
        OrthogonalPolynomials(9, interactions=True).fit(np.random.default_rng(0).random((20, 60)))
