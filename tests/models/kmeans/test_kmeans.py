import numpy as np
import pytest
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from tenfold import KMeans
from tenfold.models.kmeans import seeding

LAYOUTS = pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array], ids=["dense", "sparse"])
RANDOM_START = "a start is drawn by row position, so repeated rows give another one"


@parametrize_with_checks(
    [KMeans(3)],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": RANDOM_START,
        "check_sample_weight_equivalence_on_sparse_data": RANDOM_START,
    },
)
def test_follows_scikit_learns_conventions(estimator, check):
    check(estimator)


def naive_lloyd(X, centres, weights, rounds):
    for _ in range(rounds):
        labels = cdist(X, centres, "sqeuclidean").argmin(axis=1)
        members = [labels == cluster for cluster in range(len(centres))]
        centres = np.array([np.average(X[rows], 0, weights[rows]) for rows in members])
    return centres, cdist(X, centres, "sqeuclidean").argmin(axis=1)


@LAYOUTS
@pytest.mark.parametrize("shape", [(3000, 2), (400, 60), (9000, 30)])
@pytest.mark.parametrize("step", [1.0, 0.1], ids=["whole weights", "fractions"])
def test_pruning_changes_nothing(layout, shape, step):
    rng = np.random.default_rng(0)
    X = rng.normal(size=shape) * (rng.random(shape) < 0.8)
    weights, start = rng.integers(0, 4, len(X)) * step, rng.normal(size=(7, shape[1])) / 4

    model = KMeans(7, init=start, max_iter=12, tol=0).fit(layout(X), sample_weight=weights)

    centres, labels = naive_lloyd(X, start, weights, 12)
    assert_array_equal(model.labels_, labels)
    assert_allclose(model.cluster_centers_, centres, atol=1e-12)
    assert model.inertia_ == pytest.approx(weights @ ((X - centres[labels]) ** 2).sum(axis=1))
    assert model.score(layout(X), sample_weight=weights) == pytest.approx(-model.inertia_)
    assert_allclose(model.transform(layout(X)), cdist(X, centres), atol=1e-9)


@LAYOUTS
@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_the_same_seed_gives_scikit_learns_clusters(layout, init):
    X = layout(make_blobs(600, 4, centers=6, cluster_std=3, random_state=0)[0])
    options = {"init": init, "n_init": 3, "random_state": 1}

    ours, theirs = KMeans(6, **options).fit(X), sklearn.cluster.KMeans(6, **options).fit(X)

    assert_array_equal(ours.labels_, theirs.labels_)
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-10)
    assert ours.n_iter_ == theirs.n_iter_


@LAYOUTS
def test_an_offset_does_not_move_the_clusters(layout):
    X, truth = make_blobs(300, 3, centers=4, cluster_std=0.3, random_state=0)
    far = layout(X + np.array([1.7e9, 0, -1e12]))

    model = KMeans(4, random_state=0).fit(far)

    assert adjusted_rand_score(truth, model.labels_) == 1
    assert_array_equal(model.predict(far), model.labels_)
    # Numbers near 1e12 are 1e-4 apart.
    assert model.inertia_ == pytest.approx(KMeans(4, random_state=0).fit(X).inertia_, rel=1e-3)


@pytest.mark.parametrize("unit", [1e-30, 1e-12, 1.0, 1e14, 1e30])
def test_single_precision_never_decides_a_near_tie(unit):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(7000, 10))
    X[:, 0] = rng.normal(size=len(X)) * 1e-9
    start = np.zeros((2, 10)) + 0.3
    start[:, 0] = -1, 1

    model = KMeans(2, init=start * unit, max_iter=2, tol=0).fit(X * unit)

    assert_array_equal(model.labels_, naive_lloyd(X, start, np.ones(len(X)), 2)[1])


def test_one_wild_row_does_not_blur_the_others():
    X = np.array([0.0, 0.1, 5.0, 5.1, 1e18])[:, None]

    model = KMeans(3, init=[[0.0], [5.0], [-100.0]], tol=0).fit(X)

    assert_allclose(np.sort(model.cluster_centers_.ravel()), [0.05, 5.05, 1e18])


@LAYOUTS
def test_a_tie_goes_to_the_first_centre(layout):
    centres = np.array([[1e9 + 2, 0], [1e9, 0], [3, 7]])
    model = KMeans(3, init=centres).fit(centres)

    assert_array_equal(model.predict(layout(np.array([[1e9 + 1, 0], [1e9 + 1, 5]]))), [0, 0])


@LAYOUTS
def test_an_empty_cluster_takes_the_furthest_row(layout):
    X = layout(np.array([[0.0], [1.0], [2.0], [9.0]]))

    model = KMeans(2, init=[[1.0], [500.0]]).fit(X)

    assert_allclose(model.cluster_centers_, [[1], [9]])


