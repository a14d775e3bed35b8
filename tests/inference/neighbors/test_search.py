"""Every algorithm returns the rows that sorting all distances by (distance, row) returns."""

import pickle
import tracemalloc

import numpy as np
import pytest
import sklearn.neighbors
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

from tenfold import KNeighborsClassifier, KNeighborsRegressor

ALGORITHMS = ["brute", "kd_tree"]


def neighbours(X, queries, k, **parameters):
    model = KNeighborsRegressor(k, **parameters).fit(X, np.zeros(X.shape[0]))
    return model.kneighbors(queries)


def naive(distances, k):
    rows = np.argsort(distances, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(distances, rows, axis=1), rows


def awkward(kind, rng, shape):
    X = rng.normal(size=shape)
    if kind == "ties":
        return rng.integers(3, size=shape).astype(float)
    if kind == "offset":
        return X + 1.7e9
    if kind == "clusters":
        return X + 1e9 * rng.integers(2, size=(shape[0], 1))
    if kind == "beyond float32":
        return rng.integers(2, size=shape) + 1e-9 * X
    if kind == "outliers":
        X[::97] *= 1e30
    if kind == "units":
        X *= np.logspace(-12, 12, shape[1])
    return X


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "chebyshev"])
@pytest.mark.parametrize(
    "kind", ["plain", "ties", "offset", "clusters", "beyond float32", "outliers", "units"]
)
def test_order_is_distance_then_row(kind, metric, algorithm):
    rng = np.random.default_rng(0)
    X, queries = awkward(kind, rng, (1300, 3)), awkward(kind, rng, (270, 3))
    expected_distances, expected_rows = naive(cdist(queries, X, metric), 600)

    for k in (1, 9, 600):
        distances, rows = neighbours(X, queries, k, metric=metric, algorithm=algorithm)
        assert_array_equal(rows, expected_rows[:, :k])
        assert_allclose(distances, expected_distances[:, :k], rtol=1e-14)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("unit", [2.0**-700, 2.0**700])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_units_whose_squares_leave_float64_change_nothing(metric, unit, algorithm):
    X = np.random.default_rng(0).normal(size=(200, 4))

    _, rows = neighbours(X * unit, X[:20] * unit, 5, metric=metric, algorithm=algorithm)

    assert_array_equal(rows, naive(cdist(X[:20], X, metric), 5)[1])


@pytest.mark.parametrize("algorithm", ["auto", "ball_tree", *ALGORITHMS])
def test_large_offset_in_one_of_many_columns(algorithm):
    X = np.zeros((10, 16))
    X[:, 0] = 1.7e9 + np.arange(10)

    model = KNeighborsClassifier(1, algorithm=algorithm).fit(X, np.arange(10))

    assert_array_equal(model.predict(X), np.arange(10))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("k", [3, 10])
def test_rows_at_one_distance_come_in_file_order(k, algorithm):
    X = np.arange(100.0)[:, None] % 2
    assert_array_equal(neighbours(X, [[0.5]], k, algorithm=algorithm)[1], [np.arange(k)])


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "chebyshev"])
def test_sparse_rows_give_the_same_bits_as_dense(metric):
    rng = np.random.default_rng(0)
    X = rng.integers(-2, 3, size=(900, 300)) * (rng.random((900, 300)) < 0.01) / 3
    options = {"metric": metric, "feature_weights": rng.integers(3, size=300)}
    expected = neighbours(X, X[:140], 7, **options)

    for rows, queries in (sparse.csr_array(X), X[:140]), (X, sparse.csc_matrix(X[:140])):
        assert_array_equal(neighbours(rows, queries, 7, **options), expected)


def test_repeated_sparse_entries_add_up_and_the_input_is_left_alone():
    X = sparse.csr_array(([1.0, 2.0, 3.0, 4.0], [7, 2, 7, 7], [0, 3, 4]), shape=(2, 400))

    distances, _ = neighbours(X, X, 2)

    assert_array_equal(distances, [[0, 2], [0, 2]])
    assert_array_equal(X.indices, [7, 2, 7, 7])


