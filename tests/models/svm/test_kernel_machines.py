import numpy as np
import pytest
import sklearn.svm
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_iris, make_blobs
from sklearn.model_selection import GridSearchCV, StratifiedShuffleSplit
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import parametrize_with_checks

import tenfold
from tenfold import SVC, SVR
from tenfold.base.matrices import dense
from tests.support import assert_search_contract, assert_sweep_matches_fits, round_trip

# Two solvers run to TIGHT agree to CLOSE, which also covers float32 kernel values.
TIGHT, CLOSE = 1e-8, 1e-4
KERNELS = [
    {"kernel": "rbf"},
    {"kernel": "linear", "C": 0.3},
    {"kernel": "poly", "degree": 3, "coef0": 1.0, "gamma": "auto"},
    {"kernel": "sigmoid", "gamma": 0.02, "coef0": -0.5},
]


def blobs(n_classes, n_rows=150):
    X, y = make_blobs(n_rows, 4, centers=n_classes, cluster_std=6.0, random_state=0)
    return X / 6, y


def wide_and_sparse(n_rows=90):
    rng = np.random.default_rng(0)
    X = rng.random((n_rows, 300)) * (rng.random((n_rows, 300)) < 0.05)
    return sparse.csr_matrix(X), rng.integers(3, size=n_rows)


def weights_are_not_repeats(estimator):
    reason = "gamma='scale' ignores weights, and the default tol is looser than the check"
    return {
        f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")
    }


@parametrize_with_checks([SVC(), SVR()], expected_failed_checks=weights_are_not_repeats)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel["kernel"])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_classifier_has_scikit_learns_attributes_and_answers(n_classes, kernel):
    X, y = blobs(n_classes)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    options = {"tol": TIGHT, "class_weight": {0: 2.0}, **kernel}

    ours = SVC(**options).fit(X, y, weights)

    theirs = sklearn.svm.SVC(**options).fit(X, y, weights)
    for name in "support_", "n_support_", "support_vectors_", "class_weight_", "shape_fit_":
        assert_array_equal(getattr(ours, name), getattr(theirs, name), strict=True)
    assert_allclose(ours.dual_coef_, theirs.dual_coef_, atol=1e-2)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=CLOSE)
    assert ours.n_iter_.shape == theirs.n_iter_.shape
    assert hasattr(ours, "coef_") == hasattr(theirs, "coef_")
    queries = np.random.default_rng(1).normal(size=(300, 4))
    for reading in (
        {},
        {"break_ties": True},
        {"break_ties": False, "decision_function_shape": "ovo"},
    ):
        ours, theirs = ours.set_params(**reading), theirs.set_params(**reading)
        assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=CLOSE)
        assert_array_equal(ours.predict(queries), theirs.predict(queries))


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel["kernel"])
def test_regressor_has_scikit_learns_attributes_and_answers(kernel):
    X, _ = blobs(3)
    y, weights = np.sin(X).sum(axis=1), np.random.default_rng(0).uniform(0.5, 2, len(X))

    ours = SVR(tol=TIGHT, **kernel).fit(X, y, weights)

    theirs = sklearn.svm.SVR(tol=TIGHT, **kernel).fit(X, y, weights)
    for name in "support_", "n_support_", "support_vectors_":
        assert_array_equal(getattr(ours, name), getattr(theirs, name), strict=True)
    assert_allclose(ours.dual_coef_, theirs.dual_coef_, atol=1e-2)
    assert_allclose(ours.predict(X), theirs.predict(X), atol=CLOSE)


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
def test_sparse_rows_agree_with_scikit_learn(kernel):
    X, y = wide_and_sparse()
    options = {"kernel": kernel, "C": 3, "tol": TIGHT, "decision_function_shape": "ovo"}

    ours = SVC(class_weight="balanced", **options).fit(X[:70], y[:70])

    theirs = sklearn.svm.SVC(class_weight="balanced", **options).fit(X[:70], y[:70])
    for queries in X, X.toarray():
        assert_allclose(ours.decision_function(queries), theirs.decision_function(X), atol=CLOSE)
    for name in ["dual_coef_", "support_vectors_"] + ["coef_"] * (kernel == "linear"):
        assert type(getattr(ours, name)) is type(getattr(theirs, name))
        assert_allclose(dense(getattr(ours, name)), dense(getattr(theirs, name)), atol=CLOSE)