def test_the_row_that_fills_an_empty_cluster_leaves_its_own_at_once():
    model = KMeans(2, init=[[1.0], [500.0]], max_iter=1).fit([[0.0], [1.0], [2.0], [9.0]])
    assert_allclose(model.cluster_centers_, [[1], [9]])


def test_fit_transform_takes_weights_in_third_place():
    assert_allclose(KMeans(1).fit_transform([[0.0], [4.0]], None, [3, 1]), [[1], [3]])


@LAYOUTS
@pytest.mark.parametrize("values", [(0.0, 1.0), (0.1, 0.7)])
def test_too_few_distinct_rows_give_finite_centres_and_a_warning(layout, values):
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters is 2"):
        model = KMeans(3, tol=0, random_state=0).fit(layout(np.repeat(values, 5)[:, None]))

    assert np.isfinite(model.cluster_centers_).all()
    assert model.inertia_ == pytest.approx(0, abs=1e-25)
    assert model.n_iter_ < 10


@LAYOUTS
@pytest.mark.parametrize("n_rows", [5000, 140_000])
def test_any_number_of_threads_gives_the_same_bits(layout, n_rows):
    X = layout(np.random.default_rng(0).normal(size=(n_rows, 5)))

    one, three = (KMeans(max_iter=8, random_state=0, n_jobs=jobs).fit(X) for jobs in (1, 3))

    assert_array_equal(one.cluster_centers_, three.cluster_centers_)
    assert_array_equal(one.labels_, three.labels_)
    assert one.inertia_ == three.inertia_


def test_repeated_sparse_entries_add_up():
    X = sparse.csr_array(([1.0, 2.0, 3.0, 9.0], [0, 0, 0, 1], [0, 2, 3, 4]), shape=(3, 2))

    assert KMeans(2, random_state=0).fit(X).inertia_ == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_clusters": 5}, "fewer clusters"),
        ({"n_clusters": 0}, "n_clusters"),
        ({"init": "best"}, "init must be"),
        ({"init": np.zeros((2, 3))}, "init has shape"),
        ({"n_init": 0}, "n_init"),
        ({"tol": -1}, "tol"),
    ],
)
def test_a_bad_parameter_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        KMeans(**{"n_clusters": 2, **options}).fit(np.eye(4))


def test_overflow_is_an_error_and_not_a_wrong_answer():
    with pytest.raises(ValueError, match="overflow"):
        KMeans(2, random_state=0).fit(np.array([[1.0], [2.0], [8.0], [9.0]]) * 1e200)


class TestDask:
    @pytest.fixture
    def da(self):
        return pytest.importorskip("dask.array")

    @pytest.mark.parametrize("sample_cells", [10**6, 1], ids=["all rows start", "a sample starts"])
    def test_gives_the_answer_of_memory(self, da, monkeypatch, sample_cells):
        monkeypatch.setattr(seeding, "SAMPLE_CELLS", sample_cells)
        X = make_blobs(900, 3, centers=5, cluster_std=3, random_state=0)[0] + 1e6
        weights = np.random.default_rng(0).integers(0, 3, len(X))
        blocks = da.from_array(X, chunks=(250, 2))

        near = KMeans(5, random_state=0).fit(X, sample_weight=weights)
        far = KMeans(5, random_state=0).fit(blocks, sample_weight=da.from_array(weights, 400))

        assert_allclose(far.cluster_centers_, near.cluster_centers_, rtol=1e-14)
        assert_array_equal(far.labels_.compute(), near.labels_)
        assert_allclose(far.transform(blocks).compute(), near.transform(X), atol=1e-8)
        assert (far.n_iter_, far.inertia_) == (near.n_iter_, pytest.approx(near.inertia_))
        assert far.score(blocks) == pytest.approx(near.score(X))

    def test_reads_each_block_once_in_each_round(self, da):
        X, reads = np.random.default_rng(0).normal(size=(400, 2)), []

        def counted(block):
            reads.append(len(block))
            return block

        blocks = da.from_array(X, chunks=(100, 2)).map_blocks(counted, meta=X[:0])
        model = KMeans(3, random_state=0).fit(blocks)

        # One more pass finds the start, and one the inertia.
        assert sum(reads) == len(X) * (model.n_iter_ + 2)

    def test_repairs_an_empty_cluster(self, da):
        blocks = da.from_array(np.array([[0.0], [1.0], [2.0], [9.0]]), chunks=2)

        assert_allclose(KMeans(2, init=[[1.0], [500.0]]).fit(blocks).cluster_centers_, [[1], [9]])
