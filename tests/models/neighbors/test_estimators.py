import numpy as np
import pytest
import sklearn.neighbors
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import KFold, cross_val_score
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from tenfold import KNeighborsClassifier, KNeighborsRegressor
from tests.support import assert_search_contract, assert_sweep_matches_fits, r_values

BOTH = [KNeighborsClassifier, KNeighborsRegressor]


def relative_to_furthest(distances):
    return 1.1 - distances / (distances[:, -1:] + 1)


@parametrize_with_checks([KNeighborsClassifier(), KNeighborsRegressor()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("learner", BOTH)
@pytest.mark.parametrize("outputs", [(), (2,)])
@pytest.mark.parametrize("weights", ["uniform", "distance", relative_to_furthest])
def test_predictions_agree_with_scikit_learn(learner, weights, outputs):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(150, 4)), rng.integers(3, size=(150, *outputs))
    ours = learner(6, weights=weights).fit(X[:100], y[:100])
    theirs = getattr(sklearn.neighbors, learner.__name__)(6, weights=weights).fit(X[:100], y[:100])

    # Some of the queries are training rows, at distance 0.
    for queries in X[90:], None:
        assert_allclose(ours.predict(queries), theirs.predict(queries), atol=1e-12)
        if learner is KNeighborsClassifier:
            assert_allclose(ours.predict_proba(queries), theirs.predict_proba(queries), atol=1e-12)
    assert ours.effective_metric_ == theirs.effective_metric_


def test_iris_query_matches_r():
    expected, (X, y) = r_values()["iris"]["knn_query"], load_iris(return_X_y=True)

    distances, rows = KNeighborsClassifier(3).fit(X[:, [0, 2]], y).kneighbors([expected["point"]])

    assert_array_equal(rows[0], expected["nearest_rows"])
    assert_allclose(distances[0], expected["distances"], atol=1e-8)


def test_breast_cancer_errors_match_r():
    expected, (X, benign) = r_values()["wdbc"], load_breast_cancer(return_X_y=True)
    y, every, train = 1 - benign, np.arange(len(X)), expected["split"]["train_rows"]
    cases = [(case, train, np.setdiff1d(every, train)) for case in expected["split"]["knn"]]

    for case, train, test in [*cases, (expected["knn_resubstitution"], every, every)]:
        scaled = StandardScaler().fit(X[train]).transform(X)
        predicted = (
            KNeighborsClassifier(case["k"]).fit(scaled[train], y[train]).predict(scaled[test])
        )
        assert_array_equal(confusion_matrix(y[test], predicted), case["confusion"])
        assert_array_equal(test[predicted != y[test]], case["misclassified_rows"])


@pytest.mark.parametrize(("labels", "winner"), [(["b", "a"], "a"), (["b", "c"], "b")])
def test_a_tied_vote_goes_to_the_first_class(labels, winner):
    assert KNeighborsClassifier(2).fit([[0], [10]], labels).predict([[1]]) == [winner]


def test_a_sorted_file_scores_well_only_when_shuffled():
    y = np.arange(100.0)

    def score(folds):
        return cross_val_score(KNeighborsRegressor(), y[:, None], y, cv=folds).mean()

    assert score(KFold(5)) == pytest.approx(-2.04, abs=0.01)
    assert score(KFold(5, shuffle=True, random_state=0)) > 0.99


@pytest.mark.parametrize("learner", BOTH)
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_a_sweep_gives_the_bits_of_separate_fits_despite_ties(learner, metric):
    rng = np.random.default_rng(0)
    X, y = rng.integers(4, size=(260, 3)).astype(float), rng.integers(3, size=200)
    rules = ["uniform", "distance", relative_to_furthest]
    settings = [{"n_neighbors": k, "weights": rule} for k in (8, 1, 40, 8) for rule in rules]
    methods = ["predict", "predict_proba"] if learner is KNeighborsClassifier else ["predict"]

    model = learner(metric=metric)
    assert_sweep_matches_fits(model, [*settings, {}], X[:200], y, X[200:], methods, atol=0)


@pytest.mark.parametrize("learner", BOTH)
@pytest.mark.parametrize("metric", ["minkowski", "precomputed"])
def test_search_contract(learner, metric):
    X, y = load_iris(return_X_y=True)
    X = np.abs(X[:, None] - X).sum(axis=2) if metric == "precomputed" else X
    grid = {"n_neighbors": [1, 4, 15], "weights": ["uniform", "distance"], "p": [1, 2]}
    assert_search_contract(
        learner(metric=metric), grid, X, y, cv=KFold(3, shuffle=True, random_state=0)
    )


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"n_neighbors": 0}, "n_neighbors must be"),
        ({"n_neighbors": 7}, "only 6 rows"),
        ({"weights": "near"}, "weights must be"),
        ({"weights": np.zeros_like}, "gave 0 to every"),
        ({"metric": "crow"}, "metric must be"),
        ({"metric": "precomputed"}, "square"),
        ({"metric_params": {"V": 1}}, "takes no metric_params"),
        ({"feature_weights": [1]}, "each of the 2 columns"),
        ({"feature_weights": [1, 1], "metric": "canberra"}, "Minkowski or cosine"),
    ],
)
def test_bad_parameters_are_named(parameters, message):
    X = np.arange(12).reshape(6, 2)
    with pytest.raises(ValueError, match=message):
        KNeighborsClassifier(**parameters).fit(X, np.arange(6) % 2).predict(X)
