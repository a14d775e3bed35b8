import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import linear_model
from sklearn.datasets import load_breast_cancer, load_iris, make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss

from tenfold import LogisticRegression
from tests.support import assert_sweep_matches_fits

pytestmark = pytest.mark.filterwarnings("error")

# Rows, columns, classes and density, chosen to reach each way of measuring curvature.
LAYOUTS = {
    "binary": (200, 6, 2, 1.0),
    "three classes": (200, 6, 3, 1.0),
    "many classes": (600, 15, 12, 1.0),
    "wide": (40, 2100, 2, 1.0),
    "narrow sparse": (4000, 40, 3, 0.05),
    "wide sparse": (300, 900, 4, 0.02),
}


@pytest.fixture(params=LAYOUTS)
def data(request):
    n_rows, width, n_classes, density = LAYOUTS[request.param]
    rng = np.random.default_rng(0)
    X = sparse.random_array((n_rows, width), density=density, rng=rng, format="csr") * 3
    scores = X @ rng.normal(size=(width, n_classes))
    y = np.argmax(scores - scores.mean(axis=0) + rng.gumbel(size=scores.shape), axis=1)
    return X.toarray() if density == 1 else X, y, rng.integers(0, 4, size=n_rows).astype(float)


@pytest.mark.parametrize(
    "options", [{}, {"fit_intercept": False}, {"l1_ratio": 1}, {"l1_ratio": 0.5}], ids=str
)
def test_the_fit_meets_its_optimality_conditions(data, options):
    X, y, weights = data
    model = LogisticRegression(C=0.5, tol=1e-7, **options).fit(X, y, weights)

    coef, l1 = model.coef_, model.l1_ratio / 0.5
    errors = (np.eye(y.max() + 1)[y] - model.predict_proba(X)).T[-len(coef) :] * weights
    slope = errors @ X - (1 / 0.5 - l1) * coef
    # Slopes start in the hundreds, and the objective is within a share of 1e-14 of its minimum.
    assert_allclose(slope[coef != 0], l1 * np.sign(coef[coef != 0]), atol=2e-4)
    assert np.all(np.abs(slope[coef == 0]) <= l1 + 2e-4)
    assert_allclose(model.fit_intercept * errors.sum(axis=1), 0, atol=2e-4)


def test_a_sweep_matches_separate_fits(data):
    X, y, weights = data
    settings = [{"C": 1}, {"C": 0.01}, {"C": 30}, {"C": 0.3, "l1_ratio": 0.5}]
    methods = ["predict", "predict_proba", "decision_function"]
    model = LogisticRegression(tol=1e-7)
    assert_sweep_matches_fits(model, settings, X, y, X[:20], methods, 1e-4, sample_weight=weights)


@pytest.mark.parametrize("class_weight", [None, "balanced", {"a": 3}])
@pytest.mark.parametrize("n_rows", [80, 130], ids=["binary", "three classes"])
def test_attributes_match_scikit_learn_run_to_convergence(class_weight, n_rows):
    X, y = (values[:n_rows] for values in load_iris(return_X_y=True))
    y, weights = np.array(list("cab"))[y], 1 + np.arange(n_rows) % 3

    ours = LogisticRegression(class_weight=class_weight).fit(X, y, weights)
    theirs = linear_model.LogisticRegression(
        class_weight=class_weight, solver="newton-cg", tol=1e-12
    )
    theirs.fit(X, y, weights)

    assert_allclose(ours.coef_, theirs.coef_, atol=1e-5)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-4)
    assert_allclose(ours.predict_log_proba(X), theirs.predict_log_proba(X), atol=1e-4)
    assert_array_equal(ours.predict(X), theirs.predict(X))


def test_weights_count_as_repeated_rows():
    X = np.random.default_rng(0).normal(size=(30, 2))
    y, counts = X.prod(axis=1) > 0, np.random.default_rng(1).integers(0, 4, size=30)
    weighted = LogisticRegression().fit(X, y, counts)
    repeated = LogisticRegression().fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert_allclose(weighted.decision_function(X), repeated.decision_function(X), atol=1e-9)


@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("n_empty", [0, 5000], ids=["dense", "wide sparse"])
def test_raw_timestamps_are_classified(n_empty, l1_ratio):
    i = np.arange(100)
    X = np.c_[1.7e9 + 86400 * i, np.zeros((100, n_empty))]
    X = sparse.csr_array(X) if n_empty else X
    assert LogisticRegression(l1_ratio=l1_ratio).fit(X, i >= 50).score(X, i >= 50) == 1


def test_unscaled_breast_cancer_reaches_the_optimum():
    X, y = load_breast_cancer(return_X_y=True)
    model = LogisticRegression().fit(X, y)
    objective = log_loss(y, model.predict_proba(X), normalize=False) + np.sum(model.coef_**2) / 2
    assert objective == pytest.approx(53.8, abs=0.01)