def test_cosine_resolves_small_angles_and_puts_zero_rows_at_one():
    X = np.array([[0, 0], [0, 5], [1, 2e-9], [3, 3e-9], [-1, 0]])

    distances, rows = neighbours(X, np.array([[2.0, 0], [0, 0]]), 5, metric="cosine")

    assert_array_equal(rows, [[3, 2, 0, 1, 4], [0, 1, 2, 3, 4]])
    assert_allclose(distances, [[5e-19, 2e-18, 1, 1, 2], [1] * 5], rtol=1e-9)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("metric", [{"p": 1}, {"p": 2}, {"p": 3}, {"metric": "cosine"}], ids=str)
def test_a_feature_weight_counts_a_column_that_many_times(metric, algorithm):
    X, weights = np.random.default_rng(0).normal(size=(300, 4)), [2, 0, 1, 3]
    repeated = np.repeat(X, weights, axis=1)

    ours = neighbours(X[20:], X[:20], 6, feature_weights=weights, algorithm=algorithm, **metric)

    theirs = sklearn.neighbors.NearestNeighbors(n_neighbors=6, **metric).fit(repeated[20:])
    assert_allclose(ours, theirs.kneighbors(repeated[:20]), atol=1e-12)


@pytest.mark.parametrize(
    "metric",
    [
        {"metric": "canberra"},
        {"metric": "seuclidean", "metric_params": {"V": np.array([1.0, 2.0, 3.0])}},
        {"metric": "minkowski", "metric_params": {"w": np.array([1.0, 2.0, 3.0])}},
        {"metric": lambda a, b: np.abs(a - b).max()},
    ],
    ids=["canberra", "seuclidean", "weighted", "function"],
)
def test_other_metrics_agree_with_scikit_learn(metric):
    X = np.random.default_rng(0).normal(size=(100, 3))
    theirs = sklearn.neighbors.NearestNeighbors(n_neighbors=4, **metric).fit(X[10:])
    assert_allclose(neighbours(X[10:], X[:10], 4, **metric), theirs.kneighbors(X[:10]))


def test_precomputed_distances_may_be_a_matrix_or_a_graph():
    X = np.random.default_rng(0).normal(size=(60, 3))
    graph = sklearn.neighbors.kneighbors_graph(X, 6, mode="distance", include_self=True)

    for given in cdist(X, X), graph:
        found = neighbours(given, given[:9], 4, metric="precomputed")
        assert_allclose(found, naive(cdist(X[:9], X), 4), atol=1e-12)
    with pytest.raises(ValueError, match="fewer than 7"):
        neighbours(graph, graph, 7, metric="precomputed")


def test_without_queries_no_row_is_its_own_neighbour():
    X = np.array([[0.0], [0], [0], [0], [5]])
    assert_array_equal(neighbours(X, None, 2)[1], [[1, 2], [0, 2], [0, 1], [0, 1], [0, 1]])


@pytest.mark.parametrize("mode", ["connectivity", "distance"])
def test_graph_agrees_with_scikit_learn(mode):
    X, y = np.random.default_rng(0).normal(size=(40, 3)), np.zeros(40)

    ours = KNeighborsRegressor().fit(X, y).kneighbors_graph(mode=mode)

    theirs = sklearn.neighbors.KNeighborsRegressor().fit(X, y).kneighbors_graph(mode=mode)
    assert type(ours) is type(theirs)
    assert_allclose(ours.toarray(), theirs.toarray())


def test_threads_and_pickling_change_no_bits():
    X = np.random.default_rng(0).normal(size=(1500, 20))
    model = KNeighborsRegressor(n_jobs=1).fit(X, X[:, 0])
    copy = pickle.loads(pickle.dumps(model)).set_params(n_jobs=3)
    assert_array_equal(model.kneighbors(X), copy.kneighbors(X))


def test_memory_stays_far_below_a_matrix_of_all_distances():
    X = np.random.default_rng(0).normal(size=(8000, 10))
    model = KNeighborsRegressor(n_jobs=1).fit(X, X[:, 0])
    model.predict(X[:1])

    tracemalloc.start()
    model.predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert peak < 8 * len(X) ** 2 / 20