@pytest.mark.parametrize("learner", [SVC, SVR])
def test_precomputed_and_callable_kernels_equal_the_formula(learner):
    X, y = blobs(3)
    expected = learner(kernel="linear", tol=TIGHT).fit(X[:99], y[:99]).predict(X)

    called = learner(kernel=lambda a, b: a @ b.T, tol=TIGHT).fit(X[:99], y[:99])
    given = learner(kernel="precomputed", tol=TIGHT).fit(X[:99] @ X[:99].T, y[:99])

    assert_allclose(called.predict(X), expected, atol=CLOSE)
    assert_allclose(given.predict(X @ X[:99].T), expected, atol=CLOSE)


def test_a_callable_kernel_may_compare_strings():
    def shared_letters(left, right):
        return np.array([[len(set(a) & set(b)) for b in right] for a in left])

    model = SVC(kernel=shared_letters).fit(["ab", "abc", "xy", "xyz"], [0, 0, 1, 1])
    assert_array_equal(model.predict(["bca", "zy"]), [0, 1])


@pytest.mark.parametrize("learner", [SVC, SVR])
def test_weights_equal_repeated_rows_under_a_fixed_gamma(learner):
    X = np.random.default_rng(0).normal(size=(30, 2))
    y, counts = X.prod(axis=1) > 0, np.random.default_rng(1).integers(4, size=30)
    model, method = (
        learner(gamma=0.5, tol=TIGHT),
        "predict" if learner is SVR else "decision_function",
    )

    weighted = getattr(model.fit(X, y, counts), method)(X)
    assert counts[model.support_].all()
    repeated = getattr(model.fit(X.repeat(counts, axis=0), y.repeat(counts)), method)(X)

    assert_allclose(weighted, repeated, atol=1e-6)


def test_a_class_without_weight_is_never_predicted():
    X, y = blobs(4)
    kept, model = (y == 1) | (y == 3), SVC(gamma=0.5, tol=TIGHT)
    assert_array_equal(model.fit(X, y, kept).predict(X), model.fit(X[kept], y[kept]).predict(X))


def test_calibrated_labels_are_the_most_probable():
    X = np.random.default_rng(0).normal(size=(100, 2))
    y = X[:, 0] + np.random.default_rng(1).normal(size=100) > 1.5

    def calibrated(learner):
        return CalibratedClassifierCV(learner(class_weight="balanced"), ensemble=False).fit(X, y)

    ours = calibrated(SVC)
    assert_array_equal(ours.predict(X), ours.predict_proba(X).argmax(axis=1))
    assert_allclose(ours.predict_proba(X), calibrated(sklearn.svm.SVC).predict_proba(X), atol=1e-2)


@pytest.mark.parametrize("repeats", [1, 20], ids=["narrow", "shared distances"])
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("kernel", ["rbf", "linear", "sigmoid"])
def test_classifier_sweep_matches_fits(kernel, n_classes, repeats):
    X, y = blobs(n_classes)
    X, weights = np.tile(X, repeats) / np.sqrt(repeats), np.arange(120) % 3 + 0.5
    settings = [{"C": C, "gamma": gamma} for C in (20, 0.01, 1, 20) for gamma in ("scale", 1.0)]
    model, methods = SVC(kernel=kernel, tol=TIGHT), ["predict", "decision_function"]
    assert_sweep_matches_fits(
        model, settings, X[:120], y[:120], X[120:], methods, CLOSE, sample_weight=weights
    )


@pytest.mark.parametrize("cache_size", [200, 0.04])
def test_regressor_sweep_matches_fits(cache_size):
    X, _ = blobs(3)
    y, model = np.sin(X).sum(axis=1), SVR(tol=TIGHT, cache_size=cache_size)
    settings = [{"C": C, "epsilon": width} for C in (0.01, 10, 0.3) for width in (0, 0.1, 9)]
    settings += [{"gamma": 2.0}, {}]
    assert_sweep_matches_fits(model, settings, X[:120], y[:120], X[120:], ["predict"], CLOSE)


@pytest.mark.parametrize(("learner", "scoring"), [(SVC, "accuracy"), (SVC, "roc_auc"), (SVR, "r2")])
@pytest.mark.parametrize("kernel", ["rbf", "precomputed"])
def test_search_contract(learner, scoring, kernel):
    X, y = blobs(2)
    X, grid = X @ X.T if kernel == "precomputed" else X, {"C": [0.1, 10], "gamma": ["scale", 1]}
    assert_search_contract(learner(kernel=kernel, tol=TIGHT), grid, X, y, CLOSE, scoring=scoring)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("data", [blobs(2), wide_and_sparse()], ids=["dense", "sparse"])
