import numpy as np
import pytest
import sklearn.svm
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_breast_cancer, make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from tenfold import LinearSVC
from tests.support import assert_search_contract, assert_sweep_matches_fits

OBJECTIVES = [{}, {"loss": "hinge"}, {"penalty": "l1"}]
TIGHT = {"tol": 1e-8, "max_iter": 100_000}
strict = pytest.mark.filterwarnings("error")


def tall(n_classes=3):
    return make_classification(
        120, 6, n_informative=4, n_redundant=0, n_classes=n_classes, random_state=0
    )


def wide(n_classes=3):
    rng = np.random.default_rng(0)
    X = rng.random((80, 600)) * (rng.random((80, 600)) < 0.03)
    return sparse.csr_matrix(X), rng.integers(n_classes, size=80)


@parametrize_with_checks([LinearSVC()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@strict
@pytest.mark.parametrize("objective", OBJECTIVES, ids=str)
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("data", [tall, wide])
@pytest.mark.parametrize(
    "options",
    [{"class_weight": "balanced", "intercept_scaling": 3}, {"fit_intercept": False}],
    ids=["balanced", "no intercept"],
)
def test_weights_agree_with_scikit_learn(options, data, n_classes, objective):
    X, y = data(n_classes)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    options = {"C": 0.5, "random_state": 0, **TIGHT, **objective, **options}

    ours = LinearSVC(**options).fit(X, y, weights)

    theirs = sklearn.svm.LinearSVC(**options).fit(X, y, weights)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-4)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-4)
    if "penalty" in objective:
        assert_array_equal(ours.coef_ == 0, np.abs(theirs.coef_) < 1e-12)


@strict
@pytest.mark.parametrize("padding", [0, 600], ids=["dense", "sparse"])
@pytest.mark.parametrize("C", [0.01, 100])
def test_the_duality_gap_closes_on_unscaled_columns(padding, C):
    X, y = load_breast_cancer(return_X_y=True)
    X = np.pad(X, ((0, 0), (0, padding)))

    model = LinearSVC(C=C).fit(sparse.csr_array(X) if padding else X, y)

    rows = np.column_stack([X, np.ones(len(X))]) * (2 * y - 1)[:, None]
    weights = np.append(model.coef_, model.intercept_)
    slack = np.maximum(1 - rows @ weights, 0)
    primal, alphas = weights @ weights / 2 + C * slack @ slack, 2 * C * slack
    dual = alphas.sum() - np.square(alphas @ rows).sum() / 2 - alphas @ alphas / (4 * C)
    assert primal - dual < 1e-5 * primal


@strict
@pytest.mark.parametrize("objective", OBJECTIVES, ids=str)
@pytest.mark.parametrize("data", [tall(2), tall(), wide()], ids=["binary", "tall", "wide"])
def test_sweep_matches_fits(data, objective):
    (X, y), settings = data, [{"C": C} for C in (1, 0.02, 0.3, 1)]
    model, methods = LinearSVC(**TIGHT, **objective), ["predict", "decision_function"]
    weights = np.arange(60.0) % 4
    assert_sweep_matches_fits(
        model, settings, X[:60], y[:60], X[60:], methods, 1e-4, sample_weight=weights
    )


def test_search_contract():
    assert_search_contract(LinearSVC(**TIGHT), {"C": [0.01, 1, 100]}, *wide())


@strict
def test_the_hinge_converges_in_large_units():
    X, y = tall(2)
    large = LinearSVC(loss="hinge", fit_intercept=False).fit(1e4 * X, y)
    plain = LinearSVC(loss="hinge", fit_intercept=False, C=1e4).fit(X, y)
    assert_allclose(1e4 * large.coef_, plain.coef_, atol=1e-2)


def test_an_unfinished_fit_suggests_scaling():
    X, y = tall()
    with pytest.warns(ConvergenceWarning, match="Scale"):
        assert LinearSVC(loss="hinge", max_iter=6).fit(1e4 * X, y).n_iter_ == 6


@pytest.mark.parametrize(
    "parameters",
    [{"C": -1}, {"multi_class": "crammer_singer"}, {"penalty": "l1", "loss": "hinge"}],
    ids=str,
)
def test_bad_parameters_are_named(parameters):
    with pytest.raises(ValueError, match=f"{next(iter(parameters))} must be"):
        LinearSVC(**parameters).fit(*tall())
