import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import linear_model
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning

from tenfold import ElasticNet, Lasso, LinearRegression, Ridge
from tests.support import assert_sweep_matches_fits

pytestmark = pytest.mark.filterwarnings("error")

LAYOUTS = {
    "tall": (80, 6, 1.0),
    "short": (10, 30, 1.0),
    "wide": (30, 600, 1.0),
    "tall sparse": (400, 40, 0.03),
    "wide sparse": (100, 700, 0.02),
}


@pytest.fixture(params=LAYOUTS)
def data(request):
    n_rows, width, density = LAYOUTS[request.param]
    rng = np.random.default_rng(0)
    X = sparse.random_array((n_rows, width), density=density, rng=rng, format="csr") * 4
    y = X @ (rng.normal(size=width) * (np.arange(width) < 20)) + rng.normal(5, size=n_rows)
    return X.toarray() if density == 1 else X, y, rng.integers(0, 4, size=n_rows).astype(float)


def dense(X):
    return X.toarray() if sparse.issparse(X) else X


@pytest.mark.parametrize("options", [{}, {"fit_intercept": False}, {"alpha": 1e-3}], ids=str)
def test_ridge_matches_scikit_learns_svd(data, options):
    X, y, weights = data
    ours = Ridge(tol=1e-10, **options).fit(X, y, weights)
    theirs = linear_model.Ridge(solver="svd", **options).fit(dense(X), y, weights)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-7)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-7)


def test_each_ridge_target_can_have_its_own_alpha(data):
    X, y, _ = data
    both = Ridge([0.1, 10]).fit(X, np.c_[y, -y])
    assert_allclose(both.coef_[0], Ridge(0.1).fit(X, y).coef_, atol=1e-9)
    assert_allclose(both.coef_[1], Ridge(10).fit(X, -y).coef_, atol=1e-9)


def test_ridge_without_a_penalty_is_least_squares(data):
    X, y, _ = data
    assert_allclose(Ridge(0).fit(X, y).coef_, LinearRegression().fit(dense(X), y).coef_, atol=1e-6)


def test_positive_ridge_meets_its_optimality_conditions(data):
    X, y, _ = data
    model = Ridge(2.0, positive=True, tol=1e-10).fit(X, y)
    slope = (y - model.predict(X)) @ X - 2.0 * model.coef_
    assert model.coef_.min() == 0
    assert_allclose(np.where(model.coef_ > 0, slope, np.maximum(slope, 0)), 0, atol=1e-4)


@pytest.mark.parametrize("model", [Ridge(0), Lasso(0), LinearRegression()], ids=repr)
@pytest.mark.parametrize("other", [0.1, 0.1 + 0.2 - 0.2])
def test_a_column_that_is_constant_up_to_rounding_gets_no_coefficient(model, other):
    X = np.c_[np.random.default_rng(0).normal(size=(100, 2)), [0.1, other] * 50]
    model.fit(X, X[:, 0] + 2 * X[:, 1] + 3)
    assert_allclose(model.coef_[:2], [1, 2])
    assert model.coef_[2] == 0


def test_ridge_leaves_the_normal_equations_when_they_lose_the_answer():
    powers = np.linspace(1, 2, 60)[:, None] ** np.arange(1, 9)
    model = Ridge(1e-20).fit(powers, powers.sum(axis=1))
    assert model.solver_ == "qr"
    assert_allclose(model.coef_, 1, rtol=1e-3)


def test_wide_sparse_ridge_needs_no_square_matrix_and_survives_a_far_column():
    rng = np.random.default_rng(0)
    words = sparse.random_array((300, 50_000), density=1e-3, rng=rng)
    times = 86400.0 * rng.integers(0, 9, size=(300, 1))
    y = rng.normal(size=300) + times[:, 0] / 86400
    X = sparse.hstack([words, sparse.csr_array(times + 1.7e9)], format="csr")

    tracemalloc.start()
    model = Ridge().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert peak < 20e6
    assert_allclose((y - model.predict(X)) @ words, model.coef_[:-1], atol=1e-3)
    assert_allclose(model.coef_[-1] * 86400, 1, rtol=0.1)