def test_a_regressor_without_support_vectors_is_constant(kernel, data):
    X, _ = data
    model = round_trip(SVR(kernel=kernel).fit(X, np.full(X.shape[0], 7.0)))
    assert_array_equal(model.apply(X), 7.0)


@pytest.mark.parametrize(
    ("model", "scale", "message"),
    [
        (SVC(C=0), 1, "C must be"),
        (SVC(gamma="wide"), 1, "gamma must be"),
        (SVC(kernel="cubic"), 1, "kernel must be"),
        (SVC(kernel="precomputed"), 1, "square"),
        (SVC(kernel=lambda a, b: a), 1, "returned shape"),
        (SVC(class_weight={0: 0}), 1, "is 1 class"),
        (SVC(class_weight={0: -1}), 1, "class_weight must"),
        (SVC(break_ties=True, decision_function_shape="ovo"), 1, "break_ties"),
        (SVC(kernel="poly", gamma=1.0), 1e9, "too large"),
        (SVC(), 1e200, "too large"),
        (SVC(), 1e-200, "too small"),
        (SVR(epsilon=-1), 1, "epsilon must be"),
    ],
)
def test_bad_parameters_and_scales_are_named(model, scale, message):
    X, y = blobs(2)
    with pytest.raises(ValueError, match=message):
        model.fit(X * scale, y).predict(X)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_extreme_costs_and_gammas_are_as_accurate_as_scikit_learns():
    X, y = load_iris(return_X_y=True)
    grid = {"C": np.logspace(-2, 10, 7), "gamma": np.logspace(-9, 3, 7)}
    folds = StratifiedShuffleSplit(5, test_size=0.2, random_state=42)
    ours, theirs = (
        search(model, grid, cv=folds, refit=False).fit(scale(X), y).cv_results_["mean_test_score"]
        for search, model in [(tenfold.GridSearchCV, SVC()), (GridSearchCV, sklearn.svm.SVC())]
    )
    assert np.all(ours > theirs - 0.05)


@pytest.mark.parametrize("model", [SVC, SVR])
def test_a_nearly_flat_kernel_gives_the_linear_machine_that_it_tends_to(model):
    X, y = blobs(2)
    flat = model(gamma=1e-10, C=0.5e10, tol=1e-5).fit(X, y)
    linear = model(kernel="linear", tol=1e-5).fit(X, y)
    method = "decision_function" if model is SVC else "predict"
    assert_allclose(getattr(flat, method)(X), getattr(linear, method)(X), atol=1e-3)


@pytest.mark.filterwarnings("ignore:.*deprecated:FutureWarning")
@pytest.mark.parametrize("n_classes", [2, 4])
def test_probabilities_are_scikit_learns_up_to_the_folds(n_classes):
    X, y = blobs(n_classes, 600)
    ours, theirs = (
        kind(probability=True, random_state=0).fit(X, y) for kind in (SVC, sklearn.svm.SVC)
    )
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=0.06)
    ours.probA_, ours.probB_ = theirs.probA_, theirs.probB_
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=0.005)
    assert not hasattr(SVC(), "predict_proba")


def test_probabilities_survive_a_class_of_one_row_and_a_precomputed_kernel():
    X, y = blobs(2, 40)
    y[0] = 2
    plain = SVC(kernel="linear", probability=True, random_state=0, tol=TIGHT).fit(X, y)
    given = SVC(kernel="precomputed", probability=True, random_state=0, tol=TIGHT).fit(X @ X.T, y)
    assert_allclose(plain.predict_proba(X).sum(axis=1), 1)
    assert_allclose(given.predict_proba(X @ X.T), plain.predict_proba(X), atol=1e-3)


def test_an_infinite_cost_gives_the_hard_margin():
    X, y = [[0], [1], [1.001], [5]], [0, 0, 1, 1]
    model = SVC(kernel="linear", C=np.inf, tol=TIGHT).fit(X, y)
    assert_allclose(model.decision_function([[1], [1.001]]), [-1, 1], atol=1e-3)


def test_a_margin_is_the_worst_of_a_classs_pairwise_values():
    X, y = blobs(4)
    pairwise = SVC(decision_function_shape="ovo").fit(X, y).decision_function(X)
    table = np.full((len(X), 4, 4), np.inf)
    first, second = np.triu_indices(4, 1)
    table[:, first, second], table[:, second, first] = pairwise, -pairwise
    margins = SVC(decision_function_shape="margin").fit(X, y).decision_function(X)
    assert_allclose(margins, table.min(axis=2))