def test_alpha_is_the_inverse_of_c():
    X, y = make_classification(100, 4, random_state=0)
    assert_allclose(
        LogisticRegression(alpha=4).fit(X, y).coef_, LogisticRegression(C=0.25).fit(X, y).coef_
    )
    with pytest.raises(ValueError, match="not both"):
        LogisticRegression(C=2, alpha=4).fit(X, y)


def test_without_a_penalty_units_copies_and_constants_change_nothing():
    X, y = make_classification(300, 4, n_redundant=0, flip_y=0.2, random_state=0)
    awkward = np.c_[X * [1e9, 1e-9, 1, 1] + [0, 0, 1e6, 0], X[:, 3], [0.1, 0.1 + 0.2 - 0.2] * 150]
    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # 1.10 renames C.
        peer = linear_model.LogisticRegression(C=np.inf, tol=1e-10).fit(X, y)
    expected = peer.predict_proba(X)
    model = LogisticRegression(C=np.inf).fit(awkward, y)
    assert_allclose(model.predict_proba(awkward), expected, atol=1e-6)
    assert model.coef_[0, -1] == 0


@pytest.mark.parametrize(
    ("x", "y"),
    [
        ([0, 1, 2, 3], [0, 0, 1, 1]),
        ([0, 1, 1, 2], [0, 0, 1, 1]),
        ([0, 1, 5, 6, 7, 8], [0, 0, 1, 2, 1, 2]),
    ],
    ids=["complete", "touching", "one of three classes"],
)
def test_separation_without_a_penalty_warns_and_stays_finite(x, y):
    with pytest.warns(ConvergenceWarning, match="no optimum exists"):
        model = LogisticRegression(C=np.inf).fit(np.c_[x], y)
    assert np.isfinite(model.coef_).all()
    assert model.predict_proba([[0]])[0, 0] > 0.999


def test_very_negative_scores_are_normalised_in_log_space():
    model = LogisticRegression(fit_intercept=False).fit([[0], [1], [2]], [0, 1, 2])
    model.coef_ = np.array([[-1.0], [-2], [-3]])
    assert_allclose(model.predict_proba([[1000]]), [[1, 0, 0]])
    assert_allclose(model.predict_log_proba([[1000]]), [[0, -1000, -2000]])


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_a_class_without_weight_gets_no_probability(class_weight):
    X, y = load_iris(return_X_y=True)
    model = LogisticRegression(class_weight=class_weight).fit(X, y, y != 1)
    assert model.predict_proba(X)[:, 1].max() < 1e-6


def test_running_out_of_iterations_warns_and_a_warm_start_resumes():
    X, y = load_breast_cancer(return_X_y=True)
    model = LogisticRegression(max_iter=2, warm_start=True)
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model.fit(X, y)
    cold = LogisticRegression().fit(X, y)
    assert model.set_params(max_iter=100).fit(X, y).n_iter_ < cold.n_iter_
    assert_allclose(model.coef_, cold.coef_, atol=1e-4)


def test_threads_do_not_change_a_bit():
    X, y = make_classification(20_000, 20, random_state=0)
    alone, together = (LogisticRegression(n_jobs=n).fit(X, y).coef_ for n in (1, 3))
    assert_array_equal(alone, together)


def test_a_long_path_towards_separation_keeps_reaching_the_optimum():
    X, y = load_breast_cancer(return_X_y=True)
    values = np.logspace(-3, 4, 15)
    swept = LogisticRegression().sweep(X, y, X, [{"C": C} for C in values], ["predict_proba"])
    exact = [LogisticRegression(C=C, tol=1e-8).fit(X, y).predict_proba(X) for C in values]
    assert_allclose(swept["predict_proba"], exact, atol=1e-5)


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        ({"penalty": "l1", "C": 0.1}, {"l1_ratio": 1, "C": 0.1}),
        ({"penalty": "l2", "l1_ratio": None}, {}),
        ({"penalty": "elasticnet", "l1_ratio": 0.3}, {"l1_ratio": 0.3}),
        ({"penalty": None}, {"C": np.inf}),
    ],
    ids=str,
)
def test_penalty_means_what_it_did_in_older_scripts(older, newer):
    X = np.random.default_rng(0).normal(size=(80, 4))
    X, y = X[:, :3], X[:, 0] + X[:, 3] > 0
    assert_allclose(*(LogisticRegression(**each).fit(X, y).coef_ for each in (older, newer)))


@pytest.mark.parametrize("C", [1e-3, 1, 1e4])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_wide_rows_reach_the_optimum_in_a_few_iterations(C, fit_intercept):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(50, 2100)) + rng.normal(size=(50, 1)) + 1
    X[:, 7], y, weights = 2.0, rng.integers(2, size=50), rng.integers(3, size=50)

    model = LogisticRegression(C=C, fit_intercept=fit_intercept, tol=1e-7).fit(X, y, weights)

    errors = weights * (model.predict_proba(X)[:, 1] - y)
    assert_allclose(-C * errors @ X, model.coef_[0], atol=1e-4 * np.abs(model.coef_).max())
    assert not fit_intercept or abs(errors.sum()) < 1e-5 * np.abs(errors).sum()
    assert model.n_iter_[0] < 12