@pytest.mark.parametrize(
    "options",
    [{"l1_ratio": 1}, {}, {"positive": True}, {"fit_intercept": False}, {"l1_ratio": 0}],
    ids=str,
)
def test_elastic_net_meets_its_optimality_conditions(data, options):
    X, y, weights = data
    model = ElasticNet(0.02, tol=1e-12, **options).fit(X, y, weights)

    coef, l1 = model.coef_, 0.02 * model.l1_ratio
    residuals = weights * (y - model.predict(X)) / weights.sum()
    slope = residuals @ X - (0.02 - l1) * coef
    assert_allclose(slope[coef != 0], l1 * np.sign(coef[coef != 0]), atol=1e-6)
    assert np.all((slope if model.positive else np.abs(slope))[coef == 0] <= l1 + 1e-6)
    assert_allclose(model.fit_intercept * residuals.sum(), 0, atol=1e-10)


@pytest.mark.parametrize("l1_ratio", [1, 0.5])
def test_the_duality_gap_bounds_the_distance_from_the_minimum(data, l1_ratio):
    X, y, _ = data

    def objective(model):
        penalty = (
            l1_ratio * np.abs(model.coef_).sum() + (1 - l1_ratio) * model.coef_ @ model.coef_ / 2
        )
        return np.mean((y - model.predict(X)) ** 2) / 2 + 0.02 * penalty

    rough = ElasticNet(0.02, l1_ratio=l1_ratio, tol=0.03).fit(X, y)
    best = linear_model.ElasticNet(0.02, l1_ratio=l1_ratio, tol=1e-9, max_iter=10**5).fit(X, y)
    assert objective(rough) - objective(best) <= rough.dual_gap_ + 1e-12 <= 0.03 * y.var()


def test_lasso_converges_on_raw_and_nearly_dependent_columns():
    X, y = load_breast_cancer(return_X_y=True)
    model = Lasso(1e-5).fit(X, y)
    assert np.abs((y - model.predict(X)) @ X).max() / len(y) == pytest.approx(1e-5, rel=1e-2)


def test_the_path_matches_scikit_learns_with_the_same_zeros():
    X, y = np.hsplit(np.random.default_rng(0).normal(size=(50, 9)), [8])
    alphas, coefs, _ = Lasso.path(X, y[:, 0], alphas=20)
    expected_alphas, expected, _ = linear_model.lasso_path(X, y[:, 0], alphas=20, tol=1e-12)
    assert_allclose(alphas, expected_alphas)
    assert_allclose(coefs, expected, atol=1e-8)
    assert_array_equal(coefs[:, 1:] == 0, expected[:, 1:] == 0)


def test_running_out_of_passes_warns_and_a_warm_start_resumes():
    X, y = load_breast_cancer(return_X_y=True)
    with pytest.warns(ConvergenceWarning, match="duality gap"):
        Lasso(1e-5, max_iter=1).fit(X, y)
    model = Lasso(1e-5, warm_start=True).fit(X, y)
    assert model.n_iter_ > model.fit(X, y).n_iter_ == 0


@pytest.mark.parametrize(
    "model", [Ridge(tol=1e-9), Lasso(tol=1e-12), ElasticNet(tol=1e-12)], ids=repr
)
def test_a_sweep_matches_separate_fits(data, model):
    X, y, weights = data
    settings = [{"alpha": alpha} for alpha in np.roll(np.geomspace(0.01, 10, 10), 3)]
    assert_sweep_matches_fits(
        model, settings, X, y, X[:9], ["predict"], 1e-5, sample_weight=weights
    )


def test_a_ridge_sweep_is_exact_on_columns_in_very_different_units():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 3)) * [1e9, 1, 1e-3], rng.normal(size=60)
    settings = [{"alpha": alpha} for alpha in np.r_[0, np.geomspace(1e-6, 1e12, 12)]]
    assert_sweep_matches_fits(Ridge(), settings, X, y, X, ["predict"])


@pytest.mark.parametrize(
    "model",
    [
        Ridge(-1),
        Ridge("a"),
        Ridge([1, 2]),
        Lasso(np.nan),
        ElasticNet(l1_ratio=2),
        Lasso(max_iter=0),
    ],
    ids=repr,
)
def test_a_bad_parameter_is_named(model):
    with pytest.raises(ValueError, match=r"alpha|l1_ratio|max_iter"):
        model.fit(np.eye(3), [1, 2, 3])
